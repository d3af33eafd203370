"""A study: its points, and the units of work that sample them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version
from typing import Any

from spinsweep.analysis.protocol import Analysis, Layout
from spinsweep.base.errors import InputError, at
from spinsweep.base.model import BITS, Model
from spinsweep.pipeline.axes import Grid
from spinsweep.sampling.settings import LADDERS, Recipe, Sampling, make_recipe
from spinsweep.store.folder import Folder

PACKAGES = "spinsweep", "numpy", "numba", "scipy", "xarray", "zarr", "dask", "snakemake"


@dataclass(frozen=True)
class Point:
    index: tuple[int, ...]
    model: Model
    recipe: Recipe


@dataclass(frozen=True)
class Study:
    name: str
    grid: Grid[Model]
    entries: list[dict[str, Any]]  # the `points` of a grid that is no rectangle
    sampling: Sampling
    analyses: dict[str, Grid[Analysis]]
    seed: int
    folder: Folder

    def each_point(self) -> Iterator[Point]:
        """The points that can exist, each checked as it comes."""
        cells = iter(self.grid)
        while True:
            with at("params"):
                index, model = next(cells, ((), None))
                if model is None:
                    return
                if model.temperature is None and self.draws_samples:
                    raise InputError("this must be given", "T")
                if (model.disorder is None) != (self.grid.first.disorder is None):
                    raise InputError("points with and without disorder need a study each")
            with at("sampling"):
                recipe = make_recipe(model, self.sampling)
            for name, options in self.analyses.items():
                if lacking := options.kind.needs - model.offers:
                    needed = ", ".join(sorted(lacking))
                    problem = f"this needs {needed}, which the {model.name} model lacks"
                    problem += ", so it has no Hamming distance" * (BITS in lacking)
                    raise InputError(problem, "analyses", name)
            yield Point(index, model, recipe)

    @property
    def draws_samples(self) -> bool:
        """Without a temperature, a study can still measure its instances."""
        reads = [grid.kind.reads_samples for grid in self.analyses.values()]
        return self.grid.first.temperature is not None or any(reads) or not reads

    @property
    def is_given(self) -> bool:
        """Whether its samples are a user's, which no setting bears on."""
        return self.grid.first.given_samples is not None

    @cached_property
    def realizations(self) -> int:
        return make_recipe(self.grid.first, self.sampling).realizations

    @cached_property
    def points(self) -> list[Point]:
        return list(self.each_point())

    def ladders(self) -> list[list[Point]]:
        """Points that share their chains, in the order in which the chains visit them."""
        if self.sampling.protocol not in LADDERS:
            return [[point] for point in self.points]
        hot = [key in self.grid.kind.temperature_parameters for key in self.grid.axes].index(True)
        found: dict[tuple[int, ...], list[Point]] = {}
        for point in reversed(self.points):
            found.setdefault(point.index[:hot] + point.index[hot + 1 :], []).append(point)
        return list(found.values())

    @cached_property
    def sizes(self) -> dict[str, int]:
        """The dimensions along which samples are drawn."""
        sizes = dict(zip(self.grid.axes, self.grid.shape, strict=True))
        if self.grid.first.disorder:
            sizes["realization"] = self.realizations
        return sizes

    def layout(self) -> Layout:
        sizes = dict(zip(self.grid.axes, self.grid.shape, strict=True))
        return Layout(
            self.grid.kind,
            sizes,
            {point.index: point.model for point in self.points},
            self.realizations,
        )

    def describe(self, index: tuple[int, ...]) -> str:
        labels = self.grid.labels(index[: len(self.grid.axes)])
        return ", ".join(f"{key} = {value}" for key, value in labels.items()) or "the only point"

    @property
    def resolved(self) -> dict[str, Any]:
        settings = {"protocol": None} if self.is_given else self.sampling.model_dump()
        return {
            "model": self.grid.kind.name,
            "params": self.grid.fixed if self.entries else self.grid.resolved,
            **({"points": self.entries} if self.entries else {}),
            "sampling": {
                key: "auto" if value is None else value for key, value in settings.items()
            },
            "analyses": {name: options.resolved for name, options in self.analyses.items()},
        }

    def coordinates(self, analyses: Sequence[str]) -> dict[str, Any]:
        """Axes, and fixed values as scalars, for a Dataset that holds these analyses."""
        coords = self.grid.resolved
        if "realization" in self.sizes:
            coords["realization"] = list(range(self.sizes["realization"]))
        for name in analyses:
            options = self.analyses[name]
            coords |= options.resolved if options.kind.provides else options.axes
        return coords

    def attributes(self, analyses: Sequence[str] | None = None) -> dict[str, Any]:
        """What a result needs to be reproduced, if it depends on these analyses, or on all."""
        resolved = self.resolved
        if analyses is not None:
            resolved["analyses"] = {name: resolved["analyses"][name] for name in analyses}
        model = self.grid.kind
        return {
            "study": self.name,
            "model": model.name,
            "seed": self.seed,
            "config": resolved,
            "files": self.grid.digests,
            **model.file_attributes(self.grid.files),
            "parameters": self.grid.resolved,
            "realizations": self.realizations,
            "conventions": f"{model.__doc__} k_B = 1. x_err is the standard error of x.",
            "encoding": model.encoding,
            "versions": package_versions(),
        }


@cache
def package_versions() -> dict[str, str]:
    return {package: version(package) for package in PACKAGES}
