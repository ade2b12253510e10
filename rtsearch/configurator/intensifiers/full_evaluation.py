"""The intensifier that runs every challenger on every problem."""

from collections.abc import Iterator, Sequence
from itertools import batched

from blocks import Algorithm
from rtsearch.configurator.intensifiers.base import Intensifier, SampleEvaluator
from rtsearch.evaluation import Result
from rtsearch.store import Trial

MAX_OUTCOMES_PER_CHUNK = 1_000_000  # about 100 bytes each, in a few copies


class FullEvaluation(Intensifier):
    evaluates_whole_sample = True

    def evaluate_challengers(self, challengers: Sequence[Algorithm], evaluator: SampleEvaluator) -> Iterator[Result]:
        for chunk in batched(challengers, max(MAX_OUTCOMES_PER_CHUNK // evaluator.sample_size, 1), strict=False):
            yield from evaluator.run_algorithms(chunk, evaluator.sample_size)

    def record_trials(self, trials: Sequence[Trial]) -> None:
        """Full evaluation needs no incumbents."""
