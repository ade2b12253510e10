"""The search of one family in one repeat: ask for a batch, evaluate and store it, and tell the results."""

import pkgutil
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
from optuna.samplers import BaseSampler

import blocks
from rtsearch.configurator.context import SearchContext
from rtsearch.configurator.intensifiers import Intensifier
from rtsearch.configurator.optimiser import OptunaOptimiser, Proposal
from rtsearch.configurator.sample_schedule import SampleSchedule
from rtsearch.configurator.samplers import get_batch_size
from rtsearch.optuna_internals import copy_sampler
from rtsearch.store import Trial
from rtsearch.store.records import MoveCounter


class FamilySearch:
    """A resumed search asks for the same batches again, and takes their trials from the store."""

    def __init__(self, context: SearchContext, family: str, repeat: int, custom_sampler: BaseSampler | None) -> None:
        plan, search, group_name = context.plan, context.plan.search, context.group.name
        space, method = plan.spaces[group_name, family], search.method_spec
        self._context, self._family, self._repeat = context, family, repeat
        self._stored_trials = context.store.trials(
            context.study, group=group_name, family=family, final=False, repeat=repeat
        )
        if custom_sampler:
            sampler = copy_sampler(custom_sampler, repeat)
        else:
            seed = int(np.random.SeedSequence([plan.definition.seed, repeat]).generate_state(1)[0])
            stored_points = [trial.parameters for trial in self._stored_trials]
            sampler = pkgutil.resolve_name(method.sampler_factory)(search, space, seed, stored_points)
        initial_algorithms = [*plan.initial_algorithms, *map(blocks.parse, context.study.initial_algorithms)]
        initial_algorithms += plan.list_presets(space)
        self._optimiser = OptunaOptimiser(space, sampler, context.objective, initial_algorithms, self._stored_trials)
        self.intensifier: Intensifier = pkgutil.resolve_name(method.intensifier_factory)(search, context.objective)
        self._batch_size = get_batch_size(search, custom_sampler)
        self._trial_budget = max(plan.get_trial_budget(space), len(self._stored_trials))
        self._move_counter = MoveCounter()

    def ask_batch(self) -> list[Proposal]:
        """Return the next batch, which is empty once the trial budget, the move limit or the sampler is exhausted."""
        search = self._context.plan.search
        if search.move_limit and self._move_counter.total >= search.move_limit * search.method_spec.budget_fraction:
            return []
        remaining_count = self._trial_budget - self._optimiser.proposal_count
        return list(islice(iter(self._optimiser.ask, None), min(self._batch_size, remaining_count)))

    def run_batch(self, batch: list[Proposal], generation: int, schedule: SampleSchedule) -> list[Trial]:
        trials = self._stored_trials[batch[0].number : batch[-1].number + 1]
        if len(trials) < len(batch):
            # The first part of the batch is stored already if the study's budget was extended.
            started = time.time()
            new_trials = _assign_times(list(self._evaluate_batch(batch, generation, schedule))[len(trials) :], started)
            self._context.save_trials(new_trials)
            trials += new_trials
        for proposal, trial in zip(batch, trials, strict=True):
            self._optimiser.tell(proposal, trial)
            self._move_counter.add_trial(trial)
        self.intensifier.record_trials(trials)
        return trials

    def _evaluate_batch(self, batch: list[Proposal], generation: int, schedule: SampleSchedule) -> Iterator[Trial]:
        for chunk in schedule.split_batch(batch):
            evaluator = schedule.get_evaluator(generation, chunk[0].number)
            results = self.intensifier.evaluate_challengers([proposal.algorithm for proposal in chunk], evaluator)
            for proposal, result in zip(chunk, results, strict=True):
                yield self._context.build_trial(
                    result,
                    evaluator.cached_evaluator.sample,
                    proposal.point,
                    family=self._family,
                    repeat=self._repeat,
                    number=proposal.number,
                    generation=generation,
                )


def _assign_times(trials: list[Trial], started: float) -> list[Trial]:
    """Divide the time since `started` among `trials`, which ran concurrently, in proportion to their work.

    A timed search may have executed its runs in advance, so a duration is at least the measured planning time.
    """
    work = np.array([trial.move_count + trial.mean("expansions") * trial.problems + 1 for trial in trials])
    planning_seconds = [trial.metrics.get("planning_seconds", 0) * trial.problems for trial in trials]
    shares = max(time.time() - started, 0) * work / work.sum()
    return [
        replace(trial, started=started + float(offset), seconds=max(float(share), measured))
        for trial, share, offset, measured in zip(
            trials, shares, shares.cumsum() - shares, planning_seconds, strict=True
        )
    ]
