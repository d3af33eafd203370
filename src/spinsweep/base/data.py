"""Arrays as parameters: given directly, or read from files."""

import glob
import hashlib
import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator
from pydantic_core import core_schema

from spinsweep.base.arrays import Array
from spinsweep.base.binary import as_array
from spinsweep.base.errors import InputError
from spinsweep.base.formats import is_zarr, locate, open_file
from spinsweep.base.machine import require_memory

IMAGE_SUFFIXES = {
    ".png", ".gif", ".bmp", ".pbm", ".pgm", ".ppm", ".tif", ".tiff", ".jpg", ".jpeg", ".webp",
}  # fmt: skip


class Data:
    """A frozen array that is known by its content. `label` is the file that it came from."""

    def __init__(self, values: Array, label: str | None = None) -> None:
        self.values, self.label = np.array(values, order="C"), label
        self.values.flags.writeable = False
        described = hashlib.sha256(f"{values.dtype.str}{values.shape}".encode())
        described.update(self.values.data)
        self.digest = described.hexdigest()[:32]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Data) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return repr(self.label) if self.label else f"<array of shape {self.shape}>"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> Any:
        return self.values[index]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype, copy=copy)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
        by_digest = core_schema.plain_serializer_function_ser_schema(
            lambda value: value.digest if isinstance(value, cls) else value
        )
        return core_schema.json_or_python_schema(
            core_schema.str_schema(), core_schema.is_instance_schema(cls), serialization=by_digest
        )


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def is_image(source: Any) -> bool:
    """Whether this names one image file, which is one pattern and not a pattern per row."""
    return (
        is_path(source)
        and Path(source).suffix.lower() in IMAGE_SUFFIXES
        and Path(source).expanduser().is_file()
    )


def label_of(source: Any) -> str | None:
    return os.fspath(source) if is_path(source) else None


def _as_numbers(source: Any) -> float | Data:
    if isinstance(source, Data):
        return source
    if type(source) in (int, float) and abs(source) < 1e30:  # asked for each point of a grid
        return source + 0.0
    if isinstance(source, str):
        with suppress(ValueError):
            source = float(source)
    if isinstance(source, str) and not Path(source).suffix:
        raise InputError(f"must be a number, a .npy file or a table, not {source[:60]!r}")
    values = read_array(source)
    if values.dtype.kind not in "iuf" or not values.size or not np.all(np.abs(values) < 1e30):
        raise InputError("must be a finite number, or an array or a file of them, without NaN")
    values = values.astype(float) + 0.0  # -0.0 must have the key of 0.0
    return Data(values, label_of(source)) if values.ndim else float(values)


Numbers = Annotated[float | Data, BeforeValidator(_as_numbers)]


def read_array(source: Any) -> Array:
    """An array, a file of one, an image, or a stack: a list of files, a folder or a glob pattern.

    A text table of one row or one column is a flat array.
    """
    if isinstance(source, Iterator):
        raise InputError("must be an array or a list; put an iterator in order with sorted()")
    if isinstance(source, list | tuple) and source and all(map(is_path, source)):
        return _stack([Path(path) for path in source])
    if not is_path(source):
        return np.asarray(as_array(source))
    path = Path(source).expanduser()
    if path.is_dir() and not is_zarr(path):
        images = [file for file in path.glob("[!.]*") if file.suffix.lower() in IMAGE_SUFFIXES]
        found = images or list(path.glob("[!.]*.npy"))
    elif locate(path)[0].exists() or not glob.has_magic(str(path)):
        return _read_file(path)
    else:
        found = [Path(name) for name in glob.glob(str(path))]  # noqa: PTH207 (it may be absolute)
    if not found:
        raise InputError(f"{source} holds no images or .npy files")
    # By the numbers in their names, so that 10.png follows 9.png.
    return _stack(
        sorted(found, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), str(file)))
    )


def _stack(paths: list[Path]) -> Array:
    arrays = [_read_file(path) for path in paths]
    for path, array in zip(paths, arrays, strict=True):
        if array.shape != arrays[0].shape:
            raise InputError(
                f"{path} has shape {array.shape}, but {paths[0]} has {arrays[0].shape}"
            )
    return np.stack(arrays)


def _read_file(path: Path) -> Array:
    if is_image(path):
        return _read_image(path)
    table = open_file(path)
    values = table.values
    require_memory(3 * math.prod(values.shape) * values.dtype.itemsize, str(path))
    array = values.toarray() if hasattr(values, "toarray") else np.asarray(values)
    return array.ravel() if table.lines and 1 in array.shape else array


def _read_image(path: Path) -> Array:
    """A picture of two colors as 0 and 1, with 1 for the lighter."""
    from PIL import Image

    try:
        with Image.open(path) as image:
            if getattr(image, "n_frames", 1) > 1:
                raise InputError(f"{path} has several frames; save each as a file of its own")
            gray = np.asarray(image)  # 16 bits and floats, which a conversion would clip
            if image.mode[0] not in "IF":
                shade, opacity = np.asarray(image.convert("RGBA").convert("LA"), float).T
                # What is transparent takes the color that the drawing stands out from.
                behind = 0 if opacity.any() and shade[opacity > 0].min() > 127 else 255
                gray = (behind + (shade - behind) * opacity / 255).T
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        problem = (
            error if isinstance(error, InputError) else f"{path} is not a readable image: {error}"
        )
        raise InputError(str(problem)) from None
    levels = np.unique(gray)
    if len(levels) > 2:
        raise InputError(f"{path} has {len(levels)} gray values; threshold it to black and white")
    return (gray > (levels[0] if len(levels) == 2 else 127)).astype(np.uint8)
