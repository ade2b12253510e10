"""Optimal costs and connected components on grids, against SciPy's Dijkstra on an independently built graph."""

import itertools
import math

import numpy as np
import pytest
from scipy.sparse import csgraph, dok_array

from blocks.domains.grid.connected_components import label_connected_components, sample_problems
from blocks.domains.grid.domain import Grid
from blocks.domains.grid.jump_point_search import DIAGONAL, STRAIGHT
from blocks.domains.grid.moves import MOVE_RULES


def compute_reference_distances(free, moves):
    height, width = free.shape
    graph = dok_array((free.size, free.size))
    for (y, x), (dx, dy) in itertools.product(np.argwhere(free), [(1, 0), (0, 1), (1, 1), (-1, 1)]):
        if not (0 <= x + dx < width and y + dy < height and free[y + dy, x + dx]):
            continue
        if not (dx and dy) or moves == "octile-cut" or (moves == "octile" and free[y + dy, x] and free[y, x + dx]):
            graph[y * width + x, (y + dy) * width + x + dx] = math.hypot(dx, dy)
    return csgraph.dijkstra(graph.tocsr(), directed=False)


def generate_random_cells(seed):
    rng = np.random.default_rng(seed)
    free = rng.random(rng.integers(1, 20, 2)) >= rng.choice([0, 0.05, 0.15, 0.3, 0.45])
    for _ in range(rng.integers(4)):
        (y, x), (height, width) = rng.integers(16, size=2), rng.integers(1, 8, 2)
        free[y : y + height, x : x + width] = False
    free[0, 0] = True
    return free


@pytest.mark.parametrize("moves", MOVE_RULES)
def test_costs_and_components_match_dijkstra_for_every_pair(moves):
    for seed in range(40):
        free = generate_random_cells(seed)
        grid, cells = Grid(free, moves), np.flatnonzero(free)
        expected = compute_reference_distances(free, moves)[np.ix_(cells, cells)].ravel()
        states = grid.state(cells % grid.width, cells // grid.width)
        starts, goals = np.repeat(states, len(states)), np.tile(states, len(states))
        costs = grid.optimal_costs(starts, goals)
        np.testing.assert_allclose(costs, expected, rtol=1e-12)
        labels = label_connected_components(grid)
        assert np.array_equal(labels[starts] == labels[goals], np.isfinite(expected))
        assert np.array_equal(labels > 0, grid.padded_cells.ravel())
        # A small subset is solved without landmarks. Reversed, it must give bit-identical costs.
        subset = slice(None, None, len(starts) // 30 + 1)
        assert np.array_equal(grid.optimal_costs(goals[subset], starts[subset]), costs[subset])


def test_integer_costs_are_a_convergent_of_root_two():
    assert abs(DIAGONAL**2 - 2 * STRAIGHT**2) == 1


def test_blocked_or_out_of_range_endpoints_have_no_path():
    grid = Grid(np.array([[True, False, True]]))
    starts = np.array([grid.state(1, 0), -5, 10**12])
    assert np.isinf(grid.optimal_costs(starts, np.full(3, grid.state(0, 0)))).all()


def test_the_longest_jump_fits_the_table():
    grid = Grid(np.ones((2, 16384), bool))
    assert grid.optimal_costs(grid.state(np.array([0]), 0), grid.state(np.array([16383]), 1)) == [math.sqrt(2) + 16382]


@pytest.mark.parametrize("moves", MOVE_RULES)
def test_exhaustive_sampling_returns_each_solvable_problem_once(moves):
    free = generate_random_cells(3)[:7, :7]
    grid, paths = Grid(free, moves), compute_reference_distances(free, moves)
    starts, goals = sample_problems(grid, 10**6, np.random.default_rng(0))
    cell_indices = [y * grid.width + x for x, y in (grid.coordinates(starts), grid.coordinates(goals))]
    assert sorted(np.column_stack(cell_indices).tolist()) == np.argwhere(np.isfinite(paths) & (paths > 0)).tolist()
