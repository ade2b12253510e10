"""Traffic: a square grid with moving obstacles. A state has 16 bits each for x, y and the tick."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from blocks.domains.base import Domain, Floats, Integers, States
from blocks.errors import InputError
from blocks.jit.decorators import inline, jit_kernel

NORTH, EAST, SOUTH, WEST = range(4)
MAX_SIDE = 2048
MAX_ATTEMPTS = 1000
_COORDINATE_MASK = 0xFFFF
_CELL_MASK = 0xFFFFFFFF
_TICK_SHIFT = 32

type _TrafficData = tuple[NDArray[np.uint8], int]  # the occupancy by lane and phase, and the side
type _Words = NDArray[np.uint64]  # indexed [word, row], with column x in bit x % 64 of word x // 64


class Traffic(Domain):
    """A grid whose obstacles move one cell per tick and reflect at the edges.

    An obstacle's motion along a lane is a cycle of twice the lane's length. So one byte for each phase of each
    lane at tick 0 determines the occupancy at every tick. The first lanes are the rows, and the rest are the
    columns.

    Args:
        side: The width and height, from 2 to `MAX_SIDE`.
        x: The column of each obstacle at tick 0.
        y: The row of each obstacle at tick 0.
        headings: The direction of each obstacle: 0 to 3 for north, east, south and west.

    Raises:
        InputError: An argument is out of range.
    """

    degree = 5
    reversible = False
    restarts = True

    def __init__(self, side: int, x: ArrayLike, y: ArrayLike, headings: ArrayLike) -> None:
        _check_side(side)
        x, y, headings = (np.asarray(values, np.int64) for values in (x, y, headings))
        if ((x < 0) | (x >= side) | (y < 0) | (y >= side) | (headings < NORTH) | (headings > WEST)).any():
            raise InputError(f"each obstacle must have x and y from 0 to {side - 1}, and a heading from 0 to 3")
        self.side, self.period = side, 2 * (side - 1)
        is_horizontal = (headings == EAST) | (headings == WEST)
        lane_position = np.where(is_horizontal, x, y)
        phase = np.where((headings == EAST) | (headings == SOUTH), lane_position, -lane_position) % self.period
        occupancy = np.zeros((2 * side, self.period), np.uint8)
        occupancy[np.where(is_horizontal, y, side + x), phase] = 1
        self.data = (np.tile(occupancy, 2), side)  # two periods, to avoid a modulo operation
        self._last_search: tuple[list[tuple[int, int]], Floats] = [], np.empty(0)

    @staticmethod
    def successors(data: _TrafficData, state: int, states: States, costs: Floats) -> int:
        occupancy, side = data
        x, y, tick = state & _COORDINATE_MASK, state >> 16 & _COORDINATE_MASK, state >> _TICK_SHIFT
        tick = tick + 1 if tick + 1 < 2 * (side - 1) else 0
        count = 0
        for dx, dy in ((0, -1), (1, 0), (0, 1), (-1, 0), (0, 0)):
            next_x, next_y = x + dx, y + dy
            if 0 <= next_x < side and 0 <= next_y < side:
                collision = _is_occupied(occupancy, side, next_x, next_y, tick)
                # An obstacle that enters the agent's cell from the opposite direction is a swap collision.
                if dx:
                    collision |= _has_obstacle(occupancy, side, y, -dx * x, tick)
                if dy:
                    collision |= _has_obstacle(occupancy, side, side + x, -dy * y, tick)
                states[count] = tick << _TICK_SHIFT | next_y << 16 | next_x
                costs[count] = 1.0
                count += collision == 0
        return count

    @staticmethod
    def heuristic(data: _TrafficData, state: int, goal: int) -> float:
        return float(
            abs((state & _COORDINATE_MASK) - (goal & _COORDINATE_MASK))
            + abs((state >> 16 & _COORDINATE_MASK) - (goal >> 16 & _COORDINATE_MASK))
        )

    @staticmethod
    def is_goal(data: _TrafficData, state: int, goal: int) -> bool:
        return (state ^ goal) & _CELL_MASK == 0

    def state(self, x: Integers, y: Integers, tick: Integers = 0) -> Any:
        """Return the state at (`x`, `y`) and `tick`. Accepts integers or arrays."""
        return tick % self.period << _TICK_SHIFT | y << 16 | x

    def coordinates(self, states: States) -> tuple[States, States]:
        return states & _COORDINATE_MASK, states >> 16 & _COORDINATE_MASK

    def describe(self, state: int) -> str:
        return f"({state & _COORDINATE_MASK}, {state >> 16 & _COORDINATE_MASK}) at tick {state >> _TICK_SHIFT}"

    def get_occupied_cells(self, state: int) -> NDArray[np.bool_]:
        """Return a mask, indexed `[y, x]`, of the cells that hold an obstacle at the tick of `state`."""
        y, x = np.indices((self.side, self.side))
        return _is_occupied(self.data[0], self.side, x, y, state >> _TICK_SHIFT).astype(bool)

    def contains(self, states: States) -> NDArray[np.bool_]:
        x, y = self.coordinates(states)
        return (states >= 0) & (x < self.side) & (y < self.side) & (states >> _TICK_SHIFT < self.period)

    def random_states(self, count: int, rng: np.random.Generator) -> States:
        y, x = np.nonzero(~self.get_occupied_cells(0))
        return rng.choice(self.state(x, y), count)

    def optimal_costs(self, starts: States, goals: States) -> Floats:
        self.validate_problems(starts, goals)
        endpoints = list(zip(starts.tolist(), goals.tolist(), strict=True))
        last_endpoints, last_costs = self._last_search
        if endpoints == last_endpoints:  # the generator has already solved the instance, to test that it has a path
            return last_costs.copy()
        occupancy = self.data[0]
        mirrored = np.roll(occupancy[:, ::-1], 1, axis=1)  # indexed by the negated phase
        rows, columns = slice(self.side), slice(self.side, None)
        lanes = tuple(map(_pack_bits, (occupancy[rows], mirrored[rows], occupancy[columns].T, mirrored[columns].T)))
        costs = np.array([_run_breadth_first_search(lanes, start, goal) for start, goal in endpoints], np.float64)
        self._last_search = endpoints, costs.copy()
        return costs


@inline
def _has_obstacle(occupancy: NDArray[np.uint8], side: int, lane: Integers, phase: Integers, tick: int) -> Any:
    """Return whether an obstacle is at `phase` in the cycle of `lane`. Phases of the return trip are negative."""
    period = 2 * (side - 1)
    return occupancy[lane, phase + (phase < 0) * period + period - tick]


@inline
def _is_occupied(occupancy: NDArray[np.uint8], side: int, x: Integers, y: Integers, tick: int) -> Any:
    is_horizontal = _has_obstacle(occupancy, side, y, x, tick) | _has_obstacle(occupancy, side, y, -x, tick)
    return (
        is_horizontal
        | _has_obstacle(occupancy, side, side + x, y, tick)
        | _has_obstacle(occupancy, side, side + x, -y, tick)
    )


def _pack_bits(cells: NDArray[np.uint8]) -> _Words:
    """Pack each row of `cells` into words, followed by at least one word of zeros."""
    row_bytes = np.zeros((len(cells), 8 * (cells.shape[1] // 64 + 2)), np.uint8)
    row_bytes[:, : (cells.shape[1] + 7) // 8] = np.packbits(np.ascontiguousarray(cells), axis=1, bitorder="little")
    return np.ascontiguousarray(row_bytes.view("<u8").T)


@inline
def _shift_words(low: np.uint64, high: np.uint64, shift: int) -> np.uint64:
    """Return the 64 bits that start at bit `shift`, from 0 to 63, of the 128-bit number (`high`, `low`)."""
    return low >> np.uint64(shift) | high << np.uint64(1) << np.uint64(63 - shift)


@jit_kernel
def _run_breadth_first_search(lanes: tuple[_Words, ...], start: int, goal: int) -> float:
    """Return the optimal cost. A layer of the search is a bit set of cells, so one operation moves 64 states.

    `lanes` has the occupancy of the eastbound, westbound, southbound and northbound obstacles over two periods.
    Duplicates from earlier layers are detected only once per period, so no table over all ticks is needed.
    """
    eastbound, westbound, southbound, northbound = lanes
    side, one = eastbound.shape[1], np.uint64(1)
    period, word_count = 2 * (side - 1), (side + 63) // 64
    shape = (word_count + 2, side + 2)  # with a border of zeros
    layer, vacant, seen_at_tick_0 = np.zeros(shape, np.uint64), np.zeros(shape, np.uint64), np.zeros(shape, np.uint64)
    to_east, to_west, to_south, to_north = layer.copy(), layer.copy(), layer.copy(), layer.copy()
    start_x, start_y, tick = start & _COORDINATE_MASK, start >> 16 & _COORDINATE_MASK, start >> _TICK_SHIFT
    goal_x, goal_y = goal & _COORDINATE_MASK, goal >> 16 & _COORDINATE_MASK
    layer[start_x // 64 + 1, start_y + 1] = one << np.uint64(start_x % 64)
    moves = 0
    while not layer[goal_x // 64 + 1, goal_y + 1] >> np.uint64(goal_x % 64) & one:
        tick, moves = (tick + 1) % period, moves + 1
        east_word, east_shift = divmod(period - tick, 64)
        west_word, west_shift = divmod(tick, 64)
        for word in range(word_count):
            column_mask = ~np.uint64(0) >> np.uint64(max(0, 64 * (word + 1) - side))
            south_rows, north_rows = southbound[word, period - tick :], northbound[word, tick:]
            cells, vacant_rows = layer[word + 1, 1:], vacant[word + 1, 1:]
            # One loop per output array, so that each is vectorised. A swap collision forbids leaving a cell.
            for y in range(side):
                vacant_rows[y] = column_mask & ~(south_rows[y] | north_rows[y])
            for output, rows in ((to_north[word + 1, 1:], south_rows), (to_south[word + 1, 1:], north_rows)):
                for y in range(side):
                    output[y] = cells[y] & ~rows[y]
            for output, words, shift in (
                (to_west[word + 1, 1:], eastbound[word + east_word :], east_shift),
                (to_east[word + 1, 1:], westbound[word + west_word :], west_shift),
            ):
                low, high = words[0], words[1]
                for y in range(side):
                    obstacles = _shift_words(low[y], high[y], shift)
                    output[y] = cells[y] & ~obstacles
                    vacant_rows[y] &= ~obstacles
        union = np.uint64(0)
        for word in range(1, word_count + 1):
            for y in range(side):
                from_west = _shift_words(to_east[word - 1, y + 1], to_east[word, y + 1], 63)
                from_east = _shift_words(to_west[word, y + 1], to_west[word + 1, y + 1], 1)
                reached = layer[word, y + 1] | from_west | from_east | to_south[word, y] | to_north[word, y + 2]
                layer[word, y + 1] = reached & vacant[word, y + 1]
                union |= layer[word, y + 1]
        if not union:
            return math.inf
        if tick == 0:
            layer &= ~seen_at_tick_0
            seen_at_tick_0 |= layer
    return float(moves)


def _check_side(side: int) -> None:
    if not 2 <= side <= MAX_SIDE:
        raise InputError(f"the size of Traffic must be from 2 to {MAX_SIDE}, got {side}")


def generate_traffic(side: int, density: float, rng: np.random.Generator) -> Traffic:
    """Return an instance with obstacles on a fraction `density` of the cells, solvable from top left to bottom
    right.
    """
    _check_side(side)
    if not 0 <= density <= 1:
        raise InputError(f"density must be from 0 to 1, got {density}")
    candidate_count = side * side - 2
    for _ in range(MAX_ATTEMPTS):
        y, x = np.divmod(
            1 + rng.choice(candidate_count, min(candidate_count, round(density * side * side)), replace=False), side
        )
        traffic = Traffic(side, x, y, rng.integers(4, size=len(x)))
        if traffic.solvable(np.array([0]), np.array([traffic.state(side - 1, side - 1)]))[0]:
            return traffic
    raise InputError(
        f"none of {MAX_ATTEMPTS} instances of size {side} and density {density} had a path; reduce density"
    )
