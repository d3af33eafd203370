"""One Hopfield network: its states, as rows of ±1, and the chains that move them."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from spinsweep.base.arrays import Array, aligned_zeros, ceil_div, pack_words, unpack_spins
from spinsweep.base.machine import require_memory
from spinsweep.base.model import Chains, Instance
from spinsweep.kernels import hopfield, random
from spinsweep.kernels.hebb import BLOCK
from spinsweep.models.hopfield.inputs import chance_mask
from spinsweep.models.hopfield.networks import Memories, Network, learn

if TYPE_CHECKING:
    from spinsweep.models.hopfield import Hopfield

MOST_RECORDED = 2**24  # spins in one series


class HopfieldInstance(Instance):
    def __init__(self, model: "Hopfield", rng: np.random.Generator) -> None:
        require_memory(model.cost("", 1).memory, "this network")
        self.model, sites, count = model, model.sites, model.pattern_count
        if model.patterns is None:
            words = rng.bit_generator.random_raw((count, ceil_div(sites, 64)))
            words &= pack_words(np.ones(sites, bool))
        else:
            words = pack_words(model.patterns.values.reshape(count, sites) > 0)
        multiplicity = np.ones(count)
        given = np.ravel(model.multiplicity)
        multiplicity[: len(given)] = given
        self.memories = Memories(words, sites, multiplicity)
        self.bias = np.ravel(model.bias) + np.zeros(sites)

    @cached_property
    def network(self) -> Network:
        return learn(self.memories, self.model.rule, self.model.energy_order)

    def start(self, kind: str, chains: Array, rng: np.random.Generator) -> Array:
        spins = np.ones((len(chains), self.model.sites), np.int8)
        if kind == "pattern":
            spins = self.memories.spins(chains % len(self.memories))
        flipped = 0.5 if kind == "random" else self.model.noise
        if flipped:
            spins *= 1 - 2 * chance_mask(spins.shape, flipped, rng).view(np.int8)
        return spins

    def chains(
        self, method: str, T: float, states: Array, rng: np.random.Generator
    ) -> "HopfieldChains":
        return HopfieldChains(self, states, rng, T, self.model.update == "sync")

    def step(self, spins: Array) -> Array:
        """Each state after one synchronous sweep at T = 0."""
        chains = HopfieldChains(self, spins, np.random.default_rng(0), 0, True)
        chains.advance(1)
        return chains.states()

    def bit_errors(self, most: int) -> Array:
        """For each of the first patterns, the share of its bits whose field opposes them."""
        spins = self.memories.spins(slice(most))
        return (self.step(spins) != spins).mean(axis=1)

    def hamiltonian(self, values: Array) -> Array:
        energy = self.network.energy(values)
        return energy - np.einsum("cs,s->c", values, self.bias) if self.bias.any() else energy

    def energy(self, states: Array) -> Array:
        return self.hamiltonian(states)

    def _overlap(self, states: Array, chains: Array) -> Array:
        own = self.memories.words[chains % len(self.memories)]
        wrong = np.bitwise_count(own ^ pack_words(states > 0)).sum(axis=1, dtype=np.int64)
        return (self.model.sites - 2 * wrong) / self.model.sites

    def observe(self, states: Array, chains: Array) -> dict[str, Array]:
        return {
            "energy": self.hamiltonian(states) / self.model.sites,
            "magnetization": states.sum(axis=1, dtype=np.int32) / self.model.sites,
            "overlap": self._overlap(states, chains),
        }

    def watch(self, states: Array) -> Array:
        overlaps = self.memories.overlaps(states)
        nearest = np.abs(overlaps).max(axis=1) if self.model.symmetric else overlaps.max(axis=1)
        return np.stack([self.hamiltonian(states), nearest]) / self.model.sites

    def similarity(self, left: Array, right: Array) -> Array:
        overlap = (left * right).mean(axis=1)
        return np.abs(overlap) if self.model.symmetric else overlap

    def symmetrize(self, states: Array, rng: np.random.Generator) -> Array:
        if not self.model.symmetric:
            return states
        return np.where(rng.random((len(states), 1)) < 0.5, states, -states)

    def arrays(self) -> dict[str, tuple[tuple[str, ...], Array]]:
        found: dict[str, tuple[tuple[str, ...], Array]] = {
            "patterns": (("pattern", "site"), self.memories.spins()),
            "multiplicity": (("pattern",), self.memories.multiplicity),
            "bias": (("site",), self.bias),
        }
        if self.model.has_matrix:
            found["weights"] = ("site", "other_site"), self.network.weights()
        return found

    def terms(self) -> Iterator[tuple[tuple[int, ...], Array]] | None:
        return self._pair_terms() if self.model.energy_order == 2 else None

    def _pair_terms(self) -> Iterator[tuple[tuple[int, ...], Array]]:
        require_memory(24.0 * self.model.sites**2, "the weight matrix")
        weights, spins = self.network.weights(), np.array([-1.0, 1.0])
        # The dense rule's H has a constant besides.
        offset = self.network.energy(np.ones((1, len(weights)), np.int8))[0] + weights.sum() / 2
        for i, row in enumerate(weights):
            yield (i,), offset / len(weights) - self.bias[i] * spins
            for j in np.flatnonzero(row[:i]).tolist():
                yield (j, i), -row[j] * np.outer(spins, spins)

    def encode(self, states: Array) -> Array:
        return np.packbits(states > 0, axis=1)


class HopfieldChains(Chains):
    """Chains share a random cyclic order of the sites, and each enters it at a place of its own."""

    def __init__(
        self,
        instance: HopfieldInstance,
        states: Array,
        rng: np.random.Generator,
        temperature: float,
        synchronous: bool,
        free: Array | None = None,
    ) -> None:
        count, sites = states.shape
        network, self._synchronous = instance.network, synchronous
        seconds = instance.model.cost("", count).sweep_seconds
        self.stride = max(2, int(0.25 / seconds))
        self._network, self._order = network, rng.permutation(sites).astype(np.uint32)
        self._places = np.empty(sites, np.intp)
        self._places[self._order] = np.arange(sites)
        self.endings = np.full(count, hopfield.MOVING, np.int8)
        ups = self._packed(states > 0)
        movable = self._packed(np.ones((1, sites), bool) if free is None else free)
        self._motion = hopfield.Motion(
            ups, network.work(states), rng.integers(sites, size=(count,)),
            np.broadcast_to(movable, ups.shape).copy(), self.endings, np.zeros_like(ups),
        )  # fmt: skip
        self._net, self._heat = network.arranged(self._order, instance.bias, temperature)
        self._noise = aligned_zeros(ups.shape[1] + 1, BLOCK // 2).view(np.float32)
        self._generator = random.new_state(rng)

    def _packed(self, bits: Array) -> Array:
        words = pack_words(bits.take(self._order, axis=1)).view(np.uint32)
        return np.ascontiguousarray(words[:, : ceil_div(len(self._order), BLOCK)])

    def _unpacked(self, ups: Array) -> Array:
        return unpack_spins(ups, len(self._order)).take(self._places, axis=1)

    def _history(self, gaps: list[int]) -> Array:
        history = np.empty((len(gaps), *self._motion.ups.shape), np.uint32)
        hopfield.advance(
            self._net, self._motion, self._heat, self._synchronous, self._noise, self._generator,
            np.array(gaps, np.int64), history,
        )  # fmt: skip
        return history.reshape(-1, history.shape[2])

    def advance(self, sweeps: int) -> None:
        self._history([sweeps])

    def series(self, gaps: list[int]) -> Array | None:
        if self._synchronous or len(gaps) * self._motion.ups.size * BLOCK > MOST_RECORDED:
            return None
        return self._unpacked(self._history(gaps))

    def states(self) -> Array:
        return self._unpacked(self._motion.ups)

    def load(self, states: Array) -> None:
        self._motion.ups[:] = self._packed(states > 0)
        self._motion.work[:] = self._network.work(states)

    def at_rest(self) -> bool:
        return bool(self.endings[0] and self.endings.all())

    def outcomes(self) -> dict[str, Array]:
        return {"two_cycle": self.endings == hopfield.TWO_CYCLE} if self._synchronous else {}
