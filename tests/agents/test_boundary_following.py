import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import blocks
import rtsearch
from blocks.domains.grid.moves import MOVE_RULES
from rtsearch.evaluation import Limits, build_jobs

boundary_algorithms = st.fixed_dictionaries(
    {
        "agent": st.just("boundary"),
        "boundary.slack": st.sampled_from([0.001, 0.02, 0.1, 1000]),
        "boundary.growth": st.sampled_from([1.1, 2, 3, 1000]),
        "boundary.margin": st.sampled_from([0, 3]),
        "boundary.spent": st.sampled_from([0, 0.01, 1]),
        "boundary.ellipse": st.floats(-1, 1),
        "boundary.orbit": st.sampled_from([0, 0.3, 1]),
        "boundary.walk": st.sampled_from([0, 0.05, 1]),
        "boundary.keep": st.sampled_from([0, 3, 10**6]),
        "boundary.loyalty": st.sampled_from([0, 1, 4]),
        "boundary.aim": st.booleans(),
        "boundary.shortcut": st.booleans(),
    }
).map(blocks.Algorithm.of)


def build_concentric_walls(size=41):
    """Return a grid of concentric square walls, with gaps on alternating sides."""
    y, x = np.abs(np.indices((size, size)) - size // 2)
    free = np.maximum(x, y) % 4 != 2
    for radius in range(2, size // 2, 4):
        free[size // 2, size // 2 + radius * (1 if radius % 8 == 2 else -1)] = True
    return free


def generate_hard_problems(moves):
    rng = np.random.default_rng(0)
    random_grids = [rng.random(rng.integers(8, 48, 2)) > density for density in np.linspace(0.1, 0.55, 24)]
    return rtsearch.load_problems(
        [*random_grids, build_concentric_walls(), "maze(size=21,count=4)"], moves=moves, per_map=20
    )


@pytest.fixture(scope="module", params=MOVE_RULES)
def problems(request):
    return generate_hard_problems(request.param)


def iter_traces(algorithm, problems):
    for job, map_index in zip(build_jobs(problems, Limits(np.inf, 10**6), 0), problems.map_index, strict=True):
        grid = problems.maps[map_index].domain
        yield grid, job, blocks.trace_agent(grid, blocks.parse(algorithm), job)


@settings(max_examples=60)
@given(algorithm=boundary_algorithms)
def test_every_setting_solves_every_problem(problems, algorithm):
    (result,) = rtsearch.evaluate([algorithm], problems, cutoff=np.inf, max_moves=10**6, workers=1)
    assert result.unsolved == 0


@pytest.mark.parametrize("preset", ["found-1", "found-2"])
def test_presets_solve_every_problem_by_legal_moves(problems, preset):
    for grid, job, trace in iter_traces(preset, problems):
        x, y = grid.coordinates(trace.states)
        dx, dy = np.diff(x), np.diff(y)
        assert trace.states[-1] == job["goal"]
        assert grid.free[y, x].all()
        assert (np.maximum(abs(dx), abs(dy)) == 1).all()
        if grid.moves == "cardinal":
            assert not (dx * dy).any()
        if grid.moves == "octile":
            assert (grid.free[y[1:], x[:-1]] & grid.free[y[:-1], x[1:]]).all()
        assert trace.costs[-1] == pytest.approx(np.hypot(dx, dy).sum())


@pytest.mark.parametrize("preset", ["found-1", "found-2"])
def test_presets_depend_only_on_cells_adjacent_to_their_path(problems, preset):
    rng = np.random.default_rng(0)
    for grid, job, trace in iter_traces(preset, problems.sample(100, 0)):
        x, y = grid.coordinates(trace.states)
        is_sensed = np.zeros_like(grid.padded_cells)
        for dx, dy in np.ndindex(3, 3):
            is_sensed[y + dy, x + dx] = True
        modified_grid = blocks.Grid(
            np.where(is_sensed[1:-1, 1:-1], grid.free, rng.random(grid.free.shape) > 0.5), grid.moves
        )
        assert np.array_equal(blocks.trace_agent(modified_grid, blocks.parse(preset), job).states, trace.states)


def test_shortcut_crosses_a_concave_obstacle_that_wall_following_circles():
    free = np.ones((61, 61), bool)
    free[40, 10:51] = free[10:41, 10] = free[10:41, 50] = False  # a U-shaped wall, open away from the goal
    problem = rtsearch.load_problems(free, problems=[(30, 20, 30, 55)])
    inside = {}
    for shortcut in ("false", "true"):
        ((grid, _, trace),) = iter_traces(f"boundary(0.1,3,shortcut={shortcut})", problem)
        x, y = grid.coordinates(trace.states)
        inside[shortcut] = ((x > 11) & (x < 49) & (x != 30) & (y > 11) & (y < 39)).any(), trace.costs[-1]
    assert inside["true"][0]
    assert not inside["false"][0]
    assert inside["true"][1] < inside["false"][1]
