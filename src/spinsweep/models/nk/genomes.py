"""The genes and the wiring that NK and NKCS share."""

from functools import lru_cache
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from spinsweep.base.arrays import Array
from spinsweep.base.data import Data, label_of, read_array
from spinsweep.base.errors import Impossible, InputError, suggestion
from spinsweep.base.model import Model, Moves, Request
from spinsweep.base.validation import Integer, as_word

MOST_GENES, MOST_LINKS = 100_000, 2**31
WIRINGS = "random", "adjacent"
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
    version = 2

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
