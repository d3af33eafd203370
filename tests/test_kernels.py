import numba
import numpy as np
import pytest
from helpers import reference_bonds, reference_energy
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, special

import spinsweep as ss
from spinsweep.base.arrays import aligned_zeros, pack_words, unpack_words
from spinsweep.base.lattices import CELLS
from spinsweep.base.vector import registers, splat, store
from spinsweep.kernels import flood, packed, random
from spinsweep.kernels.bid import _log_gamma
from spinsweep.models.ising.layout import layout
from spinsweep.models.ising.moves import cautious_metropolis, heat_bath, metropolis

seeds = st.integers(0, 2**32)
models = st.builds(
    ss.Ising,
    L=st.integers(2, 13),
    T=st.just(1),
    lattice=st.sampled_from(list(CELLS)),
    boundary=st.sampled_from(["periodic", "open"]),
    J=st.sampled_from([1, -0.7, 0]),
    h=st.sampled_from([0, 0.3]),
)


@numba.njit
def fill(out, state, threshold):
    generator = registers(4)
    random.resume(generator, state)
    for word in range(0, len(out), 8):
        if len(threshold):
            store(out, word, random.draw_biased(generator, ~splat(0), threshold))
        else:
            store(out, word, random.draw(generator))


def test_generator_is_xoshiro256_plus_plus():
    out = np.empty(24, np.uint64)
    fill(out, np.repeat(np.array([1, 2, 3, 4], np.uint64), 8), np.empty(0, np.uint64))
    # The first by hand: rotate (1 + 4) left by 23, and add 1.
    assert out[::8].tolist() == [5 * 2**23 + 1, 58720359, 3588806011781223]


@pytest.mark.parametrize("p", [0, 3e-6, 1e-3, 1 / 256, 0.17, 0.5, 0.9999, 1])
def test_biased_bits_have_their_probability(p):
    out = np.empty(2**21, np.uint64)
    fill(out, random.new_state(np.random.default_rng(1)), random.thresholds(p))
    trials = 64 * len(out)
    assert abs(int(np.bitwise_count(out).sum()) - p * trials) <= 4 * np.sqrt(trials * p * (1 - p))


@pytest.mark.parametrize("acceptance", [metropolis, cautious_metropolis, heat_bath])
@given(cost=st.floats(0, 30))
def test_acceptance_has_detailed_balance(acceptance, cost):
    up, down = acceptance(np.array([cost, -cost]))
    assert up == pytest.approx(down * np.exp(-cost), rel=1e-12)
    assert down <= 1


@given(st.integers(1, 512), st.integers(1, 200), seeds)
def test_planes_and_words_are_inverses(chains, sites, seed):
    words = pack_words(np.random.default_rng(seed).random((chains, sites)) < 0.5)
    planes, back = aligned_zeros(64 * words.shape[1], 8), np.empty_like(words)
    packed.words_to_planes(words, planes)
    packed.planes_to_words(planes, back)
    assert np.array_equal(back, words)
    assert np.bitwise_count(planes[0]).sum() == (words[:, 0] & 1).sum()


@given(models, st.integers(1, 300), seeds)
def test_states_come_back_from_their_layout(model, chains, seed):
    states = model.instance().start("random", np.arange(chains), np.random.default_rng(seed))
    laid = layout(model.geometry, chains)
    laid.load(states, planes := laid.new_planes())
    assert np.array_equal(laid.states(planes, chains), states)


@given(models.filter(lambda model: model.J), st.integers(1, 200), seeds)
def test_a_cold_sweep_of_strips_only_lowers_the_energy_and_ends_in_a_minimum(model, chains, seed):
    """A stale or misplaced copy of a neighbor would make a move uphill."""
    model, rng = model.replace(h=0.3), np.random.default_rng(seed)
    instance = model.instance()
    states = instance.start("random", np.arange(chains), rng)
    running = instance.chains("metropolis", 1e-6, states, rng)
    while True:
        running.advance(1)
        before, states = states, running.states()
        moved = (before != states).any(axis=1)
        assert (instance.energy(states) < instance.energy(before))[moved].all()
        if not moved.any():
            break
    spins = model.decode(instance.encode(states[-1:]))
    neighbors = spins * (1 - 2 * np.eye(model.sites, dtype=np.int8))
    assert (model.hamiltonian(neighbors) > model.hamiltonian(spins)).all()


@given(models, st.booleans(), seeds)
def test_a_flood_marks_whole_clusters(model, ordered, seed):
    rng, bonds, sites = np.random.default_rng(seed), model.bonds, model.sites
    bonds = bonds[flood.quickest_order(bonds, sites) if ordered else rng.permutation(len(bonds))]
    active, marked = rng.bit_generator.random_raw((len(bonds), 8)), aligned_zeros(sites, 8)
    flood.fill(bonds, active, np.array([0]), random.new_state(rng), marked, 0)
    for joined, found in zip(unpack_words(active, 8).T, unpack_words(marked, 8).T, strict=True):
        links = sparse.coo_array((np.ones(joined.sum()), bonds[joined > 0].T), (sites, sites))
        cluster = sparse.csgraph.connected_components(links, directed=False)[1]
        assert np.array_equal(found, (cluster == cluster[0]) * found[0])
    assert marked[0].all()


@given(models)
def test_neighbors_are_those_of_the_definition(model):
    bonds = reference_bonds(model.lattice, model.L, model.boundary == "periodic").tolist()
    table = model.geometry.neighbors.tolist()
    found = [[site, other] for site, row in enumerate(table) for other in row if other != site]
    assert sorted(found) == sorted(bonds + [bond[::-1] for bond in bonds])


@given(models, seeds)
def test_observables_match_their_definitions(model, seed):
    spins = np.random.default_rng(seed).choice([-1, 1], (5, model.sites))
    instance, states = model.instance(), pack_words(spins > 0)
    found = instance.observe(states, np.arange(5))
    assert np.allclose(model.hamiltonian(spins), reference_energy(model, spins))
    assert np.allclose(found["energy"] * model.sites, reference_energy(model, spins))
    assert np.allclose(found["magnetization"], spins.mean(1))
    assert np.array_equal(instance.encode(states), np.packbits(spins > 0, axis=1))
    assert np.array_equal(model.decode(instance.encode(states)), spins)
    if "structure_factor" in found:
        wave = np.fft.fft(spins.reshape(5, model.L, -1).sum(2))[:, 1]
        assert np.allclose(found["structure_factor"], np.abs(wave) ** 2 / model.sites)
    if "sublattice_magnetization" in found:
        colors, bonds = model.geometry.colors, model.geometry.bonds
        assert (colors[bonds[:, 0]] != colors[bonds[:, 1]]).all()
        phases = np.exp(2j * np.pi * colors / model.geometry.cell.colors)
        assert np.allclose(found["sublattice_magnetization"], np.abs((spins * phases).mean(1)))


@given(st.floats(1e-6, 1e7))
def test_log_gamma(x):
    value, slope = np.empty((2, 1))
    _log_gamma(np.array([x]), value, slope)
    assert value + np.log(2 * np.pi) / 2 == pytest.approx(special.gammaln(x), rel=1e-13, abs=1e-12)
    assert slope == pytest.approx(special.digamma(x), rel=1e-12, abs=1e-12)
