"""Per-problem selection: fit a selector on the training maps, and evaluate it on held-out maps."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray

import blocks
from blocks import Algorithm, InputError
from rtsearch.analysis.comparison import compute_differences, compute_interval
from rtsearch.analysis.selection.selector import Selector, build_greedy_portfolio, build_score_matrix
from rtsearch.analysis.validation import held_out as splits
from rtsearch.analysis.validation.finalists import Finalists
from rtsearch.analysis.validation.stages import evaluate_stage, get_validation_limits
from rtsearch.definition.groups import Group
from rtsearch.evaluation import Executor, Result
from rtsearch.progress import StageProgress
from rtsearch.rows import Row
from rtsearch.store import Store, StoredStudy
from rtsearch.store.cached_evaluator import CachedEvaluator


@dataclass(frozen=True)
class Selection:
    """The result of `Study.select`."""

    rows: list[Row]
    """For each group: the best single algorithm, the selector, the oracle, and the portfolio's other members."""
    selectors: dict[str, Selector]
    """The selector of each group, by group name."""


def run_selection(
    study: StoredStudy,
    store: Store,
    executor: Executor,
    *,
    groups: Mapping[str, Group],
    size: int = 4,
    train: int = 20_000,
    progress: StageProgress | None = None,
) -> Selection:
    """Build a portfolio of at most `size` of the study's algorithms, and fit a selector on `train` problems.

    The caller holds the study's lock. The limits and the size of the test set come from [validation].
    """
    if find_spec("sklearn") is None:
        raise InputError("selection needs scikit-learn: pip install scikit-learn")
    if size < 2:
        raise InputError(f"size must be at least 2, got {size}")
    if train < 1:
        raise InputError(f"train must be at least 1, got {train}")
    definition, training_keys = study.definition, store.load_training_keys(study)
    selection = Selection([], {})
    for name, group in groups.items():
        objective, limits = study.groups[name]["objectives"][0], get_validation_limits(definition, group)
        shortlist = _build_shortlist(store, study, name, objective, size)
        test_problems = splits.subsample_problems(
            splits.find_unseen_map_problems(group, training_keys), definition.validation.sample, definition.seed
        )
        training_problems = splits.subsample_problems(
            splits.exclude_maps(group.training_problems, test_problems), train, (definition.seed, 1)
        )

        evaluator = CachedEvaluator(store, study, executor, training_problems, limits, definition.seed)
        results = evaluate_stage(evaluator, shortlist, f"{name} training", progress)
        results = [result for result in results if not result.diverged] or results
        selector = Selector.fit(results, training_problems, objective, size, definition.seed)
        results = evaluate_stage(
            replace(evaluator, problems=test_problems), selector.portfolio, f"{name} unseen maps", progress
        )
        rows = _build_rows(
            results,
            selector.predict_indices(test_problems),
            objective,
            splits.HeldOutSet("maps", test_problems, has_unseen_maps=True),
        )
        selection.rows.extend({"group": name} | row | {"trained_on": len(training_problems)} for row in rows)
        selection.selectors[name] = selector
    return selection


def _build_shortlist(store: Store, study: StoredStudy, group: str, objective: str, size: int) -> list[Algorithm]:
    """Return the feasible finalists, and a greedy portfolio of `2 * size` on the best trial's sample."""
    finalists = Finalists.from_store(store, study, group)
    if not finalists.trials:
        raise InputError(f"study {study.name!r} has no finished trial to select from; run it first")
    sample = store.sample(study, finalists.trials[0].sample)
    trials = [trial for trial in store.ranking(study, group=group, complete=True) if not trial.violation]
    notations = [trial.algorithm for trial in trials if trial.sample == sample.key]
    if not trials:
        raise InputError(f"no algorithm of study {study.name!r} satisfies search.constraints, so none can be selected")
    stored = store.load_cached_outcomes(study, sample.key, list(map(blocks.parse, notations)))
    results = [
        Result(algorithm, outcomes, sample.optimal, sample.limits)
        for algorithm, outcomes in sorted(stored.items(), key=lambda pair: str(pair[0]))
        if len(outcomes) == len(sample)
    ]
    complementary = [
        results[index].algorithm for index in build_greedy_portfolio(build_score_matrix(results, objective), 2 * size)
    ]
    feasible = [blocks.parse(trial.algorithm) for trial in finalists.trials if not trial.violation]
    return list(dict.fromkeys([*feasible, *complementary]))


def _build_rows(
    results: list[Result], selected_indices: NDArray[np.int64], objective: str, test_set: splits.HeldOutSet
) -> list[Row]:
    best_single, outcomes = results[0], np.array([result.outcomes for result in results])
    selected_fractions = np.bincount(selected_indices, minlength=len(results)) / len(selected_indices)

    def build_row(role: str, indices: NDArray[np.int64] | int) -> Row:
        result = replace(best_single, outcomes=outcomes[indices, np.arange(len(selected_indices))])
        member = indices if isinstance(indices, int) else None
        (difference,) = compute_differences([(result, best_single)], objective, test_set.units)
        return (
            {"role": role, "algorithm": None if member is None else str(results[member].algorithm)}
            | {"chosen": None if member is None else float(selected_fractions[member])}
            | {"problems": len(selected_indices), "maps": test_set.problems.map_count, "objective": objective}
            | result.summarise_metric(objective)
            | compute_interval(result, objective, test_set.units)
            | {name: difference[name] for name in ("difference", "difference_low", "difference_high")}
            | {"verdict": difference["verdict"] if role == "selector" else None}  # the only hypothesis tested
        )

    oracle = build_score_matrix(results, objective).argmin(axis=1)
    members = [build_row("member", index) for index in range(1, len(results))]
    return [build_row("best single", 0), build_row("selector", selected_indices), build_row("oracle", oracle), *members]
