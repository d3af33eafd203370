"""From the estimates of each realization to those of a point."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import xarray as xr

from spinsweep.analysis.protocol import Analysis, Ratio
from spinsweep.base import status
from spinsweep.base.variables import Variable

DIM = "realization"
QUORUM = 0.75  # of the realizations, below which an average is NaN


def average(each: xr.Dataset, analyses: Iterable[type[Analysis]]) -> xr.Dataset:
    """Means over realizations, whose scatter holds the error of each as well."""
    summary = each.drop_dims(DIM)
    # Leaving out the realizations that are slow to equilibrate would bias the others' mean.
    summary["status"] = _word(each["status"], quorum=1)
    for kind in analyses:
        stands = summary["status"].isin(list(status.NUMBERS_STAND)) | (not kind.reads_samples)
        for variable in kind.provides:
            if variable.kind == "word":
                summary[variable.name] = _word(each[variable.name], QUORUM).where(
                    stands, summary["status"]
                )
                continue
            if variable.name in kind.ratios and each.sizes[DIM] > 1:
                found = _ratio(kind.ratios[variable.name], each)
            else:
                found = _mean(variable, each)
            for one, values in zip((variable, variable.error), found, strict=False):
                summary[one.name] = (
                    values.where(stands).drop_attrs(deep=False).assign_attrs(one.attrs)
                )
        if kind.counted:
            count = each[kind.provides[0].name].count(DIM)
            summary[kind.counted.name] = count.drop_attrs(deep=False).assign_attrs(
                kind.counted.attrs
            )
    if "method" in each:
        summary["method"] = each["method"].isel({DIM: 0}, drop=True)
        summary.update(each[["burn_in", "thin"]].max(DIM, keep_attrs=True))
    if "swap_rate" in each:
        summary.update(each[["swap_rate", "round_trips"]].mean(DIM, skipna=False, keep_attrs=True))
    return summary[[name for name in {**each.data_vars, **summary.data_vars} if name in summary]]


def _mean(variable: Variable, each: xr.Dataset) -> list[xr.DataArray]:
    values = each[variable.name]
    count = values.count(DIM)
    mean = values.sum(DIM) / count.where(count >= QUORUM * each.sizes[DIM])
    if variable.kind != "estimate":
        return [mean]
    error = each[variable.error.name].isel({DIM: 0}, drop=True)
    if each.sizes[DIM] > 1:
        error = (((values - mean) ** 2).sum(DIM) / (count * (count - 1)).where(count > 1)) ** 0.5
    return [mean, error.where(mean.notnull())]


def _ratio(ratio: Ratio, each: xr.Dataset) -> list[xr.DataArray]:
    """Moments are averaged first, with a jackknife over realizations."""
    blocks = np.arange(each.sizes[DIM])
    return list(
        xr.apply_ufunc(
            lambda *moments: ratio.estimate(blocks, *moments),
            *(each[name] for name in ratio.moments),
            input_core_dims=[[DIM]] * len(ratio.moments),
            output_core_dims=[[], []],
            vectorize=True,
        )
    )


def _word(words: xr.DataArray, quorum: float) -> xr.DataArray:
    """The commonest bad word if those break the quorum, or else the commonest note, or ok."""

    def choose(row: Sequence[str]) -> str:
        chosen = [word for word in row if word in status.NUMBERS_STAND]
        noted = [word for word in chosen if word != status.OK]
        if len(chosen) < quorum * len(row):
            chosen = [word for word in row if word not in status.NUMBERS_STAND]
        elif len(noted) > (1 - QUORUM) * len(chosen) or status.UNSETTLED in noted:
            chosen = noted
        return Counter(chosen).most_common(1)[0][0]

    return xr.apply_ufunc(
        choose,
        words,
        input_core_dims=[[DIM]],
        vectorize=True,
        output_dtypes=[object],
        keep_attrs=True,
    )
