"""The registry of blocks. Built-in blocks and plugins register through the same decorators."""

import hashlib
import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, overload

from blocks.configuration.block_state import BlockState
from blocks.configuration.formulas.features import list_features
from blocks.configuration.parameter import Parameter
from blocks.errors import InputError, format_suggestion
from blocks.plugins.bytecode_hash import freeze_bytecode, hash_bytecode
from blocks.plugins.source_hash import hash_source

# No digit may follow an underscore, because that is the notation for the beam, as in min_0.5.
IDENTIFIER_PATTERN = r"[a-z][a-z0-9]*(?:_[a-z][a-z0-9]*)*"
RESERVED_NAMES = ("a", "da", "e", "bridge", "none", "learning")
LOOKAHEAD_ARGUMENTS = ("n", "ties", "commit", "time")
STATEFUL_KINDS = ("budget", "pruning", "backtracking")
"""The kinds of block that always have a `BlockState`, and whose parameter is "none" by default."""
_STANDARD_ARGUMENT_COUNTS = {"choice": 4, "lookahead": 3}  # of the kinds of block that may take features


@dataclass(frozen=True, eq=False)
class Block:
    """A registered function, with its kind, its name in the notation and its parameters."""

    kind: str
    name: str
    function: Callable[..., Any]
    """The uncompiled function. Its last arguments are `parameters`, in order."""
    parameters: Mapping[str, Parameter]
    """Keyed by argument name. `Parameter.name` is `block.argument`."""
    doc: str
    features: tuple[str, ...] = ()
    """The formula features that `function` takes between its standard arguments and its parameters."""
    state: BlockState | None = None
    hooks: tuple[Callable[..., Any], ...] = ()
    """The other user functions that determine the block's results."""
    layout: str = ""
    """Describes the block's tables and variables."""

    @property
    def parameter_types(self) -> list[type]:
        """The types in which `function` receives its parameters. A choice is its index."""
        return [int if item.choices else type(item.default) for item in self.parameters.values()]

    @property
    def built_in(self) -> bool:
        return self.function.__module__.startswith("blocks.")

    @property
    def source_hash(self) -> str:
        """The block's part of `Algorithm.fingerprint`. Empty for a built-in block."""
        if self.built_in:
            return ""
        if not self.layout:
            return hash_source(self.function)
        parts = [self.layout, *map(hash_source, (self.function, *self.hooks))]
        return hashlib.sha256("\0".join(parts).encode()).hexdigest()

    @property
    def bytecode_hash(self) -> str:
        """A hash of the function, and of the defaults and choices that determine the meaning of an algorithm's text."""
        return hash_bytecode(
            (
                self.function,
                *self.hooks,
                *((parameter.default, parameter.choices) for parameter in self.parameters.values()),
            )
        )

    def compute_code_hash(self) -> str:
        """Return the cache key of the compiled code. Raises InputError if the code changed since an earlier call."""
        for function in (self.function, *self.hooks):
            freeze_bytecode(function)
        return f"{self.kind} {self.source_hash} {self.bytecode_hash}"


BLOCKS: dict[str, dict[str, Block]] = {
    kind: {} for kind in ("agent", "lookahead", "learning", "lop", "choice", "heuristic", *STATEFUL_KINDS)
}


def find_block(name: str) -> Block | None:
    """Return the block of any kind that is called `name`, or None."""
    return next((blocks[name] for blocks in BLOCKS.values() if name in blocks), None)


class BlockDecorator:
    """Registers a function as a block: `@lop`, or `@lop(name="mix", fraction=Parameter(0.5, low=0, high=1))`."""

    def __init__(self, kind: str) -> None:
        self.kind = kind

    @overload
    def __call__[Function: Callable[..., Any]](self, function: Function, /) -> Function: ...
    @overload
    def __call__[Function: Callable[..., Any]](
        self, state: BlockState | None = None, /, *, name: str = "", **parameters: Parameter
    ) -> Callable[[Function], Function]: ...
    def __call__(
        self, subject: Callable[..., Any] | BlockState | None = None, /, *, name: str = "", **parameters: Parameter
    ) -> Any:
        """Register a function, replacing any plugin block of the same name.

        Args:
            subject: The block's function, when the decorator is used without arguments, or its `BlockState`.
            name: The name in the notation. The default is the function's name.
            **parameters: The declarations of the function's last arguments, in order.

        Returns:
            The function unchanged, or a decorator if `subject` is not a function.

        Raises:
            InputError: The name is reserved or is not a valid identifier, or a declaration is invalid.
        """
        state = subject if isinstance(subject, BlockState) else BlockState() if self.kind in STATEFUL_KINDS else None

        def register_function[Function: Callable[..., Any]](function: Function) -> Function:
            _register_block(self.kind, name or function.__name__, function, parameters, state)
            return function

        return register_function(subject) if callable(subject) else register_function


agent = BlockDecorator("agent")
lookahead = BlockDecorator("lookahead")
learning = BlockDecorator("learning")
lop = BlockDecorator("lop")
choice = BlockDecorator("choice")
heuristic = BlockDecorator("heuristic")
budget = BlockDecorator("budget")
pruning = BlockDecorator("pruning")
backtracking = BlockDecorator("backtracking")


def _register_block(
    kind: str, name: str, function: Callable[..., Any], declarations: dict[str, Parameter], state: BlockState | None
) -> None:
    _validate_identifier(name)
    existing_block = find_block(name)
    if name in RESERVED_NAMES or (existing_block and existing_block.built_in):
        raise InputError(f"the name {name!r} is built in; give the {kind} another name")
    parameters = {
        argument: _qualify_parameter(parameter, name, argument) for argument, parameter in declarations.items()
    }
    if declarations and list(inspect.signature(function).parameters)[-len(declarations) :] != list(declarations):
        raise InputError(f"the last arguments of {name} must be its parameters, in order: {', '.join(declarations)}")
    if kind == "lookahead" and declarations.keys() & LOOKAHEAD_ARGUMENTS:
        raise InputError(
            f"{name} must not declare the parameters common to all lookaheads: {', '.join(LOOKAHEAD_ARGUMENTS)}"
        )
    if state and kind == "agent":
        raise InputError(f"the agent {name} cannot have a BlockState; use its arguments agent_state and memory")
    # A stateful choice has one more standard argument, and a stateful lookahead reads its context instead of features.
    features = (
        () if state and kind == "lookahead" else _list_feature_arguments(kind, function, len(declarations), state)
    )
    hooks, layout = (tuple(state.hooks.values()), state.describe_layout()) if state else ((), "")
    if existing_block:
        del BLOCKS[existing_block.kind][name]
    BLOCKS[kind][name] = Block(
        kind, name, function, parameters, inspect.getdoc(function) or "", features, state, hooks, layout
    )


def _list_feature_arguments(
    kind: str, function: Callable[..., Any], parameter_count: int, state: BlockState | None
) -> tuple[str, ...]:
    if kind not in _STANDARD_ARGUMENT_COUNTS:
        return ()
    arguments = list(inspect.signature(function).parameters.values())
    extra_arguments = arguments[_STANDARD_ARGUMENT_COUNTS[kind] + bool(state) : len(arguments) - parameter_count]
    names = tuple(argument.name for argument in extra_arguments if argument.default is argument.empty)
    known_names = [name for name in list_features("choice") if name != "base"]
    for name in names:
        if name not in known_names:
            suggestion = format_suggestion(name, known_names)
            raise InputError(f"the argument {name!r} of {function.__name__} is no parameter or feature; {suggestion}")
    return names


def _qualify_parameter(parameter: Parameter, block: str, argument: str) -> Parameter:
    name = f"{block}.{argument}"
    if not isinstance(parameter, Parameter) or parameter.kind not in (bool, int, float, str):
        raise InputError(f"{name} must be a Parameter whose default is a bool, int, float or str, got {parameter!r}")
    for identifier in (argument, *parameter.choices):
        _validate_identifier(identifier)
    qualified = replace(parameter, name=name, choices=tuple(parameter.choices))
    return replace(qualified, default=qualified.validate_value(qualified.default))


def _validate_identifier(identifier: str) -> None:
    if not re.fullmatch(IDENTIFIER_PATTERN, identifier):
        raise InputError(
            f"{identifier!r} cannot be written in the notation; use lower-case words, such as soft_min or top3"
        )
