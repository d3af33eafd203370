"""Hands jobs to the workers, shows their progress, and retries those that fail."""

import itertools
import uuid
from collections import Counter
from collections.abc import Sequence
from typing import Any

from spinsweep.base.keeping import CHECKPOINTS
from spinsweep.base.progress import Progress
from spinsweep.pipeline.jobs import Job, JobBatch, Stopped, in_batches
from spinsweep.pipeline.workers import Arrivals, Workers, noticing_loss
from spinsweep.store import files
from spinsweep.store.folder import Folder
from spinsweep.store.hidden import FAILED

MOST_TRIALS = 3  # of suspects that kill their workers again, after which the rest get none


def run_jobs(workers: Workers, folder: Folder, label: str, jobs: Sequence[Job]) -> None:
    """Run all the jobs. Those that keep failing are left in `workers`."""
    if not jobs:
        return
    client = workers.client
    for key in folder.keys(FAILED) & {job.key for job in jobs}:
        files.remove(folder.stored(FAILED, key))
    with Progress(label, sum(job.seconds for job in jobs)) as progress:
        work = _Dispatch(workers, folder, label, progress)
        with noticing_loss():
            client.subscribe_topic(work.topic, lambda event: progress.advance(event[1]))
        try:
            # A worker's death is laid on all its jobs, so each suspect gets a last trial alone.
            guilty = 0
            for job in work.run(in_batches(jobs, workers.expected_threads())):
                if guilty >= MOST_TRIALS or work.run([[job]]):
                    work.give_up(job, "its workers died, perhaps out of memory or walltime", "")
                    guilty += 1
        finally:
            if client.status == "running":
                client.unsubscribe_topic(work.topic)
                client.cancel(list(work.running))


class _Dispatch:
    def __init__(self, workers: Workers, folder: Folder, label: str, progress: Progress) -> None:
        self._workers, self._folder, self._label, self._progress = workers, folder, label, progress
        self.topic, self._numbers = f"spinsweep-{uuid.uuid4().hex}", itertools.count()
        self.running: dict[Any, tuple[list[Job], int]] = {}
        self._arrivals = Arrivals(workers.client, workers.settings.patience)
        self._attempts: Counter[str] = Counter()

    def _submit(self, batch: list[Job], first: bool = False) -> None:
        workers, number = self._workers, next(self._numbers)
        interval = workers.settings.checkpoint_seconds
        work = JobBatch(self._folder, batch, self.topic, workers.identity, interval)
        with noticing_loss():
            key, priority = f"{self.topic}-{number}", 1 if first else -number
            future = workers.client.submit(work, key=key, priority=priority)
        self.running[future] = batch, len(batch) == 1 and _checkpointed(self._folder, batch[0])
        self._arrivals.expect(future)

    def _retried(self, job: Job) -> bool:
        self._attempts[job.key] += 1
        if again := self._attempts[job.key] <= self._workers.settings.retries:
            self._submit([job])
        return again

    def give_up(self, job: Job, problem: str, trace: str) -> None:
        message = f"{self._label} failed at {job.description}: {' '.join(problem.split())}"
        log = self._folder.stored(FAILED, job.key)
        self._folder.commit(log, f"{message}\n{trace}".encode())
        self._workers.failures.append(f"{message} (log: {log})")

    def run(self, batches: list[list[Job]]) -> list[Job]:
        """Returns the jobs whose workers kept dying."""
        from distributed import KilledWorker

        suspects = []
        for batch in batches:
            self._submit(batch)
        while self.running:
            future = self._arrivals.next()
            batch, checkpointed = self.running.pop(future)
            try:
                with noticing_loss():
                    unreported, failed = future.result()
            except (KilledWorker, Stopped):
                if len(batch) > 1 or checkpointed != _checkpointed(self._folder, batch[0]):
                    for job in batch:  # one that got further has not used up an attempt
                        self._submit([job], first=True)
                elif not self._retried(batch[0]):
                    suspects += batch
                continue
            self._progress.advance(unreported)
            for place, problem, trace in failed:
                if not self._retried(batch[place]):
                    self.give_up(batch[place], problem, trace)
        return suspects


def _checkpointed(folder: Folder, job: Job) -> int:
    """When it last was, or 0."""
    return (
        folder.has(CHECKPOINTS, job.key) and folder.stored(CHECKPOINTS, job.key).stat().st_mtime_ns
    )
