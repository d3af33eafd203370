"""Files that are complete if they exist, and that say so when they are damaged."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import google_crc32c
import msgpack
import numpy as np

from spinsweep.base.errors import SpinsweepError

ZSTD_LEVEL = 1


class Damaged(SpinsweepError):
    pass


def encode(data: Any) -> bytes:
    """Bytes as Zarr's zstd and crc32c codecs write them."""
    from numcodecs import zstd

    packed = zstd.compress(data, ZSTD_LEVEL)
    return packed + google_crc32c.value(packed).to_bytes(4, "little")


def read_encoded(path: Path) -> bytes:
    from numcodecs import zstd

    try:
        content = path.read_bytes()
    except FileNotFoundError:
        raise Damaged(f"{path} is missing") from None
    packed = content[:-4]
    if not packed or google_crc32c.value(packed).to_bytes(4, "little") != content[-4:]:
        raise Damaged(f"{path} fails its checksum")
    return zstd.decompress(packed)


def _pack_numpy(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    return msgpack.ExtType(0, msgpack.packb([value.dtype.str, value.shape, value.tobytes()]))


def _unpack_array(code: int, data: bytes) -> Any:
    dtype, shape, content = msgpack.unpackb(data)
    return np.frombuffer(content, dtype).reshape(shape)


def encode_record(record: Any) -> bytes:
    """Lists, mappings, numbers, text and arrays, as MessagePack."""
    return encode(msgpack.packb(record, default=_pack_numpy))


def read_record(path: Path) -> Any:
    return msgpack.unpackb(read_encoded(path), ext_hook=_unpack_array)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_synced(folder: Path, files: Mapping[str, bytes]) -> None:
    # All writes come first, so that the file system can flush them together.
    for name, content in files.items():
        (folder / name).write_bytes(content)
    for name in files:
        sync(folder / name)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
