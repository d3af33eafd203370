"""`sample`: the units of one model, drawn on this machine's cores and returned as a Dataset."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from spinsweep.base import status, variables
from spinsweep.base.errors import InputError, at
from spinsweep.base.machine import require_memory, usable_cores, workers_that_fit
from spinsweep.base.model import Model
from spinsweep.base.progress import run_threads
from spinsweep.base.validation import NonNegative, Validated
from spinsweep.sampling.plan import pilot_seconds, run_pilot
from spinsweep.sampling.settings import Sampling, make_recipe
from spinsweep.sampling.units import VERDICT_VARIABLES, Unit, judge


class Seeded(Validated):
    seed: NonNegative = 0
    """With the parameters, it fixes every random number."""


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
    models = _models(model, settings, temperatures)
    realizations = range(settings.realizations or 1)
    recipes = {m: make_recipe(m, settings.replace(realizations=len(realizations))) for m in models}
    ladders = [tuple(models[::-1])] if settings.protocol == "anneal" else [(m,) for m in models]

    memory = max(Unit((m,), r, seed, 0, r.block(0), None).memory() for m, r in recipes.items())
    row = 64 + settings.keep_states * (model.sites + 2 * model.state_bytes)
    copies = 1 if len(models) * len(realizations) == 1 else 2
    returned = copies * row * settings.samples * len(models) * len(realizations)
    require_memory(memory + returned, "this sample")
    workers = workers_that_fit(usable_cores(), memory + returned / usable_cores())

    piloted = [(m, k) for m in models for k in realizations if recipes[m].burn_in is None]
    jobs = [partial(run_pilot, m, recipes[m], seed, k) for m, k in piloted]
    seconds = sum(pilot_seconds(m, recipes[m]) for m, _ in piloted)
    pilots = dict(zip(piloted, run_threads("pilot", jobs, seconds, workers), strict=True))
    units = [
        Unit(ladder, recipes[ladder[0]], seed, k, block, pilots.get((ladder[0], k)))
        for ladder in ladders
        for k in realizations
        for block in recipes[ladder[0]].blocks()
    ]
    draws = [partial(lambda unit, tick: list(unit.draw(tick)), unit) for unit in units]
    drawn = run_threads("sampling", draws, sum(unit.seconds() for unit in units), workers)
    blocks: dict[tuple[Model, int], list[Any]] = {}
    for unit, rungs in zip(units, drawn, strict=True):
        for m, rung in zip(unit.ladder, rungs, strict=True):
            blocks.setdefault((m, unit.realization), []).append(rung)

    cautions: set[str] = set()

    def dataset(m: Model, k: int) -> xr.Dataset:
        plans, parts = zip(*blocks.pop((m, k)), strict=True)
        arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        if "state" in arrays:
            arrays["state"] = m.decode(arrays["state"])
        verdict = judge(recipes[m], plans)
        if verdict.status == status.NOT_EQUILIBRATED:
            cautions.add(verdict.status)
        elif verdict.unfit_for_bid:
            cautions.add(status.CORRELATED)
        return samples_dataset(m, arrays, asdict(verdict))

    by_realization = [
        dataset(model, k)
        if temperatures is None
        else stack([dataset(m, k) for m in models], "T", [m.temperature for m in models])
        for k in realizations
    ]
    result = by_realization[0]
    if settings.realizations:
        result = stack(by_realization, "realization", realizations)
    for word in sorted(cautions):
        message = f"these samples are {word.replace('_', ' ')}: {status.ADVICE[word]}"
        warnings.warn(message, stacklevel=2)
    return result.assign_attrs(seed=seed)


def _models(model: Model, settings: Sampling, temperatures: Any) -> list[Model]:
    """The model at each temperature, ascending."""
    if temperatures is None:
        if settings.protocol == "anneal":
            raise InputError("anneal needs a ladder of temperatures", "temperatures")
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
    model: Model, arrays: Mapping[str, Any], verdict: Mapping[str, Any]
) -> xr.Dataset:
    """The samples of one point and realization, with decoded states."""
    data: dict[str, Any] = {}
    if "state" in arrays:
        data["state"] = ("sample", "site"), arrays["state"], variables.state.attrs
    data |= {v.name: ("sample", arrays[v.name], v.attrs) for v in model.observables}
    data |= {v.name: ((), verdict[v.name], v.attrs) for v in VERDICT_VARIABLES}
    coords = {
        v.name: ("sample", arrays[v.name], v.attrs) for v in (variables.chain, variables.sweep)
    }
    parameters = {key: value for key, value in model.identity().items() if value is not None}
    return xr.Dataset(data, coords, {**parameters, "status": verdict["status"]})


def stack(parts: Sequence[xr.Dataset], dim: str, labels: Sequence[Any]) -> xr.Dataset:
    """Join along a new dimension. The `status` attribute becomes the first that is not ok."""
    words = [part.attrs["status"] for part in parts if part.attrs["status"] != status.OK]
    joined = xr.concat(
        parts, dim, data_vars="all", coords="different", compat="equals", join="exact",
        combine_attrs="drop_conflicts",
    )  # fmt: skip
    joined.attrs.pop(dim, None)
    return joined.assign_coords({dim: list(labels)}).assign_attrs(status=[*words, status.OK][0])
