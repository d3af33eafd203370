"""Studies of glasses, of transitions, and of grids that are no rectangle."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import digest, stored_units, study

import spinsweep as ss
from spinsweep.analysis.scaling import Curve, scale, three_sizes
from spinsweep.pipeline.config import load_config
from spinsweep.report.bid_figures import hamming_figures
from spinsweep.report.view import View
from spinsweep.testing import enumerate_states

pytestmark = pytest.mark.usefixtures("here")


def run(config, **options):
    return ss.run(config, **options)["s"].to_dataset()


def test_a_tempered_glass_matches_enumeration_of_its_realizations():
    ladder, settings = (
        [0.8, 1.3, 2.0],
        {"protocol": "tempering", "samples": 500, "realizations": 40},
    )
    config = study(
        settings, ["thermodynamics", "overlap", "ground_state"], L=3, couplings="bimodal", T=ladder
    )
    summary = run(config)
    each = xr.open_zarr("results/s/realizations.zarr").load().sel(T=1.3)
    model, exact = ss.Ising(L=3, couplings="bimodal", T=1.3), []
    for k in range(40):
        states, energies, p = enumerate_states(model, 1, k)
        q, m = states @ states.T / 9, states.mean(1)
        wave = np.abs(states * np.exp(2j * np.pi / 3 * (np.arange(9) // 3)) @ states.T) ** 2 / 9
        overlaps = [p @ x @ p for x in (q**2, q**4, wave)]
        exact.append([*overlaps, p @ m**2, p @ m**4, energies.min() / 9])
    q2, q4, wave, m2, m4, lowest = np.transpose(exact)
    assert np.abs((each.q2 - q2) / each.q2_err).max() < 5  # t with 15 degrees of freedom, 40 times
    point = summary.sel(T=1.3)
    assert point.binder_q == pytest.approx((3 - q4.mean() / q2.mean() ** 2) / 2, abs=0.005)
    assert point.binder == pytest.approx(1 - m4.mean() / 3 / m2.mean() ** 2, abs=0.02)
    length = np.sqrt((9 * q2.mean() / wave.mean() - 1) / 3)
    assert point.correlation_length_q == pytest.approx(length, rel=0.02)
    assert np.allclose(summary.ground_energy, lowest.mean())
    density = point.overlap_density.values
    assert density.sum() * 2 / 41 == pytest.approx(1)
    assert np.allclose(density, density[::-1], atol=0.05)
    assert 0 < point.swap_rate < 1 < point.round_trips

    direct = ss.sample(model, seed=1, temperatures=ladder, **settings).sel(T=1.3)
    assert np.array_equal(ss.open_samples("results/s", T=1.3).state, direct.state)
    stored = ss.open_samples("results/s", T=1.3, realization=35)
    assert np.array_equal(stored.state, direct.state[35])
    group = xr.open_datatree("results/s/samples.zarr", engine="zarr")["N9"]
    assert np.array_equal(group.energy.sel(T=1.3), direct.energy)
    instance, spins = ss.open_instance("results/s", realization=35), stored.state.values
    assert np.allclose(-spins[:, instance.bonds].prod(2) @ instance.J.values, 9 * stored.energy)
    run({**config, "results": "one"}, cores=1)
    assert digest("one/s") == digest("results/s")


def test_a_ground_state_study_needs_no_temperature():
    summary = run(study({"realizations": 5}, ["ground_state"], "sk", N=[10, 14]))
    found = ss.ground_state(ss.SK(N=14), realizations=5, seed=1)
    assert summary.ground_energy.sel(N=14) == pytest.approx(found.ground_energy.mean())
    assert (summary.status == "ok").all()
    assert Path("results/s/figures/ground_state.png").exists()


def test_potts_clock_and_xy_go_the_same_road():
    summary = run(study({"samples": 1000}, None, "potts", L=6, q=[2, 4], T=[0.3, 1e4]))
    assert summary.bid_per_bit.sel(T=1e4).values == pytest.approx(1, abs=0.15)
    potts = load_config(study({"samples": 1000}, None, "potts", L=6, q=[2, 4], T=[0.3, 1e4]))
    [drawing] = hamming_figures(View(potts.studies["s"], summary))
    r, share = drawing.figure.axes[1].lines[1].get_data()  # q = 4, hot: two fair bits per site
    assert r[np.nanargmax(share)] == pytest.approx(0.5, abs=0.03)
    assert "majority" in summary.attrs["encoding"]
    stored = ss.open_samples("results/s", q=4, T=1e4)
    assert ss.bid(ss.Potts(L=6, q=4).bits(stored.state)).bid == summary.bid.sel(q=4, T=1e4)
    details = xr.open_zarr("results/s/energy_histogram.zarr").sel(q=4, T=1e4).dropna("bin")
    mean = (details.energy * details.density).sum() / details.density.sum()
    off_center = float(details.energy[1] - details.energy[0] - 1 / 36) / 2  # of a bin's last level
    assert abs(mean - summary.energy.sel(q=4, T=1e4)) <= off_center + 1e-7

    summary = run(study(None, None, "xy", L=6, T=[0.1, 3]))
    assert summary.helicity.values == pytest.approx([0.975, 0], abs=0.1)
    assert summary.binder[0] == pytest.approx(0.5, abs=0.01)
    direct = ss.sample(ss.XY(L=6, T=3), samples=300, seed=1)
    assert ss.open_samples("results/s", T=3).compute().identical(direct)


def test_points_make_a_sparse_grid():
    config = study(None, ["thermodynamics"], h=0.1)
    points = [{"L": 4, "T": [2, 3]}, {"L": 6, "T": {"start": 2.5, "stop": 3, "step": 0.5}}]
    config["studies"]["s"]["points"] = points
    summary = run(config)
    assert summary.status.values.tolist() == [["ok", "absent", "ok"], ["absent", "ok", "ok"]]
    table = pd.read_csv("results/s/summary.csv")
    assert table[["L", "T"]].values.tolist() == [[4, 2], [4, 3], [6, 2.5], [6, 3]]
    assert "none doubtful" in Path("results/report.html").read_text()
    assert load_config(load_config(config).resolved).resolved == load_config(config).resolved
    with pytest.raises(ss.InputError, match="no samples at this point"):
        ss.open_samples("results/s", L=4, T=2.5)
    points.append({"L": 4, "T": 2.5})
    assert run(config).status.sel(L=4, T=2.5) == "ok"
    assert len(stored_units()) == 5


@pytest.mark.parametrize("quantity", ["binder", "correlation_length"])
def test_transition_of_the_square_lattice(quantity):
    analyses = {"transition": {"quantity": quantity}}
    summary = run(study({"samples": 8000}, analyses, L=[8, 16, 32], T=[2.15, 2.25, 2.35], J=[1, 3]))
    found = summary.sel(J=1)
    assert abs(found.T_c - 2.269185) < 3 * found.T_c_err < 0.02
    assert abs(found.exponent_nu - 1) < 3 * found.exponent_nu_err < 0.3
    assert summary.transition_status.values.tolist() == ["ok", "not_bracketed"]
    assert np.isnan(summary.T_c.sel(J=3))
    assert Path("results/s/figures/transition.png").exists()


def test_temperatures_too_far_apart_give_no_transition():
    summary = run(study({"samples": 1000}, ["transition"], L=[16, 32, 64], T=[1.8, 2.8]))
    assert summary.transition_status.item() in ("too_coarse", "not_bracketed")
    assert np.isnan(summary.T_c)


def test_a_size_without_samples_near_the_others_is_too_coarse():
    config = study({"samples": 512}, ["transition"])
    points = [{"L": [8, 16], "T": [2.2, 2.27, 2.35]}, {"L": 32, "T": [1.5, 3.0]}]
    config["studies"]["s"]["points"] = points
    assert run(config).transition_status == "too_coarse"


def test_one_sample_per_realization_has_no_fluctuations():
    point = run(study({"samples": 1, "realizations": 33}, None, "sk", N=8, T=2))
    assert point.energy < 0 < point.energy_err
    assert np.isnan([point.q2, point.specific_heat, point.susceptibility]).all()


def test_scaling_removes_a_known_drift():
    T, noise = np.linspace(0.9, 1.1, 4000), np.append(0, 1e-6 * (-1) ** np.arange(32))[:, None]
    curves = [
        Curve(L, 0.3 / L - (T - 1) * L + L * noise, np.full((33, 4000), -L), np.ones(4000, bool))
        for L in (4, 8, 16)
    ]
    found = scale(T, curves, with_exponent=True)
    assert (found.T_c, found.exponent_nu) == pytest.approx((1, 1), abs=1e-5)
    assert found.T_c_err == pytest.approx(0.3 / 128, rel=0.01)
    assert three_sizes([4, 6, 8, 12, 16, 24, 32]) == [8, 16, 32]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (study(None, ["bid"], "xy", L=4, T=1), "no Hamming distance"),
        (study(None, ["overlap"], "potts", L=4, q=3, T=1), "±1 spins"),
        (study(None, ["transition"], L=[4, 8], T=[2, 3]), "three values of L"),
        (study(None, {"transition": {"quantity": "helicity"}}, L=[4, 6, 8], T=[2, 3]), "not apply"),
        (study(None, ["transition"], L=[4, 6, 8], T=[2, 3], h=0.02), "no order parameter"),
        (study(None, ["transition"], L=[4, 5, 8], T=[2, 3], J=-1), "at L = 5"),
        (study(None, ["transition"], "xy", L=[4, 6, 8], T=[1, 2], boundary="open"), "periodic"),
        (study({"protocol": "tempering"}, L=4, T=2), "list of temperatures"),
        (study(L=4, T=2, couplings=["uniform", "bimodal"]), "a study each"),
        (study(None, None, "pspin", N=[10, 500], p=5, T=1), "memory"),
        (study(None, None, "potts", L=4, q=[1, 2], T=1), "params.q"),
        (
            {"studies": {"s": {"model": "ising", "points": [{"L": 4, "T": 1}, {"L": 4}]}}},
            "every point",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(config, message):
    with pytest.raises(ss.InputError, match=message):
        ss.run(config)
    assert not Path("results").exists()
