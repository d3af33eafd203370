"""Figures of overlaps, energy histograms and finite-size scaling."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from spinsweep.analysis.transition import Transition, size_axis, size_of
from spinsweep.report.curves import draw_variables
from spinsweep.report.numbers import with_error
from spinsweep.report.view import (
    MOST_ROWS,
    Drawing,
    Labels,
    View,
    curves_in_detail,
    legend,
    panels,
    spread,
    text_of,
)
from spinsweep.store.datasets import open_dataset

QUANTITIES = {
    "binder": "Binder cumulant",
    "binder_q": "Binder ratio of q",
    "correlation_length": "ξ / L",
    "helicity": "helicity modulus",
}


def overlap_figures(view: View) -> Iterator[Drawing]:
    caption = "The overlap q of two replicas. Binder ratios cross at a glass transition."
    yield from draw_variables(
        view, "overlap", "Overlap", caption, ["q2", "binder_q", "correlation_length_q"]
    )
    density = view.summary.overlap_density
    figure = curves_in_detail(
        view, lambda at: (density.overlap_bin, view.at(density, at)), xlabel="q", ylabel="P(q)"
    )
    caption = "One peak at 0 is a paramagnet; weight between two peaks means many pure states."
    yield Drawing("overlap_density", "Distribution of the overlap", caption, figure)


def energy_figures(view: View) -> Iterator[Drawing]:
    details = open_dataset(view.study.folder.path / "energy_histogram.zarr")

    def curve(labels: Labels) -> tuple[Any, Any]:
        density = view.at(details.density, labels).values
        return view.at(details.energy, labels).values, np.log10(
            np.where(density > 0, density, np.nan)
        )

    figure = curves_in_detail(view, curve, xlabel="energy per site", ylabel="log₁₀ P(e)")
    caption = "Two peaks at one temperature are coexisting phases: a first-order transition."
    yield Drawing("energy_histogram", "Energy histograms", caption, figure)


def transition_figures(view: View) -> Iterator[Drawing]:
    summary, kind = view.summary, view.study.grid.kind
    first = view.study.points[0].model
    size = size_axis(first)
    lengths = {view.study.grid.labels(p.index)[size]: size_of(p.model) for p in view.study.points}
    families = spread(view.combinations([size, *kind.temperature_parameters]), MOST_ROWS)
    analysis = view.study.analyses["transition"].first
    assert isinstance(analysis, Transition)
    quantity = analysis.quantity_for(first)
    temperatures = summary["T"].broadcast_like(summary.scaling_quantity)
    columns = 1 if quantity == "helicity" else 2
    figure, plots = panels(columns * len(families), 2, 4.6, 3.3)
    for row, labels in enumerate(families):
        raw, scaled = plots[columns * row], plots[columns * row + columns - 1]
        T_c, T_c_err, nu, nu_err, word = (
            view.at(summary[name], labels).values.item()
            for name in ("T_c", "T_c_err", "exponent_nu", "exponent_nu_err", "transition_status")
        )
        for number, (name, length) in enumerate(lengths.items()):
            T, y, error = (
                view.at(array, {**labels, size: name}).values
                for array in (temperatures, summary.scaling_quantity, summary.scaling_quantity_err)
            )
            shown, style = (
                np.isfinite(y),
                {"color": f"C{number % 10}", "markersize": 3.5, "linewidth": 1},
            )
            raw.errorbar(
                T[shown], y[shown], error[shown], fmt="o:", label=f"{size} = {name}", **style
            )
            if columns == 2 and np.isfinite(nu):
                scaled.errorbar(
                    (T[shown] - T_c) * length ** (1 / nu), y[shown], error[shown], fmt="o", **style
                )
        if columns == 2:
            letter = "N" if size == "graph" else size
            scaled.set(
                xlabel=f"$(T - T_c) \\, {letter}^{{1/\\nu}}$",
                title=f"ν = {with_error(nu, nu_err)}",
            )
            scaled.set_visible(bool(np.isfinite(nu)))
        else:
            ends = np.array(raw.get_xlim())
            raw.plot(ends, 2 * ends / np.pi, color="gray", linewidth=0.8, label="2T / π")
        result = f"$T_c$ = {with_error(T_c, T_c_err)}" if np.isfinite(T_c) else word
        raw.set(
            xlabel="T", ylabel=QUANTITIES[quantity], title=f"{text_of(labels)}\n{result}".strip()
        )
        if np.isfinite(T_c):
            raw.axvspan(T_c - T_c_err, T_c + T_c_err, color="0.8")
    legend(figure, plots)
    caption = "Sizes cross at T_c (gray band). Scaled with ν, their curves should fall on one."
    if quantity == "helicity":
        caption = "At the transition (gray band) the modulus nears 2T / π as 1 / (2 ln L + C)."
    yield Drawing("transition", "Transition", caption, figure)
