"""Workers as jobs in a batch queue, as many as the work can use.

dask-jobqueue writes, submits and cancels the jobs. Dask's own scaler would guess the lengths of
tasks, and wait forever for a job that the queue refused or that died before it connected.
"""

import asyncio
import itertools
import math
import re
import shlex
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from spinsweep.base.arrays import ceil_div
from spinsweep.base.errors import SpinsweepError
from spinsweep.pipeline.cluster_settings import Cluster
from spinsweep.runner.local import LOOPBACK, WORKER_ENVIRONMENT
from spinsweep.store.folder import Folder
from spinsweep.store.hidden import CERTIFICATE, KEY

IDLE_SECONDS = 60  # after which a worker goes; stages leave shorter gaps
LOOK_SECONDS = 10  # between questions to the queue
ANSWER_SECONDS = 60  # that a command of the queue may take
MOST_REFUSALS = 10  # a minute apart, while the run has no job at all
MOST_STILLBORN = 3  # jobs in a row that end without connecting, while there is no worker


class Queue(NamedTuple):
    job: str  # the class of dask-jobqueue
    submit: str
    listing: str  # prints the numbers of this user's unfinished jobs
    cancel: str  # all of one name


QUEUES = {
    "slurm": Queue("slurm:SLURMJob", "sbatch", "squeue -h -o %i --name {}", "scancel --name {}"),
    "pbs": Queue("pbs:PBSJob", "qsub", "qselect -N {}", "qdel $(qselect -N {})"),
    "sge": Queue("sge:SGEJob", "qsub", "qstat", "qdel {}"),
    "lsf": Queue("lsf:LSFJob", "bsub", "bjobs -noheader -o jobid 2>&1 | cat", "bkill -J {} 0"),
}


def _ask(command: str, name: str) -> str | None:
    with suppress(subprocess.SubprocessError):
        line = command.format(shlex.quote(name))
        return subprocess.check_output(
            line, shell=True, text=True, timeout=ANSWER_SECONDS, stderr=subprocess.DEVNULL
        )
    return None


def cancel_jobs(kind: str, name: str) -> None:
    if kind in QUEUES:
        _ask(QUEUES[kind].cancel, name)


@dataclass(frozen=True)
class Order:
    """The jobs of one run."""

    settings: Cluster
    folder: Folder
    name: str
    threads: int
    memory: float

    def job(self, address: str, worker: str) -> Any:
        from pkgutil import resolve_name

        settings, kind, stored = self.settings, self.settings.kind, self.folder.stored
        minutes = int(settings.walltime // 60)
        margin, megabytes = min(300, 15 * minutes), math.ceil(self.memory / 2**20)
        arguments: dict[str, Any] = {
            "--nthreads": self.threads,
            "--memory-limit": 0,
            "--lifetime": f"{60 * minutes - margin}s",
            "--lifetime-stagger": f"{margin // 4}s",
            "--tls-ca-file": stored(CERTIFICATE),
            "--tls-cert": stored(CERTIFICATE),
            "--tls-key": stored(KEY),
            "--dashboard-address": f"{LOOPBACK}:0",
        }
        if urlsplit(address).hostname == LOOPBACK and not settings.interface:
            arguments["--host"] = LOOPBACK  # Dask would listen on the outer interface
        directives = ["-o /dev/null", *settings.directives]
        own: dict[str, Any] = {
            "account" if kind in ("slurm", "pbs") else "project": settings.account
        }
        if kind == "pbs":
            directives.insert(0, "-j oe")
        if kind == "sge":
            directives[:0] = ["-S /bin/bash", *[f"-pe smp {settings.cores}"] * (settings.cores > 1)]
            own["resource_spec"] = f"mem_free={ceil_div(megabytes, settings.cores)}M"
        log = stored("logs", f"{worker}.log")
        return resolve_name(f"dask_jobqueue.{QUEUES[kind].job}")(
            address,
            name=worker,
            job_name=self.name,
            cores=settings.cores,
            processes=1,
            nanny=False,
            memory=f"{megabytes}MiB",
            walltime=f"{minutes // 60:02}:{minutes % 60:02}" + ":00" * (kind != "lsf"),
            queue=settings.queue,
            interface=settings.interface,
            protocol="tls://",
            python=f"{shlex.quote(sys.executable)} -P",
            worker_extra_args=[
                "--no-dashboard",
                *(shlex.quote(str(word)) for pair in arguments.items() for word in pair),
            ],
            job_extra_directives=directives,
            # A directive could not hold every path, and a shell can.
            job_script_prologue=[
                f"exec >>{shlex.quote(str(log))} 2>&1",
                "export DASK_DISTRIBUTED__WORKER__HTTP__ROUTES='[]'",
                *(f"export {name}={value}" for name, value in WORKER_ENVIRONMENT.items()),
                *settings.setup,
            ],
            **own,
        )


@dataclass
class _Submitted:
    job: Any
    since: float = field(default_factory=time.monotonic)  # it was submitted, or last had work
    connected: bool = False


class Scaler:
    def __init__(self, order: Order, scheduler: Any) -> None:
        self._order, self._scheduler, self._numbers = order, scheduler, itertools.count(1)
        self._jobs: dict[str, _Submitted] = {}
        self._looked = self._refused = -math.inf
        self._refusals = 0  # in a row, while there was no job
        self._stillborn, self._has_worked = 0, False

    async def _drop(self, name: str) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._jobs.pop(name).job.close(), ANSWER_SECONDS)

    async def run(self) -> None:
        self._order.folder.stored("logs").mkdir(exist_ok=True)
        while True:
            await self.step()
            await asyncio.sleep(0.5)

    async def step(self) -> None:
        order, now = self._order, time.monotonic()
        workers = {worker.name: worker for worker in self._scheduler.workers.values()}
        for name, one in list(self._jobs.items()):
            if name in workers and (workers[name].processing or not one.connected):
                if not one.connected:
                    self._stillborn = 0
                one.since, one.connected, self._has_worked = now, True, True
            elif one.connected and (name not in workers or now - one.since > IDLE_SECONDS):
                await self._drop(name)  # it retired, died or is idle
        waiting = [name for name, one in self._jobs.items() if not one.connected]
        if waiting and now - self._looked > LOOK_SECONDS:
            await self._forget_dead(waiting)

        tasks = len(self._scheduler.queued) + len(self._scheduler.unrunnable)
        tasks += sum(len(worker.processing) for worker in workers.values())
        wanted = min(order.settings.max_jobs, ceil_div(tasks, order.threads))
        for name in waiting[::-1][: max(0, len(self._jobs) - wanted)]:
            if name in self._jobs and now - self._jobs[name].since > IDLE_SECONDS:
                await self._drop(name)
        if now - self._refused > IDLE_SECONDS:
            await self._submit(min(20, wanted - len(self._jobs)))

    async def _submit(self, count: int) -> None:
        for number in itertools.islice(self._numbers, max(0, count)):
            name = f"{self._order.name}-{number}"
            job = self._order.job(self._scheduler.address, name)
            try:
                await asyncio.wait_for(job.start(), ANSWER_SECONDS)
            except (RuntimeError, ValueError, OSError) as error:
                said = " ".join(str(error).rpartition("stderr:")[2].split())
                if isinstance(error, TimeoutError):
                    said = f"{QUEUES[self._order.settings.kind].submit} gave no answer"
                self._refusals = 0 if self._jobs else self._refusals + 1
                if self._refusals >= (MOST_REFUSALS if self._has_worked else 1):
                    raise SpinsweepError(f"cluster: the queue refused a job: {said}") from None
                # A limit on jobs, or a busy controller.
                print(f"cluster: the queue refused a further job: {said}", file=sys.stderr)
                self._refused = time.monotonic()
                return
            self._jobs[name], self._refusals = _Submitted(job), 0

    async def _forget_dead(self, waiting: list[str]) -> None:
        order, self._looked = self._order, time.monotonic()
        listed = await asyncio.to_thread(_ask, QUEUES[order.settings.kind].listing, order.name)
        numbers = set(re.findall(r"^\s*(\d+)", listed or "", re.MULTILINE))
        for name in waiting if listed is not None else ():
            one = self._jobs[name]
            if one.job.job_id in numbers or self._looked - one.since < LOOK_SECONDS / 2:
                continue
            await self._drop(name)
            self._stillborn += 1
            patience = MOST_STILLBORN if self._has_worked or self._jobs else 1
            if self._stillborn >= patience and not self._scheduler.workers:
                log = order.folder.stored("logs", f"{name}.log")
                hint = f"see {log}" if log.exists() else f"its node may not see {order.folder.path}"
                raise SpinsweepError(
                    f"cluster: job {one.job.job_id} ended before it connected; {hint}"
                )
