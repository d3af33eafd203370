"""Chains in motion: at one temperature, or at several with parallel tempering."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from spinsweep.base.arrays import Array
from spinsweep.base.model import Instance, Model
from spinsweep.base.progress import Tick
from spinsweep.sampling.journal import Journal, Result
from spinsweep.sampling.settings import Recipe


@dataclass(frozen=True)
class Batch:
    """What runs together: a point or a ladder, hottest first, in a group of realizations."""

    ladder: tuple[Model, ...]
    recipe: Recipe
    seed: int
    realizations: range  # those that are kept; a group always runs whole, to keep its stream

    def identity(self) -> list[Any]:
        recipe, moves = self.recipe, self.recipe.moves
        return [
            [model.identity() for model in self.ladder],
            [recipe.protocol, recipe.swap_every, moves.method, moves.start, moves.group],
            [self.seed, self.realizations.start],
        ]

    def instance(self) -> Instance:
        first = self.realizations.start
        return self.ladder[0].group(self.seed, range(first, first + self.recipe.moves.group))

    def stages(self) -> list[tuple[Model, ...]]:
        """The rungs that move at the same time."""
        return [self.ladder] if self.recipe.swap_every else [(model,) for model in self.ladder]

    def start(
        self, instance: Instance, kind: str, numbers: Array, rng: np.random.Generator
    ) -> list[Array]:
        """First states for each rung of the first stage, with these chains in each realization."""
        numbers = np.tile(numbers, self.recipe.moves.group)
        return [instance.start(kind, numbers, rng) for _ in self.stages()[0]]


class Ensemble:
    """With several rungs, row k of each belongs to the same ladder of replicas."""

    def __init__(
        self,
        batch: Batch,
        instance: Instance,
        rungs: Sequence[Model],
        method: str,
        states: Sequence[Array],
        rng: np.random.Generator,
        tick: Tick,
        journal: Journal,
        name: str,
    ) -> None:
        self.instance, self.group = instance, batch.recipe.moves.group
        self.disordered = batch.recipe.equilibrium and rungs[0].disorder is not None
        self.elapsed, self._tick, self._rng, self._journal = 0, tick, rng, journal
        self._temperatures = [model.temperature or 0.0 for model in rungs]
        self.chains = [
            instance.chains(method, T, first, own)
            for T, first, own in zip(self._temperatures, states, rng.spawn(len(rungs)), strict=True)
        ]
        count = len(states[0])
        self.chains[0].retire(count * len(batch.realizations) // self.group)
        self._sweep_seconds = sum(model.cost(method, count).sweep_seconds for model in rungs)
        self._swap_every = batch.recipe.swap_every if len(rungs) > 1 else None
        # Where each replica was last seen: nowhere yet, at the top, or at the bottom after that.
        self._progress = np.zeros((len(rungs), count), np.int8)
        self._swaps, self._trips = np.zeros((len(rungs), count)), np.zeros(count)
        self._made = {"sweeps": 0, "rounds": 0}  # after a checkpoint, ahead of `elapsed`
        journal.follow(
            name, [self.chains, rng, self._made, self._progress, self._swaps, self._trips]
        )

    def once(self, work: Callable[[], Result]) -> Result:
        """Whatever looks at the chains goes through here, since they may be ahead of the code."""
        result, self.elapsed = self._journal.once(lambda: (work(), self.elapsed))
        return result

    def states(self) -> list[Array]:
        return [chains.states() for chains in self.chains]

    def series(self, gaps: list[int]) -> Array | None:
        """`Chains.series`, where that can be done between two checkpoints."""
        chains, sweeps = self.chains[0], sum(gaps)

        def run() -> Array | None:
            self._journal.offer()
            if (states := chains.series(gaps)) is not None:
                self.elapsed = self._made["sweeps"] = self.elapsed + sweeps
                self._tick(sweeps * self._sweep_seconds)
            return states

        alone = len(self.chains) == self.group == 1
        return self.once(run) if alone and sweeps <= chains.stride else None

    def at_rest(self) -> bool:
        return self.chains[0].at_rest()

    def advance(self, sweeps: int) -> None:
        self.elapsed, made = self.elapsed + sweeps, self._made
        while (sweeps := self.elapsed - made["sweeps"]) > 0:
            self._journal.offer()
            resting = self.at_rest()
            stride = sweeps if resting else min(sweeps, self.chains[0].stride)
            if self._swap_every:
                stride = min(stride, self._swap_every - made["sweeps"] % self._swap_every)
            for chains in self.chains:
                chains.advance(stride)
            self._tick(0 if resting else stride * self._sweep_seconds)
            made["sweeps"] += stride
            if self._swap_every and made["sweeps"] % self._swap_every == 0:
                self._swap()

    def _swap(self) -> None:
        from spinsweep.kernels.tempering import exchange

        states = self.states()
        energy = np.array([self.instance.energy(one) for one in states], float)
        heat = self._rng.standard_exponential(energy[1:].shape)
        source = exchange(energy, 1 / np.array(self._temperatures), heat, self._swaps)
        self._progress[:] = self._progress.take(source)
        self._made["rounds"] += 1
        self._trips += self._progress[0] == 2
        self._progress[0] = 1
        self._progress[-1][self._progress[-1] == 1] = 2
        pool = np.concatenate(states)
        by_site = not pool.flags.c_contiguous  # `take` would copy all of it to the other layout
        for chains, rows in zip(self.chains, source, strict=True):
            chains.load(pool.T.take(rows, axis=1).T if by_site else pool.take(rows, axis=0))

    def swap_statistics(self, rung: int) -> tuple[float, float]:
        """The rate of swaps with the next hotter rung, and the round trips per replica."""
        if not self._made["rounds"]:
            return np.nan, np.nan
        rate = self._swaps[rung].mean() / self._made["rounds"] if rung else np.nan
        return float(rate), float(self._trips.mean() / len(self.chains))
