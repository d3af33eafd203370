"""`check` and `status`: what a config will take, and how far it has got."""

from spinsweep.base.machine import duration_text, size_text, usable_cores
from spinsweep.cli.upkeep import load_for_reading
from spinsweep.pipeline.config import load_config
from spinsweep.pipeline.sample_stage import planned_units
from spinsweep.pipeline.study import Study
from spinsweep.runner.run import Run
from spinsweep.runner.stages import MOST_SHOWN, closing_lines, failures, list_stages
from spinsweep.sampling.plan import pilot_key
from spinsweep.store.hidden import FAILED
from spinsweep.store.units import UNITS

STAGE_SECONDS = 0.5  # for a job to start, or a figure


def print_needs(path: str) -> None:
    run = Run(load_config(path))
    for name, study in run.config.studies.items():
        needs, axes = run.needs[name], study.grid.axes
        shape = " × ".join(f"{len(values)} {key}" for key, values in axes.items())
        invalid = study.grid.count - needs.points
        print(
            f"{name}: {needs.points} point{'s' * (needs.points > 1)}"
            + f" ({shape})" * bool(shape)
            + f", {invalid} invalid" * bool(invalid)
            + f", {study.sampling.samples} samples each"
            * (study.draws_samples and not study.is_given)
            + f" in {study.realizations} realizations" * ("realization" in study.sizes)
        )
        print(f"  analyses: {', '.join(study.analyses) or 'none'}")
        print(f"  time: roughly {duration_text(max(1, needs.seconds))} on one core")
        print(f"  memory: {size_text(needs.memory)} per worker")
        print(f"  disk: {size_text(needs.disk)} before compression")
    settings, workers = run.config.cluster, run.workers(usable_cores())
    where = f"on {workers} of the cores here"
    if settings.address:
        where = "on one core"
    elif not settings.is_local:
        jobs = f"{settings.max_jobs} jobs of {workers} threads and {size_text(run.job_memory)}"
        workers, where = workers * settings.max_jobs, f"once {jobs} are running"
    seconds = sum(needs.seconds for needs in run.needs.values()) / workers
    total = duration_text(seconds + STAGE_SECONDS * len(run.stages))
    print(f"{path} is valid. Estimated time from scratch: {total} {where}.")


def print_status(path: str) -> None:
    config = load_for_reading(path)
    every_stage = list_stages(config)
    for name, study in config.studies.items():
        done, missing, failed = _count_points(study)
        invalid = study.grid.count - len(study.points)
        counts = f"{done} done, {missing} missing, {failed} failed" + f", {invalid} invalid" * bool(
            invalid
        )
        print(f"{name}: {study.grid.count} points: {counts}")
        stages = [stage for stage in every_stage if stage.study is study]
        for label, wanted in ("done", True), ("missing", False):
            if names := [stage.name for stage in stages if stage.is_done() == wanted]:
                print(f"  stages {label}: {', '.join(names)}")
        for failure in failures(stages)[:MOST_SHOWN]:
            print(f"  {failure}")
    for line in closing_lines(config, every_stage):
        print(line)


def _count_points(study: Study) -> tuple[int, int, int]:
    stored, failures = study.folder.keys(UNITS), study.folder.keys(FAILED)
    failed, missing = set(), set()
    for ladder, batch, units in planned_units(study):
        lacking = {pilot_key(batch)} if units is None else {unit.key() for unit in units} - stored
        if lacking:
            missing |= {point.index for point in ladder}
        if lacking & failures:
            failed |= {point.index for point in ladder}
    return len(study.points) - len(missing), len(missing - failed), len(missing & failed)
