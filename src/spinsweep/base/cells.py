"""The cells of a large text table, parsed in one pass. Any unusual line is left to the caller."""

from fractions import Fraction

import numpy as np

from spinsweep.base.arrays import Array
from spinsweep.base.jit import inlined, kernel
from spinsweep.base.vector import trailing_zeros

RETURN, NEWLINE, TAB, SPACE, QUOTE, PLUS, MINUS, ZERO, EXPONENT = b'\r\n\t "+-0e'
COMMENTS = tuple(b"#%`")
TRUE, FALSE, YES, NO = (
    np.uint64(int.from_bytes(word, "little")) for word in (b"true", b"false", b"yes", b"no")
)
EACH = np.uint64(0x0101010101010101)  # byte of a word
TENS = 10 ** np.arange(9, dtype=np.uint64)
MOST_DIGITS, REACH = 19, 250  # what fits in 64 bits, and exponents that cannot overflow
# Each power of ten as the sum of two floats
POWERS = np.array(
    [
        (float(p), float(p - Fraction(float(p))))
        for p in (Fraction(10) ** e for e in range(-REACH, REACH + 1))
    ]
)


@inlined
def _halves(x: float) -> tuple[float, float]:
    scaled = 134217729.0 * x
    high = scaled - (scaled - x)
    return high, x - high


@inlined
def _times_ten_to(digits: np.uint64, exponent: int) -> float:
    """In about 100 bits (Dekker's product). NaN where those leave the rounding in doubt."""
    x, power = float(digits), POWERS[exponent + REACH, 0]
    rest = float(np.int64(digits - np.uint64(x)))
    (a, b), (c, d), product = _halves(x), _halves(power), x * power
    lost = a * c - product + a * d + b * c + b * d
    low, doubt = lost + x * POWERS[exponent + REACH, 1] + rest * power, product * 2.0**-96
    value = product + (low - doubt)
    return value if value == product + (low + doubt) else np.nan


@inlined
def _byte(text: Array, at: int) -> int:
    return np.int64(text[np.uint64(at)])  # type: ignore[return-value]


@inlined
def _digits(text: Array, at: int, value: np.uint64) -> tuple[int, np.uint64]:
    while True:
        digit = np.uint64(_byte(text, at) - ZERO)
        if digit > np.uint64(9):
            return at, value
        at, value = at + 1, np.uint64(10) * value + digit


@inlined
def _word(text: Array, at: int) -> np.uint64:
    """The next eight bytes, with the first as the lowest."""
    word = np.uint64(0)
    if at + 8 <= len(text):  # LLVM makes one load of these
        for k in range(8):
            word |= np.uint64(text[np.uint64(at) + np.uint64(k)]) << np.uint64(8 * k)
        return word
    for k in range(len(text) - at):
        word |= np.uint64(text[at + k]) << np.uint64(8 * k)
    return word


@inlined
def _many_digits(text: Array, at: int, value: np.uint64) -> tuple[int, np.uint64]:
    """As `_digits`, but eight at once, with no branch on where they end."""
    while True:
        x = _word(text, at) ^ np.uint64(ZERO) * EACH
        others = (x | (x + np.uint64(0x76) * EACH)) & np.uint64(0x80) * EACH
        count = np.int64(trailing_zeros(others)) >> 3
        half = np.uint64(32 - 4 * count)
        x = x << half << half
        x = (x * TENS[1] + (x >> np.uint64(8))) & np.uint64(0x00FF00FF00FF00FF)
        x = (x * TENS[2] + (x >> np.uint64(16))) & np.uint64(0x0000FFFF0000FFFF)
        x = (x * TENS[4] + (x >> np.uint64(32))) & np.uint64(0xFFFFFFFF)
        at, value = at + int(count), value * TENS[np.uint64(count)] + x
        if count < 8:
            return at, value


@inlined
def _truth(text: Array, at: int) -> tuple[int, float]:
    word = _word(text, at) | np.uint64(SPACE) * EACH  # in lower case
    true, false = word % np.uint64(2**32) == TRUE, word % np.uint64(2**40) == FALSE
    yes, no = word % np.uint64(2**24) == YES, word % np.uint64(2**16) == NO
    length = 4 * true + 5 * false + 3 * yes + 2 * no
    return at + length, 1.0 * (true | yes) if length else np.nan


@inlined
def _number(text: Array, at: int, mark: int) -> tuple[int, float]:
    """Where a number or a truth value ends, and its value: NaN unless it is plain."""
    if _byte(text, at) > ZERO + 9:
        return _truth(text, at)
    sign = 1 - 2 * (_byte(text, at) == MINUS)
    first = at + ((sign < 0) | (_byte(text, at) == PLUS))
    at, digits = _digits(text, first, np.uint64(0))
    count, exponent = at - first, 0
    if _byte(text, at) == mark and count:
        start = at + 1
        at, digits = _many_digits(text, start, digits)
        count, exponent = (count + at - start) * (at > start), start - at
    while count > MOST_DIGITS and _byte(text, first) in (ZERO, mark):  # which take no room
        count, first = count - (_byte(text, first) == ZERO), first + 1
    if _byte(text, at) | SPACE == EXPONENT:
        down = _byte(text, at + 1) == MINUS
        start = at + 1 + (down | (_byte(text, at + 1) == PLUS))
        at, power = _digits(text, start, np.uint64(0))
        count *= start < at <= start + 4
        exponent += np.int64(power) * (1 - 2 * down)
    if not 0 < count <= MOST_DIGITS or abs(exponent) > REACH:
        return at, np.nan
    return at, sign * (_times_ten_to(digits, exponent) if exponent else float(digits))


@inlined
def _past_blanks(text: Array, at: int, separator: int) -> int:
    while _byte(text, at) == SPACE or (_byte(text, at) == TAB and separator != TAB):
        at += 1
    return at


@inlined
def _past_label(text: Array, at: int, separator: int) -> int:
    quotes, quoted = _byte(text, at) == QUOTE, False
    while _byte(text, at) != NEWLINE and _byte(text, at) != RETURN:
        byte = _byte(text, at)
        quoted ^= quotes and byte == QUOTE
        if not quoted and (byte == separator or (byte == TAB and separator == SPACE)):
            break
        at += 1
    return at


@kernel
def parse(
    text: Array, at: int, separator: int, mark: int, is_data: Array, values: Array
) -> tuple[int, int]:
    """Fill rows of `values` from the lines at a place; return the next place, and the rows.

    `text` ends with a newline. A space as the separator stands for any blanks. Values of one
    byte take only single digits.
    """
    for row in range(len(values)):
        start, filled = at, np.uint64(0)
        if at == len(text):
            return at, row
        at = _past_blanks(text, at, separator)
        if _byte(text, at) in COMMENTS:
            return start, row
        for column in range(len(is_data)):
            if is_data[column]:
                minus = _byte(text, at) == MINUS
                digit = _byte(text, at + minus) - ZERO
                if 0 <= digit <= 9 and _byte(text, at + minus + 1) == separator:  # most cells
                    values[row, filled] = digit * (1 - 2 * minus)
                    at, filled = (
                        _past_blanks(text, at + minus + 2, separator),
                        filled + np.uint64(1),
                    )
                    continue
                quoted = _byte(text, at) == QUOTE
                at, value = _number(text, at + quoted, mark)
                if np.isnan(value) or (quoted and _byte(text, at) != QUOTE):
                    return start, row
                if values.itemsize == 1 and not (abs(value) < 10 and value == int(value)):
                    return start, row
                values[row, filled] = value
                at, filled = at + quoted, filled + np.uint64(1)
            else:
                end = _past_label(text, at, separator)
                if end == at and separator == SPACE:
                    return start, row
                at = end
            if _byte(text, at) == separator or (_byte(text, at) == TAB and separator == SPACE):
                at = _past_blanks(text, at + 1, separator)
            elif column < len(is_data) - 1:
                return start, row
        while _byte(text, at) in (separator, SPACE, RETURN):
            at += 1
        if _byte(text, at) != NEWLINE:
            return start, row
        at += 1
    return at, len(values)
