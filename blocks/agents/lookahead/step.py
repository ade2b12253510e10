"""The lookahead agent: search, select a target, update h, and follow the path to the target."""

import math

import numpy as np

from blocks.agents.cycle_detection import detect_cycle
from blocks.agents.dead_end import handle_dead_end
from blocks.agents.kind import AgentKind
from blocks.agents.lookahead.best_first_search import (
    enqueue_state,
    expand_local_search_space,
    propagate_g_values,
    record_random_tie,
)
from blocks.agents.lookahead.episode import Episode
from blocks.agents.lookahead.local_search_space import SLOT_MASK, LocalSearchSpace, get_local_search_space
from blocks.agents.lookahead.records import LookaheadRecord
from blocks.agents.lookahead.time_budget import estimate_learning_time_ratio, update_learning_time_ratio
from blocks.configuration.parameter import ParameterValues
from blocks.jit.decorators import inline
from blocks.jit.intrinsics import as_pointer, mark_cold_path, read_clock_ns
from blocks.primitives.candidate_scoring import check_scores, filter_depression_candidates
from blocks.primitives.formulas.features import read_progress
from blocks.primitives.formulas.hooks import SearchTree
from blocks.primitives.job_records import TerminationReason
from blocks.primitives.record_types import Address
from blocks.primitives.state_spaces.protocol import StateSpace
from blocks.primitives.state_table import DEPARTED, H_INCREASED

_TIME_BUDGET_FRACTION = 0.8  # the fraction of the time limit that an episode is planned to use


@inline
def choose_target(search: LocalSearchSpace, root: int) -> int:
    frontier, slots = search.get_frontier(not search.agent.settings.uses_default_choice)
    state_space, settings = search.state_space, search.agent.settings
    scores = state_space.functions.hooks.score_frontier(
        state_space, frontier, slots, SearchTree(root, search.nodes, search.g)
    )
    check_scores(state_space, frontier, scores)
    if settings.da or settings.a:
        scores = scores.with_mask_of(filter_depression_candidates(frontier.h, frontier.h0, settings))
    min_score = scores.least()
    search.queue.clear()
    for i in range(scores.size()):
        index = scores.indices[i]  # type: ignore[attr-defined]  # a frontier is always `ColumnValues`
        if not scores.get_value(index) > min_score + 1e-9 * abs(min_score):  # a possible tie
            enqueue_state(search, slots[index], scores.get_value(index), frontier.c.get_value(index), index)
    tie = search.queue.pop()
    record_random_tie(search, tie)
    return tie & SLOT_MASK


@inline
def reconstruct_path(search: LocalSearchSpace, root: int, target: int) -> None:
    """Store the moves from `root` to `target` in `agent.path`, in reverse order."""
    path, length = as_pointer(search.agent.path, np.int32), 0
    while target != root:
        path[length], target = search.nodes[target].move, search.nodes[target].parent
        length += 1
    if search.agent.settings.commit_one:
        path[0], length = path[length - 1], 1
    search.agent.run.remaining_path_length = length


@inline
def plan_episode(state_space: StateSpace[LookaheadRecord], stop: Address) -> None:
    agent, settings, search = state_space.agent, state_space.agent.settings, get_local_search_space(state_space)
    start_time = read_clock_ns() if settings.time_limit_ns else 0
    deadline = (
        start_time + int(_TIME_BUDGET_FRACTION * settings.time_limit_ns / (1 + agent.learning_time_ratio))
        if settings.time_limit_ns
        else 0
    )
    root, rng_state, progress = state_space.get_current_slot(), agent.rng_state, agent.run.progress
    initial_progress = read_progress(progress)
    target, has_improved_closed_node = expand_local_search_space(search, root, deadline, stop)
    search_end_time = read_clock_ns() if settings.time_limit_ns else 0
    if agent.outcome.end != TerminationReason.RUNNING.value:
        agent.rng_state = rng_state  # the episode may be repeated after a resize
        progress.h0_min, progress.excess, progress.peak, progress.age = initial_progress
        search.reset_episode()
        return
    agent.outcome.expansions += agent.expanded_count
    if target < 0:
        agent.outcome.episodes += 1
        for i in range(agent.expanded_count):
            state_space.state_table.remove_state(search.expanded[i])
        search.reset_episode()
        handle_dead_end(state_space)
        return
    if has_improved_closed_node:
        propagate_g_values(search)
    state_space.functions.events.on_search_end(search, 0)
    is_queue_minimum = settings.target_is_queue_minimum and not has_improved_closed_node
    follows_priority = settings.follows_priority_formula and not state_space.state_table.has_departed(root)
    if not (is_queue_minimum or follows_priority or settings.follows_priority):
        target = choose_target(search, root)
    target_gives_backup = is_queue_minimum and settings.uses_min_backup and settings.wc == 1
    state_space.functions.learning(
        Episode(search, target if target_gives_backup else -1, settings.w, settings.wc), settings.learning
    )
    reconstruct_path(search, root, state_space.functions.events.select_target(state_space, target))
    search.reset_episode()
    if state_space.state_table.h[root] == math.inf:
        mark_cold_path()
        if not (agent.run.cycle.is_episode_active or settings.time_limit_ns):
            detect_cycle(agent)
    agent.run.cycle.is_episode_active = False
    agent.outcome.episodes += 1
    # A search that used under a third of its budget gives an unrepresentative ratio.
    if settings.time_limit_ns and 3 * (search_end_time - start_time) > deadline - start_time:
        update_learning_time_ratio(agent, (read_clock_ns() - search_end_time) / (search_end_time - start_time))


@inline
def _step_lookahead_agent(state_space: StateSpace[LookaheadRecord], stop: Address) -> None:
    agent, path = state_space.agent, as_pointer(state_space.agent.path, np.int32)
    if not (agent.run.remaining_path_length and state_space.is_move_legal(path[agent.run.remaining_path_length - 1])):
        agent.run.remaining_path_length = 0
        if not state_space.check_capacity():
            return
        state_space.sense_neighbours()
        plan_episode(state_space, stop)
        if not agent.run.remaining_path_length:
            return
    slot = state_space.get_current_slot()
    state_space.state_table.set_flags(slot, DEPARTED)
    if (
        agent.settings.expendable
        and state_space.state_table.flags[slot] & H_INCREASED
        and state_space.is_expendable(state_space.get_candidates().c)
    ):
        state_space.state_table.remove_state(slot)
        as_pointer(agent.g, np.float64)[slot] = -math.inf
    agent.run.remaining_path_length -= 1
    state_space.apply_path_move(path[agent.run.remaining_path_length])
    state_space.sense_neighbours()


@inline
def _start_lookahead_run(state_space: StateSpace[LookaheadRecord]) -> None:
    agent = state_space.agent
    if agent.run_index == 0:
        agent.learning_time_ratio = agent.settings.initial_learning_time_ratio


def _derive_settings(values: ParameterValues) -> dict[str, float]:
    uses_min_backup = (
        values["lop"] == "min" and values["b"] == 1 and not (values["value_formula"] or values["priority_formula"])
    )
    uses_default_choice = values["choice"] == "least" and not (values["da"] or values["a"])
    target_is_queue_minimum = values["lookahead"] == "astar" and uses_default_choice and not values["choice_formula"]
    uses_fast_path = uses_min_backup and target_is_queue_minimum
    return {
        "time_limit_ns": 1000 * values["time"],
        "initial_learning_time_ratio": estimate_learning_time_ratio(values["learning"], uses_fast_path),
        "random_ties": values["ties"] == "random",
        "commit_one": values["commit"] == "one",
        "follows_priority_formula": bool(values["priority_formula"]) and not values["choice_formula"],
        "uses_min_backup": uses_min_backup,
        "uses_default_choice": uses_default_choice,
        "target_is_queue_minimum": target_is_queue_minimum,
    }


LOOKAHEAD_AGENT = AgentKind(
    _step_lookahead_agent,
    LookaheadRecord,
    start_run=_start_lookahead_run,
    derive_settings=_derive_settings,
    expands_states=True,
)
