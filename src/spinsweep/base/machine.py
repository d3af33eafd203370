"""What this machine offers, and amounts of it in words."""

import os

import psutil

from spinsweep.base.errors import InputError


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def workers_that_fit(wanted: int, bytes_each: float) -> int:
    return max(1, min(wanted, int(0.8 * psutil.virtual_memory().total / max(1, bytes_each))))


def require_memory(needed: float, what: str) -> None:
    total = psutil.virtual_memory().total
    if needed > total:
        raise InputError(
            f"{what} needs {size_text(needed)} of memory, and this machine has {size_text(total)}"
        )


def size_text(size: float) -> str:
    for unit in "B", "kB", "MB", "GB", "TB":
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.3g} PB"


def duration_text(seconds: float) -> str:
    for unit, length in ("days", 86400), ("h", 3600), ("min", 60):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} s"
