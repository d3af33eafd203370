"""The stages of a run, and the stamps that say which are up to date.

A stamp's name holds a key of all that the stage depends on. A stage removes its old stamp, and
those of the stages after it, before it changes anything. So a stamp that exists is true.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spinsweep import __version__
from spinsweep.base import status
from spinsweep.base.errors import SpinsweepError
from spinsweep.base.keeping import keeping
from spinsweep.base.keys import key_of
from spinsweep.base.prepared import PreparedModel
from spinsweep.base.progress import say
from spinsweep.pipeline.analysis_stage import analysis_key, measure_study, sharing_store
from spinsweep.pipeline.config import Config
from spinsweep.pipeline.manifest import has_all_units
from spinsweep.pipeline.prepare_stage import prepare_study
from spinsweep.pipeline.sample_stage import sample_study
from spinsweep.pipeline.study import Study
from spinsweep.pipeline.workers import Workers
from spinsweep.sampling.plan import VERSION
from spinsweep.store import files
from spinsweep.store.folder import REPORT, Folder
from spinsweep.store.hidden import DONE, PUBLISHED, SUSPECT
from spinsweep.store.integrity import verify

MOST_FAILURES = 100  # that a stamp lists
MOST_SHOWN = 5


@dataclass(frozen=True, eq=False)
class Stage:
    name: str
    study: Study | None  # None for the report
    folder: Folder
    key: str
    after: tuple["Stage", ...]

    @property
    def stamp(self) -> Path:
        return self.folder.stored(DONE, f"{self.name}.{self.key}")

    @property
    def owner(self) -> str:
        """Under which name its files are published."""
        if self.study and self.name in self.study.analyses:
            return self.study.analyses[self.name].kind.details_store or self.name
        return self.name

    def record(self) -> dict[str, Any]:
        """Its `outcome` and its `failures`; or nothing, without a sound stamp."""
        try:
            return files.read_record(self.stamp)
        except files.Damaged:
            return {}

    def is_done(self) -> bool:
        """Whether it ran whole for this config, and nothing that it made is known to be gone."""
        return (
            self.record().get("failures") == []
            and not self.folder.stored(SUSPECT).exists()
            and all(
                (self.folder.path / name).exists() for name in self.folder.published(self.owner)
            )
            and (self.name != "sample" or has_all_units(self.folder))
        )

    def follows(self, other: "Stage") -> bool:
        return any(stage is other or stage.follows(other) for stage in self.after)


def study_stages(study: Study) -> Iterator[Stage]:
    def stage(name: str, after: list[Stage], *inputs: object) -> Stage:
        key = key_of(name, [earlier.key for earlier in after], inputs, __version__)
        return Stage(name, study, study.folder, key, tuple(after))

    params = list(study.grid.resolved.items())  # in order, which is that of the dimensions
    versions = study.grid.kind.version, VERSION, study.grid.digests, sorted(study.grid.chosen or ())
    drawn = study.name, study.grid.kind.name, params, study.sampling.model_dump(), study.seed
    done = {}
    if issubclass(study.grid.kind, PreparedModel):
        done["prepare"] = stage("prepare", [], drawn, versions)
    done["sample"] = stage("sample", list(done.values()), drawn, versions)
    for name, options in study.analyses.items():
        sharing = sharing_store(study, name)
        earlier = {"sample", *options.kind.after(study.grid.first), *sharing}
        after = [done[other] for other in done if other in earlier]
        done[name] = stage(name, after, analysis_key(study, name), sharing)
    done["summary"] = stage("summary", list(done.values()))
    done["figures"] = stage("figures", [done["summary"]])
    yield from done.values()


def list_stages(config: Config) -> list[Stage]:
    """In an order in which they can run."""
    stages = [stage for study in config.studies.values() for stage in study_stages(study)]
    figures = tuple(stage for stage in stages if stage.name == "figures")
    key = key_of([stage.key for stage in figures], config.resolved)
    return [*stages, Stage("report", None, config.folder, key, figures)]


def _withdraw(stages: list[Stage], stage: Stage) -> None:
    """Remove the stamps, and then the files, of all that a stage is about to outdate."""
    later = [other for other in stages if other.follows(stage)]
    for outdated in stage, *later:
        for stamp in outdated.folder.stored(DONE).glob(f"{outdated.name}.*"):
            stamp.unlink(missing_ok=True)
    for outdated in later:
        # A store that several analyses share stays while one of them is up to date.
        sharing = [s for s in stages if (s.folder, s.owner) == (outdated.folder, outdated.owner)]
        if not any(other.stamp.exists() for other in sharing):
            outdated.folder.withdraw(outdated.owner)
    # And those of analyses that have left the config.
    current = [other for other in stages if other.folder == stage.folder]
    for name in stage.folder.keys(DONE):
        if name.partition(".")[0] not in {other.name for other in current}:
            stage.folder.stored(DONE, name).unlink(missing_ok=True)
    for owner in stage.folder.keys(PUBLISHED) - {other.owner for other in current}:
        stage.folder.withdraw(owner)


def run_stage(
    config: Config, stages: list[Stage], stage: Stage, workers: Workers, forks: int = 1
) -> None:
    """It may fork so many processes, which a caller with threads of its own cannot allow."""
    if stage.folder.stored(SUSPECT).exists() and not stage.after:
        for problem in verify(stage.folder)[1][:MOST_SHOWN]:
            say(f"repairing: {problem}")
    with config.folder.in_turn():  # stages that run together outdate the same files
        _withdraw(stages, stage)
    workers.failures.clear()
    started, study = time.monotonic(), stage.study
    outcome: Any = None
    if study is None:
        from spinsweep.report.page import write_report

        figures = {s.study.name: s.record()["outcome"] for s in stage.after if s.study}
        failed = {name: failures(stages, one) for name, one in config.studies.items()}
        write_report(config, figures, failed)
        files.remove(stage.folder.stored(SUSPECT))
        said = "report written"
    elif stage.name == "prepare":
        said = prepare_study(study, workers)
    elif stage.name == "sample":
        said = sample_study(study, workers)
    elif stage.name == "summary":
        from spinsweep.pipeline.summary_stage import summarize_study

        outcome, said = summarize_study(study), "summary written"
    elif stage.name == "figures":
        from spinsweep.report.figures import draw_figures

        with keeping(study.folder):
            outcome = draw_figures(study, forks)
        said = f"{len(outcome)} figures drawn"
    else:
        said = measure_study(study, stage.name, workers)
    record = {"outcome": outcome, "failures": sorted(workers.failures)[:MOST_FAILURES]}
    stage.folder.commit(stage.stamp, files.encode_record(record))
    said += f"; {len(workers.failures)} failed" * bool(workers.failures)
    prefix = f"{study.name}: " if study else ""
    say(f"{prefix}{said} ({time.monotonic() - started:.1f} s)")


def failures(stages: list[Stage], study: Study | None = None) -> list[str]:
    own = [stage for stage in stages if study is None or stage.study is study]
    return [failure for stage in own for failure in stage.record().get("failures", ())]


def require_success(stages: list[Stage]) -> None:
    if failed := failures(stages):
        more = ["and more, which spinsweep status counts"] * (len(failed) > MOST_SHOWN)
        last = "The other points are done and stored. The next run tries these again."
        raise SpinsweepError("\n".join([*failed[:MOST_SHOWN], *more, last]))


def closing_lines(config: Config, stages: list[Stage]) -> list[str]:
    """The doubtful points, what to change, and where the report is."""
    lines = []
    for stage in stages:
        if stage.study and stage.name == "summary":
            grid = stage.study.grid
            lines += [f"{stage.study.name}: {note}" for note in grid.kind.file_notes(grid.files)]
            for variable, counts in stage.record().get("outcome", {}).items():
                for word, count in counts.items():
                    points = f"{count} point{'s have' if count > 1 else ' has'}"
                    advice = status.ADVICE.get(word, "see the report")
                    lines.append(f"{stage.study.name}: {points} {variable} {word}: {advice}")
    if stages[-1].stamp.exists():
        lines.append(f"Report: {config.results / REPORT}")
    return lines
