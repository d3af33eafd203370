"""Gibbs chains and exact draws. States are (chain, variable), laid out by variable."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spinsweep.base.arrays import FLOAT_LANES, Array, aligned_zeros, ceil_div
from spinsweep.base.model import Chains
from spinsweep.kernels import fields, random
from spinsweep.models.mrf.elimination import eliminate
from spinsweep.models.mrf.factors import starts_of
from spinsweep.models.mrf.field import Field
from spinsweep.models.mrf.relaxation import relaxation_sweeps

# A zero is a penalty beyond any sum of others, so that impossible states move toward possible ones.
LARGEST, FORBIDDEN = 1e20, 1e30
RUN = 32  # variables


def _rows(logs: Array, scale: float) -> Array:
    """(factor, value, others) as the kernel reads it: relative, so that float32 is enough."""
    top = logs.max(axis=1, keepdims=True)
    with np.errstate(invalid="ignore", over="ignore"):
        rows = np.where(np.isinf(logs), -FORBIDDEN, np.maximum((logs - top) / scale, -LARGEST))
    if logs.shape[1] == 2:
        rows = rows[:, 1] - rows[:, 0]
    elif logs.shape[1] > fields.MANY:
        rows = rows.swapaxes(1, 2)
    return rows.reshape(len(rows), -1)


def _merge(parts: list[tuple[Array, Array]], dtype: type) -> Array:
    """Rows, each with its variable, as one stream that is in the order of the visits."""
    owners = np.concatenate([np.empty(0, int), *(owner for owner, _ in parts)])
    counts = np.array([len(rows) for _, rows in parts], int)
    lengths = np.repeat(np.array([rows.shape[1] for _, rows in parts], int), counts)
    # Even variables and then odd ones, so that an update seldom waits for the one before it.
    turns = owners // RUN * RUN + owners % 2 * (RUN // 2) + owners % RUN // 2
    order, starts = np.argsort(turns, kind="stable"), np.empty(len(owners), int)
    starts[order] = starts_of(lengths[order])[:-1]
    stream = np.empty(lengths.sum(), dtype)
    for (_, rows), first in zip(parts, starts_of(counts), strict=False):
        if rows.size:
            places = sliding_window_view(stream, rows.shape[1], writeable=True)
            places[starts[first : first + len(rows)]] = rows
    return stream


@lru_cache(maxsize=4)
def _streams(field: Field) -> tuple[Array, Array]:
    code, tables = [], []
    degrees = field.per_variable([np.ones(len(stack.logs)) for stack in field.links]).astype(int)
    for size in np.unique(field.sizes[field.free]):
        owners = field.free[field.sizes[field.free] == size]
        own = field.own[field.first[owners, None] + np.arange(size)]
        code.append((owners, np.column_stack([owners, field.sizes[owners], degrees[owners]])))
        tables.append((owners, _rows(own[..., None], field.scale)))
    for stack in field.links:
        for place, owners in enumerate(stack.scopes.T):
            others = np.delete(stack.scopes, place, axis=1)
            described = np.stack([others, field.sizes[others]], axis=2).reshape(len(others), -1)
            code.append((owners, np.insert(described, 0, others.shape[1], axis=1)))
            tables.append((owners, _rows(stack.by_value(place), field.scale)))
    ending = np.pad(fields.POWERS, (FLOAT_LANES - len(fields.POWERS), 0))
    return _merge(code, np.uint32), np.append(_merge(tables, np.float32), ending)


def _floats(*shape: int) -> Array:
    return aligned_zeros(*shape[:-1], shape[-1] // 2).view(np.float32)


class GibbsChains(Chains):
    """A sweep draws each free variable in turn, given all others, on tiles of 32 chains."""

    share = 1.0  # of their strength that the links have

    def __init__(self, field: Field, T: float, states: Array, rng: np.random.Generator) -> None:
        self._count, tiles = len(states), ceil_div(len(states), FLOAT_LANES)
        # One more vector, so that the rows of `by_chain` fall on different sets of the cache.
        values = FLOAT_LANES * (ceil_div(field.sizes.max(), FLOAT_LANES) + 1)
        scores, by_chain = _floats(values, FLOAT_LANES), _floats(FLOAT_LANES, values)
        self._program = fields.Program(*_streams(field), scores, by_chain, _floats(2 * FLOAT_LANES))
        self.stride = max(1, 2**25 // (tiles * (len(self._program.code) + field.link_entries + 1)))
        self._tiles = _floats(tiles, len(field.sizes), FLOAT_LANES)
        self._beta = float(np.clip(field.scale / T, 1e-27, 1e30))  # a zero stays a zero
        self._field, self._T, self._generator = field, T, random.new_state(rng)
        self.load(states)

    def relaxation(self) -> float:
        return relaxation_sweeps(self._field, self._T)

    def advance(self, sweeps: int) -> None:
        fields.gibbs(self._program, self._tiles, self._beta, self.share, self._generator, sweeps)

    def states(self) -> Array:
        by_site = self._tiles.swapaxes(0, 1).astype(self._field.dtype, order="C")
        return by_site.reshape(len(by_site), -1)[:, : self._count].T

    def load(self, states: Array) -> None:
        by_site = np.pad(states.T, ((0, 0), (0, -len(states) % FLOAT_LANES)), "wrap")
        self._tiles[:] = by_site.reshape(len(by_site), -1, FLOAT_LANES).swapaxes(0, 1)


def _conditionals(field: Field, T: float) -> tuple[Array, ...]:
    done = eliminate(field, T)
    cliques = done.cliques[::-1]
    return (
        np.array([variable for clique in cliques for variable in clique], int),
        starts_of(np.array([len(clique) for clique in cliques], int)),
        field.sizes,
        np.concatenate([np.empty(0), *done.tables[::-1]], axis=None),
    )


_kept_conditionals = lru_cache(maxsize=8)(_conditionals)  # only small ones


class ExactChains(Chains):
    """Each sweep is a new, independent draw, in the reverse of the order of elimination."""

    stride = 10**15

    def __init__(self, field: Field, T: float, states: Array, rng: np.random.Generator) -> None:
        self._conditionals = (_kept_conditionals if field.is_cheap else _conditionals)(field, T)
        self._rng, self._free = rng, len(field.free)
        self.load(states)

    def advance(self, sweeps: int) -> None:
        if sweeps:
            uniforms = self._rng.random((self._free, self._values.shape[1]))
            fields.draw_in_order(*self._conditionals, uniforms, self._values)

    def states(self) -> Array:
        return self._values.copy().T

    def load(self, states: Array) -> None:
        self._values = np.array(states.T, order="C")
