"""Hamming histograms against numkong, tables against pandas, and the fit against DADApy."""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numkong
import numpy as np
import pandas as pd
from harness import Row, best_of_three

import spinsweep as ss
from spinsweep.base.formats import open_file

DADAPY = Path(__file__).parents[1] / ".venv-dadapy/bin/python"


def peer_histogram(bits: np.ndarray) -> np.ndarray:
    matrix = np.asarray(numkong.hammings_symmetric(np.packbits(bits, axis=1), dtype="uint1"))
    upper = np.concatenate([row[index + 1 :] for index, row in enumerate(matrix)])
    return np.bincount(upper, minlength=bits.shape[1] + 1)


def hamming() -> Iterator[Row]:
    for count, width, target in (5000, 10_000, 3), (5000, 1024, 7), (777, 333, 2):
        bits = np.random.default_rng(1).random((count, width)) < 0.5
        ours, found = best_of_three(lambda bits=bits: ss.hamming_histogram(bits))
        theirs, expected = best_of_three(lambda bits=bits: peer_histogram(bits))
        name, right = f"Hamming histogram, {count:,} × {width:,} bits", np.all(found == expected)
        yield Row(name, "numkong", "ms", 1e3 * ours, 1e3 * theirs, target, bool(right))


def files() -> Iterator[Row]:
    rng = np.random.default_rng(1)
    bits = rng.integers(2, size=(5000, 1000), dtype=np.int8)
    tables = {
        "0/1": bits,
        "±1": 2 * bits - 1,
        "True/False": bits > 0,
        "0/1, narrow": bits.reshape(-1, 25),
        "real values": rng.normal(size=(5000, 1000)).round(6),
        "real values of 17 digits": rng.normal(size=(5000, 1000)),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for kind, values in tables.items():
            pd.DataFrame(values).add_prefix("x").to_csv(path)
            ours, found = best_of_three(lambda: open_file(path).values)
            theirs, _ = best_of_three(lambda: pd.read_csv(path, index_col=0).to_numpy())
            name = f"CSV of {kind}, {len(values):,} × {values.shape[1]:,}"
            yield Row(name, "pandas", "ms", 1e3 * ours, 1e3 * theirs, 2, np.allclose(found, values))


def fit() -> Iterator[Row]:
    histogram = ss.hamming_histogram(ss.sample(ss.Ising(L=30, T=2.3), samples=5000).state)
    ours, found = best_of_three(lambda: ss.bid(histogram))
    with tempfile.NamedTemporaryFile("w") as file:
        seen = histogram[histogram > 0]
        np.savetxt(file.name, np.column_stack([seen.r, seen]), fmt="%d,%d")
        script = Path(__file__).with_name("dadapy_fit.py")
        output = subprocess.check_output([DADAPY, script, file.name], text=True)
    theirs, d0 = json.loads(output.splitlines()[-1])
    right = bool(abs(found.bid / d0 - 1) < 1e-3)
    yield Row("BID fit, L = 30, T = 2.3", "DADApy", "ms", 1e3 * ours, 1e3 * theirs, 10_000, right)
