"""How long chains run before and between samples, as a pilot or the burn-in itself shows."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from spinsweep.base import status
from spinsweep.base.keys import key_of, stream
from spinsweep.base.model import Model
from spinsweep.base.progress import Tick
from spinsweep.sampling.settings import Recipe
from spinsweep.sampling.watching import Ensemble, Stretch

VERSION = 1  # of everything in this package that decides what a seed gives
FIRST_STRETCH = 32


@dataclass(frozen=True)
class Plan:
    """Times are in sweeps, and NaN where they could not be measured."""

    status: str
    burn_in: int
    thin: int
    tau: float = math.nan
    tau_err: float = math.nan
    independent_after: float = math.nan


def _plan(word: str, burn_in: int, thin: int | None, most_thin: int, seen: Stretch | None) -> Plan:
    if seen is None or not math.isfinite(seen.tau):
        return Plan(word, burn_in, thin or max(1, most_thin))
    thin = thin or max(1, math.ceil(min(seen.independent_after, most_thin)))
    return Plan(word, burn_in, thin, seen.tau, seen.tau_err, seen.independent_after)


def plan_from_burn_in(model: Model, recipe: Recipe, ensemble: Ensemble, burn_in: int) -> Plan:
    """Run a given burn-in, and judge it by its second half."""
    if model.temperature == 0:
        ensemble.advance(burn_in)
        word = status.OK if ensemble.chains.at_rest() else status.DRIFTING
        return Plan(word, burn_in, recipe.thin or 1)
    ensemble.advance(burn_in // 2)
    seen = ensemble.watch(burn_in - burn_in // 2)
    # Five errors, because each block of each point takes this test.
    steady = seen is not None and seen.drift < 5 and math.isfinite(seen.tau)
    if recipe.protocol != "equilibrium":
        word = status.OK if steady else status.DRIFTING
        return _plan(word, burn_in, recipe.thin, min(burn_in, model.relax_thin), seen)
    if steady and seen is not None and seen.is_long(taus=4, independent_samples=10):
        return _plan(status.OK, burn_in, recipe.thin, 2 * burn_in, seen)
    return _plan(status.NOT_EQUILIBRATED, burn_in, recipe.thin, burn_in // 100, None)


def _pilot_identity(model: Model, recipe: Recipe, seed: int, realization: int) -> list[Any]:
    return ["pilot", model.identity(), recipe.moves.method, recipe.moves.start, seed, realization]


def pilot_key(model: Model, recipe: Recipe, seed: int, realization: int) -> str:
    identity = _pilot_identity(model, recipe, seed, realization)
    return key_of(identity, recipe.thin, recipe.max_sweeps, recipe.device, VERSION, model.version)


def pilot_seconds(model: Model, recipe: Recipe) -> float:
    methods = recipe.moves.method, recipe.moves.witness
    costs = [model.cost(method, recipe.moves.width) for method in methods]
    taus = 30 if recipe.moves.bit_parallel else 80
    return 0.01 + sum(
        cost.sweep_seconds * min(recipe.max_sweeps, 2 * FIRST_STRETCH + taus * cost.tau)
        for cost in costs
    )


def run_pilot(model: Model, recipe: Recipe, seed: int, realization: int, tick: Tick) -> Plan:
    """Double two runs from opposite starts until each is steady and long, and the two agree.

    One run is made as the samples will be. The other uses the model's surest method, so that a
    quench that freezes into stripes does not discredit an ordered start that is right.
    """
    instance, moves = model.instance(seed, realization), recipe.moves
    opposite = "ordered" if moves.start == "random" else "random"
    rng = stream(*_pilot_identity(model, recipe, seed, realization))
    numbers = np.arange(moves.width)
    runs = []
    for method, start in (moves.method, moves.start), (moves.witness, opposite):
        states = instance.start(start, numbers, rng)
        runs.append(Ensemble(model, instance, method, states, rng.spawn(1)[0], tick))
        runs[-1].advance(min(FIRST_STRETCH, recipe.max_sweeps // 2))

    seen: dict[Ensemble, Stretch | None] = {}
    unsettled = runs
    while all(recipe.max_sweeps - run.elapsed >= max(1, run.elapsed / 2) for run in unsettled):
        for run in unsettled:
            seen[run] = run.watch(min(max(1, run.elapsed), recipe.max_sweeps - run.elapsed))
        unsettled = [run for run in runs if not _is_settled(seen[run])]
        own, witness = seen[runs[0]], seen[runs[1]]
        if own and witness and not unsettled and own.distance(witness) < 4:
            # Steady from the start of the stretch; the extra half makes the bias negligible.
            burn_in = runs[0].elapsed - own.sweeps // 2
            return _plan(status.OK, burn_in, recipe.thin, 2 * burn_in, own)
        unsettled = unsettled or runs
    return _plan(
        status.NOT_EQUILIBRATED, runs[0].elapsed, recipe.thin, runs[0].elapsed // 100, None
    )


def _is_settled(seen: Stretch | None) -> bool:
    return seen is not None and seen.drift < 4 and seen.is_long(taus=10, independent_samples=400)
