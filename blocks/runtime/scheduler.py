"""The kernel's main loop, which assigns jobs to agents and steps them. Batches and traces use it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from blocks.jit import histogram
from blocks.jit.agent_lanes import GROUP_SIZE, allocate_group, load_lane, store_lane
from blocks.jit.decorators import inline
from blocks.jit.hash_table import hash_integer
from blocks.jit.intrinsics import (
    as_pointer,
    count_trailing_zeros,
    is_any,
    load_atomic_flag,
    mark_cold_path,
    read_clock_ns,
)
from blocks.jit.memory import Pointer
from blocks.primitives.job_records import JOB, NO_LIMIT, OUTCOME, TerminationReason
from blocks.primitives.kernel_functions import DomainData, KernelFunctions
from blocks.primitives.kernel_records import TRACE_ENTRY, AgentRecord, BatchRecord, DomainRecord, Settings
from blocks.primitives.record_types import Address
from blocks.primitives.run_reset import reset_run
from blocks.primitives.state_spaces.protocol import StateSpace
from blocks.runtime.convergence import accumulate_run, is_run_repeated
from blocks.runtime.goal_time import compute_goal_time, record_planning_delay

IDLE = 255
"""The `end` of an agent that has no run to finish."""
_STEPS_PER_STOP_CHECK = 1 << 14
_EMPTY_OUTCOME = np.zeros(1, OUTCOME)

type StateSpaceBuilder = Callable[[AgentRecord, KernelFunctions, DomainData], StateSpace[AgentRecord]]
type StepFunction = Callable[[StateSpace[AgentRecord], Address], None]


class BatchArrays[Agent: AgentRecord = AgentRecord](NamedTuple):
    """The arrays of a batch whose dtypes depend on the agent kind and the state space."""

    agents: Pointer[Agent]
    settings: Pointer[Settings]
    domains: Pointer[DomainRecord]


@inline
def run_jobs(
    batch: BatchRecord,
    arrays: BatchArrays,
    build_state_space: StateSpaceBuilder,
    step_function: StepFunction,
    functions: KernelFunctions,
    data: DomainData,
) -> None:
    """Step one agent until the jobs finish, `batch.max_steps` is reached, the stop flag is set, or tables must grow."""
    agent, stop = arrays.agents[0], batch.stop
    is_instrumented = batch.timing or batch.trace != 0 or batch.measures_goal_time
    for _ in range(batch.max_steps):
        state_space = build_state_space(agent, functions, data)
        if agent.outcome.end == TerminationReason.RUNNING.value:
            start_time, episodes, expansions, moves = 0, 0, 0, 0
            if is_instrumented:
                start_time, outcome = read_clock_ns() if batch.timing else 0, agent.outcome
                episodes, expansions, moves = outcome.episodes, outcome.expansions, outcome.moves
            step_function(state_space, stop)
            if is_instrumented:
                mark_cold_path()
                _record_step(batch, agent, start_time, episodes, expansions)
                if agent.job.expansions_per_move and agent.outcome.episodes > episodes:
                    record_planning_delay(agent, moves, batch.is_real_time)
            check_limits(state_space)
        if agent.outcome.end != TerminationReason.RUNNING.value:
            mark_cold_path()
            if agent.outcome.end == TerminationReason.NEEDS_RESIZE.value:
                return
            if not _advance_to_next_run(batch, arrays, agent, build_state_space, functions, data):
                return
        if load_atomic_flag(stop):
            return


@inline
def run_job_groups(
    batch: BatchRecord,
    arrays: BatchArrays,
    build_state_space: StateSpaceBuilder,
    step_function: StepFunction,
    functions: KernelFunctions,
    data: DomainData,
) -> None:
    """Step one agent in each SIMD lane, until the jobs finish or the stop flag is set.

    A lane takes the next job as soon as its run ends. A lane without a job repeats an active lane: it reads and writes
    the same values at the same addresses, so it needs no tables and no masking.
    """
    agents, stop = arrays.agents, batch.stop
    group = allocate_group(agents[0])
    while not load_atomic_flag(stop):
        active_mask = 0
        for index in range(batch.agent_count):
            agent = agents[index]
            check_limits(build_state_space(agent, functions, data))
            while agent.outcome.end != TerminationReason.RUNNING.value:
                if not _advance_to_next_run(batch, arrays, agent, build_state_space, functions, data):
                    break
            active_mask |= (agent.outcome.end == TerminationReason.RUNNING.value) << index
        if not active_mask:
            return
        for lane in range(GROUP_SIZE):
            group = load_lane(
                group, lane, agents[lane if active_mask >> lane & 1 else count_trailing_zeros(active_mask)]
            )
        state_space, outcome, job = build_state_space(group, functions, data), group.outcome, group.job
        for _ in range(_STEPS_PER_STOP_CHECK):
            step_function(state_space, stop)
            has_ended = (outcome.end != TerminationReason.RUNNING.value) | state_space.is_at_goal()
            if is_any(has_ended | (outcome.cost >= job.max_cost) | (outcome.moves >= job.max_moves)):
                break
        for lane in range(GROUP_SIZE):
            store_lane(group, lane)


@inline
def _advance_to_next_run(
    batch: BatchRecord,
    arrays: BatchArrays,
    agent: AgentRecord,
    build_state_space: StateSpaceBuilder,
    functions: KernelFunctions,
    data: DomainData,
) -> bool:
    """Store the outcome of the agent's run, if it had one, and start the next. Return False if there is none."""
    if agent.outcome.end != IDLE:
        _finish_run(batch, build_state_space(agent, functions, data))
    if not _assign_next_run(batch, arrays, agent):
        return False
    start_run(batch, build_state_space(agent, functions, data))
    return True


@inline
def _assign_next_run(batch: BatchRecord, arrays: BatchArrays, agent: AgentRecord) -> bool:
    if agent.outcome.end != IDLE and (agent.run_index + 1 < batch.run_count or is_run_repeated(agent)):
        agent.run_index += 1
    elif batch.next_job_index < batch.job_count:
        assign_next_job(batch, arrays, agent)
    else:
        agent.outcome.end = IDLE
        return False
    return True


@inline
def compute_initial_heuristics(
    batch: BatchRecord,
    arrays: BatchArrays,
    build_state_space: StateSpaceBuilder,
    step_function: StepFunction,
    functions: KernelFunctions,
    data: DomainData,
) -> None:
    """Set the `cost` of each trace entry to the h0 of its `state`, for the last job of agent 0."""
    state_space, trace = (
        build_state_space(arrays.agents[0], functions, data),
        as_pointer(batch.trace, TRACE_ENTRY),
    )
    for i in range(batch.trace_length):
        trace[i].cost = state_space.compute_state_h0(trace[i].state)


@inline
def assign_next_job(batch: BatchRecord, arrays: BatchArrays, agent: AgentRecord) -> None:
    agent.job_index, agent.run_index = batch.next_job_index, 0
    batch.next_job_index += 1
    agent.job = as_pointer(batch.jobs, JOB)[agent.job_index]
    agent.settings = arrays.settings[agent.job.algorithm]
    agent.domain = arrays.domains[agent.job.domain]
    agent.is_terrain_unknown, agent.rng_state = batch.is_terrain_unknown, hash_integer(agent.job.seed)
    agent.skips_cycles = batch.max_steps == NO_LIMIT and not batch.timing  # tracing and timing need every move


@inline
def start_run(batch: BatchRecord, state_space: StateSpace[AgentRecord]) -> None:
    agent = state_space.agent
    agent.outcome = _EMPTY_OUTCOME[0]
    reset_run(state_space, agent.run_index > 0 or batch.keep_learned_values, agent.job.start)
    state_space.functions.start_run(state_space)
    check_limits(state_space)


@inline
def check_limits(state_space: StateSpace[AgentRecord]) -> None:
    outcome, job = state_space.agent.outcome, state_space.agent.job
    if outcome.end != TerminationReason.RUNNING.value:
        return
    if state_space.is_at_goal():
        outcome.end = TerminationReason.SOLVED.value
    elif outcome.cost >= job.max_cost:
        outcome.end = TerminationReason.CUTOFF.value
    elif outcome.moves >= job.max_moves:
        outcome.end = TerminationReason.MAX_MOVES.value


@inline
def _record_step(batch: BatchRecord, agent: AgentRecord, start_time: int, episodes: int, expansions: int) -> None:
    outcome = agent.outcome
    if batch.timing and outcome.episodes > episodes:
        duration_ns, agent.run.suspended_ns = read_clock_ns() - start_time + agent.run.suspended_ns, 0
        outcome.seconds += 1e-9 * duration_ns
        outcome.overruns += 0 < agent.settings.time_limit_ns < duration_ns
        histogram.record_duration(as_pointer(agent.episode_times, np.int64), duration_ns)
        if agent.timed_out:
            histogram.record_duration(as_pointer(agent.timeout_times, np.int64), duration_ns)
    elif batch.timing and outcome.expansions > expansions:
        agent.run.suspended_ns += read_clock_ns() - start_time
    if batch.trace:
        entry = as_pointer(batch.trace, TRACE_ENTRY)[batch.trace_length]
        entry.state, entry.cost = agent.state, outcome.cost
        batch.trace_length += 1


@inline
def _finish_run(batch: BatchRecord, state_space: StateSpace[AgentRecord]) -> None:
    agent, outcome = state_space.agent, state_space.agent.outcome
    state_space.state_table.finalise_outcome()
    if agent.run.cycle.is_proven and outcome.end != TerminationReason.NOT_A_NUMBER.value:
        outcome.end = TerminationReason.LOOP.value
    if agent.job.expansions_per_move:
        outcome.goal_time = compute_goal_time(agent)
    if batch.timing:
        outcome.seconds += 1e-9 * agent.run.suspended_ns
        outcome.seconds_p99 = 1e-9 * histogram.compute_quantile_and_reset(
            as_pointer(agent.episode_times, np.int64), 0.99
        )
        median = histogram.compute_quantile_and_reset(as_pointer(agent.timeout_times, np.int64), 0.5)
        outcome.limit_used = median / agent.settings.time_limit_ns if median else 0.0
    outcomes = as_pointer(batch.outcomes, OUTCOME)
    if agent.job.max_runs > 1:
        accumulate_run(agent, outcomes, agent.job_index)
    else:
        outcomes[agent.run_index * batch.job_count + agent.job_index] = outcome
