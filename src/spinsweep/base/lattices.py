"""Lattices as data: a unit cell and the bonds that leave it."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

import numpy as np

from spinsweep.base.arrays import Array, pack_words

LatticeName = Literal["chain", "square", "triangular", "honeycomb", "cubic"]


class Cell(NamedTuple):
    basis: int  # sites per cell
    bonds: tuple[tuple[int, int, tuple[int, ...]], ...]  # from site, to site, offset of its cell
    colors: int  # sublattices, such that no bond stays within one
    color_steps: tuple[int, ...]  # how the color changes along each axis

    @property
    def dimensions(self) -> int:
        return len(self.color_steps)

    @property
    def coordination(self) -> int:
        return 2 * len(self.bonds) // self.basis


CELLS: dict[str, Cell] = {
    "chain": Cell(1, ((0, 0, (1,)),), 2, (1,)),
    "square": Cell(1, ((0, 0, (0, 1)), (0, 0, (1, 0))), 2, (1, 1)),
    "triangular": Cell(1, ((0, 0, (0, 1)), (0, 0, (1, 0)), (0, 0, (1, 1))), 3, (1, 1)),
    "honeycomb": Cell(2, ((0, 1, (0, 0)), (1, 0, (0, 1)), (1, 0, (1, 0))), 2, (0, 0)),
    "cubic": Cell(1, ((0, 0, (0, 0, 1)), (0, 0, (0, 1, 0)), (0, 0, (1, 0, 0))), 2, (1, 1, 1)),
}


@dataclass(frozen=True)
class Lattice:
    """`length` cells along each axis. Sites are numbered in C order, the basis last."""

    cell: Cell
    length: int
    periodic: bool

    @property
    def sites(self) -> int:
        return self.cell.basis * self.length**self.cell.dimensions

    @property
    def has_sublattices(self) -> bool:
        wraps = (step * self.length % self.cell.colors for step in self.cell.color_steps)
        return not (self.periodic and any(wraps))

    def _coordinates(self) -> Array:
        shape = (self.length,) * self.cell.dimensions
        return np.indices(shape, np.int32).reshape(len(shape), -1)

    @cached_property
    def colors(self) -> Array:
        """Each site's sublattice. Without `has_sublattices`, colors clash along a seam."""
        of_cell = np.array(self.cell.color_steps) @ self._coordinates()
        of_site = (of_cell[:, None] + np.arange(self.cell.basis)).ravel()
        return (of_site % self.cell.colors).astype(np.uint8)

    @cached_property
    def _bonds_by_direction(self) -> list[Array]:
        coordinates, basis = self._coordinates(), self.cell.basis
        shape = (self.length,) * self.cell.dimensions
        found = []
        for source, target, offset in self.cell.bonds:
            moved = coordinates + np.array(offset, np.int32)[:, None]
            ends = np.ravel_multi_index(tuple(moved), shape, mode="wrap")
            pairs = np.stack([np.arange(len(ends)) * basis + source, ends * basis + target], 1)
            exists = self.periodic | (moved < self.length).all(0)
            found.append(pairs[exists].astype(np.uint32))
        return found

    @cached_property
    def bonds(self) -> Array:
        """(bond, 2) pairs of sites. A periodic lattice of length 2 has its bonds twice."""
        return np.concatenate(self._bonds_by_direction)

    @cached_property
    def neighbors(self) -> Array:
        """(site, coordination). A site stands in for the neighbors that it lacks."""
        table = np.arange(self.sites, dtype=np.uint32)[:, None].repeat(self.cell.coordination, 1)
        filled = np.zeros(self.sites, np.uint8)
        for pairs in self._bonds_by_direction:
            for here, there in pairs.T, pairs.T[::-1]:
                table[here, filled[here]] = there
                filled[here] += 1
        return table

    @cached_property
    def shifts(self) -> tuple[Array, Array]:
        """The bonds for packed states: site i is bonded to i + distance where its mask is set.

        Distances ascend, and the first is 1.
        """
        found = []
        for pairs in self._bonds_by_direction:
            low = np.minimum(pairs[:, 0], pairs[:, 1])
            offsets = pairs[:, 1].astype(np.int64) - pairs[:, 0]
            for offset in np.unique(offsets).tolist():
                mask = np.zeros(self.sites, bool)
                mask[low[offsets == offset]] = True
                found.append((abs(offset), pack_words(mask)))
        # Directions may share a mask where they do not double a bond.
        merged: list[tuple[int, Array]] = []
        for value, mask in sorted(found, key=lambda shift: shift[0]):
            if merged and merged[-1][0] == value and not (merged[-1][1] & mask).any():
                merged[-1] = value, merged[-1][1] | mask
            else:
                merged.append((value, mask))
        distances, masks = zip(*merged, strict=True)
        return np.array(distances, np.int64), np.stack(masks)


@lru_cache(maxsize=8)
def lattice(name: str, length: int, periodic: bool) -> Lattice:
    """A shared lattice, so that the points of a sweep build its tables once."""
    return Lattice(CELLS[name], length, periodic)
