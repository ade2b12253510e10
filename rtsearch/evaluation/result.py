"""The outcomes of one algorithm on a list of problems."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from blocks import Algorithm
from blocks.domains.base import Floats
from blocks.primitives.job_records import CURVE_RUNS, TerminationReason
from rtsearch.evaluation.limits import Limits
from rtsearch.evaluation.metrics import find_finished, get_metric
from rtsearch.evaluation.objective import Objective, RankKey
from rtsearch.rows import Row


def count_diverged(outcomes: NDArray[np.void]) -> int:
    """Count the runs that cannot reach the goal: proven loops, and unsolved runs in which h overflowed."""
    overflowed = outcomes["overflowed"] & (outcomes["end"] != TerminationReason.SOLVED) & find_finished(outcomes)
    return int(np.count_nonzero(overflowed | (outcomes["end"] == TerminationReason.LOOP)))


@dataclass(frozen=True, eq=False)
class Result:
    """The per-problem outcomes of one algorithm, and their statistics.

    After racing, some runs may be unstarted, which means and counts omit, or censored: see `finished`.
    Each `metric` argument is a key of `METRICS`. An unknown name raises InputError, and a metric that `limits`
    do not enable is NaN.
    """

    algorithm: Algorithm
    outcomes: NDArray[np.void]
    """A `blocks.primitives.job_records.OUTCOME` for each problem, in the problems' order."""
    optimal: Floats
    limits: Limits
    search_seconds: float = 0.0
    """Time inside agents, summed over threads."""
    run: int = 1
    """The 1-based number of this run among the repeated runs."""
    weights: Floats | None = None
    """The importance weight of each problem in `mean`, or None if the problems are a uniform sample."""

    @cached_property
    def started(self) -> NDArray[np.bool_]:
        """For each problem, whether the agent ran on it."""
        return self.outcomes["end"] != TerminationReason.RUNNING

    @property
    def finished(self) -> NDArray[np.bool_]:
        """For each problem, whether its run is final. A censored run is started, but not finished."""
        return find_finished(self.outcomes)

    @property
    def solved(self) -> NDArray[np.bool_]:
        """For each problem, whether the agent reached the goal."""
        return self.outcomes["end"] == TerminationReason.SOLVED

    @property
    def unsolved(self) -> int:
        """The number of finished runs that did not reach the goal."""
        return int(np.count_nonzero(self.finished & ~self.solved))

    @property
    def diverged(self) -> int:
        """The number of unsolved runs that would not reach the goal under any limit."""
        return count_diverged(self.outcomes)

    @property
    def problem_count(self) -> int:
        return int(np.count_nonzero(self.started))

    def values(self, metric: str = "suboptimality") -> Floats:
        """Return the value of `metric` for each problem, or NaN if its run is not finished."""
        return np.where(self.finished, self._compute_values(metric), np.nan)

    def _compute_values(self, name: str) -> Floats:
        if not (metric := get_metric(name)).is_measured(self.limits):
            return np.full(len(self.outcomes), np.nan)
        return metric.compute_values(self.outcomes, self.optimal, self.limits.cutoff)

    def compute_learning_curve(self) -> dict[int, Floats]:
        """Return the cost on each problem by run number, for a sample of the runs from the first to the last.

        After a problem's last run its cost stays constant.
        """
        last_run = max(int(self.outcomes["runs"].max()), 1)
        costs = {run: self.outcomes[f"cost_{run}"].astype(np.float64) for run in CURVE_RUNS if run < last_run}
        return costs | {last_run: self.outcomes["cost"]}

    def mean(self, metric: str = "suboptimality") -> float:
        """Return the mean of `metric` over the started runs, in which a censored run has its value so far."""
        values = self._compute_values(metric)[self.started]
        if self.weights is None:
            return float(values.sum() / len(values))
        return float((values * self.weights[self.started]).sum() / self.weights[self.started].sum())

    def standard_error(self, metric: str = "suboptimality") -> float:
        """Return the standard error of the mean of `metric`: NaN with under 2 problems or a non-finite value."""
        values = self.values(metric)
        if len(values) < 2 or not np.isfinite(values).all():
            return math.nan
        with np.errstate(over="ignore"):  # a weighted h can approach the largest float
            return float(values.std(ddof=1) / math.sqrt(len(values)))

    def ratio_of_means(self, metric: str) -> float:
        """Return the mean numerator of `metric` over its mean denominator, as Koenig and Likhachev report it."""
        ratio = get_metric(metric)
        if ratio.per is None:
            return self.mean(metric)
        denominator = self.optimal if ratio.per == "optimal" else self.outcomes[ratio.per]
        return float(self.outcomes[ratio.field].sum() / denominator.sum()) if denominator.any() else math.nan

    def get_rank_key(self, metric: str = "suboptimality") -> RankKey:
        return Objective([metric]).get_rank_key(self)

    def summarise_metric(self, metric: str = "suboptimality") -> Row:
        """Return the mean, standard error and quantiles of `metric`, the unsolved count and the cutoff."""
        values = self.values(metric)
        median, p95 = np.quantile(values, [0.5, 0.95], method="linear" if np.isfinite(values).all() else "higher")
        return {
            metric: self.mean(metric),
            "standard_error": self.standard_error(metric),
            "median": float(median),
            "p95": float(p95),
            "worst": float(values.max()),
            "unsolved": self.unsolved,
            "cutoff": self.limits.cutoff,
        }
