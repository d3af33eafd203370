"""Measures each realization of each point, once, and keeps the measurement."""

from dataclasses import astuple
from functools import partial
from pathlib import Path

import numpy as np

from spinsweep.analysis.protocol import Analysis, Measurement, Samples
from spinsweep.base import status
from spinsweep.base.keys import key_of
from spinsweep.base.progress import Tick
from spinsweep.pipeline.cluster import Connect, Job, run_jobs
from spinsweep.pipeline.sample_stage import Drawn, drawn_samples
from spinsweep.pipeline.study import Study
from spinsweep.store.folder import Folder

MEASURED = "measured"


def analysis_key(study: Study, name: str) -> str:
    options = study.analyses[name]
    earlier = [analysis_key(study, other) for other in options.kind.after]
    return key_of(name, options.kind.version, list(options.resolved.items()), earlier)


def _measurement_key(analysis: str, drawn: Drawn) -> str:
    return key_of(analysis, drawn.keys, drawn.rung, astuple(drawn.verdict))


def measurements(study: Study, name: str, drawn: Drawn) -> dict[tuple[int, ...], Measurement]:
    """For each combination of the analysis's options."""
    found = study.folder.load(MEASURED, _measurement_key(analysis_key(study, name), drawn))
    return dict(zip(study.analyses[name].cells, found, strict=True))


def _measure(
    folder: Folder,
    key: str,
    drawn: Drawn,
    seed: int,
    variants: list[Analysis],
    earlier: dict[str, str],
    tick: Tick,
) -> None:
    verdict, kind = drawn.verdict, variants[0]
    if kind.provides and verdict.status not in status.NUMBERS_STAND:
        words = {v.name: verdict.status for v in kind.provides if v.kind == "word"}
        folder.save(MEASURED, key, [words] * len(variants))
        return
    measured = {name: folder.load(MEASURED, other)[0] for name, other in earlier.items()}
    read = partial(drawn.read, folder)
    samples = Samples(drawn.point.model, seed, drawn.realization, verdict, measured, read, tick)
    found = [variant.measure(samples) for variant in variants]
    if not verdict.errors_hold:
        found = [{name: v for name, v in one.items() if not name.endswith("_err")} for one in found]
    folder.save(MEASURED, key, found)


def measure_study(study: Study, name: str, connect: Connect) -> str:
    kind, variants = study.analyses[name].kind, list(study.analyses[name].cells.values())
    keys = {other: analysis_key(study, other) for other in (name, *kind.after)}
    stored, drawn, jobs = study.folder.keys(MEASURED), drawn_samples(study), {}
    for one in drawn:
        key = _measurement_key(keys[name], one)
        if key not in stored:
            earlier = {other: _measurement_key(keys[other], one) for other in kind.after}
            jobs[key] = Job(
                key,
                study.describe(one.index),
                kind.seconds(one.point.model, one.point.recipe.samples, variants),
                partial(_measure, study.folder, key, one, study.seed, variants, earlier),
            )
    run_jobs(connect, study.folder, f"{study.name}: {name}", list(jobs.values()))
    if kind.details_store:
        sharing = sharing_store(study, name)
        with study.folder.publishing(kind.details_store) as built:
            path = built / f"{kind.details_store}.zarr"
            _write_details(path, study, sharing[: sharing.index(name) + 1], drawn)
    return f"{name} measured {len(jobs)} of {len(drawn)}"


def sharing_store(study: Study, name: str) -> list[str]:
    """The analyses whose details lie in the same store as this one's."""
    store = study.analyses[name].kind.details_store
    return [
        other
        for other, grid in study.analyses.items()
        if store and grid.kind.details_store == store
    ]


def _write_details(path: Path, study: Study, names: list[str], drawn: list[Drawn]) -> None:
    import xarray as xr

    from spinsweep.store import datasets

    grids = [study.analyses[name] for name in names]
    lengths: dict[str, int] = {}
    for grid in grids:
        for point in study.points:
            for dim, length in grid.kind.detail_lengths(point.model).items():
                lengths[dim] = max(length, lengths.get(dim, 0))
    coords = study.coordinates(names) | {dim: np.arange(length) for dim, length in lengths.items()}
    coords["sites"] = study.layout().attribute("sites")
    attrs = study.attributes(analyses=names)
    with datasets.building(path):
        datasets.write_dataset(path, xr.Dataset(coords=coords, attrs=attrs))
        for name, grid in zip(names, grids, strict=True):
            arrays = {}
            for variable in grid.kind.details:
                trailing = {dim: lengths[dim] for dim in variable.dims}
                sizes = {**study.sizes, **dict(zip(grid.axes, grid.shape, strict=True)), **trailing}
                arrays[variable.name] = datasets.ChunkedArray(
                    path, variable, sizes, list(trailing.values()), variable.dtype
                )
            for one in drawn:
                for index, found in measurements(study, name, one).items():
                    for key in arrays.keys() & found.keys():
                        arrays[key].write((*one.index, *index), found[key])
