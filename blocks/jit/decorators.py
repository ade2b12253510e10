"""Decorators that compile functions and methods with Numba."""

import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Protocol

import numpy as np
from numba import types
from numba.extending import register_jitable

from blocks.jit.cache import open_kernel_cache
from blocks.jit.memory import convert_argument
from blocks.jit.numba_internals import (
    INLINE_OPTIONS,
    JIT_DISABLED,
    OUT_OF_LINE_OPTIONS,
    create_dispatcher,
    register_method,
)

_methods_by_name: dict[str, dict[type, Callable[..., object]]] = {}


class Kernel[**Parameters, Result](Protocol):
    """A function that is compiled on its first call, or by `compile`."""

    def __call__(self, *arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result: ...

    def compile(self, signature: tuple[types.Type, ...]) -> Callable[Parameters, Result]:
        """Return the entry point for the argument types in `signature`. It does not check its arguments."""


class _InterpretedKernel[**Parameters, Result]:
    """A kernel that runs as Python code, under `NUMBA_DISABLE_JIT=1`."""

    def __init__(self, function: Callable[Parameters, Result]) -> None:
        self._function: Callable[..., Result] = function

    def __call__(self, *arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        with np.errstate(all="ignore"):  # compiled arithmetic overflows silently
            return self._function(*map(convert_argument, arguments), **keywords)

    def compile(self, signature: tuple[types.Type, ...]) -> Callable[Parameters, Result]:
        return self


def inline[Function: Callable[..., object]](function: Function) -> Function:
    """Let blocks and domains call `function`, which is compiled into each caller.

    Args:
        function: A function that Numba can compile and that allocates no memory. Unless it is part of `blocks`, its
            array accesses are bounds-checked.

    Returns:
        `function` itself, which Python code can still call.
    """
    is_user_code = not (function.__module__ or "").startswith("blocks.")
    return register_jitable(boundscheck=is_user_code, **INLINE_OPTIONS)(function)


def out_of_line[Function: Callable[..., object]](function: Function) -> Function:
    """Like `inline`, for a large function with several callers, which then share one copy of its code."""
    return register_jitable(boundscheck=False, **OUT_OF_LINE_OPTIONS)(function)


def inline_in_ir[Function: Callable[..., object]](function: Function) -> Function:
    """Like `inline`, for a function that returns a record inside a tuple. An ordinary call would copy the record."""
    return register_jitable(inline="always", **INLINE_OPTIONS)(function)


def jit_methods[Class: type](tuple_class: Class) -> Class:
    """Let kernels call the public methods of a NamedTuple. Methods of the same name need the same parameter names."""
    for name, method in inspect.getmembers(tuple_class):
        if isinstance(method, FunctionType) and not name.startswith("_"):
            if name not in _methods_by_name:
                register_method(method, name, _methods_by_name.setdefault(name, {}))
            _methods_by_name[name][tuple_class] = method
    return tuple_class


def jit_kernel[**Parameters, Result](
    function: Callable[Parameters, Result],
    *,
    salt: str = "",
    allocates: bool = True,
    unrolls: bool = True,
    description: str = "",
) -> Kernel[Parameters, Result]:
    """Compile `function` on first use to code that releases the GIL, and cache the code on disk.

    Args:
        function: The entry point from Python.
        salt: A part of the cache key. It must distinguish the closures that one factory creates.
        allocates: Whether `function` creates arrays or containers, which requires reference counting.
        unrolls: Whether to unroll and vectorise loops whose length is not a constant.
        description: Names the kernel in the log record of a compilation. The default is the function's name.
    """
    if JIT_DISABLED:
        return _InterpretedKernel(function)
    dispatcher = create_dispatcher(function, allocates, unrolls)
    compile_uncached = dispatcher.compile

    def compile_cached(signature: tuple[types.Type, ...]) -> Callable[Parameters, Result]:
        with open_kernel_cache(dispatcher, function, salt, description or function.__name__):
            return compile_uncached(signature)

    dispatcher.compile = compile_cached
    return dispatcher
