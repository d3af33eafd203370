"""A unit of work: one block of samples of one realization, at one point or down a ladder."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from spinsweep.base import status, variables
from spinsweep.base.arrays import Array
from spinsweep.base.keys import key_of, stream
from spinsweep.base.model import Model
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
            thin = timing.thin or min(6 * cost.tau, burn_in)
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
        numbers = range(block.chains.start, block.chains.start + block.running)
        states = None
        for model in self.ladder:
            instance = model.instance(self.seed, self.realization)
            if states is None:
                states = instance.start(recipe.moves.start, numbers, rng)
            moving, flipping = rng.spawn(2)
            ensemble = Ensemble(model, instance, recipe.moves.method, numbers, states, moving, tick)
            if self.pilot:
                plan = self.pilot
                ensemble.advance(plan.burn_in)
            else:
                plan = plan_from_burn_in(model, recipe, ensemble, recipe.burn_in or 0)

            step, turn = np.divmod(np.arange(block.samples), len(block.chains))
            arrays = {"chain": numbers.start + turn, "sweep": plan.burn_in + step * plan.thin}
            arrays |= {variable.name: np.empty(block.samples) for variable in model.observables}
            if recipe.keep_states:
                arrays["state"] = np.empty((block.samples, model.state_bytes), np.uint8)
            for first in range(0, block.samples, len(block.chains)):
                ensemble.advance(plan.thin if first else 0)
                states = ensemble.states()
                count = min(len(block.chains), block.samples - first)
                kept = states[:count]
                if recipe.protocol == "equilibrium":
                    kept = instance.symmetrize(kept, flipping)
                for name, values in instance.observe(kept, numbers[:count]).items():
                    arrays[name][first : first + count] = values
                if recipe.keep_states:
                    arrays["state"][first : first + count] = instance.encode(kept)
            yield plan, arrays


@dataclass(frozen=True)
class Verdict:
    """How far the samples of one point and realization can be trusted."""

    status: str
    method: str
    burn_in: int
    thin: int
    tau: float
    tau_err: float
    independent: bool  # enough so for a Hamming histogram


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
    repeats = recipe.protocol == "equilibrium" and block.steps > 1
    if word in status.NUMBERS_STAND and recipe.samples < MIN_BLOCKS:
        word = status.TOO_FEW_SAMPLES
    # With few chains the jackknife takes stretches, which must be longer than the memory.
    stretch = thin * recipe.samples // MIN_BLOCKS
    if word == status.OK and repeats and len(block.chains) < MIN_BLOCKS and stretch < 4 * tau:
        word = status.CORRELATED
    correlated = repeats and any(plan.thin < plan.independent_after / 2 for plan in plans)
    return Verdict(word, recipe.moves.method, plans[0].burn_in, thin, tau, tau_err, not correlated)
