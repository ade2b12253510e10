"""`compare_studies`: the winners of several studies, paired on problems that none of them searched."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import blocks
from blocks import InputError
from blocks.errors import format_suggestion
from rtsearch.analysis.comparison import compare_all_pairs, compute_differences, compute_interval
from rtsearch.analysis.result_rows import build_group_labels, build_result_rows
from rtsearch.analysis.validation.held_out import HeldOutSet
from rtsearch.analysis.validation.result import Validation, load_validation
from rtsearch.analysis.validation.stages import get_validation_limits
from rtsearch.definition.groups import Group
from rtsearch.definition.history import SearchHistory
from rtsearch.definition.plan import Plan
from rtsearch.evaluation import Limits, Result, evaluate
from rtsearch.problems import Problems
from rtsearch.problems.limits import MIN_PROBLEMS
from rtsearch.rows import Row, Rows
from rtsearch.store import lifecycle
from rtsearch.store.identity import SAMPLER
from rtsearch.study import Findings, Study


@dataclass(frozen=True)
class StudyComparison:
    """The result of `compare_studies`."""

    rows: Rows
    """One for each study. `difference` is from the first study's winner."""
    pairs: Rows
    """One for each pair of studies, under one Holm correction."""
    problems: Problems
    """The problems on which the winners were scored."""


@dataclass(frozen=True)
class _Entry:
    name: str
    winner: blocks.Algorithm
    label: str
    objective: str
    limits: Limits
    group: Group
    searched: SearchHistory
    """The problems that influenced the choice of `winner`."""


def compare_studies(
    studies: Sequence[Study],
    problems: Problems | None = None,
    *,
    group: str | None = None,
    sample: int = 5000,
    seed: int = 0,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Callable[[int], None] | None = None,
) -> StudyComparison:
    """Evaluate the winners of several studies on the same problems, under the first study's objective and limits.

    A problem is excluded, under any move rule, if a study or its ancestor trained on it or selected its winner on it.

    Args:
        studies: Two or more finished studies. They may be in different databases.
        problems: The candidate problems. The default is those of all studies or, if too few of them remain for a
            confidence interval, new random problems on the first study's training maps.
        group: The name of the group to compare, in studies that have several.
        sample: The maximum number of problems.
        seed: The seed for the sample and for tie-breaking.
        workers: The number of threads. The default is one per usable core.
        cluster: The address of a Dask scheduler to use instead of local threads.
        progress: Called with the number of newly completed runs.

    Returns:
        The comparison with the first study, all pairwise comparisons, and the problems.

    Raises:
        InputError: If a study is stale or has no winner, the studies are incompatible, or no problem remains.
    """
    if len(studies) < 2:
        raise InputError(f"studies must have at least 2 items, got {len(studies)}")
    if sample < 1:
        raise InputError(f"sample must be at least 1, got {sample}")
    entries = [_load_entry(study, group) for study in studies]
    for entry in entries:
        if entry.winner != blocks.parse(str(entry.winner)):
            raise InputError(f"a later study's plugin redefines a block of {entry.name!r}; rename one of the blocks")
    held_out, first = _select_problems(entries, problems, sample, seed), entries[0]
    evaluation = evaluate(
        dict.fromkeys(entry.winner for entry in entries),
        held_out.problems,
        cutoff=first.limits.cutoff,
        max_moves=first.limits.max_moves,
        seed=seed,
        metric=first.objective,
        workers=workers,
        cluster=cluster,
        progress=progress,
    )
    results = [next(result for result in evaluation if result.algorithm == entry.winner) for entry in entries]
    objective = evaluation.metric
    differences = compute_differences([(result, results[0]) for result in results], objective, held_out.units)
    labels = [entry.label for entry in entries]
    rows = [
        {"study": entry.name, "algorithm": str(entry.winner)}
        | {"label": entry.label if labels.count(entry.label) == 1 else f"{entry.label} ({entry.name})"}
        | _summarise_result(result, objective, held_out)
        | difference
        for entry, result, difference in zip(entries, results, differences, strict=True)
    ]
    pairs = compare_all_pairs(rows, results, held_out.units, ("study", "algorithm", "label"))
    columns = ["study", "algorithm", "problems", "maps", objective, "low", "high", "unsolved", "cutoff", "difference"]
    columns += ["difference_low", "difference_high", "verdict"] + ["more_problems"] * any(
        row["more_problems"] for row in rows
    )
    return StudyComparison(Rows(rows, columns), Rows(pairs), held_out.problems)


def _load_entry(study: Study, group: str | None) -> _Entry:
    with study.read_stored_study() as (store, stored):
        if not stored.finished:
            raise InputError(f"study {stored.name!r} is unfinished; resume it with rtsearch run")
        name = next(iter(stored.groups)) if len(stored.groups) == 1 else group
        if name is None or name not in stored.groups:
            hint = format_suggestion(name or "", stored.groups)
            raise InputError(f"group must name a group of study {stored.name!r}, got {group!r}; {hint}")
        plan = Plan(stored.definition, Path(stored.base_directory), stored.name)
        lifecycle.resume_study(store, stored, plan, stored.identity[SAMPLER])
        validation = load_validation(store, stored) or Validation()
        winner = Findings(build_result_rows(store, stored, 1), validation).get_winners().get(name)
        if winner is None:
            raise InputError(f"study {stored.name!r} has no winner")
        # Only the current test sets, and the ablation's subsets of them, are known not to have chosen the winner.
        test_keys = [store.sample(stored, held_out["sample"]).keys for held_out in validation.sets]
        searched_samples = [
            sample
            for sample in store.load_samples(stored)
            if not any(np.isin(sample.keys, keys).all() for keys in test_keys)
        ]
        label = build_group_labels(store, stored, validation, name).get_algorithm_label(winner)
    return _Entry(
        stored.name,
        blocks.parse(winner),
        label,
        stored.groups[name]["objectives"][0],
        get_validation_limits(plan.definition, plan.groups[name]),
        plan.groups[name],
        plan.groups[name].history.add_samples(searched_samples),
    )


def _select_problems(entries: Sequence[_Entry], candidates: Problems | None, size: int, seed: int) -> HeldOutSet:
    def sample_unsearched(problems: Problems) -> Problems:
        for entry in entries:
            problems = problems[~entry.searched.match_problems(problems)]
        return problems.sample_distinct(size, seed)

    name = "problems that no study searched"
    if candidates is not None:
        problems = sample_unsearched(candidates)
    else:
        problem_sets = [entry.group.problems for entry in entries]
        if len(rules := {(problems.moves, problems.terrain) for problems in problem_sets}) > 1:
            raise InputError(f"the studies differ in moves or terrain, {sorted(rules)}; name the problems to use")
        candidates = Problems.concatenate(problem_sets)
        problems = sample_unsearched(candidates)
        if len(problems) < min(size, MIN_PROBLEMS):
            fresh = sample_unsearched(entries[0].group.generate_fresh_problems(size, (seed, 2), candidates))
            name, problems = ("new random problems", fresh) if len(fresh) > len(problems) else (name, problems)
    if not len(problems):
        raise InputError("the studies have searched every problem; name other problems")
    return HeldOutSet(name, problems, not any(entry.searched.match_maps(problems).any() for entry in entries))


def _summarise_result(result: Result, objective: str, held_out: HeldOutSet) -> Row:
    row: Row = {
        "held_out_label": held_out.name,
        "problems": len(held_out.problems),
        "maps": held_out.problems.map_count,
    }
    row |= {"objective": objective} | result.summarise_metric(objective)
    return row | compute_interval(result, objective, held_out.units) | {"loops": result.diverged > 0}
