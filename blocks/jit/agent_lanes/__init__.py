"""Runs a group of agents with one agent in each SIMD lane, from code that is written for one agent.

| for one agent | for a group |
|---|---|
| a float, an integer or a boolean | an `AgentVector` with one row |
| `Lanes`, or the bit mask that goes with them | an `AgentVector` with a row for each neighbour |
| a pointer | a `PointerVector`, whose indexing gathers and scatters |
| a record | a `RecordVector`, which interleaves the agents' records word by word |

The modules of this package add typers for these types to the operators and primitives of `blocks.jit`. A vector has no
truth value, so shared code branches on `is_any` or `is_all` and chooses with `select`. A block that branches on a value
fails to compile for vectors, and `call_vectorised` then calls it once per agent.
"""

from blocks.jit.agent_lanes import arithmetic, memory_access, reductions
from blocks.jit.agent_lanes.groups import (
    allocate_group,
    call_per_agent,
    call_vectorised,
    for_each_agent,
    implement_tuple_reader,
    is_group_type,
    load_lane,
    store_lane,
)
from blocks.jit.agent_lanes.vector_types import GROUP_SIZE, AgentVector

__all__ = [
    "GROUP_SIZE",
    "AgentVector",
    "allocate_group",
    "arithmetic",
    "call_per_agent",
    "call_vectorised",
    "for_each_agent",
    "implement_tuple_reader",
    "is_group_type",
    "load_lane",
    "memory_access",
    "reductions",
    "store_lane",
]
