"""`bid`: the BID of a file."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from spinsweep.base.errors import InputError

FILE = (
    "A row per sample: .npy, .npz, Zarr, NetCDF, a text table, lines of 0s and 1s, or a folder of "
    "images. FILE:NAME picks one of several arrays."
)


def bid(
    file: Annotated[str, Argument(help=FILE, metavar="FILE")],
    alpha_max: Annotated[
        list[float] | None,
        Option(help="The share of pairs to fit; repeat it for a scan. Default: 0.2.", metavar="A"),
    ] = None,
    alpha_min: Annotated[float, Option(help="The share at which to start.", metavar="A")] = 0,
    histogram: Annotated[
        bool, Option("--histogram", help="FILE has lines of distance,count.")
    ] = False,
    binarize: Annotated[
        str | None, Option(help="For real values: sign, median or a threshold.", metavar="RULE")
    ] = None,
    encode: Annotated[
        str | None, Option(help="For categories: one_hot or binary.", metavar="CODE")
    ] = None,
    packed_bits: Annotated[
        int | None, Option(help="Rows are N bits from numpy.packbits.", metavar="N")
    ] = None,
    skip: Annotated[
        list[str] | None,
        Option(help="Leave out a table's column, by name or number from 0.", metavar="COLUMN"),
    ] = None,
    every: Annotated[int, Option(help="Take only every Kth row.", metavar="K")] = 1,
    subsets: Annotated[
        bool, Option("--subsets", help="Also fit the first half, quarter, ... of the bits.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    plot: Annotated[
        Path | None, Option(help="Draw the fit and the scan: .png, .pdf or .svg.", metavar="F")
    ] = None,
    save_histogram: Annotated[
        Path | None, Option(help="Write lines of distance,count.", metavar="F")
    ] = None,
) -> None:
    """Estimate the binary intrinsic dimension of your own data."""
    from spinsweep.analysis import histograms
    from spinsweep.analysis.own_data import estimate
    from spinsweep.base.coding import Coding
    from spinsweep.cli import bid_output

    _check_outputs(file, plot, save_histogram)
    windows = alpha_max or [0.2]
    scan = windows if len(windows) > 1 else windows[0]
    rule = Coding(binarize=binarize, encode=encode, packed_bits=packed_bits)
    result = estimate(file, scan, alpha_min, histogram, subsets, every, skip or (), rule)
    print(bid_output.as_json(result) if as_json else bid_output.as_text(result), flush=True)
    if save_histogram:
        histograms.save_histogram(result.dataset(), save_histogram)
    if plot:
        from spinsweep.report.bid_plot import plot_bid

        plot_bid(result.dataset()).savefig(plot, dpi=150)


def _check_outputs(file: str, plot: Path | None, histogram: Path | None) -> None:
    """Before the work, which may be long."""
    from spinsweep.base.formats import locate

    if plot and plot.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"{plot} must end in .png, .pdf or .svg", "--plot")
    source = locate(file)[0]
    for option, path in ("--plot", plot), ("--save-histogram", histogram):
        if path and (path.is_dir() or not path.parent.is_dir()):
            raise InputError(f"{path} must name a file in a folder that exists", option)
        if path and path.exists() and source.exists() and path.samefile(source):
            raise InputError(f"{path} is the data itself; choose another name", option)
