"""The race of one generation: the elites finish the sample, and cap the challengers."""

import math
from collections.abc import Sequence

from blocks import Algorithm
from rtsearch.configurator.intensifiers import Intensifier, SampleEvaluator
from rtsearch.configurator.intensifiers.race import Race
from rtsearch.definition.schema import SearchTable
from rtsearch.evaluation import Objective, Result
from rtsearch.store import Trial

MAX_ELITE_COUNT = 4
MIN_TOLERANCE = 0.15
NOISE_TOLERANCE = 2.0
"""On n problems, a challenger may exceed the best elite by MIN_TOLERANCE + NOISE_TOLERANCE / sqrt(n) of its mean."""


def get_elite_count(batch_size: int) -> int:
    """Return the number of elites, which are the first trials of each batch."""
    return min(MAX_ELITE_COUNT, math.ceil((batch_size - 1) / 4))


class ElitistRacing(Intensifier):
    evaluates_whole_sample = False

    def __init__(self, search: SearchTable, objective: Objective) -> None:
        self._objective, self._elite_count = objective, max(get_elite_count(search.batch_size), 1)

    def evaluate_challengers(self, challengers: Sequence[Algorithm], evaluator: SampleEvaluator) -> list[Result]:
        algorithms = list(dict.fromkeys(challengers))
        race = Race(evaluator.create_run_table(algorithms), self._objective)
        elite_count = len(set(challengers[: self._elite_count]))
        race.run_prefix(range(elite_count), evaluator.sample_size)
        best_key = min(race.bounds[:elite_count])
        factor = 1 + MIN_TOLERANCE + NOISE_TOLERANCE / math.sqrt(evaluator.sample_size)
        while race.run_stage(best_key._replace(mean=factor * best_key.mean)):
            pass
        results = dict(zip(algorithms, race.save_results(), strict=True))
        return [results[algorithm] for algorithm in challengers]

    def record_trials(self, trials: Sequence[Trial]) -> None:
        """The sampler selects the elites."""
