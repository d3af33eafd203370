"""Draws the figures of a study."""

import textwrap
from collections.abc import Iterator
from functools import partial
from pkgutil import resolve_name

import matplotlib
import numpy as np

from spinsweep.base.forks import Forks
from spinsweep.pipeline.manifest import drawn_samples
from spinsweep.pipeline.study import Study
from spinsweep.report.curves import draw_variables
from spinsweep.report.view import Drawing, View, panels, text_of
from spinsweep.store.datasets import open_dataset
from spinsweep.store.folder import FIGURES, SUMMARY

DPI = 120
LARGEST_PICTURE = 256  # sites along a side; of larger states, a corner is shown
STYLE = {"font.size": 9, "axes.titlesize": 9, "axes.spines.top": False, "axes.spines.right": False}
# An analysis that is not listed gets a panel for each of its estimates.
SPECIAL = {
    "energy_histogram": "transition_figures:energy_figures",
    "overlap": "transition_figures:overlap_figures",
    "transition": "transition_figures:transition_figures",
    "conditioning": "conditioning_figures:conditioning_figures",
    "marginals": "marginal_figures:marginal_figures",
    "capacity": "capacity_figures:capacity_figures",
    "learning": "learning_figures:learning_figures",
    "hamming": "bid_figures:hamming_figures",
    "bid": "bid_figures:bid_figures",
    "walks": "landscape_figures:walk_figures",
    "landscape": "landscape_figures:landscape_figures",
    "coevolution": "landscape_figures:coevolution_figures",
}


def draw_figures(study: Study, forks: int) -> list[dict[str, str]]:
    """Write figures/, and return each figure's file, title and caption."""
    view, listed = View(study, open_dataset(study.folder.path / SUMMARY).load()), []
    with study.folder.publishing(FIGURES) as built, matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        (built / FIGURES).mkdir()
        with Forks(forks) as aside:
            for drawing in _drawings(view):
                file = f"{FIGURES}/{drawing.name}.png"
                save = drawing.figure.savefig
                aside.call(partial(save, built / file, dpi=DPI, metadata={"Software": None}))
                listed.append({"file": file, "title": drawing.title, "caption": drawing.caption})
    return listed


def _drawings(view: View) -> Iterator[Drawing]:
    for name, grid in view.study.analyses.items():
        estimates = [v.name for v in grid.kind.provides if v.kind == "estimate"]
        if name not in SPECIAL:
            title = name.replace("_", " ").capitalize()
            yield from draw_variables(view, name, title, grid.kind.__doc__ or "", estimates)
    caption = "A ladder works if each rate is well above 0 and replicas make several round trips."
    yield from draw_variables(view, "tempering", "Tempering", caption, ["swap_rate", "round_trips"])
    if not view.rows:
        return
    for name in view.study.analyses:
        if name in SPECIAL:
            yield from resolve_name(f"spinsweep.report.{SPECIAL[name]}")(view)
    if view.study.sampling.keep_states and view.study.draws_samples:
        yield _states(view)


def _states(view: View) -> Drawing:
    drawn = {one.point.index: one for one in drawn_samples(view.study) if 0 in one.realizations}
    chosen = list(view.detailed())
    figure, plots = panels(len(chosen), 6, 1.9, 2.05)
    for plot, labels in zip(plots, chosen, strict=True):
        one = drawn[view.index(labels)]
        model = one.point.model
        state = model.decode(one.read(view.study.folder, "state", blocks=1)[0, :1])[0]
        picture = model.picture(state)[:LARGEST_PICTURE, :LARGEST_PICTURE]
        letters = model.alphabet or (0, 2 * np.pi)
        colors = "twilight" if not model.alphabet else "cividis" if len(letters) == 2 else "turbo"
        plot.imshow(picture, cmap=colors, vmin=letters[0], vmax=letters[-1])
        plot.set_title(textwrap.fill(text_of(labels), 28), fontsize=8)
        plot.set_axis_off()
    return Drawing(
        "states",
        "Sample states",
        "The first sample of each point, colored by the value of each site.",
        figure,
    )
