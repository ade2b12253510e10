"""The tables of one lookahead episode."""

import math
from typing import NamedTuple

import numpy as np

from blocks.agents.lookahead.records import NODE, LookaheadRecord, Node
from blocks.jit.decorators import inline_in_ir, jit_methods
from blocks.jit.intrinsics import as_pointer
from blocks.jit.masked_values import as_columns
from blocks.jit.memory import Pointer
from blocks.jit.priority_queue import QUEUE_ENTRY, PriorityQueue
from blocks.jit.sorted_buffer import allocate_sorted_buffer
from blocks.jit.value_mapping import load_with_mask, zeros_like
from blocks.primitives.state_spaces.protocol import Candidates, StateSpace
from blocks.primitives.state_table import EXPANDED, G_DECREASED

SLOT_BITS = 29
"""The number of low bits of a queue entry's tie-breaker that hold its slot."""
SLOT_MASK = (1 << SLOT_BITS) - 1


@jit_methods
class LocalSearchSpace(NamedTuple):
    """Pointers to the tables of a `LookaheadRecord`, with the open list."""

    state_space: StateSpace[LookaheadRecord]
    agent: LookaheadRecord
    queue: PriorityQueue
    g: Pointer[float]
    nodes: Pointer[Node]
    expanded: Pointer[int]
    generated: Pointer[int]

    def is_expanded(self, slot: int) -> bool:
        return self.state_space.state_table.flags[slot] & EXPANDED != 0

    def get_frontier(self, with_h0: bool) -> tuple[Candidates, Pointer[int]]:
        """Return the generated but unexpanded states in generation order, and their slots."""
        address, column_bytes = self.agent.frontier_columns, 8 * (self.agent.generated_count + 1)
        g, h = as_pointer(address, np.float64), as_pointer(address + column_bytes, np.float64)
        h0, slots = as_pointer(address + 2 * column_bytes, np.float64), as_pointer(address + 3 * column_bytes, np.int64)
        length = 0
        for i in range(self.agent.generated_count):
            slot = self.generated[i]
            g[length], h[length], slots[length] = self.g[slot], self.state_space.state_table.h[slot], slot
            length += not self.is_expanded(slot)
        for i in range(length):
            h0[i] = self.state_space.compute_slot_h0(slots[i]) if with_h0 else h[i]
        costs = as_columns(g, length, self.agent.scratch)
        zeros = zeros_like(costs)
        return Candidates(costs, load_with_mask(costs, h), load_with_mask(costs, h0), zeros, zeros), slots

    def reset_episode(self) -> None:
        state_table = self.state_space.state_table
        for i in range(self.agent.generated_count):
            slot = self.generated[i]
            self.g[slot] = math.copysign(math.inf, state_table.h[slot])
            state_table.flags[slot] &= ~(EXPANDED | G_DECREASED)
            self.state_space.release_edges(slot)


@inline_in_ir
def get_local_search_space(state_space: StateSpace[LookaheadRecord]) -> LocalSearchSpace:
    agent = state_space.agent
    queue = PriorityQueue(allocate_sorted_buffer(), as_pointer(agent.queue_entries, QUEUE_ENTRY), agent.overflow_heap)
    expanded, generated = as_pointer(agent.expanded, np.int32), as_pointer(agent.generated, np.int32)
    return LocalSearchSpace(
        state_space, agent, queue, as_pointer(agent.g, np.float64), as_pointer(agent.nodes, NODE), expanded, generated
    )
