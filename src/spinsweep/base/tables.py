"""Text tables as arrays: CSV, TSV, white space, and lines of 0s and 1s."""

import codecs
import csv
import math
import mmap
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from spinsweep.base.arrays import Array
from spinsweep.base.errors import InputError
from spinsweep.base.machine import require_memory
from spinsweep.base.table_layout import (
    MISSING,
    TOTAL,
    Layout,
    Line,
    find_layout,
    find_separator,
    is_comment,
    last_lines,
    number,
    split,
)

FEW_BYTES = 2**18  # which Python parses before Numba is imported
HEAD_LINES, HEAD_BYTES = 200, 2**22  # that show the layout; of long lines, 24 do
BLANK = ' \t,;|"\r\n'


@dataclass(frozen=True)
class Table:
    """Values with a row per sample, which a format may read only when they are sliced."""

    values: Any
    names: list[str] = field(default_factory=list)  # of the columns, if they have any
    ignored: list[str] = field(default_factory=list)  # columns of labels
    lines: Sequence[int] = ()  # of the rows, in a text file


class _Text:
    """A file's bytes, which end in a newline, and how far they have been read."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            data: Any = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if b"\0" in data[:4096]:
            kinds = "a .npy, .npz, .zarr or .nc file"
            raise InputError(f"{path} is not a table in UTF-8 text, nor named as {kinds}")
        require_memory(4 * len(data), str(path))
        if data.find(b"\r") >= 0 and re.search(rb"\r(?!\n)", data):
            data = data[:].replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        self.data = data if data[-1:] == b"\n" else b"".join([data, b"\n"])
        self.comments: list[Line] = []
        self.at = self.line = 0
        self.rewind(1)

    def _decoded(self, start: int, end: int) -> str:
        return self.data[start:end].decode(errors="backslashreplace").removesuffix("\r")

    def __iter__(self) -> Iterator[Line]:
        """The lines with content from here on."""
        while self.at < len(self.data):
            end = self.data.find(b"\n", self.at)
            line = self._decoded(self.at, end)
            self.at, self.line = end + 1, self.line + 1
            if is_comment(line):
                self.comments.append((self.line, line))
            elif line.lstrip(BLANK + "\xa0"):
                yield self.line, line

    def head(self) -> list[Line]:
        lines = []
        for line in self:
            lines.append(line)
            enough = HEAD_LINES if self.at < HEAD_BYTES else 24
            if len(lines) >= enough and len(self.data) > FEW_BYTES:
                break
        return lines

    def rewind(self, line: int) -> None:
        self.at, self.line = 3 * (self.data[:3] == codecs.BOM_UTF8), line - 1
        for _ in range(line - 1):
            self.at = self.data.find(b"\n", self.at) + 1

    def line_at(self, place: int) -> str:
        return self._decoded(self.data.rfind(b"\n", 0, place) + 1, self.data.find(b"\n", place))

    def last_line(self) -> str:
        tail = self.data[-4096:]
        return self.line_at(len(self.data) - 1 - len(tail) + len(tail.rstrip(BLANK.encode())))


def read_table(path: Path, skip: Sequence[int | str] = (), indexed: bool = True) -> Table:
    """A 2-D array of numbers, or of words. Titles, headers and columns of labels are left out."""
    text = _Text(path)
    try:
        head = text.head()
        if not head:
            raise InputError("is empty")
        if table := _read_strings(head, text):
            return table
        layout = find_layout(head, text.comments, skip, indexed)
        rows = head[layout.start :]
        kept = [k for k in range(layout.width) if k not in layout.labels]
        read = _read_words if layout.words else _read_numbers
        values, lines = read(rows, text, layout, kept)
        if any(map(TOTAL.fullmatch, split(text.last_line(), layout.separator))):
            raise InputError(f"line {lines[-1]}: remove this row of totals")
    except (InputError, csv.Error) as error:
        joint = "," if str(error).startswith("line") else "" if str(error) == "is empty" else ":"
        raise InputError(f"{path}{joint} {error}") from None
    ignored = [layout.name(k) for k in sorted(layout.labels)]
    names = [layout.name(k) for k in kept] if layout.names or ignored else []
    return Table(values, names, ignored, lines)


def _read_strings(lines: list[Line], rest: _Text) -> Table | None:
    """Rows such as 0110 or ACGT, with a character per value, perhaps beside a label."""
    separator = find_separator(lines)
    probed = [split(line, separator) for line in last_lines(lines)]
    # The label may also follow a string of bits.
    at = 0 if all(row and re.fullmatch("[01]{16,}", row[0]) for row in probed) else -1
    count, length = Counter((len(row), len(row[at])) for row in probed if row).most_common(1)[0][0]
    letters = set("".join(row[at] for row in probed if row and len(row[at]) == length))
    # Short rows of other digits are numbers.
    shortest = 2 if letters <= {"0", "1"} and count == 1 else 16
    if count > 2 or (count == 2 and any(len(row[~at]) == length for row in probed if row)):
        return None
    if length < shortest or not "".join(letters).isalnum():
        return None
    rows: list[Line] = []
    for place, line in chain(lines, rest):
        cells = split(line, separator) or [""]
        text = cells[at]
        if not rows:
            known = sum(map(text.count, letters))
            if not text or (known < len(text) and 2 * known <= length):
                continue  # a title or a header
        if len(cells) != count or len(text) != length:
            raise InputError(f"line {place}: has {len(text)} characters, and others have {length}")
        if not text.isascii() or not (text.isdigit() if max(letters) <= "9" else text.isalnum()):
            raise InputError(f"line {place}: {text[:40]!r} holds more than digits, or letters")
        rows.append((place, text))
    joined = "".join(text for _, text in rows).encode()
    codes = np.frombuffer(joined, np.int8).reshape(len(rows), length)
    values = codes - np.int8(ord("0")) if joined.isdigit() else codes.view("S1").astype("U1")
    return Table(values, [], [f"number {at + 1}"] * (count - 1), [place for place, _ in rows])


def _cells(row: Line, layout: Layout, kept: list[int]) -> list[str]:
    place, line = row
    cells, width = split(line, layout.separator), layout.width
    if len(cells) < width <= line.count(layout.separator) + 1 and layout.separator != " ":
        cells += [""] * (width - len(cells))
    if len(cells) != width:
        raise InputError(f"line {place}: has {len(cells)} cells, and other rows have {width}")
    return [cells[k] for k in kept]


def _bad_cell(place: int, column: str, cell: str, wanted: str) -> InputError:
    problem = f"holds {cell[:40]!r}, which is {wanted}" if cell else "is empty"
    return InputError(f"line {place}: the cell in column {column} {problem}")


def _read_words(
    rows: list[Line], rest: _Text, layout: Layout, kept: list[int]
) -> tuple[Array, list[int]]:
    rows = [(place, unicodedata.normalize("NFC", line)) for place, line in chain(rows, rest)]
    table, is_missing = [], cache(MISSING.fullmatch)
    for row in rows:
        table.append(cells := _cells(row, layout, kept))
        for cell in filter(is_missing, dict.fromkeys(cells)):
            raise _bad_cell(row[0], layout.name(kept[cells.index(cell)]), cell, "no category")
        if len(longest := max(cells, key=len)) > 64:
            raise _bad_cell(row[0], layout.name(kept[cells.index(longest)]), longest, "too long")
    return np.array(table), [place for place, _ in rows]


def _read_numbers(
    rows: list[Line], rest: _Text, layout: Layout, kept: list[int]
) -> tuple[Array, Sequence[int]]:
    comma = _has_decimal_commas(rows, rest, layout, kept)
    if len(rest.data) <= FEW_BYTES:
        return _narrowed(_by_cells(rows, layout, kept, comma)), [place for place, _ in rows]
    from spinsweep.base.cells import parse

    rest.rewind(rows[0][0])
    data, marks = np.frombuffer(rest.data, np.uint8), (ord(layout.separator), ord(".,"[comma]))
    is_data = np.zeros(layout.width, bool)
    is_data[kept] = True
    # Room for the shortest rows that there could be. What stays empty takes no memory.
    values: Array = np.empty((len(data) // (2 * len(kept)), len(kept)), np.int8)
    runs: list[range] = []
    filled = 0
    for row in rest:
        before = filled
        if runs and row[0] > runs[-1].stop:  # only a blank line or a comment stopped the kernel
            rest.at = rest.data.rfind(b"\n", 0, rest.at - 1) + 1
        else:
            found = _by_cells([row], layout, kept, comma)
            if values.dtype == np.int8 and _narrowed(found).dtype != np.int8:
                narrow, values = values[:filled], np.empty(values.shape)
                values[:filled] = narrow
            values[filled], filled = found, filled + 1
        rest.at, count = parse(data, rest.at, *marks, is_data, values[filled:])
        filled += count
        runs.append(range(row[0], row[0] + filled - before))
        rest.line = runs[-1].stop - 1
    return _narrowed(values[:filled]), runs[0] if len(runs) == 1 else list(chain(*runs))


def _narrowed(values: Array) -> Array:
    """As integers, if it has only such. Bits then take a byte each."""
    if values.dtype == np.int8 or np.any(values[:1, :99] % 1):
        return values
    if (largest := max(values.max(initial=0), -values.min(initial=0))) > 2**53:
        return values
    whole = values.astype(np.int8 if largest < 10 else np.int64)
    return whole if np.array_equal(whole, values) else values


def _has_decimal_commas(rows: list[Line], rest: _Text, layout: Layout, kept: list[int]) -> bool:
    if layout.separator == ",":
        return False
    marked = [row for row in rows if "," in row[1]][:20]
    if not marked and (place := rest.data.find(b",", rest.at)) >= 0:
        line = rest.line + 1 + rest.data[rest.at : place].count(b"\n"), rest.line_at(place)
        marked = [line] * (not is_comment(line[1]))
    found = [(row[0], cell) for row in marked for cell in _cells(row, layout, kept) if "," in cell]
    grouped = (re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", cell) for _, cell in found)
    if found and layout.separator != ";" and all(grouped):
        raise InputError(
            f"line {found[0][0]}: the comma in {found[0][1]} may mark decimals or thousands; "
            "write a point, or no mark"
        )
    return bool(found)


def _value(cell: str, comma: bool) -> float:
    """A table has one decimal mark. The other would group thousands."""
    return math.nan if ("." if comma else ",") in cell else number(cell)


def _by_cells(rows: list[Line], layout: Layout, kept: list[int], comma: bool) -> Array:
    values, value = np.empty((len(rows), len(kept))), cache(partial(_value, comma=comma))
    for row, found in zip(rows, values, strict=True):
        cells = _cells(row, layout, kept)
        found[:] = list(map(value, cells))
        for k in np.flatnonzero(~np.isfinite(found))[:1]:
            wanted = "not a plain, finite number" + " with a decimal comma" * comma
            raise _bad_cell(row[0], layout.name(kept[k]), cells[k], wanted)
    return values
