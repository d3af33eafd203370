"""The `cluster` section of a config."""

import ipaddress
import math
import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, model_validator

from spinsweep.base.errors import InputError
from spinsweep.base.keeping import CHECKPOINT_SECONDS
from spinsweep.base.validation import Count, NonNegative, OrAuto, Real, Spelled, Validated

SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
BYTES = {"m": 2**20, "g": 2**30, "t": 2**40}
SHORTEST_WALLTIME = 60
USUAL_PATIENCE = 3600.0
_QUEUE_KEYS = {"cores", "memory", "walltime", "queue", "account", "max_jobs", "host", "interface"}


def _as_seconds(value: Any) -> Any:
    text = str(value).strip().lower()
    if clock := re.fullmatch(r"(?:(\d+)-)?(\d+):([0-5]\d):([0-5]\d)", text):
        return sum(
            int(n or 0) * k for n, k in zip(clock.groups(), (86400, 3600, 60, 1), strict=True)
        )
    if spelled := re.fullmatch(r"(\d+\.?\d*) *(s|min|m|h|d)(ec(ond)?|ute|our|r|ay)?s?", text):
        return float(spelled[1]) * SECONDS[spelled[2]]
    raise InputError(f"must be a time with its unit, such as 90min or 12:00:00, not {text[:40]!r}")


def _as_bytes(value: Any) -> Any:
    if spelled := re.fullmatch(r"(\d+\.?\d*) *([mgt])i?b?", str(value).strip().lower()):
        return float(spelled[1]) * BYTES[spelled[2]]
    raise InputError(f"must be a size with its unit, such as 16GB, not {str(value)[:40]!r}")


def _as_name(value: Any) -> str:
    if isinstance(value, bool) or not re.fullmatch(r"\w[\w.,@:+/-]{0,200}", str(value), re.ASCII):
        raise InputError(f"must be a name without spaces or quotes, not {str(value)[:40]!r}")
    return str(value)


def _as_lines(value: Any) -> Any:
    lines = [value] if isinstance(value, str) else value
    if isinstance(lines, list | tuple) and all(isinstance(line, str) for line in lines):
        return [part for line in lines for part in line.splitlines() if part.strip()]
    return value


Duration = Annotated[Real, BeforeValidator(_as_seconds, json_schema_input_type=str), Field(le=1e9)]
Size = Annotated[Real, BeforeValidator(_as_bytes, json_schema_input_type=str)]
Name = Annotated[str, BeforeValidator(_as_name, json_schema_input_type=str | int)]
Lines = Annotated[list[str], BeforeValidator(_as_lines, json_schema_input_type=str | list[str])]


class Certificates(Validated):
    """PEM files, for a scheduler that someone else runs."""

    ca: str
    cert: str
    key: str | None = None


class Cluster(Validated):
    """Where the work runs."""

    kind: Annotated[Literal["local", "slurm", "pbs", "sge", "lsf"], Spelled] = "local"
    """This machine, or jobs in a batch queue."""
    retries: Annotated[NonNegative, Field(le=100)] = 2
    """Further attempts at work that fails."""
    checkpoint_every: Duration = CHECKPOINT_SECONDS
    """The most work that a lost worker costs."""
    worker_timeout: Duration | None = None
    """How long to wait while there is no worker. By default 1h, or no limit in a batch queue."""

    workers: Count | None = None
    """Local: at most this many. The default is one for each core of the run."""
    processes: Annotated[bool | None, OrAuto] = None
    """Local: workers as processes and not threads. `ss.run` takes threads for under 1,000 units."""

    cores: Annotated[Count, Field(le=4096)] = 1
    """Of each job in the queue."""
    memory: Size | None = None
    """Of each job. The default is what its units need, and 2 GB."""
    walltime: Duration = 3600.0
    """Of each job. Its worker retires shortly before."""
    queue: Name | None = None
    """The queue or partition."""
    account: Name | None = None
    """The account or project."""
    max_jobs: Count = 10
    """The most jobs at once."""
    host: Name | None = None
    """The address at which the jobs reach this machine. The default is its host name."""
    interface: Name | None = None
    """In place of host: the network interface to use, such as ib0."""
    directives: Lines = Field(default_factory=list)
    """Further options for the queue, such as --qos=long."""
    setup: Lines = Field(default_factory=list)
    """Shell commands that each job runs first, such as module load python."""

    address: str | None = None
    """In place of kind: a running Dask scheduler, such as tls://host:8786."""
    tls: Certificates | None = None
    """For that scheduler. By default, those of Dask's own configuration."""
    insecure: bool = False
    """Allow a tcp:// address on another machine."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        allowed = {"kind", "retries", "checkpoint_every", "worker_timeout"}
        if self.address is not None:
            allowed, what = allowed | {"address", "tls", "insecure"}, "with an address"
            self._check_address()
        elif self.kind == "local":
            allowed, what = allowed | {"workers", "processes"}, "on kind local"
        else:
            allowed, what = allowed | _QUEUE_KEYS | {"directives", "setup"}, f"on kind {self.kind}"
        for key in sorted(self.model_fields_set - allowed):
            raise InputError(f"this has no effect {what}", key)
        if self.walltime < SHORTEST_WALLTIME:
            raise InputError("must be at least a minute", "walltime")
        if self.host and self.interface:
            raise InputError("give either this or host", "interface")
        return self

    def _check_address(self) -> None:
        if self.kind != "local":
            raise InputError("give either this or an address", "kind")
        try:
            parts = urlsplit(self.url)
            whole = parts.hostname and parts.port and parts.scheme in ("tls", "tcp")
        except ValueError:
            whole = False
        if not whole:
            raise InputError(f"must be like tls://host:8786, not {self.url[:60]!r}", "address")
        if parts.scheme == "tcp" and not self.insecure and not _is_loopback(parts.hostname):
            raise InputError(
                "tcp:// would leave this machine unencrypted; use tls://, or set insecure: true",
                "address",
            )

    @property
    def url(self) -> str:
        address = (self.address or "").strip()
        return address if "://" in address else f"tls://{address}"

    @property
    def is_local(self) -> bool:
        return self.kind == "local" and self.address is None

    @property
    def checkpoint_seconds(self) -> float:
        """Work would never get further if its worker retired before the first checkpoint."""
        in_queue = self.kind != "local"
        return min(self.checkpoint_every, self.walltime / 4) if in_queue else self.checkpoint_every

    @property
    def patience(self) -> float:
        """In seconds, without any worker."""
        usual = USUAL_PATIENCE if self.kind == "local" else math.inf
        return usual if self.worker_timeout is None else self.worker_timeout

    @property
    def resolved(self) -> dict[str, Any]:
        """What was given, in a form that means the same."""
        given = self.model_dump(include={"kind", *self.model_fields_set}, exclude_none=True)
        for key in given.keys() & {"walltime", "checkpoint_every", "worker_timeout"}:
            given[key] = f"{given[key]:f}".rstrip("0").rstrip(".") + "s"
        return given | ({"memory": f"{self.memory / 2**20:.0f}MB"} if self.memory else {})


def _is_loopback(host: str | None) -> bool:
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"
