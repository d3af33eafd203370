"""Parameter sweeps over spin systems. Names are imported on first use, to start quickly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spinsweep.analysis.ground_state import ground_state as ground_state
    from spinsweep.analysis.hamming import hamming_histogram as hamming_histogram
    from spinsweep.analysis.histograms import save_histogram as save_histogram
    from spinsweep.analysis.own_data import bid as bid
    from spinsweep.base.errors import InputError as InputError
    from spinsweep.base.errors import SpinsweepError as SpinsweepError
    from spinsweep.models.hopfield import Hopfield as Hopfield
    from spinsweep.models.hopfield.inputs import noisy_copy as noisy_copy
    from spinsweep.models.ising import Ising as Ising
    from spinsweep.models.mean_field import SK as SK
    from spinsweep.models.mean_field import PSpin as PSpin
    from spinsweep.models.mrf import MRF as MRF
    from spinsweep.models.nk import NK as NK
    from spinsweep.models.nk import NKCS as NKCS
    from spinsweep.models.planar import XY as XY
    from spinsweep.models.planar import Clock as Clock
    from spinsweep.models.potts import Potts as Potts
    from spinsweep.pipeline.reading import open_instance as open_instance
    from spinsweep.pipeline.reading import open_samples as open_samples
    from spinsweep.report.bid_plot import plot_bid as plot_bid
    from spinsweep.report.patterns import cosine_matrix as cosine_matrix
    from spinsweep.report.patterns import plot_recall as plot_recall
    from spinsweep.runner.in_process import run as run
    from spinsweep.sampling.in_memory import sample as sample

_HOMES = {
    "Clock": "models.planar",
    "Hopfield": "models.hopfield",
    "InputError": "base.errors",
    "Ising": "models.ising",
    "MRF": "models.mrf",
    "PSpin": "models.mean_field",
    "NK": "models.nk",
    "NKCS": "models.nk",
    "Potts": "models.potts",
    "SK": "models.mean_field",
    "SpinsweepError": "base.errors",
    "XY": "models.planar",
    "bid": "analysis.own_data",
    "cosine_matrix": "report.patterns",
    "ground_state": "analysis.ground_state",
    "hamming_histogram": "analysis.hamming",
    "noisy_copy": "models.hopfield.inputs",
    "open_instance": "pipeline.reading",
    "open_samples": "pipeline.reading",
    "plot_bid": "report.bid_plot",
    "plot_recall": "report.patterns",
    "run": "runner.in_process",
    "sample": "sampling.in_memory",
    "save_histogram": "analysis.histograms",
}
_MODULES = {"hopfield_theory": "models.hopfield.theory", "learn": "learn", "testing": "testing"}
__all__ = list(_HOMES)
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"spinsweep.{_MODULES[name]}")
    if name not in _HOMES:
        raise AttributeError(f"module 'spinsweep' has no attribute {name!r}")
    return getattr(import_module(f"spinsweep.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, *_MODULES, "__version__"]
