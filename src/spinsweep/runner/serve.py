"""Holds a Snakemake run's Dask cluster. Arguments: results, workers, the run's pid."""

import sys
import threading
from pathlib import Path

from spinsweep.pipeline.cluster import local_cluster
from spinsweep.runner.lifeline import end_with
from spinsweep.runner.snakefile import ADDRESS
from spinsweep.store.folder import Folder


def main(results: str, workers: str, run: str) -> None:
    end_with(int(run))
    folder = Folder(Path(results))
    with local_cluster(int(workers)) as cluster:
        folder.commit(folder.stored(ADDRESS), cluster.scheduler_address.encode())
        threading.Event().wait()


if __name__ == "__main__":
    main(*sys.argv[1:])
