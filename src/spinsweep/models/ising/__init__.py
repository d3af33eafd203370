"""The Ising model. On a lattice with couplings of ±J, its states are packed, one bit per spin."""

import math
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import model_validator

from spinsweep.base.arrays import VECTOR_BITS, ceil_div
from spinsweep.base.errors import Impossible, InputError
from spinsweep.base.model import Cost, Instance, Moves, Request
from spinsweep.base.validation import Real, Spelled, Validated
from spinsweep.base.variables import Variable
from spinsweep.models.ising import exact
from spinsweep.models.spins.lattice_model import CLUSTER_METHODS, LatticeModel

if TYPE_CHECKING:
    from spinsweep.models.spins.kinds import Kind

CLUSTER_CHAINS = 32
GLASS_CHAINS = 16  # the other bits hold other realizations
# From this many sites, floods need more passes than Swendsen-Wang's union-find is worth.
LARGEST_FLOOD = 2**17


class _Tilt(Validated):
    nu: Real


class Ising(LatticeModel):
    """H = -Σ J s_i s_j - Σ h s_i, with s = ±1 and each bond counted once."""

    name = "ising"
    version = 4
    example = {"L": 3, "T": 2.5}
    methods = ("metropolis", "heat_bath", "hybrid", "houdayer", *CLUSTER_METHODS)
    usual_analyses = ("thermodynamics", "hamming", "bid")
    other_analyses = ("overlap", "transition", "ground_state", "energy_histogram", "conditioning")

    sign: Annotated[Literal["positive", "negative"], Spelled] | None = None
    """At h = 0: keep only the states whose M = Σ s has this sign."""

    @model_validator(mode="after")
    def _check_sign(self) -> Self:
        if self.sign and np.any(self.h):
            raise Impossible("the sign of M can be given only at h = 0", "sign")
        return self

    def conditioned(self) -> Self:
        """This model, given M > 0."""
        return self.replace(sign="positive")

    def tilted(self, nu: float) -> Self:
        """This model times exp(M / nu), which is a field of T / nu."""
        if self.temperature is None:
            raise InputError("a tilt needs a temperature", "T")
        if not (nu := _Tilt(nu=nu).nu):
            raise InputError("must not be 0", "nu")
        return self.replace(h=np.asarray(self.h) + self.temperature / nu)

    @cached_property
    def _either_sign(self) -> Self:
        return self.replace(sign=None)

    @property
    def symmetric(self) -> bool:
        return super().symmetric and not self.sign

    @property
    def frustrated(self) -> bool:
        return self._either_sign.frustrated if self.sign else super().frustrated

    @property
    def observables(self) -> tuple[Variable, ...]:
        return self._either_sign.observables if self.sign else super().observables

    def kind(self) -> "Kind":
        from spinsweep.models.spins.kinds import IsingSpins

        return IsingSpins(self.symmetric)

    def tc_over_coupling(self) -> float | None:
        if self.couplings != "uniform":
            return exact.CUBIC_GLASS_TC[self.couplings] if self.lattice == "cubic" else None
        if self.lattice == "triangular" and np.min(self.J) < 0:
            return None
        return exact.CRITICAL_TEMPERATURES.get(self.lattice)

    @property
    def default_analyses(self) -> tuple[str, ...]:
        return ("thermodynamics", "overlap") if self.disorder else self.usual_analyses

    @property
    def _packed(self) -> bool:
        numbers = isinstance(self.J, float) and isinstance(self.h, float)
        return numbers and self.geometry is not None and self.couplings != "gaussian"

    @property
    def _has_waves(self) -> bool:
        # An edge or an uneven field would add a profile to the waves.
        return self.symmetric or (self.boundary == "periodic" and isinstance(self.h, float))

    def moves(self, request: Request) -> Moves:
        if self.sign:
            if request.method not in (None, *CLUSTER_METHODS):
                raise InputError("with a sign of M, use swendsen_wang or wolff", "method")
            moves = self._either_sign.moves(
                replace(request, method=request.method or "swendsen_wang")
            )
            return replace(moves, witness="swendsen_wang")
        flat = self.geometry is not None and self.geometry.cell.dimensions == 2
        if request.method is None and request.protocol == "tempering" and self.disorder and flat:
            request = replace(request, method="houdayer")
        if not self._packed:
            return super().moves(request)
        chains = request.chains
        few_or_large = (chains or VECTOR_BITS) <= CLUSTER_CHAINS or self.sites >= LARGEST_FLOOD
        if request.method is None and request.equilibrium and not self.disorder:
            method = "swendsen_wang" if few_or_large and not self.frustrated else "hybrid"
            request = replace(request, method=method)
        moves = super().moves(request)
        if self.disorder and moves.method not in CLUSTER_METHODS:
            # At least four replicas, so that each has a partner and a stranger to be compared with.
            replicas = min(VECTOR_BITS, 1 << (max(4, chains or GLASS_CHAINS) - 1).bit_length())
            return replace(moves, width=replicas, multiple=replicas, group=VECTOR_BITS // replicas)
        if self.disorder:
            return moves
        start = request.start or ("ordered" if request.equilibrium else "random")
        if moves.method in CLUSTER_METHODS:
            return replace(moves, start=start, witness="swendsen_wang")
        multiple = VECTOR_BITS // self._strips(moves.method, chains or VECTOR_BITS)
        if multiple <= CLUSTER_CHAINS and self.sites >= LARGEST_FLOOD and not self.frustrated:
            return Moves(moves.method, start, "swendsen_wang", CLUSTER_CHAINS, chains, multiple)
        witness = "flooding" if start == "ordered" and self._forms_domains else "hybrid"
        return Moves(moves.method, start, witness, VECTOR_BITS, chains, multiple)

    @property
    def _forms_domains(self) -> bool:
        """Whether a random start breaks into domains, which clusters merge sooner than sweeps."""
        cold = (self.temperature or math.inf) < 0.95 * (self.critical_temperature or 0)
        return cold and not self.frustrated

    def _strips(self, method: str, chains: int) -> int:
        """Into how many local moves cut the lattice, so that few chains fill a vector."""
        if self.geometry is None or self.disorder or method not in ("metropolis", "heat_bath"):
            return 1
        return max(1, min(self.geometry.most_strips, VECTOR_BITS // chains))

    def cost(self, method: str, chains: int) -> Cost:
        general = super().cost(method, chains)
        if not self._packed or (self.disorder and method in CLUSTER_METHODS):
            return general
        sites, links, length = self.sites, 2 * self.bond_count, self.correlation_guess()
        tables = 70 * sites + 50 * links
        if method == "wolff":
            ordered = (self.temperature or math.inf) < (self.zero_field_tc or 0)
            cluster = sites if ordered else min(sites, max(1, 3 * length**1.75))
            tau = (2 + math.log1p(length)) * sites / cluster
            return Cost(chains * (5e-9 * cluster + 1e-7), tau, tables + 3 * chains * sites)
        if method == "swendsen_wang":
            return Cost(
                chains * (0.5e-9 * links + 2e-7), 1.5 + math.log1p(length), tables + chains * sites
            )
        vectors = ceil_div(chains, VECTOR_BITS) / self._strips(method, chains)
        seconds = 3e-9 * links * (1 if self.symmetric else 1.5) * vectors
        memory = 8 * sites + min(1, 3 * vectors) * (
            tables + 512 * sites + links * (32 + 200 * bool(self.disorder))
        )
        if method in ("hybrid", "flooding") and not self.disorder:
            return Cost(seconds * (1.4 + length / 40) + 3e-6, 1 + 1.5 * length**0.4, memory)
        return Cost(seconds, general.tau if self.disorder else 1 + 0.04 * length**2.17, memory)

    def prepare(self, rng: np.random.Generator) -> Instance:
        if self.sign:
            from spinsweep.models.ising.conditioned import ConditionedInstance

            return ConditionedInstance(self._either_sign.prepare(rng), self.sign == "positive")
        return self._prepare_packed([rng]) if self._packed else super().prepare(rng)

    def group(self, seed: int, realizations: range) -> Instance:
        if len(realizations) == 1 or not self._packed:
            return super().group(seed, realizations)
        return self._prepare_packed([self.disorder_stream(seed, k) for k in realizations])

    def _prepare_packed(self, rngs: list[np.random.Generator]) -> Instance:
        from spinsweep.models.ising.instance import PackedInstance

        return PackedInstance(self, rngs)

    def exact(self) -> dict[str, float]:
        J, h, T = self.plain_coupling, self.h, self.temperature or math.inf
        if J is None or not isinstance(h, float) or not self.L or self.sign:
            return {}
        return exact.thermodynamics(self.lattice, self.L, self.boundary == "periodic", J, h, T)
