"""A validated formula, and the parameter whose values are formulas."""

from collections.abc import Sequence
from typing import NamedTuple

from blocks.configuration.formulas.bytecode import Instruction, compile_expression
from blocks.configuration.formulas.features import FEATURES, FORMULA_ROLES, list_features
from blocks.configuration.formulas.normal_form import simplify_expression
from blocks.configuration.grammar import parse_expression
from blocks.configuration.parameter import Parameter, ParameterValues
from blocks.configuration.syntax_tree import Expression, Operation, Variable, fold_expression
from blocks.errors import InputError, check_choice, format_count, format_suggestion

MAX_NODES = 400
FUNCTION_ARITIES = {"min": 2, "max": 2, "abs": 1, "sqrt": 1, "if": 3}


class Formula(NamedTuple):
    """A formula in canonical form."""

    expression: Expression
    text: str
    node_count: int
    features: frozenset[str]
    code: tuple[Instruction, ...]


_MAX_RECENT_FORMULAS = 2048
_recent_formulas: dict[tuple[str, str], Formula] = {}  # by canonical text and role


def count_nodes(expression: Expression) -> int:
    """Return the number of constants, features and operators in `expression`."""
    return fold_expression(expression, lambda _, counts: 1 + sum(counts))


def parse_formula(text: str, role: str) -> Formula:
    """Parse `text`, and pass it to `build_formula`."""
    return _recent_formulas.get((text, role)) or build_formula(parse_expression(text), role)


def build_formula(expression: Expression, role: str) -> Formula:
    """Validate, simplify and compile an expression.

    Args:
        expression: The syntax tree.
        role: A key of `FORMULA_ROLES`.

    Returns:
        The formula in canonical form.

    Raises:
        InputError: `expression` is too large, or has a function or feature that `role` does not allow.
    """
    _validate_size(expression)
    fold_expression(expression, lambda node, _: _validate_node(node, role))
    expression = simplify_expression(expression)
    features, code = fold_expression(expression, _collect_features), tuple(compile_expression(expression))
    formula = Formula(expression, str(expression), _validate_size(expression), features, code)
    if len(_recent_formulas) >= _MAX_RECENT_FORMULAS:
        _recent_formulas.clear()
    _recent_formulas[formula.text, role] = formula
    return formula


def get_formulas(values: ParameterValues) -> dict[str, Formula]:
    """Return the formulas in an algorithm's parameters, by role."""
    return {role: parse_formula(text, role) for role in FORMULA_ROLES if (text := values.get(f"{role}_formula"))}


class FormulaParameter(Parameter):
    """A parameter named `ROLE_formula`. Its values are canonical texts, or "" for no formula."""

    @property
    def role(self) -> str:
        return self.name.removesuffix("_formula")

    @property
    def range_description(self) -> str:
        return "a formula"

    def validate_value(self, value: object) -> str:
        if not isinstance(value, str):
            raise InputError(f"{self.name} must be the text of a formula, got {value!r}")
        return value and parse_formula(value, self.role).text


def _validate_size(expression: Expression) -> int:
    if (node_count := count_nodes(expression)) > MAX_NODES:
        raise InputError(f"a formula must have at most {MAX_NODES} nodes, got {node_count}")
    return node_count


def _collect_features(node: Expression, operands: Sequence[frozenset[str]]) -> frozenset[str]:
    return frozenset([node.name]) if isinstance(node, Variable) else frozenset[str]().union(*operands)


def _validate_node(node: Expression, role: str) -> None:
    if isinstance(node, Variable):
        if node.name not in FEATURES:
            raise InputError(f"unknown feature {node.name!r}; {format_suggestion(node.name, list_features(role))}")
        if role not in FEATURES[node.name].roles:
            raise InputError(f"a {role} formula cannot use {node.name}; its features: {', '.join(list_features(role))}")
    elif isinstance(node, Operation) and node.operator[0].isalpha():
        name = node.operator
        check_choice("function", name, FUNCTION_ARITIES)
        if len(node.operands) != FUNCTION_ARITIES[name]:
            expected = format_count(FUNCTION_ARITIES[name], "argument")
            raise InputError(f"{name} must have {expected}, got {len(node.operands)}")
