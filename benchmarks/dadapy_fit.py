"""Times one DADApy fit. Runs in DADApy's own environment; argument: a distance,count file."""

import contextlib
import io
import json
import sys
import time

from dadapy.hamming import BID, Hamming


def fit(steps: int) -> float:
    histogram = Hamming(verbose=False)
    histogram.D_histogram(compute_flag=0, resultsfolder="", filename=sys.argv[1])
    model = BID(histogram, alphamax=0.2, Nsteps=steps, export_results=0, L=900)
    with contextlib.redirect_stdout(io.StringIO()):
        model.computeBID()
    return float(model.d0)


fit(10)
started = time.perf_counter()
d0 = fit(10**6)
print(json.dumps([time.perf_counter() - started, d0]))
