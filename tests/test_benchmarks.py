"""The benchmarks cover what the registries hold, and have their places in the manual."""

import importlib

import pytest
from helpers import ROOT

from spinsweep.analysis import ANALYSES
from spinsweep.models import MODELS
from spinsweep.pipeline.config import load_config


@pytest.fixture
def benchmark_module(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module


def test_every_model_method_and_analysis_is_timed(here, benchmark_module):
    cases = benchmark_module("cases")
    configs = {name: cases.config(name, 0.1) for name in cases.CASES}
    studies = [study for one in configs.values() for study in load_config(one).studies.values()]
    assert {name for study in studies for name in study.analyses} == set(ANALYSES.names())
    for name in MODELS.names():
        assert set(MODELS[name].methods[1:]) < set(configs[name]["studies"])


def test_each_group_has_one_table(benchmark_module):
    manual = "".join(page.read_text() for page in ROOT.glob("docs/*.md"))
    for group in benchmark_module("compare").GROUPS:
        assert manual.count(f"<!-- make bench ONLY={group} -->\n\n|") == 1, group
