"""The `StateSpace` of any domain. It calls the domain's compiled methods, and assigns slots with a hash table."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from blocks.domains.validation import check_successors, get_last_state
from blocks.jit.decorators import inline_in_ir, jit_methods
from blocks.jit.hash_table import exceeds_load_factor, find_slot
from blocks.jit.intrinsics import as_array, as_pointer
from blocks.jit.masked_values import Values
from blocks.jit.memory import Pointer
from blocks.jit.simd import LANE_COUNT, maximum
from blocks.jit.value_mapping import load_with_mask, zeros_like
from blocks.primitives.expendable import NEIGHBOURHOOD_BUFFER_LENGTH, are_neighbours_connected
from blocks.primitives.job_records import TerminationReason
from blocks.primitives.kernel_functions import DomainData, KernelFunctions
from blocks.primitives.kernel_records import MAX_STATES, AgentRecord, DomainRecord
from blocks.primitives.record_types import Address, Buffer, Int32, Lifetime, PerStateTable, Struct, build_dtype
from blocks.primitives.state_spaces.protocol import Candidates, EdgeStep, StateSpace, StateSpaceKind, Surroundings
from blocks.primitives.state_table import TOUCHED, StateTable, get_state_table

_SUCCESSOR_ROW_COUNT = 6
"""The states, costs, h and h0 of the candidates, then the states and costs of any other state's successors."""


class Edge(Struct):
    cost: float
    source: Int32
    target: Int32
    move: Int32
    next_out: Int32  # the next edge with the same source, or 0
    next_in: Int32  # the next edge with the same target, or 0


class EdgeLists(Struct):
    """The heads of a state's linked lists of edges."""

    first_out: Int32
    first_in: Int32


_EDGE, _EDGE_LISTS = build_dtype(Edge), build_dtype(EdgeLists)


class HashedDomainRecord(DomainRecord):
    last_state: int


class HashedRecord(AgentRecord):
    domain: HashedDomainRecord
    keys: Annotated[Address, PerStateTable(np.int64, lifetime=Lifetime.JOB)]
    links: Annotated[Address, Buffer(_EDGE_LISTS, lambda sizes: sizes.slot_count * sizes.expands_states)]
    edges: Annotated[Address, Buffer(_EDGE, lambda sizes: sizes.edge_capacity * sizes.expands_states)]
    successors: Annotated[Address, Buffer(np.int64, lambda sizes: _SUCCESSOR_ROW_COUNT * (sizes.degree + LANE_COUNT))]
    neighbourhood_buffer: Annotated[Address, Buffer(np.int64, lambda sizes: NEIGHBOURHOOD_BUFFER_LENGTH)]


@jit_methods
class HashedStateSpace[Agent: HashedRecord](NamedTuple):
    agent: Agent
    state_table: StateTable
    functions: KernelFunctions
    data: DomainData
    keys: Pointer[int]
    links: Pointer[EdgeLists]
    edges: Pointer[Edge]

    def reset_for_run(self, keep_learned_values: bool) -> None:
        pass

    def set_state(self, state: int) -> None:
        self.agent.state = state

    def get_row_address(self, row_index: int) -> int:
        return self.agent.successors + 8 * row_index * (self.agent.domain.degree + LANE_COUNT)

    def list_successors(self, state: int, row_index: int) -> int:
        """Write the successors of `state` to row `row_index` and their costs to the next row. Return their count."""
        degree = self.agent.domain.degree
        states = as_array(as_pointer(self.get_row_address(row_index), np.int64), degree)
        costs = as_array(as_pointer(self.get_row_address(row_index + 1), np.float64), degree)
        count = self.functions.successors(self.data, state, states, costs)
        if self.functions.has_user_domain:
            check_successors(count, states, costs, self.agent.domain.last_state)
        return count

    def get_stored_h(self, state: int) -> float:
        slot = find_slot(self.keys, self.agent.slot_count, state)
        return self.state_table.h[slot] if self.keys[slot] else 0.0

    def get_or_insert_slot(self, state: int) -> int:
        slot = find_slot(self.keys, self.agent.slot_count, state)
        self.keys[slot] = ~state
        self.state_table.set_flags(slot, TOUCHED)
        return slot

    def get_current_slot(self) -> int:
        return self.get_or_insert_slot(self.agent.state)

    def get_slot_state(self, slot: int) -> int:
        return ~self.keys[slot]

    def estimate_move_count(self, slot: int) -> float:
        return self.compute_slot_h0(slot)

    def is_at_goal(self) -> bool:
        return self.functions.is_goal(self.data, self.agent.state, self.agent.job.goal)

    def is_goal(self, slot: int) -> bool:
        return self.functions.is_goal(self.data, ~self.keys[slot], self.agent.job.goal)

    def check_capacity(self) -> bool:
        agent = self.agent
        if agent.touched_count >= MAX_STATES:
            agent.outcome.end = TerminationReason.MEMORY.value
        elif exceeds_load_factor(agent.touched_count + agent.edge_capacity, agent.slot_count):
            agent.outcome.end = TerminationReason.NEEDS_RESIZE.value
        return agent.outcome.end == TerminationReason.RUNNING.value

    def compute_state_h0(self, state: int) -> float:
        domain_h0 = float(self.functions.h0(self.data, state, self.agent.job.goal))
        h0 = self.functions.heuristic(domain_h0, 0.0, 0.0, self.agent.settings.heuristic)
        self.state_table.flag_nan(h0)
        return h0

    def compute_current_h0(self) -> float:
        return self.compute_state_h0(self.agent.state)

    def compute_slot_h0(self, slot: int) -> float:
        return self.compute_state_h0(~self.keys[slot])

    def get_candidates(self) -> Candidates:
        states, c = as_pointer(self.get_row_address(0), np.int64), as_pointer(self.get_row_address(1), np.float64)
        h, h0 = as_pointer(self.get_row_address(2), np.float64), as_pointer(self.get_row_address(3), np.float64)
        length = 0
        for i in range(self.list_successors(self.agent.state, 0)):
            state = states[i]
            stored, initial = self.get_stored_h(state), self.compute_state_h0(state)
            states[length], c[length], h[length], h0[length] = state, c[i], maximum(initial, stored), initial
            length += (stored >= 0) & (state != self.agent.state)
        costs = self.functions.build_values(c, length, self.agent.scratch)
        zeros = zeros_like(costs)
        return Candidates(costs, load_with_mask(costs, h), load_with_mask(costs, h0), zeros, zeros)

    def get_surroundings(self) -> Surroundings:
        return Surroundings(0.0, 0.0, 0, 0, 0)

    def get_slot_surroundings(self, slot: int, last_move: int) -> Surroundings:
        return self.get_surroundings()

    def is_expendable(self, candidates: Values) -> bool:
        return are_neighbours_connected(self, self.agent.state, self.agent.neighbourhood_buffer)

    def list_active_neighbours(self, state: int, excluded: int, output: Pointer[int], max_count: int) -> int:
        """Write up to `max_count` neighbours of `state` that are not removed or `excluded`. Return their count."""
        states, length = as_pointer(self.get_row_address(4), np.int64), 0
        for i in range(self.list_successors(state, 4)):
            if (
                length < max_count
                and states[i] != excluded
                and states[i] != state
                and self.get_stored_h(states[i]) >= 0
            ):
                output[length] = states[i]
                length += 1
        return length

    def apply_move(self, candidate_index: int) -> None:
        self.agent.state = as_pointer(self.get_row_address(0), np.int64)[candidate_index]
        self.agent.outcome.cost += as_pointer(self.get_row_address(1), np.float64)[candidate_index]
        self.agent.outcome.moves += 1

    def prefetch_ahead(self, candidate_index: int) -> None:
        pass

    def is_move_legal(self, move: int) -> bool:
        return True

    def apply_path_move(self, move: int) -> None:
        self.list_successors(self.agent.state, 0)
        self.apply_move(move)

    def expand_slot(self, slot: int) -> bool:
        agent = self.agent
        count = self.list_successors(~self.keys[slot], 0)
        if agent.edge_count + count + 1 >= agent.edge_capacity:
            return False
        states, costs = as_pointer(self.get_row_address(0), np.int64), as_pointer(self.get_row_address(1), np.float64)
        for move in range(count - 1, -1, -1):  # reversed, since each edge is prepended to its lists
            target = self.get_or_insert_slot(states[move])
            agent.edge_count += 1
            if target != slot and self.state_table.h[target] >= 0:
                edge = self.edges[agent.edge_count]
                edge.source, edge.target, edge.cost, edge.move = slot, target, costs[move], move
                edge.next_out, self.links[slot].first_out = self.links[slot].first_out, agent.edge_count
                edge.next_in, self.links[target].first_in = self.links[target].first_in, agent.edge_count
        return True

    def release_edges(self, slot: int) -> None:
        self.links[slot].first_out = self.links[slot].first_in = 0

    def get_successor_cursor(self, slot: int, g: Pointer[float], base: float, weight: float) -> int:
        return self.links[slot].first_out

    def get_next_successor(self, slot: int, cursor: int) -> EdgeStep:
        edge = self.edges[cursor]
        return edge.next_out, edge.target, edge.cost, edge.move

    def get_predecessor_cursor(self, slot: int, g: Pointer[float], base: float, weight: float) -> int:
        return self.links[slot].first_in

    def get_next_predecessor(self, slot: int, cursor: int) -> EdgeStep:
        edge = self.edges[cursor]
        return edge.next_in, edge.source, edge.cost, edge.move

    def get_settled_successors(self, slot: int, g: Pointer[float]) -> tuple[Values, Values]:
        c, h, length = (
            as_pointer(self.get_row_address(1), np.float64),
            as_pointer(self.get_row_address(2), np.float64),
            0,
        )
        cursor = self.links[slot].first_out
        while cursor:
            cursor, target, c[length], _ = self.get_next_successor(slot, cursor)
            h[length] = self.state_table.h[target]
            length += g[target] == -math.inf
        costs = self.functions.build_values(c, length, self.agent.scratch)
        return costs, load_with_mask(costs, h)

    def sense_neighbours(self) -> int:
        return 0

    def get_adjacent_slot(self, slot: int, direction: int) -> int:
        return slot


@inline_in_ir
def _build_hashed_state_space[Agent: HashedRecord](
    agent: Agent, functions: KernelFunctions, data: DomainData
) -> StateSpace[Agent]:
    links, edges = as_pointer(agent.links, _EDGE_LISTS), as_pointer(agent.edges, _EDGE)
    return HashedStateSpace(
        agent, get_state_table(agent, False), functions, data, as_pointer(agent.keys, np.int64), links, edges
    )


HASHED_STATE_SPACE = StateSpaceKind(
    _build_hashed_state_space,
    HashedRecord,
    lambda domain: {"last_state": get_last_state(domain)},
    is_hashed=True,
    calls_domain_methods=True,
)
