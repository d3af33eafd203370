"""The terms of a Hamiltonian, and the tables in which each site finds its own."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spinsweep.base.arrays import Array, aligned_zeros, ceil_div
from spinsweep.kernels.spins import Links

MOST_DENSE = 1024  # sites, whose tables then take 16 MB


@dataclass(frozen=True, eq=False)
class Couplings:
    terms: Array  # (term, place): sites; the number of sites fills the places of a shorter term
    weights: Array
    field: Array  # by site

    @property
    def sites(self) -> int:
        return len(self.field)

    @cached_property
    def scale(self) -> float:
        """The largest coefficient. Tables are in its units, so that float32 holds any J."""
        return float(max(np.abs(self.weights).max(), np.abs(self.field).max())) or 1.0

    @cached_property
    def links(self) -> Links:
        terms, sites, width = self.terms, self.sites, self.terms.shape[1]
        owner = terms.T.ravel()
        others = np.concatenate([np.delete(terms, place, axis=1) for place in range(width)])
        weights = np.tile((self.weights / self.scale).astype(np.float32), width)
        odd = np.flatnonzero(np.bincount(owner, minlength=sites + 1)[:sites] % 2)
        owner = np.concatenate([owner, odd.astype(np.uint32)])
        others = np.concatenate([others, np.full((len(odd), width - 1), sites, np.uint32)])
        weights = np.concatenate([weights, np.zeros(len(odd), np.float32)])
        order = np.argsort(owner, kind="stable")
        first = np.searchsorted(owner[order], np.arange(sites + 1))
        order = order[: first[-1]]
        return Links(
            first, others[order], weights[order], (self.field / self.scale).astype(np.float32)
        )

    @cached_property
    def tables(self) -> Array | None:
        """Each site's field from each state of each four sites, where that is the faster way."""
        sites = self.sites
        if (
            self.terms.shape[1] > 2
            or not 16 <= sites <= MOST_DENSE
            or 8 * len(self.terms) < sites**2
        ):
            return None
        matrix = np.zeros((sites, 8 * ceil_div(sites, 8)))
        for here, there in self.terms.T, self.terms.T[::-1]:
            np.add.at(matrix, (here, there), self.weights / self.scale)
        fours = matrix.reshape(sites, -1, 4, 1)
        tables = aligned_zeros(sites, fours.shape[1], 8).view(np.float32)
        tables[:] = sum(fours[:, :, k] * (2 * (np.arange(16) >> k & 1) - 1) for k in range(4))
        return tables
