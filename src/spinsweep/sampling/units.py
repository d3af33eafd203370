"""A unit of work: one block of samples of one realization, at one point or down a ladder."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from spinsweep.base import status, variables
from spinsweep.base.arrays import VECTOR_BITS, Array
from spinsweep.base.keys import key_of, stream
from spinsweep.base.model import Instance, Model
from spinsweep.base.progress import Tick
from spinsweep.base.statistics import MIN_BLOCKS
from spinsweep.base.variables import with_error_variables
from spinsweep.sampling.plan import VERSION, Plan, plan_from_burn_in
from spinsweep.sampling.settings import Block, Recipe
from spinsweep.sampling.watching import Ensemble


@dataclass(frozen=True)
class Unit:
    ladder: tuple[Model, ...]  # visited in turn by the same chains
    recipe: Recipe
    seed: int
    realization: int
    block: Block
    pilot: Plan | None  # None where the burn-in is given

    def _identity(self) -> list[Any]:
        recipe, timing = self.recipe, self.pilot or self.recipe
        return [
            [model.identity() for model in self.ladder],
            [recipe.protocol, recipe.moves.method, recipe.moves.start, timing.burn_in, timing.thin],
            [self.seed, self.realization, self.block.index],
        ]

    def key(self) -> str:
        block, recipe = self.block, self.recipe
        return key_of(
            self._identity(),
            [
                block.samples,
                block.chains.start,
                len(block.chains),
                block.running,
                recipe.chunk_length,
            ],
            self.pilot and astuple(self.pilot),
            [recipe.keep_states, recipe.device, VERSION, self.ladder[0].version],
        )

    def seconds(self) -> float:
        """A rough run time on one core."""
        total, timing = 0.0, self.pilot or self.recipe
        for model in self.ladder:
            cost = model.cost(self.recipe.moves.method, self.block.running)
            burn_in = 48 + 20 * cost.tau if timing.burn_in is None else timing.burn_in
            thin = timing.thin or min(
                6 * cost.tau,
                burn_in,
                math.inf if self.recipe.protocol == "equilibrium" else model.relax_thin,
            )
            if model.temperature == 0:
                burn_in, thin = min(burn_in, cost.tau), 0
            total += cost.sweep_seconds * (burn_in + thin * (self.block.steps - 1))
        return total

    def memory(self) -> float:
        model = self.ladder[0]
        row = 8 * (2 + len(model.observables)) + self.recipe.keep_states * model.state_bytes
        working = model.cost(self.recipe.moves.method, self.block.running).memory
        if self.recipe.burn_in is None:  # its pilot holds two runs
            working += model.cost(self.recipe.moves.witness, self.recipe.moves.width).memory
        return working + 2 * row * self.block.samples

    def draw(self, tick: Tick) -> Iterator[tuple[Plan, dict[str, Array]]]:
        """For each model of the ladder, the plan that was followed and the arrays over samples."""
        recipe, block = self.recipe, self.block
        rng = stream(*self._identity())
        numbers = block.chains.start + np.arange(block.running)
        states = None
        for model in self.ladder:
            instance = model.instance(self.seed, self.realization)
            if states is None:
                states = instance.start(recipe.moves.start, numbers, rng)
            moving, flipping = rng.spawn(2)
            ensemble = Ensemble(model, instance, recipe.moves.method, states, moving, tick)
            if self.pilot:
                plan = self.pilot
                ensemble.advance(plan.burn_in)
            else:
                plan = plan_from_burn_in(model, recipe, ensemble, recipe.burn_in or 0)

            yield plan, self._collect(model, instance, ensemble, plan, flipping)
            states = ensemble.states()

    def _collect(
        self,
        model: Model,
        instance: Instance,
        ensemble: Ensemble,
        plan: Plan,
        rng: np.random.Generator,
    ) -> dict[str, Array]:
        block, chains = self.block, len(self.block.chains)
        step, turn = np.divmod(np.arange(block.samples), chains)
        arrays = {"chain": block.chains.start + turn, "sweep": plan.burn_in + step * plan.thin}
        arrays |= {variable.name: np.empty(block.samples) for variable in model.observables}
        if self.recipe.keep_states:
            arrays["state"] = np.empty((block.samples, model.state_bytes), np.uint8)
        # Few chains are measured many steps at a time, or Python would be the bottleneck.
        batch = chains * max(1, min(VECTOR_BITS, 2**24 // model.sites) // chains)
        for begin in range(0, block.samples, batch):
            rows, states = slice(begin, min(begin + batch, block.samples)), []
            for first in range(rows.start, rows.stop, chains):
                ensemble.advance(plan.thin if first else 0)
                count = min(chains, block.samples - first)
                states.append(ensemble.states()[:count])
                for name, values in ensemble.chains.outcomes().items():
                    arrays[name][first : first + count] = values[:count]
            kept = np.concatenate(states)
            if self.recipe.protocol == "equilibrium":
                kept = instance.symmetrize(kept, rng)
            for name, values in instance.observe(kept, arrays["chain"][rows]).items():
                arrays[name][rows] = values
            if self.recipe.keep_states:
                arrays["state"][rows] = instance.encode(kept)
        return arrays


@dataclass(frozen=True)
class Verdict:
    """How far the samples of one point and realization can be trusted."""

    status: str
    method: str
    burn_in: int
    thin: int
    tau: float
    tau_err: float
    unfit_for_bid: bool  # equilibrium was promised, and a chain's samples are too alike
    errors_hold: bool  # the jackknife's blocks are independent


VERDICT_VARIABLES = with_error_variables(
    [variables.status, variables.method, variables.burn_in, variables.thin, variables.tau]
)


def judge(recipe: Recipe, plans: Sequence[Plan]) -> Verdict:
    """Join the plans that the blocks followed."""
    word = next((plan.status for plan in plans if plan.status != status.OK), status.OK)
    # A pilot's plan is one measurement, however many blocks follow it.
    measured = plans[:1] if recipe.burn_in is None else plans
    tau = float(np.mean([plan.tau for plan in measured]))
    tau_err = float(np.linalg.norm([plan.tau_err for plan in measured]) / len(measured))
    block, thin = recipe.block(0), min(plan.thin for plan in plans)
    # With few chains the jackknife takes stretches, which must be longer than the memory.
    stretch = thin * recipe.samples // MIN_BLOCKS
    errors_hold = block.steps == 1 or len(block.chains) >= MIN_BLOCKS or stretch >= 4 * tau
    alike = block.steps > 1 and any(plan.thin < plan.independent_after / 2 for plan in plans)
    equilibrium = recipe.protocol == "equilibrium"
    if word in status.NUMBERS_STAND and recipe.samples * recipe.realizations < MIN_BLOCKS:
        word = status.TOO_FEW_SAMPLES
    elif word == status.OK and equilibrium and not errors_hold:
        word = status.CORRELATED
    elif word == status.OK and not equilibrium and (alike or not errors_hold):
        word = status.DEPENDENT
    method, burn_in = recipe.moves.method, plans[0].burn_in
    return Verdict(word, method, burn_in, thin, tau, tau_err, equilibrium and alike, errors_hold)
