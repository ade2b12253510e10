"""Readers of adjacency matrices, coordinates and tile boards."""

import gzip

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import io, sparse

from blocks import InputError
from rtsearch import load_problems
from rtsearch.problems.sources import builtin as sources

MATRIX = "%%MatrixMarket matrix coordinate real symmetric\n% a path\n3 3 2\n2 1 1.5\n3 2 2.5\n"
BOARDS = "1 0 2 3 4 5 6 7 8\n1 2 0 3 4 5 6 7 8\n"


def write_file(path, text):
    path.write_bytes(text.encode())
    return path


def read_graph(path, coordinates=None):
    return next(sources.graph(path, coordinates, count=1)).domain


def read_boards(path, **options):
    return next(sources.tiles(file=path, **options))


def test_every_format_gives_the_same_distances(tmp_path):
    matrix = io.mmread(write_file(tmp_path / "a.mtx", MATRIX), spmatrix=False)
    write_file(tmp_path / "WINDOWS.MTX", "\ufeff" + MATRIX.replace("\n", "\r\n").rstrip())
    (tmp_path / "a.mtx.gz").write_bytes(gzip.compress(MATRIX.encode()))
    sparse.save_npz(tmp_path / "a.npz", matrix.tocsr())
    io.savemat(tmp_path / "a.mat", {"roads": matrix})
    io.savemat(tmp_path / "suite.mat", {"Problem": {"name": "a/b", "A": matrix}}, do_compression=True)
    write_file(tmp_path / "double.mtx", MATRIX.replace("real", "double"))
    write_file(tmp_path / "a.gr", "c a path\np sp 3 5\na 1 2 9\na 1 2 1.5\nc note\na 2 3 2.5\na 3 2 2.5\na 1 1 0\n")
    write_file(tmp_path / "a.csv", "0,1,1.5\n1,2,2.5\n")
    write_file(tmp_path / "pandas.csv", ",u,v,lanes,length (m)\n0,0.0,1.0,2,1.5\n1,1.0,2.0,2,2.5\n")
    write_file(tmp_path / "titled.csv", "Roads\n\nCost;From;To\n1,5;a b;c\n2,5;c;d\n")
    write_file(tmp_path / "gephi.csv", "Source,Target,Type,Weight\n0,1,Undirected,1.5\n2,1,Undirected,2.5\n")
    write_file(tmp_path / "networkx.txt", "# edges\n0 1 {'weight': 1.5}\n1 2 {'weight': 2.5}\n")
    write_file(tmp_path / "osm.tsv", "9000000005\t9000000001\t1.5\n9000000001\t9000000003\t2.5\n")
    for path in tmp_path.iterdir():
        graph = read_graph(path)
        assert graph.optimal_costs(np.array([0, 2]), np.array([2, 1])).tolist() == [4, 2.5]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (MATRIX.replace("2.5", "-2.5"), "is negative"),
        (MATRIX.replace("2.5", "2,5"), "line 5"),
        (MATRIX.replace("real", "integer"), "line 4"),
        (MATRIX.replace("3 2 2.5", "4 2 2.5"), "out of bounds"),
        (MATRIX.replace("3 2 2.5\n", ""), "Truncated"),
        (MATRIX.replace("3 3 2", "3 3 99999999999"), "declares"),
        (MATRIX.replace("3 3 2", "2000000000 2000000000 2"), "limit"),
        ("1 2 3\n", "Matrix Market"),
    ],
)
def test_invalid_matrix_error_names_file_and_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"a.mtx.*{cause}"):
        read_graph(write_file(tmp_path / "a.mtx", text))


def test_ambiguous_matrix_requires_directed(tmp_path):
    path = write_file(tmp_path / "a.mtx", "%%MatrixMarket matrix coordinate real general\n3 3 3\n1 2 1\n2 3 5\n3 1 7\n")
    matrix = io.mmread(path, spmatrix=False)
    for source in (path, f"graph(file={path})", matrix):
        with pytest.raises(InputError, match=r"directed=true.*directed=false.*directed=False"):
            load_problems(source)
    for directed in (True, False):
        problems = load_problems(f"graph(file={path},directed={directed})")
        expected = sparse.csgraph.dijkstra(matrix, directed=directed)
        assert problems.optimal.tolist() == expected[problems.start, problems.goal].tolist()


@pytest.mark.parametrize("prefix", ["#", "# ", " ## ", "#7 ", "#a7: ", '"#7",', "#N/A,", "#DIV/0!;#REF!;"])
def test_data_row_that_starts_with_hash_is_rejected(tmp_path, prefix):
    boards = write_file(tmp_path / "boards.txt", f"{BOARDS}{prefix}3 1 2 0 4 5 6 7 8 # easy\n")
    with pytest.raises(InputError, match=r"boards.txt: line 3: .* starts with # but contains data"):
        read_boards(boards)
    coordinates = write_file(tmp_path / "a.csv", f"0,0\n{prefix}5,5\n1,0\n1,1\n")
    with pytest.raises(InputError, match=r"a.csv: line 2: .* starts with # but contains data"):
        read_graph(write_file(tmp_path / "a.mtx", MATRIX), coordinates)


@pytest.mark.parametrize("comment", ["#", "# 2024", "# 3 3", "#size 3 3", "# goal: 0 1 2 3 4 5 6 7 8", "# 8-puzzle, 2"])
def test_comment_with_numbers_is_skipped(tmp_path, comment):
    _, _, starts, _ = read_boards(write_file(tmp_path / "boards.txt", f"{comment}\n{BOARDS}"))
    assert len(starts) == 2


@pytest.mark.parametrize(
    "text",
    [
        "0,0\n1.5,0\n1.5,2\n",
        '\ufeff"X";"Y"\r\n0;0\r\n1.5;0\r\n\r\n1.5;2',
        "y x\n0 0\n0 1.5 # bend\n2 1.5\n",
        "0;0\n1,5;0\n1,5;2\n",
        "(0, 0)\n(1.5, 0)\n(1.5, 2)\n",
        "3 1.5 2\n1 0 0\n2 1.5 0\n",
        ",0,1\n0,0,0\n1,1.5,0\n2,1.5,2\n",
        ",x,y\n2,1.5,2\n0,0,0\n1,1.5,0\n",
        'Survey, 2024, 5\n\nname,lat,lon,Node ID\n"a, b",0,0,1\nc,2,1.5,3\nd,0,1.5,2\n',
        "sep=;\n;x (m);y (m);\n;0;0;\n;1,5;0;\n;1,5;2;\n;;;\n",
    ],
)
def test_text_coordinate_variants_are_parsed(tmp_path, text):
    graph = read_graph(write_file(tmp_path / "a.mtx", MATRIX), write_file(tmp_path / "a.csv", text))
    assert graph.points.tolist() == [[0, 0], [1.5, 0], [1.5, 2]]
    assert graph.heuristic(graph.data, 0, 2) == 2.5


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0;0\n1,5;0\n1.500;2\n", "line 2: the comma"),
        ('0,0\n"1,500",0\n1,2\n', "line 2: the comma"),
        ("id,x,y\n1,0,0\n1,1,1\n2,2,2\n", "line 3.*unique"),
        ("0,0,0\n1,1,1\n5,2,2\n", "node id '2'"),
        ("0,0\n1,0,7\n1,1\n", "line 2"),
        ("0,0\n1,0\n", "3 nodes"),
        ("0,0\nnan,0\n1,1\n", "line 2"),
    ],
)
def test_invalid_coordinates_are_rejected(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_graph(write_file(tmp_path / "a.mtx", MATRIX), write_file(tmp_path / "a.csv", text))


@pytest.mark.parametrize(
    "text",
    [
        BOARDS,
        "\ufeff# easy\r\n1  1,0,2,3,4,5,6,7,8\r\n\r\n2  1,2,0,3,4,5,6,7,8",
        "1 0 2\n3 4 5\n6 7 8\n\n1 2 0\n3 4 5\n6 7 8\n",
        "boards\n[1, 0, 2, 3, 4, 5, 6, 7, 8]\n(1, 2, 0, 3, 4, 5, 6, 7, 8)\n",
    ],
)
def test_board_layout_variants_are_parsed(tmp_path, text):
    (instance,) = sources.tiles(file=write_file(tmp_path / "boards.txt", text))
    assert instance.domain.optimal_costs(instance.starts, instance.goals).tolist() == [1, 2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (BOARDS + "0 2 1 3 4 5 6 7 8\n", "line 3: this board is unsolvable"),
        (BOARDS + "0 1 2 3 4 5 6 7 8\n", "line 3: this board is already the goal"),
        (BOARDS + "1 1 2 3 4 5 6 7 8\n", "line 3: a board has each"),
        (BOARDS + "1 0 2\n", "line 3: a board has each"),
        ("1 2 3 4 5 6 7 8 9 10 11 12 13 14 0 15\n", 'unsolvable.*blank="last"'),
        ("# nothing\n", "no boards"),
    ],
)
def test_invalid_board_error_names_line_and_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"boards.txt.*{cause}"):
        read_boards(write_file(tmp_path / "boards.txt", text))


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.booleans(), st.integers(0, 80), st.integers(0, 4), st.text("0123456789 -.,e%#\n\r\0é", max_size=5))
def test_corrupt_file_gives_valid_problems_or_input_error(tmp_path, is_graph, offset, deleted_count, inserted):
    text = MATRIX if is_graph else BOARDS
    path = write_file(
        tmp_path / "a.mtx", text[: offset % len(text)] + inserted + text[offset % len(text) + deleted_count :]
    )
    try:
        (instance,) = sources.graph(path, count=3) if is_graph else sources.tiles(file=path)
    except InputError as error:
        assert "a.mtx" in str(error)
    else:
        instance.domain.validate_problems(instance.starts, instance.goals)
        assert np.isfinite(instance.domain.optimal_costs(instance.starts, instance.goals)).all()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("traffic", {"size": 1}),
        ("traffic", {"density": 50}),
        ("traffic", {"count": 0}),
        ("traffic", {"size": 2048}),
        ("tiles", {"size": 5}),
        ("tiles", {"costs": "heavy"}),
        ("tiles", {"seed": -1}),
        ("racetrack", {"speed": 8}),
        ("racetrack", {"width": 40}),
        ("roads", {"nodes": 10**9}),
    ],
)
def test_out_of_range_argument_error_names_parameter(name, options):
    with pytest.raises(InputError, match=next(iter(options))):
        list(getattr(sources, name)(**options))


def test_coordinates_are_read_from_npy_and_matrix_market(tmp_path):
    points = np.array([[0, 0], [1.5, 0], [1.5, 2]])
    np.save(tmp_path / "points.npy", points)
    io.mmwrite(tmp_path / "points.mtx", points)
    for name in ("points.npy", "points.mtx"):
        graph = read_graph(write_file(tmp_path / "a.mtx", MATRIX), tmp_path / name)
        assert graph.points.tolist() == points.tolist()


def test_unsigned_integer_matrix_is_read(tmp_path):
    text = MATRIX.replace("real", "unsigned-integer").replace(".5", "")
    assert load_problems(write_file(tmp_path / "a.mtx", text), problems=[(0, 2)]).optimal.tolist() == [3]


def test_dimacs_graph_is_directed_and_uses_sibling_coordinates(tmp_path):
    path = write_file(tmp_path / "a.gr", "p sp 3 3\na 1 2 4\na 2 3 4\na 3 1 9\n")
    write_file(tmp_path / "a.co", "p aux sp co 3\nv 3 -2 0\nv 1 0 0\nv 2 -1 0\n")
    problems = load_problems(path, problems=[(0, 2), (2, 0)])
    assert problems.optimal.tolist() == [8, 9] and problems.coordinates()[0].tolist() == [0, 0, -2, 0]


def test_edge_list_ids_match_coordinates_and_interpretation_is_reported(tmp_path):
    path = write_file(tmp_path / "a.csv", "source,target\nb,a\na,c\n")
    graph = read_graph(path, write_file(tmp_path / "points.csv", "name,x,y\na,1,0\nz,9,9\nb,2,0\nc,3,0\n"))
    assert graph.points[:, 0].tolist() == [2, 1, 3]
    assert "first occur" in graph.notice and "two-way" in load_problems(path).notices[0]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.gr", "p sp 2 2\na 1 2 1\n", "declares 2 arcs, but the file has 1"),
        ("a.gr", "p sp 2 1\nc\na 1 2 1,5\n", "line 3"),
        ("a.gr", "p sp 2 1\na 0 1 1\n", "from 1 to 2, got 0"),
        ("a.gr", "p tw 2 1\n1 2\n", "p sp NODES ARCS"),
        ("a.gr", "p sp 99999999999 1\na 1 2 1\n", "limit"),
        ("a.csv", "0,1,2\n1,2\n", "line 2"),
        ("a.csv", "0,1,2\n1,2,-1\n", "line 2.*positive"),
        ("a.csv", "from,to,minutes,toll\n0,1,2,3\n", "'minutes', 'toll'"),
        ("a.csv", "1,1,1,1,1\n1,0,1,1,1\n", "cost_grid"),
    ],
)
def test_invalid_graph_file_error_names_cause(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        load_problems(write_file(tmp_path / name, text))


FIFTEEN_PUZZLES = ["1 2 0 3 4 5 6 7 8 9 10 11 12 13 14 15", "1 5 2 3 4 9 6 7 8 0 10 11 12 13 14 15"]


@pytest.mark.parametrize(
    ("template", "lengths"),
    [("{} 2\n{} 3\n", None), ("7 {} 2\n8 {} 3\n", None), ("{}\n{}\n", "2\n3\n"), ("7 {}\n8 {}\n", "8 3\n9 5\n7 2\n")],
)
def test_given_lengths_are_optimal_costs_and_are_reported(tmp_path, template, lengths):
    plain = load_problems(write_file(tmp_path / "plain.txt", "\n".join(FIFTEEN_PUZZLES)))
    assert np.isnan(plain.optimal).all() and not plain.notices
    path = write_file(tmp_path / "a.txt", template.format(*FIFTEEN_PUZZLES))
    argument = f",lengths={write_file(tmp_path / 'lengths.txt', lengths)}" if lengths else ""
    problems = load_problems(f"tiles(file={path}{argument})")
    assert problems.optimal.tolist() == [2, 3] and "were given" in problems.notices[0]
    assert np.isnan(load_problems(f"tiles(file={path}{argument},costs=tile)").optimal).all()


@pytest.mark.parametrize("length", [1, 4, 81, 3.5, "x"])
def test_impossible_length_is_rejected(tmp_path, length):
    with pytest.raises(InputError, match=r"line 2: .*Manhattan distance, 3"):
        read_boards(write_file(tmp_path / "a.txt", "{} 2\n{} {}\n".format(*FIFTEEN_PUZZLES, length)))


def format_position_list(side, start, goal):
    return "\n".join(
        map(str, [f"{side} {side}", "starting positions for each tile:", *start, "goal positions:", *goal])
    )


def test_position_list_requires_layout(tmp_path):
    for layout, numbers in (("board", [1, 2, 0]), ("positions", [2, 0, 1])):
        path = write_file(tmp_path / "a.st", format_position_list(3, [*numbers, *range(3, 9)], range(8)))
        _, tiles, starts, goals = read_boards(path, layout=layout)
        assert tiles.describe(starts[0]) == "1 2 0 3 4 5 6 7 8" and goals[0] == tiles.goal
    with pytest.raises(InputError, match=r"layout=positions.*layout=board"):
        load_problems(path)


@pytest.mark.parametrize(
    "text",
    [
        " ".join(map(str, range(25))),
        str(np.arange(25).reshape(5, 5))[1:-1],
        format_position_list(5, range(25), range(25)),
    ],
)
def test_24_puzzle_error_names_size(tmp_path, text):
    with pytest.raises(InputError, match=r"24-puzzle .* is not supported"):
        read_boards(write_file(tmp_path / "a.txt", text))
