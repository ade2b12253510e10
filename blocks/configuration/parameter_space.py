"""The parameter space: every parameter, the condition under which it applies, and the allowed combinations."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

from blocks.configuration.formulas.formula import FormulaParameter, get_formulas
from blocks.configuration.parameter import Parameter, ParameterValues
from blocks.configuration.registry import BLOCKS, LOOKAHEAD_ARGUMENTS, Block, find_block
from blocks.errors import InputError, check_choice

_IDENTITY_ON_SINGLETONS = ("min", "avg", "median", "max", "second")


def _is_learning_agent(values: ParameterValues) -> bool:
    return values["agent"] == "learning"


def _has_lookahead(values: ParameterValues) -> bool:
    return values.get("lookahead", "none") != "none"


def _has_expansion_limit(values: ParameterValues) -> bool:
    return _has_lookahead(values) and not values["time"]


def _removes_expendable_states(values: ParameterValues) -> bool:
    return values.get("expendable", False)


def _is_block_parameter_applicable(block: Block, parameter: Parameter, values: ParameterValues) -> bool:
    return values.get(block.kind) == block.name and parameter.applies(values)


_declare_learning_parameter = partial(Parameter, applies=_is_learning_agent)
_declare_lookahead_parameter = partial(Parameter, applies=_has_lookahead)
_SHARED_PARAMETERS = {
    "agent": Parameter("learning", doc="The kind of agent: one that learns h, or a complete agent block."),
    "lookahead": _declare_learning_parameter("none", doc="The order in which an episode expands states."),
    "time": _declare_lookahead_parameter(
        0.0, low=0, high=1e7, doc="The episode limit in microseconds, instead of n; 0 is none."
    ),
    "n": Parameter(1, low=1, high=10**9, applies=_has_expansion_limit, doc="The maximum expansions per episode."),
    "ties": _declare_lookahead_parameter(
        "random", choices=("random", "first"), doc="Tie-breaking: larger g then random, or first generated."
    ),
    "learning": _declare_lookahead_parameter("local", doc="Which states learn from a lookahead, and how."),
    "commit": _declare_lookahead_parameter(
        "path", choices=("path", "one"), doc="Follow the whole path to the target, or one move."
    ),
    "budget": Parameter("none", applies=_has_expansion_limit, doc="Varies the expansions per episode."),
    "pruning": _declare_lookahead_parameter("none", doc="Which states a lookahead ignores."),
    "backtracking": _declare_learning_parameter("none", doc="When the agent moves back instead of to its target."),
    "w": _declare_learning_parameter(1.0, low=1, high=1e9, doc="The weight on the learned value."),
    "wc": _declare_learning_parameter(1.0, low=1, high=1e9, doc="The weight on move costs in learning."),
    "b": _declare_learning_parameter(
        1.0, low=0, high=1, doc="The beam: the fraction of the candidates, best first, to learn from."
    ),
    "lop": _declare_learning_parameter("min", doc="The learning operator, which reduces the beam to one value."),
    "choice": _declare_learning_parameter("least", doc="The move selection rule."),
    "heuristic": _declare_learning_parameter("plain", doc="The initial heuristic."),
    "da": _declare_learning_parameter(
        False, doc="Depression avoidance: prefer the states whose h has increased least."
    ),
    "a": _declare_learning_parameter(False, doc="Prefer the states whose h has not increased. No effect with da."),
    "expendable": _declare_learning_parameter(
        False, doc="E: remove states that no path needs, once their h increases."
    ),
    "bridge": Parameter(
        False, applies=_removes_expendable_states, doc="E also counts a diagonal between two cardinal neighbours."
    ),
    "priority_formula": FormulaParameter(
        "", applies=_has_lookahead, doc="The priority of a generated state, on the first visit to a state."
    ),
    "choice_formula": FormulaParameter(
        "", applies=_is_learning_agent, doc="The score of a candidate, on the first visit to a state."
    ),
    "value_formula": FormulaParameter("", applies=_is_learning_agent, doc="The learned value."),
    "heuristic_formula": FormulaParameter("", applies=_is_learning_agent, doc="The initial heuristic."),
}


def get_parameters() -> Mapping[str, Parameter]:
    """Return every parameter by name, including those of loaded plugins, ordered so that `applies` reads only
    earlier ones.
    """
    return _build_parameter_table(
        tuple(block for blocks_by_name in BLOCKS.values() for block in blocks_by_name.values())
    )


@lru_cache(maxsize=1)
def _build_parameter_table(registered_blocks: tuple[Block, ...]) -> Mapping[str, Parameter]:
    table = {name: replace(parameter, name=name) for name, parameter in _SHARED_PARAMETERS.items()}
    for kind, blocks_by_name in BLOCKS.items():
        table[kind] = replace(table[kind], choices=tuple(dict.fromkeys([table[kind].default, *blocks_by_name])))
    for block in registered_blocks:
        for parameter in block.parameters.values():
            table[parameter.name] = replace(
                parameter, applies=partial(_is_block_parameter_applicable, block, parameter)
            )
    return frozendict(table)


def infer_implied_blocks(names: Iterable[str]) -> dict[str, str]:
    """Return, by kind, the blocks that the parameter `names` imply: `n` implies `astar`, and `boundary.slack`
    implies `boundary`.
    """
    name_list = list(names)
    owners = [find_block(name.partition(".")[0]) for name in name_list if "." in name]
    implied_blocks = {block.kind: block.name for block in owners if block}
    if {*name_list, *implied_blocks} & {*LOOKAHEAD_ARGUMENTS, "learning", "budget", "pruning", "priority_formula"}:
        implied_blocks.setdefault("lookahead", "astar")
    return {kind: name for kind, name in implied_blocks.items() if kind not in name_list}


def canonicalise_parameters(assignments: ParameterValues) -> dict[str, Any]:
    """Validate `assignments`, add defaults, drop inapplicable parameters, and map equivalent algorithms to one form."""
    table = get_parameters()
    for name in assignments:
        check_choice("parameter", name, table)
    validated_values = {name: table[name].validate_value(value) for name, value in assignments.items()}
    values: dict[str, Any] = {}
    for name, parameter in table.items():
        if parameter.applies(values):
            values[name] = validated_values.get(name, parameter.default)
    if values.get("b") == 0 and values["lop"] in _IDENTITY_ON_SINGLETONS:
        values["lop"] = "min"
    if values.get("da"):
        values["a"] = False
    _check_combination(values)
    return values


def _check_block_requirements(values: ParameterValues) -> None:
    for kind, blocks_by_name in BLOCKS.items():
        block = blocks_by_name.get(values.get(kind, ""))
        if block and block.state:
            # A priority formula cannot pass a `SearchContext` to the block.
            requirements = {**block.state.requires, **({"priority_formula": ("",)} if kind == "lookahead" else {})}
            for name, allowed in requirements.items():
                if name in values and values[name] not in allowed:
                    expected = " or ".join(map(repr, allowed))
                    raise InputError(f"{block.name} requires {name} to be {expected}, got {values[name]!r}")


def _check_combination(values: ParameterValues) -> None:
    _check_block_requirements(values)
    if get_formulas(values):  # each of these could keep the agent from reaching its goal
        if values["w"] != 1:
            raise InputError(f"an algorithm with a formula must have w = 1, since h could overflow; got {values['w']}")
        if values.get("commit") == "one":
            raise InputError("an algorithm with a formula must have commit=path, got commit=one")
        if values["heuristic_formula"] and (values["da"] or values["a"]):
            raise InputError("a heuristic formula cannot be combined with da or a, which need a consistent h0")
    if values.get("commit") == "one" and not (
        values["lookahead"] == "astar" and values["lop"] == "min" and values["learning"] in ("rtaa", "dijkstra")
    ):
        raise InputError(
            "commit=one requires astar, min, and rtaa or dijkstra, since other combinations may not terminate; "
            f"got {values['lookahead']}, {values['lop']} and {values['learning']}"
        )
