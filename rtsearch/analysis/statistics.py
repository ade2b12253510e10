"""Intervals and tests for means of very skewed values. docs/statistics.md explains the method."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy import stats

from blocks.domains.base import Floats
from rtsearch.problems.limits import MIN_MAPS, MIN_PROBLEMS

ALPHA = 0.05
POWER = 0.8


class Estimate(NamedTuple):
    """A mean, its 95% interval, and the two-sided p-value against a true mean of 0. NaN where they are withheld."""

    mean: float
    low: float
    high: float
    p_value: float


class Tail(NamedTuple):
    """What is known about the upper tail of a distribution, apart from the sampled values."""

    bound: float = math.inf
    """An upper bound on all values."""
    scale: float = 0.0
    """An unsampled value may exceed the mean by at least this much, even if the sample is constant."""
    failure_count: float = 0.0
    """A high estimate of the number of failed runs to expect in a sample of this size."""
    failure_value: float = 0.0
    """The value of a failed run."""


UNKNOWN_TAIL = Tail()


def find_unmet_requirement(problem_count: int, maps: ArrayLike | None = None) -> str | None:
    """Return the sample size that an interval requires, such as "20 maps", or None if the sample is large enough."""
    unmet = [f"{MIN_MAPS} maps"] if maps is not None and len(np.unique(maps)) < MIN_MAPS else []
    unmet += [f"{MIN_PROBLEMS} problems"] if problem_count < MIN_PROBLEMS else []
    return " and ".join(unmet) or None


def estimate_mean(
    values: ArrayLike,
    maps: ArrayLike | None = None,
    *,
    keys: ArrayLike | None = None,
    upper: Tail = UNKNOWN_TAIL,
    lower: Tail = UNKNOWN_TAIL,
) -> Estimate:
    """Estimate the mean of per-problem `values`. For a paired comparison, pass the differences.

    The sampling unit is the problem, or the map if `maps` gives each problem's map. Problems with equal `keys` count
    once. `upper` describes the tail of `values`, and `lower` the tail of `-values`.
    """
    values = np.asarray(values, np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        mean = float(values.mean())
    problems = np.arange(len(values)) if keys is None else np.unique(keys, return_inverse=True)[1]
    is_finite = np.isfinite([mean, upper.failure_value, lower.failure_value]).all()
    if not is_finite or find_unmet_requirement(int(problems.max()) + 1, maps):
        return Estimate(mean, math.nan, math.nan, math.nan)
    units = problems if maps is None else np.unique(maps, return_inverse=True)[1]
    extrapolation = 1 + 2 * (MIN_PROBLEMS if maps is None else MIN_MAPS) / (units.max() + 1)
    high, p_negative = _compute_upper_limit(values, units, upper, extrapolation)
    negated_low, p_positive = _compute_upper_limit(-values, units, lower, extrapolation)
    return Estimate(mean, 0.0 - negated_low, high, min(1.0, 2 * min(p_negative, p_positive)))


def _compute_upper_limit(
    values: Floats, units: NDArray[np.intp], tail: Tail, extrapolation: float
) -> tuple[float, float]:
    """Return the mean's one-sided upper confidence limit, and the p-value against a true mean of 0 or more.

    This is the Bayesian bootstrap in closed form: each unit's total residual gets an exponential weight, and a gamma
    distribution matches three cumulants of the sum. One pseudo-observation represents the units that were not sampled.
    """
    mean, bound = values.mean(), max(tail.bound, values.max())
    residuals, sizes = np.bincount(units, (values - mean) / len(values)), np.bincount(units)
    weight = sizes.max() / len(values)
    excess = max(extrapolation * (residuals / sizes).max() * len(values), tail.scale)
    unsampled = max(
        weight * min(excess, bound - mean),
        min(weight, tail.failure_count / len(values)) * (tail.failure_value - mean),
    )
    terms = np.append(residuals, unsampled)
    if not (magnitude := np.abs(terms).max()):
        return float(mean), float(mean >= 0)
    terms /= magnitude  # values near the largest float would overflow when cubed
    variance = np.square(terms).sum()
    skewness = max(2 * np.power(terms, 3).sum() / variance**1.5, 0.0)  # a short tail is treated as a normal one
    distribution = {"skew": skewness, "loc": mean + unsampled, "scale": magnitude * math.sqrt(variance)}
    limit = stats.pearson3.isf(ALPHA / 2, **distribution)
    return float(min(limit, bound)), float(stats.pearson3.sf(0, **distribution))


def adjust_p_values_holm(p_values: Sequence[float]) -> list[float]:
    """Apply Holm's correction, which bounds the family-wise error rate. NaN values are not counted as tests."""
    corrected = np.array(p_values, np.float64)
    order = np.argsort(corrected)[: np.count_nonzero(~np.isnan(corrected))]
    corrected[order] = np.minimum(np.maximum.accumulate(corrected[order] * np.arange(len(order), 0, -1)), 1)
    return corrected.tolist()


def classify_difference(difference: float, p_value: float) -> str:
    """Return the verdict for a difference from a baseline, where lower is better."""
    if not p_value < ALPHA:
        return "undecided"
    return "better" if difference < 0 else "worse"


def estimate_additional_problems(difference: Estimate, problem_count: int, test_count: int) -> int | None:
    """Estimate how many more problems would make `difference` significant with probability POWER, if it is real.

    The interval is assumed to shrink with the square root of the sample size. `test_count` is the number of undecided
    tests that share ALPHA. The result has two significant digits, and is None if there is no interval or difference.
    """
    if not difference.mean or math.isnan(difference.low):
        return None
    margin = difference.mean - difference.low if difference.mean > 0 else difference.high - difference.mean
    z_interval, z_test, z_power = map(NormalDist().inv_cdf, (1 - ALPHA / 2, 1 - ALPHA / 2 / test_count, POWER))
    ratio = margin / z_interval * (z_test + z_power) / abs(difference.mean)
    count = problem_count * (ratio * ratio - 1)
    return int(float(f"{count:.2g}")) if 1 <= count < 1e15 else None


def compute_kendall_tau(first: Sequence[float], second: Sequence[float]) -> float:
    """Return Kendall's tau between two lists of scores: 1 for the same order, -1 for the reverse."""
    return float(stats.kendalltau(first, second).statistic) if len(first) > 1 else math.nan
