"""The lowest energy that simulated annealing finds."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np

from spinsweep.analysis.protocol import Analysis, Measurement, Samples
from spinsweep.base import status, variables
from spinsweep.base.arrays import Array
from spinsweep.base.errors import InputError
from spinsweep.base.machine import require_memory, usable_cores, workers_that_fit
from spinsweep.base.model import BOLTZMANN, Model
from spinsweep.base.progress import run_threads
from spinsweep.base.validation import Count, OrAuto, Seeded
from spinsweep.base.variables import Variable
from spinsweep.sampling.annealing import Annealing

if TYPE_CHECKING:
    import xarray as xr


class GroundState(Analysis):
    """The lowest energy per site found by simulated annealing. It needs no T."""

    name = "ground_state"
    needs = frozenset({BOLTZMANN})
    reads_samples = False
    provides = (
        Variable("ground_energy", "ground energy per site", "the lowest H / N that was found"),
        Variable("ground_hits", "hits", "the chains that reached that energy", "number"),
        Variable("ground_status", "status", "ok, or rare if a single chain reached it", "word"),
    )

    sweeps: Annotated[Count | None, OrAuto] = None
    """Of each chain, from hot to cold. The default is 10 N, from 1,000 to 20,000."""
    chains: Annotated[Count | None, OrAuto] = None
    """Independent runs. The default is 64, or 512 where they run in the bits of a word."""

    def _annealing(self, model: Model) -> Annealing:
        return Annealing(model, self.sweeps, self.chains)

    def measure(self, samples: Samples) -> Measurement:
        energies, _ = self._annealing(samples.model).run(
            samples.seed, samples.realization, samples.tick
        )
        return {**_lowest(samples.model, energies), "ground_energy_err": 0.0}

    @classmethod
    def seconds(cls, model: Model, samples: int, variants: Sequence[Any]) -> float:
        return sum(variant._annealing(model).seconds() for variant in variants)

    @classmethod
    def memory(cls, model: Model, samples: int) -> float:
        return Annealing(model, None, None).memory()


def _lowest(model: Model, energies: Array) -> Measurement:
    # Angles settle only to a few digits.
    tolerance = (1e-10 if model.alphabet else 1e-5) * model.field_scale * model.sites
    hits = int(np.count_nonzero(energies <= energies.min() + tolerance))
    return {
        "ground_energy": energies.min() / model.sites,
        "ground_hits": hits,
        "ground_status": status.OK if hits > 1 else status.RARE,
    }


class _Draws(Seeded):
    realizations: Count | None


def ground_state(
    model: Model,
    *,
    sweeps: int | None = None,
    chains: int | None = None,
    realizations: int | None = None,
    seed: int = 0,
) -> "xr.Dataset":
    """Anneal from random states, and return `ground_energy` per site and its `ground_hits`.

    `state` and `energy` hold each chain's best, lowest first, so `state[0]` is the ground state
    that was found. `realizations` adds a leading dimension.
    """
    import xarray as xr

    if not isinstance(model, Model) or BOLTZMANN not in model.offers:
        raise InputError(
            "give a model such as SK(N=64), or Ising(graph=matrix) for your own couplings"
        )
    draws = _Draws(seed=seed, realizations=realizations)
    annealing, count = (
        GroundState(sweeps=sweeps, chains=chains)._annealing(model),
        draws.realizations or 1,
    )
    if count > 1 and model.disorder is None:
        raise InputError("this model has no disorder to draw; raise chains instead", "realizations")
    require_memory(
        annealing.memory() + 8.0 * count * annealing.count * model.sites, "this annealing"
    )
    jobs = [partial(annealing.run, draws.seed, k) for k in range(count)]
    workers = workers_that_fit(usable_cores(), annealing.memory())
    found = []
    for energies, stored in run_threads("annealing", jobs, count * annealing.seconds(), workers):
        order = np.argsort(energies, kind="stable")
        best = {"energy": energies[order] / model.sites, "state": model.decode(stored[order])}
        found.append(_lowest(model, energies) | best)

    leading = ("realization",) if draws.realizations else ()
    shapes: dict[Variable, tuple[str, ...]] = dict.fromkeys(GroundState.provides, ())
    shapes |= {variables.energy: ("sample",), variables.state: ("sample", "site")}
    data = {
        v.name: (
            (*leading, *dims),
            np.array([one[v.name] for one in found])[... if leading else 0],
            v.attrs,
        )
        for v, dims in shapes.items()
    }
    return xr.Dataset(
        data, dict.fromkeys(leading, range(count)), {"sweeps": annealing.length, "seed": draws.seed}
    )
