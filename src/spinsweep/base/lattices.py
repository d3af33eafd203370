"""Lattices as data: a unit cell, the bonds that leave it, and its plaquettes."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from typing import Literal, NamedTuple

import numpy as np

from spinsweep.base.arrays import Array, pack_vectors

LatticeName = Literal["chain", "square", "triangular", "honeycomb", "cubic"]
Place = tuple[int, ...]  # a site of the basis, then the offset of its cell
TILE = 4096  # sites whose sublattices are swept in turn while they are in cache
_H = 3**0.5 / 2


class Cell(NamedTuple):
    basis: int  # sites per cell
    bonds: tuple[tuple[Place, Place], ...]
    directions: tuple[tuple[float, ...], ...]  # of the bonds in space, where each has length 1
    volume: float
    plaquettes: tuple[tuple[Place, ...], ...]
    colors: int  # sublattices, such that no bond stays within one
    color_steps: tuple[int, ...]  # how the color changes along each axis

    @property
    def dimensions(self) -> int:
        return len(self.color_steps)

    @property
    def coordination(self) -> int:
        return 2 * len(self.bonds) // self.basis


def _hypercubic(dimensions: int) -> Cell:
    origin = (0,) * (dimensions + 1)
    steps = [tuple(row) for row in np.eye(dimensions + 1, dtype=int)[:0:-1].tolist()]
    squares = tuple(
        (origin, a, tuple(np.add(a, b).tolist()), b) for k, a in enumerate(steps) for b in steps[:k]
    )
    bonds, directions = tuple((origin, step) for step in steps), tuple(step[1:] for step in steps)
    return Cell(1, bonds, directions, 1, squares, 2, (1,) * dimensions)


CELLS: dict[str, Cell] = {
    "chain": _hypercubic(1),
    "square": _hypercubic(2),
    "triangular": Cell(
        basis=1,
        bonds=(((0, 0, 0), (0, 0, 1)), ((0, 0, 0), (0, 1, 0)), ((0, 0, 0), (0, 1, 1))),
        directions=((1, 0), (-0.5, _H), (0.5, _H)),
        volume=_H,
        plaquettes=(((0, 0, 0), (0, 0, 1), (0, 1, 1)), ((0, 0, 0), (0, 1, 1), (0, 1, 0))),
        colors=3,
        color_steps=(1, 1),
    ),
    "honeycomb": Cell(
        basis=2,
        bonds=(((0, 0, 0), (1, 0, 0)), ((1, 0, 0), (0, 0, 1)), ((1, 0, 0), (0, 1, 0))),
        directions=((1, 0), (0.5, _H), (0.5, -_H)),
        volume=3 * _H,
        plaquettes=(((1, 0, 0), (0, 0, 1), (1, 0, 1), (0, 1, 1), (1, 1, 0), (0, 1, 0)),),
        colors=2,
        color_steps=(0, 0),
    ),
    "cubic": _hypercubic(3),
}


class Shifts(NamedTuple):
    """The bonds for packed states: site i is bonded to i + distance where its mask is set."""

    distances: Array  # ascending, from 1
    masks: Array
    boxes: list[
        tuple[int, int, tuple[slice, ...]]
    ]  # a direction, its mask, the cells that start it


@dataclass(frozen=True)
class Lattice:
    """`length` cells along each axis. Sites are numbered in C order, the basis last."""

    cell: Cell
    length: int
    periodic: bool
    layers: int | None = None  # cells along the first axis, where that is not `length`

    @property
    def shape(self) -> tuple[int, ...]:
        return self.layers or self.length, *[self.length] * (self.cell.dimensions - 1)

    @cached_property
    def sites(self) -> int:
        return self.cell.basis * math.prod(self.shape)

    @property
    def most_strips(self) -> int:
        """Of two layers each, between any open edges."""
        return self.length // 2 - (not self.periodic)

    @cached_property
    def bond_count(self) -> int:
        return sum(
            math.prod(np.subtract(self.shape, np.multiply(end[1:], not self.periodic)).tolist())
            for _, end in self.cell.bonds
        )

    @property
    def has_sublattices(self) -> bool:
        wraps = (step * self.length % self.cell.colors for step in self.cell.color_steps)
        return not (self.periodic and any(wraps))

    def _copies(self, places: tuple[Place, ...]) -> Array:
        """(copy, place): the sites of a figure, from each cell at which it fits."""
        shape = self.shape
        coordinates = np.indices(shape, np.int32).reshape(len(shape), -1)
        columns, fits = [], np.ones(coordinates.shape[1], bool)
        for site, *offset in places:
            moved = coordinates + np.array(offset, np.int32)[:, None]
            cells = np.ravel_multi_index(tuple(moved), shape, mode="wrap")
            columns.append((cells * self.cell.basis + site).astype(np.uint32))
            fits &= self.periodic | (shape > moved.T).all(1)
        return np.stack(columns, axis=1)[fits]

    @cached_property
    def colors(self) -> Array:
        """Each site's sublattice. Without `has_sublattices`, colors clash along a seam."""
        axes = zip((*self.shape, self.cell.basis), (*self.cell.color_steps, 1), strict=True)
        along = [
            (np.arange(size) * step % self.cell.colors).astype(np.uint8) for size, step in axes
        ]
        return reduce(np.add.outer, along).ravel() % self.cell.colors

    @cached_property
    def visiting_order(self) -> Array:
        """No site comes just after a neighbor, so that the CPU can overlap their updates."""
        turn = np.arange(self.sites) // TILE * self.cell.colors + self.colors
        return np.argsort(turn, kind="stable").astype(np.uint32)

    @cached_property
    def _bonds_by_direction(self) -> list[Array]:
        return [self._copies(bond) for bond in self.cell.bonds]

    @cached_property
    def bonds(self) -> Array:
        """(bond, 2) pairs of sites. A periodic lattice of length 2 has its bonds twice."""
        return np.concatenate(self._bonds_by_direction)

    @property
    def bond_directions(self) -> Array:
        """(axis, bond)"""
        return np.repeat(self.cell.directions, list(map(len, self._bonds_by_direction)), axis=0).T

    @cached_property
    def plaquettes(self) -> Array:
        return np.concatenate([self._copies(corners) for corners in self.cell.plaquettes])

    @cached_property
    def _slots(self) -> tuple[Array, Array]:
        others = np.arange(self.sites, dtype=np.uint32)[:, None].repeat(self.cell.coordination, 1)
        bonds, filled, first = (
            np.full(others.shape, -1, np.int64),
            np.zeros(self.sites, np.uint8),
            0,
        )
        for pairs in self._bonds_by_direction:
            for here, there in pairs.T, pairs.T[::-1]:
                others[here, filled[here]] = there
                bonds[here, filled[here]] = first + np.arange(len(pairs))
                filled[here] += 1
            first += len(pairs)
        return others, bonds

    @property
    def neighbors(self) -> Array:
        """(site, coordination). A site stands in for the neighbors that it lacks."""
        return self._slots[0]

    @property
    def neighbor_bonds(self) -> Array:
        """The bond to each of `neighbors`, or -1."""
        return self._slots[1]

    @cached_property
    def shifts(self) -> Shifts:
        basis, found = self.cell.basis, []
        # Bonds of one direction span one distance, unless they wrap around other axes.
        for direction, ((here, *_), (there, *steps)) in enumerate(self.cell.bonds):
            ways = [_ways(step, self.length, self.periodic) for step in steps]
            for way in itertools.product(*ways):
                moves, starts, ends = zip(*way, strict=True)
                cells = sum(move * self.length**axis for axis, move in enumerate(moves[::-1]))
                offset = basis * cells + there - here
                lower = (*starts, here) if offset > 0 else (*ends, there)
                found.append((abs(offset), direction, starts, lower))
        distances, boxes = [0], []
        masks: list[Array] = []
        for distance, direction, starts, lower in sorted(found, key=lambda one: one[:2]):
            if distances[-1] != distance or masks[-1][lower].any():
                distances.append(distance)
                masks.append(np.zeros((*self.shape, basis), bool))
            masks[-1][lower] = True
            boxes.append((direction, len(masks) - 1, starts))
        words = np.stack([pack_vectors(mask.ravel()) for mask in masks])
        return Shifts(np.array(distances[1:]), words, boxes)

    @cached_property
    def shift_of_bond(self) -> Array:
        """Which of the masks of `shifts` holds each bond."""
        labels = np.full((len(self.cell.bonds), *self.shape), -1, np.int8)
        for direction, mask, starts in self.shifts.boxes:
            labels[direction][starts] = mask
        return labels[labels >= 0]


def _ways(step: int, length: int, periodic: bool) -> list[tuple[int, slice, slice]]:
    """Along one axis: how far a bond moves, from which cells and to which."""
    inside = step, slice(length - step), slice(step, None)
    return [inside, (1 - length, slice(-1, None), slice(1))] if step and periodic else [inside]


@lru_cache(maxsize=8)
def lattice(name: str, length: int, periodic: bool) -> Lattice:
    """A shared lattice, so that the points of a sweep build its tables once."""
    return Lattice(CELLS[name], length, periodic)


@lru_cache(maxsize=8)
def layer_phases(length: int) -> tuple[Array, Array]:
    """The cosine and the sine of the longest wave, at each layer along an axis."""
    angles = 2 * np.pi * np.arange(length) / length
    return np.cos(angles), np.sin(angles)
