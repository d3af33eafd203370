"""Where the spins of some chains lie in the bits of the vectors that local moves update."""

from collections import defaultdict
from dataclasses import replace
from functools import lru_cache

import numpy as np

from spinsweep.base.arrays import VECTOR_BITS, Array, aligned_zeros, ceil_div, pack_words
from spinsweep.base.lattices import Lattice
from spinsweep.base.vector import LANES
from spinsweep.kernels import packed
from spinsweep.kernels.local import Route


def _visits(graph: Lattice, order: Array) -> Array:
    neighbors = graph.neighbors[order]
    missing = (neighbors == order[:, None]).sum(axis=1, dtype=np.uint32)
    return np.column_stack([order, missing, neighbors])


class Whole:
    """One vector for each site, and one bit for each chain."""

    def __init__(self, graph: Lattice) -> None:
        self._width = ceil_div(graph.sites, 64)
        self.route = Route(
            _visits(graph, graph.visiting_order),
            ends=np.array([[0, graph.sites]]),
            copies=np.empty((0, 3), int),
            masks=np.empty((0, LANES), np.uint64),
        )

    def new_planes(self) -> Array:
        return aligned_zeros(64 * self._width, LANES)

    def load(self, states: Array, planes: Array) -> None:
        packed.words_to_planes(states, planes)

    def states(self, planes: Array, chains: int) -> Array:
        states = np.empty((chains, self._width), np.uint64)
        packed.planes_to_words(planes, states)
        return states


class Strips:
    """One bit for each strip of each chain, so that few chains still fill the vectors.

    A strip is a run of at least two layers, in rows 1 and on. The row before it and the one after
    it get a copy of the next strip's edge just before they are read, or else hold an open edge.
    """

    def __init__(self, graph: Lattice, chains: int, count: int) -> None:
        layer, edge = graph.sites // graph.length, int(not graph.periodic)
        depths = (graph.length - 2 * edge + np.arange(count)) // count  # the last is a deepest
        origins = edge - 1 + np.cumsum(depths) - depths  # the layer in each strip's row 0
        firsts, stops = np.ones(count, int), depths + 1
        firsts[0] -= edge
        stops[-1] += edge
        window = replace(graph, layers=int(depths[-1]) + 2)
        self._width, self._row_width = ceil_div(graph.sites, 64), ceil_div(window.sites, 64)

        bits = np.arange(chains * count).reshape(chains, count)
        rows = bits % 64 * LANES + bits // 64  # as `words_to_planes` orders them
        self._in_rows = (64 * self._row_width * rows + layer * firsts).ravel()
        self._in_states = np.add.outer(
            64 * self._width * np.arange(chains), layer * (origins + firsts)
        ).ravel()
        self._lengths = np.tile(layer * (stops - firsts), chains)

        # By the row that needs them: from which row, to which, and across how many bits.
        copies: dict[tuple[int, int, int, int], list[int]] = defaultdict(list)
        for upper in range(count - edge):
            lower, last = (upper + 1) % count, int(depths[upper])
            copies[1, last, 0, upper - lower].append(lower)
            copies[last, 1, last + 1, lower - upper].append(upper)
        keys = sorted(copies)
        needed_by, source, target, offset = np.transpose(keys)
        masks = np.zeros((len(keys), VECTOR_BITS), bool)
        for mask, key in zip(masks, keys, strict=True):
            mask[bits[:, copies[key]]] = True

        # Rows whose neighbors are copied have a turn to themselves.
        turns = np.unique([firsts[0], 1, depths[0], depths[-1], depths[-1] + 1, stops[-1]])
        turn = np.searchsorted(turns, window.visiting_order // layer, side="right")
        orders = [window.visiting_order[turn == k] for k in range(1, len(turns))]
        self.route = Route(
            _visits(window, np.concatenate(orders)),
            ends=np.column_stack(
                [np.searchsorted(needed_by, turns[1:]), np.cumsum(list(map(len, orders)))]
            ),
            copies=np.column_stack(
                [VECTOR_BITS * layer * source + offset, layer * target, np.full(len(keys), layer)]
            ),
            masks=pack_words(masks),
        )

    def new_planes(self) -> Array:
        return aligned_zeros(64 * self._row_width + 1, LANES)

    def load(self, states: Array, planes: Array) -> None:
        rows = np.zeros((VECTOR_BITS, self._row_width), np.uint64)
        packed.copy_runs(
            states.ravel(), self._in_states, rows.ravel(), self._in_rows, self._lengths
        )
        packed.words_to_planes(rows, planes)

    def states(self, planes: Array, chains: int) -> Array:
        rows = np.empty((VECTOR_BITS, self._row_width), np.uint64)
        packed.planes_to_words(planes, rows)
        states = np.zeros((chains, self._width), np.uint64)
        packed.copy_runs(
            rows.ravel(), self._in_rows, states.ravel(), self._in_states, self._lengths
        )
        return states


@lru_cache(maxsize=8)
def layout(graph: Lattice, chains: int) -> Whole | Strips:
    """The quickest for that many chains."""
    count = min(graph.most_strips, VECTOR_BITS // chains)
    return Strips(graph, chains, count) if count >= 2 else Whole(graph)
