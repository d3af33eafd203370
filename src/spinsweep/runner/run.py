"""A checked config, ready to run."""

import importlib.util
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from spinsweep.base.errors import InputError
from spinsweep.base.machine import size_text, workers_that_fit
from spinsweep.pipeline.config import Config
from spinsweep.pipeline.needs import check_needs
from spinsweep.runner.batch_queue import QUEUES
from spinsweep.runner.stages import list_stages
from spinsweep.store.hidden import RUN

WORKER_BYTES = 2**29  # of a process, before any work
MANY_UNITS = 1000  # from here on, freedom from the GIL is worth the start of a server


class Run:
    def __init__(self, config: Config, served: bool = True) -> None:
        """`served`: whether a server does its stages, which forks workers at little cost."""
        self.config, self.served, self.needs = config, served, check_needs(config)
        self.stages = list_stages(config)
        self._unit_memory = max(needs.memory for needs in self.needs.values())
        if self.job_memory < (least := self._unit_memory + WORKER_BYTES):
            raise InputError(f"{config.source}: cluster.memory: a job needs {size_text(least)}")

    @property
    def job_memory(self) -> float:
        settings = self.config.cluster
        usual = 1.5 * settings.cores * self._unit_memory + 4 * WORKER_BYTES
        return usual if settings.memory is None else settings.memory

    def workers(self, cores: int) -> int:
        """On this machine, or the threads of each job."""
        settings = self.config.cluster
        if not settings.is_local:
            return min(
                settings.cores, int((self.job_memory - WORKER_BYTES) / max(1, self._unit_memory))
            )
        each = self._unit_memory + WORKER_BYTES * self.uses_processes(cores)
        return workers_that_fit(min(cores, settings.workers or cores), each)

    def uses_processes(self, cores: int) -> bool:
        settings = self.config.cluster
        if settings.processes is not None:
            return settings.processes
        many = sum(needs.units for needs in self.needs.values()) >= MANY_UNITS
        wanted = min(cores, settings.workers or cores)
        all_fit = workers_that_fit(wanted, self._unit_memory + WORKER_BYTES) == wanted
        return wanted > 1 and (many or (self.served and all_fit))

    def require_cluster(self) -> None:
        """Refuse a cluster that cannot be used from this machine."""
        settings, where = self.config.cluster, f"{self.config.source}: cluster"
        if settings.kind in QUEUES:
            if not importlib.util.find_spec("dask_jobqueue"):
                raise InputError(f'{where}.kind: install the extra, with pip install ".[cluster]"')
            if not shutil.which(command := QUEUES[settings.kind].submit):
                raise InputError(f"{where}.kind: this machine has no {command} command")
        for key, name in settings.tls or ():
            if name is not None and not Path(name).expanduser().is_file():
                raise InputError(f"{where}.tls.{key}: there is no file {name!r}")

    @contextmanager
    def claiming_folder(self) -> Iterator[None]:
        results = self.config.folder
        with results.locked():
            for folder in results, *(study.folder for study in self.config.studies.values()):
                folder.open_for_run()
            results.commit(results.stored(RUN), uuid.uuid4().hex.encode())
            yield
