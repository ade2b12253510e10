"""MovingAI maps and scenarios: syntax variants, directory layouts, archives and errors."""

import zipfile

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rtsearch import InputError, load_problems
from rtsearch.problems import limits
from rtsearch.problems.formats import movingai_reader
from rtsearch.problems.sources import file_tree

ROWS = ["......", ".@@T..", "..S@WW", "G..@O."]
MAP = "type octile\nheight 4\nwidth 6\nmap\n" + "\n".join(ROWS) + "\n"
OTHER_MAP = MAP.replace(".@@T..", "......")
SMALL_MAP = "type octile\nheight 1\nwidth 2\nmap\n..\n"
ENDPOINTS = [[0, 0, 5, 1], [2, 3, 4, 1]]


def format_scenario(name="hall.map", endpoints=ENDPOINTS, size=(6, 4)):
    return "version 1\n" + "".join("\t".join(map(str, [0, name, *size, *row, 1.5])) + "\n" for row in endpoints)


SCENARIO = format_scenario()


def write_files(directory, contents):
    for name, content in contents.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return directory


def write_archive(path, contents):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return path


def assert_expected_problems(problems):
    assert problems.coordinates().tolist() == ENDPOINTS
    assert problems.maps[0].domain.free.tolist() == [[cell in ".GS" for cell in row] for row in ROWS]
    assert problems.optimal.tolist() == [np.sqrt(2) + 4, np.sqrt(2) + 8]


def get_load_error(source, **options):
    with pytest.raises(InputError) as error_info:
        load_problems(source, **options)
    return str(error_info.value)


@pytest.mark.parametrize("text", ["", "\ufeff\r\n", "version 1\n"])
def test_empty_scenario_is_not_replaced_by_random_problems(tmp_path, text):
    contents = {"hall.map": MAP, "hall.map.scen": text}
    for source in (write_files(tmp_path / "set", contents), write_archive(tmp_path / "set.zip", contents)):
        assert "hall.map.scen: the scenario contains no problems" in get_load_error(source)


@pytest.mark.parametrize(
    "transform",
    [
        str,
        str.lower,
        lambda text: "\ufeff" + text.replace("\n", "\r\n").rstrip(),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", " \t\n\n"),
        lambda text: text.replace("\t", "   ").replace("version 1", "Version 1.0").replace("type oct", "TYPE  Oct"),
        lambda text: text.replace("version 1\n", "").replace("height 4\nwidth 6", "width 6\nheight 4"),
        lambda text: text.replace("1.5", "1,5").replace("hall.map", "maps\\game\\hall.map"),
        lambda text: text.replace("1.5\n", "1.5\nversion 1\n"),
    ],
)
def test_syntax_variants_give_the_same_problems(tmp_path, transform):
    write_files(tmp_path, {"hall.map": transform(MAP), "a.scen": transform(SCENARIO)})
    assert_expected_problems(load_problems(tmp_path / "a.scen"))
    assert_expected_problems(load_problems(tmp_path))


LAYOUTS = {
    "spaces and accents": {"é d/grand hall 2.map": MAP, "é d/a.scen": format_scenario("grand hall 2.map")},
    "same name, different size": {"hall.map": MAP, "x/hall.map": SMALL_MAP, "a.scen": format_scenario("x/hall.map")},
    "same name in the scenario's directory": {
        "hall.map": SMALL_MAP,
        "x/hall.map": MAP,
        "a.scen": format_scenario("x/hall.map"),
    },
    "identical copies": {"hall.map": MAP, "x/hall.map": MAP, "a.scen": format_scenario("x/hall.map")},
    "sibling directories": {"maps/hall.map": MAP, "scenarios/a.scen": SCENARIO},
    "hog2": {
        "maps/g/hall.map": MAP,
        "maps/h/hall.map": OTHER_MAP,
        "scenarios/g/a.scen": format_scenario("maps/g/hall.map"),
    },
    "macOS metadata files": {"hall.map": MAP, "a.scen": SCENARIO, "._hall.map": "\0", "__MACOSX/a.scen": "\0"},
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_map_is_resolved_in_each_layout(tmp_path, layout):
    directory = write_files(tmp_path / "set", layout)
    assert_expected_problems(load_problems(directory / next(name for name in layout if name.endswith("a.scen"))))
    assert_expected_problems(load_problems(directory)[:2])
    assert_expected_problems(load_problems(write_archive(tmp_path / "flat.zip", layout))[:2])
    assert_expected_problems(
        load_problems(write_archive(tmp_path / "deep.zip", {f"in/{name}": text for name, text in layout.items()}))[:2]
    )


def test_scenario_archive_uses_its_paired_map_archive(tmp_path):
    for name, text in (("a", MAP), ("b", OTHER_MAP)):
        write_archive(tmp_path / f"{name}-map.zip", {"hall.map": text})
        write_archive(tmp_path / f"{name}-scen.zip", {"hall.map.scen": format_scenario("maps/x/hall.map")})
    assert_expected_problems(load_problems(tmp_path / "a-scen.zip"))
    combined = load_problems(tmp_path)
    assert_expected_problems(combined[:2])
    assert combined.maps[1].domain.free[1].all()


def test_same_name_map_is_unreferenced_unless_it_is_a_candidate(tmp_path):
    write_files(tmp_path, LAYOUTS["same name, different size"])
    assert_expected_problems(load_problems(tmp_path))
    assert len(load_problems(write_files(tmp_path, {"y/hall.map": OTHER_MAP}), per_map=5)) == 2 + 5


def test_ambiguous_map_reference_is_rejected(tmp_path):
    write_files(tmp_path, {"hall.map": MAP, "x/hall.map": OTHER_MAP, "a.scen": format_scenario("x/hall.map")})
    assert "which differ" in get_load_error(tmp_path / "a.scen")


def test_scenario_with_several_maps_preserves_row_order(tmp_path):
    text = (
        format_scenario(endpoints=ENDPOINTS[:1])
        + format_scenario("b.map", [[1, 0, 0, 0]], (2, 1))
        + format_scenario(endpoints=ENDPOINTS[1:])
    )
    problems = load_problems(write_files(tmp_path, {"hall.map": MAP, "b.map": SMALL_MAP, "a.scen": text}))
    assert [problems.maps[index].name for index in problems.map_index] == ["hall.map", "b.map", "hall.map"]
    assert_expected_problems(load_problems(tmp_path, maps="h*l"))
    assert "'nope*'" in get_load_error(tmp_path, maps="nope*")


def test_invalid_rows_are_counted_by_cause(tmp_path):
    endpoints = [*ENDPOINTS, [0, 0, 0, 0], [1, 1, 0, 0], [0, 0, 4, 2], [0, 0, 5, 3], [5, 3, 0, 0]]
    archive = write_archive(tmp_path / "a.zip", {"hall.map": MAP, "a.scen": format_scenario(endpoints=endpoints)})
    for problems in (load_problems(archive), load_problems(archive)):  # the second comes from the cache
        assert_expected_problems(problems)
        assert problems.skipped == {"start is goal": 1, "start blocked": 1, "goal blocked": 1, "goal unreachable": 2}


def test_only_maps_without_a_scenario_get_random_problems(tmp_path):
    write_files(tmp_path, {"hall.map": MAP, "a.scen": SCENARIO, "open.map": OTHER_MAP, "tiny.map": SMALL_MAP})
    problems = load_problems(tmp_path, per_map=7)
    assert {map_.name: len(indices) for map_, indices in problems.by_map()} == {
        "hall.map": 2,
        "open.map": 7,
        "tiny.map": 2,
    }
    assert problems.skipped == {"map has no more problems": 5}
    assert problems[2:9].fingerprint == load_problems(tmp_path / "open.map", per_map=7).fingerprint


@pytest.mark.parametrize(
    ("map_", "scen", "message"),
    [
        (MAP.replace(".@@T..", ".@@T."), SCENARIO, "hall.map, line 6: the row has 5 cells, but the width is 6"),
        (MAP.replace("@T", "@é"), SCENARIO, "hall.map, line 6, column 4: unknown terrain 'é'"),
        (MAP + "......\n", SCENARIO, "line 9: more rows than the height"),
        (MAP.removesuffix("G..@O.\n"), SCENARIO, "ends after 3 rows"),
        (MAP.replace("4", "2000000000"), SCENARIO, "line 2: the height is 2000000000; the size limit is 16384"),
        (MAP.replace("4", "0"), SCENARIO, "line 2: the height must be a positive"),
        (MAP.replace("octile", "hex"), SCENARIO, "type 'hex'"),
        ("level 1\n....", SCENARIO, "not a MovingAI map"),
        ("", SCENARIO, "not a MovingAI map"),
        (MAP.encode("utf-16"), SCENARIO, "save it as UTF-8"),
        (MAP, format_scenario(size=(4, 6)), "a.scen, line 2: the scenario declares a map size of 4×6, but"),
        (MAP, SCENARIO + format_scenario(size=(6, 5)), "a.scen, line 5: the scenario declares a map size of 6×5"),
        (MAP, format_scenario("gone.map"), "cannot find the map 'gone.map'; tried"),
        (
            MAP,
            SCENARIO + "\n" + format_scenario(endpoints=[[0, 0, 6, 0]]),
            "line 6: the goal (6, 0) is outside the 6×4 map",
        ),
        (MAP, format_scenario(endpoints=[[0, -1, 1, 0]]), "line 2: the start (0, -1) is outside"),
        (MAP, format_scenario(endpoints=[[0, 2**32, 1, 0]]), "line 2: not a problem"),
        (MAP, SCENARIO + "0\thall.map\t6\t4\t0\t0\t1", "a.scen, line 4: not a problem"),
        (MAP, format_scenario(endpoints=[[0, 0, 0, 0]]), "no usable problems; start is goal: 1"),
        (MAP, "version 1\n", "the scenario contains no problems"),
    ],
)
def test_invalid_file_error_names_location_and_cause(tmp_path, map_, scen, message):
    assert message in get_load_error(write_files(tmp_path, {"hall.map": map_, "a.scen": scen}) / "a.scen")


def test_lines_are_counted_across_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr(movingai_reader, "READ_CHUNK_SIZE", 30)
    write_files(tmp_path, {"hall.map": MAP, "a.scen": format_scenario(endpoints=ENDPOINTS * 20) + "\n\n"})
    assert load_problems(tmp_path).coordinates().tolist() == ENDPOINTS * 20
    write_files(tmp_path, {"a.scen": format_scenario(endpoints=ENDPOINTS * 20) + "\n\nstray"})
    assert "line 44:" in get_load_error(tmp_path)


def test_size_limits_are_enforced(tmp_path, monkeypatch):
    archive = write_archive(tmp_path / "a.zip", {"hall.map": MAP, "a.scen": format_scenario(endpoints=ENDPOINTS * 7)})
    for module, limit in (
        (file_tree, "MAX_UNPACKED_BYTES"),
        (file_tree, "MAX_ARCHIVE_FILES"),
        (movingai_reader, "MAX_PROBLEMS"),
    ):
        with monkeypatch.context() as patch:
            patch.setattr(module, limit, 1)
            assert "the limit is" in get_load_error(archive)
    assert "the limit is" in get_load_error(archive, per_map=limits.MAX_PROBLEMS + 1)


@pytest.mark.parametrize("name", ["../hall.map", "/hall.map", "a\\..\\..\\hall.map"])
def test_archive_with_path_traversal_is_rejected(tmp_path, name):
    assert "points outside" in get_load_error(write_archive(tmp_path / "a.zip", {name: MAP}))


def test_modified_archive_invalidates_snapshot(tmp_path):
    assert_expected_problems(load_problems(write_archive(tmp_path / "a.zip", {"hall.map": MAP, "a.scen": SCENARIO})))
    assert (
        load_problems(write_archive(tmp_path / "a.zip", {"hall.map": OTHER_MAP, "a.scen": SCENARIO}))
        .maps[0]
        .domain.free[1]
        .all()
    )


@st.composite
def corrupt_bytes(draw, original):
    fragments = st.sampled_from([b"\n", b"\t", b" ", b"-", b"9", b"0" * 5000, b"@", b".", b"/", b"../", b"\0", b"\xff"])
    for _ in range(draw(st.integers(0, 3))):
        offset = draw(st.integers(0, len(original)))
        replacement = draw(fragments | st.binary(max_size=3) | st.text(max_size=3).map(str.encode))
        original = original[:offset] + replacement + original[offset + draw(st.integers(0, 4)) :]
    return original


def assert_valid_or_rejected(source):
    try:
        problems = load_problems(source)
    except InputError:
        return
    for map_, indices in problems.by_map():
        assert map_.domain.contains(np.concatenate([problems.start[indices], problems.goal[indices]])).all()
    assert (np.isfinite(problems.optimal) & (problems.optimal >= 1)).all()


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.tuples(corrupt_bytes(MAP.encode()), st.just(SCENARIO))
    | st.tuples(st.just(MAP), corrupt_bytes(SCENARIO.encode()))
)
def test_any_text_gives_valid_problems_or_input_error(tmp_path, texts):
    write_files(tmp_path, {"hall.map": texts[0], "a.scen": texts[1]})
    assert_valid_or_rejected(tmp_path / "a.scen")
    assert_valid_or_rejected(tmp_path / "hall.map")


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_any_archive_gives_valid_problems_or_input_error(tmp_path, data):
    archive_bytes = write_archive(
        tmp_path / "a.zip", {zipfile.ZipInfo("hall.map"): MAP, zipfile.ZipInfo("a.scen"): SCENARIO}
    ).read_bytes()
    assert_valid_or_rejected(write_files(tmp_path, {"a.zip": data.draw(corrupt_bytes(archive_bytes))}) / "a.zip")


@pytest.mark.parametrize(
    "variant", ["clean", "windows", "typed", "no-version", "decimal-comma", "namesake", "unusable-rows"]
)
def test_reference_syntax_variants(shared_directory, variant):
    problems = load_problems(shared_directory / "odd-files/small" / variant / "room.map.scen")
    assert problems.optimal == pytest.approx([14.414214, 23.656854, 6.242641])
    assert sum(problems.skipped.values()) == (4 if variant == "unusable-rows" else 0)


def test_published_lengths_are_reproduced(shared_directory):
    path = shared_directory / "odd-files/published/Berlin_0_256.map.scen"
    assert load_problems(path).optimal == pytest.approx(np.loadtxt(path, skiprows=1, usecols=8), abs=1e-5)


@pytest.mark.parametrize(("moves", "count"), [("octile-cut", 493_298), ("octile", 493_297)])
def test_benchmark_sets_have_published_problem_counts(shared_directory, moves, count):
    problems = load_problems(["bg512", "dao", "sc1", "wc3maps512"], moves=moves, base=shared_directory / "movingai")
    assert (len(problems), len(problems.maps), len(problems) + sum(problems.skipped.values())) == (count, 342, 495_956)
