"""One step of the agent `w·lop_b(wc·c + h) + da + E`, which evaluates only its neighbours.

The same code steps one agent, or a group with one agent in each SIMD lane.
"""

import math

from blocks.agents.cycle_detection import record_stationary_move
from blocks.agents.dead_end import handle_dead_end
from blocks.agents.kind import AgentKind
from blocks.jit.agent_lanes import for_each_agent
from blocks.jit.decorators import inline
from blocks.jit.intrinsics import is_all, is_any, mark_cold_path
from blocks.jit.simd import maximum
from blocks.primitives.backup import compute_backup, select_beam
from blocks.primitives.kernel_records import AgentRecord
from blocks.primitives.record_types import Address
from blocks.primitives.state_spaces.protocol import StateSpace


@inline
def _record_departure(state_space: StateSpace[AgentRecord], slot: int) -> None:
    state_space.state_table.record_departure(slot)
    state_space.agent.outcome.expansions += 1
    state_space.agent.outcome.episodes += 1


@inline
def _remove_dead_end(state_space: StateSpace[AgentRecord], slot: int) -> None:
    _record_departure(state_space, slot)
    state_space.state_table.remove_state(slot)
    handle_dead_end(state_space)


@inline
def _step_one_step_agent(state_space: StateSpace[AgentRecord], stop: Address) -> None:
    agent, state_table, settings = state_space.agent, state_space.state_table, state_space.agent.settings
    if not state_space.check_capacity():
        return
    candidates, slot = state_space.get_candidates(), state_space.get_current_slot()
    has_candidates = candidates.c.is_nonempty()
    if not is_all(has_candidates):  # the other agents of a group skip this step
        mark_cold_path()
        for_each_agent(agent, has_candidates == 0, _remove_dead_end, (state_space, slot))
        return
    h0, stored_h = state_space.compute_current_h0(), state_table.h[slot]
    state_space.functions.hooks.record_expansion(agent, h0)
    best_index = state_space.functions.choose_candidate(state_space, candidates, settings.choice)
    value = compute_backup(select_beam(candidates.c, candidates.h, settings), agent, state_space.functions)
    if not is_all(value < math.inf):
        mark_cold_path()
        is_stationary = (value == math.inf) & (stored_h == math.inf) & state_table.has_departed(slot)
        for_each_agent(agent, is_stationary, record_stationary_move, (agent, candidates.c.get_value(best_index)))
        state_table.flag_nan(value)
    _record_departure(state_space, slot)
    is_expendable = settings.expendable
    if is_any(is_expendable):
        is_expendable &= state_space.is_expendable(candidates.c)
    state_table.increase_h(slot, maximum(h0, stored_h), value, is_expendable)
    state_space.apply_move(best_index)
    state_space.prefetch_ahead(best_index)


ONE_STEP_AGENT = AgentKind(_step_one_step_agent, runs_in_groups=True)
