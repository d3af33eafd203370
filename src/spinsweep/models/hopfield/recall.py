"""Recall from a user's cues, and where it ended."""

import itertools
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from spinsweep.base.arrays import Array
from spinsweep.base.binary import in_alphabet, low_value
from spinsweep.base.data import read_array
from spinsweep.base.errors import InputError, at
from spinsweep.base.keys import stream
from spinsweep.base.progress import Progress
from spinsweep.base.validation import NonNegative, Validated
from spinsweep.base.variables import RETRIEVED
from spinsweep.kernels.hopfield import MOVING, TWO_CYCLE
from spinsweep.models.hopfield.inputs import binary_array
from spinsweep.models.hopfield.instance import HopfieldChains, HopfieldInstance

if TYPE_CHECKING:
    import xarray as xr

    from spinsweep.models.hopfield import Hopfield

MIXTURE_CANDIDATES = 7


def as_spins(model: "Hopfield", values: Array, name: str) -> tuple[Array, tuple[int, ...]]:
    """(state, site) rows of ±1, and the shape of the batch that they came in."""
    for shape in model.pattern_shape, (model.sites,):
        if values.shape[-len(shape) :] == shape:
            spins = in_alphabet(values.reshape(-1, model.sites) > 0, -1, np.int8)
            return spins, values.shape[: -len(shape)]
    raise InputError(
        f"the shape {values.shape} does not end in that of a pattern, {model.pattern_shape}", name
    )


class _Options(Validated):
    sweeps: NonNegative | None
    seed: NonNegative


def recall(
    instance: HopfieldInstance, cues: Any, missing: Any, sweeps: int | None, seed: int, trace: bool
) -> Any:
    model, options = instance.model, _Options(sweeps=sweeps, seed=seed)
    if missing is not None:
        with at("cues"):
            cues = read_array(cues)
        unknown = binary_array(missing, "missing")[0] > 0
        if unknown.shape != cues.shape[-unknown.ndim :]:
            raise InputError(
                f"the shape {unknown.shape} does not fit cues of {cues.shape}", "missing"
            )
        unknown = np.broadcast_to(unknown, cues.shape)
        cues = np.where(unknown, np.ones((), cues.dtype), cues)
    values, low = binary_array(cues, "cues")
    if low is None:
        low = -1 if model.patterns is None else low_value(model.patterns.values) or 0
    spins, batch = as_spins(model, values, "cues")
    rng, free = stream("recall", options.seed), None
    if missing is not None:
        free = unknown.reshape(spins.shape)
        pull = instance.network.pull(np.where(free, np.int8(0), spins)) + instance.bias
        guess = np.where(pull == 0, rng.choice([-1, 1], spins.shape), np.sign(pull))
        spins[free] = guess[free]

    chains = HopfieldChains(instance, spins, rng, model.T, model.update == "sync", free)
    usual = model.relax_sweeps if model.T else model.max_sweeps
    left = usual if options.sweeps is None else options.sweeps
    energies = [instance.hamiltonian(spins)] if trace else []
    expected = left if model.T else min(left, model.cost("", len(spins)).tau)
    with Progress("recall", expected) as progress:
        while left and not (options.sweeps is None and chains.at_rest()):
            stride = 1 if trace else min(left, chains.stride + chains.stride % 2)
            chains.advance(stride)
            progress.advance(stride)
            left -= stride
            if trace:
                energies.append(instance.hamiltonian(chains.states()))
    if not model.T and options.sweeps is None:
        chains.advance(left % 2)  # the same half of a two-cycle, with or without a trace
        for ending, words in (TWO_CYCLE, "ended in a two-cycle"), (MOVING, "did not come to rest"):
            if count := np.count_nonzero(chains.endings == ending):
                warnings.warn(f"{count} of {len(spins)} recalls {words}", stacklevel=3)
        if trace and left % 2:
            energies.append(instance.hamiltonian(chains.states()))
    result = in_alphabet(chains.states() > 0, low, values.dtype).reshape(values.shape)
    return (result, np.stack(energies, axis=-1).reshape(*batch, -1)) if trace else result


def classify(instance: HopfieldInstance, states: Any) -> "xr.Dataset":
    import xarray as xr

    model = instance.model
    spins, batch = as_spins(model, binary_array(states, "states")[0], "states")
    overlaps = instance.memories.overlaps(spins) / model.sites
    # Where a pattern and another's inverse are equally near, the pattern is named.
    nearest = (np.abs(overlaps) + 1e-12 * (overlaps > 0)).argmax(axis=1)
    overlap = overlaps[np.arange(len(spins)), nearest]
    following = instance.step(spins)
    moving = (following != spins).any(axis=1) & (model.T == 0)
    cycling = moving & (model.update == "sync") & (instance.step(following) == spins).all(axis=1)

    words = []
    for row, spin in enumerate(spins):
        mixed = _mixture_overlap(instance, spin, overlaps[row]) if abs(overlap[row]) < 1 else 0
        if cycling[row]:
            words.append("two_cycle")
        elif (
            mixed >= RETRIEVED
            and mixed > abs(overlap[row])
            and (mixed == 1 or abs(overlap[row]) < RETRIEVED)
        ):
            words.append("mixture")
        elif abs(overlap[row]) >= RETRIEVED:
            words.append("pattern" if overlap[row] > 0 else "inverse")
        else:
            words.append("unsettled" if moving[row] else "spurious")
    dims = ["state"] if len(batch) == 1 else [f"state_{axis}" for axis in range(len(batch))]
    columns = {"outcome": np.array(words), "pattern": nearest, "overlap": overlap}
    return xr.Dataset({name: (dims, values.reshape(batch)) for name, values in columns.items()})


def _mixture_overlap(instance: HopfieldInstance, spin: Array, overlaps: Array) -> float:
    """With the best majority vote of 3, 5 or 7 of the nearest patterns or their inverses."""
    near = np.argsort(-np.abs(overlaps), kind="stable")[:MIXTURE_CANDIDATES]
    shares = [
        row
        for row in itertools.product((-1, 0, 1), repeat=len(near))
        if np.count_nonzero(row) in (3, 5, 7)
    ]
    if not shares:
        return 0
    # Sites fall into at most 2^7 kinds, by which of these patterns they agree with.
    kinds, counts = np.unique(
        np.packbits(instance.memories.spins(near) == spin, axis=0), return_counts=True
    )
    agreement = 2.0 * np.unpackbits(kinds[None], axis=0, count=len(near)) - 1
    return float((np.sign(np.array(shares) @ agreement) @ counts).max() / len(spin))
