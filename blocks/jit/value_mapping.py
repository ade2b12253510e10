"""Elementwise operations on `Values`, which compile differently for columns, lanes and groups of agents."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import overload

from blocks.jit import simd
from blocks.jit.agent_lanes import AgentVector, call_per_agent, is_group_type
from blocks.jit.decorators import inline
from blocks.jit.intrinsics import as_pointer
from blocks.jit.lowering import Arguments, Lowering, implement
from blocks.jit.masked_values import ColumnValues, LaneValues, Values
from blocks.jit.memory import Pointer
from blocks.jit.numba_internals import COMPILE_ERRORS, INLINE_OPTIONS, Context, infer_return_type
from blocks.jit.simd import LANE_COUNT, Lanes, extract_lane, select_lanes


def _get_tuple_class(numba_type: types.Type) -> type | None:
    return numba_type.instance_class if isinstance(numba_type, types.BaseNamedTuple) else None


def _load_lanes_with_mask(values: LaneValues, items: Pointer[float]) -> LaneValues:
    return LaneValues(simd.load_lanes(items), values.mask)


def _load_column_with_mask(values: ColumnValues, items: Pointer[float]) -> ColumnValues:
    return ColumnValues(items, values.indices, values.length, values.scratch)


def _map_columns(function: Callable[..., float], inputs: tuple[ColumnValues, ...], extra: object) -> ColumnValues:
    first = inputs[0]
    items = as_pointer(first.scratch.allocate_column(), np.float64)
    for i in range(first.length):
        items[first.indices[i]] = function(*_build_arguments(inputs, first.indices[i], extra))
    return ColumnValues(items, first.indices, first.length, first.scratch)


def _map_each_lane(function: Callable[..., float], inputs: tuple[LaneValues, ...], extra: object) -> LaneValues:
    items = inputs[0].items
    for index in range(LANE_COUNT):
        if inputs[0].mask >> index & 1:  # other lanes hold arbitrary numbers, which could fail a bounds check
            items = select_lanes(1 << index, function(*_build_arguments(inputs, index, extra)), items)
    return LaneValues(items, inputs[0].mask)


def _map_all_lanes(function: Callable[..., Lanes], inputs: tuple[LaneValues, ...], extra: object) -> LaneValues:
    return LaneValues(function(*_build_arguments(inputs, None, extra)), inputs[0].mask)


@inline
def _map_items(function: Callable[..., float], inputs: tuple[LaneValues, ...], extra: object) -> Lanes:
    return map_values(function, inputs, extra).items


def _map_each_agent(function: Callable[..., float], inputs: tuple[LaneValues, ...], extra: object) -> LaneValues:
    zeros = simd.broadcast_like(inputs[0].mask, 0.0)
    return LaneValues(call_per_agent(_map_items, (function, inputs, extra), zeros), inputs[0].mask)


type _Implementations = dict[type | None, Callable[..., Any]]
_LOADERS: _Implementations = {LaneValues: _load_lanes_with_mask, ColumnValues: _load_column_with_mask}
_MAPPERS: _Implementations = {LaneValues: _map_each_lane, ColumnValues: _map_columns}


def load_with_mask[V: Values](values: V, items: Pointer[float]) -> V:
    """Return `items` with the mask of `values`."""
    return _LOADERS[type(values)](values, items)


@overload(load_with_mask, jit_options=INLINE_OPTIONS, strict=False)
def _overload_load_with_mask(values: types.Type, items: types.Type) -> Callable[..., object] | None:
    return _LOADERS.get(_get_tuple_class(values))


def map_values[V: Values](function: Callable[..., float | Lanes], inputs: tuple[V, ...], extra: object) -> V:
    """Apply the scalar `function(*items, extra)` to the items of `inputs` at each index in the mask of `inputs[0]`.

    If `function` also compiles for `Lanes`, compiled code calls it once for all lanes.
    """
    return _MAPPERS[type(inputs[0])](function, inputs, extra)


@overload(map_values, jit_options=INLINE_OPTIONS, strict=False)
def _overload_map_values(function: types.Type, inputs: types.Type, extra: types.Type) -> Callable[..., object] | None:
    values_class = _get_tuple_class(inputs[0])
    if values_class is LaneValues:
        with suppress(*COMPILE_ERRORS):
            if infer_return_type(function, [*(values[0] for values in inputs), extra]) == _get_wide_type(inputs):
                return _map_all_lanes
        if is_group_type(inputs):
            return _map_each_agent
    return _MAPPERS.get(values_class)


def narrow_like[Value: (float, Lanes)](prototype: Value, values: Lanes, lane: Value) -> Value:
    """Undo `broadcast_like`: return `values` if `prototype` has lanes, and otherwise its item at index `lane`."""
    return values if isinstance(prototype, Lanes) else extract_lane(values, int(lane))


@overload(narrow_like, jit_options=INLINE_OPTIONS, strict=False)
def _overload_narrow_like(prototype: types.Type, values: types.Type, lane: types.Type) -> Callable[..., object]:
    if prototype == values:
        return lambda prototype, values, lane: values
    return lambda prototype, values, lane: extract_lane(values, int(lane))


def _get_wide_type(inputs: types.Type) -> types.Type:
    return AgentVector(types.float64, LANE_COUNT) if is_group_type(inputs) else simd.lanes_type


def _build_arguments(
    inputs: tuple[LaneValues | ColumnValues, ...], index: int | None, extra: object
) -> tuple[object, ...]:
    """Return the item at `index` of each input, or all its lanes if `index` is None, followed by `extra`."""
    return *(values.items if index is None else values.get_value(index) for values in inputs), extra


@implement(_build_arguments)
def _lower_build_arguments(inputs: types.Type, index: types.Type, extra: types.Type) -> Lowering:
    values_class = _get_tuple_class(inputs[0])
    tuple_type = types.Tuple([*(values[0] if index == types.none else types.float64 for values in inputs), extra])

    def emit_tuple(context: Context, builder: ir.IRBuilder, args: Arguments) -> ir.Value:
        operands = [builder.extract_value(args[0], [i, 0]) for i in range(len(inputs))]
        if values_class is ColumnValues:
            operands = [builder.load(builder.gep(items, [args[1]])) for items in operands]
        elif index != types.none:
            operands = [builder.extract_element(items, args[1]) for items in operands]
        return context.make_tuple(builder, tuple_type, [*operands, args[2]])

    return (tuple_type(inputs, index, extra), emit_tuple) if values_class in _MAPPERS else None


@inline
def _multiply_value(value: float, factor: float) -> float:
    return factor * value


@inline
def zeros_like[V: Values](values: V) -> V:
    """Return zeros with the mask of `values`, which must be finite."""
    return map_values(_multiply_value, (values,), 0.0)
