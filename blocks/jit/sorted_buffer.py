"""A small sorted array of (key, tie) entries that compiled code keeps in vector registers and updates without branches.

The buffer holds `SORTED_BUFFER_SIZE` keys followed by their ties. Unused entries are `(EMPTY, EMPTY)`. The minimum is
at index 0, and consecutive entries are in consecutive registers, so a shift by one entry permutes only one register.
"""

import numpy as np
from llvmlite import ir
from numba import types

from blocks.jit.agent_lanes import GROUP_SIZE
from blocks.jit.intrinsics import PointerType
from blocks.jit.lowering import F64, I32, I64, Arguments, Lowering, are_scalars, implement
from blocks.jit.memory import Pointer
from blocks.jit.numba_internals import Context, emit_call, emit_stack_allocation
from blocks.jit.simd import emit_shuffle, emit_splat

SORTED_BUFFER_SIZE = max(8, 2 * GROUP_SIZE)
EMPTY = 2**63 - 2
"""Greater than every key and tie."""
_BUFFER_TYPE = PointerType(types.int64)
_ROW_VECTOR = ir.VectorType(I64, SORTED_BUFFER_SIZE)
_FLOAT_ROW = ir.VectorType(F64, SORTED_BUFFER_SIZE)
_FENCE = f"llvm.arithmetic.fence.v{SORTED_BUFFER_SIZE}f64"
_EMPTY_ROW = _ROW_VECTOR([EMPTY] * SORTED_BUFFER_SIZE)
_INDEX_BY_RANK = sorted(range(SORTED_BUFFER_SIZE), key=lambda index: index % GROUP_SIZE)


def _read_entries(buffer: Pointer[int]) -> list[tuple[int, int]]:
    return [(buffer[index], buffer[SORTED_BUFFER_SIZE + index]) for index in _INDEX_BY_RANK]


def _write_entries(buffer: Pointer[int], entries: list[tuple[int, int]]) -> None:
    for index, entry in zip(_INDEX_BY_RANK, entries, strict=True):
        buffer[index], buffer[SORTED_BUFFER_SIZE + index] = entry


def _emit_row_pointers(builder: ir.IRBuilder, buffer: ir.Value) -> list[ir.Value]:
    return [
        builder.bitcast(builder.gep(buffer, [I64(start)]), _ROW_VECTOR.as_pointer())
        for start in (0, SORTED_BUFFER_SIZE)
    ]


def _emit_shift(builder: ir.IRBuilder, row: ir.Value, filler: ir.Value, offset: int) -> ir.Value:
    """Give each rank the entry of `row` at rank + `offset`, or a lane of `filler` if there is none."""
    source_by_rank = dict(enumerate(_INDEX_BY_RANK, -offset))
    lanes = range(SORTED_BUFFER_SIZE)
    sources = [source_by_rank.get(_INDEX_BY_RANK.index(lane), SORTED_BUFFER_SIZE + lane) for lane in lanes]
    return emit_shuffle(builder, row, filler, sources)


def allocate_sorted_buffer() -> Pointer[int]:
    """Allocate an uninitialised buffer on the caller's stack, which LLVM promotes to registers."""
    array = np.empty(2 * SORTED_BUFFER_SIZE, np.int64)
    return Pointer(array.ctypes.data, array.dtype, owner=array)


@implement(allocate_sorted_buffer)
def _lower_allocate_sorted_buffer() -> Lowering:
    def emit_allocation(context: Context, builder: ir.IRBuilder, args: Arguments) -> ir.Value:
        rows = emit_stack_allocation(builder, ir.ArrayType(_ROW_VECTOR, 2))
        return builder.bitcast(rows, context.get_value_type(_BUFFER_TYPE))

    return _BUFFER_TYPE(), emit_allocation


def clear_sorted_buffer(buffer: Pointer[int]) -> None:
    _write_entries(buffer, [(EMPTY, EMPTY)] * SORTED_BUFFER_SIZE)


@implement(clear_sorted_buffer)
def _lower_clear_sorted_buffer(buffer: types.Type) -> Lowering:
    def emit_stores(context: Context, builder: ir.IRBuilder, args: Arguments) -> None:
        for row in _emit_row_pointers(builder, args[0]):
            builder.store(_EMPTY_ROW, row, align=8)

    return (types.none(buffer), emit_stores) if buffer == _BUFFER_TYPE else None


def insert_sorted(buffer: Pointer[int], key: int, tie: int) -> tuple[int, int]:
    """Insert an entry, then evict and return the largest one, which is `(EMPTY, EMPTY)` unless the buffer was full."""
    *entries, evicted = sorted([*_read_entries(buffer), (int(key), int(tie))])
    _write_entries(buffer, entries)
    return evicted


@implement(insert_sorted)
def _lower_insert_sorted(buffer: types.Type, key: types.Type, tie: types.Type) -> Lowering:
    entry_type = types.UniTuple(types.int64, 2)

    def emit_insertion(context: Context, builder: ir.IRBuilder, args: Arguments) -> ir.Value:
        rows = _emit_row_pointers(builder, args[0])
        old_rows = [builder.load(row, align=8) for row in rows]
        new_rows = [emit_splat(builder, value, SORTED_BUFFER_SIZE) for value in args[1:]]
        tie_adjustment = builder.sext(builder.icmp_signed("<", new_rows[1], old_rows[1]), _ROW_VECTOR)
        is_displaced = builder.icmp_signed("<", builder.add(new_rows[0], tie_adjustment), old_rows[0])
        evicted = []
        for row, old_row, new_row in zip(rows, old_rows, new_rows, strict=True):
            larger = builder.select(is_displaced, old_row, new_row)
            shifted = _emit_shift(builder, larger, new_row, -1)
            # Without the fence, LLVM emits a masked store, which AMD processors execute slowly.
            fenced = emit_call(
                builder, _FENCE, _FLOAT_ROW, builder.bitcast(builder.select(is_displaced, shifted, old_row), _FLOAT_ROW)
            )
            builder.store(builder.bitcast(fenced, _ROW_VECTOR), row, align=8)
            evicted.append(builder.extract_element(larger, I32(SORTED_BUFFER_SIZE - 1)))
        return context.make_tuple(builder, entry_type, evicted)

    signature = entry_type(buffer, types.int64, types.int64)
    return (signature, emit_insertion) if buffer == _BUFFER_TYPE and are_scalars(key, tie) else None


def remove_first_entry(buffer: Pointer[int]) -> None:
    _write_entries(buffer, [*_read_entries(buffer)[1:], (EMPTY, EMPTY)])


@implement(remove_first_entry)
def _lower_remove_first_entry(buffer: types.Type) -> Lowering:
    def emit_shift(context: Context, builder: ir.IRBuilder, args: Arguments) -> None:
        for row in _emit_row_pointers(builder, args[0]):
            builder.store(_emit_shift(builder, builder.load(row, align=8), _EMPTY_ROW, 1), row, align=8)

    return (types.none(buffer), emit_shift) if buffer == _BUFFER_TYPE else None
