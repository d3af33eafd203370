"""Coupled species on NK landscapes."""

import math
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from spinsweep.base import variables
from spinsweep.base.arrays import Array
from spinsweep.base.errors import Impossible, InputError
from spinsweep.base.model import BITS, SPINS, Cost, Moves, Request
from spinsweep.base.validation import Integer, Real, Spelled
from spinsweep.models.nk.genomes import MOST_GENES, Genomes

if TYPE_CHECKING:
    import xarray as xr

    from spinsweep.models.nk.instance import Ecosystems

COEVOLUTION = "coupled species"


class NKCS(Genomes):
    """Species with NK landscapes, in which each gene also depends on C genes of S other species."""

    name = "nkcs"
    methods = ("random_walk",)
    starts = ("random",)
    protocol = "relax"
    usual_analyses = ("coevolution",)
    other_analyses = ("hamming", "bid")
    plot_parameters = ("K", "C", "S")
    max_sweeps = 10_000

    T: Annotated[Real, Field(ge=0, le=0)] = 0.0
    """Species share no energy, so there is no other temperature."""
    walk: Annotated[Literal["random"], Spelled] = "random"
    """In its turn, a species tries one random mutation."""
    C: Annotated[Integer, Field(ge=0)]
    """The genes of each coupled species on which a gene's contribution depends, up to N."""
    S: Annotated[Integer, Field(ge=0)] = 1
    """The species to which each is coupled: its nearest on a ring, the next one first."""
    species: Annotated[Integer, Field(ge=1, le=MOST_GENES)] = 2
    """Their number."""

    @model_validator(mode="after")
    def _check_coupling(self) -> Self:
        if self.genes < self.C:
            raise Impossible(f"must be at most N, which is {self.genes}", "C")
        if self.species <= self.S:
            raise Impossible(f"must be below species, which is {self.species}", "S")
        return self

    @property
    def coupling(self) -> tuple[int, int, int]:
        return self.species, min(self.S, self.species), min(self.C, self.genes)

    @property
    def observables(self) -> tuple[variables.Variable, ...]:
        return variables.fitness, variables.walk_length, variables.nash_time

    @property
    def offers(self) -> set[str]:
        return {BITS, SPINS, COEVOLUTION}

    def moves(self, request: Request) -> Moves:
        if request.protocol != "relax":
            raise InputError("species share no energy, so their only protocol is relax", "protocol")
        return self._walks("random_walk", request)

    def cost(self, method: str, chains: int) -> Cost:
        restless = self.C * self.S * self.species / (self.width + 3)
        generations = 5 * self.genes * math.exp(min(12, 3 * restless))
        seconds = chains * self.species * (2e-8 + 1.5e-9 * self.links / self.sites)
        return Cost(seconds, generations, self._memory(chains))

    def prepare(self, rng: np.random.Generator) -> "Ecosystems":
        from spinsweep.models.nk.instance import Ecosystems

        return Ecosystems(self, [rng])

    def group(self, seed: int, realizations: range) -> "Ecosystems":
        from spinsweep.models.nk.instance import Ecosystems

        return Ecosystems(self, [self.disorder_stream(seed, k) for k in realizations])

    def instance(self, seed: int = 0, realization: int = 0) -> "Ecosystems":
        return self.group(seed, range(realization, realization + 1))

    def picture(self, state: Array) -> Array:
        return state.reshape(self.species, -1)

    def fitness(self, genotypes: ArrayLike, *, seed: int = 0, realization: int = 0) -> Array:
        """Of each species. The last axis holds the genes of one species after another."""
        from spinsweep.models.nk import queries

        return queries.fitness(self, genotypes, seed, realization)

    def coevolve(
        self, starts: ArrayLike = 1, *, generations: int = 1000, seed: int = 0, realization: int = 0
    ) -> "xr.Dataset":
        """Each species' fitness over time, from these genotypes or so many random ones."""
        from spinsweep.models.nk import queries

        return queries.coevolve(self, starts, generations, seed, realization)
