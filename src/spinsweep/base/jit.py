"""The one place that holds Numba's options and its cache."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba
from filelock import FileLock
from numba.core.caching import FunctionCache
from numba.extending import overload
from platformdirs import user_cache_dir


@cache
def _cache_folder() -> str:
    """Keyed by all kernel source and the CPU: Numba misses edits to inlined functions."""
    base = Path(__file__).parent
    digest = hashlib.sha256(llvm.get_host_cpu_features().flatten().encode())
    shared = (base / f"{name}.py" for name in ("jit", "instructions", "vector", "floats"))
    for source in *shared, *sorted(base.parent.glob("kernels/*.py")):
        digest.update(source.read_bytes())
    root = numba.config.CACHE_DIR or user_cache_dir("spinsweep")
    return str(Path(root, f"{llvm.get_host_cpu_name()}-{digest.hexdigest()[:16]}"))


class _LockedCache(FunctionCache):
    """Unlocked, two processes can give two signatures the same file."""

    def save_overload(self, signature: Any, data: Any) -> None:
        with FileLock(Path(self.cache_path, "lock")):
            super().save_overload(signature, data)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first call, cache on disk, and run without the GIL."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    folder, users_folder = _cache_folder(), numba.config.CACHE_DIR
    numba.config.CACHE_DIR = folder
    try:
        compiled._cache = _LockedCache(function)
    finally:
        numba.config.CACHE_DIR = users_folder
    return compiled


def inlined(function: Callable[..., Any]) -> Any:
    """A piece of a kernel, which LLVM merges into its callers. It cannot allocate arrays."""
    return numba.njit(
        forceinline=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True,
        _nrt=False,
    )(function)  # fmt: skip


def by_class(versions: dict[type, Any]) -> Any:
    """A piece of a kernel whose version depends on the NamedTuple that is its first argument."""

    def generic(*arguments: Any) -> Any:
        return versions[type(arguments[0])](*arguments)

    @overload(generic, strict=False, jit_options={"forceinline": True, "_nrt": False})
    def _(*arguments: Any) -> Any:
        return versions[arguments[0].instance_class]

    return generic
