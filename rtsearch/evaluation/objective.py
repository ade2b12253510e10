"""How algorithms are compared: the ordering, the constraints and the Pareto filter."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rtsearch.evaluation.metrics import get_metric


class Measurement(Protocol):
    """One algorithm's means and run counts. `Result`, the store's `Trial` and `Means` implement it."""

    @property
    def problem_count(self) -> int: ...

    @property
    def unsolved(self) -> int: ...

    @property
    def diverged(self) -> int: ...

    def mean(self, metric: str, /) -> float: ...


@dataclass(frozen=True)
class Means:
    """A `Measurement` made of plain values, such as those of a table row."""

    by_metric: Mapping[str, float]
    unsolved: int = 0
    diverged: int = 0
    problem_count: int = 1

    def mean(self, metric: str) -> float:
        return self.by_metric[metric]


class RankKey(NamedTuple):
    """A sort key: ascending order puts the best algorithm first."""

    diverges: bool
    violation: float
    uncharged_unsolved: float
    """The fraction of runs that are unsolved, or 0 if the mean already charges for them."""
    mean: float
    unsolved: int


@dataclass(frozen=True)
class Objective:
    metrics: Sequence[str]
    """All are minimised. The first gives the ranking, and all of them the Pareto front."""
    constraints: Mapping[str, float] = field(default_factory=dict)
    """Upper limits on means."""

    def compute_violation(self, measurement: Measurement) -> float:
        """The sum of the relative excesses over the limits: 0 if feasible. A NaN mean adds 1."""
        excesses = (measurement.mean(metric) / limit - 1 for metric, limit in self.constraints.items())
        return sum((1.0 if math.isnan(excess) else max(excess, 0.0) for excess in excesses), 0.0)

    def is_feasible(self, measurement: Measurement) -> bool:
        return self.compute_violation(measurement) == 0

    def get_rank_key(self, measurement: Measurement) -> RankKey:
        """Return a key that orders measurements on the same problems. A NaN mean counts as infinite."""
        return RankKey(
            *self._get_defects(measurement, self.metrics[:1]), self.get_values(measurement)[0], measurement.unsolved
        )

    def get_defects(self, measurement: Measurement) -> tuple[bool, float, float]:
        """Divergence, violation and uncharged unsolved runs, which outrank all `metrics`, in that order."""
        return self._get_defects(measurement, self.metrics)

    def get_values(self, measurement: Measurement) -> list[float]:
        """The mean of each of `metrics`, with infinity for NaN."""
        return [math.inf if math.isnan(mean) else mean for mean in map(measurement.mean, self.metrics)]

    def get_pareto_mask(self, measurements: Sequence[Measurement]) -> NDArray[np.bool_]:
        """Return a mask of the non-dominated measurements among those with the smallest `get_defects`."""
        defects = [self.get_defects(measurement) for measurement in measurements]
        smallest = min(defects, default=None)
        mask = np.array([defect == smallest for defect in defects], np.bool_)
        if mask.any():
            mask[mask] = find_non_dominated(list(map(self.get_values, compress(measurements, mask))))
        return mask

    def get_pareto_front[M: Measurement](self, measurements: Sequence[M]) -> list[M]:
        return list(compress(measurements, self.get_pareto_mask(measurements)))

    def _get_defects(self, measurement: Measurement, metrics: Sequence[str]) -> tuple[bool, float, float]:
        charged = any(get_metric(metric).charges_unsolved for metric in metrics)
        unsolved = 0.0 if charged else measurement.unsolved / measurement.problem_count
        return measurement.diverged > 0, self.compute_violation(measurement), unsolved


def find_non_dominated(scores: ArrayLike) -> NDArray[np.bool_]:
    """Return a mask of the rows of `scores` for which no other row is as low in all columns and lower in one."""
    points = np.asarray(scores, np.float64)
    front: list[int] = []
    for index in np.lexsort(points.T[::-1]):  # a row sorts after every row that dominates it
        front_points = points[front]
        if not ((front_points <= points[index]).all(axis=1) & (front_points < points[index]).any(axis=1)).any():
            front.append(index)
    return np.isin(np.arange(len(points)), front)
