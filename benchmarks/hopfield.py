"""Hopfield recall against hopfieldkit and against NumPy. Every time includes learning."""

import time
from collections.abc import Iterator

import hopfieldkit
import numpy as np
from harness import Row, best_of_three

import spinsweep as ss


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


def recall() -> Iterator[Row]:
    for sites, count, noise, targets in (2048, 286, 0, (30, 100)), (777, 60, 0.2, None):
        patterns = np.random.default_rng(1).choice(np.array([-1, 1], np.int8), (count, sites))
        cues = ss.noisy_copy(patterns, noise, seed=1)
        ours, states = best_of_three(lambda p=patterns, c=cues: ss.Hopfield(patterns=p).recall(c))
        theirs, expected = best_of_three(lambda p=patterns, c=cues: numpy_recall(p, c))
        at_rest = (states @ hebbian(patterns) * states >= 0).all()
        overlaps = [(found * patterns).mean() for found in (states, expected)]
        right = bool(at_rest and abs(overlaps[0] - overlaps[1]) < 0.03)
        name = f"Hopfield recall, N = {sites:,}, P = {count}, noise {noise}"
        yield Row(name, "NumPy", "ms", 1e3 * ours, 1e3 * theirs, targets and targets[0], right)
        if targets:
            started = time.perf_counter()  # once, since it takes ten seconds
            network = hopfieldkit.HopfieldNetwork(sites).fit(patterns)
            for cue in cues:
                network.recall(cue, seed=0)
            theirs = time.perf_counter() - started
            yield Row(name, "hopfieldkit", "ms", 1e3 * ours, 1e3 * theirs, targets[1], right)
