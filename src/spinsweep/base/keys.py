"""Keys and random streams, both made from what defines a piece of work and from nothing else."""

import hashlib
import json

import numpy as np


def key_of(*parts: object) -> str:
    text = json.dumps(parts, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def stream(*parts: object) -> np.random.Generator:
    return np.random.Generator(np.random.PCG64(int(key_of(*parts), 16)))
