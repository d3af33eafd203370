<<<<<<< Updated upstream
"""Starts and stops the process that holds a run's cluster, and connects to a scheduler."""

import json
import os
import signal
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

=======
"""Has a server hold a run's cluster, and connects to a scheduler."""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil

>>>>>>> Stashed changes
from spinsweep.base.errors import InputError, SpinsweepError
from spinsweep.pipeline.config import Config
from spinsweep.pipeline.workers import LOST
from spinsweep.runner.batch_queue import cancel_jobs
from spinsweep.runner.lifeline import is_alive
<<<<<<< Updated upstream
from spinsweep.runner.local import WORKER_ENVIRONMENT
from spinsweep.runner.run import Run
from spinsweep.store import files
from spinsweep.store.hidden import ADDRESS, CERTIFICATE, KEY


class Server:
    """It ends with this process, however that ends, and takes its jobs along."""

    def __init__(self, run: Run, cores: int) -> None:
        self._config, self._name = run.config, f"spin-{uuid.uuid4().hex[:10]}"
        self._process: subprocess.Popen[bytes] | None = None
        self._forget()
        if run.config.cluster.address is not None:
            return
        request = {
            "settings": run.config.cluster.resolved,
            "workers": run.workers(cores),
            "processes": run.uses_processes(cores),
            "memory": run.job_memory,
            "name": self._name,
            "run": os.getpid(),
        }
        # -P keeps a user's own files in the working directory from shadowing a module.
        program = [sys.executable, "-P", "-m", "spinsweep.runner.serve"]
        self._process = subprocess.Popen(
            [*program, run.config.folder.path, json.dumps(request)],
            stdin=subprocess.DEVNULL,
            env={**os.environ, **WORKER_ENVIRONMENT},
            start_new_session=True,  # Ctrl-C is for the run, whose end also ends this
        )

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    def _forget(self) -> None:
        for name in ADDRESS, CERTIFICATE, KEY:
            files.remove(self._config.folder.stored(name))

    def stop(self) -> None:
        if self._process:
            with suppress(ProcessLookupError):  # with its workers, and any sbatch under way
                os.killpg(self._process.pid, signal.SIGTERM)
            self._process.wait()
            cancel_jobs(self._config.cluster.kind, self._name)
            self._process = None
        self._forget()


def open_client(config: Config, server: int | None) -> Any:
    """Of the server with this pid, or else of the config's address."""
=======
from spinsweep.runner.run import Run
from spinsweep.runner.server import Server
from spinsweep.store import files
from spinsweep.store.hidden import ADDRESS, CERTIFICATE, KEY, SOCKET


@contextmanager
def serving(server: Server, run: Run, cores: int, stages: bool) -> Iterator[None]:
    """With `stages`, it also does those of Snakemake's jobs. The caller holds the folder."""
    config, folder, name = run.config, run.config.folder, f"spin-{uuid.uuid4().hex[:10]}"

    def forget() -> None:
        for file in ADDRESS, CERTIFICATE, KEY, SOCKET:
            files.remove(folder.stored(file))

    forget()
    try:
        folder.commit(folder.stored(SOCKET), os.fsencode(server.socket), durable=False)
        server.hand_over({
            "results": str(folder.path),
            "config": config.resolved if stages else None,
            "cluster": config.cluster.resolved,
            "cores": cores,
            "workers": run.workers(cores),
            "processes": run.uses_processes(cores),
            "memory": run.job_memory,
            "name": name,
        })  # fmt: skip
        yield
    finally:
        server.stop()
        cancel_jobs(config.cluster.kind, name)
        forget()


def open_client(config: Config, server: psutil.Process | None) -> Any:
    """Of this server, or else of the config's address."""
>>>>>>> Stashed changes
    from distributed import Client, Security

    settings, stored = config.cluster, config.folder.stored
    address, pem = (
        settings.url,
        settings.tls and (settings.tls.ca, settings.tls.cert, settings.tls.key),
    )
    if server:
        while not stored(ADDRESS).exists():
            if not is_alive(server):
                raise SpinsweepError(LOST)
            time.sleep(0.02)
        address = stored(ADDRESS).read_text()
        pem = str(stored(CERTIFICATE)), str(stored(CERTIFICATE)), str(stored(KEY))
    security = Security()
    if pem:
        ca, cert, key = (name and str(Path(name).expanduser()) for name in pem)
        security = Security(tls_ca_file=ca, tls_client_cert=cert, tls_client_key=key)
    if address.startswith("tls:") and not security.tls_client_cert:
        raise InputError("a tls:// address needs its certificates", "cluster", "tls")
    try:
        return Client(address, security=security, set_as_default=False)
    except OSError as error:
        cause = error.__cause__ or error
        raise SpinsweepError(f"cluster: cannot connect to {address}: {cause}") from None
