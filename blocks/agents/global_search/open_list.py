"""An open list that persists between steps, and access to all the edges of a state."""

import math
from typing import Annotated

import numpy as np

from blocks.jit.decorators import inline, inline_in_ir
from blocks.jit.intrinsics import as_pointer, bitcast_to_int
from blocks.jit.memory import Record
from blocks.jit.priority_queue import OVERFLOW_HEAP, QUEUE_ENTRY, SENTINEL_COUNT, PriorityQueue
from blocks.jit.sorted_buffer import SORTED_BUFFER_SIZE
from blocks.primitives.kernel_records import AgentRecord
from blocks.primitives.record_types import Address, Buffer, PerStateTable
from blocks.primitives.state_spaces.protocol import StateSpace

INDEX_BITS = 29
"""The number of low bits of a queue entry's tie-breaker that identify its state."""
INDEX_MASK = (1 << INDEX_BITS) - 1
ROUNDING_TOLERANCE = 1 + 1e-11
"""Costs within this ratio are equal."""
_KEY_SHIFT = 20  # keeps 32 mantissa bits, so that mathematically equal sums of 1 and √2 tie
_TIE_SHIFT = 30  # leaves 33 bits
_RESERVED_ENTRIES = 64 + SENTINEL_COUNT  # D* Lite makes at most 64 pushes between two calls of `is_queue_full`


class OpenListRecord(AgentRecord):
    g: Annotated[Address, PerStateTable(np.float64, initial=math.inf)]
    sorted_buffer: Annotated[Address, Buffer(np.int64, lambda sizes: 2 * SORTED_BUFFER_SIZE, is_persistent=True)]
    queue_entries: Annotated[
        Address,
        Buffer(QUEUE_ENTRY, lambda sizes: sizes.slot_count + sizes.degree + _RESERVED_ENTRIES, is_persistent=True),
    ]
    overflow_heap: Annotated[Record, OVERFLOW_HEAP]


@inline_in_ir
def get_open_list(agent: OpenListRecord) -> PriorityQueue:
    return PriorityQueue(
        as_pointer(agent.sorted_buffer, np.int64), as_pointer(agent.queue_entries, QUEUE_ENTRY), agent.overflow_heap
    )


@inline
def is_queue_full(agent: OpenListRecord) -> bool:
    """Return whether the queue must be rebuilt without its stale entries before the next expansion."""
    return agent.overflow_heap.size > agent.slot_count


@inline
def encode_key(priority: float) -> int:
    return (bitcast_to_int(priority) + (1 << _KEY_SHIFT - 1)) >> _KEY_SHIFT


@inline
def encode_tie_cost(cost: float) -> int:
    """Return the non-negative `cost` as the high bits of a tie-breaker."""
    return (bitcast_to_int(cost) + (1 << _TIE_SHIFT - 1)) >> _TIE_SHIFT << INDEX_BITS


@inline
def generate_edges(state_space: StateSpace[OpenListRecord], slot: int, base: float, weight: float) -> int:
    """Return a cursor as `get_successor_cursor` does. It is valid until the next call."""
    state_space.agent.edge_count = 0
    state_space.release_edges(slot)
    state_space.expand_slot(slot)
    return state_space.get_successor_cursor(slot, as_pointer(state_space.agent.g, np.float64), base, weight)


@inline
def generate_all_edges(state_space: StateSpace[OpenListRecord], slot: int) -> int:
    return generate_edges(state_space, slot, -math.inf, 1.0)
