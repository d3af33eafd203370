"""What is left of Ising once the sign of M is given."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field

from spinsweep.analysis import patches
from spinsweep.analysis.densities import bin_centers, binned_density
from spinsweep.analysis.protocol import Analysis, Measurement, Samples, with_errors
from spinsweep.analysis.tilting import FEWEST, Tilting
from spinsweep.base import status
from spinsweep.base.arrays import Array
from spinsweep.base.errors import InputError
from spinsweep.base.model import SPINS, Model
from spinsweep.base.statistics import MIN_BLOCKS, jackknife_blocks, value_and_error
from spinsweep.base.validation import Integer, OrAuto, Positive
from spinsweep.base.variables import Variable
from spinsweep.models.spins.lattice_model import LatticeModel
from spinsweep.sampling.settings import Recipe

BINS = 81
ALONG = ("distance",)
INFORMATIONS = "patch_information", "conditioned_information"


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or np.ndim(value) > 0


Tilts = Annotated[
    list[Annotated[Positive, Field(ge=1e-6)]],
    BeforeValidator(lambda value: list(value) if _is_list(value) else [value]),
    AfterValidator(lambda values: sorted(set(values))),
]


class Conditioning(Analysis):
    """Ising given M > 0, beside Ising tilted by exp(M / nu)."""

    name = "conditioning"
    version = 3
    needs = frozenset({SPINS, "magnetization"})
    whole_lists = ("nu",)
    has_axes = False
    headline = ("tilt_kl_min", "max_entropy_nu")
    provides = (
        Variable("tilt_kl_min", "least KL", "tilt_kl at max_entropy_nu, which is its minimum"),
        Variable(
            "max_entropy_nu",
            "maximum-entropy ν",
            "the nu at which the tilted mean of M equals the conditioned one",
        ),
        Variable("tilt_status", "status", "ok, or dominated at that nu or a given one", "word"),
        Variable(
            "tilt_kl",
            "KL(conditioned ‖ tilted)",
            "-ln P(M > 0) - E[M | M > 0] / nu + ln E[exp(M / nu)]",
            dims=("nu",),
        ),
        Variable(
            "tilt_samples",
            "effective samples",
            f"(Σ w²)² / Σ w⁴ of the tilt's weights; below {FEWEST}, tilt_kl is NaN",
            "number",
            ("nu",),
        ),
        Variable(
            "magnetization_density",
            "P(m)",
            "the probability density of m = M / N",
            dims=("magnetization_bin",),
        ),
        Variable(
            "patch_information",
            "mutual information",
            "of two patches, in nats, corrected for sampling bias",
            dims=ALONG,
        ),
        Variable(
            "conditioned_information",
            "mutual information given the sign",
            "patch_information, given M > 0",
            dims=ALONG,
        ),
        Variable(
            "information_status",
            "status",
            "ok, or undersampled if an information is NaN for lack of samples",
            "word",
        ),
        Variable(
            "conditioned_correlation",
            "conditioned correlation",
            "<s s> of two sites, given M > 0",
            dims=ALONG,
        ),
        Variable(
            "tilted_correlation",
            "tilted correlation",
            "<s s> of two sites, tilted with max_entropy_nu",
            dims=ALONG,
        ),
    )

    nu: Annotated[Tilts | None, OrAuto] = None
    """The values of nu for tilt_kl. The default has two to an octave, from 1 to 16 N."""
    patch: Annotated[Integer, Field(ge=1, le=3)] = 2
    """The sites along the side of a patch."""

    def check(self, models: Sequence[Model], recipe: Recipe) -> None:
        if not all(model.symmetric for model in models):
            raise InputError("this needs both signs of M to be equally likely: no field, no sign")
        if not recipe.equilibrium:
            raise InputError("this needs equilibrium samples")

    def _tilts(self, sites: int) -> Array:
        steps = range(1 + math.ceil(2 * math.log2(16 * sites)))
        return np.array(self.nu or [round(2 ** (step / 2), 2) for step in steps])

    def _distances(self, model: Model) -> Array:
        if isinstance(model, LatticeModel) and model.layers:
            return patches.distances(model, self.patch)
        return np.empty(0, int)

    def coordinates(self, models: Sequence[Model]) -> dict[str, Array]:
        return {
            "nu": self._tilts(max(model.sites for model in models)),
            "magnetization_bin": bin_centers(BINS),
            "distance": max([np.array([1]), *map(self._distances, models)], key=len),
        }

    def measure(self, samples: Samples) -> Measurement:
        sites, blocks = samples.model.sites, jackknife_blocks(samples["chain"], MIN_BLOCKS)
        spin_sums, tilts = np.rint(samples["magnetization"] * sites), self._tilts(sites)
        if np.count_nonzero(spin_sums) < MIN_BLOCKS:
            return dict.fromkeys(["tilt_status", "information_status"], status.TOO_FEW_SAMPLES)
        with np.errstate(all="ignore"):
            tilting = Tilting(spin_sums, blocks, sites)
            effective = np.array([tilting.effective_samples(nu) for nu in tilts])
            kl = np.stack([tilting.divergence(nu) for nu in tilts], axis=1)
            best = tilting.matching_nu()
            if np.isnan(best).any() or tilting.effective_samples(best[0]) < FEWEST:
                best[:] = np.nan
            density = binned_density(tilting.levels / sites, tilting.shares, sites, BINS)
            found = {
                "tilt_kl": value_and_error(np.where(effective >= FEWEST, kl, np.nan)),
                "tilt_kl_min": value_and_error(tilting.divergence(best)),
                "max_entropy_nu": value_and_error(best),
                "magnetization_density": value_and_error((density + density[:, ::-1]) / 2),
            }
            tilted = tilting.weights(best)[:, tilting.level_of]
            found |= self._along_distance(samples, blocks, spin_sums, tilted)
        dominated = np.isnan(best[0]) or (self.nu and effective.min() < FEWEST)
        apart = self._distances(samples.model) >= self.patch
        lacking = apart.any() and any(np.isnan(found[n][0][apart]).any() for n in INFORMATIONS)
        return with_errors(found) | {
            "tilt_samples": effective,
            "tilt_status": status.DOMINATED if dominated else status.OK,
            "information_status": status.UNDERSAMPLED if lacking else status.OK,
        }

    def _along_distance(
        self, samples: Samples, blocks: Array, spin_sums: Array, tilted: Array
    ) -> dict[str, Any]:
        from spinsweep.kernels.patches import count_patch_pairs

        model, count, rows = samples.model, blocks.max() + 1, []
        if not isinstance(model, LatticeModel) or not len(self._distances(model)):
            return {}
        codes = patches.Patches(model, self.patch, samples["state"])
        kept = np.arange(-1, count)[:, None] != blocks
        weights = kept * (spin_sums != 0), kept * tilted
        signed_blocks = (np.sign(spin_sums).astype(int) + 1) * count + blocks
        for distance in self._distances(model).tolist():
            left, right = codes.pairs(distance)
            counts = np.zeros((3 * count, codes.states, codes.states), np.int64)
            products = 1 - 2 * count_patch_pairs(left, right, signed_blocks, counts) / left.shape[1]
            negative, balanced, positive = np.split(counts, 3)
            given = positive + negative[:, ::-1, ::-1]
            information = [(np.nan, np.nan)] * 2  # of patches that overlap
            if distance >= self.patch:
                information = [
                    patches.mutual_information(given + balanced, mirrored=True),
                    patches.mutual_information(given),
                ]
            means = [value_and_error((w * products).sum(axis=1) / w.sum(axis=1)) for w in weights]
            rows.append([*information, *means])
            samples.tick(2e-9 * left.size)
        names = [variable.name for variable in self.provides if variable.dims == ALONG]
        return dict(zip(names, np.array(rows).transpose(1, 2, 0), strict=True))

    @classmethod
    def seconds(cls, model: Model, samples: int, variants: Sequence[Any]) -> float:
        places = min(model.sites, patches.PLACES)
        return 0.02 + len(variants[0]._distances(model)) * (1e-3 + 2e-9 * samples * places)

    @classmethod
    def memory(cls, model: Model, samples: int) -> float:
        return samples * (model.state_bytes + 1000.0 + 12 * min(model.sites, 2 * patches.PLACES))
