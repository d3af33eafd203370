"""Glasses in which every spin meets every other: SK and p-spin."""

import math
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from spinsweep.base import variables
from spinsweep.base.arrays import FLOAT_LANES, Array
from spinsweep.base.data import Data, Numbers
from spinsweep.base.errors import Impossible, at
from spinsweep.base.machine import require_memory
from spinsweep.base.model import BOLTZMANN, Cost, Instance, Model, Moves, Request
from spinsweep.base.validation import Integer
from spinsweep.models.spins.graphs import MOST_DENSE


class SK(Model):
    """H = -Σ_{i<j} J_ij s_i s_j - Σ h s_i, with Gaussian J of variance 1 / N."""

    name = "sk"
    version = 2
    example = {"N": 8, "T": 1}
    methods = ("metropolis", "heat_bath")
    usual_analyses = ("thermodynamics", "overlap")
    other_analyses = ("ground_state", "transition", "energy_histogram", "hamming", "bid")
    size_parameter = "N"
    theory_label = "theory, N → ∞"
    max_sweeps = 50_000

    N: Annotated[Integer, Field(ge=2, le=10**9)]
    """Spins."""
    h: Numbers = 0.0
    """The field, as one number or one for each site."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.orders[-1] > self.N:
            raise Impossible(f"must be at most N, which is {self.N}", "p")
        if isinstance(self.h, Data) and self.h.shape != (self.N,):
            raise Impossible(f"must be a number or have shape ({self.N},), not {self.h.shape}", "h")
        with at("N"):
            require_memory(
                self._table_bytes, f"a tensor of {float(self._term_count):.3g} couplings"
            )
        return self

    @property
    def orders(self) -> range:
        """How many spins a term can hold."""
        return range(2, 3)

    @property
    def _term_count(self) -> int:
        return sum(math.comb(self.N, order) for order in self.orders)

    @property
    def _table_bytes(self) -> float:
        return self._term_count * self.orders[-1] * (30 + 12.0 * self.orders[-1])

    @property
    def sites(self) -> int:
        return self.N

    @property
    def symmetric(self) -> bool:
        return not np.any(self.h) and all(order % 2 == 0 for order in self.orders)

    @property
    def disorder(self) -> dict[str, Any]:
        return {"N": self.N, "orders": list(self.orders)}

    @property
    def critical_temperature(self) -> float | None:
        return 1.0 if self.orders[-1] == 2 and self.symmetric else None

    @property
    def field_scale(self) -> float:
        return math.sqrt(np.mean(self.orders) / 2 + np.median(np.square(self.h)))

    @property
    def observables(self) -> tuple[variables.Variable, ...]:
        return variables.energy, variables.magnetization

    @property
    def offers(self) -> set[str]:
        return super().offers | {BOLTZMANN}

    def moves(self, request: Request) -> Moves:
        method, start = request.method or "metropolis", request.start or "random"
        return Moves(method, start, method, FLOAT_LANES, request.chains, multiple=FLOAT_LANES)

    def cost(self, method: str, chains: int) -> Cost:
        top, chains = self.orders[-1], max(chains, FLOAT_LANES)
        each = 7e-12 if top == 2 and self.N <= MOST_DENSE else 1.5e-11 * top * max(2, top - 1)
        seconds = chains * (each * self._term_count + 3e-10 * self.N)
        tau = 1 + self.N ** min(1.5, 0.5 / max(0.5, self.temperature or 1) ** 2)
        return Cost(seconds, tau, self._table_bytes + 40.0 * chains * self.N)

    def prepare(self, rng: np.random.Generator) -> Instance:
        from spinsweep.models.spins.couplings import Couplings
        from spinsweep.models.spins.instance import SpinInstance
        from spinsweep.models.spins.kinds import IsingSpins

        terms, weights, N = [], [], self.N
        for order in self.orders:
            tuples = _ascending_tuples(N, order)
            terms.append(np.pad(tuples, ((0, 0), (0, self.orders[-1] - order)), constant_values=N))
            # Each order has an equal part of the energy's variance, N / 2.
            variance = math.factorial(order) / (2 * N ** (order - 1) * len(self.orders))
            weights.append(math.sqrt(variance) * rng.standard_normal(len(tuples)))
        couplings = Couplings(
            np.concatenate(terms), np.concatenate(weights), np.ravel(self.h) + np.zeros(N)
        )
        return SpinInstance(self, IsingSpins(self.symmetric), couplings, None)

    def exact(self) -> dict[str, float]:
        if np.any(self.h):
            return {}
        known = (
            {"ground_energy": -0.76317 + 0.70 * self.N ** (-2 / 3)} if self.orders[-1] == 2 else {}
        )
        if self.T and self.T >= 1:
            known |= {"energy": -1 / (2 * self.T), "specific_heat": 1 / (2 * self.T**2)}
        return known


class PSpin(SK):
    """H = -Σ J s…s - Σ h s over all p-tuples, with Gaussian J of variance p! / (2 N^(p-1))."""

    name = "pspin"
    example = {"N": 8, "p": 3, "T": 1}

    p: Annotated[Integer, Field(ge=2, le=16)]
    """Spins per term."""
    mixed: bool = False
    """All orders from 2 to p, each with 1 / (p - 1) of its usual variance."""

    @property
    def orders(self) -> range:
        return range(2 if self.mixed else self.p, self.p + 1)


def _ascending_tuples(count: int, length: int) -> Array:
    """In the order of itertools.combinations."""
    tuples = np.arange(count - length + 1, dtype=np.uint32)[:, None]
    for place in range(1, length):
        choices = count - length + place - tuples[:, -1].astype(np.int64)
        tuples = tuples.repeat(choices, axis=0)
        steps = np.arange(len(tuples)) - (np.cumsum(choices) - choices).repeat(choices)
        tuples = np.column_stack([tuples, (tuples[:, -1] + 1 + steps).astype(np.uint32)])
    return tuples
