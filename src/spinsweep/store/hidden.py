"""The hidden `.store` of a folder: work by kind and key, each piece committed by one rename."""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from spinsweep.base.errors import SpinsweepError
from spinsweep.base.keeping import CHECKPOINTS
from spinsweep.store import files

FORMAT_VERSION = 1
STORE, MANIFEST, DONE, PUBLISHED, CHECKSUMS = ".store", "manifest", "done", "published", "checksums"
INPUTS, PILOTS, MEASURED, FAILED = "inputs", "pilots", "measured", "failed"
SUSPECT, ASIDE = "suspect", "damaged"
RUN, SOCKET, ADDRESS, CERTIFICATE, KEY = "run", "socket", "scheduler", "run.crt", "run.key"


def require_known_format(version: Any, path: Path) -> None:
    if version != FORMAT_VERSION:
        raise SpinsweepError(
            f"{path} has format version {version}, and this spinsweep reads {FORMAT_VERSION}; "
            "upgrade spinsweep"
        )


@dataclass(frozen=True)
class HiddenStore:
    path: Path  # of the folder that holds it

    def stored(self, *parts: str) -> Path:
        return self.path.joinpath(STORE, *parts)

    def keys(self, kind: str) -> set[str]:
        """The names of all that is stored of a kind."""
        folder = self.stored(kind)
        return {entry.name for entry in os.scandir(folder)} if folder.exists() else set()

    def check_format(self) -> None:
        marker = self.stored("format_version")
        if marker.exists() and (text := marker.read_bytes().strip()).isdigit():
            require_known_format(max(1, int(text)), marker)  # 0 is damage, which a run repairs

    def open_for_run(self) -> None:
        """Clear what an interrupted run left unfinished. The caller holds the lock."""
        files.remove(self.stored("scratch"))
        self.commit(self.stored("format_version"), f"{FORMAT_VERSION}\n".encode())

    @property
    def is_writable(self) -> bool:
        return os.access(self.stored(), os.W_OK)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the folder for one run. The lock ends with its process, however that ends."""
        self.stored().mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.stored("lock"), thread_local=False)
        try:
            lock.acquire(timeout=2)
        except Timeout:
            raise SpinsweepError(f"another run is using {self.path}; wait for it to end") from None
        try:
            yield
        finally:
            lock.release()

    def in_turn(self) -> AbstractContextManager[Any]:
        """Wait for the other processes of the run that holds the folder."""
        return FileLock(self.stored("turn")).acquire(poll_interval=0.005)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder on the same file system, in which to build aside."""
        folder = self.stored("scratch", uuid.uuid4().hex)
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            files.remove(folder)

    @contextmanager
    def _replacing(self, target: Path, durable: bool) -> Iterator[Path]:
        aside = self.stored("scratch", uuid.uuid4().hex)
        for folder in aside.parent, target.parent:
            if not folder.is_dir():
                folder.mkdir(parents=True, exist_ok=True)
        try:
            yield aside
            if durable:
                files.sync(aside)
            aside.replace(target)
        except BaseException:
            aside.unlink(missing_ok=True)
            raise

    def commit(self, target: Path, content: bytes, durable: bool = True) -> None:
        with self._replacing(target, durable) as aside:
            aside.write_bytes(content)

    def keep_credentials(self, certificate: str, key: str) -> None:
        for name, text in (CERTIFICATE, certificate), (KEY, key):
            with self._replacing(self.stored(name), durable=False) as aside:
                aside.touch(mode=0o600)
                aside.write_text(text)

    def commit_folder(self, built: Path, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            built.rename(target)
        except OSError as error:
            # A worker that was given up on may have got there first, with the same bits.
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                raise

    def has(self, kind: str, key: str) -> bool:
        return self.stored(kind, key).exists()

    def save(self, kind: str, key: str, record: Any) -> None:
        if kind == CHECKPOINTS:
            with self._replacing(self.stored(kind, key), durable=True) as aside:
                return files.write_large_record(aside, record)
        # There is one of these for each point. A power cut may damage the last, which is noticed.
        many = kind in (PILOTS, MEASURED)
        return self.commit(self.stored(kind, key), files.encode_record(record), durable=not many)

    def load(self, kind: str, key: str) -> Any:
        path = self.stored(kind, key)
        if kind == CHECKPOINTS:
            with suppress(files.Damaged):
                return files.read_large_record(path)
            return None  # the job starts over
        with self.noting_damage():
            return files.read_record(path)

    def suspect(self) -> None:
        """Have the next run check everything first."""
        with suppress(OSError):  # a reader may have no right to write
            self.stored(SUSPECT).touch()

    @contextmanager
    def noting_damage(self) -> Iterator[None]:
        try:
            yield
        except files.Damaged as error:
            self.suspect()
            raise files.Damaged(f"{error}; run again to compute it anew") from None
