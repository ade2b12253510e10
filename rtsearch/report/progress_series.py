"""The data of the progress plot: the scores of one search against the moves that it has spent."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from blocks.domains.base import Floats
from rtsearch.store import Trial
from rtsearch.store.records import MoveCounter


class ProgressSeries(NamedTuple):
    """Each array has an entry for each trial with a finite score."""

    move_counts: Floats
    """The moves spent up to and including the trial."""
    scores: Floats
    is_eligible: NDArray[np.bool_]
    incumbent_scores: Floats


def build_progress_series(
    trials: Sequence[Trial], is_eligible: NDArray[np.bool_], scale: float, is_resampled: bool
) -> ProgressSeries:
    """Multiply the scores by `scale`. If `is_resampled`, an incumbent lasts for one generation only.

    Scores on different samples are not comparable, so their running minimum would show the easiest sample.
    """
    counter, move_counts = MoveCounter(), np.empty(len(trials))
    for index, trial in enumerate(trials):
        counter.add_trial(trial)
        move_counts[index] = counter.total
    scores = scale * np.array([trial.score for trial in trials])
    is_finite = np.isfinite(scores)
    eligible_scores = np.where(is_eligible & is_finite, scores, np.nan)
    incumbent_scores = np.fmin.accumulate(eligible_scores)
    if is_resampled:
        generations = np.array([trial.generation for trial in trials])
        best_by_generation = np.full(generations.max() + 1, np.nan)
        np.fmin.at(best_by_generation, generations, eligible_scores)
        incumbent_scores = best_by_generation[generations]
    return ProgressSeries(*(array[is_finite] for array in (move_counts, scores, is_eligible, incumbent_scores)))
