"""The declaration of a block's variables and hooks."""

import keyword
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from blocks.errors import InputError

HOOK_NAMES = ("on_expansion", "on_update", "on_episode_end", "on_move")
_VARIABLE_TYPES = (bool, int, float)


@dataclass(frozen=True, eq=False, kw_only=True)
class BlockState:
    """The variables and hooks of a block. Pass it to the block's decorator, before any keyword.

    Every variable starts at zero in each run. A hook takes a `SearchContext`, the argument named below, and then the
    block's parameters.

    Attributes:
        per_state: The name and type (`bool`, `int` or `float`) of each field of `search.get_entry(state)`.
        per_run: The name and type of each field of `search.run`.
        keeps_entries: Keep the per-state entries between repeated runs, like the learned h values.
        on_expansion: Called with each expanded state in order, once the search has ended and before h is updated.
        on_update: Called with each state after a learning rule has updated its h.
        on_episode_end: Called with the target after all updates. It returns that target, or another generated state.
        on_move: Called after each move, with the state that the agent has left.
        requires: The allowed values of other parameters, such as `{"commit": ("path",)}`.
        needs_reversible_moves: Reject a domain that is not `reversible`.
        needs_known_terrain: Reject unknown terrain.

    Raises:
        InputError: A variable has an invalid name or type, or a hook is not a function.
    """

    per_state: Mapping[str, type] = field(default_factory=dict)
    per_run: Mapping[str, type] = field(default_factory=dict)
    keeps_entries: bool = False
    on_expansion: Callable[..., None] | None = None
    on_update: Callable[..., None] | None = None
    on_episode_end: Callable[..., int] | None = None
    on_move: Callable[..., None] | None = None
    requires: Mapping[str, tuple[object, ...]] = field(default_factory=dict)
    needs_reversible_moves: bool = False
    needs_known_terrain: bool = False

    def __post_init__(self) -> None:
        for name, variable_type in [*self.per_state.items(), *self.per_run.items()]:
            if not (isinstance(name, str) and name.isidentifier()) or keyword.iskeyword(name) or name[0] == "_":
                raise InputError(f"a variable's name must be an identifier that starts with a letter, got {name!r}")
            if variable_type not in _VARIABLE_TYPES:
                raise InputError(f"the type of the variable {name} must be bool, int or float, got {variable_type!r}")
        for name, hook in self.hooks.items():
            if not hasattr(hook, "__code__"):
                raise InputError(f"{name} must be a function, got {hook!r}")

    @property
    def hooks(self) -> dict[str, Callable[..., object]]:
        """The hooks that are set, by name."""
        return {name: getattr(self, name) for name in HOOK_NAMES if getattr(self, name) is not None}

    def describe_layout(self) -> str:
        """Return the part of the block's fingerprint that covers everything here but the code of the hooks."""
        variables = [[(name, kind.__name__) for name, kind in each.items()] for each in (self.per_state, self.per_run)]
        return repr([variables, self.keeps_entries, list(self.hooks)])
