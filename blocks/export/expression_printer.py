"""Prints expressions in C or C#, with the explicit conversions that C# requires."""

import ast
import math
from typing import NamedTuple

from blocks.export.languages import Language
from blocks.export.program import Program, get_callee_name
from blocks.export.rules.agent import PUBLIC_FIELDS

_CONDITIONAL, _LOGICAL, _COMPARISON, _BITWISE, _SUM, _PRODUCT, _UNARY, _PRIMARY = range(8)
_NUMERIC_TYPES = ("int", "Long", "Unsigned", "float")  # in the order of promotion
_ARITHMETIC_OPERATORS = {
    **{ast.Add: ("+", _SUM), ast.Sub: ("-", _SUM), ast.Mult: ("*", _PRODUCT), ast.Div: ("/", _PRODUCT)},
    **{ast.FloorDiv: ("/", _PRODUCT), ast.Mod: ("%", _PRODUCT)},  # the rules use these only on non-negative integers
}
_BITWISE_OPERATORS = {ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.LShift: "<<", ast.RShift: ">>"}
_COMPARISONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_CAST_TYPES = {"bool": "bool", "int": "int", "float": "float", "to_long": "Long"}


class Code(NamedTuple):
    text: str
    type: str
    precedence: int = _PRIMARY

    def parenthesise(self, min_precedence: int) -> str:
        return self.text if self.precedence >= min_precedence else f"({self.text})"


class ExpressionPrinter:
    """`variable_types` must hold the type of each variable in scope."""

    def __init__(self, program: Program, language: Language, prefix: str, map_value_type: str) -> None:
        self.program, self.language, self.prefix, self.map_value_type = program, language, prefix, map_value_type
        self.variable_types: dict[str, str] = {}
        self.agent_functions = {"read_map"}  # those that need the agent
        for function in program.functions.values():
            if any(
                isinstance(node, ast.Attribute) or get_callee_name(node) in self.agent_functions
                for node in function.walk()
            ):
                self.agent_functions.add(function.name)

    def format_function_name(self, name: str) -> str:
        return name.title().replace("_", "") if self.language.has_methods else f"{self.prefix}_{name}"

    def format_constant_name(self, name: str) -> str:
        return name if self.language.has_methods else f"{self.prefix.upper()}_{name}"

    def format_variable_name(self, name: str) -> str:
        first_word, *other_words = ("base_value" if name == "base" else name).split("_")  # `base` is a C# keyword
        return first_word + "".join(map(str.title, other_words)) if self.language.has_methods else name

    def format_field_name(self, name: str) -> str:
        is_property = self.language.has_methods and name in PUBLIC_FIELDS
        return self.format_function_name(name) if is_property else self.format_variable_name(name)

    def print_literal(self, value: object) -> Code:
        match value:
            case bool():
                return Code(str(value).lower(), "bool")
            case int() if value >= 2**31:
                return Code(f"{value}{self.language.unsigned_suffix}", "Unsigned")
            case int() | float() if value < 0:
                return Code(repr(value), type(value).__name__, _UNARY)
        return Code(self.language.infinity if value == math.inf else repr(value), type(value).__name__)

    def print_as(self, node: ast.expr, type_name: str) -> Code:
        """Print `node` where a value of `type_name` is expected. Numeric promotion stays implicit."""
        code = self.print_expression(node)
        if type_name == "bool" and code.type != "bool":
            return Code(f"{code.parenthesise(_SUM)} != 0", "bool", _COMPARISON)
        if type_name != "bool" and code.type == "bool":
            return Code(f"{code.parenthesise(_COMPARISON)} ? 1 : 0", "int", _CONDITIONAL)
        return self._print_cast(code, type_name) if type_name == "Byte" else code

    def print_expression(self, node: ast.expr) -> Code:
        match node:
            case ast.Constant(value):
                return self.print_literal(value)
            case ast.Name(name) if name in self.program.constants:
                constant = self.program.constants[name]
                item = constant[0] if isinstance(constant, tuple) else constant
                return Code(self.format_constant_name(name), self.print_literal(item).type)
            case ast.Name(name):
                return Code(self.format_variable_name(name), self.variable_types[name])
            case ast.Attribute(_, name):
                owner, type_name = "this." if self.language.has_methods else "agent->", self.program.fields[name].type
                return Code(owner + self.format_field_name(name), "int" if type_name == "Byte" else type_name)
            case ast.Subscript(array, index):
                code = self.print_expression(array)
                return Code(f"{code.text}[{self.print_expression(index).text}]", code.type)
            case ast.UnaryOp(ast.Not(), operand):
                code = self.print_expression(operand)
                if code.type != "bool":
                    return Code(f"{code.parenthesise(_SUM)} == 0", "bool", _COMPARISON)
                return Code(f"!{code.parenthesise(_PRIMARY)}", "bool", _UNARY)
            case ast.UnaryOp(operator, operand):
                code, symbol = self.print_expression(operand), "-" if isinstance(operator, ast.USub) else "~"
                return Code(symbol + code.parenthesise(_PRIMARY), code.type, _UNARY)
            case ast.BinOp(left, operator, right):
                return self.print_operation(left, operator, right)
            case ast.BoolOp(operator, operands):
                texts = [self.print_as(operand, "bool").parenthesise(_COMPARISON) for operand in operands]
                return Code((" || " if isinstance(operator, ast.Or) else " && ").join(texts), "bool", _LOGICAL)
            case ast.Compare(left, [comparison], [right]):
                texts = [self.print_as(operand, "int").parenthesise(_SUM) for operand in (left, right)]
                return Code(f" {_COMPARISONS[type(comparison)]} ".join(texts), "bool", _COMPARISON)
            case ast.IfExp(test, body, orelse):
                codes = self.print_as(test, "bool"), self.print_expression(body), self.print_expression(orelse)
                text = "{} ? {} : {}".format(*(code.parenthesise(_LOGICAL) for code in codes))
                return Code(text, _promote_types(*codes[1:]), _CONDITIONAL)
            case ast.Call(ast.Name(name), arguments):
                return self._print_call(name, arguments)
        raise NotImplementedError(f"cannot translate {ast.unparse(node)}")

    def print_operation(self, left: ast.expr, operator: ast.operator, right: ast.expr) -> Code:
        codes = [self.print_expression(left), self.print_expression(right)]
        if not (isinstance(operator, ast.BitAnd | ast.BitOr) and codes[0].type == codes[1].type == "bool"):
            codes = [self.print_as(left, "int"), self.print_as(right, "int")]
        if symbol := _BITWISE_OPERATORS.get(type(operator)):
            text = f" {symbol} ".join(code.parenthesise(_UNARY) for code in codes)
            return Code(text, _promote_types(*codes), _BITWISE)
        if isinstance(operator, ast.Div) and _promote_types(*codes) != "float":
            codes[0] = self._print_cast(codes[0], "float")
        symbol, precedence = _ARITHMETIC_OPERATORS[type(operator)]
        text = f"{codes[0].parenthesise(precedence)} {symbol} {codes[1].parenthesise(precedence + 1)}"
        return Code(text, _promote_types(*codes), precedence)

    def _print_cast(self, code: Code, type_name: str) -> Code:
        if code.type == type_name:
            return code
        return Code(f"({self.language.types[type_name]}){code.parenthesise(_PRIMARY)}", type_name, _UNARY)

    def _print_call(self, name: str, arguments: list[ast.expr]) -> Code:
        if name in _CAST_TYPES:
            return self._print_cast(self.print_as(arguments[0], _CAST_TYPES[name]), _CAST_TYPES[name])
        if function := self.program.functions.get(name):
            pairs = zip(arguments, function.parameters.values(), strict=True)
            texts = [self.print_as(argument, type_name).text for argument, type_name in pairs]
            if name in self.agent_functions and not self.language.has_methods:
                texts.insert(0, "agent")
            return Code(f"{self.format_function_name(name)}({', '.join(texts)})", function.return_type)
        codes = [self.print_expression(argument) for argument in arguments]
        return_types = {"abs": codes[0].type, "get_bits": "Long", "read_map": self.map_value_type}
        template = self.language.intrinsics[f"abs {codes[0].type}" if name == "abs" else name]
        return Code(
            template.format(*(code.text for code in codes), prefix=self.prefix), return_types.get(name, "float")
        )


def _promote_types(first: Code, second: Code) -> str:
    return first.type if first.type == second.type else max(first.type, second.type, key=_NUMERIC_TYPES.index)
