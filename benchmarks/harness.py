"""Timing and reporting that every benchmark shares."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Row:
    work: str
    peer: str
    unit: str
    ours: float  # times, in `unit`
    theirs: float
    target: float | None
    right: bool  # whether the timed run gave the right answer

    def __str__(self) -> str:
        target = f"{self.target:,g}×" if self.target else ""
        verdict = "WRONG" if not self.right else "met" if self.met else "MISSED"
        return (
            f"| {self.work} | {self.ours:.3g} {self.unit} | {self.peer}, {self.theirs:.3g} "
            f"{self.unit} | {self.theirs / self.ours:,.1f}× | {target} | {verdict} |"
        )

    @property
    def met(self) -> bool:
        return self.right and self.theirs / self.ours >= (self.target or 0)


def best_of_three(work: Callable[[], Any]) -> tuple[float, Any]:
    """The shortest time after a warm-up call, and the last result."""
    times = []
    for _ in range(4):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return min(times[1:]), result
