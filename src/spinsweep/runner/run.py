"""A checked config, ready to run."""

from filelock import BaseFileLock

from spinsweep.base.machine import workers_that_fit
from spinsweep.pipeline.config import Config
from spinsweep.pipeline.needs import check_needs
from spinsweep.runner.stages import list_stages


class Run:
    def __init__(self, config: Config) -> None:
        self.config, self.needs = config, check_needs(config)
        self.stages = list_stages(config)

    def workers(self, cores: int) -> int:
        memory = max(needs.memory for needs in self.needs.values())
        return workers_that_fit(min(cores, self.config.cluster.workers or cores), memory)

    def claim_folder(self) -> BaseFileLock:
        lock = self.config.folder.lock()
        for folder in self.config.folder, *(study.folder for study in self.config.studies.values()):
            folder.open_for_run()
        return lock
