"""Assembles the exported source file."""

import re
from typing import Any

lazy import jinja2

from blocks.configuration.algorithm import Algorithm, parse
from blocks.errors import InputError, check_choice
from blocks.export.languages import LANGUAGES
from blocks.export.rules.agent import PUBLIC_FIELDS
lazy from blocks.export.dead_code import remove_dead_code
lazy from blocks.export.function_printer import FunctionPrinter
lazy from blocks.export.rules import interface
lazy from blocks.export.settings import build_settings
lazy from blocks.export.specialiser import specialise_functions

MAX_SIDE = 8192
"""The largest width or height of an exported agent's map, for which every index fits in 32 bits."""
_PUBLIC_FUNCTIONS = ("start", "step")


def export_algorithm(
    algorithm: Algorithm | str,
    language: str = "c",
    *,
    moves: str = "octile",
    terrain: str = "known",
    edge_cost: str | None = None,
    name: str = "rts",
) -> str:
    """Translate an algorithm to a source file with no dependencies, which makes the same moves as `Agent`.

    Args:
        algorithm: An algorithm or its notation.
        language: `c`, for a C99 header that also compiles as C++, or `csharp`.
        moves: The move rule.
        terrain: "known" or "unknown".
        edge_cost: "mean" or "target" for a grid with cell costs, or None for a uniform grid.
        name: The prefix of the identifiers in C. In C#, the class is named after it, as in `RtsAgent`.

    Returns:
        The text of the file.

    Raises:
        InputError: An argument is invalid, or `algorithm` has a time limit, a plugin or a global search.
    """
    check_choice("language", language, LANGUAGES)
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise InputError(f"name must be a lower-case identifier such as 'rts', got {name!r}")
    algorithm, syntax = parse(algorithm), LANGUAGES[language]
    settings = build_settings(algorithm, moves, terrain, edge_cost)
    roots = interface.set_sizes, interface.start, interface.step
    program = specialise_functions(roots, settings)
    if not edge_cost:
        del program.functions["set_sizes"].parameters["min_cost"]
    remove_dead_code(program, [root.__name__ for root in roots], PUBLIC_FIELDS)
    printer = FunctionPrinter(program, syntax, name, "float" if edge_cost else "bool")
    context: dict[str, Any] = {"algorithm": algorithm, "moves": moves, "terrain": terrain, "edge_cost": edge_cost}
    context["functions"] = [
        printer.print_function(function, function.name in _PUBLIC_FUNCTIONS) for function in program.functions.values()
    ]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("blocks.export"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(syntax.template).render(
        context,
        program=program,
        printer=printer,
        types=syntax.types,
        name=name,
        public=PUBLIC_FIELDS,
        max_side=MAX_SIDE,
    )
