"""The ranking of algorithms, in `Objective` and wherever it is applied."""

import math

import numpy as np
import pytest

import blocks
from blocks.primitives.job_records import OUTCOME, TerminationReason
from rtsearch.configurator.final_round import select_finalists
from rtsearch.configurator.optimiser import compute_constraint
from rtsearch.evaluation import Limits, Means, Objective, Result
from rtsearch.store import Trial


def make_trial(algorithm="", sample="", cost=1.0, moves=1.0, unsolved=0, diverged=0):
    metrics = {"cost": cost, "moves": moves}
    return Trial("", "", False, 0, 0, 0, algorithm, {}, sample, 100, True, unsolved, diverged, 9, "cost", 0, metrics)


@pytest.mark.parametrize(("mean", "expected"), [(1, 0), (2, 0), (3, 0.5), (math.nan, 1), (math.inf, math.inf)])
def test_violation_is_the_relative_excess_and_nan_violates(mean, expected):
    assert Objective(["cost"], {"moves": 2}).compute_violation(Means({"moves": mean})) == expected


def test_the_rank_key_and_the_samplers_constraint_give_the_same_order():
    objective = Objective(["cost"], {"moves": 2})
    ranked = [
        make_trial(cost=math.nan),
        make_trial(cost=1e-7, unsolved=1),
        make_trial(cost=1.001e-7, unsolved=1),
        make_trial(cost=1e-9, unsolved=2),
        make_trial(cost=0, moves=3),
        make_trial(cost=0, moves=1e9),
        make_trial(cost=0, unsolved=1, diverged=1),
        make_trial(cost=0, moves=3, unsolved=1, diverged=1),
    ]
    keys = [objective.get_rank_key(trial) for trial in ranked]
    constraints = [compute_constraint(objective, trial) for trial in ranked]
    assert keys == sorted(set(keys))
    assert constraints == sorted(set(constraints))
    assert constraints[0] == 0


@pytest.mark.parametrize(("metric", "expected"), [("suboptimality", [1, 1, 0, 0]), ("cost", [1, 0, 1, 0])])
def test_the_pareto_front_excludes_divergence_and_uncharged_unsolved_runs(metric, expected):
    points = [(1, 9, 0, 0), (2, 2, 1, 0), (3, 3, 0, 0), (1, 1, 1, 1)]
    measurements = [Means({metric: x, "moves": y}, unsolved, diverged) for x, y, unsolved, diverged in points]
    assert Objective([metric, "moves"]).get_pareto_mask(measurements).tolist() == expected


def test_a_run_diverges_if_it_loops_or_is_unsolved_after_an_overflow():
    outcomes = np.zeros(4, OUTCOME)
    outcomes["end"] = [
        TerminationReason.SOLVED,
        TerminationReason.CUTOFF,
        TerminationReason.CUTOFF,
        TerminationReason.LOOP,
    ]
    outcomes["overflowed"] = [True, False, True, False]
    result = Result(blocks.parse("LRTA*"), outcomes, np.ones(4), Limits())
    assert (result.unsolved, result.diverged) == (3, 2)


def test_an_algorithm_that_diverged_on_any_sample_is_no_finalist():
    trials = [make_trial("a", "1"), make_trial("a", "2", unsolved=1, diverged=1), make_trial("b", "1", cost=9)]
    assert [trial.algorithm for trial in select_finalists(trials, Objective(["cost"]), "trial")] == ["b"]
