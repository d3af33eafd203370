"""Hopfield networks."""

import math
from decimal import ROUND_HALF_UP, Decimal
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from spinsweep.base import variables
from spinsweep.base.arrays import Array
from spinsweep.base.binary import in_alphabet
from spinsweep.base.data import Data, Numbers
from spinsweep.base.errors import Impossible, InputError
from spinsweep.base.machine import require_memory
from spinsweep.base.model import MEMORIES, Cost, Model, Moves, Request
from spinsweep.base.validation import Integer, Positive, Real, Share, Spelled
from spinsweep.models.hopfield.inputs import as_patterns, binary_array

if TYPE_CHECKING:
    import xarray as xr

    from spinsweep.models.hopfield.instance import HopfieldInstance

PILOT_CHAINS = 32


class Hopfield(Model):
    """H = -½ Σ w_ij s_i s_j - Σ b_i s_i, with s = ±1 and weights learned from patterns."""

    name = "hopfield"
    version = 2
    example = {"N": 8, "P": 2, "T": 1.2}
    methods = ("heat_bath",)
    starts = ("pattern", "random", "ordered")
    protocol = "relax"
    usual_analyses = ("capacity",)
    other_analyses = ("thermodynamics", "hamming", "bid")
    size_parameter = "N"
    plot_parameters = ("load", "P", "T", "noise")
    theory_label = "theory, N → ∞"
    max_sweeps = 10_000
    relax_sweeps = 500
    relax_thin = 10

    T: Annotated[Real, Field(ge=0)] = 0.0
    """Temperature, with k_B = 1."""
    N: Annotated[Integer, Field(ge=2, le=2**28)] | None = None
    """Neurons, for random patterns."""
    load: Annotated[Positive, Field(le=1e9)] | None = None
    """P / N of random patterns. P is the nearest whole number."""
    P: Annotated[Integer, Field(ge=1, le=2**31)] | None = None
    """In place of load: the number of random patterns."""
    patterns: Annotated[Data | None, BeforeValidator(as_patterns)] = None
    """Your own, in 0/1, ±1 or booleans: an array, a .npy file, an image, or a folder of images."""
    rule: Annotated[Literal["hebb", "clipped", "storkey", "pseudo_inverse", "dense"], Spelled] = (
        "hebb"
    )
    """The learning rule."""
    order: Annotated[Integer, Field(ge=2, le=20)] = 3
    """For the dense rule, the n of H = -Σ m M^n / (n N^(n-1)), where M = Σ ξ s."""
    noise: Share = 0.0
    """The probability that a bit of a chain's first state is flipped."""
    multiplicity: Numbers = 1.0
    """The weight m of each pattern. A number is that of pattern 0."""
    bias: Numbers = 0.0
    """b, as one number or one for each neuron."""
    update: Annotated[Literal["async", "sync"], Spelled] = "async"
    """One neuron at a time, or all at once."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.patterns is None and (self.N is None or (self.load is None) == (self.P is None)):
            raise InputError("give either patterns, or N with one of load and P")
        if self.patterns is not None:
            if self.load or self.P:
                raise InputError("give either patterns, or N with one of load and P", "patterns")
            if self.N not in (None, self.sites):
                raise InputError(f"the patterns have {self.sites} bits, not {self.N}", "N")
        count = self.pattern_count
        if not count:
            raise Impossible(f"a load of {self.load:g} gives no pattern at N = {self.N}", "load")
        if np.min(self.multiplicity) <= 0:
            raise InputError("must be greater than 0", "multiplicity")
        for key, shapes in (
            ("multiplicity", [(count,)]),
            ("bias", [self.pattern_shape, (self.sites,)]),
        ):
            shape = np.shape(getattr(self, key))
            if shape and shape not in shapes:
                raise Impossible(f"must be a number or have shape {shapes[0]}, not {shape}", key)
        if self.rule in ("storkey", "pseudo_inverse") and not self._equal_patterns:
            raise Impossible(f"the {self.rule} rule has no multiplicities", "multiplicity")
        if self.rule == "pseudo_inverse" and count >= self.sites:
            spins = (
                None
                if self.patterns is None
                else 2.0 * (self.patterns.values.reshape(count, -1) > 0) - 1
            )
            if spins is None or np.linalg.matrix_rank(spins) == self.sites:
                raise Impossible(
                    f"pseudo_inverse needs fewer than N = {self.sites} independent patterns", "rule"
                )
        return self

    @property
    def pattern_shape(self) -> tuple[int, ...]:
        return (self.N or 0,) if self.patterns is None else self.patterns.shape[1:]

    @property
    def sites(self) -> int:
        return math.prod(self.pattern_shape)

    @property
    def pattern_count(self) -> int:
        if self.patterns is not None:
            return len(self.patterns)
        return self.P or int((Decimal(str(self.load)) * self.sites).to_integral(ROUND_HALF_UP))

    @property
    def actual_load(self) -> float:
        return self.pattern_count / self.sites

    @property
    def energy_order(self) -> int:
        return self.order if self.rule == "dense" else 2

    @property
    def has_matrix(self) -> bool:
        return self.rule not in ("hebb", "dense")

    @property
    def _equal_patterns(self) -> bool:
        return bool(np.all(np.asarray(self.multiplicity) == 1))

    @property
    def symmetric(self) -> bool:
        return self.energy_order % 2 == 0 and not np.any(self.bias)

    @property
    def disorder(self) -> dict[str, Any] | None:
        return {"N": self.sites, "P": self.pattern_count} if self.patterns is None else None

    @property
    def observables(self) -> tuple[variables.Variable, ...]:
        usual = variables.energy, variables.magnetization, variables.overlap
        return (*usual, variables.two_cycle) if self.update == "sync" else usual

    @property
    def offers(self) -> set[str]:
        return super().offers | {MEMORIES}

    def identity(self) -> dict[str, Any]:
        sizes = {"N": self.sites, "P": self.pattern_count, "order": self.energy_order}
        return {key: value for key, value in super().identity().items() if key != "load"} | sizes

    def moves(self, request: Request) -> Moves:
        if request.equilibrium and not self.T:
            raise InputError(
                "equilibrium needs T above 0; recall is the protocol relax", "protocol"
            )
        if request.equilibrium and self.update == "sync":
            raise InputError("synchronous updates do not sample this H; use relax", "protocol")
        # A chain at rest has one state to give. Moving chains in different basins ruin the BID.
        recalls = request.protocol == "relax" and not self.T
        chains = request.samples if recalls else request.chains or 1
        start = request.start or "pattern"
        return Moves("heat_bath", start, "heat_bath", PILOT_CHAINS, chains, one_block=True)

    def cost(self, method: str, chains: int) -> Cost:
        sites, count, warmth = self.sites, self.pattern_count, min(1, self.T)
        flipping, visit = 0.02 + 0.45 * warmth**3, 7e-10 + 1.2e-9 * warmth
        memory = sites * (count + 1000.0) + chains * (6.0 * sites + 40 * count)
        if self.has_matrix:
            visit += 1e-9 + flipping * 2e-10 * sites
            memory += 24.0 * (sites + count) ** 2 + 24.0 * chains * sites
        elif self.rule == "dense" or np.any(np.asarray(self.multiplicity) % 1):
            visit += 2e-9 + count * (4e-11 + flipping * 2.5e-9)
        else:
            visit += count * 5.5e-12
        seconds = chains * sites * visit + 3e-7
        if self.T:
            return Cost(seconds, 5, memory)
        # Recall is so short that learning counts.
        return Cost(seconds, self._recall_sweeps + self.learning_seconds / seconds, memory)

    @property
    def _recall_sweeps(self) -> float:
        """A chain that loses its pattern takes about √N."""
        root, factor = math.sqrt(self.sites), {"hebb": 1, "clipped": 0.7}.get(self.rule, 3)
        limit = (0.145 * factor + 0.4 / root) * max(0, 1 - 4 * self.noise**2)
        lost = (1 + math.tanh((self.actual_load - limit) * root / 0.8)) / 2
        return 4 + 0.8 * root * lost * (self.rule != "dense")

    @property
    def learning_seconds(self) -> float:
        """A rough time to build the network and its chains."""
        sites, count = self.sites, self.pattern_count
        matrix = sites**2 * (1e-8 + count * (1e-10 if self.rule == "storkey" else 2e-11))
        return 1e-3 + 4e-10 * sites * count + matrix * self.has_matrix

    def prepare(self, rng: np.random.Generator) -> "HopfieldInstance":
        from spinsweep.models.hopfield.instance import HopfieldInstance

        return HopfieldInstance(self, rng)

    @property
    def _follows_theory(self) -> bool:
        plain = self.rule == "hebb" and self._equal_patterns and self.symmetric
        return plain and self.patterns is None

    def exact(self) -> dict[str, float]:
        from spinsweep.models.hopfield import theory

        if not self._follows_theory:
            return {}
        critical = theory.critical_load(self.T)
        return {
            "overlap": theory.overlap(self.load or self.actual_load, self.T),
            "bit_error": theory.bit_error(self.sites, self.pattern_count),
            # Beyond this T, the overlap falls below the mark of `retrieved` before retrieval ends.
            "capacity": critical.load if critical.overlap >= variables.RETRIEVED else math.nan,
        }

    def phase_lines(self, x: str, y: str) -> dict[str, tuple[Array, Array]]:
        from spinsweep.models.hopfield import theory

        if (x, y) != ("load", "T") or not self._follows_theory:
            return {}
        temperatures, loads = np.linspace(0, 1, 50), np.linspace(0, 2, 200) ** 2
        critical = [theory.critical_load(T).load for T in temperatures.tolist()]
        return {
            "end of retrieval": (np.array(critical), temperatures),
            "spin-glass line": (
                loads,
                np.array([theory.glass_temperature(load) for load in loads]),
            ),
        }

    def picture(self, state: Array) -> Array:
        if len(self.pattern_shape) < 2:
            return super().picture(state)
        return state.reshape(self.pattern_shape[0], -1)

    @cached_property
    def _first(self) -> Any:
        """Realization 0 of seed 0, kept so that each recall does not learn the weights again."""
        return self.instance()

    def realize(self, seed: int = 0, realization: int = 0) -> Self:
        """This network with its random patterns drawn, as a sweep with that seed draws them."""
        if self.patterns is not None:
            return self
        instance: Any = self.instance(seed, realization)
        return self.replace(N=None, P=None, load=None, patterns=instance.memories.spins())

    @property
    def memories(self) -> Array:
        """The stored patterns. Random ones are those of seed 0 and realization 0."""
        if self.patterns is None:
            return in_alphabet(self._first.memories.spins() > 0, -1, np.int8)
        return self.patterns.values

    @property
    def weights(self) -> Array:
        """The N × N matrix w."""
        require_memory(24.0 * self.sites**2, "the weight matrix")
        return self._first.network.weights()

    def hamiltonian(self, states: Any, *, seed: int = 0, realization: int = 0) -> Array:
        """The total energy of states, in any binary alphabet, flat or shaped like the patterns."""
        from spinsweep.models.hopfield.recall import as_spins

        spins, batch = as_spins(self, binary_array(states, "states")[0], "states")
        instance = self.instance(seed, realization) if seed or realization else self._first
        return instance.hamiltonian(spins).reshape(batch)[()]

    def recall(
        self,
        cues: Any,
        *,
        missing: Any = None,
        sweeps: int | None = None,
        seed: int = 0,
        trace: bool = False,
    ) -> Any:
        """Run the dynamics from one cue or a batch. Answers have the cues' alphabet and shape.

        At T = 0 it runs until the states rest, and warns of two-cycles. Where the mask `missing`
        is set the cue is ignored, and the other bits are held fixed. With `trace` it returns the
        states and their energies, before the first sweep and after each.
        """
        from spinsweep.models.hopfield.recall import recall

        return recall(self._first, cues, missing, sweeps, seed, trace)

    def classify(self, states: Any) -> "xr.Dataset":
        """Each state's `outcome`, its nearest `pattern`, and its `overlap` with that.

        Outcomes are pattern, inverse, mixture, spurious, two_cycle, and unsettled for a state
        that is none of the others and no fixed point.
        """
        from spinsweep.models.hopfield.recall import classify

        return classify(self._first, states)
