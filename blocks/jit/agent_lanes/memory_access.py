"""Loads, stores and prefetches through a pointer for each agent. Scalar accesses are faster than AVX2's gathers."""

import operator

from llvmlite import ir
from numba import types

from blocks.jit import intrinsics, simd
from blocks.jit.agent_lanes.reductions import emit_row_selection
from blocks.jit.agent_lanes.vector_types import (
    FLOAT,
    GROUP_SIZE,
    INTEGER,
    AgentVector,
    PointerVector,
    Rows,
    emit_fence,
    emit_tree_reduction,
    get_element_type,
    get_row_type,
    has_vector,
    pack_rows,
    unpack_rows,
)
from blocks.jit.lowering import F64, I32, I64, Arguments, Lowering, implement
from blocks.jit.numba_internals import Context
from blocks.jit.simd import LANE_COUNT, emit_shuffle, emit_splat


def _emit_scalars(builder: ir.IRBuilder, row: ir.Value) -> list[ir.Value]:
    return [builder.extract_element(row, I32(lane)) for lane in range(GROUP_SIZE)]


def _emit_integers(context: Context, builder: ir.IRBuilder, numba_type: types.Type, value: ir.Value) -> list[ir.Value]:
    return _emit_scalars(builder, unpack_rows(context, builder, numba_type, value, INTEGER)[0])


def _emit_offsets(builder: ir.IRBuilder, addresses: list[ir.Value], offsets: list[ir.Value]) -> list[ir.Value]:
    return [builder.gep(address, [offset]) for address, offset in zip(addresses, offsets, strict=True)]


def _emit_addresses(
    context: Context, builder: ir.IRBuilder, pointers: PointerVector, index: types.Type, args: Arguments
) -> list[ir.Value]:
    """Return each agent's address of `args[0][args[1]]`."""
    pointer_type = context.get_data_type(pointers.item).as_pointer()
    bases = [builder.inttoptr(address, pointer_type) for address in _emit_scalars(builder, args[0])]
    return _emit_offsets(builder, bases, _emit_integers(context, builder, index, args[1]))


def _emit_column_addresses(
    context: Context, builder: ir.IRBuilder, argument_types: tuple[types.Type, ...], args: Arguments
) -> list[list[ir.Value]]:
    """Return the addresses above, at and below a cell, given the arguments `(table, centre, stride)`."""
    centres = _emit_addresses(context, builder, argument_types[0], argument_types[1], args)
    strides = _emit_integers(context, builder, argument_types[2], args[2])
    above = _emit_offsets(builder, centres, list(map(builder.neg, strides)))
    return [above, centres, _emit_offsets(builder, centres, strides)]


def _emit_transposed_pair(builder: ir.IRBuilder, addresses: list[ir.Value], offset: int) -> Rows:
    """Load the floats at `offset` and `offset + 1` from each agent's address, as two rows."""
    pair_type = ir.VectorType(F64, 2).as_pointer()
    pairs = [builder.load(builder.bitcast(builder.gep(each, [I64(offset)]), pair_type), align=8) for each in addresses]

    def emit_concatenation(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
        return emit_shuffle(builder, a, b, range(2 * a.type.count))

    even, odd = (emit_fence(builder, emit_tree_reduction(builder, emit_concatenation, pairs[i::2])) for i in (0, 1))
    return [
        emit_shuffle(builder, even, odd, [lane // 2 * 2 + item + lane % 2 * GROUP_SIZE for lane in range(GROUP_SIZE)])
        for item in (0, 1)
    ]


@implement(intrinsics.as_pointer)
def _lower_as_pointer(addresses: types.Type, dtype: types.Type) -> Lowering:
    if not has_vector(addresses):
        return None
    return PointerVector(dtype.dtype)(addresses, dtype), lambda _, builder, args: builder.extract_value(args[0], 0)


@implement(operator.getitem)
def _lower_gather(pointers: types.Type, index: types.Type) -> Lowering:
    if not isinstance(pointers, PointerVector):
        return None
    element = get_element_type(pointers.item)

    def emit_gather(context: Context, builder: ir.IRBuilder, args: Arguments) -> ir.Value:
        row = get_row_type(element)(None)
        for lane, address in enumerate(_emit_addresses(context, builder, pointers, index, args)):
            item = context.cast(builder, builder.load(address), pointers.item, element)
            row = builder.insert_element(row, item, I32(lane))
        return pack_rows(builder, [row])

    return AgentVector(element)(pointers, index), emit_gather


@implement(operator.setitem)
def _lower_scatter(pointers: types.Type, index: types.Type, value: types.Type) -> Lowering:
    if not isinstance(pointers, PointerVector):
        return None
    element = get_element_type(pointers.item)

    def emit_scatter(context: Context, builder: ir.IRBuilder, args: Arguments) -> None:
        items = _emit_scalars(builder, unpack_rows(context, builder, value, args[2], element)[0])
        for item, address in zip(items, _emit_addresses(context, builder, pointers, index, args), strict=True):
            builder.store(context.cast(builder, item, element, pointers.item), address)

    return types.none(pointers, index, value), emit_scatter


@implement(intrinsics.prefetch_item)
def _lower_prefetch_item(pointers: types.Type, index: types.Type) -> Lowering:
    def emit_prefetches(context: Context, builder: ir.IRBuilder, args: Arguments) -> None:
        for address in _emit_addresses(context, builder, pointers, index, args):
            intrinsics.emit_prefetch(builder, address)

    return (types.none(pointers, index), emit_prefetches) if isinstance(pointers, PointerVector) else None


@implement(intrinsics.prefetch_column)
def _lower_prefetch_column(pointers: types.Type, centre: types.Type, stride: types.Type) -> Lowering:
    def emit_prefetches(context: Context, builder: ir.IRBuilder, args: Arguments) -> None:
        for column in zip(*_emit_column_addresses(context, builder, (pointers, centre, stride), args), strict=True):
            for address in column:
                intrinsics.emit_prefetch(builder, address)

    return (types.none(pointers, centre, stride), emit_prefetches) if isinstance(pointers, PointerVector) else None


@implement(simd.load_neighbourhood)
def _lower_load_neighbourhood(pointers: types.Type, centre: types.Type, stride: types.Type) -> Lowering:
    def emit_loads(context: Context, builder: ir.IRBuilder, args: Arguments) -> ir.Value:
        top, middle, bottom = (
            _emit_transposed_pair(builder, addresses, -1) + _emit_transposed_pair(builder, addresses, 1)
            for addresses in _emit_column_addresses(context, builder, (pointers, centre, stride), args)
        )
        return pack_rows(builder, [*top[:3], middle[2], *bottom[2::-1], middle[0]])

    signature = AgentVector(FLOAT, LANE_COUNT)(pointers, centre, stride)
    return (signature, emit_loads) if isinstance(pointers, PointerVector) else None


@implement(simd.load_row)
def _lower_load_row(table: types.Type, index: types.Type) -> Lowering:
    def emit_loads(context: Context, builder: ir.IRBuilder, args: Arguments) -> ir.Value:
        data = context.make_array(table)(context, builder, args[0]).data
        indices = _emit_integers(context, builder, index, args[1])
        addresses = [builder.gep(data, [builder.mul(each, I64(LANE_COUNT))]) for each in indices]
        pairs = [_emit_transposed_pair(builder, addresses, offset) for offset in range(0, LANE_COUNT, 2)]
        return pack_rows(builder, [row for pair in pairs for row in pair])

    return (AgentVector(FLOAT, LANE_COUNT)(table, index), emit_loads) if has_vector(index) else None


@implement(intrinsics.get_direction_item)
def _lower_get_direction_item(table: types.Type, direction: types.Type) -> Lowering:
    if not (isinstance(table, types.Array) and has_vector(direction)):
        return None

    def emit_lookup(context: Context, builder: ir.IRBuilder, args: Arguments) -> ir.Value:
        data = context.make_array(table)(context, builder, args[0]).data
        rows = [emit_splat(builder, builder.load(builder.gep(data, [I64(i)])), GROUP_SIZE) for i in range(LANE_COUNT)]
        return pack_rows(builder, [emit_row_selection(builder, rows, builder.extract_value(args[1], 0))])

    return AgentVector(table.dtype)(table, direction), emit_lookup
