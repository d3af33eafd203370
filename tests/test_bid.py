import csv

import numpy as np
import pytest
import xarray as xr
from helpers import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special

import spinsweep as ss
from spinsweep.analysis.pairs import count_pairs
from spinsweep.base.statistics import half_sample_shifts, jackknife, jackknife_blocks

REFERENCE = ROOT.parent / "shared" / "reference" / "bid"
needs_reference = pytest.mark.skipif(
    not REFERENCE.exists(), reason="the published histograms are not beside this checkout"
)


def published(name):
    r, counts = np.loadtxt(REFERENCE / name, delimiter=",", dtype=int, unpack=True)
    return xr.DataArray(counts, {"r": r}, "r")


def brute_force(bits):
    distances = (bits[:, None] != bits).sum(2)[np.triu_indices(len(bits), 1)]
    return np.bincount(distances, minlength=bits.shape[1] + 1)


@given(st.integers(2, 300), st.integers(1, 300), st.floats(0, 1), st.integers(0, 99))
def test_histogram_equals_brute_force_in_every_alphabet(count, width, density, seed):
    bits = np.random.default_rng(seed).random((count, width)) < density
    for data in bits, bits.astype(np.uint8), 2 * bits - 1, np.asfortranarray(2.0 * bits - 1):
        found = ss.hamming_histogram(data)
        assert np.array_equal(found, brute_force(bits))
        assert np.array_equal(found.r, np.arange(width + 1))


@given(st.integers(3, 90), st.integers(1, 70))
def test_blocks_leave_out_exactly_their_samples(count, chains):
    bits = np.random.default_rng(count).random((count, 70)) < 0.4
    chain = np.arange(count) % chains
    blocks = jackknife_blocks(chain, 32)
    pairs = count_pairs(np.packbits(bits, axis=1), 70, blocks)
    assert np.array_equal(pairs.dense(70), brute_force(bits))
    for block, gone in enumerate(pairs.touching):
        assert np.array_equal(
            pairs.counts - gone, brute_force(bits[blocks != block])[pairs.distances]
        )


def test_resampling_gives_the_standard_error_of_a_mean():
    values = np.random.default_rng(0).integers(100, size=32)
    expected = values.std(ddof=1) / np.sqrt(32)
    assert jackknife(lambda x: x, np.arange(32), values) == pytest.approx((values.mean(), expected))
    shifts = half_sample_shifts(values) / 32
    assert np.sqrt((shifts**2).sum() / 31) == pytest.approx(expected)


@needs_reference
def test_every_published_fit():
    rows = list(csv.DictReader((REFERENCE / "published_fits.csv").read_text().splitlines()))
    assert len(rows) == 162
    for row in rows:
        fit = ss.bid(published(row["file"]), alpha_max=float(row["alpha_max"]))
        assert fit.bid_status == "ok"
        assert fit.bid_r_max == int(row["r_max"])
        assert fit.bid == pytest.approx(float(row["d0"]), rel=1e-4)
        assert np.isnan(fit.bid_err)


@needs_reference
def test_published_histograms_without_a_fit():
    assert ss.bid(published("L30_T1.00_Ns5000D_counts.txt")).bid_status == "widened"
    for T in "1.50", "2.00", "2.27":
        assert ss.bid(published(f"L100_T{T}_Ns5000D_counts.txt"), 0.8).bid_status == "two_peaks"


def test_random_bits():
    spins = 2 * np.random.RandomState(1).randint(0, 2, (5000, 100)) - 1
    histogram = ss.hamming_histogram(spins)
    assert histogram.values[24:30].tolist() == [0, 4, 6, 34, 52, 120]
    fit = ss.bid(spins, alpha_max=1)
    assert fit.bid == pytest.approx(99.996, abs=5e-4)
    assert abs(fit.bid_slope) < 1e-3
    assert 0 < fit.bid_err < 0.1
    assert ss.bid(histogram, alpha_max=1).bid == fit.bid
    padded = np.hstack([spins, np.ones((5000, 50))])
    assert ss.bid(padded, alpha_max=1).bid == fit.bid


@pytest.mark.parametrize(("p", "expected"), [(0.3, 788), (0.1, 272)])
def test_biased_bits(p, expected):
    bits = np.random.default_rng(1).random((5000, 1000)) < p
    fit = ss.bid(bits)
    assert abs(fit.bid - expected) < 4 * fit.bid_err < 0.15 * expected


def model_log_p(r, d0, d1):
    d = d0 + d1 * r
    return (
        special.gammaln(d + 1) - special.gammaln(r + 1) - special.gammaln(d - r + 1) - d * np.log(2)
    )


@given(st.floats(30, 1e5), st.floats(0, 1.6), st.sampled_from([0.05, 0.2, 0.9]))
def test_the_model_itself_is_recovered(d0, d1, alpha_max):
    r = np.arange(int(1.5 * d0 / (2 - d1)))
    counts = np.rint(1e14 * special.softmax(model_log_p(r, d0, d1))).astype(np.int64)
    fit = ss.bid(counts, alpha_max)
    assert fit.bid == pytest.approx(d0, rel=1e-4)
    assert fit.bid_slope == pytest.approx(d1, abs=2e-4)


@pytest.mark.parametrize("seed", range(6))
def test_noisy_histograms_reach_the_minimum_of_the_branch(seed):
    state = ss.sample(ss.Ising(L=8, T=3), samples=500, seed=seed).state
    fit = ss.bid(state, alpha_max=0.1)
    r = np.flatnonzero(np.isfinite(fit.fit))
    p = fit.histogram.values[r] / fit.histogram.values[r].sum()

    def divergence(d0, d1):
        if (d0 + d1 * r - r + 1 <= 0).any():
            return 1e3
        return p @ (np.log(p) - special.log_softmax(model_log_p(r, d0, d1)))

    profile = [
        optimize.minimize_scalar(divergence, bounds=(10, 64), args=(d1,)).fun
        for d1 in np.linspace(0.5, 1.999, 60)
    ]
    assert fit.bid_slope < 2
    assert divergence(fit.bid.item(), fit.bid_slope.item()) <= min(profile) + 1e-7


@settings(max_examples=500)
@given(
    st.lists(st.integers(0, 30) | st.integers(0, 10**9), min_size=2, max_size=12),
    st.sampled_from([0, 1, 7, 5000]),
    st.sampled_from([0.01, 0.3, 1]),
)
def test_any_histogram_gets_a_number_or_a_reason(counts, offset, alpha_max):
    fit = ss.bid(xr.DataArray(counts, {"r": offset + np.arange(len(counts))}, "r"), alpha_max)
    if fit.bid_status.item() in ("ok", "widened"):
        assert fit.bid > 0
        assert fit.bid_slope < 2
    else:
        assert fit.bid == 0 if fit.bid_status == "frozen" else np.isnan(fit.bid)


def test_special_windows():
    ordered = ss.sample(ss.Ising(L=16, T=1.8), samples=1000).state
    scan = ss.bid(ordered, alpha_max=[1e-9, 0.2, 0.9])
    assert scan.bid_status.values.tolist()[1:] == ["ok", "two_peaks"]
    assert np.isnan(scan.bid.sel(alpha_max=0.9))
    assert ss.bid([10, 400, 3000, 5000, 2000], alpha_max=0.01).bid_status == "widened"
    assert ss.bid(ordered[:5]).bid_status == "too_few_samples"
    cut = ss.bid(ordered, alpha_min=0.01)
    assert np.isfinite(cut.fit).sum() < np.isfinite(scan.fit.sel(alpha_max=0.2)).sum()
    for frozen in np.ones((50, 9)), ss.sample(ss.Ising(L=16, T=0.6)).state:
        fit = ss.bid(frozen)
        assert (fit.bid, fit.bid_err, fit.bid_status) == (0, 0, "frozen")


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([[0, 1], [-1, 1]], {}, "hold -1, 0, 1"),
        ([[0.0, np.nan], [1, 1]], {}, "nan"),
        ([[0, 2], [1, 1]], {}, "hold 0, 1, 2"),
        ([[0, 1], [1]], {}, "equal length"),
        ([["0", "1"], ["1", "1"]], {}, "booleans"),
        ([[0, 1]], {}, "two samples"),
        ([0, 1, 1, 0], {}, "one sample"),
        ([0.2, 0.5, 0.3], {}, "whole numbers"),
        (np.zeros((0, 5)), {}, "shape"),
        (xr.Dataset({"state": ("sample", [1])}), {}, "not a Dataset"),
        (np.eye(9), {"alpha_max": 1.5}, "alpha_max"),
        (np.eye(9), {"alpha_min": 0.3}, "below alpha_max"),
    ],
)
def test_bad_data(data, options, message):
    with pytest.raises(ss.InputError, match=message):
        ss.bid(data, **options)


@pytest.mark.parametrize("step", [1, 2])
@pytest.mark.parametrize(
    ("samples", "bits"), [(100, 1000), (150, 10**4), (600, 10**4), (1000, 10**6), (3000, 10**6)]
)
def test_a_sparse_histogram_does_not_bias_the_bid(samples, bits, step):
    rng, r = np.random.default_rng(samples), np.arange(0, bits + 1, step)
    expected = samples * (samples - 1) / 2 * special.softmax(model_log_p(r, bits, 0))
    r, expected = r[expected > 1e-9], expected[expected > 1e-9]
    found = [ss.bid(xr.DataArray(rng.poisson(expected), {"r": r}, "r")).bid for _ in range(20)]
    assert abs(np.mean(found) - bits) < np.std(found)


def test_sparse_samples_give_one_bid_on_every_path():
    bits = np.random.default_rng(0).random((150, 40_000)) < 0.5
    plain = ss.bid(bits)
    assert plain.bid_status == "ok"
    assert abs(plain.bid - 40_000) < 3 * plain.bid_err < 15_000
    for few in np.split(bits, 15):
        assert ss.bid(ss.hamming_histogram(few)).bid_status == "too_few_samples"
    chained = xr.DataArray(bits, {"chain": ("sample", np.arange(150))}, ("sample", "bit"))
    assert ss.bid(chained).bid == ss.bid(plain.histogram).bid == plain.bid


@pytest.mark.parametrize(("repeats", "noise"), [(1, 0), (50, 0), (5, 0.02)])
def test_repeated_samples_leave_the_bid_as_it_is(repeats, noise):
    rng = np.random.default_rng(0)
    bits = rng.random((1000, 1000)) < 0.5
    again = bits[:repeats] ^ (rng.random((repeats, 1000)) < noise)
    clean, fit = ss.bid(bits), ss.bid(rng.permutation(np.vstack([bits, again])))
    assert (clean.bid_status, fit.bid_status) == ("ok", "repeats")
    assert abs(fit.bid - clean.bid) < clean.bid_err < 20
    assert fit.bid_err < 20
    assert ss.bid(fit.histogram).bid == fit.bid


def test_a_peak_of_blank_rows_is_not_frozen():
    rng = np.random.default_rng(0)
    bits = (rng.random((300, 1000)) < 0.5) & (rng.random((300, 1)) < 0.8)
    fit = ss.bid(bits)
    assert (fit.bid_status, np.isnan(fit.bid)) == ("two_peaks", True)


@pytest.mark.parametrize("alpha_max", [0.2, 1])
def test_exactly_balanced_columns_keep_their_bid_and_baseline(alpha_max):
    found = ss.bid(np.random.default_rng(0).normal(size=(1100, 70)), alpha_max, binarize="median")
    assert abs(found.bid - 70) < 4 * found.bid_err
    assert found.bid_shuffled == pytest.approx(70, rel=2 / 1100)


def test_a_fit_above_the_number_of_bits_is_no_dimension():
    # Local optima are never neighbors, and walks end at each many times. The best d0 is about 34.
    ends = ss.sample(ss.NK(N=16, K=15), samples=2000).state
    found = ss.bid(ends)
    assert found.bid_status == "above_bits"
    assert np.isnan([found.bid, found.bid_err, found.bid_per_bit]).all()
