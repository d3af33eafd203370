"""Ends this process when another ends, even by `kill -9`."""

import os
import threading
import time
from contextlib import suppress

import psutil

LOOK_SECONDS = 0.1


def is_alive(process: psutil.Process) -> bool:
    """A Process knows when it started, so it is not taken for a later one with its pid."""
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def end_with(*processes: psutil.Process) -> None:
    def watch() -> None:
        while all(map(is_alive, processes)):
            time.sleep(LOOK_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
