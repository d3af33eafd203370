"""Hopfield recall and sampling against hopfieldkit and NumPy. Every time includes learning."""

import time
from collections.abc import Iterator

import hopfieldkit
import numpy as np
from harness import Row, best_of_three

import spinsweep as ss

PEER_SWEEPS = 1000


def hebbian(patterns: np.ndarray) -> np.ndarray:
    spins = patterns.astype(np.float32)  # whole numbers, so exact
    weights = spins.T @ spins
    np.fill_diagonal(weights, 0)
    return weights


def numpy_recall(patterns: np.ndarray, cues: np.ndarray) -> np.ndarray:
    """Asynchronous sweeps over all cues at once, dropping those that have come to rest."""
    weights, states = hebbian(patterns), cues.T.astype(np.float32)
    rng, moving = np.random.default_rng(0), np.arange(len(cues))
    while len(moving):
        part = np.ascontiguousarray(states[:, moving])
        for site in rng.permutation(len(weights)):
            spins = part[site]
            spins[weights[site] @ part * spins < 0] *= -1
        changed = (part != states[:, moving]).any(axis=0)
        states[:, moving], moving = part, moving[changed]
    return states.T


def numpy_heat_bath(patterns: np.ndarray, T: float, sweeps: int) -> np.ndarray:
    """The energy per site after each sweep of one chain. Only a flip touches the fields."""
    weights, rng = 2 * hebbian(patterns), np.random.default_rng(0)
    sites, spins, energies = len(weights), (patterns[0] > 0).tolist(), []
    fields = weights @ patterns[0] / 2
    for _ in range(sweeps):
        for site, limit in enumerate(rng.logistic(0, sites * T / 2, sites).tolist()):
            up = fields.item(site) > limit
            if up != spins[site]:
                spins[site] = up
                (np.add if up else np.subtract)(fields, weights[site], out=fields)
        energies.append(-fields @ np.where(spins, 0.5, -0.5) / sites**2)
    return np.array(energies)


def heat_bath() -> Iterator[Row]:
    """A realization of a point of the phase map, with its burn-in and its 2,500 samples."""
    for load, T in (0.02, 0.5), (0.1, 1.5):
        model = ss.Hopfield(N=1024, load=load, T=T)
        ours, drawn = best_of_three(lambda m=model: ss.sample(m, samples=2500, thin=10))
        theirs, energies = best_of_three(
            lambda m=model: numpy_heat_bath(m.memories, m.T, PEER_SWEEPS)
        )
        blocks = energies[PEER_SWEEPS // 10 :].reshape(18, -1).mean(axis=1)
        right = abs(blocks.mean() - drawn.energy.mean()) < 4 * blocks.std(ddof=1) / 18**0.5
        ours *= 1e9 / (int(drawn.sweep.max()) * model.sites)
        theirs *= 1e9 / (PEER_SWEEPS * model.sites)
        name = f"Hopfield heat bath, one chain, N = 1,024, load {load}, T = {T}"
        yield Row(name, "NumPy", "ns", ours, theirs, 2, bool(right))


def recall() -> Iterator[Row]:
    for sites, count, noise, targets in (2048, 286, 0, (75, 300)), (777, 60, 0.2, (2,)):
        patterns = np.random.default_rng(1).choice(np.array([-1, 1], np.int8), (count, sites))
        cues = ss.noisy_copy(patterns, noise, seed=1)
        ours, states = best_of_three(lambda p=patterns, c=cues: ss.Hopfield(patterns=p).recall(c))
        theirs, expected = best_of_three(lambda p=patterns, c=cues: numpy_recall(p, c))
        at_rest = (states @ hebbian(patterns) * states >= 0).all()
        overlaps = [(found * patterns).mean() for found in (states, expected)]
        right = bool(at_rest and abs(overlaps[0] - overlaps[1]) < 0.03)
        name = f"Hopfield recall, N = {sites:,}, P = {count}, noise {noise}"
        yield Row(name, "NumPy", "ms", 1e3 * ours, 1e3 * theirs, targets[0], right)
        if targets[1:]:
            started = time.perf_counter()  # once, since it takes ten seconds
            network = hopfieldkit.HopfieldNetwork(sites).fit(patterns)
            for cue in cues:
                network.recall(cue, seed=0)
            theirs = time.perf_counter() - started
            yield Row(name, "hopfieldkit", "ms", 1e3 * ours, 1e3 * theirs, targets[1], right)
    yield from heat_bath()
