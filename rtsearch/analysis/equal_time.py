"""Compare two lookahead algorithms at equal planning time per episode, by interpolation (Kochvi 2018)."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from blocks import InputError
from blocks.domains.base import Floats
from rtsearch.analysis.comparison import explain_missing_interval, tabulate_differences
from rtsearch.analysis.statistics import UNKNOWN_TAIL, Tail, estimate_mean
from rtsearch.analysis.tails import estimate_tail
from rtsearch.evaluation import Result
from rtsearch.rows import Row


class Sweep(NamedTuple):
    """One algorithm at several lookaheads. `costs` and `times` have the shape (lookahead, problem)."""

    lookaheads: list[int]
    costs: Floats
    times: Floats
    tail: Tail = UNKNOWN_TAIL
    """The tail of the cost, at the lookahead that is most likely to diverge."""

    @classmethod
    def from_results(cls, by_lookahead: Mapping[int, Result]) -> Self:
        """Build a sweep without the lookaheads that have unsolved runs, whose costs are biased low."""
        solved = {lookahead: result for lookahead, result in by_lookahead.items() if not result.unsolved}
        results = solved.values()
        costs, times = (
            np.array([result.values(name) for result in results]) for name in ("cost", "seconds_per_episode")
        )
        tails = [estimate_tail(result, "cost") for result in results]
        tail = max(tails, key=lambda tail: (tail.failure_count, -tail.scale), default=UNKNOWN_TAIL)
        return cls(list(solved), costs, times, tail)


class Match(NamedTuple):
    """One lookahead of the subject, against the reference interpolated at the same mean time."""

    lookahead: int
    time: float
    costs: Floats
    reference_costs: Floats


def compare_at_equal_time(
    subject: Sequence[Result], reference: Sequence[Result], *, logarithmic: bool = False
) -> list[Row]:
    """Compare the costs of two algorithms at equal planning time per episode.

    Args:
        subject: Timed results of one algorithm at several lookaheads.
        reference: Timed results of another algorithm on the same problems. Its cost is interpolated.
        logarithmic: Whether to interpolate on log-log axes instead of linearly.

    Returns:
        A row for each lookahead of `subject` within the time range of `reference`, with the cost difference, its 95%
            interval and a Holm-corrected p-value. Lookaheads with unsolved runs are omitted.

    Raises:
        InputError: If a side is empty or repeats a lookahead, or the results are untimed or on different problems.
    """
    results = [*subject, *reference]
    if not subject or not reference:
        raise InputError(f"subject and reference must not be empty, got {len(subject)} and {len(reference)} results")
    if not all(np.array_equal(result.optimal, results[0].optimal, equal_nan=True) for result in results):
        raise InputError("subject and reference must be results on the same problems, but their optimal costs differ")
    if not all(result.outcomes["seconds"].any() for result in results):
        raise InputError("subject and reference must come from timing mode (timing=True), but a result has no times")
    subject_by_n, reference_by_n = (
        {result.algorithm.parameters.get("n", 1): result for result in side} for side in (subject, reference)
    )
    if len(subject_by_n) + len(reference_by_n) < len(results):
        raise InputError("subject and reference must each have distinct lookaheads n, but a value of n is repeated")
    return build_equal_time_rows(
        Sweep.from_results(subject_by_n), Sweep.from_results(reference_by_n), logarithmic=logarithmic
    )


def build_equal_time_rows(subject: Sweep, reference: Sweep, *, logarithmic: bool) -> list[Row]:
    matches = match_times(subject, reference, logarithmic=logarithmic)
    estimates = [
        estimate_mean(match.costs - match.reference_costs, upper=subject.tail, lower=reference.tail)
        for match in matches
    ]
    return [
        {
            "n": match.lookahead,
            "seconds_per_episode": match.time,
            "cost": float(match.costs.mean()),
            "reference": float(match.reference_costs.mean()),
        }
        | difference
        | explain_missing_interval(estimate, len(match.costs), None)
        for match, estimate, difference in zip(matches, estimates, tabulate_differences(estimates), strict=True)
    ]


def match_times(subject: Sweep, reference: Sweep, *, logarithmic: bool = False) -> list[Match]:
    """Pair the sweeps by problem, at each lookahead of `subject` whose time is in the range of `reference`.

    Cost is convex in time, so linear interpolation between distant lookaheads overstates the reference's cost.
    `logarithmic` interpolates on log-log axes, where the curve is nearly linear.
    """
    if len(reference.lookaheads) < 2:
        return []
    order = np.argsort(reference.times.mean(axis=1))
    scale = _linearise_log if logarithmic else np.asarray
    costs, times = scale(reference.costs[order]), scale(reference.times[order])
    knots = times.mean(axis=1)
    matches = []
    for lookahead, subject_costs, raw_times in zip(subject.lookaheads, subject.costs, subject.times, strict=True):
        subject_times = scale(raw_times)
        time = subject_times.mean()
        if not knots[0] <= time <= knots[-1] or knots[0] == knots[-1]:
            continue
        upper = max(np.searchsorted(knots, time), np.searchsorted(knots, knots[0], side="right"))
        lower = upper - 1
        span = knots[upper] - knots[lower]
        fraction = (time - knots[lower]) / span
        interpolated = (1 - fraction) * costs[lower] + fraction * costs[upper]
        # The times are sampled too. This term has mean zero, and carries their noise into a paired interval.
        slope = (costs[upper].mean() - costs[lower].mean()) / span
        interpolated += slope * (subject_times - (1 - fraction) * times[lower] - fraction * times[upper])
        matches.append(
            Match(
                lookahead,
                float(raw_times.mean()),
                subject_costs,
                _linearise_exp(interpolated) if logarithmic else interpolated,
            )
        )
    return matches


def _linearise_log(values: Floats) -> Floats:
    """Linearise log around the mean: the result has mean log(mean), and the first-order error as its spread."""
    mean = values.mean(axis=-1, keepdims=True)
    return np.log(mean) + values / mean - 1


def _linearise_exp(values: Floats) -> Floats:
    return np.exp(values.mean()) * (1 + values - values.mean())
