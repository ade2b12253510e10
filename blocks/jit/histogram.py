"""A logarithmic histogram of durations, which gives quantiles to within about 1% in constant memory."""

from blocks.jit.decorators import inline
from blocks.jit.intrinsics import bitcast_to_float, bitcast_to_int
from blocks.jit.memory import Pointer

_BIN_SHIFT = 46  # keeps the exponent and the six high bits of the mantissa
_FIRST_BIN = 1023 << (52 - _BIN_SHIFT)
BIN_COUNT = 40 << (52 - _BIN_SHIFT)


@inline
def record_duration(counts: Pointer[int], nanoseconds: int) -> None:
    counts[min((bitcast_to_int(max(nanoseconds, 1)) >> _BIN_SHIFT) - _FIRST_BIN, BIN_COUNT - 1)] += 1


@inline
def compute_quantile_and_reset(counts: Pointer[int], fraction: float) -> float:
    """Return the `fraction` quantile in nanoseconds, or 0 if the histogram is empty, and clear the histogram."""
    remaining_count, quantile = 0.0, 0.0
    for index in range(BIN_COUNT):
        remaining_count += fraction * counts[index]
    for index in range(BIN_COUNT):
        if counts[index] and remaining_count > 0:
            quantile = bitcast_to_float((2 * (index + _FIRST_BIN) + 1) << (_BIN_SHIFT - 1))
        remaining_count -= counts[index]
        counts[index] = 0
    return quantile
