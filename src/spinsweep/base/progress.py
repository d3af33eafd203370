"""Progress on standard error: a bar on a terminal, and a line now and then elsewhere."""

import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any, Self, TypeVar

from spinsweep.base.machine import duration_text

# Told the estimated seconds of work done since the last call. It may raise, to stop the work.
Tick = Callable[[float], None]
Result = TypeVar("Result")

QUIET_SECONDS = 1.5  # shorter work shows nothing
LINE_SECONDS = 5.0


def say(line: str) -> None:
    """On a terminal it replaces the bar of any other stage, which is then drawn below it."""
    sys.stderr.write("\r\x1b[2K" * sys.stderr.isatty() + line + "\n")  # whole, amid other writers
    sys.stderr.flush()


class Progress:
    """Counts work toward an estimated total. Any thread may advance it."""

    def __init__(self, label: str, total: float) -> None:
        self._label, self._total, self._done = label, max(total, 1e-9), 0.0
        self._started = self._printed = time.monotonic()
        self._lock = threading.Lock()
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar:
            self._bar.stop()

    def advance(self, work: float) -> None:
        with self._lock:
            self._done += work
            now = time.monotonic()
            elapsed = now - self._started
            if elapsed < QUIET_SECONDS or not self._done:
                return
            share = min(self._done / self._total, 1)
            left = f"about {duration_text(elapsed / share - elapsed)} left"
            if share < 0.01 and elapsed < 60:  # so far it may only have compiled
                left = "starting"
            if self._done > 1.001 * self._total:
                left = f"longer than estimated, {duration_text(elapsed)} so far"
                share = 0.99
            if sys.stderr.isatty():
                self._draw(share, left)
            elif now - self._printed >= max(LINE_SECONDS, elapsed / 20):
                self._printed = now
                say(f"{self._label}: {share:.0%}, {left}")

    def _draw(self, share: float, left: str) -> None:
        if self._bar is None:
            from rich import console, progress

            self._bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                progress.TextColumn("{task.fields[left]}"),
                console=console.Console(stderr=True),
                transient=True,
            )
            self._bar.add_task(self._label, total=1, left=left)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=share, left=left)


def run_threads(
    label: str, jobs: Sequence[Callable[[Tick], Result]], seconds: float, workers: int
) -> list[Result]:
    """Run jobs that release the GIL, showing their progress."""
    stopped = threading.Event()
    with Progress(label, seconds) as progress, ThreadPoolExecutor(workers) as pool:

        def tick(work: float) -> None:
            if stopped.is_set():
                raise CancelledError
            progress.advance(work)

        try:
            return list(pool.map(lambda job: job(tick), jobs))
        finally:
            stopped.set()  # so that Ctrl-C does not wait for whole jobs
