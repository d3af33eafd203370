"""NK fitness landscapes."""

import math
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from spinsweep.base import variables
from spinsweep.base.arrays import Array
from spinsweep.base.errors import InputError
from spinsweep.base.model import BOLTZMANN, Cost, Moves, Request
from spinsweep.base.validation import Real, Spelled
from spinsweep.models.nk.genomes import Genomes
from spinsweep.models.nk.species import NKCS as NKCS

if TYPE_CHECKING:
    import xarray as xr

    from spinsweep.models.nk.instance import Landscapes

LANDSCAPE = "a fitness landscape"
PILOT_CHAINS = 32


class NK(Genomes):
    """H = -N f, where the fitness f is the mean of N contributions of K + 1 genes each."""

    name = "nk"
    version = 3
    example = {"N": 8, "K": 3, "T": 0.4}
    methods = ("heat_bath", "metropolis")
    usual_analyses = ("walks",)
    other_analyses = ("landscape", "hamming", "bid", "thermodynamics", "overlap", "ground_state")

    T: Annotated[Real, Field(ge=0)] = 0.0
    """Temperature. At 0, samples are the ends of adaptive walks."""
    walk: Annotated[Literal["random", "greedy"], Spelled] = "random"
    """A step goes to any fitter neighbor, or to the fittest."""

    @property
    def protocol(self) -> str:  # type: ignore[override]
        return "equilibrium" if self.T else "relax"

    @property
    def default_analyses(self) -> tuple[str, ...]:
        return ("thermodynamics",) if self.T else self.usual_analyses

    @property
    def observables(self) -> tuple[variables.Variable, ...]:
        return variables.fitness, variables.walk_length, variables.energy, variables.magnetization

    @property
    def offers(self) -> set[str]:
        return super().offers | {BOLTZMANN, LANDSCAPE}

    @property
    def field_scale(self) -> float:
        # Rugged landscapes freeze sooner, but none much above T = 0.3.
        return 0.4 - 0.3 / math.sqrt(self.width)

    def moves(self, request: Request) -> Moves:
        if request.equilibrium and not self.T:
            raise InputError("equilibrium needs T above 0; walks are protocol relax", "protocol")
        if request.protocol == "relax" and not self.T:
            return self._walks(f"{self.walk}_walk", request)
        method = request.method or "heat_bath"
        return Moves(method, request.start or "random", method, PILOT_CHAINS, request.chains)

    def cost(self, method: str, chains: int) -> Cost:
        if not self.T and method not in self.methods:
            return self.walk_cost(chains)
        tau = 1 + min(1e4, math.exp(min(10, math.sqrt(self.width) * 0.15 / (self.T or 1))))
        return Cost(chains * self.genes * (1.6e-8 + 6e-10 * self.width), tau, self._memory(chains))

    def walk_cost(self, chains: int) -> Cost:
        steps = self.genes / self.width + self.genes / (2 + self.width / 5)
        per_step = 4e-8 + 7e-10 * self.width**2 + 2e-10 * self.genes * (self.walk == "greedy")
        if self.walk == "random" and self.genes <= 128 and self.width < 16:  # in vectors
            per_step = 2.2e-8 + 2.8e-9 * self.width
        return Cost(chains * per_step, steps, self._memory(chains))

    def prepare(self, rng: np.random.Generator) -> "Landscapes":
        from spinsweep.models.nk.instance import Landscapes

        return Landscapes(self, [rng])

    def group(self, seed: int, realizations: range) -> "Landscapes":
        from spinsweep.models.nk.instance import Landscapes

        return Landscapes(self, [self.disorder_stream(seed, k) for k in realizations])

    def instance(self, seed: int = 0, realization: int = 0) -> "Landscapes":
        return self.group(seed, range(realization, realization + 1))

    def exact(self) -> dict[str, float]:
        if self.T:
            return {}
        if self.width == 1:
            smooth = {"walk_length": self.genes / 2, "local_optima": 1}
            return {"fitness": 2 / 3, "best_fitness": 2 / 3, **smooth}
        if self.genes < 1024 and self.disorder["K"] == self.genes - 1:
            return {"local_optima": 2**self.genes / (self.genes + 1)}
        return {}

    def theory(self) -> dict[str, float]:
        return {}  # what is exact holds at single values of K, which make no curve

    def fitness(self, genotypes: ArrayLike, *, seed: int = 0, realization: int = 0) -> Array:
        """Of 0/1, ±1 or boolean genotypes, with the genes along the last axis."""
        from spinsweep.models.nk import queries

        return queries.fitness(self, genotypes, seed, realization)[..., 0][()]

    def walks(self, starts: ArrayLike = 1, *, seed: int = 0, realization: int = 0) -> "xr.Dataset":
        """Adaptive walks with their trajectories, from these genotypes or so many random ones."""
        from spinsweep.models.nk import queries

        return queries.walks(self, starts, seed, realization)

    def local_optima(self, *, seed: int = 0, realization: int = 0) -> int:
        """Their number, by enumeration, up to N = 28."""
        from spinsweep.models.nk import queries

        return queries.local_optima(self, seed, realization)

    def global_optimum(self, *, seed: int = 0, realization: int = 0) -> "xr.Dataset":
        """Its `state` and `fitness`: up to N = 28, or for adjacent neighbors and small K."""
        from spinsweep.models.nk import queries

        return queries.global_optimum(self, seed, realization)

    def correlation(self, *, seed: int = 0, realization: int = 0) -> "xr.Dataset":
        """The correlation of the fitness of two genotypes, along their `distance`."""
        from spinsweep.models.nk import queries

        return queries.correlation(self, seed, realization)

    def walsh(self, *, seed: int = 0, realization: int = 0) -> "xr.Dataset":
        """H as -Σ coupling Π s over each term's `genes`, with s = 2 gene - 1; and its spectrum."""
        from spinsweep.models.nk import queries

        return queries.walsh(self, seed, realization)
