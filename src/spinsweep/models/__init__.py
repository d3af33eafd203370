"""The models. A new one is a file and a line here, or a `spinsweep.models` entry point."""

from spinsweep.base.model import Model
from spinsweep.base.registry import Registry

MODELS: Registry[Model] = Registry(
    "model",
    "spinsweep.models",
    {
        "ising": "spinsweep.models.ising:Ising",
        "hopfield": "spinsweep.models.hopfield:Hopfield",
    },
)
