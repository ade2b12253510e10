"""The Dask executor, on a real scheduler with worker processes on loopback."""

import json
import math
import os
import signal
import socket
import subprocess
import sys

import dask
import pytest
from distributed import Client, LocalCluster, Status

import blocks
import rtsearch
from blocks import InputError
from rtsearch.evaluation import Limits, open_executor, run_batch
from support.study_builders import build_small_study, load_stored_trials
from support.waiting import wait_until

pytestmark = pytest.mark.timeout(600)  # an executor waits indefinitely for a worker

ALGORITHMS = ["LRTA*", "median(7*c+h)+E", "RTAA*(5)"]
PLUGIN = """
import blocks

@blocks.lop
def midway(values):
    return (values.least() + values.greatest()) / 2
"""


@pytest.fixture(scope="module")
def problems():
    return rtsearch.load_problems(["maze(size=61,count=100)", "obstacles(size=40,density=0.3,count=100)"])


@pytest.fixture(scope="module")
def local_outcomes(problems):
    return [result.outcomes.tolist() for result in rtsearch.evaluate(ALGORITHMS, problems)]


@pytest.fixture(scope="module")
def client(local_outcomes):
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    # By default, LocalCluster closes a nanny whose worker is absent 15 s after a death, even during a later restart.
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def address(client):
    client.wait_for_workers(2, timeout=120)
    # A nanny does not replace a worker that dies before it has reported its start.
    wait_until(lambda: all(nanny.process.status == Status.running for nanny in client.cluster.workers.values()))
    return client.scheduler.address


def run_on_cluster(address, problems, progress=None):
    with open_executor(cluster=address) as executor:
        algorithms = list(map(blocks.parse, ALGORITHMS))
        results = run_batch(algorithms, problems, Limits(), seed=0, executor=executor, progress=progress)
    return [result.outcomes.tolist() for result in results]


def list_data_plugins(client):
    return [name for name in client.cluster.scheduler.worker_plugins if name.startswith("rtsearch/")]


def test_cluster_results_equal_local_results(address, problems, local_outcomes):
    assert run_on_cluster(address, problems) == local_outcomes


@pytest.mark.parametrize(
    ("method", "search"), [("iterated-racing", {"trials": 48}), ("tabulated", {"racing": True, "batch": 8})]
)
def test_capped_search_on_a_cluster_equals_the_local_search(address, tmp_path, method, search):
    local, clustered = (build_small_study(tmp_path / name, method, search) for name in ("a.db", "b.db"))
    local.run(workers=1)
    clustered.run(cluster=address)
    trials = load_stored_trials(clustered)
    assert trials == load_stored_trials(local)
    assert not all(trial.complete for trial in trials)


def test_maps_are_sent_once_and_unregistered(client, address, problems):
    with open_executor(cluster=address) as executor:
        for part in (problems, problems[:50], problems):
            run_batch([blocks.parse("LRTA*")], part, Limits(), seed=0, executor=executor)
        assert len(list_data_plugins(client)) == 1
    assert list_data_plugins(client) == []


def test_killed_workers_are_replaced_without_changing_results(client, address, problems, local_outcomes):
    original_pids = set(client.run(os.getpid).values())
    pids_to_kill = set(original_pids)

    def kill_workers(jobs):
        while pids_to_kill:
            os.kill(pids_to_kill.pop(), signal.SIGKILL)

    assert run_on_cluster(address, problems, kill_workers) == local_outcomes
    client.wait_for_workers(2, timeout=120)
    assert original_pids.isdisjoint(client.run(os.getpid).values())


@pytest.mark.parametrize("operation", ["run", "plugin-add", "plugin-remove"])
def test_worker_may_die_during_a_broadcast(client, address, problems, local_outcomes, operation):
    def exit_on_operation(dask_worker):
        dask_worker.handlers[operation] = lambda **_: os._exit(1)
        dask_worker._get_handler_cache.clear()

    worker_address = min(client.nthreads())
    client.run(exit_on_operation, workers=[worker_address])
    assert run_on_cluster(address, problems) == local_outcomes
    wait_until(lambda: worker_address not in client.nthreads())
    assert list_data_plugins(client) == []


@pytest.mark.parametrize("address", ["tcp://u:hunter2@127.0.0.1:1", "u:hunter2", "127.0.0.1:1?password=hunter2"])
def test_password_in_the_address_is_not_shown(cli, address):
    result = cli("evaluate", "LRTA", "--problems", "maze(size=11,count=2)", "--cluster", address)
    assert result.exit_code == 2
    assert "no credentials" in result.output and "hunter2" not in result.output


def test_user_plugin_is_sent_to_the_workers(address, tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    command = [sys.executable, "-m", "rtsearch", "evaluate", "midway(c+h)", "--plugin", tmp_path / "mine.py"]
    command += ["--problems", "maze(size=21,count=20)", "--per-problem", "--format", "json"]
    local_rows, cluster_rows = (
        json.loads(subprocess.check_output(command + options)) for options in ([], ["--cluster", address])
    )
    assert len(local_rows) == 20
    assert local_rows == cluster_rows


def test_killed_coordinator_leaves_no_tasks_or_plugins(client, address, problems):
    command = [sys.executable, "-m", "rtsearch", "evaluate", "LRTA", "--cluster", address, "--cutoff", str(math.inf)]
    with subprocess.Popen([*command, "--problems", "maze(size=2001,count=2)"]) as coordinator:

        def is_any_worker_busy():
            return any(client.run(lambda dask_worker: len(dask_worker.active_keys)).values())

        try:
            wait_until(is_any_worker_busy)
        finally:
            coordinator.kill()
    wait_until(lambda: not is_any_worker_busy())
    assert len(list_data_plugins(client)) == 1
    run_on_cluster(address, problems[:5])
    assert list_data_plugins(client) == []


def test_version_mismatch_is_rejected(address, problems, monkeypatch):
    message = r"worker .* has rtsearch .* but this machine has rtsearch 0\.0"
    with open_executor(cluster=address) as executor:
        monkeypatch.setattr(rtsearch, "__version__", "0.0")
        with pytest.raises(InputError, match=message):  # as for a worker that joins late
            run_batch([blocks.parse("LRTA*")], problems, Limits(), seed=0, executor=executor)
        with pytest.raises(InputError, match=message), open_executor(cluster=address):
            pass


def test_unreachable_scheduler_is_reported(problems, monkeypatch):
    monkeypatch.setattr("rtsearch.evaluation.executors.dask_client.CONNECT_TIMEOUT_SECONDS", 0.2)
    with socket.socket() as non_listening_socket:
        non_listening_socket.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="cannot reach a Dask scheduler"):
            run_on_cluster(f"tcp://127.0.0.1:{non_listening_socket.getsockname()[1]}", problems)
