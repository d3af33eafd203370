"""`run`: the workflow's stages, called from Python."""

import logging
import os
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

import xarray as xr

from spinsweep.base.errors import InputError
from spinsweep.base.machine import usable_cores
from spinsweep.base.validation import Count, Validated
from spinsweep.pipeline.config import load_config
from spinsweep.pipeline.workers import Workers
from spinsweep.runner.cluster import open_client, serving
from spinsweep.runner.local import local_cluster
from spinsweep.runner.run import Run
from spinsweep.runner.server import Server
from spinsweep.runner.stages import closing_lines, require_success, run_stage
from spinsweep.store.datasets import open_dataset
from spinsweep.store.folder import SUMMARY


class _Cores(Validated):
    cores: Count | None


def run(
    config: str | os.PathLike[str] | Mapping[str, Any],
    *,
    client: Any = None,
    cores: int | None = None,
) -> xr.DataTree:
    """Run a config, from a file or a dict, and return each study's summary.

    The work goes to `client`, a Dask client whose workers see the results folder, or else to the
    config's cluster, which on this machine takes `cores` cores, by default all.
    """
    cores = _Cores(cores=cores).cores or usable_cores()
    if client is not None and not hasattr(client, "submit"):
        raise InputError(f"must be a distributed.Client, not {type(client).__name__}", "client")
    planned = Run(load_config(config), served=False)
    with ExitStack() as stack:
        stack.enter_context(planned.claiming_folder())

        def own_client() -> Any:
            from distributed import Client
            from distributed.utils import silence_logging_cmgr

            if settings.is_local and not planned.uses_processes(cores):
                cluster = stack.enter_context(local_cluster(planned.workers(cores)))
                return stack.enter_context(Client(cluster, set_as_default=False))
            planned.require_cluster()
            stack.enter_context(silence_logging_cmgr(logging.CRITICAL))  # of a lost scheduler
            if settings.address is not None:
                return stack.enter_context(open_client(planned.config, None))
            stack.enter_context(serving(server := Server(), planned, cores))
            return stack.enter_context(open_client(planned.config, server.process))

        settings = planned.config.cluster
        workers = Workers(lambda: client or own_client(), settings, planned.config.folder)
        for stage in planned.stages:
            if not stage.is_done():
                run_stage(planned.config, planned.stages, stage, workers)
        summaries = {
            name: open_dataset(study.folder.path / SUMMARY).load()
            for name, study in planned.config.studies.items()
        }
    print(*closing_lines(planned.config, planned.stages), sep="\n", file=sys.stderr)
    require_success(planned.stages)
    return xr.DataTree.from_dict(summaries)
