"""Figures of recall: against the load, the size and the noise."""

from collections.abc import Iterator

import numpy as np

from spinsweep.analysis.capacity import Capacity, extrapolate
from spinsweep.report.curves import MOST_CURVES, draw_variables
from spinsweep.report.numbers import with_error
from spinsweep.report.view import Drawing, View, legend, panels, spread, text_of

LOADS = "load", "P"


def capacity_figures(view: View) -> Iterator[Drawing]:
    caption = "Final overlap, the share retrieved, and the bits that one step would break."
    yield from draw_variables(
        view,
        "recall",
        "Recall",
        caption,
        [v.name for v in Capacity.provides if v.kind == "estimate"],
    )
    summary = view.summary
    if "capacity" in summary and summary.capacity.notnull().any():
        if "N" in view.axes:
            yield _extrapolation(view)
        else:
            caption = "The load at which half of the recalls succeed."
            yield from draw_variables(view, "capacity", "Capacity", caption, ["capacity"], LOADS)
    if "noise" in view.axes:
        if view.x != "noise":
            caption = "Recall against the share of flipped bits in the cue."
            names = ["overlap", "retrieved"]
            yield from draw_variables(
                view, "basins", "Basins of attraction", caption, names, x="noise"
            )
        caption = "The noise at which half of the recalls succeed."
        yield from draw_variables(
            view, "basin_radius", "Basin radius", caption, ["basin"], ["noise"]
        )


def _extrapolation(view: View) -> Drawing:
    figure, [plot] = panels(1, 1, 6, 3.8)
    sizes = np.array(view.axes["N"])
    series = [
        one
        for one in view.combinations(["N", *LOADS])
        if view.at(view.summary.capacity, one).notnull().any()
    ]
    for number, labels in enumerate(spread(series, MOST_CURVES)):
        values, errors, limit, error = (
            view.at(view.summary[name], labels).values
            for name in ("capacity", "capacity_err", "capacity_limit", "capacity_limit_err")
        )
        color, label = f"C{number}", text_of(labels)
        if np.isfinite(limit):
            ends = np.array([0, sizes[0] ** -0.5])
            plot.plot(ends, limit + extrapolate(sizes, values, errors)[2] * ends, ":", color=color)
            plot.errorbar(
                0, limit, error, fmt="s", color=color, markerfacecolor="white", clip_on=False
            )
            label += ": " * bool(label) + f"limit {with_error(float(limit), float(error))}"
        plot.errorbar(
            sizes**-0.5, values, errors, fmt="o", markersize=4, color=color, label=label or None
        )
        model = view.model({**labels, "N": sizes[-1]})
        if model and (theory := model.exact().get("capacity", 0)) > 0:
            plot.axhline(theory, color=color, linewidth=0.8, alpha=0.7)
            plot.plot([], [], color="gray", linewidth=0.8, label=model.theory_label)
    plot.set(xlabel="1 / √N", ylabel="capacity")
    legend(figure, [plot])
    caption = (
        "The load at which half of the recalls succeed. Finite networks hold more than the limit."
    )
    caption += f" {MOST_CURVES} of {len(series)} curves are shown." * (len(series) > MOST_CURVES)
    return Drawing("capacity", "Capacity against size", caption, figure)
