"""Units of samples. Each array of a unit is one file, and a valid Zarr chunk."""

import time
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from spinsweep.base.arrays import Array
from spinsweep.store import files
from spinsweep.store.folder import Folder
from spinsweep.store.hidden import STORE

UNITS, PLANS = "units", "plans"
# A shorter unit is not worth an fsync: if a power cut damages it, it is noticed and drawn again.
SHORT_SECONDS = 1.0


@cache
def sample_dtype(name: str) -> np.dtype[Any]:
    return np.dtype({"state": "u1", "chain": "<i8", "sweep": "<i8"}.get(name, "<f8"))


def chunk_path(folder: Folder, key: str, rung: int, name: str) -> str:
    return f"{folder.path}/{STORE}/{UNITS}/{key}/{name}.{rung}"


def write_unit(
    folder: Folder,
    key: str,
    chunk: tuple[int, int],
    rungs: Iterable[tuple[Any, Mapping[str, Array]]],
) -> None:
    """Store a record and arrays for each rung of a ladder, padded to (realizations, samples)."""
    started, records = time.monotonic(), []
    with folder.scratch() as aside:
        for rung, (record, arrays) in enumerate(rungs):
            records.append({**record, "arrays": list(arrays)})
            for name, values in arrays.items():
                padded = np.zeros((*chunk, *values.shape[2:]), sample_dtype(name))
                padded[: len(values), : values.shape[1]] = values
                files.write_file(f"{aside}/{name}.{rung}", files.encode(padded))
        files.write_file(f"{aside}/{PLANS}", files.encode_record(records))
        if time.monotonic() - started > SHORT_SECONDS:
            for path in *aside.iterdir(), aside:
                files.sync(path)
        folder.commit_folder(aside, folder.stored(UNITS, key))


def read_plans(folder: Folder, key: str) -> list[Any]:
    with folder.noting_damage():
        records = files.read_record(f"{folder.path}/{STORE}/{UNITS}/{key}/{PLANS}")
    return [{k: v for k, v in record.items() if k != "arrays"} for record in records]


def check_unit(folder: Folder, key: str) -> None:
    unit = folder.stored(UNITS, key)
    records = enumerate(files.read_record(unit / PLANS))
    listed = {unit / f"{name}.{rung}" for rung, one in records for name in one.get("arrays", ())}
    for path in sorted(listed.union(unit.iterdir())):
        files.read_checked(path)


def read_chunk(path: files.Location, name: str, chunk: tuple[int, ...]) -> Array:
    values = np.frombuffer(files.read_encoded(path), sample_dtype(name))
    return values.reshape((*chunk, -1) if name == "state" else chunk)


def checksum(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - 4))
            return file.read()
    except FileNotFoundError:
        raise files.Damaged(f"{path} is missing") from None


def read_array(
    folder: Folder, keys: Sequence[str], rung: int, name: str, chunk: tuple[int, ...]
) -> Array:
    """An array over the samples of some units, with the padding of the last."""
    with folder.noting_damage():
        chunks = [read_chunk(chunk_path(folder, key, rung, name), name, chunk) for key in keys]
    return np.concatenate(chunks, axis=1)
