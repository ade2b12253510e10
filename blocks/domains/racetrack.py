"""Racetrack: a car with momentum on a grid. A state is x and y, 16 bits each, then 4 bits for each velocity."""

import itertools
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy import ndimage

from blocks.domains.base import Domain, Floats, Integers, States
from blocks.domains.grid.domain import Grid
from blocks.errors import InputError
from blocks.jit.decorators import inline, jit_kernel

MAX_SPEED = 7
MAX_GENERATED_SIDE = 4096
_COORDINATE_MASK = 0xFFFF
_CELL_MASK = 0xFFFFFFFF

# The padded cells, their stride, the maximum speed, the swept-cell table and the minimum-move table.
type _TrackData = tuple[NDArray[np.bool_], int, int, NDArray[np.int32], NDArray[np.int32]]
type _WallAwareData = tuple[_TrackData, NDArray[np.int32]]


class Racetrack(Domain):
    """A car with momentum on a grid.

    Each move costs 1. It changes the velocity by at most 1 on each axis, then adds the velocity to the position.
    Every cell that the move's line segment touches must be free. A state with no legal move is a dead end. The
    goal is its cell at any velocity.

    Args:
        free: A 2-D boolean array, `free[y, x]`.
        speed: The maximum speed on each axis, from 1 to `MAX_SPEED`.

    Raises:
        InputError: `free` is not a valid grid, or `speed` is out of range.
    """

    degree = 9
    reversible = False

    def __init__(self, free: ArrayLike, speed: int = 3) -> None:
        if not 1 <= speed <= MAX_SPEED:
            raise InputError(f"speed must be from 1 to {MAX_SPEED}, got {speed}")
        self.free, self.speed = Grid(free).free, speed
        self.height, self.width = self.free.shape
        padded_cells = np.pad(self.free, speed)
        stride = padded_cells.shape[1]
        self.data = (
            padded_cells.ravel(),
            stride,
            speed,
            _build_swept_cell_table(speed, stride),
            _build_min_move_table(speed, max(self.free.shape)),
        )

    @staticmethod
    def successors(data: _TrackData, state: int, states: States, costs: Floats) -> int:
        padded_cells, stride, speed, swept_cells, _ = data
        x, y, old_vx, old_vy = unpack_state(state)
        current_cell = (y + speed) * stride + x + speed
        count = 0
        for vy in range(max(old_vy - 1, -speed), min(old_vy + 1, speed) + 1):
            for vx in range(max(old_vx - 1, -speed), min(old_vx + 1, speed) + 1):
                cells = swept_cells[vy + speed, vx + speed]
                is_legal = (vx | vy | old_vx | old_vy) != 0  # a car at rest does not wait
                for cell in range(1, cells[0] + 1):
                    is_legal &= padded_cells[current_cell + cells[cell]]
                states[count] = pack_state(x + vx, y + vy, vx, vy)
                costs[count] = 1.0
                count += is_legal
        return count

    @staticmethod
    def heuristic(data: _TrackData, state: int, goal: int) -> float:
        """Return the larger of the move counts that the two axes need at maximum acceleration."""
        speed, min_moves = data[2], data[4]
        x, y, vx, vy = unpack_state(state)
        dx, dy = (goal & _COORDINATE_MASK) - x, (goal >> 16 & _COORDINATE_MASK) - y
        x_moves = min_moves[speed + (vx if dx > 0 else -vx), abs(dx)]
        return float(max(x_moves, min_moves[speed + (vy if dy > 0 else -vy), abs(dy)]))

    @staticmethod
    def is_goal(data: _TrackData, state: int, goal: int) -> bool:
        return (state ^ goal) & _CELL_MASK == 0

    def state(self, x: Integers, y: Integers, vx: Integers = 0, vy: Integers = 0) -> Any:
        """Return the state at (`x`, `y`) with velocity (`vx`, `vy`). Accepts integers or arrays."""
        return pack_state(x, y, vx, vy)

    def coordinates(self, states: States) -> tuple[States, States]:
        return unpack_state(states)[:2]

    def describe(self, state: int) -> str:
        return "({}, {}) at velocity ({}, {})".format(*unpack_state(state))

    def contains(self, states: States) -> NDArray[np.bool_]:
        x, y, vx, vy = unpack_state(states)
        is_in_bounds = (states >> 40 == 0) & (x < self.width) & (y < self.height)
        return (
            is_in_bounds & self.free[y * is_in_bounds, x * is_in_bounds] & (np.maximum(abs(vx), abs(vy)) <= self.speed)
        )

    def random_states(self, count: int, rng: np.random.Generator) -> States:
        cells = np.flatnonzero(self.free)
        if not len(cells):
            raise InputError("the track has no free cell")
        y, x = np.divmod(rng.choice(cells, count), self.width)
        return self.state(x, y)

    @cached_property
    def components(self) -> NDArray[np.int32]:
        return ndimage.label(self.free)[0]

    def solvable(self, starts: States, goals: States) -> NDArray[np.bool_]:
        # From rest, a car can reach every 4-connected cell. A moving car may be unable to avoid a wall.
        is_connected = self.components[self.coordinates(starts)[::-1]] == self.components[self.coordinates(goals)[::-1]]
        is_moving = is_connected & (starts > _CELL_MASK)
        if is_moving.any():
            is_connected[is_moving] = super().solvable(starts[is_moving], goals[is_moving])
        return is_connected

    def optimal_costs(self, starts: States, goals: States) -> Floats:
        guided_tracks = (_WallAwareTrack(self, goal) for goal in goals)
        return np.array(
            [track.optimal_costs(starts[[i]], goals[[i]])[0] for i, track in enumerate(guided_tracks)], np.float64
        )


_generate_track_successors, _compute_track_heuristic = Racetrack.successors, Racetrack.heuristic


class _WallAwareTrack(Domain):
    """A track whose heuristic accounts for walls, so that A* expands far fewer states on a large map."""

    degree = Racetrack.degree
    is_goal = staticmethod(Racetrack.is_goal)

    def __init__(self, track: Racetrack, goal: int) -> None:
        padded_cells, stride, speed = track.data[:3]
        x, y = unpack_state(int(goal))[:2]
        self.data = (track.data, _compute_step_distances((y + speed) * stride + x + speed, padded_cells, stride))

    @staticmethod
    def successors(data: _WallAwareData, state: int, states: States, costs: Floats) -> int:
        return _generate_track_successors(data[0], state, states, costs)

    @staticmethod
    def heuristic(data: _WallAwareData, state: int, goal: int) -> float:
        track, steps = data
        stride, speed = track[1], track[2]
        x, y, _, _ = unpack_state(state)
        return max(
            _compute_track_heuristic(track, state, goal), np.ceil(steps[(y + speed) * stride + x + speed] / speed)
        )


@jit_kernel
def _compute_step_distances(origin: int, padded_cells: NDArray[np.bool_], stride: int) -> NDArray[np.int32]:
    """Return the 8-connected step count from `origin` to each cell. A move covers at most `speed` steps."""
    steps, queue = np.full(len(padded_cells), -1, np.int32), np.empty(len(padded_cells), np.int32)
    steps[origin], queue[0], head, tail = 0, origin, 0, 1
    while head < tail:
        cell = queue[head]
        head += 1
        for offset in (-stride - 1, -stride, 1 - stride, -1, 1, stride - 1, stride, stride + 1):
            if padded_cells[cell + offset] and steps[cell + offset] < 0:
                steps[cell + offset], queue[tail] = steps[cell] + 1, cell + offset
                tail += 1
    return steps


@inline
def pack_state(x: Integers, y: Integers, vx: Integers, vy: Integers) -> Any:
    return (vy & 15) << 36 | (vx & 15) << 32 | y << 16 | x


@inline
def unpack_state(state: Integers) -> tuple[Any, Any, Any, Any]:
    return (
        state & _COORDINATE_MASK,
        state >> 16 & _COORDINATE_MASK,
        (state >> 32 & 15 ^ 8) - 8,
        (state >> 36 & 15 ^ 8) - 8,
    )


def _build_swept_cell_table(speed: int, stride: int) -> NDArray[np.int32]:
    """Return, for each velocity, the number of cells that its segment touches (corners included), then their
    offsets.
    """
    swept_cells = np.zeros((2 * speed + 1, 2 * speed + 1, 3 * speed + 2), np.int32)
    for vx, vy in itertools.product(range(-speed, speed + 1), repeat=2):
        box = itertools.product(range(min(vx, 0), max(vx, 0) + 1), range(min(vy, 0), max(vy, 0) + 1))
        offsets = [y * stride + x for x, y in box if 2 * abs(x * vy - y * vx) <= abs(vx) + abs(vy)]
        swept_cells[vy + speed, vx + speed, : len(offsets) + 1] = [len(offsets), *offsets]
    return swept_cells


def _build_min_move_table(speed: int, max_distance: int) -> NDArray[np.int32]:
    """Return a table whose entry `[speed + v, d]` is the minimum move count to cover distance d from velocity v."""
    velocities = np.minimum(np.arange(-speed, speed + 1)[:, None] + np.arange(max_distance + 4 * speed), speed)
    velocities[:, 0] = 0
    max_displacements = np.maximum.accumulate(velocities.cumsum(axis=1), axis=1)
    return np.array([np.searchsorted(row, np.arange(max_distance)) for row in max_displacements], np.int32)


def generate_track(side: int, width: int, speed: int, rng: np.random.Generator) -> tuple[Racetrack, int, int]:
    """Return a road that zigzags from the left edge to the right edge, with its start and goal states."""
    if not (width >= 1 and 4 * width <= side <= MAX_GENERATED_SIDE):
        raise InputError(f"a track needs 4 ≤ 4·width ≤ size ≤ {MAX_GENERATED_SIDE}, got width={width}, size={side}")
    max_coordinate = side - width
    bends_x = np.linspace(0, max_coordinate, max(3, side // (2 * width + 2)))
    bends_y = rng.integers(max_coordinate + 1, size=len(bends_x))
    sample_xs = np.linspace(0, max_coordinate, 2 * side * len(bends_x))
    x, y = sample_xs.round().astype(int), np.interp(sample_xs, bends_x, bends_y).round().astype(int)
    free = np.zeros((side, side), bool)
    for dx, dy in itertools.product(range(width), repeat=2):
        free[y + dy, x + dx] = free[y[1:] + dy, x[:-1] + dx] = True  # the second index makes diagonal steps 4-connected
    track, middle = Racetrack(free, speed), width // 2
    return track, int(track.state(middle, y[0] + middle)), int(track.state(max_coordinate + middle, y[-1] + middle))
