"""Python work on several cores, in forks of this process."""

import multiprocessing
import os
import threading
from collections.abc import Callable
from multiprocessing.connection import wait
from typing import Any, Self


class Forks:
    """Calls that only write files, so many at a time. With one, nothing is forked.

    A call must need no other thread, since a fork has none. One that fails in its fork is made
    again here, so that its error is raised as if it had never left.
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self._running: dict[int, tuple[Any, Callable[[], object]]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, *error: object) -> None:
        try:
            self._leave(len(self._running) if kind else 0)
        finally:
            for child, _ in self._running.values():
                child.kill()
                child.join()

    def call(self, work: Callable[[], object]) -> None:
        if self._most == 1:
            work()
            return
        self._leave(self._most - 1)
        child = multiprocessing.get_context("fork").Process(target=_quietly, args=[work])
        child.start()
        self._running[child.sentinel] = child, work

    def _leave(self, running: int) -> None:
        while len(self._running) > running:
            sentinel: Any = wait(list(self._running))[0]
            child, work = self._running.pop(sentinel)
            child.join()
            if child.exitcode:
                work()


def _quietly(work: Callable[[], object]) -> None:
    def end_with_parent() -> None:
        parent: Any = multiprocessing.parent_process()
        parent.join()
        os._exit(1)

    try:
        threading.Thread(target=end_with_parent, daemon=True).start()
        work()
        os._exit(0)
    finally:
        os._exit(1)
