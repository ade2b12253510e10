"""Validation and canonicalisation of parameter values."""

from itertools import product

import numpy as np
import pytest

import blocks
from blocks import Algorithm, InputError, parse


@pytest.mark.parametrize("values", [{"n": 0}, {"w": True}, {"w": np.nan}, {"da": 1}, {"lop": 3}, {"weight": 2}])
def test_invalid_value_is_rejected_even_if_inapplicable(values):
    with pytest.raises(InputError):
        Algorithm.of(values)


def test_inapplicable_parameters_are_dropped():
    assert Algorithm.of({"n": 8, "learning": "rtaa", "wc": np.int64(7), "da": np.True_}) == parse("wdaLRTA*(7)")


def test_the_tabulated_space_of_the_paper_has_4900_algorithms():
    weights, flags = np.linspace(1, 10, 7), [False, True]
    lops, beams = ["min", "avg", "median", "max"], [0, 0.17, 0.33, 0.5, 0.67, 0.83, 1]
    space = {"w": weights, "wc": weights, "lop": lops, "b": beams, "da": flags, "expendable": flags}
    assert len({Algorithm.of(dict(zip(space, point, strict=True))) for point in product(*space.values())}) == 4900


def test_parameter_name_implies_block():
    assert blocks.infer_implied_blocks(["w", "n"]) == {"lookahead": "astar"}
    assert blocks.infer_implied_blocks(["lookahead", "n"]) == {}
    assert blocks.infer_implied_blocks(["boundary.slack"]) == {"agent": "boundary"}
