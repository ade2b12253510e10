import csv
import io
import xml.etree.ElementTree as ET
from itertools import pairwise

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from PIL import Image

import blocks
import rtsearch
from blocks.primitives.kernel_records import TRACE_ENTRY
from rtsearch.evaluation import Limits, build_jobs
from rtsearch.report.traces import recording, rendering
from rtsearch.report.traces.optimal_path import find_optimal_path

CONCAVE_MAP = ["........", ".#####..", ".....#..", ".....#..", ".#####..", "........"]


@pytest.fixture
def concave_problems():
    free = np.array([[cell == "." for cell in row] for row in CONCAVE_MAP])
    return rtsearch.load_problems(free, problems=[(0, 0, 1, 0), (2, 2, 7, 3)])


def read_trace(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def has_colour(path, colour):
    pixels = np.asarray(Image.open(path).convert("RGB"), int)
    return (np.abs(pixels - 255 * np.array(to_rgb(colour))).max(axis=2) <= 1).sum() > 200


@pytest.mark.parametrize("algorithm", ["LRTA*", "RTAA*(3)"])
def test_trace_has_legal_moves_and_matches_evaluated_cost(concave_problems, tmp_path, algorithm):
    rtsearch.show(algorithm, concave_problems, tmp_path / "trace.csv", seed=5)
    rows = read_trace(tmp_path / "trace.csv")
    cells = np.array([(int(row["x"]), int(row["y"])) for row in rows])
    steps = np.diff(cells, axis=0)
    assert cells[[0, -1]].tolist() == [[2, 2], [7, 3]]
    assert all(CONCAVE_MAP[y][x] == "." for x, y in cells) and (np.abs(steps).max(axis=1) == 1).all()
    assert [float(row["cost"]) for row in rows[1:]] == pytest.approx(np.hypot(*steps.T).cumsum())
    assert float(rows[-1]["cost"]) == rtsearch.evaluate(algorithm, concave_problems, seed=5)[0].outcomes["cost"][1]


@pytest.mark.parametrize("moves", ["octile", "octile-cut", "cardinal"])
def test_the_optimal_path_has_the_optimal_cost(moves):
    problems = rtsearch.load_problems("obstacles(size=30,density=0.3,count=5)", moves=moves)
    for job, index, optimal in zip(
        build_jobs(problems, Limits(), 0), problems.map_index, problems.optimal, strict=True
    ):
        grid = problems.maps[index].domain
        path = find_optimal_path(grid, job, optimal)
        assert (path[0], path[-1]) == (job["start"], job["goal"]) and grid.contains(path).all()
        assert np.hypot(*np.diff(grid.coordinates(path))).sum() == pytest.approx(optimal)


@pytest.mark.parametrize(("algorithm", "expects_removed_cells"), [("LRTA*", False), ("daLRTA*+E", True)])
def test_removed_cells_are_rendered(concave_problems, tmp_path, algorithm, expects_removed_cells):
    rtsearch.show(algorithm, concave_problems, tmp_path / "run.png", heat="h")
    assert has_colour(tmp_path / "run.png", rendering.REMOVED_COLOUR) == expects_removed_cells


def test_image_shows_literal_map_name_and_unsolved_runs(cli, tmp_path):
    map = tmp_path / "<b>&_% $x^$.map"
    map.write_text("type octile\nheight 6\nwidth 8\nmap\n" + "\n".join(CONCAVE_MAP).replace("#", "@"))
    cli("show", "LRTA", "RTA", "--problems", str(map), "--max-moves", "2", "--out", str(tmp_path / "run.svg"))
    text = " ".join(ET.parse(tmp_path / "run.svg").getroot().itertext())
    assert map.name in text and "an optimal path" in text
    assert text.count("not solved (max moves)") == 2


def test_traffic_animation_has_one_frame_per_tick(tmp_path):
    traffic = rtsearch.load_problems("traffic(size=8,density=0.2,count=1)")
    (row,) = rtsearch.show("LSS-LRTA*(20)", traffic, tmp_path / "run.gif")
    assert Image.open(tmp_path / "run.gif").n_frames == row["moves"] + 1


@pytest.mark.parametrize("source", ["racetrack(count=1)", "roads(count=1)"])
def test_non_grid_domains_are_rendered(tmp_path, source):
    rtsearch.show("LSS-LRTA*(20)", rtsearch.load_problems(source), tmp_path / "run.svg")
    assert "an optimal path" in (tmp_path / "run.svg").read_text()


def test_tiles_support_csv_trace_but_not_image(tmp_path):
    puzzle = rtsearch.load_problems("tiles(size=3,count=1)")
    with pytest.raises(rtsearch.InputError, match="no coordinates"):
        rtsearch.show("LRTA*", puzzle, tmp_path / "run.png")
    rtsearch.show("LRTA*", puzzle, tmp_path / "run.csv")
    assert int(read_trace(tmp_path / "run.csv")[-1]["state"]) == puzzle.goal[0]


@pytest.mark.parametrize(
    ("name", "options", "expected_message"),
    [
        ("room.map", {}, "must end in"),
        ("absent/run.png", {}, "does not exist"),
        ("run.png", {"problem": 2}, "from 0 to 1"),
        ("run.png", {"heat": "visit"}, "did you mean 'visits'"),
        ("run.gif", {"frames": 0}, "frames"),
        ("run.gif", {"heat": "h"}, "still image"),
    ],
)
def test_invalid_options_raise_and_write_no_file(concave_problems, tmp_path, name, options, expected_message):
    with pytest.raises(rtsearch.InputError, match=expected_message):
        rtsearch.show("LRTA*", concave_problems, tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


def test_recording_summaries_are_independent_of_the_chunk_length(monkeypatch):
    monkeypatch.setattr(recording, "CHUNK_LENGTH", 7)
    states = np.cumsum(np.random.default_rng(0).choice([-2, -1, 1, 2], 200)).tolist()
    moves = recording.Recording(io.BytesIO())
    moves.append(np.array(list(zip(states, range(200), strict=True)), TRACE_ENTRY))
    distinct, counts, last_indices = moves.visits
    assert dict(zip(distinct, counts, strict=True)) == {state: states[:-1].count(state) for state in states}
    assert dict(zip(distinct, last_indices, strict=True)) == {state: index for index, state in enumerate(states)}
    edges, route = moves.find_paths()
    expected_edges = set(map(frozenset, pairwise(states)))
    assert set(map(frozenset, edges.T)) == expected_edges >= set(map(frozenset, pairwise(route)))
    assert (route[0], route[-1]) == (states[0], states[-1]) and len(set(route)) == len(route)


def test_graph_shows_its_costs_with_y_downwards(tmp_path):
    graph = blocks.Graph([[0, 17.5, 0], [17.5, 0, 23.5], [0, 23.5, 0]], points=[(0, 0), (1, 5), (2, 9)])
    rtsearch.show("LSS-LRTA*(20)", rtsearch.load_problems(graph, problems=[(0, 2)]), tmp_path / "run.svg")
    texts = {text.text: text for text in ET.parse(tmp_path / "run.svg").iter("{http://www.w3.org/2000/svg}text")}
    assert "edge cost" in texts and float(texts["17.5"].get("y")) < float(texts["23.5"].get("y"))
