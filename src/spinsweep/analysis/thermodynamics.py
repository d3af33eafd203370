"""Moments of the energy and of the order parameters."""

import math

import numpy as np

from spinsweep.analysis.protocol import Analysis, Measurement, Samples, with_errors
from spinsweep.base import variables
from spinsweep.base.arrays import Array
from spinsweep.base.statistics import jackknife, jackknife_blocks
from spinsweep.base.variables import Variable

BLOCKS = 256


class Thermodynamics(Analysis):
    """Energy, order parameters and their fluctuations, per site."""

    name = "thermodynamics"
    needs = frozenset({"energy", "magnetization"})
    headline = ("energy", "abs_magnetization", "specific_heat", "binder")
    provides = (
        variables.energy,
        variables.magnetization,
        Variable("abs_magnetization", "|magnetization|", "<|m|>"),
        Variable("susceptibility", "susceptibility", "N (<m²> - <m>²) / T"),
        Variable("abs_susceptibility", "susceptibility of |m|", "N (<m²> - <|m|>²) / T"),
        Variable("specific_heat", "specific heat", "N (<e²> - <e>²) / T²"),
        Variable("binder", "Binder cumulant", "1 - <m⁴> / 3 <m²>²"),
        Variable(
            "correlation_length",
            "correlation length",
            "sqrt(S(0) / S(k) - 1) / (2 sin(k / 2)) at k = 2 pi / L, in rows of the lattice; "
            "in a field, S(0) is the connected one",
        ),
        variables.tau,
        variables.sublattice_magnetization,
        Variable(
            "sublattice_susceptibility",
            "sublattice susceptibility",
            "N (<m²> - <m>²) / T of the sublattice magnetization",
        ),
        Variable(
            "sublattice_binder",
            "sublattice Binder cumulant",
            "1 - <m⁴> / 3 <m²>² of the sublattice magnetization",
        ),
    )

    def measure(self, samples: Samples) -> Measurement:
        model, blocks = samples.model, jackknife_blocks(samples["chain"], BLOCKS)
        temperature = model.temperature or math.nan

        def mean(x: Array) -> tuple[float, float]:
            return jackknife(lambda x1: x1, blocks, x)

        def response(x: Array) -> tuple[float, float]:
            shifted = x - np.median(x)  # or rounding would swamp a small variance
            scale = model.sites / temperature
            return jackknife(lambda x1, x2: scale * (x2 - x1**2), blocks, shifted, shifted**2)

        def binder(x: Array) -> tuple[float, float]:
            return jackknife(lambda x2, x4: 1 - x4 / (3 * x2**2), blocks, x**2, (x**2) ** 2)

        e, m = samples["energy"], samples["magnetization"]
        heat, heat_err = response(e)
        found = {
            "energy": mean(e),
            "magnetization": mean(m),
            "abs_magnetization": mean(np.abs(m)),
            "susceptibility": response(m),
            "abs_susceptibility": response(np.abs(m)),
            "specific_heat": (heat / temperature, heat_err / temperature),
            "binder": binder(m),
            "tau": (samples.verdict.tau, samples.verdict.tau_err),
        }
        if variables.structure_factor in model.observables:
            found["correlation_length"] = _correlation_length(samples, blocks, m)
        if variables.sublattice_magnetization in model.observables:
            order = samples["sublattice_magnetization"]
            found["sublattice_magnetization"] = mean(order)
            found["sublattice_susceptibility"] = response(order)
            found["sublattice_binder"] = binder(order)
        return with_errors(found)


def _correlation_length(samples: Samples, blocks: Array, m: Array) -> tuple[float, float]:
    model = samples.model
    scale = (2 * math.sin(math.pi / getattr(model, model.size_parameter))) ** 2

    def squared(m1: Array, m2: Array, wave: Array) -> Array:
        return (model.sites * (m2 if model.symmetric else m2 - m1**2) / wave - 1) / scale

    # Noise can make the square negative, where the root's own jackknife has no meaning.
    square, error = jackknife(squared, blocks, m, m**2, samples["structure_factor"])
    length = math.sqrt(max(square, 0))
    return length, math.sqrt(length**2 + error) - length
