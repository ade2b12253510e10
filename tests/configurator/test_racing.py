"""Exact racing against full evaluation, with real agents on small problems."""

import math
from itertools import product

import numpy as np
import pytest

import blocks
import rtsearch
from blocks.primitives.job_records import TerminationReason
from rtsearch.configurator.intensifiers.racing import Racing
from rtsearch.configurator.sample_schedule import ReportingEvaluator
from rtsearch.configurator.search_progress import SearchProgress
from rtsearch.evaluation import Limits, Objective, open_executor, run_batch
from rtsearch.store import Store
from rtsearch.store.cached_evaluator import CachedEvaluator
from support.study_builders import MAPS, build_small_study, load_stored_trials

HARD_MAPS = "obstacles(size=48,density=0.35,count=4,per_map=30)"
# `w = 1000` can diverge, and `b` has no effect on `min`, which gives ties.
ALGORITHMS = [
    blocks.Algorithm.of({"w": w, "wc": wc, "lop": lop, "b": b, "da": da})
    for w, wc, lop, b, da in product([1, 2, 1000], [1, 6], ["min", "avg"], [0.5, 1], [False, True])
]
OBJECTIVES = [
    Objective(["suboptimality"]),
    Objective(["suboptimality"], {"scrubbing": 1.5}),
    Objective(["cost"]),
    Objective(["cost"], {"moves": 40}),
    Objective(["moves"]),
    Objective(["scrubbing"]),
    Objective(["restarts"]),
]


@pytest.fixture
def build_evaluator(tmp_path):
    study = build_small_study(tmp_path / "test.db", space={"wc": 1})
    study.run()
    with Store(study.db) as store, open_executor(1) as executor:
        yield lambda problems, limits, seed=0, weights=None: CachedEvaluator(
            store, store.study(study.name), executor, problems, limits, seed, weights=weights
        )


def run_racing(evaluator, algorithms, objective, survivor_count):
    reporting_evaluator = ReportingEvaluator(evaluator, SearchProgress(lambda *_, **__: None, ""))
    return Racing(objective, survivor_count).evaluate_challengers(algorithms, reporting_evaluator)


def test_survivors_equal_those_of_full_evaluation(build_evaluator):
    pool, seen = rtsearch.load_problems(HARD_MAPS), set()
    for seed in range(42):
        rng, objective = np.random.default_rng(seed), OBJECTIVES[seed % len(OBJECTIVES)]
        problems, survivor_count = pool.sample(int(rng.choice([1, 10, 60])), seed), int(rng.choice([1, 2, 7]))
        limits = [Limits(1.5), Limits(4), Limits(), Limits(math.inf, 60), Limits(math.inf, 9000)][rng.integers(5)]
        weights = rng.uniform(0.1, 3, len(problems)) if seed % 2 else None
        algorithms = [ALGORITHMS[index] for index in rng.choice(len(ALGORITHMS), 16)]
        evaluator = build_evaluator(problems, limits, seed, weights)
        raced = run_racing(evaluator, algorithms, objective, survivor_count)
        expected = [
            evaluator.sample.build_result(result.algorithm, result.outcomes)
            for result in run_batch(algorithms, problems, limits, seed=seed, executor=evaluator.executor)
        ]
        keys = sorted({result.algorithm: objective.get_rank_key(result) for result in expected}.values())
        for actual, result in zip(raced, expected, strict=True):
            assert actual.finished.all() or objective.get_rank_key(result) > keys[survivor_count - 1], seed
            assert (actual.outcomes[actual.finished] == result.outcomes[actual.finished]).all(), seed
            assert (actual.outcomes["cost"] <= result.outcomes["cost"]).all(), seed
            seen |= set(actual.outcomes["end"].tolist())
        seen |= {"tie"} if keys[survivor_count - 1] == keys[survivor_count] else set()
    reasons = ["RUNNING", "INTERRUPTED", "CUTOFF", "MAX_MOVES", "LOOP"]
    assert seen >= {"tie", *(TerminationReason[name] for name in reasons)}


def test_challenger_stops_within_one_stage_of_its_elimination(build_evaluator):
    problems = rtsearch.load_problems("obstacles(size=48,density=0.35,count=4,per_map=125)")
    algorithms = list(map(blocks.parse, ["median(7*c+h)+E", "LRTA*"]))
    best_excess, excess = (result.values() - 1 for result in rtsearch.evaluate(algorithms, problems))
    needed_count = 1 + np.searchsorted(excess[np.argsort(problems.optimal, kind="stable")].cumsum(), best_excess.sum())
    _, result = run_racing(build_evaluator(problems, Limits()), algorithms, OBJECTIVES[0], 1)
    assert 256 < needed_count <= result.problem_count <= needed_count + 20 < len(problems)


def test_censored_run_is_not_reused_and_stored_runs_do_not_change_a_race(build_evaluator):
    evaluator = build_evaluator(rtsearch.load_problems(MAPS), Limits())
    raced = run_racing(evaluator, ALGORITHMS, OBJECTIVES[0], 1)
    censored = next(result for result in raced if (result.started & ~result.finished).any())
    stored = evaluator.store.result(evaluator.study, evaluator.sample, str(censored.algorithm))
    assert (np.isnan(stored.values()) == ~censored.finished).all()

    expected = run_batch(ALGORITHMS, evaluator.problems, Limits(), seed=0, executor=evaluator.executor)
    for results, expected_results in [
        (evaluator.evaluate_algorithms(ALGORITHMS), expected),
        (run_racing(evaluator, ALGORITHMS, OBJECTIVES[0], 1), raced),
    ]:
        assert [result.outcomes.tolist() for result in results] == [r.outcomes.tolist() for r in expected_results]


@pytest.mark.parametrize(
    ("method", "search", "exact_count"),
    [
        ("tabulated", {"batch": 8}, 5),
        ("random", {"trials": 40, "batch": 20, "repeats": 2}, 5),
        ("evolutionary", {"population": 12, "generations": 3}, 1),
    ],
)
def test_study_has_the_same_best_algorithms_with_racing(tmp_path, method, search, exact_count):
    studies = [
        build_small_study(tmp_path / f"{on}.db", method, search | {"racing": on}, problems={"from": HARD_MAPS})
        for on in (False, True)
    ]
    exhaustive, raced = (study.run().results[:exact_count] for study in studies)
    assert raced == exhaustive
    exhaustive_trials, raced_trials = (load_stored_trials(study, final=False) for study in studies)
    assert [trial.algorithm for trial in raced_trials] == [trial.algorithm for trial in exhaustive_trials]
    assert sum(trial.move_count for trial in raced_trials) < sum(trial.move_count for trial in exhaustive_trials)
