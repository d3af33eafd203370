"""Every example of the manual runs, each page once and in one namespace."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import jsonschema
import matplotlib
import numpy as np
import pytest
import xarray as xr
from helpers import ROOT
from ruamel.yaml import YAML
from scipy import special

import spinsweep as ss
from spinsweep.cli.reference import config_schema, print_models
from spinsweep.pipeline.config import load_config, read_yaml

matplotlib.use("agg")

PAGES = ["README.md", *sorted(str(page.relative_to(ROOT)) for page in ROOT.glob("docs/*.md"))]
# A page whose results a test looks at is run by that test alone.
CLAIMED = {
    page
    for test in ROOT.glob("tests/test_*.py")
    for page in re.findall(r'run_page\("(.+?)"', test.read_text())
}
WALKTHROUGHS = {"docs/first-sweep.md", "docs/extending.md"}

# Nothing may change the environment under test, or reach a registry.
SHELL = """set -e
make() { command make --dry-run --directory "$ROOT" "$@"; }
pip() { python -m pip "$@" --no-deps --no-index --no-build-isolation --target packages; }
"""
# Outside the walkthroughs, a sweep may take hours.
CHECK_ONLY = """
pip() { :; }
spinsweep() {
    if [ "$1" = run ]; then command spinsweep check "$2"; else command spinsweep "$@"; fi
}
"""


def blocks(page, language):
    pattern = rf"^```{language}(?: [^\n]*)?\n(.*?)^```"
    return re.findall(pattern, (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def having(language):
    return [page for page in PAGES if blocks(page, language)]


def run_page(name):
    namespace = {}
    for block in blocks(name, "python"):
        exec(block, namespace)
    return namespace


def run_shell(page, preamble=""):
    paths = [str(Path("packages").absolute()), *filter(None, [os.getenv("PYTHONPATH")])]
    environment = os.environ | {
        "ROOT": str(ROOT),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": os.pathsep.join(paths),
    }
    script = SHELL + preamble + "\n".join(blocks(page, "sh"))
    done = subprocess.run(["bash", "-c", script], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def users_files(here):
    """Stand-ins for the files that the pages take the reader to have."""
    values = np.random.default_rng(1).standard_normal((200, 4096))
    for name in "spins", "layer1", "layer2":
        np.save(name, np.sign(values))
    np.savez("more", layer3=values)
    np.savetxt("activations.csv", values[:, :64], delimiter=",")
    Path("chain.uai").write_text("MARKOV 4 2 2 2 2 1 2 0 3 4 1 2 2 1")
    for name in "config", "examples":
        Path(name).symlink_to(ROOT / name)


@pytest.mark.parametrize("page", [page for page in having("python") if page not in CLAIMED])
def test_python_examples(here, page):
    assert run_page(page)


@pytest.mark.parametrize("page", [page for page in having("sh") if page not in WALKTHROUGHS])
def test_commands(users_files, page):
    assert run_shell(page, CHECK_ONLY)


@pytest.mark.parametrize("page", having("yaml"))
def test_configs_are_valid(users_files, page):
    any_study = {"studies": {"s": {"model": "ising", "params": {"L": 4, "T": 2}}}}
    for block in blocks(page, "yaml"):
        config = any_study | YAML(typ="safe", pure=True).load(block)
        assert load_config(config).studies
        jsonschema.validate(config, config_schema())


def test_the_first_sweep_and_its_analysis(here):
    Path("sweep.yaml").write_text(*blocks("docs/first-sweep.md", "yaml"))
    assert "Report: results/report.html" in run_shell("docs/first-sweep.md")
    summary = run_page("docs/first-sweep.md")["summary"]
    assert abs(summary.T_c - 2.269185) < 4 * summary.T_c_err < 0.04

    found = run_page("docs/xarray.md")
    assert found["slope"] == pytest.approx(7 / 4, abs=0.05)
    exact = -ss.Ising(L=32, T=2.3).exact()["energy"] / 2
    assert abs(found["pairs"].mean() - exact) < 4 * found["by_chain"].mean().sem() < 0.005
    assert (found["unpacked"] == found["samples"].state).all()


def test_the_plug_in_installs_and_sweeps(here, users_files, monkeypatch):
    assert "The crystal field" in run_shell("docs/extending.md")
    monkeypatch.syspath_prepend(here / "packages")
    assert run_page("docs/extending.md")["model"].name == "blume_capel"

    summary = xr.open_zarr("results/blume_capel/summary.zarr").load()
    assert (summary.status == "ok").all()
    assert (summary.bid.sel(L=8) > 0).all()
    s = np.indices((3,) * 9).reshape(9, -1).T.reshape(-1, 3, 3) - 1
    bonds = (s * (np.roll(s, 1, axis=1) + np.roll(s, 1, axis=2))).sum(axis=(1, 2))
    occupied = (s**2).sum(axis=(1, 2))
    for D, T in summary.stack(point=["D", "T"]).point.values:
        point, energy = summary.sel(L=3, D=D, T=T), D * occupied - bonds
        for name, values in ("energy", energy / 9), ("vacancy", 1 - occupied / 9):
            exact = special.softmax(-energy / T) @ values
            assert abs(point[name] - exact) < 4 * point[f"{name}_err"]


def test_a_file_is_offered_no_sampling_settings(capsys):
    print_models("data")
    assert "burn_in" not in capsys.readouterr().out
    print_models("ising")
    assert "keep_states = true" in capsys.readouterr().out


def test_the_citation_has_the_version():
    assert read_yaml(ROOT / "CITATION.cff")["version"] == ss.__version__


def test_the_tutorial_shows_what_it_says(here):
    found = run_page("docs/hopfield-tutorial.md")
    assert (found["endings"].outcome == "mixture").mean() > 0.25
    assert found["cured"] > 0.9
    assert 0.1 < found["exact_share"](5, 30) < 0.7
    assert found["exact_share"](10, 1000) == 1
    assert (found["restored"] == found["pictures"]).all()
    assert (found["completed"] == found["pictures"]).all()
    assert {file.name for file in here.glob("*.png")} == {
        "digits.png",
        "pictures.png",
        "cosines.png",
    }


def test_the_reference_names_what_an_analysis_brings_in():
    pages = runpy.run_path(str(Path(__file__).parents[1] / "docs/tools/pages.py"))
    text = "\n".join(pages["variables_page"]())
    assert "It brings in `hamming`." in text
    assert "it brings in `overlap`." in text
