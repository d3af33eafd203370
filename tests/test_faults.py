"""Kills, full disks and damage; and the upkeep of a results folder."""

import os
import random
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import xarray as xr
from helpers import ROOT, damage, digest, stored_units, study, wait_until

import spinsweep as ss
from spinsweep.cli.overview import print_status
from spinsweep.cli.upkeep import clean_results, verify_results
from spinsweep.store.folder import Folder

pytestmark = pytest.mark.usefixtures("here")
CONFIG = study({"samples": 64}, ["thermodynamics", "bid"], L=6, T=[2.5, 3])
FORMAT_1 = ROOT / "tests/stored/format-1.tar.xz"


def read_all(config):
    """Through spinsweep, and only what is stored."""
    samples = [ss.open_samples("results/s", T=T).load() for T in (2.5, 3)]
    return [*samples, ss.run(config)["s"].to_dataset()]


def hurt_and_heal(write_config, patterns, rounds):
    name, chance = write_config(CONFIG), random.Random(0)
    ss.run(CONFIG)
    whole, expected = digest("results/s"), read_all(CONFIG)
    for number, pattern in enumerate(patterns * rounds):
        victim = chance.choice(sorted(p for p in Path("results").glob(pattern) if p.is_file()))
        how = ("delete", "truncate", "flip")[(number + number // len(patterns)) % 3]
        damage(victim, how, chance)
        if chance.random() < 0.5:
            with suppress(ss.SpinsweepError):  # then the next run repairs it
                assert all(a.identical(b) for a, b in zip(read_all(CONFIG), expected, strict=True))
                verify_results(name)  # in case no read met it
        else:
            with pytest.raises(ss.SpinsweepError, match="set aside"):
                verify_results(name)
        ss.run(CONFIG)
        assert digest("results/s") == whole, (victim, how)
        verify_results(name)


VICTIMS = [
    "s/.store/units/*/*",
    "s/samples.zarr/*/state/c.*",
    "s/samples.zarr/*/energy/c.*",
    "s/samples.zarr/*/T/c/*",
    "s/samples.zarr/zarr.json",
    "s/summary.zarr/energy/c/*",
    "s/hamming.zarr/histogram/c.*",
    "s/.store/measured/*",
    "s/.store/pilots/*",
    "s/.store/published/summary",
]


@pytest.mark.usefixtures("no_figures")
def test_damage_is_never_read_and_is_repaired(write_config):
    hurt_and_heal(write_config, VICTIMS, 1)


@pytest.mark.slow
@pytest.mark.usefixtures("no_figures")
def test_damage_of_every_kind(write_config):
    hurt_and_heal(write_config, [*VICTIMS, "s/*.zarr/**/*", "s/*.csv", "s/.store/manifest"], 6)


@pytest.mark.usefixtures("no_figures")
def test_one_read_leads_to_the_repair_of_all_damage():
    ss.run(CONFIG)
    whole = digest("results/s")
    for chunk in Path("results/s/.store/units").glob("*/energy.0"):
        damage(chunk, "flip", random.Random(1))
    with pytest.raises(ss.SpinsweepError, match="run again"):
        ss.open_samples("results/s", T=3)
    ss.run(CONFIG)
    assert digest("results/s") == whole


@pytest.mark.usefixtures("no_figures")
def test_clean_deletes_only_what_is_unused_and_only_on_request(write_config, capsys):
    ss.run(study({"samples": 64}, ["thermodynamics", "overlap"], L=6, T=[2.5, 3, 4]))
    ss.run(CONFIG)
    shutil.copytree("results/s", "results/other")
    whole, before, name = digest("results/s"), stored_units(), write_config(CONFIG)
    clean_results(name, delete=False)
    said = capsys.readouterr().out
    assert "s: 1 unused in units" in said
    assert "s: 4 unused in measured" in said
    assert stored_units() == before
    clean_results(name, delete=True)
    assert len(stored_units()) == len(before) - 1
    assert stored_units("results/other").keys() == before.keys()
    shutil.rmtree("results/s/.store/done")
    capsys.readouterr()
    ss.run(CONFIG)
    said = capsys.readouterr().err
    assert "sampled 0 of 2" in said
    assert said.count("at 0 of 2") == 3
    assert digest("results/s") == whole


@pytest.mark.usefixtures("no_figures")
def test_clean_keeps_all_while_it_cannot_know_what_is_used(write_config, capsys):
    ss.run(CONFIG)
    before = stored_units()
    clean_results(write_config({**CONFIG, "seed": 2}), delete=True)
    next(Path("results/s/.store/pilots").iterdir()).unlink()
    clean_results(write_config(CONFIG), delete=True)
    assert stored_units() == before
    assert capsys.readouterr().out.count("all stays until this config has run") == 2


@pytest.mark.usefixtures("no_figures")
def test_a_read_only_folder_can_be_inspected(write_config, monkeypatch, capsys):
    ss.run(write_config(CONFIG))
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)  # root may write anywhere
    print_status("config.yaml")
    assert "0 missing" in capsys.readouterr().out
    verify_results("config.yaml")
    victim = next(Path("results/s/.store/measured").iterdir())
    victim.write_bytes(b"")
    with pytest.raises(ss.SpinsweepError, match="read-only"):
        verify_results("config.yaml")
    assert victim.exists()


@pytest.mark.parametrize("text", ["7", "[7]", '[".store/units", "", "../glass", "/"]', "\xff"])
def test_a_bad_ledger_names_nothing(here, text):
    folder = Folder(here)
    folder.commit(folder.stored("published", "summary"), text.encode("latin-1"))
    assert folder.published("summary") == []


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_folder_can_be_carried_and_extended(carry):
    def config(samples, realizations, results):
        sampling = {"samples": samples, "realizations": realizations, "burn_in": 200}
        return study(sampling, ["thermodynamics"], "sk", results, N=8, T=2)

    ss.run(config(4096, 2, "results"))
    first, samples = stored_units().keys(), ss.open_samples("results/s").load()
    carry("results", "there")
    shutil.rmtree("results", ignore_errors=True)
    assert ss.open_samples("there/s").load().identical(samples)
    before = stored_units("there/s")
    ss.run(config(5000, 3, "there"))
    assert before.keys() == first
    assert before.items() < stored_units("there/s").items()
    assert len(stored_units("there/s")) == 6
    ss.run(config(5000, 3, "fresh"))
    assert digest("there/s") == digest("fresh/s")


def test_format_1_keeps_opening(here):
    shutil.unpack_archive(FORMAT_1, here, filter="data")
    assert digest("results/glass") == Path("digest").read_text()
    verify_results("config.yaml")
    samples = ss.open_samples("results/glass", T=2, realization=1)
    bonds = ss.open_instance("results/glass", realization=1)
    model = ss.Ising(L=4, couplings="bimodal", h="field.npy")
    assert bonds.identical(xr.Dataset(model.instance(7, 1).arrays()))
    energies = model.hamiltonian(samples.state, seed=7, realization=1)
    assert energies / 16 == pytest.approx(samples.energy.values, abs=1e-6)
    stored = xr.open_zarr("results/glass/summary.zarr").energy.values
    assert ss.run("config.yaml")["glass"].energy.shape == stored.shape


def test_a_newer_format_is_refused(here, write_config):
    shutil.unpack_archive(FORMAT_1, here, filter="data")
    Path("results/glass/.store/format_version").write_text("2\n")
    for use in (
        lambda: ss.run("config.yaml"),
        lambda: ss.open_samples("results/glass", T=2),
        lambda: verify_results("config.yaml"),
        lambda: clean_results("config.yaml", delete=True),
    ):
        with pytest.raises(
            ss.SpinsweepError, match="has format version 2, and this spinsweep reads 1"
        ):
            use()
    assert digest("results/glass") == Path("digest").read_text()


@pytest.mark.slow
def test_a_full_disk(here, command, write_config):
    config = study({"samples": 2000}, L=[16, 32], T=[2.3, 3, 4], results="disk/results")
    ss.run({**config, "results": "reference"})
    Path("disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=20m", "tmpfs", "disk"]).returncode:
        pytest.skip("needs the right to mount a small tmpfs")
    try:
        name, store = write_config(config), here / "disk/results/s/.store"
        for moment in "format_version", "pilots/*", "units/*", "done/sample.*", "done/summary.*":
            shutil.rmtree("disk/results", ignore_errors=True)
            run = subprocess.Popen(
                [sys.executable, "-m", "spinsweep", "run", name],
                stderr=subprocess.PIPE,
                text=True,
            )
            wait_until(lambda moment=moment: any(store.glob(moment)))
            with suppress(OSError):
                Path("disk/filler").write_bytes(bytes(20 * 2**20))
            said = run.communicate()[1]
            assert run.returncode == 1
            assert "No space left on device" in said
            assert "Traceback" not in said
            Path("disk/filler").unlink()
            assert command("spinsweep", "run", name).returncode == 0
            assert digest("disk/results/s") == digest("reference/s")
    finally:
        subprocess.run(["umount", "--lazy", "disk"], check=True)
