"""Draws the samples that a study lacks."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial

from spinsweep.base.progress import Tick
from spinsweep.pipeline.cluster import Connect, Job, run_jobs
from spinsweep.pipeline.manifest import Drawn, drawn_samples, save_manifest
from spinsweep.pipeline.study import Point, Study
from spinsweep.sampling.ensemble import Batch
from spinsweep.sampling.plan import Plan, pilot_key, pilot_seconds, run_pilot
from spinsweep.sampling.units import Unit
from spinsweep.sampling.verdict import judge
from spinsweep.store import units as unit_store
from spinsweep.store.folder import INPUTS, SAMPLES, Folder

PILOTS = "pilots"


def planned_units(study: Study) -> Iterator[tuple[list[Point], Batch, list[Unit] | None]]:
    """Each batch with its points and its units, which are None until its pilot has run."""
    piloted = study.folder.keys(PILOTS)
    for ladder in study.ladders():
        models, recipe = tuple(point.model for point in ladder), ladder[0].recipe
        for group in recipe.groups():
            batch, pilot = Batch(models, recipe, study.seed, group), None
            if not study.draws_samples:
                yield ladder, batch, []
                continue
            if recipe.burn_in is None:
                if (key := pilot_key(batch)) not in piloted:
                    yield ladder, batch, None
                    continue
                pilot = Plan(**study.folder.load(PILOTS, key))
            yield ladder, batch, [Unit(batch, block, pilot) for block in recipe.blocks()]


def _store_pilot(folder: Folder, key: str, batch: Batch, tick: Tick) -> None:
    folder.save(PILOTS, key, asdict(run_pilot(batch, tick)))


def _store_unit(folder: Folder, key: str, unit: Unit, tick: Tick) -> None:
    recipe = unit.batch.recipe
    rungs = ((asdict(plan), arrays) for plan, arrays in unit.draw(tick))
    unit_store.write_unit(folder, key, (recipe.chunk_realizations, recipe.chunk_length), rungs)


def sample_study(study: Study, connect: Connect) -> str:
    from spinsweep.pipeline.samples_view import write_view

    folder, jobs = study.folder, {}
    for named in study.grid.files.values():  # so that results outlive a change to the file
        for data in named.values():
            if data.digest not in folder.keys(INPUTS):
                folder.save(INPUTS, data.digest, data.values)
    for ladder, batch, units in planned_units(study):
        if units is None:
            key = pilot_key(batch)
            work = partial(_store_pilot, folder, key, batch)
            jobs[key] = Job(key, study.describe(ladder[0].index), pilot_seconds(batch), work)
    run_jobs(connect, folder, f"{study.name}: pilots", list(jobs.values()))

    stored, jobs, entries, sampled = folder.keys(unit_store.UNITS), {}, [], set()
    for ladder, batch, units in planned_units(study):
        assert units is not None
        keys = [unit.key() for unit in units]
        entries.append((ladder, batch, keys))
        for key, unit in zip(keys, units, strict=True):
            if key not in stored:
                work = partial(_store_unit, folder, key, unit)
                jobs[key] = Job(key, study.describe(ladder[0].index), unit.seconds(), work)
                sampled |= {point.index for point in ladder}
    run_jobs(connect, folder, f"{study.name}: samples", list(jobs.values()))

    drawn = []
    for ladder, batch, keys in entries:
        followed = [unit_store.read_plans(folder, key) for key in keys]
        for rung, point in enumerate(ladder):
            plans = [Plan(**records[rung]) for records in followed]
            verdict = judge(point.recipe, plans) if plans else None
            drawn.append(Drawn(point, batch.realizations, keys, rung, verdict))
    save_manifest(folder, drawn)
    with folder.publishing("sample") as built:
        write_view(built / SAMPLES, study, drawn_samples(study))
    return f"sampled {len(sampled)} of {len(study.points)} points"
