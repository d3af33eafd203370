"""Figures of Hamming histograms and of the BID."""

import textwrap
from collections.abc import Iterator

import numpy as np
import xarray as xr
from matplotlib.ticker import MaxNLocator, NullLocator

from spinsweep.base.arrays import ceil_div
from spinsweep.report.bid_plot import tick_powers_of_two
from spinsweep.report.curves import draw_variables
from spinsweep.report.numbers import with_error
from spinsweep.report.view import Drawing, View, legend, panels, shades, spread, text_of
from spinsweep.store.datasets import open_dataset

MOST_MARKS = 400  # in one curve


def hamming_figures(view: View) -> Iterator[Drawing]:
    details = open_dataset(view.study.folder.path / "hamming.zarr")
    figure, plots = panels(len(view.rows), 2, 4.8, 3.6)
    for plot, (series, along) in zip(plots, view.rows, strict=True):
        for x, color in zip(along, view.colors(along), strict=True):
            model = view.model(series | x)
            assert model
            counts = view.at(details.histogram, series | x).values[: model.bit_count + 1]
            starts = np.arange(0, len(counts), ceil_div(len(counts), 2 * MOST_MARKS))
            widths = np.diff(starts, append=len(counts))
            share = np.add.reduceat(counts, starts) / widths / max(1, counts.sum())
            r = (starts + (widths - 1) / 2) / model.bit_count
            plot.plot(
                r,
                np.where(share > 0, share, np.nan),
                ".-",
                color=color,
                linewidth=1,
                markersize=1.5,
                label=text_of(x) or None,
            )
        plot.set(
            xlabel="r / bits", ylabel="share of pairs, P(r)", yscale="log", title=text_of(series)
        )
    legend(figure, plots)
    yield Drawing(
        "histograms",
        "Hamming histograms",
        "Distances between all pairs of samples. Two peaks mean two ordered states: pairs within "
        "one are close, and pairs across them are far apart.",
        figure,
    )


def bid_figures(view: View) -> Iterator[Drawing]:
    if not view.summary.bid.notnull().any():
        return
    caption = "The binary intrinsic dimension per bit: 1 for independent fair bits, 0 when frozen."
    yield from draw_variables(view, "bid", "BID per bit", caption, ["bid_per_bit"])
    if "bid_shuffled" in view.summary:
        caption = (
            "Shuffling each column on its own keeps its share of ones and removes every "
            "correlation, so the gap between the two is the work of correlations."
        )
        names = ["bid", "bid_shuffled"]
        for drawing in draw_variables(view, "bid_shuffled", "BID and its baseline", caption, names):
            plots = drawing.figure.axes
            top = max(plot.get_ylim()[1] for plot in plots)
            for plot in plots:  # on one scale, or the gap would not show
                plot.set_ylim(0, top)
            yield drawing
    if "bid_exponent" in view.summary and view.summary.bid_exponent.notnull().any():
        yield _scaling(view)
        caption = "BID grows as N to this power: 1 where correlations are short."
        size = [view.study.grid.kind.size_parameter]
        yield from draw_variables(
            view, "bid_exponent", "BID exponent", caption, ["bid_exponent"], size
        )
    if view.summary.sizes.get("alpha_max", 0) > 1:
        yield _scan(view)
    yield from _fits(view, open_dataset(view.study.folder.path / "hamming.zarr"))


def _scaling(view: View) -> Drawing:
    summary = view.summary
    series = spread(view.combinations([view.study.grid.kind.size_parameter]), 12)
    figure, [plot] = panels(1, 1, 6, 4.2)
    for labels, color in zip(series, shades(len(series)), strict=True):
        sites, bid, error, slope, slope_error = (
            view.at(summary[name], labels).values
            for name in ("sites", "bid", "bid_err", "bid_exponent", "bid_exponent_err")
        )
        shown = bid > 0
        label = f"{text_of(labels)}: " * bool(labels) + with_error(float(slope), float(slope_error))
        if shown.any():
            plot.errorbar(
                sites[shown],
                bid[shown],
                error[shown],
                fmt="o-",
                color=color,
                markersize=3.5,
                linewidth=1,
                label=label,
            )
    plot.set(xlabel="sites N", ylabel="BID", xscale="log", yscale="log")
    tick_powers_of_two(plot)
    legend(figure, [plot])
    options = view.usual_options(summary.bid)
    caption = "The legend gives each line's exponent." + f" Shown at {text_of(options)}." * bool(
        options
    )
    return Drawing("bid_scaling", "BID against size", caption, figure)


def _scan(view: View) -> Drawing:
    summary = view.summary
    figure, plots = panels(2 * len(view.rows), 2, 4.6, 3)
    for left, right, (series, along) in zip(plots[::2], plots[1::2], view.rows, strict=True):
        for x, color in zip(along, view.colors(along), strict=True):
            for plot, name in (left, "bid"), (right, "bid_log_kl"):
                value, error = (
                    view.at(summary[key], series | x, keep=["alpha_max"]).values
                    for key in (name, f"{name}_err")
                )
                plot.errorbar(
                    summary.alpha_max.values,
                    value,
                    error,
                    fmt="o-",
                    color=color,
                    markersize=3,
                    linewidth=1,
                    label=text_of(x) or None,
                )
                plot.set(xlabel="alpha_max", ylabel=summary[name].long_name, title=text_of(series))
        if (view.at(summary.bid, series, keep=["alpha_max"]) > 0).any():
            left.set_yscale("log")
    legend(figure, plots)
    caption = (
        "A flat line means that the BID does not depend on the window. Near a transition it does, "
        "and the fit's divergence grows with the window."
    )
    return Drawing("bid_scan", "BID and fit quality against alpha_max", caption, figure)


def _fits(view: View, details: xr.Dataset) -> Iterator[Drawing]:
    chosen = list(view.detailed())
    figure, plots = panels(len(chosen), 6, *((2.05, 1.7) if len(chosen) > 3 else (3.6, 2.8)))
    for plot, labels in zip(plots, chosen, strict=True):
        counts, fit = (view.at(details[name], labels).values for name in ("histogram", "fit"))
        window, seen = np.flatnonzero(np.isfinite(fit)), np.flatnonzero(counts)
        if len(window):
            seen = seen[seen <= window[-1] + max(2, (window[-1] - window[0]) // 2)]
        seen = seen[:: max(1, len(seen) // MOST_MARKS)]
        # Logarithms on a linear axis: log axes would take most of the time of this stage.
        plot.plot(seen, np.log10(counts[seen]), ".", color="0.6", markersize=3)
        plot.plot(
            window, np.log10(np.where(fit > 0.3, fit, np.nan)[window]), color="C3", linewidth=1.2
        )
        bid, error, word = (
            view.at(view.summary[name], labels).values.item()
            for name in ("bid", "bid_err", "bid_status")
        )
        result = f"BID {with_error(bid, error)}" if bid > 0 else word
        plot.set_title(f"{textwrap.fill(text_of(labels), 26)}\n{result}".strip(), fontsize=8)
        plot.xaxis.set_major_locator(MaxNLocator(3, integer=True))
        plot.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        plot.xaxis.set_minor_locator(NullLocator())
        plot.tick_params(labelsize=7)
    figure.supxlabel("Hamming distance r", fontsize=9)
    figure.supylabel("log₁₀ pairs", fontsize=9)
    options = view.usual_options(view.summary.bid)
    note = f" Shown at {text_of(options)}." * bool(options)
    if "realization" in details.dims:
        note += " Curves are those of realization 0."
    yield Drawing(
        "bid_fits",
        "Fits over their data",
        "The model (red) within its window, over the counted pairs (gray)." + note,
        figure,
    )

    figure, plots = panels(len(view.rows), 2, 4.6, 3.2)
    for plot, (series, along) in zip(plots, view.rows, strict=True):
        for x, color in zip(along, view.colors(along), strict=True):
            trace = view.at(details.log_kl_trace, series | x).values
            plot.plot(trace, "o-", color=color, markersize=3, linewidth=1, label=text_of(x) or None)
        plot.set(xlabel="step", ylabel="ln KL", title=text_of(series))
        plot.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend(figure, plots)
    yield Drawing(
        "bid_trace",
        "The optimizer's path",
        "The divergence at each step of each fit." + note,
        figure,
    )
