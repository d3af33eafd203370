"""The commands and Snakemake, as a user runs them."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import digest, listening_in, processes_in, stored_units, study, wait_until

import spinsweep as ss

CONFIG = study({"samples": 3000}, L=[24, 48], T=[2.2, 2.27, 2.3, 2.4])


def test_init_then_snakemake(here, command, write_config):
    assert command("spinsweep", "init", ".").returncode == 0
    assert "already exists" in command("spinsweep", "init", ".").stderr
    assert "16 points" in command("spinsweep", "check", "config/config.yaml").stdout
    assert "thermodynamics" in command("snakemake", "-n").stdout
    assert not Path("results").exists()

    name = write_config(study(results="my results; $HOME", L=6, T=[2, 3]))
    assert "0 done, 2 missing, 0 failed" in command("spinsweep", "status", name).stdout
    assert command("snakemake", "--until", "sample", "--configfile", name).returncode == 0
    status = command("spinsweep", "status", name).stdout
    assert "2 done, 0 missing" in status
    assert "stages done: sample\n" in status
    done = command("snakemake", "--cores", "2", "--configfile", name)
    assert done.returncode == 0, done.stderr
    assert "Report: my results; $HOME/report.html" in done.stdout
    assert not Path("results").exists()  # the default config's studies did not run
    again = command("snakemake", "--configfile", name)
    assert "Nothing to be done" in again.stdout + again.stderr

    write_config(study(results="my results; $HOME", L=6, T=[2.5]))
    assert command("snakemake", "--until", "sample", "--configfile", name).returncode == 0
    left = {path.name for path in Path("my results; $HOME").glob("**/*.*") if path.is_file()}
    assert not left & {"summary.csv", "report.html", "states.png"}
    assert not Path("my results; $HOME/s/hamming.zarr").exists()
    assert command("snakemake", "report", "--configfile", name).returncode == 0
    assert Path("my results; $HOME/report.html").exists()


def test_a_run_leaves_no_trace_in_the_temporary_folder(here, command, write_config, monkeypatch):
    (temporary := here / ("long name " * 12)).mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    done = command("spinsweep", "run", write_config(study(None, [], L=4, T=2)), "--cores", "1")
    assert done.returncode == 0, done.stderr
    assert "profile" not in done.stderr
    assert not list(temporary.iterdir())


def test_bits_depend_on_neither_workers_nor_kills(here, command, write_config):
    ss.run({**CONFIG, "results": "reference"}, cores=1)
    name, units = write_config(CONFIG), here / "results/s/.store/units"

    first = command("spinsweep", "run", name, "--cores", "2", wait=False)
    wait_until(lambda: units.exists() and any(units.iterdir()))
    ports = listening_in(here)
    assert {connection.laddr.ip for connection in ports} == {"127.0.0.1"}
    first.kill()
    first.wait()
    wait_until(lambda: not processes_in(here), seconds=20)

    second = command("spinsweep", "run", name, "--cores", "2", wait=False)
    wait_until(Path("results/s/hamming.zarr").exists)
    os.killpg(second.pid, signal.SIGKILL)
    second.wait()

    third = command("spinsweep", "run", name, wait=False)
    wait_until(Path("results/s/summary.zarr").exists)
    os.killpg(third.pid, signal.SIGINT)
    assert third.wait() == 130

    done = command("spinsweep", "run", name, "--cores", "2")
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1] == "Report: results/report.html"
    assert digest("results/s") == digest("reference/s")
    assert not processes_in(here)


@pytest.mark.parametrize("launcher", [["spinsweep", "run"], ["snakemake", "--configfile"]])
def test_a_bad_config_changes_nothing(command, write_config, launcher):
    command("spinsweep", "init")
    ss.run(study(None, [], L=4, T=2))
    before = digest("results/s"), stored_units()
    done = command(*launcher, write_config(study(L=4, T=[2, -1])))
    lines = [line for line in done.stderr.splitlines() if "profile" not in line]
    assert done.returncode == 2
    assert lines == ["config.yaml: studies.s.params.T: must be greater than 0, not -1"]
    assert (digest("results/s"), stored_units()) == before


def test_models(command):
    assert "ising" in command("spinsweep", "models").stdout
    described = command("spinsweep", "models", "ising").stdout
    assert all(word in described for word in ("honeycomb", "swendsen_wang", "alpha_max", "binder"))
    assert command("spinsweep", "models", "izing").stderr.endswith("Did you mean ising?\n")
    assert command("spinsweep", "check", "no.yaml").stderr == "no.yaml: No such file or directory\n"


def test_starting_loads_nothing_heavy():
    heavy = "{'numba', 'dask', 'matplotlib', 'xarray', 'snakemake'} & set(sys.modules)"
    code = f"import sys, spinsweep.cli.main; spinsweep.Ising(L=3, T=1); print({heavy})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
