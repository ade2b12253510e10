"""The primitives of `blocks.jit.simd` that combine neighbours. In a group each neighbour is a row, so none shuffles."""

import math
from collections.abc import Callable, Sequence
from itertools import combinations

from llvmlite import ir
from numba import types

from blocks.jit import intrinsics, simd
from blocks.jit.agent_lanes.vector_types import (
    BOOLEAN,
    FLOAT,
    FLOAT_ROW,
    GROUP_SIZE,
    INTEGER,
    WORD_ROW,
    AgentVector,
    Rows,
    build_lowering,
    build_words,
    emit_bit_test,
    emit_blend,
    emit_comparison,
    emit_fence,
    emit_maximum,
    emit_minimum,
    emit_tree_reduction,
    get_element_type,
    has_vector,
    pack_rows,
)
from blocks.jit.lowering import I32, Arguments, Lowering, are_scalars, implement
from blocks.jit.numba_internals import Context, emit_stack_allocation
from blocks.jit.simd import LANE_COUNT

# Batcher's odd-even merge sort of eight items.
_SORTING_NETWORK = "01 23 45 67 02 13 46 57 12 56 04 15 26 37 24 35 12 34 56"

type RowsEmitter = Callable[..., Rows]


def _implement_rows(
    function: Callable[..., object], elements: Sequence[types.Type], result: AgentVector
) -> Callable[[RowsEmitter], RowsEmitter]:
    """Register an emitter that takes the builder and the rows of each argument, and returns the rows of `result`."""

    def register_emitter(emit: RowsEmitter) -> RowsEmitter:
        implement(function)(lambda *each: build_lowering(result, each, elements, emit) if has_vector(*each) else None)
        return emit

    return register_emitter


@_implement_rows(simd.reduce_minimum, [FLOAT], AgentVector(FLOAT))
def _emit_row_minimum(builder: ir.IRBuilder, rows: Rows) -> Rows:
    return [emit_tree_reduction(builder, emit_minimum, rows)]


@_implement_rows(simd.reduce_maximum, [FLOAT], AgentVector(FLOAT))
def _emit_row_maximum(builder: ir.IRBuilder, rows: Rows) -> Rows:
    return [emit_tree_reduction(builder, emit_maximum, rows)]


@_implement_rows(intrinsics.count_bits, [BOOLEAN], AgentVector(INTEGER))
def _emit_mask_size(builder: ir.IRBuilder, mask: Rows) -> Rows:
    return [emit_tree_reduction(builder, ir.IRBuilder.add, [builder.lshr(row, build_words(63)) for row in mask])]


@_implement_rows(simd.is_nonempty, [BOOLEAN], AgentVector(BOOLEAN))
def _emit_mask_union(builder: ir.IRBuilder, mask: Rows) -> Rows:
    return [emit_tree_reduction(builder, ir.IRBuilder.or_, mask)]


@_implement_rows(simd.pack_mask, [BOOLEAN], AgentVector(INTEGER))
def emit_packed_mask(builder: ir.IRBuilder, mask: Rows) -> Rows:
    bits = [builder.shl(builder.lshr(row, build_words(63)), build_words(index)) for index, row in enumerate(mask)]
    return [emit_tree_reduction(builder, ir.IRBuilder.or_, bits)]


@_implement_rows(simd.unpack_mask, [INTEGER], AgentVector(BOOLEAN, LANE_COUNT))
def _emit_unpacked_mask(builder: ir.IRBuilder, bits: Rows) -> Rows:
    return [emit_bit_test(builder, bits[0], index) for index in range(LANE_COUNT)]


@_implement_rows(simd.find_first_minimum, [FLOAT, BOOLEAN], AgentVector(INTEGER))
def _emit_first_minimum(builder: ir.IRBuilder, rows: Rows, mask: Rows) -> Rows:
    def emit_smaller(builder: ir.IRBuilder, left: Rows, right: Rows) -> Rows:
        is_right_smaller = emit_comparison(builder, "<", right[0], left[0])
        return [builder.select(is_right_smaller, *pair) for pair in zip(right, left, strict=True)]

    infinity = FLOAT_ROW([math.inf] * GROUP_SIZE)
    pairs = [[emit_blend(builder, mask[i], rows[i], infinity), build_words(i)] for i in range(LANE_COUNT)]
    smallest, index = emit_tree_reduction(builder, emit_smaller, pairs)
    result = emit_stack_allocation(builder, WORD_ROW)
    builder.store(index, result)
    # A row outside the mask can win only if the minimum is infinite or NaN. The first row in the mask then wins.
    is_unbounded = builder.fcmp_unordered(">=", smallest, infinity)
    bits = builder.bitcast(is_unbounded, ir.IntType(GROUP_SIZE))
    with builder.if_then(builder.icmp_unsigned("!=", bits, bits.type(0)), likely=False):
        first = build_words(0)
        for row in reversed(range(LANE_COUNT)):
            first = emit_blend(builder, mask[row], build_words(row), first)
        builder.store(builder.select(is_unbounded, first, index), result)
    return [builder.load(result)]


@_implement_rows(simd.sort_lanes, [FLOAT], AgentVector(FLOAT, LANE_COUNT))
def _emit_sorted_rows(builder: ir.IRBuilder, rows: Rows) -> Rows:
    for low, high in (map(int, comparator) for comparator in _SORTING_NETWORK.split()):
        a, b = rows[low], rows[high]
        rows[low], rows[high] = emit_minimum(builder, a, b), emit_maximum(builder, a, b)
    return rows


@_implement_rows(simd.mask_k_smallest, [FLOAT, BOOLEAN, FLOAT], AgentVector(BOOLEAN, LANE_COUNT))
def _emit_k_smallest_mask(builder: ir.IRBuilder, rows: Rows, mask: Rows, count: Rows) -> Rows:
    keys = [
        emit_fence(builder, emit_blend(builder, signs, builder.bitcast(row, WORD_ROW), build_words(2**63 - 1)))
        for signs, row in zip(mask, rows, strict=True)
    ]
    # Each rank is offset by the count, so that it is negative, and therefore true, for the smallest.
    offset = builder.sext(builder.fptosi(count[0], ir.VectorType(I32, GROUP_SIZE)), WORD_ROW)
    ranks = [builder.sub(build_words(index), offset) for index in range(LANE_COUNT)]
    for first, second in combinations(range(LANE_COUNT), 2):
        inversion = builder.sext(builder.icmp_signed("<", keys[second], keys[first]), WORD_ROW)
        ranks[first], ranks[second] = builder.sub(ranks[first], inversion), builder.add(ranks[second], inversion)
    return ranks


def emit_row_selection(builder: ir.IRBuilder, rows: Rows, index: ir.Value) -> ir.Value:
    """Select each agent's row with a tree of blends, one level for each bit of `index`."""
    for bit in range(len(rows).bit_length() - 1):
        signs = emit_bit_test(builder, index, bit)
        rows = [emit_blend(builder, signs, rows[pair + 1], rows[pair]) for pair in range(0, len(rows), 2)]
    return rows[0]


@implement(simd.extract_lane, intrinsics.get_direction_item)
def _lower_row_extraction(values: types.Type, index: types.Type) -> Lowering:
    element = get_element_type(values)
    if element is None or not has_vector(values, index):
        return None
    if not are_scalars(index):
        return build_lowering(
            AgentVector(element),
            [values, index],
            [element, INTEGER],
            lambda builder, rows, indices: [emit_row_selection(builder, rows, indices[0])],
        )

    def emit_extraction(context: Context, builder: ir.IRBuilder, args: Arguments) -> ir.Value:
        if values.row_count == 1:
            return args[0]
        array = emit_stack_allocation(builder, args[0].type)
        builder.store(args[0], array)
        return pack_rows(builder, [builder.load(builder.gep(array, [I32(0), args[1]]))])

    return AgentVector(element)(values, INTEGER), emit_extraction
