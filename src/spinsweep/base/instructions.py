"""Pieces of LLVM code that intrinsics share."""

from collections.abc import Iterable
from typing import Any

from llvmlite import ir
from numba.core import cgutils


def cpu_has(context: Any, *features: str) -> bool:
    """Some instructions are named where they exist, since LLVM does not find them by itself."""
    present = context.codegen().magic_tuple()[2].split(",")
    return all(f"+{feature}" in present for feature in features)


def call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def shuffle(builder: Any, left: Any, right: Any, lanes: Iterable[int]) -> Any:
    """Some lanes of two vectors, which are numbered one after the other."""
    chosen = list(lanes)
    return builder.shuffle_vector(left, right, ir.VectorType(ir.IntType(32), len(chosen))(chosen))


def spread(builder: Any, scalar: Any, count: int) -> Any:
    """A vector with the scalar in each of so many lanes."""
    index = ir.IntType(32)
    first = builder.insert_element(ir.VectorType(scalar.type, count)(None), scalar, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, count)(None))
