"""SIMD primitives on eight float64 lanes. LLVM compiles them to AVX-512, AVX2 or NEON instructions.

A scalar operand is broadcast to all lanes. A mask is an integer whose bit i selects lane i.
"""

import math
import operator
from collections.abc import Callable, Iterable
from typing import Any, overload

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import models, register_model
from numpy.typing import NDArray

from blocks.jit.intrinsics import PointerType, count_trailing_zeros, is_pointer_access
from blocks.jit.lowering import F64, I1, I8, I32, I64, Arguments, Lowering, are_scalars, implement
from blocks.jit.memory import IeeeFloat, Pointer
from blocks.jit.numba_internals import Context, emit_call

LANE_COUNT = 8
FLOAT_VECTOR, INTEGER_VECTOR, BOOLEAN_VECTOR = (ir.VectorType(item, LANE_COUNT) for item in (F64, I64, I1))

type Operand = Lanes | float
type BinaryEmitter = Callable[[ir.IRBuilder, ir.Value, ir.Value], ir.Value]


def _wrap_operator(operation: Callable[[float, float], float]) -> tuple[Callable[..., Lanes], Callable[..., Lanes]]:
    """Return the normal and the reflected method that apply `operation` to each lane."""
    return lambda a, b: _map_lanes(operation, a, b), lambda b, a: _map_lanes(operation, a, b)


class Lanes:
    """Eight floats. In compiled code they are an LLVM vector.

    There are no comparison operators: a block that branches on a value must fail to compile for `Lanes`, so that
    `map_values` calls it once per lane.
    """

    def __init__(self, items: Iterable[float]) -> None:
        self.items: tuple[float, ...] = tuple(map(IeeeFloat, items))

    __add__, __radd__ = _wrap_operator(operator.add)
    __sub__, __rsub__ = _wrap_operator(operator.sub)
    __mul__, __rmul__ = _wrap_operator(operator.mul)
    __truediv__, __rtruediv__ = _wrap_operator(operator.truediv)

    def __abs__(self) -> Lanes:
        return Lanes(map(abs, self.items))

    def sqrt(self) -> Lanes:  # called by `np.sqrt`
        return Lanes(np.sqrt(self.items))

    def __repr__(self) -> str:
        return f"Lanes({self.items})"


class LanesType(types.Type):
    """The Numba type of `Lanes`."""

    def __init__(self) -> None:
        super().__init__("Lanes")


lanes_type = LanesType()


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: LanesType) -> None:
        super().__init__(manager, numba_type, FLOAT_VECTOR)


def _broadcast_operand(operand: Operand) -> tuple[float, ...]:
    return operand.items if isinstance(operand, Lanes) else (operand,) * LANE_COUNT


def _map_lanes(operation: Callable[[float, float], float], a: Operand, b: Operand) -> Lanes:
    return Lanes(map(operation, _broadcast_operand(a), _broadcast_operand(b), strict=True))


def _pack_flags(flags: Iterable[float]) -> int:
    return sum(1 << index for index, flag in enumerate(flags) if flag)


def _are_operands(*operand_types: types.Type) -> bool:
    return all(operand_type == lanes_type or are_scalars(operand_type) for operand_type in operand_types)


def _promote_operands(*operand_types: types.Type) -> list[types.Type]:
    return [lanes_type if operand_type == lanes_type else types.float64 for operand_type in operand_types]


def emit_shuffle(builder: ir.IRBuilder, a: ir.Value, b: ir.Value, order: Iterable[int]) -> ir.Value:
    """Select the items at the indices `order` from the concatenation of the vectors `a` and `b`."""
    indices = list(order)
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(I32, len(indices)), indices))


def emit_splat(builder: ir.IRBuilder, value: ir.Value, width: int = LANE_COUNT) -> ir.Value:
    """Build a vector of `width` copies of the scalar `value`."""
    vector = builder.insert_element(ir.Constant(ir.VectorType(value.type, width), None), value, I32(0))
    return emit_shuffle(builder, vector, vector, [0] * width)


def _emit_broadcasts(builder: ir.IRBuilder, operands: Arguments) -> list[ir.Value]:
    return [operand if operand.type == FLOAT_VECTOR else emit_splat(builder, operand) for operand in operands]


def _emit_pack_mask(builder: ir.IRBuilder, flags: ir.Value) -> ir.Value:
    return builder.zext(builder.bitcast(flags, I8), I64)


def _emit_unpack_mask(builder: ir.IRBuilder, mask: ir.Value) -> ir.Value:
    return builder.bitcast(builder.trunc(mask, I8), BOOLEAN_VECTOR)


def _emit_minimum(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _emit_maximum(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _emit_unary_intrinsic(builder: ir.IRBuilder, name: str, vector: ir.Value) -> ir.Value:
    return emit_call(builder, f"llvm.{name}.v8f64", FLOAT_VECTOR, vector)


def _implement_unary(function: Callable[..., object], emit: Callable[[ir.IRBuilder, ir.Value], ir.Value]) -> None:
    lowering = lanes_type(lanes_type), lambda _, builder, args: emit(builder, args[0])
    implement(function)(lambda values: lowering if values == lanes_type else None)


def _implement_binary(function: Callable[..., object], emit: BinaryEmitter, result: types.Type = lanes_type) -> None:
    """Implement `function` for two operands of which at least one is `Lanes`."""

    @implement(function)
    def lower_binary(a: types.Type, b: types.Type) -> Lowering:
        if lanes_type not in (a, b) or not _are_operands(a, b):
            return None
        return result(*_promote_operands(a, b)), lambda _, builder, args: emit(
            builder, *_emit_broadcasts(builder, args)
        )


_implement_binary(operator.add, ir.IRBuilder.fadd)
_implement_binary(operator.sub, ir.IRBuilder.fsub)
_implement_binary(operator.mul, ir.IRBuilder.fmul)
_implement_binary(operator.truediv, ir.IRBuilder.fdiv)
_implement_binary(min, _emit_minimum)
_implement_binary(max, _emit_maximum)
_implement_unary(abs, lambda builder, vector: _emit_unary_intrinsic(builder, "fabs", vector))
_implement_unary(math.sqrt, lambda builder, vector: _emit_unary_intrinsic(builder, "sqrt", vector))
_implement_unary(np.sqrt, lambda builder, vector: _emit_unary_intrinsic(builder, "sqrt", vector))


@overload
def minimum(a: float, b: float) -> float: ...
@overload
def minimum(a: Lanes, b: Operand) -> Lanes: ...
@overload
def minimum(a: float, b: Lanes) -> Lanes: ...
def minimum(a: Operand, b: Operand) -> Operand:
    """Return the smaller operand, or `b` if either is NaN, in one instruction."""
    if isinstance(a, Lanes) or isinstance(b, Lanes):
        return _map_lanes(minimum, a, b)
    return IeeeFloat(a if a < b else b)


@overload
def maximum(a: float, b: float) -> float: ...
@overload
def maximum(a: Lanes, b: Operand) -> Lanes: ...
@overload
def maximum(a: float, b: Lanes) -> Lanes: ...
def maximum(a: Operand, b: Operand) -> Operand:
    """Return the larger operand, or `b` if either is NaN, in one instruction."""
    if isinstance(a, Lanes) or isinstance(b, Lanes):
        return _map_lanes(maximum, a, b)
    return IeeeFloat(a if a > b else b)


def _implement_extremum(function: Callable[..., object], emit: BinaryEmitter) -> None:
    scalar_lowering = types.float64(types.float64, types.float64), lambda _, builder, args: emit(builder, *args)
    implement(function)(lambda a, b: scalar_lowering if are_scalars(a, b) else None)
    _implement_binary(function, emit)


_implement_extremum(minimum, _emit_minimum)
_implement_extremum(maximum, _emit_maximum)


def compare_less(a: Operand, b: Operand) -> int:
    """Return the mask of the lanes in which `a < b`. At least one operand must be `Lanes`."""
    return _pack_flags(_map_lanes(operator.lt, a, b).items)


def compare_less_equal(a: Operand, b: Operand) -> int:
    """Return the mask of the lanes in which `a <= b`. At least one operand must be `Lanes`."""
    return _pack_flags(_map_lanes(operator.le, a, b).items)


def compare_equal(a: Operand, b: Operand) -> int:
    """Return the mask of the lanes in which `a == b`. At least one operand must be `Lanes`."""
    return _pack_flags(_map_lanes(operator.eq, a, b).items)


def _implement_comparison(function: Callable[..., int], symbol: str) -> None:
    _implement_binary(
        function, lambda builder, a, b: _emit_pack_mask(builder, builder.fcmp_ordered(symbol, a, b)), types.int64
    )


_implement_comparison(compare_less, "<")
_implement_comparison(compare_less_equal, "<=")
_implement_comparison(compare_equal, "==")


def compute_sign_mask(values: Lanes) -> int:
    """Return the mask of the lanes whose sign bit is set."""
    return _pack_flags(math.copysign(1, item) < 0 for item in values.items)


@implement(compute_sign_mask)
def _lower_compute_sign_mask(values: types.Type) -> Lowering:
    def emit_signs(context: Context, builder: ir.IRBuilder, args: Arguments) -> ir.Value:
        flags = builder.icmp_signed("<", builder.bitcast(args[0], INTEGER_VECTOR), INTEGER_VECTOR(None))
        return _emit_pack_mask(builder, flags)

    return (types.int64(lanes_type), emit_signs) if values == lanes_type else None


def pack_mask(mask: int) -> int:
    """Return `mask` as an integer with a bit for each lane. Only a group of agents represents masks otherwise."""
    return mask


def unpack_mask(bits: int) -> int:
    """The inverse of `pack_mask`."""
    return bits


def is_nonempty(mask: int) -> bool:
    """Return whether `mask` selects any lane."""
    return mask != 0


@implement(pack_mask, unpack_mask)
def _lower_mask_conversion(mask: types.Type) -> Lowering:
    return (types.int64(types.int64), lambda _, builder, args: args[0]) if are_scalars(mask) else None


@implement(is_nonempty)
def _lower_is_nonempty(mask: types.Type) -> Lowering:
    signature = types.boolean(types.int64)
    return (
        (signature, lambda _, builder, args: builder.icmp_signed("!=", args[0], I64(0))) if are_scalars(mask) else None
    )


def broadcast_like(prototype: Operand, value: Operand) -> Lanes:
    """Return `value` in all eight lanes, and for all agents if `prototype` belongs to a group."""
    return Lanes(_broadcast_operand(value))


@implement(broadcast_like)
def _lower_broadcast_like(prototype: types.Type, value: types.Type) -> Lowering:
    if not _are_operands(prototype, value):
        return None
    return lanes_type(prototype, *_promote_operands(value)), lambda _, builder, args: _emit_broadcasts(
        builder, args[1:]
    )[0]


def build_constant(values: Iterable[float]) -> Callable[[], Lanes]:
    """Return a primitive that returns the eight `values` as `Lanes`."""
    lanes = Lanes(values)
    vector = ir.Constant(FLOAT_VECTOR, [float(item) for item in lanes.items])

    def get_constant() -> Lanes:
        return lanes

    implement(get_constant)(lambda: (lanes_type(), lambda *unused: vector))
    return get_constant


def select_lanes(mask: int, if_set: Operand, if_clear: Operand) -> Lanes:
    """Take the lanes in `mask` from `if_set`, and the others from `if_clear`."""
    return Lanes(extract_lane(if_set if mask >> index & 1 else if_clear, index) for index in range(LANE_COUNT))


@implement(select_lanes)
def _lower_select_lanes(mask: types.Type, if_set: types.Type, if_clear: types.Type) -> Lowering:
    def emit_select(context: Context, builder: ir.IRBuilder, args: Arguments) -> ir.Value:
        return builder.select(_emit_unpack_mask(builder, args[0]), *_emit_broadcasts(builder, args[1:]))

    signature = lanes_type(types.int64, *_promote_operands(if_set, if_clear))
    return (signature, emit_select) if are_scalars(mask) and _are_operands(if_set, if_clear) else None


def extract_lane(values: Operand, index: int) -> float:
    """Return lane `index` of `values`, or `values` itself if it is a scalar."""
    return _broadcast_operand(values)[index]


@implement(extract_lane)
def _lower_extract_lane(values: types.Type, index: types.Type) -> Lowering:
    def emit_extract(context: Context, builder: ir.IRBuilder, args: Arguments) -> ir.Value:
        return builder.extract_element(*args) if values == lanes_type else args[0]

    signature = types.float64(*_promote_operands(values), types.int64)
    return (signature, emit_extract) if _are_operands(values) and are_scalars(index) else None


# In each stage of a network, lane i is combined with lane `i ^ stage`.
_REDUCTION_STAGES = (4, 2, 1)
_BITONIC_SORT_STAGES = (1, 3, 1, 7, 2, 1)


def _exchange_lanes(values: Lanes, stage: int) -> Lanes:
    return Lanes(values.items[index ^ stage] for index in range(LANE_COUNT))


def _emit_exchange(builder: ir.IRBuilder, vector: ir.Value, stage: int) -> ir.Value:
    return emit_shuffle(builder, vector, vector, [index ^ stage for index in range(LANE_COUNT)])


def _reduce_lanes(values: Lanes, combine: Callable[[Lanes, Lanes], Lanes]) -> Lanes:
    for stage in _REDUCTION_STAGES:
        values = combine(values, _exchange_lanes(values, stage))
    return values


def _emit_reduction(builder: ir.IRBuilder, vector: ir.Value, emit_combination: BinaryEmitter) -> ir.Value:
    for stage in _REDUCTION_STAGES:
        vector = emit_combination(builder, vector, _emit_exchange(builder, vector, stage))
    return vector


def reduce_minimum(values: Lanes) -> Lanes:
    """Return the minimum of `values` in every lane."""
    return _reduce_lanes(values, minimum)


def reduce_maximum(values: Lanes) -> Lanes:
    """Return the maximum of `values` in every lane."""
    return _reduce_lanes(values, maximum)


_implement_unary(reduce_minimum, lambda builder, vector: _emit_reduction(builder, vector, _emit_minimum))
_implement_unary(reduce_maximum, lambda builder, vector: _emit_reduction(builder, vector, _emit_maximum))


def find_first_minimum(values: Lanes, mask: int) -> int:
    """Return the lowest lane of `mask` that holds the minimum of those lanes."""
    values = select_lanes(mask, values, math.inf)
    return count_trailing_zeros(mask & ~compare_less(reduce_minimum(values), values))


@implement(find_first_minimum)
def _lower_find_first_minimum(values: types.Type, mask: types.Type) -> Lowering:
    def emit_search(context: Context, builder: ir.IRBuilder, args: Arguments) -> ir.Value:
        padded = builder.select(_emit_unpack_mask(builder, args[1]), args[0], FLOAT_VECTOR([math.inf] * LANE_COUNT))
        is_larger = builder.fcmp_ordered("<", _emit_reduction(builder, padded, _emit_minimum), padded)
        return builder.cttz(builder.and_(args[1], builder.not_(_emit_pack_mask(builder, is_larger))), I1(1))

    return (types.int64(lanes_type, types.int64), emit_search) if values == lanes_type and are_scalars(mask) else None


def sort_lanes(values: Lanes) -> Lanes:
    """Sort `values` in ascending order with a bitonic network."""
    for stage in _BITONIC_SORT_STAGES:
        other, lower_lanes = _exchange_lanes(values, stage), _pack_flags(i < i ^ stage for i in range(LANE_COUNT))
        values = select_lanes(lower_lanes, minimum(values, other), maximum(values, other))
    return values


def _emit_sort(builder: ir.IRBuilder, vector: ir.Value) -> ir.Value:
    for stage in _BITONIC_SORT_STAGES:
        other = _emit_exchange(builder, vector, stage)
        # Without the fences, LLVM shuffles the comparison masks instead, which quadruples the code for AVX2.
        low, high = (
            _emit_unary_intrinsic(builder, "arithmetic.fence", emit_extremum(builder, vector, other))
            for emit_extremum in (_emit_minimum, _emit_maximum)
        )
        vector = emit_shuffle(builder, low, high, [i if i < i ^ stage else LANE_COUNT + i for i in range(LANE_COUNT)])
    return vector


_implement_unary(sort_lanes, _emit_sort)


def mask_k_smallest(values: Lanes, mask: int, count: float) -> int:
    """Return the mask of the first `count` lanes of `mask` in a stable sort of `values`, which must be positive."""
    order = sorted(range(LANE_COUNT), key=lambda index: (0, values.items[index]) if mask >> index & 1 else (1, 0))
    return sum(1 << index for index in order[: int(count)])


@implement(mask_k_smallest)
def _lower_mask_k_smallest(values: types.Type, mask: types.Type, count: types.Type) -> Lowering:
    def build_vector(value: int) -> ir.Value:
        return ir.Constant(INTEGER_VECTOR, [value] * LANE_COUNT)

    def emit_ranking(context: Context, builder: ir.IRBuilder, args: Arguments) -> ir.Value:
        is_selected = _emit_unpack_mask(builder, args[1])
        keys = builder.select(is_selected, builder.bitcast(args[0], INTEGER_VECTOR), build_vector(2**63 - 1))
        decremented_keys, ranks = builder.sub(keys, build_vector(1)), build_vector(0)
        for rotation in range(1, LANE_COUNT):  # a key that wraps around is from a lower lane, so it precedes on a tie
            other_keys = emit_shuffle(builder, keys, decremented_keys, range(rotation, rotation + LANE_COUNT))
            # The sign bit of the difference has a lower latency than a comparison.
            ranks = builder.add(ranks, builder.lshr(builder.sub(other_keys, keys), build_vector(63)))
        return _emit_pack_mask(
            builder, builder.icmp_signed("<", ranks, emit_splat(builder, builder.fptosi(args[2], I64)))
        )

    signature = types.int64(lanes_type, types.int64, types.float64)
    return (signature, emit_ranking) if values == lanes_type and are_scalars(mask, count) else None


def _emit_vector_load(builder: ir.IRBuilder, table: ir.Value, index: ir.Value, width: int = LANE_COUNT) -> ir.Value:
    return builder.load(builder.bitcast(builder.gep(table, [index]), ir.VectorType(F64, width).as_pointer()), align=8)


def load_lanes(table: Pointer[float]) -> Lanes:
    """Load the first eight items of `table`."""
    return Lanes(table[index] for index in range(LANE_COUNT))


@implement(load_lanes)
def _lower_load_lanes(table: types.Type) -> Lowering:
    if not isinstance(table, PointerType):
        return None
    return lanes_type(table), lambda _, builder, args: _emit_vector_load(builder, args[0], I64(0))


def load_row(table: NDArray[np.float64], index: int) -> Lanes:
    """Load row `index` of a C-contiguous array that has eight columns."""
    return Lanes(table[index])


@implement(load_row)
def _lower_load_row(table: types.Type, index: types.Type) -> Lowering:
    def emit_load(context: Context, builder: ir.IRBuilder, args: Arguments) -> ir.Value:
        data = context.make_array(table)(context, builder, args[0]).data
        return _emit_vector_load(builder, data, builder.mul(args[1], I64(LANE_COUNT)))

    return (
        (lanes_type(table, types.int64), emit_load) if isinstance(table, types.Array) and are_scalars(index) else None
    )


def load_neighbourhood(table: Pointer[float], centre: int, stride: int) -> Lanes:
    """Load the eight cells around `centre`, clockwise from the north-west. Reads one extra cell after each row."""
    offsets = -stride - 1, -stride, -stride + 1, 1, stride + 1, stride, stride - 1, -1
    return Lanes(table[centre + offset] for offset in offsets)


@implement(load_neighbourhood)
def _lower_load_neighbourhood(table: types.Type, centre: types.Type, stride: types.Type) -> Lowering:
    def emit_loads(context: Context, builder: ir.IRBuilder, args: Arguments) -> ir.Value:
        left = builder.sub(args[1], I64(1))
        starts = builder.sub(left, args[2]), left, builder.add(left, args[2])
        top, middle, bottom = (_emit_vector_load(builder, args[0], start, 4) for start in starts)
        upper, lower = emit_shuffle(builder, top, middle, range(8)), emit_shuffle(builder, bottom, bottom, range(8))
        return emit_shuffle(builder, upper, lower, [0, 1, 2, 6, 10, 9, 8, 4])

    signature = lanes_type(table, types.int64, types.int64)
    return (signature, emit_loads) if is_pointer_access(table, centre) and are_scalars(stride) else None
