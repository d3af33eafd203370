"""Other models as fields, and fields as plain tables or files."""

import gzip
import math
import os
import reprlib
from functools import partial
from pathlib import Path

import numpy as np

from spinsweep.base.arrays import Array
from spinsweep.base.data import is_path
from spinsweep.base.errors import InputError
from spinsweep.base.model import Model
from spinsweep.models.mrf import uai
from spinsweep.models.mrf.factors import MOST_ENTRIES
from spinsweep.models.mrf.field import Field

MOST_STATES = 2**20  # of a model that converts as one table
MOST_TERMS = 10**7


def features_of(
    model: Model, seed: int, realization: int
) -> list[tuple[tuple[int, ...], Array, int]]:
    if not isinstance(model, Model) or not model.alphabet or "energy" not in model.offers:
        raise InputError("give a model with discrete states and an energy, such as Ising(L=4)")
    if model.temperature == 0:
        raise InputError("a field needs a temperature above 0", "T")
    instance, size, sites = model.instance(seed, realization), len(model.alphabet), model.sites
    terms, features, unused = instance.terms(), [], set(range(sites))
    if terms is None:
        if sites * math.log2(size) > math.log2(MOST_STATES):
            raise InputError(
                f"this {model.name} model is no sum of small terms, and its {sites:,} sites "
                f"have over {MOST_STATES:,} states to enumerate"
            )
        places = np.indices((size,) * sites, np.uint16).reshape(sites, -1).T
        energies = instance.hamiltonian(
            np.array(model.alphabet, np.int8 if size < 3 else int)[places]
        )
        terms = [(tuple(range(sites)), energies.reshape((size,) * sites))]
    for scope, energies in terms:
        features.append((scope, -energies, 1))
        unused.difference_update(scope)
        if len(features) > MOST_TERMS:
            raise InputError(f"this model has over {MOST_TERMS:,} terms")
    features += [((site,), np.zeros(size), 1) for site in sorted(unused)]
    return features


def potentials(field: Field, T: float) -> Array:
    """The entries φ^(1/T) of all factors."""
    factors = field.factors
    found = factors.potentials(T)
    lost = np.isfinite(factors.logs()) & ((found == 0) | np.isinf(found))
    for place in np.flatnonzero(lost)[:1]:
        number = np.searchsorted(factors.table_starts, place, "right") - 1
        raise InputError(f"at T = {T:g}, factor {number} is beyond the range of a double")
    return found


def joint(field: Field, T: float) -> Array:
    sizes = field.sizes
    if np.log2(sizes).sum() > math.log2(MOST_ENTRIES) or len(sizes) > 32:
        raise InputError(f"a joint table takes up to 32 variables and {MOST_ENTRIES:,} states")
    logs, axes = np.zeros(sizes), np.indices(sizes.tolist(), sparse=True)
    for scope, table in field.factors.each(field.factors.logs()):
        logs += table[tuple(axes[variable] for variable in scope)]
    for variable, value in field.evidence:
        logs += np.where(axes[variable] == value, 0, -np.inf)
    weights = np.exp((logs - logs.max()) / T)
    return weights / weights.sum()


def write_uai(field: Field, T: float, path: str | os.PathLike[str]) -> None:
    if not is_path(path):
        raise InputError(f"must be the name of a file, not {reprlib.repr(path)}", "path")
    file, text = Path(path).expanduser(), uai.field_text(field.factors, potentials(field, T))
    pack = partial(gzip.compress, mtime=0) if file.suffix.lower() == ".gz" else bytes
    try:
        file.write_bytes(pack(text.encode()))
        if len(field.evidence):
            Path(f"{file}.evid").write_text(uai.evidence_text(field.evidence))
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
