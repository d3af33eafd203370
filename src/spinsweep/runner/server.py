"""Starts and stops the process of `serve`. It imports little, so that the server starts early."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from typing import Any

import psutil

from spinsweep.runner.local import WORKER_ENVIRONMENT


class Server:
    """It imports libraries until it is given a run. It ends with this process, even by a kill."""

    def __init__(self) -> None:
        # Only this user can enter it. A socket's path may have about 100 bytes.
        short = len(os.fsencode(tempfile.gettempdir())) < 70
        self._private = tempfile.mkdtemp(prefix="spinsweep-", dir=None if short else "/tmp")
        self.socket = f"{self._private}/stages"
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(self.socket)
            listener.listen()
            # -P keeps a user's own files in the working directory from shadowing a module.
            program = [sys.executable, "-P", "-m", "spinsweep.runner.serve"]
            self.process = psutil.Popen(
                [*program, str(os.getpid()), str(listener.fileno()), self._private],
                stdin=subprocess.PIPE,
                pass_fds=[listener.fileno()],
                env={**os.environ, **WORKER_ENVIRONMENT},
                start_new_session=True,  # Ctrl-C is for the run, whose end also ends this
            )

    def hand_over(self, request: dict[str, Any]) -> None:
        with suppress(BrokenPipeError), self.process.stdin as pipe:  # whoever needs it will notice
            pipe.write(json.dumps(request).encode() + b"\n")

    def stop(self) -> None:
        if self.process.returncode is None:
            with suppress(ProcessLookupError):  # with its children, and any sbatch under way
                os.killpg(self.process.pid, signal.SIGTERM)
            self.process.stdin.close()
            self.process.wait()
        shutil.rmtree(self._private, ignore_errors=True)
