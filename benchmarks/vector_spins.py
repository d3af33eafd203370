"""Potts and XY local moves against a NumPy checkerboard. Times are per update."""

from collections.abc import Iterator

import numpy as np
from harness import Row, best_of_three

import spinsweep as ss

L, CHAINS, SWEEPS = 64, 512, 2000
PEER_CHAINS, PEER_SWEEPS = 16, 300  # few enough chains to stay in cache, which is NumPy's best


def checkerboard(model: ss.Potts | ss.XY) -> np.ndarray:
    """Metropolis on one quarter of the sites at a time. Returns each chain's last state."""
    rng, potts = np.random.default_rng(0), isinstance(model, ss.Potts)
    grid = np.zeros((2, 2, L // 2, L // 2, PEER_CHAINS), np.uint8 if potts else np.float32)
    shape = grid.shape[2:]
    for _ in range(PEER_SWEEPS):
        for a, b in (0, 0), (1, 1), (0, 1), (1, 0):
            old, above, beside = grid[a, b], grid[1 - a, b], grid[a, 1 - b]
            around = above, beside, np.roll(above, 1 - 2 * a, 0), np.roll(beside, 1 - 2 * b, 1)
            if potts:
                new = rng.integers(model.q, size=shape, dtype=np.uint8)
                cost = sum((old == s).view(np.int8) - (new == s).view(np.int8) for s in around)
            else:
                new = rng.random(shape, np.float32) * np.float32(2 * np.pi)
                cost = sum(np.cos(old - s) - np.cos(new - s) for s in around)
            heat = rng.standard_exponential(shape, np.float32) * np.float32(model.T)
            np.copyto(old, new, where=cost < heat)
    return grid.transpose(4, 2, 0, 3, 1).reshape(PEER_CHAINS, -1)


def local_moves() -> Iterator[Row]:
    for name, model in ("Potts q = 8", ss.Potts(L=L, q=8, T=0.9)), ("XY", ss.XY(L=L, T=1.5)):
        ours, drawn = best_of_three(
            lambda model=model: ss.sample(
                model, method="metropolis", chains=CHAINS, samples=CHAINS, burn_in=SWEEPS
            )
        )
        theirs, states = best_of_three(lambda model=model: checkerboard(model))
        gap = abs(drawn.energy.mean() - model.hamiltonian(states).mean() / model.sites)
        right = bool(drawn.status == "ok" and gap < 4 * drawn.energy.std() / PEER_CHAINS**0.5)
        ours, theirs = ours / (CHAINS * SWEEPS), theirs / (PEER_CHAINS * PEER_SWEEPS)
        yield Row(
            f"Metropolis, {name}, L = {L}",
            "NumPy",
            "ns",
            1e9 * ours / L**2,
            1e9 * theirs / L**2,
            20,
            right,
        )
