import json
from dataclasses import replace

import numpy as np
import pytest

import blocks
import rtsearch
from blocks.primitives.job_records import OUTCOME, TerminationReason
from rtsearch.analysis.comparison import compute_differences, compute_interval
from rtsearch.evaluation import Limits, Result
from rtsearch.problems.limits import MIN_MAPS, MIN_PROBLEMS

BASELINE = "daLRTA*+E"


def make_result(notation, costs, limits=None):
    outcomes = np.zeros(len(costs), OUTCOME)
    outcomes["cost"], outcomes["moves"], outcomes["end"] = costs, costs, TerminationReason.SOLVED
    return Result(blocks.parse(notation), outcomes, np.ones(len(costs)), limits or Limits())


def select_runs(result, indices):
    return replace(result, outcomes=result.outcomes[indices], optimal=result.optimal[indices])


@pytest.fixture(scope="module")
def population_results():
    problems = rtsearch.load_problems("obstacles(size=96,density=0.35,count=10,per_map=400)")
    return list(rtsearch.evaluate(["3*avg(c+h)+E", "5.902*min_0.694(6.74*c+h)+E", BASELINE], problems, cutoff=100_000))


@pytest.mark.parametrize("metric", ["suboptimality", "cost"])
def test_intervals_cover_the_mean_when_the_sample_contains_no_overflow(population_results, metric):
    divergent, _, baseline = population_results
    assert 0 < divergent.diverged < 10
    rng, covered = np.random.default_rng(0), []
    for _ in range(40):
        indices = rng.choice(np.flatnonzero(~divergent.outcomes["overflowed"]), 400)
        pair = select_runs(divergent, indices), select_runs(baseline, indices)
        (row,) = compute_differences([pair], metric, None)
        assert row["verdict"] == "undecided"
        assert row["difference_high"] > divergent.mean(metric) - baseline.mean(metric)
        covered.append(compute_interval(pair[0], metric, None)["high"] > divergent.mean(metric))
    assert all(covered)


def test_interval_is_narrow_without_overflow_risk(population_results):
    _, weighted, baseline = population_results
    row = compute_interval(weighted, "suboptimality", None)
    assert row["high"] - row["low"] < 1.5 * 2 * 1.96 * weighted.standard_error()
    assert compute_differences([(weighted, baseline)], "suboptimality", None)[0]["verdict"] == "better"


def test_interval_is_withheld_for_overflow_risk_under_infinite_cutoff(population_results):
    unbounded = [replace(select_runs(result, result.solved), limits=Limits(np.inf)) for result in population_results]
    assert [compute_interval(result, "suboptimality", None)["interval_needs"] for result in unbounded] == [
        "finite values",
        None,
        None,
    ]


def test_runs_near_max_moves_widen_the_interval():
    moves = np.minimum(np.random.default_rng(0).lognormal(1, 0.5, 400), 11) + 1
    near, far = (
        compute_interval(make_result("LRTA*", moves, Limits(1000, limit)), "suboptimality", None)
        for limit in (13, 10**6)
    )
    assert far["high"] < moves.mean() + 1
    assert near["high"] > moves.mean() + 1000 / 400  # the effect of one unsolved run


def test_equal_results_on_a_sample_do_not_prove_equal_means():
    costs = np.arange(400) % 20 + 1
    (row,) = compute_differences([(make_result("LRTA*", costs), make_result("RTA*", costs))], "suboptimality", None)
    assert row["difference_low"] < 0 < row["difference_high"]


def test_looping_algorithm_is_never_better_than_non_looping_algorithm():
    looping, baseline = make_result("3*avg(c+h)", np.full(1000, 2)), make_result("LRTA*", np.full(1000, 100))
    looping.outcomes["end"][0] = TerminationReason.CUTOFF
    pairs = [(looping, baseline), (baseline, looping)]
    assert [row["verdict"] for row in compute_differences(pairs, "suboptimality", None)] == ["better", "worse"]
    looping.outcomes["end"][0] = TerminationReason.LOOP
    expected = ["lower, but loops", "higher, but always arrives"]
    assert [row["verdict"] for row in compute_differences(pairs, "suboptimality", None)] == expected


@pytest.mark.parametrize(
    ("source", "unit", "expected"),
    [
        ("maze(size=21,count=30)", "problems", f"{MIN_PROBLEMS} problems"),
        ("maze(size=21,count=4,per_map=100)", "maps", f"{MIN_MAPS} maps"),
    ],
)
def test_the_output_names_the_required_sample_size(cli, source, unit, expected):
    result = cli(
        "evaluate", BASELINE, "--problems", source, "--against", "LRTA", "--resample", unit, "--format", "json"
    )
    row = json.loads(result.stdout)[0]
    assert [row[name] for name in ("low", "high", "difference_low", "difference_high", "p_value")] == [None] * 5
    assert (row["verdict"], row["interval_needs"]) == ("undecided", expected)
    assert expected in result.stderr


def test_lower_cost_with_more_unsolved_runs_is_not_better():
    partial, baseline = make_result("RTA*", np.full(1000, 2)), make_result("LRTA*", np.full(1000, 100))
    partial.outcomes["end"][0] = TerminationReason.MAX_MOVES
    rows = compute_differences([(partial, baseline), (baseline, partial)], "cost", None)
    assert [row["verdict"] for row in rows] == ["lower, but solves fewer", "higher, but solves more"]


def test_compare_rejects_invalid_arguments():
    evaluation = rtsearch.evaluate("LRTA*", rtsearch.load_problems("maze(size=11,count=2)"))
    with pytest.raises(blocks.InputError, match=r"resample must be .* got 'runs'"):
        rtsearch.compare(evaluation, "LRTA*", resample="runs")
    with pytest.raises(blocks.InputError, match=r"against must be .* got second\(c\+h\)"):
        rtsearch.compare(evaluation, "RTA*")
