"""Multithreaded computation of optimal costs, with one cache entry per map."""

import hashlib
import os
from collections.abc import Callable
from multiprocessing.pool import ThreadPool
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from blocks.domains.base import Domain, Floats, States
from rtsearch.problems import cache
from rtsearch.problems.hashing import Keys
from rtsearch.problems.maps import Map, PackedGrid
lazy from rtsearch.problems.problem_set import Problems

CACHE_RECORD = np.dtype([("key", "<u8"), ("cost", "<f8")])
CHUNK_SIZE = 50_000
"""The maximum number of problems per task. Each task preprocesses its map once."""


class _Task(NamedTuple):
    map: Map
    indices: States
    completed_indices: States | None
    """In the last task of a map, the indices of all its tasks, which are then written to the cache."""


def count_usable_cores() -> int:
    return os.process_cpu_count() or 1


def compute_optimal_costs(problems: Problems, workers: int | None, progress: Callable[[int], None]) -> Floats:
    """Return the optimal costs, and cache those that were computed. `progress` receives increments of problems done."""
    costs, keys = np.empty(len(problems)), problems.keys
    cache_misses: list[tuple[Map, States]] = []
    for map_, indices in problems.by_map():
        map_.check_unmodified()
        records = _load_records(_get_cache_name(map_))
        is_cached = np.zeros(len(indices), bool)
        if len(records):
            matches = records.take(np.searchsorted(records["key"], keys[indices]), mode="clip")
            is_cached, costs[indices] = matches["key"] == keys[indices], matches["cost"]
        progress(int(is_cached.sum()))
        if not is_cached.all():
            cache_misses.append((map_, indices[~is_cached]))
    if not cache_misses:
        return costs

    workers = workers or count_usable_cores()
    chunk_size = min(CHUNK_SIZE, -(-sum(len(indices) for _, indices in cache_misses) // workers))
    tasks = [
        _Task(map_, chunk, indices if chunk[-1] == indices[-1] else None)
        for map_, indices in cache_misses
        for chunk in np.array_split(indices, -(-len(indices) // chunk_size))
    ]

    def run_task(task: _Task) -> Floats:
        return task.map.unpack().optimal_costs(problems.start[task.indices], problems.goal[task.indices])

    # ThreadPool uses daemon threads, which unlike those of concurrent.futures do not delay exit after Ctrl-C.
    with ThreadPool(workers) as pool:
        for task, task_costs in zip(tasks, pool.imap(run_task, tasks), strict=True):
            costs[task.indices] = task_costs
            progress(len(task.indices))
            if task.completed_indices is not None and (cache_name := _get_cache_name(task.map)):
                _save_records(cache_name, keys[task.completed_indices], costs[task.completed_indices])
    return costs


def _get_cache_name(map_: Map) -> str | None:
    """Return None if the costs come from a user's Python code, which may read any attribute, global or file."""
    domain = map_.content
    if isinstance(domain, PackedGrid):
        return f"optimal/{map_.fingerprint}"
    method = getattr(domain.optimal_costs, "__func__", None)
    is_built_in = not map_.is_user_defined and method is not None and method.__module__.startswith("blocks.")
    if not is_built_in and method is not Domain.optimal_costs:
        return None
    inputs = map_.fingerprint, domain.hash_methods(), domain.degree, domain.size, domain.most_searched
    return f"optimal/{hashlib.sha256(repr(inputs).encode()).hexdigest()}"


def _load_records(cache_name: str | None) -> NDArray[np.void]:
    """Return the cached records, sorted by key."""
    return np.frombuffer((cache.read_entry(cache_name) if cache_name else None) or b"", CACHE_RECORD)


def _save_records(cache_name: str, keys: Keys, costs: Floats) -> None:
    """Merge `keys` and `costs` into the cached records."""
    records = np.empty(len(keys), CACHE_RECORD)
    records["key"], records["cost"] = keys, costs
    records = np.concatenate([_load_records(cache_name), records])
    cache.write_entry(cache_name, records[np.unique(records["key"], return_index=True)[1]].tobytes())
