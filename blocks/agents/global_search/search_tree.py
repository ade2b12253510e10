"""A resumable best-first search without reopening, and paths in its tree.

A *node* is a state's index in generation order. Unlike a slot, it survives a rehash.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from blocks.agents.global_search.open_list import (
    INDEX_MASK,
    ROUNDING_TOLERANCE,
    OpenListRecord,
    encode_key,
    encode_tie_cost,
    generate_all_edges,
    generate_edges,
    get_open_list,
    is_queue_full,
)
from blocks.jit.decorators import inline, inline_in_ir, jit_methods
from blocks.jit.intrinsics import as_pointer, bitcast_to_int, load_atomic_flag, mark_cold_path
from blocks.jit.memory import Pointer
from blocks.jit.priority_queue import PriorityQueue
from blocks.jit.sorted_buffer import EMPTY
from blocks.primitives.job_records import TerminationReason
from blocks.primitives.kernel_records import RunState
from blocks.primitives.record_types import Address, Buffer, Int32, PerStateTable, Struct, build_dtype
from blocks.primitives.state_spaces.protocol import StateSpace
from blocks.primitives.state_table import DEPARTED, TOUCHED

ROOT = 0
PATH_COUNT = 2
_STOP_CHECK_MASK = 1023


class Node(Struct):
    slot: Int32
    parent: Int32


class PathEntry(Struct):
    """Entry `i` of a sparse set, which needs no initialisation."""

    node: Int32  # at index `i` of the path
    index: Int32  # of node `i`, if that is on the path


_NODE, _PATH_ENTRY = build_dtype(Node), build_dtype(PathEntry)


class TreeRunState(RunState):
    node_count: int  # 0 until the first search starts
    best_node: int  # the first open node, which has left the queue
    slot_count: int  # of the tables that the nodes' slots refer to
    path_lengths: Annotated[np.ndarray, (np.int64, (PATH_COUNT,))]


class TreeRecord(OpenListRecord):
    run: TreeRunState
    node_indices: Annotated[Address, PerStateTable(np.int32)]
    nodes: Annotated[Address, Buffer(_NODE, lambda sizes: sizes.slot_count, is_persistent=True)]
    paths: Annotated[Address, Buffer(_PATH_ENTRY, lambda sizes: PATH_COUNT * sizes.slot_count, is_persistent=True)]


@jit_methods
class SearchTree[Agent: TreeRecord](NamedTuple):
    """Orders nodes by `g_weight·g + h_weight·h0`, then by larger g, then by generation order."""

    state_space: StateSpace[Agent]
    agent: Agent
    queue: PriorityQueue
    g: Pointer[float]
    """Infinity until a state is generated, and negated once it is closed, so that no edge improves it."""
    node_indices: Pointer[int]
    nodes: Pointer[Node]
    paths: Pointer[PathEntry]
    """The entries of the paths, interleaved. A path runs from its last node towards the root."""
    g_weight: float
    h_weight: float

    def restart_search(self) -> None:
        """Discard the tree and its paths, and make the agent's state the root."""
        run, slot = self.agent.run, self.state_space.get_current_slot()
        for node in range(run.node_count):
            self.g[self.nodes[node].slot] = math.inf
        for path in range(PATH_COUNT):
            run.path_lengths[path] = 0
        self.queue.clear()
        run.node_count, run.slot_count = 0, self.agent.slot_count
        run.best_node, self.g[slot] = self.add_node(slot), 0.0

    def update_slots(self) -> None:
        """Repair the nodes' slots if the tables were rehashed."""
        agent = self.agent
        if agent.run.slot_count != agent.slot_count:
            mark_cold_path()
            agent.run.slot_count = agent.slot_count
            for i in range(agent.touched_count):
                slot = self.state_space.state_table.touched_slots[i]
                if self.g[slot] != math.inf:
                    self.nodes[self.node_indices[slot]].slot = slot

    def add_node(self, slot: int) -> int:
        node = self.agent.run.node_count
        self.agent.run.node_count = node + 1
        self.node_indices[slot], self.nodes[node].slot = node, slot
        self.state_space.state_table.set_flags(slot, TOUCHED)
        return node

    def enqueue_node(self, node: int, slot: int, g: float) -> None:
        priority = self.g_weight * g + self.h_weight * abs(self.state_space.compute_slot_h0(slot))
        self.queue.push(encode_key(priority), node - encode_tie_cost(g))

    def is_closed(self, node: int) -> bool:
        return bitcast_to_int(self.g[self.nodes[node].slot]) < 0

    def is_stale(self, tie: int) -> bool:
        """Return whether the g of a queue entry's node has since been lowered, or negated by closing it."""
        node = tie & INDEX_MASK
        return tie != node - encode_tie_cost(self.g[self.nodes[node].slot])

    def has_found_goal(self) -> bool:
        return self.state_space.is_goal(self.nodes[self.agent.run.best_node].slot)

    def expand_nodes(self, expansion_limit: int, stop: Address) -> bool:
        """Search until the goal is first or `outcome.expansions` is `expansion_limit`.

        Return False if `outcome.end` was set instead. After NEEDS_RESIZE, the same call resumes the search.
        """
        state_space, outcome = self.state_space, self.agent.outcome
        while outcome.expansions < expansion_limit and not self.has_found_goal():
            if not state_space.check_capacity():
                break
            self.expand_best_node()
            outcome.expansions += 1
            tie = self.queue.pop()
            while tie != EMPTY and self.is_stale(tie):
                tie = self.queue.pop()
            if tie == EMPTY:
                outcome.end = TerminationReason.DEAD_END.value
                break
            self.agent.run.best_node = tie & INDEX_MASK
            if outcome.expansions & _STOP_CHECK_MASK == 0 and load_atomic_flag(stop):
                outcome.end = TerminationReason.INTERRUPTED.value
                break
        return outcome.end == TerminationReason.RUNNING.value

    def expand_best_node(self) -> None:
        state_space, parent = self.state_space, self.agent.run.best_node
        slot = self.nodes[parent].slot
        g = self.g[slot]
        self.g[slot] = -g
        if is_queue_full(self.agent):
            mark_cold_path()
            self.rebuild_queue()
        cursor = generate_edges(state_space, slot, g * ROUNDING_TOLERANCE, ROUNDING_TOLERANCE)
        while cursor:
            cursor, child, cost, _ = state_space.get_next_successor(slot, cursor)
            old_g = self.g[child]
            if g * ROUNDING_TOLERANCE + ROUNDING_TOLERANCE * cost < old_g:
                node = self.add_node(child) if old_g == math.inf else self.node_indices[child]
                self.g[child], self.nodes[node].parent = g + cost, parent
                self.enqueue_node(node, child, g + cost)

    def rebuild_queue(self) -> None:
        self.queue.clear()
        for node in range(self.agent.run.node_count):
            if not self.is_closed(node):
                self.enqueue_node(node, self.nodes[node].slot, self.g[self.nodes[node].slot])

    def get_current_node(self) -> int:
        return self.node_indices[self.state_space.get_current_slot()]

    def get_path_node(self, path: int, index: int) -> int:
        return self.paths[PATH_COUNT * index + path].node

    def find_path_index(self, path: int, node: int) -> int:
        """Return the number of moves from `node` to the last node of `path`, or -1 if `node` is not on it."""
        index = self.paths[PATH_COUNT * node + path].index
        return index if index < self.agent.run.path_lengths[path] and self.get_path_node(path, index) == node else -1

    def trace_path(self, path: int, max_steps: int) -> bool:
        """Extend `path`, which starts at the best node if it is empty, by at most `max_steps` parent pointers.

        Return whether it has reached the root or the agent.
        """
        lengths, current_node = self.agent.run.path_lengths, self.get_current_node()
        index = max(lengths[path] - 1, 0)
        node, last_index = (
            self.get_path_node(path, index) if lengths[path] else self.agent.run.best_node,
            index + max_steps,
        )
        while True:
            self.paths[PATH_COUNT * index + path].node, self.paths[PATH_COUNT * node + path].index = node, index
            is_complete = (node == ROOT) | (node == current_node)
            if is_complete or index == last_index:
                lengths[path] = index + 1
                return is_complete
            node, index = self.nodes[node].parent, index + 1

    def find_move(self, slot: int, node: int) -> int:
        """Return the cheapest move from `slot` to `node`, or -1 if there is no such edge."""
        best_move, min_cost, cursor = -1, math.inf, generate_all_edges(self.state_space, slot)
        while cursor:
            cursor, successor, cost, move = self.state_space.get_next_successor(slot, cursor)
            if successor == self.nodes[node].slot and cost < min_cost:
                best_move, min_cost = move, cost
        return best_move

    def move_to_node(self, node: int) -> None:
        slot = self.state_space.get_current_slot()
        self.state_space.state_table.set_flags(slot, DEPARTED)
        self.state_space.apply_path_move(self.find_move(slot, node))


@inline_in_ir
def get_search_tree[Agent: TreeRecord](
    state_space: StateSpace[Agent], g_weight: float, h_weight: float
) -> SearchTree[Agent]:
    agent = state_space.agent
    return SearchTree(
        state_space,
        agent,
        get_open_list(agent),
        as_pointer(agent.g, np.float64),
        as_pointer(agent.node_indices, np.int32),
        as_pointer(agent.nodes, _NODE),
        as_pointer(agent.paths, _PATH_ENTRY),
        g_weight,
        h_weight,
    )


@inline
def prepare_step(tree: SearchTree) -> bool:
    """Start the run's first search, or repair the tree after a rehash. Return False if the step must return."""
    if not tree.state_space.check_capacity():
        return False
    if tree.agent.run.node_count:
        tree.update_slots()
    else:
        tree.restart_search()
    return True
