"""The chains that move genotypes: at a temperature, uphill, or species by species."""

import numpy as np

from spinsweep.base.arrays import Array
from spinsweep.base.model import Chains
from spinsweep.base.progress import Tick
from spinsweep.kernels import landscapes, small_walks, walks
from spinsweep.models.nk import NK, NKCS

STRIDE_SECONDS = 0.25


class _Genotypes(Chains):
    def __init__(
        self, wiring: landscapes.Wiring, states: Array, rng: np.random.Generator, seconds: float
    ) -> None:
        self._wiring, self.sweep_seconds = wiring, seconds
        self.stride = max(1, int(STRIDE_SECONDS / max(seconds, 1e-9)))
        self._genotypes = np.array(states, np.uint8, order="C")
        self._counters = rng.bit_generator.random_raw(len(states))
        self.resting = np.zeros(len(states), bool)

    def states(self) -> Array:
        return self._genotypes.copy()

    def load(self, states: Array) -> None:
        self._genotypes[:], self.resting[:] = states, False

    def at_rest(self) -> bool:
        return bool(self.resting.all())

    def retire(self, first: int) -> None:
        self.resting[first:] = True


class Thermal(_Genotypes):
    def __init__(
        self, model: NK, wiring: landscapes.Wiring, states: Array, rng: np.random.Generator,
        method: str, T: float,
    ) -> None:  # fmt: skip
        super().__init__(wiring, states, rng, model.cost(method, len(states)).sweep_seconds)
        self._T, self._metropolis = T, method == "metropolis"

    def advance(self, sweeps: int) -> None:
        walks.sweep(
            self._wiring, self._genotypes, self._counters, self._T, self._metropolis, sweeps
        )


class Walks(_Genotypes):
    """A sweep is one step uphill."""

    def __init__(
        self, model: NK, wiring: landscapes.Wiring, states: Array, rng: np.random.Generator,
        recorded: int = 0,
    ) -> None:  # fmt: skip
        super().__init__(wiring, states, rng, model.walk_cost(len(states)).sweep_seconds)
        self._greedy = model.walk == "greedy"
        self._small = (
            model.genes <= small_walks.MOST_GENES and model.width <= small_walks.MOST_WIDTH
        )
        # Each call first works out every gain, which must not be most of it.
        self.stride = max(self.stride, 2 * model.genes // model.width)
        self.lengths = np.zeros(len(states), np.int64)
        self.paths = np.full((len(states), recorded), -1)

    def advance(self, sweeps: int) -> None:
        rows = walks.Walks(self._genotypes, self._counters, self.lengths, self.resting, self.paths)
        if self._small and not self._greedy:
            small_walks.walk(self._wiring, rows, sweeps)
        else:
            walks.walk(self._wiring, rows, self._greedy, sweeps)

    def outcomes(self) -> dict[str, Array]:
        return {"walk_length": np.where(self.resting, self.lengths, np.nan)}


class Coevolution(_Genotypes):
    """A sweep is one generation, in which each species tries one mutation."""

    def __init__(
        self, model: NKCS, wiring: landscapes.Wiring, states: Array, rng: np.random.Generator
    ) -> None:
        super().__init__(wiring, states, rng, model.cost("", len(states)).sweep_seconds)
        self.moves = np.zeros((len(states), model.species), np.int64)
        self._last_move, self._elapsed = np.zeros(len(states), np.int64), 0

    def advance(self, sweeps: int) -> None:
        walks.coevolve(
            self._wiring, self._genotypes, self._counters, self.moves, self._last_move,
            self.resting, self._elapsed, sweeps,
        )  # fmt: skip
        self._elapsed += sweeps

    def outcomes(self) -> dict[str, Array]:
        ended = np.where(self.resting, 1, np.nan)
        return {"walk_length": ended * self.moves.sum(axis=1), "nash_time": ended * self._last_move}

    def trace(self, times: Array, tick: Tick) -> Array:
        """(run, time, species): the fitness after so many generations."""
        found = []
        for gap in np.diff(times, prepend=0).tolist():
            self.run(gap, tick, self.sweep_seconds)
            found.append(landscapes.fitness(self._wiring, self._genotypes, self.moves.shape[1]))
        return np.stack(found, axis=1)
