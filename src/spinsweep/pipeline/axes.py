"""Values of a config as a grid: a scalar is fixed, and a list or a range is an axis."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, Generic, Self, TypeVar

import numpy as np
from pydantic import model_validator

from spinsweep.base.data import Data
from spinsweep.base.errors import Impossible, InputError, at
from spinsweep.base.model import Model
from spinsweep.base.validation import Count, Real, Validated

MOST_POINTS = 10**6
Cell = TypeVar("Cell", bound=Validated)


class Range(Validated):
    """Values from `start` to `stop`, which is included. They are computed in decimal."""

    start: Real
    stop: Real
    step: Real | None = None
    """The distance between values."""
    num: Count | None = None
    """In place of `step`: the number of values."""
    log: bool = False
    """With `num`: equal ratios in place of equal distances."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.step is None) == (self.num is None) or (self.log and self.num is None):
            raise InputError("a range is {start, stop, step} or {start, stop, num, log}")
        if self.log and min(self.start, self.stop) <= 0:
            raise InputError("a log range must start and stop above 0")
        if self.step is not None and (not self.step or (self.stop - self.start) / self.step < 0):
            raise InputError(
                f"the range is empty: no step of {self.step:g} leads from {self.start:g} "
                f"to {self.stop:g}"
            )
        if self.count > MOST_POINTS:
            raise InputError(f"the range has {self.count:.3g} values; the limit is {MOST_POINTS:,}")
        return self

    @property
    def count(self) -> int:
        start, stop, step = (
            Decimal(str(value or 0)) for value in (self.start, self.stop, self.step)
        )
        return self.num or int(min((stop - start) / step, Decimal("1e300"))) + 1

    def values(self) -> list[float]:
        start, stop, last = (
            Decimal(str(self.start)),
            Decimal(str(self.stop)),
            max(1, self.count - 1),
        )
        if self.log:
            return [float(f"{x:.12g}") for x in np.geomspace(self.start, self.stop, self.count)]
        step = Decimal(str(self.step)) if self.step else (stop - start) / last
        return [float(start + index * step) for index in range(self.count)]


@dataclass(frozen=True)
class Grid(Generic[Cell]):
    """Every combination of some axes, as the fields of a class."""

    kind: type[Cell]
    fixed: dict[str, Any]
    axes: dict[str, list[Any]]
    files: dict[str, dict[str, Data]]  # by key and file name; the name stands in the others
    chosen: frozenset[tuple[int, ...]] | None = None  # the combinations to take, if not all

    @classmethod
    def parse(cls, kind: type[Cell], given: Mapping[str, Any]) -> "Grid[Cell]":
        kind.check_keys(given)
        if issubclass(kind, Model):
            given = kind.with_files(given)
        fixed, axes = {}, {}
        files: dict[str, dict[str, Data]] = {}

        def checked(key: str, value: Any) -> Any:
            if value is None:
                raise InputError("has no value")
            value = kind.check_value(key, value)
            if value is None:  # auto
                return "auto"
            if not isinstance(value, Data):
                return value
            if value.label is None:
                raise InputError(
                    "has too many entries for a config; give the model as a file"
                    if key in kind.whole_lists
                    else "in a config a list is an axis; give an array as a .npy file or a table"
                )
            files.setdefault(key, {})[value.label] = value
            return value.label

        for key, field in kind.model_fields.items():
            if key not in given and field.is_required():
                raise InputError("this must be given", key)
            if key not in given and field.default is not None:
                fixed[key] = field.default
        for key, value in given.items():
            with at(key):
                if not (isinstance(value, list | tuple | range | np.ndarray) or _is_range(value)):
                    fixed[key] = checked(key, value)
                elif key in kind.whole_lists:
                    fixed[key] = checked(key, _items(value))
                else:
                    axes[key] = _sorted({checked(key, item) for item in _items(value)})
        in_order = {key: fixed[key] for key in kind.model_fields if key in fixed}
        return cls(kind, in_order, axes, files)

    @classmethod
    def union(cls, parts: Sequence["Grid[Cell]"], order: Sequence[str]) -> "Grid[Cell]":
        """The smallest grid that holds these, with only their combinations chosen."""
        first, fixed, axes = parts[0], {}, {}
        for part in parts:
            for key in part.resolved.keys() ^ first.resolved.keys():
                raise InputError("give this for every point or for none", key)
        for key in dict.fromkeys([*order, *first.resolved]):
            values = {v for part in parts for v in part.axes.get(key, [part.fixed.get(key)])}
            if len(values) > 1 or any(key in part.axes for part in parts):
                with at(key):
                    axes[key] = _sorted(values)
            else:
                fixed[key] = first.fixed[key]
        files: dict[str, dict[str, Data]] = {}
        for part in parts:
            for key, named in part.files.items():
                files.setdefault(key, {}).update(named)
        in_order = {key: fixed[key] for key in first.kind.model_fields if key in fixed}
        grid = cls(first.kind, in_order, axes, files)
        places = {key: {value: i for i, value in enumerate(values)} for key, values in axes.items()}
        chosen: set[tuple[int, ...]] = set()
        for part in parts:
            own = [
                [places[key][v] for v in part.axes.get(key, [part.fixed.get(key)])] for key in axes
            ]
            chosen.update(itertools.product(*own))
        return replace(grid, chosen=frozenset(chosen))

    def __post_init__(self) -> None:
        if math.prod(self.shape) > MOST_POINTS:
            raise InputError(
                f"the grid has {math.prod(self.shape):,} points, too many for memory; "
                f"the limit is {MOST_POINTS:,}"
            )

    @property
    def count(self) -> int:
        return math.prod(self.shape) if self.chosen is None else len(self.chosen)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(values) for values in self.axes.values())

    @property
    def resolved(self) -> dict[str, Any]:
        return {**self.axes, **self.fixed}

    def labels(self, index: tuple[int, ...]) -> dict[str, Any]:
        return {key: values[i] for (key, values), i in zip(self.axes.items(), index, strict=True)}

    @property
    def digests(self) -> dict[str, dict[str, str]]:
        return {
            key: {name: data.digest for name, data in named.items()}
            for key, named in self.files.items()
        }

    def some(self, count: int) -> "Grid[Cell]":
        """A fixed random choice of the combinations."""
        picks = np.random.default_rng(0).choice(self.count, count, replace=False)
        listed = sorted(self.chosen or ())
        places = (
            [listed[k] for k in picks]
            if listed
            else np.transpose(np.unravel_index(picks, self.shape)).tolist()
        )
        return replace(self, chosen=frozenset(map(tuple, places)))

    def build(self, labels: Mapping[str, Any]) -> Cell:
        """The cell with these values of the axes, which need not lie on the grid."""
        values = {**self.fixed, **labels}
        for key, named in self.files.items():  # an axis may hold words beside its files
            values[key] = named.get(values[key], values[key])
        return self.kind(**values)

    def __iter__(self) -> Iterator[tuple[tuple[int, ...], Cell]]:
        """The combinations that can exist. If none can, the reason is an error."""
        refusal, found = None, False
        for index in (
            sorted(self.chosen) if self.chosen else itertools.product(*map(range, self.shape))
        ):
            try:
                cell = self.build(self.labels(index))
            except Impossible as error:
                refusal = refusal or error
            else:
                found = True
                yield index, cell
        if refusal and not found:
            raise refusal

    @cached_property
    def first(self) -> Cell:
        """The first combination that can exist. If none can, the reason is an error."""
        return next(iter(self))[1]

    @cached_property
    def cells(self) -> dict[tuple[int, ...], Cell]:
        return dict(iter(self))


def _sorted(values: set[Any]) -> list[Any]:
    if len({isinstance(value, str) for value in values}) > 1:
        raise InputError("an axis cannot mix numbers and files")
    return sorted(values, key=lambda v: (_by_numbers(v), v) if isinstance(v, str) else v)


def _by_numbers(name: str) -> list[Any]:
    """So that layer10 follows layer9, and T2.3 follows T2.27."""
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", name)
    return [float(part) if k % 2 else part for k, part in enumerate(parts)]


def _is_range(value: Any) -> bool:
    """A mapping from numbers, such as evidence, is one value."""
    return isinstance(value, Mapping) and not (value and all(str(k).isdigit() for k in value))


def _items(given: Any) -> list[Any]:
    values: list[Any] = []
    for item in [given] if isinstance(given, Mapping) else given:
        if _is_range(item):
            Range.check_keys(item)
            values += Range(**item).values()
        else:
            values.append(item)
        if len(values) > MOST_POINTS:
            raise InputError(f"the axis has over {MOST_POINTS:,} values, which is the limit")
    if not values:
        raise InputError("the list is empty")
    return values
