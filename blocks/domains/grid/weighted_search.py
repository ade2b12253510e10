"""Exact optimal costs on weighted grids: A* with a landmark heuristic.

A result is the minimum floating-point sum over all paths, as in Dijkstra's algorithm, so it does not depend on the
landmarks or on the other problems.
"""

import heapq
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from blocks.domains.base import Floats, States
from blocks.domains.grid.cell_costs import TARGET_WEIGHTS, compute_move_cost
from blocks.domains.grid.connected_components import label_connected_components
from blocks.domains.grid.domain import Grid
from blocks.domains.grid.jump_point_search import LANDMARK_BYTES
from blocks.domains.grid.moves import MOVE_COSTS, compute_state_offsets
from blocks.jit.decorators import jit_kernel

_MAX_LANDMARKS = 16
_PROBLEMS_PER_LANDMARK = 4
_HEURISTIC_WEIGHT = 1 - 1e-6  # so that a cell is rarely reopened for a g that differs only by rounding
_ROUNDING_MARGIN = 1 + 1e-9  # paths within this factor of the best are also searched
_NO_GOAL = 0  # a border cell
_LENGTHS = np.array(MOVE_COSTS)


class _Edges(NamedTuple):
    legal_move_masks: NDArray[np.uint8]
    offsets: States
    cell_costs: Floats
    target_weight: float


def compute_weighted_costs(grid: Grid, starts: States, goals: States) -> Floats:
    """Return the cost of a cheapest path for each problem, or infinity where there is none."""
    starts, goals = np.asarray(starts, np.int64), np.asarray(goals, np.int64)
    labels = label_connected_components(grid)
    start_labels = labels.take(starts, mode="clip")
    solvable_indices = np.flatnonzero((start_labels != 0) & (start_labels == labels.take(goals, mode="clip")))
    offsets = compute_state_offsets(grid.stride)
    edges = _Edges(grid.legal_move_masks, offsets, grid.padded_costs.ravel(), TARGET_WEIGHTS[grid.edge_cost])
    landmarks = _build_landmark_table(edges, starts[solvable_indices])
    costs, g = np.full(len(starts), np.inf), np.full(labels.size, np.inf)
    generated = np.empty(labels.size, np.int32)
    for index in solvable_indices:  # one call for each problem, so that KeyboardInterrupt is handled between them
        generated_count = _run_astar(edges, landmarks, starts[index], goals[index], g, generated)
        costs[index] = g[goals[index]]
        g[generated[:generated_count]] = np.inf
    return costs


def _build_landmark_table(edges: _Edges, starts: States) -> Floats:
    """Return the costs to each cell from a few mutually distant cells; 0 outside the middle start's component."""
    size = len(edges.cell_costs)
    count = min(_MAX_LANDMARKS, len(starts) // _PROBLEMS_PER_LANDMARK, LANDMARK_BYTES // (8 * size))

    def compute_distances(source: np.integer) -> Floats:
        g = np.full(size, np.inf)
        _run_astar(edges, np.empty((size, 0)), source, _NO_GOAL, g, np.empty(size, np.int32))
        return np.nan_to_num(g, posinf=0)

    table = np.empty((size, count))
    if count:
        min_distances = compute_distances(starts[len(starts) // 2])
        for landmark in range(count):
            table[:, landmark] = distances = compute_distances(min_distances.argmax())
            min_distances = np.minimum(min_distances, distances) if landmark else distances
    return table


@jit_kernel
def _run_astar(
    edges: _Edges, landmarks: Floats, start: np.integer, goal: int, g: Floats, generated: NDArray[np.int32]
) -> int:
    """Write to `g`, which must be infinite, and list the written cells in `generated`. Return their number."""
    legal_move_masks, offsets, cell_costs, target_weight = edges
    g[start], generated[0], generated_count = 0.0, start, 1
    queue = [(0.0, 0.0, np.int64(start))]
    while queue:
        f, cell_g, cell = heapq.heappop(queue)
        if f > g[goal] * _ROUNDING_MARGIN:
            break
        if cell_g > g[cell]:
            continue
        for direction in range(8):
            if not legal_move_masks[cell] >> direction & 1:
                continue
            child = cell + offsets[direction]
            child_g = cell_g + compute_move_cost(
                _LENGTHS[direction], cell_costs[cell], cell_costs[child], target_weight
            )
            if child_g < g[child]:
                generated[generated_count] = child  # in bounds, since no border cell is generated
                generated_count += g[child] == math.inf
                g[child], h = child_g, 0.0
                for landmark in range(landmarks.shape[1]):
                    h = max(h, landmarks[goal, landmark] - landmarks[child, landmark])
                heapq.heappush(queue, (child_g + _HEURISTIC_WEIGHT * h, child_g, child))
    return generated_count
