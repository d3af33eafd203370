"""Ends this process when another ends, even by `kill -9`."""

import os
import threading
import time

import psutil


def end_with(pid: int, last_words: str = "") -> None:
    def watch() -> None:
        try:
            process = psutil.Process(pid)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.1)
        except psutil.NoSuchProcess:
            pass
        try:
            os.write(2, last_words.encode())
        finally:
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
