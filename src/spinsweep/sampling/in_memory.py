"""`sample`: the units of one model, drawn on this machine's cores and returned as a Dataset."""

import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from spinsweep.base import status, variables
from spinsweep.base.arrays import Array
from spinsweep.base.errors import InputError, at
from spinsweep.base.machine import require_memory, usable_cores, workers_that_fit
from spinsweep.base.model import Model
from spinsweep.base.progress import run_threads
from spinsweep.base.validation import Seeded
from spinsweep.sampling.ensemble import Batch
from spinsweep.sampling.plan import Plan, pilot_seconds, run_pilot
from spinsweep.sampling.settings import LADDERS, Sampling, make_recipe
from spinsweep.sampling.units import Unit
from spinsweep.sampling.verdict import judge, verdict_variables


def sample(
    model: Model, *, seed: int = 0, temperatures: Sequence[float] | None = None, **sampling: Any
) -> xr.Dataset:
    """Draw samples of a model. The other keywords are the `sampling` settings of a config.

    `state` is (sample, site), and each observable is (sample,). `temperatures` adds a leading
    `T` dimension, and `realizations` one before that. Samples come back whatever `status` says.
    """
    if not isinstance(model, Model):
        raise InputError(f"give a model such as Ising(L=30, T=2.3), not {type(model).__name__}")
    seed, settings = Seeded(seed=seed).seed, Sampling(**sampling)
    models, count = _models(model, settings, temperatures), settings.realizations or 1
    recipes = [make_recipe(m, settings.replace(realizations=count)) for m in models]
    places = range(len(models))
    ladders = [places[::-1]] if settings.protocol in LADDERS else [[k] for k in places]

    def batch(ladder: Sequence[int], group: range) -> Batch:
        return Batch(tuple(models[k] for k in ladder), recipes[ladder[0]], seed, group)

    firsts = [batch(ladder, range(1)) for ladder in ladders]
    memory = max(Unit(first, first.recipe.block(0), None).memory() for first in firsts)
    row = 64 + settings.keep_states * (model.sites + 3 * model.state_bytes)
    returned = row * settings.samples * len(models) * count
    require_memory(memory + returned, "this sample")
    workers = workers_that_fit(usable_cores(), memory + returned / usable_cores())

    work = [(ladder, group) for ladder in ladders for group in recipes[ladder[0]].groups()]
    drawn = _draw([batch(*one) for one in work], workers)
    shape = count, len(models)
    arrays: dict[str, Array] = {}
    facts = {v.name: v.filled(shape) for v in verdict_variables(settings.protocol)}
    cautions = set()
    for (ladder, group), blocks in zip(work, drawn, strict=True):
        for k, rungs in zip(ladder, zip(*blocks, strict=True), strict=True):
            plans, parts = zip(*rungs, strict=True)
            place, verdict = (slice(group.start, group.stop), k), judge(recipes[k], plans)
            for name in parts[0]:
                values = np.concatenate([part[name] for part in parts], axis=1)
                if name not in arrays:
                    arrays[name] = np.empty((*shape, *values.shape[1:]), values.dtype)
                arrays[name][place] = values
            for name, values in facts.items():
                values[place] = getattr(verdict, name)
            if verdict.status == status.NOT_EQUILIBRATED or verdict.unfit_for_bid:
                cautions.add(status.CORRELATED if verdict.status == status.OK else verdict.status)
    for word in sorted(cautions):
        warnings.warn(
            f"these samples are {word.replace('_', ' ')}: {status.ADVICE[word]}", stacklevel=2
        )

    if "state" in arrays:
        arrays["state"] = model.decode(arrays["state"])
    leading: dict[str, Any] = {"realization": range(count)} if settings.realizations else {}
    if temperatures is not None:
        leading["T"] = [m.temperature for m in models]
    pick = tuple(slice(None) if dim in leading else 0 for dim in ("realization", "T"))
    picked = {name: values[(*pick, ...)] for name, values in (arrays | facts).items()}
    return samples_dataset(model, picked, leading, seed)


def _draw(
    batches: Sequence[Batch], workers: int
) -> list[list[list[tuple[Plan, dict[str, Array]]]]]:
    """By batch, block and rung."""
    pilots: Sequence[Plan | None] = [None] * len(batches)
    if batches[0].recipe.burn_in is None:
        jobs = [partial(run_pilot, batch) for batch in batches]
        pilots = run_threads("pilot", jobs, sum(map(pilot_seconds, batches)), workers)
    units = [
        [Unit(batch, block, pilot) for block in batch.recipe.blocks()]
        for batch, pilot in zip(batches, pilots, strict=True)
    ]
    flat = [unit for some in units for unit in some]
    draws = [partial(lambda unit, tick: list(unit.draw(tick)), unit) for unit in flat]
    drawn = iter(run_threads("sampling", draws, sum(unit.seconds() for unit in flat), workers))
    return [[next(drawn) for _ in some] for some in units]


def _models(model: Model, settings: Sampling, temperatures: Any) -> list[Model]:
    """The model at each temperature, ascending."""
    if temperatures is None:
        if settings.protocol in LADDERS:
            raise InputError(f"{settings.protocol} needs a ladder of temperatures", "temperatures")
        if model.temperature is None:
            raise InputError("sampling needs a temperature", "T")
        return [model]
    if np.ndim(temperatures) != 1 or not len(temperatures):
        raise InputError("must be a list of at least one number", "temperatures")
    with at("temperatures"):
        ladder = {model.check_value("T", value) for value in np.asarray(temperatures).tolist()}
        if None in ladder:
            raise InputError("must hold only numbers")
    return [model.at_temperature(value) for value in sorted(ladder)]


def samples_dataset(
    model: Model, arrays: Mapping[str, Any], leading: Mapping[str, Sequence[Any]], seed: int
) -> xr.Dataset:
    """Samples with decoded states, and their verdicts, after some leading dimensions."""
    per_sample, dims = (*leading, "sample"), tuple(leading)
    data: dict[str, Any] = {}
    if "state" in arrays:
        data["state"] = (*per_sample, "site"), arrays["state"], variables.state.attrs
    data |= {v.name: (per_sample, arrays[v.name], v.attrs) for v in model.observables}
    for variable in verdict_variables("tempering"):
        if variable.name in arrays:
            values = np.asarray(arrays[variable.name])
            if variable.kind == "word":
                values = np.array(values.tolist())
            data[variable.name] = dims, values, variable.attrs
    coords: dict[str, Any] = {dim: list(labels) for dim, labels in leading.items()}
    for variable in variables.chain, variables.sweep:
        values = arrays[variable.name]
        first = values.reshape(-1, values.shape[-1])[0]
        shared = (values == first).all()
        coords[variable.name] = (
            ("sample", first, variable.attrs) if shared else (per_sample, values, variable.attrs)
        )
    attrs = {
        key: value
        for key, value in model.identity().items()
        if value is not None and key not in dims
    }
    worst = next(
        (word for word in data["status"][1].ravel().tolist() if word != status.OK), status.OK
    )
    return xr.Dataset(data, coords, {**attrs, "status": worst, "seed": seed})
