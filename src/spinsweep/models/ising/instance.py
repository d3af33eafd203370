"""Ising states, packed in words with 1 for up, and what can be measured on them."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from spinsweep.base import variables
from spinsweep.base.arrays import Array, aligned_zeros, pack_vectors, pack_words, unpack_words
from spinsweep.base.lattices import Lattice, layer_phases
from spinsweep.base.model import Chains, Instance
from spinsweep.base.vector import LANES
from spinsweep.kernels import packed
from spinsweep.models.ising import moves
from spinsweep.models.spins.instance import SpinInstance, sublattice_order
from spinsweep.models.spins.lattice_model import CLUSTER_METHODS

if TYPE_CHECKING:
    from spinsweep.models.ising import Ising


@lru_cache(maxsize=8)
def _site_masks(graph: Lattice) -> Array:
    """All sites, then those of each sublattice."""
    colors = [graph.colors == color for color in range(graph.cell.colors)]
    return pack_words(np.stack([np.ones(graph.sites, bool), *colors]))


class PackedInstance(Instance):
    """One lattice with equal couplings, or a group of realizations with couplings of ±J."""

    def __init__(self, model: "Ising", rngs: Sequence[np.random.Generator]) -> None:
        assert model.geometry and isinstance(model.J, float) and isinstance(model.h, float)
        self._model, self._graph, self._J, self._h = model, model.geometry, model.J, model.h
        self._masks = _site_masks(self._graph)
        self._everywhere = self._masks[:1]
        self._observables, self._symmetric = model.observables, model.symmetric
        self._antiferro = (model.plain_coupling or 0) < 0
        self._rng = rngs[0]
        self._glass = [model.draw_couplings(rng) for rng in rngs if model.disorder]
        shifts = self._graph.shifts
        self._negative = np.empty((0, *shifts.masks.shape), np.uint64)
        if self._glass:
            bits = np.zeros((len(rngs), len(shifts.masks), self._graph.sites), bool)
            bits[:, self._graph.shift_of_bond, self._graph.bonds.min(axis=1)] = [
                c.weights < 0 for c in self._glass
            ]
            self._negative = pack_vectors(bits)

    def start(self, kind: str, chains: Array, rng: np.random.Generator) -> Array:
        if kind == "random":
            return (
                rng.bit_generator.random_raw((len(chains), self._masks.shape[1])) & self._everywhere
            )
        if not self._antiferro:
            return np.repeat(self._everywhere * np.uint64(self._h >= 0), len(chains), axis=0)
        # Chains take turns to have each sublattice oppose the rest: local moves cannot swap them.
        minority = self._masks[1 + chains % self._graph.cell.colors]
        return minority ^ self._everywhere if self._h >= 0 else minority

    def chains(self, method: str, T: float, states: Array, rng: np.random.Generator) -> Chains:
        graph, signs = self._graph, None
        if self._glass and method in CLUSTER_METHODS:
            general = self._unpacked()
            return moves.Unpacked(
                lambda spins: general.chains(method, T, spins, rng), states, graph.sites
            )
        if self._glass:
            negative = pack_words(np.array([couplings.weights < 0 for couplings in self._glass]))
            signs = aligned_zeros(64 * negative.shape[1], LANES)
            packed.words_to_planes(negative.repeat(len(states) // len(negative), axis=0), signs)
        facts = self._model.frustrated, self._model.zero_field_tc
        system = moves.System(graph, self._everywhere, self._J, self._h, T, *facts, signs)
        return moves.BY_METHOD[method](system, states, rng)

    def _unpacked(self) -> SpinInstance:
        """The first realization, for what packed states cannot do."""
        couplings = self._glass[0] if self._glass else self._model.draw_couplings(self._rng)
        return SpinInstance(self._model, self._model.kind(), couplings, self._graph)

    def spin_sum(self, states: Array) -> Array:
        return 2 * packed.count_masked(states, self._everywhere)[0] - self._graph.sites

    def flipped(self, states: Array, which: Array) -> Array:
        return states ^ self._everywhere * which[:, None]

    def _energy(self, states: Array, spin_sum: Array | int) -> Array:
        broken = packed.count_broken(states, *self._graph.shifts[:2], self._negative)
        coupling = abs(self._J) if self._glass else self._J
        return coupling * (2 * broken - self._graph.bond_count) - self._h * spin_sum

    def energy(self, states: Array) -> Array:
        return self._energy(states, self.spin_sum(states) if self._h else 0)

    def _sublattice_order(self, states: Array) -> Array:
        masks = self._masks[1:]
        sizes = np.bitwise_count(masks).sum(axis=1, dtype=np.int64)
        sums = 2 * packed.count_masked(states, masks) - sizes[:, None]
        return sublattice_order(sums[:, None]) / self._graph.sites

    def hamiltonian(self, values: Array) -> Array:
        return self.energy(pack_words(values > 0))

    def observe(self, states: Array, chains: Array) -> dict[str, Array]:
        sites, length, spin_sum = self._graph.sites, self._graph.length, self.spin_sum(states)
        found = {
            "energy": self._energy(states, spin_sum) / sites,
            "magnetization": spin_sum / sites,
        }
        if variables.sublattice_magnetization in self._observables:
            found["sublattice_magnetization"] = self._sublattice_order(states)
        if variables.structure_factor in self._observables:
            wave = packed.layer_wave(states, sites // length, *layer_phases(length))
            found["structure_factor"] = wave / sites
        return found

    def watch(self, states: Array) -> Array:
        spin_sum = self.spin_sum(states)
        watched = [
            self._energy(states, spin_sum) / (abs(self._J) + abs(self._h) or 1),
            np.abs(spin_sum) if self._symmetric else spin_sum,
        ]
        if self._antiferro:
            watched.append(self._sublattice_order(states) * self._graph.sites)
        return np.stack(watched) / self._graph.sites

    def similarity(self, left: Array, right: Array) -> Array:
        overlap = -self.spin_sum(left ^ right) / self._graph.sites
        return np.abs(overlap) if self._symmetric or self._mirror_layers else overlap

    @property
    def _mirror_layers(self) -> int:
        """For an antiferromagnet, the layers whose reversal swaps its two sublattices, if any."""
        graph = self._graph
        if not self._antiferro or graph.cell.colors > 2:
            return 0
        return graph.sites if graph.cell.basis == 2 else graph.length * (graph.length % 2 == 0)

    def symmetrize(self, states: Array, rng: np.random.Generator) -> Array:
        turned = rng.random((len(states), 1)) < 0.5
        if self._symmetric:
            return self.flipped(states, turned[:, 0])
        if not self._mirror_layers:
            return states
        layers = unpack_words(states, self._graph.sites).reshape(
            len(states), self._mirror_layers, -1
        )
        return np.where(turned, pack_words(layers[:, ::-1].reshape(len(states), -1)), states)

    def arrays(self) -> dict[str, tuple[tuple[str, ...], Array]]:
        return self._unpacked().arrays()

    def terms(self) -> Iterator[tuple[tuple[int, ...], Array]]:
        return self._unpacked().terms()

    def encode(self, states: Array) -> Array:
        return packed.mirror(states).view(np.uint8)[:, : self._model.state_bytes]
