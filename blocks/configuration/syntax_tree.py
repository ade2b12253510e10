"""The syntax tree of algorithms, source calls and arithmetic expressions. `str(node)` is the canonical text.

`position` is the index of a node in the normalised text that was parsed. No function here is recursive, so the depth
of an expression is not limited by the call stack.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from blocks.configuration.parameter import format_value

_COMPARISON, _SUM, _PRODUCT, _OPERAND = range(4)
_PRECEDENCE = dict.fromkeys(("<", "<=", ">", ">=", "=="), _COMPARISON)
_PRECEDENCE |= {"+": _SUM, "-": _SUM, "*": _PRODUCT, "/": _PRODUCT}


class Number(NamedTuple):
    """A finite constant. `-2` is a `Number`, and `-(2)` is the negation of one."""

    value: float

    def __str__(self) -> str:
        return format_value(self.value)


class Variable(NamedTuple):
    name: str

    def __str__(self) -> str:
        return self.name


class Operation(NamedTuple):
    """An infix operator with two operands, `-` with one operand, or a function name with its arguments."""

    operator: str
    operands: tuple[Expression, ...]

    def __str__(self) -> str:
        return fold_expression(self, _format_node)[0]

    def __repr__(self) -> str:
        return f"parse_expression({str(self)!r})"


type Expression = Number | Variable | Operation


class Argument(NamedTuple):
    """`name=value`, or a positional argument if `name` is None. The callee converts the text `value`."""

    name: str | None
    value: str

    def __str__(self) -> str:
        return f"{self.name}={self.value}" if self.name else self.value


class Call(NamedTuple):
    """A block, flag, preset or source with its arguments, such as `astar(8,ties=first)`."""

    name: str
    arguments: tuple[Argument, ...] = ()
    position: int = 0

    def __str__(self) -> str:
        return f"{self.name}({','.join(map(str, self.arguments))})" if self.arguments else self.name


class Rule(NamedTuple):
    """The learning rule `w*lop_b(wc*c+h,arguments)`."""

    w: float
    lop: str
    b: float
    wc: float
    arguments: tuple[Argument, ...] = ()
    position: int = 0

    def __str__(self) -> str:
        w, wc = ("" if weight == 1 else f"{format_value(weight)}*" for weight in (self.w, self.wc))
        beam = "" if self.b == 1 else f"_{format_value(self.b)}"
        return f"{w}{self.lop}{beam}({','.join([f'{wc}c+h', *map(str, self.arguments)])})"


class ExpressionTerm(NamedTuple):
    """`name[expression]`."""

    name: str
    expression: Expression
    position: int = 0

    def __str__(self) -> str:
        return f"{self.name}[{self.expression}]"


type Term = Rule | Call | ExpressionTerm


def fold_expression[Result](root: Expression, combine: Callable[[Expression, Sequence[Result]], Result]) -> Result:
    """Call `combine(node, results_of_its_operands)` on each node in post-order, and return the result for `root`."""
    results: list[Result] = []
    stack = [(root, False)]
    while stack:
        node, is_expanded = stack.pop()
        operands = node.operands if isinstance(node, Operation) else ()
        if operands and not is_expanded:
            stack += [(node, True), *((operand, False) for operand in reversed(operands))]
        else:
            start = len(results) - len(operands)
            results[start:] = [combine(node, results[start:])]
    return results[0]


def _format_node(node: Expression, operands: Sequence[tuple[str, int]]) -> tuple[str, int]:
    """Return the text and precedence of `node`, given those of its operands. Adds only necessary parentheses."""
    if not isinstance(node, Operation):
        return str(node), _OPERAND
    if node.operator not in _PRECEDENCE:
        return f"{node.operator}({','.join(text for text, _ in operands)})", _OPERAND
    if len(operands) == 1:
        text = _parenthesise(*operands[0], minimum=_OPERAND)
        return f"-({text})" if text[0].isdigit() else f"-{text}", _OPERAND
    precedence = _PRECEDENCE[node.operator]
    # Arithmetic is left-associative, and comparisons do not chain.
    left = _parenthesise(*operands[0], minimum=max(precedence, _SUM))
    return f"{left}{node.operator}{_parenthesise(*operands[1], minimum=precedence + 1)}", precedence


def _parenthesise(text: str, precedence: int, minimum: int) -> str:
    return text if precedence >= minimum else f"({text})"
