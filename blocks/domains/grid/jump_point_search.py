"""Exact optimal costs on grids: jump point search with precomputed jump distances and a landmark heuristic.

Costs are summed as integers, so a result does not depend on which optimal path was found.
"""

import heapq
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from blocks.domains.base import Floats, States
from blocks.domains.grid.domain import Grid
from blocks.domains.grid.moves import DX, DY, SQRT2, compute_legal_moves, compute_state_offsets
from blocks.jit.decorators import inline, jit_kernel

# DIAGONAL / STRAIGHT is a convergent of √2, so paths of fewer than STRAIGHT moves compare as their real costs do.
STRAIGHT, DIAGONAL = 1311738121, 1855077841
UNREACHABLE = np.iinfo(np.int64).max
CELL_INDEX_MASK = (1 << 30) - 1
MAX_LANDMARKS = 8
PROBLEMS_PER_LANDMARK = 40  # approximately where a landmark saves the time of its Dijkstra search
LANDMARK_BYTES = 1 << 29
_DX, _DY = np.array(DX), np.array(DY)
_COST = np.where(_DX * _DY, DIAGONAL, STRAIGHT)


class PruningRules(NamedTuple):
    """The successor directions that jump point search keeps under a move rule.

    Among equally short paths, the canonical one makes its *leading* moves first: diagonals, or east and west
    under the cardinal rule. A leading move may always branch to either side. Any other turn must be forced by an
    obstacle.
    """

    leading: NDArray[np.bool_]  # [direction]
    side: int  # the difference in direction index between a leading move and its branches
    diagonal_cost: int  # the cost of reaching a diagonal neighbour without obstacles
    forced: NDArray[np.uint8]  # [direction of arrival, mask of free neighbours]


@cache
def _build_pruning_rules(moves: str) -> PruningRules:
    neighbour_masks = np.arange(256)
    leading = np.isin(np.arange(8), (3, 7) if moves == "cardinal" else (0, 2, 4, 6))
    forced = np.zeros((8, 256), np.uint8)
    for direction in range(8):
        for rotation in (1, -1):
            forward_bit, side_bit, rear_bit = (1 << (direction + rotation * turn) % 8 for turn in (1, 2, 3))
            if moves == "octile-cut":
                blocked_bit, forced_bit = (rear_bit, side_bit) if leading[direction] else (side_bit, forward_bit)
                forced[direction, (neighbour_masks & blocked_bit == 0) & (neighbour_masks & forced_bit != 0)] |= (
                    forced_bit
                )
            elif not leading[direction]:
                forced[direction, (neighbour_masks & rear_bit == 0) & (neighbour_masks & side_bit != 0)] |= (
                    side_bit | forward_bit
                )
    side, diagonal_cost = (2, 2 * STRAIGHT) if moves == "cardinal" else (1, DIAGONAL)
    return PruningRules(leading, side, diagonal_cost, forced)


def compute_optimal_costs(grid: Grid, starts: States, goals: States) -> Floats:
    """Return the cost of a shortest path for each problem, or infinity where there is none."""
    starts, goals = np.asarray(starts, np.int64), np.asarray(goals, np.int64)
    costs = np.full(len(starts), np.inf)
    valid_indices = np.flatnonzero(grid.contains(starts) & grid.contains(goals))
    if not len(valid_indices):
        return costs
    rules, offsets = _build_pruning_rules(grid.moves), compute_state_offsets(grid.stride)
    neighbour_masks = compute_legal_moves(grid.padded_cells, "octile-cut")
    jumps = np.zeros((neighbour_masks.size, 8), np.int16)
    for direction in np.argsort(rules.leading):  # leading jumps are built on the others
        _tabulate_jumps(jumps, direction, offsets[direction], grid.legal_move_masks, neighbour_masks, rules)
    landmarks = _build_landmark_table(grid, offsets, starts[valid_indices])
    lengths = np.empty(len(valid_indices), np.int64)
    scratch = np.zeros(neighbour_masks.size, CELL_RECORD)
    _run_jump_point_search(
        starts[valid_indices],
        goals[valid_indices],
        lengths,
        jumps,
        neighbour_masks,
        rules,
        landmarks,
        grid.stride,
        scratch,
    )
    solved = lengths != UNREACHABLE
    diagonals = lengths[solved] % STRAIGHT * pow(DIAGONAL, -1, STRAIGHT) % STRAIGHT
    straights = (lengths[solved] - diagonals * DIAGONAL) // STRAIGHT
    costs[valid_indices[solved]] = SQRT2 * diagonals + straights
    return costs


@jit_kernel
def _tabulate_jumps(
    jumps: NDArray[np.int16],
    direction: int,
    offset: int,
    legal_move_masks: NDArray[np.uint8],
    neighbour_masks: NDArray[np.uint8],
    rules: PruningRules,
) -> None:
    """Write the move count from each cell to the next jump point in `direction`, or the negated count to an
    obstacle.
    """
    left, right = (direction - rules.side) & 7, (direction + rules.side) & 7
    leading, forced = rules.leading[direction], rules.forced[direction]
    for index in range(len(legal_move_masks)):
        cell = index if offset < 0 else len(legal_move_masks) - 1 - index
        if legal_move_masks[cell] >> direction & 1:
            next_cell = cell + offset
            if forced[neighbour_masks[next_cell]] or (
                leading and (jumps[next_cell, left] > 0 or jumps[next_cell, right] > 0)
            ):
                jumps[cell, direction] = 1
            else:
                next_jump = jumps[next_cell, direction]
                jumps[cell, direction] = next_jump + 1 if next_jump > 0 else next_jump - 1


def _build_landmark_table(grid: Grid, offsets: States, starts: States) -> States:
    """Return each cell's distances to a few mutually distant cells; UNREACHABLE outside the middle start's
    component.
    """
    size = grid.padded_cells.size
    count = min(MAX_LANDMARKS, len(starts) // PROBLEMS_PER_LANDMARK, LANDMARK_BYTES // (8 * size))
    table = np.empty((size, count), np.int64)
    if count:
        distance, queues = np.empty(size, np.int64), np.empty((2, size), np.int32)
        _run_dijkstra(starts[len(starts) // 2], grid.legal_move_masks, offsets, distance, queues)
        min_distance = np.where(distance == UNREACHABLE, -1, distance)
        for landmark in range(count):
            _run_dijkstra(int(min_distance.argmax()), grid.legal_move_masks, offsets, distance, queues)
            table[:, landmark] = distance
            np.minimum(min_distance, distance, out=min_distance)
    return table


@jit_kernel
def _run_dijkstra(
    origin: int, legal_move_masks: NDArray[np.uint8], offsets: States, distance: States, queues: NDArray[np.int32]
) -> None:
    """Write the distances from `origin` to `distance`. With two move costs, a FIFO queue for each stays sorted."""
    for cell in range(len(distance)):
        distance[cell] = UNREACHABLE
    straight, diagonal = queues[0], queues[1]
    distance[origin], straight[0] = 0, origin
    straight_head, straight_tail, diagonal_head, diagonal_tail = 0, 1, 0, 0
    while straight_head < straight_tail or diagonal_head < diagonal_tail:
        if diagonal_head == diagonal_tail or (
            straight_head < straight_tail and distance[straight[straight_head]] <= distance[diagonal[diagonal_head]]
        ):
            cell = straight[straight_head]
            straight_head += 1
        else:
            cell = diagonal[diagonal_head]
            diagonal_head += 1
        cell_distance, moves = distance[cell], legal_move_masks[cell]
        for direction in range(8):
            neighbour, neighbour_distance = np.uint64(cell + offsets[direction]), cell_distance + _COST[direction]
            if moves >> direction & 1 and neighbour_distance < distance[neighbour]:
                distance[neighbour] = neighbour_distance
                if direction & 1:
                    straight[straight_tail] = neighbour
                    straight_tail += 1
                else:
                    diagonal[diagonal_tail] = neighbour
                    diagonal_tail += 1


# A cell's record is valid only while `problem` is the current one, so nothing is cleared between problems.
CELL_RECORD = np.dtype([("g", np.int64), ("problem", np.int32), ("known", np.uint8), ("pending", np.uint8)], align=True)


@inline
def _compute_heuristic(rules: PruningRules, landmarks: States, cell: int, goal: int, dx: int, dy: int) -> int:
    low, high = min(abs(dx), abs(dy)), max(abs(dx), abs(dy))
    estimate = low * rules.diagonal_cost + (high - low) * STRAIGHT
    for landmark in range(landmarks.shape[1]):
        estimate = max(estimate, abs(landmarks[cell, landmark] - landmarks[goal, landmark]))
    return estimate


@inline
def _count_moves_to_alignment(direction: int, leading: bool, dx: int, dy: int) -> int:
    """Return the move count after which a goal at (dx, dy) is reached or lies on a branch; not positive if never."""
    along_x, along_y = dx * _DX[direction], dy * _DY[direction]
    if direction & 1 == 0:
        return min(along_x, along_y)
    return along_x + along_y if leading or dx * _DY[direction] == dy * _DX[direction] else 0


@jit_kernel
def _run_jump_point_search(
    starts: States,
    goals: States,
    lengths: States,
    jumps: NDArray[np.int16],
    neighbour_masks: NDArray[np.uint8],
    rules: PruningRules,
    landmarks: States,
    stride: int,
    cells: NDArray[np.void],
) -> None:
    """A* over the cells where obstacles force a turn. Branches of leading moves are followed without queueing."""
    for problem in range(1, len(starts) + 1):
        start, goal = starts[problem - 1], goals[problem - 1]
        if landmarks.shape[1] and (landmarks[start, 0] == UNREACHABLE) != (landmarks[goal, 0] == UNREACHABLE):
            lengths[problem - 1] = UNREACHABLE
            continue
        record = cells[start]
        record.g, record.problem, record.known, record.pending = 0, problem, 255, 255
        frontier = [(0, start)]
        rays = [(start, 0, 0, 0, 0)][:0]
        best_length = 0 if start == goal else UNREACHABLE
        while frontier and frontier[0][0] < best_length:
            cell = heapq.heappop(frontier)[1] & CELL_INDEX_MASK
            record = cells[cell]
            dx, dy = goal % stride - cell % stride, goal // stride - cell // stride
            for direction in range(8):
                if record.pending >> direction & 1:
                    rays.append((cell, record.g, dx, dy, direction))
            record.pending = 0
            while rays:
                cell, g, dx, dy, direction = rays.pop()
                leading, moves = rules.leading[direction], int(jumps[cell, direction])
                alignment_moves = _count_moves_to_alignment(direction, leading, dx, dy)
                if 0 < alignment_moves <= abs(moves):
                    moves = alignment_moves
                if moves <= 0:
                    continue
                cell += moves * (_DY[direction] * stride + _DX[direction])
                g, dx, dy = g + moves * _COST[direction], dx - moves * _DX[direction], dy - moves * _DY[direction]
                forced = rules.forced[direction, neighbour_masks[cell]]
                left, right = (direction - rules.side) & 7, (direction + rules.side) & 7
                if cell == goal:
                    best_length = min(best_length, g)
                elif not forced:
                    for branch in (direction, left, right):
                        rays.append((cell, g, dx, dy, branch))
                else:
                    successor_directions = forced | 1 << direction | leading << left | leading << right
                    record = cells[cell]
                    if record.problem != problem or g < record.g:
                        record.g, record.problem, record.known, record.pending = g, problem, 0, 0
                    if (
                        g == record.g and successor_directions & ~record.known
                    ):  # an equally short path may add directions
                        if not record.pending:
                            h = _compute_heuristic(rules, landmarks, cell, goal, dx, dy)
                            heapq.heappush(frontier, (g + h, h & ~CELL_INDEX_MASK | cell))  # on a tie, nearest first
                        record.pending |= successor_directions & ~record.known
                        record.known |= successor_directions
        lengths[problem - 1] = best_length
