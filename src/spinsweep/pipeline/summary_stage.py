"""Combines the measurements: across realizations, then along the axes."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from spinsweep.base import status, variables
from spinsweep.base.variables import Variable, with_error_variables
from spinsweep.pipeline.analysis_stage import measurements
from spinsweep.pipeline.sample_stage import Drawn, drawn_samples, verdict_arrays
from spinsweep.pipeline.study import Study
from spinsweep.store import datasets
from spinsweep.store.folder import REALIZATIONS, SUMMARY

QUORUM = 0.75  # of the realizations, below which an average is NaN


def summarize_study(study: Study) -> dict[str, Counter[str]]:
    """Write the summary, and count the points by each status that is not ok."""
    each = _by_realization(study, drawn_samples(study))
    summary = _average(study, each) if "realization" in each.dims else each
    for grid in study.analyses.values():
        derived = grid.kind.combine(summary, study.layout())
        for variable in with_error_variables(grid.kind.derives):
            if variable.name in derived:
                summary[variable.name] = (
                    derived[variable.name]
                    .transpose(*study.grid.axes, ..., missing_dims="ignore")
                    .copy()
                )
                summary[variable.name].attrs = variable.attrs

    with study.folder.publishing("summary") as built:
        for name, dataset in (SUMMARY, summary), (REALIZATIONS, each):
            if name == SUMMARY or each is not summary:
                with datasets.building(built / name) as path:
                    datasets.write_dataset(path, dataset.assign_attrs(study.attributes()))
        datasets.write_tables(built, summary, list(study.grid.axes))
    counts: dict[str, Counter[str]] = {}
    for doubt in doubts(study, summary):
        counts.setdefault(doubt.variable, Counter())[doubt.word] += 1
    return counts


class Doubt(NamedTuple):
    variable: str
    word: str
    point: dict[str, Any]  # its values of the study's axes that the variable has
    options: list[dict[str, Any]]  # each combination of the analysis's axes that gave the word


def doubts(study: Study, summary: xr.Dataset) -> list[Doubt]:
    """Every status that is not ok, except where it only repeats the point's own."""
    found: dict[Any, Doubt] = {}
    for name in map(str, summary.data_vars):
        if not name.endswith("status"):
            continue
        words = summary[name]
        noted = words != status.OK
        if name != "status":
            complete = set(study.grid.axes) <= set(words.dims)
            noted &= words != (summary["status"] if complete else status.INVALID)
        labels, values = {str(dim): words[dim].values.tolist() for dim in words.dims}, words.values
        for index in np.argwhere(noted.values).tolist():
            place = {dim: labels[dim][i] for dim, i in zip(labels, index, strict=True)}
            point = {dim: place.pop(dim) for dim in study.grid.axes if dim in place}
            doubt = Doubt(name, str(values[tuple(index)]), point, [])
            found.setdefault((name, doubt.word, *point.values()), doubt).options.append(place)
    return list(found.values())


def _by_realization(study: Study, drawn: Sequence[Drawn]) -> xr.Dataset:
    facts = verdict_arrays(study.sizes, ((one.index, one.verdict) for one in drawn))
    data = {"status": facts["status"]}
    for name, grid in study.analyses.items():
        declared = with_error_variables(grid.kind.provides)
        if not declared:
            continue
        arrays = {
            v.name: v.filled((*study.sizes.values(), *grid.shape), status.INVALID) for v in declared
        }
        for one in drawn:
            for index, found in measurements(study, name, one).items():
                for key in arrays.keys() & found.keys():
                    arrays[key][(*one.index, *index)] = found[key]
        data |= {v.name: ((*study.sizes, *grid.axes), arrays[v.name], v.attrs) for v in declared}
    data |= {name: facts[name] for name in ("method", "burn_in", "thin")}

    layout, coords = study.layout(), study.coordinates(list(study.analyses))
    sites = layout.attribute("sites").fillna(0).astype(np.int64)
    data["sites"] = sites.dims, sites.values, variables.sites.attrs
    return xr.Dataset(
        data, coords if "T" in coords else {**coords, "T": layout.attribute("temperature")}
    )


def _average(study: Study, each: xr.Dataset) -> xr.Dataset:
    """Means over realizations, whose scatter holds the error of each as well."""
    dim, summary = "realization", each.drop_dims("realization")
    # Leaving out the realizations that are slow to equilibrate would bias the others' mean.
    summary["status"] = _word(each["status"], quorum=1)
    stands = summary["status"].isin(list(status.NUMBERS_STAND))
    for grid in study.analyses.values():
        for variable in grid.kind.provides:
            summary.update(_average_of(variable, each, stands, summary["status"]))
        if grid.kind.counted:
            count = each[grid.kind.provides[0].name].count(dim)
            summary[grid.kind.counted.name] = count.drop_attrs(deep=False).assign_attrs(
                grid.kind.counted.attrs
            )
    summary["method"] = each["method"].isel({dim: 0}, drop=True)
    summary.update(each[["burn_in", "thin"]].max(dim, keep_attrs=True))
    return summary[list(dict.fromkeys([*each.data_vars, *summary.data_vars]))]


def _average_of(
    variable: Variable, each: xr.Dataset, stands: xr.DataArray, point_status: xr.DataArray
) -> dict[str, xr.DataArray]:
    dim, values = "realization", each[variable.name]
    if variable.kind == "word":
        return {variable.name: _word(values, QUORUM).where(stands, point_status)}
    count = values.count(dim)
    mean = (values.sum(dim) / count.where(count >= QUORUM * each.sizes[dim])).where(stands)
    found = {variable.name: mean.assign_attrs(variable.attrs)}
    if variable.kind == "estimate":
        error = each[variable.error.name].isel({dim: 0}, drop=True)
        if each.sizes[dim] > 1:
            error = (
                ((values - mean) ** 2).sum(dim) / (count * (count - 1)).where(count > 1)
            ) ** 0.5
        found[variable.error.name] = error.where(mean.notnull()).assign_attrs(variable.error.attrs)
    return found


def _word(words: xr.DataArray, quorum: float) -> xr.DataArray:
    """The commonest bad word if those break the quorum, or else the commonest note, or ok."""

    def choose(row: Sequence[str]) -> str:
        good = [word for word in row if word in status.NUMBERS_STAND]
        if len(good) < quorum * len(row):
            good = [word for word in row if word not in status.NUMBERS_STAND]
        noted = [word for word in good if word != status.OK]
        return Counter(noted if len(noted) > (1 - QUORUM) * len(good) else good).most_common(1)[0][
            0
        ]

    return xr.apply_ufunc(
        choose,
        words,
        input_core_dims=[["realization"]],
        vectorize=True,
        output_dtypes=[object],
        keep_attrs=True,
    )
