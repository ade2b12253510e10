"""Readers of grids with cell costs."""

from pathlib import Path

import numpy as np
import pytest

from rtsearch import InputError, load_problems
from support.sample_files import encode_npy, format_movingai_map, format_tmx, write_file

PROBLEMS = [(0, 0, 2, 0), (2, 0, 0, 0)]
MEAN_COSTS, TARGET_COSTS = [7.5, 7.5], [8, 7]  # around the blocked cell of [[1, 0, 2], [1.5, 3, 1.5]]


@pytest.fixture(autouse=True)
def change_directory(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def check_costs(call):
    for argument, expected in (("", MEAN_COSTS), (",edge_cost=target", TARGET_COSTS)):
        assert load_problems(f"{call}{argument})", moves="cardinal", problems=PROBLEMS).optimal.tolist() == expected


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "1,0,2\n1.5,3,1.5\n"),
        ("a.txt", "# costs\n1  inf 2\n1.5 3 1.5"),
        ("excel.csv", "\ufeffLevel 1;;\r\n;;\r\n1;-1;2\r\n1,5;3;1,5\r\n"),
        ("pandas.csv", ",0,1,2\n0,1,0,2\n1,1.5,3,1.5\n"),
        ("a.json", "[[1, 0, 2], [1.5, 3, 1.5]]"),
        ("a.npy", encode_npy(np.array([[1, np.inf, 2], [1.5, 3, 1.5]], np.float32))),
    ],
    ids=range(6),
)
def test_cost_matrix_variants_give_the_same_costs(name, content):
    check_costs(f"cost_grid(file={write_file(Path(name), content)}")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3\n1,2\n", "line 2"),
        ("1,x,x\n1,2,3\n", "line 1"),
        ("1,nan\n1,1\n", "line 1"),
        ("0,1,2,3\n1,1,1,1\n", "labels"),
    ],
)
def test_invalid_cost_matrix_error_names_line(text, cause):
    with pytest.raises(InputError, match=f"a.csv: .*{cause}"):
        load_problems(f"cost_grid(file={write_file(Path('a.csv'), text)})")


@pytest.mark.parametrize(
    ("rows", "costs"), [([".@S", "TWT"], "S = 2\nT = 1.5\nw = '3'"), (["AOG", "BPB"], "A=1\nO=inf\nG=2\nB=1.5\nP=3")]
)
def test_terrain_map_applies_letter_costs(rows, costs):
    write_file(Path("a.map"), format_movingai_map(rows))
    write_file(Path("costs.toml"), costs)
    check_costs("terrain_map(file=a.map,costs=costs.toml")
    write_file(Path("a.scen"), "version 1\n0 a.map 3 2 0 0 2 0 0\n0 a.map 3 2 0 0 1 0 0\n0 b.map 3 2 0 0 0 1 0\n")
    problems = load_problems("terrain_map(file=a.map,costs=costs.toml,scenario=a.scen)", moves="cardinal")
    assert problems.optimal.tolist() == [7.5] and problems.skipped == {"goal blocked": 1}


@pytest.mark.parametrize(
    ("costs", "cause"),
    [("A = 1", "no cost for the terrain O"), ("O = 1", "unknown terrain 'A'"), ("A = -1", "positive")],
)
def test_invalid_terrain_costs_are_rejected(costs, cause):
    write_file(Path("a.map"), format_movingai_map(["AAO"]))
    with pytest.raises(InputError, match=cause):
        load_problems(f"terrain_map(file=a.map,costs={write_file(Path('costs.toml'), costs)})")


def test_topmost_tile_with_a_cost_counts():
    layers = {"floor": np.array([[1, 1, 2], [3, 2, 4]]), "top": np.array([[0, 9, 1], [0, 5, 0]])}
    write_file(Path("a.tmx"), format_tmx(layers))
    write_file(Path("costs.toml"), "2 = 2\n3-4 = 1.5\n5 = 3\n")
    check_costs("tiled_map(file=a.tmx,blocked_tiles=9,costs=costs.toml")
