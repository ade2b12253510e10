import math

import numpy as np
import pytest
from scipy import stats

from rtsearch.analysis.statistics import (
    Tail,
    adjust_p_values_holm,
    classify_difference,
    compute_kendall_tau,
    estimate_mean,
)
from rtsearch.evaluation.objective import find_non_dominated
from rtsearch.problems.limits import MIN_MAPS, MIN_PROBLEMS

REPEAT_COUNT = 300


def measure_coverage(sample_values, true_mean):
    rng = np.random.default_rng(1)
    return np.mean(
        [
            low <= true_mean <= high
            for _, low, high, _ in (estimate_mean(*sample_values(rng)) for _ in range(REPEAT_COUNT))
        ]
    )


def sample_clustered_values(rng):
    """Sample values on maps that differ in difficulty and problem count. The true mean is exp(0.25)."""
    maps = np.repeat(np.arange(30), rng.integers(5, 40, 30))
    return rng.lognormal(0, 0.5, 30)[maps] * rng.lognormal(0, 0.5, len(maps)), maps


def test_intervals_cover_the_mean_of_skewed_values():
    assert measure_coverage(lambda rng: [rng.lognormal(0, 1.3, MIN_PROBLEMS)], math.exp(1.3**2 / 2)) >= 0.95


def test_intervals_cover_a_difference_with_two_long_tails():
    assert measure_coverage(lambda rng: [np.subtract(*rng.lognormal(0, 1.3, (2, MIN_PROBLEMS)))], 0) >= 0.95


def test_coverage_on_unseen_maps_requires_resampling_maps():
    assert measure_coverage(sample_clustered_values, math.exp(0.25)) >= 0.95
    assert measure_coverage(lambda rng: sample_clustered_values(rng)[:1], math.exp(0.25)) < 0.7


def test_interval_matches_t_interval_on_sorted_normal_values():
    values = np.sort(np.random.default_rng(2).normal(0.03, 1, 5000))
    expected, estimate = stats.ttest_1samp(values, 0), estimate_mean(values)
    assert (estimate.low, estimate.high) == pytest.approx(expected.confidence_interval(), abs=0.004)


def test_p_value_agrees_with_interval():
    rng = np.random.default_rng(3)
    estimates = [estimate_mean(rng.lognormal(0, 1, 400) - 1.35) for _ in range(60)]
    unambiguous = [estimate for estimate in estimates if abs(estimate.p_value - 0.05) > 0.003]
    assert [estimate.p_value < 0.05 for estimate in unambiguous] == [
        not estimate.low <= 0 <= estimate.high for estimate in unambiguous
    ]
    assert 0 < sum(estimate.p_value < 0.05 for estimate in unambiguous) < len(unambiguous)


@pytest.mark.parametrize(
    ("values", "maps"),
    [
        (-np.arange(MIN_PROBLEMS - 1), None),
        (-np.arange(5000), np.arange(5000) % (MIN_MAPS - 1)),
        (-np.arange(MIN_PROBLEMS - 1), np.arange(MIN_PROBLEMS - 1)),
        (np.append(-np.arange(5000), -math.inf), None),
    ],
)
def test_small_or_infinite_samples_get_no_interval_and_no_verdict(values, maps):
    mean, low, high, p_value = estimate_mean(values, maps)
    assert mean == values.mean()
    assert np.isnan([low, high, p_value]).all()
    assert classify_difference(mean, p_value) == "undecided"


def test_duplicate_problems_add_no_precision():
    values = np.random.default_rng(5).lognormal(0, 1, 300)
    assert estimate_mean(np.tile(values, 9), keys=np.tile(np.arange(300), 9)) == pytest.approx(estimate_mean(values))


@pytest.mark.parametrize("failure_count", [0, 1, 5, 30])
def test_the_upper_limit_for_rare_failures_is_the_exact_poisson_limit(failure_count):
    values = np.arange(100_000) < failure_count
    estimate = estimate_mean(values, upper=Tail(bound=1, failure_count=1, failure_value=1))
    assert estimate.high * len(values) == pytest.approx(stats.chi2.ppf(0.975, 2 * failure_count + 2) / 2, rel=1e-3)


def test_values_near_the_largest_float_do_not_overflow():
    values = np.random.default_rng(6).lognormal(0, 1, 300)
    assert estimate_mean(values * 1e300).high == pytest.approx(estimate_mean(values).high * 1e300)


def test_holm_correction_skips_nan():
    assert adjust_p_values_holm([0.01, 0.04, math.nan, 0.03, 0.5]) == pytest.approx(
        [0.04, 0.09, math.nan, 0.09, 0.5], nan_ok=True
    )


def test_kendall_tau_matches_known_values():
    assert compute_kendall_tau([1, 2, 3], [5, 6, 9]) == 1
    assert compute_kendall_tau([1, 2, 3], [5, 9, 6]) == pytest.approx(1 / 3)


def test_pareto_filter_matches_its_definition():
    points = np.random.default_rng(4).integers(0, 6, (80, 3))
    expected = [not any((other <= point).all() and (other < point).any() for other in points) for point in points]
    assert find_non_dominated(points).tolist() == expected
