"""`load_problems`, which resolves each source to a set, a path, a generator call or an in-memory object."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from blocks.configuration.grammar import parse_source_call
from blocks.domains.base import Domain, Instance
from blocks.domains.grid.domain import is_planar_grid
from blocks.domains.grid.moves import MOVE_RULES
from blocks.errors import InputError, check_choice
from blocks.runtime.compatibility import TERRAINS
from rtsearch.problems.files import File
from rtsearch.problems.formats.arrays import convert_to_free_cells
from rtsearch.problems.formats.movingai_reader import SCENARIO
from rtsearch.problems.formats.registry import detect_format
from rtsearch.problems.limits import check_problem_count
from rtsearch.problems.problem_set import Problems
from rtsearch.problems.sources import benchmark_sets
from rtsearch.problems.sources.call_parser import generate_problems, get_generators
from rtsearch.problems.sources.file_tree import is_container
from rtsearch.problems.sources.in_memory import load_object
from rtsearch.problems.sources.map_files import load_map_file
from rtsearch.problems.sources.options import LoadOptions
from rtsearch.problems.sources.scenarios import load_scenarios

type Source = str | os.PathLike[str] | NDArray[np.bool_] | Sequence[Sequence[bool]] | Domain | Instance


def load_problems(
    source: Source | Sequence[Source],
    *,
    moves: str | None = None,
    terrain: str = "known",
    maps: str | Sequence[str] | None = None,
    per_map: int | None = None,
    longest: int | None = None,
    base: Path = Path(),
    problems: ArrayLike | None = None,
) -> Problems:
    """Load the valid problems of one or more sources.

    Args:
        source: An installed set, a problem file, a directory or zip archive of maps and scenarios, a generator call
            such as `maze(count=10)`, a boolean array or nested list `free[y, x]`, a SciPy sparse matrix, a
            `Domain` or an `Instance`. A list or tuple of sources is concatenated in order.
        moves: `octile`, `octile-cut` or `cardinal`. The default is the rule of a `Grid` source, or else `octile`.
        terrain: `known` or `unknown`.
        maps: One or more glob patterns. Only maps whose name matches one of them are loaded.
        per_map: The number of random problems to generate on a map that has no scenario.
        longest: Select this number of problems, with the largest optimal costs.
        base: The directory that relative paths are resolved against.
        problems: Explicit problems for a source with one map. For a grid, rows of start x, start y, goal x and goal y.
            For another domain, rows of start state and goal state.

    Returns:
        The problem set. Its `skipped` attribute counts the invalid problems by cause.

    Raises:
        InputError: An argument or file is invalid, a limit is exceeded, or a source has no valid problems.
    """
    sources = _list_sources(source)
    if moves is None:
        moves = next((item.moves for item in sources if isinstance(item, Domain) and is_planar_grid(item)), "octile")
    for name, value, choices in (("moves", moves, MOVE_RULES), ("terrain", terrain, TERRAINS)):
        check_choice(name, value, choices)
    for name, count in (("per_map", per_map), ("longest", longest)):
        if count is not None and not (isinstance(count, int | np.integer) and count >= 1):
            raise InputError(f"{name} must be an integer of at least 1, got {count!r}")
    if not sources:
        raise InputError(f"source must contain at least 1 source of problems, got {source!r}")
    check_problem_count(per_map or 0, "per_map")

    options = LoadOptions(moves, (maps,) if isinstance(maps, str) else tuple(maps or ()), per_map)
    problem_sets = [_load_source(item, options, Path(base), problems) for item in sources]
    for item, problem_set in zip(sources, problem_sets, strict=True):
        if not len(problem_set) and not options.map_patterns:
            raise InputError(f"{_format_source(item)}: no usable problems{_format_skipped(problem_set)}")
    combined = replace(Problems.concatenate(problem_sets), terrain=terrain)
    if not len(combined):
        raise InputError(
            f"no map of {', '.join(map(_format_source, sources))} with usable problems has a name that matches "
            f"{' or '.join(map(repr, options.map_patterns))}{_format_skipped(combined)}"
        )
    return combined.longest(longest) if longest else combined


def _list_sources(source: Any) -> list[Source]:
    """Distinguish a list of sources from one source, which may be a list of rows."""
    if type(source) not in (list, tuple):
        return [source]
    with suppress(TypeError, LookupError):
        if type(source[0]) in (list, tuple, np.ndarray) and isinstance(source[0][0], int | float | np.generic):
            return [source]
    return list(source)


def _load_source(source: Source, options: LoadOptions, base_directory: Path, endpoints: ArrayLike | None) -> Problems:
    if type(source) in (list, tuple) or isinstance(source, np.ndarray):
        source = convert_to_free_cells(source)  # type: ignore[arg-type]
    if not isinstance(source, str | os.PathLike):
        return load_object(source, options, endpoints)
    problems = _load_named_source(source, options, base_directory, endpoints)
    if endpoints is None or not len(problems):
        return problems
    if len(problems.maps) != 1:
        raise InputError(f"{source}: `problems` requires a source with 1 map, got {len(problems.maps):,} maps")
    return load_object(problems.maps[0].unpack(), options, endpoints, problems.maps[0].name)


def _load_named_source(
    source: str | os.PathLike[str], options: LoadOptions, base_directory: Path, endpoints: ArrayLike | None
) -> Problems:
    text = os.fspath(source)
    if not text.strip():
        raise InputError(f"source must not be empty, got {text!r}")
    # A set takes precedence over a file of the same name, so that a study is independent of the working directory.
    if isinstance(source, str) and text in benchmark_sets.list_installed_sets():
        return load_scenarios(benchmark_sets.get_sets_directory() / text, options)
    for candidate in (text, text.replace("\\", "/")):
        if os.path.exists(path := base_directory / os.path.expanduser(candidate)):
            return _load_path(path, options, endpoints)
    call = parse_source_call(text)
    if call and (text.rstrip().endswith(")") or text.lower() in get_generators()):
        return generate_problems(text, call, options, base_directory)
    raise _build_not_found_error(text, base_directory)


def _load_path(path: Path, options: LoadOptions, endpoints: ArrayLike | None) -> Problems:
    """Load a directory, an archive or a file. A file that matches no format is parsed as a scenario."""
    file = File.from_path(path)
    file_format = None if is_container(path) else detect_format(file)
    if file_format is None or file_format.content_type is SCENARIO:
        return load_scenarios(path, options)
    return load_map_file(file, file_format, options, endpoints)


def _build_not_found_error(text: str, base_directory: Path) -> InputError:
    if not benchmark_sets.SET_NAME_PATTERN.fullmatch(text):
        hint = "; a generator call needs a closing parenthesis" if text.count("(") > text.count(")") else ""
        return InputError(f"{base_directory / text}: no such file or directory{hint}")
    message = f"the set {text!r} is not installed, and no file has that name; get it with: rtsearch data fetch {text}"
    known_names = [*benchmark_sets.list_installed_sets(), *benchmark_sets.STANDARD_SETS, *get_generators()]
    matches = get_close_matches(text.lower(), known_names, n=1)
    return InputError(message + (f" (or did you mean {matches[0]!r}?)" if matches and matches[0] != text else ""))


def _format_source(source: Source) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else f"the {type(source).__name__}"


def _format_skipped(problems: Problems) -> str:
    return "".join(f"; {cause}: {count:,}" for cause, count in problems.skipped.items())
