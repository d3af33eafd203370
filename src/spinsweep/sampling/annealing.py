"""Simulated annealing, to find the lowest energy."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spinsweep.base.arrays import VECTOR_BITS, Array
from spinsweep.base.keys import stream
from spinsweep.base.model import Model, Moves, Request
from spinsweep.base.progress import Tick

STEPS = 40
HOTTEST, COLDEST = 1.2, 0.12  # in units of a site's typical field
HOTTEST_KEPT = 0.6  # hotter states are not worth measuring
QUENCH = 0.06, 0.02, 5e-3, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7  # settles angles and weak bonds
QUENCH_SHARE = 0.1


@dataclass(frozen=True)
class Annealing:
    model: Model
    sweeps: int | None
    chains: int | None

    @cached_property
    def _moves(self) -> Moves:
        warm = self.model.at_temperature(self.model.field_scale)
        return warm.moves(Request("anneal", 1, None, None, None))

    @property
    def count(self) -> int:
        return self.chains or max(64, self._moves.multiple * self._moves.group)

    @property
    def length(self) -> int:
        return self.sweeps or min(20_000, max(1000, 10 * self.model.sites))

    @property
    def _schedule(self) -> list[tuple[float, int]]:
        total = self.length
        steps = min(STEPS, max(1, total // 4))
        quench = QUENCH if total >= 10 * len(QUENCH) else QUENCH[-1:]
        shares = [(1 - QUENCH_SHARE) / steps] * steps + [QUENCH_SHARE / len(quench)] * len(quench)
        lengths = np.diff(np.rint(total * np.cumsum(shares)), prepend=0).astype(int)
        temperatures = self.model.field_scale * np.append(
            np.linspace(HOTTEST, COLDEST, steps), quench
        )
        return list(zip(temperatures.tolist(), lengths.tolist(), strict=True))

    def seconds(self) -> float:
        return 0.01 + self.length * self.model.cost(self._moves.method, self.count).sweep_seconds

    def memory(self) -> float:
        return self.model.cost(self._moves.method, min(self.count, VECTOR_BITS)).memory

    def run(self, seed: int, realization: int, tick: Tick) -> tuple[Array, Array]:
        """Each chain's lowest total energy after any cold step, and that state, as stored."""
        model, method, scale = self.model, self._moves.method, self.model.field_scale
        instance = model.instance(seed, realization)
        rng = stream(
            "annealing", model.identity_at_any_temperature(), self.sweeps, seed, realization
        )
        sweep_seconds, found = model.cost(method, self.count).sweep_seconds / self.count, []
        for first in range(0, self.count, VECTOR_BITS):
            states = instance.start(
                "random", np.arange(first, min(first + VECTOR_BITS, self.count)), rng
            )
            best = states.copy(order="K")
            if not first:  # cooling can miss plain order, as at a strong first-order transition
                best[0] = instance.start("ordered", np.arange(1), rng)[0]
            lowest = instance.energy(best)
            for T, sweeps in self._schedule:
                chains = instance.chains(method, T, states, rng)
                chains.run(sweeps, tick, sweep_seconds * len(states))
                states = chains.states()
                if T / scale > HOTTEST_KEPT:
                    continue
                energy = instance.energy(states)
                best[energy < lowest] = states[energy < lowest]
                lowest = np.minimum(lowest, energy)
            found.append((lowest, instance.encode(best)))
        energies, stored = zip(*found, strict=True)
        return np.concatenate(energies), np.concatenate(stored)
