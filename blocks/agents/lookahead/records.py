"""The settings, variables and tables of the lookahead agent."""

import math
from typing import Annotated

import numpy as np

from blocks.jit.memory import Record
from blocks.jit.priority_queue import OVERFLOW_HEAP, QUEUE_ENTRY, SENTINEL_COUNT
from blocks.primitives.kernel_records import AgentRecord, RunState, Settings
from blocks.primitives.record_types import Address, Buffer, Int32, Lifetime, PerStateTable, Struct, build_dtype


class Node(Struct):
    parent: Int32  # a slot
    move: Int32  # from the parent
    order: Int32  # of generation
    depth: Int32


NODE = build_dtype(Node)
_SLOT_LIST = Buffer(np.int32, lambda sizes: sizes.state_capacity)


class LookaheadSettings(Settings):
    n: int
    initial_learning_time_ratio: float
    random_ties: bool
    commit_one: bool
    follows_priority: bool  # the target is the state that would be expanded next
    follows_priority_formula: bool  # on a first visit, the target is the state that would be expanded next
    uses_min_backup: bool  # the lop is `min` and `b` is 1
    uses_default_choice: bool  # the target has the minimum g + h, with no depression avoidance
    target_is_queue_minimum: bool  # the target is the state that A* would expand next


class LookaheadRunState(RunState):
    remaining_path_length: int


class LookaheadRecord(AgentRecord):
    settings: LookaheadSettings
    run: LookaheadRunState
    # Between episodes `g` is infinity, or minus infinity for a removed state.
    g: Annotated[Address, PerStateTable(np.float64, initial=math.inf)]
    nodes: Annotated[Address, PerStateTable(NODE, lifetime=Lifetime.STEP)]
    expanded: Annotated[Address, _SLOT_LIST]
    generated: Annotated[Address, _SLOT_LIST]
    path: Annotated[Address, Buffer(np.int32, lambda sizes: sizes.state_capacity, is_persistent=True)]
    queue_entries: Annotated[Address, Buffer(QUEUE_ENTRY, lambda sizes: 2 * sizes.edge_capacity + SENTINEL_COUNT)]
    frontier_columns: Annotated[Address, Buffer(np.int64, lambda sizes: 4 * sizes.state_capacity)]
    expanded_count: int
    generated_count: int
    overflow_heap: Annotated[Record, OVERFLOW_HEAP]
    learning_time_ratio: float  # learning time divided by search time; kept between the runs of a job
