"""Removal of absolute local paths from a report, so that it can be shared."""

import copy
from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import PurePath, PurePosixPath, PureWindowsPath
from typing import Any

from blocks.configuration.grammar import parse_source_call
from rtsearch.analysis.validation.result import Validation
from rtsearch.definition.schema import BUILTIN_SET_NAMES
from rtsearch.store import StoredStudy


def remove_local_paths(study: StoredStudy, validation: Validation) -> tuple[StoredStudy, Validation]:
    """Return copies in which each absolute path is relative to the study's directory, or else only a file name."""
    shortener = _PathShortener(study.base_directory)
    return rename_sources(study, validation, lambda source: replace_arguments(source, shortener.shorten_path))


def rename_sources(
    study: StoredStudy, validation: Validation, rename: Callable[[str], str]
) -> tuple[StoredStudy, Validation]:
    """Return copies in which `rename` has been applied to each plugin path and each source of problems."""
    data = copy.deepcopy(study.definition_data)
    # A held-out set is named after its source.
    study_sets = data.get("validation", {})
    set_names = [*(study_sets.get("on") or ()), *(held_out["name"] for held_out in validation.sets)]
    for table, key in [(data, "plugins"), *((group, "from") for group in data["problems"]), (study_sets, "on")]:
        if table.get(key):
            table[key] = [
                name if table is study_sets and name in BUILTIN_SET_NAMES else rename(name) for name in table[key]
            ]
    names = {name: rename(name) for name in set_names if name not in BUILTIN_SET_NAMES}
    if "labels" in data:
        data["labels"] = {names.get(key, key): label for key, label in data["labels"].items()}
    return replace(study, definition_data=data), Validation(**_replace_strings(asdict(validation), names))


def replace_arguments(source: str, rename: Callable[[str], str]) -> str:
    """Apply `rename` to the value of each argument of a generator call, or to all of any other `source`."""
    call = parse_source_call(source)
    if not call or not call.arguments:
        return rename(source)
    start = len(source)
    for argument in reversed(call.arguments):
        start = source.rindex(argument.value, 0, start)
        source = source[:start] + rename(argument.value) + source[start + len(argument.value) :]
    return source


class _PathShortener:
    def __init__(self, base: str) -> None:
        self._base = _parse_path(base)
        self._originals: dict[str, PurePath] = {}

    def shorten_path(self, text: str) -> str:
        path = _parse_path(text)
        if not path.root:
            return text
        if path.is_relative_to(self._base) and self._base.name:
            return f"./{path.relative_to(self._base).as_posix()}"
        name, copy_count = path.name, 1
        while self._originals.setdefault(name, path) != path:  # different files keep different names
            copy_count += 1
            name = f"{copy_count}/{path.name}"
        return f".../{name}"


def _parse_path(text: str) -> PurePath:
    """Parse a POSIX or Windows path, because the study may have run on another operating system."""
    return PurePosixPath(text) if text.startswith("/") else PureWindowsPath(text)


def _replace_strings(value: Any, replacements: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _replace_strings(item, replacements) for key, item in value.items()}
    if isinstance(value, list):
        return [_replace_strings(item, replacements) for item in value]
    return replacements.get(value, value) if isinstance(value, str) else value
