"""Samplers and formulas against exact answers."""

import itertools

import numpy as np
import pytest
from helpers import sigmas, warmed

import spinsweep as ss
from spinsweep.models import MODELS
from spinsweep.testing import check_model, enumerate_states

SMALL = {"chain": 7, "square": 3, "triangular": 3, "honeycomb": 2, "cubic": 2}


@pytest.mark.parametrize("name", [name for name in MODELS.names() if MODELS[name].example])
def test_every_registered_model(name):
    assert set(check_model(MODELS[name](**MODELS[name].example))) == set(MODELS[name].methods)


@pytest.mark.parametrize(
    ("lattice", "boundary", "J", "h"),
    list(itertools.product(SMALL, ["periodic", "open"], [1, -0.8], [0, -0.45])),
)
def test_every_sampler_matches_enumeration(lattice, boundary, J, h):
    T = 0.6 * ss.Ising(L=2, lattice=lattice).geometry.cell.coordination
    model = ss.Ising(L=SMALL[lattice], T=T, lattice=lattice, boundary=boundary, J=J, h=h)
    check_model(model, samples=50_000)


@pytest.mark.parametrize(
    "params",
    [
        {"L": 2, "T": 3},
        {"L": 2, "T": 1.5, "lattice": "chain"},
        {"L": 2, "T": 4, "lattice": "triangular", "J": -1},
        {"L": 4, "T": 2.269},
        {"L": 4, "T": 0.8, "h": 0.02},
        {"L": 4, "T": 1, "lattice": "chain"},
        {"L": 3, "T": 1e9},
        {"L": 3, "T": 12},
        {"L": 2, "T": 100, "lattice": "honeycomb", "h": 1e-9},
        {"L": 3, "T": 1, "J": 0, "h": 0.5},
        {"L": 4, "T": 2, "J": -1, "h": 3},
    ],
    ids=str,
)
def test_hard_corners_match_enumeration(params):
    model = ss.Ising(**params)
    # Single flips take astronomically long to turn an ordered lattice over in a field.
    methods = ["hybrid", "swendsen_wang", "wolff"] if params["T"] < 1 else None
    check_model(model, methods, samples=50_000)


@pytest.mark.parametrize(
    "params",
    [
        {"L": 4, "T": 2.5},
        {"L": 4, "T": 3, "lattice": "triangular", "J": -1, "h": 0.4},
        {"L": 11, "T": 1.5, "lattice": "chain", "h": 0.2},
        {"L": 9, "T": 1.2, "lattice": "chain", "boundary": "open", "J": -1},
    ],
    ids=str,
)
def test_strips_match_enumeration(params):
    check_model(ss.Ising(**params), ["metropolis", "heat_bath"], samples=50_000, chains=100)


@pytest.mark.parametrize(("L", "chains"), [(257, 1), (331, 3)])
def test_few_chains_on_a_large_lattice(L, chains):
    model = ss.Ising(L=L, T=3)
    drawn = ss.sample(model, method="metropolis", chains=chains, samples=200, keep_states=False)
    assert drawn.status == "ok"
    error = 3 / L * np.sqrt(model.exact()["specific_heat"] / 200)
    assert abs(drawn.energy.mean() - model.exact()["energy"]) < 4 * error


@pytest.mark.parametrize("method", ss.Ising.methods)
def test_the_check_notices_two_percent_in_temperature(method):
    class TooWarm(ss.Ising):
        def prepare(self, rng):
            return warmed(ss.Ising.prepare(self, rng))

    with pytest.raises(AssertionError, match="standard deviations"):
        check_model(TooWarm(L=3, T=2.4), [method], samples=50_000)


@pytest.mark.parametrize(
    "params",
    [
        {"L": 4, "T": 2.0},
        {"L": 3, "T": 3.1, "J": 1.3},
        {"L": 4, "T": 2.269185314213022, "J": -1},
        {"L": 9, "T": 1.2, "lattice": "chain", "h": 0.3},
        {"L": 9, "T": 0.9, "lattice": "chain", "J": -1, "h": 0.4, "boundary": "open"},
    ],
    ids=str,
)
def test_exact_formulas_match_enumeration(params):
    model = ss.Ising(**params)
    states, energy, p = enumerate_states(model)
    m, N, T = states.mean(1), model.sites, model.T
    enumerated = {
        "energy": p @ energy / N,
        "specific_heat": (p @ energy**2 - (p @ energy) ** 2) / N / T**2,
        "magnetization": p @ m,
        "susceptibility": N * (p @ m**2 - (p @ m) ** 2) / T,
    }
    assert {"energy", "specific_heat"} <= model.exact().keys()
    for name, value in model.exact().items():
        assert value == pytest.approx(enumerated[name], rel=1e-6)


def test_exact_formulas_reach_published_limits():
    assert ss.Ising(L=200, T=2).exact()["energy"] == pytest.approx(-1.745565, abs=1e-6)
    assert ss.Ising(L=200, T=3).exact()["energy"] == pytest.approx(-0.817310, abs=1e-6)
    assert ss.Ising(L=4000, T_over_Tc=1).exact()["energy"] == pytest.approx(-(2**0.5), abs=2e-4)
    assert ss.Ising(L=500, T=1.5, lattice="chain").exact()["energy"] == pytest.approx(
        -np.tanh(1 / 1.5)
    )
    critical = [ss.Ising(L=2, lattice=name).critical_temperature for name in list(SMALL)[1:]]
    assert critical == pytest.approx([2.269185, 3.640957, 1.518651, 4.511523], abs=1e-6)


@pytest.mark.parametrize("method", ss.Ising.methods)
@pytest.mark.parametrize(("L", "T"), [(16, 2.269), (33, 1.8), (33, 2.5), (64, 2.0), (64, 3.0)])
def test_kaufman_energy(method, L, T):
    drawn = ss.sample(ss.Ising(L=L, T=T), method=method, samples=2000, keep_states=False)
    assert drawn.status == "ok"
    exact, warmer = (ss.Ising(L=L, T=factor * T).exact() for factor in (1, 1.02))
    error = T / L * np.sqrt(exact["specific_heat"] / 2000)  # exact, if the samples are independent
    assert abs(drawn.energy.mean() - exact["energy"]) < 4 * error
    assert abs(drawn.energy.mean() - warmer["energy"]) > 4 * error


@pytest.mark.parametrize("method", ss.Ising.methods)
def test_long_chain_in_a_field(method):
    model = ss.Ising(L=301, T=1.1, h=0.1, lattice="chain", boundary="open")
    drawn = ss.sample(model, method=method, samples=4000)
    for name in "energy", "magnetization":
        assert abs(sigmas(drawn, model.exact()[name], name)) < 4


@pytest.mark.parametrize(
    "params",
    [
        {"L": 13, "T": 3.7, "lattice": "triangular", "boundary": "open"},
        {"L": 9, "T": 1.6, "lattice": "honeycomb", "J": -1, "h": 0.5},
        {"L": 9, "T": 4.4, "lattice": "cubic", "h": 0.02},
        {"L": 9, "T": 1.5, "J": -1},
    ],
    ids=str,
)
def test_methods_agree_on_lattices_of_several_words(params):
    drawn = [ss.sample(ss.Ising(**params), method=m, samples=4000) for m in ss.Ising.methods]
    energy = np.array([one.energy.mean() for one in drawn])
    error = drawn[0].energy.std().item() / np.sqrt(4000)
    assert np.abs(energy - energy.mean()).max() < 4 * error
