"""The four machines. scikit-learn reads an estimator's settings from its `__init__`."""

from typing import Any

from spinsweep.base.arrays import Array
from spinsweep.base.validation import Validated
from spinsweep.learn.machine import Machine
from spinsweep.learn.settings import JointTraining, Layers, Method, OptionalUnits, Units

USUAL = JointTraining()


class _AnyUnits(Validated):
    hidden: OptionalUnits
    method: Method


class _OneLayer(Validated):
    hidden: Units
    method: Method


class _ManyLayers(Validated):
    hidden: Layers
    method: Method


class _Plain(Machine):
    def __init__(
        self,
        hidden: Any = 256,
        *,
        epochs: int = USUAL.epochs,
        batch_size: int = USUAL.batch_size,
        learning_rate: float = USUAL.learning_rate,
        momentum: float = USUAL.momentum,
        weight_decay: float = USUAL.weight_decay,
        method: str = USUAL.training,
        k: int = USUAL.k,
        seed: int = 0,
    ) -> None:
        self.hidden, self.epochs, self.batch_size = hidden, epochs, batch_size
        self.learning_rate, self.momentum, self.weight_decay = learning_rate, momentum, weight_decay
        self.method, self.k, self.seed = method, k, seed


class RBM(_Plain):
    """A restricted Boltzmann machine: E = -v W h - b v - c h, with `hidden` units h."""

    kind, _own = "rbm", _OneLayer

    @property
    def components_(self) -> Array:
        """(hidden, visible)"""
        return self._array_named("weights_0").T

    @property
    def intercept_visible_(self) -> Array:
        return self._array_named("bias_0")

    @property
    def intercept_hidden_(self) -> Array:
        return self._array_named("bias_1")


class BoltzmannMachine(_Plain):
    """E = -½ s w s - b s, with every pair of units linked. The visible units come first."""

    kind, _own = "boltzmann", _AnyUnits

    def __init__(
        self,
        hidden: int = 0,
        *,
        epochs: int = USUAL.epochs,
        batch_size: int = USUAL.batch_size,
        learning_rate: float = USUAL.learning_rate,
        momentum: float = USUAL.momentum,
        weight_decay: float = 0.0,
        method: str = USUAL.training,
        k: int = USUAL.k,
        seed: int = 0,
    ) -> None:
        super().__init__(
            hidden, epochs=epochs, batch_size=batch_size, learning_rate=learning_rate,
            momentum=momentum, weight_decay=weight_decay, method=method, k=k, seed=seed,
        )  # fmt: skip

    @property
    def weights_(self) -> Array:
        return self._array_named("weights")

    @property
    def bias_(self) -> Array:
        return self._array_named("bias")


class _Deep(_Plain):
    _own = _ManyLayers

    @property
    def weights_(self) -> list[Array]:
        """(lower, upper), from the visible layer up."""
        return [self._array_named(f"weights_{k}") for k in range(len(self._network.sizes) - 1)]

    @property
    def biases_(self) -> list[Array]:
        return [self._array_named(f"bias_{k}") for k in range(len(self._network.sizes))]


class DBN(_Deep):
    """A deep belief network: a greedy stack of RBMs, with `hidden` such as (500, 200)."""

    kind = "dbn"

    def __init__(
        self,
        hidden: Any = (256, 128),
        *,
        epochs: int = USUAL.epochs,
        batch_size: int = USUAL.batch_size,
        learning_rate: float = USUAL.learning_rate,
        momentum: float = USUAL.momentum,
        weight_decay: float = USUAL.weight_decay,
        method: str = USUAL.training,
        k: int = USUAL.k,
        seed: int = 0,
    ) -> None:
        super().__init__(
            hidden, epochs=epochs, batch_size=batch_size, learning_rate=learning_rate,
            momentum=momentum, weight_decay=weight_decay, method=method, k=k, seed=seed,
        )  # fmt: skip


class DBM(_Deep):
    """A deep Boltzmann machine: pretrained layer by layer, and then trained as a whole."""

    kind, _settings = "dbm", JointTraining

    def __init__(
        self,
        hidden: Any = (256, 128),
        *,
        epochs: int = USUAL.epochs,
        joint_epochs: int = USUAL.joint_epochs,
        batch_size: int = USUAL.batch_size,
        learning_rate: float = USUAL.learning_rate,
        joint_learning_rate: float = USUAL.joint_learning_rate,
        momentum: float = USUAL.momentum,
        weight_decay: float = USUAL.weight_decay,
        method: str = USUAL.training,
        k: int = USUAL.k,
        seed: int = 0,
    ) -> None:
        super().__init__(
            hidden, epochs=epochs, batch_size=batch_size, learning_rate=learning_rate,
            momentum=momentum, weight_decay=weight_decay, method=method, k=k, seed=seed,
        )  # fmt: skip
        self.joint_epochs, self.joint_learning_rate = joint_epochs, joint_learning_rate
