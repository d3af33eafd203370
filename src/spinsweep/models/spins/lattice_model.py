"""The parameters that every model on a lattice or a graph has."""

import math
from abc import abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from spinsweep.base import variables
from spinsweep.base.arrays import FLOAT_LANES, VECTOR_BITS, Array, ceil_div
from spinsweep.base.data import Data, Numbers
from spinsweep.base.errors import Impossible, InputError
from spinsweep.base.lattices import Lattice, LatticeName, lattice
from spinsweep.base.model import BOLTZMANN, Cost, Instance, Model, Moves, Request
from spinsweep.base.validation import Integer, Positive, Spelled
from spinsweep.models.spins.graphs import MOST_SITES, as_graph

if TYPE_CHECKING:
    from spinsweep.models.spins.couplings import Couplings
    from spinsweep.models.spins.kinds import Kind

CLUSTER_METHODS = "swendsen_wang", "wolff"
FEWEST_CUT = 2**14  # sites, below which spare chains cost less than strips
GROUP_BONDS = 2**18  # in all the chains of a tempered group


class LatticeModel(Model):
    size_parameter = "L"
    temperature_parameters = plot_parameters = ("T", "T_over_Tc")

    L: Annotated[Integer, Field(ge=2, le=MOST_SITES)] | None = None
    """Unit cells along each axis. A honeycomb cell has two sites, the others one."""
    T_over_Tc: Positive | None = None
    """In place of T: the temperature in units of the infinite lattice's T_c at h = 0."""
    lattice: Annotated[LatticeName, Spelled] = "square"
    """The lattice."""
    boundary: Annotated[Literal["periodic", "open"], Spelled] = "periodic"
    """The boundary, along every axis."""
    J: Numbers = 1.0
    """The coupling, as one number or one for each of `bonds`. Negative is antiferromagnetic."""
    h: Numbers = 0.0
    """The field, as one number or one for each site."""
    couplings: Annotated[Literal["uniform", "bimodal", "gaussian"], Spelled] = "uniform"
    """A random factor for each bond's J: none, ±1, or a unit Gaussian."""
    graph: Annotated[Data | None, BeforeValidator(as_graph)] = None
    """In place of L and the lattice: a matrix or a list of edges, whose weights multiply J."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.graph is None and self.L is None:
            raise InputError("this must be given", "L")
        if self.graph is not None and (
            self.L or (self.lattice, self.boundary) != ("square", "periodic")
        ):
            raise InputError("give either a graph, or L with its lattice and boundary", "graph")
        if self.sites > MOST_SITES:
            raise InputError(
                f"{self.sites:,} sites are too many for memory; the limit is {MOST_SITES:,}", "L"
            )
        if isinstance(self.J, Data) and self.J.shape != (self.bond_count,):
            raise Impossible(
                f"must be a number or one for each of {self.bond_count} bonds, "
                f"not of shape {self.J.shape}; give a matrix as graph",
                "J",
            )
        if isinstance(self.h, Data) and self.h.values.size != self.sites:
            raise Impossible(
                f"must be a number or one for each of {self.sites} sites, "
                f"not of shape {self.h.shape}",
                "h",
            )
        if self.T_over_Tc is not None:
            if self.T is not None:
                raise InputError("give either T or T_over_Tc", "T_over_Tc")
            if self.zero_field_tc is None:
                raise Impossible("no T_c is known for these parameters", "T_over_Tc")
        return self

    @abstractmethod
    def kind(self) -> "Kind": ...

    @abstractmethod
    def tc_over_coupling(self) -> float | None:
        """Where it is known, for this lattice and kind of couplings."""

    @property
    def geometry(self) -> Lattice | None:
        return lattice(self.lattice, self.L, self.boundary == "periodic") if self.L else None

    @property
    def sites(self) -> int:
        return self.geometry.sites if self.geometry else int(np.asarray(self.graph)[0, 0])

    @property
    def layers(self) -> int:
        return self.L or 0

    @property
    def bond_count(self) -> int:
        return self.geometry.bond_count if self.geometry else len(np.asarray(self.graph)) - 1

    @property
    def bonds(self) -> Array:
        """(bond, 2): the sites of each bond, in the order that an array J follows."""
        return (
            self.geometry.bonds.copy()
            if self.geometry
            else np.asarray(self.graph)[1:, :2].astype(np.uint32)
        )

    @property
    def _strengths(self) -> Array:
        """Of the bonds, without their random factors. It may be one number."""
        return np.asarray(self.J) * (1 if self.graph is None else self.graph[1:, 2])

    @property
    def plain_coupling(self) -> float | None:
        """J, if every bond of a lattice has that same one."""
        plain = self.geometry and self.couplings == "uniform"
        return self.J if plain and isinstance(self.J, float) else None

    @property
    def zero_field_tc(self) -> float | None:
        ratio = self.tc_over_coupling() if self.geometry else None
        return abs(self.J) * ratio if ratio and isinstance(self.J, float) and self.J else None

    @property
    def critical_temperature(self) -> float | None:
        return self.zero_field_tc if self.symmetric else None

    @property
    def temperature(self) -> float | None:
        return self.T_over_Tc * (self.zero_field_tc or 0) if self.T_over_Tc else self.T

    @property
    def symmetric(self) -> bool:
        return not np.any(self.h)

    @property
    def disorder(self) -> dict[str, Any] | None:
        if self.couplings == "uniform":
            return None
        return self.model_dump(
            mode="json", include={"L", "lattice", "boundary", "couplings", "graph"}
        )

    @property
    def field_scale(self) -> float:
        # The median, because a huge field on a few sites only pins them.
        if isinstance(self.h, float) and self.plain_coupling is not None:  # asked for each point
            bond, field = self.plain_coupling**2, self.h**2
        else:
            bond, field = np.mean(self._strengths**2), np.median(np.square(self.h))
        return math.sqrt(bond * 2 * self.bond_count / self.sites + field) or 1.0

    @property
    def _two_sublattices(self) -> bool:
        return bool(
            self.geometry and self.geometry.cell.colors == 2 and self.geometry.has_sublattices
        )

    @property
    def frustrated(self) -> bool:
        """Whether bonds or the field compete, so that clusters say little about the order."""
        if self.disorder:
            return True
        if self._strengths.min() >= 0:
            return False
        return not (self.plain_coupling and self.symmetric and self._two_sublattices)

    @property
    def order_parameter(self) -> str:
        if variables.sublattice_magnetization in self.observables:
            return "sublattice_magnetization"
        return "magnetization" if self.symmetric and self._strengths.min() >= 0 else ""

    @property
    def observables(self) -> tuple[variables.Variable, ...]:
        found, geometry = [variables.energy, variables.magnetization], self.geometry
        if geometry and (self.plain_coupling or 0) < 0 and geometry.has_sublattices:
            found.append(variables.sublattice_magnetization)
        if geometry and self.disorder is None and self._strengths.min() >= 0 and self._has_waves:
            found.append(variables.structure_factor)
        return tuple(found)

    @property
    def _has_waves(self) -> bool:
        """Whether the structure factor measures fluctuations alone."""
        return self.symmetric

    @property
    def offers(self) -> set[str]:
        return super().offers | {BOLTZMANN}

    def moves(self, request: Request) -> Moves:
        surest = self.methods[0] if self.frustrated else "hybrid"
        method = request.method or (surest if request.equilibrium else self.methods[0])
        # Order melts much faster than it grows.
        start = request.start or (
            "ordered" if request.equilibrium and not self.frustrated else "random"
        )
        if method in CLUSTER_METHODS:
            # Clusters can freeze a frustrated chain, which shows only beside others.
            company = 8 if self.frustrated and request.equilibrium else 1
            return Moves(method, start, surest, FLOAT_LANES, request.chains, multiple=company)
        witness = method if self.frustrated else surest
        replicas, group = FLOAT_LANES, 1
        if self.disorder and request.protocol == "tempering":
            replicas, group = self._share_lanes(request.chains or FLOAT_LANES)
        multiple = replicas // self.strips(method, request.chains or FLOAT_LANES)
        return Moves(method, start, witness, replicas, request.chains, multiple, group)

    def strips(self, method: str, chains: int) -> int:
        """Into how many local moves cut the lattice, so that few chains fill the lanes."""
        plain = self.plain_coupling and isinstance(self.h, float) and self.sites >= FEWEST_CUT
        if not plain or not self.L or method not in ("metropolis", "overrelaxation"):
            return 1
        fitting = (count for count in (32, 16, 8, 4) if self.L % count == 0 and 2 * count <= self.L)
        return next((count for count in fitting if count * chains <= FLOAT_LANES), 1)

    def _share_lanes(self, chains: int) -> tuple[int, int]:
        """Replicas and realizations that keep the kernels busier than Python between swaps."""
        lanes = min(VECTOR_BITS, max(FLOAT_LANES, GROUP_BONDS >> self.bond_count.bit_length()))
        # At least four, so that each has a partner and a stranger to be compared with.
        replicas = 1 << (max(4, chains) - 1).bit_length()
        return (replicas, lanes // replicas) if replicas < lanes else (FLOAT_LANES, 1)

    def correlation_guess(self) -> float:
        """A rough correlation length, for `cost`."""
        temperature, critical = self.temperature or math.inf, self.zero_field_tc
        size, scale = self.L or self.sites**0.4, self.field_scale
        if not critical:
            return min(size, math.exp(min(20, scale / temperature)) / 2)
        distance = abs(temperature / critical - 1) * (2 if temperature > critical else 5)
        if self.disorder:  # a glass is slow far above its transition
            distance = 0.2 * max(0, temperature / critical - 1)
        return 1 / (1 / size + distance + math.sqrt(np.abs(self.h).mean() / scale))

    def cost(self, method: str, chains: int) -> Cost:
        sites, links, length = self.sites, 2 * self.bond_count, self.correlation_guess()
        lanes = FLOAT_LANES * ceil_div(chains, FLOAT_LANES) / self.strips(method, chains)
        memory = 100 * (sites + links) + 60.0 * lanes * sites
        if self.disorder and lanes * links < 2 * GROUP_BONDS:
            memory += 12.0 * lanes * links
        if method == "wolff":
            share = min(1, 3 * length**1.75 / sites)
            cluster = share * (2.5e-9 * links + 5e-9 * sites) + 2e-7
            return Cost(chains * cluster, (2 + length**0.6) / share, memory)
        clusters = links * (1.5e-10 * lanes + 2.5e-10 * chains)
        if method == "swendsen_wang":
            return Cost(clusters + 1e-6, 2 + length**0.6, memory)
        work = {"heat_bath": 0.75 * len(self.alphabet), "houdayer": 2.5}.get(method, 1)
        seconds = lanes * work * (1.4e-10 * sites + 2.5e-11 * links)
        if method == "hybrid":
            tau = 4 * len(self.alphabet or "xy") * length**0.6
            return Cost(seconds + clusters / 16 + 1e-6, tau, memory)
        return Cost(
            seconds,
            1 + len(self.alphabet or "xy") * length ** (3 if self.disorder else 2) / 4,
            memory,
        )

    def draw_couplings(self, rng: np.random.Generator) -> "Couplings":
        from spinsweep.models.spins.couplings import Couplings

        weights = self._strengths * np.ones(self.bond_count)
        if self.couplings == "bimodal":
            weights *= 1 - 2 * rng.integers(2, size=self.bond_count)
        elif self.couplings == "gaussian":
            weights *= rng.standard_normal(self.bond_count)
        return Couplings(self.bonds, weights, np.ravel(self.h) + np.zeros(self.sites))

    def prepare(self, rng: np.random.Generator) -> Instance:
        from spinsweep.models.spins.instance import SpinInstance

        return SpinInstance(self, self.kind(), self.draw_couplings(rng), self.geometry)

    def group(self, seed: int, realizations: range) -> Instance:
        from spinsweep.models.spins.instance import SpinInstance

        if len(realizations) == 1:
            return super().group(seed, realizations)
        drawn = [self.draw_couplings(self.disorder_stream(seed, k)) for k in realizations]
        couplings = replace(drawn[0], weights=np.stack([one.weights for one in drawn]))
        return SpinInstance(self, self.kind(), couplings, self.geometry)

    def picture(self, state: Array) -> Array:
        """A plane of the lattice. A chain or a graph is wrapped into rows."""
        if not self.geometry or self.lattice == "chain":
            return super().picture(state)
        return state.reshape(-1, self.geometry.length * self.geometry.cell.basis)[: self.L]
