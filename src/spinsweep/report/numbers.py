"""Estimates as text."""

import math

import numpy as np


def plain(fact: str | float) -> str:
    """A word, or a count, which is stored as a float where it may be missing."""
    if isinstance(fact, str):
        return fact
    return f"{fact:.15g}" if np.isfinite(fact) else "–"


def with_error(value: float, error: float) -> str:
    """The value to the second digit of its error."""
    if not np.isfinite(value):
        return "–"
    if not 0 < error < np.inf:
        return f"{value:.6g}"
    digits = min(10, max(0, 1 - math.floor(math.log10(error))))
    return f"{value:.{digits}f} ± {error:.{digits}f}"
