"""Adaptive walks against NumPy. Every time includes drawing the landscape."""

from collections.abc import Iterator

import numpy as np
from harness import Row, best_of_three

import spinsweep as ss


def numpy_walks(N: int, K: int, count: int, incremental: bool) -> tuple[np.ndarray, np.ndarray]:
    """Random walks on tables, all at once. None tries a gene twice between steps, and each leaves
    the batch at its optimum. `incremental` looks up only what a mutation touches."""
    rng = np.random.default_rng(1)
    others = rng.random((N, N - 1)).argsort(axis=1)[:, :K]
    members = (np.arange(N)[:, None] + np.pad(others + 1, ((0, 0), (1, 0)))) % N
    tables = rng.random(N << (K + 1))
    masks = np.zeros((N, N), np.int32)  # (gene, contribution): the gene's bit in its index
    masks[members, np.arange(N)[:, None]] = 1 << np.arange(K + 1)
    touched = (masks == 0).argsort(axis=1, kind="stable")[:, : (masks > 0).sum(axis=1).max()]
    bits = np.take_along_axis(masks, touched, axis=1)
    genotypes = rng.integers(2, size=(count, N)).astype(np.float32)
    rows = (genotypes @ masks).astype(np.int32) + (np.arange(N, dtype=np.int32) << (K + 1))
    index, total = rows.ravel(), tables[rows].sum(axis=1)
    order, left = np.tile(np.arange(N), count), np.full(count, N)
    lengths, moving = np.zeros(count, int), np.arange(count)
    while len(moving):
        left[moving] -= 1
        last = moving * N + left[moving]
        picked = last - (rng.random(len(moving)) * (left[moving] + 1)).astype(int)
        gene = order[picked]
        order[picked], order[last] = order[last], gene
        if incremental:
            places = moving[:, None] * N + touched[gene]
            old = index[places]
            new = old ^ bits[gene]
            better = (tables[new] - tables[old]).sum(axis=1) > 0
            index[places[better]] = new[better]
        else:
            new = rows[moving] ^ masks[gene]
            sums = tables[new].sum(axis=1)
            better = sums > total[moving]
            rows[moving[better]], total[moving[better]] = new[better], sums[better]
        lengths[moving[better]] += 1
        left[moving[better]] = N
        moving = moving[left[moving] > 0]
    return tables[rows].mean(axis=1), lengths


def walks() -> Iterator[Row]:
    for N, K, count, incremental, target in (
        (96, 8, 5000, False, 50),
        (96, 8, 5000, True, 2),
        (501, 3, 1500, True, 2),
        (20, 12, 7000, True, 2),
    ):
        model = ss.NK(N=N, K=K)
        ours, ends = best_of_three(lambda m=model, c=count: ss.sample(m, samples=c))
        theirs, (fitness, lengths) = best_of_three(
            lambda a=(N, K, count, incremental): numpy_walks(*a)
        )
        # The two have different landscapes, whose means scatter by about a percent.
        right = np.allclose(
            [ends.fitness.mean(), ends.walk_length.mean()], [fitness.mean(), lengths.mean()], 0.05
        )
        name = f"NK walks, N = {N}, K = {K}"
        peer = "incremental NumPy" if incremental else "NumPy"
        yield Row(name, peer, "µs", 1e6 * ours / count, 1e6 * theirs / count, target, right)
