"""`rtsearch tune`."""

import shlex
import tomllib
from pathlib import Path

import pytest
from typer.testing import CliRunner

import blocks
import rtsearch
from rtsearch.cli import app
from rtsearch.tuning.budget import EpisodeBudget
from rtsearch.tuning.study_file import build_study_text

GRID = "obstacles(size=16,density=0.3,count=10)"


@pytest.mark.parametrize(
    ("table", "budget", "expected_families"),
    [
        ({"from": GRID}, EpisodeBudget(8), {"one-step", "boundary", "lookahead", "time-bounded"}),
        ({"from": GRID, "terrain": "unknown"}, EpisodeBudget(1), {"one-step", "boundary"}),
        ({"from": GRID}, EpisodeBudget(microseconds=100), {"one-step", "boundary", "lookahead"}),
        ({"from": "racetrack(size=32,count=4)"}, EpisodeBudget(8), {"one-step", "lookahead"}),
    ],
)
def test_families_and_presets_suit_the_problems_and_the_budget(table, budget, expected_families):
    study = tomllib.loads(build_study_text(table, budget, {"time_limit": 1}, False, 0))
    assert {name for name in study["spaces"] if not name.endswith("-weights")} == expected_families
    presets = study["validation"]["against"]
    assert "LRTA*" in presets and "A*" not in presets
    assert (f"RTAA*({budget})" in presets) == ("lookahead" in expected_families)


def test_tune_writes_a_study_that_resumes_and_prints_the_export_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arguments = ["tune", "--problems", GRID, "--expansions", "1", "--move-limit", "1e5", "--agent-centred"]
    result = CliRunner().invoke(app, [*arguments, "--workers", "1", "--format", "csv"])
    assert result.exit_code == 0, result.output
    (path,) = Path().glob("tune-obstacles-*.toml")
    findings = rtsearch.Study.from_file(path).run(workers=1)
    *_, winner_line, gain_line, export_line = result.stderr.splitlines()
    assert winner_line.startswith(f"winner: {findings.best},") and gain_line.startswith("gain: ")
    assert blocks.parse(shlex.split(export_line)[3]) == findings.best
    assert len(result.stdout.splitlines()) == 1 + len(findings.validation.rows)

    path.write_text(edited_text := path.read_text().replace("top = 2", "top = 3"))
    result = CliRunner().invoke(app, arguments)
    assert result.exit_code == 2 and "has another study" in result.stderr and path.read_text() == edited_text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"expansions": 4, "frame_budget": "1ms"}, "either expansions or frame_budget"),
        ({"frame_budget": "100"}, "such as 100us, got '100'"),
        ({"time_limit": -1}, "search.time_limit"),
        ({"name": "studies/mine"}, "must not contain a directory"),
    ],
)
def test_invalid_options_write_no_file(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(blocks.InputError, match=message):
        rtsearch.tune(GRID, **options)
    assert not list(tmp_path.glob("*.toml"))
