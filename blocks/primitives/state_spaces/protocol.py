"""The interface through which compiled agents access a domain."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from blocks.domains.base import Domain
from blocks.jit.masked_values import Values
from blocks.jit.memory import Pointer
from blocks.primitives.kernel_functions import KernelFunctions
from blocks.primitives.kernel_records import AgentRecord
from blocks.primitives.state_table import StateTable

type EdgeStep = tuple[int, int, float, int]
"""The advanced cursor, and an edge's other slot, cost and move."""


class Candidates(NamedTuple):
    """The states that an agent can choose from."""

    c: Values
    h: Values
    h0: Values
    straight: Values
    """The cosine of the angle to the last move, on a one-step agent's first visit to a grid cell; otherwise 0."""
    direction: Values
    """The direction of the move, for the neighbours of a grid cell; otherwise 0."""


class Surroundings(NamedTuple):
    """What formulas can sense around a grid cell. In any other domain every field is 0."""

    x: float
    """Relative to the goal, like `y`."""
    y: float
    last_direction: int
    """Of the move into the cell, or `NO_DIRECTION`."""
    wall_bits: int
    """A bit for each direction in which no move is legal."""
    visited_bits: int


class StateSpace[Agent: AgentRecord](Protocol):
    """One agent's view of its domain. A *slot* is a state's index in the per-state tables.

    Slots may change between steps, so a table that outlives a step must store states, not slots.
    """

    @property
    def agent(self) -> Agent: ...
    @property
    def state_table(self) -> StateTable: ...
    @property
    def functions(self) -> KernelFunctions: ...

    def reset_for_run(self, keep_learned_values: bool) -> None:
        """Initialise the fields and buffers of the state space itself."""

    def check_capacity(self) -> bool:
        """Return whether `edge_capacity` more states fit. If not, set `outcome.end`; the step must then return."""

    def set_state(self, state: int) -> None:
        """Put the agent in `state`, at no cost."""

    def get_current_slot(self) -> int:
        """Return the slot of the agent's state, inserting the state if it has none."""

    def get_slot_state(self, slot: int) -> int: ...

    def estimate_move_count(self, slot: int) -> float:
        """Return the number of moves from `slot` to the goal on an empty grid, or h0 in any other domain."""

    def is_at_goal(self) -> bool: ...
    def is_goal(self, slot: int) -> bool: ...
    def compute_current_h0(self) -> float: ...
    def compute_state_h0(self, state: int) -> float: ...
    def compute_slot_h0(self, slot: int) -> float: ...

    def get_candidates(self) -> Candidates:
        """Return the successors of the agent's state that have not been removed."""

    def get_surroundings(self) -> Surroundings:
        """Describe the agent's state."""

    def is_expendable(self, candidates: Values) -> bool:
        """Return whether the agent's state can be removed without disconnecting `candidates`."""

    def apply_move(self, candidate_index: int) -> None:
        """Move to an element of the last result of `get_candidates`."""

    def prefetch_ahead(self, candidate_index: int) -> None:
        """Prefetch the table entries that the agent reads if it repeats the move that it has just made."""

    def is_move_legal(self, move: int) -> bool:
        """Return whether the true terrain allows `move`, which an edge from the agent's state gave."""

    def apply_path_move(self, move: int) -> None:
        """Make `move`, which an edge from the agent's state gave."""

    # The remaining methods need `AgentKind.expands_states`.

    def sense_neighbours(self) -> int:
        """In unknown terrain, remove the edges that the obstacles adjacent to the agent block.

        Return a bit mask of the directions of the new obstacles. Each removed edge starts at or next to one of them.
        """

    def get_adjacent_slot(self, slot: int, direction: int) -> int:
        """Return the neighbour of `slot` in `direction`, from 0 to 7. It is needed only in unknown terrain."""

    def get_slot_surroundings(self, slot: int, last_move: int) -> Surroundings:
        """Describe `slot`, which the edge `last_move` leads to. A negative `last_move` means the agent's last move."""

    def expand_slot(self, slot: int) -> bool:
        """Generate the outgoing edges of `slot`. Return False if `edge_capacity` is too small."""

    def release_edges(self, slot: int) -> None:
        """Discard the generated edges from and to `slot`."""

    def get_successor_cursor(self, slot: int, g: Pointer[float], base: float, weight: float) -> int:
        """Return a cursor over at least the edges with `base + weight·c < g[successor]`. An exhausted cursor is 0."""

    def get_next_successor(self, slot: int, cursor: int) -> EdgeStep: ...

    def get_predecessor_cursor(self, slot: int, g: Pointer[float], base: float, weight: float) -> int:
        """Like `get_successor_cursor`, for the generated edges that end at `slot`."""

    def get_next_predecessor(self, slot: int, cursor: int) -> EdgeStep: ...

    def get_settled_successors(self, slot: int, g: Pointer[float]) -> tuple[Values, Values]:
        """Return the c and h of the successors that have not been removed and whose `g` is minus infinity."""


@dataclass(frozen=True, eq=False)
class StateSpaceKind:
    """What the runtime needs to build, allocate and configure one implementation of `StateSpace`."""

    build: Callable[..., StateSpace[AgentRecord]]
    """An `inline_in_ir` function of the agent record, the `KernelFunctions` and the domain's `data`."""
    record: type[AgentRecord]
    encode_domain: Callable[[Domain], Mapping[str, object]]
    """Returns the fields of `record.domain` that `DomainRecord` lacks. An array stands for its address."""
    is_hashed: bool
    """Slots are assigned by a hash table, `keys`. Otherwise a slot equals its state, which is below `Domain.size`."""
    calls_domain_methods: bool
    """The domain's methods are compiled in and read its `data`, so a batch can hold only one domain."""
    get_padding: Callable[[Domain], int] = lambda domain: 0
    """Returns the number of bytes that may be accessed beyond each end of a table."""
