"""Has a server hold a run's cluster, and connects to a scheduler."""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil

from spinsweep.base.errors import InputError, SpinsweepError
from spinsweep.pipeline.config import Config
from spinsweep.pipeline.workers import LOST
from spinsweep.runner.batch_queue import cancel_jobs
from spinsweep.runner.lifeline import is_alive
from spinsweep.runner.run import Run
from spinsweep.runner.server import Server
from spinsweep.store import files
from spinsweep.store.hidden import ADDRESS, CERTIFICATE, KEY, SOCKET


@contextmanager
def serving(server: Server, run: Run, cores: int) -> Iterator[None]:
    """The caller holds the results folder."""
    config, folder, name = run.config, run.config.folder, f"spin-{uuid.uuid4().hex[:10]}"

    def forget() -> None:
        for file in ADDRESS, CERTIFICATE, KEY, SOCKET:
            files.remove(folder.stored(file))

    forget()
    try:
        folder.commit(folder.stored(SOCKET), os.fsencode(server.socket), durable=False)
        server.hand_over({
            "results": str(folder.path),
            "config": config.resolved if run.served else None,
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
