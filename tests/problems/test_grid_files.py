"""Readers of images, ROS maps, Tiled maps, matrices, Searkt's grids, and the variants of MovingAI files."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from rtsearch import InputError, load_problems
from support.sample_files import (
    COMPRESSORS,
    ROS_YAML,
    encode_image,
    encode_npy,
    encode_tiles,
    format_movingai_map,
    format_tmj,
    format_tmx,
    write_file,
)

FREE = np.random.default_rng(0).random((6, 10)) > 0.25
GREY = FREE.astype(np.uint8) * 255
WALLS = np.where(FREE, 0, 0x80000002)  # with a flip flag
LAYERS = {"floor": np.ones_like(WALLS), "walls": WALLS}
MAP = format_movingai_map(["E..", ".@S"])


@pytest.fixture(autouse=True)
def change_directory(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def load_free_cells(source):
    return load_problems(source).maps[0].domain.free


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *((f"{mode}.png", encode_image(GREY, mode=mode)) for mode in ("1", "L", "P", "RGB", "RGBA")),
        *((f"a.{suffix}", encode_image(GREY, suffix)) for suffix in ("bmp", "gif", "ppm", "tiff", "jpeg")),
        ("no-suffix", encode_image(GREY)),
        ("dark.png", encode_image(GREY // 50)),
        ("16-bit.png", encode_image(GREY.astype(np.uint16))),
        ("transparent.png", encode_image(np.dstack([0 * GREY, ~GREY]))),
        ("a.json", json.dumps(FREE.tolist())),
        ("a.npy", encode_npy(FREE)),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_image_and_matrix_files_give_the_same_cells(name, content):
    assert np.array_equal(load_free_cells(write_file(Path(name), content)), FREE)


def test_green_and_red_pixels_are_the_problem_unless_problems_are_given():
    pixels = np.full((2, 5, 3), 255, np.uint8)
    pixels[1, 4], pixels[0, 1] = (34, 177, 76), (255, 0, 0)
    path = write_file(Path("a.png"), encode_image(pixels))
    assert load_problems(path).coordinates().tolist() == [[4, 1, 1, 0]]
    assert load_problems(path, problems=[(0, 0, 2, 0)]).coordinates().tolist() == [[0, 0, 2, 0]]


def test_nested_list_must_be_boolean():
    assert np.array_equal(load_free_cells(FREE.tolist()), FREE)
    assert len(load_problems([FREE.tolist(), ~FREE]).maps) == 2
    for source in (GREY, GREY.tolist(), write_file(Path("a.json"), json.dumps(GREY.tolist()))):
        with pytest.raises(InputError, match=r"matrix == 0.*matrix > 0"):
            load_problems(source)
    with pytest.raises(InputError, match="same length"):
        load_problems([[True, True], [True]])


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", "", [0, 0, 0, 0, 1, 1]),
        ("0.196", "0.25", [0, 0, 0, 1, 1, 1]),
        ("negate: 0", "negate: true", [1, 1, 0, 0, 0, 0]),
        ("negate: 0", "mode: raw", [1, 1, 0, 0, 0, 0]),
    ],
)
def test_ros_map_applies_its_thresholds(old, new, expected):
    write_file(Path("maps/a.pgm"), encode_image(np.array([[0, 10, 100, 205, 254, 255]], np.uint8), "ppm"))
    path = write_file(Path("maps/a.yaml"), ROS_YAML.format("./a.pgm").replace(old, new))
    assert load_free_cells(path).tolist() == [expected]


@pytest.mark.parametrize(
    ("name", "text"),
    [*(("a.tmx", format_tmx(LAYERS, encoding)) for encoding in ("csv", *COMPRESSORS)), ("a.tmj", format_tmj(LAYERS))],
    ids=range(6),
)
def test_tiled_encodings_give_the_same_cells(name, text):
    write_file(Path(name), text)
    for argument in ("blocked_layer=walls", "blocked_tiles=9 2-3"):
        assert np.array_equal(load_free_cells(f"tiled_map(file={name},{argument})"), FREE)
    with pytest.raises(InputError, match="did you mean 'walls'"):
        load_problems(f"tiled_map(file={name},blocked_layer=wall)")
    with pytest.raises(InputError, match=r"blocked_layer=NAME.*'floor', 'walls'"):
        load_problems(name)


def test_infinite_tiled_map_with_groups_is_assembled_from_chunks():
    chunks = "".join(
        f'<chunk x="{x - 5}" y="-6" width="5" height="6">{encode_tiles(WALLS[:, x : x + 5], "csv")}</chunk>'
        for x in (0, 5)
    )
    layers = f'<layer name="a"><data encoding="csv">{chunks}</data></layer><layer><data encoding="csv"/></layer>'
    text = f'<map width="1" height="1"><group name="solid">{layers}</group><objectgroup name="items"/></map>'
    write_file(Path("a.tmx"), text)
    assert np.array_equal(load_free_cells("tiled_map(file=a.tmx,blocked_layer=solid)"), FREE)
    with pytest.raises(InputError, match="must be a tile layer"):
        load_problems("tiled_map(file=a.tmx,blocked_layer=items)")
    write_file(Path("a.tmx"), text.replace("<map", '<map orientation="hexagonal"'))
    with pytest.raises(InputError, match="hexagonal"):
        load_problems("tiled_map(file=a.tmx,blocked_layer=solid)")


def test_vacuum_world_file_defines_its_problem():
    problems = load_problems(write_file(Path("a.vw"), "3\r\n2\r\n@#*\r\n___\r\n0_0_2_0\r\n"), moves="cardinal")
    assert problems.coordinates().tolist() == [[0, 0, 2, 0]] and problems.optimal.tolist() == [4]
    with pytest.raises(InputError, match="several dirty cells"):
        load_problems(write_file(Path("a.vw"), "3\n1\n@**"))


def test_racetrack_has_a_problem_per_start_and_ends_at_any_finish_cell():
    write_file(Path("a.track"), "9\n2\n*#@_____*\n##_____@#\n")  # the first finish cell is unreachable
    assert load_problems("a.track").optimal.tolist() == [3, 2]
    problems = load_problems("racetrack(map=a.track,speed=1)")
    assert problems.optimal.tolist() == [6, 2] and np.isfinite(problems.fresh(3).optimal).all()


@pytest.mark.parametrize("is_zipped", [False, True])
def test_directory_without_movingai_files_gives_its_other_maps(is_zipped):
    def list_map_names():
        source = shutil.make_archive("levels", "zip", "levels") if is_zipped else "levels"
        return [map_.name for map_ in load_problems(source).maps]

    write_file(Path("levels/a.png"), encode_image(GREY))
    write_file(Path("levels/b.yaml"), ROS_YAML.format("images/b.pgm"))
    write_file(Path("levels/images/b.pgm"), encode_image(GREY, "ppm"))
    write_file(Path("levels/c.gr"), "p sp 2 1\na 1 2 1\n")
    write_file(Path("levels/settings.yaml"), "rate: 10\n")
    assert list_map_names() == list_map_names() == ["a.png", "b.yaml", "c.gr"]
    write_file(Path("levels/d.map"), MAP)
    assert list_map_names() == ["d.map"]


def test_version_0_scenario_has_no_map_size():
    write_file(Path("maps/a.map"), MAP)
    path = write_file(Path("problems.txt"), "  0 maps/a.map  0 1  2 1  4.0\n  0 maps/a.map  0 0  2 0  2.0\n")
    assert load_problems(path).optimal.tolist() == [4, 2]
    with pytest.raises(InputError, match="line 3: not a problem"):
        load_problems(write_file(path, "version 1\n0 maps/a.map 3 2 0 1 2 1 4\n0 maps/a.map 0 1 2 1 4\n"))


@pytest.mark.parametrize("scenario", ["scenarios/wc512/a.scen", "scenarios/wc512/scen-even/a.scen"])
def test_hog2_layout_resolves_despite_a_namesake_of_another_type(scenario):
    write_file(Path("maps/wc/a.map"), MAP.replace("octile", "octile-corner"))
    write_file(Path("maps/wc512/a.map"), MAP)
    write_file(Path(scenario), "version 1\n0 maps/wc/a.map 3 2 0 1 2 1 4\n")
    assert load_problems(scenario).optimal.tolist() == load_problems(".").optimal.tolist() == [4]


def test_explicit_problems_require_one_map():
    assert load_problems("maze(size=5,count=1)", problems=[(1, 1, 3, 3)]).coordinates().tolist() == [[1, 1, 3, 3]]
    with pytest.raises(InputError, match="1 map, got 2"):
        load_problems("maze(size=9,count=2)", problems=[(1, 1, 3, 3)])
