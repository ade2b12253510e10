import getpass
import hashlib
import json
import platform
import zipfile

import numpy as np
import pytest

import blocks
import rtsearch
from rtsearch.archive import reproduction
from support.study_builders import build_small_study

PLUGIN = """
import numpy as np

from blocks import Grid, Instance, source


@source
def corridor(length: int = 9, moves: str = "octile"):
    grid = Grid(np.ones((1, length), bool), moves)
    yield Instance("corridor", grid, np.array([grid.state(0, 0)]), np.array([grid.state(length - 1, 0)]))
"""
STUDY = """
plugins = ["../private-code/sources.py"]
[problems]
from = ["{root}/private-data/scenarios/a.scen", "../private-data/more", "corridor(length=7)", "installed"]
per_map = 20
[space]
wc = [1, 3, 5]
[validation]
on = ["rest", "{root}/private-data/test.map"]
against = ["LRTA*"]
[labels]
"{root}/private-data/test.map" = "Test"
"""


def write_map(path, seed):
    free = np.random.default_rng(seed).random((12, 12)) > 0.25
    free[0] = True
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("type octile\nheight 12\nwidth 12\nmap\n" + "\n".join(map("".join, np.where(free, ".", "@"))))


@pytest.fixture
def archive(tmp_path, monkeypatch, cli):
    """The archive of a study whose files are in several directories. Those directories are then renamed."""
    monkeypatch.setattr(platform, "node", lambda: "private-host")
    monkeypatch.setattr(getpass, "getuser", lambda: "private-user")
    monkeypatch.setattr("rtsearch.problems.sources.benchmark_sets.get_data_directory", lambda: tmp_path / "home")
    write_map(tmp_path / "home/sets/installed/set.map", 9)
    root = tmp_path / "private-user"
    for seed, name in enumerate(["maps/a.map", "more/b.map", "test.map"]):
        write_map(root / "private-data" / name, seed)
    texts = {
        "private-data/scenarios/a.scen": "version 1\n0\ta.map\t12\t12\t0\t0\t11\t0\t11\n",
        "private-code/sources.py": PLUGIN,
        "private-study/shared.toml": STUDY.format(root=root.as_posix()),
    }
    for name, text in texts.items():
        (root / name).parent.mkdir()
        (root / name).write_text(text)
    study = root / "private-study/shared.toml"
    assert cli("run", study, "--db", root / "a.db").exit_code == 0
    assert cli("validate", study, "RTA*", "--db", root / "a.db").exit_code == 0
    assert cli("archive", study, "--db", root / "a.db", "--out", "a.zip").stderr.startswith("wrote")
    root.rename(tmp_path / "elsewhere")
    return tmp_path / "a.zip"


def read_members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_members(path, members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def test_archive_is_anonymous_and_reproduces_elsewhere(archive, cli, tmp_path):
    members = read_members(archive)
    for name, content in members.items():
        assert not any(word in name + content.decode() for word in ("private-", tmp_path.name, "set.map\n")), name
    assert {name for name in members if name.startswith(("plugins", "problems"))} == {
        *("plugins/1/sources.py", "problems/1/scenarios/a.scen", "problems/1/maps/a.map"),
        *("problems/2/b.map", "problems/1/test.map"),
    }
    assert list(json.loads(members["manifest.json"])["sets"]) == ["installed"]
    result = cli("reproduce", archive, "--out", "again")
    assert result.exit_code == 0 and "results/validation.csv" in result.stdout, result.output
    assert "running the archive's plugins" in result.stderr

    write_map(tmp_path / "home/sets/installed/set.map", 10)
    result = cli("reproduce", archive)
    assert result.exit_code == 1 and "set installed" in result.stdout


def test_changed_result_or_map_is_detected(archive, cli):
    original = read_members(archive)
    edits = {"results/trials.csv": (b"min(3*c+h)", b"min(4*c+h)"), "problems/2/b.map": (b"map\n.", b"map\n@")}
    for name, (old, new) in edits.items():
        members = original | {name: original[name].replace(old, new)}
        write_members(archive, members)
        assert [row["item"] for row in rtsearch.reproduce_study(archive).rows] == [name]
        hashes = (hashlib.sha256(version[name]).hexdigest().encode() for version in (original, members))
        write_members(archive, members | {"manifest.json": original["manifest.json"].replace(*hashes)})
        result = cli("reproduce", archive, "--format", "json")
        assert result.exit_code == 1 and not json.loads(result.stdout)[0]["same"]


def test_ancestor_time_limit_and_changed_validation_are_reproduced(tmp_path):
    db, validation = tmp_path / "a.db", {"on": ["rest"], "top": 2}
    build_small_study(db, "random", {"trials": 4}, name="parent").run()
    search = {"start_from": "parent", "time_limit": 1e-9, "batch": 4}
    (child := build_small_study(db, "random", search, validation=validation)).run()
    build_small_study(db, name="resplit", space={"wc": [1, 2]}, validation=validation).run()
    (resplit := rtsearch.Study.load("resplit", db, {"validation.on": "fresh", "validation.sample": 20})).validate()
    for study in (child, resplit):
        rtsearch.archive_study(study, tmp_path / "a.zip")
        assert rtsearch.reproduce_study(tmp_path / "a.zip").is_identical


def test_source_defined_in_a_script_cannot_be_archived(tmp_path):
    @blocks.source
    def scripted():
        yield blocks.Instance(
            "row", grid := blocks.Grid(np.ones((1, 3), bool)), *np.array([[grid.state(0, 0)], [grid.state(2, 0)]])
        )

    (study := build_small_study(tmp_path / "a.db", problems={"from": "scripted()"}, space={"wc": 1})).run()
    with pytest.raises(rtsearch.InputError, match="scripted is not defined in a file"):
        rtsearch.archive_study(study, tmp_path / "a.zip")


@pytest.mark.parametrize(
    ("name", "size", "compression", "expected_message"),
    [
        ("../outside.txt", 1, zipfile.ZIP_STORED, "not a plain path"),
        ("{tmp_path}/outside.txt", 1, zipfile.ZIP_STORED, "not a plain path"),
        ("rtsearch.db", 1, zipfile.ZIP_STORED, "must not contain a database"),
        ("zeros", 2_000_000, zipfile.ZIP_DEFLATED, "unpacks to 2,000,002 bytes"),
        ("zeros", 1, zipfile.ZIP_BZIP2, "stored or deflated"),
    ],
)
def test_unsafe_archive_is_rejected_before_extraction(tmp_path, monkeypatch, name, size, compression, expected_message):
    monkeypatch.setattr(reproduction, "MIN_SIZE_LIMIT", 1_000_000)
    write_members(tmp_path / "a.zip", {"manifest.json": "{}", name.format(tmp_path=tmp_path): bytes(size)}, compression)
    with pytest.raises(rtsearch.InputError, match=expected_message):
        rtsearch.reproduce_study(tmp_path / "a.zip", tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["a.zip"]


def test_invalid_input_gives_status_2(cli, tmp_path):
    (tmp_path / "text.zip").write_text("not an archive")
    write_members(tmp_path / "new.zip", {"manifest.json": '{"format": 2}'})
    cases = {("text.zip",): "cannot be read", ("new.zip",): "newer rtsearch", ("new.zip", "--out", "."): "new or empty"}
    for arguments, expected_message in cases.items():
        result = cli("reproduce", *arguments)
        assert result.exit_code == 2 and expected_message in result.stderr
