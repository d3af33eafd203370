"""Pairs of small patches along a lattice's first axis, and the information that they share."""

import numpy as np
from scipy import special

from spinsweep.base.arrays import Array
from spinsweep.base.statistics import jackknife_error, with_and_without
from spinsweep.models.spins.lattice_model import LatticeModel

PLACES = 512  # pairs of patches that one sample gives at each distance, at most
EVERY_DISTANCE = 64  # up to here; beyond it, four to an octave
MOST_UNSEEN = 0.02  # the share of pairs in states that were seen once, for a correctable bias


def distances(model: LatticeModel, side: int) -> Array:
    """In rows, between the patches' first sites."""
    far = np.rint(EVERY_DISTANCE * 2 ** (np.arange(100) / 4)).astype(int)
    every = np.concatenate([np.arange(1, EVERY_DISTANCE), far])
    return every[every <= min(model.layers // 2, model.layers - side)]


class Patches:
    """The codes of patches of side × side sites, or side sites of a chain, in stored states."""

    def __init__(self, model: LatticeModel, side: int, stored: Array) -> None:
        assert model.geometry
        cell, self._rows, self._stored = model.geometry.cell, model.layers, stored
        self._width, self._side = model.sites // self._rows, side
        self._across = side if cell.dimensions > 1 else 1
        # Pooling places that differ would add information that no pair of patches has.
        self._pooled = model.boundary == "periodic" and model.plain_coupling is not None
        run = self._rows * cell.basis if cell.dimensions > 1 else 1  # sites in a line of a row
        starts = np.arange(0, self._width, cell.basis)
        starts = starts[starts % run + self._across <= run]
        lines = self._width // run
        middle = lines // 2 * run + (run - self._across) // (2 * cell.basis) * cell.basis
        count = min(len(starts), max(1, PLACES // self._rows))
        self._columns = (
            starts[:: len(starts) // count][:count] if self._pooled else np.array([middle])
        )
        self._all = self._codes(np.arange(self._rows)) if self._rows <= PLACES else None

    def _codes(self, rows: Array) -> Array:
        """(sample, row, column). The last bit is the patch's first spin."""
        codes = np.zeros((len(self._stored), len(rows), len(self._columns)), np.uint16)
        for bit, (down, across) in enumerate(np.ndindex(self._side, self._across)):
            sites = (rows[:, None] + down) % self._rows * self._width + self._columns + across
            spins = self._stored[:, sites >> 3] >> (7 - sites % 8).astype(np.uint8) & 1
            codes |= spins.astype(np.uint16) << bit
        return codes

    @property
    def states(self) -> int:
        return 1 << self._side * self._across

    def pairs(self, distance: int) -> list[Array]:
        """Two arrays (sample, place)."""
        rows = np.arange(0, self._rows, max(1, self._rows // PLACES))
        if not self._pooled:
            rows = np.array([(self._rows - distance - self._side) // 2])
        ends = rows, (rows + distance) % self._rows
        codes = (self._codes(r) if self._all is None else self._all.take(r, axis=1) for r in ends)
        return [np.ascontiguousarray(one).reshape(len(one), -1) for one in codes]


def mutual_information(counts: Array, mirrored: bool = False) -> tuple[float, float]:
    """In nats, from (block, left, right) counts, less the bias that the jackknife finds.

    If `mirrored`, each pair counts half as itself and half with all its spins turned.
    """
    joint = with_and_without(counts[counts.any(axis=(1, 2))])
    totals = joint.sum(axis=(1, 2))
    unseen = np.count_nonzero(joint[0] == 1) / max(1, totals[0])  # by Good and Turing's estimate
    if len(joint) < 3 or unseen > MOST_UNSEEN:
        return np.nan, np.nan
    joint = ((joint + joint[:, ::-1, ::-1]) / 2 if mirrored else joint) / totals[:, None, None]
    left, right = (special.entr(joint.sum(axis=axis)).sum(axis=1) for axis in (1, 2))
    found = left + right - special.entr(joint).sum(axis=(1, 2))
    bias = (totals[1:] / totals[0] * (found[1:] - found[0])).sum()
    # States that no sample has leave a bias of up to twice their share, beyond the jackknife.
    return float(found[0] - bias), float(np.hypot(jackknife_error(found[1:]), 2 * unseen))
