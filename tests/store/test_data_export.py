"""Results in forms for other tools: data frames, per-problem rows, the validation view and Optuna's durations."""

import io
import math
import subprocess
import sys
import time

import pandas
import pytest

import rtsearch
from support.databases import execute_sql
from support.study_builders import MAPS, build_small_study, load_optuna_study

VALIDATION = {"on": ["rest"], "against": ["LRTA*"], "top": 2, "cutoff": math.inf}


def test_validation_view_has_the_current_rows(db):
    study = build_small_study(db, "random", {"trials": 4}, validation=VALIDATION, labels={"space": "<b>é'"})
    rows = study.run().validation.rows
    query = "SELECT study, label, role, score, problems, cutoff, reference, low FROM rtsearch_validation"
    assert sorted(map(tuple, execute_sql(db, query))) == sorted(
        ("small", row["label"], row["role"], row["suboptimality"], 24, math.inf, row["reference"], None) for row in rows
    )
    execute_sql(db, "DELETE FROM rtsearch_trials WHERE number = 3")
    assert execute_sql(db, query) == []


def test_per_problem_rows_average_to_the_tables(cli):
    study = build_small_study("rtsearch.db", "random", {"trials": 4}, validation=VALIDATION)
    findings = study.run()
    for command, summary in (("results", findings.results), ("validate", findings.validation)):
        runs = pandas.read_csv(io.StringIO(cli(command, "small", "--per-problem", "--format", "csv").stdout))
        expected = summary.to_pandas().set_index("algorithm")["suboptimality"].to_dict()
        assert runs.groupby("algorithm")["suboptimality"].mean().to_dict() == pytest.approx(expected)
        assert runs["start_x"].dtype == int


def test_evaluation_converts_to_data_frames():
    evaluation = rtsearch.evaluate(["LRTA*", "RTA*"], rtsearch.load_problems(MAPS)[:5])
    assert evaluation.to_pandas()["suboptimality"].tolist() == [result.mean() for result in evaluation]
    assert evaluation.to_pandas(per_problem=True)["suboptimality"].tolist() == evaluation.values().ravel().tolist()
    assert evaluation._repr_html_().count("<tr>") == 3


def test_missing_pandas_names_the_extra():
    code = "import sys; sys.modules['pandas'] = None; from rtsearch.rows import Rows; Rows().to_pandas()"
    assert (
        "InputError: to_pandas needs"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


def test_notebook_display_escapes_labels(tmp_path):
    findings = build_small_study(
        tmp_path / "a.db", "random", {"trials": 2}, validation=VALIDATION, labels={"space": "<b>"}
    ).run()
    for page in (findings._repr_html_(), findings.results._repr_html_()):
        assert "<td>&lt;b&gt;</td>" in page and "<b>" not in page


def test_optuna_trials_have_consecutive_positive_durations(tmp_path):
    study, started = build_small_study(tmp_path / "a.db", "random", {"trials": 8, "batch": 4}), time.time()
    study.run()
    finished, trials = time.time(), load_optuna_study(study).trials
    assert all(trial.duration.total_seconds() > 0 for trial in trials)
    times = [trial.datetime_start.timestamp() for trial in trials]
    assert [started, *times, finished] == sorted([started, *times, finished])


@pytest.mark.parametrize("has_plugin_option", [False, True])
def test_database_moved_with_its_files_is_validated(cli, tmp_path, has_plugin_option):
    (directory := tmp_path / "old" / "studies").mkdir(parents=True)
    (directory / "plugin.py").write_text("# no blocks")
    (directory / "open.map").write_text("type octile\nheight 4\nwidth 9\nmap\n" + ".........\n" * 4)
    plugins = "" if has_plugin_option else 'plugins = ["plugin.py"]\n'
    (directory / "moved.toml").write_text(plugins + '[problems]\nfrom = "open.map"\n[space]\nwc = [1, 2]')
    options = ["--plugin", directory / "plugin.py"] * has_plugin_option
    expected = cli("run", directory / "moved.toml", "--db", "old/results.db", *options).stdout
    (tmp_path / "old").rename(tmp_path / "new")
    assert cli("validate", "moved", "--db", "new/results.db").stdout == expected != ""
    assert cli("results", "new/studies/moved.toml", "--db", "new/results.db").exit_code == 0
