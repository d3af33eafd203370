"""A unit of work: one block of samples of one batch."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from spinsweep.base.arrays import VECTOR_BITS, Array
from spinsweep.base.keys import key_of, stream
from spinsweep.base.model import Model
from spinsweep.base.progress import Tick
from spinsweep.sampling.ensemble import Batch, Ensemble
from spinsweep.sampling.journal import Journal
from spinsweep.sampling.plan import VERSION, Plan, plan_from_burn_in
from spinsweep.sampling.settings import Block


@dataclass(frozen=True)
class Unit:
    batch: Batch
    block: Block
    pilot: Plan | None  # None where the burn-in is given

    def _identity(self) -> list[Any]:
        timing = self.pilot or self.batch.recipe
        return [self.batch.identity(), timing.burn_in, timing.thin, self.block.index]

    def key(self) -> str:
        block, recipe = self.block, self.batch.recipe
        return key_of(
            self._identity(),
            [block.samples, block.chains.start, len(block.chains), block.running],
            [len(self.batch.realizations), recipe.chunk_realizations, recipe.chunk_length],
            self.pilot and astuple(self.pilot),
            [recipe.keep_states, recipe.device, VERSION, self.batch.ladder[0].version],
        )

    def seconds(self) -> float:
        """A rough run time on one core."""
        recipe, total = self.batch.recipe, 0.0
        timing, chains = self.pilot or recipe, self.block.running * recipe.moves.group
        for model in self.batch.ladder:
            cost = model.cost(recipe.moves.method, chains)
            burn_in = 48 + 20 * cost.tau if timing.burn_in is None else timing.burn_in
            thin = timing.thin or min(
                6 * cost.tau, burn_in if recipe.equilibrium else model.relax_thin
            )
            if model.temperature == 0:
                burn_in, thin = min(burn_in, cost.tau), 0
            total += cost.sweep_seconds * (burn_in + thin * (self.block.steps - 1))
        return total

    def memory(self) -> float:
        model, recipe, moves = self.batch.ladder[0], self.batch.recipe, self.batch.recipe.moves
        row = 8 * (2 + len(model.observables)) + recipe.keep_states * model.state_bytes
        working = model.cost(moves.method, self.block.running * moves.group).memory
        if recipe.burn_in is None:  # its pilot holds two runs
            working += model.cost(moves.witness, moves.width * moves.group).memory
        kept = row * self.block.samples * moves.group
        return len(self.batch.stages()[0]) * (working + 2 * kept) + len(self.batch.ladder) * kept

    def draw(self, tick: Tick) -> Iterator[tuple[Plan, dict[str, Array]]]:
        """For each rung, the plan that was followed and arrays over (realization, sample)."""
        batch, moves = self.batch, self.batch.recipe.moves
        instance, rng = batch.instance(), stream(*self._identity())
        numbers = self.block.chains.start + np.arange(self.block.running)
        states = batch.start(instance, moves.start, numbers, rng)
        journal = Journal()

        def run(rungs: Sequence[Model], rngs: list[np.random.Generator]) -> list[Any]:
            nonlocal states
            ensemble = Ensemble(
                batch, instance, rungs, moves.method, states, rngs[0], tick, journal, "chains"
            )
            journal.follow("symmetries", rngs[1:])
            if plan := self.pilot:
                ensemble.advance(plan.burn_in)
            else:
                frozen = rungs[0].temperature == 0
                plan = Plan(
                    **ensemble.once(lambda: vars(plan_from_burn_in(batch, ensemble, frozen)))
                )
            found = []
            for rung, arrays in enumerate(self._collect(rungs[0], ensemble, plan, rngs[1:])):
                rate, trips = ensemble.swap_statistics(rung)
                kept = {name: values[: len(batch.realizations)] for name, values in arrays.items()}
                found.append((vars(replace(plan, swap_rate=rate, round_trips=trips)), kept))
            if rungs[-1] is not batch.ladder[-1]:
                states = ensemble.states()
            return found

        for rungs in batch.stages():
            for followed, arrays in journal.once(partial(run, rungs, rng.spawn(1 + len(rungs)))):
                yield Plan(**followed), arrays

    def _empty_arrays(self, model: Model, plan: Plan) -> dict[str, Array]:
        block, recipe = self.block, self.batch.recipe
        shape = recipe.moves.group, block.samples
        step, turn = np.divmod(np.arange(block.samples), len(block.chains))
        arrays = {
            "chain": np.broadcast_to(block.chains.start + turn, shape),
            "sweep": np.broadcast_to(plan.burn_in + step * plan.thin, shape),
        }
        arrays |= {variable.name: np.full(shape, np.nan) for variable in model.observables}
        if recipe.keep_states:
            arrays["state"] = np.empty((*shape, model.state_bytes), np.uint8)
        return arrays

    def _collect(
        self, model: Model, ensemble: Ensemble, plan: Plan, rngs: Sequence[np.random.Generator]
    ) -> list[dict[str, Array]]:
        block, recipe, instance = self.block, self.batch.recipe, ensemble.instance
        chains, group = len(block.chains), recipe.moves.group
        found = [self._empty_arrays(model, plan) for _ in rngs]

        def by_realization(values: Array) -> Array:
            return values.reshape(group, -1, *values.shape[1:])

        def look(count: int) -> tuple[list[Array], dict[str, Array]]:
            outcomes = ensemble.chains[0].outcomes()
            return (
                [by_realization(states)[:, :count] for states in ensemble.states()],
                {name: by_realization(values)[:, :count] for name, values in outcomes.items()},
            )

        def measure(rows: slice) -> list[dict[str, Array]]:
            firsts = range(rows.start, rows.stop, chains)
            series = ensemble.series([plan.thin if first else 0 for first in firsts])
            steps: list[tuple[list[Array], dict[str, Array]]] = []
            if series is not None:
                steps.append(([series[None, : rows.stop - rows.start]], {}))
            for first in () if steps else firsts:
                ensemble.advance(plan.thin if first else 0)
                steps.append(ensemble.once(partial(look, min(chains, block.samples - first))))
            states, outcomes = zip(*steps, strict=True)
            measured = []
            for parts, rng in zip(zip(*states, strict=True), rngs, strict=True):
                kept = np.concatenate(parts, axis=1).reshape(-1, *parts[0].shape[2:])
                if recipe.equilibrium:
                    kept = instance.symmetrize(kept, rng)
                seen = instance.observe(kept, found[0]["chain"][:, rows].ravel())
                if recipe.keep_states:
                    seen["state"] = instance.encode(kept)
                measured.append({name: by_realization(values) for name, values in seen.items()})
            ends = {name: np.concatenate([o[name] for o in outcomes], 1) for name in outcomes[0]}
            return [ends | measured[0], *measured[1:]]

        # Few chains are measured many steps at a time, or Python would be the bottleneck.
        length = chains * max(1, min(VECTOR_BITS, 2**24 // model.sites) // (chains * group))
        for begin in range(0, block.samples, length):
            rows = slice(begin, min(begin + length, block.samples))
            for arrays, measured in zip(found, ensemble.once(partial(measure, rows)), strict=True):
                for name, values in measured.items():
                    arrays[name][:, rows] = values
        return found
