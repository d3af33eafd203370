"""One realization of any spins on any graph, with unpacked states (chain, site)."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from spinsweep.base import variables
from spinsweep.base.arrays import Array, ceil_div, pack_words, unpack_spins
from spinsweep.base.lattices import Lattice
from spinsweep.base.model import Chains, Instance, Model
from spinsweep.kernels import sums
from spinsweep.models.spins import chains as moves
from spinsweep.models.spins.couplings import Couplings, by_lane
from spinsweep.models.spins.kinds import IsingSpins, Kind, Local, PlanarSpins
from spinsweep.models.spins.lattice_model import LatticeModel
from spinsweep.models.spins.strips import StripChains

SHORTEST_WAVE = 64  # sites


def sublattice_order(totals: Array) -> Array:
    """|Σ M_c exp(2 pi i c / n)| for n = 2 or 3, from (sublattice, component, chain) sums."""
    return np.sqrt(((totals - np.roll(totals, 1, axis=0)) ** 2).sum(axis=(0, 1)) / 2)


@lru_cache(maxsize=8)
def _visiting_order(lattice: Lattice) -> Array:
    """The same as one sublattice after the other, but each follows a layer behind, in cache."""
    thickness = lattice.sites // lattice.length
    layer = np.arange(lattice.sites) // (thickness * ceil_div(SHORTEST_WAVE, thickness))
    time = layer + lattice.colors + (layer[-1] + 1) * (layer < lattice.colors)
    return np.lexsort((lattice.colors, time)).astype(np.uint32)


def _by_site(states: Array) -> Array:
    return np.ascontiguousarray(states.T)


class SpinInstance(Instance):
    def __init__(
        self, model: Model, kind: Kind, couplings: Couplings, lattice: Lattice | None
    ) -> None:
        self._model, self.kind, self.couplings, self._lattice = model, kind, couplings, lattice
        self._observables, self._sites = model.observables, couplings.sites
        self._whole, self._field_scale = np.zeros(self._sites, np.uint8), model.field_scale

    def start(self, kind: str, chains: Array, rng: np.random.Generator) -> Array:
        if kind == "random":
            return self.kind.random(rng, (self._sites, len(chains))).T
        against = np.full(self._sites, self.couplings.field.sum() < 0)
        if self._lattice and self.couplings.weights.max() < 0:
            against ^= self._lattice.colors == 0
        return np.repeat(self.kind.ordered(against)[:, None], len(chains), axis=1).T

    def chains(self, method: str, T: float, states: Array, rng: np.random.Generator) -> Chains:
        kind, couplings, count = self.kind, self.couplings, len(states)
        if method == "wolff":
            return moves.WolffChains(kind, couplings, T, states, rng)
        if method == "swendsen_wang":
            move = moves.swendsen_wang(kind, couplings, T, count)
            return moves.TileChains(kind, couplings.terms.size, move, states, rng)
        lattice, model = self._lattice, self._model
        order = _visiting_order(lattice) if lattice else np.arange(self._sites, dtype=np.uint32)
        warmth, grid = T / self._field_scale, couplings.grid(lattice)
        setting = Local(method, T, warmth, couplings, order, grid, count)
        strips = model.strips(method, count) if isinstance(model, LatticeModel) else 1
        if lattice and grid and strips > 1:
            return StripChains(kind, setting, lattice, strips, states, rng)
        local = moves.TileChains(kind, couplings.terms.size, kind.sweep(setting), states, rng)
        if method == "hybrid":
            return moves.Hybrid(local, moves.swendsen_wang(kind, couplings, T, count))
        if method == "houdayer":
            trade = moves.Houdayer(couplings.terms, self._sites, rng)
            return moves.WithMove(
                local,
                moves.SWEEPS_PER_HOUDAYER,
                lambda spins: unpack_spins(trade(pack_words(spins > 0)), self._sites),
            )
        return local

    def _measurable(self, states: Array) -> Any:
        return self.kind.measurable(_by_site(states))

    def energy(self, states: Array) -> Array:
        return self.kind.energy(self._measurable(states), self.couplings)

    def hamiltonian(self, values: Array) -> Array:
        return self.energy(values.astype(self.kind.dtype if self._model.alphabet else float))

    def _sublattice_order(self, by_site: Array) -> Array:
        assert self._lattice
        totals = self.kind.vectors(by_site, self._lattice.colors, self._lattice.cell.colors)
        return sublattice_order(totals) / self._sites

    def observe(self, states: Array, chains: Array) -> dict[str, Array]:
        kind, sites, wanted = self.kind, self._sites, self._observables
        values = _by_site(states)
        by_site = kind.measurable(values)
        layers = (
            self._lattice.length if self._lattice and variables.structure_factor in wanted else 1
        )
        totals = kind.vectors(by_site, np.arange(sites) // (sites // layers), layers)
        mean = totals.sum(axis=0) / sites
        found = {
            "energy": kind.energy(by_site, self.couplings) / sites,
            "magnetization": kind.order(mean),
        }
        if variables.aligned_magnetization in wanted:
            found["aligned_magnetization"] = kind.aligned(mean)
        if variables.structure_factor in wanted:
            phases = np.exp(2j * np.pi * np.arange(layers) / layers)
            # The phases sum to zero, so an offset is free, and gives a uniform state exactly 0.
            wave = np.einsum("l,lkc->kc", phases, totals - totals[0])
            found["structure_factor"] = (np.abs(wave) ** 2).sum(axis=0) / sites
        if variables.uniform_structure_factor in wanted:
            found["uniform_structure_factor"] = sites * (mean**2).sum(axis=0)
        if variables.sublattice_magnetization in wanted:
            found["sublattice_magnetization"] = self._sublattice_order(by_site)
        if isinstance(kind, PlanarSpins) and self._lattice:
            found |= self._planar(kind, self._lattice, values, by_site)
        return found

    def _planar(
        self, kind: PlanarSpins, lattice: Lattice, angles: Array, spins: Any
    ) -> dict[str, Array]:
        found, couplings, chains = {}, self.couplings, angles.shape[1]
        if variables.vortex_density in self._observables:
            vortices = sums.count_vortices(angles, float(kind.period), lattice.plaquettes)
            found["vortex_density"] = vortices / len(lattice.plaquettes)
        if variables.twist in self._observables:
            size = lattice.cell.dimensions * lattice.cell.volume * self._sites / lattice.cell.basis
            currents = [
                sums.term_sum(
                    sums.Cross(spins),
                    chains,
                    couplings.terms,
                    by_lane(couplings.weights * along, chains),
                )
                for along in lattice.bond_directions
            ]
            found["stiffness"] = kind.bond_sum(spins, couplings) / size
            found["twist"] = np.square(currents).sum(axis=0) / size
        return found

    def watch(self, states: Array) -> Array:
        by_site, kind = self._measurable(states), self.kind
        mean = kind.vectors(by_site, self._whole, 1)[0] / self._sites
        watched = [
            kind.energy(by_site, self.couplings) / self.couplings.scale / self._sites,
            np.abs(kind.order(mean)) if self._model.symmetric else kind.aligned(mean),
        ]
        if variables.sublattice_magnetization in self._observables:
            watched.append(self._sublattice_order(by_site))
        elif not self._model.symmetric and not isinstance(kind, IsingSpins):
            watched.append(kind.order(mean))
        return np.stack(watched)

    def similarity(self, left: Array, right: Array) -> Array:
        return self.kind.similarity(self._measurable(left), self._measurable(right), self.couplings)

    def symmetrize(self, states: Array, rng: np.random.Generator) -> Array:
        return self.kind.symmetrize(_by_site(states), bool(self.couplings.field.any()), rng).T

    def arrays(self) -> dict[str, tuple[tuple[str, ...], Array]]:
        terms = self.couplings.terms.astype(np.int64)
        return {
            "bonds": (("bond", "end"), np.where(terms < self._sites, terms, -1)),
            "J": (("bond",), self.couplings.weights.copy()),
            "h": (("site",), self.couplings.field.copy()),
        }

    def terms(self) -> Iterator[tuple[tuple[int, ...], Array]]:
        """A table for each bond. A site's field is shared equally among its bonds."""
        kind, couplings, sites = self.kind, self.couplings, self._sites
        degrees = np.bincount(couplings.terms.ravel(), minlength=sites)[:sites]
        shares = np.outer(couplings.field / np.maximum(1, degrees), kind.field_table())
        tables = {order: kind.bond_table(order) for order in range(2, couplings.terms.shape[1] + 1)}
        for row, weight in zip(couplings.terms, couplings.weights, strict=True):
            scope = tuple(site for site in row.tolist() if site < sites)
            table = weight * tables[len(scope)]
            for place, site in enumerate(scope[::-1]):
                table += shares[site].reshape(-1, *[1] * place)
            yield scope, -table
        for site in np.flatnonzero(degrees == 0).tolist():
            yield (site,), -shares[site]

    def spin_sum(self, states: Array) -> Array:
        return states.sum(axis=1, dtype=np.int64)

    def flipped(self, states: Array, which: Array) -> Array:
        return np.where(which[:, None], -states, states)

    def encode(self, states: Array) -> Array:
        return self.kind.encode(states)
