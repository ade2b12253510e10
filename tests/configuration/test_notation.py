"""Parsing and canonical printing of algorithms."""

import pickle

import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

import blocks
from blocks import Algorithm, InputError, parse
from blocks.configuration.named_algorithms import PRESETS
from blocks.presets import name_of


def build_value_strategy(parameter):
    if parameter.kind is bool:
        return st.booleans()
    if parameter.kind is str:
        return st.sampled_from(parameter.choices or ("", "base+1"))  # a formula has no choices
    low = -1e9 if parameter.low is None else parameter.low
    high = 1e9 if parameter.high is None else parameter.high
    numbers = st.integers(int(low), int(high)) if parameter.kind is int else st.floats(low, high)
    return st.just(parameter.default) | numbers


@st.composite
def draw_algorithm(draw):
    values = {}
    for name, parameter in blocks.get_parameters().items():
        if parameter.applies(values):
            values[name] = draw(build_value_strategy(parameter))
    try:
        return Algorithm.of(values)
    except InputError:
        reject()


@settings(max_examples=300)
@given(draw_algorithm())
def test_format_and_parse_round_trip(algorithm):
    text = str(algorithm)
    for variant in (text, text.upper(), text.replace("*", " · ").replace(",", " , "), text.replace("*", "")):
        assert parse(variant).parameters == algorithm.parameters
    assert Algorithm.of(algorithm.parameters) == algorithm
    assert pickle.loads(pickle.dumps(algorithm)).parameters == algorithm.parameters
    assert pickle.loads(pickle.dumps(algorithm)) in {algorithm}
    assert text in blocks.explain_algorithm(algorithm)


FRAGMENTS = [
    *"()+*_,=.-0123{}ce ",
    *["min", "avg", "c+h", "(c+h)", "+astar(", "+greedy(8", "+rtaa", "+da", "+E", "ties=", "commit=one", "n=", "time="],
    *[
        "us",
        "1e999",
        "nan",
        "inf",
        "RTAA",
        "wLSS-LRTA*(",
        "boundary",
        "slack=",
        "true",
        "٣",
        "9" * 400,
        "+choice[",
        "]",
    ],
]


@st.composite
def draw_mutated_text(draw):
    text = draw(st.sampled_from(["", "RTAA*(9)", "wLSS-LRTA*(3,4)"]) | draw_algorithm().map(str))
    index = draw(st.integers(0, len(text)))
    return (
        text[:index]
        + "".join(draw(st.lists(st.sampled_from(FRAGMENTS), max_size=4)))
        + text[index + draw(st.integers(0, 3)) :]
    )


@settings(max_examples=600)
@given(st.text() | draw_mutated_text())
def test_any_text_parses_to_valid_algorithm_or_raises_input_error(text):
    try:
        algorithm = parse(text)
    except InputError:
        return
    assert parse(str(algorithm)) == algorithm
    for name, value in algorithm.parameters.items():
        parameter = blocks.get_parameters()[name]
        assert type(value) is parameter.kind
        assert parameter.low is None or value >= parameter.low
        assert parameter.high is None or value <= parameter.high


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1·median_1(7·c + h) + E", "median(7*c+h)+E"),
        ("median(7c+h)+e", "median(7*c+h)+E"),
        ("4.774*min_0.321(4.342*c+h)+E+da", "4.774*min_0.321(4.342*c+h)+da+E"),
        ("2*avg(c+h)+da+rtaa+greedy(ties=first,n=8)", "2*avg(c+h)+greedy(8,ties=first)+rtaa+da"),
        ("min(c+h)+astar(9,random,one)+rtaa", "min(c+h)+astar(9,commit=one)+rtaa"),
        ("1e+2min_.5(c+h)+astar(4)+local", "100*min_0.5(c+h)+astar(4)"),
        ("max_0(c+h)+a+da", "min_0(c+h)+da"),
        ("rta", "second(c+h)"),
        ("daLRTA+E", "min(c+h)+da+E"),
        ("wLRTA*(128)", "min(128*c+h)"),
        ("wLSS-LRTA*(32,4)", "min(4*c+h)+astar(32)+dijkstra"),
        ("wLSS-LRTA(wc=4,n=32)", "min(4*c+h)+astar(32)+dijkstra"),
        ("daRTAA*(32)+E", "min(c+h)+astar(32)+rtaa+da+E"),
        ("RTAA*(50 µs)", "min(c+h)+astar(50us)+rtaa"),
        ("RTAA*(1.1ms)", "min(c+h)+astar(1100us)+rtaa"),
    ],
)
def test_text_has_canonical_form(text, expected):
    assert str(parse(text)) == expected


def test_agent_accepts_positional_and_keyword_arguments():
    assert parse("boundary(0.25,4)") == parse("boundary(growth=4,slack=0.25)") != parse("boundary(0.25,5)")
    assert "w" not in parse("boundary(0.1,3)").parameters


@pytest.mark.parametrize("preset", PRESETS.values(), ids=PRESETS)
def test_name_of_recognises_preset(preset):
    assert name_of(parse(preset.notation.format(n=32, wc=4, w=2, quota=5))) == preset.format_call(
        n="32", wc="4", w="2", quota="5"
    )


def test_name_of_returns_none_for_non_preset():
    assert name_of(parse("min(c+h)+astar(32,ties=first)+rtaa")) is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a name or a number, got the end"),
        ("min", "must begin with a rule"),
        ("meidan(c+h)", "did you mean 'median'"),
        ("daLTRA", r"did you mean 'daLRTA\*'"),
        ("min(c+h)+astra(3)", "did you mean 'astar'"),
        ("min(c+h", r"expected '\)' or ','"),
        ("min(c+h)+", "expected a name, got the end"),
        ("0.5*min(c+h)", "w must be a number from 1"),
        ("min_2(c+h)", "b must be a number from 0 up to 1, got 2"),
        ("1e999*min(c+h)", "got inf"),
        ("RTAA*", "needs its arguments"),
        ("RTAA*(0)", "more than zero"),
        ("RTAA*(-3)", "more than zero"),
        ("RTAA*(0us)", "more than zero"),
        ("RTAA*(2.5)", "an integer"),
        ("RTAA*(3 2)", "space"),
        ("LRTA*(3)", "too many arguments"),
        ("min(c+h)+astar+rtaa", "takes one limit"),
        ("min(c+h)+astar(3,tyes=first)", "did you mean 'ties'"),
        ("min(c+h)+astar(3)+greedy(3)", "lookahead is given twice"),
        ("min(c+h)+rtaa", "needs a lookahead"),
        ("min(c+h)+bridge", "bridge requires E"),
        ("boundary+E", "complete agent"),
        ("min(c+h)+astar(3,commit=one)", "may not terminate"),
        ("min(c+h)+greedy(3,commit=one)+rtaa", "may not terminate"),
        ("max(c+h)+astar(3,commit=one)+dijkstra", "may not terminate"),
    ],
)
def test_invalid_text_error_names_cause(text, message):
    with pytest.raises(InputError, match=message):
        parse(text)
