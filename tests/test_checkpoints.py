"""Work that is interrupted again and again gives the bits of work that is not."""

from contextlib import suppress
from itertools import count

import numpy as np
import pytest

import spinsweep as ss
from spinsweep.base.keeping import CHECKPOINTS, keeping
from spinsweep.models import MODELS
from spinsweep.sampling.ensemble import Batch
from spinsweep.sampling.plan import run_pilot
from spinsweep.sampling.settings import Sampling, make_recipe
from spinsweep.sampling.units import Unit
from spinsweep.store import files
from spinsweep.store.folder import Folder

REGISTERED = [
    (MODELS[name](**MODELS[name].example), {"method": method, "protocol": "equilibrium"})
    for name in MODELS.names()
    if MODELS[name].example
    for method in MODELS[name].methods
]
GLASS = ss.Ising(L=4, T=2, lattice="cubic", couplings="bimodal")
SPECIAL = [
    (GLASS, {"protocol": "tempering", "burn_in": 45}),
    (GLASS.replace(lattice="square"), {"protocol": "tempering", "burn_in": None}),
    (GLASS.replace(couplings="gaussian"), {"method": "wolff"}),
    (ss.Ising(L=5, T=2, J=-1, lattice="triangular"), {"protocol": "anneal"}),
    (ss.Ising(L=9, T=2.3, h=0.01), {"burn_in": None}),
    (ss.Hopfield(N=60, P=20, update="sync"), {"burn_in": None}),
    (ss.Hopfield(N=40, P=4, T=0.9), {"chains": 3}),
    (ss.NK(N=30, K=2), {}),
    (ss.NKCS(N=12, K=2, C=3), {}),
]


class Interrupt(Exception):
    pass


class Sparing:
    """Keeps the last checkpoint that was offered before each interruption."""

    def __init__(self, folder):
        self.has, self.load, self._folder, self.saving = folder.has, folder.load, folder, False

    def save(self, kind, key, record):
        if self.saving:
            self._folder.save(kind, key, record)
            raise Interrupt


def resumed(folder, work):
    """The result after several interruptions, and the moves that all the attempts made."""
    whole, store, made = count(), Sparing(folder), count()
    expected = work(lambda seconds: next(whole))
    total = next(whole)
    for attempt in count():
        ticks, store.saving = count(1), False

        def tick(seconds, ticks=ticks):
            next(made)
            store.saving = next(ticks) > total // 6

        with suppress(Interrupt), keeping(store, "job", interval=0):
            return expected, work(tick), attempt, next(made) - total
    raise AssertionError


@pytest.mark.parametrize(("model", "settings"), REGISTERED + SPECIAL, ids=repr)
def test_resumed_work_has_the_same_bits(tmp_path, model, settings):
    recipe = make_recipe(model, Sampling(**{"samples": 1100, "burn_in": 24, **settings}))
    ladder = [model]
    if recipe.protocol in ("tempering", "anneal"):
        ladder = [model.at_temperature(T) for T in (3, 2.5, 2)]
    batch, pilot = Batch(tuple(ladder), recipe, 1, range(1)), None
    if recipe.burn_in is None:
        pilot, again, _, repeated = resumed(Folder(tmp_path / "p"), lambda t: run_pilot(batch, t))
        assert (repr(again), repeated) == (repr(pilot), 0)
    unit = Unit(batch, recipe.block(0), pilot)
    if not model.temperature:  # these would take one stride
        unit = Unit(batch, recipe.block(0), None)
        instance = batch.instance()
        make = instance.chains

        def slow(*arguments):
            chains = make(*arguments)
            chains.stride = 1
            return chains

        instance.chains = slow
        object.__setattr__(batch, "instance", lambda: instance)
    expected, found, attempts, repeated = resumed(Folder(tmp_path), lambda t: list(unit.draw(t)))
    assert attempts >= 2
    assert repeated == 0
    for (plan, arrays), (other_plan, others) in zip(expected, found, strict=True):
        assert repr(plan) == repr(other_plan)
        np.testing.assert_equal(others, arrays)


def test_a_damaged_checkpoint_is_ignored(tmp_path):
    folder, record = Folder(tmp_path), {"values": [np.arange(50.0), 3, "text", None]}
    folder.save(CHECKPOINTS, "job", record)
    path = folder.stored(CHECKPOINTS, "job")
    whole = path.read_bytes()
    for place in range(0, len(whole), 7):
        for content in (
            whole[:place],
            whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :],
        ):
            path.write_bytes(content)
            if (found := folder.load(CHECKPOINTS, "job")) is not None:
                np.testing.assert_equal(found, record)
    path.write_bytes(whole[:-30])
    with pytest.raises(files.Damaged):
        files.read_large_record(path)
