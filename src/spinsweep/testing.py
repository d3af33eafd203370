"""Tests a model's samplers against exact enumeration."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from spinsweep.base import status
from spinsweep.base.arrays import Array
from spinsweep.base.errors import InputError
from spinsweep.base.model import Model
from spinsweep.sampling.in_memory import sample

MOST_STATES = 2**20
SMALLEST_CELL = 20  # expected samples; rarer outcomes are pooled
LIMIT = 4  # standard deviations


def enumerate_states(model: Model, seed: int = 0) -> tuple[Array, Array, Array]:
    """Every state of a small model, its total energy, and its Boltzmann probability."""
    if model.sites * np.log2(len(model.alphabet)) > np.log2(MOST_STATES):
        raise InputError(f"{model.sites} sites have over {MOST_STATES:,} states to enumerate")
    if not model.temperature:
        raise InputError("the Boltzmann distribution needs a temperature above 0", "T")
    states = np.array(list(itertools.product(model.alphabet, repeat=model.sites)), np.int16)
    energies = model.hamiltonian(states, seed=seed)
    return states, energies, special.softmax(-energies / model.temperature)


def chi_square_sigmas(observed: Array, probabilities: Array) -> float:
    """How far counts are from a distribution, as the equivalent one-sided Gaussian deviation."""
    order = np.argsort(probabilities, kind="stable")
    expected = probabilities[order] * observed.sum()
    # Ascending, so each cell holds either several rare outcomes or one common one.
    cells = np.empty(len(order), int)
    cell, filled = 0, 0.0
    for place, count in enumerate(expected.tolist()):
        if filled >= SMALLEST_CELL:
            cell, filled = cell + 1, 0.0
        cells[place], filled = cell, filled + count
    if cell == 0:
        return 0.0
    expected, found = np.bincount(cells, expected), np.bincount(cells, observed[order])
    return float(-special.ndtri(special.chdtrc(cell, ((found - expected) ** 2 / expected).sum())))


def check_model(
    model: Model,
    methods: Sequence[str] | None = None,
    *,
    samples: int = 100_000,
    seed: int = 0,
    **sampling: Any,
) -> dict[str, float]:
    """Raise AssertionError unless each method samples the Boltzmann distribution of `hamiltonian`.

    The counts of the states, and those of the energy levels, must each pass a chi-square test at
    four standard deviations. Returns each method's larger deviation.
    """
    states, energies, probabilities = enumerate_states(model, seed)
    _, level = np.unique(energies.round(9), return_inverse=True)
    digits = len(model.alphabet) ** np.arange(model.sites)[::-1]
    letters = np.argsort(model.alphabet)
    deviations = {}
    for method in methods or model.methods:
        settings = {"protocol": "equilibrium", "method": method, **sampling}
        drawn = sample(model, samples=samples, seed=seed, **settings)
        name = f"{model!r} with {method}"
        _require(drawn.attrs["status"] == status.OK, f"{name} is {drawn.attrs['status']}")
        found = drawn.state.values
        index = letters[np.searchsorted(model.alphabet, found, sorter=letters)] @ digits
        _require(np.array_equal(states[index], found), f"{name} leaves its alphabet")
        if "energy" in drawn:
            agrees = np.allclose(drawn.energy.values * model.sites, energies[index])
            _require(agrees, f"{name} reports energies that are not hamiltonian / N")
        counts = np.bincount(index, minlength=len(states))
        deviations[method] = max(
            chi_square_sigmas(counts, probabilities),
            chi_square_sigmas(np.bincount(level, counts), np.bincount(level, probabilities)),
        )
        _require(
            deviations[method] < LIMIT,
            f"{name} is {deviations[method]:.1f} standard deviations from Boltzmann",
        )
    return deviations


def _require(condition: bool, problem: str) -> None:
    if not condition:
        raise AssertionError(problem)
