"""The time, memory and disk that a config needs, estimated before any work starts."""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial

from spinsweep.base.arrays import ceil_div
from spinsweep.base.errors import Impossible, InputError, at
from spinsweep.base.machine import require_memory, size_text
from spinsweep.pipeline.config import Config
from spinsweep.pipeline.prepare_stage import preparations
from spinsweep.pipeline.study import Point, Study
from spinsweep.sampling.ensemble import Batch
from spinsweep.sampling.plan import pilot_seconds
from spinsweep.sampling.units import Unit

FILE_BYTES = 4096  # the least that a file takes on disk
PREVIEW = 300  # points
UNIT_BYTES = 4096  # of bookkeeping in memory


@dataclass
class Needs:
    points: int = 0
    seconds: float = 0  # on one core
    memory: float = 0  # for one worker
    disk: float = 0  # before compression
    units: int = 0
    analysis_seconds: dict[str, float] = field(default_factory=lambda: defaultdict(float))


def check_needs(config: Config) -> dict[str, Needs]:
    """Check every point, and refuse a config as soon as it outgrows this machine."""
    try:
        with at("results"):
            room = _free_space(config)
        config.folder.check_format()
        found: dict[str, Needs] = {}
        for name, study in config.studies.items():
            study.folder.check_format()
            with at("studies", name):
                found[name] = _study_needs(study, room, config.cluster.is_local)
            room -= found[name].disk
    except InputError as error:
        raise InputError(f"{config.source}: {error}") from None
    return found


def _study_needs(study: Study, free: float, here: bool) -> Needs:
    grid, space_used = study.grid, cache(partial(_space_used, study))
    rungs = max(len(grid.axes.get(key, [0])) for key in grid.kind.temperature_parameters)

    def total(points: Iterable[Point], weight: float = 1) -> tuple[Needs, list[Point]]:
        needs, seen = Needs(), []
        for point in points:
            seen.append(point)
            _add(needs, study, point, rungs if point.recipe.swap_every else 1, here)
            disk = weight * needs.disk
            if disk > free and disk > free + space_used():  # stored work may be most of it
                raise InputError(
                    f"this needs at least {size_text(disk)} of disk, and {size_text(free)} is free"
                )
        return needs, seen

    if grid.count > 10 * PREVIEW:  # a few points show at once whether a huge grid is hopeless
        with suppress(Impossible):
            total(replace(study, grid=grid.some(PREVIEW)).each_point(), grid.count / PREVIEW / 1.5)
    needs, points = total(study.each_point())
    needs.seconds += sum(job.seconds for job in preparations(study).values())
    for key, options in study.analyses.items():
        with at("analyses", key):
            options.first.check([p.model for p in points], points[0].recipe)
    return needs


def _add(needs: Needs, study: Study, point: Point, rungs: int, here: bool) -> None:
    model, recipe = point.model, point.recipe
    batch, group = Batch((model,), recipe, study.seed, range(1)), recipe.moves.group
    groups, blocks = ceil_div(recipe.realizations, group), recipe.block_count * study.draws_samples
    first = Unit(batch, recipe.block(0), None)
    needs.seconds += groups * blocks * first.seconds()
    if blocks and recipe.burn_in is None:
        needs.seconds += groups * pilot_seconds(batch)
    memory = rungs * first.memory() * bool(blocks)
    for name, options in study.analyses.items():
        each = options.kind.seconds(model, recipe.samples, list(options.cells.values()))
        needs.analysis_seconds[name] += recipe.realizations * each
        needs.seconds += recipe.realizations * each
        memory = max(memory, options.kind.memory(model, recipe.samples))

    arrays = 2 + len(model.observables)
    row = (8 * arrays + recipe.keep_states * model.state_bytes) * bool(blocks)
    needs.disk += recipe.realizations * recipe.samples * row
    needs.disk += groups * FILE_BYTES * ((arrays + 3) * blocks + 2 * len(study.analyses))
    needs.points += 1
    needs.units += groups * max(1, blocks)
    if memory > needs.memory:
        require_memory(
            here * memory, f"the point {study.describe(point.index)}" if point.index else "this"
        )
        needs.memory = memory
    if groups * blocks > 64 or needs.points % 1000 == 0:
        require_memory(needs.units * UNIT_BYTES, f"a grid of {needs.units:,} or more units")


def _free_space(config: Config) -> float:
    path = config.folder.path
    try:
        for wanted in [*(study.folder.path for study in config.studies.values()), path]:
            existing = next(parent for parent in (wanted, *wanted.parents) if parent.exists())
            if not existing.is_dir():
                raise InputError(f"{existing} is a file, not a folder")
            if not os.access(existing, os.W_OK):
                raise InputError(f"{existing} is not writable")
        return shutil.disk_usage(existing).free
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _space_used(study: Study) -> int:
    return sum(path.stat().st_blocks * 512 for path in study.folder.stored("units").rglob("*"))
