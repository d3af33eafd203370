"""Lengths and transitions where the plain case does not hold: long chains, and graphs."""

from pathlib import Path

import numpy as np
import pytest
from helpers import study

import spinsweep as ss

pytestmark = pytest.mark.usefixtures("here")


def test_a_length_that_noise_hides_is_nan(no_figures):
    T = np.linspace(0.9, 1.1, 12).round(3).tolist()
    config = study({"samples": 2000}, ["thermodynamics"], lattice="chain", L=[48, 1000], T=T)
    summary = ss.run(config)["s"]
    assert summary.correlation_length.sel(L=1000).isnull().all()
    short, t = summary.sel(L=48), np.tanh(1 / summary["T"])
    resolved = short.correlation_length.notnull()
    assert resolved.sum() > 6
    misses = abs(short.correlation_length - t**0.5 / (1 - t)) / short.correlation_length_err
    assert misses.where(resolved).max() < 4


def save_squares(*lengths):
    for k, L in enumerate(lengths):
        bonds = ss.Ising(L=L).bonds
        np.save(f"{k}.npy", np.random.default_rng(k).permutation(bonds))
    return [f"{k}.npy" for k in range(len(lengths))]


def test_a_transition_along_graphs():
    graphs = save_squares(12, 6, 24)
    config = study({"samples": 6000}, ["transition"], graph=graphs, T=[2.1, 2.25, 2.4])
    found = ss.run(config)["s"]
    assert abs(found.T_c - 2.269185) < 3 * found.T_c_err < 0.05
    assert abs(found.exponent_nu - 2) < 3 * found.exponent_nu_err < 1
    assert Path("results/s/figures/transition.png").exists()


def test_a_glass_crosses_the_ratio_of_its_overlap(no_figures):
    sampling = {"samples": 32, "realizations": 32, "burn_in": 50, "thin": 5}
    found = ss.run(study(sampling, ["transition"], "sk", N=[6, 8, 10], T=[2, 3]))["s"]
    assert np.allclose(found.scaling_quantity, found.binder_q)
    assert np.allclose(found.scaling_quantity_err, found.binder_q_err)


def test_graphs_of_one_size_are_refused():
    with pytest.raises(ss.InputError, match="differ in their number of sites"):
        ss.run(study(None, ["transition"], graph=save_squares(4, 4, 6), T=[2, 3]))
