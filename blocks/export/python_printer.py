"""Prints a block with the functions that it calls, as the exporter reads them."""

import ast

from blocks.configuration.algorithm import Algorithm
from blocks.export.dead_code import remove_dead_code
from blocks.export.settings import build_settings
from blocks.export.specialiser import specialise_functions


def format_agent_block(algorithm: Algorithm) -> str:
    """Return the `agent` block of `algorithm` in Python syntax, with its parameter values, callees and constants."""
    settings = build_settings(algorithm, "octile", "known", None)
    program = specialise_functions([settings["agent"]], settings)
    remove_dead_code(program, list(program.functions)[-1:], [])
    parts = ["\n".join(f"{name} = {value}" for name, value in program.constants.items())]
    for function in reversed(program.functions.values()):
        definition = ast.parse(f"def {function.name}({', '.join(function.parameters)}): pass").body[0]
        assert isinstance(definition, ast.FunctionDef)
        definition.body = function.body
        parts.append(ast.unparse(definition))
    return "\n\n".join(parts).replace("agent.agent_state", "agent_state").replace("block_", "")
