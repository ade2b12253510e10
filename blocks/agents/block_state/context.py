"""The interface through which a block with a `BlockState` reads the search."""

import math
from typing import NamedTuple

import numpy as np

from blocks.agents.lookahead.records import NODE, LookaheadRecord
from blocks.jit.decorators import inline, jit_methods
from blocks.jit.intrinsics import as_pointer
from blocks.jit.memory import Pointer, Record
from blocks.jit.simd import maximum
from blocks.primitives.state_spaces.protocol import StateSpace
from blocks.primitives.state_table import EXPANDED, TOUCHED

_ABOVE_REMOVED_H = -1e-305  # greater than the h of every removed state, and less than that of any other


@jit_methods
class SearchContext(NamedTuple):
    """The first argument of a block with a `BlockState`, and of its hooks.

    A `state` is a handle that is valid only during one call. To refer to a state later, store its `get_id`.
    """

    state_space: StateSpace[LookaheadRecord]
    run: Record
    """The block's per-run variables."""
    entries: Pointer[Record]
    stack: Pointer[int]
    stack_header: Record

    def get_entry(self, state: int) -> Record:
        """Return the block's variables for `state`."""
        _check_state(self.state_space, state)
        return self.entries[state]

    def get_current_state(self) -> int:
        """Return the agent's state."""
        return self.state_space.get_current_slot()

    def get_id(self, state: int) -> int:
        """Return the domain's number for `state`, which never changes."""
        _check_state(self.state_space, state)
        return self.state_space.get_slot_state(state)

    def get_h(self, state: int) -> float:
        """Return the current h of `state`."""
        _check_state(self.state_space, state)
        h = self.state_space.state_table.h[state]
        return abs(h) if h != 0 else maximum(self.state_space.compute_slot_h0(state), 0.0)

    def get_h0(self, state: int) -> float:
        """Return the initial h of `state`."""
        _check_state(self.state_space, state)
        return self.state_space.compute_slot_h0(state)

    def get_total_increase(self) -> float:
        """Return the sum of all increases of h in this run."""
        return self.state_space.agent.outcome.increase

    def estimate_moves(self, state: int) -> float:
        """Return the number of moves from `state` to the goal on an empty grid. In other domains, return h0."""
        _check_state(self.state_space, state)
        return self.state_space.estimate_move_count(state)

    def get_g(self, state: int) -> float:
        """Return the cost from the agent to a generated `state`. It is valid until the first update of h."""
        _check_state(self.state_space, state)
        return as_pointer(self.state_space.agent.g, np.float64)[state]

    def get_parent(self, state: int) -> int:
        """Return the state before a generated `state` on its path from the agent, or -1 for the agent's state."""
        _check_state(self.state_space, state)
        agent = self.state_space.agent
        if self.state_space.functions.has_plugins and not (self.was_expanded(state) or is_generated(agent, state)):
            raise IndexError("the state passed to search.get_parent must be one that this episode generated")
        return -1 if state == as_pointer(agent.expanded, np.int32)[0] else as_pointer(agent.nodes, NODE)[state].parent

    def was_expanded(self, state: int) -> bool:
        """Return whether this episode expanded `state`."""
        _check_state(self.state_space, state)
        return self.state_space.state_table.flags[state] & EXPANDED != 0

    def count_expanded(self) -> int:
        """Return the number of states that this episode expanded."""
        return self.state_space.agent.expanded_count

    def get_expanded(self, index: int) -> int:
        """Return the expanded state at `index` in expansion order."""
        if self.state_space.functions.has_plugins and not 0 <= index < self.count_expanded():
            raise IndexError("the index of search.get_expanded must be from 0 to search.count_expanded() - 1")
        return as_pointer(self.state_space.agent.expanded, np.int32)[index]

    def get_cursor(self, state: int) -> int:
        """Return a cursor over the successors of an expanded `state`. An exhausted cursor is 0."""
        state_space = self.state_space
        if state_space.functions.has_plugins and not self.was_expanded(state):
            raise IndexError("the state passed to search.get_cursor must be one that this episode expanded")
        cursor = state_space.get_successor_cursor(state, state_space.state_table.h, _ABOVE_REMOVED_H, 0.0)
        return _skip_removed_successors(state_space, state, cursor)

    def get_successor(self, state: int, cursor: int) -> tuple[int, int, float]:
        """Return the advanced `cursor`, a successor of `state`, and the cost of the move to it."""
        state_space = self.state_space
        if state_space.functions.has_plugins and not (
            self.was_expanded(state) and 0 < cursor <= max(255, state_space.agent.edge_count)
        ):
            raise IndexError("search.get_successor needs an expanded state and a cursor that is not exhausted")
        cursor, successor, cost, _ = state_space.get_next_successor(state, cursor)
        return _skip_removed_successors(state_space, state, cursor), successor, cost

    def get_stack_size(self) -> int:
        """Return the number of integers on the block's stack, which is empty at the start of a run."""
        return self.stack_header.size

    def push_integer(self, value: int) -> None:
        """Push `value` on the stack, which grows by at most `MAX_PUSHES_PER_MOVE` in each move."""
        if self.stack_header.size >= self.stack_header.limit:
            raise IndexError("search.push_integer was called more than 16 times in one move")
        self.stack[self.stack_header.size] = value
        self.stack_header.size += 1

    def pop_integer(self) -> int:
        """Remove and return the last integer that was pushed."""
        if not self.stack_header.size:
            raise IndexError("search.pop_integer needs a stack that is not empty")
        self.stack_header.size -= 1
        return self.stack[self.stack_header.size]


@inline
def is_generated(agent: LookaheadRecord, slot: int) -> bool:
    """Return whether the current episode generated `slot`, provided that it has not been removed."""
    return as_pointer(agent.g, np.float64)[slot] != math.inf


@inline
def _check_state(state_space: StateSpace[LookaheadRecord], slot: int) -> None:
    # Only touched slots are reset, so a write to any other would affect later jobs.
    if state_space.functions.has_plugins and not (
        0 <= slot < state_space.agent.slot_count and state_space.state_table.flags[slot] & TOUCHED
    ):
        raise IndexError("a state passed to a method of search must be one that the agent has generated")


@inline
def _skip_removed_successors(state_space: StateSpace[LookaheadRecord], slot: int, cursor: int) -> int:
    while cursor and state_space.agent.settings.expendable:
        next_cursor, successor, _, _ = state_space.get_next_successor(slot, cursor)
        if state_space.state_table.h[successor] >= 0:
            break
        cursor = next_cursor
    return cursor
