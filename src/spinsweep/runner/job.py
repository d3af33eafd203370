"""One Snakemake job. Arguments: the results folder, the stage, the study, the log file."""

import json
import os
import sys
import time
import traceback
from functools import cache
from pathlib import Path
from typing import Any

from spinsweep.base.errors import SpinsweepError
from spinsweep.pipeline.config import resolve_config
from spinsweep.runner.lifeline import end_with
from spinsweep.runner.snakefile import ADDRESS, HANDOVER
from spinsweep.runner.stages import list_stages, run_stage
from spinsweep.store.folder import Folder


def main(results: str, name: str, study: str, log: str) -> int:
    folder = Folder(Path(results))
    handover = json.loads(folder.stored(HANDOVER).read_text())
    end_with(handover["run"])

    @cache
    def connect() -> Any:
        from distributed import Client

        end_with(handover["cluster"], "The Dask cluster has died. Run again to go on.\n")
        while not folder.stored(ADDRESS).exists():
            time.sleep(0.02)
        return Client(folder.stored(ADDRESS).read_text(), set_as_default=False)

    try:
        config = resolve_config(handover["config"], "config")
        stages = list_stages(config)
        stage = next(s for s in stages if s.name == name and s.study is config.studies.get(study))
        run_stage(config, stages, stage, connect)
    except KeyboardInterrupt:
        return 130
    except (SpinsweepError, OSError) as error:
        print(error, file=sys.stderr)
        Path(log).write_text(traceback.format_exc())
        return 1
    return 0


if __name__ == "__main__":
    code = main(*sys.argv[1:])
    sys.stderr.flush()
    os._exit(code)  # a client's orderly shutdown takes longer than most stages
