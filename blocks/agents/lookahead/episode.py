"""The interface through which a learning rule reads an episode and updates h."""

import math
import sys
from typing import NamedTuple

from blocks.agents.lookahead.local_search_space import SLOT_BITS, SLOT_MASK, LocalSearchSpace
from blocks.jit.decorators import jit_methods
from blocks.jit.intrinsics import bitcast_to_int
from blocks.jit.simd import minimum
from blocks.jit.sorted_buffer import EMPTY
from blocks.jit.value_mapping import map_values
from blocks.primitives.backup import compute_backup, compute_weighted_f, select_beam
from blocks.primitives.kernel_records import EPSILON
from blocks.primitives.state_table import H_INCREASED

_MAX_FLOAT = sys.float_info.max
_SETTLED = -math.inf


@jit_methods
class Episode(NamedTuple):
    """The argument of a learning rule.

    A `state` is a handle that is valid only in this episode. In a plugin, passing one that was not expanded raises
    IndexError.
    """

    search: LocalSearchSpace
    target: int
    w: float
    wc: float

    def size(self) -> int:
        """Return the number of expanded states."""
        return self.search.agent.expanded_count

    def state(self, place: int) -> int:
        """Return the expanded state at index `place` in expansion order. Index 0 is the agent's state."""
        if self.search.state_space.functions.has_plugins and not 0 <= place < self.size():
            raise IndexError("the index of episode.state must be from 0 to episode.size() - 1")
        return self.search.expanded[place]

    def check_handle(self, state: int) -> None:
        search = self.search
        if search.state_space.functions.has_plugins and not (
            0 <= state < search.agent.slot_count and search.is_expanded(state)
        ):
            raise IndexError("a state passed to an episode must be one that the episode expanded")

    def g(self, state: int) -> float:
        """Return the cost from the agent to `state`. `begin_sweep` overwrites it."""
        self.check_handle(state)
        return self.search.g[state]

    def h(self, state: int) -> float:
        """Return the current h of `state`."""
        self.check_handle(state)
        return self.search.state_space.state_table.h[state]

    def value(self) -> float:
        """Return `w·lop_b(wc·g + h)` over the frontier. Call this before `begin_sweep`."""
        settings = self.search.agent.settings
        if self.target >= 0:  # the backup is the minimum g + h, which the target has
            return self.w * (self.search.g[self.target] + self.search.state_space.state_table.h[self.target])
        frontier, _ = self.search.get_frontier(False)
        return compute_backup(
            select_beam(frontier.c, frontier.h, settings), self.search.agent, self.search.state_space.functions
        )

    def raise_h(self, state: int, value: float) -> None:
        """Set the h of `state` to `value`, unless it is already greater."""
        self.check_handle(state)
        state_table = self.search.state_space.state_table
        state_table.flag_nan(value)
        increase = state_table.increase_h(state, state_table.h[state], value, False)
        state_table.flags[state] |= H_INCREASED * (increase > EPSILON)
        state_table.agent.run.cycle.is_episode_active |= increase > 0
        self.search.state_space.functions.events.on_update(self.search.state_space, state, 0)

    def begin_sweep(self) -> None:
        """Start the Dijkstra update: settle the frontier and enqueue its predecessors, storing their keys in `g`."""
        search = self.search
        for i in range(search.agent.generated_count):
            slot = search.generated[i]
            search.g[slot] = math.copysign(math.inf, search.is_expanded(slot) - 0.5)
        search.queue.clear()
        for index in range(self.size()):
            slot = search.expanded[index]
            search.nodes[slot].order = index
            c, h = search.state_space.get_settled_successors(slot, search.g)
            if c.size():
                self.relax_key(slot, map_values(compute_weighted_f, (c, h), self.wc).least())

    def relax_key(self, state: int, key: float) -> None:
        search = self.search
        key = minimum(key, _MAX_FLOAT)  # an infinite h must still be swept
        if key < search.g[state]:
            search.g[state] = key
            search.queue.push(bitcast_to_int(key), search.nodes[state].order << SLOT_BITS | state)

    def next_inward(self) -> int:
        """Pop the unsettled state with the minimum `wc·c + h` over its settled neighbours, or return -1."""
        search = self.search
        tie = search.queue.pop()
        while tie != EMPTY and search.g[tie & SLOT_MASK] == _SETTLED:
            tie = search.queue.pop()
        if tie != EMPTY:
            return tie & SLOT_MASK
        for index in range(self.size()):  # unsettled states have no path to the frontier, so they are dead ends
            if search.g[search.expanded[index]] != _SETTLED:
                search.state_space.state_table.remove_state(search.expanded[index])
                search.agent.run.cycle.is_episode_active = True
        return -1

    def settled_value(self, state: int) -> float:
        """Return `w·lop_b(wc·c + h)` over the settled neighbours of `state`, which `next_inward` returned."""
        self.check_handle(state)
        search = self.search
        if search.agent.settings.uses_min_backup and search.g[state] < _MAX_FLOAT:
            return self.w * search.g[state]
        c, h = search.state_space.get_settled_successors(state, search.g)
        if search.state_space.functions.has_plugins and not c.size():
            raise ValueError("the state passed to episode.settled_value has no settled neighbour")
        return compute_backup(select_beam(c, h, search.agent.settings), search.agent, search.state_space.functions)

    def settle(self, state: int) -> None:
        """Mark `state` as settled, and relax the keys of its predecessors."""
        state_space, h = self.search.state_space, self.h(state)
        cursor = state_space.get_predecessor_cursor(state, self.search.g, h if h < _MAX_FLOAT else 0.0, self.wc)
        self.search.g[state] = _SETTLED
        while cursor:
            cursor, predecessor, cost, _ = state_space.get_next_predecessor(state, cursor)
            self.relax_key(predecessor, self.wc * cost + h)
