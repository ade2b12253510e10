"""The Numba types of a group of agents, and the conversions between their LLVM values."""

import os
import platform
from collections.abc import Callable, Sequence

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from blocks.errors import InputError
from blocks.jit.lowering import F64, I64, Arguments, Lowering
from blocks.jit.numba_internals import Context, emit_call, get_cpu_features
from blocks.jit.simd import LANE_COUNT, emit_shuffle, emit_splat, lanes_type


def _choose_group_size() -> int:
    """Return the number of float64 lanes in a vector register, or the value of `RTSEARCH_GROUP_SIZE`."""
    native = "8" if "+avx512f" in get_cpu_features() else "4" if platform.machine().lower() in _X86_NAMES else "2"
    size = os.environ.get("RTSEARCH_GROUP_SIZE", native)
    if size not in ("2", "4", "8"):
        raise InputError(f"RTSEARCH_GROUP_SIZE must be 2, 4 or 8, got {size!r}")
    return int(size)


_X86_NAMES = ("x86_64", "amd64")
GROUP_SIZE = _choose_group_size()
FLOAT_ROW, WORD_ROW = ir.VectorType(F64, GROUP_SIZE), ir.VectorType(I64, GROUP_SIZE)
BOOLEAN, INTEGER, FLOAT = ELEMENT_TYPES = types.boolean, types.int64, types.float64

type Rows = list[ir.Value]


class AgentVector(types.Type):
    """`row_count` values for each agent. A boolean is the sign bit of a word, which a blend instruction reads."""

    def __init__(self, element: types.Type, row_count: int = 1) -> None:
        self.element, self.row_count = element, row_count
        super().__init__(f"AgentVector({element}, {row_count})")


class PointerVector(types.Type):
    """A pointer for each agent."""

    def __init__(self, item: types.Type) -> None:
        self.item = item
        super().__init__(f"PointerVector({item})")


class RecordVector(types.Type):
    """A pointer to interleaved copies of records, and the addresses of the originals."""

    def __init__(self, record: types.Record) -> None:
        self.record = record
        super().__init__(f"RecordVector({record})")


def get_row_type(element: types.Type) -> ir.VectorType:
    return FLOAT_ROW if element == FLOAT else WORD_ROW


def _register_model(numba_class: type, get_llvm_type: Callable[[types.Type], ir.Type]) -> None:
    register_model(numba_class)(lambda manager, each: models.PrimitiveModel(manager, each, get_llvm_type(each)))


_register_model(AgentVector, lambda vector: ir.ArrayType(get_row_type(vector.element), vector.row_count))
_register_model(PointerVector, lambda _: WORD_ROW)
_register_model(RecordVector, lambda _: ir.LiteralStructType([WORD_ROW.as_pointer(), WORD_ROW]))


def has_vector(*numba_types: types.Type) -> bool:
    return any(isinstance(numba_type, AgentVector) for numba_type in numba_types)


def get_element_type(numba_type: types.Type) -> types.Type | None:
    """Return the member of `ELEMENT_TYPES` that holds the values of `numba_type`, if any does."""
    if isinstance(numba_type, AgentVector):
        return numba_type.element
    if numba_type in (lanes_type, FLOAT):
        return FLOAT
    if isinstance(numba_type, types.Boolean):
        return BOOLEAN
    return INTEGER if isinstance(numba_type, types.Integer) and numba_type != types.uint64 else None


def build_words(value: int) -> ir.Value:
    return WORD_ROW([value] * GROUP_SIZE)


def emit_float_intrinsic(builder: ir.IRBuilder, name: str, row: ir.Value) -> ir.Value:
    return emit_call(builder, f"llvm.{name}.v{GROUP_SIZE}f64", FLOAT_ROW, row)


def emit_fence(builder: ir.IRBuilder, row: ir.Value) -> ir.Value:
    """Hide the origin of `row` from LLVM, which would narrow masks to bits that AVX2 must pack and unpack."""
    fenced = emit_float_intrinsic(builder, "arithmetic.fence", builder.bitcast(row, FLOAT_ROW))
    return builder.bitcast(fenced, row.type)


def emit_comparison(builder: ir.IRBuilder, symbol: str, a: ir.Value, b: ir.Value) -> ir.Value:
    """Compare two rows as Python compares numbers, giving a vector of i1."""
    if a.type == WORD_ROW:
        return builder.icmp_signed(symbol, a, b)
    return builder.fcmp_unordered(symbol, a, b) if symbol == "!=" else builder.fcmp_ordered(symbol, a, b)


def emit_signs(builder: ir.IRBuilder, flags: ir.Value) -> ir.Value:
    """Convert a vector of i1 to a boolean row."""
    return emit_fence(builder, builder.sext(flags, WORD_ROW))


def emit_flags(builder: ir.IRBuilder, signs: ir.Value) -> ir.Value:
    """Convert a boolean row to a vector of i1."""
    return builder.icmp_signed("<", signs, build_words(0))


def emit_blend(builder: ir.IRBuilder, signs: ir.Value, if_true: ir.Value, if_false: ir.Value) -> ir.Value:
    return builder.select(emit_flags(builder, signs), if_true, if_false)


def emit_bit_test(builder: ir.IRBuilder, words: ir.Value, bit: int) -> ir.Value:
    return emit_fence(builder, builder.shl(words, build_words(63 - bit)))


def emit_minimum(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(emit_comparison(builder, "<", a, b), a, b)


def emit_maximum(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(emit_comparison(builder, ">", a, b), a, b)


def emit_tree_reduction[Item](
    builder: ir.IRBuilder, emit_combination: Callable[[ir.IRBuilder, Item, Item], Item], items: Sequence[Item]
) -> Item:
    """Combine adjacent pairs of `items`, whose number is a power of two, until one is left."""
    while len(items) > 1:
        items = [emit_combination(builder, items[index], items[index + 1]) for index in range(0, len(items), 2)]
    return items[0]


def pack_rows(builder: ir.IRBuilder, rows: Rows) -> ir.Value:
    array = ir.ArrayType(rows[0].type, len(rows))(ir.Undefined)
    for index, row in enumerate(rows):
        array = builder.insert_value(array, row, index)
    return array


def _emit_integer_to_float(builder: ir.IRBuilder, row: ir.Value) -> ir.Value:
    """Convert as `sitofp` does, which AVX2 runs lane by lane. Each half of a word becomes the mantissa of a float."""
    low = builder.or_(builder.and_(row, build_words(2**32 - 1)), build_words(0x4330000000000000))  # 2^52 + low
    high = builder.xor(builder.lshr(row, build_words(32)), build_words(0x4530000080000000))  # 2^84 + 2^63 + high
    bias = FLOAT_ROW([2.0**84 + 2.0**63 + 2.0**52] * GROUP_SIZE)
    return builder.fadd(builder.fsub(builder.bitcast(high, FLOAT_ROW), bias), builder.bitcast(low, FLOAT_ROW))


def _emit_conversion(builder: ir.IRBuilder, row: ir.Value, source: types.Type, target: types.Type) -> ir.Value:
    if source == target:
        return row
    if target == BOOLEAN:
        return emit_signs(builder, emit_comparison(builder, "!=", row, row.type(None)))
    if source == BOOLEAN:
        return emit_blend(builder, row, get_row_type(target)([1] * GROUP_SIZE), get_row_type(target)(None))
    return _emit_integer_to_float(builder, row) if target == FLOAT else builder.fptosi(row, WORD_ROW)


def unpack_rows(
    context: Context, builder: ir.IRBuilder, numba_type: types.Type, value: ir.Value, element: types.Type
) -> Rows:
    """Convert `value` to rows of `element`. A scalar or `Lanes` is the same for every agent."""
    if isinstance(numba_type, AgentVector):
        rows = [builder.extract_value(value, index) for index in range(numba_type.row_count)]
        return [_emit_conversion(builder, row, numba_type.element, element) for row in rows]
    if numba_type == lanes_type:
        return [emit_shuffle(builder, value, value, [index] * GROUP_SIZE) for index in range(LANE_COUNT)]
    scalar = context.cast(builder, value, numba_type, element)
    return [emit_splat(builder, builder.sext(scalar, I64) if element == BOOLEAN else scalar, GROUP_SIZE)]


def build_lowering(
    result: types.Type,
    argument_types: Sequence[types.Type],
    elements: Sequence[types.Type],
    emit: Callable[..., Rows | ir.Value],
) -> Lowering:
    """Lower a call as `emit(builder, *arguments)`, where each argument is the rows of its entry in `elements`."""

    def emit_rows(context: Context, builder: ir.IRBuilder, arguments: Arguments) -> ir.Value:
        triples = zip(argument_types, arguments, elements, strict=True)
        value = emit(builder, *(unpack_rows(context, builder, *triple) for triple in triples))
        return pack_rows(builder, value) if isinstance(result, AgentVector) else value

    return result(*argument_types), emit_rows
