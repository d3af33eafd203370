"""Ising samplers against mcising."""

from collections.abc import Iterator

import numpy as np
from harness import Row, best_of_three
from mcising._core import IsingSimulation

import spinsweep as ss

T_C = 2.269185314213022


def peer_rate(model: ss.Ising, method: str, sweeps: int) -> tuple[float, IsingSimulation]:
    """Nanoseconds per attempted update, site or flipped spin."""
    simulation = IsingSimulation(model.L, 1, 0, 0, model.h, 1, method, model.lattice)
    seconds, (_, attempted, _) = best_of_three(
        lambda: simulation.sweep(sweeps, temperature=model.T)
    )
    return 1e9 * seconds / attempted, simulation


def is_right(model: ss.Ising, energies: np.ndarray, peer: IsingSimulation) -> bool:
    """Against Kaufman's energy where it applies, and against the peer's elsewhere."""
    reference, variance = model.exact().get("energy"), energies.var() / len(energies)
    if reference is None:
        theirs = []
        for _ in range(200):
            peer.sweep(100, temperature=model.T)
            theirs.append(peer.energy())
        reference, variance = np.mean(theirs), variance + np.var(theirs) / len(theirs)
    return bool(abs(energies.mean() - reference) < 4 * variance**0.5)


def metropolis() -> Iterator[Row]:
    cases = [
        ("square, L = 100, T = 2.5", ss.Ising(L=100, T=2.5), 120),
        ("triangular, L = 100, T = 4", ss.Ising(L=100, T=4, lattice="triangular"), 40),
        ("cubic, L = 22, T = 5", ss.Ising(L=22, T=5, lattice="cubic"), 40),
        ("square, L = 100, T = 2.5, h = 0.1", ss.Ising(L=100, T=2.5, h=0.1), 40),
        ("square, L = 37, T = 1.8", ss.Ising(L=37, T=1.8), None),
    ]
    for name, model, target in cases:
        seconds, drawn = best_of_three(
            lambda model=model: ss.sample(
                model, method="metropolis", chains=2048, samples=2048, burn_in=2000
            )
        )
        theirs, peer = peer_rate(model, "metropolis", 2000)
        ours = 1e9 * seconds / (2048 * 2000 * model.sites)
        right = drawn.status == "ok" and is_right(model, drawn.energy.values, peer)
        yield Row(f"Metropolis, {name}", "mcising", "ns", ours, theirs, target, right)


def clusters() -> Iterator[Row]:
    model = ss.Ising(L=100, T=T_C)
    for method, name, target in [
        ("swendsen_wang", "Swendsen-Wang, L = 100, T_c, per site", 2),
        ("wolff", "Wolff, L = 100, T_c, per flipped spin", 1),
    ]:
        settings = {"method": method, "chains": 32, "samples": 512, "burn_in": 400, "thin": 50}
        seconds, drawn = best_of_three(lambda settings=settings: ss.sample(model, **settings))
        sites = model.sites * 32 * int(drawn.sweep.max())
        if method == "wolff":  # a cluster's mean size is N <m²>
            sites *= float((drawn.magnetization**2).mean())
        theirs, peer = peer_rate(model, method, 1000)
        right = drawn.status == "ok" and is_right(model, drawn.energy.values, peer)
        yield Row(name, "mcising", "ns", 1e9 * seconds / sites, theirs, target, right)
