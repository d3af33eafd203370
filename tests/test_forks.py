"""Work in forks, and the watch on another process."""

import os
import subprocess
import sys
from functools import partial

import psutil
import pytest
from helpers import wait_until

from spinsweep.base.forks import Forks
from spinsweep.runner.lifeline import is_alive


@pytest.mark.parametrize("most", [1, 2])
def test_forks_do_all_and_raise_what_fails(tmp_path, most):
    def sign(path):
        path.write_text(str(os.getpid()))

    with Forks(most) as forks:
        for name in "abcde":
            forks.call(partial(sign, tmp_path / name))
    signers = {int((tmp_path / name).read_text()) for name in "abcde"}
    assert (os.getpid() in signers) == (most == 1)
    with pytest.raises(FileNotFoundError), Forks(most) as forks:
        forks.call(partial(sign, tmp_path / "absent" / "a"))


def test_forks_end_with_a_parent_that_is_killed():
    program = """
import os, time
from spinsweep.base.forks import Forks
with Forks(2) as forks:
    for _ in range(2):
        forks.call(lambda: (os.write(1, b"%d\\n" % os.getpid()), time.sleep(30)))
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as parent:
        forks = [psutil.Process(int(parent.stdout.readline())) for _ in range(2)]
        parent.kill()
    wait_until(lambda: not any(map(is_alive, forks)), seconds=20)


def test_a_process_that_has_ended_is_not_alive():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        process = psutil.Process(child.pid)
        assert is_alive(process)
        child.kill()
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        assert not is_alive(process)  # a zombie
    assert not is_alive(process)
