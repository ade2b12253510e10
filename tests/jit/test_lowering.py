"""Multiple dispatch of primitives, and the agreement of their Python bodies with their LLVM implementations."""

import math

import numba
import numpy as np
import pytest
from numba import types

from blocks.jit import intrinsics
from blocks.jit.decorators import inline
from blocks.jit.lowering import I64, implement
from blocks.jit.memory import convert_argument


def test_typers_dispatch_on_argument_types():
    def count_type_bits(value):
        return 0

    for numba_type in types.boolean, types.float32:
        bit_count = I64(getattr(numba_type, "bitwidth", 1))
        lowering = types.int64(numba_type), lambda *unused, result=bit_count: result
        implement(count_type_bits)(build_typer(numba_type, lowering))
    kernel = numba.njit(lambda value: count_type_bits(value))
    assert [kernel(True), kernel(np.float32(1))] == [1, 32]
    with pytest.raises(numba.TypingError):
        kernel(1)


def build_typer(accepted_type, lowering):
    return lambda argument_type: lowering if argument_type == accepted_type else None


@inline
def apply_scalar_operations(integer, number, small_integers):
    small_integers[0] = integer
    return (
        intrinsics.count_bits(integer),
        intrinsics.count_trailing_zeros(integer),
        intrinsics.as_unsigned(integer),
        intrinsics.bitcast_to_int(number),
        intrinsics.bitcast_to_float(integer),
        intrinsics.select(number < 1, integer, 7),
        small_integers[0] << 8,
        1.0 / number,
        (-number) ** 0.5,
        (number > 0) + (number > 1),
    )


def test_scalar_operations_match_compiled_code():
    kernel = numba.njit(apply_scalar_operations, error_model="numpy")
    for integer, number in (-(2**63), 0.0), (-3, -4.0), (2**40 + 255, 1e308), (300, math.nan):
        arguments = integer, number, np.zeros(1, np.uint8)
        with np.errstate(all="ignore"):
            np.testing.assert_equal(apply_scalar_operations(*convert_argument(arguments)), kernel(*arguments))
