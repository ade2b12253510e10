"""The `evaluate` command."""

import csv
import io
import json
import math
import os
import subprocess
import sys

import numpy as np
import pytest

SOURCE = "obstacles(size=24,density=0.25,count=30)"


def parse_json_rows(result):
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def test_summary_rows_are_means_of_per_problem_rows(cli):
    arguments = ["evaluate", "RTA", "lrta", "--problems", SOURCE, "--sample", 20, "--seed", 1]
    rows = parse_json_rows(cli(*arguments, "--format", "json"))
    problem_rows = list(csv.DictReader(io.StringIO(cli(*arguments, "--per-problem", "--format", "csv").stdout)))
    assert [row["algorithm"] for row in rows] == ["second(c+h)", "min(c+h)"]
    for row in rows:
        ratios = [
            float(problem_row["cost"]) / float(problem_row["optimal"])
            for problem_row in problem_rows
            if problem_row["algorithm"] == row["algorithm"]
        ]
        assert (row["problems"], row["skipped"], row["unsolved"], row["cutoff"]) == (len(ratios), 0, 0, 1000)
        assert row["suboptimality"] == pytest.approx(np.mean(ratios))
        assert row["median"] == pytest.approx(np.median(ratios))
        assert row["standard_error"] == pytest.approx(np.std(ratios, ddof=1) / math.sqrt(20))
        assert row["search_seconds"] > 0


def test_against_reports_paired_differences_and_verdicts(cli):
    arguments = ["--problems", "maze(size=31,count=400)", "--against", "LRTA", "--format", "json"]
    better, baseline, equivalent = parse_json_rows(cli("evaluate", "daLRTA+E", "LRTA", "min_0(c+h)", *arguments))
    assert better["difference"] == pytest.approx(better["suboptimality"] - baseline["suboptimality"])
    assert better["difference_low"] < better["difference"] < better["difference_high"] < 0
    assert [row["verdict"] for row in (better, baseline, equivalent)] == ["better", "same", "undecided"]
    by_maps = cli("evaluate", "RTA", *arguments, "--resample", "maps")
    assert [row["resampled"] for row in parse_json_rows(by_maps)] == ["maps", "maps"]
    assert "resampling maps" in by_maps.stderr


def test_objective_is_cost_when_optimal_cost_is_unknown(cli):
    result = cli("evaluate", "LRTA", "--problems", "tiles(size=4,count=3)", "--max-moves", 20, "--format", "json")
    (row,) = parse_json_rows(result)
    assert (row["objective"], row["suboptimality"], row["cost"], row["unsolved"]) == ("cost", None, 20, 3)
    assert "the objective is cost" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["meddian(c+h)", "--problems", SOURCE], "median"),
        (["LRTA", "--problems", "nowhere.scen"], "nowhere.scen"),
        (["LRTA", "--problems", SOURCE, "--plugin", "absent.py"], "absent.py"),
    ],
)
def test_invalid_input_prints_one_error_message(cli, arguments, message):
    result = cli("evaluate", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith("error: ")
    assert message in result.stderr


def test_cli_import_does_not_load_large_dependencies():
    script = "import sys, rtsearch.cli; print({'numpy', 'numba', 'optuna', 'sqlalchemy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_results_are_utf_8_in_any_locale(tmp_path):
    (tmp_path / "迷路.map").write_text("type octile\nheight 1\nwidth 2\nmap\n..\n")
    command = [sys.executable, "-m", "rtsearch", "evaluate", "LRTA", "--problems", tmp_path, "--per-problem"]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "迷路.map" in output.decode()
