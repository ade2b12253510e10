"""Adaptive capping: run challengers on one sample until each finishes it, or provably ranks below a threshold."""

import math
from collections.abc import Sequence

import numpy as np

from blocks.domains.base import Floats
from rtsearch.evaluation import Means, Objective, Result, get_metric
from rtsearch.evaluation.objective import RankKey
from rtsearch.store.cached_evaluator import RunTable

MIN_STAGE_SIZE = 8
MIN_STAGE_FRACTION = 1 / 16
"""The smallest stage, as a fraction of the sample. It bounds the number of stages."""
CAP_MARGIN = 1e-9
"""Caps exceed the threshold by this fraction, so that rounding never censors a challenger that could tie."""


class Race:
    """The challengers are the rows of `table`, and are identified by their indices.

    Problems run shortest first, since a poor algorithm then accumulates its excess cost in the fewest moves. Bounds are
    checked between stages, each of which has at most `max_stage_fraction` of the sample, or `MIN_STAGE_SIZE` problems.
    """

    def __init__(self, table: RunTable, objective: Objective, max_stage_fraction: float = 1) -> None:
        self._max_stage_size = max_stage_fraction * len(table.sample)
        self._table, self._objective, self._sample = table, objective, table.sample
        self._metric = get_metric(objective.metrics[0])
        self._order = np.argsort(self._sample.optimal, kind="stable")
        self._weights = np.ones(len(self._sample)) if self._sample.weights is None else self._sample.weights
        self._positions = [0] * len(table.algorithms)  # the number of started runs
        self._is_complete = [False] * len(table.algorithms)
        self._floors = self._metric.compute_lower_bounds(table.outcomes[0], self._sample.optimal, self._cutoff)
        self._initial_bound = self._compute_bound(0)
        self.bounds = [self._initial_bound] * len(table.algorithms)
        """A lower bound on each challenger's rank key over the whole sample, which is exact once it is complete."""

    @property
    def _cutoff(self) -> float:
        return self._sample.limits.cutoff

    def list_complete(self) -> list[int]:
        return [index for index, is_complete in enumerate(self._is_complete) if is_complete]

    def list_active(self, threshold: RankKey | None = None) -> list[int]:
        """Return the incomplete challengers whose bound is at most `threshold`, and those that have not started."""
        return [
            index
            for index, bound in enumerate(self.bounds)
            if not self._is_complete[index] and (threshold is None or bound <= threshold or not self._positions[index])
        ]

    def run_prefix(self, challengers: Sequence[int], problem_count: int) -> None:
        """Run `challengers` without caps, until they have finished the `problem_count` shortest problems."""
        self._execute_stages(dict.fromkeys(challengers, (problem_count, math.inf)))

    def run_stage(self, threshold: RankKey) -> bool:
        """Run each challenger that is active under `threshold` on some more problems. Return False if there is none.

        `threshold` must not increase between calls, since a censored run is never continued.
        """
        stages = {index: self._plan_stage(index, threshold) for index in self.list_active(threshold)}
        self._execute_stages(stages)
        return bool(stages)

    def save_results(self) -> list[Result]:
        """Store the runs, and return each challenger's result."""
        self._table.save_outcomes()
        return list(map(self._sample.build_result, self._table.algorithms, self._table.outcomes, strict=True))

    def _plan_stage(self, index: int, threshold: RankKey) -> tuple[int, float]:
        """Return the position at which the stage ends, and the increase in the mean that eliminates the challenger."""
        position, bound = self._positions[index], self.bounds[index]
        has_equal_defects = bound[:3] == threshold[:3]
        slack = threshold.mean * (1 + CAP_MARGIN) - bound.mean if has_equal_defects else math.inf
        if not slack > 0:  # the means are infinite or zero, or the challenger has not started
            slack = math.inf
        # At most double the position, and stop where the slack is expected to be used up.
        increase = bound.mean - self._initial_bound.mean
        size = position * (slack / increase if increase > slack else 1)
        min_size = min(max(position, MIN_STAGE_SIZE), len(self._sample) * MIN_STAGE_FRACTION)
        return position + math.ceil(max(min(max(size, min_size), self._max_stage_size), MIN_STAGE_SIZE)), slack

    def _execute_stages(self, stages: dict[int, tuple[int, float]]) -> None:
        caps = np.zeros(self._table.outcomes.shape)
        for index, (end, slack) in stages.items():
            columns = self._order[self._positions[index] : end]
            caps[index, columns] = self._compute_caps(slack)[columns]
            self._positions[index] += len(columns)
        self._table.execute_runs(caps)
        for index in stages:
            self.bounds[index] = self._compute_bound(index)
            self._is_complete[index] = bool(self._build_result(index).finished.all())

    def _compute_caps(self, slack: float) -> Floats:
        """Return the cost at which a run on each problem would alone raise the bound on the mean by `slack`."""
        if self._metric.field != "cost":
            return np.full(len(self._sample), np.inf)
        caps = self._floors + slack * self._weights.sum() / self._weights
        return np.nan_to_num(caps * self._sample.optimal if self._metric.per else caps, nan=np.inf, posinf=np.inf)

    def _build_result(self, index: int) -> Result:
        return self._sample.build_result(self._table.algorithms[index], self._table.outcomes[index])

    def _compute_bound(self, index: int) -> RankKey:
        """The sums have the same order as in `Result.mean`, so rounding cannot lift a bound above the final mean."""
        result, means = self._build_result(index), {}
        for name in [*self._objective.metrics, *self._objective.constraints]:
            bounds = get_metric(name).compute_lower_bounds(result.outcomes, result.optimal, self._cutoff)
            with np.errstate(over="ignore"):  # a weighted h can approach the largest float
                means[name] = float((bounds * self._weights).sum() / self._weights.sum())
        return self._objective.get_rank_key(Means(means, result.unsolved, result.diverged, len(self._sample)))
