"""Stored samples, opened as `sample` would have returned them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import dask
import dask.array
import numpy as np
import xarray as xr

from spinsweep.base import variables
from spinsweep.base.arrays import Array
from spinsweep.base.data import Data
from spinsweep.base.errors import InputError, at
from spinsweep.base.model import Model
from spinsweep.models import MODELS
from spinsweep.pipeline.sample_stage import INPUTS, group_name
from spinsweep.sampling.in_memory import samples_dataset, stack
from spinsweep.sampling.units import VERDICT_VARIABLES
from spinsweep.store import datasets, units
from spinsweep.store.folder import SAMPLES, Folder


def open_samples(
    study: str | os.PathLike[str], *, realization: int | None = None, **point: Any
) -> xr.Dataset:
    """The samples of one point of a study's folder. States are read and unpacked on use.

    Name a value for each axis that has several. With disorder, `realization` picks one;
    otherwise they make a leading dimension.
    """
    path, tree, model, labels = _find(study, point)
    group = tree[group_name(model)].to_dataset()
    stored = group.sizes.get("realization")
    _check_realization(realization, stored or 1)
    array_folder = path / group_name(model)
    index = [group.get_index(dim).get_loc(value) for dim, value in labels.items()]
    if stored is None:
        found = _one(array_folder, group, model, index)
    elif realization is None:
        parts = [_one(array_folder, group, model, [*index, k]) for k in range(stored)]
        found = stack(parts, "realization", range(stored))
    else:
        found = _one(array_folder, group, model, [*index, realization])
    return found.assign_attrs(seed=tree.attrs["seed"])


def open_instance(
    study: str | os.PathLike[str], *, realization: int = 0, **point: Any
) -> xr.Dataset:
    """The bonds, patterns or weights of one point and realization of a study's folder."""
    _, tree, model, _ = _find(study, point)
    _check_realization(realization, tree[group_name(model)].sizes.get("realization", 1))
    return xr.Dataset(model.instance(tree.attrs["seed"], realization).arrays())


def _check_realization(realization: int | None, stored: int) -> None:
    if realization is not None and realization not in range(stored):
        raise InputError(f"the study has 0 to {stored - 1}, not {realization!r}", "realization")


def _find(
    study: str | os.PathLike[str], point: dict[str, Any]
) -> tuple[Path, xr.DataTree, Model, dict[str, Any]]:
    path = Path(study).absolute()
    path = path if (path / "zarr.json").exists() else path / SAMPLES
    tree = datasets.open_tree(path)
    kind, params = MODELS[tree.attrs["model"]], tree.attrs["config"]["params"]
    kind.check_keys(point)
    for key in point.keys() - params.keys():
        raise InputError(f"the study does not set this; it has {', '.join(params)}", key)
    chosen = {}
    for key, values in params.items():
        offered = values if isinstance(values, list) else [values]
        shown = ", ".join(map(str, offered[:20])) + ", ..." * (len(offered) > 20)
        if key not in point and len(offered) > 1:
            raise InputError(f"choose one of {shown}", key)
        value = point.get(key, offered[0])
        with at(key):
            chosen[key] = str(value) if key in tree.attrs["files"] else kind.check_value(key, value)
        if chosen[key] not in offered:
            raise InputError(f"the study has {shown}, not {chosen[key]}", key)
    axes = next(iter(tree.children.values()))["status"].dims
    labels = {dim: chosen[dim] for dim in map(str, axes) if dim in chosen}
    for key, digests in tree.attrs["files"].items():
        chosen[key] = Data(Folder(path.parent).load(INPUTS, digests[chosen[key]]), chosen[key])
    return path, tree, kind(**chosen), labels


def _one(folder: Path, group: xr.Dataset, model: Model, index: Sequence[int]) -> xr.Dataset:
    # Chunks are read directly, because Zarr would answer a missing one with zeros.
    total, length = group.sizes["sample"], group["chain"].encoding["chunks"][-1]
    counts = [min(length, total - first) for first in range(0, total, length)]

    def chunk(name: str, block: int) -> Path:
        return datasets.chunk_file(folder / name, [*index, block], group[name].ndim)

    arrays: dict[str, Any] = {}
    for variable in variables.chain, variables.sweep, *model.observables:
        name = variable.name
        parts = [units.read_chunk(chunk(name, block), name, length) for block in range(len(counts))]
        arrays[name] = np.concatenate(parts)[:total]
    if "state" in group:
        dtype = model.decode(np.zeros((1, model.state_bytes), np.uint8)).dtype
        blocks = [
            dask.array.from_delayed(
                dask.delayed(_read_states)(_pinned(chunk("state", block)), model, length, count),
                (count, model.sites),
                dtype,
            )
            for block, count in enumerate(counts)
        ]
        arrays["state"] = dask.array.concatenate(blocks)
    facts = {
        v.name: np.asarray(group[v.name].variable[tuple(index)].values).item()
        for v in VERDICT_VARIABLES
    }
    return samples_dataset(model, arrays, facts)


def _pinned(path: Path) -> tuple[Path, bytes]:
    return path, units.checksum(path)


def _read_states(pinned: tuple[Path, bytes], model: Model, length: int, count: int) -> Array:
    path, checksum = pinned
    stored = units.read_chunk(path, "state", length)
    if units.checksum(path) != checksum:
        raise InputError(f"a run changed {path.parents[2]} after it was opened; open it again")
    return model.decode(stored[:count])
