"""Pieces of LLVM code for the kernels that bring intrinsics of their own."""

from collections.abc import Iterable
from typing import Any

from llvmlite import ir
from numba.core import cgutils


def cpu_has(context: Any, *features: str) -> bool:
    present = context.codegen().magic_tuple()[2].split(",")
    return all(f"+{feature}" in present for feature in features)


def call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def shuffle(builder: Any, left: Any, right: Any, lanes: Iterable[int]) -> Any:
    """Some lanes of two vectors, which are numbered one after the other."""
    chosen = list(lanes)
    return builder.shuffle_vector(left, right, ir.VectorType(ir.IntType(32), len(chosen))(chosen))
