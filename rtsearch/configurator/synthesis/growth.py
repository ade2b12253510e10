"""The moves of the local search that add terms to a formula."""

from collections.abc import Collection, Iterator

import numpy as np

from blocks.configuration.formulas.features import FEATURES
from blocks.configuration.formulas.formula import FUNCTION_ARITIES, count_nodes
from blocks.configuration.syntax_tree import Expression, Number, Operation, Variable
from rtsearch.definition.formula_dimension import FormulaDimension
from rtsearch.definition.formula_terms import Term, join_terms

THRESHOLDS = (3, 6, 12, 25, 50, 100)
NONLINEAR_TERM_COUNT = 4


def propose_terms(dimension: FormulaDimension, terms: Collection[Term], rng: np.random.Generator) -> list[Term]:
    """Return new terms for a formula that has `terms`, as many as `dimension.size` allows."""
    weights = dict.fromkeys(terms, 1.0)
    for term in _iter_candidate_terms(dimension, terms, rng):
        if count_nodes(join_terms(weights | {term: 1.0})) <= dimension.size:
            weights[term] = 1.0
    return list(weights)[len(terms) :]


def _iter_candidate_terms(
    dimension: FormulaDimension, terms: Collection[Term], rng: np.random.Generator
) -> Iterator[Term]:
    """Yield a linear sum under a new gate, then nonlinear terms, then the linear terms that other gates lack."""
    run_features = [name for name in dimension.features if not FEATURES[name].is_per_candidate]
    # A term that is equal for all candidates cannot change a choice.
    summands = [name for name in dimension.features if dimension.role != "choice" or name not in run_features]
    gates = list(dict.fromkeys([(), *(term.gate for term in terms)]))

    def shuffle_linear_terms(gates: list[tuple[Expression, ...]]) -> list[Term]:
        linear_terms = [Term((Variable(name),), gate) for gate in gates for name in summands]
        return [linear_terms[index] for index in rng.permutation(len(linear_terms))]

    is_first_growth = len(terms) <= 1
    if is_first_growth:
        yield from shuffle_linear_terms([()])
    if "<" in dimension.operators:
        threshold = 0 if is_first_growth else rng.choice(THRESHOLDS)
        operands = Number(float(threshold)), Variable(str(rng.choice(run_features or dimension.features)))
        yield from shuffle_linear_terms([(Operation("<", operands),)])
    if is_first_growth:
        return
    operators = [name for name in dimension.operators if name != "<"]
    for _ in range(NONLINEAR_TERM_COUNT if operators and summands else 0):
        operator = str(rng.choice(operators))
        variables = tuple(Variable(str(name)) for name in rng.choice(summands, FUNCTION_ARITIES.get(operator, 2)))
        yield Term(variables if operator == "*" else (Operation(operator, variables),), gates[rng.integers(len(gates))])
    yield from shuffle_linear_terms(gates)
