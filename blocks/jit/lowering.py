"""Registers LLVM implementations of Python functions.

A *primitive* is a Python function whose body runs only when the JIT is disabled. In compiled code, a call is replaced
by the LLVM IR of the first of its *typers* that accepts the argument types.
"""

import inspect
from collections.abc import Callable, Sequence

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin

from blocks.jit.numba_internals import CallSignature, Context, register_signature_resolver

F64, I1, I8, I32, I64 = ir.DoubleType(), ir.IntType(1), ir.IntType(8), ir.IntType(32), ir.IntType(64)

type Arguments = Sequence[ir.Value]
type Emitter = Callable[[Context, ir.IRBuilder, Arguments], ir.Value | None]
"""Emits LLVM IR for a call, whose arguments have been cast to the types in the signature."""
type Lowering = tuple[CallSignature, Emitter] | None
type Typer = Callable[..., Lowering]
"""Takes the argument types. Returns a signature and its emitter, or None if it does not apply to those types."""


def implement(*functions: Callable[..., object]) -> Callable[[Typer], Typer]:
    """Register a typer for each of `functions`. A function may have several, for disjoint argument types."""

    def register_typer(typer: Typer) -> Typer:
        for function in functions:
            _register_typer(function, typer)
        return typer

    return register_typer


def are_scalars(*argument_types: types.Type) -> bool:
    return all(isinstance(argument_type, types.Number | types.Boolean) for argument_type in argument_types)


def _register_typer(function: Callable[..., object], typer: Typer) -> None:
    parameters = inspect.signature(typer).parameters.values()
    is_variadic = any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters)
    registered_types = set()

    def resolve_signature(argument_types: tuple[types.Type, ...]) -> CallSignature | None:
        lowering = typer(*argument_types) if is_variadic or len(argument_types) == len(parameters) else None
        if lowering is None:
            return None
        signature, emit = lowering
        if signature.args not in registered_types:
            registered_types.add(signature.args)
            lower_builtin(function, *signature.args)(lambda context, builder, _, values: emit(context, builder, values))
        return signature

    register_signature_resolver(function, resolve_signature)
