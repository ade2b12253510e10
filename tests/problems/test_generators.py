"""Generator calls and in-memory sources."""

from contextlib import suppress
from typing import Literal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, sparse

from blocks import Grid
from blocks.domains.base import SOURCES, Instance
from rtsearch import InputError, load_problems


def test_maze_is_a_spanning_tree_with_outer_wall():
    for map_ in load_problems("maze(size=41,count=5)").maps:
        free = map_.domain.free
        assert free[1::2, 1::2].all() and not free[::2, ::2].any() and free[1:-1, 1:-1].sum() == free.sum()
        assert ndimage.label(free)[1] == 1 and free.sum() == 2 * 20**2 - 1
        exits = ndimage.convolve(free.astype(int), [[0, 1, 0], [1, 0, 1], [0, 1, 0]])
        assert 0.06 < (exits[1::2, 1::2] == 1).mean() < 0.15  # about 10% of a depth-first maze's rooms are dead ends


def test_mazes_pass_kochvis_checks_for_bias():
    problems = load_problems("maze(size=151,count=400)", moves="cardinal")
    endpoints = problems.coordinates()
    assert np.abs(endpoints[:, :2] - endpoints[:, 2:]).sum(axis=1).mean() == pytest.approx(100, abs=7)
    horizontal_fraction = np.mean([map_.domain.free[1::2, ::2].sum() / (75**2 - 1) for map_ in problems.maps])
    assert horizontal_fraction == pytest.approx(0.5, abs=0.002)


def test_obstacles_have_requested_density():
    assert 1 - load_problems("obstacles(200,0.3,1)").maps[0].domain.free.mean() == pytest.approx(0.3, abs=0.01)


def test_generators_are_seeded_and_a_larger_count_extends_them():
    prefix = load_problems("maze(size=11,count=3,seed=4)")
    assert prefix.fingerprint == load_problems(" Maze( 11, count = 5, SEED=4, ) ")[:3].fingerprint
    assert not set(prefix.keys) & set(load_problems("maze(size=11,count=3,seed=5)").keys)
    assert len(load_problems("maze(size=11,count=3)", per_map=4)) == 12


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("maze(sise=5)", {}, "did you mean 'size'"),
        ("mase(size=5)", {}, "did you mean 'maze'"),
        ("maze(size=10)", {}, "must be odd"),
        ("maze(size=big)", {}, "size must be an integer"),
        ("maze(size=5,size=7)", {}, "more than once"),
        ("maze(size=5", {}, "closing parenthesis"),
        ("maze(size=99999)", {}, "the limit is"),
        ("maze(count=10000000000)", {}, "the limit is"),
        ("maze(seed=-1)", {}, "negative"),
        ("obstacles(density=0,3)", {}, "positional argument"),
        ("obstacles(density=nan)", {}, "density must be"),
        ("absent", {}, "rtsearch data fetch absent"),
        ("absent/a.scen", {}, "no such file"),
        ("maze", {"moves": "octle"}, "did you mean 'octile'"),
        ("maze", {"terrain": "fog"}, "known, unknown"),
        ("maze", {"longest": 0}, "at least 1"),
        ([], {}, "at least 1 source"),
        (" ", {}, "must not be empty"),
        (7, {}, "got int"),
        ("maze", {"problems": [(0, 1)]}, "requires a source with 1 map"),
        (np.ones((3, 3)), {}, "booleans"),
        (np.ones((3, 3), bool), {"problems": [(0, 0, 3, 0)]}, r"problems\[0\]: the goal \(3, 0\) is outside"),
        (np.ones((3, 3), bool), {"problems": [(0, 0, 1.5, 0)]}, "rows of integers"),
    ],
)
def test_invalid_sources_are_rejected(source, options, message):
    with pytest.raises(InputError, match=message):
        load_problems(source, **options)


@given(
    st.lists(st.sampled_from(["seed", "density", "size", "=", ",", "0.5", "7", "-1", "'", " ", ")", "x"]), max_size=6)
)
def test_any_call_gives_problems_or_input_error(tokens):
    with suppress(InputError):
        assert len(load_problems(f"obstacles(size=5,count=2,{''.join(tokens)})")) == 2


def test_arrays_grids_and_matrices_are_sources():
    free = np.array([[True, True, True], [False, False, True]])
    assert load_problems(free, problems=[(0, 0, 2, 1)]).optimal == [3]
    assert load_problems(Grid(free, "octile-cut"), problems=[(0, 0, 2, 1)]).optimal == [np.sqrt(2) + 1]
    path = sparse.csr_array([[0, 2.0, 0], [2, 0, 5], [0, 5, 0]])
    assert load_problems(path, problems=[(0, 2)]).optimal == [7]


def test_user_defined_source_is_validated(monkeypatch):
    grid = Grid(np.array([[True, False, True]]))
    left, wall, right = (grid.state(x, 0) for x in range(3))
    for goal, message in ((right, "no path leads"), (left, "is a goal"), (wall, "not a state")):
        with pytest.raises(InputError, match=message):
            load_problems(Instance("custom", grid, [left], [goal])).compute_optimal_costs()
    with pytest.raises(InputError, match="the problem set has moves='cardinal'"):
        load_problems(Instance("custom", grid, [left], [right]), moves="cardinal")
    monkeypatch.setitem(SOURCES, "custom", lambda: 1 / 0)
    with pytest.raises(InputError, match=r"test_generators.py, line \d+: custom failed: ZeroDivisionError"):
        load_problems("custom")


def test_arguments_are_converted_by_annotation(tmp_path, monkeypatch):
    def custom(grid: Grid, corner: Literal["left", "right"] = "left", name: str = "a"):
        yield Instance(name, grid, [grid.state(1, 0)], [grid.state(0 if corner == "left" else 3, 0)])

    monkeypatch.setitem(SOURCES, "custom", custom)
    (tmp_path / "a (1).map").write_text("type octile\nheight 1\nwidth 4\nmap\n....\n")
    problems = load_problems('custom(a (1).map, RIGHT, name="x, y")', base=tmp_path, moves="cardinal")
    assert (problems.maps[0].name, problems.coordinates().tolist()) == ("x, y", [[1, 0, 3, 0]])
    for source, message in (
        ("custom", "the required argument grid is missing"),
        ("custom(corner=top)", "corner must be one of left, right, got 'top'"),
        ("custom(a (1).map,left,a,b)", "too many arguments"),
    ):
        with pytest.raises(InputError, match=message):
            load_problems(source, base=tmp_path)
