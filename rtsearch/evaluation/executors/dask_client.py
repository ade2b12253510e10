"""The executor for many machines: a client of a Dask scheduler."""

import logging
import pickle
import queue
import re
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress

from distributed import Client, Future, KilledWorker, Scheduler

from blocks import InputError
from blocks.plugins import loader
from rtsearch.evaluation.executors import dask_worker
from rtsearch.evaluation.executors.base import Task, TaskResult
from rtsearch.problems import Map

CONNECT_TIMEOUT_SECONDS = 10
BROADCAST_TIMEOUT_SECONDS = 360  # by default, a scheduler removes an unresponsive worker after 300
_RETRY_DELAY_SECONDS = 1
_ADDRESS = re.compile(r"(\w+://)?(\[[\w:.%]+\]|[\w.-]*)(:\d+)?(/[\w./-]*)?")
_SCHEDULER_LOST_MESSAGE = "the connection to the Dask scheduler was lost; finished results are kept"
_PLUGIN_PREFIX = "rtsearch/"
_log = logging.getLogger(__name__)


class DaskExecutor:
    local_threads: int | None = None

    def __init__(self, client: Client) -> None:
        self._client = client
        self._data_plugin_names: list[str] = []
        self._plugin_name_by_map: dict[str, str] = {}
        self._sent_plugins: list[loader.Plugin] = []

    @property
    def workers(self) -> int:
        return max(1, sum(self._client.nthreads().values()))

    def run(self, tasks: Sequence[tuple[list[Map], Task]], on_result: Callable[[int, TaskResult], None]) -> None:
        self._broadcast_new_data([map_ for maps, _ in tasks for map_ in maps])
        completed: queue.SimpleQueue[Future] = queue.SimpleQueue()
        pending = {}
        try:
            for index, (maps, task) in enumerate(tasks):
                map_keys = [(self._plugin_name_by_map[map_.fingerprint], map_.fingerprint) for map_ in maps]
                # Pickled here, so that only a worker unpickles the task, after it has executed the user's plugins.
                arguments = dask_worker.get_version(), self._data_plugin_names[:], pickle.dumps((map_keys, task))
                future = self._client.submit(dask_worker.run_task, *arguments, priority=-index, pure=False)
                pending[future] = index
                future.add_done_callback(completed.put)
            while pending:
                future = completed.get()
                on_result(pending.pop(future), _get_task_result(future))
                future.release()
        finally:
            for future in pending:
                future.release()

    def _broadcast_new_data(self, maps: list[Map]) -> None:
        unsent_maps = {map_.fingerprint: map_ for map_ in maps if map_.fingerprint not in self._plugin_name_by_map}
        unsent_plugins = [source for source in loader.get_loaded_plugins() if source not in self._sent_plugins]
        if unsent_maps or unsent_plugins:
            name = f"{_PLUGIN_PREFIX}{self._client.id}/{len(self._data_plugin_names)}"
            _retry_broadcast(
                self._client, Client.register_plugin, dask_worker.DataPlugin(name, unsent_maps, unsent_plugins)
            )
            self._data_plugin_names.append(name)
            self._plugin_name_by_map |= dict.fromkeys(unsent_maps, name)
            self._sent_plugins += unsent_plugins

    def unregister_plugins(self) -> None:
        """Remove this executor's data plugins from the workers, and those of disconnected coordinators."""
        for name in [*self._data_plugin_names, *self._client.run_on_scheduler(_find_orphaned_plugins)]:
            # ValueError: another coordinator removed it. KeyError: a worker never received it. OSError: a worker died.
            with suppress(ValueError, KeyError, OSError):
                self._client.unregister_worker_plugin(name)


def _retry_broadcast[A, R](client: Client, method: Callable[[Client, A], R], argument: A) -> R:
    """Retry `method(client, argument)`, which fails while the scheduler still lists an unreachable worker."""
    deadline = time.monotonic() + BROADCAST_TIMEOUT_SECONDS
    while client.status == "running":
        try:
            return method(client, argument)
        except OSError as error:
            if time.monotonic() > deadline:
                raise OSError(f"a Dask worker was unreachable for {BROADCAST_TIMEOUT_SECONDS} s: {error}") from None
            _log.warning("a broadcast to the Dask workers failed, and will be retried: %s", error)
        time.sleep(_RETRY_DELAY_SECONDS)
    raise OSError(_SCHEDULER_LOST_MESSAGE)


def _find_orphaned_plugins(dask_scheduler: Scheduler) -> list[str]:
    names = [name for name in dask_scheduler.worker_plugins if name.startswith(_PLUGIN_PREFIX)]
    return [name for name in names if name.split("/")[1] not in dask_scheduler.clients]


def _get_task_result(future: Future) -> TaskResult:
    try:
        result = future.result()
    except KilledWorker:
        raise OSError(
            "several Dask workers died while running the same task; check their logs and memory limits"
        ) from None
    except CancelledError:
        raise OSError(_SCHEDULER_LOST_MESSAGE) from None
    if isinstance(result, str):
        raise InputError(result)
    return result


@contextmanager
def open_cluster(address: str) -> Iterator[DaskExecutor]:
    if isinstance(address, str) and not _ADDRESS.fullmatch(address):
        raise InputError(
            "cluster must be a scheduler's address, such as tcp://HOST:8786 or tls://HOST:8786, with no credentials "
            "or query (the value is not shown, since it may hold a password)"
        )
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        _require_installed(client)
        for worker_address, version in _retry_broadcast(client, Client.run, dask_worker.get_version).items():
            dask_worker.check_version_match(worker_address, version, dask_worker.get_version())
        if not client.nthreads():
            _log.warning("the scheduler at %s has no workers yet; waiting for one", address)
        executor = DaskExecutor(client)
        try:
            yield executor
        finally:
            if client.status == "running":
                with suppress(OSError):
                    executor.unregister_plugins()


def _require_installed(client: Client) -> None:
    def has_rtsearch() -> bool:  # a local function is pickled by value, so it runs without rtsearch installed
        from importlib.util import find_spec

        return find_spec("rtsearch") is not None

    installed = {"the scheduler": client.run_on_scheduler(has_rtsearch)}
    installed |= {
        f"worker {address}": result for address, result in _retry_broadcast(client, Client.run, has_rtsearch).items()
    }
    if missing := [machine for machine, is_installed in installed.items() if not is_installed]:
        raise InputError(f"rtsearch is not installed on {', '.join(missing)}")
