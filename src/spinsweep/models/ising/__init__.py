"""The Ising model on a lattice."""

import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from spinsweep.base import variables
from spinsweep.base.arrays import VECTOR_BITS, Array
from spinsweep.base.errors import Impossible, InputError
from spinsweep.base.lattices import Lattice, LatticeName, lattice
from spinsweep.base.model import Cost, Instance, Model, Moves, Request
from spinsweep.base.validation import Integer, Positive, Real, Spelled
from spinsweep.models.ising import exact

BIT_PARALLEL = "metropolis", "heat_bath", "hybrid"
CLUSTER_CHAINS = 32
# From this many sites, floods need more passes than Swendsen-Wang's union-find is worth.
LARGEST_FLOOD = 2**16
MOST_SITES = 2**31


class Ising(Model):
    """H = -J Σ s_i s_j - h Σ s_i, with s = ±1 and each bond counted once."""

    name = "ising"
    methods = (*BIT_PARALLEL, "swendsen_wang", "wolff")
    usual_analyses = ("thermodynamics", "hamming", "bid")
    size_parameter = "L"
    temperature_parameters = plot_parameters = ("T", "T_over_Tc")

    L: Annotated[Integer, Field(ge=2, le=MOST_SITES)]
    """Unit cells along each axis. A honeycomb cell has two sites, the others one."""
    T_over_Tc: Positive | None = None
    """In place of T: the temperature in units of the infinite lattice's T_c at h = 0."""
    lattice: Annotated[LatticeName, Spelled] = "square"
    """The lattice."""
    boundary: Annotated[Literal["periodic", "open"], Spelled] = "periodic"
    """The boundary, along every axis."""
    J: Real = 1.0
    """The coupling. Negative is antiferromagnetic."""
    h: Real = 0.0
    """The field."""
    couplings: Annotated[Literal["uniform"], Spelled] = "uniform"
    """Every bond has the coupling J."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.T_over_Tc is not None:
            if self.T is not None:
                raise InputError("give either T or T_over_Tc", "T_over_Tc")
            if self._zero_field_tc is None:
                raise Impossible(
                    f"the {self.lattice} lattice has no T_c at J = {self.J}", "T_over_Tc"
                )
        if self.sites > MOST_SITES:
            problem = f"{self.sites:,} sites are too many for memory; the limit is {MOST_SITES:,}"
            raise InputError(problem, "L")
        return self

    @property
    def graph(self) -> Lattice:
        return lattice(self.lattice, self.L, self.boundary == "periodic")

    @property
    def sites(self) -> int:
        return self.graph.sites

    @property
    def _zero_field_tc(self) -> float | None:
        if self.lattice == "chain" or self.J == 0 or (self.J < 0 and self.graph.cell.colors > 2):
            return None
        return abs(self.J) * exact.CRITICAL_TEMPERATURES[self.lattice]

    @property
    def critical_temperature(self) -> float | None:
        return None if self.h else self._zero_field_tc

    @property
    def temperature(self) -> float | None:
        if self.T_over_Tc and self._zero_field_tc:
            return self.T_over_Tc * self._zero_field_tc
        return self.T

    @property
    def symmetric(self) -> bool:
        return self.h == 0

    @property
    def frustrated(self) -> bool:
        """Whether bonds or the field compete, so that clusters say little about the order."""
        graph = self.graph
        return self.J < 0 and (self.h != 0 or graph.cell.colors > 2 or not graph.has_sublattices)

    @property
    def observables(self) -> tuple[variables.Variable, ...]:
        found = [variables.energy, variables.magnetization]
        if self.J < 0 and self.graph.has_sublattices:
            found.append(variables.sublattice_magnetization)
        # An edge in a field adds a profile to the waves that this would measure.
        if self.J >= 0 and (self.graph.periodic or self.symmetric):
            found.append(variables.structure_factor)
        return tuple(found)

    def moves(self, request: Request) -> Moves:
        method, chains = request.method, request.chains
        equilibrium = request.protocol == "equilibrium"
        few_or_large = (chains or VECTOR_BITS) <= CLUSTER_CHAINS or self.sites >= LARGEST_FLOOD
        if method is None and equilibrium:
            method = "swendsen_wang" if few_or_large and not self.frustrated else "hybrid"
        method = method or "metropolis"
        # Order melts much faster than it grows.
        start = request.start or ("ordered" if equilibrium else "random")
        if method in BIT_PARALLEL:
            return Moves(method, start, "hybrid", VECTOR_BITS, chains, bit_parallel=True)
        return Moves(method, start, "swendsen_wang", CLUSTER_CHAINS, chains)

    def cost(self, method: str, chains: int) -> Cost:
        sites, coordination = self.sites, self.graph.cell.coordination
        temperature, critical = self.temperature or math.inf, self._zero_field_tc
        if critical:
            distance = abs(temperature / critical - 1) * (2 if temperature > critical else 5)
            length = 1 / (1 / self.L + distance + abs(self.h / self.J) ** 0.5)
        else:
            length = min(self.L, math.exp(min(20, 2 * abs(self.J) / temperature)) / 2)
        tables = (60 + 30 * coordination) * sites
        if method == "wolff":
            ordered = critical is not None and temperature < critical
            cluster = sites if ordered else min(sites, max(1, 3 * length**1.75))
            tau = (2 + math.log1p(length)) * sites / cluster
            return Cost(chains * (5e-9 * cluster + 1e-7), tau, tables + 3 * chains * sites)
        if method == "swendsen_wang":
            seconds = chains * (0.5e-9 * coordination * sites + 2e-7)
            return Cost(seconds, 1.5 + math.log1p(length), tables + chains * sites)
        seconds = 3.5e-9 * coordination * sites * (1.5 if self.h else 1)
        if method == "hybrid":
            memory = tables + (512 + 32 * coordination) * sites
            return Cost(seconds * (1.5 + length / 80) + 3e-6, 1 + 3 * length**0.45, memory)
        return Cost(seconds, 1 + 0.1 * length**2.17, tables + 448 * sites)

    def prepare(self, rng: np.random.Generator) -> Instance:
        from spinsweep.models.ising.instance import IsingInstance

        return IsingInstance(self)

    def picture(self, state: Array) -> Array:
        """A plane of the lattice. A chain is wrapped into rows."""
        if self.lattice == "chain":
            return super().picture(state)
        return state.reshape(-1, self.L * self.graph.cell.basis)[: self.L]

    def exact(self) -> dict[str, float]:
        return exact.thermodynamics(
            self.lattice, self.L, self.graph.periodic, self.J, self.h, self.temperature or math.inf
        )
