"""What whole commands cost: their start, their use of two cores, and many short points."""

import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager, redirect_stderr, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bare_points
import psutil
import xarray as xr
from harness import figure, timed
from ruamel.yaml import YAML

import spinsweep as ss
from spinsweep.runner.local import WORKER_ENVIRONMENT

ROOT = Path(__file__).parent.parent
CORES = sorted(os.sched_getaffinity(0))
RUN = "-m", "spinsweep", "run", "config.yaml"
INIT = "-m", "spinsweep", "init"
SNAKEMAKE = "-m", "snakemake", "--configfile", "config.yaml"
FIRST_SAMPLE = "import spinsweep as ss; ss.sample(ss.Ising(L=30, T=2.3), samples=1000, seed=1)"
TINY = {"studies": {"tiny": {"model": "ising", "params": {"L": 8, "T": [2, 2.5, 3]}}}}


@dataclass(frozen=True)
class Figure:
    COLUMNS = "work", "measured", "target"

    what: str
    value: float
    unit: str
    most: float | None = None
    least: float | None = None

    @property
    def met(self) -> bool:
        return (self.least or 0) <= self.value <= (self.most or self.value)

    def __str__(self) -> str:
        bound = ("at most", self.most) if self.most else ("at least", self.least)
        target = f"{bound[0]} {bound[1]:g}{self.unit}" if bound[1] else ""
        verdict = "" if self.met else ", **missed**"
        return f"| {self.what} | {figure(self.value)}{self.unit} | {target}{verdict} |"


@contextmanager
def folder_with(config: dict[str, Any]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        YAML().dump({**config, "results": "results"}, Path(folder, "config.yaml"))
        yield Path(folder)


def start(line: Sequence[Any], folder: Path, cores: int = 2, **environment: str) -> psutil.Popen:
    return psutil.Popen(
        ["taskset", "-c", ",".join(map(str, CORES[:cores])), sys.executable, *line],
        cwd=folder,
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "", **environment},  # as after an install
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def seconds(line: Sequence[Any], folder: Path, cores: int = 2, **environment: str) -> float:
    """The wall time of Python with these arguments."""
    started = time.perf_counter()
    process = start(line, folder, cores, **environment)
    said = process.communicate()[0]
    assert process.returncode == 0, said
    return time.perf_counter() - started


def through_python(folder: Path) -> tuple[float, xr.DataTree]:
    with chdir(folder), redirect_stderr(io.StringIO()):
        return timed(lambda: ss.run("config.yaml"))


def best(line: Sequence[str], folder: Path) -> float:
    return min(seconds(line, folder) for _ in range(3))


def starting() -> Iterator[Figure]:
    with folder_with(TINY) as folder:
        yield Figure("`import spinsweep`", best(["-c", "import spinsweep"], folder), " s", 0.3)
        yield Figure("`spinsweep --help`", best(["-m", "spinsweep", "--help"], folder), " s", 0.3)
        first, cache = ["-c", FIRST_SAMPLE], {"NUMBA_CACHE_DIR": str(folder / "cache")}
        for state, most in ("cold", 15), ("warm", 2):
            what = f"Python's first `ss.sample`, with imports, {state}"
            yield Figure(what, seconds(first, folder, **cache), " s", most)
        seconds(INIT, folder)
        seconds(RUN, folder)  # which compiles
        for number, (name, line) in enumerate([("spinsweep run", RUN), ("snakemake", SNAKEMAKE)]):
            (folder / "results").rename(folder / f"results{number}")
            yield Figure(f"`{name}`: three tiny points, to the report", seconds(line, folder), " s")
            yield Figure("the same again, with nothing to do", best(line, folder), " s", 4)
    with folder_with(YAML().load(ROOT / "config/config.yaml")) as folder:
        cold = seconds(RUN, folder, NUMBA_CACHE_DIR=str(folder / "cache"))
        yield Figure("`make run` after the install, cold", cold, " s", 180)
        yield Figure("the same again, with nothing to do", best(RUN, folder), " s", 4)


def paper_study(**changes: Any) -> dict[str, Any]:
    """The BID paper's square lattice, with other values of some parameters."""
    config = YAML().load(ROOT / "config/papers/ising_square.yaml")
    config["studies"]["square"]["params"].update(changes)
    return config


def two_cores() -> Iterator[Figure]:
    with folder_with(paper_study(L=100, T=[1.5, 2.27, 4])) as folder:
        seconds(RUN, folder)  # which compiles
    yield from _on_one_core_and_two("L = 30 to 100")
    yield from _on_one_core_and_two("L = 100", L=100)


def _on_one_core_and_two(what: str, **changes: Any) -> Iterator[Figure]:
    times, tables = [], set()
    for cores, words in (1, "one core"), (2, "two cores"):
        with folder_with(paper_study(**changes)) as folder:
            times.append(seconds(RUN, folder, cores))
            study = folder / "results/square"
            tables.add((study / "bid.csv").read_bytes())
            stored = sum(chunk.stat().st_size for chunk in study.glob("samples.zarr/*/state/c.*"))
            groups = xr.open_datatree(study / "samples.zarr", engine="zarr").leaves
            spins = sum(group["chain"].size * group.attrs["sites"] for group in groups)
        yield Figure(f"{what}, {words}", times[-1], " s")
    assert len(tables) == 1
    yield Figure("two cores against one", times[0] / times[1], "×", least=1.8)
    yield Figure("its stored states, per spin", 8 * stored / spins, " bits", 1.05)


def _watched_run(points: int, cores: int) -> tuple[float, float]:
    """The wall time, and the peak memory of all processes, with shared pages counted once."""
    with folder_with(bare_points.config(points)) as folder:
        started, peak = time.perf_counter(), 0
        process = start(RUN, folder, cores)
        while process.returncode is None:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(one.memory_full_info().pss for one in family))
            with suppress(subprocess.TimeoutExpired):
                said = process.communicate(timeout=2)[0]  # a look costs tens of milliseconds
        elapsed = time.perf_counter() - started
        assert process.returncode == 0, said
        assert xr.open_zarr(folder / "results/many/summary.zarr").energy.count() > 0.99 * points
    return elapsed, peak


def many_points() -> Iterator[Figure]:
    # In a process whose allocator is set up as the workers' is.
    bare = float(start([bare_points.__file__], ROOT, 1, **WORKER_ENVIRONMENT).communicate()[0])
    yield Figure("bare compute of a short point", 1e3 * bare, " ms")
    times, cores = {}, len(CORES)
    for points in 10_000, 100_000:
        times[points], peak = _watched_run(points, cores)
        yield Figure(f"{points:,} such points", times[points], " s")
        ratio = times[points] * cores / (points * bare)
        yield Figure("the same, over bare compute", ratio, "×", 1.5 if points == 10_000 else None)
        if points // 10 in times:
            growth = times[points] / times[points // 10]
            yield Figure("the same, over a tenth of the points", growth, "×", 12)
        yield Figure("the same, peak memory", peak / 1e9, " GB", 2)
