"""What the Snakefile needs: the files of each rule, and what happens around the jobs."""

import os
import shlex
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, ClassVar

from spinsweep.analysis import ANALYSES
from spinsweep.base.errors import InputError, SpinsweepError
from spinsweep.pipeline.config import read_yaml, resolve_config
from spinsweep.runner.cluster import serving
from spinsweep.runner.run import Run
from spinsweep.runner.server import Server
from spinsweep.runner.stages import Stage, closing_lines, require_success
from spinsweep.store.folder import REPORT, Folder
from spinsweep.store.hidden import DONE, SOCKET

WORKFLOW = Path(__file__).parent.parent / "workflow"
SNAKEFILE = str(WORKFLOW / "Snakefile")
JOB = str(Path(__file__).with_name("job.py"))
BRIEF_SECONDS = 1.0
DEFAULT_CONFIG = "config/config.yaml"


@contextmanager
def _one_line_errors() -> Iterator[None]:
    """Snakemake would wrap an exception in a traceback of the Snakefile."""
    try:
        yield
    except (SpinsweepError, OSError) as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(2 if isinstance(error, InputError) else 1)


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, Mapping) and isinstance(changes, Mapping)):
        return changes
    return {**base, **{key: _merged(base.get(key), value) for key, value in changes.items()}}


def _read_config(workflow: Any) -> Run:
    """Read the files again: Snakemake's YAML takes 1e5 as text, and lets a repeated key win."""
    paths = [os.path.relpath(path) for path in workflow.overwrite_configfiles or [DEFAULT_CONFIG]]
    given: Any = None
    for path in paths:
        given = _merged(given, read_yaml(path))
    if workflow.config_settings.config:
        given = _merged(given, workflow.config_settings.config)
    return Run(resolve_config(given, ", ".join(paths)))


class Sweep:
    """One Snakemake run of a config."""

    prepared: ClassVar[Run | None] = None  # by `spinsweep run`, which serves and speaks itself

    def __init__(self, workflow: Any) -> None:
        with _one_line_errors():
            self._run = Sweep.prepared or _read_config(workflow)
        self._workflow, self._config = workflow, self._run.config
        self._started = ExitStack()
        self._by_name = {(s.study and s.study.name, s.name): s for s in self._run.stages}
        self._stale = {s for s in self._run.stages if s.stamp.exists() and not s.is_done()}
        self.analyses = ANALYSES.names()
        self.report = str(self._config.results / REPORT)
        self.targets = [self._file(stage) for stage in self._run.stages]

    def _folder(self, stage: str, study: str = "{study}") -> Folder:
        results = Folder(self._config.results)
        return results if stage == "report" else results.study(study)

    def _file(self, stage: Stage) -> str:
        folder = self._folder(stage.name, stage.study.name if stage.study else "")
        return str(folder.stored(DONE, stage.stamp.name))

    def _stem(self, stage: str) -> str:
        return self._run.stages[-1].stamp.name if stage == "report" else f"{stage}.{{key}}"

    def stamp(self, stage: str) -> str:
        """A rule declares this, and never the store, since Snakemake deletes outputs."""
        return str(self._folder(stage).stored(DONE, self._stem(stage)))

    def log(self, stage: str) -> str:
        return str(self._folder(stage).stored("logs", f"{self._stem(stage)}.log"))

    def before(self, stage: str) -> Callable[[Any], list[str]]:
        def inputs(wildcards: Any) -> list[str]:
            own = self._by_name[wildcards.get("study"), stage]
            # Forced and not deleted: this may be a dry run, or another run may hold the folder.
            if own in self._stale:
                self._workflow.dag.forcefiles.add(self._file(own))
            return [self._file(earlier) for earlier in own.after]

        return inputs

    def threads(self, analysis: str) -> Callable[[Any], int]:
        """A brief analysis takes none, and so fills the gaps that another stage leaves."""

        def count(wildcards: Any) -> int:
            brief = self._run.needs[wildcards.study].analysis_seconds[analysis] < BRIEF_SECONDS
            return 0 if brief else self._workflow.cores

        return count

    def command(self, stage: str) -> Callable[[Any], str]:
        job = [sys.executable, "-I", "-S", JOB, str(self._config.folder.stored(SOCKET))]
        return lambda wildcards: shlex.join([*job, stage, wildcards.get("study", "")])

    def start(self) -> None:
        """Take the results folder, and start the server that does the jobs' stages."""
        if Sweep.prepared:
            # After `kill`, Snakemake would go on in silence until the stage ends, for hours.
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            return
        with _one_line_errors():
            self._run.require_cluster()
            self._started.enter_context(self._run.claiming_folder())
            self._started.enter_context(serving(Server(), self._run, self._workflow.cores))

    def finish(self, succeeded: bool) -> None:
        self._started.close()
        for thread in threading.enumerate():
            if isinstance(thread, threading.Timer):
                thread.cancel()  # Snakemake's limit on jobs per second would hold up the exit
        if succeeded and not Sweep.prepared:
            print(*closing_lines(self._config, self._run.stages), sep="\n", flush=True)
            with _one_line_errors():
                require_success(self._run.stages)
