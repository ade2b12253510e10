"""The constants of `rules.agent.Settings` for an algorithm and a kind of map."""

import ast
from collections.abc import Sequence
from typing import Any, NamedTuple

from blocks.agents.lookahead.step import LOOKAHEAD_AGENT
from blocks.configuration.algorithm import Algorithm
from blocks.configuration.formulas.features import FORMULA_ROLES
from blocks.configuration.parameter_space import get_parameters
from blocks.configuration.registry import BLOCKS, Block
from blocks.configuration.syntax_tree import Expression, Number, Variable, fold_expression
from blocks.domains.grid.cell_costs import TARGET_WEIGHTS
from blocks.domains.grid.moves import MOVE_RULES
from blocks.errors import InputError, check_choice
from blocks.export.rules.agent import Settings
from blocks.runtime.compatibility import TERRAINS

EXPORTED_BLOCKS = {
    *("astar", "greedy", "breadth", "local", "rtaa", "dijkstra", "least", "swerve", "plain", "boundary"),
    *("min", "avg", "median", "max", "second"),
}
_EXPORTED_PARAMETERS = {*Settings.__annotations__, "ties", "commit"}
_FORMULA_SYNTAX = {
    ("-", 1): "-({})",
    **{(symbol, 2): f"({{}}) {symbol} ({{}})" for symbol in "+-*"},
    **{(symbol, 2): f"float(({{}}) {symbol} ({{}}))" for symbol in ("<", "<=", "==")},
    ("/", 2): "divide({}, {})",
    ("min", 2): "min({}, {})",
    ("max", 2): "max({}, {})",
    ("abs", 1): "abs({})",
    ("sqrt", 1): "math.sqrt(abs({}))",
    ("if", 3): "({1}) if ({0}) != 0 else ({2})",
}


class BoundBlock(NamedTuple):
    block: Block
    arguments: dict[str, Any]


def build_settings(algorithm: Algorithm, moves: str, terrain: str, edge_cost: str | None) -> dict[str, Any]:
    """Return the value of each setting: a number, a `BoundBlock`, or the syntax tree of a formula.

    Raises:
        InputError: An argument is unknown, or `algorithm` has a part that the exported rules do not implement.
    """
    check_choice("move rule", moves, MOVE_RULES)
    check_choice("terrain", terrain, TERRAINS)
    if edge_cost is not None:
        check_choice("edge_cost", edge_cost, TARGET_WEIGHTS)
    check_exportable(algorithm)
    values, blocks = algorithm.parameters, algorithm.blocks
    settings: dict[str, Any] = dict.fromkeys(Settings.__annotations__, False)
    settings |= {name: value for name, value in values.items() if name in settings and name not in BLOCKS}
    settings |= LOOKAHEAD_AGENT.derive_settings(values) if "lookahead" in blocks else {"candidate_capacity": 8}
    for kind, block in blocks.items():
        settings[kind] = BoundBlock(
            block, dict(zip(block.parameters, algorithm.get_block_arguments(kind), strict=True))
        )
    for role in FORMULA_ROLES.keys() & algorithm.formulas.keys():
        settings[f"has_{role}_formula"] = True
        settings[f"{role}_formula"] = fold_expression(algorithm.formulas[role].expression, _convert_formula_node)
    return settings | {
        "is_reactive": "agent" in blocks,
        "has_lookahead": "lookahead" in blocks,
        "is_terrain_unknown": terrain == "unknown",
        "is_cardinal": moves == "cardinal",
        "cuts_corners": moves == "octile-cut",
        "is_weighted": edge_cost is not None,
        "target_weight": TARGET_WEIGHTS[edge_cost or "mean"],
    }


def check_exportable(algorithm: Algorithm) -> None:
    """Raise InputError if `algorithm` has a part that the exported rules do not implement."""
    for block in algorithm.blocks.values():
        if not (block.built_in and block.name in EXPORTED_BLOCKS):
            raise InputError(f"the {block.kind} block {block.name} cannot be exported; `rtsearch explain` describes it")
    if algorithm.timed:
        raise InputError(f"{algorithm} has a time limit, and exported code reads no clock; give it a number of states")
    for name, value in algorithm.parameters.items():
        if "." not in name and name not in _EXPORTED_PARAMETERS and value != get_parameters()[name].default:
            raise InputError(f"the parameter {name}={value} cannot be exported")


def _convert_formula_node(node: Expression, operands: Sequence[ast.expr]) -> ast.expr:
    if isinstance(node, Number):
        return ast.Constant(float(node.value))
    if isinstance(node, Variable):
        return ast.Name(node.name)
    text = _FORMULA_SYNTAX[node.operator, len(operands)].format(*map(ast.unparse, operands))
    return ast.parse(text, mode="eval").body
