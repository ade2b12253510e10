"""Evaluation of generator calls, such as `maze(size=151,count=2500)`."""

import inspect
import typing
from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

import numpy as np

from blocks.configuration.syntax_tree import Argument, Call
from blocks.domains.base import SOURCES, Instance
from blocks.domains.grid.domain import Grid
from blocks.errors import InputError, check_choice, format_suggestion
from blocks.plugins.diagnostics import get_source_file, wrap_plugin_error
from rtsearch.problems.files import File
from rtsearch.problems.formats.movingai_reader import read_grid
from rtsearch.problems.limits import check_problem_count
from rtsearch.problems.problem_set import Problems
from rtsearch.problems.sources.in_memory import load_instances
from rtsearch.problems.sources.options import LoadOptions

type SourceFunction = Callable[..., Iterable[Instance]]
_TYPE_DESCRIPTIONS = {int: "an integer", float: "a number", bool: "true or false"}


def get_generators() -> dict[str, SourceFunction]:
    """Return the built-in generators and those of the loaded plugins, by name."""
    import_module("rtsearch.problems.sources.builtin")
    import_module("rtsearch.problems.sources.terrain")
    return SOURCES


def generate_problems(text: str, call: Call, options: LoadOptions, base_directory: Path) -> Problems:
    """Evaluate `call`, the syntax tree of `text`. Path arguments are relative to `base_directory`."""
    generators = get_generators()
    function = generators.get(call.name) or generators.get(call.name.lower())
    if function is None:
        raise InputError(f"{text}: unknown generator {call.name!r}; {format_suggestion(call.name, generators)}")
    try:
        values = _bind_arguments(function, call.arguments, options, base_directory)
        check_problem_count((values.get("count") or 1) * (values.get("per_map") or 1), "count")
        result = function(**values)
        if isinstance(result, Problems):
            return result[np.array([options.includes_map(map_.name) for map_ in result.maps], bool)[result.map_index]]
        return load_instances(result, options)
    except InputError as error:
        raise InputError(f"{text}: {error}") from None
    except Exception as error:
        if function.__module__.startswith(("blocks.", "rtsearch.")):
            raise
        raise wrap_plugin_error(error, get_source_file(function), f"{text} failed") from error


def _bind_arguments(
    function: SourceFunction, arguments: Iterable[Argument], options: LoadOptions, base_directory: Path
) -> dict[str, Any]:
    """Return the keyword arguments for `function`. `options` supplies `moves` and the default of `per_map`."""
    parameters, annotations = inspect.signature(function).parameters, typing.get_type_hints(function)
    names = [name for name in parameters if name != "moves"]
    values: dict[str, Any] = {}
    has_keyword = False
    for index, argument in enumerate(arguments):
        if argument.name:
            name, has_keyword = argument.name if argument.name in names else argument.name.lower(), True
        elif index >= len(names):
            raise InputError(f"too many arguments; the parameters are {', '.join(names)}")
        elif has_keyword:
            raise InputError(f"the positional argument {argument.value!r} follows a keyword argument; write name=value")
        else:
            name = names[index]
        check_choice("argument", name, names)
        if name in values:
            raise InputError(f"{name} is specified more than once")
        annotation = annotations.get(name, type(parameters[name].default))
        values[name] = _convert_argument(name, argument.value, annotation, options.moves, base_directory)
    for name, value in (("moves", options.moves), ("per_map", options.per_map)):
        if name in parameters and value is not None:
            values.setdefault(name, value)
    for name in names:
        if name not in values and parameters[name].default is inspect.Parameter.empty:
            raise InputError(f"the required argument {name} is missing")
    return values


def _convert_argument(name: str, text: str, annotation: object, moves: str, base_directory: Path) -> object:
    """Convert `text` to the type in `annotation`. For any type not handled here, return `text` unchanged."""
    if typing.get_origin(annotation) is Literal:
        choices = {str(choice).lower(): choice for choice in typing.get_args(annotation)}
        if text.lower() not in choices:
            raise InputError(f"{name} must be one of {', '.join(choices)}, got {text!r}")
        return choices[text.lower()]
    types = typing.get_args(annotation) or (annotation,)
    if Path in types or Grid in types:
        path = base_directory / Path(text).expanduser()
        return path if Path in types else read_grid(File.from_path(path), moves)
    for value_type, description in _TYPE_DESCRIPTIONS.items():
        if value_type in types:
            try:
                return {"true": True, "false": False}[text.lower()] if value_type is bool else value_type(text)
            except KeyError, ValueError:
                raise InputError(f"{name} must be {description}, got {text!r}") from None
    return text
