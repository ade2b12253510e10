"""Progress reporting for the search of one group, in units of trials."""

from collections.abc import Sequence

from rtsearch.progress import Progress
from rtsearch.store import Trial


class SearchProgress:
    def __init__(self, progress: Progress, group_name: str) -> None:
        self._progress, self._description = progress, group_name or "searching"
        self._best_trial: Trial | None = None
        self._reported_ahead = 0.0  # trials reported by `report_runs` and not yet by `report_trials`

    def report_runs(self, trial_fraction: float) -> None:
        """Advance by finished runs, given as a fraction of the runs of one complete trial."""
        self._reported_ahead += trial_fraction
        self._progress(trial_fraction)

    def report_trials(self, trials: Sequence[Trial]) -> None:
        """Advance to the end of a batch, and show the best trial so far."""
        self._best_trial = best = min([*trials, *filter(None, [self._best_trial])], key=lambda trial: trial.sort_key)
        # Duplicates, eliminated challengers and stored results have reported fewer runs than a complete trial has.
        remainder = max(len(trials) - self._reported_ahead, 0)
        self._reported_ahead += remainder - len(trials)
        note = "no feasible algorithm yet" if best.violation else f"best {best.score:.4g} {best.algorithm}"
        self._progress(remainder, description=self._description, note=note)
