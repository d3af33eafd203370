"""Hopfield studies: capacity, basins, disorder and files."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from helpers import stored_units, study

import spinsweep as ss
from spinsweep.analysis.capacity import crossing, extrapolate

pytestmark = pytest.mark.usefixtures("here")


def run(sampling, analyses=None, **params):
    return ss.run(study(sampling, analyses, "hopfield", **params))["s"].to_dataset()


def test_crossing_and_extrapolation():
    x, exact = np.array([0.1, 0.2, 0.3, 0.4]), np.zeros(4)
    assert crossing(x, np.array([1, 0.8, np.nan, 0.2]), exact)[0] == pytest.approx(0.3)
    assert crossing(x, np.array([1, 1, 0, 0.0]), exact) == pytest.approx((0.25, 0.1 / 12**0.5))
    assert np.isnan(crossing(x, np.array([1, 0.9, 0.8, 0.6]), exact)[0])
    sizes = np.array([100, 400, 1600])
    assert extrapolate(sizes, 0.14 + sizes**-0.5, np.full(3, 0.01))[::2] == pytest.approx((0.14, 1))


def test_capacity_by_rule(capsys):
    loads = [0.001, 0.1, 0.15, 0.17, 0.19, 0.21, 0.37, 0.5, 0.9]
    rules = ["hebb", "pseudo_inverse", "storkey"]
    summary = run({"samples": 16, "realizations": 8}, N=[250, 500], load=loads, rule=rules)
    large = summary.sel(N=500)
    hebb, inverse, storkey = (large.sel(rule=rule) for rule in rules)
    assert summary.capacity.dims == ("N", "rule")
    assert abs(hebb.capacity - 0.175) < 4 * hebb.capacity_err < 0.03
    assert storkey.capacity > 2 * hebb.capacity
    assert inverse.capacity_status == "not_bracketed"
    assert np.isnan(inverse.capacity)
    assert (inverse.retrieved == 1).all()
    assert (inverse.bit_error == 0).all()
    point = hebb.sel(load=0.37)
    assert abs(point.bit_error - ss.hopfield_theory.bit_error(500, 185)) < 4 * point.bit_error_err
    assert (summary.status.sel(N=250, load=0.001) == "invalid").all()
    assert "2 points have capacity_status not_bracketed" in capsys.readouterr().err
    assert Path("results/s/figures/capacity.png").exists()
    assert Path("results/s/capacity.csv").exists()


def test_basins_shrink_with_load():
    noise = {"start": 0.2, "stop": 0.5, "step": 0.05}
    summary = run({"samples": 20, "realizations": 4}, N=400, P=[8, 44], noise=noise, update="sync")
    wide, narrow = summary.basin.values
    assert 0.5 > wide > narrow + 0.03
    assert summary.two_cycles.sel(P=44, noise=0.5) > 0
    assert Path("results/s/figures/basins.png").exists()


def test_realizations_are_measured_apart_and_then_averaged():
    settings = {"samples": 300, "realizations": 5}
    summary = run(settings, ["capacity", "bid", "thermodynamics"], N=200, load=0.02, T=[0, 0.7, 3])
    each = xr.open_zarr("results/s/realizations.zarr").load()
    assert np.allclose(summary.bid, each.bid.mean("realization"))
    assert np.allclose(summary.energy_err, each.energy.std("realization", ddof=1) / 5**0.5)
    assert (summary.bid_realizations.sel(T=[0.7, 3]) == 5).all()
    assert summary.bid_per_bit.sel(T=0.7) < 0.6 < 0.95 < summary.bid_per_bit.sel(T=3)
    assert xr.open_zarr("results/s/hamming.zarr").histogram.dims == ("T", "realization", "r")

    for T in 0, 0.7:
        direct = ss.sample(ss.Hopfield(N=200, P=4, T=T), seed=1, **settings)
        assert ss.open_samples("results/s", T=T).compute().identical(direct)
    assert len(np.unique(direct.chain)) == 1
    assert each.bid.sel(T=0.7, realization=3) == ss.bid(direct.state.sel(realization=3)).bid
    patterns = ss.open_instance("results/s", T=3, realization=3).patterns
    assert np.array_equal(patterns, ss.Hopfield(N=200, P=4).realize(1, 3).memories)

    before = stored_units()
    run({**settings, "realizations": 6}, [], N=200, load=0.02, T=[0, 0.7, 3])
    assert before.items() < stored_units().items()
    assert len(stored_units()) == 18


def test_a_file_enters_by_its_content():
    rng = np.random.default_rng(0)
    few, many = rng.integers(2, size=(2, 8, 8)), rng.integers(2, size=(40, 8, 8))
    np.save("=a.npy", few)
    np.save("b.npy", many)
    params = {"patterns": ["=a.npy", "b.npy"], "noise": 0.1}
    first = run({"samples": 80}, **params)
    assert first.retrieved.sel(patterns="=a.npy") == 1
    assert first.retrieved.sel(patterns="b.npy") < 0.2
    assert "\n=" not in Path("results/s/summary.csv").read_text()

    np.save("b.npy", few)
    assert ss.open_instance("results/s", patterns="b.npy").sizes["pattern"] == 40
    assert (run({"samples": 80}, **params).retrieved == 1).all()
    assert len(stored_units()) == 2
    with pytest.raises(ss.InputError, match=r"params\.patterns: in a config a list is an axis"):
        run({}, patterns=[[0, 1], [1, 1]])


def test_own_patterns_count_equally_or_say_that_they_were_not_all_tested():
    rng = np.random.default_rng(0)
    alike = ss.noisy_copy(np.tile(rng.integers(2, size=200), (5, 1)), 0.1, seed=0)
    np.save("p.npy", np.vstack([rng.integers(2, size=(35, 200))[:5], alike]))
    whole, uneven = (run({"samples": n}, patterns="p.npy", T=[0, 0.01]) for n in (40, 45))
    assert uneven.retrieved[0] == pytest.approx(whole.retrieved[0])
    assert whole.recall_status.values.tolist() == ["ok", "partial"]
    assert np.isnan(whole.retrieved_err[1])


def test_equilibrium_overlap_ignores_the_global_flip():
    assert run({"protocol": "equilibrium", "realizations": 2}, N=100, P=1, T=0.3).retrieved == 1


def test_one_restless_realization_shows():
    summary = run({"samples": 16, "realizations": 12, "max_sweeps": 3}, N=200, load=[0.01, 0.12])
    assert summary.status.values.tolist() == ["ok", "unsettled"]
