"""The Ising model's Markov chains: each sets up the tables of a kernel and calls it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from spinsweep.base.arrays import (
    VECTOR_BITS,
    Array,
    aligned_zeros,
    pack_words,
    unpack_spins,
    unpack_words,
)
from spinsweep.base.lattices import Lattice
from spinsweep.base.model import Chains
from spinsweep.base.vector import LANES
from spinsweep.kernels import flood, local, packed, random
from spinsweep.kernels.swendsen_wang import swendsen_wang
from spinsweep.kernels.wolff import wolff
from spinsweep.models.ising.layout import layout
from spinsweep.models.spins.chains import SWEEPS_PER_HOUDAYER, Houdayer, Interleaved, WithMove

STRAGGLERS = VECTOR_BITS // 8
Acceptance = Callable[[Array], Array]  # of the energy change over T


@dataclass(frozen=True)
class System:
    graph: Lattice
    everywhere: Array  # one state with every spin up
    J: float
    h: float
    T: float
    frustrated: bool
    critical: float | None  # T_c at h = 0
    signs: Array | None  # of a glass: for each bond, a vector with a bit set where J < 0

    @property
    def antiferro(self) -> np.uint64:
        return np.uint64(2**64 - 1 if self.J < 0 and self.signs is None else 0)

    @property
    def sweeps_per_flood(self) -> int:
        """Near T_c, nearly all of the mixing comes from the clusters."""
        distance = abs(self.T / self.critical - 1) if self.critical and not self.frustrated else 1
        return 2 if distance < 0.05 else 4 if distance < 0.2 else 8

    def signs_of(self, bonds: Array) -> Array:
        """A vector for each of these bonds, none set for -1; or else one vector for all."""
        if self.signs is None:
            return np.full((1, LANES), self.antiferro)
        found = aligned_zeros(bonds.size, LANES)
        found[bonds.ravel() >= 0] = self.signs[bonds[bonds >= 0]]
        return found

    def freezing(self, strength: float) -> Array:
        """The threshold at which a satisfied bond joins a cluster."""
        return random.thresholds(-math.expm1(-2 * abs(strength) / self.T))


def metropolis(cost: Array) -> Array:
    return np.exp(np.minimum(0, -cost))


def cautious_metropolis(cost: Array) -> Array:
    """No move within ln 2 of free is sure.

    In a fixed order, sure moves both ways cycle for ever: on a chain, on small lattices, and
    everywhere as T grows. Scaling a move and its reverse alike keeps detailed balance.
    """
    return metropolis(cost) * np.exp(np.minimum(0, np.abs(cost) - math.log(2)))


def heat_bath(cost: Array) -> Array:
    return np.exp(-np.logaddexp(0, cost))


class LocalChains(Chains):
    """Sweeps of single-spin moves, on up to 512 chains at once. `whole` rules out strips."""

    def __init__(
        self,
        system: System,
        states: Array,
        rng: np.random.Generator,
        rules: tuple[Acceptance, Acceptance] = (cautious_metropolis, metropolis),
        whole: bool = False,
    ) -> None:
        graph, glass, self._count = system.graph, system.signs is not None, len(states)
        self._layout = layout(graph, VECTOR_BITS if whole or glass else len(states))
        route, self.planes = self._layout.route, self._layout.new_planes()
        self.stride = max(1, 2**24 // len(route.visits))
        self.load(states)

        coordination = graph.cell.coordination
        missing, spin, counted = np.ix_(
            np.arange(coordination + 1),
            np.array([-1, 1] if system.h else [0]),
            np.arange(coordination + 1),
        )
        # A site is its own missing neighbor, which an antiferromagnet counts as unsatisfied.
        unsatisfied = counted - missing * bool(system.antiferro)
        change = (
            2 * abs(system.J) * (coordination - missing - 2 * unsatisfied) + 2 * system.h * spin
        )
        with np.errstate(over="ignore"):
            cost = np.clip(change / system.T, -1e3, 1e3)
        # Sure moves mix several times faster, unless nearly all are sure.
        hot = 4 * abs(system.J) < math.log(2) * system.T
        chance = np.stack([rules[0](cost), rules[0 if hot else 1](cost)])
        used = chance[:, np.flatnonzero(np.bincount(route.visits[:, 1]))]
        levels = 1 + int(np.flatnonzero((used < 1).any(axis=(0, 1, 2))).max())
        coin = not system.h and bool((used[..., levels - 1].T == [0.5, 1]).all())
        if coin:  # so that each threshold starts with a 0
            chance = np.minimum(chance, np.nextafter(0.5, 0))
        self._elapsed, self._sweep = (
            0,
            partial(
                local.sweeper(coordination, levels, bool(system.h), glass, coin),
                self.planes,
                route,
                random.thresholds(chance[..., :levels]).reshape(2, -1),
                system.signs_of(
                    graph.neighbor_bonds[graph.visiting_order] if glass else route.visits
                ),
                np.stack([random.new_state(rng) for _ in range(2)]),
            ),
        )

    def advance(self, sweeps: int) -> None:
        self._sweep((self._elapsed, self._elapsed + sweeps))
        self._elapsed += sweeps

    def states(self) -> Array:
        return self.as_states(self.planes)

    def load(self, states: Array) -> None:
        self._layout.load(states, self.planes)

    def as_states(self, planes: Array) -> Array:
        return self._layout.states(planes, self._count)


@lru_cache(maxsize=8)
def _flooding_order(graph: Lattice) -> Array:
    return flood.quickest_order(graph.bonds, graph.sites)


class HybridChains(Interleaved):
    """Metropolis sweeps for the short scales, and every few sweeps a cluster flip for the long."""

    def __init__(
        self, system: System, states: Array, rng: np.random.Generator, every: int | None = None
    ) -> None:
        self._sweeps = LocalChains(system, states, rng, whole=True)
        super().__init__(self._sweeps, every or system.sweeps_per_flood)
        self._system, self._rng, self._planes = system, rng, self._sweeps.planes
        order = _flooding_order(system.graph)
        self._bonds, self._signs = system.graph.bonds[order], system.signs_of(order)
        self._threshold = system.freezing(system.J)
        self._generators = np.stack([random.new_state(rng) for _ in range(2)])
        self._active = aligned_zeros(len(self._bonds), LANES)
        self._cluster = aligned_zeros(*self._planes.shape)

    def _between(self) -> None:
        self._flip_clusters(self._elapsed // self._every)
        if self._system.frustrated and self._system.signs is None:
            self._turn_lattice()

    def _turn_lattice(self) -> None:
        """Shift and mirror random chains.

        Clusters neither swap the sublattices of a frustrated order nor move the seams of an odd L.
        """
        graph = self._system.graph
        sites = self._planes[: graph.sites]
        self._blend(sites, sites[::-1])
        grid = sites.reshape(*[graph.length] * graph.cell.dimensions, -1, LANES)
        for axis in range(graph.cell.dimensions):
            if graph.periodic:
                self._blend(grid, np.roll(grid, self._rng.integers(graph.length), axis))
            if len(graph.cell.bonds) == graph.cell.dimensions:  # each runs along an axis
                self._blend(grid, np.flip(grid, axis))

    def _blend(self, grid: Array, moved: Array) -> None:
        grid ^= (grid ^ moved) & self._rng.bit_generator.random_raw(LANES)

    def _flip_clusters(self, turn: int) -> None:
        system, sites = self._system, self._system.graph.sites
        # Few seeds turn the largest clusters against each other, and many the small ones.
        scales = max(1, (sites.bit_length() - 5) // 2)
        seeds = self._rng.integers(sites, size=2 * 4 ** (turn % scales))
        flood.freeze_bonds(
            self._planes, self._bonds, self._threshold, self._signs, self._generators, self._active
        )
        flood.fill(self._bonds, self._active, seeds, self._generators[0], self._cluster, STRAGGLERS)
        if system.h:
            size, up = (
                packed.count_masked(self._sweeps.as_states(planes), system.everywhere)[0]
                for planes in (self._cluster, self._cluster & self._planes)
            )
            accepted = np.zeros(VECTOR_BITS, bool)
            heat = system.T * self._rng.standard_exponential(len(size))
            accepted[: len(size)] = 2 * system.h * (2 * up - size) <= heat
            self._cluster &= pack_words(accepted.reshape(64, LANES).T.copy()).ravel()
        self._planes ^= self._cluster


class SwendsenWangChains(Chains):
    """A sweep flips each cluster with probability one half."""

    def __init__(self, system: System, states: Array, rng: np.random.Generator) -> None:
        self.stride = max(1, 2**27 // (len(states) * (system.graph.sites + 100)))
        self._states = states.copy()
        self._arguments = (
            system.everywhere[0], *system.graph.shifts[:2],
            system.freezing(system.J), system.antiferro,
            system.freezing(system.h), int(np.sign(system.h)),
            random.new_state(rng),
        )  # fmt: skip

    def advance(self, sweeps: int) -> None:
        swendsen_wang(self._states, *self._arguments, sweeps)

    def states(self) -> Array:
        return self._states.copy()

    def load(self, states: Array) -> None:
        self._states[:] = states


class WolffChains(Chains):
    """A sweep flips one cluster. A budget of flipped spins instead would bias the samples."""

    def __init__(self, system: System, states: Array, rng: np.random.Generator) -> None:
        self.stride = max(1, 2**27 // (len(states) * (system.graph.sites + 100)))
        self._graph, self._rng = system.graph, rng
        self._spins = unpack_words(states, system.graph.sites)
        self._arguments = (
            system.freezing(system.J), int(system.J < 0),
            system.freezing(system.h), int(np.sign(system.h)),
            random.new_state(rng),
        )  # fmt: skip

    def advance(self, sweeps: int) -> None:
        seeds = self._rng.integers(self._graph.sites + 1, size=(len(self._spins), sweeps))
        wolff(self._spins, self._graph.neighbors, seeds, *self._arguments)

    def states(self) -> Array:
        return pack_words(self._spins)

    def load(self, states: Array) -> None:
        self._spins = unpack_words(states, self._graph.sites)


class Unpacked(Chains):
    """Chains that work on rows of ±1, for packed states."""

    def __init__(self, make: Callable[[Array], Chains], states: Array, sites: int) -> None:
        self._sites = sites
        self._chains = make(unpack_spins(states, sites))
        self.stride = self._chains.stride

    def advance(self, sweeps: int) -> None:
        self._chains.advance(sweeps)

    def states(self) -> Array:
        return pack_words(self._chains.states() > 0)

    def load(self, states: Array) -> None:
        self._chains.load(unpack_spins(states, self._sites))


def _with_houdayer(system: System, states: Array, rng: np.random.Generator) -> Chains:
    sweeps = LocalChains(system, states, rng)
    return WithMove(
        sweeps, SWEEPS_PER_HOUDAYER, Houdayer(system.graph.bonds, system.graph.sites, rng)
    )


BY_METHOD: dict[str, Callable[[System, Array, np.random.Generator], Chains]] = {
    "metropolis": LocalChains,
    "heat_bath": partial(LocalChains, rules=(heat_bath, heat_bath)),
    "hybrid": HybridChains,
    "flooding": partial(HybridChains, every=1),  # only as a pilot's witness
    "houdayer": _with_houdayer,
    "swendsen_wang": SwendsenWangChains,
    "wolff": WolffChains,
}
