"""Expressions, source calls and error locations."""

import ast
import pickle
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blocks import InputError, parse
from blocks.configuration.grammar import MAX_LENGTH, parse_expression, parse_source_call, parse_terms
from blocks.configuration.syntax_tree import ExpressionTerm, Number, Operation, Variable

PYTHON_OPERATORS = {"+": "Add", "-": "Sub", "*": "Mult", "/": "Div"}
PYTHON_OPERATORS |= {"<": "Lt", "<=": "LtE", ">": "Gt", ">=": "GtE", "==": "Eq"}
EXPRESSIONS = st.recursive(
    st.floats(allow_nan=False, allow_infinity=False).map(Number)
    | st.sampled_from(["c", "e", "h0", "visit_count"]).map(Variable),
    lambda operand: (
        st.builds(Operation, st.sampled_from(list(PYTHON_OPERATORS)), st.tuples(operand, operand))
        | st.builds(Operation, st.just("-"), st.tuples(operand))
        | st.builds(Operation, st.just("min"), st.lists(operand, max_size=3).map(tuple))
    ),
    max_leaves=10,
)


def format_fully_parenthesised(node):
    if not isinstance(node, Operation):
        return f"({node})"
    operands = list(map(format_fully_parenthesised, node.operands))
    if node.operator == "min":
        return f"min({','.join(operands)})"
    return f"(-{operands[0]})" if len(operands) == 1 else f"({node.operator.join(operands)})"


@given(EXPRESSIONS)
def test_expression_round_trips_with_the_precedence_of_python(expression):
    text, explicit_text = str(expression), format_fully_parenthesised(expression)
    assert parse_expression(text) == parse_expression(explicit_text) == expression
    assert ast.dump(ast.parse(text)) == ast.dump(ast.parse(explicit_text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("((a - b) - (c * d))", "a-b-c*d"),
        ("a - (b - c) + (d + e)", "a-(b-c)+(d+e)"),
        ("(-a) * (-(b / c)) - (-2.0)", "-a*-(b/c)--2"),
        ("-(2) + -0.0", "-(2)+-0"),
        ("IF((a < b) == (c + 1), (.50), 2·h)", "if((a<b)==c+1,0.5,2*h)"),
    ],
)
def test_expression_is_printed_with_minimal_parentheses(text, expected):
    assert str(parse_expression(text)) == expected


@pytest.mark.parametrize(
    "text",
    ["-" * (MAX_LENGTH - 1) + "h", "h+" * 2400 + "h", "f(" * 1600 + "h" + ")" * 1600],
    ids=["negations", "sums", "calls"],
)
def test_deep_expression_does_not_exceed_the_recursion_limit(text):
    expression = parse_expression(text)
    assert str(expression) == text and text in repr(expression)
    assert pickle.loads(pickle.dumps(expression)) in {expression}


@pytest.mark.parametrize(
    ("text", "message"),
    [("a<b<c", "got '<'"), ("2h", "got 'h'"), ("1e999", "finite"), ("h" * (MAX_LENGTH + 1), "at most 5000")],
    ids=["chained comparison", "missing operator", "overflow", "length"],
)
def test_invalid_expression_is_rejected(text, message):
    with pytest.raises(InputError, match=message):
        parse_expression(text)


def test_expression_term_parses_and_prints():
    text = "min(c+h)+choice[c+2*h]+da"
    terms = parse_terms(text)
    assert terms[1] == ExpressionTerm("choice", parse_expression("c+2*h"), 9)
    assert "+".join(map(str, terms)) == text
    assert str(parse(text)) == text


@pytest.mark.parametrize(
    ("prefix", "suffix"),
    [("2 · MIN(c + h) + ", "astra(3)"), ("min(c+h)", "$"), ("min(c+h", ""), ("min(c+h)+f[" + "h+" * 99, "*h]")],
    ids=["unknown block", "unknown character", "end of text", "long text"],
)
def test_caret_marks_the_error_in_the_original_text(prefix, suffix):
    with pytest.raises(InputError) as error:
        parse(prefix + suffix)
    _, excerpt, caret = str(error.value).split("\n")
    assert re.fullmatch(r" +\^", caret) and excerpt[len(caret) - 1 :] == suffix


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("maze", []),
        (" maze ( ) ", []),
        ("maze(151, Count = 2,)", [(None, "151"), ("Count", "2")]),
        (r"maze(file=C:\My Maps (old)\it's.map )", [("file", r"C:\My Maps (old)\it's.map")]),
        ("""maze("a, b=c)",name=' "x" ')""", [(None, "a, b=c)"), ("name", ' "x" ')]),
        ("maze(,name=)", [(None, ""), ("name", "")]),
    ],
)
def test_source_arguments_are_free_text(text, expected):
    call = parse_source_call(text)
    assert (call.name, list(call.arguments)) == ("maze", expected)


@pytest.mark.parametrize("text", ["", "maps/a.map", "maze(size=3", "copy(1).map", "two words"])
def test_other_text_is_not_a_source_call(text):
    assert parse_source_call(text) is None
