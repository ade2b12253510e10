"""Estimates of a metric's unsampled upper tail, from the outcomes and limits of runs."""

import math
import sys

import numpy as np

from blocks.domains.base import Floats
from rtsearch.analysis.statistics import ALPHA, Tail
from rtsearch.evaluation import METRICS, Result

# Smaller increases of h say nothing about exponential growth, and their logarithms have no Pareto tail.
MIN_INCREASE = 2.0**24


def estimate_tail(result: Result, metric: str) -> Tail:
    """Estimate the upper tail of `metric` in `result`, including the risk of runs that reach a limit."""
    definition = METRICS[metric]
    failure_count = max(result.diverged, _predict_overflow_count(result))
    if definition.charges_unsolved:
        moves = np.maximum(result.outcomes["moves"], 1) / result.limits.compute_move_bounds(result.optimal)
        failure_count = max(failure_count, result.unsolved, _predict_exceedance_count(moves))
    failure_value = _compute_failure_value(result, metric)
    if math.isinf(failure_value) and failure_count < ALPHA:
        failure_value = 0.0
    with np.errstate(over="ignore", invalid="ignore"):
        deviation = float(np.abs(result.values(metric) - result.mean(metric)).mean())
    bound = result.limits.cutoff if definition.charges_unsolved else math.inf
    return Tail(bound, deviation, failure_count, failure_value)


def _predict_overflow_count(result: Result) -> float:
    """Predict the count of h overflows from the exponent of each run's total increase in h."""
    increases = np.nan_to_num(result.outcomes["increase"], nan=sys.float_info.max)
    return _predict_exceedance_count(np.log2(np.maximum(increases, MIN_INCREASE)) / sys.float_info.max_exp)


def _predict_exceedance_count(fractions: Floats) -> float:
    """Predict how many values reach 1 in a new sample of this size, from a Pareto tail (Hill's estimator)."""
    tail_size = math.isqrt(len(fractions) - 1)
    threshold, *largest = np.sort(fractions)[-tail_size - 1 :]
    if not largest or largest[-1] == threshold:
        return float(np.count_nonzero(fractions >= 1))
    shape = np.log(np.divide(largest, threshold)).mean() * (1 + 2 / math.sqrt(tail_size))  # plus two standard errors
    return float(max(np.count_nonzero(fractions >= 1), tail_size * min(threshold, 1.0) ** (1 / shape)))


def _compute_failure_value(result: Result, metric: str) -> float:
    """Return the typical `metric` of a diverging run, or 0 if the metric does not grow with run length."""
    definition, outcomes, limits = METRICS[metric], result.outcomes, result.limits
    if definition.charges_unsolved:
        return limits.cutoff
    if definition.field == "increase":
        return math.inf
    if definition.per not in (None, "visited") or not outcomes["cost"].any():
        return 0.0
    cost_per_move = outcomes["cost"].sum() / max(outcomes["moves"].sum(), 1)
    max_costs = np.minimum(
        limits.compute_cost_bounds(result.optimal), cost_per_move * limits.compute_move_bounds(result.optimal)
    )
    return result.mean(metric) * float(max_costs.sum() / outcomes["cost"].sum())
