"""Dask's settings on this machine, and a cluster of threads within this process."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# The status pages would answer anyone, without credentials.
NO_PAGES: dict[str, Any] = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}
LOCAL_SETTINGS = NO_PAGES | {
    "distributed.scheduler.worker-ttl": None,  # compiling holds the GIL, which is no sign of death
    # Dask's watch on itself would take a twentieth of a core.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "1h",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.scheduler.active-memory-manager.start": False,
}
LOOPBACK = "127.0.0.1"
NO_DASHBOARD = {"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    # Or the C library hands each freed array back, and short units drown in page faults.
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
}


def silence_dask() -> None:
    """For good. It would log a lost scheduler or worker with tracebacks."""
    for name in "distributed", "tornado", "asyncio":
        logging.getLogger(name).setLevel(logging.CRITICAL)


@contextmanager
def local_cluster(threads: int) -> Iterator[Any]:
    """Only this process can reach it."""
    import dask
    import numpy  # noqa: F401 (a limit reaches only a BLAS that is loaded)
    from distributed import LocalCluster
    from threadpoolctl import threadpool_limits

    with (
        dask.config.set(LOCAL_SETTINGS),
        threadpool_limits(1, "blas"),  # each worker thread has one core
        LocalCluster(
            n_workers=1,
            threads_per_worker=threads,
            processes=False,
            protocol="inproc://",
            dashboard_address=f"{LOOPBACK}:0",
            worker_dashboard_address=f"{LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            memory_limit=0,
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster
