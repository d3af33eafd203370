"""The answers of `NK` and `NKCS` in Python, from checked input to Datasets."""

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from spinsweep.base import variables
from spinsweep.base.arrays import Array
from spinsweep.base.binary import low_value
from spinsweep.base.data import read_array
from spinsweep.base.errors import InputError, at
from spinsweep.base.keys import stream
from spinsweep.base.machine import require_memory
from spinsweep.base.progress import Progress
from spinsweep.base.validation import Count, NonNegative, Seeded
from spinsweep.kernels.landscapes import fitness_along
from spinsweep.models.nk import NK, NKCS, structure
from spinsweep.models.nk.chains import Walks
from spinsweep.models.nk.genomes import Genomes
from spinsweep.models.nk.instance import Landscapes, Wired


class _Asked(Seeded):
    realization: NonNegative = 0
    starts: Count = 1
    generations: NonNegative = 0


def _checked(seed: int, realization: int) -> tuple[int, int]:
    asked = _Asked(seed=seed, realization=realization)
    return asked.seed, asked.realization


def _genotypes(model: Genomes, given: ArrayLike, name: str) -> Array:
    with at(name):
        values = read_array(given)
        if values.shape[-1:] != (model.sites,) or not values.size:
            raise InputError(f"must end in an axis of {model.sites} genes, not {values.shape}")
        low_value(values)
    return (values > 0).astype(np.uint8, order="C")


def _starts(
    land: Wired, given: ArrayLike, seed: int, realization: int
) -> tuple[Array, np.random.Generator]:
    model = land.model
    rng = stream("trajectories", model.identity_at_any_temperature(), *_checked(seed, realization))
    if not isinstance(given, int | float | np.number):
        return _genotypes(model, given, "starts").reshape(-1, model.sites), rng
    count = _Asked(starts=given).starts
    require_memory(model.cost("", count).memory, f"{count:,} walks")
    return land.start("random", np.arange(count), rng), rng


def fitness(model: NK | NKCS, genotypes: ArrayLike, seed: int, realization: int) -> Array:
    values = _genotypes(model, genotypes, "genotypes")
    found = model.instance(*_checked(seed, realization)).fitness(values.reshape(-1, model.sites))
    return found.reshape(*values.shape[:-1], -1)


def walks(model: NK, given: ArrayLike, seed: int, realization: int) -> xr.Dataset:
    land, longest = model.instance(*_checked(seed, realization)), 0
    for _ in range(2):  # the first run finds the room that the paths of the second need
        starts, rng = _starts(land, given, seed, realization)
        require_memory(20.0 * len(starts) * longest, "these trajectories")
        chains, cost = Walks(model, land.wiring, starts, rng, longest), model.walk_cost(len(starts))
        with Progress("walks", cost.sweep_seconds * cost.tau) as progress:
            chains.run(2**62, progress.advance, cost.sweep_seconds)
        longest = int(chains.lengths.max())
    genes = np.pad(chains.paths, ((0, 0), (1, 0)), constant_values=-1)
    along = fitness_along(land.wiring, starts, chains.paths)
    return xr.Dataset(
        {
            "start": (("sample", "site"), starts.view(np.int8)),
            "state": (("sample", "site"), chains.states().view(np.int8), variables.state.attrs),
            "walk_length": ("sample", chains.lengths, variables.walk_length.attrs),
            "fitness": (("sample", "step"), along, variables.fitness.attrs),
            "gene": (("sample", "step"), genes, {"description": "mutated in this step, or -1"}),
        },
        {"step": np.arange(longest + 1)},
    )


def coevolve(
    model: NKCS, given: ArrayLike, generations: int, seed: int, realization: int
) -> xr.Dataset:
    generations = _Asked(generations=generations).generations
    land = model.instance(*_checked(seed, realization))
    starts, rng = _starts(land, given, seed, realization)
    require_memory(generations * (16.0 * len(starts) * model.species + 200), "these trajectories")
    chains, times = land.chains("", 0, starts, rng), np.arange(generations + 1)
    with Progress("coevolution", generations * model.cost("", len(starts)).sweep_seconds) as bar:
        trace = chains.trace(times, bar.advance)
    ends = chains.outcomes()
    return xr.Dataset(
        {
            "state": (("sample", "site"), chains.states().view(np.int8), variables.state.attrs),
            "fitness": (("sample", "time", "member"), trace, variables.fitness.attrs),
            **{
                v.name: ("sample", ends[v.name], v.attrs)
                for v in (variables.nash_time, variables.walk_length)
            },
        },
        {"time": times, "member": np.arange(model.species)},
    )


def _survey(land: Landscapes, otherwise: str) -> tuple[int, Array]:
    if land.model.genes > structure.MOST_ENUMERATED:
        raise InputError(f"enumeration ends at {structure.MOST_ENUMERATED} genes{otherwise}", "N")
    with Progress("enumerating", structure.survey_seconds(land.model)) as progress:
        return structure.survey(land, progress.advance)


def local_optima(model: NK, seed: int, realization: int) -> int:
    return _survey(model.instance(*_checked(seed, realization)), "")[0]


def global_optimum(model: NK, seed: int, realization: int) -> xr.Dataset:
    land, work = model.instance(*_checked(seed, realization)), structure.ring_work(model)
    if work <= min(structure.MOST_RING_WORK, 2 ** (model.genes + 2)):
        with Progress("searching", 1e-9 * work) as progress:
            best = structure.best_on_ring(land, progress.advance)
    else:
        rest = ", and dynamic programming needs adjacent neighbors and N 4^K ≤ 2^34"
        best = _survey(land, rest)[1]
    return xr.Dataset(
        {
            "state": ("site", best.astype(np.int8), variables.state.attrs),
            "fitness": ((), land.fitness(best[None])[0, 0], variables.fitness.attrs),
        }
    )


def correlation(model: NK, seed: int, realization: int) -> xr.Dataset:
    land = model.instance(*_checked(seed, realization))
    rng = stream("correlation", model.disorder, *_checked(seed, realization))
    with Progress("correlation", structure.correlation_seconds(model)) as progress:
        found = structure.correlation(land, rng, progress.advance)
    shown = variables.fitness_correlation, variables.fitness_correlation.error
    return xr.Dataset(
        {v.name: (v.dims, values, v.attrs) for v, values in zip(shown, found, strict=True)},
        {"distance": np.arange(model.genes + 1)},
    )


def walsh(model: NK, seed: int, realization: int) -> xr.Dataset:
    land = model.instance(*_checked(seed, realization))
    found = structure.walsh(land)
    genes = land.wiring.members[0].view(np.int32)[found.contribution]
    for slot, column in enumerate(genes.T):
        column[found.subset >> slot & 1 == 0] = -1
    genes = np.sort(genes.view(np.uint32), axis=1).view(np.int32)  # -1 goes last
    order, spectrum = np.lexsort([*genes.T[::-1], found.orders]), variables.walsh_spectrum
    return xr.Dataset(
        {
            "coupling": ("term", found.couplings[order]),
            "genes": (("term", "slot"), genes[order], {"description": "ascending, then -1"}),
            spectrum.name: (spectrum.dims, found.spectrum, spectrum.attrs),
        },
        {"order": 1 + np.arange(model.width)},
    )
