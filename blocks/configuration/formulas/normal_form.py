"""The canonical, simplified form of an expression: a sorted sum of terms, each a coefficient times sorted factors.

Constants are folded and like terms are merged. Products are not distributed over sums.
"""

import math
import operator
import re
from collections.abc import Callable, Sequence
from functools import reduce

from blocks.configuration.syntax_tree import Expression, Number, Operation, Variable, fold_expression
from blocks.errors import InputError

type Factors = tuple[Expression, ...]
type Polynomial = dict[Factors, float]
"""The non-zero coefficient of each product of factors. The constant term has no factors."""

_NUMBER = re.compile(r"[-+]|(?<![a-z_])[0-9][0-9.]*(?:e[-+]?[0-9]+)?")
_MIRRORED_COMPARISONS = {">": "<", ">=": "<="}
_FOLDING_FUNCTIONS: dict[str, Callable[..., float]] = {
    "/": operator.truediv,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "min": min,
    "max": max,
    "abs": abs,
    "sqrt": lambda value: math.sqrt(abs(value)),
}


def simplify_expression(expression: Expression) -> Expression:
    """Return the canonical form of `expression`, whose functions must have the right numbers of arguments."""
    return _build_sum(fold_expression(expression, _simplify_node))


def _simplify_node(node: Expression, operands: Sequence[Polynomial]) -> Polynomial:
    if isinstance(node, Number):
        return _build_polynomial((), node.value)
    if isinstance(node, Variable):
        return {(node,): 1.0}
    match node.operator, operands:
        case "+", (left, right):
            return _add_polynomials(left, right)
        case "-", (left, right):
            return _add_polynomials(left, _negate_polynomial(right))
        case "-", (operand,):
            return _negate_polynomial(operand)
        case "*", (left, right):
            return _multiply_polynomials(left, right)
        case ((">" | ">="), _):
            return _simplify_call(_MIRRORED_COMPARISONS[node.operator], operands[::-1])
    return _simplify_call(node.operator, operands)


def _simplify_call(name: str, operands: Sequence[Polynomial]) -> Polynomial:
    constants = [None if operand.keys() - {()} else operand.get((), 0.0) for operand in operands]
    if name == "if":
        if constants[0] is not None or operands[1] == operands[2]:
            return operands[1] if constants[0] else operands[2]
    elif name == "/" and 0 in constants:
        return {}
    elif None not in constants:
        return _build_polynomial((), float(_FOLDING_FUNCTIONS[name](*constants)))
    elif (name == "/" and constants[1] == 1) or (name in ("min", "max") and operands[0] == operands[1]):
        return operands[0]
    elif name in ("<", "<=", "==") and operands[0] == operands[1]:
        return _build_polynomial((), float(name != "<"))
    arguments = list(map(_build_sum, operands))
    if name == "abs" and isinstance(arguments[0], Operation) and arguments[0].operator in ("abs", "sqrt"):
        return operands[0]
    if name in ("min", "max", "=="):
        arguments.sort(key=_compute_sort_key)
    return {(Operation(name, tuple(arguments)),): 1.0}


def _build_polynomial(factors: Factors, coefficient: float) -> Polynomial:
    if not math.isfinite(coefficient):
        raise InputError(f"the constants of a formula must combine to a finite number, got {coefficient}")
    if len(factors) == 1 and abs(coefficient) == 1 and _is_sum(factors[0]):  # the parentheses are redundant
        polynomial = fold_expression(factors[0], _simplify_node)
        return polynomial if coefficient == 1 else _negate_polynomial(polynomial)
    return {factors: coefficient} if coefficient else {}


def _is_sum(node: Expression) -> bool:
    return isinstance(node, Operation) and node.operator in ("+", "-")


def _negate_polynomial(polynomial: Polynomial) -> Polynomial:
    return {factors: -coefficient for factors, coefficient in polynomial.items()}


def _add_polynomials(left: Polynomial, right: Polynomial) -> Polynomial:
    total = {
        factors: coefficient
        for factors, coefficient in (left | right).items()
        if (factors in left) != (factors in right)
    }
    for factors in right:
        if factors in left:  # a merged term may vanish, or expand into several
            total = _add_polynomials(total, _build_polynomial(factors, left[factors] + right[factors]))
    return total


def _multiply_polynomials(left: Polynomial, right: Polynomial) -> Polynomial:
    if not (left and right):
        return {}
    (left_factors, left_coefficient), (right_factors, right_coefficient) = map(_as_single_term, (left, right))
    factors = tuple(sorted(left_factors + right_factors, key=_compute_sort_key))
    return _build_polynomial(factors, left_coefficient * right_coefficient)


def _as_single_term(polynomial: Polynomial) -> tuple[Factors, float]:
    return next(iter(polynomial.items())) if len(polynomial) == 1 else ((_build_sum(polynomial),), 1.0)


def _compute_sort_key(node: Expression) -> tuple[int, str, str]:
    """Order by structure before constants, so that formulas that differ only in constants share their bytecode."""
    if isinstance(node, Variable):
        return 0, node.name, ""
    text = str(node)
    return 2 if isinstance(node, Number) or _is_sum(node) else 1, _NUMBER.sub("", text), text


def _build_product(factors: Factors, coefficient: float) -> Expression:
    if coefficient == -1 and factors and _is_sum(factors[0]):  # a unary minus would parse as part of that sum
        return Operation("-", (Number(0.0), _build_product(factors, 1.0)))
    if coefficient == -1 and factors:
        factors = Operation("-", factors[:1]), *factors[1:]
    elif coefficient != 1 or not factors:
        factors = Number(coefficient), *factors
    return reduce(lambda left, right: Operation("*", (left, right)), factors)


def _build_sum(polynomial: Polynomial) -> Expression:
    if not polynomial:
        return Number(0.0)
    first, *others = sorted(polynomial, key=lambda each: (not each, len(each), list(map(_compute_sort_key, each))))
    total = _build_product(first, polynomial[first])
    for factors in others:
        coefficient = polynomial[factors]
        total = Operation("+" if coefficient > 0 else "-", (total, _build_product(factors, abs(coefficient))))
    return total
