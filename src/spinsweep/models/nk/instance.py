"""A group of landscapes: their genotypes, as rows of 0 and 1."""

from collections.abc import Iterator, Sequence

import numpy as np

from spinsweep.base.arrays import Array, ceil_div
from spinsweep.base.data import Data
from spinsweep.base.errors import InputError
from spinsweep.base.machine import require_memory
from spinsweep.base.model import Chains, Instance
from spinsweep.kernels import landscapes
from spinsweep.models.nk import NK, NKCS
from spinsweep.models.nk.chains import Coevolution, Thermal, Walks
from spinsweep.models.nk.genomes import Genomes, others_in

MOST_ENTRIES = 2**24  # of all the tables of one landscape


def _wire(model: Genomes, rngs: Sequence[np.random.Generator]) -> landscapes.Wiring:
    genes, (species, partners, crossing) = model.genes, model.coupling
    seeds = np.concatenate([rng.bit_generator.random_raw((species, 4)) for rng in rngs]).T.copy()
    own, count = np.arange(genes, dtype=np.uint32)[:, None], seeds.shape[1]
    members = np.empty((count, genes, model.width + partners * crossing), np.uint32)
    others, widths = members[..., 1 + partners * crossing :], np.full(genes, model.width)
    members[..., :1] = own
    if isinstance(model.neighbors, Data):
        counts, listed = others_in(model.neighbors)
        others[:], widths = own, 1 + counts
        others[:, np.arange(model.width - 1) < counts[:, None]] = listed
    else:
        others[:] = np.arange(model.width - 1)
        if model.neighbors == "random":
            others[:] = landscapes.random_subsets(seeds[0], genes, genes - 1, model.width - 1)
        others += own + 1
        others[others >= genes] -= genes
    # Each slot's species, counted from the own: 1, -1, 2, -2, ... for the partners.
    away = np.zeros(members.shape[2], np.int64)
    if partners * crossing:
        chosen = landscapes.random_subsets(seeds[1], genes * partners, genes, crossing)
        members[..., 1 : 1 + partners * crossing] = chosen.reshape(count, genes, -1)
        ring = [(k // 2 + 1) * (-1) ** k for k in range(partners)]
        away[1 : 1 + partners * crossing] = np.repeat(ring, crossing)
    if species > 1:
        members += ((np.arange(count)[:, None, None] + away) % species * genes).astype(np.uint32)
    members = members.reshape(len(rngs), model.sites, -1)
    widths = np.tile(widths + partners * crossing, (len(rngs), species))
    keys, codes = (landscapes.random_words(one, genes).reshape(len(rngs), -1) for one in seeds[2:])
    return landscapes.Wiring(
        keys, codes, members, widths, *landscapes.invert(members, widths, genes)
    )


class Wired(Instance):
    """What the instances of NK and NKCS share."""

    def __init__(self, model: Genomes, rngs: Sequence[np.random.Generator]) -> None:
        require_memory(model.cost("", 1).memory, "this landscape")
        self.model, self.wiring = model, _wire(model, rngs)

    def start(self, kind: str, chains: Array, rng: np.random.Generator) -> Array:
        sites = self.model.sites
        if kind == "ordered":
            return np.ones((len(chains), sites), np.uint8)
        words = rng.bit_generator.random_raw((len(chains), ceil_div(sites, 64)))
        return np.unpackbits(words.view(np.uint8), axis=1, count=sites)

    def fitness(self, states: Array) -> Array:
        """(state, species)"""
        genotypes = np.ascontiguousarray(states, np.uint8)
        return landscapes.fitness(self.wiring, genotypes, self.model.coupling[0])

    def hamiltonian(self, values: Array) -> Array:
        return -self.model.genes * self.fitness(values).sum(axis=1)

    def energy(self, states: Array) -> Array:
        return self.hamiltonian(states)

    def watch(self, states: Array) -> Array:
        return np.stack([self.fitness(states).mean(axis=1), _magnetization(states)])

    def similarity(self, left: Array, right: Array) -> Array:
        return -_magnetization(left ^ right)

    def encode(self, states: Array) -> Array:
        return np.packbits(states, axis=1)

    def subset_codes(self) -> Array:
        """(contribution, subset): the joined codes of its genes. Bit k stands for slot k."""
        members = self.wiring.members[0]
        if len(members) << members.shape[1] > MOST_ENTRIES:
            raise InputError(
                f"this needs tables of N 2^(K + 1) entries, and the limit is {MOST_ENTRIES:,}"
            )
        used = np.arange(members.shape[1]) < self.wiring.widths[0][:, None]
        codes = np.zeros((len(members), 1), np.uint64)
        for column in (self.wiring.codes[0][members] * used).T:
            codes = np.hstack([codes, codes ^ column[:, None]])
        return codes

    def tables(self) -> Array:
        """(contribution, subset): its value when just those genes are 1."""
        hashes = self.subset_codes() ^ self.wiring.keys[0][:, None]
        return landscapes.contributions(hashes.ravel()).reshape(hashes.shape)

    def arrays(self) -> dict[str, tuple[tuple[str, ...], Array]]:
        members = self.wiring.members[0].astype(np.int64)
        members[np.arange(members.shape[1]) >= self.wiring.widths[0][:, None]] = -1
        found: dict[str, tuple[tuple[str, ...], Array]] = {
            "genes": (("contribution", "slot"), members)
        }
        if len(members) << members.shape[1] <= MOST_ENTRIES:
            found["table"] = ("contribution", "subset"), self.tables()
        return found


class Landscapes(Wired):
    model: NK

    def chains(self, method: str, T: float, states: Array, rng: np.random.Generator) -> Chains:
        if T:
            return Thermal(self.model, self.wiring, states, rng, method, T)
        return Walks(self.model, self.wiring, states, rng)

    def observe(self, states: Array, chains: Array) -> dict[str, Array]:
        fitness = self.fitness(states)[:, 0]
        return {"fitness": fitness, "energy": -fitness, "magnetization": _magnetization(states)}

    def terms(self) -> Iterator[tuple[tuple[int, ...], Array]]:
        wiring = self.wiring
        for table, genes, width in zip(
            self.tables(), wiring.members[0], wiring.widths[0], strict=True
        ):
            yield tuple(genes[:width].tolist()), -table[: 1 << width].reshape((2,) * width).T


class Ecosystems(Wired):
    model: NKCS

    def chains(self, method: str, T: float, states: Array, rng: np.random.Generator) -> Coevolution:
        return Coevolution(self.model, self.wiring, states, rng)

    def observe(self, states: Array, chains: Array) -> dict[str, Array]:
        return {"fitness": self.fitness(states).mean(axis=1)}

    def terms(self) -> None:
        raise InputError("species share no energy, so they are no random field")


def _magnetization(states: Array) -> Array:
    return np.einsum("cs->c", states, dtype=np.int32) * (2 / states.shape[1]) - 1
