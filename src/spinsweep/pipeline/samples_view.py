"""samples.zarr: a group per size, whose chunks are hard links to the files of the units."""

from collections import Counter
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import xarray as xr

from spinsweep.base import status, variables
from spinsweep.base.machine import usable_cores
from spinsweep.base.progress import Tick, run_threads
from spinsweep.base.variables import Variable
from spinsweep.pipeline.manifest import Drawn
from spinsweep.pipeline.study import Study
from spinsweep.sampling.verdict import verdict_variables
from spinsweep.store import datasets, units

TICK_POINTS = 200


def write_view(path: Path, study: Study, drawn: list[Drawn]) -> None:
    # An array has one shape of chunk, so points of one size may need several groups.
    groups: dict[tuple[int, ...], list[Drawn]] = {}
    for one in drawn:
        model, recipe = one.point.model, one.point.recipe
        if one.keys or one.failed:
            layout = model.sites, model.state_bytes, recipe.chunk_realizations, recipe.chunk_length
            groups.setdefault((*layout, recipe.samples), []).append(one)
    seen: Counter[int] = Counter()
    with datasets.building(path), study.folder.noting_damage():
        datasets.write_dataset(path, xr.Dataset(attrs=study.attributes(analyses=[])))
        for (sites, *_), members in groups.items():
            seen[sites] += 1
            _write_group(path, f"N{sites}" + f"_{seen[sites]}" * (seen[sites] > 1), study, members)


def _write_group(path: Path, name: str, study: Study, members: list[Drawn]) -> None:
    model, recipe, folder = members[0].point.model, members[0].point.recipe, study.folder
    used = [sorted(set(column)) for column in zip(*(m.point.index for m in members), strict=True)]
    places = [{old: new for new, old in enumerate(column)} for column in used]
    at = [tuple(place[i] for place, i in zip(places, m.point.index, strict=True)) for m in members]
    coords: dict[str, Any] = {
        dim: [values[i] for i in column]
        for (dim, values), column in zip(study.grid.axes.items(), used, strict=True)
    }
    chunk = [recipe.chunk_length]
    if model.disorder:
        coords["realization"] = list(range(recipe.realizations))
        chunk.insert(0, recipe.chunk_realizations)
    sizes = {dim: len(labels) for dim, labels in coords.items()}
    facts = verdict_arrays(study, sizes, zip(at, members, strict=True))
    words = facts["status"][1]
    facts["present"] = tuple(sizes), (words != status.INVALID) & (words != status.FAILED)
    datasets.write_dataset(path, xr.Dataset(facts, coords, {"sites": model.sites}), name)

    # By name: the variable, and the points that have it, each with its first chunk's index.
    holders: dict[str, tuple[Variable, list[tuple[tuple[int, ...], Drawn]]]] = {}
    state = [Variable("state", "stored state", model.storage)] * recipe.keep_states
    for member, index in zip(members, at, strict=True):
        if model.disorder:
            index = (*index, member.realizations.start // recipe.chunk_realizations)
        placed = index, member
        for variable in variables.chain, variables.sweep, *member.point.model.observables, *state:
            holders.setdefault(variable.name, (variable, []))[1].append(placed)

    def link(key: str, tick: Tick) -> None:
        variable, points = holders[key]
        row = {"byte": model.state_bytes} if key == "state" else {}
        shape, dtype = {**sizes, "sample": recipe.samples, **row}, units.sample_dtype(key)
        array = datasets.ChunkedArray(path / name, variable, shape, [*chunk, *row.values()], dtype)
        for number, (index, member) in enumerate(points, 1):
            for block, unit in enumerate(member.keys):
                array.link((*index, block), units.chunk_path(folder, unit, member.rung, key))
            if number % TICK_POINTS == 0:
                tick(TICK_POINTS)

    # Each array is a folder, and the file system links into several at once.
    jobs, total = [partial(link, key) for key in holders], len(holders) * len(members)
    run_threads(f"{study.name}: linking", jobs, total, min(usable_cores(), len(jobs)))


def verdict_arrays(
    study: Study, sizes: dict[str, int], drawn: Iterable[tuple[tuple[int, ...], Drawn]]
) -> dict[str, tuple[Any, ...]]:
    """The verdicts as variables of a Dataset. Where there is no point, the status is `invalid`."""
    declared = verdict_variables(study.sampling.protocol)
    arrays = {v.name: v.filled(tuple(sizes.values())) for v in declared}
    arrays["status"][...] = status.INVALID
    for index, one in drawn:
        place: Any = (*index, slice(one.realizations.start, one.realizations.stop))[: len(sizes)]
        arrays["status"][place] = status.OK
        for name, values in arrays.items() if one.verdict else ():
            values[place] = getattr(one.verdict, name)
    return {v.name: (tuple(sizes), arrays[v.name], v.attrs) for v in declared}
