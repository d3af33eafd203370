"""One Snakemake job: it has the run's server do a stage, and ends as that stage does.

Arguments: the file that names the server's socket, the stage, the study, the log file.
It imports nothing of the package, and so starts in a hundredth of a second.
"""

import os
import socket
import sys
from contextlib import suppress


def main(pointer: str, *request: str) -> int:
    with suppress(OSError), open(pointer, "rb") as file, socket.socket(socket.AF_UNIX) as link:  # noqa: PTH123
        link.connect(file.read())
        link.sendall(os.fsencode("\0".join(request)) + b"\n")
        try:
            code = link.recv(1)
        except KeyboardInterrupt:
            link.shutdown(socket.SHUT_WR)  # which interrupts the stage
            link.recv(1)
            return 130
        if code:
            return code[0]
    print("The Dask cluster has died. Run again to go on.", file=sys.stderr)
    return 1


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        sys.exit(main(*sys.argv[1:]))
    sys.exit(130)
