"""A run's server. Arguments: the run's pid, the socket's descriptor, and the socket's folder.

It reads the config and imports the libraries once, and then forks the scheduler, the local workers
and each stage that a job asks for. It starts no thread itself, which makes forking safe.
"""

import gc
import json
import multiprocessing
import os
import shutil
import signal
import socket
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

import psutil

from spinsweep.base.errors import SpinsweepError
from spinsweep.base.progress import say
from spinsweep.base.version import code_version
from spinsweep.pipeline.cluster_settings import Cluster
from spinsweep.pipeline.config import Config, resolve_config
from spinsweep.pipeline.study import package_versions
from spinsweep.pipeline.workers import Workers
from spinsweep.runner.batch_queue import Order, cancel_jobs
from spinsweep.runner.cluster import open_client
from spinsweep.runner.lifeline import LOOK_SECONDS, end_with, is_alive
from spinsweep.runner.local import silence_dask
from spinsweep.runner.scheduler import hold_scheduler
from spinsweep.runner.stages import Stage, list_stages, run_stage
from spinsweep.runner.worker import hold_worker
from spinsweep.store.folder import Folder

MOST_FALSE_STARTS = 3
INTERRUPTED = 130  # the exit code after Ctrl-C
FOR_STAGES = "dask.array", "spinsweep.report.figures", "spinsweep.report.page"


class Family:
    """This process's children, and what it waits for."""

    def __init__(self, run: psutil.Process) -> None:
        self._elders = run, psutil.Process()
        self.handlers: dict[Any, Callable[[], object]] = {}  # each is called once, when readable

    def fork(self, name: str, work: Callable[[], object], ended: Callable[[int], object]) -> Any:
        """`ended` gets the exit code, or minus the signal."""

        def live() -> None:
            end_with(*self._elders)
            with suppress(OSError):
                Path("/proc/self/comm").write_text(f"spin-{name}")  # for ps and top
            gc.enable()
            signal.signal(signal.SIGINT, signal.default_int_handler)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
            work()

        def reap() -> None:
            child.join()
            ended(child.exitcode or 0)

        gc.freeze()  # or a child's collector would copy every page that it shares
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])  # a child loses an early one
        child = multiprocessing.get_context("fork").Process(target=_exit_after, args=[live])
        child.start()
        self.handlers[child.sentinel] = reap
        return child

    def serve(self) -> None:
        """Until the run ends."""
        while is_alive(self._elders[0]):
            for ready in wait(list(self.handlers), LOOK_SECONDS)[:1]:
                self.handlers.pop(ready)()

    def end(self) -> None:
        for child in multiprocessing.active_children():
            child.kill()
            child.join()


def _exit_after(work: Callable[[], object]) -> None:
    code = 1
    try:
        work()
        code = 0
    except KeyboardInterrupt:
        code = INTERRUPTED
    except (SpinsweepError, OSError) as error:
        say(str(error))
    except Exception:
        traceback.print_exc()
    finally:
        sys.stderr.flush()
        os._exit(code)  # Dask's orderly shutdown takes longer than most stages


def _keep_worker(family: Family, folder: Folder, threads: int, false_starts: int = 0) -> None:
    """Start it anew whenever it dies. Dask's nanny gives up on one that is killed as it starts."""
    if false_starts == MOST_FALSE_STARTS:
        raise SpinsweepError("cluster: a worker on this machine keeps ending as it starts")
    started = time.monotonic()

    def ended(code: int) -> None:
        gave_up = code > 0 and time.monotonic() - started < 60
        _keep_worker(family, folder, threads, (false_starts + 1) * gave_up)

    family.fork("worker", partial(hold_worker, folder, threads), ended)


def _do_stage(config: Config, stages: list[Stage], stage: Stage, cores: int, log: Path) -> None:
    server = psutil.Process().parent() if config.cluster.address is None else None
    workers = Workers(partial(open_client, config, server), config.cluster, config.folder)
    try:
        run_stage(config, stages, stage, workers, cores)
    except Exception:
        with suppress(OSError):  # the disk may be full
            log.write_text(traceback.format_exc())
        raise


def _prepare_for_stages(config: Config) -> None:
    """Once, what each would do on its own."""
    for module in FOR_STAGES:
        import_module(module)
    for study in config.studies.values():
        _ = study.points
    code_version()
    package_versions()


def _take_jobs(family: Family, listener: socket.socket, config: Config, cores: int) -> None:
    stages = list_stages(config)
    by_name = {(one.name, one.study.name if one.study else ""): one for one in stages}
    interrupted = False

    def interrupt(child: Any) -> None:
        nonlocal interrupted
        interrupted = True
        if child.is_alive():
            os.kill(child.pid, signal.SIGINT)

    def accept() -> None:
        family.handlers[listener] = accept
        link, _ = listener.accept()
        with link.makefile("rb") as lines:
            request = lines.readline()
        if not request.endswith(b"\n"):  # the job is gone already
            link.close()
            return
        name, study, log = os.fsdecode(request[:-1]).split("\0")

        def ended(code: int) -> None:
            family.handlers.pop(link, None)
            if code < 0:
                why = ", as when memory runs out" * (code == -signal.SIGKILL)
                problem = f"the stage {name} was killed by {signal.Signals(-code).name}{why}"
                say(f"{study}: " * bool(study) + problem)
            with link, suppress(OSError):
                link.send(bytes([code if code >= 0 else 1]))

        if interrupted:  # Snakemake still starts the jobs that it had queued
            ended(INTERRUPTED)
            return
        work = partial(_do_stage, config, stages, by_name[name, study], cores, Path(log))
        child = family.fork("stage", work, ended)
        family.handlers[link] = partial(interrupt, child)

    family.handlers[listener] = accept


def _serve(family: Family, asked: dict[str, Any], listener: socket.socket) -> None:
    folder, settings = Folder(Path(asked["results"])), Cluster(**asked["cluster"])
    workers = asked["workers"]
    try:
        if settings.address is None:
            order = Order(settings, folder, asked["name"], workers, asked["memory"])
            family.fork("scheduler", partial(hold_scheduler, order), sys.exit)  # jobs tell of it
        if settings.is_local:
            for threads in [1] * workers if asked["processes"] else [workers]:
                _keep_worker(family, folder, threads)
        if asked["config"]:
            config = resolve_config(asked["config"], "config")
            _prepare_for_stages(config)
            _take_jobs(family, listener, config, asked["cores"])
        family.serve()
    finally:
        family.end()
        cancel_jobs(settings.kind, asked["name"])


def main(run: str, listener: str, private: str) -> None:
    gc.disable()  # imports make nothing for it to find
    try:
        with suppress(psutil.NoSuchProcess):
            family = Family(psutil.Process(int(run)))
            # Each of Dask's processes asks for these, which imports pandas and starts a program.
            import_module("distributed.versions").get_versions()
            silence_dask()
            for module in "numba", *FOR_STAGES:  # a large config takes the run a while to check
                if not wait([sys.stdin.fileno()], 0):
                    import_module(module)
            if (request := sys.stdin.readline()).endswith("\n"):
                _serve(family, json.loads(request), socket.socket(fileno=int(listener)))
    finally:
        shutil.rmtree(private, ignore_errors=True)


if __name__ == "__main__":
    _exit_after(partial(main, *sys.argv[1:]))
