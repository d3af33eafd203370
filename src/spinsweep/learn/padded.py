"""Arrays as the kernels take them: float32 rows, padded with zeros to whole vectors."""

import math
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from spinsweep.base.arrays import FLOAT_LANES, Array, aligned_zeros, ceil_div
from spinsweep.kernels import neurons, products

SMALL = 2**14  # floats, below which aligning an array costs more than it saves


class _Room(threading.local):
    """Where each thread's products work."""

    depth = 0

    def grow(self, depth: int) -> None:
        self.depth, self.tile = depth, _aligned(products.DEPTH, products.STRIP * FLOAT_LANES)
        self.words = np.zeros((ceil_div(depth, products.DEPTH), products.ROWS), np.uint64)


_room = _Room()


def width(units: int) -> int:
    return units + -units % FLOAT_LANES


def zeros(rows: int, units: int) -> Array:
    if rows * units < SMALL:
        return np.zeros((rows, width(units)), np.float32)
    return _aligned(rows, units)


def _aligned(rows: int, units: int) -> Array:
    return aligned_zeros(rows, width(units) // 2).view(np.float32)


def pad(values: Any) -> Array:
    """A copy of rows, dense or sparse. A vector becomes one row."""
    padded = zeros(values.shape[0] if values.ndim == 2 else 1, values.shape[-1])
    padded[:, : values.shape[-1]] = values.toarray() if hasattr(values, "toarray") else values
    return padded


def pad_matrix(values: Array) -> Array:
    padded = zeros(width(len(values)), values.shape[1])
    padded[: len(values), : values.shape[1]] = values
    return padded


def repeat(row: Array, count: int) -> Array:
    size = count * row.shape[1]
    if size < SMALL:
        return row.repeat(count, axis=0)
    buffer = np.empty(size + 16, np.float32)  # not `zeros`, which would write it twice
    start = -buffer.ctypes.data % 64 // 4
    rows = buffer[start : start + size].reshape(count, -1)
    rows[:] = row
    return rows


def add_product(x: Array, weights: Array, out: Array, flipped: bool = False) -> Array:
    """out += x weights, or x weightsᵀ if flipped."""
    if _room.depth < x.shape[1]:
        _room.grow(x.shape[1])
    products.add_product(x, weights, flipped, out, _room.tile, _room.words)
    return out


class Outer:
    """Sums of outer products, with room that is kept between batches of a padded number of rows."""

    def __init__(self, out: Array, rows: int) -> None:
        self._left, self._right = (_aligned(rows, units) for units in out.shape)
        self._flipped, self._out = _aligned(len(out), rows), out

    def add(self, parts: Sequence[tuple[Array, Array, float]]) -> None:
        """out += Σ factor × lowerᵀ upper"""
        left, right, first = self._left, self._right, 0
        for lower, upper, factor in parts:
            left[first : first + len(lower)] = lower
            np.multiply(upper, factor, out=right[first : first + len(lower)])
            first += len(lower)
        if first < len(left):
            left[first:] = 0
        products.transpose(left, self._flipped)
        add_product(self._flipped, right, self._out)


def sigmoid(fields: Array, units: int, gain: float = 1.0) -> Array:
    """In place."""
    neurons.activate(fields, units, gain)
    return fields


def toss(probabilities: Array, stream: Array, out: Array | None = None) -> Array:
    """0/1 states, in place of the probabilities unless `out` is given."""
    out = probabilities if out is None else out
    neurons.toss(probabilities, out, stream)
    return out


def dots(left: Array, right: Array) -> Array:
    sums = np.zeros(len(left))
    neurons.dots(left, right, sums)
    return sums


def softplus_sums(fields: Array, units: int, gain: float = 1.0) -> Array:
    sums = np.zeros(len(fields))
    neurons.softplus_sums(fields, units, gain, sums)
    return sums


def gain_at(temperature: float) -> float:
    """1 / T. At T = 0 it is large enough to make a threshold, and still a float32."""
    return min(1e30, 1 / temperature if temperature else math.inf)
