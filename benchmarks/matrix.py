"""Every model, method and analysis, through each interface and at three sizes."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

from cases import CASES, SCALES, config
from harness import figure, timed
from overhead import INIT, RUN, SNAKEMAKE, seconds, through_python
from ruamel.yaml import YAML

from spinsweep.runner import in_process


@dataclass(frozen=True)
class Times:
    COLUMNS = "case", "work", *SCALES

    case: str
    work: str
    cells: tuple[str, ...]
    met: bool

    def __str__(self) -> str:
        wrong = "" if self.met else ", **results differ**"
        return f"| {self.case} | {self.work}{wrong} | {' | '.join(self.cells)} |"


def _through_python() -> dict[str, str]:
    """The whole run, and then each of its stages that a method or an analysis decides."""
    stages, run_stage = {}, in_process.run_stage

    def timing(config: Any, planned: Any, stage: Any, workers: Any) -> None:
        stages[stage] = timed(lambda: run_stage(config, planned, stage, workers))[0]

    with mock.patch.object(in_process, "run_stage", timing):
        whole, tree = through_python(Path.cwd())
    found = {"**`ss.run`**": figure(whole)}
    for stage, took in stages.items():
        if stage.name == "sample":
            words = sorted(set(tree[stage.study.name].status.values.ravel().tolist()) - {"ok"})
            found[f"sampling: {stage.study.name}"] = " ".join([figure(took), *words])
        elif stage.study and stage.name in ("prepare", *stage.study.analyses):
            found.setdefault(stage.name, figure(took))
    return found


def _take_tables() -> dict[Path, bytes]:
    tables = {path: path.read_bytes() for path in Path("results").glob("*/*.csv")}
    shutil.rmtree("results")
    return tables


def _at(case: str, scale: float, warm_up: bool) -> tuple[dict[str, str], bool]:
    """Seconds for each kind of work, and whether all interfaces gave the same tables."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        seconds(INIT, Path(folder))
        YAML().dump(config(case, scale), Path("config.yaml"))
        if warm_up:
            _through_python()
            _take_tables()
        found, tables, commands = _through_python(), [_take_tables()], {}
        for name, line in ("spinsweep run", RUN), ("snakemake", SNAKEMAKE):
            commands[f"**`{name}`**"] = figure(seconds(line, Path(folder)))
            tables.append(_take_tables())
    steps = list(found.items())
    return dict([*steps[1:], steps[0]]) | commands, tables[0] and tables[0] == tables[1] == tables[
        2
    ]


def every_model() -> Iterator[Times]:
    for case in CASES:
        columns = [_at(case, scale, scale < 1) for scale in SCALES.values()]
        same = all(agree for _, agree in columns)
        for place, work in enumerate(columns[0][0]):
            yield Times(case * (place == 0), work, tuple(found[work] for found, _ in columns), same)
