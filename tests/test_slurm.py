"""Studies on a real Slurm, which runs on this machine's loopback."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from helpers import ROOT, digest, free_port, listening_in, processes_in, study, wait_until

import spinsweep as ss

DAEMONS = "slurmctld", "slurmd", "munged", "sbatch"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        os.geteuid() or not all(shutil.which(name) for name in DAEMONS),
        reason="needs root, and Debian's slurmctld, slurmd, slurm-client and munge",
    ),
]
CLUSTER = {"kind": "slurm", "host": "127.0.0.1", "max_jobs": 2, "checkpoint_every": "1s"}


def ask(*line):
    return subprocess.run(line, capture_output=True, text=True).stdout.split()


def jobs(*options):
    return ask("squeue", "-h", "-o", "%i", *options)


@pytest.fixture(scope="module", autouse=True)
def slurm():
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLURM_CONF", f"{folder}/slurm.conf")
        line = [ROOT / "tests/local_slurm.sh", folder, str(free_port()), str(free_port())]
        with subprocess.Popen(line, cwd=folder, stderr=subprocess.DEVNULL) as daemons:
            try:
                wait_until(Path(folder, "slurmd.log").exists)
                wait_until(lambda: ask("sinfo", "-h", "-o", "%t") == ["idle"])
                yield
            finally:
                ask("scancel", "--me")
                wait_until(lambda: not jobs())
                daemons.terminate()


def long_study(sweeps):
    sampling = {"samples": 512, "burn_in": sweeps, "method": "metropolis"}
    return study(sampling, ["thermodynamics", "bid"], L=64, T=[2.6, 3, 3.5])


def test_a_canceled_worker_changes_no_bit(here, command, write_config):
    config, folder = long_study(100_000), here / "odd $(name) 'here'"
    ss.run({**config, "results": "reference"})
    command("spinsweep", "init")
    cluster = {key: value for key, value in CLUSTER.items() if key != "kind"}
    name = write_config({**config, "cluster": cluster, "results": folder.name})
    line = "--workflow-profile", "profiles/slurm", "--configfile", name
    run = command("snakemake", *line, wait=False)
    wait_until(lambda: len(list(folder.glob("s/.store/checkpoints/*"))) == 2)
    first = jobs("-t", "running")
    assert len(first) == 2
    listening = listening_in(here)
    assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
    ask("scancel", first[0])
    wait_until(lambda: set(jobs()) - set(first))
    assert run.wait() == 0
    assert digest(folder / "s") == digest("reference/s")
    wait_until(lambda: not jobs() and not processes_in(here), seconds=40)
    assert not list(folder.glob(".store/run.key")) + list(folder.glob("s/.store/checkpoints/*"))


def test_units_outlast_their_workers_walltime(here):
    config = study({"samples": 512, "burn_in": 1_600_000, "method": "metropolis"}, [], L=64, T=3)
    ss.run({**config, "cluster": {**CLUSTER, "walltime": "1min", "retries": 0}})
    logs = [log.read_text() for log in sorted(here.glob("results/.store/logs/spin-*"))]
    assert len(logs) > 1
    assert "worker-lifetime-reached" in logs[0]
    ss.run({**config, "results": "reference"})
    assert digest("results/s") == digest("reference/s")


@pytest.mark.parametrize("victim", ["spinsweep run", "runner.serve"])
def test_no_job_outlives_a_killed_run(here, command, write_config, victim):
    cluster = {**CLUSTER, "cores": 3}  # so that the second job waits in the queue
    config = study({"burn_in": 10**7}, [], L=64, T=[3, 4, 5, 6])
    run = command("spinsweep", "run", write_config({**config, "cluster": cluster}), wait=False)
    wait_until(lambda: jobs("-t", "running") and jobs("-t", "pending"))
    next(p for p in processes_in(here) if victim in " ".join(p.cmdline())).kill()
    assert run.wait()
    wait_until(lambda: not jobs() and not processes_in(here), seconds=40)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"queue": "absent"}, "the queue refused a job: sbatch: error: invalid partition"),
        ({"setup": "exit 3"}, "ended before it connected; see"),
    ],
)
def test_jobs_that_cannot_start_end_the_run(command, write_config, change, message):
    config = {**long_study(100), "cluster": CLUSTER | change}
    done = command("spinsweep", "run", write_config(config))
    assert done.returncode == 1
    assert message in done.stderr
    assert "Traceback" not in done.stderr
