"""The BID of a user's own data: from Python, the command line and a config."""

import json
import pickle
from pathlib import Path

import dask.array
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import zarr
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import sparse, stats
from test_docs import run_page

import spinsweep as ss
from spinsweep.analysis import hamming
from spinsweep.analysis.pairs import add_pairs, count_pairs
from spinsweep.analysis.shuffled import PAIRS, column_tallies, shuffled_histograms
from spinsweep.base import coding, data_file, sources
from spinsweep.models.data import UserData
from spinsweep.models.learned.inputs import digits


def random_bits(count, width, p=0.5, seed=0):
    return (np.random.default_rng(seed).random((count, width)) < p).astype(np.int8)


def time_series(count, width, flip, seed):
    """Fair bits, each of which flips with this probability at each step."""
    flips = np.vstack(
        [random_bits(1, width, seed=[seed, 1]), random_bits(count - 1, width, flip, seed)]
    )
    return np.bitwise_xor.accumulate(flips)


def same(left, right):
    return all(left[name].equals(right[name]) for name in right.data_vars)


class Tensor:
    def __init__(self, values):
        self._values = values

    def __array__(self, dtype=None, copy=None):
        return self._values


@pytest.mark.parametrize("slab", [2**20, 500])
def test_every_format_gives_the_same_numbers(here, monkeypatch, slab):
    for module, name in (sources, "SLAB"), (sources, "LAZY_SLAB"), (coding, "LAZY_SLAB"):
        monkeypatch.setattr(module, name, slab)
    bits = random_bits(90, 60, 0.4)
    frame = pd.DataFrame(bits).add_prefix("s")
    labeled = xr.DataArray(bits, dims=("sample", "site"), name="state")
    np.save("a.npy", np.asfortranarray(2.0 * bits - 1))
    np.savez_compressed("a.npz", X=bits > 0, y=np.arange(90))
    sparse.save_npz("sparse.npz", sparse.csc_matrix(bits))
    frame.to_csv("a.csv")
    (frame > 0).to_csv("a.tsv", sep="\t", index=False)
    np.savetxt("a.dat", 2 * bits - 1)
    np.savetxt("a.txt", bits, "%d", "")
    zarr.create_array("a.zarr", data=bits.reshape(90, 6, 10), chunks=(7, 6, 5))
    labeled.T.to_zarr("set.zarr", consolidated=False)
    labeled.to_netcdf("a.nc")
    Path("images").mkdir()
    for k, row in enumerate(bits):
        Image.fromarray(row.reshape(6, 10) > 0).save(f"images/{k}.png")
    expected = ss.bid(bits)
    for data in [
        *here.iterdir(),
        bits.tolist(),
        bits.reshape(90, 3, 4, 5) > 0,
        frame.assign(label=bits[:, 0], note="text").reset_index(),
        frame.astype({"s0": bool, "s1": "Int64"}),
        labeled.T,
        labeled.chunk(sample=13),
        dask.array.from_array(bits, (20, 7)),
        sparse.coo_array(bits),
        sparse.lil_matrix(bits),
        Tensor(bits),
    ]:
        assert same(ss.bid(data), expected), data
    assert same(ss.bid(np.packbits(bits, axis=1), packed_bits=60), expected)


def test_constant_and_copied_bits():
    bits = random_bits(3000, 100)
    plain = ss.bid(bits, 1)
    padded = ss.bid(np.hstack([bits, np.ones((3000, 30)), np.zeros((3000, 20))]), 1)
    assert abs(plain.bid - 100) < 4 * plain.bid_err < 1
    assert (padded.bid, padded.constant_bits, plain.constant_bits) == (plain.bid, 50, 0)
    for copies in 4, 9:
        copied = ss.bid(np.tile(bits, copies), 1)
        assert copied.bid == pytest.approx(100 * copies**0.5, rel=0.03)
        assert copied.bid_shuffled == pytest.approx(100 * copies, rel=1e-3)


@given(st.integers(3, 60), st.integers(1, 40), st.floats(0, 1))
def test_the_shuffled_histogram_is_the_exact_average(count, width, p):
    bits = random_bits(count, width, p)
    tallies = column_tallies(np.packbits(bits, axis=1), width, np.arange(count) * 3 // count)
    r, counts = shuffled_histograms(tallies, count)
    ones = bits.sum(axis=0)
    exact = stats.poisson_binom(2 * ones * (count - ones) / (count * (count - 1))).pmf(r)
    assert counts[0] / PAIRS == pytest.approx(exact, abs=1e-10)
    assert exact.sum() == pytest.approx(1)


def test_the_baseline_is_that_of_real_shuffles():
    rng = np.random.default_rng(0)
    bits = np.repeat(rng.random((2000, 60)) < rng.uniform(0.02, 0.4, 60), 4, axis=1)
    found = [ss.bid(rng.permuted(bits, axis=0)).bid.item() for _ in range(12)]
    fit = ss.bid(bits)
    assert abs(np.mean(found) - fit.bid_shuffled) < 4 * stats.sem(found) < 0.03 * fit.bid_shuffled
    assert fit.bid < 0.7 * fit.bid_shuffled


def test_real_values_and_categories():
    rng = np.random.default_rng(0)
    reals = rng.normal(size=(80, 4, 5)) + np.arange(5)
    for rule, cut in ("sign", 0), ("Median", np.median(reals, axis=0)), (1.5, 1.5), ("-1", -1):
        for data in reals, dask.array.from_array(reals, 30):
            assert same(ss.bid(data, binarize=rule), ss.bid(reals > cut))
    ranks = rng.integers(3, size=(80, 30))
    words = np.array(["AA", "AG", "GG"])[ranks]
    for data in 5 * ranks - 2, words, words.astype(object), pd.DataFrame(words, dtype="category"):
        assert same(ss.bid(data, encode="one-hot"), ss.bid(np.eye(3)[ranks]))
        assert same(ss.bid(data, encode="binary"), ss.bid(np.stack([ranks // 2, ranks % 2], 2)))
    assert ss.bid(words, encode="binary").categories == ["AA", "AG", "GG"]


def test_subsets_are_the_first_bits():
    bits = random_bits(300, 150)
    fit = ss.bid(bits, [0.2, 0.5], subsets=True)
    assert fit.subset_bits.values.tolist() == [18, 37, 75, 150]
    for size in fit.subset_bits.values:
        alone, part = ss.bid(bits[:, :size], [0.2, 0.5]), fit.sel(subset_bits=size)
        assert np.array_equal(part.subset_bid, alone.bid)
        assert np.array_equal(part.subset_bid_err, alone.bid_err)


def test_diagnoses():
    bits = random_bits(1000, 100)
    clean = ss.bid(bits)
    names = "samples", "duplicates", "correlated_rows", "error_blocks", "several_peaks"
    assert [clean[name] for name in names] == [1000, 0, 0, 32, 0]
    assert ss.bid(np.vstack([bits, bits[:7], bits[:2]])).duplicates == 9
    sides = random_bits(1000, 1, seed=1) ^ random_bits(1000, 100, 0.1)
    assert ss.bid(sides).several_peaks == 1
    assert ss.bid(bits[:5]).bid_status == "too_few_samples"

    # Neighbors at a lag are closer by 5 * 0.9^lag * 2 of the scatter, which is 0.1 at 44.
    series = ss.bid(time_series(3200, 100, 0.05, seed=0))
    assert (series.bid_status, series.error_blocks) == ("serial", 16)
    assert 30 < series.correlated_rows < 67
    assert abs(series.bid - 100) < 4 * series.bid_err < 10
    left = 3200 - series.correlated_rows
    assert series.histogram.sum() == left * (left - 1) // 2
    flipped = ss.bid(time_series(3200, 100, 0.05, seed=0) ^ random_bits(3200, 1, seed=1))
    assert flipped.bid_status == "serial"
    short = ss.bid(time_series(200, 100, 0.02, seed=0), subsets=True)
    assert (short.bid_status, short.error_blocks) == ("correlated", 0)
    assert np.isnan([short.bid, short.bid_err, *short.subset_bid]).all()
    assert ss.bid(time_series(9000, 100, 0.05, seed=0), every=60).bid_status == "ok"

    classes = np.repeat(random_bits(10, 100, seed=2), 100, axis=0) ^ random_bits(1000, 100, 0.3)
    grouped, mixed = ss.bid(classes), ss.bid(np.random.default_rng(0).permutation(classes))
    assert (grouped.bid_status, mixed.bid_status) == ("grouped", "ok")
    assert grouped.bid == mixed.bid


def test_sorting_the_digits_gives_no_other_bid():
    pictures, labels = (one.values for one in digits())
    plain, by_class = ss.bid(pictures), np.argsort(labels, kind="stable")
    assert ss.bid(np.random.default_rng(0).permutation(pictures)).bid == plain.bid
    by_class_and_writer = ss.bid(pictures[by_class])
    assert by_class_and_writer.bid_status == "correlated"
    assert np.isnan(by_class_and_writer.bid)


@given(st.integers(2, 120), st.integers(0, 40), st.integers(1, 9000))
def test_a_gap_leaves_out_the_pairs_of_neighbors(count, gap, width):
    bits = random_bits(count, width)
    distances = (bits[:, None] != bits).sum(2)[np.triu_indices(count, 1 + gap)]
    pairs = count_pairs(np.packbits(bits, axis=1), width, np.arange(count) // 50, gap=gap)
    assert np.array_equal(pairs.dense(width), np.bincount(distances, minlength=width + 1))


@pytest.mark.slow
@pytest.mark.parametrize("flip", [0.5, 0.1, 0.03])
def test_error_bars_match_the_scatter_of_time_series(flip):
    fits = [ss.bid(time_series(4000, 200, flip, seed), 0.5) for seed in range(100)]
    values, errors = np.array([(fit.bid, fit.bid_err) for fit in fits]).T
    # No row of fair bits is closer to the others than another, so all scatter comes from pairs,
    # whose variance a jackknife counts twice. The limit is four errors of a scatter of 100.
    ratio = np.sqrt(np.mean(errors**2)) / values.std(ddof=1)
    assert ratio == pytest.approx(2**0.5, rel=4 / 200**0.5)
    assert values.mean() == pytest.approx(200, rel=0.01)
    assert {fit.bid_status.item() for fit in fits} == {"ok" if flip == 0.5 else "serial"}


@pytest.mark.slow
def test_the_error_of_the_baseline_matches_its_scatter():
    fits = [ss.bid(random_bits(500, 200, 0.15, seed)) for seed in range(200)]
    values, errors = np.array([(fit.bid_shuffled, fit.bid_shuffled_err) for fit in fits]).T
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(values.std(ddof=1), rel=0.2)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([[0.5, 1], [0, 1]], {}, "hold 0, 0.5, 1, first at row 0, column number 0.*binarize"),
        ([[0.5, 1], [np.nan, 1]], {"binarize": "sign"}, "row 1, column number 0 is nan"),
        (np.eye(9), {"binarize": "mean"}, "Did you mean median"),
        (np.eye(9), {"binarize": 0, "encode": "binary"}, "only one"),
        (np.eye(9), {"encoding": "binary"}, "Did you mean encode"),
        (np.arange(600).reshape(2, -1), {"encode": "binary"}, "over 256"),
        (np.ones((9, 2), np.uint8), {"packed_bits": 30}, "9 to 16 bits"),
        (np.ones((9, 2), np.uint8), {"packed_bits": 9}, "past its length"),
        (np.eye(9), {"subsets": [10]}, "from 1 to 9"),
        (np.eye(9), {"skip": 0}, "only a text table"),
        (np.ma.masked_equal(np.eye(9), 1), {}, "masked"),
        (pd.DataFrame({"a": [0, "1", "?"], "b": [1, 0, 1]}), {}, "column a has type"),
        (xr.DataArray(np.ones((2, 9, 3)), dims=("T", "sample", "site")), {}, "select one T"),
        (np.repeat([[0], [-1]], 2**20, axis=1), {}, "hold -1, 0, first at row 1"),
    ],
)
def test_bad_data(data, options, message):
    with pytest.raises(ss.InputError, match=message):
        ss.bid(data, **options)


def test_histogram_files(here):
    expected = ss.bid(random_bits(300, 40))
    ss.save_histogram(expected, "counts.txt")
    rows = np.loadtxt("counts.txt", int, delimiter=",")
    assert rows[:, 1].sum() == 300 * 299 // 2
    pd.DataFrame({"Count": rows[::-1, 1], "distance": rows[::-1, 0]}).to_csv("named.csv", sep=";")
    expected.histogram.to_series().rename_axis(None).to_csv("dense.csv")
    for name in "counts.txt", "named.csv", "dense.csv":
        fit = ss.bid(name, histogram=True)
        assert fit.bid == expected.bid
        assert np.isnan([fit.bid_err, fit.bid_per_bit]).all()
    for text, message in [
        ("3,5\n4,0.5\n", "line 2.*whole"),
        ("3,5\n\n3,7\n", "line 3.*each once"),
        ("0,1,1\n1,0,1\n", "two columns"),
        ("3,5\n1e15,7\n", "memory"),
    ]:
        Path("bad.txt").write_text(text)
        with pytest.raises(ss.InputError, match=message):
            ss.bid("bad.txt", histogram=True)
    with pytest.raises(ss.InputError, match="give histogram"):
        ss.bid("counts.txt")


def test_the_command(here, command):
    bits = random_bits(200, 64)
    pd.DataFrame(bits).assign(label=1).to_csv("a.csv", index=False)
    options = "--alpha-max 0.2 --alpha-max 0.5 --subsets --plot a.png --save-histogram h.txt --json"
    found = json.loads(command("spinsweep", "bid", "a.csv", *options.split()).stdout)
    expected = ss.bid(bits, [0.2, 0.5], subsets=True)
    assert found.keys() >= expected.variables.keys()
    assert found["bid"] == expected.bid.values.tolist()
    assert found["ignored_columns"] == ["label"]
    assert Image.open("a.png").width > 1000
    text = command("spinsweep", "bid", "h.txt", "--histogram").stdout
    assert f"{found['bid'][0]:.6g}" in text
    refused = command("spinsweep", "bid", "a.csv", "--save-histogram", "./a.csv")
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)
    assert same(ss.bid("a.csv"), ss.bid(bits))


def test_files_that_are_no_data_get_one_line(here):
    Path("empty.csv").touch()
    Path("empty.npy").touch()
    Path("row.csv").write_text("0,1,1,0\n")
    Path("text.npy").write_text("0,1\n1,0\n")
    Path("text.nc").write_text("0,1\n1,0\n")
    Path("text.npz").write_text("0,1\n1,0\n")
    Path("prose.txt").write_text("Dear colleague,\nhere are my bits.\n")
    Path("a.pkl").write_bytes(pickle.dumps(np.eye(9)))
    np.save("nan.npy", [[0, 1], [np.nan, 1]])
    np.save("pickled.npy", np.eye(3).astype(object))
    np.save("flat.npy", [0, 1, 1])
    np.save("complex.npy", 1j * np.eye(3))
    Image.new("1", (9, 9)).save("one.png")
    for path in [*here.iterdir(), here / "missing.csv"]:
        for read in ss.bid, lambda file: UserData(file=file):
            with pytest.raises(ss.InputError) as refusal:
                read(path)
            assert str(refusal.value).count(path.name) == 1
            assert "\n" not in str(refusal.value)


@given(st.integers(2, 200), st.integers(1, 9))
def test_shares_of_the_tiles_add_up(count, shares):
    packed, blocks = np.packbits(random_bits(count, 130), axis=1), np.arange(count) // 23
    whole = count_pairs(packed, 130, blocks)
    parts = [count_pairs(packed, 130, blocks, share=slice(k, None, shares)) for k in range(shares)]
    for name in "distances", "counts", "touching":
        assert np.array_equal(getattr(add_pairs(parts), name), getattr(whole, name))


def data_study(**params):
    return {"studies": {"s": {"model": "data", "params": params}}}


def test_a_study_of_files_gives_the_numbers_of_bid(here, monkeypatch, capsys):
    monkeypatch.setattr(hamming, "PIECE_SECONDS", 1e-9)
    monkeypatch.setattr(hamming, "PIECE_SAMPLES", 300)
    rng = np.random.default_rng(0)
    layers = {
        "a.npz:layer9": rng.normal(size=(1100, 70)),
        "a.npz:layer10": time_series(700, 70, 0.2, 0) + rng.random((700, 70)),
    }
    np.savez("a.npz", layer9=layers["a.npz:layer9"], layer10=layers["a.npz:layer10"])
    config = data_study(file=list(layers), binarize="median", N=[35, 70, 99])
    summary = ss.run(config)["s"]
    assert summary.file.values.tolist() == list(layers)
    assert (summary.status.sel(N=99) == "invalid").all()
    assert "T" not in summary.coords
    assert "bid_status serial" in capsys.readouterr().err
    assert "<td>1100</td>" in Path("results/report.html").read_text()
    for name, values in layers.items():
        bits = values > np.median(values, axis=0)
        for N in 35, 70:
            expected = ss.bid(bits[:, :N]).drop_dims("r")
            point = summary.sel(file=name, N=N)
            assert {key: point[key].item() for key in expected} == {
                key: expected[key].item() for key in expected
            }
        assert np.array_equal(ss.open_samples("results/s", file=name, N=70).state, bits)

    np.savez("a.npz", layer9=layers["a.npz:layer9"], layer10=layers["a.npz:layer9"][:99])
    assert ss.run(config)["s"].samples.sel(N=70).values.tolist() == [1100, 99]
    assert "sampled 2 of 4 points" in capsys.readouterr().err


def test_a_study_refuses_what_it_cannot_use(here):
    np.save("reals.npy", [[0.5, 1], [2, 3]])
    np.save("bits.npy", np.eye(40))
    with pytest.raises(ss.InputError, match=r"params\.file: reals\.npy.*hold 0\.5, 1, 2, 3"):
        ss.run(data_study(file="reals.npy"))
    for extra, message in [
        ({"sampling": {"samples": 1000}}, "sampling.samples: a file's rows are all taken"),
        ({"analyses": ["thermodynamics"]}, "which the data model lacks"),
    ]:
        with pytest.raises(ss.InputError, match=message):
            ss.run({"studies": {"s": data_study(file="bits.npy")["studies"]["s"] | extra}})
    model = UserData(file="bits.npy")
    np.save("bits.npy", np.eye(41))
    with pytest.raises(ss.SpinsweepError, match="changed during the run"):
        model.read_rows(0, 40)


def test_a_large_file_is_read_again_only_after_a_change(here, monkeypatch):
    survey, calls = data_file._survey, []
    monkeypatch.setenv("XDG_CACHE_HOME", str(here))
    monkeypatch.setattr(data_file, "LARGE_BYTES", 0)
    monkeypatch.setattr(data_file, "_survey", lambda *file: calls.append(file) or survey(*file))
    np.save("a.npy", np.eye(40))
    first = UserData(file="a.npy")
    assert (UserData(file="a.npy"), len(calls)) == (first, 1)
    np.save("a.npy", np.eye(41))
    assert UserData(file="a.npy").sites == 41


def test_the_tutorial_shows_what_it_says(here):
    found = run_page("docs/bid-tutorial.md")
    assert found["fair"].bid == pytest.approx(100, abs=0.5)
    assert found["sparse"].bid == pytest.approx(found["sparse"].bid_shuffled.item(), rel=0.1)
    assert found["critical"].bid.max() < 130 < 890 < found["critical"].bid_shuffled.min()
    digits = found["digits"]
    assert [round(digits.bid.item()), round(digits.bid_shuffled.item())] == [22, 32]
    assert round(found["sparse"].bid_shuffled.item()) == 28
    assert Path("ising.png").exists()


def test_a_study_skips_columns_and_lists_them(here):
    bits = random_bits(200, 30)
    frame = pd.DataFrame(bits.astype(int)).add_prefix("b")
    frame.assign(id=range(200), age2=7.5, x9=3).to_csv("a.csv", index=False)
    summary = ss.run(data_study(file=["a.csv"], skip=["age2", -1]))["s"]
    assert summary.bid.item() == ss.bid(bits).bid
    assert summary.attrs["ignored_columns"] == {"a.csv": ["id", "age2", "x9"]}
    assert np.array_equal(ss.open_samples("results/s", file="a.csv").state, bits)
    assert UserData(file="a.csv", skip=["age2", "x9"]).sites == 30
    with pytest.raises(ss.InputError, match="no column 'weight'"):
        ss.run(data_study(file="a.csv", skip="weight"))


def test_the_error_of_the_exponent_knows_that_sizes_share_their_bits(here):
    # The added bits are constant, so the two sizes have one BID, with one error.
    np.save("a.npy", np.hstack([random_bits(300, 50), np.zeros((300, 50))]))
    summary = ss.run(data_study(file="a.npy", N=[50, 100]))["s"]
    assert (summary.bid_err > 0.1).all()
    assert summary.bid_exponent_err == pytest.approx(0, abs=1e-9)
    np.save("a.npy", random_bits(300, 2000))
    summary = ss.run(data_study(file="a.npy", N=[100, 2000]))["s"]
    apart = np.hypot(*(summary.bid_err / summary.bid).values) / np.log(20)
    assert summary.bid_exponent_err == pytest.approx(apart, rel=0.3)


def test_a_label_of_bits_beside_numbered_columns(here):
    bits, outcome = random_bits(60, 12).astype(int), np.arange(60) % 2
    for frame in pd.DataFrame(bits), pd.DataFrame(bits).add_prefix("px"):
        frame.assign(outcome=outcome).to_csv("a.csv", index=False)
        for source in "a.csv", frame.assign(outcome=outcome):
            found = ss.bid(source)
            assert found.attrs["ignored_columns"] == ["outcome"]
            assert np.array_equal(found.histogram, ss.hamming_histogram(bits))
        labels = {"Unnamed: 0": range(60), "id": 7, "note": 1, "outcome": outcome}
        assert ss.bid(frame.assign(**labels)).attrs["ignored_columns"] == list(labels)


@pytest.mark.parametrize("index", [False, True])
def test_column_numbers_are_a_header(here, index):
    rng = np.random.default_rng(0)
    selected = pd.DataFrame(rng.normal(size=(60, 9)), columns=5 + 3 * np.arange(9))
    genotypes = pd.DataFrame(rng.integers(3, size=(60, 5)))
    for frame in selected, (selected > 0).astype(int), genotypes:
        frame.to_csv("a.csv", index=index)
        expected = ss.hamming_histogram(frame.to_numpy() > 0)
        assert ss.hamming_histogram("a.csv", binarize="sign").equals(expected)


def test_factors_lazy_blocks_and_masks():
    bits = random_bits(60, 12).astype(int)
    expected, frame = ss.hamming_histogram(bits), pd.DataFrame(bits).astype("category")
    for source in frame, dask.array.from_array(bits, (9, 12)).map_blocks(sparse.csr_matrix):
        assert ss.hamming_histogram(source, skip=None).equals(expected)
    assert (frame.dtypes == "category").all()
    assert ss.hamming_histogram(frame.assign(b0=2), skip=np.int64(12)).equals(expected)
    with pytest.raises(ss.InputError, match="masked values"):
        ss.bid(dask.array.from_array(np.ma.array(bits, mask=np.eye(60, 12)), 9))
    with pytest.raises(ss.InputError, match="a row per sample"):
        ss.bid(["0110", "1100"])
