"""Elementwise operators on the vectors of a group. Operands are promoted and broadcast as in NumPy."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

import numpy as np
from llvmlite import ir
from numba import types

from blocks.jit import intrinsics, simd
from blocks.jit.agent_lanes.vector_types import (
    BOOLEAN,
    ELEMENT_TYPES,
    FLOAT,
    GROUP_SIZE,
    INTEGER,
    WORD_ROW,
    AgentVector,
    Rows,
    build_lowering,
    emit_blend,
    emit_comparison,
    emit_flags,
    emit_float_intrinsic,
    emit_maximum,
    emit_minimum,
    emit_signs,
    get_element_type,
    has_vector,
)
from blocks.jit.lowering import I64, Lowering, implement
from blocks.jit.numba_internals import emit_call

type RowEmitter = Callable[..., ir.Value]
"""Takes the builder and one row of each operand."""


def _build_elementwise_lowering(
    argument_types: Sequence[types.Type], elements: Sequence[types.Type], result: types.Type, emit_row: RowEmitter
) -> Lowering:
    row_count = max(
        simd.LANE_COUNT if each == simd.lanes_type else getattr(each, "row_count", 1) for each in argument_types
    )

    def emit_rows(builder: ir.IRBuilder, *operands: Rows) -> Rows:
        return [emit_row(builder, *(rows[index % len(rows)] for rows in operands)) for index in range(row_count)]

    return build_lowering(AgentVector(result, row_count), argument_types, elements, emit_rows)


def _promote_elements(operand_types: Sequence[types.Type], supported: Iterable[types.Type]) -> types.Type | None:
    """Return the first of the `supported` element types that holds every operand, if any does."""
    elements = list(map(get_element_type, operand_types))
    if None in elements:
        return None
    return next((each for each in ELEMENT_TYPES[max(map(ELEMENT_TYPES.index, elements)) :] if each in supported), None)


def _implement_operator(
    functions: Sequence[Callable[..., object]],
    emitters: Mapping[types.Type, RowEmitter],
    result: types.Type | None = None,
) -> None:
    """Implement `functions` for the element types in `emitters`. `result` defaults to the operands' element type."""

    @implement(*functions)
    def lower_operator(*operand_types: types.Type) -> Lowering:
        element = _promote_elements(operand_types, emitters) if has_vector(*operand_types) else None
        if element is None or len(operand_types) != (1 if functions[0] in _UNARY_FUNCTIONS else 2):
            return None
        elements = [element] * len(operand_types)
        return _build_elementwise_lowering(operand_types, elements, result or element, emitters[element])


def _emit_comparison_signs(symbol: str, builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return emit_signs(builder, emit_comparison(builder, symbol, a, b))


def _implement_comparison(symbol: str, *functions: Callable[..., object]) -> None:
    _implement_operator(functions, dict.fromkeys((INTEGER, FLOAT), partial(_emit_comparison_signs, symbol)), BOOLEAN)


def _implement_float_intrinsic(name: str, *functions: Callable[..., object]) -> None:
    def lower_intrinsic(operand: types.Type) -> Lowering:
        if not (has_vector(operand) and operand.element == FLOAT):
            return None
        return _build_elementwise_lowering(
            [operand], [FLOAT], FLOAT, lambda builder, row: emit_float_intrinsic(builder, name, row)
        )

    implement(*functions)(lower_intrinsic)


_UNARY_FUNCTIONS = (operator.neg, operator.invert, simd.compute_sign_mask)
_Builder = ir.IRBuilder
_implement_operator([operator.add, operator.iadd], {INTEGER: _Builder.add, FLOAT: _Builder.fadd})
_implement_operator([operator.sub, operator.isub], {INTEGER: _Builder.sub, FLOAT: _Builder.fsub})
_implement_operator([operator.mul, operator.imul], {INTEGER: _Builder.mul, FLOAT: _Builder.fmul})
_implement_operator([operator.truediv, operator.itruediv], {FLOAT: _Builder.fdiv})
_implement_operator([operator.lshift], {INTEGER: _Builder.shl})
_implement_operator([operator.rshift], {INTEGER: _Builder.ashr})
_implement_operator([operator.and_, operator.iand], dict.fromkeys((BOOLEAN, INTEGER), _Builder.and_))
_implement_operator([operator.or_, operator.ior], dict.fromkeys((BOOLEAN, INTEGER), _Builder.or_))
_implement_operator([operator.xor, operator.ixor], dict.fromkeys((BOOLEAN, INTEGER), _Builder.xor))
_implement_operator([operator.invert], dict.fromkeys((BOOLEAN, INTEGER), _Builder.not_))
_implement_operator([operator.neg], {INTEGER: _Builder.neg, FLOAT: _Builder.fneg})
_implement_operator([min, simd.minimum], dict.fromkeys((INTEGER, FLOAT), emit_minimum))
_implement_operator([max, simd.maximum], dict.fromkeys((INTEGER, FLOAT), emit_maximum))
_implement_operator([simd.compute_sign_mask], {FLOAT: lambda builder, row: builder.bitcast(row, WORD_ROW)}, BOOLEAN)
_implement_comparison("<", operator.lt, simd.compare_less)
_implement_comparison("<=", operator.le, simd.compare_less_equal)
_implement_comparison("==", operator.eq, simd.compare_equal)
_implement_comparison("!=", operator.ne)
_implement_comparison(">", operator.gt)
_implement_comparison(">=", operator.ge)
_implement_float_intrinsic("fabs", abs)
_implement_float_intrinsic("sqrt", math.sqrt, np.sqrt)
_implement_float_intrinsic("ceil", np.ceil)


@implement(intrinsics.select, simd.select_lanes)
def _lower_select(condition: types.Type, if_true: types.Type, if_false: types.Type) -> Lowering:
    element = _promote_elements([if_true, if_false], ELEMENT_TYPES) if has_vector(condition) else None
    if element is None:
        return None
    return _build_elementwise_lowering([condition, if_true, if_false], [BOOLEAN, element, element], element, emit_blend)


@implement(simd.broadcast_like)
def _lower_broadcast_like(prototype: types.Type, value: types.Type) -> Lowering:
    if not has_vector(prototype):
        return None
    result = AgentVector(FLOAT, simd.LANE_COUNT)
    return build_lowering(result, [prototype, value], [FLOAT, FLOAT], lambda _, __, rows: rows * (8 // len(rows)))


def _emit_agent_bits(builder: ir.IRBuilder, rows: Rows) -> ir.Value:
    return builder.zext(builder.bitcast(emit_flags(builder, rows[0]), ir.IntType(GROUP_SIZE)), I64)


def _implement_agent_test(function: Callable[..., object], result: types.Type, emit: RowEmitter) -> None:
    """Implement `function(condition)` as `emit(builder, bits)`, where `bits` has a bit for each agent."""

    @implement(function)
    def lower_test(condition: types.Type) -> Lowering:
        if not has_vector(condition):
            return None
        return build_lowering(
            result, [condition], [BOOLEAN], lambda builder, rows: emit(builder, _emit_agent_bits(builder, rows))
        )


def _implement_agent_reduction(function: Callable[..., int], name: str) -> None:
    def emit_reduction(builder: ir.IRBuilder, rows: Rows) -> ir.Value:
        return emit_call(builder, f"llvm.vector.reduce.{name}.v{GROUP_SIZE}i64", I64, rows[0])

    implement(function)(
        lambda each: build_lowering(INTEGER, [each], [INTEGER], emit_reduction) if has_vector(each) else None
    )


def get_agent_bits(condition: bool) -> int:
    """Return a bit for each agent of a group for which `condition` holds."""
    raise NotImplementedError


def get_lane_indices() -> int:
    """Return the lane of each agent of a group."""
    raise NotImplementedError


_implement_agent_reduction(intrinsics.reduce_agents_or, "or")
_implement_agent_reduction(intrinsics.reduce_agents_max, "smax")
_implement_agent_test(get_agent_bits, INTEGER, lambda _, bits: bits)
_implement_agent_test(intrinsics.is_any, BOOLEAN, lambda builder, bits: builder.icmp_unsigned("!=", bits, I64(0)))
_implement_agent_test(
    intrinsics.is_all, BOOLEAN, lambda builder, bits: builder.icmp_unsigned("==", bits, I64(2**GROUP_SIZE - 1))
)
implement(get_lane_indices)(
    lambda: build_lowering(AgentVector(INTEGER), [], [], lambda _: [WORD_ROW(list(range(GROUP_SIZE)))])
)
