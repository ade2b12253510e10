"""Boundary following, from the Bug family in robotics. It relies on a static, planar grid.

Positions are relative to the goal. A turn direction is 1 for clockwise away from a wall, and -1 for anticlockwise.
"""

import math

from blocks.agents.reactive import CellMemory
from blocks.configuration.parameter import Parameter
from blocks.configuration.registry import agent
from blocks.domains.base import Floats
from blocks.domains.grid.moves import DX, DY, SQRT2
from blocks.jit.decorators import inline

EPSILON = 1e-4
NORTH, EAST, SOUTH, WEST = 1, 3, 5, 7
# The increase in distance to a shortcut's target at which following an unexplored wall reverses.
INITIAL_SHORTCUT_BOUND = 8.0

# Indices into `agent_state`: the variables of the whole run,
CARDINAL, MIN_DISTANCE, TOTAL_COST, WALL, LAST_TURN_DIRECTION, FREE_MOVE_COUNT = range(6)
# of the current wall (with the far end of its explored segment, and the cost in each turn direction),
HIT_COUNT, TURN_DIRECTION, BOUND, HIT_X, HIT_Y, END_X, END_Y, END_WALL, LEFT_COST, RIGHT_COST = range(6, 16)
# and of the shortcut in progress.
(
    IN_SHORTCUT,
    TARGET_X,
    TARGET_Y,
    TARGET_WALL,
    SHORTCUT_MIN_DISTANCE,
    SHORTCUT_TURN_DIRECTION,
    SHORTCUT_BOUND,
    SHORTCUT_ON_WALL,
) = range(16, 24)


@agent(
    slack=Parameter(0.1, low=0.001, high=1000, doc="The initial bound, as a fraction of the remaining distance."),
    growth=Parameter(3.0, low=1.1, high=1000, doc="The factor applied to the bound at each reversal."),
    margin=Parameter(0.0, low=0, high=1e6, doc="Added to the initial bound, in cells."),
    spent=Parameter(0.0, low=0, high=1, doc="The fraction of the cost so far that is added to the initial bound."),
    ellipse=Parameter(1.0, low=-1, high=1, doc="The weight on the distance from the hit point."),
    orbit=Parameter(0.0, low=0, high=1, doc="The weight on angular progress around the goal."),
    walk=Parameter(0.0, low=0, high=1, doc="The weight on the length of wall followed."),
    keep=Parameter(0, low=0, high=10**6, doc="A wall hit within this many moves reuses the last side and bound."),
    loyalty=Parameter(0.0, low=0, high=4, doc="The bias towards the last side at any other wall."),
    aim=Parameter(False, doc="Use Euclidean distance, and steer along the bearing of the goal."),
    shortcut=Parameter(False, doc="After a reversal, move directly to the unexplored part of the wall."),
)
def boundary(
    agent_state: Floats,
    legal: int,
    x: int,
    y: int,
    memory: CellMemory,
    slack: float,
    growth: float,
    margin: float,
    spent: float,
    ellipse: float,
    orbit: float,
    walk: float,
    keep: int,
    loyalty: float,
    aim: bool,
    shortcut: bool,
) -> int:
    """Move towards the goal while the distance decreases; otherwise follow the wall within a growing bound.

    For static grids only. d is h0, or with aim the Euclidean distance. nearest is the minimum d(s, goal) so far.
    1. If a neighbour is nearer than nearest, stop following and move to the one of minimum c + d (with aim, the one
       closest to the goal's bearing).
    2. Else, if not following, s is the hit point, and the wall is the cell towards the goal along the longer axis.
       bound = slack*(nearest + 10) + margin + spent*(the cost so far). Within keep moves of the last wall, reuse its
       side, and its bound if that is larger. Otherwise take the side whose first move has the smaller d, minus
       loyalty for the last side.
    3. While following, reverse and multiply bound by growth once bound is exceeded by
       d(s, goal) - nearest + ellipse*d(s, hit) - orbit*(the offset from the line through hit and goal, towards the
       side being followed) + walk*(the cost travelled on this side).
    4. With shortcut, label the cells followed since the hit point. After a reversal, move as in 1 towards the other
       end of the labelled segment, and resume there. Follow a labelled wall that blocks the way towards that end.
       Follow any other on the side last used, reversing whenever the distance to that end has increased by more
       than 8 cells, a limit that is multiplied by growth at each reversal.
    """
    if not legal:
        return -1
    distance = _compute_distance(agent_state, x, y, aim)
    if not agent_state[MIN_DISTANCE]:
        agent_state[MIN_DISTANCE] = distance
    move = _find_improving_move(agent_state, MIN_DISTANCE, legal, x, y, distance, aim)
    if move >= 0:
        if agent_state[TURN_DIRECTION]:
            agent_state[LAST_TURN_DIRECTION] = agent_state[TURN_DIRECTION]
            agent_state[TURN_DIRECTION] = agent_state[IN_SHORTCUT] = agent_state[FREE_MOVE_COUNT] = 0.0
        agent_state[FREE_MOVE_COUNT] += 1
    else:
        if not agent_state[TURN_DIRECTION]:
            bound = slack * (agent_state[MIN_DISTANCE] + 10) + margin + spent * agent_state[TOTAL_COST]
            _start_wall_following(agent_state, legal, x, y, bound, keep, loyalty, aim)
        elif (
            not agent_state[IN_SHORTCUT]
            and _compute_deviation(agent_state, x, y, distance, ellipse, orbit, walk, aim) > agent_state[BOUND]
        ):
            if shortcut:
                _start_shortcut(agent_state, x, y, aim)
            agent_state[BOUND] *= growth
            _reverse_direction(agent_state, TURN_DIRECTION, legal)
        if agent_state[IN_SHORTCUT] and x == agent_state[TARGET_X] and y == agent_state[TARGET_Y]:
            agent_state[IN_SHORTCUT], agent_state[WALL] = 0.0, agent_state[TARGET_WALL]
        if agent_state[IN_SHORTCUT]:
            move = _follow_shortcut(agent_state, legal, x, y, memory.load(0, 0) == agent_state[HIT_COUNT], growth, aim)
        else:
            if shortcut:
                memory.store(agent_state[HIT_COUNT])
            move = _follow_wall(agent_state, TURN_DIRECTION, legal)
            agent_state[_get_wall_cost_index(agent_state)] += _get_move_cost(move)
    agent_state[TOTAL_COST] += _get_move_cost(move)
    return move


@inline
def _find_improving_move(
    agent_state: Floats, min_index: int, legal: int, x: int, y: int, distance: float, aim: bool
) -> int:
    """Return the best move to a cell nearer the origin than `agent_state[min_index]`, and update that; or -1."""
    best, min_score, min_distance = -1, math.inf, agent_state[min_index]
    if distance > min_distance + SQRT2:
        return best
    for move in range(8):
        if legal >> move & 1:
            next_distance = _compute_distance(agent_state, x + DX[move], y + DY[move], aim)
            score = (
                (DX[move] * x + DY[move] * y) / _get_move_cost(move) if aim else _get_move_cost(move) + next_distance
            )
            if next_distance < min_distance - EPSILON and score < min_score:
                best, min_score, agent_state[min_index] = move, score, next_distance
    return best


@inline
def _start_wall_following(
    agent_state: Floats, legal: int, x: int, y: int, bound: float, keep: int, loyalty: float, aim: bool
) -> None:
    wall = _get_goal_direction(x, y)
    if agent_state[LAST_TURN_DIRECTION] and agent_state[FREE_MOVE_COUNT] <= keep:
        agent_state[TURN_DIRECTION], agent_state[BOUND] = (
            agent_state[LAST_TURN_DIRECTION],
            max(agent_state[BOUND], bound),
        )
    else:
        right, left = _find_first_legal_move(legal, wall, 1), _find_first_legal_move(legal, wall, -1)
        after_right = _compute_distance(agent_state, x + DX[right], y + DY[right], aim)
        after_left = _compute_distance(agent_state, x + DX[left], y + DY[left], aim)
        agent_state[TURN_DIRECTION] = (
            1.0 if after_right - loyalty * agent_state[LAST_TURN_DIRECTION] <= after_left else -1.0
        )
        agent_state[BOUND] = bound
    agent_state[HIT_COUNT] += 1
    agent_state[HIT_X] = agent_state[END_X] = x
    agent_state[HIT_Y] = agent_state[END_Y] = y
    agent_state[WALL] = agent_state[END_WALL] = wall
    agent_state[LEFT_COST] = agent_state[RIGHT_COST] = 0.0


@inline
def _compute_deviation(
    agent_state: Floats, x: int, y: int, distance: float, ellipse: float, orbit: float, walk: float, aim: bool
) -> float:
    """Return the quantity that is compared with the bound to decide on a reversal."""
    hit_x, hit_y = int(agent_state[HIT_X]), int(agent_state[HIT_Y])
    from_hit = _compute_distance(agent_state, x - hit_x, y - hit_y, aim)
    angular_progress = agent_state[TURN_DIRECTION] * (x * hit_y - y * hit_x) / agent_state[MIN_DISTANCE]
    return float(
        distance
        + ellipse * from_hit
        - agent_state[MIN_DISTANCE]
        - orbit * angular_progress
        + walk * agent_state[_get_wall_cost_index(agent_state)]
    )


@inline
def _start_shortcut(agent_state: Floats, x: int, y: int, aim: bool) -> None:
    """Target the far end of the explored segment, and record (`x`, `y`) as its new far end."""
    agent_state[TARGET_X], agent_state[TARGET_Y], agent_state[TARGET_WALL] = (
        agent_state[END_X],
        agent_state[END_Y],
        agent_state[END_WALL],
    )
    agent_state[END_X], agent_state[END_Y], agent_state[END_WALL] = x, y, agent_state[WALL]
    agent_state[SHORTCUT_MIN_DISTANCE] = _compute_distance(
        agent_state, x - int(agent_state[TARGET_X]), y - int(agent_state[TARGET_Y]), aim
    )
    agent_state[SHORTCUT_TURN_DIRECTION], agent_state[SHORTCUT_BOUND] = (
        -agent_state[TURN_DIRECTION],
        INITIAL_SHORTCUT_BOUND,
    )
    agent_state[IN_SHORTCUT] = agent_state[SHORTCUT_ON_WALL] = 1.0


@inline
def _follow_shortcut(
    agent_state: Floats, legal: int, x: int, y: int, is_explored: bool, growth: float, aim: bool
) -> int:
    """Return the next move of boundary following towards the target, which is reachable since it was visited."""
    x, y = x - int(agent_state[TARGET_X]), y - int(agent_state[TARGET_Y])
    distance = _compute_distance(agent_state, x, y, aim)
    move = _find_improving_move(agent_state, SHORTCUT_MIN_DISTANCE, legal, x, y, distance, aim)
    if move >= 0:
        agent_state[SHORTCUT_ON_WALL], agent_state[SHORTCUT_BOUND] = 0.0, INITIAL_SHORTCUT_BOUND
        return move
    if not agent_state[SHORTCUT_ON_WALL]:
        agent_state[SHORTCUT_ON_WALL], agent_state[WALL] = 1.0, _get_goal_direction(x, y)
        if is_explored:
            agent_state[SHORTCUT_TURN_DIRECTION] = agent_state[TURN_DIRECTION]
    elif not is_explored and distance - agent_state[SHORTCUT_MIN_DISTANCE] > agent_state[SHORTCUT_BOUND]:
        agent_state[SHORTCUT_BOUND] *= growth
        _reverse_direction(agent_state, SHORTCUT_TURN_DIRECTION, legal)
    return _follow_wall(agent_state, SHORTCUT_TURN_DIRECTION, legal)


@inline
def _follow_wall(agent_state: Floats, direction_index: int, legal: int) -> int:
    """Return the next move along the wall, on the side in `agent_state[direction_index]`."""
    side = int(agent_state[direction_index])
    move = _find_first_legal_move(legal, int(agent_state[WALL]), side)
    agent_state[WALL] = (move - side * (2 if move & 1 else 3)) & 7
    return move


@inline
def _reverse_direction(agent_state: Floats, direction_index: int, legal: int) -> None:
    agent_state[direction_index] = -agent_state[direction_index]
    wall = int(agent_state[WALL])
    if legal >> wall & 1:  # just past a corner, where the wall lies behind
        agent_state[WALL] = (wall + int(agent_state[direction_index])) & 7


@inline
def _find_first_legal_move(legal: int, move: int, side: int) -> int:
    while not legal >> move & 1:
        move = (move + side) & 7
    return move


@inline
def _get_goal_direction(x: int, y: int) -> int:
    """Return the cardinal direction towards the origin along the longer axis."""
    if abs(x) >= abs(y):
        return EAST if x < 0 else WEST
    return SOUTH if y < 0 else NORTH


@inline
def _compute_distance(agent_state: Floats, dx: int, dy: int, aim: bool) -> float:
    if aim:
        return math.sqrt(dx * dx + dy * dy)
    low, high = min(abs(dx), abs(dy)), max(abs(dx), abs(dy))
    return float(low + high) if agent_state[CARDINAL] else SQRT2 * low + high - low


@inline
def _get_wall_cost_index(agent_state: Floats) -> int:
    return RIGHT_COST if agent_state[TURN_DIRECTION] > 0 else LEFT_COST


@inline
def _get_move_cost(move: int) -> float:
    return 1.0 if move & 1 else SQRT2
