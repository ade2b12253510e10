"""The hash of user code that is part of `Algorithm.fingerprint` and `Domain.fingerprint`.

Databases store it, and problem keys and held-out splits derive from it, so its inputs must never change. It survives
an upgrade of Python, but misses some edits; `blocks.plugins.bytecode_hash` detects those.
"""

import hashlib
import inspect
import marshal
import re
from collections.abc import Iterator
from functools import cache
from types import CodeType, FunctionType, ModuleType

from blocks.plugins.bytecode_hash import hash_bytecode
from blocks.plugins.introspection import (
    get_static_methods,
    is_library_module,
    is_user_module,
    list_free_values,
    list_module_attributes,
    serialise_constant,
    unwrap_dispatcher,
)


def hash_source(subject: object) -> str:
    """Hash a function, or the static methods of a class: the source, the functions called and the globals read.

    For a plugin, the source is the whole file.
    """
    return _hash_source_once(subject, hash_bytecode(subject))


@cache
def _hash_source_once(subject: object, bytecode_hash: str) -> str:
    """Cached by `bytecode_hash`, so that editing a file that is already imported does not change the result."""
    return hashlib.sha256(b"\0".join(_iter_hash_inputs(subject, set()))).hexdigest()


def _iter_hash_inputs(subject: object, seen: set[int]) -> Iterator[bytes]:
    subject = unwrap_dispatcher(subject)
    if isinstance(subject, ModuleType):
        yield subject.__name__.encode()
    elif isinstance(subject, (type, FunctionType)):
        from_plugin = re.fullmatch("plugin_[0-9a-f]{16}", subject.__module__ or "")
        in_library = is_library_module(subject.__module__)
        yield f"{subject.__module__ if from_plugin or in_library else ''}.{subject.__qualname__}".encode()
        if not in_library and id(subject) not in seen:
            seen.add(id(subject))
            if isinstance(subject, FunctionType) and not from_plugin:
                yield _get_source(subject)
            for dependency in _get_dependencies(subject):
                yield from _iter_hash_inputs(dependency, seen)
    else:
        yield serialise_constant(subject)


def _get_source(function: FunctionType) -> bytes:
    try:
        return inspect.getsource(function).encode()
    except OSError:  # defined in an interactive interpreter
        return marshal.dumps(function.__code__)


def _get_dependencies(subject: type | FunctionType) -> list[object]:
    if isinstance(subject, type):
        return [*get_static_methods(subject).values(), *subject.__bases__]
    names = _get_referenced_names(subject.__code__)
    values = list_free_values(subject, names)
    attributes = [item for module in filter(is_user_module, values) for item in list_module_attributes(module, names)]
    return [*values, *attributes, *(subject.__defaults__ or ())]


def _get_referenced_names(code: CodeType) -> list[str]:
    nested_names = [
        name
        for constant in code.co_consts
        if isinstance(constant, CodeType)
        for name in _get_referenced_names(constant)
    ]
    return [*code.co_names, *nested_names]
