"""Analysis of formulas: the algorithm without each term, and the Pareto front of size against score."""

from collections.abc import Sequence
from typing import NamedTuple

from blocks import Algorithm
from blocks.configuration.formulas.features import FORMULA_ROLES
from blocks.configuration.formulas.formula import build_formula, get_formulas
from rtsearch.definition.formula_terms import join_terms, split_terms
from rtsearch.evaluation.objective import find_non_dominated
from rtsearch.store import Trial


class TermRemoval(NamedTuple):
    description: str
    algorithm: Algorithm


class SizedTrial(NamedTuple):
    trial: Trial
    node_count: int
    is_on_front: bool


def list_term_removals(algorithm: Algorithm) -> list[TermRemoval]:
    """Return `algorithm` without each term of its formulas in turn. The other weights are unchanged."""
    removals = []
    for role, formula in algorithm.formulas.items():
        weights = split_terms(formula.expression)
        for term, weight in weights.items() if len(weights) > 1 else ():
            remainder = join_terms({other: value for other, value in weights.items() if other != term})
            values = {**algorithm.parameters, f"{role}_formula": build_formula(remainder, role).text}
            term_text = build_formula(join_terms({term: weight}), role).text
            removals.append(TermRemoval(f"{role}[{term_text}]", Algorithm.of(values)))
    return removals


def compute_size_front(ranking: Sequence[Trial]) -> list[SizedTrial]:
    """Return the final round's trials that have formulas, smallest first. They share a sample, unlike other trials."""
    trials = [
        trial
        for trial in ranking
        if trial.final and any(trial.parameters.get(f"{role}_formula") for role in FORMULA_ROLES)
        if trial.complete and not (trial.violation or trial.diverged)
    ]
    if not trials:
        return []
    sizes = [sum(formula.node_count for formula in get_formulas(trial.parameters).values()) for trial in trials]
    is_on_front = find_non_dominated([(size, trial.score) for size, trial in zip(sizes, trials, strict=True)])
    return sorted(map(SizedTrial, trials, sizes, is_on_front.tolist(), strict=True), key=lambda each: each.node_count)
