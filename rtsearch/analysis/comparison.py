"""Paired comparisons between algorithms that ran on the same problems."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import blocks
from blocks import Algorithm, InputError
from rtsearch.analysis.statistics import (
    ALPHA,
    Estimate,
    Tail,
    adjust_p_values_holm,
    classify_difference,
    estimate_additional_problems,
    estimate_mean,
    find_unmet_requirement,
)
from rtsearch.analysis.tails import estimate_tail
from rtsearch.evaluation import METRICS, Evaluation, Result
from rtsearch.rows import Row


def compare(evaluation: Evaluation, against: str | Algorithm, *, resample: str = "problems") -> list[Row]:
    """Compare each algorithm of an evaluation with a baseline, paired by problem.

    Args:
        evaluation: The result of `rtsearch.evaluate`.
        against: The baseline, which must be in `evaluation`.
        resample: The sampling unit, "problems" or "maps". With "maps", the intervals generalise to other maps of the
            same kind.

    Returns:
        The rows of `evaluation`, each with its 95% interval, its difference from the baseline, a p-value and a verdict.

    Raises:
        InputError: If `resample` is unknown, or `against` was not evaluated.
    """
    if resample not in ("problems", "maps"):
        raise InputError(f"resample must be 'problems' or 'maps', got {resample!r}")
    baseline = blocks.parse(against)
    by_run = {result.run: result for result in evaluation if result.algorithm == baseline}
    if not by_run:
        raise InputError(f"against must be one of the evaluated algorithms, got {baseline}")
    metric, keys = evaluation.metric, evaluation.problems.keys
    maps = evaluation.problems.map_ids if resample == "maps" else None
    differences = compute_differences([(result, by_run[result.run]) for result in evaluation], metric, maps, keys)
    return [
        row | compute_interval(result, metric, maps, keys) | {"against": str(baseline)} | difference
        for row, result, difference in zip(evaluation.rows(), evaluation, differences, strict=True)
    ]


def compute_interval(result: Result, metric: str, maps: ArrayLike | None, keys: ArrayLike | None = None) -> Row:
    """Return the 95% interval of the mean of `metric`. `maps` and `keys` are as in `estimate_mean`."""
    minimum = 1.0 if metric == "suboptimality" else 0.0
    estimate = estimate_mean(
        result.values(metric), maps, keys=keys, upper=estimate_tail(result, metric), lower=Tail(-minimum)
    )
    return {
        "low": estimate.low,
        "high": estimate.high,
        "resampled": "problems" if maps is None else "maps",
    } | explain_missing_interval(estimate, result.problem_count if keys is None else len(np.unique(keys)), maps)


def compute_differences(
    pairs: Sequence[tuple[Result, Result]], metric: str, maps: ArrayLike | None, keys: ArrayLike | None = None
) -> list[Row]:
    """Return a row for each (result, baseline) pair with their difference. Holm's correction covers all pairs."""
    estimates = [_estimate_difference(result, baseline, metric, maps, keys) for result, baseline in pairs]
    rows = tabulate_differences(estimates)
    undecided_count = sum(row["p_value"] >= ALPHA for row in rows)
    for (result, baseline), estimate, row in zip(pairs, estimates, rows, strict=True):
        problem_count = result.problem_count if keys is None else len(np.unique(keys))
        row["verdict"] = _qualify_verdict(result, baseline, metric, row["verdict"])
        row |= explain_missing_interval(estimate, problem_count, maps)
        row["more_problems"] = (
            estimate_additional_problems(estimate, problem_count, undecided_count) if row["p_value"] >= ALPHA else None
        )
    return rows


def compare_all_pairs(
    rows: Sequence[Row], results: Sequence[Result], maps: ArrayLike | None, identifiers: Sequence[str]
) -> list[Row]:
    """Return a row for each pair of `results`, with one Holm correction over all pairs.

    `rows` describe `results` as a validation does. A pair's row has the columns `identifiers` of its first member, and
    those of its second with the prefix `against_`.
    """
    pairs = list(combinations(range(len(rows)), 2))
    differences = compute_differences([(results[i], results[j]) for i, j in pairs], rows[0]["objective"], maps)
    return [
        {name: rows[i][name] for name in ("group", "held_out", "held_out_label", *identifiers) if name in rows[i]}
        | {f"against_{name}": rows[j][name] for name in identifiers}
        | {name: rows[i][name] for name in ("objective", "problems", "maps", "cutoff", "resampled")}
        | difference
        | {"verdict": qualify_by_loops(difference["verdict"], loops=rows[i]["loops"], baseline_loops=rows[j]["loops"])}
        for (i, j), difference in zip(pairs, differences, strict=True)
    ]


def tabulate_differences(estimates: Sequence[Estimate]) -> list[Row]:
    """Return a row for each estimated difference. Holm's correction covers all `estimates`."""
    return [
        {
            "difference": estimate.mean,
            "difference_low": estimate.low,
            "difference_high": estimate.high,
            "p_value": p_value,
            "verdict": classify_difference(estimate.mean, p_value),
        }
        for estimate, p_value in zip(
            estimates, adjust_p_values_holm([estimate.p_value for estimate in estimates]), strict=True
        )
    ]


def explain_missing_interval(estimate: Estimate, problem_count: int, maps: ArrayLike | None) -> Row:
    """Return the column `interval_needs`, which is None if `estimate` has an interval."""
    unmet = find_unmet_requirement(problem_count, maps)
    return {"interval_needs": unmet or ("finite values" if math.isnan(estimate.low) else None)}


def describe_missing_intervals(rows: Iterable[Mapping[str, Any]]) -> str:
    """Return a sentence with the requirements of the withheld intervals in `rows`, or "" if none is withheld."""
    requirements = dict.fromkeys(row["interval_needs"] for row in rows if row.get("interval_needs"))
    return f"Intervals and verdicts are withheld: they need {', or '.join(requirements)}." if requirements else ""


def _is_same_result(result: Result, baseline: Result) -> bool:
    """Compare the outcomes too, because a selector's result has the algorithm of one portfolio member."""
    return result is baseline or (
        result.algorithm == baseline.algorithm and np.array_equal(result.outcomes, baseline.outcomes)
    )


def _estimate_difference(
    result: Result, baseline: Result, metric: str, maps: ArrayLike | None, keys: ArrayLike | None
) -> Estimate:
    if _is_same_result(result, baseline):
        return Estimate(0.0, 0.0, 0.0, math.nan)
    with np.errstate(invalid="ignore"):  # both unsolved under an infinite cutoff
        values = result.values(metric) - baseline.values(metric)
    return estimate_mean(
        values, maps, keys=keys, upper=estimate_tail(result, metric), lower=estimate_tail(baseline, metric)
    )


def _qualify_verdict(result: Result, baseline: Result, metric: str, mean_verdict: str) -> str:
    if _is_same_result(result, baseline):
        return "same"
    qualified = qualify_by_loops(mean_verdict, loops=result.diverged > 0, baseline_loops=baseline.diverged > 0)
    if not METRICS[metric].charges_unsolved:
        if qualified == "better" and result.unsolved > baseline.unsolved:
            return "lower, but solves fewer"
        if qualified == "worse" and result.unsolved < baseline.unsolved:
            return "higher, but solves more"
    return qualified


def qualify_by_loops(mean_verdict: str, *, loops: bool, baseline_loops: bool) -> str:
    """Qualify `mean_verdict`, so that an algorithm with a proven loop is never better than one without."""
    if mean_verdict == "better" and loops > baseline_loops:
        return "lower, but loops"
    if mean_verdict == "worse" and loops < baseline_loops:
        return "higher, but always arrives"
    return mean_verdict
