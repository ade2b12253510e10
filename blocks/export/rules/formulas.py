"""The features of formulas. Each is a local variable, which is deleted unless a formula reads it."""

# ruff: noqa: F841

import math

from blocks.domains.grid.moves import DX, DY, MOVE_COSTS
from blocks.export.rules.agent import Agent
from blocks.export.rules.grid import DEPARTED, H_INCREASED, compute_cell_h0, get_h, get_legal_moves
from blocks.primitives.directions import NO_DIRECTION, TURN_COSINES
from blocks.primitives.formulas.hooks import MAX_SCORE

GENERATED, EXPANDED, G_DECREASED, SETTLED = (1 << bit for bit in range(4))
COSINES = tuple(TURN_COSINES[0].tolist())


def update_progress(agent: Agent, h0: float) -> None:
    """Update the per-run features with the expansion of a cell whose initial h is `h0`."""
    is_minimum = agent.age == 0 or h0 < agent.h0_min
    if is_minimum:
        agent.h0_min = h0
    agent.excess = h0 - agent.h0_min
    agent.peak = 0.0 if is_minimum else max(agent.peak, agent.excess)
    agent.age = 1.0 if is_minimum else agent.age + 1


def get_turn_cosine(last_direction: int, direction: int) -> float:
    return 0.0 if last_direction == NO_DIRECTION else COSINES[(direction - last_direction) & 7]


def is_wall(agent: Agent, cell: int, direction: int) -> bool:
    return not get_legal_moves(agent, cell) >> (direction & 7) & 1


def is_visited(agent: Agent, cell: int, direction: int) -> bool:
    neighbour = cell + agent.offsets[direction & 7]
    if agent.has_lookahead:
        return bool(agent.flags[neighbour] & (DEPARTED | H_INCREASED) or agent.search_flags[neighbour] & EXPANDED)
    return bool(agent.flags[neighbour] & DEPARTED)


def evaluate_move_formula(agent: Agent, is_priority: bool, origin: int, direction: int, g: float, base: float) -> float:
    """Return the formula's score for the move from `origin` in `direction`. The block's score is `base`."""
    cell = origin + agent.offsets[direction]
    x, y = origin % agent.stride - 1 - agent.goal_x, origin // agent.stride - 1 - agent.goal_y
    previous = agent.last_moves[origin] if agent.has_lookahead and origin != agent.cell else agent.last_direction
    h, h0 = get_h(agent, cell), compute_cell_h0(agent, cell)
    c = g - agent.g_values[origin] if agent.has_lookahead else g
    depth = float(agent.depths[cell]) if agent.has_lookahead else 1.0
    delta_h0 = h0 - compute_cell_h0(agent, origin)
    dx, dy = float(abs(x + DX[direction])), float(abs(y + DY[direction]))
    diagonal = float(1 - (direction & 1))
    straight, turn = get_turn_cosine(previous, direction), get_turn_cosine(previous, direction - 2)
    distance = math.sqrt(x * x + y * y)
    move_x, move_y = DX[direction] / MOVE_COSTS[direction], DY[direction] / MOVE_COSTS[direction]
    goal_x, goal_y = -x / distance, -y / distance
    toward, bearing = move_x * goal_x + move_y * goal_y, move_y * goal_x - move_x * goal_y
    visited = float(is_visited(agent, origin, direction))
    visited_left1 = float(is_visited(agent, origin, direction - 1))
    visited_left2 = float(is_visited(agent, origin, direction - 2))
    visited_right1 = float(is_visited(agent, origin, direction + 1))
    visited_right2 = float(is_visited(agent, origin, direction + 2))
    wall_left1 = float(is_wall(agent, origin, direction - 1))
    wall_left2 = float(is_wall(agent, origin, direction - 2))
    wall_right1 = float(is_wall(agent, origin, direction + 1))
    wall_right2 = float(is_wall(agent, origin, direction + 2))
    h0_min, excess, peak, stall = agent.h0_min, agent.excess, agent.peak, agent.age - 1
    if agent.has_priority_formula and (is_priority or not agent.has_choice_formula):
        return max(min(agent.priority_formula, MAX_SCORE), -MAX_SCORE)
    return max(min(agent.choice_formula, MAX_SCORE), -MAX_SCORE)
