"""Any summary variable along the axes of its study: curves, or a heat map if they are too many."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

import numpy as np

from spinsweep.base.errors import InputError
from spinsweep.base.status import ABSENT
from spinsweep.report.view import Drawing, Labels, View, legend, panels, spread, text_of

MOST_CURVES = 10
MOST_BARS = 500  # in one curve; more would only overlap
FEWEST_ROWS = 5  # of a phase map
EXACT_POINTS = 200
WIDE_RANGE = "correlation_length", "susceptibility", "tau"


def draw_variables(
    view: View,
    file: str,
    title: str,
    caption: str,
    names: Sequence[str],
    without: Sequence[str] = (),
    x: str | None = None,
) -> Iterator[Drawing]:
    """A figure with a panel for each variable that has a value, if there is one to draw.

    `without` names the axes that the variables lack.
    """
    names = [n for n in names if n in view.summary and view.summary[n].notnull().any()]
    axes = [key for key in view.axes if key not in without]
    x = x or view.best_axis(axes)
    if x is None or not names:
        return
    size = (6, 3.8) if len(names) == 1 else (4.6, 3.3) if len(names) == 2 else (3.6, 2.7)
    figure, plots = panels(len(names), 3, *size)
    fixed = view.usual_options(view.summary[names[0]])
    y, lines = _second_axis(view, x, [key for key in axes if key != x])
    if y:
        slices = _with_values(view, names[0], [x, y, *without])
        fixed |= slices[-1]
        figure.suptitle(text_of(fixed), fontsize=9)
        caption += f" This is the last of {len(slices)} slices." * (len(slices) > 1)
        for name, plot in zip(names, plots, strict=True):
            _heat_map(view, plot, name, x, y, fixed, lines)
    else:
        series = _with_values(view, names[0], [x, *without])
        shown = spread(series, MOST_CURVES)
        for number, labels in enumerate(shown):
            exact = _exact_curves(view, x, labels)
            for name, plot in zip(names, plots, strict=True):
                _curve(view, plot, name, x, labels, f"C{number}", exact.get(name))
        _mark_transition(view, plots, x, shown)
        caption += " Bars are standard errors."
        caption += f" {len(shown)} of {len(series)} curves are shown." * (len(shown) < len(series))
    legend(figure, plots)
    yield Drawing(file, title, caption + f" Shown at {text_of(fixed)}." * bool(fixed), figure)


def _with_values(view: View, name: str, without: Sequence[str]) -> list[Labels]:
    """The combinations of the other axes at which a variable has a value, or else all."""
    every = view.combinations(without)
    return [one for one in every if view.at(view.summary[name], one).notnull().any()] or every


def _second_axis(view: View, x: str, others: Sequence[str]) -> tuple[str | None, dict[str, Any]]:
    """The y of a heat map, with its phase lines: an axis that has some, or too many values."""
    for y in sorted(others, key=lambda key: -len(view.axes[key])):
        if len(view.axes[y]) >= FEWEST_ROWS:
            model = view.model(view.combinations([])[-1])
            lines = model.phase_lines(x, y) if model else {}
            if lines or len(view.axes[y]) > MOST_CURVES:
                return y, lines
    return None, {}


def _is_geometric(values: Sequence[Any]) -> bool:
    """Whether most values would pile up at the start of a linear axis."""
    return not isinstance(values[0], str) and values[0] > 0 and np.median(values) < values[-1] / 8


def _curve(
    view: View, plot: Any, name: str, x: str, labels: Labels, color: str, exact: Any
) -> None:
    values = view.at(view.summary[name], labels)
    errors = view.at(view.summary.get(f"{name}_err", 0 * view.summary[name]), labels).values
    listed = view.at(view.summary["status"], labels) != ABSENT
    shown = listed.any(set(listed.dims) - {x}).values  # a line goes on past absent points
    dense = len(values) > 60
    plot.errorbar(
        np.array(view.axes[x])[shown], values.values[shown], errors[shown],
        color=color, label=text_of(labels) or None,
        marker="" if dense else "o", markersize=3.5, linewidth=1,
        linestyle="-" if dense else ":", errorevery=1 + len(values) // MOST_BARS,
    )  # fmt: skip
    if exact is not None:
        plot.plot(*exact, color=color, linewidth=1, alpha=0.7)
        plot.plot([], [], color="gray", linewidth=1, label=view.study.grid.kind.theory_label)
    plot.set(xlabel=x, ylabel=values.attrs["long_name"])
    if _is_geometric(view.axes[x]):
        plot.set_xscale("log")
    elif not isinstance(view.axes[x][0], str):
        plot.locator_params(axis="x", nbins=6)
    if name in WIDE_RANGE and values.max() > 100:
        plot.set_yscale("symlog", linthresh=1)
        plot.set_ylim(0, 2 * float(view.summary[name].max()))


def _heat_map(
    view: View, plot: Any, name: str, x: str, y: str, fixed: Labels, lines: dict[str, Any]
) -> None:
    values = view.at(view.summary[name], fixed).transpose(y, x)
    mesh = plot.pcolormesh(view.axes[x], view.axes[y], values.values, shading="nearest")
    plot.figure.colorbar(mesh, ax=plot, label=values.attrs["long_name"])
    plot.set(xlabel=x, ylabel=y, xlim=plot.get_xlim(), ylim=plot.get_ylim())
    for (label, line), style in zip(lines.items(), cycle(["-", "--", ":"])):
        plot.plot(*line, style, color="tomato", linewidth=1.3, label=label)


def _exact_curves(view: View, x: str, labels: Labels) -> dict[str, tuple[list[Any], list[float]]]:
    grid, places = view.study.grid, view.axes[x]
    if isinstance(places[0], float):
        space = np.geomspace if _is_geometric(places) else np.linspace
        places = space(places[0], places[-1], EXACT_POINTS).tolist()
    known = []
    for place in spread(places, EXACT_POINTS):
        try:
            model = grid.build({**grid.labels(view.index(labels)), x: place})
        except InputError:
            continue
        known.append((place, model.theory()))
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
