"""The interfaces between the search loop and an intensifier."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from blocks import Algorithm
from rtsearch.evaluation import Result
from rtsearch.store import Trial
from rtsearch.store.cached_evaluator import RunTable


class SampleEvaluator(Protocol):
    """Runs algorithms on one sample, under the limits of its group. A stored run is not executed again."""

    @property
    def sample_key(self) -> str: ...

    @property
    def sample_size(self) -> int: ...

    def run_algorithms(self, algorithms: Sequence[Algorithm], problem_count: int, /) -> list[Result]:
        """Return the result of each of `algorithms` on the first `problem_count` problems of the sample."""

    def create_run_table(self, algorithms: Sequence[Algorithm], /) -> RunTable:
        """Return an empty table of runs of the distinct `algorithms`, which can be selected and capped one by one."""


class Intensifier(Protocol):
    """Decides which algorithm runs on which problems next, and when its evaluation stops.

    There is one instance for each group, family and repeat. Its decisions must depend only on results and on the
    trials passed to `record_trials`, so that a resumed search equals an uninterrupted one.
    """

    @property
    def evaluates_whole_sample(self) -> bool:
        """Whether every challenger runs on every problem, so that the loop may execute those runs in advance."""

    def evaluate_challengers(self, challengers: Sequence[Algorithm], evaluator: SampleEvaluator) -> Iterable[Result]:
        """Return one result for each challenger, in order. A result on part of the sample is an incomplete trial."""

    def record_trials(self, trials: Sequence[Trial]) -> None:
        """Update the incumbents from a batch, which was either just evaluated or loaded from the store."""
