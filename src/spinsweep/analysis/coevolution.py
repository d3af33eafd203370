"""How soon coupled species reach a Nash equilibrium, and what a mutation there sets off.

A run that meets the limit of generations is censored. It counts as not yet ended up to that
limit, and enters no mean of what happens at the end.
"""

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

import numpy as np

from spinsweep.analysis.protocol import Analysis, Layout, Measurement, Samples, with_errors
from spinsweep.base import status
from spinsweep.base.arrays import Array
from spinsweep.base.keys import stream
from spinsweep.base.model import SPINS, Model
from spinsweep.base.statistics import MIN_BLOCKS, jackknife
from spinsweep.base.variables import Variable, with_error_variables
from spinsweep.models.nk.species import COEVOLUTION, NKCS

if TYPE_CHECKING:
    import xarray as xr

# 1, 2, 3, 5, 7, 10, 15, 20, 30, ...
LADDER = np.unique((10.0 ** np.arange(15)[:, None] * [1, 1.5, 2, 3, 5, 7]).astype(np.int64))
TIMES = np.append(0, LADDER)
TRACED = 32  # runs in each landscape that give the fitness over time


class Coevolution(Analysis):
    """Nash equilibria of coupled species, their fitness over time, and avalanches."""

    name = "coevolution"
    version = 2
    needs = frozenset({COEVOLUTION, SPINS})
    headline = ("settled", "nash_time", "fitness", "avalanche_size")
    provides = (
        Variable("settled", "share settled", "the runs that reached a Nash equilibrium in time"),
        Variable(
            "nash_fraction",
            "share at equilibrium",
            "the share of runs that had settled by a `time`",
            dims=("time",),
        ),
        Variable(
            "species_fitness",
            "fitness",
            "of each `member` species after `time` generations, over all runs",
            dims=("time", "member"),
        ),
    )
    derives = (
        Variable(
            "nash_time",
            "generations to equilibrium",
            "the median generations to equilibrium, if half the runs end",
        ),
        Variable("fitness", "fitness at equilibrium", "the species' mean, over the settled runs"),
        Variable("avalanche_size", "avalanche size", "the median of mutations until the next rest"),
        Variable(
            "avalanche_species",
            "species in an avalanche",
            "the species that mutate in an avalanche that ends",
        ),
        Variable(
            "avalanche_settled",
            "avalanches ended",
            "the share of avalanches that came to rest in time",
        ),
        Variable(
            "avalanche_tail",
            "P(size or more)",
            "the share of avalanches of at least this size",
            dims=("avalanche",),
        ),
        Variable("nash_status", "status", "ok, or censored if nash_time is past the limit", "word"),
    )

    def coordinates(self, models: Sequence[Model]) -> dict[str, Array]:
        species = max(model.species for model in cast(Sequence[NKCS], models))
        return {"time": TIMES, "member": np.arange(species)}

    def measure(self, samples: Samples) -> Measurement:
        assert samples.verdict
        model = cast(NKCS, samples.model)
        limit, ends = samples.verdict.burn_in, samples["nash_time"]
        land = model.instance(samples.seed, samples.realization)
        rng = stream("coevolution", model.identity(), samples.seed, samples.realization)
        times, ended = TIMES[limit >= TIMES], np.isfinite(ends)

        runs = np.arange(min(TRACED, len(ends)))
        starts = land.start("random", runs, rng)
        trace = land.chains("", 0, starts, rng).trace(times, samples.tick)

        shaken = model.decode(samples["state"][ended])
        shaken[np.arange(len(shaken)), rng.integers(model.sites, size=len(shaken))] ^= 1
        avalanches = land.chains("", 0, shaken, rng)
        avalanches.run(limit, samples.tick, avalanches.sweep_seconds)
        means = {
            "settled": ended,
            "nash_fraction": ends[:, None] <= times,
            "species_fitness": trace,
        }
        return with_errors({name: _mean(values) for name, values in means.items()}) | {
            "times": np.where(ended, ends, np.inf),
            "final": samples["fitness"][ended],
            "sizes": avalanches.moves.sum(axis=1),
            "movers": np.count_nonzero(avalanches.moves, axis=1),
            "rested": avalanches.resting,
        }

    def combine(self, summary: "xr.Dataset", layout: Layout) -> dict[str, "xr.DataArray"]:
        """From the runs of all realizations together, since each may have few that ended."""
        import xarray as xr

        rank, shape = len(layout.sizes), tuple(layout.sizes.values())
        declared = with_error_variables(self.derives)
        arrays = {v.name: v.filled(shape + (len(LADDER),) * len(v.dims)) for v in declared}
        arrays["nash_status"][...] = summary["status"].transpose(*layout.sizes).values
        for index, found in itertools.groupby(layout.measurements, lambda one: one[0][:rank]):
            if measured := [one for _, one in found if "times" in one]:
                for name, value in _pooled(measured).items():
                    arrays[name][index] = value
        pooled = xr.Dataset(
            {v.name: ((*layout.sizes, *v.dims), arrays[v.name]) for v in declared},
            {"avalanche": LADDER},
        )
        seen = (arrays["avalanche_tail"] > 0).reshape(-1, len(LADDER)).any(axis=0)
        return dict(pooled.isel(avalanche=slice(1 + seen.sum())).data_vars)  # type: ignore[arg-type]

    @classmethod
    def seconds(cls, model: Model, samples: int, variants: Sequence[Analysis]) -> float:
        cost = model.cost("", samples + TRACED)
        return 3e-3 + cost.sweep_seconds * min(cost.tau, model.max_sweeps)

    @classmethod
    def memory(cls, model: Model, samples: int) -> float:
        return model.cost("", samples).memory + 1000.0 * samples


def _mean(values: Array) -> tuple[Array, Array]:
    error = values.std(axis=0) / np.sqrt(len(values) - 1 if len(values) >= MIN_BLOCKS else np.nan)
    return values.mean(axis=0), error


def _pooled_mean(values: Array, blocks: Array) -> tuple[float, float]:
    labels, blocks = np.unique(blocks, return_inverse=True)
    if len(labels) < 2 or len(values) < MIN_BLOCKS:
        return np.nan, np.nan
    return jackknife(lambda x: x, blocks, values)


def _median(values: Array, blocks: Array) -> tuple[float, float]:
    """Of whole numbers, with infinity for the censored; NaN if those come within its error."""
    ordered = np.append(np.sort(values), np.inf)

    def quantile(share: float) -> float:
        return float(ordered[max(0, int(np.ceil(min(1, share) * len(values))) - 1)])

    # The error of the share up to the median, read back as a value (Woodruff's interval).
    spread = _pooled_mean(values <= quantile(0.5), blocks)[1]
    if np.isnan(spread) or np.isinf(high := quantile(0.5 + 2 * spread)):
        return np.nan, np.nan
    return quantile(0.5), np.hypot((high - quantile(0.5 - 2 * spread)) / 4, 12**-0.5)


def _pooled(measured: Sequence[Measurement]) -> Measurement:
    def joined(name: str) -> tuple[Array, Array]:
        """With a block for each realization that has values, or for each run if there is one."""
        parts = [one[name] for one in measured if len(one[name])] or [np.empty(0)]
        lengths = list(map(len, parts)) if len(measured) > 1 else np.ones(len(parts[0]), int)
        return np.concatenate(parts), np.repeat(np.arange(len(lengths)), lengths)

    found = {"fitness": _pooled_mean(*joined("final")), "nash_time": _median(*joined("times"))}
    (sizes, blocks), rested = joined("sizes"), joined("rested")[0].astype(bool)
    found["avalanche_settled"] = _pooled_mean(rested, blocks)
    found["avalanche_species"] = _pooled_mean(joined("movers")[0][rested], blocks[rested])
    # An avalanche that is still going will make at least one more mutation.
    known = np.min(sizes[~rested] + 1, initial=LADDER[-1])
    found["avalanche_size"] = _median(np.where(sizes + ~rested < known, sizes, np.inf), blocks)
    tail = np.full((len(LADDER), 2), np.nan)
    for place, size in enumerate(LADDER[known >= LADDER].tolist()):
        tail[place] = _pooled_mean(sizes + ~rested >= size, blocks)
        if not tail[place, 0] > 0:
            tail[place:] = tail[place]
            break
    word = status.OK if np.isfinite(found["nash_time"][0]) else status.CENSORED
    return with_errors({**found, "avalanche_tail": (tail[:, 0], tail[:, 1])}) | {
        "nash_status": word
    }
