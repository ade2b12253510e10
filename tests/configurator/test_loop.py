import json
import subprocess
import sys
from collections import Counter
from itertools import pairwise

import numpy as np
import optuna
import pytest

import blocks
import rtsearch
from blocks import InputError
from rtsearch.store import Store, cached_evaluator
from support.study_builders import (
    GRID,
    MAPS,
    RANGES,
    SEARCHES,
    build_small_study,
    load_optuna_study,
    load_stored_trials,
)


@pytest.fixture
def database_path(tmp_path):
    return tmp_path / "test.database_path"


@pytest.fixture
def run_counts(monkeypatch):
    """The number of executed runs for each pair of algorithm and problem key."""
    counts, run_batch = Counter(), cached_evaluator.run_batch

    def count_runs(algorithms, problems, *arguments, **options):
        results = run_batch(algorithms, problems, *arguments, **options)
        counts.update(
            (str(result.algorithm), key) for result in results for key in problems.keys[result.started].tolist()
        )
        return results

    monkeypatch.setattr(cached_evaluator, "run_batch", count_runs)
    return counts


def test_tabulated_search_evaluates_each_point_once_and_matches_evaluate(database_path, run_counts):
    study = build_small_study(database_path, search={"sample": "all"})
    rows = study.run().results
    trials = load_optuna_study(study).trials
    assert len({tuple(sorted(trial.params.items())) for trial in trials}) == len(trials) == 48
    assert len(rows) == 36  # the lop has no effect at b = 0
    assert set(run_counts.values()) == {1}
    evaluation = rtsearch.evaluate([row["algorithm"] for row in rows], rtsearch.load_problems(MAPS), seed=3)
    scores = [result.mean() for result in evaluation]
    assert [row["suboptimality"] for row in rows] == scores == sorted(scores)
    assert load_optuna_study(study).best_value == scores[0]


@pytest.mark.parametrize("method", SEARCHES)
def test_results_are_independent_of_worker_count(tmp_path, method):
    serial, parallel = (
        build_small_study(tmp_path / f"{n}.database_path", method, SEARCHES[method]).run(workers=n) for n in (1, 3)
    )
    assert serial.results == parallel.results


@pytest.mark.parametrize("method", ["random", "evolutionary", "tpe", "nsga2", "iterated-racing"])
def test_extended_study_equals_uninterrupted_study(tmp_path, method):
    shorter = {"generations": 2} if method == "evolutionary" else {"trials": 14}
    build_small_study(tmp_path / "a.database_path", method, SEARCHES[method] | shorter).run()
    extended, uninterrupted = (
        build_small_study(tmp_path / name, method, SEARCHES[method]) for name in ("a.database_path", "b.database_path")
    )
    assert extended.run().results == uninterrupted.run().results
    exported_trials = [
        [(trial.params, trial.values, trial.state) for trial in load_optuna_study(study).trials]
        for study in (extended, uninterrupted)
    ]
    assert exported_trials[0] == exported_trials[1]


def test_finished_study_executes_no_runs_and_keeps_trials_under_smaller_budget(database_path, run_counts):
    first = build_small_study(database_path, "random", {"trials": 10}, validation={"sample": 20}).run()
    run_counts.clear()
    resumed = build_small_study(
        database_path, "random", {"trials": 4}, validation={"sample": 20}, title="Renamed"
    ).run()
    assert resumed.results == first.results
    assert not run_counts


@pytest.mark.parametrize(
    ("change", "key"),
    [
        ({"seed": 4}, "seed"),
        ({"space": GRID | {"w": [1, 3]}}, "space.w"),
        ({"problems": {"from": MAPS, "moves": "cardinal"}}, "problems"),
        ({"problems": {"from": MAPS, "cutoff": 50}}, "problems.cutoff"),
        ({"search": {"racing": True}}, "search.racing"),
    ],
)
def test_changed_definition_is_rejected(database_path, change, key):
    before = build_small_study(database_path).run().results
    with pytest.raises(InputError, match=f"what changed: .*{key}"):
        build_small_study(database_path, **change).run()
    assert build_small_study(database_path).results() == before


def test_changed_validation_keeps_the_training_set(tmp_path):
    build_small_study(tmp_path / "a.database_path", "random", {"trials": 4}).run()
    changed = build_small_study(
        tmp_path / "a.database_path", "random", {"trials": 8}, validation={"on": ["rest"], "reserve": 0.5}
    ).run()
    assert changed.results == build_small_study(tmp_path / "b.database_path", "random", {"trials": 8}).run().results
    assert changed.validation.rows


def test_better_half_survives_and_finalists_share_one_sample(database_path):
    study = build_small_study(database_path, "evolutionary", {"population": 8, "generations": 4})
    rows = study.run().results
    trials = load_stored_trials(study, final=False)
    generations = [trials[start : start + 8] for start in range(0, 32, 8)]
    assert len({trial.sample for trial in trials}) == 4
    for parents, children in pairwise(generations):
        best = sorted(parents, key=lambda trial: trial.score)[:4]
        assert [trial.algorithm for trial in children[:4]] == [trial.algorithm for trial in best]
    assert len({trial.sample for trial in load_stored_trials(study, final=True)}) == 1
    assert (rows[0]["final"], rows[0]["problems"]) == (True, 120)


def test_families_share_budget_and_samples_in_each_group_and_repeat(database_path):
    groups = [{"name": "open", "from": MAPS}, {"name": "mazes", "from": "maze(size=11,count=40)"}]
    spaces = {"first": RANGES, "second": {"wc": {"low": 1, "high": 9}}}
    study = build_small_study(database_path, "random", {"trials": 5, "repeats": 2}, problems=groups, spaces=spaces)
    assert {row["group"] for row in study.run().results} == {"open", "mazes"}
    for group in ("open", "mazes"):
        first, second = (load_stored_trials(study, group=group, family=family, final=False) for family in spaces)
        assert [trial.sample for trial in first] == [trial.sample for trial in second]
        assert len({trial.sample for trial in first}) == 2
        assert len(load_optuna_study(study, f"small/{group}/second").trials) == 10


@pytest.mark.parametrize("method", ["tabulated", "random", "evolutionary", "tpe", "nsga2"])
def test_no_method_proposes_a_forbidden_combination(database_path, method):
    space = {"n": [2, 5], "commit": ["path", "one"], "lop": ["min", "max"], "learning": ["local", "rtaa"]}
    study = build_small_study(
        database_path, method, {"trials": 24, "population": 6, "generations": 4, "sample": 5}, space=space
    )
    study.run()
    trials = load_optuna_study(study).trials
    assert len(trials) == (10 if method == "tabulated" else 24)
    assert {(trial.params["lop"], trial.params["learning"]) for trial in trials if trial.params["commit"] == "one"} <= {
        ("min", "rtaa")
    }


def test_unsupported_block_is_rejected_or_skipped(database_path):
    problems = {"from": "traffic(size=8,density=0.2,count=4)", "max_moves": 500}
    with pytest.raises(InputError, match="undone"):
        build_small_study(database_path, problems=problems, space={"expendable": True}).run()
    assert not database_path.exists()
    rows = build_small_study(database_path, problems=problems, space={"expendable": [False, True]}).run().results
    assert [row["expendable"] for row in rows] == [False]


def test_racing_saves_runs_and_marks_eliminated_trials_incomplete(tmp_path, run_counts):
    problems = {"from": "obstacles(size=48,density=0.35,count=4,per_map=30)"}  # hard enough for scores to differ
    exhaustive = build_small_study(tmp_path / "a.db", search={"sample": 100}, problems=problems).run().results
    exhaustive_run_count = run_counts.total()
    study = build_small_study(tmp_path / "b.db", search={"sample": 100, "racing": True}, problems=problems)
    raced = study.run().results
    assert run_counts.total() - exhaustive_run_count < exhaustive_run_count
    assert all(row["problems"] == 100 for row in raced if row["complete"])
    assert raced[0] == exhaustive[0]
    assert {trial.state.name for trial in load_optuna_study(study).trials} == {"COMPLETE", "PRUNED"}


def test_unsolved_runs_rank_below_solved_runs(database_path):
    problems = {"from": MAPS, "cutoff": 2}
    rows = (
        build_small_study(database_path, search={"objective": "increase_per_update"}, problems=problems).run().results
    )
    order = [(row["unsolved"], row["increase_per_update"]) for row in rows]
    assert order == sorted(order)
    assert order != sorted(order, key=lambda pair: pair[1])


def test_infeasible_algorithm_ranks_last(database_path):
    space = {"n": [1, 4, 64], "learning": "rtaa"}
    rows = (
        build_small_study(database_path, search={"constraints": {"expansions_per_episode": 4}}, space=space)
        .run()
        .results
    )
    assert [(row["n"], row["feasible"]) for row in rows] == [(4, True), (1, True), (64, False)]
    assert rows[2]["suboptimality"] < rows[0]["suboptimality"]


def test_multiple_objectives_give_a_pareto_front(database_path):
    objectives = ["suboptimality", "expansions_per_move"]
    space = {"n": [1, 4, 16], "learning": ["local", "dijkstra"]}
    rows = build_small_study(database_path, search={"objective": objectives}, space=space).run().results
    scores = np.array([[row[name] for name in objectives] for row in rows])
    is_dominated = [any((other <= score).all() and (other < score).any() for other in scores) for score in scores]
    assert [not row["pareto"] for row in rows] == is_dominated


def test_objective_is_cost_if_optimal_costs_are_unavailable(database_path):
    study = build_small_study(
        database_path, problems={"from": "tiles(size=4,count=3)", "max_moves": 200}, space={"w": [1, 2]}
    )
    messages = []
    study.notice = messages.append
    assert study.run().results[0]["objective"] == "cost"
    assert any("out of reach" in message for message in messages)


def test_timed_metric_enables_timing(database_path):
    rows = (
        build_small_study(database_path, search={"objective": "seconds_per_episode"}, space={"n": [1, 50]})
        .run()
        .results
    )
    assert all(row["seconds_per_episode"] > 0 for row in rows)


def test_time_and_move_limits_stop_the_search(tmp_path):
    timed = build_small_study(tmp_path / "a.database_path", "random", {"time_limit": 1e-6, "batch": 4})
    timed.run()
    assert timed.stored().finished
    assert len(load_stored_trials(timed)) == 4
    counted = build_small_study(tmp_path / "b.database_path", "random", {"move_limit": 20_000, "batch": 1})
    counted.run()
    move_counts = np.cumsum([trial.metrics["moves"] * trial.problems for trial in load_stored_trials(counted)])
    assert move_counts[-2] < 20_000 <= move_counts[-1]


@pytest.mark.parametrize("method", ["evolutionary", "tpe"])
def test_search_starts_from_named_algorithms_and_an_earlier_study(database_path, method):
    best = build_small_study(database_path, "random", {"trials": 5}, name="earlier").run().best
    search = SEARCHES[method] | {"start": ["daLRTA*"], "start_from": "earlier"}
    study = build_small_study(database_path, method, search)
    study.run()
    assert [blocks.parse(trial.algorithm) for trial in load_stored_trials(study)[:2]] == [blocks.parse("daLRTA*"), best]


def test_unseeded_custom_sampler_resumes(database_path, run_counts):
    build_small_study(database_path, "random", {"trials": 5}).run(sampler=optuna.samplers.RandomSampler())
    study = build_small_study(database_path, "random", {"trials": 9})
    first = load_stored_trials(study)
    study.run(sampler=optuna.samplers.RandomSampler())
    assert load_stored_trials(study)[:5] == first
    assert run_counts.total() == 9 * 30
    with pytest.raises(InputError, match="what changed: the sampler"):
        study.run()


def test_store_returns_per_problem_outcomes(database_path):
    study = build_small_study(database_path, search={"sample": "all"}, space={"wc": [1, 3]})
    best = study.run().best
    problems = rtsearch.load_problems(MAPS)
    with Store(database_path) as store:
        stored = store.study("small")
        sample = store.sample(stored, store.ranking(stored)[0].sample)
        outcomes = store.result(stored, sample, str(best)).outcomes
    assert (outcomes == rtsearch.evaluate([best], problems, seed=3)[0].outcomes).all()
    assert (sample.coordinates == problems.coordinates()).all()
    assert [sample.map_names[i] for i in sample.map_index] == [problems.maps[i].name for i in problems.map_index]


PLUGIN = """import blocks

@blocks.lop
def midway(values):
    return {weight} * values.least() + (1 - {weight}) * values.greatest()
"""


def test_edited_plugin_changes_the_study_identity(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN.format(weight=0.5))
    (tmp_path / "s.toml").write_text(f'plugins = ["mine.py"]\n[problems]\nfrom = "{MAPS}"\n[space]\nlop = "midway"\n')
    command = [
        sys.executable,
        "-m",
        "rtsearch",
        "run",
        tmp_path / "s.toml",
        "--db",
        tmp_path / "a.database_path",
        "--format=json",
    ]
    process = subprocess.run(command, capture_output=True, text=True)
    assert json.loads(process.stdout)[0]["algorithm"] == "midway(c+h)"
    (tmp_path / "mine.py").write_text(PLUGIN.format(weight=0.25))
    assert "what changed: plugins" in subprocess.run(command, capture_output=True, text=True).stderr
