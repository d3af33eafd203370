"""Potts, clock and XY local moves against a NumPy checkerboard. Times are per update."""

from collections.abc import Iterator

import numpy as np
from harness import Row, best_of_three

import spinsweep as ss

CHAINS, SWEEPS = 512, 2000
PEER_CHAINS, PEER_SWEEPS = 16, 300  # few enough chains to stay in cache, which is NumPy's best
Model = ss.Potts | ss.Clock | ss.XY


def checkerboard(model: Model, chains: int, sweeps: int) -> np.ndarray:
    """Metropolis on one quarter of the sites at a time. Returns each chain's last state."""
    rng, half = np.random.default_rng(0), model.L // 2
    grid = np.zeros((2, 2, half, half, chains), np.uint8 if model.alphabet else np.float32)
    shape, hour = grid.shape[2:], np.float32(2 * np.pi / getattr(model, "q", 1))
    for _ in range(sweeps):
        for a, b in (0, 0), (1, 1), (0, 1), (1, 0):
            old, above, beside = grid[a, b], grid[1 - a, b], grid[a, 1 - b]
            around = above, beside, np.roll(above, 1 - 2 * a, 0), np.roll(beside, 1 - 2 * b, 1)
            if isinstance(model, ss.Potts):
                new = rng.integers(model.q, size=shape, dtype=np.uint8)
                cost = sum((old == s).view(np.int8) - (new == s).view(np.int8) for s in around)
            elif isinstance(model, ss.Clock):
                new = rng.integers(model.q, size=shape, dtype=np.uint8)
                was, tried, *others = (s * hour for s in (old, new, *around))
                cost = sum(np.cos(was - s) - np.cos(tried - s) for s in others)
                cost += np.float32(model.h) * (np.cos(was) - np.cos(tried))
            else:
                new = rng.random(shape, np.float32) * np.float32(2 * np.pi)
                cost = sum(np.cos(old - s) - np.cos(new - s) for s in around)
            heat = rng.standard_exponential(shape, np.float32) * np.float32(model.T)
            np.copyto(old, new, where=cost < heat)
    return grid.transpose(4, 2, 0, 3, 1).reshape(chains, -1)


def many_chains(name: str, model: Model, chains: int, target: float) -> Row:
    ours, drawn = best_of_three(
        lambda: ss.sample(model, method="metropolis", chains=chains, samples=chains, burn_in=SWEEPS)
    )
    theirs, states = best_of_three(lambda: checkerboard(model, PEER_CHAINS, PEER_SWEEPS))
    gap = abs(drawn.energy.mean() - model.hamiltonian(states).mean() / model.sites)
    right = bool(drawn.status == "ok" and gap < 4 * drawn.energy.std() / PEER_CHAINS**0.5)
    each = 1e9 / model.sites
    ours, theirs = ours * each / (chains * SWEEPS), theirs * each / (PEER_CHAINS * PEER_SWEEPS)
    return Row(f"Metropolis, {name}, L = {model.L}", "NumPy", "ns", ours, theirs, target, right)


def one_chain() -> Row:
    model, sweeps, peer_sweeps = ss.Potts(L=1000, q=3, T=1.5), 500, 50
    ours, drawn = best_of_three(
        lambda: ss.sample(
            model, protocol="relax", method="metropolis", chains=1, samples=1, burn_in=sweeps
        )
    )
    theirs, states = best_of_three(lambda: checkerboard(model, 1, peer_sweeps))
    # Each energy per site scatters by about 1 / L.
    right = bool(abs(drawn.energy[0] - model.hamiltonian(states[0]) / model.sites) < 5 / model.L)
    each = 1e9 / model.sites
    name = "Metropolis, one chain, Potts q = 3, L = 1000"
    return Row(name, "NumPy", "ns", ours * each / sweeps, theirs * each / peer_sweeps, 2, right)


def local_moves() -> Iterator[Row]:
    yield many_chains("Potts q = 8", ss.Potts(L=64, q=8, T=0.9), CHAINS, 50)
    yield many_chains("XY", ss.XY(L=64, T=1.5), CHAINS, 50)
    yield many_chains("64 chains, clock q = 6 in a field", ss.Clock(L=38, q=6, T=1.2, h=0.2), 64, 2)
    yield one_chain()
