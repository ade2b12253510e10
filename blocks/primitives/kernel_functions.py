"""The compile-time constants of a kernel."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from blocks.domains.base import Floats, States
from blocks.jit.intrinsics import return_last
from blocks.jit.masked_values import Values
from blocks.jit.memory import Pointer
from blocks.primitives.kernel_records import BlockSettings

type DomainData = tuple[object, ...]


class Hooks(Protocol):
    """The calls through which formulas take effect. `blocks.primitives.formulas.hooks` implements them."""

    @property
    def record_expansion(self) -> Callable[..., None]: ...
    @property
    def record_slot_expansion(self) -> Callable[..., None]: ...
    @property
    def score_neighbours(self) -> Callable[..., Values]: ...
    @property
    def score_frontier(self) -> Callable[..., Values]: ...
    @property
    def compute_priority(self) -> Callable[..., float]: ...
    @property
    def adjust_backup(self) -> Callable[..., float]: ...


class Events(NamedTuple):
    """The calls through which blocks with a `BlockState` take effect. `agents.block_state.binding` builds them.

    Each takes the state space first, and last the result that applies without such blocks. The default is a primitive
    that returns this argument, so it costs neither compile time nor run time.
    """

    get_expansion_limit: Callable[..., int] = return_last
    is_pruned: Callable[..., bool] = return_last
    compute_priority: Callable[..., float] = return_last
    on_search_end: Callable[..., object] = return_last
    """Takes the `LocalSearchSpace`. It calls `on_expansion`, and `select_target` must follow it."""
    on_expansion: Callable[..., object] = return_last
    on_update: Callable[..., object] = return_last
    select_target: Callable[..., int] = return_last
    """Calls `on_episode_end`."""
    on_episode_end: Callable[..., int] = return_last
    on_move: Callable[..., object] = return_last
    reserve_stacks: Callable[..., int] = return_last
    """Returns the `edge_capacity` that the blocks' stacks need for one step."""


class KernelFunctions(NamedTuple):
    """The functions and options that a kernel is composed from. A block's last argument is its `BlockSettings`."""

    lop: Callable[[Values, BlockSettings], float]
    choice: Callable[..., float]
    heuristic: Callable[..., float]
    lookahead: Callable[[float, float, int, BlockSettings], float]
    learning: Callable[..., None]
    agent: Callable[..., int]
    choose_candidate: Callable[..., int]
    """Takes the state space, its candidates and `settings.choice`, and returns the index of the move."""
    hooks: Hooks
    events: Events
    successors: Callable[[DomainData, int, States, Floats], int]
    h0: Callable[[DomainData, int, int], float]
    is_goal: Callable[[DomainData, int, int], bool]
    build_values: Callable[[Pointer[float], int, int], Values]
    # The next four come from the `AgentKind`.
    start_run: Callable[..., None]
    learns: bool
    keeps_tables: bool
    expands_states: bool
    reset_declared_state: Callable[..., None]
    omits_flags: bool
    has_formulas: bool
    has_plugins: bool
    """Enables the checks of blocks' arguments and results."""
    has_user_domain: bool
    """Enables the checks of the domain's successors."""
