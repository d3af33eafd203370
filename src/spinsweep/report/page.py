"""report.html: one file that opens offline."""

import base64
import io
from collections.abc import Mapping
from typing import Any

import xarray as xr
from jinja2 import Environment, PackageLoader
from ruamel.yaml import YAML

from spinsweep.analysis.diagnosis import DIAGNOSES
from spinsweep.base import status
from spinsweep.pipeline.config import Config
from spinsweep.pipeline.study import Study, package_versions
from spinsweep.pipeline.summary_stage import doubts
from spinsweep.report.numbers import plain, with_error
from spinsweep.report.view import MOST_DETAILED, View, spread, text_of
from spinsweep.store.datasets import open_dataset
from spinsweep.store.folder import REPORT, SUMMARY

PICTURE_BYTES = 13 * 10**6  # in base64, 17 MB; further figures are links
MOST_DOUBTS = 100
CONFIG_CHARACTERS = 200_000
MOST_OPTIONS = 5


def write_report(
    config: Config, figures: Mapping[str, list[dict[str, str]]], failures: Mapping[str, list[str]]
) -> None:
    sections = []
    for name, study in config.studies.items():
        summary = open_dataset(study.folder.path / SUMMARY).load()
        room, shown = PICTURE_BYTES // len(config.studies), []
        for figure in figures[name]:
            with study.folder.noting_damage():
                study.folder.check_product(figure["file"])
            content = (study.folder.path / figure["file"]).read_bytes()
            room -= len(content)
            shown.append(
                {**figure, "png": base64.b64encode(content).decode() if room >= 0 else None}
            )
        sections.append(
            {
                "name": name,
                "model": study.grid.kind,
                "points": study.grid.count,
                "samples": study.sampling.samples * (study.draws_samples and not study.is_given),
                "realizations": study.sizes.get("realization"),
                "protocol": next(study.each_point()).recipe.protocol,
                "axes": {key: _axis_text(values) for key, values in study.grid.axes.items()},
                "fixed": study.grid.fixed,
                "figures": shown,
                "failures": failures[name][:MOST_DOUBTS],
                "table": _table(View(study, summary)),
                "combined": _combined(View(study, summary)),
                **_doubts(study, summary),
            }
        )
    environment = Environment(loader=PackageLoader("spinsweep.report", ""), autoescape=True)
    page = environment.get_template("page.html").render(
        studies=sections,
        config=_as_yaml(config.resolved),
        seed=config.seed,
        versions=package_versions(),
    )
    with config.folder.publishing("report") as built:
        (built / REPORT).write_text(page, encoding="utf-8")


def _axis_text(values: list[Any]) -> str:
    if len(values) > 16:
        return f"{len(values)} values from {values[0]} to {values[-1]}"
    return ", ".join(map(str, values))


def _as_yaml(resolved: dict[str, Any]) -> str:
    writer, text = YAML(typ="safe"), io.StringIO()
    writer.representer.sort_base_mapping_type_on_output = False
    writer.dump(resolved, text)
    whole = text.getvalue()
    return whole[:CONFIG_CHARACTERS] + "\n... (whole in each summary.zarr)" * (
        len(whole) > CONFIG_CHARACTERS
    )


def _estimate(view: View, name: str, labels: dict[str, Any]) -> str:
    return with_error(*(view.at(view.summary[key], labels).item() for key in (name, f"{name}_err")))


def _table(view: View) -> dict[str, Any]:
    """The leading estimates of each analysis, at the points that are shown in detail."""
    summary = view.summary
    names = [
        name
        for grid in view.study.analyses.values()
        for name in grid.kind.headline or [v.name for v in grid.kind.provides[:1]]
        if f"{name}_err" in summary and summary[name].notnull().any()
    ]
    facts = [name for name in ("status", "method", "burn_in", "thin") if name in summary]
    facts += [variable.name for variable in DIAGNOSES if variable.name in summary]
    rows = [
        [
            *labels.values(),
            *(_estimate(view, name, labels) for name in names),
            *(plain(view.at(summary[name], labels).values.item()) for name in facts),
        ]
        for labels in view.detailed()
    ]
    first: dict[str, Any] = next(view.detailed(), {})
    options = {k: v for name in names for k, v in view.usual_options(summary[name]).items()}
    return {
        "columns": [*first, *names, *facts],
        "rows": rows[:MOST_DETAILED],
        "options": text_of(options),
    }


def _combined(view: View) -> list[dict[str, Any]]:
    """A table for each result that is drawn from several points."""
    tables, summary = [], view.summary
    for grid in view.study.analyses.values():
        for variable in grid.kind.derives:
            if variable.kind != "estimate" or variable.name not in summary:
                continue
            without = [key for key in view.axes if key not in summary[variable.name].dims]
            if not without:
                continue
            shown = spread(view.combinations(without), MOST_DETAILED)
            rows = [[*labels.values(), _estimate(view, variable.name, labels)] for labels in shown]
            options = text_of(view.usual_options(summary[variable.name]))
            columns = [*shown[0], variable.name]
            tables.append(
                {"columns": columns, "rows": rows, "options": options, "variable": variable}
            )
    return tables


def _doubts(study: Study, summary: xr.Dataset) -> dict[str, Any]:
    found = sorted(doubts(study, summary), key=lambda doubt: doubt.word in status.NUMBERS_STAND)
    shown = [
        {
            "point": text_of(doubt.point) or "all",
            "variable": doubt.variable,
            "word": doubt.word,
            "options": "; ".join(map(text_of, spread(doubt.options, MOST_OPTIONS))),
            "advice": status.ADVICE.get(doubt.word, ""),
        }
        for doubt in found[:MOST_DOUBTS]
    ]
    points = {tuple(doubt.point.items()) for doubt in found}
    return {"doubts": shown, "doubtful": len(points), "unlisted": len(found) - len(shown)}
