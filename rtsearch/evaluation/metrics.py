"""The table of metrics that studies, tables and plots use. All metrics are minimised."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from blocks.domains.base import Floats
from blocks.errors import InputError, check_choice
from blocks.primitives.job_records import TerminationReason
from rtsearch.evaluation.limits import Limits

MIN_SUBOPTIMALITY = 1 - 1e-6  # allows for rounding in a path's cost
_REPEATED_RUNS = "converge, or a study's runs above 1"
_PLANNING_SPEED = "expansions_per_move"


def find_finished(outcomes: NDArray[np.void]) -> NDArray[np.bool_]:
    """Return a mask of the runs that were neither censored by a cap (INTERRUPTED) nor left unstarted (RUNNING)."""
    return (outcomes["end"] != TerminationReason.RUNNING) & (outcomes["end"] != TerminationReason.INTERRUPTED)


@dataclass(frozen=True)
class Metric:
    """A field of a run's outcome, or the ratio of two. Its mean is the mean of the per-problem values."""

    label: str
    field: str
    per: str | None = None
    """The denominator of a ratio: an outcome field, or "optimal" for the optimal cost."""
    timed: bool = False
    """Whether the metric is measured only in timing mode."""
    requirement: str = ""
    """The setting of `Limits` without which the metric is not measured."""

    def is_measured(self, limits: Limits) -> bool:
        is_met = {_PLANNING_SPEED: limits.expansions_per_move is not None, _REPEATED_RUNS: limits.max_runs > 1}
        return is_met.get(self.requirement, True)

    @property
    def charges_unsolved(self) -> bool:
        """Whether an unsolved run scores the cutoff. Other metrics understate a run that was stopped early."""
        return self.per == "optimal"

    def compute_values(self, outcomes: NDArray[np.void], optimal: Floats, cutoff: float) -> Floats:
        """Return each run's value. That of an unfinished run is its value so far."""
        if self.charges_unsolved:
            is_charged = (outcomes["end"] != TerminationReason.SOLVED) & find_finished(outcomes)
            ratio = np.where(is_charged, cutoff, np.minimum(outcomes["cost"] / optimal, cutoff))
            return np.where(np.isnan(optimal), np.nan, ratio)
        numerator = outcomes[self.field].astype(np.float64)
        return numerator if self.per is None else numerator / np.maximum(outcomes[self.per], 1)

    def compute_lower_bounds(self, outcomes: NDArray[np.void], optimal: Floats, cutoff: float) -> Floats:
        """Return the value of each finished run, and a lower bound on the final value of each other run."""
        values = self.compute_values(outcomes, optimal, cutoff)
        if self.charges_unsolved:
            return np.where(find_finished(outcomes), values, np.maximum(values, MIN_SUBOPTIMALITY))
        is_cumulative = self.per is None and self.field != "seconds_p99"
        return np.where(find_finished(outcomes) | is_cumulative, values, 0.0)


METRICS = {
    "suboptimality": Metric("suboptimality", "cost", "optimal"),
    "cost": Metric("trajectory cost", "cost"),
    "moves": Metric("moves", "moves"),
    "expansions": Metric("expansions", "expansions"),
    "episodes": Metric("episodes", "episodes"),
    "scrubbing": Metric("visits per visited state", "moves", "visited"),
    "expansions_per_move": Metric("expansions per move", "expansions", "moves"),
    "expansions_per_episode": Metric("expansions per episode", "expansions", "episodes"),
    "actions_per_episode": Metric("actions per episode", "moves", "episodes"),
    "increase_per_update": Metric("heuristic increase per update", "increase", "expansions"),
    "restarts": Metric("restarts", "restarts"),
    "goal_achievement_time": Metric("goal achievement time (moves)", "goal_time", requirement=_PLANNING_SPEED),
    "runs": Metric("runs", "runs", requirement=_REPEATED_RUNS),
    "total_cost": Metric("total cost of all runs", "total_cost", requirement=_REPEATED_RUNS),
    "unconverged": Metric("fraction of problems unconverged", "is_unconverged", requirement=_REPEATED_RUNS),
    "planning_seconds": Metric("planning time in total (s)", "seconds", timed=True),
    "seconds_per_episode": Metric("planning time per episode (s)", "seconds", "episodes", timed=True),
    "seconds_per_episode_p99": Metric("planning time per episode, 99th percentile (s)", "seconds_p99", timed=True),
    "seconds_per_action": Metric("planning time per action (s)", "seconds", "moves", timed=True),
}


def get_metric(name: str) -> Metric:
    check_choice("metric", name, METRICS)
    return METRICS[name]


def list_metrics(limits: Limits, timing: bool) -> list[str]:
    """Return the names of the metrics that runs under `limits` measure."""
    return [name for name, metric in METRICS.items() if metric.is_measured(limits) and (timing or not metric.timed)]


def list_optional_metrics(limits: Limits) -> list[str]:
    """Return the names of the metrics that the optional conditions in `limits` enable."""
    return [name for name in list_metrics(limits, False) if METRICS[name].requirement]


def check_measured(name: str, limits: Limits) -> None:
    if not (metric := get_metric(name)).is_measured(limits):
        raise InputError(f"the metric {name} needs {metric.requirement}, which is not set")


def resolve_objective(optimal: Floats, requested_metric: str = "suboptimality") -> str:
    """Return `requested_metric`, or "cost" if it is "suboptimality" and `optimal` contains NaN (unknown)."""
    return "cost" if requested_metric == "suboptimality" and np.isnan(optimal).any() else requested_metric
