"""A run's way to its Dask workers, and the check that they fit the run."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from spinsweep.base.errors import SpinsweepError
from spinsweep.base.machine import duration_text, usable_cores
from spinsweep.base.progress import say
from spinsweep.base.version import code_version
from spinsweep.pipeline.cluster_settings import Cluster
from spinsweep.store.folder import Folder
from spinsweep.store.hidden import RUN

LOST = "The Dask cluster has died. Run again to go on."
LOOK_SECONDS = 10.0  # between counts of the workers, while nothing ends


@contextmanager
def noticing_loss() -> Iterator[None]:
    """Around calls to the scheduler."""
    from distributed.client import ClosedClientError

    try:
        yield
    except (CancelledError, ClosedClientError, OSError):
        raise SpinsweepError(LOST) from None


class Identity(NamedTuple):
    """What a worker must share with the run."""

    version: str
    token_file: str
    token: str

    def require_here(self, who: str) -> None:
        self.require(who, *_identifier()(self.token_file))

    def require(self, who: str, version: str, token: str) -> None:
        if version != self.version:
            raise SpinsweepError(f"{who} has spinsweep {version}, and this run has {self.version}")
        if token != self.token:
            results = Path(self.token_file).parent.parent
            raise SpinsweepError(f"{who} does not see {results}; put it on a shared file system")


def _identifier() -> Callable[[str], tuple[str, str]]:
    """A local function travels by value, so it runs where this package is missing too."""

    def identify(token_file: str) -> tuple[str, str]:
        from pathlib import Path

        try:
            from spinsweep.base.version import code_version
        except ImportError:
            return "missing or older", ""
        try:
            return code_version(), Path(token_file).read_text()
        except OSError:
            return code_version(), ""

    return identify


class Arrivals:
    """Futures as they end. A wait without any worker is announced, and has a limit."""

    def __init__(self, client: Any, patience: float) -> None:
        self._client, self._patience = client, patience
        self._ended: SimpleQueue[Any] = SimpleQueue()
        self._expected: set[Any] = set()  # Dask cancels a future that nobody holds

    def expect(self, future: Any) -> None:
        self._expected.add(future)
        future.add_done_callback(self._ended.put)

    def next(self) -> Any:
        step, alone, announced = min(LOOK_SECONDS, self._patience), 0.0, 0.0
        while True:
            with suppress(Empty):
                self._expected.discard(future := self._ended.get(timeout=step))
                return future
            if self._client.status == "closed":
                raise SpinsweepError(LOST)
            if self._client.scheduler_info().get("workers"):
                alone = announced = 0.0
            elif (alone := alone + step) >= self._patience:
                raise SpinsweepError(
                    f"cluster: the scheduler has had no worker for {duration_text(alone)}; "
                    "start some, or raise cluster.worker_timeout"
                )
            elif alone >= min(3 * announced, announced + 600):
                announced = alone
                say(f"Waiting for a worker, for {duration_text(alone)} so far.")


class Workers:
    """A run's way to its workers. It opens only when there is work."""

    def __init__(self, open_client: Callable[[], Any], settings: Cluster, results: Folder) -> None:
        self._open, self.settings, self._results = open_client, settings, results
        self.failures: list[str] = []

    @cached_property
    def identity(self) -> Identity:
        token = self._results.stored(RUN)
        return Identity(code_version(), str(token), token.read_text())

    def expected_threads(self) -> int:
        settings = self.settings
        if settings.kind != "local":
            return settings.max_jobs * settings.cores
        with noticing_loss():  # those of this machine may still be starting
            return max(usable_cores(), sum(self.client.nthreads().values()))

    @cached_property
    def client(self) -> Any:
        """Once its workers have shown that they fit this run."""
        client, identity = self._open(), self.identity
        if client.status != "running":
            raise SpinsweepError(LOST)
        asked = _identifier(), identity.token_file
        with noticing_loss():
            identity.require("the scheduler", client.run_on_scheduler(*asked)[0], identity.token)
            first = Arrivals(client, self.settings.patience)
            first.expect(client.submit(*asked, pure=False))
            identity.require("a worker", *first.next().result())
            for address, found in client.run(*asked, on_error="ignore").items():
                identity.require(f"the worker {address}", *found)
        return client
