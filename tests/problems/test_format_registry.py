"""Format detection, and extension of the format registry."""

import numpy as np
import pytest

from blocks import Grid, Instance
from rtsearch import InputError, load_problems
from rtsearch.problems.formats import registry
from rtsearch.problems.formats.registry import GRID, ContentType, ReadableFormat, register_format

MAP = "type octile\nheight 2\nwidth 3\nmap\n...\n.@.\n"
MATRIX = "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 1.5\n3 2 2.5\n"


@pytest.fixture(autouse=True)
def restore_formats(monkeypatch, tmp_path):
    monkeypatch.setattr(registry, "_formats", {entry.name: entry for entry in registry.list_formats()})
    monkeypatch.chdir(tmp_path)


def read_bitmap(file, moves):
    with file.open_text() as stream:
        return Grid(np.array([[symbol == "1" for symbol in row] for row in stream.read().split()]), moves)


def test_registered_grid_format_works_as_path_and_as_generator_argument(tmp_path):
    register_format(ReadableFormat(name="bitmap", suffixes=(".bits",), content_type=GRID, read=read_bitmap))
    (tmp_path / "a.BITS").write_text("111\n101\n")
    (tmp_path / "a.map").write_text(MAP)
    for template in ("{}", "racetrack(map={},count=2)"):
        actual, expected = (load_problems(template.format(name), moves="cardinal") for name in ("a.BITS", "a.map"))
        assert actual.fingerprint == expected.fingerprint and actual.maps[0].name == "a.BITS"


def test_registered_format_can_supply_problems(tmp_path):
    def read_instance(file, moves):
        grid = read_bitmap(file, moves)
        return Instance(file.name, grid, [grid.state(0, 1)], [grid.state(2, 1)])

    content_type = ContentType("an instance")
    register_format(ReadableFormat(name="bitmap", signature=rb"[01]+\s", content_type=content_type, read=read_instance))
    (tmp_path / "level").write_text("111\n101\n")
    assert load_problems("level").optimal.tolist() == [4]


@pytest.mark.parametrize(("text", "name", "other_name"), [(MAP, "a.map", "a.mtx"), (MATRIX, "a.mtx", "a.txt")])
def test_signature_takes_precedence_over_suffix(tmp_path, text, name, other_name):
    (tmp_path / name).write_text(text)
    (tmp_path / other_name).write_text("\ufeff" + text, "utf-8")
    assert load_problems(other_name).fingerprint == load_problems(name).fingerprint


def test_map_patterns_apply_to_single_files(tmp_path):
    (tmp_path / "a.map").write_text(MAP)
    (tmp_path / "b.mtx").write_text(MATRIX)
    for pattern, expected in (("a", "a.map"), ("*.mtx", "b.mtx")):
        assert [map_.name for map_ in load_problems(["a.map", "b.mtx"], maps=pattern).maps] == [expected]


@pytest.mark.parametrize(
    ("name", "text", "source", "message"),
    [
        ("a.pqq", "3\n\n2 1 3\n\n1 2 3\n", "a.pqq", "the pancake puzzle format is not supported"),
        ("a.scen", "version 2\nheight 8\nwidth 13\n", "a.scen", "the GPPC dynamic scenario format is not supported"),
        ("a.scen", "version 2\nheight 8\nwidth 13\n", ".", "the GPPC dynamic scenario format is not supported"),
        ("a.map", MAP, "graph(file=a.map)", r"expected a graph \(.*\.npz.*\), got the MovingAI map format"),
        ("a.txt", "1 2", "racetrack(map=a.txt)", "not a MovingAI map"),
        ("a", "2\n2\n@#\n_*", "a", "the Searkt traffic format is not supported"),
        ("a.vw", "2\n2\n@$\n_*", "a.vw", "the Searkt traffic format"),
        ("a.mat", "MATLAB 7.3 MAT-file", "a.mat", "the MATLAB 7.3 .* format is not supported"),
        ("a.xlsx", "PK", "graph(file=a.xlsx)", "the spreadsheet workbook format is not supported"),
        ("a.mtx", MATRIX, "racetrack(map=a.mtx)", "expected a grid .* got the Matrix Market format"),
        ("a.npz", "text", "a.npz", "cannot be read as a sparse matrix"),
    ],
)
def test_error_names_file_and_format(tmp_path, name, text, source, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=f"{name}(, line 1)?: {message}"):
        load_problems(source)


def test_duplicate_format_name_is_rejected():
    with pytest.raises(ValueError, match="'MATLAB' is already registered"):
        register_format(ReadableFormat(name="MATLAB", content_type=GRID, read=read_bitmap))
