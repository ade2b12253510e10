"""Prints functions and statements in C or C#."""

import ast
from collections.abc import Iterable, Iterator

from blocks.export.expression_printer import ExpressionPrinter
from blocks.export.program import Function, get_field_name

_AUGMENTED_OPERATORS = {ast.Add: "+=", ast.Sub: "-=", ast.Mult: "*=", ast.BitAnd: "&=", ast.BitOr: "|="}


class FunctionPrinter(ExpressionPrinter):
    """A variable has the type of its first value, and is declared in the innermost block that has all its uses."""

    def print_function(self, function: Function, is_public: bool) -> str:
        self.variable_types, self._return_type = dict(function.parameters), function.return_type
        self._infer_variable_types(function.body)
        parameters = [self._print_declaration(name) for name in function.parameters]
        uses_agent = function.name in self.agent_functions
        if self.language.has_methods:
            modifiers = ("public" if is_public else "private") + ("" if uses_agent else " static")
        else:
            modifiers, parameters = "static inline", [f"{self.prefix}_agent *agent"] * uses_agent + parameters
        return_type, name = self.language.types[function.return_type], self.format_function_name(function.name)
        comments = [f"// {line}".rstrip() for line in function.doc.splitlines()]
        header = f"{modifiers} {return_type} {name}({', '.join(parameters)}) {{"
        lines = [*comments, header]
        if not self.language.has_methods:
            used_names = {node.id for node in function.walk() if isinstance(node, ast.Name)}
            lines += [f"    (void){name};" for name in function.parameters if name not in used_names]
        return "\n".join([*lines, *self._print_block(function.body, set(function.parameters)), "}"])

    def _infer_variable_types(self, block: list[ast.stmt]) -> None:
        for statement in block:
            match statement:
                case ast.Assign([ast.Name(name)], value):
                    self.variable_types.setdefault(name, self.print_expression(value).type)
                case ast.For(ast.Name(name), _, body):
                    self.variable_types[name] = "int"
                    self._infer_variable_types(body)
                case ast.If() | ast.While():
                    self._infer_variable_types(statement.body + statement.orelse)

    def _print_declaration(self, name: str) -> str:
        return f"{self.language.types[self.variable_types[name]]} {self.format_variable_name(name)}"

    def _print_block(self, block: list[ast.stmt], declared: set[str]) -> Iterator[str]:
        declared = set(declared)
        for index, statement in enumerate(block):
            if isinstance(statement, ast.Assign) and (names := _find_assigned_names([statement]) - declared):
                declared |= names
                type_name = self.language.types[self.variable_types[names.pop()]]
                yield f"    {type_name} {next(self._print_statement(statement, declared))}"
                continue
            later_nodes = [node for each in block[index + 1 :] for node in ast.walk(each)]
            later_names = {node.id for node in later_nodes if isinstance(node, ast.Name)}
            for name in sorted(_find_assigned_names([statement]) & later_names - declared):
                declared.add(name)
                yield f"    {self._print_declaration(name)};"
            yield from (f"    {line}" for line in self._print_statement(statement, declared))

    def _print_statement(self, statement: ast.stmt, declared: set[str]) -> Iterator[str]:
        match statement:
            case ast.Assign([target], value):
                yield f"{self.print_expression(target).text} = {self.print_as(value, self._get_type(target)).text};"
            case ast.AugAssign(target, operator, value) if self._get_type(target) == "Byte":
                yield from self._print_statement(ast.Assign([target], ast.BinOp(target, operator, value)), declared)
            case ast.AugAssign(target, operator, value):
                operand = self.print_as(value, self._get_type(target)).text
                yield f"{self.print_expression(target).text} {_AUGMENTED_OPERATORS[type(operator)]} {operand};"
            case ast.Expr(value):
                yield f"{self.print_expression(value).text};"
            case ast.Return(value):
                yield f"return {self.print_as(value, self._return_type).text};" if value else "return;"
            case ast.Break() | ast.Continue():
                yield f"{ast.unparse(statement)};"
            case ast.If(test, body, orelse):
                yield f"if ({self.print_as(test, 'bool').text}) {{"
                yield from self._print_block(body, declared)
                if orelse:
                    yield "} else {"
                    yield from self._print_block(orelse, declared)
                yield "}"
            case ast.While(test, body):
                yield f"while ({self.print_as(test, 'bool').text}) {{"
                yield from self._print_block(body, declared)
                yield "}"
            case ast.For(ast.Name(name), ast.Call(ast.Name("range"), arguments), body):
                texts, index = [self.print_expression(each).text for each in arguments], self.format_variable_name(name)
                start, stop, *step = texts if len(texts) > 1 else ["0", *texts]
                increment = f"{index} += {step[0]}" if step else f"{index}++"
                yield f"for (int {index} = {start}; {index} < {stop}; {increment}) {{"
                yield from self._print_block(body, declared)
                yield "}"
            case _:
                raise NotImplementedError(f"cannot translate {ast.unparse(statement)}")

    def _get_type(self, target: ast.expr) -> str:
        name = get_field_name(target)
        return self.program.fields[name].type if name else self.print_expression(target).type


def _find_assigned_names(statements: Iterable[ast.stmt]) -> set[str]:
    assignments = [node for statement in statements for node in ast.walk(statement) if isinstance(node, ast.Assign)]
    return {target.id for assignment in assignments for target in assignment.targets if isinstance(target, ast.Name)}
