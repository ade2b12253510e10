"""Describes an algorithm in prose and pseudocode, for porting."""

import inspect
import re
import sys
import textwrap
from collections.abc import Iterator
from contextlib import suppress

from blocks.configuration.algorithm import Algorithm, parse
from blocks.configuration.formulas.features import FEATURES
from blocks.configuration.formulas.formula import Formula
from blocks.configuration.parameter import ParameterValues, format_value
from blocks.configuration.registry import BLOCKS, STATEFUL_KINDS, Block
from blocks.presets import name_of
from blocks.primitives.formulas.hooks import MAX_HEURISTIC_FACTOR, MAX_VALUE_EXCESS
lazy from blocks.export.python_printer import format_agent_block
lazy from blocks.export.settings import EXPORTED_BLOCKS

_LINE_WIDTH = 100
_BINARY_SIGN = re.compile(r"(?<=[\w)])(?<!\de)[-+]")
_IMPORT = re.compile(r"(from \S+ )?import ")
_LOP_DESCRIPTIONS = {
    "min": "the least",
    "avg": "the mean",
    "median": "the median (the mean of the middle two, for an even count)",
    "max": "the greatest",
    "second": "the second least (or the only one)",
}
_EXPANSION_KEYS = {"astar": "g + h", "greedy": "h", "breadth": "number of moves from s"}
_LEARNING_DESCRIPTIONS = {
    "local": "increases h of its current state",
    "rtaa": "increases h of every expanded state, from one value for the whole frontier",
    "dijkstra": "increases h of every expanded state, by a Dijkstra update from the frontier",
}
_DESCRIBED_BLOCKS = {*_LOP_DESCRIPTIONS, *_EXPANSION_KEYS, *_LEARNING_DESCRIPTIONS, "least", "plain"}
_FORMULA_EFFECTS = {
    "priority": "If the agent has not left s before, this formula replaces the order of expansion. It is computed for "
    "the move that generates each state. Unless there is a choice formula, the target is then the state that would be "
    "expanded next.",
    "choice": "If the agent has not left s before, this formula replaces the score by which the target is chosen.",
    "value": "This formula replaces V. It is clamped to the range from the least value of the beam to "
    f"{MAX_VALUE_EXCESS:g} more than that.",
    "heuristic": f"This formula replaces h0. It is clamped to the range from 0 to {MAX_HEURISTIC_FACTOR:g} times the "
    "domain's h0.",
}
_AGENT_CODE_NOTE = (
    "The exact code follows. Its first function returns the direction of each move. (x, y) is the agent's offset from "
    "the goal, and legal has a bit for each legal direction. agent_state and h_values start as zeros, except that "
    "agent_state[CARDINAL] is 1 without diagonal moves."
)
_CONVENTIONS = (
    "s is the agent's state, c the cost of a move, and h(t) is h0(t) until t has learned. On a grid, neighbours come "
    "in ring order (NW, N, NE, E, SE, S, SW, W), and moves cost 1 or sqrt(2). h0 is sqrt(2)*low + high - low, for the "
    "smaller and larger of |dx| and |dy|, or low + high without diagonal moves. With cell costs, multiply a "
    "move's cost by the mean cost of its two cells, or by that of its target, and h0 by the minimum cell cost. In "
    "unknown terrain, unsensed cells have that minimum, and a path ends before a cell that costs more than planned. "
    "Use float64 in the order written."
)


def explain_algorithm(algorithm: Algorithm | str) -> str:
    """Describe an algorithm for porting.

    Args:
        algorithm: An algorithm or its notation.

    Returns:
        Its name, a summary, pseudocode, and the documentation or source of each block that the pseudocode omits.

    Raises:
        InputError: The notation is invalid, or a plugin that it uses has changed.
    """
    algorithm = parse(algorithm)
    values, name = algorithm.parameters, name_of(algorithm)
    parts = [f"{name} = {algorithm}" if name else str(algorithm)]
    if values["agent"] == "learning":
        episode = _iter_one_step_lines(values) if values["lookahead"] == "none" else _iter_lookahead_lines(values)
        code = "\n".join(["until s is the goal:", *(f"    {line}" for line in episode)])
        parts += [textwrap.fill(" ".join(_iter_summary_sentences(values)), _LINE_WIDTH), textwrap.indent(code, "    ")]
        parts += [textwrap.fill(note, _LINE_WIDTH) for note in _iter_notes(values)]
    parts += [_describe_formula(role, formula) for role, formula in algorithm.formulas.items()]
    parts += [
        _format_block_source(block, values)
        for block in algorithm.blocks.values()
        if block.name not in _DESCRIBED_BLOCKS
    ]
    if values["agent"] != "learning" and values["agent"] in EXPORTED_BLOCKS:
        parts += [textwrap.fill(_AGENT_CODE_NOTE, _LINE_WIDTH), textwrap.indent(format_agent_block(algorithm), "    ")]
    return "\n\n".join([*parts, textwrap.fill(_CONVENTIONS, _LINE_WIDTH)])


def _iter_summary_sentences(values: ParameterValues) -> Iterator[str]:
    if values["lookahead"] == "none":
        yield "The agent evaluates its neighbours, increases h of its current state, and makes one move."
    else:
        budget = (
            f"for {format_value(values['time'])} microseconds" if values["time"] else f"at most {values['n']} states"
        )
        learning_phrase = _LEARNING_DESCRIPTIONS.get(values["learning"], f"learns by the rule {values['learning']}")
        movement_phrase = "moves to" if values["commit"] == "path" else "makes one move towards"
        yield f"In each episode the agent expands {budget}, {learning_phrase},"
        yield f"and {movement_phrase} the best state on the frontier."
    if values["heuristic"] != "plain":
        yield f"Its initial heuristic h0 comes from the block {values['heuristic']}."
    if values["w"] > 1 or values["wc"] > 1 or values["lop"] != "min":
        yield "It may learn more than the true cost, which fills depressions sooner but gives up admissibility."
    if values["da"] or values["a"]:
        preference = "increased least" if values["da"] else "not increased"
        yield f"To avoid depressions it prefers states whose h has {preference}."
    for kind in STATEFUL_KINDS:
        if values.get(kind, "none") != "none":
            yield f"The {kind} block {values[kind]}, which is listed below, modifies the pseudocode."
    if values["expendable"]:
        yield "When it leaves a state whose h has just increased and that no path needs, it removes that state."


def _iter_one_step_lines(values: ParameterValues) -> Iterator[str]:
    yield f"options = the neighbours of s{_format_removal_condition(values)}"
    yield from _iter_move_selection_lines(values, "options", "c", "the first on a tie")
    if values["expendable"]:
        yield "old = h(s)"
    yield from _iter_backup_lines(values, "options", "c")
    yield "h(s) = max(h(s), V)"
    if values["expendable"]:
        yield "if h(s) - old > 1e-4 and s is expendable: remove s"
    yield "s = target"


def _iter_lookahead_lines(values: ParameterValues) -> Iterator[str]:
    order = _EXPANSION_KEYS.get(values["lookahead"], f"{values['lookahead']} key")
    ties = "the first generated on a tie" if values["ties"] == "first" else "ties by larger g, then at random"
    yield "frontier = {s}, g(s) = 0"
    yield "while there is time left to learn:" if values["time"] else f"repeat {values['n']} times:"
    yield f"    u = the frontier state of least {order}, {ties}"
    yield "    if u is the goal: stop searching"
    yield f"    take u off the frontier, and add its unexpanded neighbours{_format_removal_condition(values)}"
    yield "g and the path to each state are those of the cheapest route through expanded states"
    has_default_choice = values["choice"] == "least" and not (values["da"] or values["a"])
    if BLOCKS["lookahead"][values["lookahead"]].state and has_default_choice:
        yield "target = the frontier state that would be expanded next"
    else:
        yield from _iter_move_selection_lines(values, "frontier", "g", ties)
    yield from _iter_learning_lines(values)
    yield f"for {'each' if values['commit'] == 'path' else 'the first'} move on the path to target:"
    yield "    if it turns out to be blocked: end the episode"
    if values["expendable"]:
        yield "    if h(s) increased by more than 1e-4 in this episode and s is expendable: remove s"
    yield "    make the move"


def _iter_learning_lines(values: ParameterValues) -> Iterator[str]:
    if values["learning"] == "dijkstra":
        yield "outside = frontier"
        yield "until every expanded state is in outside:"
        weighted_cost = _format_product(values["wc"], "c")
        yield f"    u = the state not in outside with the least {weighted_cost} + h to a neighbour in outside"
        yield "    options = the neighbours of u in outside"
        yield from (f"    {line}" for line in _iter_backup_lines(values, "options", "c"))
        yield "    h(u) = max(h(u), V), and u joins outside"
        return
    yield from _iter_backup_lines(values, "frontier", "g")
    if values["learning"] == "local":
        yield "h(s) = max(h(s), V)"
    elif values["learning"] == "rtaa":
        yield f"for each expanded u: h(u) = max(h(u), V - {_format_product(values['wc'], 'g(u)')})"
    else:
        yield f"increase h by the rule {values['learning']}"


def _iter_move_selection_lines(values: ParameterValues, candidates: str, cost: str, ties: str) -> Iterator[str]:
    if values["da"]:
        yield f"preferred = those of {candidates} whose h - h0 is within 1e-4 of the least"
    elif values["a"]:
        yield f"preferred = those of {candidates} with h - h0 <= 1e-4, or all if there are none"
    score = f"{cost} + h" if values["choice"] == "least" else f"{values['choice']} score"
    yield f"target = the one of {'preferred' if values['da'] or values['a'] else candidates} with least {score}, {ties}"


def _iter_backup_lines(values: ParameterValues, candidates: str, cost: str) -> Iterator[str]:
    if values["b"] < 1:
        count = f"max(1, ceil({format_value(values['b'])} * size of {candidates}))"
        yield f"beam = the first {count} of {candidates} in a stable sort by {cost} + h"
        candidates = "beam"
    operator = _LOP_DESCRIPTIONS.get(values["lop"]) or values["lop"]
    yield f"V = {_format_product(values['w'], operator)} of {_format_product(values['wc'], cost)} + h over {candidates}"


def _format_product(weight: float, term: str) -> str:
    return term if weight == 1 else f"{format_value(weight)} * {term}"


def _format_removal_condition(values: ParameterValues) -> str:
    return " that are not removed" if values["expendable"] else ""


def _iter_notes(values: ParameterValues) -> Iterator[str]:
    if values["expendable"]:
        yield (
            "On a grid, s is expendable when its remaining neighbours form one contiguous arc of the ring around it. "
            "Without diagonal moves, they must be connected by ring cells that are known to be free and not removed."
        )
    if values.get("bridge"):
        yield "In that test, two cardinal neighbours are also connected if the diagonal move between them is legal."
    if values["choice"] != "least":
        yield (
            "In a choice, straight is the cosine of the angle from the last move. It is 0 on the first move, in a cell "
            "visited before, with a lookahead, and off grids."
        )
    if values["w"] > 1:
        yield "h can overflow to infinity. When every candidate's h is infinite, take the first."


def _describe_formula(role: str, formula: Formula) -> str:
    terms = textwrap.fill(_BINARY_SIGN.sub(r" \g<0> ", formula.text), _LINE_WIDTH - 4)
    features = [f"{name}: {FEATURES[name].doc}" for name in FEATURES if name in formula.features]
    lines = "\n".join([terms, "", *features, "A comparison gives 1 or 0, x/0 is 0, and sqrt takes the absolute value."])
    return f"{textwrap.fill(_FORMULA_EFFECTS[role], _LINE_WIDTH)}\n{textwrap.indent(lines, '    ')}"


def _format_block_source(block: Block, values: ParameterValues) -> str:
    lines = [f"The {block.kind} {block.name}:", *block.doc.splitlines()]
    for argument, parameter in block.parameters.items():
        if parameter.name in values:
            lines.append(f"{argument} = {format_value(values[parameter.name])}  {parameter.doc}".rstrip())
    if block.kind != "agent":  # an agent's docstring states its steps; any other block is short enough to read
        with suppress(OSError):  # defined interactively, so there is no source file
            # The hooks of a built-in block and their helpers are the whole of its module.
            subjects = (
                [sys.modules[block.function.__module__]]
                if block.built_in and block.state
                else [*block.hooks, block.function]
            )
            for subject in subjects:
                lines += ["", *(line for line in inspect.getsource(subject).splitlines() if not _IMPORT.match(line))]
    return "\n".join([lines[0], textwrap.indent("\n".join(lines[1:]), "    ")])
