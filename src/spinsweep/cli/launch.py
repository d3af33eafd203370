"""`run` and `init`: the packaged workflow, started here or set up for `snakemake`."""

import io
import shlex
import shutil
import signal
import sys
from contextlib import redirect_stderr, suppress
from pathlib import Path

from spinsweep.base.errors import InputError, SpinsweepError
from spinsweep.base.machine import usable_cores
from spinsweep.pipeline.config import load_config
from spinsweep.runner.cluster import serving
from spinsweep.runner.run import Run
from spinsweep.runner.server import Server
from spinsweep.runner.snakefile import DEFAULT_CONFIG, SNAKEFILE, WORKFLOW, Sweep
from spinsweep.runner.stages import closing_lines, require_success

PROFILES = "profiles/default", "profiles/slurm"


def _call_snakemake(cores: int) -> None:
    interrupted = []

    def interrupt(*_: object) -> None:
        interrupted.append(True)  # Snakemake keeps the exception to itself
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    finished = False
    with suppress(KeyboardInterrupt):
        from snakemake.cli import args_to_api, parse_args

        with redirect_stderr(io.StringIO()):  # it names the profile, however quiet
            parser, arguments = parse_args([
                "--snakefile", SNAKEFILE,
                "--workflow-profile", str(WORKFLOW / PROFILES[0]),
                "--profile", "none",
                "--quiet", "all",
                "--cores", str(cores),
            ])  # fmt: skip
        finished = args_to_api(arguments, parser)
    if interrupted:
        print("Interrupted. What is done is stored for the next run.", file=sys.stderr)
        sys.exit(130)
    if not finished:
        raise SpinsweepError("The run did not finish. What is done is stored for the next.")


def run_workflow(path: str, cores: int | None, server: Server) -> None:
    run = Sweep.prepared = Run(load_config(path))
    if not all(stage.is_done() for stage in run.stages):
        run.require_cluster()
        cores = cores or usable_cores()
        with run.claiming_folder(), serving(server, run, cores):
            _call_snakemake(cores)
    print(*closing_lines(run.config, run.stages), sep="\n", flush=True)
    require_success(run.stages)


def init_folder(folder: Path) -> None:
    templates = WORKFLOW.parent / "templates"
    sources = {
        folder / "Snakefile": templates / "Snakefile",
        folder / DEFAULT_CONFIG: templates / "config.yaml",
        **{folder / name / "config.yaml": WORKFLOW / name / "config.yaml" for name in PROFILES},
    }
    for target in sources:
        if target.exists():
            raise InputError(f"{target} already exists, so nothing was written")
    for target, source in sources.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
        print(f"Wrote {target}")
    print(f"Next: cd {shlex.quote(str(folder))} && spinsweep run {DEFAULT_CONFIG}")
