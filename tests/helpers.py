"""References that share no code with the package, and small conveniences."""

import hashlib
import itertools
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import xarray as xr

ROOT = Path(__file__).parent.parent


def reference_bonds(lattice, L, periodic):
    """Pairs of site numbers, from the definitions in the docs."""
    if lattice == "honeycomb":
        steps, basis = [(0, 1, (0, 0)), (1, 0, (0, 1)), (1, 0, (1, 0))], 2
    else:
        offsets = {
            "chain": [(1,)],
            "square": [(1, 0), (0, 1)],
            "triangular": [(1, 0), (0, 1), (1, 1)],
            "cubic": [(1, 0, 0), (0, 1, 0), (0, 0, 1)],
        }[lattice]
        steps, basis = [(0, 0, offset) for offset in offsets], 1
    cells = list(itertools.product(range(L), repeat=len(steps[0][2])))
    number = {cell: index for index, cell in enumerate(cells)}
    bonds = []
    for cell, (source, target, offset) in itertools.product(cells, steps):
        moved = [x + dx for x, dx in zip(cell, offset, strict=True)]
        if periodic or max(moved) < L:
            other = number[tuple(x % L for x in moved)]
            bonds.append((number[cell] * basis + source, other * basis + target))
    return np.array(bonds)


def reference_energy(model, spins):
    bonds = reference_bonds(model.lattice, model.L, model.boundary == "periodic")
    spins = np.asarray(spins, float)
    pairs = spins[:, bonds[:, 0]] * spins[:, bonds[:, 1]]
    return -model.J * pairs.sum(1) - model.h * spins.sum(1)


def sigmas(samples, exact, name="energy"):
    """The deviation of a mean, with its error taken from the means of whole chains."""
    _, chain = np.unique(samples.chain.values, return_inverse=True)
    values = samples[name].values
    sums = np.bincount(chain, values - values.mean())
    return (values.mean() - exact) / (np.sqrt((sums**2).sum()) / len(values))


def study(sampling=None, analyses=None, model="ising", results="results", **params):
    entry = {"model": model, "params": params, "sampling": {"samples": 300, **(sampling or {})}}
    if analyses is not None:
        entry["analyses"] = analyses
    return {"seed": 1, "results": results, "studies": {"s": entry}}


def digest(folder):
    """Of every array that plain xarray finds in a study's folder, and of its tables."""
    found = hashlib.sha256()
    for store in sorted(Path(folder).glob("*.zarr")):
        for node in sorted(xr.open_datatree(store, engine="zarr").subtree, key=lambda n: n.path):
            for name, variable in sorted(node.variables.items()):
                values = np.asarray(variable.values)
                content = values.tobytes() if values.dtype.kind in "biuf" else values.tolist()
                found.update(repr((store.name, node.path, name, variable.dims, content)).encode())
    for table in sorted(Path(folder).glob("*.csv")):
        found.update(table.name.encode() + table.read_bytes())
    return found.hexdigest()


def stored_units(folder="results/s"):
    return {unit.name: unit.stat().st_mtime_ns for unit in Path(folder, ".store/units").iterdir()}


def warmed(instance):
    """The instance, with chains that run 2% above the temperature that they are given."""
    exact = instance.chains
    instance.chains = lambda method, T, *rest: exact(method, 1.02 * T, *rest)
    return instance


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return found


def processes_in(folder, word=""):
    """Those that run there, other than this one."""
    return [
        process
        for process in psutil.process_iter(["cwd", "status", "name", "cmdline"])
        if process.info["cwd"] == str(folder)
        and word in str([process.info["name"], process.info["cmdline"]])
        and process.pid != os.getpid()
        and process.info["status"] != psutil.STATUS_ZOMBIE
    ]


def listening_in(folder):
    found = []
    for process in processes_in(folder):
        with suppress(psutil.NoSuchProcess):  # a stage may end at any moment
            found += [c for c in process.net_connections() if c.status == "LISTEN"]
    return found


def peak_memory(program):
    """Of a Python program, in bytes. `ru_maxrss` would start from the peak of this process."""
    program += "\nprint(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    return 1024 * int(subprocess.check_output([sys.executable, "-c", program]))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def damage(path, how, chance):
    content = bytearray(path.read_bytes())
    if how == "delete":
        return path.unlink()
    place = chance.randrange(len(content))
    content[place] ^= 1 << chance.randrange(8)
    return path.write_bytes(content[:place] if how == "truncate" else content)
