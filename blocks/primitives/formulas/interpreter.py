"""The accumulator machine that runs the bytecode of formulas, on all neighbours and all agents of a group at once."""

from collections.abc import Iterable
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from blocks.configuration.formulas import bytecode
from blocks.configuration.formulas.features import FEATURES
from blocks.configuration.formulas.formula import Formula
from blocks.jit.decorators import inline
from blocks.jit.intrinsics import as_pointer, build_stack_allocator, is_all, is_any, reduce_agents_max, select
from blocks.jit.memory import Pointer
from blocks.jit.simd import (
    Lanes,
    broadcast_like,
    compare_equal,
    compare_less,
    compare_less_equal,
    maximum,
    minimum,
    select_lanes,
)
from blocks.primitives.kernel_records import FormulaSettings

type Registers = Pointer[Lanes]

_OPCODE_BITS = 4
_FEATURE_BITS = {name: 1 << register for register, name in enumerate(FEATURES)}
_interned_code: WeakValueDictionary[bytes, NDArray[np.int32]] = WeakValueDictionary()

allocate_registers = build_stack_allocator(bytecode.REGISTER_COUNT)


def compute_feature_mask(names: Iterable[str]) -> int:
    return sum(_FEATURE_BITS[name] for name in names)


def encode_formula(formula: Formula) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
    """Return the `code` and `constants` of `FormulaSettings`. Formulas of one structure share one `code` array."""
    words = [instruction.register << _OPCODE_BITS | instruction.opcode for instruction in formula.code]
    code = np.array([len(words), *words], np.int32)
    return _interned_code.setdefault(code.tobytes(), code), np.array(
        [each.constant for each in formula.code], np.float64
    )


@inline
def evaluate_formula(formula: FormulaSettings, is_active: bool, registers: Registers, default: Lanes) -> Lanes:
    """Return the value of `formula` where `is_active`, and otherwise `default`. Each distinct code runs once."""
    registers[bytecode.ONE_REGISTER] = broadcast_like(default, 1.0)
    result = default
    while is_any(is_active):
        code = reduce_agents_max(select(is_active, formula.code, 0))
        has_code = is_active & (formula.code == code)
        constants = formula.constants
        if not is_all(has_code):  # the other agents read valid constants, and discard the result
            constants = select(has_code, constants, reduce_agents_max(select(has_code, constants, 0)))
        value = _run_code(as_pointer(code, np.int32), as_pointer(constants, np.float64), registers)
        result = select(has_code, value, result)
        is_active ^= has_code
    return result


@inline
def _run_code(code: Pointer[int], constants: Pointer[float], registers: Registers) -> Lanes:
    accumulator = registers[bytecode.ONE_REGISTER]
    for index in range(code[0]):
        opcode, register = code[index + 1] & (1 << _OPCODE_BITS) - 1, code[index + 1] >> _OPCODE_BITS
        constant = constants[index]
        if opcode == bytecode.ADD:
            accumulator = accumulator + constant * registers[register]
        elif opcode == bytecode.LOAD:
            accumulator = constant * registers[register]
        elif opcode == bytecode.MULTIPLY:
            accumulator = accumulator * (constant * registers[register])
        elif opcode == bytecode.STORE:
            registers[register] = accumulator
        else:
            accumulator = _apply_operation(opcode, accumulator, constant * registers[register], registers, register)
    return accumulator


@inline
def _apply_operation(opcode: int, accumulator: Lanes, operand: Lanes, registers: Registers, register: int) -> Lanes:
    if opcode == bytecode.LESS:
        return select_lanes(compare_less(accumulator, operand), 1.0, 0.0)
    if opcode == bytecode.LESS_EQUAL:
        return select_lanes(compare_less_equal(accumulator, operand), 1.0, 0.0)
    if opcode == bytecode.EQUAL:
        return select_lanes(compare_equal(accumulator, operand), 1.0, 0.0)
    if opcode == bytecode.MINIMUM:
        return minimum(accumulator, operand)
    if opcode == bytecode.MAXIMUM:
        return maximum(accumulator, operand)
    if opcode == bytecode.DIVIDE:
        return select_lanes(compare_equal(operand, 0.0), 0.0, accumulator / operand)
    if opcode == bytecode.SELECT:
        return select_lanes(compare_equal(accumulator, 0.0), registers[register + 1], operand)
    if opcode == bytecode.ABSOLUTE:
        return abs(accumulator)
    return np.sqrt(abs(accumulator))  # type: ignore[call-overload]  # NumPy's stubs do not know `Lanes`
