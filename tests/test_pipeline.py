"""Studies through `ss.run`: their results, and what a change recomputes."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client
from helpers import digest, stored_units, study
from matplotlib.figure import Figure

import spinsweep as ss
from spinsweep.runner.local import local_cluster
from spinsweep.store.folder import Folder
from spinsweep.testing import enumerate_states

pytestmark = pytest.mark.usefixtures("here")
BASE = {"L": [6, 8], "T": [2.0, 3.0]}
SCAN = {"thermodynamics": {}, "bid": {"alpha_max": [0.2, 0.3]}}


def run(config, **options):
    return ss.run(config, **options)["s"].to_dataset()


@pytest.mark.filterwarnings("error::UserWarning", "error::FutureWarning")
def test_results_open_with_plain_xarray_and_match_the_python_api():
    summary = run(study({"samples": 4200}, SCAN, **BASE))
    assert xr.open_zarr("results/s/summary.zarr").load().identical(summary)
    assert summary.bid.dims == ("L", "T", "alpha_max")
    assert summary.bid_exponent.dims == ("T", "alpha_max")
    assert {"config", "conventions", "seed", "versions", "format_version"} <= summary.attrs.keys()

    direct = ss.sample(ss.Ising(L=8, T=3), samples=4200, seed=1)
    stored = ss.open_samples("results/s", L=8, T=3)
    assert stored.state.chunks
    assert stored.compute().identical(direct)
    group = xr.open_datatree("results/s/samples.zarr", engine="zarr")["N64"].sel(L=8, T=3)
    assert np.array_equal(np.unpackbits(group.state.values, axis=-1), direct.state > 0)
    assert np.array_equal(group.chain, direct.chain)

    point, fit = summary.sel(L=8, T=3, alpha_max=0.3), ss.bid(direct.state, 0.3)
    assert (point.bid, point.bid_err) == (fit.bid, fit.bid_err)
    details = xr.open_zarr("results/s/hamming.zarr").sel(L=8, T=3, alpha_max=0.3)
    assert np.array_equal(details.histogram, fit.histogram)
    assert np.array_equal(details.fit, fit.fit, equal_nan=True)
    small, large = summary.bid.sel(T=3, alpha_max=0.3).values
    assert point.bid_exponent == pytest.approx(np.log(large / small) / np.log(64 / 36))

    table = pd.read_csv("results/s/summary.csv", converters={"energy": float})
    assert np.array_equal(table.energy, summary.energy.values.ravel())
    assert len(pd.read_csv("results/s/bid.csv")) == 8
    page = Path("results/report.html").read_text()
    assert page.count("data:image/png") == len(list(Path("results/s/figures").iterdir())) == 9
    assert not re.search(r'(src|href)="http', page)


@pytest.mark.usefixtures("no_figures")
def test_thermodynamics_matches_enumeration():
    config = study({"samples": 40_000}, ["thermodynamics"], L=4, T=2.5, J=[-1, 1], h=[0, 0.2])
    summary = run(config)
    checker = (-1) ** np.add.outer(range(4), range(4)).ravel()
    for J, h in (1, 0), (1, 0.2), (-1, 0), (-1, 0.2):
        s, H, p = enumerate_states(ss.Ising(L=4, T=2.5, J=J, h=h))
        m, staggered = s.mean(1), np.abs((s * checker).mean(1))
        wave = p @ np.abs(np.fft.fft(s.reshape(-1, 4, 4).sum(2))[:, 1]) ** 2 / 16
        exact = {
            "energy": p @ H / 16,
            "magnetization": p @ m,
            "abs_magnetization": p @ abs(m),
            "susceptibility": 16 * (p @ m**2 - (p @ m) ** 2) / 2.5,
            "abs_susceptibility": 16 * (p @ m**2 - (p @ abs(m)) ** 2) / 2.5,
            "specific_heat": (p @ H**2 - (p @ H) ** 2) / 16 / 2.5**2,
            "binder": 1 - p @ m**4 / 3 / (p @ m**2) ** 2,
        }
        if J > 0:
            exact["correlation_length"] = np.sqrt((exact["susceptibility"] * 2.5 / wave - 1) / 2)
        else:
            exact["sublattice_magnetization"] = p @ staggered
            exact["sublattice_binder"] = 1 - p @ staggered**4 / 3 / (p @ staggered**2) ** 2
        point = summary.sel(J=J, h=h)
        assert np.isnan(point.correlation_length if J < 0 else point.sublattice_magnetization)
        for name, value in exact.items():
            assert abs(point[name] - value) < 4 * point[f"{name}_err"], (J, h, name)


@pytest.mark.usefixtures("no_figures")
def test_edits_sample_only_what_is_new():
    run(study(None, SCAN, **BASE))
    first = stored_units()
    summary = run(study(None, {"bid": {"alpha_max": 0.25}}, **BASE))
    assert stored_units() == first
    assert "energy" not in summary
    run(study(None, SCAN, L=[6, 8], T=[2.0, 2.5, 3.0]))
    second = stored_units()
    assert len(second) == 6
    assert first.items() <= second.items()
    assert run(study(None, SCAN, L=[8], T=[2.5, 3]))["T"].values.tolist() == [2.5, 3]
    assert stored_units() == second
    assert list(xr.open_datatree("results/s/samples.zarr", engine="zarr").children) == ["N64"]


@pytest.mark.usefixtures("no_figures")
def test_more_samples_reuse_full_blocks():
    run(study({"samples": 5000}, [], L=4, T=3))
    run(study({"samples": 9000}, [], L=4, T=3))
    assert len(stored_units()) == 4  # three blocks, and the part of one that was replaced


@pytest.mark.usefixtures("no_figures")
def test_no_edit_leaves_a_stale_result():
    edits = [
        study(None, SCAN, **BASE),
        study(None, ["hamming"], **BASE),
        study(None, SCAN, **BASE),
        study(None, ["thermodynamics"], **BASE),
        study(None, SCAN, **BASE),
        study(None, SCAN, T=BASE["T"], L=BASE["L"]),
        {**study(None, SCAN, **BASE), "seed": 2},
        study({"method": "wolff"}, SCAN, **BASE),
        study({"samples": 200, "keep_states": False}, None, **BASE),
        study({"protocol": "anneal", "burn_in": 50}, SCAN, **BASE),
        study(None, SCAN, h=0.1, **BASE),
        study(None, SCAN, **BASE),
    ]
    with local_cluster(2) as cluster, Client(cluster) as client:
        for config in edits:
            run(config, client=client)
            run({**config, "results": "fresh"}, client=client)
            assert digest("results/s") == digest("fresh/s"), config
            shutil.rmtree("fresh")


@pytest.mark.usefixtures("no_figures")
def test_deleted_and_damaged_files_come_back_and_user_files_stay():
    config = study(None, SCAN, **BASE)
    run(config)
    whole = digest("results/s")
    notes = Path("results/s/notes.csv")
    for victim in (
        "summary.zarr",
        "hamming.zarr",
        "samples.zarr",
        f".store/units/{min(stored_units())}",
    ):
        shutil.rmtree(f"results/s/{victim}")
        notes.write_text("mine")
        run(config)
        assert notes.read_text() == "mine"
        notes.unlink()
        assert digest("results/s") == whole

    chunk = Path("results/s/samples.zarr/N36/state/c.0.0.0.0")
    chunk.write_bytes(chunk.read_bytes()[:-9])  # a hard link, so this damages the unit too
    with pytest.raises(ss.SpinsweepError, match="checksum"):
        ss.open_samples("results/s", L=6, T=2).state.compute()
    shutil.rmtree("results/s/.store/measured")
    shutil.rmtree("results/s/hamming.zarr")
    run(config)
    assert digest("results/s") == whole
    chunk.unlink()
    with pytest.raises(ss.SpinsweepError, match="missing"):
        ss.open_samples("results/s", L=6, T=2)


def test_doubtful_points_are_nan_and_named(capsys):
    config = study(
        {"method": "metropolis", "max_sweeps": 1024},
        L=32,
        T_over_Tc=[0.2, 1, 2],
        lattice=["chain", "square"],
    )
    summary = run(config)
    square, chain = (summary.sel(lattice=name) for name in ("square", "chain"))
    assert square.status.values.tolist() == ["ok", "not_equilibrated", "ok"]
    assert square.bid_status.values.tolist() == ["frozen", "not_equilibrated", "ok"]
    assert square.energy.isnull().values.tolist() == [False, True, False]
    assert square.bid.isnull().values.tolist() == [False, True, False]
    assert (chain.status == "invalid").all()
    said = capsys.readouterr().err
    assert "1 point has status not_equilibrated: raise max_sweeps" in said
    assert "3 points have status invalid" in said
    assert "not_equilibrated" in Path("results/report.html").read_text()


@pytest.mark.usefixtures("no_figures")
def test_correlated_samples_give_no_bid():
    point = run(study({"samples": 4000, "method": "metropolis", "thin": 1}, L=16, T=2.5))
    assert (point.status, point.bid_status) == ("ok", "correlated")
    assert np.isnan(point.bid)
    assert abs(point.energy - ss.Ising(L=16, T=2.5).exact()["energy"]) < 4 * point.energy_err


@pytest.mark.usefixtures("no_figures")
def test_one_short_relaxing_chain_has_numbers_but_no_error_bars():
    settings = {"samples": 500, "protocol": "relax", "thin": 1, "chains": 1}
    point = run(study(settings, ["thermodynamics"], L=24, T=2.35))
    assert point.status == "dependent"
    assert np.isfinite(point.energy)
    assert np.isnan(point.energy_err)


@pytest.mark.usefixtures("no_figures")
def test_a_stored_histogram_knows_its_size():
    summary = run(study(L=[6, 12], T=3)).sel(L=6)
    histogram = xr.open_zarr("results/s/hamming.zarr").histogram.sel(L=6)
    assert ss.bid(histogram).bid_per_bit == summary.bid_per_bit
    sparse = histogram[3:30].drop_vars("bits")
    assert ss.bid(sparse).bid > 0
    assert np.isnan(ss.bid(sparse).bid_per_bit)


def test_anneal_is_the_same_through_both_interfaces():
    settings = {"protocol": "anneal", "burn_in": 100, "samples": 600}
    summary = run(study(settings, T=[1.5, 2.5, 3.5], L=[6]))
    direct = ss.sample(ss.Ising(L=6), temperatures=[1.5, 2.5, 3.5], seed=1, **settings)
    assert np.array_equal(ss.open_samples("results/s", T=1.5).state, direct.state.sel(T=1.5))
    assert np.allclose(summary.energy.sel(L=6), direct.energy.mean("sample"))


@pytest.mark.parametrize(
    "params",
    [
        {"L": 4, "T": 2},
        {"L": [4, 6], "T": 2},
        {"L": 4, "T": 2, "lattice": ["square", "cubic", "chain", "honeycomb"]},
        {"L": 3, "T": {"start": 1, "stop": 3, "num": 11}, "h": {"start": 0, "stop": 1, "num": 11}},
    ],
    ids=["one point", "no T axis", "words", "heat map"],
)
def test_any_grid_gets_a_report(params):
    summary = run(study({"samples": 64}, **params))
    assert len(pd.read_csv("results/s/summary.csv")) == summary.status.size
    assert "data:image/png" in Path("results/report.html").read_text()


def test_a_heat_map_names_its_slice(monkeypatch):
    titles = {}

    def note(figure, path, **options):
        titles[path.stem] = figure.get_suptitle()
        path.touch()

    monkeypatch.setattr(Figure, "savefig", note)
    axis = {"start": 1, "stop": 2, "num": 11}
    sampling = {"samples": 32, "burn_in": 64, "keep_states": False}
    run(study(sampling, ["thermodynamics"], L=[2, 3], T=[3, 4], h=axis))
    assert titles["thermodynamics"] == "L = 3"
    assert "the last of 2 slices" in Path("results/report.html").read_text()


@pytest.mark.usefixtures("no_figures")
def test_the_store_guards_itself():
    config = study({"samples": 5000}, [], L=100, T=5)
    run(config)
    states = Path("results/s/samples.zarr/N10000/state").glob("c.*")
    assert 8 * sum(chunk.stat().st_size for chunk in states) <= 1.05 * 5000 * 100**2
    with pytest.raises(ss.InputError, match=r"T: the study has 5\.0, not 4\.0"):
        ss.open_samples("results/s", T=4)
    with Folder(Path("results")).locked(), pytest.raises(ss.SpinsweepError, match="another run"):
        run(config)
    Path("results/s/.store/format_version").write_text("2\n")
    with pytest.raises(ss.SpinsweepError, match="format version 2"):
        run(config)
