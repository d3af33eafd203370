"""A user's own samples as a model, so that they take the same road as simulated ones."""

from collections.abc import Mapping
from typing import Annotated, Any, NoReturn, Self

import numpy as np
from pydantic import BeforeValidator, model_validator

from spinsweep.base.arrays import Array, ceil_div
from spinsweep.base.binary import leading_bits
from spinsweep.base.coding import Coding
from spinsweep.base.data import Data
from spinsweep.base.data_file import BINARY, COLUMNS, DISTINCT, ROWS, SHAPE, DataFile, as_data_file
from spinsweep.base.errors import Impossible, InputError, at
from spinsweep.base.model import BITS, Chains, Cost, Instance, Model, Moves, Request
from spinsweep.base.validation import Count, Real
from spinsweep.base.variables import Variable


def _joined(columns: Any) -> str | None:
    """One string, so that it can label results as any other parameter does."""
    if columns is None:
        return None
    return ",".join(map(str, columns if isinstance(columns, list | tuple) else [columns])) or None


def _columns(skip: Any) -> tuple[str, ...]:
    return tuple(joined.split(",")) if (joined := _joined(skip)) else ()


class UserData(Coding, Model):
    """Your own samples, from a file with a row for each."""

    name = "data"
    methods = ("read",)
    starts = ("file",)
    protocol = "relax"
    usual_analyses = ("hamming", "bid")
    size_parameter = "N"
    whole_lists = ("skip",)
    plot_parameters = ("T", "file", "N")
    encoding = "the file's bits, or as binarize or encode made them"
    storage = "numpy.unpackbits(row, count=sites) gives the bits"

    file: Annotated[Data, BeforeValidator(as_data_file)]
    """A .npy, .npz, Zarr or NetCDF file, a text table, or a folder of images."""
    N: Count | None = None
    """Take only the first so many bits of each row. A list gives the BID against size."""
    every: Count = 1
    """Take only every so many rows, to thin a time series."""
    skip: Annotated[str | None, BeforeValidator(_joined)] = None
    """Columns of a table to leave out, by name or by number from 0. A list is no axis here."""
    T: Real | None = None
    """A label, such as the temperature at which another program drew the samples."""

    def __init__(self, /, **values: Any) -> None:
        super().__init__(**self.with_files(values))

    @classmethod
    def with_files(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        if "file" not in given or not (skip := _columns(given.get("skip"))):
            return given
        with at("file"):
            if isinstance(given["file"], list | tuple):
                return {**given, "file": [as_data_file(one, skip) for one in given["file"]]}
            return {**given, "file": as_data_file(given["file"], skip)}

    @classmethod
    def file_attributes(cls, files: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
        return {"ignored_columns": {name: file.ignored for name, file in files["file"].items()}}

    @classmethod
    def file_notes(cls, files: Mapping[str, Mapping[str, Any]]) -> list[str]:
        ignored = dict.fromkeys(name for file in files["file"].values() for name in file.ignored)
        return [f"columns left out as labels: {', '.join(ignored)}"] if ignored else []

    @model_validator(mode="after")
    def _check(self) -> Self:
        if isinstance(self.file, DataFile) and self.file.skip != _columns(self.skip):
            raise InputError("must be the same wherever one file is used", "skip")
        if not self.converts and not self.file[BINARY] and isinstance(self.file, DataFile):
            try:
                self.file.packed(self._coding, 0, int(self.file[ROWS]))  # for its message
            except InputError as error:
                raise InputError(f"{self.file.label}: {error}", "file") from None
        if self.sites > self._length:
            raise Impossible(f"{self.file.label} has only {self._length} bits", "N")
        return self

    @property
    def _length(self) -> int:
        return self.length(int(self.file[COLUMNS]), int(self.file[DISTINCT]))

    @property
    def given_samples(self) -> int:
        return ceil_div(int(self.file[ROWS]), self.every)

    @property
    def sites(self) -> int:
        return self.N or self._length

    @property
    def temperature(self) -> float:
        return 0  # nothing moves

    @property
    def alphabet(self) -> tuple[int, ...]:
        return 0, 1

    @property
    def observables(self) -> tuple[Variable, ...]:
        return ()

    @property
    def offers(self) -> set[str]:
        return {BITS}

    def moves(self, request: Request) -> Moves:
        """Each row is a chain of its own, which starts there and stays."""
        return Moves("read", "file", "read", width=1, chains=request.samples)

    def cost(self, method: str, chains: int) -> Cost:
        bits = chains * self.every * self._length
        return Cost(1e-9 * bits, 1, bits / 4 + 2**28)

    def prepare(self, rng: np.random.Generator) -> Instance:
        return _Rows(self)

    @property
    def _coding(self) -> Coding:
        return Coding(**{key: getattr(self, key) for key in Coding.model_fields})

    def read_rows(self, first: int, last: int) -> Array:
        assert isinstance(self.file, DataFile)
        packed = self.file.packed(self._coding, first * self.every, (last - 1) * self.every + 1)
        return leading_bits(packed[:: self.every], self.sites)[:, : self.state_bytes]

    def decode(self, stored: Array) -> Array:
        return np.unpackbits(stored, axis=-1, count=self.sites).view(np.int8)

    def picture(self, state: Array) -> Array:
        shape = self.file[SHAPE]
        is_picture = len(shape) > 1 and shape.prod() == len(state)
        return state.reshape(-1, shape[-1]) if is_picture else super().picture(state)


class _Rows(Instance):
    def __init__(self, model: UserData) -> None:
        self._model = model

    def start(self, kind: str, chains: Array, rng: np.random.Generator) -> Array:
        return self._model.read_rows(int(chains[0]), int(chains[-1]) + 1)

    def chains(self, method: str, T: float, states: Array, rng: np.random.Generator) -> Chains:
        return _Still(states)

    def observe(self, states: Array, chains: Array) -> dict[str, Array]:
        return {}

    def encode(self, states: Array) -> Array:
        return states

    def _refuse(self, *states: Any, **named: Any) -> NoReturn:
        raise InputError("the data model has only samples, and no energy or dynamics")

    energy = hamiltonian = watch = similarity = _refuse


class _Still(Chains):
    stride = 1

    def __init__(self, states: Array) -> None:
        self._states = states

    def advance(self, sweeps: int) -> None:
        pass

    def states(self) -> Array:
        return self._states.copy()

    def load(self, states: Array) -> None:
        self._states = states

    def at_rest(self) -> bool:
        return True
