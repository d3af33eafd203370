"""Local moves of a few chains on a large lattice, which is cut into one strip per lane.

A lane holds its strip between copies of the two layers that touch it. Half of each strip moves at
a time, so that the copy that it reads stays true.
"""

import numpy as np

from spinsweep.base.arrays import FLOAT_LANES, Array
from spinsweep.base.lattices import Lattice
from spinsweep.base.model import Chains
from spinsweep.models.spins.chains import TileChains
from spinsweep.models.spins.kinds import Kind, Local


class StripChains(Chains):
    def __init__(
        self,
        kind: Kind,
        local: Local,
        lattice: Lattice,
        strips: int,
        states: Array,
        rng: np.random.Generator,
    ) -> None:
        grid = local.grid
        assert grid
        self._kind, self._periodic, self._strips = kind, lattice.periodic, strips
        self._count, self._layer = len(states), lattice.sites // lattice.length
        layer, own = self._layer, lattice.sites // strips
        # The second strip has neighbors on both sides, whatever the boundary.
        first, rows = own - layer, own + 2 * layer
        others = np.minimum(grid.others[first : first + rows] - np.uint32(first), np.uint32(rows))
        order = local.order[(local.order >= own) & (local.order < 2 * own)] - np.uint32(first)
        strip = local._replace(grid=grid._replace(others=others))
        early = order < layer * (1 + own // layer // 2)
        self._halves = [kind.sweep(strip._replace(order=order[half])) for half in (early, ~early)]
        blank = np.zeros((FLOAT_LANES, rows), kind.dtype)
        self._lanes = TileChains(kind, others.size, self._halves[0], blank, rng)
        self.stride, self._edges = self._lanes.stride, (layer + own, rows)
        self.load(states)

    def _copy_edges(self) -> None:
        layer, (end, rows) = self._layer, self._edges
        tile = self._lanes.tiles[0]
        tile = tile.reshape(*tile.shape[:2], self._strips, -1)
        tile[:layer] = np.roll(tile[end - layer : end], 1, axis=2)
        tile[end:rows] = np.roll(tile[layer : 2 * layer], -1, axis=2)
        if not self._periodic:
            tile[:layer, :, 0] = tile[end:rows, :, -1] = self._kind.ghost[:, None]

    def advance(self, sweeps: int) -> None:
        for _ in range(sweeps):
            self._copy_edges()
            self._lanes.advance(1)
            self._copy_edges()
            self._lanes.apply(self._halves[1])

    def states(self) -> Array:
        lanes = self._lanes.states().T[self._layer : self._edges[0]]
        # All chains of a site as one item, which NumPy moves many times faster.
        by_site = lanes.view(f"V{lanes[0].nbytes // self._strips}").T.copy()
        return by_site.reshape(-1, 1).view(lanes.dtype)[:, : self._count].T

    def load(self, states: Array) -> None:
        own = states.reshape(self._count, self._strips, -1).swapaxes(0, 1)
        room = (0, 0), (0, FLOAT_LANES // self._strips - self._count), (self._layer, self._layer)
        self._lanes.load(np.pad(own, room).reshape(FLOAT_LANES, -1))
