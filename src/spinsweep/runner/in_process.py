"""`run`: the workflow's stages, called from Python."""

import os
import sys
from collections.abc import Mapping
from contextlib import ExitStack
from functools import cache
from typing import Any

import xarray as xr

from spinsweep.base.errors import InputError
from spinsweep.base.machine import usable_cores
from spinsweep.base.validation import Count, Validated
from spinsweep.pipeline.cluster import local_cluster
from spinsweep.pipeline.config import load_config
from spinsweep.runner.run import Run
from spinsweep.runner.stages import closing_lines, run_stage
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

    The work goes to `client`, a Dask client whose workers see the results folder, or else to a
    local cluster on `cores` cores, by default all.
    """
    cores = _Cores(cores=cores).cores or usable_cores()
    if client is not None and not hasattr(client, "submit"):
        raise InputError(f"must be a distributed.Client, not {type(client).__name__}", "client")
    planned = Run(load_config(config))
    with ExitStack() as stack:
        stack.callback(planned.claim_folder().release)

        @cache
        def connect() -> Any:
            if client is not None:
                return client
            from distributed import Client

            cluster = stack.enter_context(local_cluster(planned.workers(cores)))
            return stack.enter_context(Client(cluster, set_as_default=False))

        for stage in planned.stages:
            if not stage.is_done():
                run_stage(planned.config, planned.stages, stage, connect)
        summaries = {
            name: open_dataset(study.folder.path / SUMMARY).load()
            for name, study in planned.config.studies.items()
        }
    print(*closing_lines(planned.config, planned.stages), sep="\n", file=sys.stderr)
    return xr.DataTree.from_dict(summaries)
