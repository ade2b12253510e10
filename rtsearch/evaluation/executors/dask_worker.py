"""The code that runs on a Dask worker. The coordinator sends all data, so no shared disk or database is needed."""

import pickle
import sys
from collections.abc import Hashable

import numba
import numpy as np
from distributed import Reschedule, Worker, WorkerPlugin, get_worker
from numpy.typing import NDArray

import rtsearch
from blocks import Domain, InputError
from blocks.jit.cache import compute_source_hash
from blocks.plugins import loader
from rtsearch.evaluation.executors.base import TaskResult
from rtsearch.problems import Map


def get_version() -> str:
    """Return the versions that determine results, including a hash of the agents' source code."""
    code = compute_source_hash(__name__, TaskResult.__module__)[:12]
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return f"rtsearch {rtsearch.__version__} (code {code}), Numba {numba.__version__}, Python {python}"


def check_version_match(address: str, worker_version: str, coordinator_version: str) -> None:
    if worker_version != coordinator_version:
        raise InputError(f"worker {address} has {worker_version}, but this machine has {coordinator_version}")


class DataPlugin(WorkerPlugin):
    """Holds maps and user plugins. The scheduler sends it once to each worker, including those that join later."""

    def __init__(self, name: str, maps: dict[str, Map], sources: list[loader.Plugin]) -> None:
        self.name = name
        self.sources = sources
        # Pickled, since a domain's class may exist only after `sources` are executed.
        self._packed = {key: pickle.dumps(map_) for key, map_ in maps.items()}
        self._domains: dict[str, Domain] = {}
        self.stop_flags: dict[Hashable, NDArray[np.uint8]] = {}

    def get_domain(self, key: str) -> Domain:
        if key not in self._domains:
            self._domains[key] = pickle.loads(self._packed[key]).domain
        return self._domains[key]

    def transition(self, key: Hashable, start: str, finish: str, **details: object) -> None:
        """Set the stop flag of a cancelled task, since Dask cannot interrupt its thread."""
        if (start, finish) == ("executing", "released") and (stop := self.stop_flags.get(key)) is not None:
            stop[0] = 1

    def teardown(self, worker: Worker) -> None:
        for stop in list(self.stop_flags.values()):
            stop[0] = 1


def run_task(expected_version: str, plugin_names: list[str], packed: bytes) -> TaskResult | str:
    """Run the task in `packed`: a pickle of the (plugin name, fingerprint) pairs of its maps, and the `Task`.

    An InputError is returned as its message, since its causes, such as Numba's errors, may not be picklable.
    """
    worker = get_worker()
    try:
        # A worker that joined after `open_cluster` has not been checked yet.
        check_version_match(worker.address, get_version(), expected_version)
        return _run_packed_task(worker, plugin_names, packed)
    except InputError as error:
        return str(error)


def _run_packed_task(worker: Worker, plugin_names: list[str], packed: bytes) -> TaskResult:
    data_plugins = {name: plugin for name, plugin in worker.plugins.items() if isinstance(plugin, DataPlugin)}
    if not data_plugins.keys() >= set(plugin_names):  # the worker has just joined, and has not received them yet
        raise Reschedule
    for name in plugin_names:
        for source in data_plugins[name].sources:
            loader.execute_plugin(source)
    stop_flags, key = data_plugins[plugin_names[0]].stop_flags, worker.get_current_task()
    stop = stop_flags[key] = np.zeros(1, np.uint8)
    try:
        map_keys, task = pickle.loads(packed)
        result = task.run([data_plugins[name].get_domain(fingerprint) for name, fingerprint in map_keys], stop)
    finally:
        del stop_flags[key]
    if stop[0]:  # the scheduler may resume a cancelled task, and must not receive a partial result
        raise Reschedule
    return result
