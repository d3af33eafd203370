"""The distribution of the energy, which has two peaks at a first-order transition."""

import numpy as np

from spinsweep.analysis.protocol import Analysis, Measurement, Samples
from spinsweep.base.model import Model
from spinsweep.base.variables import Variable

BINS = 48


class EnergyHistogram(Analysis):
    """The distribution of the energy per site, in energy_histogram.zarr."""

    name = "energy_histogram"
    needs = frozenset({"energy"})
    details = (
        Variable("energy", "energy per site", "the middle of each bin", "number", ("bin",)),
        Variable("density", "P(e)", "the probability density of the energy", "number", ("bin",)),
    )
    details_store = "energy_histogram"

    @classmethod
    def detail_lengths(cls, model: Model) -> dict[str, int]:
        return {"bin": BINS}

    def measure(self, samples: Samples) -> Measurement:
        energy = samples["energy"]
        levels = np.unique(energy.round(12))
        # Whole levels per bin, or discrete energies would leave a comb.
        gap = np.diff(levels).min() if len(levels) > 1 else 1 / samples.model.sites
        bins = min(BINS, round(2.5 * len(energy) ** (1 / 3)))
        width = gap * np.ceil(((levels[-1] - levels[0]) / gap + 1) / bins - 1e-9)
        start = levels[0] - gap / 2
        counts = np.bincount(np.minimum((energy - start) // width, BINS - 1).astype(int))
        return {
            "energy": start + width * (np.arange(len(counts)) + 0.5),
            "density": counts / (len(energy) * width),
        }
