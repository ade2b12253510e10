"""The partition of jobs into chunks."""

import numpy as np
import pytest

import rtsearch
from rtsearch.evaluation.partition import MAX_CHUNKS_PER_WORKER, partition_jobs


def test_chunk_size_has_a_lower_bound():
    endpoints = [(0, 0, length, 0) for length in range(1, 2001)]
    problems = rtsearch.load_problems(np.ones((1, 2001), bool), problems=endpoints)
    problems.compute_optimal_costs()
    chunks = list(partition_jobs(problems, algorithm_count=8, worker_count=2, separate_algorithms=False))
    assert sorted(np.concatenate([chunk.problems for chunk in chunks])) == list(range(2000))
    work = [(problems.optimal[chunk.problems] ** 1.5).sum() for chunk in chunks]
    assert min(work[:-1]) == pytest.approx(sum(work) / (2 * MAX_CHUNKS_PER_WORKER), rel=0.05)


def test_long_problems_are_spread_over_many_workers():
    endpoints = [(0, 0, length, 0) for length in [2000] * 64 + [10] * 3000]
    problems = rtsearch.load_problems(np.ones((1, 2001), bool), problems=endpoints)
    problems.compute_optimal_costs()
    chunks = partition_jobs(problems, algorithm_count=1, worker_count=16, separate_algorithms=False)
    assert max((problems.optimal[chunk.problems] == 2000).sum() for chunk in chunks) <= 2
