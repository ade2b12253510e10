"""A model of the objective over one space, fitted to complete and censored trials on different samples."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from blocks.domains.base import Floats
from rtsearch.configurator.iterated_racing.gaussian_process import GaussianProcess, Observations, fit_log_parameters
from rtsearch.definition.space import Point, Space
from rtsearch.evaluation import Objective
from rtsearch.store import Trial

MAX_OBSERVATIONS = 1024
MAX_FIT_OBSERVATIONS = 320
"""The cost of the model is cubic, so the posterior and the hyperparameters each use only the latest trials."""
REFIT_GROWTH_FACTOR = 1.5
POSTERIOR_SAMPLE_COUNT = 256
LINEAR_RANGE = 0.5
"""The log ratio to the sample's best score beyond which targets are compressed, so that outliers do not dominate."""
MAX_LOG_RATIO = 5.0
DEFECT_PENALTY = 0.3


class Surrogate:
    """Its state is a function of the trials given to `update`, whatever was given before, so a search can resume."""

    def __init__(self, space: Space, objective: Objective) -> None:
        self._dimensions, self._objective = list(space.dimensions.values()), objective
        widths = [1 if dimension.is_ordered else len(dimension.values) for dimension in self._dimensions]
        self._neutral_values = space.neutral_values
        widths += [1] * len(self._neutral_values)
        self._feature_dimensions = np.repeat(np.arange(len(widths)), np.array(widths, np.int64))
        self._features_by_algorithm: dict[str, list[float]] = {}
        self._fit: tuple[int, Floats] | None = None

    def update(self, trials: Sequence[Trial]) -> list[Trial]:
        """Condition the model on `trials`, which are in order.

        Returns:
            A trial of each eligible algorithm, best first. Unless none would remain, an algorithm is ineligible if it
            ever diverged, or if it lacks a majority of complete trials without defects.
        """
        fit_count = min(math.ceil(REFIT_GROWTH_FACTOR ** int(math.log(len(trials), REFIT_GROWTH_FACTOR))), len(trials))
        if self._fit is None or self._fit[0] != fit_count:
            fit_trials = _select_latest_distinct(trials[:fit_count], MAX_FIT_OBSERVATIONS)
            self._fit = fit_count, fit_log_parameters(self._build_observations(fit_trials))
        observed_trials = _select_latest_distinct(trials, MAX_OBSERVATIONS)
        self._process = GaussianProcess(self._build_observations(observed_trials), self._fit[1])
        diverging_algorithms = {trial.algorithm for trial in trials if trial.diverged}
        defect_flags = defaultdict(list)
        for trial in observed_trials:
            if trial.complete:
                defect_flags[trial.algorithm].append(any(self._objective.get_defects(trial)))
        keys = {
            trial.algorithm: (trial.algorithm in diverging_algorithms, 2 * sum(flags) >= len(flags), mean)
            for trial, mean in zip(observed_trials, self._process.predict_observed_means().tolist(), strict=True)
            for flags in [defect_flags[trial.algorithm]]
        }
        latest_trials = {trial.algorithm: trial for trial in observed_trials}
        ranking = sorted(latest_trials.values(), key=lambda trial: keys[trial.algorithm])
        return [trial for trial in ranking if keys[trial.algorithm][:2] == keys[ranking[0].algorithm][:2]]

    def rank_additions(
        self, points: Sequence[Point], selected_count: int, spread: float, rng: np.random.Generator
    ) -> Iterator[int]:
        """Yield the indices of `points` after the first `selected_count`, each the best addition to those before it.

        The best addition minimises the expected minimum of the set, so a near copy of a member is a poor one.
        `spread` multiplies the posterior's standard deviations.
        """
        features = np.array(list(map(self._encode_point, points)))
        scores = self._process.sample_posterior(features, POSTERIOR_SAMPLE_COUNT, spread, rng)
        minima = scores[:, :selected_count].min(axis=1, keepdims=True, initial=np.inf)
        remaining = list(range(selected_count, len(points)))
        while remaining:
            index = remaining.pop(np.minimum(scores[:, remaining], minima).mean(axis=0).argmin())
            minima = np.minimum(minima, scores[:, [index]])
            yield index

    def _encode_point(self, point: Point) -> list[float]:
        """Scale numbers to [0, 1], encode categories as one-hot, and flag each parameter that has its neutral value."""
        features = []
        for dimension in self._dimensions:
            value = point.get(dimension.name)
            if dimension.is_ordered:
                features.append(0.5 if value is None else dimension.to_unit_interval(value))
            else:
                features += [0.5 * (value == category) for category in dimension.values]
        return features + [0.5 * (point.get(name) == value) for name, value in self._neutral_values.items()]

    def _build_observations(self, trials: Sequence[Trial]) -> Observations:
        for trial in trials:
            if trial.algorithm not in self._features_by_algorithm:
                self._features_by_algorithm[trial.algorithm] = self._encode_point(trial.parameters)
        _, sample_indices = np.unique([trial.sample for trial in trials], return_inverse=True)
        problem_counts = np.array([trial.problems for trial in trials], np.float64)
        sample_sizes = np.zeros(sample_indices.max() + 1)
        np.maximum.at(sample_sizes, sample_indices, problem_counts)
        return Observations(
            np.array([self._features_by_algorithm[trial.algorithm] for trial in trials]),
            self._feature_dimensions,
            self._compute_targets(trials, sample_indices),
            problem_counts,
            sample_indices,
            sample_sizes[sample_indices],
        )

    def _compute_targets(self, trials: Sequence[Trial], sample_indices: np.ndarray) -> Floats:
        """Return log scores. A censored or defective trial is worse than its sample's best, whatever its score."""
        scores = np.array([self._objective.get_values(trial)[0] for trial in trials])
        regular_scores = scores[(scores > 0) & np.isfinite(scores)]
        low, high = (regular_scores.min(), regular_scores.max()) if len(regular_scores) else (1, 1)
        log_scores = np.log(np.clip(scores, low / 2, np.inf)).clip(max=math.log(high) + 1)
        best_indices: dict[int, int] = {}
        for index in sorted(range(len(trials)), key=lambda index: trials[index].sort_key):
            best_indices.setdefault(sample_indices[index], index)
        references = log_scores[[best_indices[sample_index] for sample_index in sample_indices]]
        log_ratios = log_scores - references
        for index, trial in enumerate(trials):
            diverges, violation, unsolved_fraction = self._objective.get_defects(trial)
            if diverges or violation or unsolved_fraction:
                penalty = DEFECT_PENALTY + math.log1p(violation) + unsolved_fraction
                log_ratios[index] = max(log_ratios[index], 0) + penalty
            elif not trial.complete:
                log_ratios[index] = max(log_ratios[index], DEFECT_PENALTY)
        excess = np.clip(log_ratios, LINEAR_RANGE, MAX_LOG_RATIO) / LINEAR_RANGE
        return references + np.minimum(log_ratios, LINEAR_RANGE) + LINEAR_RANGE * np.log(excess)


def _select_latest_distinct(trials: Sequence[Trial], max_count: int) -> list[Trial]:
    """Return the latest trials, with one for each algorithm and sample, since a repetition adds no information."""
    latest_first: dict[tuple[str, str], Trial] = {}
    for trial in reversed(trials):
        if len(latest_first) == max_count:
            break
        latest_first.setdefault((trial.algorithm, trial.sample), trial)
    return list(reversed(latest_first.values()))
