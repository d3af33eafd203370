"""Combines the measurements: across realizations, then along the axes."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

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


def summarize_study(study: Study) -> dict[str, dict[str, int]]:
    """Write the summary, and count the points by each status that is not ok."""
    each = _by_realization(study, drawn_samples(study))
    summary = _average(study, each) if "realization" in each.dims else each
    for grid in study.analyses.values():
        derived = grid.kind.combine(summary, study.grid.kind)
        for variable in with_error_variables(grid.kind.derives):
            if variable.name in derived:
                summary[variable.name] = derived[variable.name].drop_attrs(deep=False)
                summary[variable.name].attrs = variable.attrs

    with study.folder.publishing("summary") as built:
        for name, dataset in (SUMMARY, summary), (REALIZATIONS, each):
            if name == SUMMARY or each is not summary:
                with datasets.building(built / name) as path:
                    datasets.write_dataset(path, dataset.assign_attrs(study.attributes()))
        datasets.write_tables(built, summary, list(study.grid.axes))
    details = {grid.kind.details_store for grid in study.analyses.values()}
    study.folder.withdraw_all_but({"sample", "summary", "figures", *details})
    return {
        name: dict(Counter(word for words in found.values() for word in set(words.values())))
        for name, found in doubts(study, summary).items()
    }


def doubts(study: Study, summary: xr.Dataset) -> dict[str, dict[tuple[int, ...], dict[Any, str]]]:
    """By status variable and point, the words that are not ok, keyed by the analysis's options."""
    found: dict[str, dict[tuple[int, ...], dict[Any, str]]] = {}
    rank, of_point = len(study.grid.axes), summary["status"].values
    for name in summary.data_vars:
        if not str(name).endswith("status") or not set(study.grid.axes) <= set(summary[name].dims):
            continue
        words = summary[name].values
        for index in map(tuple, np.argwhere(words != status.OK).tolist()):
            if name == "status" or words[index] != of_point[index[:rank]]:
                found.setdefault(str(name), {}).setdefault(index[:rank], {})[index[rank:]] = str(
                    words[index]
                )
    return found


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

    axes, sites, temperatures = (
        tuple(study.grid.axes),
        variables.sites.filled(study.grid.shape),
        np.full(study.grid.shape, np.nan),
    )
    for point in study.points:
        sites[point.index], temperatures[point.index] = point.model.sites, point.model.temperature
    data["sites"] = axes, sites, variables.sites.attrs
    coords = study.coordinates(list(study.analyses))
    return xr.Dataset(data, coords if "T" in coords else {**coords, "T": (axes, temperatures)})


def _average(study: Study, each: xr.Dataset) -> xr.Dataset:
    """Means over realizations, whose scatter holds the error of each as well."""
    dim, summary = "realization", each.drop_dims("realization")
    # Leaving out the realizations that are slow to equilibrate would bias the others' mean.
    summary["status"] = _word(each["status"], quorum=1, notes=True)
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
        return {variable.name: _word(values, QUORUM, notes=False).where(stands, point_status)}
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


def _word(words: xr.DataArray, quorum: float, notes: bool) -> xr.DataArray:
    """The commonest word of the realizations, among the bad ones if those break the quorum."""

    def choose(row: Sequence[str]) -> str:
        good = [word for word in row if word in status.NUMBERS_STAND]
        if len(good) < quorum * len(row):
            good = [word for word in row if word not in status.NUMBERS_STAND]
        noted = [word for word in good if notes and word != status.OK]
        return Counter(noted or good).most_common(1)[0][0]

    return xr.apply_ufunc(
        choose,
        words,
        input_core_dims=[["realization"]],
        vectorize=True,
        output_dtypes=[object],
        keep_attrs=True,
    )
