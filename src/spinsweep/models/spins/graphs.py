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
MOST_DENSE = 4096  # sites whose fields are looked up, in tables that then take 270 MB
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
WEIGHT_NAMES = "weight", "w", "coupling", "value"


def as_graph(source: Any) -> Data | None:
    """From a matrix, dense or sparse, or from a list of edges with optional weights."""
    if source is None or isinstance(source, Data):
        return source
    if hasattr(source, "is_directed"):
        import networkx as nx

        if source.is_directed() or set(source) != set(range(len(source))) or not len(source):
            raise InputError("a networkx graph must be undirected, with nodes numbered from 0")
        source = nx.to_scipy_sparse_array(source, nodelist=range(len(source)))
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
    if is_list and len(given) == given.shape[1] and not given.diagonal().any():
        # As edges, such rows would hold a loop or a repeat.
        is_list = not (
            (given == given.T).all() or not np.tril(given).any() or not np.triu(given).any()
        )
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
    if len(ends) and ends.min() > 0:
        raise InputError(
            "no edge has site 0; number the sites from 0, or give a matrix if 0 has none"
        )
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
    header: list[str] = []
    for number, line in enumerate(lines, 1):
        line = line.partition("#")[0].replace('"', "").strip(" ()[]").rstrip(" \t,;")
        separated = re.search(r"[;\t|]|\d +[-\d]", line)  # then a comma is a decimal mark
        cells = re.split(r" *[;\t|,] *| +", line.replace(",", ".") if separated else line)
        numbers = [float(cell) for cell in cells if NUMBER.fullmatch(cell)]
        if not line or (not rows and len(numbers) < max(1, len(cells) - 1)):
            header = cells if line else header
            continue
        if len(numbers) < len(cells):
            raise InputError(f"{path}, line {number}: {line[:40]!r} is not an edge")
        if len(header) == len(numbers) > 2 and header[0].lower() in ("", "index", "id"):
            numbers = numbers[1:]
        if len(numbers) not in (2, 3) or (rows and len(numbers) != len(rows[0])):
            raise InputError(
                f"{path}, line {number}: every line needs `i j`, or every line `i j weight`; "
                "remove any line of counts"
            )
        rows.append(numbers)
    if not rows:
        raise InputError(f"{path} has no lines of `i j` or `i j weight`")
    edges = np.array(rows)
    weight = [name.lower() in WEIGHT_NAMES or (name == "J" and "j" in header) for name in header]
    if len(header) == 3 and any(weight) and not (weight[2] and edges.shape[1] == 3):
        raise InputError(f"{path}: give site, site, weight in that order, under {' '.join(header)}")
    if len(edges) > 3 and edges[0, 1] == len(edges) - 1 and edges[0, 0] > edges[1:, :2].max():
        raise InputError(f"{path}: the first line looks like counts of sites and edges; remove it")
    return edges
