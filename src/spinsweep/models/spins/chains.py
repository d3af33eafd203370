"""Markov chains for unpacked states (chain, site)."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from spinsweep.base.arrays import FLOAT_LANES, VECTOR_BITS, Array, aligned_zeros, ceil_div
from spinsweep.base.model import Chains
from spinsweep.base.vector import LANES
from spinsweep.kernels import clusters, flood, packed, random, spins
from spinsweep.models.spins.couplings import Couplings
from spinsweep.models.spins.kinds import Kind

SWEEPS_PER_CLUSTER_PASS = 16
SWEEPS_PER_HOUDAYER = 8


def _beta(couplings: Couplings, T: float) -> float:
    return min(1e30, couplings.scale / T)  # still finite in float32


class LocalChains(Chains):
    """Sweeps of single-site moves, on tiles of 32 chains."""

    def __init__(
        self,
        kind: Kind,
        couplings: Couplings,
        order: Array,
        rule: object,
        T: float,
        states: Array,
        rng: np.random.Generator,
    ) -> None:
        self._kind, self._count, sites = kind, len(states), couplings.sites
        tiles, width = ceil_div(len(states), FLOAT_LANES), len(kind.to_components(states[:1, :1]))
        self.stride = max(1, 2**26 // (tiles * (len(couplings.links.weights) + 16 * sites)))
        shape = tiles, sites + 1, width, FLOAT_LANES
        self._tiles = aligned_zeros(*shape[:-1], FLOAT_LANES // 2).view(np.float32)
        self._tiles[:, sites] = 1
        self._arguments = (
            rule,
            couplings.links,
            order,
            self._tiles,
            _beta(couplings, T),
            random.new_state(rng),
        )
        self.load(states)

    def advance(self, sweeps: int) -> None:
        spins.sweep(*self._arguments, sweeps)

    def states(self) -> Array:
        by_site = self._kind.from_components(self._tiles[:, :-1].transpose(2, 1, 0, 3))
        return by_site.reshape(len(by_site), -1)[:, : self._count].T

    def load(self, states: Array) -> None:
        spare = -len(states) % FLOAT_LANES
        by_site = (
            np.pad(states.T, ((0, 0), (0, spare))) if spare else np.ascontiguousarray(states.T)
        )
        for place, values in enumerate(self._kind.to_components(by_site)):
            self._tiles[:, :-1, place] = values.reshape(len(values), -1, FLOAT_LANES).swapaxes(0, 1)


class ClusterChains(Chains):
    """A sweep is one Wolff cluster, or one Swendsen-Wang pass."""

    def __init__(
        self,
        kind: Kind,
        couplings: Couplings,
        single: bool,
        T: float,
        states: Array,
        rng: np.random.Generator,
    ) -> None:
        self._kind, self._couplings = kind, couplings
        self.stride = max(1, 2**26 // (len(states) * (len(couplings.links.weights) + 100)))
        recolor = isinstance(kind.mirror, clusters.Exchange) and bool(couplings.weights.min() >= 0)
        self._arguments = (
            float(kind.along_field),
            _beta(couplings, T),
            single,
            recolor,
            random.new_state(rng),
        )
        self.load(states)

    def advance(self, sweeps: int) -> None:
        clusters.flip_clusters(
            self._kind.mirror, self._couplings.links, self._values, *self._arguments, sweeps
        )

    def states(self) -> Array:
        return (self._values * self._kind.unit).astype(self._kind.dtype)

    def load(self, states: Array) -> None:
        self._values = np.multiply(states, 1 / self._kind.unit, dtype=np.float32, order="C")
        if self._kind.unit != 1:
            self._values -= np.floor(self._values)


class Interleaved(Chains):
    """Local sweeps, with another move after every few."""

    def __init__(self, local: Chains, every: int) -> None:
        self._local, self._every, self._elapsed = local, every, 0
        self.stride = max(1, min(4096, local.stride // 4))

    def advance(self, sweeps: int) -> None:
        while sweeps:
            step = min(sweeps, self._every - self._elapsed % self._every)
            self._local.advance(step)
            self._elapsed += step
            sweeps -= step
            if self._elapsed % self._every == 0:
                self._between()

    @abstractmethod
    def _between(self) -> None: ...

    def states(self) -> Array:
        return self._local.states()

    def load(self, states: Array) -> None:
        self._local.load(states)


class WithMove(Interleaved):
    """That other move is a function of the states."""

    def __init__(self, local: Chains, every: int, move: Callable[[Array], Array]) -> None:
        super().__init__(local, every)
        self._move = move

    def _between(self) -> None:
        self.load(self._move(self.states()))


def one_pass(chains: Chains, states: Array) -> Array:
    chains.load(states)
    chains.advance(1)
    return chains.states()


class Houdayer:
    """Neighboring rows are replicas. Each pair trades the clusters in which they differ.

    That keeps their total energy, so it is always accepted.
    """

    def __init__(self, bonds: Array, sites: int, rng: np.random.Generator) -> None:
        self._bonds, self._sites, self._rng = (
            bonds[np.argsort(bonds[:, 0], kind="stable")],
            sites,
            rng,
        )
        self._differing, self._cluster = (
            aligned_zeros(64 * ceil_div(sites, 64), LANES) for _ in range(2)
        )
        self._active, self._generator = aligned_zeros(len(bonds), LANES), random.new_state(rng)

    def __call__(self, words: Array) -> Array:
        for first in range(0, len(words) - 1, 2 * VECTOR_BITS):
            pairs = words[first : min(first + 2 * VECTOR_BITS, len(words) // 2 * 2)]
            traded = pairs[0::2] ^ pairs[1::2]
            packed.words_to_planes(traded, self._differing)
            flood.join_marked(self._differing, self._bonds, self._active)
            seeds = self._rng.integers(self._sites, size=4 + self._sites // 32)
            flood.fill(
                self._bonds, self._active, seeds, self._generator, self._cluster, len(traded) // 8
            )
            packed.planes_to_words(self._cluster & self._differing, traded)
            pairs ^= traded.repeat(2, axis=0)
        return words
