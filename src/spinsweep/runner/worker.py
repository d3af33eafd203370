"""A Dask worker on this machine."""

import asyncio

from spinsweep.base.errors import SpinsweepError
from spinsweep.runner.local import LOCAL_SETTINGS, LOOPBACK, NO_DASHBOARD
from spinsweep.store.folder import Folder
from spinsweep.store.hidden import ADDRESS, CERTIFICATE, KEY


def hold_worker(folder: Folder, threads: int) -> None:
    import dask
    from distributed import Security, Worker
    from numba.core.registry import cpu_target

    async def work() -> None:
        while not stored(ADDRESS).exists():
            await asyncio.sleep(0.02)
        pem, key = str(stored(CERTIFICATE)), str(stored(KEY))
        worker = await Worker(
            stored(ADDRESS).read_text(),
            nthreads=threads,
            memory_limit=0,
            host=LOOPBACK,
            protocol="tls://",
            security=Security(tls_ca_file=pem, tls_worker_cert=pem, tls_worker_key=key),
            local_directory=str(stored("scratch")),
            **NO_DASHBOARD,
        )
        await worker.finished()

    stored = folder.stored
    cpu_target.target_context.refresh()  # now, or the first kernel would hold up every thread
    dask.config.set(LOCAL_SETTINGS)
    try:
        asyncio.new_event_loop().run_until_complete(work())  # `run` would wait for its threads
    except (OSError, RuntimeError) as error:
        raise SpinsweepError(f"cluster: {error.__cause__ or error}") from None
