"""The executor for one machine: a thread pool."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager

import numpy as np

from blocks import InputError
from rtsearch.evaluation.executors.base import Task, TaskResult
from rtsearch.problems import Map
from rtsearch.problems.optimal_costs import count_usable_cores

MAX_WORKERS = 1024


class LocalExecutor:
    """Runs tasks on threads, which share the maps. They run in parallel because kernels release the GIL."""

    def __init__(self, pool: ThreadPoolExecutor, workers: int) -> None:
        self._pool = pool
        self.workers = workers
        self.local_threads: int | None = workers

    def run(self, tasks: Sequence[tuple[list[Map], Task]], on_result: Callable[[int, TaskResult], None]) -> None:
        stop_flag = np.zeros(1, np.uint8)

        def run_task(maps: list[Map], task: Task) -> TaskResult:
            return task.run([map_.domain for map_ in maps], stop_flag)

        pending = {}
        try:
            for index, (maps, task) in enumerate(tasks):
                pending[self._pool.submit(run_task, maps, task)] = index
            for future in as_completed(pending):
                on_result(pending.pop(future), future.result())
        finally:
            for future in pending:
                future.cancel()
            stop_flag[0] = 1


@contextmanager
def open_thread_pool(workers: int | None) -> Iterator[LocalExecutor]:
    """Yield an executor with `workers` threads, or one per usable core if `workers` is None."""
    workers = count_usable_cores() if workers is None else workers
    if not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"workers must be from 1 to {MAX_WORKERS}, got {workers}")
    with ThreadPoolExecutor(workers, "rtsearch") as pool:
        yield LocalExecutor(pool, workers)
