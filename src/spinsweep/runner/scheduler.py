"""A run's Dask scheduler, for workers on this machine or in a batch queue."""

import asyncio
import socket
from typing import Any

from spinsweep.base.errors import SpinsweepError
from spinsweep.pipeline.cluster_settings import Cluster
from spinsweep.runner.batch_queue import Order, Scaler
from spinsweep.runner.local import LOCAL_SETTINGS, LOOPBACK, NO_DASHBOARD, NO_PAGES
from spinsweep.store.hidden import ADDRESS


async def open_scheduler(settings: Cluster, security: Any) -> Any:
    from distributed import Scheduler

    class CountingRetirements(Scheduler):
        """As deaths. Work that outlasts every worker would otherwise start over forever."""

        async def remove_worker(self, address: str, **options: Any) -> Any:
            return await super().remove_worker(address, **options | {"expected": False})

    host = LOOPBACK if settings.is_local else settings.host or socket.gethostname()
    try:
        return await CountingRetirements(
            protocol="tls://",
            host=None if settings.interface else host,
            interface=settings.interface,
            port=0,
            security=security,
            **NO_DASHBOARD,
        )
    except (OSError, ValueError, RuntimeError) as error:
        cause = error.__cause__ or error
        raise SpinsweepError(f"cluster: cannot listen on that host or interface: {cause}") from None


def hold_scheduler(order: Order) -> None:
    import dask
    from distributed import Security

    async def schedule() -> None:
        # It imports from its scratch folder, and is never given the time to remove it.
        with dask.config.set(temporary_directory=str(folder.stored("scratch"))):
            scheduler = await open_scheduler(settings, security)
        folder.commit(folder.stored(ADDRESS), scheduler.address.encode(), durable=False)
        await (scheduler.finished() if settings.is_local else Scaler(order, scheduler).run())

    settings, folder, security = order.settings, order.folder, Security.temporary()
    folder.keep_credentials(security.tls_ca_file, security.tls_client_key)
    dask.config.set(LOCAL_SETTINGS if settings.is_local else NO_PAGES)
    asyncio.new_event_loop().run_until_complete(schedule())
