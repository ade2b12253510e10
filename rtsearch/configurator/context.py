"""The state that the search loop and the final round share: how to evaluate a sample and build a trial."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from blocks.domains.base import Floats
from rtsearch.configurator.stratified_samples import draw_stratified_sample
from rtsearch.definition.groups import Group
from rtsearch.definition.plan import Plan
from rtsearch.definition.space import Point
from rtsearch.evaluation import Executor, Objective, Result
from rtsearch.evaluation.metrics import list_metrics
from rtsearch.problems import Problems
from rtsearch.store import Sample, Store, StoredStudy, Trial
from rtsearch.store.cached_evaluator import CachedEvaluator


@dataclass(frozen=True)
class SearchContext:
    """One group of problems of one stored study."""

    plan: Plan
    group: Group
    store: Store
    study: StoredStudy
    executor: Executor
    _pools: dict[int, Problems] = field(default_factory=dict, init=False)

    @cached_property
    def objective(self) -> Objective:
        return self.study.get_objective(self.group.name)

    def build_evaluator(self, problems: Problems, repeat: int, weights: Floats | None = None) -> CachedEvaluator:
        seed = self.plan.definition.seed + repeat
        return CachedEvaluator(
            self.store, self.study, self.executor, problems, self.group.limits, seed, self.plan.timing, weights
        )

    def build_stratified_evaluator(self, repeat: int, size: int, stream: list[int]) -> CachedEvaluator:
        """Draw `size` problems from the repeat's pool, with the random numbers that `stream` identifies."""
        if repeat not in self._pools:
            self._pools[repeat] = self.plan.sample_problems(self.group, repeat, 0)
            self._pools[repeat].compute_optimal_costs(self.executor.local_threads)
        rng = np.random.default_rng([self.plan.definition.seed, *stream, repeat])
        problems, weights = draw_stratified_sample(self._pools[repeat], size, self.objective.metrics[0], rng)
        return self.build_evaluator(problems, repeat, weights)

    def build_trial(
        self,
        result: Result,
        sample: Sample,
        point: Point,
        *,
        family: str,
        repeat: int,
        number: int,
        generation: int,
        final: bool = False,
    ) -> Trial:
        with np.errstate(over="ignore"):  # a weighted h can approach the largest float
            means = {name: result.mean(name) for name in list_metrics(result.limits, self.plan.timing)}
        return Trial(
            group=self.group.name,
            family=family,
            final=final,
            repeat=repeat,
            number=number,
            generation=generation,
            algorithm=str(result.algorithm),
            parameters=point,
            sample=sample.key,
            problems=result.problem_count,
            complete=int(result.finished.sum()) == len(sample),
            unsolved=result.unsolved,
            diverged=result.diverged,
            cutoff=result.limits.cutoff,
            objective=self.objective.metrics[0],
            violation=self.objective.compute_violation(result),
            metrics=means,
            move_count=int(result.outcomes["moves"].sum()),
        )

    def save_trials(self, trials: list[Trial]) -> None:
        """Store `trials` and delete the group's previous final round, which they make obsolete."""
        self.store.save_trials(self.study, trials, replacing={"group": self.group.name, "final": True})
