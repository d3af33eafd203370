"""The BID paper's L = 100 study, against the least that mcising and numkong would take."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from bid import peer_histogram
from harness import Row, best_of_three
from ising import best_peer
from overhead import INIT, RUN, SNAKEMAKE, folder_with, paper_study, seconds, through_python

import spinsweep as ss

SAMPLES, CORES = 5000, 2


def peer_seconds(temperatures: np.ndarray) -> float:
    """From its measured rates: the best method at each T, on both cores without loss."""
    bits = np.random.default_rng(1).random((SAMPLES, 100**2)) < 0.5
    histogram = best_of_three(lambda: peer_histogram(bits))[0]
    each = [best_peer(ss.Ising(L=100, T=T))[0] for T in temperatures.tolist()]
    return (SAMPLES * sum(each) + histogram * len(each)) / CORES


def is_right(summary: xr.Dataset) -> bool:
    exact = [ss.Ising(L=100, T=T).exact()["energy"] for T in summary["T"].values.tolist()]
    return bool((abs(summary.energy - exact) < 4 * summary.energy_err).all())


def bid_paper() -> Iterator[Row]:
    with folder_with(paper_study(L=100, T=[1.5, 2.27, 4])) as folder:
        through_python(folder)  # which compiles
    theirs = None
    for name, run in [
        ("`spinsweep run`", lambda folder: seconds(RUN, folder)),
        ("`snakemake`", lambda folder: seconds(SNAKEMAKE, folder)),
        ("`ss.run`", lambda folder: through_python(folder)[0]),
    ]:
        with folder_with(paper_study(L=100)) as folder:
            seconds(INIT, folder)
            ours = run(folder)
            summary = xr.open_zarr(folder / "results/square/summary.zarr").load()
        theirs = theirs or peer_seconds(summary["T"].values)
        yield Row(name, "mcising and numkong", "s", ours, theirs, 10, is_right(summary))
