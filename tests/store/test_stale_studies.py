"""A stored study is rejected once its definition, its problems or the user code that it ran has changed."""

import runpy
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest

import blocks
import rtsearch
from rtsearch.store import identity
from support.study_builders import build_small_study

HELPER = """\
import blocks

WEIGHT = 1.0

@blocks.inline
def combine(values):
    return WEIGHT * values.least()
"""
SCRIPT = """\
import blocks
import helper

DEFAULT_SCALE = 1.0

@blocks.lop(scale=blocks.Parameter(DEFAULT_SCALE, low=0, high=9))
def mine(values, scale):
    return scale * helper.combine(values)
"""
STUDY = """\
[problems]
from = "open.map"
per_map = 12
[space]
wc = [1, 2]
[validation]
on = []
"""


@pytest.fixture
def define_block(tmp_path, monkeypatch):
    """Return a function that executes HELPER and SCRIPT with `old` replaced by `new`, and returns the helper module."""

    def execute_scripts(old="", new=""):
        directory = tmp_path / str(len(list(tmp_path.iterdir())))
        directory.mkdir()
        for name, text in (("helper.py", HELPER), ("script.py", SCRIPT)):
            (directory / name).write_text(text.replace(old, new))
        helper = ModuleType("helper")
        exec(compile(HELPER.replace(old, new), directory / "helper.py", "exec"), vars(helper))
        monkeypatch.setitem(sys.modules, "helper", helper)
        runpy.run_path(str(directory / "script.py"))
        return helper

    return execute_scripts


def write_map(path, first_row="....."):
    path.write_text(f"type octile\nheight 3\nwidth 5\nmap\n{first_row}\n.....\n.....\n")


@pytest.mark.parametrize(
    ("old", "new", "has_bytecode_hashes"),
    [
        ("scale * helper", "scale + helper", True),
        ("least", "greatest", True),
        ("WEIGHT = 1.0", "WEIGHT = 3.0", True),
        ("DEFAULT_SCALE = 1.0", "DEFAULT_SCALE = 2.0", True),
        ("least", "greatest", False),
    ],
)
def test_study_is_rejected_after_an_edit_of_a_script_block(
    define_block, tmp_path, monkeypatch, old, new, has_bytecode_hashes
):
    study = build_small_study(tmp_path / "studies.db", space={"lop": ["mine", "min"], "wc": [1, 2]})
    define_block()
    expected = study.run().results
    if not has_bytecode_hashes:  # as in a study of release 0.1.0, or of another Python release
        monkeypatch.setattr(identity, "DOCUMENT", "absent")
    define_block(old, new)
    for command in (study.run, study.results, study.validate):
        with pytest.raises(blocks.InputError, match="what changed: the code of the lop mine"):
            command()
    assert rtsearch.Study.load(study.name, study.db).results() == expected
    define_block()
    assert study.run().results == expected


def test_redefined_block_uses_its_new_default(define_block):
    problems = rtsearch.load_problems("maze(size=15,count=10)")
    for scale in (1.0, 2.0):
        define_block("DEFAULT_SCALE = 1.0", f"DEFAULT_SCALE = {scale}")
        custom, built_in = rtsearch.evaluate(["mine(c+h)", f"{scale}*min(c+h)"], problems)
        assert (custom.outcomes["cost"] == built_in.outcomes["cost"]).all()


def test_block_global_may_change_until_it_is_compiled(define_block):
    problems = rtsearch.load_problems("maze(size=15,count=10)")
    helper = define_block("WEIGHT * values.least()", "values.least() * WEIGHT")  # code that no other test compiles
    helper.WEIGHT = 3.0
    first_fingerprint = blocks.parse("mine(c+h)").fingerprint
    helper.WEIGHT = 1.0
    custom, built_in = rtsearch.evaluate(["mine(c+h)", "min(c+h)"], problems)
    assert custom.algorithm.fingerprint != first_fingerprint
    assert (custom.outcomes == built_in.outcomes).all()
    helper.WEIGHT = 3.0
    with pytest.raises(blocks.InputError, match="has changed since it was compiled"):
        rtsearch.evaluate("mine(c+h)", problems)


def test_study_is_rejected_after_a_change_of_the_optimal_costs_of_a_user_domain(tmp_path):
    plugin = blocks.load_plugin(Path(__file__).parents[1] / "data" / "format-1-studies" / "ring.py")
    study = build_small_study(tmp_path / "studies.db", problems={"from": "ring()"}, space={"wc": [1, 2]})
    expected = study.run().results
    for name, value in (("most_searched", 3), ("optimal_costs", lambda self, starts, goals: np.ones(len(starts)))):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(plugin.Ring, name, value)
            with pytest.raises(blocks.InputError, match="what changed: the optimal costs of problems"):
                study.run()
    assert study.run().results == expected


@pytest.mark.parametrize("command", ["results", "report"])
def test_stale_results_are_shown_only_on_request(cli, tmp_path, command):
    def get_error(*arguments):
        result = cli(command, *arguments)
        assert result.exit_code in (0, 2)
        return " ".join(result.stderr.split()) if result.exit_code else None

    write_map(tmp_path / "open.map")
    (tmp_path / "s.toml").write_text(STUDY)
    (tmp_path / "extra.py").write_text("")
    assert cli("run", "s.toml", "--plugin", "extra.py").exit_code == 0
    assert get_error("s.toml", "--set", "title=new") is None
    assert "what changed: seed" in get_error("s.toml", "--set", "seed=1")

    write_map(tmp_path / "open.map", "..@..")
    assert "what changed: problems" in get_error("s.toml")
    assert "what changed: problems" in get_error("s")
    (tmp_path / "open.map").unlink()
    assert "no such file" in get_error("s.toml")
    assert get_error("s.toml", "--stored") is None
    (tmp_path / "s.toml").unlink()
    assert get_error("s") is None
