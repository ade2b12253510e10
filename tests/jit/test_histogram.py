"""The histogram of durations, against NumPy's quantiles."""

import numba
import numpy as np
import pytest

from blocks.jit import histogram


def compute_quantile(durations, counts, fraction):
    for duration in durations:
        histogram.record_duration(counts, duration)
    return histogram.compute_quantile_and_reset(counts, fraction)


@pytest.mark.parametrize("function", [numba.njit(compute_quantile), compute_quantile])
def test_quantiles_are_accurate_to_the_bin_width(function):
    durations, counts = np.random.default_rng(3).lognormal(9, 2, 5000).astype(int), np.zeros(histogram.BIN_COUNT, int)
    for fraction in (0.5, 0.99):
        assert function(durations, counts, fraction) == pytest.approx(np.quantile(durations, fraction), rel=0.015)
