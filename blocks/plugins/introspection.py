"""Finds the values that user code refers to. Stored hashes depend on the results, including their order."""

import pickle
import sys
from collections.abc import Iterable
from types import FunctionType, ModuleType
from typing import TypeGuard

# The key of the compile cache covers these packages through their versions or their source text.
_LIBRARIES = {"blocks", "numba", "numpy", "scipy", *sys.stdlib_module_names}


def is_library_module(name: str | None) -> bool:
    return (name or "").partition(".")[0] in _LIBRARIES


def is_user_module(value: object) -> TypeGuard[ModuleType]:
    return isinstance(value, ModuleType) and not is_library_module(value.__name__)


def unwrap_dispatcher(value: object) -> object:
    """Return the Python function of a `numba.njit` dispatcher, or any other `value` unchanged."""
    return getattr(value, "py_func", value)


def list_free_values(function: FunctionType, global_names: Iterable[str]) -> list[object]:
    """Return the values of those `global_names` that the module of `function` defines, and then its closure."""
    # Unlike Numba's dictionary lookup, `eval` resolves a lazy import.
    values = [eval(name, function.__globals__) for name in global_names if name in function.__globals__]
    return values + [cell.cell_contents for cell in function.__closure__ or ()]


def list_module_attributes(module: ModuleType, names: Iterable[str]) -> list[object]:
    """Return the values of those `names` that `module` defines."""
    return [getattr(module, name) for name in names if name in vars(module)]


def get_static_methods(cls: type) -> dict[str, object]:
    """Return the functions of the static methods that `cls` itself defines, by name."""
    return {name: member.__func__ for name, member in vars(cls).items() if isinstance(member, staticmethod)}


def serialise_constant(value: object) -> bytes:
    try:
        return pickle.dumps(value, protocol=5)
    except pickle.PicklingError, TypeError, AttributeError:  # Numba cannot use such a value as a constant either
        return type(value).__name__.encode()
