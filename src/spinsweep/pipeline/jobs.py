"""Jobs, and the batches in which a worker runs them."""

import errno
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from spinsweep.base.errors import SpinsweepError
from spinsweep.base.keeping import CHECKPOINTS, keeping
from spinsweep.base.progress import Tick
from spinsweep.pipeline.workers import Identity
from spinsweep.store import files
from spinsweep.store.folder import Folder

SHORTEST_BATCH, LONGEST_BATCH = 0.1, 2.0  # seconds; each costs Dask about 5 ms
TURNS = 8  # a batch takes this part of a worker's share of the work that is left
JOB_OVERHEAD = 0.002  # seconds


@dataclass(frozen=True)
class Job:
    """Work that puts its result in the store, so that no array passes through the scheduler."""

    key: str
    description: str
    seconds: float
    run: Callable[[Tick], None]


def in_batches(jobs: Sequence[Job], workers: int) -> list[list[Job]]:
    """The longest first. Batches shrink toward the end, so that the workers finish together."""
    left, room = sum(job.seconds + JOB_OVERHEAD for job in jobs), 0.0
    batches: list[list[Job]] = []
    for job in sorted(jobs, key=lambda job: -job.seconds):
        if room <= 0:
            batches.append([])
            room = min(LONGEST_BATCH, max(SHORTEST_BATCH, left / (TURNS * workers)))
        batches[-1].append(job)
        room -= job.seconds + JOB_OVERHEAD
        left -= job.seconds + JOB_OVERHEAD
    return batches


class Stopped(BaseException):
    """The worker is closing, or nobody waits for this work any more."""


@dataclass(frozen=True)
class JobBatch:
    """Runs on a worker, and reports its progress about once a second."""

    folder: Folder
    jobs: Sequence[Job]
    topic: str
    identity: Identity
    checkpoint_every: float

    def __call__(self) -> tuple[float, list[tuple[int, str, str]]]:
        """The progress not yet reported, and each failure's place, message and traceback."""
        from distributed import get_worker

        worker, reported_at, unreported = get_worker(), time.monotonic(), 0.0
        task, allowance = worker.state.tasks[worker.get_current_task()], 0.0
        self.identity.require_here(f"the worker {worker.address}")

        def tick(work: float) -> None:
            nonlocal reported_at, unreported, allowance
            work = min(work, allowance)  # a job that overruns must not use up the others' share
            unreported, allowance = unreported + work, allowance - work
            if time.monotonic() - reported_at > 1:
                if task.state == "cancelled" or worker.status.name in ("closing", "closed"):
                    raise Stopped
                worker.log_event(self.topic, unreported)
                reported_at, unreported = time.monotonic(), 0.0

        failures, resumed = [], self.folder.keys(CHECKPOINTS)
        for place, job in enumerate(self.jobs):
            allowance, started = 0.95 * job.seconds, time.monotonic()
            try:
                with keeping(self.folder, job.key, self.checkpoint_every):
                    job.run(tick)
            except files.Damaged:
                raise
            except Exception as error:
                if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                    raise SpinsweepError(f"{self.folder.path}: {error.strerror}") from None
                failures.append((place, str(error) or type(error).__name__, traceback.format_exc()))
                continue
            if job.key in resumed or time.monotonic() - started >= self.checkpoint_every:
                files.remove(self.folder.stored(CHECKPOINTS, job.key))
            unreported += allowance + 0.05 * job.seconds
        return unreported, failures
