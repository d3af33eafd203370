"""Draws the samples that a study lacks, and lays all of them out as samples.zarr."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from spinsweep.base import status, variables
from spinsweep.base.arrays import Array
from spinsweep.base.model import Model
from spinsweep.base.progress import Tick
from spinsweep.pipeline.cluster import Connect, Job, run_jobs
from spinsweep.pipeline.study import Point, Study
from spinsweep.sampling.plan import Plan, pilot_key, pilot_seconds, run_pilot
from spinsweep.sampling.units import VERDICT_VARIABLES, Unit, Verdict, judge
from spinsweep.store import units as unit_store
from spinsweep.store.folder import SAMPLES, Folder

PILOTS, INPUTS = "pilots", "inputs"


@dataclass(frozen=True)
class Drawn:
    """The stored samples of one realization of one point."""

    index: tuple[int, ...]  # along `Study.sizes`
    point: Point
    realization: int
    keys: list[str]
    rung: int
    verdict: Verdict

    def read(self, folder: Folder, name: str, blocks: int | None = None) -> Array:
        recipe = self.point.recipe
        padded = unit_store.read_array(
            folder, self.keys[:blocks], self.rung, name, recipe.chunk_length
        )
        return padded[: recipe.samples]


def pilot_keys(study: Study) -> dict[str, tuple[Point, int]]:
    return {
        pilot_key(point.model, point.recipe, study.seed, realization): (point, realization)
        for point in study.points
        if point.recipe.burn_in is None
        for realization in range(point.recipe.realizations)
    }


def planned_units(study: Study) -> Iterator[tuple[list[Point], int, list[Unit] | None]]:
    """For each ladder and realization, its units: None until its pilot has run."""
    piloted = study.folder.keys(PILOTS)
    for ladder in study.ladders():
        model, recipe = ladder[0].model, ladder[0].recipe
        models = tuple(point.model for point in ladder)
        for realization in range(recipe.realizations):
            pilot = None
            if recipe.burn_in is None:
                key = pilot_key(model, recipe, study.seed, realization)
                if key not in piloted:
                    yield ladder, realization, None
                    continue
                pilot = Plan(**study.folder.load(PILOTS, key))
            units = [
                Unit(models, recipe, study.seed, realization, b, pilot) for b in recipe.blocks()
            ]
            yield ladder, realization, units


def _store_pilot(
    folder: Folder, key: str, point: Point, seed: int, realization: int, tick: Tick
) -> None:
    folder.save(PILOTS, key, asdict(run_pilot(point.model, point.recipe, seed, realization, tick)))


def _store_unit(folder: Folder, key: str, unit: Unit, tick: Tick) -> None:
    rungs = ((asdict(plan), arrays) for plan, arrays in unit.draw(tick))
    unit_store.write_unit(folder, key, unit.recipe.chunk_length, rungs)


def sample_study(study: Study, connect: Connect) -> str:
    folder = study.folder
    for named in study.grid.files.values():  # so that results outlive a change to the file
        for data in named.values():
            if data.digest not in folder.keys(INPUTS):
                folder.save(INPUTS, data.digest, data.values)
    stored = folder.keys(PILOTS)
    pilots = [
        Job(
            key,
            study.describe(point.index),
            pilot_seconds(point.model, point.recipe),
            partial(_store_pilot, folder, key, point, study.seed, realization),
        )
        for key, (point, realization) in pilot_keys(study).items()
        if key not in stored
    ]
    run_jobs(connect, folder, f"{study.name}: pilots", pilots)

    stored, jobs, entries, sampled = folder.keys(unit_store.UNITS), {}, [], set()
    for ladder, realization, units in planned_units(study):
        assert units
        keys = [unit.key() for unit in units]
        entries.append((ladder, realization, units[0].pilot, keys))
        for key, unit in zip(keys, units, strict=True):
            if key not in stored:
                work = partial(_store_unit, folder, key, unit)
                jobs[key] = Job(key, study.describe(ladder[0].index), unit.seconds(), work)
                sampled |= {point.index for point in ladder}
    run_jobs(connect, folder, f"{study.name}: samples", list(jobs.values()))

    manifest = []
    for ladder, realization, pilot, keys in entries:
        followed = [] if pilot else [unit_store.read_plans(folder, key) for key in keys]
        for rung, point in enumerate(ladder):
            plans = [pilot] if pilot else [Plan(**records[rung]) for records in followed]
            verdict = asdict(judge(point.recipe, plans))
            manifest.append([point.index, realization, keys, rung, verdict])
    folder.save("", "manifest", sorted(manifest, key=lambda entry: entry[:2]))
    with folder.publishing("sample") as built:
        _write_view(built / SAMPLES, study, drawn_samples(study))
    return f"sampled {len(sampled)} of {len(study.points)} points"


def drawn_samples(study: Study) -> list[Drawn]:
    """What the last sample stage found or drew."""
    points = {point.index: point for point in study.points}
    disordered = "realization" in study.sizes
    return [
        Drawn((*index, *[k] * disordered), points[tuple(index)], k, keys, rung, Verdict(**verdict))
        for index, k, keys, rung, verdict in study.folder.load("", "manifest")
    ]


def has_all_units(folder: Folder) -> bool:
    if not folder.stored("manifest").exists():
        return False
    stored = folder.keys(unit_store.UNITS)
    return all(stored.issuperset(entry[2]) for entry in folder.load("", "manifest"))


def group_name(model: Model) -> str:
    return f"N{model.sites}"


def _write_view(path: Path, study: Study, drawn: list[Drawn]) -> None:
    """A group per size, whose chunks are hard links to the files of the units."""
    import xarray as xr

    from spinsweep.store import datasets

    groups: dict[str, list[Drawn]] = {}
    for one in drawn:
        groups.setdefault(group_name(one.point.model), []).append(one)
    with datasets.building(path):
        datasets.write_dataset(path, xr.Dataset(attrs=study.attributes(analyses=[])))
        for name, members in groups.items():
            used = [sorted(set(column)) for column in zip(*(m.index for m in members), strict=True)]
            places = [{old: new for new, old in enumerate(column)} for column in used]
            at = [
                tuple(place[i] for place, i in zip(places, m.index, strict=True)) for m in members
            ]
            sizes = {dim: len(column) for dim, column in zip(study.sizes, used, strict=True)}
            coords = {
                dim: [study.grid.axes[dim][i] for i in column] if dim in study.grid.axes else column
                for dim, column in zip(sizes, used, strict=True)
            }
            facts = verdict_arrays(sizes, zip(at, (m.verdict for m in members), strict=True))
            facts["present"] = tuple(sizes), facts["status"][1] != status.INVALID
            model, recipe = members[0].point.model, members[0].point.recipe
            attrs = {"sites": model.sites}
            datasets.write_dataset(path, xr.Dataset(facts, coords, attrs), name)

            arrays: dict[str, datasets.ChunkedArray] = {}
            for member, index in zip(members, at, strict=True):
                stored = [variables.chain, variables.sweep, *member.point.model.observables]
                for variable in stored + [variables.packed_state] * recipe.keep_states:
                    if variable.name not in arrays:
                        row = {"byte": model.state_bytes} if variable.name == "state" else {}
                        arrays[variable.name] = datasets.ChunkedArray(
                            path / name,
                            variable,
                            {**sizes, "sample": recipe.samples, **row},
                            [recipe.chunk_length, *row.values()],
                            unit_store.sample_dtype(variable.name),
                        )
                    for block, key in enumerate(member.keys):
                        with study.folder.discarding_if_damaged(study.folder.stored("units", key)):
                            source = unit_store.chunk_path(
                                study.folder, key, member.rung, variable.name
                            )
                            arrays[variable.name].link((*index, block), source)


def verdict_arrays(
    sizes: dict[str, int], verdicts: Iterator[tuple[tuple[int, ...], Verdict]]
) -> dict[str, tuple]:
    """The verdicts as variables of a Dataset. Where there is none, the status is `invalid`."""
    arrays = {v.name: v.filled(tuple(sizes.values())) for v in VERDICT_VARIABLES}
    arrays["status"][...] = status.INVALID
    for index, verdict in verdicts:
        for name, values in arrays.items():
            values[index] = getattr(verdict, name)
    return {v.name: (tuple(sizes), arrays[v.name], v.attrs) for v in VERDICT_VARIABLES}
