"""Hopfield networks against theory and published capacities."""

import itertools

import numpy as np
import pytest
from helpers import ROOT, peak_memory, study
from scipy import stats
from verification.estimates import estimate, glass_susceptibilities, limit, mean

import spinsweep as ss
from spinsweep.pipeline.config import read_yaml

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("here", "no_figures")]


def test_the_theory(check):
    critical = ss.hopfield_theory.critical_load()
    check("critical load", critical.load)
    check("critical overlap", critical.overlap)
    check("critical errors", (1 - critical.overlap) / 2)


def test_capacity_falls_toward_the_theory(check):
    summary = ss.run(ROOT / "config/papers/hopfield_capacity.yaml")["capacity"].to_dataset()
    for N in 500, 2000, 4000, 8000:
        check(f"capacity {N}", *estimate(summary.sel(N=N), "capacity"))
    check("capacity limit", *estimate(summary, "capacity_limit"))
    assert (np.diff(summary.capacity) < 0).all()


def test_bit_errors(check):
    sampling = {"samples": 1, "realizations": 128}
    summary = ss.run(study(sampling, None, "hopfield", N=[200, 400], P=[60, 90, 120, 150, 200]))[
        "s"
    ]
    # A bit's field, times the bit and N, is N - 1 plus a sum of (N - 1)(P - 1) fair signs.
    N, P = summary.N.values[:, None], summary.P.values
    terms = (N - 1) * (P - 1)
    exact = stats.binom.cdf((terms - N) // 2, terms, 0.5)
    check("bit error", *estimate(summary, "bit_error"), exact)
    large = ss.run(study({"samples": 1}, None, "hopfield", N=2000, load=0.37))["s"]
    check("bit error 0.37", *estimate(large, "bit_error"))


def share_kept(network, states):
    return (network.recall(states) == states).all(axis=1).mean()


def test_error_free_storage(check):
    count = round(4000 / (2 * np.log(4000)))
    for key, model in {
        "error-free": ss.Hopfield(N=4000, P=count),
        "past error-free": ss.Hopfield(N=4000, P=2 * count),
        "pseudo-inverse": ss.Hopfield(N=400, load=0.95, rule="pseudo_inverse"),
    }.items():
        networks = (model.realize(1, k) for k in range(8))
        check(key, *mean([share_kept(network, network.memories) for network in networks]))


def test_the_glass_line(check):
    model = ss.Hopfield(N=1000, load=0.1, T=1.6, noise=0.5)
    drawn = ss.sample(model, samples=256, chains=256, burn_in=60, realizations=8)
    check("glass line", *mean(1 + 0.6 * np.sqrt(1 - 1 / glass_susceptibilities(drawn))))


def orthogonal_patterns(N):
    """Three of them, and their mixture."""
    patterns = np.tile(np.transpose([*itertools.product((-1, 1), repeat=3)]), N // 8)
    return patterns, np.sign(patterns.sum(axis=0))


def test_spurious_states(check):
    patterns, mixture = orthogonal_patterns(1024)
    network = ss.Hopfield(patterns=patterns)
    check("inverses", share_kept(network, -patterns))
    check("mixture overlap", (patterns * network.recall(mixture)).mean(axis=1).max())


def decay_temperatures(N, count=24, step=0.01):
    """Mixtures are heated until they fall into one of their patterns."""
    patterns, mixture = orthogonal_patterns(N)
    states, found = np.tile(mixture, (count, 1)), []
    for seed, T in enumerate(np.arange(0.3, 0.55, step)):
        states = ss.Hopfield(patterns=patterns, T=T).recall(states, sweeps=50, seed=seed)
        fallen = (states @ patterns.T).max(axis=1) > 0.7 * N
        found += [T - step / 2] * fallen.sum()
        if not len(states := states[~fallen]):
            return found
    pytest.fail("a mixture survived")


def test_where_mixtures_decay(check):
    # Their barrier vanishes as N (0.46 - T)³, so a finite network crosses it N^(-1/3) earlier.
    sizes = np.array([2048, 6144, 16384])
    found = [mean(decay_temperatures(N)) for N in sizes]
    check("mixture melts", *limit(sizes ** (-1 / 3), *np.transpose(found)))


def test_ten_patterns(check):
    returned = []
    for sites in 1000, 10_000:
        patterns = np.random.default_rng(2).integers(2, size=(10, sites))
        cues = ss.noisy_copy(patterns, 0.25, seed=1)
        returned += [*(ss.Hopfield(patterns=patterns).recall(cues) == patterns).all(axis=1)]
    check("ten patterns", np.mean(returned))
    cosines = ss.cosine_matrix(patterns, cues).values
    check("cosine noisy", *mean(np.diag(cosines)))
    check("cosine unrelated", *mean(cosines[range(10), range(-1, 9)]))


def test_how_the_bid_grows_in_each_phase(check):
    config = read_yaml(ROOT / "config/papers/hopfield_phases.yaml")
    config["studies"] = {"scaling": config["studies"]["scaling"]}
    summary = ss.run(config)["scaling"].to_dataset()
    phases = {"retrieval": (0.02, 0.6), "glass": (0.2, 0.6), "paramagnet": (0.02, 1.6)}
    for phase, (load, T) in phases.items():
        check(f"exponent {phase}", *estimate(summary.sel(load=load, T=T), "bid_exponent"))
    exponent, error = estimate(summary.sel(load=0.2, T=0.6), "bid_exponent")
    assert exponent + 4 * error < 1


def test_a_large_hebbian_network_fits_in_two_gigabytes(check):
    code = """
import spinsweep as ss
patterns = ss.Hopfield(N=50_000, load=0.1).memories
answers = ss.Hopfield(patterns=patterns).recall(ss.noisy_copy(patterns[:100], 0.1, seed=1))
drawn = ss.sample(ss.Hopfield(N=50_000, load=0.1, noise=0.1), samples=100)
assert (answers == patterns[:100]).mean() > 0.99
assert drawn.overlap.min() > 0.99
"""
    check("memory", peak_memory(code) / 1e9)
