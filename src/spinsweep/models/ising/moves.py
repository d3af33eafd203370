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
from spinsweep.models.spins.chains import SWEEPS_PER_HOUDAYER, Houdayer, Interleaved, WithMove

SWEEPS_PER_FLOOD = 8
Acceptance = Callable[[Array], Array]  # of the energy change over T


@dataclass(frozen=True)
class System:
    graph: Lattice
    everywhere: Array  # one state with every spin up
    J: float
    h: float
    T: float
    frustrated: bool
    signs: Array | None  # of a glass: for each bond, a vector with a bit set where J < 0

    @property
    def antiferro(self) -> np.uint64:
        return np.uint64(2**64 - 1 if self.J < 0 and self.signs is None else 0)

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
    """min(1, exp(-cost)), except that no move within ln 2 of free is sure.

    In a fixed order, sure moves both ways cycle for ever: on a chain, on small lattices, and
    everywhere as T grows. Scaling a move and its reverse alike keeps detailed balance.
    """
    return np.exp(np.minimum(0, -cost) + np.minimum(0, np.abs(cost) - math.log(2)))


def heat_bath(cost: Array) -> Array:
    return np.exp(-np.logaddexp(0, cost))


@lru_cache(maxsize=8)
def _visiting_order(graph: Lattice) -> tuple[Array, Array]:
    """Rows of site, missing bonds and neighbors, and each count of missing bonds that occurs."""
    sites = np.arange(graph.sites, dtype=np.uint32)
    missing = (graph.neighbors == sites[:, None]).sum(axis=1, dtype=np.uint32)
    return np.column_stack([sites, missing, graph.neighbors])[graph.visiting_order], np.unique(
        missing
    )


class LocalChains(Chains):
    """Sweeps of single-spin moves, on 512 chains at once."""

    def __init__(
        self, system: System, states: Array, rng: np.random.Generator, acceptance: Acceptance
    ) -> None:
        graph = system.graph
        self.stride = max(1, 2**24 // graph.sites)
        self._system, self._shape = system, states.shape
        self._generator = random.new_state(rng)
        self.planes = aligned_zeros(64 * states.shape[1], LANES)
        packed.words_to_planes(states, self.planes)

        visits, occurring = _visiting_order(graph)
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
            chance = acceptance(np.clip(change / system.T, -1e3, 1e3))
        levels = 1 + int(np.flatnonzero((chance[occurring] < 1).any(axis=(0, 1))).max())
        self._table = random.thresholds(chance[:, :, :levels]).ravel()
        self._visits = visits
        glass = system.signs is not None
        self._signs = system.signs_of(
            graph.neighbor_bonds[graph.visiting_order] if glass else visits
        )
        self._sweep = local.sweeper(coordination, levels, bool(system.h), glass)

    def advance(self, sweeps: int) -> None:
        self._sweep(self.planes, self._visits, self._table, self._signs, self._generator, sweeps)

    def states(self) -> Array:
        return self.as_states(self.planes)

    def load(self, states: Array) -> None:
        packed.words_to_planes(states, self.planes)

    def as_states(self, planes: Array) -> Array:
        states = np.empty(self._shape, np.uint64)
        packed.planes_to_words(planes, states)
        return states


@lru_cache(maxsize=8)
def _bonds_by_site(graph: Lattice) -> Array:
    return np.argsort(graph.bonds[:, 0], kind="stable")


class HybridChains(Interleaved):
    """Metropolis sweeps for the short scales, and every few sweeps a cluster flip for the long."""

    def __init__(self, system: System, states: Array, rng: np.random.Generator) -> None:
        self._sweeps = LocalChains(system, states, rng, metropolis)
        super().__init__(self._sweeps, SWEEPS_PER_FLOOD)
        self._system, self._rng, self._planes = system, rng, self._sweeps.planes
        order = _bonds_by_site(system.graph)
        self._bonds, self._signs = system.graph.bonds[order], system.signs_of(order)
        self._threshold, self._generator = system.freezing(system.J), random.new_state(rng)
        self._active = aligned_zeros(len(self._bonds), LANES)
        self._cluster = aligned_zeros(*self._planes.shape)

    def _between(self) -> None:
        self._flip_clusters(self._elapsed // SWEEPS_PER_FLOOD)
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
            self._planes, self._bonds, self._threshold, self._signs, self._generator, self._active
        )
        flood.fill(
            self._bonds, self._active, seeds, self._generator, self._cluster, VECTOR_BITS // 8
        )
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
    sweeps = LocalChains(system, states, rng, metropolis)
    return WithMove(
        sweeps, SWEEPS_PER_HOUDAYER, Houdayer(system.graph.bonds, system.graph.sites, rng)
    )


BY_METHOD: dict[str, Callable[[System, Array, np.random.Generator], Chains]] = {
    "metropolis": partial(LocalChains, acceptance=metropolis),
    "heat_bath": partial(LocalChains, acceptance=heat_bath),
    "hybrid": HybridChains,
    "houdayer": _with_houdayer,
    "swendsen_wang": SwendsenWangChains,
    "wolff": WolffChains,
}
