"""A formula as a weighted sum of terms, which is the form that synthesis searches and that an ablation removes from."""

from collections.abc import Iterator, Mapping
from functools import reduce
from typing import NamedTuple

from blocks.configuration.syntax_tree import Expression, Number, Operation, Variable


class Term(NamedTuple):
    """A product of `gate` and `factors`, without its weight. Terms with the same gate share its nodes."""

    factors: tuple[Expression, ...]
    gate: tuple[Expression, ...] = ()


BASE_TERM = Term((Variable("base"),))


def join_terms(weights: Mapping[Term, float]) -> Expression:
    """Return the sum of the weighted terms, with each gate factored out. The result is not simplified."""
    products_by_gate: dict[tuple[Expression, ...], list[Expression]] = {}
    for term, weight in weights.items():
        products_by_gate.setdefault(term.gate, []).append(_chain_operands("*", [Number(weight), *term.factors]))
    sums = [_chain_operands("*", [*gate, _chain_operands("+", each)]) for gate, each in products_by_gate.items()]
    return _chain_operands("+", sums or [Number(0.0)])


def split_terms(expression: Expression) -> dict[Term, float]:
    """Return the weight of each term of `expression`: the inverse of `join_terms`."""
    weights: dict[Term, float] = {}
    for weight, factors in _iter_products(expression):
        sums = [factor for factor in factors if _has_operator(factor, "+", "-")]
        if len(sums) == 1:
            gate = tuple(factor for factor in factors if factor is not sums[0])
            terms = [(Term(inner, gate), weight * inner_weight) for inner_weight, inner in _iter_products(sums[0])]
        else:
            gate = tuple(factor for factor in factors if _has_operator(factor, "<"))
            terms = [(Term(tuple(factor for factor in factors if factor not in gate), gate), weight)]
        for term, term_weight in terms:
            weights[term] = weights.get(term, 0.0) + term_weight
    return weights


def _iter_products(node: Expression, sign: float = 1.0) -> Iterator[tuple[float, tuple[Expression, ...]]]:
    """Yield the coefficient and the other factors of each summand of `node`."""
    match node:
        case Operation("+" | "-" as operator, (left, right)):
            yield from _iter_products(left, sign)
            yield from _iter_products(right, sign if operator == "+" else -sign)
        case _:
            coefficient, factors = _split_product(node)
            yield sign * coefficient, factors


def _split_product(node: Expression) -> tuple[float, tuple[Expression, ...]]:
    match node:
        case Number(value):
            return value, ()
        case Operation("-", (operand,)):
            coefficient, factors = _split_product(operand)
            return -coefficient, factors
        case Operation("*", operands):
            (left_coefficient, left), (right_coefficient, right) = map(_split_product, operands)
            return left_coefficient * right_coefficient, left + right
    return 1.0, (node,)


def _has_operator(node: Expression, *operators: str) -> bool:
    return isinstance(node, Operation) and node.operator in operators


def _chain_operands(operator: str, operands: list[Expression]) -> Expression:
    return reduce(lambda left, right: Operation(operator, (left, right)), operands)
