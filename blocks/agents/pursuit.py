"""Pursuit of a moving goal on a grid, for every agent kind.

The agent's algorithm plans for a fixed *target*, which is an earlier position of the goal. Each cell that the goal
leaves records the direction of its last exit. These directions form the *trail*, a path without cycles from the
target to the goal, which the agent follows from the first trail cell that it reaches.

The target is replaced by the goal only at a new minimum of their distance from the agent, so finitely often. An
algorithm that reaches a static goal therefore reaches the trail, and then any goal that is slower than the agent.
"""

import math
from collections.abc import Callable
from typing import Annotated

import numpy as np

from blocks.domains.grid.moves import DX, DY
from blocks.jit.decorators import inline
from blocks.jit.hash_table import hash_integer
from blocks.jit.intrinsics import as_pointer, count_bits, count_trailing_zeros, mark_cold_path
from blocks.primitives.job_records import TerminationReason
from blocks.primitives.record_types import Address, PerStateTable, Struct
from blocks.primitives.run_reset import reset_run
from blocks.primitives.state_spaces.grid import GridRecord, GridStateSpace, compute_distance
from blocks.primitives.state_table import DEPARTED, TOUCHED

MAX_GOAL_MOVES = 16
"""The maximum number of moves by which `move_goal` extends the trail."""
_MIN_RELATIVE_DRIFT = 1 / 8  # of the distance to the goal; a target that is closer to the goal is kept
_MEAN_STRAIGHT_MOVES = 8  # of a generated goal, between random choices of direction
_DX, _DY = np.array(DX), np.array(DY)

type GridView = GridStateSpace[PursuitRecord]


class PursuitState(Struct):
    is_active: bool  # the goal has moved in this run
    is_on_trail: bool  # `job.goal` is then the goal; otherwise it is the target
    keeps_target: bool  # set by the runtime, if other agents share the table `h`
    goal: int
    target: int
    min_distance: float  # from the agent to the goal, when the target was last replaced
    # The state of the goal that `Job.goal_period` generates.
    goal_move_count: int
    goal_direction: int


class PursuitRecord(GridRecord):
    pursuit: PursuitState
    trail: Annotated[Address, PerStateTable(np.uint8)]  # a direction plus 1, or 0


@inline
def _measure_distance(state_space: GridView, first: int, second: int) -> float:
    """Return the length of a shortest path between two cells, ignoring obstacles and cell costs."""
    stride = state_space.stride
    dx, dy = abs(first % stride - second % stride), abs(first // stride - second // stride)
    return compute_distance(float(dx), float(dy), state_space.agent.domain.diagonal_cost)


@inline
def _find_approach_direction(state_space: GridView, cell: int, destination: int) -> int:
    """Return the legal move from `cell` that most reduces the distance to `destination`, or -1 if none reduces it."""
    best_direction, min_distance = -1, _measure_distance(state_space, cell, destination)
    for direction in range(8):
        if state_space.legal_move_masks[cell] >> direction & 1:
            distance = _measure_distance(state_space, cell + state_space.agent.offsets[direction], destination)
            if distance < min_distance:
                best_direction, min_distance = direction, distance
    return best_direction


@inline
def _extend_trail(state_space: GridView, direction: int) -> None:
    agent, pursuit = state_space.agent, state_space.agent.pursuit
    state_space.state_table.set_flags(pursuit.goal, TOUCHED)
    as_pointer(agent.trail, np.uint8)[pursuit.goal] = direction + 1
    pursuit.goal, pursuit.is_active = pursuit.goal + agent.offsets[direction], True


@inline
def _join_trail(state_space: GridView) -> None:
    agent, pursuit = state_space.agent, state_space.agent.pursuit
    if agent.state == pursuit.goal or as_pointer(agent.trail, np.uint8)[agent.state]:
        pursuit.is_on_trail, agent.job.goal = True, pursuit.goal


@inline
def move_goal(state_space: GridView, goal: int) -> bool:
    """Move the goal to `goal` along a greedy path. Return False, and change nothing, if there is no short one."""
    agent, pursuit = state_space.agent, state_space.agent.pursuit
    cell = pursuit.goal
    for _ in range(MAX_GOAL_MOVES):
        direction = _find_approach_direction(state_space, cell, goal)
        if direction < 0:
            break
        cell += agent.offsets[direction]
    if cell != goal:
        return False
    while pursuit.goal != goal:
        _extend_trail(state_space, _find_approach_direction(state_space, pursuit.goal, goal))
    _join_trail(state_space)
    return True


@inline
def _move_generated_goal(state_space: GridView) -> None:
    """Make one move of a persistent random walk, which depends only on the map, the initial goal and the job's seed."""
    agent, pursuit = state_space.agent, state_space.agent.pursuit
    pursuit.goal_move_count += 1
    random_bits = int(np.int64(hash_integer(hash_integer(pursuit.goal_move_count) ^ agent.job.seed) >> np.uint64(33)))
    legal = int(np.int64(state_space.legal_move_masks[pursuit.goal]))
    if legal:
        is_first = pursuit.goal_move_count == 1
        if is_first or random_bits % _MEAN_STRAIGHT_MOVES == 0 or not legal >> pursuit.goal_direction & 1:
            for _ in range(random_bits // _MEAN_STRAIGHT_MOVES % count_bits(legal)):
                legal &= legal - 1
            pursuit.goal_direction = count_trailing_zeros(legal)
        _extend_trail(state_space, pursuit.goal_direction)


@inline
def _measure_trail_cost(state_space: GridView) -> float:
    """Return the cost of the trail from the target to the goal. This overwrites the agent's position."""
    agent, outcome = state_space.agent, state_space.agent.outcome
    cost, moves, outcome.cost = outcome.cost, outcome.moves, 0.0
    state_space.set_state(agent.pursuit.target)
    while agent.state != agent.pursuit.goal:
        state_space.apply_move(int(np.int64(as_pointer(agent.trail, np.uint8)[agent.state])) - 1)
    trail_cost, outcome.cost, outcome.moves = outcome.cost, cost, moves
    return trail_cost


@inline
def correct_learned_values(state_space: GridView) -> bool:
    """Make the goal the target, and return whether the tables remain usable. The run must be reset afterwards.

    Each h decreases by the weighted cost of the trail, which keeps an admissible h admissible.
    """
    agent, state_table, settings = state_space.agent, state_space.state_table, state_space.agent.settings
    agent.job.goal = agent.pursuit.goal
    if not state_space.functions.learns:
        return False
    correction = max(settings.w * settings.wc, 1.0) * _measure_trail_cost(state_space)
    for i in range(agent.touched_count):
        slot = int(np.int64(state_table.touched_slots[i]))
        h = abs(state_table.h[slot]) - correction
        state_table.h[slot] = h if state_space.compute_slot_h0(slot) < h < math.inf else 0.0
    return True


@inline
def _is_target_outdated(state_space: GridView) -> bool:
    agent, pursuit = state_space.agent, state_space.agent.pursuit
    distance = _measure_distance(state_space, agent.state, pursuit.goal)
    return (
        distance < pursuit.min_distance
        and not pursuit.keeps_target
        and _measure_distance(state_space, pursuit.target, pursuit.goal) > _MIN_RELATIVE_DRIFT * distance
    )


def add_pursuit(
    step: Callable[..., None], start_run: Callable[..., None]
) -> tuple[Callable[..., None], Callable[..., None]]:
    """Return the hooks `step` and `start_run` of an agent kind, extended to a goal that moves."""

    @inline
    def start_pursuit(state_space: GridView) -> None:
        pursuit, goal = state_space.agent.pursuit, state_space.agent.job.goal
        pursuit.is_active = pursuit.is_on_trail = False
        pursuit.goal, pursuit.target, pursuit.min_distance, pursuit.goal_move_count = goal, goal, math.inf, 0
        start_run(state_space)

    @inline
    def replace_target(state_space: GridView) -> None:
        pursuit, state = state_space.agent.pursuit, state_space.agent.state
        pursuit.min_distance = _measure_distance(state_space, state, pursuit.goal)
        state_space.state_table.finalise_outcome()  # counts the visited states before their flags are reset
        reset_run(state_space, correct_learned_values(state_space), state)
        pursuit.target = pursuit.goal
        start_run(state_space)

    @inline
    def step_pursuit(state_space: GridView, stop: Address) -> None:
        agent, pursuit = state_space.agent, state_space.agent.pursuit
        if pursuit.is_on_trail:
            state_space.state_table.set_flags(agent.state, DEPARTED)
            state_space.apply_move(int(np.int64(as_pointer(agent.trail, np.uint8)[agent.state])) - 1)
        else:
            if pursuit.is_active and _is_target_outdated(state_space):
                mark_cold_path()
                replace_target(state_space)
            step(state_space, stop)
        if pursuit.is_active or agent.job.goal_period:
            is_due = 0 < agent.job.goal_period <= agent.outcome.moves - pursuit.goal_move_count * agent.job.goal_period
            if is_due and agent.state != pursuit.goal and agent.outcome.end == TerminationReason.RUNNING.value:
                _move_generated_goal(state_space)
            _join_trail(state_space)

    return step_pursuit, start_pursuit
