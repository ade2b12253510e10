"""Scalar primitives that Numba lacks: raw memory access, bit operations, branch hints and the clock."""

import operator
import struct
import time
from collections.abc import Callable, Sequence
from typing import Any, overload

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import models, register_model
from numpy.typing import NDArray

from blocks.jit.lowering import F64, I1, I8, I32, I64, Arguments, Lowering, are_scalars, implement
from blocks.jit.memory import IeeeFloat, Pointer, Record, view_memory
from blocks.jit.numba_internals import (
    Context,
    emit_array,
    emit_call,
    emit_cold_marker,
    emit_stack_allocation,
)
lazy from blocks.jit.tiled_table import as_tiled_pointer


class PointerType(types.Type):
    """The Numba type of `Pointer`."""

    def __init__(self, item: types.Type) -> None:
        self.item = item
        super().__init__(f"Pointer({item})")


@register_model(PointerType)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pointer_type: PointerType) -> None:
        super().__init__(manager, pointer_type, manager.lookup(pointer_type.item).get_data_type().as_pointer())


def is_pointer_access(items: types.Type, index: types.Type) -> bool:
    return isinstance(items, PointerType) and are_scalars(index)


@implement(operator.getitem)
def _lower_getitem(items: types.Type, index: types.Type) -> Lowering:
    def emit_load(context: Context, builder: ir.IRBuilder, args: Arguments) -> ir.Value:
        item = context.unpack_value(builder, items.item, builder.gep(args[0], [args[1]]))
        return context.cast(builder, item, items.item, result)

    if not is_pointer_access(items, index):
        return None
    result = types.int64 if items.item == types.int32 else items.item  # so that callees are not compiled for both
    return result(items, types.int64), emit_load


@implement(operator.setitem)
def _lower_setitem(items: types.Type, index: types.Type, value: types.Type) -> Lowering:
    def emit_store(context: Context, builder: ir.IRBuilder, args: Arguments) -> None:
        context.pack_value(builder, items.item, args[2], builder.gep(args[0], [args[1]]))

    if is_pointer_access(items, index) and (are_scalars(value) or value == items.item):
        return types.none(items, types.int64, items.item), emit_store
    return None


@overload
def as_pointer(address: int, dtype: type[np.float64]) -> Pointer[float]: ...
@overload
def as_pointer(address: int, dtype: type[np.integer]) -> Pointer[int]: ...
@overload
def as_pointer(address: int, dtype: np.dtype) -> Pointer[Any]: ...
def as_pointer(address: int, dtype: type[np.number] | np.dtype) -> Pointer[Any]:
    """Return a pointer to the items of type `dtype` that start at `address`, which may be a `TILED_TABLE`."""
    return as_tiled_pointer(address, dtype) if isinstance(address, Record) else Pointer(address, dtype)


@implement(as_pointer)
def _lower_as_pointer(address: types.Type, dtype: types.Type) -> Lowering:
    pointer_type = PointerType(dtype.dtype)

    def emit_cast(context: Context, builder: ir.IRBuilder, args: Arguments) -> ir.Value:
        return builder.inttoptr(args[0], context.get_value_type(pointer_type))

    return (pointer_type(types.int64, dtype), emit_cast) if are_scalars(address) else None


def as_array(items: Pointer[Any], length: int) -> NDArray[Any]:
    """Return an array over the first `length` of `items`, without copying."""
    return view_memory(items.address, items.dtype, length)


@implement(as_array)
def _lower_as_array(items: types.Type, length: types.Type) -> Lowering:
    if not is_pointer_access(items, length):
        return None
    array_type = types.Array(items.item, 1, "C")
    return array_type(items, types.int64), lambda context, builder, args: emit_array(
        context, builder, array_type, *args
    )


def build_stack_allocator(length: int) -> Callable[[Any], Pointer[Any]]:
    """Return a primitive that allocates `length` values of its argument's type on the caller's stack."""

    def allocate_values(prototype: object) -> Any:
        return [prototype] * length

    @implement(allocate_values)
    def lower_allocate_values(item: types.Type) -> Lowering:
        def emit_allocation(context: Context, builder: ir.IRBuilder, args: Arguments) -> ir.Value:
            return builder.bitcast(
                emit_stack_allocation(builder, ir.ArrayType(args[0].type, length)), args[0].type.as_pointer()
            )

        return PointerType(item)(item), emit_allocation

    return allocate_values


def prefetch_item(items: Pointer[Any], index: int) -> None:
    """Prefetch the cache line of `items[index]`. `index` may be out of bounds."""


def emit_prefetch(builder: ir.IRBuilder, address: ir.Value) -> None:
    byte = builder.bitcast(address, I8.as_pointer())
    emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), byte, I32(0), I32(3), I32(1))  # read, keep, data


@implement(prefetch_item)
def _lower_prefetch_item(items: types.Type, index: types.Type) -> Lowering:
    if not is_pointer_access(items, index):
        return None
    return types.none(items, types.int64), lambda _, builder, args: emit_prefetch(
        builder, builder.gep(args[0], args[1:])
    )


def prefetch_column(items: Pointer[Any], centre: int, stride: int) -> None:
    """Prefetch `items[centre]` and the items `stride` before and after it."""


@implement(prefetch_column)
def _lower_prefetch_column(items: types.Type, centre: types.Type, stride: types.Type) -> Lowering:
    def emit_prefetches(context: Context, builder: ir.IRBuilder, args: Arguments) -> None:
        for index in (builder.sub(*args[1:]), args[1], builder.add(*args[1:])):
            emit_prefetch(builder, builder.gep(args[0], [index]))

    return (types.none(items, types.int64, types.int64), emit_prefetches) if is_pointer_access(items, centre) else None


def get_direction_item[Item: np.generic](table: NDArray[Item], direction: int) -> Any:
    """Return `table[direction]` for a table of eight numbers. A group of agents selects it without a gather."""
    return table[direction].item() if type(table) is np.ndarray else table[direction]


@implement(get_direction_item)
def _lower_get_direction_item(table: types.Type, direction: types.Type) -> Lowering:
    def emit_load(context: Context, builder: ir.IRBuilder, args: Arguments) -> ir.Value:
        return builder.load(builder.gep(context.make_array(table)(context, builder, args[0]).data, args[1:]))

    is_applicable = isinstance(table, types.Array) and are_scalars(direction)
    return (table.dtype(table, types.int64), emit_load) if is_applicable else None


def load_atomic_flag(address: int) -> bool:
    """Read a byte that another thread may set. LLVM would hoist a non-atomic load out of its loop."""
    return as_pointer(address, np.uint8)[0] != 0


@implement(load_atomic_flag)
def _lower_load_atomic_flag(address: types.Type) -> Lowering:
    def emit_load(context: Context, builder: ir.IRBuilder, args: Arguments) -> ir.Value:
        flag = builder.load_atomic(builder.inttoptr(args[0], I8.as_pointer()), "monotonic", 1)
        return builder.icmp_unsigned("!=", flag, I8(0))

    return (types.boolean(types.int64), emit_load) if are_scalars(address) else None


def build_tuple_reader(field: str, item_types: Sequence[type]) -> Callable[[Record], tuple[Any, ...]]:
    """Return a primitive that reads a record's float64 array `field` as a tuple of the types `item_types`."""

    def read_tuple(record: Record) -> tuple[Any, ...]:
        pairs = zip(item_types, getattr(record, field), strict=False)
        return tuple(item if item_type is float else item_type(item) for item_type, item in pairs)

    @implement(read_tuple)
    def lower_read_tuple(record: types.Type) -> Lowering:
        tuple_type = types.Tuple([numba.typeof(item_type()) for item_type in item_types])

        def emit_loads(context: Context, builder: ir.IRBuilder, args: Arguments) -> ir.Value:
            numbers, start = builder.bitcast(args[0], F64.as_pointer()), record.offset(field) // 8
            items = [
                context.cast(builder, builder.load(builder.gep(numbers, [I64(index)])), types.float64, item_type)
                for index, item_type in enumerate(tuple_type, start)
            ]
            return context.make_tuple(builder, tuple_type, items)

        return (tuple_type(record), emit_loads) if isinstance(record, types.Record) else None

    return read_tuple


def count_trailing_zeros(mask: int) -> int:
    """Return the index of the lowest set bit. The result is undefined if `mask` is 0."""
    return (int(mask) & -int(mask)).bit_length() - 1


@implement(count_trailing_zeros)
def _lower_count_trailing_zeros(mask: types.Type) -> Lowering:
    signature = types.int64(types.int64)
    return (signature, lambda _, builder, args: builder.cttz(args[0], I1(1))) if are_scalars(mask) else None


def count_bits(mask: int) -> int:
    """Return the number of set bits in the 64-bit `mask`."""
    return (int(mask) % 2**64).bit_count()


@implement(count_bits)
def _lower_count_bits(mask: types.Type) -> Lowering:
    return (types.int64(types.int64), lambda _, builder, args: builder.ctpop(args[0])) if are_scalars(mask) else None


def bitcast_to_int(number: float) -> int:
    """Return the bits of a float64 as an int64. This preserves the order of non-negative numbers."""
    return struct.unpack("q", struct.pack("d", number))[0]


@implement(bitcast_to_int)
def _lower_bitcast_to_int(number: types.Type) -> Lowering:
    signature = types.int64(types.float64)
    return (signature, lambda _, builder, args: builder.bitcast(args[0], I64)) if are_scalars(number) else None


def bitcast_to_float(bits: int | np.integer) -> float:
    """Return the float64 that has the low 64 bits of `bits`."""
    return IeeeFloat(struct.unpack("d", struct.pack("Q", int(bits) % 2**64))[0])


@implement(bitcast_to_float)
def _lower_bitcast_to_float(bits: types.Type) -> Lowering:
    signature = types.float64(types.int64)
    return (signature, lambda _, builder, args: builder.bitcast(args[0], F64)) if are_scalars(bits) else None


def as_unsigned(number: int | np.integer) -> np.uint64:
    """Return the low 64 bits of `number`. Unlike `np.uint64` in Python, this accepts a negative integer."""
    return np.uint64(int(number) % 2**64)


@implement(as_unsigned)
def _lower_as_unsigned(number: types.Type) -> Lowering:
    return (types.uint64(types.uint64), lambda _, builder, args: args[0]) if are_scalars(number) else None


def select[Value](condition: bool | int, if_true: Value, if_false: Value) -> Value:
    """Choose between two values without a branch, like LLVM's instruction of this name."""
    return if_true if condition else if_false


@implement(select)
def _lower_select(condition: types.Type, if_true: types.Type, if_false: types.Type) -> Lowering:
    def emit_select(context: Context, builder: ir.IRBuilder, args: Arguments) -> ir.Value:
        instruction = builder.select(*args)
        instruction.set_metadata("unpredictable", builder.module.add_metadata([]))
        return instruction

    result = if_true if if_true == if_false and not isinstance(if_true, types.Integer) else None
    if result is None and are_scalars(if_true, if_false):
        result = types.float64 if any(isinstance(each, types.Float) for each in (if_true, if_false)) else types.int64
    return (result(types.boolean, result, result), emit_select) if result and are_scalars(condition) else None


def return_last(*arguments: Any) -> Any:
    """Return the last argument."""
    return arguments[-1]


@implement(return_last)
def _lower_return_last(*argument_types: types.Type) -> Lowering:
    signature_types = list(map(types.unliteral, argument_types))
    return signature_types[-1](*signature_types), lambda _, builder, args: args[-1]


def get_record_address(record: Any) -> int:
    """Return the address of a record."""
    return record._address


@implement(get_record_address)
def _lower_get_record_address(record: types.Type) -> Lowering:
    return types.int64(record), lambda _, builder, args: builder.ptrtoint(args[0], I64)


def is_any(condition: bool) -> bool:
    """Return whether `condition` holds for any agent of a group. For one agent this is `condition`."""
    return bool(condition)


def is_all(condition: bool) -> bool:
    """Return whether `condition` holds for every agent of a group. For one agent this is `condition`."""
    return bool(condition)


def reduce_agents_or(bits: int) -> int:
    """Return the bitwise or of `bits` over the agents of a group."""
    return bits


def reduce_agents_max(number: int) -> int:
    """Return the maximum of `number` over the agents of a group."""
    return number


@implement(reduce_agents_or, reduce_agents_max)
def _lower_agent_reduction(number: types.Type) -> Lowering:
    return (types.int64(types.int64), lambda _, builder, args: args[0]) if are_scalars(number) else None


@implement(is_any, is_all)
def _lower_quantifier(condition: types.Type) -> Lowering:
    return (types.boolean(types.boolean), lambda _, builder, args: args[0]) if are_scalars(condition) else None


def mark_cold_path() -> None:
    """Mark the current branch as rarely taken, so that register allocation favours the other branches."""


@implement(mark_cold_path)
def _lower_mark_cold_path() -> Lowering:
    return types.none(), lambda _, builder, args: emit_cold_marker(builder)


def read_clock_ns() -> int:
    """Return `time.perf_counter_ns()`. Compiled code does not need the GIL for it."""
    return time.perf_counter_ns()


@implement(read_clock_ns)
def _lower_read_clock_ns() -> Lowering:
    def emit_read(context: Context, builder: ir.IRBuilder, args: Arguments) -> ir.Value:
        result = emit_stack_allocation(builder, I64)
        emit_call(builder, "PyTime_PerfCounterRaw", I32, result)
        return builder.load(result)

    return types.int64(), emit_read
