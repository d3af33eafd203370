"""Measures each realization of each point, once, and keeps the measurement."""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from pathlib import Path

import numpy as np

from spinsweep.analysis.protocol import Analysis, Measurement, Samples
from spinsweep.base import status, variables
from spinsweep.base.keeping import PREPARED
from spinsweep.base.keys import key_of
from spinsweep.base.prepared import preparation_keys
from spinsweep.base.progress import Tick
from spinsweep.pipeline.cluster import run_jobs
from spinsweep.pipeline.jobs import Job
from spinsweep.pipeline.manifest import Drawn, drawn_samples
from spinsweep.pipeline.study import Study
from spinsweep.pipeline.workers import Workers
from spinsweep.sampling.plan import VERSION
from spinsweep.store import files
from spinsweep.store.folder import Folder
from spinsweep.store.hidden import FAILED, MEASURED


def analysis_key(study: Study, name: str) -> str:
    options = study.analyses[name]
    earlier = [analysis_key(study, other) for other in options.kind.after(study.grid.first)]
    return key_of(name, options.kind.version, list(options.resolved.items()), earlier)


def _measurement_key(study: Study, name: str, analysis: str, drawn: Drawn) -> str:
    if drawn.verdict and study.analyses[name].kind.reads_samples:
        return key_of(analysis, drawn.keys, drawn.rung, list(vars(drawn.verdict).values()))
    instance = drawn.point.model.identity_at_any_temperature()
    versions = drawn.point.model.version, VERSION
    return key_of(analysis, instance, study.seed, list(drawn.realizations), versions)


def measurement_keys(study: Study, name: str, drawn: list[Drawn]) -> Iterator[str]:
    analysis = analysis_key(study, name)
    return (_measurement_key(study, name, analysis, one) for one in drawn)


def measurements(
    study: Study, name: str, drawn: list[Drawn]
) -> Iterator[tuple[tuple[int, ...], Measurement]]:
    """Each with its index along the study's sizes and then the analysis's axes."""
    cells = study.analyses[name].cells
    kind, failed = study.analyses[name].kind, _failed(study.folder)
    # An analysis that only combines takes an empty measurement for none.
    shown = (variables.status, *kind.provides) if kind.provides else ()
    hole = {v.name: status.FAILED for v in shown if v.kind == "word"}
    for one, key in zip(drawn, measurement_keys(study, name, drawn), strict=True):
        if key in failed or (one.failed and kind.reads_samples):
            found = [[hole] * len(cells)] * len(one.realizations)
        else:
            found = study.folder.load(MEASURED, key)
        for realization, variants in zip(one.realizations, found, strict=True):
            for index, measurement in zip(cells, variants, strict=True):
                yield (*one.index(realization), *index), measurement


def _measure(
    folder: Folder,
    key: str,
    drawn: Drawn,
    seed: int,
    variants: list[Analysis],
    earlier: dict[str, str],
    piece: slice,
    tick: Tick,
) -> None:
    kind, group = variants[0], drawn.realizations
    verdict = drawn.verdict if kind.reads_samples else None
    if verdict and verdict.status not in status.NUMBERS_STAND and not kind.describes_any_samples:
        words = {v.name: verdict.status for v in kind.provides if v.kind == "word"}
        folder.save(MEASURED, key, [[words] * len(variants)] * len(group))
        return
    before = {name: folder.load(MEASURED, other) for name, other in earlier.items()}
    read, found = cache(partial(drawn.read, folder)), []
    for row, realization in enumerate(group):
        measured = {name: values[row][0] for name, values in before.items()}
        model = drawn.point.model
        samples = Samples(model, seed, realization, verdict, measured, read, row, tick, piece)
        found.append([variant.measure(samples) for variant in variants])
        if verdict and not verdict.errors_hold:
            found[-1] = [
                {k: v for k, v in one.items() if not k.endswith("_err")} for one in found[-1]
            ]
    folder.save(MEASURED, key, found)


def _join(
    folder: Folder, key: str, pieces: list[str], variants: list[Analysis], tick: Tick
) -> None:
    if folder.has(MEASURED, key):  # a worker died after it had joined and removed the pieces
        return
    parts = [folder.load(MEASURED, piece) for piece in pieces]
    joined = [
        [variant.join([part[row][k] for part in parts]) for k, variant in enumerate(variants)]
        for row in range(len(parts[0]))
    ]
    folder.save(MEASURED, key, joined)
    for piece in pieces:
        files.remove(folder.stored(MEASURED, piece))


def _failed(folder: Folder) -> set[str]:
    """A worker that was given up on may have got there after all."""
    keys = folder.keys(FAILED)
    return {key for key in keys if not folder.has(MEASURED, key) and not folder.has(PREPARED, key)}


def measure_study(study: Study, name: str, workers: Workers) -> str:
    kind, variants = study.analyses[name].kind, list(study.analyses[name].cells.values())
    folder, drawn, label = study.folder, drawn_samples(study), f"{study.name}: {name}"
    before = {other: analysis_key(study, other) for other in kind.after(study.grid.first)}
    stored, failed, jobs, joins, points = folder.keys(MEASURED), _failed(folder), {}, {}, set()

    def passes_on_failure(key: str, needed: Iterable[str]) -> bool:
        for other in failed.intersection(needed):
            folder.commit(folder.stored(FAILED, key), folder.stored(FAILED, other).read_bytes())
            return True
        return False

    for one, key in zip(drawn, measurement_keys(study, name, drawn), strict=True):
        if key in stored or (one.failed and kind.reads_samples):
            continue
        earlier = {other: _measurement_key(study, other, before[other], one) for other in before}
        prepared = preparation_keys(one.point.model, study.seed, one.realizations)
        if passes_on_failure(key, [*earlier.values(), *prepared]):
            continue
        point, place = one.point, study.describe(one.point.index)
        count = kind.piece_count(point.model, point.recipe.samples)
        pieces = [key_of(key, k, count) for k in range(count)] if count > 1 else [key]
        seconds = kind.seconds(point.model, point.recipe.samples, variants) * len(one.realizations)
        for k, piece in enumerate(pieces):
            if piece not in stored:
                share = slice(k, None, count)
                work = partial(_measure, folder, piece, one, study.seed, variants, earlier, share)
                jobs[piece] = Job(piece, place, seconds / count, work)
        if count > 1:
            joins[key] = (
                pieces,
                Job(key, place, 0.01 * count, partial(_join, folder, key, pieces, variants)),
            )
        points.add(point.index)
    run_jobs(workers, folder, label, list(jobs.values()))
    failed = _failed(folder)
    whole = [job for pieces, job in joins.values() if not passes_on_failure(job.key, pieces)]
    run_jobs(workers, folder, label, whole)
    if kind.details_store:
        sharing = sharing_store(study, name)
        with study.folder.publishing(kind.details_store) as built:
            path = built / f"{kind.details_store}.zarr"
            _write_details(path, study, sharing[: sharing.index(name) + 1], drawn)
    return f"measured {name} at {len(points)} of {len(study.points)} points"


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
    if "r" in lengths:
        coords["bits"] = study.layout().attribute("bit_count")
    with datasets.building(path):
        datasets.write_dataset(path, xr.Dataset(coords=coords, attrs=study.attributes(names)))
        for name, grid in zip(names, grids, strict=True):
            arrays = {}
            for variable in grid.kind.details:
                trailing = {dim: lengths[dim] for dim in variable.dims}
                sizes = {**study.sizes, **dict(zip(grid.axes, grid.shape, strict=True)), **trailing}
                chunk = list(trailing.values())
                arrays[variable.name] = datasets.ChunkedArray(
                    path, variable, sizes, chunk, variable.dtype
                )
            for index, found in measurements(study, name, drawn):
                for key in arrays.keys() & found.keys():
                    arrays[key].write(index, found[key])
