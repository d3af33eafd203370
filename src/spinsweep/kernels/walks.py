"""Moves on NK landscapes. Each row has a counter of its own, from which its random numbers come."""

from typing import Any, NamedTuple

import numpy as np

from spinsweep.base.arrays import Array
from spinsweep.base.jit import inlined, kernel
from spinsweep.base.vector import LANES, load, splat, store
from spinsweep.kernels.landscapes import (
    UNIT,
    ZERO,
    Wiring,
    aligned,
    contribution,
    enter,
    first_gain,
    gain,
    mutate,
    next_below,
    next_word,
    pick,
)


class Walks(NamedTuple):
    """One in each row."""

    genotypes: Array
    counters: Array
    lengths: Array
    resting: Array
    paths: Array  # the mutated genes, as far as they fit


@inlined
def take_step(walks: Walks, row: int, gene: int, counter: int) -> None:
    walks.genotypes[row, gene] ^= 1
    if walks.lengths[row] < walks.paths.shape[1]:
        walks.paths[row, walks.lengths[row]] = gene
    walks.lengths[row] += 1
    walks.counters[row] = counter


class _Outlook(NamedTuple):
    """What each mutation would gain. Rows of slots are padded to whole vectors, with code 0."""

    codes: Array  # (contribution, slot)
    changes: Array  # (contribution, slot): what a mutation of that gene would add to it
    gains: Array  # (gene,): the sum of its changes
    scratch: Array


@inlined
def _revise(land: Wiring, outlook: _Outlook, own: int, hashed: int) -> None:
    """Bring in a contribution's new hash."""
    codes, changes, gains, scratch = outlook
    spread, value = splat(hashed), splat(contribution(hashed))
    place, first, width = (
        np.uint64(own) * np.uint64(len(scratch)),
        ZERO,
        np.uint64(land.widths[own]),
    )
    while first < width:
        change = contribution(spread ^ load(codes, place + first)) - value
        store(scratch, first, change - load(changes, place + first))
        store(changes, place + first, change)
        first += np.uint64(LANES)
    for slot in range(width):
        gains[land.members[own, slot]] += scratch[slot]


@inlined
def _largest(gains: Array) -> int:
    most = 0
    for gene in range(np.uint64(len(gains))):
        most = max(most, gains[gene])
    return most


@inlined
def _uphill(gains: Array, greedy: bool, counter: int) -> tuple[int, Any]:
    """The next gene to mutate, or -1 at an optimum."""
    if greedy:
        most = _largest(gains)
        for best in range(len(gains) if most else 0):
            if gains[best] == most:
                return counter, best
        return counter, -1
    patience = len(gains) // 2 + 1
    while True:
        counter, gene = next_below(counter, len(gains))
        if gains[gene] > 0:
            return counter, np.int64(gene)
        patience -= 1
        if not patience and not _largest(gains):
            return counter, -1


@kernel
def walk(wiring: Wiring, walks: Walks, greedy: bool, steps: int) -> None:
    """Take so many steps uphill, or fewer to an optimum."""
    genotypes, counters, _, resting, _ = walks
    rows, genes = genotypes.shape
    each, slots = rows // len(wiring.keys), -(-wiring.members.shape[2] // LANES) * LANES
    hashes, values = np.empty(genes, np.uint64), np.empty(genes, np.int64)
    size = genes * slots
    codes, changes, scratch = aligned(size), aligned(size), aligned(slots).view(np.int64)
    outlook = _Outlook(codes, changes, np.empty(genes, np.int64), scratch)
    for first in range(0, rows, each):
        land = pick(wiring, first, rows)
        for own in range(genes):
            for slot in range(land.widths[own]):
                codes[own * slots + slot] = land.codes[land.members[own, slot]]
        for row in range(first, first + each):
            if resting[row]:
                continue
            enter(land, genotypes[row], hashes, values)
            changes.fill(0)
            outlook.gains.fill(0)
            for own in range(genes):
                _revise(land, outlook, np.uint32(own), hashes[own])
            for step in range(steps + 1):
                counter, gene = _uphill(outlook.gains, greedy, counters[row])
                if gene < 0 or step == steps:
                    resting[row] = gene < 0
                    break
                take_step(walks, row, gene, counter)
                for place in range(land.starts[gene, 0], land.starts[gene, 1]):
                    touched = land.touches[place]
                    hashes[touched] ^= land.codes[gene]
                    _revise(land, outlook, touched, hashes[touched])


@kernel
def sweep(
    wiring: Wiring, genotypes: Array, counters: Array, T: float, metropolis: bool, sweeps: int
) -> None:
    rows, genes = genotypes.shape
    hashes, values = np.empty(genes, np.uint64), np.empty(genes, np.int64)
    for row in range(rows):
        land, genotype, counter = pick(wiring, row, rows), genotypes[row], counters[row]
        enter(land, genotype, hashes, values)
        for _ in range(sweeps):
            for turn in range(genes):
                gene = np.uint64(turn)
                if metropolis:  # with an idle draw, or at high T the parity would never change
                    counter, gene = next_below(counter, genes + 1)
                    if gene == genes:
                        continue
                counter, word = next_word(counter)
                odds = np.exp(-gain(land, hashes, values, gene) * UNIT / T) + (not metropolis)
                if (np.int64(word >> np.uint64(11)) + 0.5) * odds < 2.0**53:
                    mutate(land, genotype, hashes, values, gene)
        counters[row] = counter


@kernel
def coevolve(
    wiring: Wiring, genotypes: Array, counters: Array, moves: Array, last_move: Array,
    resting: Array, elapsed: int, generations: int,
) -> None:  # fmt: skip
    """In a generation, each species in turn tries one mutation. `moves` is (row, species)."""
    rows, total = genotypes.shape
    species = moves.shape[1]
    genes = total // species
    hashes, values = np.empty(total, np.uint64), np.empty(total, np.int64)
    for row in range(rows):
        if resting[row]:
            continue
        land, genotype, counter = pick(wiring, row, rows), genotypes[row], counters[row]
        enter(land, genotype, hashes, values)
        look_at = elapsed + genes
        for time in range(elapsed + 1, elapsed + generations + 1):
            for one in range(species):
                counter, gene = next_below(counter, genes)
                gene += np.uint64(one * genes)
                if gain(land, hashes, values, gene) > 0:
                    mutate(land, genotype, hashes, values, gene)
                    moves[row, one] += 1
                    last_move[row], look_at = time, time + genes
            if time == look_at and first_gain(land, hashes, values) < 0:
                break
        resting[row] = first_gain(land, hashes, values) < 0
        counters[row] = counter
