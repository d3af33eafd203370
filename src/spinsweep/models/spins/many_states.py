"""What the models with more than two states per site share."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from spinsweep.base import variables
from spinsweep.base.arrays import Array
from spinsweep.base.model import SPINS
from spinsweep.base.validation import Integer
from spinsweep.models.spins.lattice_model import LatticeModel

SLAB = 2**22  # values that are encoded at once


class VectorModel(LatticeModel):
    """Its `magnetization` is an order parameter, which is never negative."""

    version = 3
    other_analyses: ClassVar[tuple[str, ...]] = ("energy_histogram", "transition", "ground_state")

    @property
    def observables(self) -> tuple[variables.Variable, ...]:
        found = [*super().observables, variables.aligned_magnetization]
        if variables.structure_factor in found:
            found.append(variables.uniform_structure_factor)
        return tuple(found)

    @property
    def offers(self) -> set[str]:
        return super().offers - {SPINS}

    @property
    def planar_observables(self) -> tuple[variables.Variable, ...]:
        geometry, found = self.geometry, []
        if geometry and geometry.periodic and self.symmetric:
            found += [variables.stiffness, variables.twist]
        if geometry and geometry.cell.plaquettes:
            found.append(variables.vortex_density)
        return tuple(found)


class DiscreteModel(VectorModel):
    methods = ("metropolis", "heat_bath", "hybrid", "swendsen_wang", "wolff")
    usual_analyses: ClassVar[tuple[str, ...]] = ("thermodynamics", "hamming", "bid")
    storage = "one byte per site"

    q: Annotated[Integer, Field(ge=2, le=256)]
    """The number of states of a site."""

    @abstractmethod
    def relabel(self, states: Array, majority: Array) -> Array:
        """Each row under a symmetry that takes its majority to 0."""

    @property
    def alphabet(self) -> tuple[int, ...]:
        return tuple(range(self.q))

    @property
    def state_bytes(self) -> int:
        return self.sites

    @property
    def bit_count(self) -> int:
        return self.sites * (self.q - 1).bit_length()

    def decode(self, stored: Array) -> Array:
        # Signed, so that differences and products of states do not wrap around.
        return stored.astype(np.int16)

    def as_bits(self, stored: Array) -> Array:
        rows = max(1, SLAB // self.sites)
        slabs = (stored[first : first + rows] for first in range(0, len(stored), rows))
        return np.concatenate([np.packbits(self._digits(slab), axis=1) for slab in slabs])

    def _digits(self, states: Array) -> Array:
        counts = np.array([np.bincount(row, minlength=self.q) for row in states])
        relabeled = self.relabel(states, counts.argmax(axis=1).astype(np.uint8)[:, None])
        planes = [relabeled & np.uint8(1 << bit) != 0 for bit in range((self.q - 1).bit_length())]
        return np.concatenate(planes[::-1], axis=1)

    def bits(self, states: Any) -> Array:
        """States (sample, site) as the booleans whose Hamming distances give the BID."""
        return self._digits(self.checked_states(states).reshape(-1, self.sites).astype(np.uint8))
