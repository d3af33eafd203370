"""Hamming histograms against numkong, and the fit against DADApy."""

import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numkong
import numpy as np
from harness import Row, best_of_three

import spinsweep as ss


def peer_histogram(bits: np.ndarray) -> np.ndarray:
    matrix = np.asarray(numkong.hammings_symmetric(np.packbits(bits, axis=1), dtype="uint1"))
    upper = np.concatenate([row[index + 1 :] for index, row in enumerate(matrix)])
    return np.bincount(upper, minlength=bits.shape[1] + 1)


def hamming() -> Iterator[Row]:
    for count, width, target in (5000, 10_000, 2), (5000, 1024, 4), (777, 333, None):
        bits = np.random.default_rng(1).random((count, width)) < 0.5
        ours, found = best_of_three(lambda bits=bits: ss.hamming_histogram(bits))
        theirs, expected = best_of_three(lambda bits=bits: peer_histogram(bits))
        name, right = f"Hamming histogram, {count:,} × {width:,} bits", np.all(found == expected)
        yield Row(name, "numkong", "ms", 1e3 * ours, 1e3 * theirs, target, bool(right))


def fit(dadapy_python: str) -> Iterator[Row]:
    histogram = ss.hamming_histogram(ss.sample(ss.Ising(L=30, T=2.3), samples=5000).state)
    ours, found = best_of_three(lambda: ss.bid(histogram))
    with tempfile.NamedTemporaryFile("w") as file:
        seen = histogram[histogram > 0]
        np.savetxt(file.name, np.column_stack([seen.r, seen]), fmt="%d,%d")
        script = Path(__file__).with_name("dadapy_fit.py")
        output = subprocess.check_output([dadapy_python, script, file.name], text=True)
    theirs, d0 = json.loads(output.splitlines()[-1])
    right = bool(abs(found.bid / d0 - 1) < 1e-3)
    yield Row("BID fit, L = 30, T = 2.3", "DADApy", "ms", 1e3 * ours, 1e3 * theirs, 1000, right)
