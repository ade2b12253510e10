"""The functions that a game, or the template's constructor, calls."""

from blocks.domains.grid.moves import DX, DY
from blocks.export.rules.agent import Agent, Unsigned
from blocks.export.rules.candidates import Values
from blocks.export.rules.grid import DEPARTED, apply_move, get_map_value, is_assumed_free, read_cell, sense_neighbours
from blocks.export.rules.lookahead import plan_lookahead_move
from blocks.export.rules.one_step import plan_one_step_move, plan_reactive_move
from blocks.primitives.directions import NO_DIRECTION

HASH_MULTIPLIER = 0x9E3779B97F4A7C15


def set_sizes(agent: Agent, width: int, height: int, min_cost: float) -> None:
    agent.width, agent.height, agent.min_cost = width, height, min_cost
    agent.stride, agent.cell_count = width + 2, (width + 2) * (height + 2)
    for direction in range(8):
        agent.offsets[direction] = DY[direction] * agent.stride + DX[direction]
    if agent.has_lookahead:
        max_expansions = agent.n if agent.n < agent.cell_count else agent.cell_count
        agent.candidate_capacity = 8 * max_expansions + 1 if 8 * max_expansions < agent.cell_count else agent.cell_count
        agent.queue_capacity = 8 * max_expansions + 2


def start(agent: Agent, x: int, y: int, goal_x: int, goal_y: int, seed: Unsigned) -> bool:
    """Start a run from (`x`, `y`), discarding what was learned and read from the map. `seed` is for random ties.

    Return false, and change nothing, if the start or the goal is blocked or outside the map.
    """
    if not (get_map_value(agent, x, y) > 0 and get_map_value(agent, goal_x, goal_y) > 0):
        return False
    for i in range(agent.touched_count):
        agent.flags[agent.touched_cells[i]] = 0
        agent.h_values[agent.touched_cells[i]] = 0.0
    agent.x, agent.y, agent.goal_x, agent.goal_y = x, y, goal_x, goal_y
    agent.cell, agent.goal = (y + 1) * agent.stride + x + 1, (goal_y + 1) * agent.stride + goal_x + 1
    agent.touched_count = agent.path_length = agent.episode_count = 0
    agent.cost = agent.age = 0.0
    agent.last_direction, agent.is_stuck = NO_DIRECTION, False
    agent.rng_state = (seed * HASH_MULTIPLIER ^ seed * HASH_MULTIPLIER >> 32) * HASH_MULTIPLIER
    for i in range(32):
        agent.agent_state[i] = 1.0 if agent.is_cardinal and i == 0 else 0.0
    if is_assumed_free(agent, agent.cell):
        read_cell(agent, agent.cell)
    return True


def step(agent: Values) -> bool:
    """Make one move. Return false, without moving, if the agent is at the goal or is stuck."""
    if agent.cell == agent.goal or agent.is_stuck:
        return False
    sense_neighbours(agent)
    if agent.is_reactive:
        direction = plan_reactive_move(agent)
    elif agent.has_lookahead:
        direction = plan_lookahead_move(agent)
    else:
        direction = plan_one_step_move(agent)
    if direction < 0:
        agent.is_stuck = True
        return False
    agent.flags[agent.cell] |= DEPARTED
    apply_move(agent, direction)
    return True
