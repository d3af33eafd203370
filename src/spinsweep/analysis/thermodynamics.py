"""Moments of the energy and of the order parameters."""

import math
from functools import partial

import numpy as np

from spinsweep.analysis.protocol import Analysis, Measurement, Ratio, Samples, with_errors
from spinsweep.base import variables
from spinsweep.base.arrays import Array
from spinsweep.base.model import Model
from spinsweep.base.statistics import jackknife, jackknife_blocks
from spinsweep.base.variables import Variable

BLOCKS = 256
RESOLVED = 4  # standard errors by which S(0) must exceed S(k), for a correlation length


class Thermodynamics(Analysis):
    """Energy, order parameters and their fluctuations, per site."""

    name = "thermodynamics"
    version = 2
    needs = frozenset({"energy", "magnetization"})
    headline = ("energy", "abs_magnetization", "specific_heat", "binder")
    provides = (
        variables.energy,
        variables.magnetization,
        Variable("abs_magnetization", "|magnetization|", "<|m|>"),
        Variable("susceptibility", "susceptibility", "N (<m²> - <m>²) / T"),
        Variable("abs_susceptibility", "susceptibility of |m|", "N (<m²> - <|m|>²) / T"),
        Variable("specific_heat", "specific heat", "N (<e²> - <e>²) / T²"),
        Variable(
            "binder", "Binder cumulant", "1 - <m⁴> / 3 <m²>², with 2 for 3 if spins are planar"
        ),
        Variable(
            "correlation_length",
            "correlation length",
            "sqrt(S(0) / S(k) - 1) / (2 sin(k / 2)) at k = 2 pi / L, in rows of the lattice; "
            "in a field, S(0) is the connected one; NaN where noise hides it",
        ),
        variables.tau,
        variables.aligned_magnetization,
        Variable("helicity", "helicity modulus", "<stiffness> - <twist> / T"),
        variables.vortex_density,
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

    moments = (
        Variable("m2", "<m²>", "<m²>", "number"),
        Variable("m4", "<m⁴>", "<m⁴>, over the 3 or 2 of the Binder cumulant", "number"),
    )
    ratios = {"binder": Ratio(lambda *series: jackknife(binder_cumulant, *series), ("m2", "m4"))}

    def measure(self, samples: Samples) -> Measurement:
        model, blocks = samples.model, jackknife_blocks(samples["chain"], BLOCKS)
        temperature = model.temperature or math.nan

        def mean(x: Array) -> tuple[float, float]:
            return jackknife(lambda x1: x1, blocks, x)

        def response(x: Array) -> tuple[float, float]:
            shifted = x - np.median(x)  # or rounding would swamp a small variance
            # An average over many realizations would show a variance's bias of 1 / n.
            scale = model.sites / temperature / (1 - bool(model.disorder) / len(x) or math.nan)
            return jackknife(lambda x1, x2: scale * (x2 - x1**2), blocks, shifted, shifted**2)

        def binder(x: Array) -> tuple[float, float]:
            return jackknife(binder_cumulant, blocks, *binder_moments(x, model))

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
        }
        if samples.verdict:
            found["tau"] = samples.verdict.tau, samples.verdict.tau_err
        for variable in variables.aligned_magnetization, variables.vortex_density:
            if variable in model.observables:
                found[variable.name] = mean(samples[variable.name])
        if variables.twist in model.observables:
            found["helicity"] = mean(samples["stiffness"] - samples["twist"] / temperature)
        if variables.structure_factor in model.observables:
            found["correlation_length"] = correlation_length(
                blocks, uniform_structure_factor(samples), samples["structure_factor"], model.layers
            )
        if variables.sublattice_magnetization in model.observables:
            order = samples["sublattice_magnetization"]
            found["sublattice_magnetization"] = mean(order)
            found["sublattice_susceptibility"] = response(order)
            found["sublattice_binder"] = binder(order)
        m2, m4 = binder_moments(m, model)
        return with_errors(found) | {"m2": m2.mean(), "m4": m4.mean()}


def binder_moments(order: Array, model: Model) -> tuple[Array, Array]:
    return order**2, (order**2) ** 2 / model.binder_factor


def binder_cumulant(m2: Array, m4: Array) -> Array:
    return 1 - m4 / m2**2


def uniform_structure_factor(samples: Samples) -> Array:
    """S(0) of each sample. In a field it is the connected one."""
    model, m = samples.model, samples["magnetization"]
    if variables.uniform_structure_factor in model.observables:
        return samples["uniform_structure_factor"]
    return model.sites * (m if model.symmetric else m - m.mean()) ** 2


def squared_length(uniform: Array, wave: Array, size: int) -> Array:
    return (uniform / wave - 1) / (2 * math.sin(math.pi / size)) ** 2


def correlation_length(
    blocks: Array, uniform: Array, wave: Array, size: int
) -> tuple[float, float]:
    """NaN where it is too short for this lattice: the root of noise would look like a length."""
    square, error = jackknife(partial(squared_length, size=size), blocks, uniform, wave)
    if not square > RESOLVED * error:
        return math.nan, math.nan
    return math.sqrt(square), error / (2 * math.sqrt(square))
