"""Minibatch gradient ascent with momentum and weight decay, on centered units.

Measuring each unit from its mean keeps the weights from doing the biases' work, which makes
learning far steadier. The parameters themselves stay those of 0/1 units.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from spinsweep.base.arrays import Array, ceil_div
from spinsweep.kernels import steps
from spinsweep.kernels.steps import OFFSET, PULL
from spinsweep.learn.divergence import Diverged
from spinsweep.learn.padded import Outer, width, zeros
from spinsweep.learn.settings import Descent

TRACKING = 0.05  # the share of an offset that one batch replaces
LARGEST_WEIGHT = 100  # a field of 17 already decides a unit, as far as float32 can tell


class Ascent:
    """Link number k, a pair of layers, has weights[k]. A layer may be linked with itself."""

    def __init__(
        self,
        weights: Sequence[Array],
        biases: Sequence[Array],
        links: Sequence[tuple[int, int]],
        settings: Descent,
        rows: int,
    ) -> None:
        self.weights, self.biases, self.links, self._settings = weights, biases, links, settings
        self.velocities = [zeros(*matrix.shape) for matrix in weights]
        self.gradients = [zeros(*matrix.shape) for matrix in weights]
        self.sides = [zeros(4, bias.shape[1]) for bias in biases]
        self._batches = ceil_div(rows, settings.batch_size)
        self._rows, self._step = rows, 0
        self._outers: dict[tuple[int, int], Outer] = {}

    def batches(self, epoch: int, rng: np.random.Generator) -> Iterator[Array]:
        """Row numbers, in batches of nearly equal size. Each is to be followed by `climb`."""
        order, end = rng.permutation(self._rows), 0
        size, longer = divmod(self._rows, self._batches)
        for number in range(self._batches):
            self._step = epoch * self._batches + number
            start, end = end, end + size + (number < longer)
            yield order[start:end]

    def track(self, layer: int, activities: Array) -> None:
        steps.track(activities, max(TRACKING, 1 / (self._step + 1)), self.sides[layer])

    def add_bias_gradient(self, layer: int, activities: Array, factor: float = 1.0) -> None:
        steps.pull(activities, factor, self.sides[layer])

    def add_gradient(self, link: int, parts: Sequence[tuple[Array, Array, float]]) -> None:
        """Add Σ factor × lowerᵀ upper."""
        rows = width(sum(len(part[0]) for part in parts))
        if (link, rows) not in self._outers:
            self._outers[link, rows] = Outer(self.gradients[link], rows)
        self._outers[link, rows].add(parts)

    def climb(self, centered_above: bool = True) -> None:
        """Follow the gradients that were added."""
        settings, sides = self._settings, self.sides
        # A long, slow end lets the chains catch up, so that the modes get their right weights.
        rate = settings.learning_rate * (1 - self._step / (settings.epochs * self._batches)) ** 2
        shifted = 1.0
        for link, (below, above) in enumerate(self.links):
            lower, upper = sides[below], sides[above]
            if below == above:  # so that the centered gradient of a unit with itself is 0
                np.fill_diagonal(self.gradients[link], 2 * (lower[OFFSET] * lower[PULL]))
                shifted = 0.5  # both ends of each link report to this one side
            steps.step_weights(
                self.weights[link], self.velocities[link], self.gradients[link], lower, upper,
                float(centered_above), rate, settings.momentum, settings.weight_decay,
            )  # fmt: skip
        for bias, side in zip(self.biases, sides, strict=True):
            steps.step_biases(bias, side, shifted, rate, settings.momentum)

    def check(self, when: str) -> None:
        largest = np.max([[matrix.max(), -matrix.min()] for matrix in self.weights])
        if not largest <= LARGEST_WEIGHT:
            raise Diverged(f"a weight reached {largest:.3g} in {when}")
