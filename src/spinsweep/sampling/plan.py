"""How long chains run before and between samples, as a pilot or the burn-in itself shows."""

import math
from dataclasses import dataclass

import numpy as np

from spinsweep.base import status
from spinsweep.base.keys import key_of, stream
from spinsweep.base.progress import Tick
from spinsweep.sampling.ensemble import Batch, Ensemble
from spinsweep.sampling.journal import Journal
from spinsweep.sampling.watching import Stretch, watch

VERSION = 2  # of everything in this package that decides what a seed gives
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
    swap_rate: float = math.nan  # this and the next are filled in once the samples are drawn
    round_trips: float = math.nan


def _plan(word: str, burn_in: int, thin: int | None, most_thin: int, seen: Stretch | None) -> Plan:
    if seen is None or not math.isfinite(seen.tau):
        return Plan(word, burn_in, thin or max(1, most_thin))
    thin = thin or max(1, math.ceil(min(seen.independent_after, most_thin)))
    return Plan(word, burn_in, thin, seen.tau, seen.tau_err, seen.independent_after)


def plan_from_burn_in(batch: Batch, ensemble: Ensemble, frozen: bool) -> Plan:
    """Run a given burn-in, and judge it by its second half, or at T = 0 by where it ends."""
    recipe, burn_in = batch.recipe, batch.recipe.burn_in or 0
    if frozen:
        ensemble.advance(burn_in)
        word = status.OK if ensemble.at_rest() else status.UNSETTLED
        # A chain at rest only repeats its sample.
        return Plan(word, burn_in, recipe.thin or 1, independent_after=math.inf)
    ensemble.advance(burn_in // 2)
    seen = watch(ensemble, burn_in - burn_in // 2)
    # Five errors, because each block of each point takes this test.
    steady = seen is not None and seen.drift < 5 and math.isfinite(seen.tau)
    if not recipe.equilibrium:
        word = status.OK if steady else status.DRIFTING
        return _plan(word, burn_in, recipe.thin, min(burn_in, batch.ladder[0].relax_thin), seen)
    if steady and seen is not None and seen.is_long(taus=4, independent_samples=10):
        return _plan(status.OK, burn_in, recipe.thin, 2 * burn_in, seen)
    return _plan(status.NOT_EQUILIBRATED, burn_in, recipe.thin, burn_in // 100, None)


def pilot_key(batch: Batch) -> str:
    recipe = batch.recipe
    settings = recipe.moves.width, recipe.thin, recipe.max_sweeps, recipe.device
    return key_of("pilot", batch.identity(), settings, VERSION, batch.ladder[0].version)


def pilot_seconds(batch: Batch) -> float:
    recipe, moves = batch.recipe, batch.recipe.moves
    chains, total = moves.width * moves.group, 0.04 * len(batch.ladder) - 0.03  # watching
    for method in moves.method, moves.witness:
        costs = [model.cost(method, chains) for model in batch.ladder]
        sweeps = 2 * FIRST_STRETCH + (30 if chains > 100 else 80) * max(cost.tau for cost in costs)
        total += sum(cost.sweep_seconds for cost in costs) * min(recipe.max_sweeps, sweeps)
    return total


def run_pilot(batch: Batch, tick: Tick) -> Plan:
    """Double two runs from opposite starts until each is steady and long, and the two agree.

    One run is made as the samples will be. The other uses the model's surest method, so that a
    quench that freezes into stripes does not discredit an ordered start that is right.
    """
    instance, recipe, moves = batch.instance(), batch.recipe, batch.recipe.moves
    opposite = "ordered" if moves.start == "random" else "random"
    rng, journal = stream("pilot", batch.identity()), Journal()
    runs: list[Ensemble] = []
    for method, start in (moves.method, moves.start), (moves.witness, opposite):
        states = batch.start(instance, start, np.arange(moves.width), rng)
        moving, name = rng.spawn(1)[0], f"run {len(runs)}"
        runs.append(
            Ensemble(batch, instance, batch.ladder, method, states, moving, tick, journal, name)
        )
        runs[-1].advance(min(FIRST_STRETCH, recipe.max_sweeps // 2))

    seen: dict[Ensemble, Stretch | None] = {}
    unsettled = runs
    while all(recipe.max_sweeps - run.elapsed >= max(1, run.elapsed / 2) for run in unsettled):
        for run in unsettled:
            seen[run] = watch(run, min(max(1, run.elapsed), recipe.max_sweeps - run.elapsed))
        unsettled = [run for run in runs if not _is_settled(seen[run])]
        own, witness = seen[runs[0]], seen[runs[1]]
        if own and witness and not unsettled and own.distance(witness) < 4:
            # Steady from the start of the stretch; the extra half makes the bias negligible.
            burn_in = runs[0].elapsed - own.sweeps // 2
            return _plan(status.OK, burn_in, recipe.thin, 2 * burn_in, own)
        unsettled = unsettled or runs
    # No estimate will come of these samples, so they get little time.
    burn_in = min(runs[0].elapsed, batch.ladder[0].relax_sweeps)
    return _plan(status.NOT_EQUILIBRATED, burn_in, recipe.thin, burn_in // 100, None)


def _is_settled(seen: Stretch | None) -> bool:
    return seen is not None and seen.drift < 4 and seen.is_long(taus=10, independent_samples=400)
