"""Gibbs sampling of a Markov random field on a grid. Times are per update."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from harness import Row, best_of_three

import spinsweep as ss

L, CHAINS, SWEEPS = 100, 128, 2000
PEER_CHAINS, PEER_SWEEPS = 32, 100  # few enough chains to stay in cache, which is NumPy's best


def random_grid(length: int) -> tuple[ss.MRF, np.ndarray, np.ndarray, np.ndarray]:
    """A periodic grid of two values, with a table of its own for each edge and each variable."""
    down, right, field = np.random.default_rng(0).normal(0, 0.3, (3, length, length))
    sites, spins = np.arange(length**2).reshape(length, length), np.array([-1, 1])
    factors = [((site,), spins, h) for site, h in enumerate(field.ravel())]
    for axis, weights in enumerate([down, right]):
        ends = zip(sites.ravel(), np.roll(sites, -1, axis).ravel(), weights.ravel(), strict=True)
        factors += [((i, j), np.outer(spins, spins), weight) for i, j, weight in ends]
    return ss.MRF(factors=factors), down, right, field


def checkerboard(down: np.ndarray, right: np.ndarray, field: np.ndarray) -> np.ndarray:
    """Heat bath on one quarter of the sites at a time. Returns each chain's last state."""
    half = round(field.size**0.5) // 2
    rng, shape = np.random.default_rng(0), (half, half, PEER_CHAINS)
    grid = np.ones((2, 2, *shape), np.float32)
    tables = [
        np.ascontiguousarray(x.reshape(half, 2, half, 2, 1).transpose(1, 3, 0, 2, 4), "f4")
        for x in (field, down, np.roll(down, 1, 0), right, np.roll(right, 1, 1))
    ]
    for _ in range(PEER_SWEEPS):
        for a, b in (0, 0), (1, 1), (0, 1), (1, 0):
            h, to_below, to_above, to_right, to_left = (table[a, b] for table in tables)
            column, row = grid[1 - a, b], grid[a, 1 - b]
            total = h + to_below * (np.roll(column, -1, 0) if a else column)
            total += to_above * (column if a else np.roll(column, 1, 0))
            total += to_right * (np.roll(row, -1, 1) if b else row)
            total += to_left * (row if b else np.roll(row, 1, 1))
            np.tanh(total, out=total)
            total += 1 - 2 * rng.random(shape, np.float32)
            np.copysign(np.float32(1), total, out=grid[a, b])
    return (grid > 0).transpose(4, 2, 0, 3, 1).reshape(PEER_CHAINS, -1).astype(int)


def many_values(down: np.ndarray, right: np.ndarray, chains: int, sweeps: int) -> np.ndarray:
    """The same for tables (row, column, value, value), with a vector over each site's values."""
    rng, (length, _, size, _) = np.random.default_rng(0), down.shape
    grid = rng.integers(size, size=(length, length, chains))
    # Each site's table toward one neighbor, with that neighbor's value first.
    toward = [
        (np.ascontiguousarray(tables, np.float32), di, dj)
        for tables, di, dj in (
            (down.swapaxes(2, 3), 1, 0), (np.roll(down, 1, 0), -1, 0),
            (right.swapaxes(2, 3), 0, 1), (np.roll(right, 1, 1), 0, -1),
        )
    ]  # fmt: skip
    for _ in range(sweeps):
        for i, j in np.ndindex(length, length):  # one site's scores stay in cache
            rows = (t[i, j][grid[(i + di) % length, (j + dj) % length]] for t, di, dj in toward)
            scores = next(rows)
            for row in rows:
                scores += row
            scores -= scores.max(axis=1, keepdims=True)
            np.cumsum(np.exp(scores, out=scores), axis=1, out=scores)
            marks = scores[:, -1:] * rng.random((chains, 1), np.float32)
            grid[i, j] = (scores >= marks).argmax(axis=1)
    return grid.reshape(-1, chains).T


def _many_values(length: int, size: int, sweeps: int) -> Row:
    tables = np.random.default_rng(0).normal(0, 0.5, (2, length, length, size, size))
    sites = np.arange(length**2).reshape(length, length)
    model = ss.MRF(
        factors=[
            ((sites[i, j], np.roll(sites, -1, axis)[i, j]), tables[axis, i, j], 1)
            for axis, i, j in np.ndindex(2, length, length)
        ]
    )
    ours, drawn = _ours(model, sweeps)
    theirs, states = best_of_three(lambda: many_values(*tables, CHAINS, sweeps))
    theirs *= 1e9 / (CHAINS * sweeps * model.sites)
    work = f"Gibbs, {length} × {length} grid of {size} values"
    return Row(work, "NumPy", "ns", ours, theirs, 2, _agrees(model, drawn, states))


def _agrees(model: ss.MRF, drawn: Any, states: np.ndarray) -> bool:
    gap = abs(drawn.energy.mean() - model.hamiltonian(states).mean() / model.sites)
    error = drawn.energy.std() * (1 / len(states) + 1 / CHAINS) ** 0.5
    return bool(drawn.status == "ok" and gap < 4 * error)


def _ours(model: ss.MRF, sweeps: int) -> tuple[float, Any]:
    seconds, drawn = best_of_three(
        lambda: ss.sample(model, method="gibbs", chains=CHAINS, samples=CHAINS, burn_in=sweeps)
    )
    return 1e9 * seconds / (CHAINS * sweeps * model.sites), drawn


def gibbs() -> Iterator[Row]:
    import pygms
    from pygms.montecarlo import GibbsSampler

    for length, sweeps, target in (26, 4 * SWEEPS, 2), (200, SWEEPS // 2, 2), (L, SWEEPS, 5):
        model, *tables = random_grid(length)
        ours, drawn = _ours(model, sweeps)
        work = f"Gibbs, {length} × {length} grid"
        theirs, states = best_of_three(lambda tables=tables: checkerboard(*tables))
        theirs *= 1e9 / (PEER_CHAINS * PEER_SWEEPS * model.sites)
        yield Row(work, "NumPy", "ns", ours, theirs, target, _agrees(model, drawn, states))

    with tempfile.TemporaryDirectory() as folder:
        model.write_uai(Path(folder, "grid.uai"))
        peer = pygms.GraphModel(pygms.readUai(str(Path(folder, "grid.uai"))))
    np.random.seed(0)
    sampler = GibbsSampler(peer, init_states=drawn.state.values[:1].tolist())
    theirs, states = best_of_three(sampler.sample)
    yield Row(
        work,
        "pyGMs",
        "ns",
        ours,
        1e9 * theirs / model.sites,
        100,
        _agrees(model, drawn, np.array(states)),
    )

    yield _many_values(6, 256, 200)
