"""The kinds of spin. A state holds ±1 as int8, a color or an hour as uint8, or radians as float32.

Methods take states as (site, chain), and those that measure take them in their `measurable` form.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from spinsweep.base.arrays import FLOAT_LANES, Array, ceil_div
from spinsweep.kernels import clusters, dense, single_cluster, spins, sums, tiles
from spinsweep.models.spins.couplings import Couplings, aligned_rows

TileMove = Callable[[Array, Array, tiles.Span], None]  # takes the tiles and a generator


class Local(NamedTuple):
    """The setting of single-site moves."""

    method: str
    T: float
    warmth: float  # T over a site's typical field
    couplings: Couplings
    order: Array
    grid: tiles.Grid | None
    chains: int

    def sweep(self, rule: Any, grid: tiles.Grid | None = None) -> TileMove:
        couplings = self.couplings
        graph = grid or couplings.links(self.chains)
        beta = couplings.beta(self.T, couplings.only_coupling if grid else None)
        return partial(spins.sweep, rule, graph, self.order, beta)


class Kind(ABC):
    dtype: Any
    form: Any  # of a tile
    ghost: Array  # its components there
    mirror: Any  # for Wolff's move
    along_field: float = 0  # the value that a positive field favors
    unit: float = 1  # of the values in Wolff's move

    @abstractmethod
    def sweep(self, local: Local) -> TileMove: ...

    def cluster_form(self, couplings: Couplings) -> Any:
        return self.form

    @abstractmethod
    def random(self, rng: np.random.Generator, shape: tuple[int, int]) -> Array: ...

    @abstractmethod
    def ordered(self, against: Array) -> Array:
        """A state along a positive field, except at the marked sites."""

    @abstractmethod
    def energy(self, states: Array, couplings: Couplings) -> Array: ...

    @abstractmethod
    def vectors(self, states: Array, labels: Array, count: int) -> Array:
        """(label, component, chain): the sums of the spins as unit vectors."""

    @abstractmethod
    def similarity(self, left: Array, right: Array, couplings: Couplings) -> Array: ...

    @abstractmethod
    def symmetrize(self, states: Array, in_field: bool, rng: np.random.Generator) -> Array: ...

    def field_table(self) -> Array:
        """-H / h of a site, for each value. Angles have no tables."""
        raise NotImplementedError

    def bond_table(self, order: int) -> Array:
        """-H / J of a term of so many sites."""
        raise NotImplementedError

    def measurable(self, states: Array) -> Any:
        return states

    def order(self, total: Array) -> Array:
        """The magnetization, from the (component, chain) mean of the vectors."""
        return np.sqrt((total**2).sum(axis=0))

    def aligned(self, total: Array) -> Array:
        return total[0]

    def encode(self, states: Array) -> Array:
        """(chain, site) states as rows of bytes."""
        return np.ascontiguousarray(states).view(np.uint8)


def _bond_sum(of: Any, couplings: Couplings) -> Array:
    chains = of[0].shape[1]
    return sums.term_sum(of, chains, couplings.terms, couplings.weights_for(chains))


def _field_sum(values: Array, couplings: Couplings) -> Array | float:
    return np.einsum("s,sc->c", couplings.field, values) if couplings.field.any() else 0.0


class IsingSpins(Kind):
    dtype, form, ghost = np.int8, tiles.Signs(0), np.ones(1, np.float32)
    mirror, along_field = single_cluster.Flip(0), 1

    def __init__(self, symmetric: bool) -> None:
        self._symmetric = symmetric

    def sweep(self, local: Local) -> TileMove:
        couplings, heat_bath = local.couplings, local.method == "heat_bath"
        if tables := couplings.tables:
            keys = aligned_rows(
                np.int16, ceil_div(local.chains, FLOAT_LANES), tables.fields.shape[1]
            )
            rows = aligned_rows(np.float32, dense.BATCH + dense.GROUP)
            room = dense.Room(keys, rows[: dense.BATCH], rows[dense.BATCH :])
            return partial(dense.sweep, tables, heat_bath, room, couplings.beta(local.T))
        return local.sweep(spins.Flip(heat_bath, (0,) * (couplings.terms.shape[1] - 1)))

    def random(self, rng: np.random.Generator, shape: tuple[int, int]) -> Array:
        return 2 * rng.integers(2, size=shape, dtype=np.int8) - 1

    def ordered(self, against: Array) -> Array:
        return 1 - 2 * against.astype(np.int8)

    def field_table(self) -> Array:
        return np.array([-1.0, 1.0])

    def bond_table(self, order: int) -> Array:
        return (2.0 * np.indices((2,) * order) - 1).prod(axis=0)

    def energy(self, states: Array, couplings: Couplings) -> Array:
        lowest = -np.repeat(couplings.totals, states.shape[1] // len(couplings.totals))
        return lowest + 2 * _bond_sum(sums.Odd(states), couplings) - _field_sum(states, couplings)

    def vectors(self, states: Array, labels: Array, count: int) -> Array:
        return sums.label_sums(states, labels, count)[:, None]

    def order(self, total: Array) -> Array:
        return total[0]

    def similarity(self, left: Array, right: Array, couplings: Couplings) -> Array:
        overlap = (left * right).mean(axis=0)
        return np.abs(overlap) if self._symmetric else overlap

    def symmetrize(self, states: Array, in_field: bool, rng: np.random.Generator) -> Array:
        return states * self.random(rng, (1, states.shape[1])) if self._symmetric else states

    def encode(self, states: Array) -> Array:
        return np.packbits(states > 0, axis=1)


def _digits(chances: Array) -> Array:
    """In base 2¹⁶, along a new first axis."""
    digits = []
    for _ in range(spins.DIGITS):
        digits.append(np.minimum(np.floor(chances * 2**16), 2**16 - 1))
        chances = chances * 2**16 - digits[-1]
    return np.array(digits, np.uint16)


class PottsSpins(Kind):
    dtype, ghost = np.uint8, np.array([2**16 - 1], np.uint16)

    def __init__(self, q: int) -> None:
        self.q, self.form, self.mirror = q, tiles.Colors(q), single_cluster.Exchange(q)

    def sweep(self, local: Local) -> TileMove:
        if local.method == "heat_bath":
            return local.sweep(spins.DrawColor(aligned_rows(np.float32, self.q)))
        if not local.grid:
            return local.sweep(spins.Recolor(self.q))
        J, h = local.couplings.only_coupling, local.couplings.field[0]
        cost = abs(J) * (np.arange(2 * spins.LEVEL) - spins.LEVEL) + np.array([[0], [-h], [h]])
        with np.errstate(over="ignore"):
            chances = np.exp(np.maximum(0, cost) / -local.T)
        rule = spins.CountedRecolor(self.q, 1 if J > 0 else -1, bool(h), _digits(chances))
        return local.sweep(rule, local.grid)

    def cluster_form(self, couplings: Couplings) -> Any:
        return clusters.FreeColors(self.q) if couplings.weights.min() >= 0 else self.form

    def random(self, rng: np.random.Generator, shape: tuple[int, int]) -> Array:
        return rng.integers(self.q, size=shape, dtype=np.uint8)

    def ordered(self, against: Array) -> Array:
        return against.astype(np.uint8)

    def field_table(self) -> Array:
        return np.eye(self.q)[0]

    def bond_table(self, order: int) -> Array:
        return np.eye(self.q)

    def energy(self, states: Array, couplings: Couplings) -> Array:
        in_field = _field_sum(states == 0, couplings) if couplings.field.any() else 0
        return -_bond_sum(sums.Match(states), couplings) - in_field

    def vectors(self, states: Array, labels: Array, count: int) -> Array:
        """The corners of a simplex, in q dimensions."""
        counts = sums.color_counts(states, labels, count, self.q)
        return (self.q * counts.astype(float) - counts.sum(axis=1, keepdims=True)) / math.sqrt(
            self.q * (self.q - 1)
        )

    def order(self, total: Array) -> Array:
        return total.max(axis=0) * math.sqrt(self.q / (self.q - 1))

    def aligned(self, total: Array) -> Array:
        return self.order(total[:1])

    def similarity(self, left: Array, right: Array, couplings: Couplings) -> Array:
        """The share of bonds that both satisfy or both break, whatever the colors are called."""
        return sums.count_same_bonds(left, right, couplings.terms) / len(couplings.terms)

    def symmetrize(self, states: Array, in_field: bool, rng: np.random.Generator) -> Array:
        names = np.repeat(np.arange(self.q, dtype=np.uint8)[None], states.shape[1], axis=0)
        names[:, int(in_field) :] = rng.permuted(names[:, int(in_field) :], axis=1)
        return sums.translate(states, names)


class PlanarSpins(Kind):
    period: float  # of a state's values

    @abstractmethod
    def measurable(self, states: Array) -> sums.Angles | sums.Components: ...

    def bond_sum(self, states: Any, couplings: Couplings) -> Array:
        return _bond_sum(states, couplings)

    def energy(self, states: Array, couplings: Couplings) -> Array:
        energy, field = -_bond_sum(states, couplings), couplings.field
        if field.any():
            energy -= sums.arrow_sums(states, field, np.zeros(len(field), np.uint8), 1)[0, 0]
        return energy

    def vectors(self, states: Array, labels: Array, count: int) -> Array:
        return sums.arrow_sums(states, np.ones(len(labels)), labels, count)

    def similarity(self, left: Array, right: Array, couplings: Couplings) -> Array:
        """The norm of the 2 × 2 overlap, which no turn or mirror changes."""
        return np.sqrt(np.square(sums.arrow_overlaps(left, right)).sum(axis=0)) / couplings.sites

    def _turned(self, states: Array, in_field: bool, rng: np.random.Generator) -> Array:
        """Each column under a random symmetry, not yet wrapped into the period."""
        sign = rng.choice(np.array([-1, 1], np.int16), states.shape[1])
        return states * sign + (0 if in_field else self.random(rng, (1, states.shape[1])))

    @staticmethod
    def reach(warmth: float) -> float:
        """The largest step, in turns, with which about half of the proposals succeed."""
        return min(0.5, 0.5 * math.sqrt(warmth))


class ClockSpins(PlanarSpins):
    dtype, ghost = np.uint8, np.zeros(3, np.float32)

    def __init__(self, q: int) -> None:
        self.period = self.q = q
        self.mirror, angles = single_cluster.Reflection(q), 2 * np.pi * np.arange(q) / q
        self._cos, self._sin = np.cos(angles).round(15), np.sin(angles).round(15)
        self.form = tiles.Hands(q, aligned_rows(np.float32, 2, width=tiles.HOURS))
        self.form.circle[:, :q] = self._cos, self._sin

    def sweep(self, local: Local) -> TileMove:
        steps = max(1, min(self.q // 2, round(self.q * self.reach(local.warmth))))
        if local.method == "heat_bath":
            scores = aligned_rows(np.float32, self.q)
            return local.sweep(spins.DrawHour(self.form, scores), local.grid)
        return local.sweep(spins.Tick(self.form, steps), local.grid)

    def random(self, rng: np.random.Generator, shape: tuple[int, int]) -> Array:
        return rng.integers(self.q, size=shape, dtype=np.uint8)

    def ordered(self, against: Array) -> Array:
        return (against * (self.q // 2)).astype(np.uint8)

    def field_table(self) -> Array:
        return self._cos

    def bond_table(self, order: int) -> Array:
        return self._cos[np.subtract.outer(range(self.q), range(self.q))]

    def measurable(self, states: Array) -> sums.Components:
        return sums.Components(
            *(sums.translate(states, part[None]) for part in (self._cos, self._sin))
        )

    def symmetrize(self, states: Array, in_field: bool, rng: np.random.Generator) -> Array:
        hours = np.broadcast_to(np.arange(self.q)[:, None], (self.q, states.shape[1]))
        names = self._turned(hours, in_field, rng) % self.q
        return sums.translate(states, names.T.astype(np.uint8, order="C"))


class XYSpins(PlanarSpins):
    dtype, form, ghost = np.float32, tiles.Arrows(0), np.zeros(2, np.float32)
    mirror = single_cluster.Reflection(1)
    period = unit = math.tau

    def sweep(self, local: Local) -> TileMove:
        # Steps of irrational angles reach every direction.
        reach = min(2.0, math.tan(0.9 * math.pi * self.reach(local.warmth)))
        t = (np.arange(spins.STEPS) - (spins.STEPS - 1) / 2) * (2 * reach / spins.STEPS)
        steps = (np.array([-2 * t * t, 2 * t]) / (1 + t * t)).astype(np.float32)
        return local.sweep(spins.Turn(steps, local.method != "metropolis"), local.grid)

    def random(self, rng: np.random.Generator, shape: tuple[int, int]) -> Array:
        return self.wrap(rng.random(shape, np.float32) * math.tau)

    def ordered(self, against: Array) -> Array:
        return (against * math.pi).astype(np.float32)

    def measurable(self, states: Array) -> sums.Angles | sums.Components:
        if states.dtype == np.float32:
            return sums.Angles(states)
        return sums.Components(np.cos(states), np.sin(states))

    def symmetrize(self, states: Array, in_field: bool, rng: np.random.Generator) -> Array:
        return self.wrap(self._turned(states, in_field, rng))

    def wrap(self, values: Array) -> Array:
        wrapped = (values - np.floor(values * (1 / math.tau)) * math.tau).astype(np.float32)
        return np.where((wrapped > 0) & (wrapped < math.tau), wrapped, np.float32(0))

    def encode(self, states: Array) -> Array:
        return super().encode(self.wrap(states))
