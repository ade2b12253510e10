import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import blocks
from blocks import InputError
from rtsearch.definition import loader
from rtsearch.definition.space import Space
from support.config_values import VALUES


def test_bulitko_space_has_5488_points_and_4900_algorithms():
    space = Space(loader.read_definition("bulitko-tabulated")[0].families[""])
    assert space.dimensions["w"].values == (1, 2.5, 4, 5.5, 7, 8.5, 10)
    assert len({tuple(point.items()) for point in space.grid}) == len(space.grid) == 5488
    assert len({space.build_algorithm(point) for point in space.grid}) == 4900


def test_grid_omits_inactive_parameters_and_forbidden_combinations():
    table = {"lookahead": ["none", "astar"], "n": [2, 4], "commit": ["path", "one"], "learning": ["local", "rtaa"]}
    grid = Space(table).grid
    assert grid[0] == {"lookahead": "none"}
    assert len(grid) == 1 + 2 * 3
    assert not any(point.get("commit") == "one" and point["learning"] == "local" for point in grid)


@pytest.mark.parametrize(
    ("name", "config", "values"),
    [
        ("b", {"low": 0, "high": 0.3, "step": 0.1}, (0, 0.1, 0.2, 0.3)),
        ("n", {"low": 1, "high": 20, "step": 8}, (1, 9, 17)),
        ("n", {"low": 1, "high": 4, "points": 9, "log": True}, (1, 2, 3, 4)),
        ("w", {"low": 1, "high": 8, "points": 4, "log": True}, (1, 2, 4, 8)),
        ("w", [2, 2.0, 3], (2, 3)),
    ],
)
def test_range_expands_to_expected_values(name, config, values):
    assert Space({name: config}).dimensions[name].values == values


NUMBERS = st.integers(0, 9) | st.floats(0, 1) | st.floats(1, 1e9)
RANGES = st.fixed_dictionaries(
    {"low": NUMBERS, "high": NUMBERS}, optional={"log": st.booleans(), "points": NUMBERS, "step": NUMBERS}
)


@settings(max_examples=300)
@given(st.dictionaries(st.sampled_from(["w", "b", "n", "time", "lop", "da", "x"]), VALUES | RANGES, max_size=2))
def test_arbitrary_space_gives_valid_algorithms_or_input_error(table):
    try:
        space = Space(table)
    except InputError:
        return
    for position in (0, 0.3, 1):
        algorithm = space.build_algorithm(
            space.build_point(lambda dimension, position=position: dimension.from_unit_interval(position))
        )
        assert blocks.parse(str(algorithm)) == algorithm
    for dimension in space.dimensions.values():
        assert math.isfinite(dimension.to_unit_interval(dimension.from_unit_interval(0.5)))


def test_each_cause_of_invalid_points_is_reported_once():
    table = {"n": 4, "commit": ["path", "one"], "lookahead": ["astar", "greedy"], "lop": ["min", "avg", "max"]}
    (reason,) = Space(table).validate_by_sampling()
    assert "commit=one requires" in reason


def test_neutral_values_are_the_defaults_that_bound_a_range():
    table = {"w": {"low": 1, "high": 4}, "wc": {"low": 2, "high": 4}, "b": {"low": 0, "high": 1}, "da": [False, True]}
    assert Space(table).neutral_values == {"w": 1, "b": 1}
