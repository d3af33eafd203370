"""What an analysis must offer: it measures one realization, then combines the measurements."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from spinsweep.base.arrays import Array
from spinsweep.base.model import BITS, SPINS, Model
from spinsweep.base.progress import Tick
from spinsweep.base.validation import Validated
from spinsweep.base.variables import Variable
from spinsweep.sampling.settings import Recipe
from spinsweep.sampling.verdict import Verdict

if TYPE_CHECKING:
    import xarray as xr

Measurement = dict[str, Any]


@dataclass(frozen=True)
class Samples:
    """One realization of one point. Indexing reads an array over its samples."""

    model: Model
    seed: int
    realization: int
    verdict: Verdict | None  # None for an analysis that reads no samples
    measured: Mapping[str, Measurement]  # by the analyses that this one comes after
    read: Callable[[str], Array]  # for the whole group of realizations
    row: int  # this one's place in the group
    tick: Tick
    piece: slice = field(default_factory=lambda: slice(None))  # of the work, if it is split

    def __getitem__(self, name: str) -> Array:
        return self.read(name)[self.row]


@dataclass(frozen=True)
class Ratio:
    """An estimate that is formed from moments, after their average over realizations."""

    estimate: Callable[..., tuple[float, float]]  # of jackknife blocks and one series per moment
    moments: tuple[str, ...]


@dataclass(frozen=True)
class Layout:
    """The models of a study, along its axes."""

    model: type[Model]
    sizes: Mapping[str, int]
    cells: Mapping[tuple[int, ...], Model]
    realizations: int
    measurements: Iterable[tuple[tuple[int, ...], Measurement]] = ()  # of one analysis

    def attribute(self, name: str) -> "xr.DataArray":
        """A number of each point's model; NaN where the point is invalid."""
        import xarray as xr

        values = np.full(tuple(self.sizes.values()), np.nan)
        for index, model in self.cells.items():
            values[index] = getattr(model, name)
        return xr.DataArray(values, dims=tuple(self.sizes))


class Analysis(Validated, ABC):
    """An analysis's fields are its options. In a config, a list of values makes one an axis."""

    name: ClassVar[str]
    version: ClassVar[int] = 1  # raise it when the same samples give other numbers
    needs: ClassVar[frozenset[str]] = frozenset()  # among what a model `offers`
    provides: ClassVar[tuple[Variable, ...]] = ()  # to the summary; never measured at a bad point
    moments: ClassVar[tuple[Variable, ...]] = ()  # per realization, for `ratios`
    ratios: ClassVar[Mapping[str, Ratio]] = {}
    reads_samples: ClassVar[bool] = True  # or else only the instance, at any temperature
    describes_any_samples: ClassVar[bool] = False  # so it runs at bad points too
    has_axes: ClassVar[bool] = True
    headline: ClassVar[tuple[str, ...]] = ()  # for the report's table; by default the first
    derives: ClassVar[tuple[Variable, ...]] = ()  # to the summary, by `combine`
    details: ClassVar[tuple[Variable, ...]] = ()  # larger arrays, for `<details_store>.zarr`
    details_store: ClassVar[str] = ""
    counted: ClassVar[Variable | None] = None  # the realizations that gave its first variable

    @classmethod
    def unknown_key_problem(cls) -> str:
        return f"the {cls.name} analysis has no such option."

    @classmethod
    def after(cls, model: Model) -> tuple[str, ...]:
        """Analyses without axes, whose measurements it reads in a study of such models."""
        return ()

    @abstractmethod
    def measure(self, samples: Samples) -> Measurement:
        """Values by variable name, with `x_err` beside each estimate. What is left out is NaN."""

    @classmethod
    def piece_count(cls, model: Model, samples: int) -> int:
        """Into how many jobs one measurement is split. Each measures its `samples.piece`."""
        return 1

    def join(self, pieces: Sequence[Measurement]) -> Measurement:
        """The measurement that its pieces make together."""
        (whole,) = pieces
        return whole

    def check(self, models: Sequence[Model], recipe: Recipe) -> None:
        """Refuse a study that this cannot be done on."""

    def coordinates(self, models: Sequence[Model]) -> dict[str, Array]:
        """For the dimensions of its own that `provides` has. Shorter values are padded."""
        return {}

    def combine(self, summary: "xr.Dataset", layout: Layout) -> dict[str, "xr.DataArray"]:
        """What follows from the points together, along the axes of the study."""
        return {}

    @classmethod
    def reads_states(cls) -> bool:
        return bool(cls.needs & {BITS, SPINS})

    @classmethod
    def detail_lengths(cls, model: Model) -> dict[str, int]:
        """The most values that `details` can have along each of their dimensions."""
        return {}

    @classmethod
    def seconds(cls, model: Model, samples: int, variants: Sequence["Analysis"]) -> float:
        """A rough time to measure one realization."""
        return 1e-3 + 2e-7 * samples

    @classmethod
    def memory(cls, model: Model, samples: int) -> float:
        return 160.0 * samples


def with_errors(estimates: Mapping[str, tuple[Any, Any]]) -> Measurement:
    values = {name: value for name, (value, _) in estimates.items()}
    return values | {f"{name}_err": error for name, (_, error) in estimates.items()}
