"""Problem features that are available before the first move. None requires a search or the optimal cost."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from blocks import Domain
from blocks.domains.base import Floats, States
from blocks.domains.grid.domain import is_planar_grid
from rtsearch.problems import Problems

RADII = (4, 16, 64)
LINE_POINT_COUNT = 256
MAX_FEATURES = 32
_LINE_FRACTIONS = np.linspace(0, 1, LINE_POINT_COUNT)


def compute_features(problems: Problems) -> Floats:
    """Return a feature row for each problem. In unknown terrain, the only feature of the map is its size."""
    rows = np.zeros((len(problems), MAX_FEATURES))
    for map, indices in problems.by_map():
        domain, starts, goals = map.unpack(), problems.start[indices], problems.goal[indices]
        columns = _compute_endpoint_features(domain, starts, goals)
        if is_planar_grid(domain) and problems.terrain == "known":
            start, goal = np.array(domain.coordinates(starts)), np.array(domain.coordinates(goals))
            columns += _compute_density_features(domain.free, start, goal) + _compute_line_features(
                domain.free, start, goal
            )
            if domain.costs is not None and not domain.has_equal_costs:
                columns += _compute_cost_features(
                    np.where(domain.free, domain.costs / domain.min_cost - 1, 0), start, goal
                )
        rows[indices, : len(columns)] = np.column_stack(np.broadcast_arrays(*columns))
    return rows


def _compute_endpoint_features(domain: Domain, starts: States, goals: States) -> list[Floats]:
    dx, dy = np.subtract(domain.coordinates(goals), domain.coordinates(starts), dtype=np.float64)
    if is_planar_grid(domain):
        distance = np.hypot(dx, dy)
    else:
        distance = np.array(
            [domain.heuristic(domain.data, *endpoints) for endpoints in zip(starts, goals, strict=True)]
        )
    axis_ratio = np.minimum(abs(dx), abs(dy)) / np.maximum(np.maximum(abs(dx), abs(dy)), 1e-9)
    return [distance, dx, dy, np.arctan2(dy, dx), axis_ratio, np.array(float(domain.size or 0))]


def _compute_density_features(free: NDArray[np.bool_], start: States, goal: States) -> list[Floats]:
    """Return the free-cell density of the map, the endpoints' bounding box and a window around each endpoint.

    `start` and `goal` each have a row of x and a row of y.
    """
    summed_area = np.pad(free.cumsum(axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32), ((1, 0), (1, 0)))
    sides = np.array(free.shape[::-1])[:, None]

    def compute_free_fraction(low: States, high: States) -> Floats:
        (left, top), (right, bottom) = np.clip(low, 0, sides), np.clip(high + 1, 0, sides)
        free_count = (
            summed_area[bottom, right] - summed_area[top, right] - summed_area[bottom, left] + summed_area[top, left]
        )
        return free_count / (high + 1 - low).prod(axis=0)

    boundary_length = np.count_nonzero(free[1:] != free[:-1]) + np.count_nonzero(free[:, 1:] != free[:, :-1])
    map_features = [np.array(free.mean()), np.array(boundary_length / free.sum())]
    window_features = [
        compute_free_fraction(endpoint - radius, endpoint + radius) for endpoint in (start, goal) for radius in RADII
    ]
    return [*map_features, compute_free_fraction(np.minimum(start, goal), np.maximum(start, goal)), *window_features]


def _sample_line(start: States, goal: States) -> States:
    """Return the x and y of `LINE_POINT_COUNT` cells on each line segment from `start` to `goal`."""
    return np.rint(start[..., None] + (goal - start)[..., None] * _LINE_FRACTIONS).astype(np.int64)


def _compute_cost_features(excess_costs: Floats, start: States, goal: States) -> list[Floats]:
    """Return statistics of the cells' relative cost above the minimum, so all are 0 on a uniform grid."""
    x, y = _sample_line(start, goal)
    line = excess_costs[y, x]
    return [
        np.array(excess_costs.mean()),
        np.array(excess_costs.std()),
        line.mean(axis=1),
        line.max(axis=1),
        line[:, 0],
        line[:, -1],
    ]


def _compute_line_features(free: NDArray[np.bool_], start: States, goal: States) -> list[Floats]:
    """Return features of the obstacles on the line segment from `start` to `goal`."""
    x, y = _sample_line(start, goal)
    obstacles = ndimage.label(np.pad(~free, 1, constant_values=True))[0]
    areas = np.bincount(obstacles.ravel())
    areas[0] = 0
    obstacle_labels = obstacles[y + 1, x + 1]
    blocked, is_border_obstacle = obstacle_labels > 0, obstacle_labels == obstacles[0, 0]
    distance = np.hypot(*(goal - start))
    return [
        blocked.mean(axis=1),
        blocked.mean(axis=1) * distance,
        np.count_nonzero(blocked[:, 1:] & ~blocked[:, :-1], axis=1),
        np.where(blocked, _LINE_FRACTIONS, 1).min(axis=1) * distance,
        np.where(blocked, 1 - _LINE_FRACTIONS, 1).min(axis=1) * distance,
        is_border_obstacle.mean(axis=1),
        np.where(is_border_obstacle, 0, areas[obstacle_labels]).max(axis=1),
    ]
