"""The interleaved records of a group, and the ways from a group to code that handles one agent."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_getattr_generic, lower_setattr_generic, overload

from blocks.jit import simd
from blocks.jit.agent_lanes.arithmetic import get_agent_bits, get_lane_indices
from blocks.jit.agent_lanes.reductions import emit_packed_mask
from blocks.jit.agent_lanes.vector_types import (
    BOOLEAN,
    FLOAT,
    GROUP_SIZE,
    INTEGER,
    WORD_ROW,
    AgentVector,
    PointerVector,
    RecordVector,
    build_words,
    emit_bit_test,
    get_element_type,
    get_row_type,
    pack_rows,
    unpack_rows,
)
from blocks.jit.decorators import inline
from blocks.jit.intrinsics import PointerType, count_trailing_zeros, select
from blocks.jit.lowering import I32, I64, Arguments, Lowering, implement
from blocks.jit.numba_internals import (
    COMPILE_ERRORS,
    INLINE_OPTIONS,
    CallSignature,
    Context,
    emit_counted_loop,
    emit_stack_allocation,
    infer_return_type,
    register_attribute_resolver,
)

_WORD_BYTES = 8


def _get_field_type(group: RecordVector, name: str) -> types.Type | None:
    if name not in group.record.fields:
        return None
    field = group.record.typeof(name)
    if isinstance(field, types.Record):
        return RecordVector(field)
    if isinstance(field, types.NestedArray):
        return AgentVector(field.dtype, field.nitems)
    return AgentVector(get_element_type(field))


register_attribute_resolver(RecordVector, _get_field_type)


def _emit_field_pointer(builder: ir.IRBuilder, group: ir.Value, offset: int) -> ir.Value:
    return builder.gep(builder.extract_value(group, 0), [I64(offset // _WORD_BYTES)])


def _emit_group(builder: ir.IRBuilder, words: ir.Value, addresses: ir.Value) -> ir.Value:
    group = ir.LiteralStructType([words.type, addresses.type])(ir.Undefined)
    return builder.insert_value(builder.insert_value(group, words, 0), addresses, 1)


@lower_getattr_generic(RecordVector)
def _emit_field_load(
    context: Context, builder: ir.IRBuilder, group: RecordVector, value: ir.Value, name: str
) -> ir.Value:
    field, offset, result = group.record.typeof(name), group.record.offset(name), _get_field_type(group, name)
    words = _emit_field_pointer(builder, value, offset)
    if isinstance(result, RecordVector):
        assert offset % _WORD_BYTES == 0, f"the record {name} must be aligned to a word"
        return _emit_group(builder, words, builder.add(builder.extract_value(value, 1), build_words(offset)))
    assert result
    rows = [builder.load(builder.gep(words, [I64(row)])) for row in range(result.row_count)]
    first_bit = offset % _WORD_BYTES * 8
    if field == BOOLEAN:
        rows = [emit_bit_test(builder, rows[0], first_bit)]
    elif field == types.uint8:
        rows = [builder.and_(builder.lshr(rows[0], build_words(first_bit)), build_words(255))]
    else:
        assert getattr(field, "dtype", field).bitwidth == 64, f"a group cannot load {name}, of type {field}"
    return pack_rows(builder, [builder.bitcast(row, get_row_type(result.element)) for row in rows])


@lower_setattr_generic(RecordVector)
def _emit_field_store(
    context: Context, builder: ir.IRBuilder, signature: CallSignature, args: Arguments, name: str
) -> None:
    record = signature.args[0].record
    field, offset = record.typeof(name), record.offset(name)
    assert field in (FLOAT, INTEGER, types.uint8), f"a group cannot store {name}, of type {field}"
    (row,) = unpack_rows(context, builder, signature.args[1], args[1], get_element_type(field))
    words = _emit_field_pointer(builder, args[0], offset)
    if field == types.uint8:
        first_bit = offset % _WORD_BYTES * 8
        other_bytes = builder.and_(
            builder.load(words), builder.not_(builder.shl(build_words(255), build_words(first_bit)))
        )
        row = builder.or_(other_bytes, builder.shl(row, build_words(first_bit)))
    builder.store(builder.bitcast(row, WORD_ROW), words)


def implement_tuple_reader(read_tuple: Callable[..., object], field: str, item_types: Sequence[type]) -> None:
    """Let a group call the result of `build_tuple_reader(field, item_types)`."""
    elements = [{bool: BOOLEAN, int: INTEGER, float: FLOAT}[item_type] for item_type in item_types]
    tuple_type = types.Tuple([AgentVector(element) for element in elements])

    @implement(read_tuple)
    def lower_read_tuple(group: types.Type) -> Lowering:
        def emit_loads(context: Context, builder: ir.IRBuilder, args: Arguments) -> ir.Value:
            array = _emit_field_load(context, builder, group, args[0], field)
            items = [
                unpack_rows(context, builder, _get_field_type(group, field), array, element)[index]
                for index, element in enumerate(elements)
            ]
            return context.make_tuple(builder, tuple_type, [pack_rows(builder, [item]) for item in items])

        return (tuple_type(group), emit_loads) if isinstance(group, RecordVector) else None


def allocate_group[Agent](prototype: Agent) -> Agent:
    """Allocate a group of records like `prototype` on the stack. Every lane must be loaded before it is used."""
    raise NotImplementedError


@implement(allocate_group)
def _lower_allocate_group(record: types.Record) -> Lowering:
    def emit_allocation(context: Context, builder: ir.IRBuilder, args: Arguments) -> ir.Value:
        words = emit_stack_allocation(builder, ir.ArrayType(WORD_ROW, record.size // _WORD_BYTES))
        return _emit_group(builder, builder.bitcast(words, WORD_ROW.as_pointer()), build_words(0))

    return RecordVector(record)(record), emit_allocation


def load_lane[Agent](group: Agent, lane: int, record: Agent) -> Agent:
    """Copy `record` into `lane`, and return the group with `record` as the original of that lane."""
    raise NotImplementedError


def store_lane(group: object, lane: int) -> None:
    """Copy `lane` back into its original record."""
    raise NotImplementedError


def _emit_lane_copy(builder: ir.IRBuilder, group: ir.Value, lane: ir.Value, size: int, is_load: bool) -> None:
    interleaved = builder.gep(builder.bitcast(builder.extract_value(group, 0), I64.as_pointer()), [lane])
    original = builder.inttoptr(builder.extract_element(builder.extract_value(group, 1), lane), I64.as_pointer())
    with emit_counted_loop(builder, I64(size // _WORD_BYTES)) as index:
        pair = builder.gep(original, [index]), builder.gep(interleaved, [builder.mul(index, I64(GROUP_SIZE))])
        source, target = pair if is_load else pair[::-1]
        builder.store(builder.load(source), target)


@implement(load_lane)
def _lower_load_lane(group: RecordVector, lane: types.Type, record: types.Record) -> Lowering:
    def emit_load(context: Context, builder: ir.IRBuilder, args: Arguments) -> ir.Value:
        addresses = builder.insert_element(builder.extract_value(args[0], 1), builder.ptrtoint(args[2], I64), args[1])
        result = builder.insert_value(args[0], addresses, 1)
        _emit_lane_copy(builder, result, args[1], record.size, is_load=True)
        return result

    return group(group, INTEGER, record), emit_load


@implement(store_lane)
def _lower_store_lane(group: RecordVector, lane: types.Type) -> Lowering:
    def emit_store(context: Context, builder: ir.IRBuilder, args: Arguments) -> None:
        _emit_lane_copy(builder, args[0], args[1], group.record.size, is_load=False)

    return types.none(group, INTEGER), emit_store


def _get_addresses(group: object) -> int:
    """Return the address of each agent's original record."""
    raise NotImplementedError


@implement(_get_addresses)
def _lower_get_addresses(group: RecordVector) -> Lowering:
    return AgentVector(INTEGER)(group), lambda _, builder, args: pack_rows(builder, [builder.extract_value(args[0], 1)])


def get_lane[Value](value: Value, lane: int) -> Value:
    """Return the part of `value`, which may be a nested tuple, that belongs to one agent. A record is the original."""
    return value


def _get_lane_type(numba_type: types.Type) -> types.Type:
    if isinstance(numba_type, AgentVector):
        if numba_type.row_count == 1:
            return numba_type.element
        return simd.lanes_type if numba_type.element == FLOAT else INTEGER
    if isinstance(numba_type, types.BaseTuple):
        items = list(map(_get_lane_type, numba_type))
        if items == list(numba_type):
            return numba_type
        return types.BaseTuple.from_types(items, getattr(numba_type, "instance_class", None))
    if isinstance(numba_type, PointerVector):
        return PointerType(numba_type.item)
    return numba_type.record if isinstance(numba_type, RecordVector) else numba_type


def _emit_lane(
    context: Context, builder: ir.IRBuilder, numba_type: types.Type, value: ir.Value, lane: ir.Value
) -> ir.Value:
    lane_type = _get_lane_type(numba_type)
    if lane_type == numba_type:
        return value
    if isinstance(numba_type, types.BaseTuple):
        items = [
            _emit_lane(context, builder, item_type, builder.extract_value(value, index), lane)
            for index, item_type in enumerate(numba_type)
        ]
        return context.make_tuple(builder, lane_type, items)
    if not isinstance(numba_type, AgentVector):
        addresses = builder.extract_value(value, 1) if isinstance(numba_type, RecordVector) else value
        return builder.inttoptr(builder.extract_element(addresses, lane), context.get_value_type(lane_type))
    rows = unpack_rows(context, builder, numba_type, value, numba_type.element)
    if lane_type == simd.lanes_type:
        lanes = simd.FLOAT_VECTOR(None)
        for index, row in enumerate(rows):
            lanes = builder.insert_element(lanes, builder.extract_element(row, lane), I32(index))
        return lanes
    item = builder.extract_element((rows if len(rows) == 1 else emit_packed_mask(builder, rows))[0], lane)
    return builder.icmp_signed("<", item, I64(0)) if lane_type == BOOLEAN else item


@implement(get_lane)
def _lower_get_lane(value: types.Type, lane: types.Type) -> Lowering:
    signature = _get_lane_type(value)(value, INTEGER)
    return signature, lambda context, builder, args: _emit_lane(context, builder, value, *args)


def is_group_type(numba_type: types.Type) -> bool:
    """Return whether a value of `numba_type` differs between the agents of a group."""
    return bool(_get_lane_type(numba_type) != numba_type)


def for_each_agent(
    agent: object, condition: bool, function: Callable[..., None], arguments: tuple[object, ...]
) -> None:
    """Call `function(*arguments)` for each agent for which `condition` holds. It may modify the record `agent`.

    In a group this copies whole records, so it suits only rare events.
    """
    if condition:
        function(*arguments)


def _call_for_each_lane(
    agent: object, condition: bool, function: Callable[..., None], arguments: tuple[object, ...]
) -> None:
    pending = get_agent_bits(condition)
    while pending:
        lane, addresses = count_trailing_zeros(pending), _get_addresses(agent)
        store_lane(agent, lane)
        function(*get_lane(arguments, lane))
        copies = get_agent_bits(addresses == get_lane(addresses, lane))  # idle lanes repeat an active one
        pending &= ~copies
        while copies:
            load_lane(agent, count_trailing_zeros(copies), get_lane(agent, lane))
            copies &= copies - 1


@overload(for_each_agent, jit_options=INLINE_OPTIONS, strict=False)
def _overload_for_each_agent(
    agent: types.Type, condition: types.Type, function: types.Type, arguments: types.Type
) -> Callable[..., None]:
    return _call_for_each_lane if is_group_type(agent) else for_each_agent


def call_vectorised[Result](function: Callable[..., Result], arguments: tuple[object, ...]) -> Result:
    """Return the float `function(*arguments)`, calling it once per agent if it does not compile for a group."""
    return function(*arguments)


@inline
def call_per_agent(function: Callable[..., Any], arguments: tuple[object, ...], result: Any) -> Any:
    """Replace each agent's part of the vector `result` with the result of `function` for that agent."""
    for lane in range(GROUP_SIZE):
        result = select(get_lane_indices() == lane, function(*get_lane(arguments, lane)), result)
    return result


def _call_for_each_float(function: Callable[..., float], arguments: tuple[object, ...]) -> float:
    return call_per_agent(function, arguments, 0.0 * get_lane_indices())


@overload(call_vectorised, jit_options=INLINE_OPTIONS, strict=False)
def _overload_call_vectorised(function: types.Type, arguments: types.Type) -> Callable[..., object]:
    if not is_group_type(arguments):
        return call_vectorised
    with suppress(*COMPILE_ERRORS):
        if infer_return_type(function, arguments) == AgentVector(FLOAT):
            return call_vectorised
    return _call_for_each_float
