"""Removes the functions, parameters, variables, fields and constants that a program does not read."""

import ast
from collections.abc import Collection, Iterable

from blocks.export.program import Function, Program, get_callee_name, get_field_name


def remove_dead_code(program: Program, roots: Collection[str], public_fields: Collection[str]) -> None:
    """Modify `program` so that it has only what the functions `roots` and the `public_fields` need."""
    previous_size = -1
    while previous_size != (size := sum(1 for function in program.functions.values() for _ in function.walk())):
        previous_size = size
        _remove_unreachable_functions(program, roots)
        read_fields = {*public_fields, *_find_read_fields(program)}
        empty_functions = {name for name, function in program.functions.items() if _is_empty(function)}
        for function in program.functions.values():
            live_names = _find_read_names(function.walk()) | {f"agent.{name}" for name in read_fields}
            function.body = _filter_block(function.body, live_names, empty_functions)
            if function.name not in roots:
                _remove_unused_parameters(program, function)
    read_names = {name for function in program.functions.values() for name in _find_read_names(function.walk())}
    program.constants = {name: value for name, value in program.constants.items() if name in read_names}
    program.fields = {name: field for name, field in program.fields.items() if name in read_fields}


def _is_empty(function: Function) -> bool:
    return [ast.unparse(statement) for statement in function.body[:1]] in ([], ["return"])


def _remove_unreachable_functions(program: Program, roots: Collection[str]) -> None:
    reached: set[str | None] = set(roots)
    for function in reversed(program.functions.values()):
        if function.name in reached:
            reached.update(map(get_callee_name, function.walk()))
    program.functions = {name: function for name, function in program.functions.items() if name in reached}


def _find_read_names(nodes: Iterable[ast.AST]) -> set[str]:
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}


def _find_read_fields(program: Program) -> set[str]:
    nodes = [node for function in program.functions.values() for node in function.walk()]
    written_arrays = {
        node.value for node in nodes if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store)
    }
    names = {
        node.attr
        for node in nodes
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load) and node not in written_arrays
    }
    return names | {length for name in names if isinstance(length := program.fields[name].length, str)}


def _filter_block(block: list[ast.stmt], live_names: set[str], empty_functions: set[str]) -> list[ast.stmt]:
    live_statements = []
    for statement in block:
        match statement:
            case ast.Assign(targets=[target]) | ast.AugAssign(target=target):
                field_name = get_field_name(target)
                is_live = (f"agent.{field_name}" if field_name else ast.unparse(target)) in live_names
            case ast.Expr(value=call):
                is_live = get_callee_name(call) not in empty_functions
            case ast.If() | ast.For() | ast.While():
                statement.body = _filter_block(statement.body, live_names, empty_functions)
                statement.orelse = _filter_block(statement.orelse, live_names, empty_functions)
                is_live = bool(statement.body or statement.orelse)
            case _:
                is_live = True
        if is_live:
            live_statements.append(statement)
    return live_statements


def _remove_unused_parameters(program: Program, function: Function) -> None:
    read_names = _find_read_names(function.walk())
    is_used = [name in read_names for name in function.parameters]
    if all(is_used):
        return
    function.parameters = {name: type_name for name, type_name in function.parameters.items() if name in read_names}
    for caller in program.functions.values():
        for node in caller.walk():
            if isinstance(node, ast.Call) and get_callee_name(node) == function.name:
                node.args = [argument for argument, is_read in zip(node.args, is_used, strict=True) if is_read]
