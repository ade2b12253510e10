"""The canonical text of formulas, and the errors for invalid ones."""

import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import blocks
from blocks.configuration.formulas.features import FEATURES, FORMULA_ROLES
from blocks.configuration.formulas.formula import MAX_NODES, build_formula
from blocks.configuration.grammar import parse_expression
from support.naive_formulas import evaluate_expression, generate_expression

TOKENS = [
    *FEATURES,
    *"+-*/()[],<>=.0123456789e",
    "==",
    "<=",
    "min(",
    "max(",
    "abs(",
    "sqrt(",
    "if(",
    "1e308",
    "]+value[",
]


def test_canonical_text_parses_to_itself_and_keeps_the_value():
    rng = np.random.default_rng(0)
    for index in range(1000):
        role = list(FORMULA_ROLES)[index % 4]
        expression = generate_expression(rng, role)
        formula = build_formula(expression, role)
        assert build_formula(parse_expression(formula.text), role) == formula, expression
        if "/" not in str(expression) and "sqrt" not in str(expression):  # otherwise reordering changes the rounding
            features = dict(zip(FEATURES, rng.integers(-3, 4, len(FEATURES)), strict=True))
            expected = evaluate_expression(expression, features)
            assert math.isclose(evaluate_expression(formula.expression, features), expected), expression


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("H + C", "c+h"),
        ("h*2 + (c + h) - 0*turn", "c+3*h"),
        ("-(h - c)/1", "c-h"),
        ("toward*(excess > 2*3)*2", "2*toward*(6<excess)"),
        ("max(h, c) - max(c, h)", "0"),
        ("if(1 < 2, abs(abs(h)), c) + h/0 + sqrt(-4)", "abs(h)+2"),
    ],
)
def test_equivalent_formulas_have_one_text(text, expected):
    assert str(blocks.parse(f"LRTA*+E+choice[{text}]")) == f"min(c+h)+choice[{expected}]+E"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("LRTA+choice[wall_lft1]", "did you mean 'wall_left1'"),
        ("LRTA+value[turn]", "a value formula cannot use turn"),
        ("LRTA+choice[min(h)]", "min must have 2 arguments, got 1"),
        ("LRTA+choice[exec(h)]", "unknown function 'exec'"),
        ("LRTA+chioce[h]", "did you mean 'choice'"),
        ("LRTA+choice[1e300*1e300*h]", "finite"),
        ("LRTA+priority[h]", "needs a lookahead"),
        ("LRTA+choice[h]+choice[c]", "twice"),
        ("2*min(c+h)+choice[h]", "must have w = 1"),
        ("LRTA+choice[" + "+".join(["h"] * MAX_NODES) + "]", f"at most {MAX_NODES} nodes"),
        ("LRTA+choice[" + "min(c*h," * 40 + "g" + ")" * 40 + "+" + "if(" * 30 + "g" + ",c,h)" * 30 + "]", "too deeply"),
    ],
)
def test_invalid_formula_raises(text, message):
    with pytest.raises(blocks.InputError, match=message):
        blocks.parse(text)


@settings(max_examples=500)
@given(st.lists(st.sampled_from(TOKENS), max_size=12).map("".join) | st.text(max_size=20))
def test_any_text_gives_an_algorithm_or_an_input_error(text):
    try:
        algorithm = blocks.parse(f"LRTA+choice[{text}]")
    except blocks.InputError:
        return
    assert blocks.parse(str(algorithm)) == algorithm


def test_explanation_gives_the_formula_and_its_features():
    text = blocks.explain_algorithm("LRTA+choice[h-1e-07*wall_left1]")
    assert "h - 1e-07*wall_left1" in text
    assert f"wall_left1: {FEATURES['wall_left1'].doc}" in text


def test_every_feature_is_documented():
    page = (Path(__file__).parents[2] / "docs/formulas.md").read_text(encoding="utf-8")
    assert [name for name in FEATURES if f"`{name}`" not in page] == []
