"""What an exported agent knows of the map. A cell is its row-major index in the map with a blocked border."""

from blocks.domains.grid.cell_costs import compute_move_cost
from blocks.domains.grid.moves import DX, DY, MOVE_COSTS, SQRT2
from blocks.export.rules.agent import Agent, read_map
from blocks.primitives.expendable import get_enclosed_diagonals, is_contiguous
from blocks.primitives.formulas.hooks import MAX_HEURISTIC_FACTOR
from blocks.primitives.state_spaces.grid import compute_distance

TOUCHED, KNOWN, BLOCKED, HAS_LEGAL_MOVES, SENSED, DEPARTED, H_INCREASED = (1 << bit for bit in range(7))


def get_map_value(agent: Agent, x: int, y: int) -> float:
    """Return 0 if the cell is blocked or outside the map, and otherwise its cost."""
    return float(read_map(agent, x, y)) if x >= 0 and x < agent.width and y >= 0 and y < agent.height else 0.0


def read_cell(agent: Agent, cell: int) -> None:
    """Read `cell` from the map."""
    x, y = cell % agent.stride - 1, cell // agent.stride - 1
    cost = get_map_value(agent, x, y)
    agent.flags[cell] |= KNOWN if cost > 0 else KNOWN | BLOCKED
    if agent.is_weighted and cost > agent.min_cost:
        agent.cell_costs[cell] = cost
        agent.sensed_episodes[cell] = agent.episode_count


def is_assumed_free(agent: Agent, cell: int) -> bool:
    """Return false if `cell` is known to be blocked."""
    if not agent.flags[cell]:
        agent.flags[cell] = TOUCHED
        agent.touched_cells[agent.touched_count] = cell
        agent.touched_count += 1
        agent.cell_costs[cell] = agent.min_cost
        agent.sensed_episodes[cell] = -1
        x, y = cell % agent.stride, cell // agent.stride
        if not (agent.is_reactive or agent.has_lookahead):
            agent.h_values[cell] = compute_h0(agent, x - 1, y - 1)
        if not agent.is_terrain_unknown or x == 0 or x > agent.width or y == 0 or y > agent.height:
            read_cell(agent, cell)
    return not agent.flags[cell] & BLOCKED


def sense_neighbours(agent: Agent) -> None:
    """Read the cells that are one move from the agent. Other cells are assumed to be free."""
    if not agent.is_terrain_unknown or agent.flags[agent.cell] & SENSED:
        return
    agent.flags[agent.cell] |= SENSED
    for direction in range(8):
        cell = agent.cell + agent.offsets[direction]
        if (not agent.is_cardinal or direction & 1) and is_assumed_free(agent, cell) and not agent.flags[cell] & KNOWN:
            read_cell(agent, cell)
            if agent.flags[cell] & BLOCKED:
                for i in range(8):
                    agent.flags[cell + agent.offsets[i]] &= ~HAS_LEGAL_MOVES


def update_legal_moves(agent: Agent, cell: int) -> None:
    mask = 0
    for direction in range(8):
        if is_assumed_free(agent, cell + agent.offsets[direction]):
            mask |= 1 << direction
    if agent.is_cardinal:
        mask &= 0xAA
    elif not agent.cuts_corners:
        mask &= 0xAA | get_enclosed_diagonals(mask)
    agent.legal_moves[cell] = mask
    agent.flags[cell] |= HAS_LEGAL_MOVES


def get_legal_moves(agent: Agent, cell: int) -> int:
    """Return a mask with a bit for each legal direction, clockwise from the north-west."""
    if not agent.flags[cell] & HAS_LEGAL_MOVES:
        update_legal_moves(agent, cell)
    return agent.legal_moves[cell]


def get_move_cost(agent: Agent, cell: int, direction: int) -> float:
    if agent.is_weighted:
        target_cost = agent.cell_costs[cell + agent.offsets[direction]]
        return compute_move_cost(MOVE_COSTS[direction], agent.cell_costs[cell], target_cost, agent.target_weight)
    return MOVE_COSTS[direction]


def apply_move(agent: Agent, direction: int) -> None:
    agent.cost += get_move_cost(agent, agent.cell, direction)
    agent.cell += agent.offsets[direction]
    agent.x += DX[direction]
    agent.y += DY[direction]
    agent.last_direction = direction


def compute_h0(agent: Agent, x: int, y: int) -> float:
    """Return the initial h of the cell at (`x`, `y`)."""
    dx, dy = float(abs(x - agent.goal_x)), float(abs(y - agent.goal_y))
    h0 = compute_distance(dx, dy, 2.0 if agent.is_cardinal else SQRT2)
    base = agent.heuristic(h0, dx, dy)
    if agent.has_heuristic_formula:
        base = min(max(agent.heuristic_formula, 0.0), MAX_HEURISTIC_FACTOR * h0)
    return agent.min_cost * base if agent.is_weighted else base


def compute_cell_h0(agent: Agent, cell: int) -> float:
    return compute_h0(agent, cell % agent.stride - 1, cell // agent.stride - 1)


def get_h(agent: Agent, cell: int) -> float:
    """Return the current h of `cell`. The table holds 0 until it is first read."""
    if agent.h_values[cell] == 0:
        agent.h_values[cell] = compute_cell_h0(agent, cell)
    return agent.h_values[cell]


def get_active_moves(agent: Agent, cell: int) -> int:
    """Return the mask of the legal moves to cells that are not removed. A removed cell has a negative h."""
    mask = get_legal_moves(agent, cell)
    if agent.expendable:
        for direction in range(8):
            mask &= ~((agent.h_values[cell + agent.offsets[direction]] < 0) << direction)
    return mask


def is_expendable(agent: Agent, mask: int) -> bool:
    """Return whether the agent's neighbours in `mask` stay connected around it if its cell is removed."""
    if agent.is_cardinal:
        corners = get_enclosed_diagonals(mask)
        for direction in range(0, 8, 2):
            cell = agent.cell + agent.offsets[direction]
            if corners >> direction & 1 and agent.flags[cell] & (KNOWN | BLOCKED) == KNOWN:
                mask |= (agent.h_values[cell] >= 0) << direction
    if agent.bridge:
        mask |= get_enclosed_diagonals(mask) & (255 if agent.cuts_corners else agent.legal_moves[agent.cell])
    return is_contiguous(mask)
