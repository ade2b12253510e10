"""Exact racing: the best algorithms of a sample are those that full evaluation finds, and the others are capped."""

from collections.abc import Mapping, Sequence
from itertools import batched

from blocks import Algorithm
from rtsearch.configurator.intensifiers.base import Intensifier, SampleEvaluator
from rtsearch.configurator.intensifiers.full_evaluation import MAX_OUTCOMES_PER_CHUNK
from rtsearch.configurator.intensifiers.race import Race
from rtsearch.evaluation import Objective, Result
from rtsearch.evaluation.objective import RankKey
from rtsearch.store import Trial

PILOT_FRACTION = 0.25
"""Without incumbents, all challengers run on this fraction of the sample, and the best of them then finish it."""


class Racing(Intensifier):
    """Completes every challenger that is among the best `survivor_count` distinct algorithms on its sample so far."""

    evaluates_whole_sample = False
    max_stage_fraction = 1 / 25
    """Long problems hold most of the excess cost, so a challenger that survives to a large last stage finishes it."""

    def __init__(self, objective: Objective, survivor_count: int) -> None:
        self._objective, self._survivor_count = objective, survivor_count
        self._incumbents: list[Trial] = []

    def evaluate_challengers(self, challengers: Sequence[Algorithm], evaluator: SampleEvaluator) -> list[Result]:
        incumbent_keys = {
            trial.algorithm: self._objective.get_rank_key(trial)
            for trial in self._incumbents
            if trial.sample == evaluator.sample_key
        }
        results: dict[Algorithm, Result] = {}
        chunk_size = max(MAX_OUTCOMES_PER_CHUNK // evaluator.sample_size, 1)
        for chunk in batched(dict.fromkeys(challengers), chunk_size, strict=False):
            race = Race(evaluator.create_run_table(chunk), self._objective, self.max_stage_fraction)
            incumbent_keys = self._run_race(race, list(map(str, chunk)), evaluator.sample_size, incumbent_keys)
            results |= zip(chunk, race.save_results(), strict=True)
        return [results[algorithm] for algorithm in challengers]

    def record_trials(self, trials: Sequence[Trial]) -> None:
        complete_trials = {
            trial.algorithm: trial
            for trial in [*self._incumbents, *trials]
            if trial.complete and trial.sample == trials[-1].sample
        }
        self._incumbents = sorted(complete_trials.values(), key=lambda trial: trial.sort_key)[: self._survivor_count]

    def _run_race(
        self, race: Race, notations: list[str], sample_size: int, incumbent_keys: Mapping[str, RankKey]
    ) -> dict[str, RankKey]:
        """Run `race` to its end. Return `incumbent_keys` with the keys of the complete challengers added."""
        race.run_prefix([index for index, notation in enumerate(notations) if notation in incumbent_keys], sample_size)
        while True:
            keys = {**incumbent_keys, **{notations[index]: race.bounds[index] for index in race.list_complete()}}
            best_keys = sorted(keys.values())[: self._survivor_count]
            threshold = best_keys[-1] if len(best_keys) == self._survivor_count else None
            if not (active := race.list_active(threshold)):
                return keys
            # A threshold with defects caps no challenger that lacks them, so such challengers are completed first.
            if threshold is not None and all(race.bounds[index][:3] >= threshold[:3] for index in active):
                race.run_stage(threshold)
                continue
            missing_count = self._survivor_count - sum(not any(key[:3]) for key in best_keys)
            count = max(missing_count, len(race.list_complete()) - self._survivor_count)
            if len(active) > count:
                race.run_prefix(active, round(PILOT_FRACTION * sample_size))
            race.run_prefix(sorted(active, key=race.bounds.__getitem__)[:count], sample_size)
