"""The answers of `MRF` in Python, from checked options to Datasets."""

import math
from typing import Annotated, Any, Literal

import numpy as np
import xarray as xr

from spinsweep.base import status, variables
from spinsweep.base.errors import InputError
from spinsweep.base.machine import require_memory
from spinsweep.base.progress import Progress
from spinsweep.base.validation import Count, OrAuto, Positive, Seeded, Spelled
from spinsweep.models.mrf import MRF, elimination, log_z, marginal


class _Query(Seeded):
    method: Annotated[Annotated[Literal["exact", "anneal"], Spelled] | None, OrAuto] = None
    memory: Positive = elimination.MEMORY
    sweeps: Count | None = None
    max_steps: Count | None = None


def exact(model: MRF, memory: float) -> xr.Dataset:
    way_out = "raise memory, or use sample and log_z, which anneals"
    elimination.require_room(model.field, _Query(memory=memory).memory, way_out)
    require_memory(8.0 * model.sites * model.field.sizes.max(), "the table of marginals")
    found, total = elimination.marginals(model.field, model.T)
    return xr.Dataset(
        {"marginal": (marginal.dims, found, marginal.attrs), "log_z": ((), total, log_z.attrs)},
        {dim: np.arange(size) for dim, size in zip(marginal.dims, found.shape, strict=True)},
        {"induced_width": model.field.order.width},
    )


def log_total(model: MRF, options: dict[str, Any]) -> xr.Dataset:
    from spinsweep.models.mrf import importance

    query, field = _Query(**options), model.field
    if exact := model.eliminates(query.method, query.memory):
        value, error = elimination.eliminate(field, model.T).log_total, 0.0
    else:
        seconds = importance.usual_steps(field) * importance.step_seconds(field)
        steps, key = query.max_steps or importance.MOST_STEPS, [model.identity(), query.seed]
        with Progress("annealing", seconds) as progress:
            value, error = importance.annealed_log_z(field, model.T, steps, key, progress.advance)
    word = status.DOMINATED if math.isnan(value) else status.OK
    found = {log_z: value, log_z.error: error, variables.status: word}
    return xr.Dataset(
        {v.name: ((), x, v.attrs) for v, x in found.items()},
        attrs={"method": "exact" if exact else "anneal"},
    )


def most_probable(model: MRF, options: dict[str, Any]) -> xr.Dataset:
    from spinsweep.sampling.annealing import Annealing

    query, word = _Query(**options), status.OK
    if exact := model.eliminates(query.method, query.memory):
        state = elimination.most_probable(model.field)
    else:
        annealing = Annealing(model, query.sweeps, None)
        with Progress("annealing", annealing.seconds()) as progress:
            energies, stored = annealing.run(query.seed, 0, progress.advance)
        if np.isinf(energies).all():
            raise InputError("annealing found no possible state; check the zeros and evidence")
        state = model.decode(stored[energies.argmin()])
        hits = np.isclose(energies, energies.min(), 0, 1e-10 * model.field_scale * model.sites)
        word = status.OK if hits.sum() > 1 else status.RARE
    return xr.Dataset(
        {
            "state": ("site", state.astype(np.int16), variables.state.attrs),
            "energy": ((), model.hamiltonian(state) / model.sites, variables.energy.attrs),
            "status": ((), word, variables.status.attrs),
        },
        attrs={"method": "exact" if exact else "anneal"},
    )
