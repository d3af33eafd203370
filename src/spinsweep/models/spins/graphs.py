"""A user's graph, as rows of two sites and a weight. A first row holds the number of sites."""

import re
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from spinsweep.base.arrays import Array
from spinsweep.base.data import Data, is_path, label_of, read_array
from spinsweep.base.errors import InputError

MOST_SITES = 2**31


def as_graph(source: Any) -> Data | None:
    """From a matrix, dense or sparse, or from a list of edges with optional weights."""
    if source is None or isinstance(source, Data):
        return source
    suffix = Path(source).suffix.lower() if is_path(source) else None
    if suffix == ".npz":
        given = _read_sparse(Path(source).expanduser())
    elif suffix not in (None, ".npy"):
        given = _read_edges(Path(source).expanduser())
    else:
        given = source if hasattr(source, "tocoo") else read_array(source)
    if given.dtype.kind not in "biuf" or given.ndim != 2:
        raise InputError("must be a square matrix, or a list of edges (i, j) or (i, j, weight)")
    is_list = isinstance(given, np.ndarray) and given.shape[1] in (2, 3)
    if is_list and len(given) == given.shape[1] and (given == given.T).all() and not given.trace():
        is_list = False  # as edges, its first row would be a loop or repeat another
    sites, edges = _from_list(given) if is_list else _from_matrix(given)
    if not len(edges) or not np.all(np.abs(edges) < 1e30):
        raise InputError("must have at least one edge, and no NaN or infinite weight")
    if sites > MOST_SITES:
        raise InputError(f"has {sites:,} sites; the limit is {MOST_SITES:,}")
    for i, _, _ in edges[edges[:, 0] == edges[:, 1]][:1]:
        raise InputError(f"site {i:.0f} is joined to itself")
    return Data(np.vstack([[sites, sites, 0], edges]), label_of(source))


def _from_list(rows: Array) -> tuple[int, Array]:
    ends = rows[:, :2].astype(float)
    if not np.all((ends >= 0) & (ends < 2**53) & (ends == np.floor(ends))):
        raise InputError("sites must be whole numbers from 0 on")
    pairs, counts = np.unique(np.sort(ends, axis=1), axis=0, return_counts=True)
    for i, j in pairs[counts > 1][:1]:
        raise InputError(f"the edge between {i:.0f} and {j:.0f} is listed twice; list each once")
    weights = rows[:, 2] if rows.shape[1] == 3 else np.ones(len(rows))
    return int(ends.max(initial=0)) + 1, np.column_stack([ends, weights])


def _from_matrix(given: Any) -> tuple[int, Array]:
    from scipy import sparse

    if given.shape[0] != given.shape[1]:
        raise InputError(f"must be a square matrix or a list of edges, not of shape {given.shape}")
    matrix = sparse.csr_array(given, dtype=float, copy=True)
    matrix.eliminate_zeros()
    upper, lower = sparse.triu(matrix, format="csr"), sparse.tril(matrix).T.tocsr()
    if not np.isfinite(matrix.data).all():
        raise InputError("must have no NaN or infinite weight")
    if upper.nnz and lower.nnz and abs(upper - lower).max() > 1e-9 * abs(matrix).max():
        raise InputError("must be a symmetric or a triangular matrix")
    edges = (upper if upper.nnz else lower).sorted_indices().tocoo()
    return given.shape[0], np.column_stack([edges.row, edges.col, edges.data])


def _read_sparse(path: Path) -> Any:
    from scipy import sparse

    try:
        return sparse.load_npz(path)
    except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise InputError(f"{path} is not a matrix from scipy.sparse.save_npz: {error}") from None


def _read_edges(path: Path) -> Array:
    """Lines of `i j` or `i j weight`. Text above the first edge is a title or a header."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise InputError(f"{path} cannot be read as UTF-8 text: {error}") from None
    rows: list[list[float]] = []
    for number, line in enumerate(lines, 1):
        line = line.partition("#")[0].replace('"', "").strip(" \t,;")
        separated = re.search(r"[;\t|]|\d +[-\d]", line)  # then a comma is a decimal mark
        cells = re.split(r" *[;\t|,] *| +", line.replace(",", ".") if separated else line)
        try:
            row = [float(cell) for cell in cells] if line else []
        except ValueError:
            if rows or re.match(r"\d+\W+\d", line):
                raise InputError(f"{path}, line {number}: {line[:40]!r} is not an edge") from None
            continue
        if row and (len(row) not in (2, 3) or (rows and len(row) != len(rows[0]))):
            raise InputError(
                f"{path}, line {number}: every edge needs `i j`, or every edge `i j weight`"
            )
        rows += [row] * bool(row)
    return np.array(rows).reshape(-1, len(rows[0]) if rows else 2)
