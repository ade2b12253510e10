"""The eight grid directions as SIMD lanes and as bits of a mask."""

import numpy as np

from blocks.domains.grid.moves import DX, DY, SQRT2
from blocks.jit.decorators import inline
from blocks.jit.simd import build_constant

NO_DIRECTION = 8
_COSINES = np.array([1, SQRT2 / 2, 0, -SQRT2 / 2, -1, -SQRT2 / 2, 0, SQRT2 / 2])
TURN_COSINES, TURN_SINES = (
    np.array([*(np.roll(_COSINES, direction + phase) for direction in range(8)), np.zeros(8)]) for phase in (0, 2)
)
"""Indexed by the last direction and the next. The row `NO_DIRECTION` is 0."""

get_direction_lanes, get_dx_lanes, get_dy_lanes = build_constant(range(8)), build_constant(DX), build_constant(DY)


@inline
def rotate_mask(mask: int, shift: int) -> int:
    """Rotate an 8-bit mask clockwise by `shift` directions."""
    return (mask << shift | mask >> (8 - shift)) & 255
