"""Stored rankings in SQLite and PostgreSQL: the view, Optuna's tables, and their migration from format 1."""

import math
import os
import random
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import rtsearch
from rtsearch.evaluation import METRICS, Objective
from rtsearch.store import Store, StoredStudy, Trial
from rtsearch.store.migrations.versions import format_1
from support.study_builders import MAPS, build_small_study, load_optuna_study, load_stored_trials

CONSTRAINTS = {"restarts": 2}


def run_diverging_study(db):
    """Under this cutoff, the algorithms in which h overflows have lower means than LRTA*."""
    space, problems = {"w": [1, 1e9], "lop": ["min", "avg"]}, {"from": MAPS, "cutoff": 3}
    study = build_small_study(db, search={"sample": "all"}, space=space, problems=problems)
    study.run(workers=1)
    return study


def downgrade_to_format_1(db):
    with Store(db) as store, store.database.transaction(write=True) as connection:
        connection.exec_driver_sql("DROP VIEW rtsearch_results")
        connection.exec_driver_sql("DROP VIEW rtsearch_validation")
        for column in ("diverged", "move_count", "started", "seconds"):
            connection.exec_driver_sql(f"ALTER TABLE rtsearch_trials DROP COLUMN {column}")
        connection.exec_driver_sql(format_1.RESULTS)
        connection.exec_driver_sql("DELETE FROM trial_system_attributes")
        connection.exec_driver_sql("UPDATE rtsearch_version SET version_num = '1'")


def generate_trial(rng, metric, number, non_finite_mean):
    """Return a random trial in the group `metric`. Each field has few values, so that every tie-break is reached."""
    problem_count, unsolved = rng.choice([10, 20, 20]), rng.randrange(3)
    means = {"suboptimality": 1.0, "restarts": rng.choice([1.0, 1.0, 3.0, 4.0])}
    means[metric] = rng.choice([1.0, 2.0, 3.0, non_finite_mean])
    trial = Trial(
        group=metric,
        family="",
        final=rng.random() < 0.2,
        repeat=0,
        number=number,
        generation=0,
        algorithm=str(number),
        parameters={},
        sample="",
        problems=problem_count,
        complete=problem_count == 20,
        unsolved=unsolved,
        diverged=rng.choice([0, 0, unsolved]),
        cutoff=9.0,
        objective=metric,
        violation=0.0,
        metrics=means,
    )
    return replace(trial, violation=Objective([metric], CONSTRAINTS).compute_violation(trial))


@pytest.mark.parametrize("non_finite_mean", [math.inf, math.nan])
def test_results_view_agrees_with_objective_for_every_metric(db, non_finite_mean):
    rng = random.Random(0)
    trials = [generate_trial(rng, metric, number, non_finite_mean) for metric in METRICS for number in range(60)]
    study = StoredStudy(0, "random", {}, "", "", {}, {}, [], [], {})
    with Store(db, create=True) as store:
        store.save_study(study)
        store.save_trials(study, trials, replacing={})
        rankings = {metric: store.ranking(study, group=metric) for metric in METRICS}
    for metric, ranking in rankings.items():
        expected = sorted((trial for trial in trials if trial.group == metric), key=lambda trial: trial.sort_key)
        assert [trial.number for trial in ranking] == [trial.number for trial in expected]
        comparable = [trial for trial in ranking if trial.complete and not trial.final]
        keys = [Objective([metric], CONSTRAINTS).get_rank_key(trial) for trial in comparable]
        assert keys == sorted(keys)


def test_diverging_algorithm_ranks_last_despite_the_lowest_mean(db):
    study = run_diverging_study(db)
    rows = study.results()
    assert [row["diverged"] > 0 for row in rows] == [False, False, False, True]
    assert rows[-1]["suboptimality"] < rows[0]["suboptimality"]
    sorted_trials = sorted(load_stored_trials(study), key=lambda trial: trial.sort_key)
    assert [trial.algorithm for trial in sorted_trials] == [row["algorithm"] for row in rows]
    assert load_optuna_study(study).best_value == rows[0]["suboptimality"]


def test_migration_from_format_1_counts_diverged_runs(db):
    study = run_diverging_study(db)
    expected, expected_trials = study.results(), load_stored_trials(study)
    downgrade_to_format_1(db)
    assert load_stored_trials(study) == expected_trials
    assert study.results() == expected
    assert load_optuna_study(study).best_value == expected[0]["suboptimality"]


def test_optuna_best_trial_is_the_top_ranked_feasible_trial(db):
    search = {"objective": "moves", "constraints": {"expansions_per_episode": 4}}
    space, problems = {"n": [1, 4, 64], "learning": "rtaa"}, {"from": MAPS, "cutoff": 1.5}
    study = build_small_study(db, search=search, space=space, problems=problems)
    rows = study.run(workers=1).results
    assert not min(rows, key=lambda row: (row["unsolved"], row["moves"]))["feasible"]
    assert rows[0]["feasible"]
    assert load_optuna_study(study).best_trial.user_attrs["algorithm"] == rows[0]["algorithm"]


def test_nothing_is_best_if_no_algorithm_is_feasible(db, cli):
    search = {"objective": ["moves", "cost"], "constraints": {"expansions_per_episode": 0.5}}
    study = build_small_study(db, search=search, space={"wc": [1, 3]})
    assert [(row["feasible"], row["pareto"]) for row in study.run(workers=1).results] == [(False, False)] * 2
    assert rtsearch.stored_studies(db)[0]["best_in_search"] is None
    assert load_optuna_study(study).best_trials == []
    assert "there is no best algorithm" in cli("results", study.name, "--db", db).stderr


def test_read_only_format_1_file_is_read_and_left_unchanged(tmp_path, monkeypatch):
    path = Path(shutil.copy(Path(__file__).parents[1] / "data" / "format-1.db", tmp_path))
    original = path.read_bytes()
    monkeypatch.setattr(os, "access", lambda _, mode: mode != os.W_OK)  # file modes do not bind root
    with Store(path) as store:
        study = store.study("format-1")
        assert store.ranking(study)[0].diverged == 0
        with pytest.raises(rtsearch.InputError, match="readonly"):
            store.save_study(study)
    assert path.read_bytes() == original
