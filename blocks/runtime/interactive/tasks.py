"""The entry points of the kernels of `Agent` and `AgentGroup`. They take the arguments of `scheduler.run_jobs`.

A task over several agents returns True if it has paused at `batch.next_job_index` because memory must grow.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from blocks.agents.pursuit import GridView, PursuitRecord, correct_learned_values, move_goal
from blocks.jit.decorators import inline
from blocks.jit.intrinsics import as_pointer, prefetch_item, select
from blocks.jit.tiled_table import ARENA, as_tiled_pointer
from blocks.primitives.job_records import JOB, TerminationReason
from blocks.primitives.kernel_functions import DomainData, KernelFunctions
from blocks.primitives.kernel_records import AgentRecord, BatchRecord
from blocks.primitives.record_types import Address
from blocks.primitives.state_spaces.protocol import StateSpace
from blocks.runtime.scheduler import (
    BatchArrays,
    StateSpaceBuilder,
    StepFunction,
    assign_next_job,
    check_limits,
    start_run,
)

PREFETCH_COUNT = 12
"""The number of addresses for each agent in `batch.prefetch_addresses`."""
_PREFETCH_DISTANCE = 3  # agents
_CACHE_LINE_BYTES = 64
_RUNNING, _SOLVED = TerminationReason.RUNNING.value, TerminationReason.SOLVED.value


@inline
def _is_arena_full(batch: BatchRecord) -> bool:
    arena = as_pointer(batch.arena, ARENA)
    return batch.arena != 0 and arena[0].next > arena[0].end


@inline
def _get_cell(agent: PursuitRecord) -> tuple[int, int]:
    row = np.int64(np.uint32(agent.state) // np.uint32(agent.domain.stride))
    return int(agent.state - row * agent.domain.stride - 1), int(row - 1)


@inline
def _step_if_running(batch: BatchRecord, state_space: StateSpace[AgentRecord], step_function: StepFunction) -> bool:
    """Return False if the runtime must resize the agent's tables or raise an error."""
    outcome = state_space.agent.outcome
    if outcome.end == _RUNNING:
        step_function(state_space, batch.stop)
        check_limits(state_space)
    return outcome.end != TerminationReason.NEEDS_RESIZE.value and outcome.end != TerminationReason.NOT_A_NUMBER.value


@inline
def _list_next_addresses(agent: Any, output: Address) -> None:
    """List what the agent's next step reads from its tiled tables, while their directories are still cached."""
    addresses, h, flags, touched_slots = as_pointer(output, np.int64), agent.h, agent.flags, agent.touched_slots
    as_tiled_pointer(h, np.float64).list_addresses(agent.state, addresses, h.directory)
    as_tiled_pointer(flags, np.uint8).list_addresses(agent.state, as_pointer(output + 24, np.int64), flags.directory)
    as_tiled_pointer(touched_slots, np.int32).list_addresses(
        agent.touched_count, as_pointer(output + 48, np.int64), touched_slots.directory
    )
    addresses[9], addresses[10] = addresses[2] - _CACHE_LINE_BYTES, addresses[2] + _CACHE_LINE_BYTES  # adjacent rows
    addresses[11] = agent.domain.legal_move_masks + agent.state


@inline
def _prefetch_agent(batch: BatchRecord, index: int) -> None:
    """Prefetch an agent's record and tables. A step would wait for each level of each table in turn."""
    addresses = as_pointer(batch.prefetch_addresses + 8 * PREFETCH_COUNT * index, np.int64)
    for i in range(PREFETCH_COUNT):
        prefetch_item(as_pointer(addresses[i], np.uint8), 0)
    record = as_pointer(batch.agents + index * batch.agent_bytes, np.uint8)
    for start, end in ((0, batch.cold_start), (batch.cold_end, batch.agent_bytes)):
        for offset in range(start, end, _CACHE_LINE_BYTES):
            prefetch_item(record, offset)


@inline
def step_agent(
    batch: BatchRecord,
    arrays: BatchArrays,
    build_state_space: StateSpaceBuilder,
    step_function: StepFunction,
    functions: KernelFunctions,
    data: DomainData,
) -> int | None:
    """Step agent 0. Return its state, or None if the step is incomplete."""
    agent = arrays.agents[0]
    return agent.state if _step_if_running(batch, build_state_space(agent, functions, data), step_function) else None


@inline
def step_grid_agent(
    batch: BatchRecord,
    arrays: BatchArrays[PursuitRecord],
    build_state_space: StateSpaceBuilder,
    step_function: StepFunction,
    functions: KernelFunctions,
    data: DomainData,
) -> tuple[int, int] | None:
    """Step agent 0. Return its cell, or None if the step is incomplete."""
    agent = arrays.agents[0]
    if _step_if_running(batch, build_state_space(agent, functions, data), step_function):
        return _get_cell(agent)
    return None


@inline
def step_grid_agents(
    batch: BatchRecord,
    arrays: BatchArrays[PursuitRecord],
    build_state_space: StateSpaceBuilder,
    step_function: StepFunction,
    functions: KernelFunctions,
    data: DomainData,
) -> bool:
    """Step every agent, and write its cell to `batch.positions`."""
    positions = as_pointer(batch.positions, np.int64)
    for index in range(batch.next_job_index, batch.agent_count):
        agent = arrays.agents[index]
        _prefetch_agent(batch, min(index + _PREFETCH_DISTANCE, batch.agent_count - 1))
        if _is_arena_full(batch) or not _step_if_running(
            batch, build_state_space(agent, functions, data), step_function
        ):
            batch.next_job_index = index
            return True
        positions[2 * index], positions[2 * index + 1] = _get_cell(agent)
        _list_next_addresses(agent, batch.prefetch_addresses + 8 * PREFETCH_COUNT * index)
    batch.next_job_index = 0
    return False


@inline
def start_agent(
    batch: BatchRecord,
    arrays: BatchArrays[Any],
    build_state_space: StateSpaceBuilder,
    step_function: StepFunction,
    functions: KernelFunctions,
    data: DomainData,
) -> bool:
    """Start the next job, on the agent that `batch.agent_indices` gives for it."""
    agent = arrays.agents[as_pointer(batch.agent_indices, np.int64)[batch.next_job_index]]
    assign_next_job(batch, arrays, agent)
    start_run(batch, build_state_space(agent, functions, data))
    return False


@inline
def assign_grid_jobs(
    batch: BatchRecord,
    arrays: BatchArrays[PursuitRecord],
    build_state_space: Callable[..., GridView],
    step_function: StepFunction,
    functions: KernelFunctions,
    data: DomainData,
) -> bool:
    """Start each job or, if `batch.moves_goals`, try to move its agent's goal to the job's."""
    keep_learned_values = batch.keep_learned_values
    while batch.next_job_index < batch.job_count:
        if _is_arena_full(batch):
            return True
        agent = arrays.agents[as_pointer(batch.agent_indices, np.int64)[batch.next_job_index]]
        state_space, outcome = build_state_space(agent, functions, data), agent.outcome
        if batch.moves_goals:
            goal = as_pointer(batch.jobs, JOB)[batch.next_job_index].goal
            if (outcome.end == _RUNNING or outcome.end == _SOLVED) and move_goal(state_space, goal):
                outcome.end = select(agent.state == goal, _SOLVED, _RUNNING)
            batch.next_job_index += 1
        else:
            if keep_learned_values and agent.pursuit.is_active:
                batch.keep_learned_values = correct_learned_values(state_space)
            start_agent(batch, arrays, build_state_space, step_function, functions, data)
            batch.keep_learned_values = keep_learned_values
    return False
