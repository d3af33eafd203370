"""Any summary variable along the axes of its study: curves, or a heat map if they are too many."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from spinsweep.base.errors import InputError
from spinsweep.report.view import Labels, View, legend, panels, spread, text_of

MOST_CURVES = 10
EXACT_POINTS = 200
WIDE_RANGE = "correlation_length", "susceptibility", "tau"


def draw_variables(
    view: View, names: Sequence[str], without: Sequence[str] = ()
) -> tuple[Figure, str] | None:
    """A panel for each variable that has a value, and a note on what was selected."""
    names = [n for n in names if n in view.summary and view.summary[n].notnull().any()]
    axes = [key for key in view.axes if key not in without]
    x = view.x if view.x in axes else next(iter(axes), None)
    if x is None or not names:
        return None
    size = (6, 3.8) if len(names) == 1 else (4.6, 3.3) if len(names) == 2 else (3.6, 2.7)
    figure, plots = panels(len(names), 3, *size)
    series = view.combinations([x, *without])
    fixed = view.usual_options(view.summary[names[0]])
    y = max((key for key in axes if key != x), key=lambda key: len(view.axes[key]), default=x)
    if len(view.axes[y]) > MOST_CURVES and y != x:
        fixed |= view.combinations([x, y, *without])[-1]
        for name, plot in zip(names, plots, strict=True):
            _heat_map(view, plot, name, x, y, fixed)
    else:
        for number, labels in enumerate(spread(series, MOST_CURVES)):
            exact = {} if without else _exact_curves(view, x, labels)
            for name, plot in zip(names, plots, strict=True):
                _curve(view, plot, name, x, labels, f"C{number}", exact.get(name))
        _mark_transition(view, plots, x, spread(series, MOST_CURVES))
        legend(figure, plots)
    note = f" Shown at {text_of(fixed)}." * bool(fixed)
    if len(series) > MOST_CURVES >= len(view.axes[y]):
        note += f" {MOST_CURVES} of {len(series)} curves are shown."
    return figure, note


def _curve(
    view: View, plot: Any, name: str, x: str, labels: Labels, color: str, exact: Any
) -> None:
    values = view.at(view.summary[name], labels)
    errors = view.at(view.summary[f"{name}_err"], labels).values
    dense = len(values) > 60
    plot.errorbar(
        view.axes[x], values.values, errors, color=color, label=text_of(labels) or None,
        marker="" if dense else "o", markersize=3.5, linewidth=1,
        linestyle="-" if dense else ":" if exact is None else "",
    )  # fmt: skip
    if exact is not None:
        plot.plot(*exact, color=color, linewidth=1, alpha=0.7)
        plot.plot([], [], color="gray", linewidth=1, label="exact")
    plot.set(xlabel=x, ylabel=values.attrs["long_name"])
    if name in WIDE_RANGE and values.max() > 100:
        plot.set_yscale("symlog", linthresh=1)
        plot.set_ylim(0, 2 * float(view.summary[name].max()))


def _heat_map(view: View, plot: Any, name: str, x: str, y: str, fixed: Labels) -> None:
    values = view.at(view.summary[name], fixed).transpose(y, x)
    mesh = plot.pcolormesh(view.axes[x], view.axes[y], values.values, shading="nearest")
    plot.figure.colorbar(mesh, ax=plot, label=values.attrs["long_name"])
    plot.set(xlabel=x, ylabel=y)


def _exact_curves(view: View, x: str, labels: Labels) -> dict[str, tuple[list[Any], list[float]]]:
    grid, places = view.study.grid, view.axes[x]
    if isinstance(places[0], float):
        places = np.linspace(places[0], places[-1], EXACT_POINTS).tolist()
    known = []
    for place in spread(places, EXACT_POINTS):
        try:
            model = grid.kind(**{**grid.fixed, **grid.labels(view.index(labels)), x: place})
        except InputError:
            continue
        known.append((place, model.exact()))
    names = {name for _, values in known for name in values}
    along = [place for place, _ in known]
    return {name: (along, [values.get(name, np.nan) for _, values in known]) for name in names}


def _mark_transition(view: View, plots: Sequence[Any], x: str, series: Sequence[Labels]) -> None:
    if x != "T":
        return
    critical = {model.critical_temperature for labels in series if (model := view.model(labels))}
    for value in critical:
        if value and view.axes[x][0] <= value <= view.axes[x][-1]:
            for plot in plots:
                plot.axvline(value, color="gray", linewidth=0.8, linestyle="--", label="$T_c$")
