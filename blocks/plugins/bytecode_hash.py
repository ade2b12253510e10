"""A hash of everything that Numba compiles into a user's function, computed from the objects in memory.

It does not depend on file paths, line numbers or comments. It does depend on the version of Python.
"""

import dis
import hashlib
from enum import Enum, EnumType
from functools import cache
from types import CodeType, FunctionType, ModuleType
from weakref import WeakKeyDictionary

import numpy as np

from blocks.errors import InputError
from blocks.plugins.introspection import (
    get_static_methods,
    is_library_module,
    is_user_module,
    list_free_values,
    list_module_attributes,
    serialise_constant,
    unwrap_dispatcher,
)

_frozen_hashes: WeakKeyDictionary[FunctionType, str] = WeakKeyDictionary()


def hash_bytecode(subject: object) -> str:
    """Hash the bytecode of `subject`, the functions that it calls, and the current values of the globals they read."""
    return _hash_value(subject, {})


def freeze_bytecode(subject: object) -> str:
    """Return `hash_bytecode(subject)` as a key for compiled code. Raises InputError if it differs from an earlier call.

    Numba compiles each function once per process, with the values that its globals have then. A later kernel would
    link that code, and be cached under a key that describes other values.
    """
    hashes: dict[object, str] = {}
    subject_hash = _hash_value(subject, hashes)
    for function, current_hash in hashes.items():
        if isinstance(function, FunctionType) and _frozen_hashes.setdefault(function, current_hash) != current_hash:
            raise InputError(
                f"{function.__code__.co_filename}, line {function.__code__.co_firstlineno}: a global or function that "
                f"{function.__qualname__} uses has changed since it was compiled. Define {function.__qualname__} and "
                "its callers again, or pass the value as a block's Parameter or in a domain's data"
            )
    return subject_hash


def _hash_value(value: object, hashes: dict[object, str]) -> str:
    """Hash `value`, and add each user function and class that it refers to, with its hash, to `hashes`."""
    value = unwrap_dispatcher(value)
    if isinstance(value, type | FunctionType):
        if is_library_module(value.__module__):
            return f"{value.__module__}.{value.__qualname__}"
        if value not in hashes:
            hashes[value] = value.__qualname__  # the placeholder for recursive references
            parts = _list_class_parts(value) if isinstance(value, type) else _list_function_parts(value)
            hashes[value] = _hash_value(tuple(parts), hashes)
        return hashes[value]
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, tuple):
        content = repr([getattr(value, "_fields", ()), *(_hash_value(item, hashes) for item in value)]).encode()
    elif isinstance(value, np.ndarray | np.generic):
        content = f"{value.dtype}{value.shape}".encode() + value.tobytes()
    elif isinstance(value, Enum):
        content = serialise_constant((value.name, value.value))
    elif callable(value) and hasattr(value, "__wrapped__"):  # such as the result of numba.vectorize
        return _hash_value(value.__wrapped__, hashes)
    else:
        content = serialise_constant(value)
    return hashlib.sha256(content).hexdigest()


def _list_class_parts(cls: type) -> list[object]:
    if isinstance(cls, EnumType):
        return list(cls.__members__.items())
    if issubclass(cls, tuple):
        return [getattr(cls, "_fields", ()), *getattr(cls, "_field_defaults", {}).values()]
    return [*get_static_methods(cls).items(), *cls.__bases__]


def _list_function_parts(function: FunctionType) -> list[object]:
    code_hash, global_names, attribute_names = _analyse_code(function.__code__)
    values = list_free_values(function, global_names)
    modules = set()
    for value in values:  # the list grows, so that `package.module.name` is reached
        if is_user_module(value) and value not in modules:
            modules.add(value)
            values.extend(list_module_attributes(value, attribute_names))
    return [code_hash, *values, function.__defaults__, *(function.__kwdefaults__ or {}).items()]


@cache
def _analyse_code(code: CodeType) -> tuple[str, list[str], list[str]]:
    """Return the hash of `code` and its nested functions, and the names of the globals and attributes they load."""
    operations: list[object] = [code.co_varnames, code.co_argcount, code.co_exceptiontable]
    global_names, attribute_names = [], []
    for instruction in dis.get_instructions(code):
        argument = instruction.argval
        if isinstance(argument, CodeType):
            argument, nested_globals, nested_attributes = _analyse_code(argument)
            global_names += nested_globals
            attribute_names += nested_attributes
        elif isinstance(argument, frozenset):  # its order varies between processes
            argument = sorted(map(repr, argument))
        elif instruction.opname == "LOAD_GLOBAL":
            global_names.append(argument)
        elif instruction.opname == "LOAD_ATTR":
            attribute_names.append(argument)
        operations.append((instruction.opname, argument))
    code_hash = hashlib.sha256(repr(operations).encode()).hexdigest()
    return code_hash, list(dict.fromkeys(global_names)), list(dict.fromkeys(attribute_names))
