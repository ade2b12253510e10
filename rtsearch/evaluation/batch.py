"""Runs many algorithms on many problems as parallel tasks, and assembles the results."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

import blocks
from blocks import Algorithm, Domain, InputError
from blocks.domains.base import Floats
from blocks.primitives.job_records import JOB, OUTCOME, TerminationReason
from rtsearch.evaluation.executors.base import Executor, Task, TaskResult
from rtsearch.evaluation.limits import Limits
from rtsearch.evaluation.partition import Chunk, partition_jobs
from rtsearch.evaluation.result import Result
from rtsearch.problems import Map, Problems

MAX_OUTCOMES = 50_000_000  # about 7 GB


def run_batch(
    algorithms: Sequence[Algorithm],
    problems: Problems,
    limits: Limits,
    *,
    seed: int,
    executor: Executor,
    timing: bool = False,
    runs: int = 1,
    separate_algorithms: bool = False,
    caps: Floats | None = None,
    progress: Callable[[int], None] | None = None,
) -> list[Result]:
    """Return a result for each algorithm and run, in that order. Duplicate algorithms are run once.

    Outside timing mode, an outcome depends only on the algorithm, the problem, `limits` and `seed`.
    Algorithms share kernel calls, whose time is apportioned by expansion count. With `separate_algorithms` they do not,
    so `Result.search_seconds` is exact. `progress` receives the number of newly completed (algorithm, problem) pairs.

    `caps` has a cost for each distinct algorithm and problem. A run whose cap is 0 is not started, and one that its cap
    stops before `limits` do is *censored*: its `end` is INTERRUPTED.
    """
    indices = {algorithm: index for index, algorithm in enumerate(dict.fromkeys(algorithms))}
    distinct = list(indices)
    if not distinct:
        return []
    _check_size(len(distinct), len(problems), runs)
    timing = timing or any(algorithm.timed for algorithm in distinct)
    check_supported(distinct, problems)
    if caps is not None and limits.max_runs > 1:  # an early run's cost does not bound the last run's
        caps = np.where(caps > 0, np.inf, 0.0)
    for domain in _select_representative_domains(problems):  # on this thread, so that Ctrl-C works
        blocks.compile_kernels(
            domain,
            distinct,
            problems.terrain,
            timing=timing,
            runs=max(runs, limits.max_runs),
            has_moving_goal=bool(limits.goal_period),
        )
    problems.compute_optimal_costs(executor.local_threads)
    jobs = build_jobs(problems, limits, seed)
    chunks = list(partition_jobs(problems, len(distinct), executor.workers, separate_algorithms and not timing))
    run_caps = np.full((len(distinct), len(problems)), np.inf) if caps is None else caps
    chunks = [chunk for chunk in chunks if run_caps[chunk.algorithms, chunk.problems].any()]

    outcomes = np.zeros((len(distinct), runs, len(problems)), OUTCOME)
    seconds = np.zeros((len(distinct), runs))
    duplicate_counts = np.bincount([indices[algorithm] for algorithm in algorithms])

    def store_result(index: int, result: TaskResult) -> None:
        chunk = chunks[index]
        chunk_outcomes = result.outcomes.transpose(2, 0, 1)
        outcomes[chunk.algorithms, :, chunk.problems] = chunk_outcomes
        weights = chunk_outcomes["seconds" if timing else "expansions"].sum(axis=2) + 1e-12
        seconds[chunk.algorithms] += result.seconds * weights / weights.sum()
        if progress is not None:
            run_counts = np.count_nonzero(run_caps[chunk.algorithms, chunk.problems], axis=1)
            progress(int(duplicate_counts[chunk.algorithms] @ run_counts))

    def build_task(chunk: Chunk) -> tuple[list[Map], Task]:
        chunk_jobs = jobs[chunk.problems]
        map_indices, chunk_jobs["domain"] = np.unique(problems.map_index[chunk.problems], return_inverse=True)
        chunk_caps = None if caps is None else caps[chunk.algorithms, chunk.problems].T
        return [problems.maps[index] for index in map_indices], Task(
            distinct[chunk.algorithms], chunk_jobs, problems.terrain, timing, runs, chunk_caps
        )

    executor.run(list(map(build_task, chunks)), store_result)
    if caps is not None:
        is_capped = (outcomes["cost"] >= caps[:, np.newaxis]) & (outcomes["cost"] < jobs["max_cost"])
        is_stopped = (outcomes["end"] == TerminationReason.CUTOFF) | (outcomes["end"] == TerminationReason.LOOP)
        outcomes["end"][is_capped & is_stopped] = TerminationReason.INTERRUPTED
    return [
        Result(algorithm, outcomes[index, run], problems.optimal, limits, float(seconds[index, run]), run + 1)
        for algorithm in algorithms
        for index in [indices[algorithm]]
        for run in range(runs)
    ]


def check_supported(algorithms: Sequence[Algorithm], problems: Problems) -> None:
    """Raise InputError if a block of one of `algorithms` is incompatible with a domain of `problems`."""
    for domain in _select_representative_domains(problems):
        for algorithm in algorithms:
            blocks.check_compatibility(algorithm, domain, problems.terrain)


def _select_representative_domains(problems: Problems) -> list[Domain]:
    """Return one domain for each combination of domain type and reversibility in `problems`."""
    representatives = {(type(map_.content), getattr(map_.content, "reversible", True)): map_ for map_ in problems.maps}
    return [map_.domain for map_ in representatives.values()]


def _check_size(algorithm_count: int, problem_count: int, runs: int) -> None:
    if not problem_count:
        raise InputError("problems must contain at least 1 problem, got 0")
    if runs < 1:
        raise InputError(f"runs must be at least 1, got {runs}")
    if algorithm_count * problem_count * runs > MAX_OUTCOMES:
        raise InputError(
            f"{algorithm_count:,} algorithms × {problem_count:,} problems × {runs:,} runs exceeds the limit of "
            f"{MAX_OUTCOMES:,} results per evaluation; use a sample of the problems"
        )


def build_jobs(problems: Problems, limits: Limits, seed: int) -> NDArray[np.void]:
    """Return a `JOB` record for each problem, with its limits and its tie-breaking seed."""
    if seed < 0:
        raise InputError(f"seed must be at least 0, got {seed}")
    jobs = np.zeros(len(problems), JOB)
    jobs["start"], jobs["goal"] = problems.start, problems.goal
    jobs["max_cost"] = limits.compute_cost_bounds(problems.optimal)
    jobs["max_moves"] = limits.compute_move_bounds(problems.optimal)
    jobs["expansions_per_move"] = limits.expansions_per_move or 0
    jobs["goal_period"] = limits.goal_period or 0
    jobs["max_runs"], jobs["stops_on_convergence"] = limits.max_runs, limits.converge
    jobs["seed"] = problems.keys ^ np.random.SeedSequence(seed).generate_state(1, np.uint64)
    return jobs
