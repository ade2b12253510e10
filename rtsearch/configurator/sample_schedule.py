"""Assigns a sample to each trial, as `search.resample` specifies."""

import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass

from blocks import Algorithm
from rtsearch.configurator.context import SearchContext
from rtsearch.configurator.search_progress import SearchProgress
from rtsearch.evaluation import Result
from rtsearch.store.cached_evaluator import CachedEvaluator, RunTable


@dataclass(frozen=True)
class ReportingEvaluator:
    """The `SampleEvaluator` of a search, which stores outcomes and reports progress."""

    cached_evaluator: CachedEvaluator
    progress: SearchProgress

    @property
    def sample_key(self) -> str:
        return self.cached_evaluator.sample.key

    @property
    def sample_size(self) -> int:
        return len(self.cached_evaluator.sample)

    def run_algorithms(self, algorithms: Sequence[Algorithm], problem_count: int) -> list[Result]:
        return self.cached_evaluator.evaluate_algorithms(algorithms, problem_count, progress=self._report_runs)

    def create_run_table(self, algorithms: Sequence[Algorithm]) -> RunTable:
        return RunTable(self.cached_evaluator, algorithms, self._report_runs)

    def _report_runs(self, run_count: int) -> None:
        self.progress.report_runs(run_count / self.sample_size)


class SampleSchedule:
    """The samples of one repeat. They do not depend on the family."""

    def __init__(self, context: SearchContext, repeat: int, progress: SearchProgress) -> None:
        self._context, self._repeat, self._progress = context, repeat, progress
        self._resampling = context.plan.search.resampling
        self._latest_evaluator: tuple[int, ReportingEvaluator] | None = None

    @property
    def batch_shares_sample(self) -> bool:
        return self._resampling != "trial"

    def split_batch[T](self, batch: list[T]) -> list[list[T]]:
        """Split `batch` into consecutive chunks whose trials have the same sample."""
        return [batch] if self.batch_shares_sample else [[item] for item in batch]

    def get_evaluator(self, generation: int, trial_number: int) -> ReportingEvaluator:
        index = {"never": 0, "generation": generation, "trial": trial_number}[self._resampling]
        if self._latest_evaluator is None or self._latest_evaluator[0] != index:
            self._latest_evaluator = index, ReportingEvaluator(self._build_evaluator(index), self._progress)
        return self._latest_evaluator[1]

    def _build_evaluator(self, index: int) -> CachedEvaluator:
        context = self._context
        if context.plan.search.method_spec.grows_samples:
            size = pkgutil.resolve_name(context.plan.search.method_spec.sample_sizes).compute_sample_size(index)
            return context.build_stratified_evaluator(self._repeat, size, [2, index])
        return context.build_evaluator(context.plan.sample_problems(context.group, self._repeat, index), self._repeat)
