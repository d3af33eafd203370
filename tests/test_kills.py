"""Runs that are killed at random moments end with the bits of one that was left alone."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from helpers import digest, processes_in, study, wait_until

KILLS, KILLS_IN_A_ROUND = 50, 13
MARKS = {name: f"spin-{name}" for name in ("scheduler", "worker", "stage")}
MARKS |= {"job": "runner/job.py", "any of the server": "runner.serve"}
VICTIMS = ["snakemake", "its group", "Ctrl-C", "worker", *MARKS]


def strike(victim, run, folder, chance):
    """Whether there was such a process."""
    with suppress(psutil.NoSuchProcess, ProcessLookupError, IndexError):
        if victim in MARKS:
            chance.choice(processes_in(folder, MARKS[victim])).kill()
        else:
            send = os.kill if victim == "snakemake" else os.killpg
            send(run.pid, signal.SIGINT if victim == "Ctrl-C" else signal.SIGKILL)
        return True
    return False


@pytest.mark.slow
def test_kills_at_random_moments(here, command, write_config):
    config = study({"samples": 5000}, L=[30, 64], T=[2.2, 2.27, 2.3, 2.4])
    config["studies"]["glass"] = {
        "model": "ising",
        "params": {"L": 8, "lattice": "cubic", "couplings": "bimodal", "T": [1.2, 1.4, 1.6, 1.8]},
        "sampling": {"protocol": "tempering", "samples": 32, "burn_in": 20_000},
        "analyses": ["thermodynamics"],
    }
    name = write_config({**config, "cluster": {"processes": True, "checkpoint_every": "0.2s"}})
    command("spinsweep", "init")
    started = time.monotonic()
    reference = command("spinsweep", "run", write_config({**config, "results": "reference"}, "r"))
    assert reference.returncode == 0
    whole = time.monotonic() - started
    launchers = [["spinsweep", "run", name], ["snakemake", "--configfile", name]]
    chance, kills, struck = random.Random(0), Counter(), Counter()

    while kills.total() - kills["Ctrl-C"] < KILLS or set(kills) != set(VICTIMS):
        shutil.rmtree("results", ignore_errors=True)
        last, code = kills.total() + KILLS_IN_A_ROUND, None
        while code != 0:
            program, *arguments = chance.choice(launchers)
            with Path("said").open("w") as said:
                line = [Path(sys.executable).parent / program, *arguments]
                run = subprocess.Popen(line, start_new_session=True, stdout=said, stderr=said)
            victims = []
            while kills.total() < last and set(victims) <= {"worker"}:
                with suppress(subprocess.TimeoutExpired):
                    run.wait(chance.uniform(0.02, 0.4) * whole)
                    break
                stages = len(list(here.glob("results/*/.store/done/*")))
                if strike(victim := chance.choice(VICTIMS), run, here, chance):
                    victims.append(victim)
                    kills[victim] += 1
                    struck[stages] += 1
            code = run.wait(600)
            # A run outlives its workers.
            assert code == 0 or set(victims) - {"worker"}, Path("said").read_text()
            wait_until(lambda: not processes_in(here), seconds=30)
        assert digest("results/s") == digest("reference/s")
        assert digest("results/glass") == digest("reference/glass")
        assert command("spinsweep", "verify", name).returncode == 0
    assert len(struck) > 3
    print("survived", dict(kills), "by the number of finished stages:", sorted(struck.items()))
