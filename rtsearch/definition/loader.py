"""Finding and reading study files."""

import copy
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from blocks.errors import InputError, format_suggestion
from rtsearch.definition.dimension import unquote_number
from rtsearch.definition.schema import Definition

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
MAX_FILE_BYTES = 1_000_000
# Strings and comments are matched so that a no-break space, the only group, matches outside them.
_TOML_TOKEN = re.compile(
    r'"{3}(?:\\[\s\S]?|[^\\])*?(?:"{3,5}|\Z)|"(?:\\.|[^"\\\n])*+"?|'
    r"'{3}[\s\S]*?(?:'{3,5}|\Z)|'[^'\n]*+'?|#.*|([\xa0\u2007\u202f])"
)


def list_bundled_studies() -> dict[str, Path]:
    """Return the bundled study files by name. They are inside the package in a wheel, and beside it in a checkout."""
    directory = (
        _PACKAGE_DIRECTORY / "studies"
        if (_PACKAGE_DIRECTORY / "studies").is_dir()
        else _PACKAGE_DIRECTORY.parent / "studies"
    )
    return {path.stem: path for path in sorted(directory.glob("*.toml"))}


def find_study_file(study: str | Path) -> Path | None:
    """Return the first that exists of the path `study`, that path plus `.toml`, and the bundled study of that name."""
    for path in (Path(study), Path(f"{study}.toml")):
        if path.is_file():
            return path
    return list_bundled_studies().get(str(study))


def build_not_found_error(study: str | Path) -> str:
    return (
        f"no study file or bundled study named {str(study)!r}; {format_suggestion(str(study), list_bundled_studies())}"
    )


def read_definition(study: str | Path, overrides: Mapping[str, Any] | None = None) -> tuple[Definition, Path]:
    """Read a study file.

    Args:
        study: A path, or the name of a bundled study.
        overrides: Values that replace those of the file, by dotted key.

    Returns:
        The definition, and the path of its file.

    Raises:
        InputError: If the file is missing, unreadable or invalid.
    """
    path = find_study_file(study)
    if path is None:
        raise InputError(build_not_found_error(study))
    try:
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise InputError(f"{path}: a study file may have at most {MAX_FILE_BYTES:,} bytes, got {size:,}")
        table = tomllib.loads(_replace_no_break_spaces(path.read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (OSError, RecursionError) as error:
        raise InputError(f"{path}: cannot be read: {error}") from None
    except tomllib.TOMLDecodeError as error:
        hint = "; write a Windows path with / or in 'single quotes'" if "\\" in path.read_text("utf-8-sig") else ""
        raise InputError(f"{path}: not valid TOML: {error}{hint}") from None
    return parse_definition(apply_overrides({"name": path.stem} | table, overrides or {}), str(path)), path


def _replace_no_break_spaces(text: str) -> str:
    """Replace the no-break spaces outside strings, which text copied from a web page has and TOML forbids."""
    return _TOML_TOKEN.sub(lambda token: " " if token[1] else token[0], text)


def apply_overrides(table: dict[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy of `table` with each dotted key set. A key applies to all groups, and `*` matches any name."""
    table = copy.deepcopy(table)
    for key, value in overrides.items():
        _set_nested_value(table, key.split("."), value, key)
    return table


def parse_definition(table: Mapping[str, Any], location: str) -> Definition:
    """Validate `table`. Raise InputError for its first invalid key, with `location` as the message's prefix."""
    try:
        return Definition.model_validate(dict(table))
    except ValidationError as errors:
        error = errors.errors()[0]
        rejected = {
            (item["loc"][-1], item["input"]) for item in errors.errors() if item["loc"] and type(item["input"]) is str
        }
    if (unquoted := _unquote_rejected_numbers(dict(table), rejected)) != dict(table):
        return parse_definition(unquoted, location)
    has_group_list = isinstance(table.get("problems"), list)
    key = "".join(f"[{part + 1}]" * has_group_list if isinstance(part, int) else f".{part}" for part in error["loc"])
    if error["type"] == "value_error":
        cause = str(error["ctx"]["error"])
    elif error["type"] == "missing":
        cause = "this key is required"
    elif error["type"] in ("model_type", "dict_type"):
        cause = f"must be a table, got {error['input']!r:.80}"
    else:
        cause = f"{error['msg'].replace('Input should', 'must')}, got {error['input']!r:.80}"
    raise InputError(": ".join(filter(None, [location, key.lstrip("."), cause])))


def _unquote_rejected_numbers(node: Any, rejected: set[tuple[Any, str]]) -> Any:
    """Return a copy of `node` in which each (key, string) pair of `rejected` is a number, if it spells one."""
    if isinstance(node, list):
        return [_unquote_rejected_numbers(item, rejected) for item in node]
    if not isinstance(node, dict):
        return node
    return {
        key: unquote_number(value)
        if isinstance(value, str) and (key, value) in rejected
        else _unquote_rejected_numbers(value, rejected)
        for key, value in node.items()
    }


def parse_overrides(settings: Iterable[str]) -> dict[str, Any]:
    """Parse `key=value` strings. A value that is not valid TOML is taken as a string."""
    overrides = {}
    for setting in settings:
        key, separator, text = (part.strip() for part in setting.partition("="))
        if not key or not separator:
            raise InputError(f"--set takes key=value, got {setting!r}")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text
        overrides[key] = text if key in ("name", "title") and not isinstance(value, str) else value
    return overrides


def resolve_stored_name(study: str | Path, overrides: Mapping[str, Any] | None = None) -> str:
    """Return the database name of `study`, which is a path, a bundled study or the name of a stored study."""
    return (
        read_definition(study, overrides)[0].name
        if find_study_file(study)
        else str((overrides or {}).get("name", study))
    )


def _set_nested_value(table: Any, keys: list[str], value: Any, setting: str) -> None:
    if isinstance(table, list):
        for group in table:
            _set_nested_value(group, keys, value, setting)
    elif not isinstance(table, dict):
        raise InputError(f"cannot set {setting}: the parent of {keys[0]!r} must be a table, got {table!r:.80}")
    elif keys[0] == "*" and len(keys) > 1:
        _set_nested_value(list(table.values()), keys[1:], value, setting)
    elif len(keys) == 1 or ".".join(keys) in table:
        table[".".join(keys)] = value
    else:
        _set_nested_value(table.setdefault(keys[0], {}), keys[1:], value, setting)
