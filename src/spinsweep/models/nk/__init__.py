"""NK fitness landscapes, and coupled species on them."""

import math
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BeforeValidator, Field, model_validator

from spinsweep.base import variables
from spinsweep.base.arrays import Array
from spinsweep.base.data import Data, label_of, read_array
from spinsweep.base.errors import Impossible, InputError, suggestion
from spinsweep.base.model import BITS, BOLTZMANN, SPINS, Cost, Model, Moves, Request
from spinsweep.base.validation import Integer, Real, Spelled, as_word

if TYPE_CHECKING:
    import xarray as xr

    from spinsweep.models.nk.instance import Ecosystems, Landscapes

LANDSCAPE, COEVOLUTION = "a fitness landscape", "coupled species"
MOST_GENES, MOST_LINKS = 100_000, 2**31
WIRINGS = "random", "adjacent"
PILOT_CHAINS = 32
GROUP_LINKS, LARGEST_GROUP = 2**20, 512
BLOCK_LINKS = 2**13  # above which the walks on one landscape are cut into blocks


def _as_neighbors(source: object) -> str | Data:
    if isinstance(source, Data):
        return source
    if isinstance(source, str) and as_word(source) in WIRINGS:
        return as_word(source)
    if isinstance(source, str) and "." not in source:
        raise InputError(f"is neither a wiring nor a file. {suggestion(source, WIRINGS)}")
    matrix = read_array(source)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise InputError(f"a dependence matrix must be square, not of shape {matrix.shape}")
    for row, column in np.argwhere((matrix != 0) & (matrix != 1))[:1].tolist():
        raise InputError(
            f"a dependence matrix must hold only 0 and 1, but entry [{row}, {column}] is "
            f"{matrix[row, column]}"
        )
    return Data((matrix == 1) | np.eye(len(matrix), dtype=bool), label_of(source))


@lru_cache(8)
def others_in(matrix: Data) -> tuple[Array, Array]:
    """How many other genes each row marks, and all those genes, row after row."""
    rows, genes = np.nonzero(matrix.values)
    return np.bincount(rows) - 1, genes[rows != genes].astype(np.uint32)


class Genomes(Model):
    """What NK and NKCS share."""

    size_parameter = "N"
    plot_parameters = ("T", "K", "C")
    storage = "numpy.unpackbits(row, count=sites) gives the genes"
    max_sweeps = 100_000
    version = 3

    N: Annotated[Integer, Field(ge=1, le=MOST_GENES)] | None = None
    """Genes."""
    K: Annotated[Integer, Field(ge=0)] | None = None
    """The other genes on which a gene's contribution depends, from 0 to N - 1."""
    neighbors: Annotated[str | Data, BeforeValidator(_as_neighbors)] = "random"
    """`random`, `adjacent` (the next K on a ring), or a 0/1 matrix: row i has the genes of i."""

    @model_validator(mode="after")
    def _check_wiring(self) -> Self:
        if isinstance(self.neighbors, Data):
            if self.N not in (None, self.genes):
                raise Impossible(f"the matrix has {self.genes} genes, not {self.N}", "N")
            mean = others_in(self.neighbors)[0].mean()
            if self.K is not None and abs(self.K - mean) > 0.5:
                problem = f"the matrix's rows mark {mean:.3g} other genes on average, not {self.K}"
                raise Impossible(problem, "K")
        elif self.N is None or self.K is None:
            raise InputError("this must be given", "N" if self.N is None else "K")
        elif self.K >= self.N:
            raise Impossible(f"must be below N, which is {self.N}", "K")
        if self.links >= MOST_LINKS or self.sites > 10 * MOST_GENES:
            raise InputError(
                f"{self.sites:,} genes with {self.links:,} dependences are past the limits of "
                f"{10 * MOST_GENES:,} and {MOST_LINKS:,}"
            )
        return self

    @property
    def genes(self) -> int:
        return len(self.neighbors) if isinstance(self.neighbors, Data) else self.N or 0

    @property
    def width(self) -> int:
        """The most genes of its own species that a contribution has."""
        if isinstance(self.neighbors, Data):
            return 1 + int(others_in(self.neighbors)[0].max())
        return (self.K or 0) + 1

    @property
    def coupling(self) -> tuple[int, int, int]:
        """Species, S and C."""
        return 1, 0, 0

    @property
    def sites(self) -> int:
        return self.genes * self.coupling[0]

    @property
    def links(self) -> int:
        return self.sites * (self.width + self.coupling[1] * self.coupling[2])

    @property
    def alphabet(self) -> tuple[int, ...]:
        return 0, 1

    @property
    def disorder(self) -> dict[str, Any]:
        # Without the coupling, so that each species keeps its own wiring as C and S change.
        if isinstance(self.neighbors, Data):
            return {"N": self.genes, "K": None, "neighbors": self.neighbors.digest}
        return {"N": self.genes, "K": self.K, "neighbors": self.neighbors}

    def decode(self, stored: Array) -> Array:
        return np.unpackbits(stored, axis=-1, count=self.sites).view(np.int8)

    def _walks(self, method: str, request: Request) -> Moves:
        """A walk has one end to give. Landscapes with few walks each run together."""
        group = max(1, min(LARGEST_GROUP, GROUP_LINKS // (self.links * request.samples)))
        start, light = request.start or "random", self.links <= BLOCK_LINKS
        return Moves(method, start, method, 1, request.samples, group=group, one_block=light)

    def _memory(self, chains: int) -> float:
        return 32.0 * max(self.links, GROUP_LINKS) + chains * (4.0 * self.sites + 100)


class NK(Genomes):
    """H = -N f, where the fitness f is the mean of N contributions of K + 1 genes each."""

    name = "nk"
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
