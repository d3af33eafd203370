"""Work in forks, and the watch on another process."""

import os
import subprocess
from functools import partial

import psutil
import pytest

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


def test_a_process_that_has_ended_is_not_alive():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child:
        process = psutil.Process(child.pid)
        assert is_alive(process)
        child.kill()
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        assert not is_alive(process)  # a zombie
    assert not is_alive(process)
