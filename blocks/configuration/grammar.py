"""The grammar of algorithms, arithmetic expressions and source calls, and the parser that builds their syntax trees."""

import math
import re
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken, v_args

from blocks.configuration.syntax_tree import (
    Argument,
    Call,
    Expression,
    ExpressionTerm,
    Number,
    Operation,
    Rule,
    Term,
    Variable,
)
from blocks.errors import InputError

MAX_LENGTH = 5000
NUMBER_PATTERN = r"-?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]{1,3})?"
_EXCERPT_RADIUS = 36

# The lexer is contextual: it tries only the terminals that the parser can accept next.
_GRAMMAR = rf"""
algorithm: (rule | call) ("+" (call | expression_term))*
rule: [weight] NAME ["_" NUMBER] "(" [NUMBER "*"?] _C_PLUS_H ("," argument)* ")"
?weight: WEIGHT "*"?
call: NAME "*"? ("(" (argument ("," argument)*)? ")")?
argument: [NAME] "=" value | value -> positional_argument
value: NAME | NUMBER UNIT?
expression_term: NAME "[" expression "]"

?expression: sum | sum COMPARATOR sum -> infix
?sum: product | sum (PLUS | MINUS) product -> infix
?product: operand | product (STAR | SLASH) operand -> infix
?operand: NUMBER -> number
    | IDENTIFIER -> variable
    | IDENTIFIER "(" (expression ("," expression)*)? ")" -> function
    | "-" operand -> negation
    | "(" expression ")"

source_call: SOURCE_NAME ("(" (source_argument ",")* source_argument _SOURCE_END)?
source_argument: [SOURCE_KEY] [QUOTED_TEXT | BARE_TEXT]

NUMBER: /{NUMBER_PATTERN}/
WEIGHT: /{NUMBER_PATTERN}(?=\*?[a-z])/
NAME: /[a-z][a-z0-9]*(?:_[a-z][a-z0-9]*|-[a-z0-9]+|\*[a-z]+)*/
UNIT: /[a-zµμ]+/
_C_PLUS_H.2: "c+h"
IDENTIFIER: /[a-z][a-z0-9_]*/
COMPARATOR: /[<>]=?|==/
PLUS: "+"
MINUS: "-"
STAR: "*"
SLASH: "/"

// A source argument is free text. It ends at a comma, or at the parenthesis that ends the input.
SOURCE_NAME: /[A-Za-z_]\w*/
_SOURCE_END.4: /\)\s*\Z/
SOURCE_KEY.3: /\w+\s*=/
QUOTED_TEXT.2: /(?:"[^"]*"|'[^']*')(?=\s*(?:,|\)\s*\Z))/
BARE_TEXT: /[^,\s][^,]*(?=,|\)\s*\Z)/
%ignore /\s+/
"""
_TERMINAL_DESCRIPTIONS = {
    "$END": "the end of the text",
    "NUMBER": "a number",
    "WEIGHT": "a number",
    "NAME": "a name",
    "IDENTIFIER": "a name",
    "UNIT": "a time unit",
    "COMPARATOR": "a comparison",
}


class _NumberOverflowError(Exception):
    """The argument is the token of a number that is not finite."""


@v_args(inline=True)
class _TreeBuilder(Transformer):
    """Builds a node as the parser reduces each rule. Lark finds the methods by the names in the grammar."""

    def algorithm(self, *terms: Term) -> tuple[Term, ...]:
        return terms

    def rule(self, w: Token | None, lop: Token, b: Token | None, wc: Token | None, *arguments: Argument) -> Rule:
        return Rule(float(w or 1), lop.value, float(b or 1), float(wc or 1), arguments, lop.start_pos or 0)

    def call(self, name: Token, *arguments: Argument) -> Call:
        return Call(name.value, arguments, name.start_pos or 0)

    def argument(self, name: Token | None, value: str) -> Argument:
        return Argument(name.value if name else None, value)

    def positional_argument(self, value: str) -> Argument:
        return Argument(None, value)

    def value(self, *tokens: Token) -> str:
        return "".join(token.value for token in tokens)

    def expression_term(self, name: Token, expression: Expression) -> ExpressionTerm:
        return ExpressionTerm(name.value, expression, name.start_pos or 0)

    def infix(self, left: Expression, operator: Token, right: Expression) -> Operation:
        return Operation(operator.value, (left, right))

    def number(self, token: Token) -> Number:
        if math.isinf(value := float(token)):
            raise _NumberOverflowError(token)
        return Number(value)

    def variable(self, name: Token) -> Variable:
        return Variable(name.value)

    def function(self, name: Token, *operands: Expression) -> Operation:
        return Operation(name.value, operands)

    def negation(self, operand: Expression) -> Operation:
        return Operation("-", (operand,))

    def source_call(self, name: Token, *arguments: Argument | None) -> Call:
        if arguments and arguments[-1] is None:  # an empty list, or a trailing comma
            arguments = arguments[:-1]
        return Call(name.value, tuple(argument or Argument(None, "") for argument in arguments))

    def source_argument(self, key: Token | None, text: Token | None) -> Argument | None:
        name = key[:-1].rstrip() if key else None
        if text is None:
            return Argument(name, "") if name else None
        return Argument(name, text[1:-1] if text.type == "QUOTED_TEXT" else text.rstrip())


@cache
def _build_parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", start=["algorithm", "expression", "source_call"], transformer=_TreeBuilder())


def parse_terms(text: str) -> tuple[Term, ...]:
    """Parse the notation of an algorithm into its terms, without resolving names. Raises InputError."""
    return _parse_normalised(text, "algorithm")


def parse_expression(text: str) -> Expression:
    """Parse an arithmetic expression, such as `if(g<2,h,-min(h,3)*c)`, without resolving names. Raises InputError."""
    return _parse_normalised(text, "expression")


def parse_source_call(text: str) -> Call | None:
    """Parse `name` or `name(arguments)`. Return None for any other text, which may be a path."""
    try:
        call: Any = _build_parser().parse(text, start="source_call")
    except UnexpectedCharacters, UnexpectedToken:
        return None
    return call


def build_located_error(message: str, text: str, position: int) -> InputError:
    """Return an error that shows `text` with a caret at `position`, an index into the normalised text."""
    indices = [index for index, character in enumerate(text) for _ in _normalise_text(character)]
    return _build_caret_error(message, text, indices[position] if position < len(indices) else len(text))


def _build_caret_error(message: str, text: str, index: int) -> InputError:
    start = max(0, index - _EXCERPT_RADIUS)
    excerpt = "".join(c if c.isprintable() else " " for c in text[start : index + _EXCERPT_RADIUS])
    return InputError(f"{message}\n    {excerpt}\n    {' ' * (index - start)}^")


def _normalise_text(text: str) -> str:
    """Remove whitespace, convert to lower case, and replace the other multiplication signs with `*`."""
    return re.sub("[·⋅×]", "*", "".join(text.lower().split()))


def _parse_normalised(text: str, start: str) -> Any:
    if len(text) > MAX_LENGTH:
        raise InputError(f"the text must have at most {MAX_LENGTH} characters, got {len(text)}")
    if match := re.search(r"[0-9]\s+[0-9]", text):
        raise _build_caret_error("a number must not contain a space", text, match.start() + 1)
    normalised = _normalise_text(text)
    try:
        return _build_parser().parse(normalised, start=start)
    except _NumberOverflowError as error:
        (token,) = error.args
        raise build_located_error(f"a number must be finite, got {token}", text, token.start_pos) from None
    except (UnexpectedCharacters, UnexpectedToken) as error:
        is_at_end = isinstance(error, UnexpectedToken) and error.token.type == "$END"
        position = len(normalised) if is_at_end else error.pos_in_stream or 0
        actual = _TERMINAL_DESCRIPTIONS["$END"] if is_at_end else repr(normalised[position])
        expected = sorted({_describe_terminal(name) for name in error.interactive_parser.accepts()})
        raise build_located_error(f"expected {' or '.join(expected)}, got {actual}", text, position) from None


def _describe_terminal(name: str) -> str:
    return _TERMINAL_DESCRIPTIONS.get(name) or repr(_build_parser().get_terminal(name).pattern.value)
