"""The overlap q between replicas of one realization: a Hamming histogram in other units."""

import math
from collections.abc import Sequence

import numpy as np

from spinsweep.analysis.densities import bin_centers, binned_density
from spinsweep.analysis.hamming import Hamming
from spinsweep.analysis.pairs import count_pairs
from spinsweep.analysis.protocol import Analysis, Measurement, Ratio, Samples, with_errors
from spinsweep.analysis.thermodynamics import correlation_length
from spinsweep.base.arrays import Array, bytes_as_words
from spinsweep.base.lattices import layer_phases
from spinsweep.base.model import SPINS, Model
from spinsweep.base.statistics import MIN_BLOCKS, jackknife, jackknife_blocks, value_and_error
from spinsweep.base.variables import Variable

BINS = 41
PARTNERS = 7  # of each sample, for the correlation length


def binder_q(q2: Array, q4: Array) -> Array:
    return (3 - q4 / q2**2) / 2


def overlap_shares(samples: Samples) -> tuple[Array, Array]:
    """The values of q, and their shares of the pairs: of all, then without each jackknife block.

    Only pairs from different blocks count, so a chain is never compared with itself.
    """
    chains, blocks = np.unique(samples["chain"], return_inverse=True)
    if not 2 <= len(chains) <= MIN_BLOCKS:
        blocks = jackknife_blocks(samples["chain"], MIN_BLOCKS)
    sites = samples.model.sites
    pairs = count_pairs(samples["state"], sites, blocks, samples.tick)
    assert pairs.touching_others is not None
    across = pairs.touching_others.sum(axis=0) // 2
    counts = np.vstack([across, across - pairs.touching_others])
    with np.errstate(invalid="ignore"):
        return 1 - 2 * pairs.distances / sites, counts / counts.sum(axis=1, keepdims=True)


def overlap_waves(samples: Samples) -> tuple[Array, Array, Array] | None:
    """On a lattice: jackknife blocks, and S(0) and S(k) of s s' for some pairs of replicas."""
    from spinsweep.kernels import packed

    model, chain = samples.model, samples["chain"]
    if not model.layers or not model.symmetric:
        return None
    offsets = np.arange(1, 1 + PARTNERS)[:, None]
    first, second = np.broadcast_arrays(
        np.arange(len(chain)), (np.arange(len(chain)) + offsets) % len(chain)
    )
    apart = (chain[first] != chain[second]) | (chain.max() == 0)
    first, second = (rows[apart & (first != second)] for rows in (first, second))
    if not len(first):
        return None
    words = packed.mirror(bytes_as_words(samples["state"]))
    differing = words[first] ^ words[second]
    wave = packed.layer_wave(differing, model.sites // model.layers, *layer_phases(model.layers))
    uniform = (model.sites - 2.0 * np.bitwise_count(differing).sum(axis=1)) ** 2
    blocks = np.unique(jackknife_blocks(chain, MIN_BLOCKS)[first], return_inverse=True)[1]
    return blocks, uniform / model.sites, wave / model.sites


def _length(blocks: Array, uniform: Array, wave: Array, layers: Array) -> tuple[float, float]:
    return correlation_length(blocks, uniform, wave, layers[0])


class Overlap(Analysis):
    """The overlap q = Σ s s' / N of two replicas."""

    name = "overlap"
    version = 2
    needs = frozenset({SPINS})
    headline = ("q2", "binder_q")
    provides = (
        Variable("q2", "<q²>", "[<q²>]"),
        Variable("binder_q", "Binder ratio of q", "(3 - [<q⁴>] / [<q²>]²) / 2"),
        Variable(
            "correlation_length_q", "correlation length of q", "as correlation_length, of s s'"
        ),
        Variable("overlap_density", "P(q)", "the probability density of q", dims=("overlap_bin",)),
    )
    moments = (
        Variable("q4", "<q⁴>", "<q⁴>", "number"),
        Variable("q_uniform", "S(0)", "of s s'", "number"),
        Variable("q_wave", "S(k)", "of s s'", "number"),
        Variable("layers", "L", "rows of the lattice", "number"),
    )
    ratios = {
        "binder_q": Ratio(lambda *series: jackknife(binder_q, *series), ("q2", "q4")),
        "correlation_length_q": Ratio(_length, ("q_uniform", "q_wave", "layers")),
    }

    def coordinates(self, models: Sequence[Model]) -> dict[str, Array]:
        return {"overlap_bin": bin_centers(BINS)}

    def measure(self, samples: Samples) -> Measurement:
        if len(samples["chain"]) < 2:
            return {}
        q, shares = overlap_shares(samples)
        q2, q4 = (np.einsum("bq,q->b", shares, q**power) for power in (2, 4))
        density = binned_density(q, shares, samples.model.sites, BINS)
        with np.errstate(all="ignore"):
            found = {"q2": q2, "binder_q": binder_q(q2, q4), "overlap_density": density}
            estimates: Measurement = {name: value_and_error(x) for name, x in found.items()}
        moments, layers = {"q4": q4[0]}, samples.model.layers
        if waves := overlap_waves(samples):
            blocks, uniform, wave = waves
            length, error = correlation_length(blocks, uniform, wave, layers)
            # Each sample is in two pairs' places, and the blocks follow only the first.
            estimates["correlation_length_q"] = length, math.sqrt(2) * error
            moments |= {"q_uniform": uniform.mean(), "q_wave": wave.mean(), "layers": layers}
        return with_errors(estimates) | moments

    @classmethod
    def seconds(cls, model: Model, samples: int, variants: Sequence[Analysis]) -> float:
        return Hamming.seconds(model, samples, variants)

    @classmethod
    def memory(cls, model: Model, samples: int) -> float:
        return 6 * Hamming.memory(model, samples)
