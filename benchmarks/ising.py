"""Ising samplers against mcising."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from harness import Row, best_of_three, records_per_independent, timed
from mcising._core import IsingSimulation

import spinsweep as ss

T_C = 2.269185314213022
SWEEPS, RECORDS = 2000, 2000


def simulation(model: ss.Ising, method: str) -> IsingSimulation:
    """In order, where ours start too. It has only periodic boundaries."""
    peer = IsingSimulation(model.L, 1, 0, 0, model.h, 1, method, model.lattice)
    peer.set_spins(np.ones_like(peer.get_spins()))
    return peer


def peer_rate(model: ss.Ising, method: str, sweeps: int) -> tuple[float, IsingSimulation]:
    """Nanoseconds per attempted update, site or flipped spin."""
    peer = simulation(model, method)
    peer.sweep(min(sweeps, 30), temperature=model.T)
    seconds, (_, attempted, _) = best_of_three(lambda: peer.sweep(sweeps, temperature=model.T))
    return 1e9 * seconds / attempted, peer


def peer_independent(model: ss.Ising, method: str) -> tuple[float, IsingSimulation]:
    """Seconds per state whose energy and |m| are independent of the last. Burn-in is free."""
    peer, interval = simulation(model, method), 1
    peer.sweep(200, temperature=model.T)
    if method == "wolff":  # records are a quarter of the sites apart
        peer.sweep(model.sites // 10, temperature=model.T)
        interval = int(np.ceil(model.sites * 50 / peer.sweep(200, temperature=model.T)[1]))
    seconds, series = 0.0, []
    for _ in range(RECORDS):
        seconds += timed(lambda: peer.sweep(interval, temperature=model.T))[0]
        series.append((peer.energy(), abs(peer.magnetization())))
    reading = best_of_three(lambda: (peer.get_spins(), peer.energy(), peer.magnetization()))[0]
    records = max(map(records_per_independent, np.transpose(series)))
    return seconds / RECORDS * records + reading, peer


def best_peer(model: ss.Ising) -> tuple[float, str, IsingSimulation]:
    methods = ["metropolis"] if model.h else ["metropolis", "swendsen_wang", "wolff"]
    found = {method: peer_independent(model, method) for method in methods}
    best = min(found, key=lambda method: found[method][0])
    return found[best][0], best, found[best][1]


def is_right(model: ss.Ising, drawn: Any, peer: IsingSimulation) -> bool:
    """Against Kaufman's energy where it applies, and against the peer's elsewhere."""
    energies, exact = drawn.energy.values, model.exact()
    if "energy" in exact:
        reference = exact["energy"]
        variance = model.T**2 * exact["specific_heat"] / model.sites / len(energies)
    elif model.boundary == "open":  # against our own cluster moves
        others = ss.sample(model, method="swendsen_wang", keep_states=False).energy.values
        reference, variance = others.mean(), others.var() * (1 / len(others) + 1 / len(energies))
    else:
        theirs = []
        for _ in range(200):
            peer.sweep(100, temperature=model.T)
            theirs.append(peer.energy())
        reference = np.mean(theirs)
        variance = energies.var() / len(energies) + np.var(theirs) / len(theirs)
    trusted = drawn.status == ("ok" if len(energies) >= 32 else "too_few_samples")
    return bool(trusted and abs(energies.mean() - reference) < 4 * variance**0.5)


def metropolis() -> Iterator[Row]:
    cases = [
        ("square, L = 100, T = 2.5", ss.Ising(L=100, T=2.5), 2048, 200),
        ("square, L = 32, T = 2.5", ss.Ising(L=32, T=2.5), 2048, None),
        ("square, L = 316, T = 2.5, 512 chains", ss.Ising(L=316, T=2.5), 512, None),
        ("triangular, L = 100, T = 4", ss.Ising(L=100, T=4, lattice="triangular"), 2048, 100),
        ("cubic, L = 22, T = 5", ss.Ising(L=22, T=5, lattice="cubic"), 2048, 100),
        ("square, L = 100, T = 2.5, h = 0.1", ss.Ising(L=100, T=2.5, h=0.1), 2048, 100),
        ("square, L = 37, T = 1.8", ss.Ising(L=37, T=1.8), 2048, None),
        ("open square, L = 75, T = 2.6", ss.Ising(L=75, T=2.6, boundary="open"), 2048, None),
        ("square, L = 4096, T = 2.5, one chain", ss.Ising(L=4096, T=2.5), 1, 80),
        ("square, L = 1001, T = 1.2, one chain", ss.Ising(L=1001, T=1.2), 1, None),
        ("cubic, L = 61, T = 5, 4 chains", ss.Ising(L=61, T=5, lattice="cubic"), 4, None),
        ("square, L = 100, T = 3, one chain", ss.Ising(L=100, T=3), 1, None),
    ]
    for name, model, chains, target in cases:
        seconds, drawn = best_of_three(
            lambda model=model, chains=chains: ss.sample(
                model, method="metropolis", chains=chains, samples=chains, burn_in=SWEEPS
            )
        )
        theirs, peer = peer_rate(model, "metropolis", min(SWEEPS, 2 * 10**7 // model.sites + 2))
        ours = 1e9 * seconds / (chains * SWEEPS * model.sites)
        yield Row(name, "mcising", "ns", ours, theirs, target, is_right(model, drawn, peer))


def clusters() -> Iterator[Row]:
    for method, L, name, target in [
        ("swendsen_wang", 100, "Swendsen-Wang, L = 100, per site", 5),
        ("swendsen_wang", 31, "Swendsen-Wang, L = 31, per site", None),
        ("wolff", 100, "Wolff, L = 100, per flipped spin", 2),
        ("wolff", 31, "Wolff, L = 31, per flipped spin", None),
    ]:
        model = ss.Ising(L=L, T=T_C)
        settings = {"method": method, "chains": 32, "samples": 512, "burn_in": 400, "thin": 50}
        seconds, drawn = best_of_three(lambda m=model, s=settings: ss.sample(m, **s))
        sites = model.sites * 32 * int(drawn.sweep.max())
        if method == "wolff":  # a cluster's mean size is N <m²>
            sites *= float((drawn.magnetization**2).mean())
        theirs, peer = peer_rate(model, method, 1000)
        right = is_right(model, drawn, peer)
        yield Row(name, "mcising", "ns", 1e9 * seconds / sites, theirs, target, right)


def independent() -> Iterator[Row]:
    cases = {
        "square, L = 32, T_c": ss.Ising(L=32, T=T_C),
        "square, L = 100, T_c": ss.Ising(L=100, T=T_C),
        "square, L = 316, T_c": ss.Ising(L=316, T=T_C),
        "square, L = 100, T = 3": ss.Ising(L=100, T=3),
        "square, L = 75, T = 1.5": ss.Ising(L=75, T=1.5),
        "square, L = 51, T = 2.4, h = 0.02": ss.Ising(L=51, T=2.4, h=0.02),
        "triangular, L = 50, T = 3.64": ss.Ising(L=50, T=3.64, lattice="triangular"),
        "cubic, L = 16, T = 4.51": ss.Ising(L=16, T=4.51, lattice="cubic"),
    }
    for name, model in cases.items():
        ss.sample(model.replace(L=4 + model.L % 2), samples=32)  # compiles
        seconds, drawn = timed(lambda model=model: ss.sample(model, samples=5000))
        theirs, method, peer = best_peer(model)
        right = is_right(model, drawn, peer)
        yield Row(
            name, f"mcising's {method}", "µs", 1e6 * seconds / 5000, 1e6 * theirs, None, right
        )
