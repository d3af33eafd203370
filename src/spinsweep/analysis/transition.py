"""T_c and the exponent ν, from the crossings of a quantity that does not depend on size at T_c."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np

from spinsweep.analysis.overlap import binder_q
from spinsweep.analysis.protocol import Analysis, Layout, Measurement, Samples
from spinsweep.analysis.reweighting import (
    SHIFTS,
    Estimate,
    interpolated,
    reweighted,
    weber_minnhagen,
)
from spinsweep.analysis.scaling import Scaling, scale, three_sizes
from spinsweep.analysis.thermodynamics import (
    binder_cumulant,
    binder_moments,
    squared_length,
    uniform_structure_factor,
)
from spinsweep.base import status
from spinsweep.base.errors import InputError
from spinsweep.base.model import SPINS, Model
from spinsweep.base.statistics import (
    MIN_BLOCKS,
    jackknife_blocks,
    value_and_error,
    with_and_without,
)
from spinsweep.base.validation import Spelled
from spinsweep.base.variables import Variable, with_error_variables
from spinsweep.sampling.settings import Recipe

if TYPE_CHECKING:
    import xarray as xr

FINE_POINTS = 4000


def size_axis(model: Model) -> str:
    return model.size_parameter if getattr(model, "graph", None) is None else "graph"


def size_of(model: Model) -> int:
    """A graph has no length, so its sites stand in."""
    return getattr(model, model.size_parameter) or model.sites


class Transition(Analysis):
    """T_c and ν, from three or more sizes at several temperatures."""

    name = "transition"
    version = 2
    needs = frozenset({"energy", "magnetization"})
    has_axes = False
    derives = (
        Variable("T_c", "T_c", "the crossing of the largest sizes, corrected for its drift"),
        Variable("exponent_nu", "ν", "from the growth of the slope at T_c, as size^(1/ν)"),
        Variable("transition_status", "status", "ok, or why there is no T_c", "word"),
        Variable("scaling_quantity", "scaling quantity", "what `transition` takes crossings of"),
    )

    quantity: Annotated[
        Literal["auto", "binder", "correlation_length", "binder_q", "helicity"], Spelled
    ] = "auto"
    """What to cross. `auto` takes what separates the sizes best for the model."""

    @classmethod
    def after(cls, model: Model) -> tuple[str, ...]:
        return ("overlap",) if model.disorder and SPINS in model.offers else ()

    def quantity_for(self, model: Model) -> str:
        if self.quantity != "auto":
            return self.quantity
        if model.disorder:
            return "correlation_length" if model.layers and model.symmetric else "binder_q"
        return "helicity" if model.order_parameter == "helicity" else "binder"

    def check(self, models: Sequence[Model], recipe: Recipe) -> None:
        size = size_axis(models[0])
        sizes = {getattr(model, size): size_of(model) for model in models}
        if len(sizes) < 3:
            raise InputError(
                f"this needs at least three values of {size}, to see the crossing drift"
            )
        if len(set(sizes.values())) < len(sizes):
            raise InputError("this needs graphs that all differ in their number of sites")
        if len({model.temperature for model in models}) < 2 or not recipe.equilibrium:
            raise InputError("this needs equilibrium samples at several temperatures")
        for model in models:
            quantity = self.quantity_for(model)
            if not (model.disorder or model.order_parameter):
                raise InputError(
                    f"at {size} = {getattr(model, size)} this model has no order parameter: "
                    "a field removes a ferromagnet's, and an antiferromagnet's sublattices must fit"
                )
            if quantity == "helicity" and "twist" not in model.offers:
                raise InputError(
                    "helicity does not apply: it needs planar spins and periodic boundaries"
                )
            if not _applies(quantity, model):
                raise InputError(
                    f"{quantity} does not apply to this {model.name} model", "quantity"
                )
            if model.disorder and recipe.realizations < MIN_BLOCKS:
                raise InputError(f"a glass needs at least {MIN_BLOCKS} realizations")

    def measure(self, samples: Samples) -> Measurement:
        model, quantity = samples.model, self.quantity_for(samples.model)
        if len(samples["chain"]) < 2:
            return {}
        if model.disorder:
            found = samples.measured["overlap"]
            names = ("q2", "q4") if quantity == "binder_q" else ("q_uniform", "q_wave")
            return {"moments": [found[name] for name in names]} if names[0] in found else {}
        energy = model.sites * samples["energy"]
        spread = energy.std()
        if spread < 1e-9 * model.field_scale:  # frozen, so it says nothing of other temperatures
            return {}
        if quantity == "helicity":
            series = samples["stiffness"], samples["twist"]
        elif quantity == "correlation_length":
            series = uniform_structure_factor(samples), samples["structure_factor"]
        else:
            staggered = "sublattice_magnetization" in model.offers
            order = samples["sublattice_magnetization" if staggered else "magnetization"]
            series = binder_moments(order, model)
        blocks, sums = jackknife_blocks(samples["chain"], MIN_BLOCKS), []
        score = (energy - energy.mean()) / spread
        for shift in SHIFTS:
            weight = np.exp(-shift * score - np.max(-shift * score))
            sums.append([np.bincount(blocks, weight * x, MIN_BLOCKS) for x in (1, *series)])
        return {"sums": np.transpose(sums), "spread": spread, "count": len(energy)}

    def combine(self, summary: "xr.Dataset", layout: Layout) -> dict[str, "xr.DataArray"]:
        import xarray as xr

        dims, first = list(layout.sizes), next(iter(layout.cells.values()))
        along = {size_axis(first), *first.temperature_parameters}
        others = [dim for dim in dims if dim not in along]
        records = defaultdict(list)
        for index, one in layout.measurements:
            records[index[: len(dims)]].append(one)
        families: Any = defaultdict(lambda: defaultdict(list))
        value, error = np.full((2, *layout.sizes.values()), np.nan)
        without_exponent = set()
        for index, found in records.items():
            model, place = layout.cells[index], tuple(index[dims.index(dim)] for dim in others)
            family = families[place]
            if model.order_parameter == "helicity":  # a BKT transition has no ν
                without_exponent.add(place)
            if all(found):
                family[size_of(model)].append(point := self._point(model, found))
                value[index], error[index] = value_and_error(point.own)

        shape = tuple(layout.sizes[dim] for dim in others)
        arrays = {
            v.name: v.filled(shape, status.INVALID) for v in with_error_variables(self.derives[:3])
        }
        for place, family in families.items():
            scaling = asdict(self._scale(family, with_exponent=place not in without_exponent))
            for name, values in arrays.items():
                values[place] = scaling[name.removeprefix("transition_")]
        return {name: xr.DataArray(values, dims=others) for name, values in arrays.items()} | {
            "scaling_quantity": xr.DataArray(value, dims=dims),
            "scaling_quantity_err": xr.DataArray(error, dims=dims),
        }

    def _point(self, model: Model, found: Sequence[Measurement]) -> Estimate:
        quantity, T = self.quantity_for(model), model.temperature or math.nan
        if model.disorder:
            rows = np.array([(1, *one["moments"]) for one in found])[..., None]
            sums = np.array([rows[block::MIN_BLOCKS].sum(axis=0) for block in range(MIN_BLOCKS)])
            betas, count = np.array([1 / T]), len(found)
        else:
            [one] = found
            sums, betas, count = one["sums"], 1 / T + SHIFTS / one["spread"], one["count"]
        weight, *weighted = with_and_without(sums).swapaxes(0, 1)  # each (1 + block, beta)
        with np.errstate(all="ignore"):
            a, b = weighted / weight
            if quantity == "helicity":
                values = a - b * betas
            elif quantity == "correlation_length":
                values = np.sqrt(np.maximum(0, squared_length(a, b, model.layers))) / model.layers
            else:
                values = (binder_q if model.disorder else binder_cumulant)(a, b)
        return Estimate(quantity, T, betas, values, count)

    def _scale(self, family: dict[float, list[Estimate]], with_exponent: bool) -> Scaling:
        usable = {
            size: [p for p in points if np.isfinite(p.values).all()]
            for size, points in family.items()
        }
        usable = {
            size: sorted(points, key=lambda p: p.T) for size, points in usable.items() if points
        }
        if len(usable) < 3:
            return Scaling(status.TOO_FEW_SIZES)
        sizes, quantity = three_sizes(list(usable)), next(iter(usable.values()))[0].quantity
        low, high = max(usable[s][0].T for s in sizes), min(usable[s][-1].T for s in sizes)
        if not low < high:
            return Scaling(status.NOT_BRACKETED)
        T = np.linspace(low, high, FINE_POINTS)
        curves = [
            (interpolated if len(usable[s][0].betas) == 1 else reweighted)(T, s, usable[s])
            for s in sizes
        ]
        if not all(curve.trusted.any() for curve in curves):
            return Scaling(status.TOO_COARSE)
        if quantity == "helicity":
            curves = [weber_minnhagen(T, curve, sizes[-1]) for curve in curves]
        return scale(T, curves, with_exponent and quantity != "helicity")

    @classmethod
    def seconds(cls, model: Model, samples: int, variants: Sequence[Analysis]) -> float:
        return 1e-5 if model.disorder else 2e-3 + 1e-6 * samples


def _applies(quantity: str, model: Model) -> bool:
    if model.disorder:
        on_lattice = quantity == "correlation_length" and bool(model.layers) and model.symmetric
        return SPINS in model.offers and (quantity == "binder_q" or on_lattice)
    needed = {
        "binder": "magnetization",
        "correlation_length": "structure_factor",
        "helicity": "twist",
    }
    return needed.get(quantity) in model.offers
