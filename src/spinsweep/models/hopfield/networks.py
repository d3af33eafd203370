"""What each learning rule makes of the patterns, in the form that the kernel reads."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from spinsweep.base.arrays import (
    VECTOR_BITS,
    Array,
    aligned_zeros,
    ceil_div,
    pack_words,
    unpack_spins,
)
from spinsweep.base.errors import InputError
from spinsweep.base.vector import LANES, MASK_BLOCK
from spinsweep.kernels import hebb, hopfield, packed
from spinsweep.kernels.hebb import BLOCK, HALF

SLAB = 256  # patterns that are unpacked at once
STORKEY_BLOCK = 32
MOST_COUNTED = 2**18  # patterns, up to which a block's fields are exact in float32
ROUNDING = 1e-11  # relative to a field's scale; anything smaller counts as a zero field
BIAS_ROUNDING = 1e-13


class Memories:
    """Patterns, packed in words with 1 for up, and their multiplicities."""

    def __init__(self, words: Array, sites: int, multiplicity: Array) -> None:
        self.words, self.sites, self.multiplicity = words, sites, multiplicity
        self._ups = np.bitwise_count(words).sum(axis=1, dtype=np.int64)

    def __len__(self) -> int:
        return len(self.words)

    def spins(self, chosen: Any = slice(None)) -> Array:
        return unpack_spins(self.words[chosen], self.sites)

    def overlaps(self, spins: Array) -> Array:
        """(state, pattern): the sum of s ξ."""
        states = pack_words(spins > 0)
        ups = np.bitwise_count(states).sum(axis=1, dtype=np.int64)
        both = packed.count_masked(self.words, states)
        return 4 * both - 2 * ups[:, None] - 2 * self._ups + self.sites

    def slabs(self) -> list[slice]:
        return [slice(first, first + SLAB) for first in range(0, len(self), SLAB)]

    def blend(self, shares: Array) -> Array:
        """(row, site): the patterns added up with each row's shares."""
        return np.sum([shares[:, slab] @ self.spins(slab) for slab in self.slabs()], axis=0)

    def hebbian(self) -> Array:
        """N times the Hebbian weights."""
        spins = self.spins().astype(float)
        return _without_diagonal((spins.T * self.multiplicity) @ spins)

    def by_site(self) -> Array:
        """(site, word): a bit for each pattern, in whole vectors."""
        words, blocks = ceil_div(len(self), BLOCK), 2 * self.words.shape[1]
        rows = np.zeros((words * BLOCK, blocks), np.uint32)
        rows[: len(self)] = self.words.view(np.uint32)
        squares = _transposed(rows.reshape(words, BLOCK, blocks).transpose(0, 2, 1))
        masks = aligned_zeros(self.sites, ceil_div(len(self), VECTOR_BITS) * LANES)
        masks.view(np.uint32)[:, :words] = squares.reshape(words, -1)[:, : self.sites].T
        return masks


def _aligned(values: Array) -> Array:
    """A copy of 32-bit numbers, of which there are an even number."""
    copy = aligned_zeros(values.size // 2).view(values.dtype).reshape(values.shape)
    copy[:] = values
    return copy


def _transposed(squares: Array) -> Array:
    """Each square of bits along the last axis."""
    result = _aligned(squares)
    hebb.transpose_bits(result.reshape(-1, BLOCK))
    return result


def _fixed(array: Array) -> Array:
    """Read-only, which keeps it out of checkpoints."""
    array.flags.writeable = False
    return array


class Network(ABC):
    """The couplings, without the bias."""

    compiled: Any
    tolerance: float = 0.0

    def arranged(self, order: Array, bias: Array, T: float) -> tuple[Any, float]:
        """What the kernel visits in this order, and the scale of its noise."""
        tolerance = 0.0 if T else float(self.tolerance + BIAS_ROUNDING * np.abs(bias).max())
        return hopfield.Singly(self.compiled, order, bias, tolerance, float(T)), float(T > 0)

    @abstractmethod
    def work(self, spins: Array) -> Array:
        """The kernel's row for each state."""

    @abstractmethod
    def energy(self, spins: Array) -> Array: ...

    @abstractmethod
    def pull(self, known: Array) -> Array:
        """The field on the sites that are 0, from those that are ±1."""

    @abstractmethod
    def weights(self) -> Array: ...


class PatternNetwork(Network):
    """H = -Σ m M^n / (n N^(n-1)) from the patterns alone, less the diagonal for the Hebb rule."""

    def __init__(self, memories: Memories, order: int, hebbian: bool) -> None:
        self._memories, self._order = memories, order
        sites, multiplicity = memories.sites, memories.multiplicity
        self._diagonal = multiplicity.sum() / 2 if hebbian else 0
        padded = np.pad(multiplicity, (0, -len(multiplicity) % MASK_BLOCK))
        scale = 1 / (order * float(sites) ** (order - 1))
        self.compiled = hopfield.Polynomial(
            memories.by_site().view(np.uint16), padded, order, scale
        )

    def work(self, spins: Array) -> Array:
        width = len(self.compiled.multiplicity)
        work = aligned_zeros(len(spins), 2 * width + LANES).view(float)
        work[:, width : width + len(self._memories)] = self._memories.overlaps(spins)
        hopfield.refresh(self.compiled, work)
        return work

    def energy(self, spins: Array) -> Array:
        memories = self._memories
        terms = memories.multiplicity * (memories.overlaps(spins) / memories.sites) ** self._order
        return self._diagonal - memories.sites / self._order * terms.sum(axis=1)

    def pull(self, known: Array) -> Array:
        memories = self._memories
        # Unknown sites cancel between the two ways to fill them in.
        both = memories.overlaps(known | 1) + memories.overlaps(np.where(known > 0, 1, -1))
        scale = float(memories.sites) ** (self._order - 1)
        return memories.blend(memories.multiplicity * (both / 2) ** (self._order - 1)) / scale

    def weights(self) -> Array:
        if self._order != 2:
            raise InputError(f"a dense network of order {self._order} has no weight matrix")
        return self._memories.hebbian() / self._memories.sites


class CountingNetwork(PatternNetwork):
    """The same for order 2 in integers, where a pattern of multiplicity m is stored m times."""

    def __init__(self, memories: Memories, hebbian: bool) -> None:
        words = memories.words.repeat(memories.multiplicity.astype(int), axis=0)
        self._memories, self._order = Memories(words, memories.sites, np.ones(len(words))), 2
        self._diagonal = len(words) / 2 if hebbian else 0
        self._masks = self._memories.by_site()
        self._digits = 1 if ceil_div(memories.sites, 2) < 2 ** (hebb.DIGIT_BITS - 1) else 2

    def arranged(self, order: Array, bias: Array, T: float) -> tuple[Any, float]:
        sites, count = self._memories.sites, len(self._memories)
        order = np.concatenate([order, np.zeros(-sites % BLOCK, order.dtype)])
        masks, words = self._masks[order], ceil_div(count, BLOCK)
        by_site = masks.view(np.uint32)[:, :words].reshape(-1, BLOCK, words).transpose(0, 2, 1)
        # In units of 2 / N, a flip costs s (Σ ξ M + N b) - P. The kernel's M is 1 too low at odd N.
        offset = sites * bias[order]
        if sites % 2:
            offset += 2 * np.bitwise_count(masks).sum(axis=1, dtype=np.int64) - count
        margins = offset.reshape(-1, 1, BLOCK) * np.array([[-1], [1]]) - count
        if not T:
            margins = np.floor(margins + BIAS_ROUNDING * sites / 2 * np.abs(bias).max())
        net = hebb.Hebb(
            _fixed(_aligned(by_site)),
            _fixed(_transposed(by_site)),
            _fixed(_aligned(hebb.block_weights(masks, count))),
            _fixed(_aligned(margins.clip(-1e37, 1e37).astype(np.float32))),
            count,
            self._digits,
        )
        return net, min(max(T * sites / 2, 1e-25), 1e35) if T else 0.0

    def work(self, spins: Array) -> Array:
        sites, count = self._memories.sites, len(self._memories)
        words, piece = ceil_div(count, BLOCK), 2 + self._digits
        distances = np.zeros((len(spins), words, 2, HALF), np.int32)
        distances.reshape(len(spins), -1)[:, :count] = (
            sites % 2 - self._memories.overlaps(spins)
        ) >> 1
        work = aligned_zeros(len(spins), (words * piece + 1) * LANES)
        work[:, -LANES] = distances.sum(axis=(1, 2, 3))
        pieces = work.view(np.int32)[:, :-HALF].reshape(len(spins), words, piece, HALF)
        pieces[:, :, :2] = distances
        for digit in range(self._digits):
            pieces[:, :, 2 + digit] = distances[:, :, 0] & 0xFFFF | distances[:, :, 1] << 16
            distances = (distances + 0x8000) >> hebb.DIGIT_BITS
        return work.view(np.int32)


class MatrixNetwork(Network):
    """H = -½ Σ w s s."""

    def __init__(self, weights: Array) -> None:
        self.compiled = hopfield.Matrix(weights)
        self.tolerance = ROUNDING * max(1, np.abs(weights[0]).sum())

    def pull(self, known: Array) -> Array:
        return known.astype(float) @ self.compiled.weights

    def work(self, spins: Array) -> Array:
        return self.pull(spins)

    def energy(self, spins: Array) -> Array:
        return -(self.pull(spins) * spins).sum(axis=1) / 2

    def weights(self) -> Array:
        return self.compiled.weights.copy()


def _without_diagonal(weights: Array) -> Array:
    np.fill_diagonal(weights, 0)
    return weights


def clipped(memories: Memories) -> Array:
    weights = memories.hebbian()
    weights[np.abs(weights) < ROUNDING * memories.multiplicity.max()] = 0
    return np.sign(weights, out=weights)


def pseudo_inverse(memories: Memories) -> Array:
    """The projector onto the span of the patterns, which may be linearly dependent."""
    spins = memories.spins().astype(float)
    strengths, mixes = np.linalg.eigh(spins @ spins.T)
    kept = strengths > strengths[-1] * len(strengths) * 1e-14
    basis = (mixes[:, kept] / np.sqrt(strengths[kept])).T @ spins
    return _without_diagonal(basis.T @ basis)


def storkey(memories: Memories) -> Array:
    """Each pattern adds (ξ_i ξ_j - ξ_i h_ji - h_ij ξ_j) / N, where h_ij leaves out sites i and j.

    Off the diagonal that is w → (1 + 2/N) w + ξ uᵀ + u ξᵀ with u = (ξ/2 - w ξ) / N. The u of a
    block of patterns are found first, so that w is read and written once per block.
    """
    sites = memories.sites
    weights, growth = np.zeros((sites, sites)), 1 + 2 / sites
    for first in range(0, len(memories), STORKEY_BLOCK):
        spins = memories.spins(slice(first, first + STORKEY_BLOCK)).astype(float)
        before, u, diagonal = spins @ weights, np.zeros_like(spins), np.zeros(sites)
        for k, xi in enumerate(spins):
            field = growth**k * before[k] + (u @ xi) @ spins + (spins @ xi) @ u - diagonal * xi
            u *= growth
            u[k] = (xi / 2 - field) / sites
            diagonal = growth * diagonal + 2 * xi * u[k]
        weights *= growth ** len(spins)
        weights += np.vstack([spins, u]).T @ np.vstack([u, spins])
        _without_diagonal(weights)
    return (weights + weights.T) / 2


MATRIX_RULES = {"clipped": clipped, "storkey": storkey, "pseudo_inverse": pseudo_inverse}


def learn(memories: Memories, rule: str, order: int) -> Network:
    if rule in MATRIX_RULES:
        return MatrixNetwork(MATRIX_RULES[rule](memories))
    counts = memories.multiplicity
    most = min(4 * len(counts) + VECTOR_BITS, MOST_COUNTED)
    if order == 2 and not (counts % 1).any() and counts.sum() <= most:
        return CountingNetwork(memories, hebbian=rule == "hebb")
    return PatternNetwork(memories, order, hebbian=rule == "hebb")
