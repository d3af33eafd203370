"""What a model must offer. The samplers, the analyses and the pipeline know models only by this.

A `Model` holds parameters. `prepare` gives an `Instance`, which makes and measures states, and
moves them with `Chains`. States are arrays with one row per chain, in the instance's own form.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from spinsweep.base.arrays import Array, ceil_div
from spinsweep.base.errors import InputError
from spinsweep.base.keys import stream
from spinsweep.base.progress import Tick
from spinsweep.base.validation import Positive, Validated
from spinsweep.base.variables import Variable

EQUILIBRIUM = "equilibrium", "tempering"  # the protocols that promise it

SPINS = "±1 spins"
BOLTZMANN = "annealing"  # offered where lowering T leads to the ground state
MEMORIES = "memories"  # offered where instances have `bit_errors`
BITS = "discrete states"  # offered where `as_bits` gives states a Hamming distance


@dataclass(frozen=True)
class Request:
    """The settings that bear on a model's moves. None stands for `auto`."""

    protocol: str
    samples: int
    method: str | None
    start: str | None
    chains: int | None

    @property
    def equilibrium(self) -> bool:
        return self.protocol in EQUILIBRIUM


@dataclass(frozen=True)
class Moves:
    """How a model will be sampled, with each `auto` filled in."""

    method: str
    start: str
    witness: str  # the method that equilibrates most surely; a pilot must agree with it
    width: int  # chains in a pilot, and in a block when `chains` is auto
    chains: int | None  # None gives each block `width` of its own
    multiple: int = 1  # chains run in multiples of this, since fewer would cost the same
    group: int = 1  # realizations that run together, in one instance
    one_block: bool = False  # all of `chains` run in one unit


@dataclass(frozen=True)
class Cost:
    """Rough figures for `check`, progress and batching. No result depends on them."""

    sweep_seconds: float  # for all the chains together
    tau: float  # in sweeps; at T = 0, those until the chains rest
    memory: float  # bytes


class Chains(ABC):
    stride: int  # sweeps that take under a second, after which Python gets control

    @abstractmethod
    def advance(self, sweeps: int) -> None: ...

    @abstractmethod
    def states(self) -> Array:
        """A copy of the current states."""

    @abstractmethod
    def load(self, states: Array) -> None:
        """Go on from other states."""

    def run(self, sweeps: int, tick: Tick, sweep_seconds: float) -> None:
        """Advance stride by stride, unless they rest, where no checkpoint or swap comes between."""
        for done in range(0, max(1, sweeps), self.stride):
            if self.at_rest():
                return
            stride = min(self.stride, sweeps - done)
            self.advance(stride)
            tick(stride * sweep_seconds)

    def series(self, gaps: list[int]) -> Array | None:
        """Advance by each gap, and return the states after each, one set after another.

        For chains without `outcomes` that are so fast that Python would be the bottleneck. Others
        stay where they are, and return nothing.
        """
        return None

    def relaxation(self) -> float:
        """The sweeps in which the slowest mode decays, where that is known."""
        return 0.0

    def at_rest(self) -> bool:
        """At T = 0: whether every chain has reached a fixed point or a cycle."""
        return False

    def retire(self, first: int) -> None:  # noqa: B027
        """The chains from this one on only fill up a group, so they may count as at rest."""

    def outcomes(self) -> dict[str, Array]:
        """The observables that describe each chain's run and not its state."""
        return {}


class Instance(ABC):
    """One realization of a model, or a group of them, at any temperature.

    In a group, each array of states holds equally many rows for each realization, in their order.
    """

    @abstractmethod
    def start(self, kind: str, chains: Array, rng: np.random.Generator) -> Array:
        """First states for the chains with these numbers."""

    @abstractmethod
    def chains(self, method: str, T: float, states: Array, rng: np.random.Generator) -> Chains: ...

    @abstractmethod
    def energy(self, states: Array) -> Array:
        """The total energy of each state."""

    @abstractmethod
    def observe(self, states: Array, chains: Array) -> dict[str, Array]:
        """The model's `observables`, for states of the chains with these numbers."""

    @abstractmethod
    def watch(self, states: Array) -> Array:
        """(quantity, state): what must be steady in equilibrium, the slowest modes among it."""

    @abstractmethod
    def similarity(self, left: Array, right: Array) -> Array:
        """Row by row, a number that grows with likeness, blind to the model's symmetries."""

    @abstractmethod
    def hamiltonian(self, values: Array) -> Array:
        """The total energy of decoded states (state, site)."""

    @abstractmethod
    def encode(self, states: Array) -> Array:
        """Rows of `state_bytes` bytes, for the store."""

    def arrays(self) -> dict[str, tuple[tuple[str, ...], Array]]:
        """What defines this realization, each with its dimensions."""
        return {}

    def terms(self) -> Iterable[tuple[tuple[int, ...], Array]] | None:
        """H as a sum of tables, each over some sites and indexed by places in the alphabet."""
        return None

    def symmetrize(self, states: Array, rng: np.random.Generator) -> Array:
        """Each state under a random symmetry of the energy."""
        return states


class Model(Validated, ABC):
    """A model's fields are its parameters."""

    name: ClassVar[str]
    version: ClassVar[int] = 1  # raise it when the same seed gives other samples
    methods: ClassVar[tuple[str, ...]]
    starts: ClassVar[tuple[str, ...]] = ("random", "ordered")
    example: ClassVar[dict[str, Any] | None] = None  # parameters small enough to enumerate
    protocol: ClassVar[str] = "equilibrium"  # the default
    usual_analyses: ClassVar[tuple[str, ...]]
    other_analyses: ClassVar[tuple[str, ...]] = ()  # that `spinsweep models` should show
    size_parameter: ClassVar[str]  # the axis along which only N changes
    temperature_parameters: ClassVar[tuple[str, ...]] = ("T",)
    plot_parameters: ClassVar[tuple[str, ...]] = ("T",)  # for the x axis, the best first
    theory_label: ClassVar[str] = "exact"
    encoding: ClassVar[str] = "one bit per site"  # of states, for Hamming distances
    storage: ClassVar[str] = "numpy.unpackbits(row, count=sites) gives 1 for +1 and 0 for -1"
    max_sweeps: ClassVar[int] = 250_000  # the default budget of a pilot
    relax_sweeps: ClassVar[int] = 2000  # the default burn-in of `anneal` and `relax`
    relax_thin: ClassVar[int] = 200  # and the most that `auto` thins them by

    T: Positive | None = None
    """Temperature, with k_B = 1."""

    @classmethod
    def unknown_key_problem(cls) -> str:
        return f"the {cls.name} model has no such parameter."

    @classmethod
    def with_files(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """Parameters, with those files opened whose reading depends on another parameter."""
        return given

    @classmethod
    def file_attributes(cls, files: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
        """What results should record about a study's files, given by parameter and name."""
        return {}

    @classmethod
    def file_notes(cls, files: Mapping[str, Mapping[str, Any]]) -> list[str]:
        """What a run's last lines should say about how those files were read."""
        return []

    @property
    @abstractmethod
    def sites(self) -> int: ...

    @property
    @abstractmethod
    def observables(self) -> tuple[Variable, ...]: ...

    @abstractmethod
    def moves(self, request: Request) -> Moves:
        """Fill in what the user left on auto, and refuse what this model cannot do."""

    @abstractmethod
    def cost(self, method: str, chains: int) -> Cost: ...

    @abstractmethod
    def prepare(self, rng: np.random.Generator) -> Instance:
        """Build a realization, drawing any disorder from `rng`."""

    def hamiltonian(self, states: Any, *, seed: int = 0, realization: int = 0) -> Array:
        """The total energy of states with the sites along the last axis."""
        values = self.checked_states(states)
        energies = self.instance(seed, realization).hamiltonian(values.reshape(-1, self.sites))
        return energies.reshape(values.shape[:-1])[()]

    def checked_states(self, states: Any) -> Array:
        values = np.asarray(states)
        if values.shape[-1:] != (self.sites,):
            raise InputError(
                f"must end in an axis of {self.sites} sites, not {values.shape}", "states"
            )
        if not self.alphabet and not (values.dtype.kind in "iuf" and np.isfinite(values).all()):
            raise InputError("must hold angles in radians", "states")
        if self.alphabet and not np.isin(values, self.alphabet).all():
            shown = (
                ", ".join(map(str, self.alphabet))
                if len(self.alphabet) < 4
                else f"0 to {self.alphabet[-1]}"
            )
            raise InputError(f"must hold only {shown}", "states")
        return values

    @property
    def default_analyses(self) -> tuple[str, ...]:
        return self.usual_analyses

    @property
    def alphabet(self) -> tuple[int, ...]:
        """The values of a site; none if they are angles."""
        return -1, 1

    @property
    def order_parameter(self) -> str:
        """The observable whose moments show a transition, or nothing if none does."""
        return "magnetization"

    @property
    def layers(self) -> int:
        """On a lattice, the equal runs of sites that follow each other along its first axis."""
        return 0

    @property
    def binder_factor(self) -> float:
        """<m⁴> / <m²>² of a Gaussian order parameter, as the Binder cumulant takes it."""
        return 3

    @property
    def field_scale(self) -> float:
        """The typical size of a site's field, which sets the temperatures of annealing."""
        return 1

    @property
    def temperature(self) -> float | None:
        return self.T

    @property
    def disorder(self) -> dict[str, Any] | None:
        """The parameters that define the random part of an instance, if it has one."""
        return None

    @property
    def given_samples(self) -> int | None:
        """How many samples there are, if they are read and not drawn."""
        return None

    @property
    def symmetric(self) -> bool:
        """Whether the mean magnetization is zero by symmetry."""
        return False

    @property
    def critical_temperature(self) -> float | None:
        return None

    @property
    def offers(self) -> set[str]:
        return {BITS, SPINS, *(variable.name for variable in self.observables)}

    @property
    def state_bytes(self) -> int:
        return ceil_div(self.sites, 8)

    @property
    def bit_count(self) -> int:
        return self.sites

    def as_bits(self, stored: Array) -> Array:
        """Stored rows as packed rows of `bit_count` bits, in the model's `encoding`."""
        return stored

    def decode(self, stored: Array) -> Array:
        """(sample, site) values from the rows that `Instance.encode` gave."""
        spins = np.unpackbits(stored, axis=-1, count=self.sites).view(np.int8)
        spins += spins
        spins -= 1
        return spins

    def picture(self, state: Array) -> Array:
        """One decoded state as a 2-D image."""
        side = int(np.ceil(np.sqrt(len(state))))
        return np.pad(state.astype(float), (0, -len(state) % side), constant_values=np.nan).reshape(
            -1, side
        )

    def exact(self) -> Mapping[Any, Any]:
        """What is known of this model without sampling, by the names of summary variables."""
        return {}

    def theory(self) -> Mapping[str, float]:
        """Those of them that are numbers and quick to get, which the report draws as curves."""
        return self.exact()

    def phase_lines(self, x: str, y: str) -> dict[str, tuple[Array, Array]]:
        """Known phase boundaries in the plane of two parameters."""
        return {}

    def identity(self) -> dict[str, Any]:
        """What enters keys and random streams."""
        # Without what is unset, so that a new optional parameter leaves stored work valid.
        exclude = set(self.temperature_parameters)
        values = self.model_dump(mode="json", exclude=exclude, exclude_none=True)
        return {"model": self.name, **values, "T": self.temperature}

    def identity_at_any_temperature(self) -> dict[str, Any]:
        return {**self.identity(), "T": None}

    def at_temperature(self, temperature: float) -> "Model":
        return self.replace(**{**dict.fromkeys(self.temperature_parameters), "T": temperature})

    def instance(self, seed: int = 0, realization: int = 0) -> Instance:
        """A realization. It is the same whatever the parameters outside `disorder`."""
        return self.prepare(self.disorder_stream(seed, realization))

    def group(self, seed: int, realizations: range) -> Instance:
        """Several realizations in one instance, for a model whose `Moves` ask for that."""
        return self.instance(seed, realizations.start)

    def disorder_stream(self, seed: int, realization: int) -> np.random.Generator:
        return stream("disorder", self.disorder, seed, realization)
