"""A study: its points, and the units of work that sample them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import Any

from spinsweep.analysis.protocol import Analysis, Layout
from spinsweep.base.errors import InputError, at
from spinsweep.base.model import Model
from spinsweep.pipeline.axes import Grid
from spinsweep.sampling.settings import Recipe, Sampling, make_recipe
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
                if model.temperature is None:
                    raise InputError("this must be given", "T")
            with at("sampling"):
                recipe = make_recipe(model, self.sampling)
            for name, options in self.analyses.items():
                if lacking := options.kind.needs - model.offers:
                    problem = f"this needs {', '.join(sorted(lacking))}, which {model.name} lacks"
                    raise InputError(problem, "analyses", name)
            yield Point(index, model, recipe)

    @cached_property
    def points(self) -> list[Point]:
        return list(self.each_point())

    def ladders(self) -> list[list[Point]]:
        """Points that share their chains, in the order in which the chains visit them."""
        if self.sampling.protocol != "anneal":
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
        if any(point.model.disorder for point in self.points):
            sizes["realization"] = max(point.recipe.realizations for point in self.points)
        return sizes

    def layout(self) -> Layout:
        sizes = dict(zip(self.grid.axes, self.grid.shape, strict=True))
        return Layout(self.grid.kind, sizes, {point.index: point.model for point in self.points})

    def describe(self, index: tuple[int, ...]) -> str:
        labels = self.grid.labels(index[: len(self.grid.axes)])
        return ", ".join(f"{key} = {value}" for key, value in labels.items()) or "the only point"

    @property
    def resolved(self) -> dict[str, Any]:
        settings = self.sampling.model_dump()
        return {
            "model": self.grid.kind.name,
            "params": self.grid.resolved,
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
            coords |= self.analyses[name].resolved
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
            "conventions": f"{model.__doc__} k_B = 1. x_err is the standard error of x. "
            "Stored states are rows of numpy.packbits, with 1 for +1.",
            "versions": package_versions(),
        }


def package_versions() -> dict[str, str]:
    return {package: version(package) for package in PACKAGES}
