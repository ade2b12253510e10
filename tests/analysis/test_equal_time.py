from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import blocks
from blocks.primitives.job_records import OUTCOME, TerminationReason
from rtsearch.analysis.equal_time import Sweep, compare_at_equal_time, match_times
from rtsearch.evaluation import Limits, Result
from rtsearch.problems.limits import MIN_PROBLEMS


def build_sweep(times, cost_function, problem_count=3):
    times = np.repeat(np.array(times, float)[:, None], problem_count, axis=1)
    return Sweep(list(range(1, len(times) + 1)), cost_function(times), times)


def test_interpolates_like_numpy_and_never_extrapolates():
    reference = build_sweep([8, 2, 4], lambda time: 100 / time)
    matches = match_times(build_sweep([1, 2, 3, 7, 8, 9], lambda time: 90 / time), reference)
    assert [match.time for match in matches] == [2, 3, 7, 8]
    expected = np.interp([2, 3, 7, 8], [2, 4, 8], [50, 25, 12.5])
    assert [match.reference_costs.mean() for match in matches] == pytest.approx(expected)


def test_logarithmic_interpolation_is_exact_on_a_power_law():
    (match,) = match_times(
        build_sweep([3], lambda time: 100 / time), build_sweep([1, 10], lambda time: 100 / time), logarithmic=True
    )
    assert match.reference_costs == pytest.approx(match.costs)


def test_one_reference_point_matches_nothing():
    assert match_times(build_sweep([2], np.sqrt), build_sweep([2], np.sqrt)) == []


@pytest.mark.parametrize(("logarithmic", "cost_function"), [(False, lambda t: 100 - 9 * t), (True, lambda t: 100 / t)])
def test_intervals_cover_true_difference_with_noisy_times(logarithmic, cost_function):
    rng = np.random.default_rng(1)

    def build_noisy_sweep(times, difficulty):
        exact = build_sweep(times, cost_function, len(difficulty))
        shape = exact.costs.shape
        costs = exact.costs * difficulty * rng.gamma(100, 1 / 100, shape)
        return Sweep(exact.lookaheads, costs, exact.times * rng.gamma(9, 1 / 9, shape))

    covered = []
    for _ in range(600):
        difficulty = rng.gamma(4, 1 / 4, 100)
        (match,) = match_times(
            build_noisy_sweep([5], difficulty), build_noisy_sweep([2, 8], difficulty), logarithmic=logarithmic
        )
        covered.append(stats.ttest_rel(match.costs, match.reference_costs).pvalue > 0.05)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.025)


def build_timed_result(n, cost, seconds, end=TerminationReason.SOLVED):
    outcomes = np.zeros(MIN_PROBLEMS, OUTCOME)
    outcomes["cost"], outcomes["seconds"], outcomes["episodes"], outcomes["end"] = (
        cost + np.arange(MIN_PROBLEMS) % 20,
        seconds,
        1,
        end,
    )
    return Result(blocks.parse(f"RTAA*({n})"), outcomes, np.ones(MIN_PROBLEMS), Limits())


def test_rows_have_paired_verdict_and_omit_unsolved_lookaheads():
    reference = [build_timed_result(1, 100, 1.0), build_timed_result(9, 60, 3.0)]
    (row,) = compare_at_equal_time(
        [build_timed_result(4, 70, 2.0), build_timed_result(5, 1, 2.5, TerminationReason.DEAD_END)], reference
    )
    assert (row["n"], row["difference"], row["verdict"]) == (4, pytest.approx(-10), "better")


def test_untimed_results_raise_input_error():
    with pytest.raises(blocks.InputError, match="timing mode"):
        compare_at_equal_time(
            [build_timed_result(4, 70, 0.0)], [build_timed_result(1, 100, 0.0), build_timed_result(9, 60, 0.0)]
        )


def test_incomparable_results_raise_input_error():
    first, second = build_timed_result(1, 100, 1.0), build_timed_result(9, 60, 3.0)
    for subject, message in [
        ([], "got 0 and 2 results"),
        ([replace(first, optimal=2 * first.optimal)], "same problems"),
        ([first, first], "distinct lookaheads"),
    ]:
        with pytest.raises(blocks.InputError, match=message):
            compare_at_equal_time(subject, [first, second])
