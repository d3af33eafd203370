"""How a text table is laid out: its separator, where its rows start, and which columns are data."""

import csv
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from spinsweep.base.arrays import Array
from spinsweep.base.errors import InputError
from spinsweep.base.labels import SHORTEST_SERIES, chosen_columns, is_index, named_as_labels

SEPARATORS = "\t", ";", "|", ",", " "
TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
PROBED_LINES, PROBED_CHARACTERS = 9, 2**16
MISSING = re.compile(r"|[+-]?(nan|inf|infinity)|#?n/?a|null|none|\?|#[a-z/0]+[!?]", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d+|\.)?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
TOTAL = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)

Line = tuple[int, str]  # its number in the file, and its text


@dataclass(frozen=True)
class Layout:
    separator: str  # a space stands for any white space
    start: int  # the first row's place among the lines
    width: int
    names: list[str]  # empty without a header
    labels: frozenset[int]  # the columns that are no data
    words: bool  # the cells are categories in text

    def name(self, column: int) -> str:
        return (self.names[column] if self.names else "") or f"number {column}"


def split(line: str, separator: str) -> list[str]:
    """The cells of a line, without the empty ones at its end."""
    if '"' in line:
        cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(None if separator == " " else separator)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


@lru_cache(maxsize=256)  # most tables have few different cells
def number(cell: str) -> float:
    """A cell's value, with either decimal mark; NaN if it has none."""
    cell = cell.replace("−", "-")
    if _NUMBER.fullmatch(cell):
        return float(cell.replace(",", "."))
    return TRUTHS.get(cell.lower(), math.nan)


def is_comment(line: str) -> bool:
    """A spreadsheet's #N/A is a cell."""
    return line.lstrip().startswith(("#", "%", "```")) and not re.match(r"#(N/A|\S+[!?])", line)


def last_lines(lines: Sequence[Line], most: int = PROBED_LINES) -> list[str]:
    """Titles and headers are above, so these show what a row looks like."""
    count = min(most, max(3, PROBED_CHARACTERS // len(lines[-1][1])), (len(lines) + 1) // 2)
    return [line for _, line in lines[-count:]]


def find_separator(lines: Sequence[Line]) -> str:
    """The one that cuts rows into the largest share of numbers."""
    probed = [line[:2000] for line in last_lines(lines)]

    def merit(separator: str) -> float:
        rows = [split(line, separator) for line in probed]
        if 2 * sum(len(row) > 1 for row in rows) <= len(rows):
            return -1
        return np.isfinite([number(cell) for row in rows for cell in row[:20]]).mean().item()

    best = max(SEPARATORS, key=merit)
    # One column may still end in separators, and its commas are then decimal marks.
    return best if merit(best) >= 0 else next((s for s in SEPARATORS if s in probed[-1]), "\t")


def find_layout(
    lines: Sequence[Line], comments: Sequence[Line], skip: Sequence[int | str], indexed: bool
) -> Layout:
    """With `indexed`, a first or last column that counts the rows is a label even without a name.

    Without, two columns of numbers are both data.
    """
    separator = find_separator(lines)
    rows = [split(line, separator) for line in last_lines(lines)]
    width = Counter(map(len, rows[::-1])).most_common(1)[0][0]
    rows = [row for row in rows if len(row) == width]
    is_value, words = _kind_of_values(lines, separator, rows)
    labels = {k for k in range(width) if not any(is_value(row[k]) for row in rows)}
    if len(labels) == width:
        raise InputError(f"line {lines[-1][0]}: {lines[-1][1][:40]!r} is no row of numbers")
    if not words and any(not math.isnan(number(rows[-1][k].strip("[](){};"))) for k in labels):
        raise InputError(f"line {lines[-1][0]}: remove the brackets and marks around each row")
    values = np.array([[number(cell) for cell in row[1:-1][:200] or row[1:]] for row in rows])
    values = values[np.isfinite(values)]

    start = 0
    whole = _is_vector_or_matrix(lines, separator, width, values)
    while not whole and not _is_row(
        split(lines[start][1], separator), width, labels, is_value, values
    ):
        start += 1
        if start == len(lines):
            raise InputError("has a header, but no rows")
    # Numbers further up show that a column is damaged data. A first column may mix its ids.
    for _, line in lines[start : start + 50] if labels - {0} and not words else ():
        if len(cells := split(line, separator)) == width:
            labels = {k for k in labels if not k or not _NUMBER.fullmatch(cells[k])}
    above = [*(line for line in comments if line[0] < lines[start][0]), *lines[:start]]
    headers = [split(line.lstrip("#% "), separator) for _, line in above[-4:]]
    ends = np.array([_end_values(line, separator) for _, line in lines[start:]]).T
    others = values if values.size else np.zeros(1)
    counts_rows, ends_in_count = width > 1 and not whole and is_index(ends[0], others), False
    if width > 2 and not whole and not counts_rows and (ends_in_count := is_index(ends[1], others)):
        headers = [header + [""] * (len(header) == width - 1) for header in headers]
    if 0 in labels or counts_rows:  # R writes no name above the row names
        headers = [[""] * (len(header) == width - 1) + header for header in headers]
    if headers and start and len(headers[-1]) > width and separator != " ":
        raise InputError(
            f"line {lines[start][0]}: the cell under {headers[-1][width]!r} is empty or missing"
        )
    headers = [header for header in headers if len(header) == width]
    named = {k for header in headers for k in named_as_labels(header)}
    if (indexed and counts_rows) or (headers and not any(header[0] for header in headers)):
        named.add(0)
    if indexed and ends_in_count:
        named.add(width - 1)
    if not indexed and width == 2:
        named.clear()
    if len(labels | named) < width:
        labels |= named
    names = max(headers, key=lambda header: len(set(header)), default=[])
    labels |= chosen_columns(skip, names, width)
    if len(labels) == width:
        raise InputError("leaves no column", "skip")
    return Layout(separator, start, width, names, frozenset(labels), words)


def _is_vector_or_matrix(lines: Sequence[Line], separator: str, width: int, some: Array) -> bool:
    """Such a table may well start with 0, 1, 2, ... and yet have no header or index."""
    if len(lines) not in (1, width):
        return False
    top = [number(cell) for cell in split(lines[0][1], separator)]
    if len(top) != width or not np.isfinite(top).all():
        return False
    left = [_end_values(line, separator)[0] for _, line in lines]
    return len(lines) == 1 or top == left or bool(np.abs(some).max(initial=0) > 1)


def _end_values(line: str, separator: str) -> list[float]:
    """Of the first cell and the last."""
    parts = (
        part.split(separator.strip(" ") or None) or [""]
        for part in (line[:100], line[-100:].rstrip(separator))
    )
    return [number(cells[end].strip(' "')) for cells, end in zip(parts, (0, -1), strict=True)]


def _kind_of_values(
    lines: Sequence[Line], separator: str, rows: list[list[str]]
) -> tuple[Callable[[str], bool], bool]:
    """What a cell of data looks like, and whether it is a word. Words count if they recur."""

    def is_number(cell: str) -> bool:
        return not math.isnan(number(cell)) or bool(MISSING.fullmatch(cell))

    cells = [cell for row in rows for cell in row[:200]]
    if 4 * sum(map(is_number, cells)) > len(cells):
        return is_number, False
    seen = Counter(cell for line in last_lines(lines, 200) for cell in split(line, separator))
    return lambda cell: seen[cell] > 1 or bool(MISSING.fullmatch(cell)), True


def _is_row(
    cells: list[str],
    width: int,
    labels: set[int],
    is_value: Callable[[str], bool],
    some: Array,
) -> bool:
    """Whether a line is data, even if damaged, and not a title or a header."""
    filled = [cell for k, cell in enumerate(cells) if cell and k not in labels]
    values = [cell for cell in filled if is_value(cell)]
    if not values:
        return False
    named = len(cells) == width and bool(named_as_labels(cells))
    numbers = np.array([number(cell) for cell in values])
    if len(numbers) > 2 and np.all(np.diff(numbers) > 0) and not np.any(numbers % 1):
        # Column numbers, as pandas writes them, unless the data could be that too
        largest, real = np.abs(some).max(initial=0), len(numbers) > 3 and np.any(some % 1)
        if numbers[0] in (0, 1) and np.all(np.diff(numbers) == 1):
            unlike = real or largest <= max(1, len(numbers) - 3)
            return not (unlike or len(numbers) >= SHORTEST_SERIES or not cells[0] or named)
        if numbers[0] >= 0 and len(numbers) >= SHORTEST_SERIES:  # those that a selection left
            return not (real or largest <= 1 or not cells[0])
    if named and named_as_labels(cells[:1]):
        return False
    if len(cells) == width and any(map(_NUMBER.fullmatch, values)):
        return True
    return len(values) == len(cells) or 2 * len(values) >= width - len(labels)
