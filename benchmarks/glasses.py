"""Spin glasses against peapods and dwave-samplers. Times are per update."""

import warnings
from collections.abc import Iterator

import numpy as np
import peapods
from harness import Row, best_of_three

import spinsweep as ss

# These runs are timed, and too short for equilibrium; `make test` checks that.
warnings.filterwarnings("ignore", "these samples are")


def lattices() -> Iterator[Row]:
    for couplings, target in ("bimodal", 200), ("gaussian", 25):
        model, sweeps = ss.Ising(L=12, T=1.1, lattice="cubic", couplings=couplings), 2000
        ours, drawn = best_of_three(
            lambda model=model, sweeps=sweeps: ss.sample(
                model, method="metropolis", chains=512, samples=512, burn_in=sweeps
            )
        )
        # The peer gets the same couplings, as an array (x, y, z, axis).
        weights = model.instance().arrays()["J"][1].reshape(3, 12, 12, 12)[::-1]
        same = np.moveaxis(weights, 0, -1).astype(np.float32, order="C")

        def peer_run(same: np.ndarray = same, sweeps: int = sweeps) -> peapods.Ising:
            peer = peapods.Ising((12,) * 3, same, np.array([1.1]), n_replicas=8)
            peer.sample(sweeps, warmup_ratio=0.99)
            return peer

        theirs, peer = best_of_three(peer_run)
        gap = abs(abs(drawn.energy.mean()) - abs(peer.energies_avg[0]))
        right = bool(gap < 4 * drawn.energy.std() / 8**0.5)
        per_chain = 1e9 / (sweeps * model.sites)
        name = f"Metropolis, cubic {couplings}, L = 12, T = 1.1"
        yield Row(
            name, "peapods", "ns", ours * per_chain / 512, theirs * per_chain / 8, target, right
        )
    yield tempering()


def tempering() -> Row:
    model, ladder, sweeps = (
        ss.Ising(L=8, lattice="cubic", couplings="bimodal"),
        np.linspace(1, 2, 16),
        2000,
    )
    settings = {"chains": 2, "samples": 2, "burn_in": sweeps, "swap_every": 10}
    ours, drawn = best_of_three(
        lambda: ss.sample(
            model, protocol="tempering", temperatures=ladder, realizations=256, **settings
        )
    )

    def peer_run() -> peapods.Ising:
        peer = peapods.Ising((8,) * 3, "bimodal", ladder, n_replicas=2, n_disorder=8)
        peer.sample(sweeps, pt_interval=10, warmup_ratio=0.9)
        return peer

    theirs, peer = best_of_three(peer_run)
    energy = drawn.energy.mean("sample")
    gaps = np.abs(np.abs(energy.mean("realization")) - np.abs(peer.energies_avg))
    right = bool((gaps < 4 * energy.std("realization") / 8**0.5).all())
    each = 1e9 / (sweeps * model.sites * 2 * 16)
    name = "Tempering, cubic ±J, L = 8, 256 realizations × 2 replicas × 16 T"
    return Row(name, "peapods", "ns", ours * each / 256, theirs * each / 8, 120, right)
