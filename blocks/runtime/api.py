"""Runs a batch of jobs, or traces one job."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from blocks.configuration.algorithm import Algorithm
from blocks.domains.base import Domain, Floats, States
from blocks.errors import InputError
from blocks.primitives.job_records import JOB, OUTCOME, TerminationReason
from blocks.primitives.kernel_records import TRACE_ENTRY
from blocks.primitives.state_spaces.selection import select_state_space
from blocks.runtime.batch import Batch
from blocks.runtime.compatibility import check_compatibility
from blocks.runtime.kernel_builder import KernelSpec, get_kernel
from blocks.runtime.scheduler import compute_initial_heuristics

_TRACE_CHUNK_LENGTH = 1 << 18


class Trace(NamedTuple):
    """The moves of one run, and the h values that it learned."""

    states: States
    """The start, and the state after each move or restart."""
    costs: Floats
    """The cumulative cost at each of `states`."""
    learned_states: States
    learned_h: Floats
    initial_h: Floats
    """The h0 of each of `learned_states`."""
    removed: States
    outcome: np.void


def compile_kernels(
    domain: Domain,
    algorithms: Sequence[Algorithm],
    terrain: str = "known",
    *,
    timing: bool = False,
    runs: int = 1,
    has_moving_goal: bool = False,
) -> None:
    """Compile, or load from the cache, the kernels that `run_agents` needs with these arguments."""
    for spec in {KernelSpec.from_algorithm(algorithm, domain) for algorithm in algorithms}:
        get_kernel(spec.adapt_to_batch(terrain, timing, runs, has_moving_goal and domain.is_planar_grid), domain.data)


def run_agents(
    domains: Domain | Sequence[Domain],
    algorithms: Sequence[Algorithm],
    jobs: NDArray[np.void],
    *,
    terrain: str = "known",
    timing: bool = False,
    stop: NDArray[np.uint8] | None = None,
    runs: int = 1,
) -> tuple[NDArray[np.void], float]:
    """Run `jobs` in the calling thread, with the GIL released.

    Args:
        domains: The domains that the jobs' `domain` field indexes.
        algorithms: The algorithms that the jobs' `algorithm` field indexes.
        jobs: A 1-D array of `JOB`.
        terrain: "known" or "unknown".
        timing: Whether to measure the planning time of each episode.
        stop: A flag that another thread may set at index 0. Unfinished jobs then end as INTERRUPTED.
        runs: The number of runs of each job. An agent keeps its learned values between them.

    Returns:
        The `OUTCOME` of each job, with one row per run if `runs` exceeds 1, and the seconds spent in kernels.

    Raises:
        InputError: A job is invalid, a domain does not support an algorithm, or a plugin fails.
    """
    domains = [domains] if isinstance(domains, Domain) else domains
    _check_jobs(domains, algorithms, jobs)
    max_runs = int(jobs["max_runs"].max(initial=1))
    if runs > 1 and max_runs > 1:
        raise InputError(f"runs must be 1 if a job's max_runs exceeds 1, got {runs} and {max_runs}")
    if jobs["goal_period"].any() and (max(runs, max_runs) > 1 or jobs["expansions_per_move"].any()):
        raise InputError("goal_period cannot be combined with repeated runs or with expansions_per_move")
    outcomes, seconds = np.zeros((runs, len(jobs)), OUTCOME), 0.0
    for spec, is_timed, domain_indices, algorithm_indices in _plan_batches(domains, algorithms, jobs, timing):
        batch_domains, batch_algorithms = (
            [domains[i] for i in domain_indices],
            [algorithms[i] for i in algorithm_indices],
        )
        for algorithm in batch_algorithms:
            check_compatibility(algorithm, batch_domains[0], terrain)
        indices = np.flatnonzero(
            np.isin(jobs["domain"], domain_indices) & np.isin(jobs["algorithm"], algorithm_indices)
        )
        spec = spec.adapt_to_batch(terrain, is_timed, max(runs, max_runs), bool(jobs["goal_period"][indices].any()))
        if spec.is_grouped:
            indices = indices[np.argsort(_rank_code_paths(algorithms)[jobs["algorithm"][indices]], kind="stable")]
        batch_jobs = jobs[indices]
        batch_jobs["domain"] = np.searchsorted(domain_indices, batch_jobs["domain"])
        batch_jobs["algorithm"] = np.searchsorted(algorithm_indices, batch_jobs["algorithm"])
        batch = Batch(
            spec, batch_domains, batch_algorithms, batch_jobs, terrain=terrain, timing=is_timed, stop=stop, runs=runs
        )
        batch.run_to_completion()
        batch.release_workspace()
        outcomes[:, indices], seconds = batch.outcomes, seconds + batch.seconds
    return outcomes[0] if runs == 1 else outcomes, seconds


def _plan_batches(
    domains: Sequence[Domain], algorithms: Sequence[Algorithm], jobs: NDArray[np.void], timing: bool
) -> Iterator[tuple[KernelSpec, bool, list[int], list[int]]]:
    """Yield a kernel, whether it is timed, and the indices of its domains and algorithms, to cover `jobs`."""
    domain_groups = defaultdict(list)
    for index, domain in enumerate(domains):
        state_space = select_state_space(domain)
        domain_groups[state_space, index if state_space.calls_domain_methods else None].append(index)
    for domain_indices in domain_groups.values():
        algorithm_groups = defaultdict(list)
        for index in np.unique(jobs["algorithm"][np.isin(jobs["domain"], domain_indices)]).tolist():
            spec = KernelSpec.from_algorithm(algorithms[index], domains[domain_indices[0]])
            algorithm_groups[spec, timing or algorithms[index].timed].append(index)
        for (spec, is_timed), algorithm_indices in algorithm_groups.items():
            yield spec, is_timed, domain_indices, algorithm_indices


def _rank_code_paths(algorithms: Sequence[Algorithm]) -> NDArray[np.intp]:
    """Give equal ranks to algorithms that take the same branches, since a group pays for all its agents' branches."""
    keys = [
        repr(
            [[hash(tuple(each[:2] for each in formula.code)) for formula in algorithm.formulas.values()]]
            + [algorithm.parameters.get(name) for name in ("lop", "choice", "da", "a", "expendable")]
            + [algorithm.parameters.get("b") == 1]
        )
        for algorithm in algorithms
    ]
    return np.unique(keys, return_inverse=True)[1]


def trace_agent(
    domain: Domain,
    algorithm: Algorithm,
    job: np.void,
    *,
    terrain: str = "known",
    on_entries: Callable[[NDArray[np.void]], None] | None = None,
) -> Trace:
    """Run one job as `run_agents` does, and record it.

    Args:
        domain: The domain.
        algorithm: The algorithm.
        job: One `JOB`. Its `algorithm`, `domain` and `max_runs` fields are ignored.
        terrain: "known" or "unknown".
        on_entries: Receives the moves as consecutive arrays of `TRACE_ENTRY`. The result then has none of them.

    Returns:
        Every move, and the learned h values.

    Raises:
        InputError: `job` is invalid, `domain` does not support `algorithm`, or a plugin fails.
    """
    jobs = np.array(job, JOB).reshape(1)
    jobs["algorithm"] = jobs["domain"] = jobs["max_runs"] = 0
    check_compatibility(algorithm, domain, terrain)
    _check_jobs([domain], [algorithm], jobs)
    spec = KernelSpec.from_algorithm(algorithm, domain)
    batch = Batch(
        spec.add_moving_goal() if jobs["goal_period"][0] else spec,
        [domain],
        [algorithm],
        jobs,
        terrain=terrain,
        timing=algorithm.timed,
    )
    chunks = [np.empty(0, TRACE_ENTRY)]
    on_entries, last_state = on_entries or chunks.append, jobs["start"][0]
    on_entries(np.array([(last_state, 0)], TRACE_ENTRY))
    while batch.outcomes["end"][0, 0] == TerminationReason.INTERRUPTED:
        chunk = np.empty(_TRACE_CHUNK_LENGTH, TRACE_ENTRY)
        batch.record["trace"], batch.record["trace_length"], batch.record["max_steps"] = (
            chunk.ctypes.data,
            0,
            len(chunk),
        )
        batch.call_kernel()
        batch.workspace.grow_tables()
        entries = chunk[: batch.record["trace_length"]]
        on_entries(entries[np.diff(entries["state"], prepend=last_state) != 0])  # drop the steps that made no move
        last_state = entries["state"][-1] if len(entries) else last_state
    batch.raise_on_nan()
    trace = np.concatenate(chunks)
    states, h = batch.workspace.get_learned_values()
    batch.release_workspace()
    if not batch.spec.layout.kind.learns:
        states, h = states[:0], h[:0]
    states, h = states[h != 0], h[h != 0]
    h0_entries = np.zeros(len(states), TRACE_ENTRY)
    h0_entries["state"] = states
    batch.record["trace"], batch.record["trace_length"] = h0_entries.ctypes.data, len(h0_entries)
    get_kernel(batch.spec, batch.data, compute_initial_heuristics)(batch.record.ctypes.data, batch.data)
    return Trace(trace["state"], trace["cost"], states, abs(h), h0_entries["cost"], states[h < 0], batch.outcomes[0, 0])


def _check_jobs(domains: Sequence[Domain], algorithms: Sequence[Algorithm], jobs: NDArray[np.void]) -> None:
    """Validate the indices and states in `jobs`, since kernels have no bounds checks."""
    if jobs.dtype != JOB or jobs.ndim != 1:
        raise InputError(f"jobs must be a 1-D array of blocks.JOB, got a {jobs.ndim}-D array of {jobs.dtype}")
    for field, count in (("algorithm", len(algorithms)), ("domain", len(domains))):
        for index in np.flatnonzero((jobs[field] < 0) | (jobs[field] >= count)):
            raise InputError(
                f"jobs[{index}][{field!r}] must be an index from 0 to {count - 1}, got {jobs[field][index]}"
            )
    for job in jobs[jobs["goal_period"] != 0]:
        if job["goal_period"] < 0 or not domains[job["domain"]].is_planar_grid:
            domain_name = type(domains[job["domain"]]).__name__
            raise InputError(
                f"goal_period must be positive and needs a grid, got {job['goal_period']} in a {domain_name}"
            )
    order = np.argsort(jobs["domain"], kind="stable")
    endpoints = np.column_stack([jobs["start"], jobs["goal"]])[order].ravel()
    bounds = 2 * np.searchsorted(jobs["domain"][order], np.arange(len(domains) + 1))
    for domain, low, high in zip(domains, bounds[:-1], bounds[1:], strict=True):
        for state in endpoints[low:high][~domain.contains(endpoints[low:high])]:
            raise InputError(f"start or goal {state} is not a state of this {type(domain).__name__}")
