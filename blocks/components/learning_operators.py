"""Learning operators, which reduce the beam to one value."""

from blocks.configuration.registry import lop
from blocks.jit.intrinsics import select
from blocks.jit.masked_values import Values


@lop(name="min")
def minimum(values: Values) -> float:
    """The minimum value."""
    return values.least()


@lop
def avg(values: Values) -> float:
    """The mean of the values."""
    return values.total() / values.size()


@lop
def median(values: Values) -> float:
    """The middle value, or the mean of the middle two."""
    size = values.size()
    low, high = values.kth((size - 1) >> 1), values.kth(size >> 1)
    return select(size & 1, low, (low + high) / 2)


@lop(name="max")
def maximum(values: Values) -> float:
    """The maximum value."""
    return values.greatest()


@lop
def second(values: Values) -> float:
    """The second-smallest value, or the only one."""
    return values.kth(1)
