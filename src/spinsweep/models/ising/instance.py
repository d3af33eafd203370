"""Ising states, packed in words with 1 for up, and what can be measured on them."""

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from spinsweep.base import variables
from spinsweep.base.arrays import Array, pack_words, unpack_words
from spinsweep.base.lattices import Lattice
from spinsweep.base.model import Chains, Instance
from spinsweep.kernels import packed
from spinsweep.models.ising import moves

if TYPE_CHECKING:
    from spinsweep.models.ising import Ising


@lru_cache(maxsize=8)
def _site_masks(graph: Lattice) -> Array:
    """All sites, then those of each sublattice."""
    colors = [graph.colors == color for color in range(graph.cell.colors)]
    return pack_words(np.stack([np.ones(graph.sites, bool), *colors]))


class IsingInstance(Instance):
    def __init__(self, model: "Ising") -> None:
        self._model, self._graph = model, model.graph
        self._masks = _site_masks(model.graph)
        self._everywhere = self._masks[:1]
        self._observables = model.observables

    def start(self, kind: str, chains: Array, rng: np.random.Generator) -> Array:
        model = self._model
        if kind == "random":
            return (
                rng.bit_generator.random_raw((len(chains), self._masks.shape[1])) & self._everywhere
            )
        if model.J >= 0:
            return np.repeat(self._everywhere * np.uint64(model.h >= 0), len(chains), axis=0)
        # Chains take turns to have each sublattice oppose the rest: local moves cannot swap them.
        minority = self._masks[1 + chains % self._graph.cell.colors]
        return minority ^ self._everywhere if model.h >= 0 else minority

    def chains(self, method: str, states: Array, rng: np.random.Generator) -> Chains:
        model = self._model
        assert model.temperature
        system = moves.System(
            self._graph, self._everywhere, model.J, model.h, model.temperature, model.frustrated
        )
        return moves.BY_METHOD[method](system, states, rng)

    def _spin_sum(self, states: Array) -> Array:
        return 2 * packed.count_masked(states, self._everywhere)[0] - self._graph.sites

    def _energy(self, states: Array, spin_sum: Array) -> Array:
        bond_sum = len(self._graph.bonds) - 2 * packed.count_unlike(states, *self._graph.shifts)
        return -self._model.J * bond_sum - self._model.h * spin_sum

    def _sublattice_order(self, states: Array) -> Array:
        masks = self._masks[1:]
        sizes = np.bitwise_count(masks).sum(axis=1, dtype=np.int64)
        sums = 2 * packed.count_masked(states, masks) - sizes[:, None]
        # |sum of m_c exp(2 pi i c / n)| for n = 2 or 3, in integers
        squares = ((sums - np.roll(sums, 1, axis=0)) ** 2).sum(axis=0)
        return np.sqrt(squares / 2) / self._graph.sites

    def hamiltonian(self, values: Array) -> Array:
        states = pack_words(values > 0)
        return self._energy(states, self._spin_sum(states))

    def observe(self, states: Array, chains: Array) -> dict[str, Array]:
        sites, length, spin_sum = self._graph.sites, self._graph.length, self._spin_sum(states)
        found = {
            "energy": self._energy(states, spin_sum) / sites,
            "magnetization": spin_sum / sites,
        }
        if variables.sublattice_magnetization in self._observables:
            found["sublattice_magnetization"] = self._sublattice_order(states)
        if variables.structure_factor in self._observables:
            wave = packed.layer_wave(states, sites // length, *_phases(length))
            found["structure_factor"] = wave / sites
        return found

    def watch(self, states: Array) -> Array:
        model, spin_sum = self._model, self._spin_sum(states)
        watched = [
            self._energy(states, spin_sum) / (abs(model.J) + abs(model.h) or 1),
            np.abs(spin_sum) if model.symmetric else spin_sum,
        ]
        if model.J < 0:
            watched.append(self._sublattice_order(states) * self._graph.sites)
        return np.stack(watched) / self._graph.sites

    def similarity(self, left: Array, right: Array) -> Array:
        overlap = -self._spin_sum(left ^ right) / self._graph.sites
        return np.abs(overlap) if self._model.symmetric or self._mirror_layers else overlap

    @property
    def _mirror_layers(self) -> int:
        """For an antiferromagnet, the layers whose reversal swaps its two sublattices, if any."""
        graph = self._graph
        if self._model.J >= 0 or graph.cell.colors > 2:
            return 0
        return graph.sites if graph.cell.basis == 2 else graph.length * (graph.length % 2 == 0)

    def symmetrize(self, states: Array, rng: np.random.Generator) -> Array:
        turned = rng.random((len(states), 1)) < 0.5
        if self._model.symmetric:
            return states ^ self._everywhere * turned
        if not self._mirror_layers:
            return states
        layers = unpack_words(states, self._graph.sites).reshape(
            len(states), self._mirror_layers, -1
        )
        return np.where(turned, pack_words(layers[:, ::-1].reshape(len(states), -1)), states)

    def arrays(self) -> dict[str, tuple[tuple[str, ...], Array]]:
        return {"bonds": (("bond", "end"), self._graph.bonds.copy())}

    def encode(self, states: Array) -> Array:
        return packed.mirror(states).view(np.uint8)[:, : self._model.state_bytes]


@lru_cache(maxsize=8)
def _phases(length: int) -> tuple[Array, Array]:
    angles = 2 * np.pi * np.arange(length) / length
    return np.cos(angles), np.sin(angles)
