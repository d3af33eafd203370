"""The time, memory and disk that a config needs, estimated before any work starts."""

import os
import shutil
from dataclasses import dataclass

from spinsweep.base.arrays import ceil_div
from spinsweep.base.errors import InputError, at
from spinsweep.base.machine import require_memory, size_text
from spinsweep.pipeline.config import Config
from spinsweep.pipeline.study import Point, Study
from spinsweep.sampling.ensemble import Batch
from spinsweep.sampling.plan import pilot_seconds
from spinsweep.sampling.units import Unit

FILE_BYTES = 4096  # the least that a file takes on disk
UNIT_BYTES = 4096  # of bookkeeping in memory


@dataclass
class Needs:
    points: int = 0
    seconds: float = 0  # on one core
    memory: float = 0  # for one worker
    disk: float = 0  # before compression
    units: int = 0


def check_needs(config: Config) -> dict[str, Needs]:
    """Check every point, and refuse a config as soon as it outgrows this machine."""
    try:
        with at("results"):
            room = _free_space(config)
        config.folder.check_format()
        found: dict[str, Needs] = {}
        for name, study in config.studies.items():
            study.folder.check_format()
            needs, reused = found.setdefault(name, Needs()), False
            with at("studies", name):
                models, axes = [], study.grid.axes
                hot = [
                    len(axes[key]) for key in study.grid.kind.temperature_parameters if key in axes
                ]
                for point in study.each_point():
                    models.append(point.model)
                    _add(needs, study, point, hot[0] if point.recipe.swap_every else 1)
                    if needs.disk > room and not reused:  # stored work may be most of it
                        room, reused = room + _space_used(study), True
                    if needs.disk > room:
                        raise InputError(
                            f"this needs at least {size_text(needs.disk)} of disk, "
                            f"and {size_text(room)} is free"
                        )
                for key, options in study.analyses.items():
                    with at("analyses", key):
                        next(iter(options.cells.values())).check(models, point.recipe)
            room -= needs.disk
    except InputError as error:
        raise InputError(f"{config.source}: {error}") from None
    return found


def _add(needs: Needs, study: Study, point: Point, rungs: int) -> None:
    model, recipe = point.model, point.recipe
    batch, group = Batch((model,), recipe, study.seed, range(1)), recipe.moves.group
    groups, blocks = ceil_div(recipe.realizations, group), recipe.block_count * study.draws_samples
    first = Unit(batch, recipe.block(0), None)
    needs.seconds += groups * blocks * first.seconds()
    if blocks and recipe.burn_in is None:
        needs.seconds += groups * pilot_seconds(batch)
    seconds, memory = 0.0, rungs * first.memory() * bool(blocks)
    for options in study.analyses.values():
        seconds += options.kind.seconds(model, recipe.samples, list(options.cells.values()))
        memory = max(memory, options.kind.memory(model, recipe.samples))

    arrays = 2 + len(model.observables)
    row = (8 * arrays + recipe.keep_states * model.state_bytes) * bool(blocks)
    needs.disk += recipe.realizations * recipe.samples * row
    needs.disk += groups * FILE_BYTES * ((arrays + 3) * blocks + 2 * len(study.analyses))
    needs.points += 1
    needs.units += groups * max(1, blocks)
    needs.seconds += recipe.realizations * seconds
    if memory > needs.memory:
        require_memory(
            memory, f"the point {study.describe(point.index)}" if point.index else "this"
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
