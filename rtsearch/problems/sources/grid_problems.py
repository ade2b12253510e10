"""Generation and validation of problems on one grid."""

import hashlib
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from blocks.domains.base import States
from blocks.domains.grid.connected_components import label_connected_components, sample_problems
from blocks.domains.grid.domain import Grid
from rtsearch.problems.maps import Map
from rtsearch.problems.problem_set import MapProblems, Mask

type Endpoints = NDArray[np.signedinteger]
"""One row of start x, start y, goal x and goal y per problem."""


def generate_random_problems(name: str, grid: Grid, count: int, skipped: Counter[str]) -> MapProblems:
    """Generate `count` problems, seeded by the grid's cells. Any shortfall is added to `skipped`."""
    seed = hashlib.sha256(np.packbits(grid.free).tobytes()).digest()
    starts, goals = sample_problems(grid, count, np.random.default_rng(list(seed)))
    if len(starts) < count:
        skipped["map has no more problems"] += count - len(starts)
    return Map.from_domain(name, grid), starts, goals


def filter_valid_problems(grid: Grid, endpoints: Endpoints, skipped: Counter[str]) -> tuple[States, States, Mask]:
    """Return the starts, goals and mask of the valid rows, and count the other rows in `skipped` by cause.

    All `endpoints` must be within the grid's bounds.
    """
    start_x, start_y, goal_x, goal_y = endpoints.astype(np.int64).T
    starts, goals = grid.state(start_x, start_y), grid.state(goal_x, goal_y)
    labels, is_valid = label_connected_components(grid), np.ones(len(endpoints), bool)
    for cause, is_invalid in (
        ("start blocked", labels[starts] == 0),
        ("goal blocked", labels[goals] == 0),
        ("start is goal", starts == goals),
        ("goal unreachable", labels[starts] != labels[goals]),
    ):
        skipped += Counter({cause: int((is_invalid & is_valid).sum())})
        is_valid &= ~is_invalid
    return starts[is_valid], goals[is_valid], is_valid


def find_out_of_bounds(endpoints: Endpoints, width: int, height: int) -> tuple[int, str] | None:
    """Return the index of the first row with a cell outside the map and an error message, or None."""
    violations = np.argwhere((endpoints < 0) | (endpoints >= (width, height, width, height)))
    if not len(violations):
        return None
    row, column = violations[0]
    x, y = endpoints[row, column // 2 * 2 :][:2]
    return row, f"the {('start', 'goal')[column // 2]} ({x}, {y}) is outside the {width}×{height} map"
