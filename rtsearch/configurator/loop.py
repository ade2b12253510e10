"""The search loop over groups, repeats, generations and families. Trials are written only between batches."""

import math
import time
from itertools import count

from optuna.samplers import BaseSampler

from rtsearch.configurator.context import SearchContext
from rtsearch.configurator.encoding import build_distribution
from rtsearch.configurator.family_search import FamilySearch
from rtsearch.configurator.final_round import run_final_round
from rtsearch.configurator.sample_schedule import SampleSchedule
from rtsearch.configurator.search_progress import SearchProgress
from rtsearch.definition.plan import Plan
from rtsearch.evaluation import Executor
from rtsearch.progress import Progress
from rtsearch.store import Store, StoredStudy, optuna_export

EXPORT_INTERVAL_SECONDS = 30


def run_search(
    plan: Plan,
    store: Store,
    study: StoredStudy,
    executor: Executor,
    progress: Progress,
    sampler: BaseSampler | None = None,
) -> None:
    """Run trials until the budget of `study` is spent. The caller must hold the study's lock.

    Args:
        plan: The validated definition, with its problems and spaces.
        store: The store that holds `study`.
        study: The study to run or resume.
        executor: Executes the runs.
        progress: Advanced by one for each trial.
        sampler: Replaces the sampler of `search.method`.

    Raises:
        InputError: If the sampler cannot sample a space.
    """
    optuna_export.create_tables(store.database)
    progress(description="searching", total=None if plan.search.is_open_ended else study.planned_trial_count)
    for group in plan.groups.values():
        _GroupSearch(SearchContext(plan, group, store, study, executor), progress, sampler).run()


class _GroupSearch:
    """All repeats and the final round of one group of problems."""

    def __init__(self, context: SearchContext, progress: Progress, custom_sampler: BaseSampler | None) -> None:
        self._context, self._progress, self._custom_sampler = context, progress, custom_sampler
        self._search_progress = SearchProgress(progress, context.group.name)

    def run(self) -> None:
        self._export_trials()
        for repeat in range(self._context.plan.search.repeats):
            self._run_repeat(repeat)
        run_final_round(self._context, self._progress)
        self._export_trials()

    def _run_repeat(self, repeat: int) -> None:
        """Run one batch of each family per generation, so that they share samples, time limit and machine load."""
        context, plan = self._context, self._context.plan
        families = [
            FamilySearch(context, name, repeat, self._custom_sampler)
            for name in plan.definition.list_families(context.group.name)
        ]
        schedule = SampleSchedule(context, repeat, self._search_progress)
        interleaves_families = (
            plan.timing
            and schedule.batch_shares_sample
            and all(family.intensifier.evaluates_whole_sample for family in families)
        )
        elapsed_key = f"seconds {repeat} {context.group.name}"
        start_time = time.monotonic() - (context.store.load_document(context.study, elapsed_key) or 0)
        time_limit = (plan.search.time_limit or math.inf) / (plan.search.repeats * len(plan.groups))
        time_limit *= plan.search.method_spec.budget_fraction
        for generation in count():
            batches = [(family, batch) for family in families if (batch := family.ask_batch())]
            if not batches or (generation and time.monotonic() - start_time >= time_limit):
                return
            if interleaves_families:  # times are comparable only if they are measured together
                evaluator = schedule.get_evaluator(generation, 0)
                algorithms = [proposal.algorithm for _, batch in batches for proposal in batch]
                evaluator.run_algorithms(algorithms, evaluator.sample_size)
            for family, batch in batches:
                self._search_progress.report_trials(family.run_batch(batch, generation, schedule))
            if plan.search.time_limit:
                context.store.save_document(context.study, elapsed_key, time.monotonic() - start_time)
            if time.monotonic() - self._export_time > EXPORT_INTERVAL_SECONDS:
                self._export_trials()

    def _export_trials(self) -> None:
        for (group, family), space in self._context.plan.spaces.items():
            distributions = {
                name: build_distribution(dimension)
                for name, dimension in space.dimensions.items()
                if name not in space.formula_dimensions
            }
            optuna_export.export_new_trials(self._context.store, self._context.study, group, family, distributions)
        self._export_time = time.monotonic()
