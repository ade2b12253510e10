"""Partial evaluation of the rules: substitutes the settings, folds constants, and collects the functions reached."""

import ast
import copy
import inspect
import math
import textwrap
from collections.abc import Callable, Iterable
from typing import Any

from blocks.export.program import Function, Program, list_agent_fields
from blocks.export.rules import agent, arithmetic
from blocks.export.rules.candidates import Values
from blocks.export.rules.episode import Episode
from blocks.export.rules.one_step import CellMemory
from blocks.export.settings import BoundBlock

_AGENT_VIEWS = {view.__name__: view for view in (agent.Agent, Values, Episode, CellMemory)} | {"Floats": agent.Agent}
"""A parameter with one of these annotations stands for the agent. `Floats` is its field `agent_state`."""
_SCALAR_TYPES = ("bool", "int", "Long", "Unsigned", "None")
_INTRINSICS = ("abs", "bool", "float", "int", "range", "read_map", "get_bits", "to_long")
_PORTABLE_FUNCTIONS: dict[str, Callable[..., float]] = {
    **dict.fromkeys(("min", "minimum"), arithmetic.min_float),
    **dict.fromkeys(("max", "maximum"), arithmetic.max_float),
    "divide": arithmetic.divide,
}


def specialise_functions(roots: Iterable[Callable[..., object] | BoundBlock], settings: dict[str, Any]) -> Program:
    """Return the program of `roots` and of the functions that they call under `settings`."""
    program = Program()
    for name, field in list_agent_fields().items():
        program.fields[name] = field._replace(length=settings.get(str(field.length), field.length))
    for root in roots:
        _Specialiser(root, settings, program).add_function()
    return program


class _Specialiser(ast.NodeTransformer):
    """Transforms one function. Every assignment in the result has one target."""

    def __init__(self, source: Callable[..., object] | BoundBlock, settings: dict[str, Any], program: Program) -> None:
        self.settings, self.program = settings, program
        if isinstance(source, BoundBlock):
            function, self.bound_arguments = source.block.function, source.arguments
            self.name = f"{source.block.kind}_{source.block.name}"
        else:
            function, self.bound_arguments = source, {}
            self.name = function.__qualname__.lstrip("_").replace(".", "_").lower()
            if function.__module__.startswith("blocks.components"):  # a block's helper may share a rule's name
                self.name = f"block_{self.name}"
        self.globals = function.__globals__
        definition: Any = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
        self.annotations = {
            parameter.arg: ast.unparse(parameter.annotation or ast.Name(function.__qualname__.partition(".")[0]))
            for parameter in definition.args.args
        }
        self.definition = definition
        self.views = {name: _AGENT_VIEWS[text] for name, text in self.annotations.items() if text in _AGENT_VIEWS}

    def add_function(self) -> None:
        if self.name in self.program.functions:
            return
        doc = ast.get_docstring(self.definition) or ""
        parameters = {
            name: _get_type(text)
            for name, text in self.annotations.items()
            if name not in self.views and name not in self.bound_arguments
        }
        body = [_build_assignment(ast.Name(name), ast.Constant(value)) for name, value in self.bound_arguments.items()]
        body += self._visit_block(self.definition.body[bool(doc) :])
        return_type = _get_type(ast.unparse(self.definition.returns))
        self.program.functions[self.name] = Function(self.name, doc, parameters, return_type, body)

    def _visit_block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        block: list[ast.stmt] = []
        for statement in statements:
            result = self.visit(statement)
            block += result if isinstance(result, list) else [result]
            if block and isinstance(block[-1], ast.Return):
                break
        return block

    def visit_Assign(self, node: ast.Assign) -> list[ast.stmt]:
        target, value = node.targets[0], node.value
        if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
            pairs = list(zip(target.elts, value.elts, strict=True))
        else:
            pairs = [(each, copy.deepcopy(value)) for each in node.targets]
        for index, (earlier_target, _) in enumerate(pairs):
            later_texts = {ast.unparse(part) for _, later_value in pairs[index + 1 :] for part in ast.walk(later_value)}
            assert ast.unparse(earlier_target) not in later_texts, f"{ast.unparse(node)} cannot be made sequential"
        return [_build_assignment(self.visit(target), self.visit(value)) for target, value in pairs]

    def visit_If(self, node: ast.If) -> ast.stmt | list[ast.stmt]:
        test = self.visit(node.test)
        if isinstance(test, ast.Constant):
            return self._visit_block(node.body if test.value else node.orelse)
        return ast.If(test, self._visit_block(node.body), self._visit_block(node.orelse))

    def visit_While(self, node: ast.While) -> ast.stmt | list[ast.stmt]:
        test = self.visit(node.test)
        if isinstance(test, ast.Constant) and not test.value:
            return []
        return ast.While(test, self._visit_block(node.body))

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        test = self.visit(node.test)
        if isinstance(test, ast.Constant):
            return self.visit(node.body if test.value else node.orelse)
        return ast.IfExp(test, self.visit(node.body), self.visit(node.orelse))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        absorbing_value, operands = isinstance(node.op, ast.Or), []
        for operand in map(self.visit, node.values):
            if not isinstance(operand, ast.Constant):
                operands.append(operand)
            elif bool(operand.value) == absorbing_value:
                return ast.Constant(absorbing_value)
        if len(operands) > 1:
            return ast.BoolOp(node.op, operands)
        return operands[0] if operands else ast.Constant(not absorbing_value)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        self.generic_visit(node)
        return _evaluate_constant(node) if isinstance(node.operand, ast.Constant) else node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        is_constant = all(isinstance(operand, ast.Constant) for operand in (node.left, *node.comparators))
        return _evaluate_constant(node) if is_constant else node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        is_identity = isinstance(node.op, ast.Mult) and isinstance(node.left, ast.Constant) and node.left.value == 1
        return node.right if is_identity else node

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if self.annotations.get(node.id) == "Floats":
            return ast.Attribute(ast.Name("agent"), "agent_state")
        if node.id.isupper():
            value = self.globals[node.id]
            assert self.program.constants.setdefault(node.id, value) == value, f"two constants are named {node.id}"
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        if ast.unparse(node) == "math.inf":
            return ast.Constant(math.inf)
        if node.attr not in agent.Settings.__annotations__:
            return ast.Attribute(ast.Name("agent"), node.attr, node.ctx)
        value = self.settings[node.attr]
        return self.visit(copy.deepcopy(value)) if isinstance(value, ast.expr) else ast.Constant(value)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        arguments = [
            self.visit(each) for each in node.args if not (isinstance(each, ast.Name) and each.id in self.views)
        ]
        owner, _, name = ast.unparse(node.func).rpartition(".")
        if owner == "math" or name in _INTRINSICS:
            return ast.Call(ast.Name(name), arguments)
        if name == "select":
            return ast.IfExp(*arguments)
        if owner:
            source = self.settings.get(name) or getattr(self.views[owner], name)
        else:
            source = _PORTABLE_FUNCTIONS.get(name) or self.globals[name]
        callee = _Specialiser(source, self.settings, self.program)
        callee.add_function()
        return ast.Call(ast.Name(callee.name), arguments)


def _get_type(annotation: str) -> str:
    return annotation if annotation in _SCALAR_TYPES else "float"


def _build_assignment(target: Any, value: ast.expr) -> ast.stmt:
    target.ctx = ast.Store()
    return ast.Assign([target], value, lineno=0)


def _evaluate_constant(node: ast.expr) -> ast.Constant:
    return ast.Constant(eval(compile(ast.fix_missing_locations(ast.Expression(node)), "<constant>", "eval")))
