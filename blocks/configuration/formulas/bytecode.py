"""Compiles an expression for the accumulator machine in `blocks.primitives.formulas.interpreter`.

An instruction applies an opcode to the accumulator and to its operand, which is a constant times a register. The
registers are the features, then the constant 1, then temporaries.
"""

from collections.abc import Sequence
from typing import NamedTuple

from blocks.configuration.formulas.features import FEATURES
from blocks.configuration.syntax_tree import Expression, Number, Variable, fold_expression
from blocks.errors import InputError

LOAD, ADD, MULTIPLY, STORE, LESS, LESS_EQUAL, EQUAL, MINIMUM, MAXIMUM, DIVIDE, SELECT, ABSOLUTE, SQUARE_ROOT = range(13)
ONE_REGISTER = len(FEATURES)
MAX_TEMPORARIES = 30
REGISTER_COUNT = ONE_REGISTER + 1 + MAX_TEMPORARIES

_FIRST_TEMPORARY = ONE_REGISTER + 1
_FEATURE_REGISTERS = {name: register for register, name in enumerate(FEATURES)}
_OPCODES = {"+": ADD, "*": MULTIPLY, "/": DIVIDE, "<": LESS, "<=": LESS_EQUAL, "==": EQUAL}
_OPCODES |= {"min": MINIMUM, "max": MAXIMUM, "abs": ABSOLUTE, "sqrt": SQUARE_ROOT}


class Instruction(NamedTuple):
    opcode: int
    register: int
    constant: float = 1.0


type Code = list[Instruction]
"""Leaves its result in the accumulator."""


def compile_expression(expression: Expression) -> Code:
    """Return the instructions of a simplified expression. Raises InputError if it needs too many temporaries."""
    code = fold_expression(expression, _compile_node)
    if max(instruction.register for instruction in code) >= REGISTER_COUNT:
        raise InputError(f"the formula is nested too deeply: it must need at most {MAX_TEMPORARIES} temporary values")
    return code


def _compile_node(node: Expression, operands: Sequence[Code]) -> Code:
    if isinstance(node, Number):
        return [Instruction(LOAD, ONE_REGISTER, node.value)]
    if isinstance(node, Variable):
        return [Instruction(LOAD, _FEATURE_REGISTERS[node.name])]
    match node.operator, operands:
        case "-", (operand,):
            return _negate_code(operand)
        case "-", (left, right):
            return _combine_code(ADD, left, _negate_code(right))
        case "*", ([Instruction(_, register, constant)], [Instruction(_, _, 1.0) as load]) if register == ONE_REGISTER:
            return [load._replace(constant=constant)]
        case "if", (condition, if_true, if_false):
            # SELECT reads its register and the next.
            code = [*if_true, Instruction(STORE, _FIRST_TEMPORARY), *_shift_temporaries(if_false, 1)]
            code += [Instruction(STORE, _FIRST_TEMPORARY + 1), *_shift_temporaries(condition, 2)]
            return [*code, Instruction(SELECT, _FIRST_TEMPORARY)]
        case name, (left, right):
            return _combine_code(_OPCODES[name], left, right)
    return [*operands[0], Instruction(_OPCODES[node.operator], ONE_REGISTER)]


def _negate_code(code: Code) -> Code:
    """Negate the constant of the factor that is loaded first, if only multiplications follow it."""
    if all(instruction.opcode == MULTIPLY for instruction in code[1:]):
        return [code[0]._replace(constant=-code[0].constant), *code[1:]]
    return [*code, Instruction(MULTIPLY, ONE_REGISTER, -1.0)]


def _combine_code(opcode: int, left: Code, right: Code) -> Code:
    if len(right) == 1:
        return [*left, right[0]._replace(opcode=opcode)]
    if opcode in (ADD, MULTIPLY):
        if len(left) == 1:
            return [*right, left[0]._replace(opcode=opcode)]
        left, right = right, left
    operation = Instruction(opcode, _FIRST_TEMPORARY)
    return [*right, Instruction(STORE, _FIRST_TEMPORARY), *_shift_temporaries(left, 1), operation]


def _shift_temporaries(code: Code, count: int) -> Code:
    return [
        instruction._replace(register=instruction.register + count)
        if instruction.register >= _FIRST_TEMPORARY
        else instruction
        for instruction in code
    ]
