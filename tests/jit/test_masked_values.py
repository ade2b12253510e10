"""`LaneValues` and `ColumnValues`, compiled and interpreted, against Python's `sorted`."""

import math

import numba
import numpy as np
import pytest

from blocks.jit.intrinsics import as_pointer
from blocks.jit.masked_values import MAX_COLUMNS, as_columns, as_lanes


@pytest.mark.parametrize("is_compiled", [True, False])
@pytest.mark.parametrize(("build_values", "max_length"), [(as_lanes, 8), (as_columns, 40)])
def test_statistics_match_sorting(build_values, max_length, is_compiled):
    def summarise_values(numbers, length, scratch, limit, k):
        values = build_values(as_pointer(numbers.ctypes.data, np.float64), length, scratch.ctypes.data)
        values = values.filter_below_or_keep(limit)
        smallest = values.select_k_smallest(k + 1)
        return values.size(), values.least(), values.greatest(), values.argmin(), values.kth(k), smallest.total()

    function = numba.njit(summarise_values) if is_compiled else summarise_values
    rng, scratch = np.random.default_rng(1), np.zeros(MAX_COLUMNS * 50)
    for _ in range(3000 if is_compiled else 200):
        numbers = rng.choice([0.1, 0.2, 0.3, 1.5, 7, 1e300, math.inf], 48)
        length, limit = int(rng.integers(1, max_length + 1)), int(rng.choice([0, 1, 8]))
        indices = [index for index in range(length) if numbers[index] < limit] or list(range(length))
        order = sorted(indices, key=lambda index: numbers[index])
        k = int(rng.integers(len(indices)))
        total = np.cumsum(numbers[sorted(order[: k + 1])])[-1]
        expected = len(indices), numbers[order[0]], numbers[order[-1]], order[0], numbers[order[k]], total
        assert function(numbers, length, scratch, limit, k) == expected
