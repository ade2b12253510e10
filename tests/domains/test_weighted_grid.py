"""Grids with cell costs: validation, fingerprints, optimal costs and problem sets."""

import math
import pickle

import numpy as np
import pytest
from PIL import Image
from scipy import sparse
from scipy.sparse import csgraph

import blocks
import rtsearch
from blocks.domains.grid.moves import MOVE_RULES
from rtsearch.analysis.selection.features import compute_features
from rtsearch.problems.formats.movingai_writer import export_problems
from rtsearch.problems.formats.snapshot import load_snapshot, save_snapshot
from rtsearch.report.traces.optimal_path import find_optimal_path
from rtsearch.report.traces.rendering import COST_COLOUR_MAP
from support import naive_agents
from support.example_domains import build_jobs

FREE = np.array([[True, True, False], [True, True, True]])
COSTS = np.array([[1, 2, 0], [3, 4, 5]])


def build_adjacency_matrix(grid, costs):
    cells, matrix = naive_agents.get_free_cells(grid.free), sparse.dok_array((grid.size, grid.size))
    for x, y in cells:
        for (target_x, target_y), length in naive_agents.list_legal_moves(grid.moves, (x, y), cells.__contains__):
            target_cost = costs[target_y, target_x]
            cost = target_cost if grid.edge_cost == "target" else (costs[y, x] + target_cost) / 2
            matrix[grid.state(x, y), grid.state(target_x, target_y)] = length * cost
    return matrix.tocsr()


@pytest.mark.parametrize("edge_cost", ["mean", "target"])
@pytest.mark.parametrize("moves", MOVE_RULES)
def test_optimal_costs_and_paths_equal_scipys_exactly(moves, edge_cost):
    rng = np.random.default_rng(0)
    shape = 17, 23
    for costs in (rng.choice([1, 1, 1, 1.2], shape), rng.uniform(0.1, 9, shape), 10 ** rng.uniform(-6, 9, shape)):
        grid = blocks.Grid(rng.random(shape) > rng.uniform(0, 0.4), moves, costs, edge_cost)
        matrix = build_adjacency_matrix(grid, costs)
        starts, goals = rng.choice(np.flatnonzero(grid.padded_cells), (2, 100))
        expected = csgraph.dijkstra(matrix)[starts, goals]
        assert grid.optimal_costs(starts, goals).tolist() == expected.tolist()
        assert grid.optimal_costs(starts[:3], goals[:3]).tolist() == expected[:3].tolist()  # without landmarks
        index = np.nan_to_num(expected, posinf=0).argmax()
        path = find_optimal_path(grid, build_jobs(starts, goals, 0)[index], expected[index])
        assert matrix[path[:-1], path[1:]].sum() == pytest.approx(expected[index])
        assert (
            grid.optimal_costs(np.array([0, -5, 10**9]), np.array([0, goals[0], goals[0]])).tolist() == [math.inf] * 3
        )


@pytest.mark.parametrize("cost", [0, -1, math.nan, math.inf, 1e-7, 1e10])
def test_a_free_cell_needs_a_cost_in_range(cost):
    with pytest.raises(blocks.InputError, match=r"from 1e-06 to 1e\+09, got .* at \(2, 1\)"):
        blocks.Grid(FREE, costs=np.where(COSTS == 5, cost, COSTS))
    assert (
        blocks.Grid(FREE, costs=np.where(FREE, COSTS, cost)).fingerprint == blocks.Grid(FREE, costs=COSTS).fingerprint
    )


@pytest.mark.parametrize("costs", [COSTS.T, COSTS > 0, COSTS.astype(str), 2, [[1, 2, 3], [1]], COSTS * 1j])
def test_costs_must_be_numbers_with_the_shape_of_the_grid(costs):
    with pytest.raises(blocks.InputError, match=r"costs must be an array of numbers of shape \(2, 3\)"):
        blocks.Grid(FREE, costs=costs)


def test_an_unknown_edge_cost_is_rejected():
    with pytest.raises(blocks.InputError, match="unknown edge_cost 'max'"):
        blocks.Grid(FREE, costs=COSTS, edge_cost="max")


def test_the_fingerprint_covers_the_costs_and_their_rule():
    grids = [blocks.Grid(FREE), blocks.Grid(FREE, costs=COSTS, edge_cost="target")]
    grids += [blocks.Grid(FREE, costs=costs) for costs in (COSTS, COSTS + 1, np.full(FREE.shape, 2))]
    assert len({grid.fingerprint for grid in grids}) == len(grids)
    assert blocks.Grid(FREE, costs=np.ones(FREE.shape)).fingerprint == grids[0].fingerprint


@pytest.mark.parametrize("level_count", [3, 1000])
def test_a_problem_set_keeps_the_costs(level_count, tmp_path):
    rng = np.random.default_rng(1)
    grid = blocks.Grid(rng.random((30, 30)) > 0.1, "cardinal", 0.1 + rng.integers(level_count, size=(30, 30)), "target")
    problems = pickle.loads(pickle.dumps(rtsearch.load_problems(grid, per_map=5)))
    assert problems.maps[0].domain.fingerprint == grid.fingerprint
    assert problems.optimal.tolist() == grid.optimal_costs(problems.start, problems.goal).tolist()
    assert (rtsearch.load_problems(grid, moves="octile").maps[0].domain.costs == grid.costs).all()
    save_snapshot("weighted", problems)
    assert load_snapshot("weighted", "cardinal") is None
    with pytest.raises(blocks.InputError, match="has cell costs"):
        export_problems(problems, tmp_path)


def test_generated_terrain_has_equal_areas_of_each_cost():
    source = "weighted_terrain(size=40,max_cost=7,levels=4,edge_cost=target,count={})"
    maps, more_maps = (rtsearch.load_problems(source.format(count)).maps for count in (2, 3))
    assert [map_.fingerprint for map_ in maps] == [map_.fingerprint for map_ in more_maps[:2]]
    grid = maps[0].domain
    assert [array.tolist() for array in np.unique(grid.costs, return_counts=True)] == [[1, 3, 5, 7], [400] * 4]
    assert grid.edge_cost == "target" and (grid.costs[1:] == grid.costs[:-1]).mean() > 0.7


@pytest.mark.parametrize("argument", ["size=1", "max_cost=0.5", "levels=1", "patch_size=0", "density=1", "edge_cost=x"])
def test_invalid_terrain_arguments_are_named(argument):
    with pytest.raises(blocks.InputError, match=argument.partition("=")[0]):
        rtsearch.load_problems(f"weighted_terrain({argument})")


@pytest.mark.parametrize("terrain", ["known", "unknown"])
def test_selector_features_describe_the_costs_only_in_known_terrain(terrain):
    weighted, uniform = (
        compute_features(rtsearch.load_problems(grid, problems=[[0, 1, 2, 1]], terrain=terrain))[0]
        for grid in (blocks.Grid(FREE, costs=COSTS), blocks.Grid(FREE))
    )
    expected = [10 / 6, np.std([0, 1, 0, 2, 3, 4]), 3, 4, 2, 4] if terrain == "known" else []
    assert weighted[weighted != uniform].tolist() == pytest.approx(expected)


@pytest.mark.parametrize("max_cost", [1, 4])
def test_show_draws_unequal_costs(max_cost, tmp_path):
    problems = rtsearch.load_problems(f"weighted_terrain(size=12,count=1,max_cost={max_cost})")
    rtsearch.show("LRTA*", problems, tmp_path / "run.png")
    pixels = np.asarray(Image.open(tmp_path / "run.png").convert("RGB"))
    has_max_cost_colour = (pixels == COST_COLOUR_MAP(1.0, bytes=True)[:3]).all(axis=2)
    assert (has_max_cost_colour.mean() > 0.03) == (max_cost > 1)
