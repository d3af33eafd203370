"""Glasses with Gaussian couplings against dwave-samplers and peapods. Times are per update."""

import warnings
from collections.abc import Iterator

import numpy as np
import peapods
from dwave.samplers import SimulatedAnnealingSampler
from harness import Row, best_of_three

import spinsweep as ss

# These runs are timed, and too short for equilibrium; `make test` checks that.
warnings.filterwarnings("ignore", "these samples are")


def sk(size: int, sweeps: int, peer_chains: int, slack: float, target: float) -> Row:
    """Ours is right if it gets as low as the peer, up to this share of the energy."""
    model = ss.SK(N=size)
    arrays = model.instance().arrays()
    couplings = dict(zip(map(tuple, arrays["bonds"][1].tolist()), -arrays["J"][1], strict=True))
    ours, found = best_of_three(lambda: ss.ground_state(model, sweeps=sweeps, chains=64))
    sampler = SimulatedAnnealingSampler()
    theirs, peer = best_of_three(
        lambda: sampler.sample_ising(
            {}, couplings, num_reads=peer_chains, num_sweeps=sweeps, seed=1
        )
    )
    right = bool(found.ground_energy * size <= peer.first.energy * (1 - slack) + 1e-6)
    each = 1e9 / (sweeps * size)
    ours, theirs = ours * each / 64, theirs * each / peer_chains
    return Row(f"SK annealing, N = {size}", "dwave-samplers", "ns", ours, theirs, target, right)


def tempering() -> Row:
    model, sweeps = ss.Ising(L=5, lattice="cubic", couplings="gaussian"), 1000
    ladder, settings = np.linspace(0.9, 2, 12), {"chains": 4, "samples": 4, "burn_in": sweeps}
    ours, drawn = best_of_three(
        lambda: ss.sample(
            model, protocol="tempering", temperatures=ladder, realizations=192, **settings
        )
    )

    def peer_run() -> peapods.Ising:
        peer = peapods.Ising((5,) * 3, "gaussian", ladder, n_replicas=4, n_disorder=8)
        peer.sample(sweeps, pt_interval=10, warmup_ratio=0.9)
        return peer

    theirs, peer = best_of_three(peer_run)
    energy = drawn.energy.mean("sample")
    gaps = np.abs(np.abs(energy.mean("realization")) - np.abs(peer.energies_avg))
    right = bool((gaps < 4 * energy.std("realization") / 8**0.5).all())
    each = 1e9 / (sweeps * model.sites * 4 * 12)
    name = "Tempering, cubic Gaussian, L = 5, 192 realizations × 4 replicas × 12 T"
    return Row(name, "peapods", "ns", ours * each / 192, theirs * each / 8, 2, right)


def annealing() -> Iterator[Row]:
    yield sk(256, 2000, 64, 0, 25)
    yield sk(500, 1000, 64, 0.002, 2)
    yield tempering()
