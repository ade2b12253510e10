"""Partitions the jobs of a batch into chunks that balance the load of the workers."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from blocks.domains.base import Floats
from rtsearch.problems import Problems

MAX_JOBS_PER_TASK = 4096  # progress is reported once per task
MIN_JOBS_PER_TASK = 48  # a kernel interleaves agents, and is slower with fewer jobs
# These bound the chunk size from below, since each task costs Dask's scheduler about 3 ms.
MIN_CHUNKS_PER_WORKER, MAX_CHUNKS_PER_WORKER = 2, 16
TARGET_CHUNK_COUNT = 64


class Chunk(NamedTuple):
    """The indices of the problems and algorithms of one task."""

    problems: NDArray[np.int64]
    algorithms: slice


def partition_jobs(
    problems: Problems, algorithm_count: int, worker_count: int, separate_algorithms: bool
) -> Iterator[Chunk]:
    """Yield chunks that cover each (algorithm, problem) pair once.

    Problems are grouped by map, for cache locality. Later chunks are smaller, so that the workers finish together.
    With `separate_algorithms`, each chunk has one algorithm.
    """
    work = _estimate_work(problems.optimal)
    mean_work_by_map = np.bincount(problems.map_index, work) / np.maximum(np.bincount(problems.map_index), 1)
    order = np.lexsort((-work, problems.map_index, -mean_work_by_map[problems.map_index]))
    cumulative_work = np.concatenate([[0.0], np.cumsum(work[order])])
    positions = np.arange(len(cumulative_work), dtype=np.float64)
    work_per_worker = cumulative_work[-1] / worker_count
    chunks_per_worker = min(max(TARGET_CHUNK_COUNT / worker_count, MIN_CHUNKS_PER_WORKER), MAX_CHUNKS_PER_WORKER)

    def count_jobs(target_work: float, offset: int) -> int:
        problem_count = np.interp(cumulative_work[offset] + target_work, cumulative_work, positions) - offset
        return max(1, math.ceil(problem_count * (1 if separate_algorithms else algorithm_count)))

    offset = 0
    while offset < len(order):
        remaining_work = cumulative_work[-1] - cumulative_work[offset]
        target_work = max(remaining_work / (4 * worker_count - 3), work_per_worker / chunks_per_worker)
        # The minimum is lower for long jobs, or one chunk of them would leave the other workers idle.
        min_job_count = min(MIN_JOBS_PER_TASK, count_jobs(work_per_worker / 4, offset))
        job_count = min(max(count_jobs(target_work, offset), min_job_count), MAX_JOBS_PER_TASK)
        width = 1 if separate_algorithms else math.ceil(algorithm_count / math.ceil(algorithm_count / job_count))
        problem_indices = order[offset : offset + job_count // width]
        for start in range(0, algorithm_count, width):
            yield Chunk(problem_indices, slice(start, start + width))
        offset += len(problem_indices)


def _estimate_work(optimal: Floats) -> Floats:
    """The move count is superlinear in the optimal cost, because an agent fills heuristic depressions."""
    return np.nan_to_num(optimal, nan=1.0) ** 1.5
