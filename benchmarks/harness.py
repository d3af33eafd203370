"""Timing and reporting that every benchmark shares."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


def figure(value: float) -> str:
    """Three significant digits, without an exponent."""
    return f"{float(f'{value:.3g}'):,f}".rstrip("0").rstrip(".")


@dataclass(frozen=True)
class Row:
    COLUMNS = "work", "spinsweep", "peer", "ratio", "target"

    work: str
    peer: str
    unit: str
    ours: float  # times, in `unit`
    theirs: float
    target: float | None  # twice the peer, unless another is given
    right: bool  # whether the timed run gave the right answer

    def __str__(self) -> str:
        verdict = ", **wrong**" if not self.right else "" if self.met else ", **missed**"
        return (
            f"| {self.work} | {figure(self.ours)} {self.unit} | {self.peer}, {figure(self.theirs)} "
            f"{self.unit} | {figure(self.theirs / self.ours)}× | {self.target or 2:,g}×{verdict} |"
        )

    @property
    def met(self) -> bool:
        return self.right and self.theirs / self.ours >= (self.target or 2)


def best_of_three(work: Callable[[], Any]) -> tuple[float, Any]:
    """The shortest time after a warm-up call, and the last result."""
    times = []
    for _ in range(4):
        seconds, result = timed(work)
        times.append(seconds)
    return min(times[1:]), result


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def records_per_independent(series: np.ndarray) -> float:
    """Twice the integrated autocorrelation time, summed until the correlation ends."""
    centered = series - series.mean()
    covariance = np.fft.irfft(np.abs(np.fft.rfft(centered, 2 * len(series))) ** 2)
    end = np.argmax(covariance <= 0)
    return 2 * covariance[:end].sum() / covariance[0] - 1 if end else 1
