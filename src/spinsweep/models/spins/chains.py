"""Markov chains for unpacked states (chain, site)."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial

import numpy as np

from spinsweep.base.arrays import FLOAT_LANES, VECTOR_BITS, Array, aligned_zeros, ceil_div
from spinsweep.base.model import Chains
from spinsweep.base.vector import LANES
from spinsweep.kernels import clusters, dense, flood, packed, random, single_cluster, tiles
from spinsweep.models.spins.couplings import Couplings, aligned_rows
from spinsweep.models.spins.kinds import Kind, TileMove

SWEEPS_PER_CLUSTER_PASS = 16
SWEEPS_PER_HOUDAYER = 8


class TileChains(Chains):
    """Chains that a kernel moves 32 at a time. A sweep visits so many `links`."""

    def __init__(
        self, kind: Kind, links: int, move: TileMove, states: Array, rng: np.random.Generator
    ) -> None:
        self._kind, self._move, self._shape, self._elapsed = kind, move, states.shape, 0
        count, sites = ceil_div(len(states), FLOAT_LANES), states.shape[1]
        self.stride = max(1, 2**26 // (count * (links + 16 * sites)))
        rows = dense.ROW * ceil_div(sites + 1, dense.ROW)
        self.tiles = aligned_rows(kind.ghost.dtype.type, count, rows, len(kind.ghost))
        self.tiles[:, sites:] = kind.ghost[:, None]
        self._generator = random.new_state(rng)
        self.load(states)

    def advance(self, sweeps: int) -> None:
        self._move(self.tiles, self._generator, (self._elapsed, self._elapsed + sweeps))
        self._elapsed += sweeps

    def apply(self, move: TileMove) -> None:
        """One sweep of another move."""
        move(self.tiles, self._generator, (1, 2))

    def states(self) -> Array:
        count, sites = self._shape
        by_site = np.empty((sites, len(self.tiles) * FLOAT_LANES), self._kind.dtype)
        tiles.read_states(self._kind.form, self.tiles, by_site)
        return by_site[:, :count].T

    def load(self, states: Array) -> None:
        by_site = np.ascontiguousarray(states.T, self._kind.dtype)
        tiles.write_states(self._kind.form, by_site, self.tiles)


def swendsen_wang(kind: Kind, couplings: Couplings, T: float, chains: int) -> TileMove:
    form, links = kind.cluster_form(couplings), couplings.earlier_links(chains)
    return partial(clusters.swendsen_wang, form, links, couplings.beta(T), chains)


class WolffChains(Chains):
    """A sweep flips one cluster."""

    def __init__(
        self, kind: Kind, couplings: Couplings, T: float, states: Array, rng: np.random.Generator
    ) -> None:
        self._kind, self._links = kind, couplings.links(len(states))
        self.stride = max(1, 2**26 // (len(states) * (couplings.terms.size + 100)))
        self._arguments = float(kind.along_field), couplings.beta(T), random.new_state(rng)
        self.load(states)

    def advance(self, sweeps: int) -> None:
        single_cluster.flip_clusters(
            self._kind.mirror, self._links, self._values, *self._arguments, sweeps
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


class Hybrid(Interleaved):
    """That other move works on the same tiles."""

    def __init__(self, local: TileChains, move: TileMove) -> None:
        super().__init__(local, SWEEPS_PER_CLUSTER_PASS)
        self._apply = partial(local.apply, move)

    def _between(self) -> None:
        self._apply()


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
