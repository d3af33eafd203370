"""A config for each model, with all of its methods, at a size that can be scaled."""

from collections.abc import Callable
from typing import Any

import numpy as np

import spinsweep as ss
from spinsweep.models import MODELS

SCALES = {"small": 0.1, "usual": 1, "ten times": 10}  # of the sites, or else the units or terms
Study = dict[str, Any]


def _side(usual: int, scale: float, dimensions: int = 2) -> int:
    return round(usual * scale ** (1 / dimensions))


def _study(params: dict[str, Any], analyses: str, **sampling: Any) -> Study:
    return {"params": params, "sampling": sampling, "analyses": analyses.split()}


def _ising(scale: float) -> Study:
    sizes = [_side(usual, scale) for usual in (12, 24, 48)]
    analyses = "thermodynamics transition conditioning hamming bid"
    return _study({"L": sizes, "T": [2.2, 2.27, 2.34, 3]}, analyses)


def _glass(scale: float) -> Study:
    params = {"L": _side(8, scale, 3), "lattice": "cubic", "couplings": "bimodal"}
    study = _study(params | {"T": [1.8, 1.9, 2, 2.1]}, "thermodynamics overlap", samples=32)
    study["sampling"]["protocol"] = "tempering"
    return study | {"model": "ising"}


def _field(scale: float) -> Study:
    """A ladder of three-valued variables, which is narrow enough for exact sampling."""
    count, rng = round(200 * scale), np.random.default_rng(1)
    edges = [[i, i + step] for step in (1, 2) for i in range(count - step)]
    factors = [[edge, rng.uniform(0.5, 2, (3, 3)).round(2).tolist()] for edge in edges]
    ss.MRF(factors=factors).write_uai("ladder.uai")
    return _study({"file": "ladder.uai"}, "marginals")


def _learner(hidden: Callable[[int], Any], usual: int = 20) -> Callable[[float], Study]:
    def study(scale: float) -> Study:
        params = {"data": "digits", "hidden": hidden(round(usual * scale)), "epochs": 10}
        return _study(params, "learning", samples=500)

    return study


def _data(scale: float) -> Study:
    np.save("bits.npy", np.random.default_rng(1).random((5000, round(10_000 * scale))) < 0.4)
    return _study({"file": "bits.npy"}, "hamming bid")


CASES: dict[str, Callable[[float], Study]] = {
    "ising": _ising,
    "glass": _glass,
    "potts": lambda x: _study(
        {"L": _side(25, x), "q": 3, "h": 0.01, "T": [0.8, 1.3]}, "energy_histogram hamming bid"
    ),
    "clock": lambda x: _study(
        {"L": _side(20, x), "q": 6, "boundary": "open", "T": [1.2, 1.6]}, "thermodynamics"
    ),
    "xy": lambda x: _study({"L": _side(20, x), "T": [0.7, 1.5]}, "thermodynamics"),
    "sk": lambda x: _study(
        {"N": _side(100, x), "T": [1.2, 2]}, "overlap ground_state", samples=64, realizations=8
    ),
    "pspin": lambda x: _study(
        {"N": _side(24, x, 3), "p": 3, "T": [1.2, 2]}, "overlap", samples=64, realizations=8
    ),
    "hopfield": lambda x: _study(
        {"N": _side(1000, x), "load": [0.1, 0.15, 0.2]}, "capacity", samples=32, realizations=8
    ),
    "nk": lambda x: _study(
        {"N": round(96 * x), "K": [2, 8]}, "walks landscape", samples=500, realizations=8
    ),
    "nkcs": lambda x: _study(
        {"N": round(50 * x), "K": 4, "C": 1}, "coevolution", samples=32, realizations=8
    ),
    "mrf": _field,
    "boltzmann": _learner(lambda units: units, usual=10),
    "rbm": _learner(lambda units: units),
    "dbn": _learner(lambda units: f"{units}-{units // 2}"),
    "dbm": _learner(lambda units: f"{units}-{units // 2}"),
    "data": _data,
}


def config(case: str, scale: float) -> dict[str, Any]:
    """The study `auto`, and one of its largest and hottest point for each choice of method."""
    study = {"model": case} | CASES[case](scale)
    methods = MODELS[study["model"]].methods
    last = {
        k: v[-1] if k in ("L", "T", "K") and np.ndim(v) else v for k, v in study["params"].items()
    }
    studies = {"auto": study}
    for method in methods if len(methods) > 1 and study["model"] == case else ():
        params, sampling = last, study["sampling"] | {"method": method}
        if case == "nk":  # at T = 0 it walks
            params = last | {"T": 1}
        studies[method] = study | {"params": params, "sampling": sampling, "analyses": []}
    return {"studies": studies}
