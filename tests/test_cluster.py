"""Job scripts, credentials, other people's schedulers, and work that fails."""

import asyncio
import os
import shlex
import signal
import socket
import ssl
import stat
import subprocess
import sys
import threading
from contextlib import suppress
from itertools import count, pairwise
from pathlib import Path
from types import SimpleNamespace

import pytest
import xarray as xr
from distributed import Client, KilledWorker, LocalCluster, Security, Worker
from helpers import digest, processes_in, stored_units, study, wait_until
from matplotlib.figure import Figure

import spinsweep as ss
from spinsweep.analysis.hamming import Hamming
from spinsweep.models import MODELS
from spinsweep.pipeline import analysis_stage
from spinsweep.pipeline.cluster import run_jobs
from spinsweep.pipeline.cluster_settings import Cluster
from spinsweep.pipeline.config import load_config
from spinsweep.pipeline.jobs import Job
from spinsweep.pipeline.workers import Workers
from spinsweep.runner.batch_queue import Order, Scaler
from spinsweep.runner.cluster import serving
from spinsweep.runner.local import local_cluster
from spinsweep.runner.run import Run
from spinsweep.runner.scheduler import open_scheduler
from spinsweep.runner.server import Server
from spinsweep.sampling.units import Unit
from spinsweep.store.folder import Folder
from spinsweep.store.hidden import RUN

pytestmark = pytest.mark.usefixtures("here")
SMALL = study({"burn_in": 100}, ["thermodynamics"], L=4, T=[2, 3, 4])
DIRECTIVES = {
    "slurm": "#SBATCH|-J run|-p long|-A lab|--cpus-per-task=4|--mem=8G|-t 26:30:00",
    "pbs": "#PBS|-N run|-q long|-A lab|-l select=1:ncpus=4:mem=8192MB|-l walltime=26:30:00",
    "sge": "#$|-S /bin/bash|-N run|-q long|-P lab|-pe smp 4|-l mem_free=2048M|-l h_rt=26:30:00",
    "lsf": '#BSUB|-J run|-q long|-P "lab"|-n 4|-R "span[hosts=1]"|-W 26:30',
}


@pytest.mark.parametrize("kind", DIRECTIVES)
def test_job_scripts(here, monkeypatch, kind):
    folder = Folder(here / "it's $(touch made) here")
    folder.stored("logs").mkdir(parents=True)
    python = here / "a python"
    python.write_text('#!/bin/sh\nprintf "%s\\n" "$GREETING" "$@"\n')
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.setattr("dask_jobqueue.lsf.lsf_detect_units", lambda: "mb")
    settings = Cluster(
        kind=kind, cores=4, memory="8 GB", walltime="1-02:30:00", queue="long", account="lab",
        directives="--mine", setup=["export GREETING=hello"],
    )  # fmt: skip
    script = (
        Order(settings, folder, "run", 3, settings.memory).job("tls://host:1", "w").job_script()
    )
    prefix, *wanted = DIRECTIVES[kind].split("|")
    assert {f"{prefix} {one}" for one in [*wanted, "--mine"]} <= set(script.splitlines())

    subprocess.run(["bash", "-c", script], check=True)
    said = folder.stored("logs", "w.log").read_text().splitlines()
    assert said[:5] == ["hello", "-P", "-m", "distributed.cli.dask_worker", "tls://host:1"]
    options = dict(pairwise(said))
    assert options["--tls-key"] == str(folder.stored("run.key"))
    assert (options["--nthreads"], options["--lifetime"]) == ("3", f"{26 * 3600 + 25 * 60}s")
    assert not Path("made").exists()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"kind": "slurm", "walltime": 60}, "walltime: must be a time with its unit"),
        ({"kind": "slurm", "walltime": "30:00"}, "walltime: must be a time with its unit"),
        ({"kind": "slurm", "memory": 8000}, "memory: must be a size with its unit"),
        ({"kind": "slurm", "memory": "100MB"}, "memory: a job needs"),
        ({"kind": "pbs", "queue": "a\nrm x"}, "queue: must be a name"),
        ({"cores": 4}, "cores: this has no effect on kind local"),
        ({"kind": "lsf"}, "kind: this machine has no bsub"),
        ({"address": "tcp://node.invalid:8786"}, "address: tcp:// would leave this machine"),
        ({"address": "node.invalid"}, "address: must be like"),
        ({"address": "127.0.0.1:1"}, "tls: a tls:// address needs its certificates"),
        ({"address": "127.0.0.1:1", "tls": {"ca": "no", "cert": "no"}}, "tls.ca: there is no file"),
    ],
    ids=str,
)
def test_bad_clusters(given, message):
    with pytest.raises(ss.InputError, match=f"cluster.{message}"):
        ss.run({**SMALL, "cluster": given})


def test_a_job_names_its_interface_or_its_host(here):
    order = Order(Cluster(kind="slurm", interface="lo"), Folder(here), "run", 1, 2**30)
    assert "--host" not in order.job("tls://127.0.0.1:1", "w").job_script()


def test_a_checkpoint_comes_before_the_walltime():
    assert Cluster(kind="slurm", walltime="2min").checkpoint_seconds == 30
    assert Cluster(kind="slurm").checkpoint_seconds == 120
    assert Cluster(checkpoint_every="2h").checkpoint_seconds == 7200


def test_a_queue_that_never_answers_ends_the_run(here, monkeypatch):
    async def never(job):
        await asyncio.Event().wait()

    monkeypatch.setattr("dask_jobqueue.core.Job.start", never)
    monkeypatch.setattr("spinsweep.runner.batch_queue.ANSWER_SECONDS", 0.01)
    order = Order(Cluster(kind="slurm"), Folder(here), "run", 1, 2**30)
    scheduler = SimpleNamespace(workers={}, queued=["task"], unrunnable=[], address="tls://host:1")
    with pytest.raises(ss.SpinsweepError, match="sbatch gave no answer"):
        asyncio.run(Scaler(order, scheduler).step())


def test_a_queue_that_refuses_every_later_job_ends_the_run(here, monkeypatch, capsys):
    async def accept_one(job):
        if next(attempts):
            raise RuntimeError("stderr: over quota")

    async def lose_the_worker():
        await scaler.step()
        scheduler.workers = {1: SimpleNamespace(name="run-1", processing=["task"])}
        await scaler.step()
        scheduler.workers = {}
        for _ in range(100):
            await scaler.step()

    attempts = count()
    monkeypatch.setattr("dask_jobqueue.core.Job.start", accept_one)
    monkeypatch.setattr("dask_jobqueue.core.Job.close", lambda job: asyncio.sleep(0))
    monkeypatch.setattr("spinsweep.runner.batch_queue.IDLE_SECONDS", -1)
    scheduler = SimpleNamespace(workers={}, queued=["task"], unrunnable=[], address="tls://host:1")
    settings = Cluster(kind="slurm", max_jobs=1)
    scaler = Scaler(Order(settings, Folder(here), "run", 1, 2**30), scheduler)
    with pytest.raises(ss.SpinsweepError, match="refused a job: over quota"):
        asyncio.run(lose_the_worker())
    assert capsys.readouterr().err.count("refused a further job") == 9


@pytest.mark.parametrize("has_worked", [False, True])
def test_a_scheduler_without_workers_is_not_awaited_forever(here, monkeypatch, capsys, has_worked):
    monkeypatch.setattr("spinsweep.pipeline.workers.LOOK_SECONDS", 0.05)
    folder = Folder(here)
    folder.commit(folder.stored(RUN), b"token")
    with local_cluster(1) as cluster, Client(cluster, set_as_default=False) as client:
        workers = Workers(lambda: client, Cluster(worker_timeout="0.3s"), folder)
        assert not has_worked or workers.client
        cluster.scale(0)
        wait_until(lambda: not client.nthreads())
        with pytest.raises(ss.SpinsweepError, match="has had no worker for"):
            run_jobs(workers, folder, "work", [Job("key", "a point", 1, print)])
    assert "Waiting for a worker" in capsys.readouterr().err


def test_work_that_outlasts_its_worker_does_not_start_over_forever():
    async def retire():
        security, settings = Security.temporary(), Cluster(kind="slurm", host="127.0.0.1")
        local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        async with (
            await open_scheduler(settings, security) as scheduler,
            Worker(scheduler.address, security=security, nthreads=1, **local) as worker,
            Client(scheduler.address, security=security, asynchronous=True) as client,
        ):
            scheduler.allowed_failures = 0
            future = client.submit(asyncio.sleep, 100)
            while not worker.state.executing:
                await asyncio.sleep(0.01)
            await worker.close_gracefully()
            with pytest.raises(KilledWorker):
                await future.result(timeout=10)

    asyncio.run(retire())


def test_settings_survive_the_handover():
    settings = Cluster(kind="Slurm", walltime="1.5 hours", memory="1.5G", checkpoint_every="100s")
    assert (settings.walltime, settings.memory) == (5400, 1.5 * 2**30)
    assert Cluster(**settings.resolved) == settings


def test_a_run_admits_no_stranger_and_no_second_run(here, command, write_config):
    name = write_config(study({"burn_in": 10**8}, [], L=64, T=3))
    store = here / "results/.store"
    first = command("spinsweep", "run", name, wait=False)
    try:
        wait_until((store / "scheduler").exists)
        address = (store / "scheduler").read_text()
        assert stat.S_IMODE((store / "run.key").stat().st_mode) == 0o600
        own = {"tls_ca_file": str(store / "run.crt"), "require_encryption": True}
        other = Security.temporary()
        keys = {"tls_client_cert": other.tls_client_cert, "tls_client_key": other.tls_client_key}
        for target, security in [
            (address.replace("tls", "tcp"), None),
            (address, Security(**own, **keys)),
        ]:
            with pytest.raises(OSError, match=r"(?i)timed out|TLS|SSL|closed"):
                Client(target, security=security, timeout=0.5)
        anonymous = ssl.create_default_context(cafile=own["tls_ca_file"])
        plain = socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2])), 10)
        link = anonymous.wrap_socket(plain, server_hostname="dask-internal")
        with link, suppress(ssl.SSLError, ConnectionResetError):
            assert link.recv(1) == b""  # an admitted client is greeted
        keys = {"tls_client_cert": own["tls_ca_file"], "tls_client_key": str(store / "run.key")}
        Client(address, security=Security(**own, **keys)).close()

        for verb in "run", "clean":
            second = command("spinsweep", verb, name)
            assert second.returncode == 1
            assert "another run is using" in second.stderr
        assert first.poll() is None
    finally:
        os.killpg(first.pid, signal.SIGINT)
    assert first.wait() == 130
    wait_until(lambda: not processes_in(here), seconds=20)


def test_a_lost_scheduler_is_one_line(here, capfd):
    def kill_scheduler():
        wait_until(lambda: list(here.glob("results/s/.store/checkpoints/*")))
        processes_in(here, "spin-scheduler")[0].kill()

    threading.Thread(target=kill_scheduler, daemon=True).start()
    cluster = {"processes": True, "checkpoint_every": "0.1s"}
    with pytest.raises(ss.SpinsweepError, match="cluster has died"):
        ss.run({**study({"burn_in": 10**8}, [], L=64, T=3), "cluster": cluster}, cores=1)
    wait_until(lambda: not processes_in(here, "runner.serve"))
    assert [line for line in capfd.readouterr().err.splitlines() if "s: samples" not in line] == []


def test_a_closed_client_is_one_line():
    with local_cluster(1) as cluster, Client(cluster, set_as_default=False) as client:
        pass
    with pytest.raises(ss.SpinsweepError, match="cluster has died"):
        ss.run(SMALL, client=client)


def tls_cluster(security, processes):
    """As someone else would run one."""
    pages = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    sizes = {"n_workers": 1, "threads_per_worker": 1, "processes": processes}
    return LocalCluster(protocol="tls://", host="127.0.0.1", security=security, **pages, **sizes)


def test_a_run_outlives_a_worker_that_is_killed_as_it_starts(here, command, write_config):
    run = command("spinsweep", "run", write_config(study(None, [], L=4, T=3)), wait=False)
    for worker in wait_until(lambda: processes_in(here, "spin-worker")):
        worker.kill()
    assert run.wait(120) == 0
    assert not processes_in(here)


def test_a_killed_stage_is_named(here, write_config):
    name = write_config(study({"burn_in": 10**8}, [], L=64, T=3))
    line = [sys.executable, "-m", "spinsweep", "run", name]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as run:
        wait_until(lambda: processes_in(here, "spin-stage"))[0].kill()
        said = run.communicate(timeout=60)[1]
    assert run.returncode == 1
    assert "s: the stage sample was killed by SIGKILL, as when memory runs out" in said
    wait_until(lambda: not processes_in(here), seconds=20)


def test_kill_ends_a_run_within_its_stage(here, command, write_config):
    name = write_config(study({"burn_in": 10**8}, [], L=64, T=3))
    run = command("spinsweep", "run", name, wait=False)
    wait_until(lambda: processes_in(here, "spin-stage"))
    run.terminate()
    assert run.wait(20)
    wait_until(lambda: not processes_in(here), seconds=20)


def test_no_stage_starts_after_ctrl_c(here):
    run = Run(load_config(study({"burn_in": 10**8}, [], L=64, T=3)))

    def ask(server):
        link = socket.socket(socket.AF_UNIX)
        link.settimeout(60)
        link.connect(server.socket)
        link.sendall(b"sample\0s\0log\n")
        return link

    with run.claiming_folder(), serving(server := Server(), run, 1):
        assert Path(server.socket).parent.stat().st_mode & 0o777 == 0o700
        with ask(server) as running:
            running.shutdown(socket.SHUT_WR)  # before its stage is forked
            assert running.recv(1) == bytes([130])
        with ask(server) as queued:
            assert queued.recv(1) == bytes([130])


def test_joining_a_scheduler(here):
    ss.run({**SMALL, "results": "reference"})
    security = Security.temporary()
    Path("crt").write_text(security.tls_ca_file)
    Path("key").write_text(security.tls_client_key)
    with tls_cluster(security, processes=False) as cluster:
        tls = {"ca": "crt", "cert": "crt", "key": "key"}
        ss.run({**SMALL, "cluster": {"address": cluster.scheduler_address, "tls": tls}})
        assert cluster.scheduler.status.name == "running"
    assert digest("results/s") == digest("reference/s")


@pytest.fixture(scope="module")
def processes():
    with (
        tls_cluster(Security.temporary(), processes=True) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_workers_are_checked_before_any_work(processes, monkeypatch, tmp_path_factory):
    with monkeypatch.context() as patch:
        patch.setattr("spinsweep.base.version.code_version", lambda: "0.0")  # the scheduler's
        patch.setattr("spinsweep.pipeline.workers.code_version", lambda: "0.0")
        with pytest.raises(ss.SpinsweepError, match=r"worker has spinsweep .* this run has 0\.0"):
            ss.run(SMALL, client=processes)
    assert not Path("results/s/.store/units").exists()

    # A relative path leads elsewhere in the worker's process, as a private disk would.
    results = Folder(Path("results"))
    with pytest.raises(ss.SpinsweepError, match="worker does not see results"):
        _ = Workers(lambda: processes, Cluster(), results).client


def test_a_job_that_kills_its_workers_fails_alone(here, processes, monkeypatch):
    folder = Folder(here)
    folder.commit(folder.stored(RUN), b"token")
    monkeypatch.setattr(processes.cluster.scheduler, "allowed_failures", 0)
    jobs = [
        Job("deadly", "the deadly point", 0.01, lambda tick: os._exit(1)),
        Job("sound", "the sound point", 0.001, lambda tick: (here / "made").touch()),
    ]
    workers = Workers(lambda: processes, Cluster(retries=0), folder)
    run_jobs(workers, folder, "work", jobs)
    [failure] = workers.failures
    assert failure.startswith("work failed at the deadly point: its workers died")
    assert Path("made").exists()


def failing(patch, owner, method, applies, times):
    original, calls = getattr(owner, method), []

    def replacement(*arguments):
        if applies(*arguments) and len(calls) < times:
            calls.append(1)
            raise RuntimeError("no <luck>")
        return original(*arguments)

    patch.setattr(owner, method, replacement)
    return calls


@pytest.mark.usefixtures("no_figures")
def test_a_passing_fault_is_retried(monkeypatch):
    calls = failing(monkeypatch, ss.Ising, "prepare", lambda model, rng: model.T == 3, 2)
    assert ss.run(SMALL)["s"].energy.notnull().all()
    assert len(calls) == 2


@pytest.mark.parametrize(
    ("owner", "method", "applies", "sampling"),
    [
        (ss.Ising, "prepare", lambda model, rng: model.T == 3, {"burn_in": 100}),
        (ss.Ising, "prepare", lambda model, rng: model.T == 3, {}),
        (Hamming, "measure", lambda self, samples: samples.model.T == 3, {}),
    ],
    ids=["unit", "pilot", "analysis"],
)
def test_failed_work_leaves_a_hole(monkeypatch, owner, method, applies, sampling):
    config = study(sampling, ["bid"], L=6, T=[2.5, 3, 4])
    with monkeypatch.context() as patch:
        calls = failing(patch, owner, method, applies, 100)
        with pytest.raises(ss.SpinsweepError, match=r"failed at T = 3\.0: no <luck>") as caught:
            ss.run(config)
    assert len(calls) == 3
    log = Path(str(caught.value).partition("(log: ")[2].partition(")")[0])
    assert "in replacement" in log.read_text()
    summary = xr.open_zarr("results/s/summary.zarr")
    assert summary.status.values.tolist() == ["ok", "failed", "ok"]
    assert summary.bid.notnull().values.tolist() == [True, False, True]
    assert "failed at T = 3.0: no &lt;luck&gt;" in Path("results/report.html").read_text()

    before = stored_units()
    assert ss.run(config)["s"].bid.notnull().all()
    assert before.items() <= stored_units().items()
    assert "Failed work" not in Path("results/report.html").read_text()


@pytest.mark.usefixtures("no_figures")
def test_a_transition_is_sought_around_a_hole(monkeypatch):
    failing(monkeypatch, Unit, "draw", lambda unit, tick: unit.batch.ladder[0].T == 2.2, 100)
    with pytest.raises(ss.SpinsweepError, match="no <luck>"):
        ss.run(study({"burn_in": 200}, ["transition"], L=[4, 6, 8], T=[2, 2.2, 2.6]))
    quantity = xr.open_zarr("results/s/summary.zarr").scaling_quantity
    assert quantity.notnull().values.tolist() == [[True, False, True]] * 3


@pytest.mark.usefixtures("no_figures")
def test_a_failed_training_is_not_repeated_by_its_readers(monkeypatch):
    calls = failing(monkeypatch, MODELS["rbm"], "make_preparation", lambda *_: True, 100)
    with pytest.raises(ss.SpinsweepError, match="preparing failed"):
        ss.run(study(None, ["learning"], "rbm", data="digits", hidden=2))
    assert xr.open_zarr("results/s/summary.zarr").status.values.item() == "failed"
    with pytest.raises(ss.InputError, match="the work failed"):
        ss.open_instance("results/s")
    assert len(calls) == 3


@pytest.mark.usefixtures("no_figures")
def test_work_may_be_done_twice_or_late(monkeypatch):
    def twice(workers, folder, label, jobs):
        for job in jobs:
            run_jobs(workers, folder, label, [job])
            run_jobs(workers, folder, label, [job])  # as after a worker's death
            folder.commit(folder.stored("failed", job.key), b"given up too early")

    config = study({"burn_in": 100}, ["hamming"], L=4, T=3)
    ss.run({**config, "results": "reference"})
    monkeypatch.setattr(Hamming, "piece_count", classmethod(lambda *_: 2))
    monkeypatch.setattr(analysis_stage, "run_jobs", twice)
    ss.run(config)
    assert digest("results/s") == digest("reference/s")


def test_a_machine_is_shown_though_its_sampling_failed(monkeypatch):
    failing(monkeypatch, Unit, "draw", lambda unit, tick: unit.batch.ladder[0].T == 1, 100)
    monkeypatch.setattr(Figure, "savefig", lambda figure, path, **options: path.touch())
    machine = {"data": "digits", "hidden": 2, "epochs": 1, "T": [1, 2]}
    with pytest.raises(ss.SpinsweepError, match="no <luck>"):
        ss.run(study({"burn_in": 20}, ["learning"], "rbm", **machine))
    assert Path("results/s/figures/filters.png").exists()
    with pytest.raises(ss.InputError, match="the work failed"):
        ss.open_samples("results/s", T=1)


def test_failed_work_fails_both_commands(here, command, write_config, monkeypatch):
    Path("plugin").mkdir()
    Path("plugin/unlucky.py").write_text(
        "import spinsweep as ss\n"
        "class Unlucky(ss.Ising):\n"
        "    name = 'unlucky'\n"
        "    def prepare(self, rng):\n"
        "        raise RuntimeError('no luck')\n"
    )
    Path("plugin/unlucky-1.dist-info").mkdir()
    Path("plugin/unlucky-1.dist-info/METADATA").write_text("Name: unlucky\nVersion: 1\n")
    Path("plugin/unlucky-1.dist-info/entry_points.txt").write_text(
        "[spinsweep.models]\nunlucky = unlucky:Unlucky\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(here / "plugin"), prepend=os.pathsep)
    command("spinsweep", "init")
    name = write_config(study(None, [], "unlucky", L=4, T=3))
    for line in "spinsweep run", "snakemake --configfile":
        done = command(*shlex.split(line), name)
        assert done.returncode == 1
        assert "failed at the only point: no luck" in done.stderr
        assert "Report: " in done.stdout
        assert "sampled 0 of 1 points; 1 failed" in done.stderr
        assert "Traceback" not in done.stderr
    stamps = sorted(Path("results/s/.store/done").iterdir())
    with Folder(Path("results")).locked():  # as during a run
        assert "sample" in command("snakemake", "-n", "--configfile", name).stdout
    assert sorted(Path("results/s/.store/done").iterdir()) == stamps
    assert "0 done, 0 missing, 1 failed" in command("spinsweep", "status", name).stdout
