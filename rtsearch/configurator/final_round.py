"""The final round: the best algorithms run on one common sample, since scores on different samples are noisy."""

import pkgutil
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import groupby

import blocks
from rtsearch.configurator.context import SearchContext
from rtsearch.definition.methods import Resampling
from rtsearch.evaluation import Objective
from rtsearch.progress import Progress
from rtsearch.store import Trial

FINALISTS_PER_REPEAT = 12
"""With several objectives, each repeat's Pareto front is added to these."""


def run_final_round(context: SearchContext, progress: Progress) -> None:
    """Evaluate and store the finalists of every family, unless all of the group's trials have the same sample."""
    plan = context.plan
    trials = context.store.trials(context.study, group=context.group.name, final=False)
    if not _has_multiple_samples(trials):
        return
    finalists = [
        finalist
        for family in plan.definition.list_families(context.group.name)
        for finalist in _select_family_finalists(context, [trial for trial in trials if trial.family == family])
    ]
    progress(description="finalists")
    if plan.search.method_spec.grows_samples:
        sample_sizes = pkgutil.resolve_name(plan.search.method_spec.sample_sizes)
        size = sample_sizes.compute_final_sample_size(1 + max(trial.generation for trial in trials))
        evaluator = context.build_stratified_evaluator(0, size, [3, 0])
    else:
        evaluator = context.build_evaluator(plan.sample_final_problems(context.group), repeat=0)
    results = evaluator.evaluate_algorithms([blocks.parse(trial.algorithm) for trial in finalists])
    final_trials = [
        context.build_trial(
            result,
            evaluator.sample,
            trial.parameters,
            family=trial.family,
            repeat=trial.repeat,
            number=trial.number,
            generation=trial.generation,
            final=True,
        )
        for trial, result in zip(finalists, results, strict=True)
    ]
    context.save_trials(final_trials)


def _select_family_finalists(context: SearchContext, trials: Sequence[Trial]) -> list[Trial]:
    search = context.plan.search
    if search.method_spec.finalist_selector is None:
        return select_finalists(trials, context.objective, search.resampling)
    selector = pkgutil.resolve_name(search.method_spec.finalist_selector)
    finalists: dict[str, Trial] = {}
    for (family, _), repeat_trials in groupby(trials, lambda trial: (trial.family, trial.repeat)):
        for trial in selector(list(repeat_trials), context.plan.spaces[context.group.name, family], context.objective):
            finalists.setdefault(trial.algorithm, trial)
    return list(finalists.values())


def select_finalists(trials: Sequence[Trial], objective: Objective, resampling: Resampling) -> list[Trial]:
    """Return one trial for each finalist among one family's `trials`, or none if they all have the same sample."""
    if not _has_multiple_samples(trials):
        return []
    # Divergence on any sample excludes an algorithm, unless that would exclude them all.
    diverging_algorithms = {trial.algorithm for trial in trials if trial.diverged}
    complete_trials = [trial for trial in trials if trial.complete]
    trials_by_repeat = defaultdict(list)
    for trial in [trial for trial in complete_trials if trial.algorithm not in diverging_algorithms] or complete_trials:
        trials_by_repeat[trial.repeat].append(trial)
    finalists: dict[str, Trial] = {}
    for candidates in trials_by_repeat.values():
        candidates.sort(key=lambda trial: trial.sort_key)
        if resampling == "generation":
            candidates = _sort_by_rank_in_generation(candidates)
        best_trials = list({trial.algorithm: trial for trial in candidates}.values())[:FINALISTS_PER_REPEAT]
        for trial in best_trials + (objective.get_pareto_front(candidates) if len(objective.metrics) > 1 else []):
            finalists.setdefault(trial.algorithm, trial)
    return list(finalists.values())


def _has_multiple_samples(trials: Sequence[Trial]) -> bool:
    return len({trial.sample for trial in trials}) > 1


def _sort_by_rank_in_generation(ranked_trials: list[Trial]) -> list[Trial]:
    """Sort by a trial's rank in its generation times that generation's age, where the last generation has age 1.

    Generations have different samples, so ranks are comparable between them and scores are not.
    """
    last_generation = max((trial.generation for trial in ranked_trials), default=0)
    ranks: Counter[int] = Counter()
    sort_keys = []
    for trial in ranked_trials:
        ranks[trial.generation] += 1
        sort_keys.append(ranks[trial.generation] * (last_generation - trial.generation + 1))
    return [ranked_trials[index] for index in sorted(range(len(ranked_trials)), key=sort_keys.__getitem__)]
