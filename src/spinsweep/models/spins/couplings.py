"""The terms of a Hamiltonian, and the tables in which each site finds its own."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from spinsweep.base.arrays import FLOAT_LANES, Array, aligned_zeros, ceil_div
from spinsweep.base.lattices import Lattice
from spinsweep.kernels import dense
from spinsweep.kernels.tiles import Grid, Links
from spinsweep.models.spins.graphs import MOST_DENSE

STRONGEST_GRID_FIELD = 1e6  # over J


def aligned_rows(dtype: type, *shape: int, width: int = FLOAT_LANES) -> Array:
    """Zeros with a last axis of `width`, each row of which starts on a cache line."""
    return aligned_zeros(*shape, width * np.dtype(dtype).itemsize // 8).view(dtype)


def by_lane(weights: Array, chains: int) -> Array:
    """(realization, term) weights as (tile, term, 32), for equally many chains of each."""
    if weights.ndim == 1:
        return weights
    tiles = ceil_div(chains, FLOAT_LANES)
    owner = np.arange(tiles * FLOAT_LANES) % chains // (chains // len(weights))
    lanes = aligned_rows(weights.dtype.type, tiles, weights.shape[1])
    lanes[:] = weights[owner.reshape(tiles, -1)].swapaxes(1, 2)
    return lanes


@lru_cache(maxsize=8)
def _neighbors(lattice: Lattice) -> Array:
    return np.where(lattice.neighbor_bonds < 0, np.uint32(lattice.sites), lattice.neighbors)


@dataclass(frozen=True, eq=False)
class Couplings:
    terms: Array  # (term, place): sites; the number of sites fills the places of a shorter term
    weights: Array  # by term, or (realization, term) for a group
    field: Array  # by site

    @property
    def sites(self) -> int:
        return len(self.field)

    @cached_property
    def scale(self) -> float:
        """The largest coefficient. Tables are in its units, so that float32 holds any J."""
        return float(max(np.abs(self.weights).max(), np.abs(self.field).max())) or 1.0

    @cached_property
    def totals(self) -> Array:
        """The sum of each realization's weights."""
        return np.atleast_2d(self.weights).sum(axis=1)

    def beta(self, T: float, unit: float | None = None) -> float:
        """For the kernels, with energies in another unit than `scale` if one is given."""
        return min(1e30, max(-1e30, (unit or self.scale) / T / math.log(2)))  # finite in float32

    @cached_property
    def _spread(self) -> dict[tuple[str, int], Array]:
        return {}

    def _for_chains(self, name: str, weights: Array, chains: int) -> Array:
        if (name, chains) not in self._spread:
            self._spread[name, chains] = by_lane(weights, chains)
        return self._spread[name, chains]

    def weights_for(self, chains: int) -> Array:
        return self._for_chains("terms", self.weights, chains)

    def links(self, chains: int) -> Links:
        """Each term at each of its sites, which all get an even number of them."""
        every = self._all_links
        return every._replace(weights=self._for_chains("all", every.weights, chains))

    def earlier_links(self, chains: int) -> Links:
        """Each bond at its later site."""
        earlier = self._earlier_links
        return earlier._replace(weights=self._for_chains("earlier", earlier.weights, chains))

    def _sorted_links(self, owner: Array, others: Array, term: Array) -> Links:
        """A term of -1 has no weight."""
        order = np.argsort(owner, kind="stable")
        first = np.searchsorted(owner[order], np.arange(self.sites + 1))
        order = order[: first[-1]]
        weights = np.where(term[order] < 0, 0, self.weights[..., term[order]] / self.scale)
        field = self.field / self.scale
        return Links(first, others[order], weights.astype(np.float32), field.astype(np.float32))

    @cached_property
    def _all_links(self) -> Links:
        terms, sites, width = self.terms, self.sites, self.terms.shape[1]
        owner = terms.T.ravel()
        others = [np.delete(terms, place, axis=1) for place in range(width)]
        odd = np.flatnonzero(np.bincount(owner, minlength=sites + 1)[:sites] % 2)
        return self._sorted_links(
            np.concatenate([owner, odd.astype(np.uint32)]),
            np.concatenate([*others, np.full((len(odd), width - 1), sites, np.uint32)]),
            np.concatenate([*[np.arange(len(terms))] * width, np.full(len(odd), -1)]),
        )

    @cached_property
    def _earlier_links(self) -> Links:
        ends = self.terms.T
        return self._sorted_links(
            np.maximum(*ends), np.minimum(*ends)[:, None], np.arange(len(ends.T))
        )

    @cached_property
    def only_coupling(self) -> float:
        """J, if all terms have the same and all sites one moderate field, and otherwise 0."""
        J, h = float(self.weights.flat[0]), self.field[0]
        even = self.weights.ndim == 1 and (self.weights == J).all() and (self.field == h).all()
        return J if even and abs(h) <= STRONGEST_GRID_FIELD * abs(J) else 0.0

    def grid(self, lattice: Lattice | None) -> Grid | None:
        if not lattice or not self.only_coupling:
            return None
        field: Any = np.float32(self.field[0] / self.only_coupling)
        return Grid(_neighbors(lattice), (0,) * lattice.cell.coordination, field)

    @cached_property
    def tables(self) -> dense.Tables | None:
        """For signs, where look-ups are the faster way."""
        sites, (count, width) = self.sites, self.terms.shape
        if (
            width > 2
            or self.weights.ndim > 1
            or not 16 <= sites <= MOST_DENSE
            or 8 * count < sites**2
        ):
            return None
        rows = ceil_div(sites, dense.ROW)
        size, groups = rows * dense.ROW, 2 * rows
        places = self.terms[:, 0] * size + self.terms[:, 1]
        matrix = np.bincount(places, self.weights / self.scale, size**2).reshape(size, size)
        matrix = matrix + matrix.T
        runs = np.add.reduceat(np.abs(matrix), range(0, size, dense.RUN * dense.ROW), axis=1)
        # No run's sum can overflow, and simple fractions of the largest coupling stay exact.
        steps = 120 * np.floor(32_700 / 120 / (runs.max(axis=1) + 1e-20))
        fields = aligned_rows(np.int16, 2, groups, rows, dense.GROUP)
        matrix = matrix * steps[:, None]
        errors = dense.fill_fields(matrix, fields)
        fields.flags.writeable = False  # so that checkpoints leave it out
        within = matrix.reshape(size, groups, -1)[range(size), np.arange(size) // dense.GROUP]
        field = np.pad(self.field / self.scale, (0, size - sites)) * steps
        return dense.Tables(
            fields, *(part.astype(np.float32) for part in (within, field, 1 / steps, errors))
        )
