"""Markov random fields."""

import math
import os
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, model_validator

from spinsweep.base import variables
from spinsweep.base.arrays import FLOAT_LANES, Array, ceil_div
from spinsweep.base.data import Data
from spinsweep.base.errors import InputError, at
from spinsweep.base.model import BOLTZMANN, SPINS, Cost, Instance, Model, Moves, Request
from spinsweep.base.validation import Positive
from spinsweep.base.variables import Variable
from spinsweep.models.mrf import conversion, elimination
from spinsweep.models.mrf.factors import Stack, adjacency
from spinsweep.models.mrf.field import Field, field_of
from spinsweep.models.mrf.inputs import as_evidence, as_factors, as_file

if TYPE_CHECKING:
    import networkx as nx
    import xarray as xr

AUTO_ENTRIES = 2**27  # of an elimination that `auto` prefers to annealing

marginal = Variable(
    "marginal",
    "marginal probability",
    "P(variable = value), given the evidence",
    dims=("variable", "value"),
)
log_z = Variable("log_z", "ln Z", "ln Σ exp(-H / T), over the states that fit the evidence")


def _link_seconds(stack: Stack) -> float:
    """In a Gibbs sweep of one chain: each value reads a row over the others' states."""
    entries = math.prod(stack.shape)
    reads = ((size - 1) * (4e-11 + 1.3e-12 * min(256, entries // size)) for size in stack.shape)
    return len(stack.logs) * sum(reads)


class MRF(Model):
    """H = -Σ ln φ(x), over factors φ of any variables, which take the values 0, 1, ..."""

    name = "mrf"
    version = 3
    example = {
        "factors": [
            ((0, 1), [[3, 1, 0], [1, 2, 4]]),
            ((2, 1, 3), [[[1, 2], [3, 1], [2, 2]], [[4, 1], [1, 1], [1, 5]]]),
            ((3, 0), [[1, -1], [-1, 1]], 0.5),
        ]
    }
    methods = ("gibbs", "heat_bath", "exact")
    usual_analyses = ("marginals",)
    other_analyses = ("thermodynamics", "ground_state", "energy_histogram", "hamming", "bid")
    size_parameter = "sites"
    whole_lists = ("factors",)
    max_sweeps = 100_000
    encoding = "values are written in binary, each with the digits that the largest needs"
    storage = (
        "with at most 2 values, numpy.unpackbits(row, count=sites); with up to 256, one byte per "
        "site; with more, row.view('<u2')"
    )

    T: Positive = 1.0
    """Temperature: each factor is raised to the power 1 / T."""
    file: Annotated[Data | None, BeforeValidator(as_file)] = None
    """A file in the UAI format."""
    factors: Annotated[Data | None, BeforeValidator(as_factors)] = None
    """In place of file: a list of (scope, table) or (scope, feature, weight)."""
    evidence: Annotated[
        Data | None,
        BeforeValidator(as_evidence, json_schema_input_type=str | dict[str, int] | None),
    ] = None
    """Observed values: a mapping, text such as "0=1, 5=2", or a UAI evidence file."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.file is None) == (self.factors is None):
            raise InputError("give either file or factors")
        _ = self.field  # raises if the evidence is impossible
        return self

    @classmethod
    def from_model(cls, model: Model, *, seed: int = 0, realization: int = 0) -> "MRF":
        """The same H at the same T. A value is a place in the model's alphabet: -1 becomes 0."""
        if isinstance(model, MRF):
            return model
        return cls(
            factors=conversion.features_of(model, seed, realization), T=model.temperature or 1
        )

    @property
    def field(self) -> Field:
        return field_of(self.factors or self.file, self.evidence or None)

    @property
    def sizes(self) -> Array:
        """The number of values of each variable."""
        return self.field.sizes.copy()

    @property
    def sites(self) -> int:
        return len(self.field.sizes)

    @property
    def alphabet(self) -> tuple[int, ...]:
        return tuple(range(max(2, self.field.sizes.max())))

    @property
    def observables(self) -> tuple[Variable, ...]:
        return variables.energy, variables.magnetization

    @property
    def order_parameter(self) -> str:
        return ""

    @property
    def symmetric(self) -> bool:
        return self.field.symmetric and self._digits == 1

    @property
    def field_scale(self) -> float:
        return self.field.scale

    @property
    def offers(self) -> set[str]:
        return (super().offers | {BOLTZMANN}) - (set() if self._digits == 1 else {SPINS})

    def identity(self) -> dict[str, Any]:
        given, evidence = self.factors or self.file, self.evidence or None
        assert given is not None
        digests = {"factors": given.digest, "evidence": evidence and evidence.digest}
        return {"model": self.name, **digests, "T": self.T}

    def moves(self, request: Request) -> Moves:
        surest = "exact" if request.equilibrium and self.field.is_cheap else "gibbs"
        method = "gibbs" if request.method == "heat_bath" else request.method or surest
        if method == "exact":
            with at("method"):
                elimination.require_room(self.field, elimination.MEMORY, "use gibbs")
        start, witness = request.start or "random", "exact" if method == "exact" else surest
        return Moves(method, start, witness, FLOAT_LANES, request.chains, multiple=FLOAT_LANES)

    def cost(self, method: str, chains: int) -> Cost:
        field, chains = self.field, max(chains, FLOAT_LANES)
        memory = 50.0 * (field.link_entries + len(field.own)) + 40 * chains * self.sites
        if method == "exact":
            tables = 2 * elimination.ENTRY_BYTES * field.order.entries
            return Cost(1e-8 * chains * self.sites + 5e-6, 0.5, memory + tables)
        seconds = chains * (1e-10 * len(field.own) + sum(map(_link_seconds, field.links)))
        return Cost(seconds, 1 + math.exp(min(6, 2 * field.scale / self.T)), memory)

    def prepare(self, rng: np.random.Generator) -> Instance:
        from spinsweep.models.mrf.instance import FieldInstance

        return FieldInstance(self.field, self.T)

    @property
    def _digits(self) -> int:
        return max(1, int(self.field.sizes.max() - 1).bit_length())

    @property
    def state_bytes(self) -> int:
        if self._digits == 1:
            return super().state_bytes
        return self.sites * ceil_div(self._digits, 8)

    @property
    def bit_count(self) -> int:
        return self.sites * self._digits

    def decode(self, stored: Array) -> Array:
        if self._digits == 1:
            return np.unpackbits(stored, axis=-1, count=self.sites).view(np.int8)
        return np.ascontiguousarray(stored).view(self.field.dtype).astype(np.int16)

    def as_bits(self, stored: Array) -> Array:
        if self._digits == 1:
            return stored
        digits = (1 << np.arange(self._digits, dtype=np.int16))[::-1, None]
        return np.array([np.packbits(self.decode(row) & digits != 0) for row in stored])

    def theory(self) -> dict[str, float]:
        return {}

    def exact(self, *, memory: float = elimination.MEMORY) -> "xr.Dataset":
        """`marginal` (variable, value) and `log_z`, by elimination within `memory` bytes."""
        from spinsweep.models.mrf import queries

        return queries.exact(self, memory)

    def eliminates(self, method: str | None, memory: float = elimination.MEMORY) -> bool:
        """Whether a query with this method is exact. One that cannot be is refused."""
        if method == "exact":
            elimination.require_room(self.field, memory, "raise memory, or use method anneal")
        affordable = min(AUTO_ENTRIES, memory / elimination.ENTRY_BYTES)
        return method == "exact" or (method is None and self.field.order.entries <= affordable)

    def log_z(self, **options: Any) -> "xr.Dataset":
        """`log_z`, `log_z_err` and `status`: exact, or by annealed importance sampling.

        The options are `method` (auto, exact or anneal), `memory`, `max_steps` and `seed`.
        """
        from spinsweep.models.mrf import queries

        return queries.log_total(self, options)

    def most_probable(self, **options: Any) -> "xr.Dataset":
        """The `state` of the lowest H, its `energy` per site, and a `status`.

        The options are `method` (auto, exact or anneal), `memory`, `sweeps` and `seed`. Annealing
        proves nothing: its status is `rare` if only one chain found that energy.
        """
        from spinsweep.models.mrf import queries

        return queries.most_probable(self, options)

    def tables(self) -> list[tuple[tuple[int, ...], Array]]:
        """Each factor's scope and its table φ^(1/T). Their product is P(x) Z, before evidence."""
        return list(self.field.factors.each(conversion.potentials(self.field, self.T)))

    def joint(self) -> Array:
        """P(x) of a small field given its evidence, with an axis for each variable."""
        return conversion.joint(self.field, self.T)

    def write_uai(self, path: str | os.PathLike[str]) -> None:
        """Write φ^(1/T) in the UAI format, and any evidence beside it, with .evid added."""
        conversion.write_uai(self.field, self.T, path)

    def graph(self) -> "nx.Graph":
        """A networkx graph, in which variables are neighbors if they share a factor."""
        import networkx as nx

        graph, edges = nx.empty_graph(self.sites), adjacency(self.sites, self.field.stacks).tocoo()
        graph.add_edges_from(zip(edges.row.tolist(), edges.col.tolist(), strict=True))
        return graph

    def cliques(self) -> list[tuple[int, ...]]:
        """The maximal ones."""
        import networkx as nx

        return sorted(tuple(sorted(clique)) for clique in nx.find_cliques(self.graph()))

    def is_chordal(self) -> bool:
        import networkx as nx

        return nx.is_chordal(self.graph())

    def blanket(self, variables: Any) -> set[int]:
        """The neighbors of one variable or of several, given which the rest says nothing more."""
        from spinsweep.models.mrf.independence import as_variables

        inside = as_variables(variables, self.sites, "variables")
        rows = adjacency(self.sites, self.field.stacks)[sorted(inside)]
        return set(rows.indices.tolist()) - inside

    def separated(self, a: Any, b: Any, given: Any = ()) -> bool:
        """Whether every path from a to b meets `given`. Each is one variable or several."""
        from spinsweep.models.mrf.independence import as_variables, separated

        named = {"a": a, "b": b, "given": given}
        return separated(self.graph(), *(as_variables(v, self.sites, k) for k, v in named.items()))

    def markov_properties(self, graph: Any = None) -> dict[str, bool]:
        """Check the three on the joint distribution, for the field's own graph or for another."""
        from spinsweep.models.mrf.independence import markov_properties

        return markov_properties(self.joint(), self.graph() if graph is None else graph)
