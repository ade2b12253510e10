"""Validation: select a winner from the finalists on a selection set, and report it on separate test sets."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

import blocks
import rtsearch
from blocks import Algorithm, InputError
from blocks.domains.base import Floats
from blocks.presets import name_of
from rtsearch.analysis.comparison import compare_all_pairs, compute_differences, compute_interval, qualify_by_loops
from rtsearch.analysis.effects import build_ablation_path
from rtsearch.analysis.formulas import list_term_removals
from rtsearch.analysis.statistics import compute_kendall_tau
from rtsearch.analysis.validation import held_out as splits
from rtsearch.analysis.validation.candidates import Candidate, assign_roles
from rtsearch.analysis.validation.finalists import Finalists
from rtsearch.analysis.validation.result import (
    DOCUMENT_KEY,
    WINNER_ROLES,
    Validation,
    is_main_row,
    load_validation,
    save_view_document,
)
from rtsearch.analysis.validation.stages import evaluate_stage, get_validation_limits
from rtsearch.definition.groups import Group, get_held_out_set_names
from rtsearch.definition.schema import Definition
from rtsearch.evaluation import METRICS, Executor, Limits, Objective, Result, check_supported, resolve_objective
from rtsearch.evaluation.metrics import list_optional_metrics
from rtsearch.problems import Problems
from rtsearch.progress import StageProgress
from rtsearch.rows import Row
from rtsearch.store import Store, StoredStudy
from rtsearch.store.cached_evaluator import CachedEvaluator

ABLATION_PROBLEM_COUNT = 500


def check_validation(definition: Definition, groups: Mapping[str, Group], base: Path) -> None:
    """Raise InputError for an invalid [validation] table, so that the error precedes the search."""
    baselines = _parse_baselines(definition)
    for group in groups.values():
        for problems in (group.problems, *splits.load_test_sources(definition, group, base).values()):
            check_supported(baselines, problems)


def validate_study(
    study: StoredStudy,
    store: Store,
    executor: Executor,
    *,
    groups: Mapping[str, Group],
    others: Sequence[str | Algorithm] = (),
    progress: StageProgress | None = None,
) -> Validation:
    """Validate each group's finalists against the baselines and `others`, and store the result.

    The caller holds the study's lock. The result is empty if `validation.on` is empty.
    """
    definition = study.definition
    baseline_roles = dict.fromkeys(map(blocks.parse, others), "named") | dict.fromkeys(
        _parse_baselines(definition), "baseline"
    )
    validators = []
    for group in groups.values():
        finalists = Finalists.from_store(store, study, group.name)
        if finalists.trials and get_held_out_set_names(definition, group):
            sources = splits.load_test_sources(definition, group, Path(study.base_directory))
            validators.append(_Validator(study, store, executor, group, finalists, baseline_roles, sources, progress))

    trials = store.count_trials(study)
    inputs = [
        rtsearch.__version__,
        trials,
        definition.validation,
        *(validator.get_signature_inputs() for validator in validators),
    ]
    validation = Validation(trials=trials, signature=hashlib.sha256(repr(inputs).encode()).hexdigest())
    if (stored := load_validation(store, study)) and stored.signature == validation.signature:
        validation = stored
    else:
        for validator in validators:
            validator.append_results(validation)
        store.save_document(study, DOCUMENT_KEY, asdict(validation))
    save_view_document(store, study, validation.add_labels(definition))
    return validation


def _parse_baselines(definition: Definition) -> list[Algorithm]:
    try:
        return [blocks.parse(text) for text in definition.baseline_notations]
    except InputError as error:
        raise InputError(f"validation.against: {error}") from None


@dataclass
class _Validator:
    """The validation of one group."""

    study: StoredStudy
    store: Store
    executor: Executor
    group: Group
    finalists: Finalists
    baseline_roles: dict[Algorithm, str]
    sources: dict[str, Problems]
    progress: StageProgress | None

    def __post_init__(self) -> None:
        self.definition = self.study.definition
        self.objectives: list[str] = self.study.groups[self.group.name]["objectives"]
        optional_metrics = list_optional_metrics(self.group.limits)
        self.metrics = list(dict.fromkeys([*self.objectives, *self.definition.search.constraints, *optional_metrics]))
        self.timing = self.definition.search.timing or any(METRICS[metric].timed for metric in self.metrics)
        self.limits = get_validation_limits(self.definition, self.group)
        self.finalist_algorithms = [blocks.parse(text) for text in self.finalists.algorithms]

    def get_signature_inputs(self) -> list[object]:
        """Return the values of this group that `Validation.signature` hashes."""
        fingerprints = [algorithm.fingerprint for algorithm in (*self.finalist_algorithms, *self.baseline_roles)]
        sources = [source.fingerprint for source in self.sources.values()]
        return [
            self.finalists.repeat_incumbents,
            fingerprints,
            sources,
            hashlib.sha256(self.group.history.keys).hexdigest(),
        ]

    def append_results(self, validation: Validation) -> None:
        training_keys = self.store.load_training_keys(self.study)
        sets = splits.build_test_sets(self.definition, self.group, self.sources, training_keys)
        for held_out in sets:
            check_supported([*self.finalist_algorithms, *self.baseline_roles], held_out.problems)
        selection_set = self.group.training_problems[:0]
        if len(self.finalist_algorithms) > 1:
            selection_set, sets = splits.split_selection_set(self.group, sets, training_keys, self.definition.seed)
        candidates = self._rank_finalists(selection_set)
        candidates += self._score_baselines({candidate.algorithm for candidate in candidates})

        algorithms = [candidate.algorithm for candidate in candidates]
        evaluations = [
            self._evaluate_algorithms(f"validating on {held_out.name}", algorithms, held_out.problems, self.limits)
            for held_out in sets
        ]
        diverging = {result.algorithm for _, results in evaluations for result in results if result.diverged}
        candidates = [
            replace(candidate, diverges=candidate.diverges or candidate.algorithm in diverging)
            for candidate in candidates
        ]
        candidates = assign_roles(candidates, self.baseline_roles)

        for held_out, (sample, unordered) in zip(sets, evaluations, strict=True):
            results = [unordered[algorithms.index(candidate.algorithm)] for candidate in candidates]
            rows = self._build_rows(held_out, candidates, results)
            is_main = list(map(is_main_row, rows))
            validation.rows += rows
            validation.pairs += compare_all_pairs(
                list(compress(rows, is_main)), list(compress(results, is_main)), held_out.units, ("family", "algorithm")
            )
            validation.sets.append(
                {"group": self.group.name, "name": held_out.name, "sample": sample, "chosen_on": len(selection_set)}
                | {
                    "resampled": validation.rows[-1]["resampled"],
                    "metrics": self.metrics,
                    "objectives": self.objectives,
                }
                | self._compute_diagnostics(candidates, results)
            )
        for candidate in self._select_ablated(candidates):
            validation.ablation += self._run_ablation(candidate, sets[0])
            validation.term_ablation += self._run_term_ablation(candidate, sets[0])

    def _find_reference(self, candidates: list[Candidate]) -> int:
        """Return the index of the row that `validation.reference` names. A family's first row is its best."""
        reference = self.definition.validation.reference
        if reference is None:
            return 0
        if reference not in self.definition.spaces:
            return [candidate.algorithm for candidate in candidates].index(blocks.parse(reference))
        return next((index for index, candidate in enumerate(candidates) if candidate.family == reference), 0)

    def _select_ablated(self, candidates: list[Candidate]) -> list[Candidate]:
        table, winners = self.definition.validation, [c for c in candidates if c.role in WINNER_ROLES]
        if table.ablate is not None:
            return [winner for winner in winners if winner.family in table.ablate]
        return [winner for winner in winners if winner.family == table.reference] or winners[:1]

    def _get_objective(self, problems: Problems) -> Objective:
        metrics = [resolve_objective(problems.optimal, metric) for metric in self.objectives]
        return Objective(metrics, self.definition.search.constraints)

    def _evaluate_algorithms(
        self,
        stage: str,
        algorithms: list[Algorithm],
        problems: Problems,
        limits: Limits,
        *,
        ignore_cache: bool = True,
        weights: Floats | None = None,
    ) -> tuple[str, list[Result]]:
        """Return the stored sample's key and the results. `ignore_cache` applies only to timed evaluations."""
        timing = self.timing or any(algorithm.timed for algorithm in algorithms)
        evaluator = CachedEvaluator(
            self.store, self.study, self.executor, problems, limits, self.definition.seed, timing, weights
        )
        return evaluator.sample.key, evaluate_stage(
            evaluator, algorithms, f"{self.group.name} {stage}", self.progress, ignore_cache and timing
        )

    def _rank_finalists(self, problems: Problems) -> list[Candidate]:
        """Return the finalists, best first on `problems`, or by training score if `problems` is empty."""
        candidates = [
            Candidate(
                blocks.parse(trial.algorithm), trial.score, trial.diverged > 0, trial, feasible=not trial.violation
            )
            for trial in self.finalists.trials
        ]
        if not len(problems):
            return candidates
        _, results = self._evaluate_algorithms("selecting the winner", self.finalist_algorithms, problems, self.limits)
        objective = self._get_objective(problems)
        by_algorithm = {result.algorithm: result for result in results}
        front = {result.algorithm for result in objective.get_pareto_front(results)}
        for candidate in candidates:
            candidate.diverges |= by_algorithm[candidate.algorithm].diverged > 0
            candidate.feasible = objective.is_feasible(by_algorithm[candidate.algorithm])
            if len(self.objectives) > 1 and candidate.algorithm in front:
                candidate.role = "front"
        return sorted(candidates, key=lambda candidate: objective.get_rank_key(by_algorithm[candidate.algorithm]))

    def _score_baselines(self, listed: set[Algorithm]) -> list[Candidate]:
        """Return the baselines that are not in `listed`, with training scores on the best trial's sample."""
        baselines = [algorithm for algorithm in self.baseline_roles if algorithm not in listed]
        if not baselines:
            return []
        sample = self.store.sample(self.study, self.finalists.trials[0].sample)
        problems = splits.select_by_keys(self.group.problems, sample.keys)
        _, results = self._evaluate_algorithms(
            "scoring baselines", baselines, problems, sample.limits, ignore_cache=False, weights=sample.weights
        )
        return [Candidate(result.algorithm, result.mean(self.objectives[0]), result.diverged > 0) for result in results]

    def _build_rows(self, held_out: splits.HeldOutSet, candidates: list[Candidate], results: list[Result]) -> list[Row]:
        problems, units = held_out.problems, held_out.units
        objective, *other_metrics = [resolve_objective(problems.optimal, metric) for metric in self.metrics]
        reference = self._find_reference(candidates)
        differences = compute_differences([(result, results[reference]) for result in results], objective, units)
        criteria = self._get_objective(problems)
        front = criteria.get_pareto_mask(results)
        rows = []
        for candidate, result, difference, is_on_front in zip(candidates, results, differences, front, strict=True):
            row: Row = {"group": self.group.name, "family": candidate.family}
            row |= {"algorithm": str(candidate.algorithm), "name": name_of(candidate.algorithm), "role": candidate.role}
            row |= {"held_out": held_out.name, "problems": len(problems), "maps": problems.map_count}
            row |= {"objective": objective, "search_score": candidate.search_score, objective: result.mean(objective)}
            row |= compute_interval(result, objective, units) | result.summarise_metric(objective) | difference
            # A loop that was proven on any problem of the study counts on every held-out set.
            row |= {"loops": candidate.diverges, "reference": candidate is candidates[reference]}
            row["verdict"] = qualify_by_loops(
                row["verdict"], loops=candidate.diverges, baseline_loops=candidates[reference].diverges
            )
            row |= {metric: result.mean(metric) for metric in ("suboptimality", "cost", "expansions", *other_metrics)}
            for metric in other_metrics:
                interval = compute_interval(result, metric, units)
                row |= {f"{metric}_low": interval["low"], f"{metric}_high": interval["high"]}
            if len(self.objectives) > 1:
                row["on_front"] = bool(is_on_front)
            if criteria.constraints:
                row["keeps_constraints"] = criteria.is_feasible(result)
            rows.append(row | {"parameters": candidate.trial.parameters if candidate.trial else {}})
        return rows

    def _compute_diagnostics(self, candidates: list[Candidate], results: list[Result]) -> Row:
        objective, winner = self.objectives[0], candidates[0]
        test_scores = {str(result.algorithm): result.mean(objective) for result in results}
        training_scores = {
            str(candidate.algorithm): candidate.search_score for candidate in candidates if candidate.trial
        }
        tau = (
            compute_kendall_tau(list(training_scores.values()), [test_scores[notation] for notation in training_scores])
            if len(training_scores) > 2
            else math.nan
        )
        comparable_score = self._score_under_training_limits(results[0])
        selection_bias = (
            1 - winner.search_score / comparable_score if comparable_score and math.isfinite(comparable_score) else None
        )
        return {
            "winner": str(winner.algorithm) if winner.role == "winner" else None,
            "any_feasible": any(candidate.feasible for candidate in candidates),
            "candidates": len(self.finalist_algorithms),
            "search_rank": self.finalist_algorithms.index(winner.algorithm) + 1,
            "search_score": winner.search_score,
            "comparable_score": comparable_score,
            "flattery": selection_bias,
            "rank_agreement": None if math.isnan(tau) else tau,
            "repeats": {
                family: [test_scores[notation] for notation in notations]
                for family, notations in self.finalists.repeat_incumbents.items()
            },
        }

    def _score_under_training_limits(self, result: Result) -> float | None:
        """Return the held-out mean under the training limits, or None if `result` does not determine it.

        A higher cutoff increases the mean by itself, which is not selection bias.
        """
        objective, training_limits = self.objectives[0], self.group.limits
        if self.limits == training_limits:
            return result.mean(objective)
        if (
            objective == "suboptimality"
            and self.limits.max_runs == 1
            and replace(self.limits, cutoff=min(self.limits.cutoff, training_limits.cutoff)) == training_limits
        ):
            return float(np.minimum(result.values(objective), training_limits.cutoff).mean())
        return None

    def _run_ablation(self, winner: Candidate, held_out: splits.HeldOutSet) -> list[Row]:
        changes = {}
        for change, algorithm in build_ablation_path(winner.algorithm):
            with suppress(InputError):  # skip a step that the domain does not support
                check_supported([algorithm], held_out.problems)
                changes[algorithm] = change
        return self._compare_variants(winner, held_out, changes, is_cumulative=True)

    def _run_term_ablation(self, winner: Candidate, held_out: splits.HeldOutSet) -> list[Row]:
        changes = {algorithm: f"without {term}" for term, algorithm in list_term_removals(winner.algorithm)}
        if not changes:
            return []
        return self._compare_variants(winner, held_out, {winner.algorithm: "all terms"} | changes, is_cumulative=False)

    def _compare_variants(
        self, winner: Candidate, held_out: splits.HeldOutSet, changes: Mapping[Algorithm, str], *, is_cumulative: bool
    ) -> list[Row]:
        """Compare each algorithm in `changes` with the previous one if `is_cumulative`, and else with the first."""
        problems = splits.subsample_problems(held_out.problems, ABLATION_PROBLEM_COUNT, self.definition.seed)
        _, results = self._evaluate_algorithms("ablation", list(changes), problems, self.group.limits)
        objective = resolve_objective(problems.optimal, self.objectives[0])
        units = splits.HeldOutSet(held_out.name, problems, held_out.has_unseen_maps).units
        references = [results[0], *results[:-1]] if is_cumulative else [results[0]] * len(results)
        steps = compute_differences(list(zip(results, references, strict=True)), objective, units)
        return [
            {"group": self.group.name, "change": changes[result.algorithm], "algorithm": str(result.algorithm)}
            | {"family": winner.family, "held_out": held_out.name, "problems": len(problems), "objective": objective}
            | result.summarise_metric(objective)
            | compute_interval(result, objective, units)
            | step
            for result, step in zip(results, steps, strict=True)
        ]
