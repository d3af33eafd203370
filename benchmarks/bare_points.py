"""A study of many short points. As a program, it prints the bare compute of one, in seconds."""

import time
from typing import Any

TIMED = 500  # points of the bare loop


def config(points: int) -> dict[str, Any]:
    study = {
        "model": "ising",
        "params": {"L": 32, "T": {"start": 3, "stop": 5, "num": points}},
        "sampling": {"samples": 512, "burn_in": 550, "method": "metropolis"},
        "analyses": ["thermodynamics"],
    }
    return {"studies": {"many": study}}


def bare_seconds() -> float:
    """The same sampling and measuring as a run's, with no store, scheduler or xarray."""
    from spinsweep.analysis.protocol import Samples
    from spinsweep.pipeline.config import load_config
    from spinsweep.sampling.ensemble import Batch
    from spinsweep.sampling.units import Unit
    from spinsweep.sampling.verdict import judge

    study = load_config(config(TIMED)).studies["many"]
    analysis, started = study.analyses["thermodynamics"].first, 0.0
    for point in [study.points[0], *study.points]:
        batch = Batch((point.model,), point.recipe, 0, range(1))
        [(plan, arrays)] = Unit(batch, point.recipe.block(0), None).draw(float)
        verdict = judge(point.recipe, [plan])
        analysis.measure(Samples(point.model, 0, 0, verdict, {}, arrays.__getitem__, 0, float))
        started = started or time.perf_counter()
    return (time.perf_counter() - started) / TIMED


if __name__ == "__main__":
    print(bare_seconds())
