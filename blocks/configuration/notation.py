"""Converts between parameter values and texts such as `2*avg_0.5(3*c+h)+astar(8,ties=first)+rtaa+da+E`."""

import re
from collections.abc import Iterable, Sequence
from decimal import Decimal

from blocks.configuration.formulas.features import FORMULA_ROLES
from blocks.configuration.formulas.formula import build_formula, get_formulas
from blocks.configuration.grammar import NUMBER_PATTERN, build_located_error, parse_terms
from blocks.configuration.named_algorithms import PRESETS, Preset
from blocks.configuration.parameter import ParameterValue, ParameterValues, format_episode_limit, format_value
from blocks.configuration.parameter_space import get_parameters
from blocks.configuration.registry import BLOCKS, LOOKAHEAD_ARGUMENTS, STATEFUL_KINDS, find_block
from blocks.configuration.syntax_tree import Argument, Call, ExpressionTerm, Rule, Term
from blocks.errors import InputError, check_choice, format_suggestion

type _Values = dict[str, ParameterValue]

_FLAG_PARAMETERS = {"a": "a", "da": "da", "E": "expendable", "bridge": "bridge"}
_ADDED_KINDS = ("lookahead", "learning", "choice", "heuristic", *STATEFUL_KINDS)
_MICROSECONDS_PER_UNIT = {"us": 1, "µs": 1, "μs": 1, "ms": 1000, "s": 1000000}
_NUMBER = re.compile(NUMBER_PATTERN)
_DURATION = re.compile(rf"({NUMBER_PATTERN})({'|'.join(_MICROSECONDS_PER_UNIT)})")


def format_notation(values: ParameterValues) -> str:
    """Return the canonical text of `values`, which must be the result of `canonicalise_parameters`."""
    return "+".join(map(str, _build_terms(values)))


def _build_terms(values: ParameterValues) -> list[Term]:
    if values["agent"] != "learning":
        return [Call(values["agent"], _build_block_arguments(values, values["agent"]))]
    lop = values["lop"]
    terms: list[Term] = [Rule(values["w"], lop, values["b"], values["wc"], _build_block_arguments(values, lop))]
    for kind in _ADDED_KINDS:
        if kind in values:
            arguments = _build_block_arguments(values, values[kind])
            if kind == "lookahead" and "time" in values:
                limit = Argument(None, format_episode_limit(values))
                arguments = (limit, *_build_non_default_arguments(values, ("ties", "commit")), *arguments)
            if arguments or values[kind] != get_parameters()[kind].default:
                terms.append(Call(values[kind], arguments))
    terms += [ExpressionTerm(role, formula.expression) for role, formula in get_formulas(values).items()]
    return terms + [Call(flag) for flag, name in _FLAG_PARAMETERS.items() if values.get(name)]


def _build_block_arguments(values: ParameterValues, block_name: str) -> tuple[Argument, ...]:
    prefix = f"{block_name}."
    return _build_non_default_arguments(values, [name for name in values if name.startswith(prefix)])


def _build_non_default_arguments(values: ParameterValues, names: Iterable[str]) -> tuple[Argument, ...]:
    return tuple(
        Argument(name.rpartition(".")[2], format_value(values[name]))
        for name in names
        if values[name] != get_parameters()[name].default
    )


def parse_notation(text: str) -> _Values:
    """Return the parameters that `text` sets. `canonicalise_parameters` validates their ranges and combination."""
    values: _Values = {}
    for index, term in enumerate(parse_terms(text)):
        try:
            if index and "agent" in values:
                raise InputError(f"{values['agent']} is a complete agent, and takes no other blocks")
            _merge_unique(values, _resolve_added_term(term) if index else _resolve_first_term(term))
        except InputError as error:
            raise build_located_error(str(error), text, term.position) from None
    if "learning" in values and "lookahead" not in values:
        raise InputError(f"{values['learning']} needs a lookahead, as in min(c+h)+astar(8)+{values['learning']}")
    for kind in ("budget", "pruning"):
        if kind in values and "lookahead" not in values:
            raise InputError(f"{values[kind]} needs a lookahead, as in RTAA*(8)+{values[kind]}")
    if "budget" in values and "time" in values:
        raise InputError(f"{values['budget']} needs a limit in expansions, not in time")
    if "priority_formula" in values and "lookahead" not in values:
        raise InputError("a priority formula needs a lookahead, as in min(c+h)+astar(8)+priority[g+2*h]")
    if "bridge" in values and "expendable" not in values:
        raise InputError("bridge requires E, as in min(c+h)+E+bridge")
    return values


def _resolve_first_term(term: Term) -> _Values:
    """Return the parameters that a learning rule, an agent or a preset sets."""
    if isinstance(term, Rule):
        lop = get_parameters()["lop"].validate_value(term.lop)
        return {"w": term.w, "wc": term.wc, "b": term.b} | _resolve_block(lop, term.arguments)
    if not isinstance(term, Call) or term.name in BLOCKS["lop"]:
        raise InputError("an algorithm must begin with a rule such as 2*min_0.5(3*c+h), or with a name such as LRTA*")
    if term.name in BLOCKS["agent"]:
        return _resolve_block(term.name, term.arguments)
    for preset in PRESETS.values():
        if term.name in (preset.name.lower().removesuffix("*"), preset.name.lower().replace("*", "")):
            return _resolve_preset(preset, term.arguments)
    raise InputError(f"unknown name {term.name!r}; {format_suggestion(term.name, [*PRESETS, *BLOCKS['agent']])}")


def _resolve_preset(preset: Preset, arguments: Sequence[Argument]) -> _Values:
    texts = _bind_arguments(preset.name, arguments, preset.arguments)
    if len(texts) < len(preset.arguments):
        raise InputError(f"{preset.name} needs its arguments: {preset.usage}")
    if "wc" in texts:
        texts["wc"] = format_value(get_parameters()["wc"].validate_value(_parse_literal(texts["wc"])))
    first_term, *added_terms = parse_terms(preset.notation.format(**texts))
    values = _resolve_first_term(first_term)
    for term in added_terms:
        values |= _resolve_added_term(term)
    return values


def _resolve_added_term(term: Term) -> _Values:
    """Return the parameters that a term after a `+` sets."""
    assert not isinstance(term, Rule)  # the grammar allows a rule only as the first term
    if not isinstance(term, Call):
        check_choice("formula role", term.name, FORMULA_ROLES)
        return {f"{term.name}_formula": build_formula(term.expression, term.name).text}
    for flag, name in _FLAG_PARAMETERS.items():
        if term.name == flag.lower():
            _bind_arguments(flag, term.arguments, ())
            return {name: True}
    block_names = [name for kind in _ADDED_KINDS for name in BLOCKS[kind]]
    if term.name not in block_names:
        suggestion = format_suggestion(term.name, [*block_names, *_FLAG_PARAMETERS])
        raise InputError(f"unknown block {term.name!r}; {suggestion}")
    return _resolve_block(term.name, term.arguments)


def _resolve_block(name: str, arguments: Sequence[Argument]) -> _Values:
    block = find_block(name)
    assert block
    shared_names = LOOKAHEAD_ARGUMENTS if block.kind == "lookahead" else ()
    texts = _bind_arguments(name, arguments, [*shared_names[:-1], *block.parameters, *shared_names[-1:]])
    values: _Values = {block.kind: name}
    if shared_names:
        values |= _pop_episode_limit(name, texts)
    for argument_name, text in texts.items():
        key = argument_name if argument_name in shared_names else f"{name}.{argument_name}"
        values[key] = text if get_parameters()[key].kind is str else _parse_literal(text)
    return values


def _pop_episode_limit(block_name: str, texts: dict[str, str]) -> _Values:
    """Remove the argument `n` or `time` from `texts`, and return its value. A duration always sets `time`."""
    keys = texts.keys() & {"n", "time"}
    if len(keys) != 1:
        raise InputError(
            f"{block_name} takes one limit: expansions, as in {block_name}(32), or time, as in {block_name}(50us)"
        )
    key = keys.pop()
    text = texts.pop(key)
    value = _parse_literal(text)
    if duration := _DURATION.fullmatch(text):
        key, value = "time", float(Decimal(duration[1]) * _MICROSECONDS_PER_UNIT[duration[2]])
    if isinstance(value, float) and value <= 0:
        raise InputError(f"{key} of {block_name} must be more than zero, got {text}")
    return {key: value}


def _bind_arguments(callee: str, arguments: Sequence[Argument], names: Sequence[str]) -> dict[str, str]:
    """Map the parameter `names` of `callee` to the texts of its positional and keyword `arguments`."""
    texts: dict[str, str] = {}
    for index, (name, text) in enumerate(arguments):
        if not names or (not name and index >= len(names)):
            raise InputError(f"too many arguments: {callee} takes {', '.join(names) or 'none'}")
        if name and name not in names:
            raise InputError(f"{callee} has no argument {name!r}; {format_suggestion(name, names)}")
        _merge_unique(texts, {name or names[index]: text})
    return texts


def _merge_unique[Value](target: dict[str, Value], additions: dict[str, Value]) -> None:
    for name in additions:
        if name in target:
            raise InputError(f"{name} is given twice")
    target.update(additions)


def _parse_literal(text: str) -> ParameterValue:
    return float(text) if _NUMBER.fullmatch(text) else {"true": True, "false": False}.get(text, text)
