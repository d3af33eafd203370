"""Glasses against published transitions and ground energies."""

import numpy as np
import pytest
from helpers import ROOT
from verification.estimates import estimate, glass_susceptibilities, limit, mean

import spinsweep as ss

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("here", "no_figures")]


@pytest.mark.parametrize(
    ("couplings", "config", "published"),
    [("bimodal", "cubic_glass", 1.102), ("gaussian", "gaussian_glass", 0.951)],
)
def test_the_cubic_transition(couplings, config, published, check):
    summary = ss.run(ROOT / f"config/papers/{config}.yaml")["glass"]
    T_c, error = estimate(summary, "T_c")
    check(f"T_c {couplings}", T_c, error)
    assert (summary.status == "ok").all()
    assert abs(T_c - published) < 3 * error


def test_the_sk_transition(check):
    sizes, found = np.array([32, 64, 128]), []
    for N in sizes:
        drawn = ss.sample(ss.SK(N=N, T=1.5), samples=64, realizations=64)
        found.append(mean(1.5 * np.sqrt(1 - 1 / glass_susceptibilities(drawn))))
    check("T_c sk", *limit(1 / sizes, *np.transpose(found)))


@pytest.mark.parametrize(("lattice", "sizes"), [("square", [6, 8, 12, 16]), ("cubic", [4, 5, 6])])
def test_bimodal_ground_states(lattice, sizes, check):
    models = [ss.Ising(L=L, lattice=lattice, couplings="bimodal") for L in sizes]
    found = [mean(ss.ground_state(model, realizations=500).ground_energy) for model in models]
    check(f"ground {lattice}", *limit([1 / model.sites for model in models], *np.transpose(found)))


def lowest_by_enumeration(arrays, sites):
    """Each half is enumerated on its own, and the pairs of halves by one product."""
    matrix, half = np.zeros((sites, sites)), sites // 2
    matrix[tuple(arrays["bonds"][1].T)] = arrays["J"][1]
    spins = 1.0 - 2 * (np.arange(2**half)[:, None] >> np.arange(half) & 1)
    first, second = (
        (spins @ block * spins).sum(1) for block in (matrix[:half, :half], matrix[half:, half:])
    )
    return -(first[:, None] + second + spins @ matrix[:half, half:] @ spins.T).max()


def test_sk_ground_states(check):
    found = ss.ground_state(ss.SK(N=24), realizations=100)
    exact = [lowest_by_enumeration(ss.SK(N=24).instance(0, k).arrays(), 24) for k in range(100)]
    check("sk enumerated", np.isclose(24 * found.ground_energy, exact, rtol=0, atol=1e-9).sum())
    sizes = np.array([64, 128, 256])
    found = [mean(ss.ground_state(ss.SK(N=N), realizations=400).ground_energy) for N in sizes]
    check("sk ground", *limit(sizes ** (-2 / 3), *np.transpose(found)))
    for N, (energy, error) in zip(sizes, found, strict=True):
        formula = -0.76317 + 0.70 * N ** (-2 / 3)
        check(f"sk ground {N}", energy, error, formula)
        assert abs(energy - formula) < 4 * error


def hot_energy(model, realizations):
    return mean(ss.sample(model, samples=64, realizations=realizations).energy.mean("sample"))


def test_energies_at_high_temperature(check):
    check("sk hot", *hot_energy(ss.SK(N=256, T=2), 64))
    sizes = np.array([16, 24, 48])
    for p in 2, 3:
        found = [hot_energy(ss.PSpin(N=N, p=p, T=2), 256) for N in sizes]
        check(f"pspin {p}", *limit(1 / sizes, *np.transpose(found)))
