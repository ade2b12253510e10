"""Evaluation with the store as a cache of outcomes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from blocks import Algorithm
from blocks.domains.base import Floats
from blocks.primitives.job_records import OUTCOME
from rtsearch.evaluation import Executor, Limits, Result, run_batch
from rtsearch.evaluation.metrics import find_finished
from rtsearch.problems import Problems
from rtsearch.store import Sample, Store, StoredStudy


@dataclass
class CachedEvaluator:
    """Evaluates algorithms on one sample of a study. It reuses stored outcomes, and stores new ones."""

    store: Store
    study: StoredStudy
    executor: Executor
    problems: Problems
    limits: Limits
    seed: int
    timing: bool = False
    weights: Floats | None = None

    def __post_init__(self) -> None:
        self.problems.compute_optimal_costs(self.executor.local_threads)
        self.sample = Sample.from_problems(self.problems, self.limits, self.seed, self.timing, self.weights)
        self.store.save_sample(self.study, self.sample)

    def evaluate_algorithms(
        self,
        algorithms: Sequence[Algorithm],
        count: int | None = None,
        *,
        ignore_cache: bool = False,
        progress: Callable[[int], None] | None = None,
    ) -> list[Result]:
        """Return results on the first `count` problems (default: all). `ignore_cache` replaces stored outcomes."""
        table = RunTable(self, list(dict.fromkeys(algorithms)), progress, ignore_cache)
        table.execute_runs(np.where(np.arange(len(self.sample)) < (count or len(self.sample)), np.inf, 0.0))
        table.save_outcomes()
        outcomes = dict(zip(table.algorithms, table.outcomes, strict=True))
        return [self.sample.build_result(algorithm, outcomes[algorithm][:count]) for algorithm in algorithms]


class RunTable:
    """The runs of distinct algorithms on a sample, of which any subset can be executed with caps on their costs.

    `outcomes` has a row for each algorithm, and depends only on the caps that were requested. The store only saves
    time: a stored run is reused if it is finished and its cap would not have stopped it.
    """

    def __init__(
        self,
        evaluator: CachedEvaluator,
        algorithms: Sequence[Algorithm],
        progress: Callable[[int], None] | None = None,
        ignore_cache: bool = False,
    ) -> None:
        self.algorithms, self.sample = algorithms, evaluator.sample
        self.outcomes = np.zeros((len(algorithms), len(self.sample)), OUTCOME)
        self._evaluator, self._progress = evaluator, progress
        self._stored_outcomes = np.zeros_like(self.outcomes)
        self._is_modified = np.zeros(len(algorithms), bool)
        if not ignore_cache:
            cached = evaluator.store.load_cached_outcomes(evaluator.study, self.sample.key, algorithms)
            for row, algorithm in zip(self._stored_outcomes, algorithms, strict=True):
                if algorithm in cached:
                    row[: len(cached[algorithm])] = cached[algorithm]

    def execute_runs(self, caps: Floats) -> None:
        """Fill in each outcome whose entry in `caps` is positive. `caps` broadcasts to the shape of `outcomes`."""
        is_reusable = find_finished(self._stored_outcomes) & (self._stored_outcomes["cost"] < caps)
        self.outcomes[is_reusable] = self._stored_outcomes[is_reusable]
        caps = np.where(is_reusable, 0.0, caps)
        rows, columns = np.flatnonzero(caps.any(axis=1)), np.flatnonzero(caps.any(axis=0))
        if not len(rows):
            return
        results = run_batch(
            [self.algorithms[row] for row in rows.tolist()],
            self._evaluator.problems[columns],
            self.sample.limits,
            seed=self.sample.seed,
            timing=self.sample.timing,
            executor=self._evaluator.executor,
            caps=caps[np.ix_(rows, columns)],
            progress=self._progress,
        )
        for row, result in zip(rows, results, strict=True):
            self.outcomes[row, columns[result.started]] = result.outcomes[result.started]
        self._is_modified[rows] = True

    def save_outcomes(self) -> None:
        """Store the executed runs, except where the store has a finished one."""
        merged = {}
        for row in np.flatnonzero(self._is_modified).tolist():
            outcomes, stored_outcomes = self.outcomes[row].copy(), self._stored_outcomes[row]
            is_reused = find_finished(stored_outcomes)
            outcomes[is_reused] = stored_outcomes[is_reused]
            merged[self.algorithms[row]] = outcomes
        if merged:
            self._evaluator.store.save_outcomes(self._evaluator.study, self.sample.key, merged)
