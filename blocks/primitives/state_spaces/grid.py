"""The `StateSpace` of a grid. A slot equals its state, and a cell's eight neighbours occupy the SIMD lanes."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from blocks.domains.base import Domain, States
from blocks.domains.grid.domain import is_planar_grid
from blocks.domains.grid.moves import DX, DY, MOVE_COSTS, SQRT2
from blocks.jit.agent_lanes import call_vectorised
from blocks.jit.decorators import inline, inline_in_ir, jit_methods
from blocks.jit.intrinsics import (
    as_pointer,
    count_trailing_zeros,
    get_direction_item,
    is_all,
    is_any,
    prefetch_column,
    prefetch_item,
    select,
)
from blocks.jit.masked_values import LaneValues, Values
from blocks.jit.memory import Pointer
from blocks.jit.simd import (
    Lanes,
    build_constant,
    compare_equal,
    compare_less,
    compute_sign_mask,
    load_neighbourhood,
    load_row,
    maximum,
    minimum,
    pack_mask,
    unpack_mask,
)
from blocks.jit.value_mapping import map_values
from blocks.primitives.directions import NO_DIRECTION, TURN_COSINES, get_direction_lanes, get_dx_lanes, get_dy_lanes
from blocks.primitives.expendable import CARDINAL_MASK, get_enclosed_diagonals, is_contiguous
from blocks.primitives.kernel_functions import DomainData, KernelFunctions
from blocks.primitives.kernel_records import AgentRecord, DomainRecord
from blocks.primitives.record_types import Address, Buffer
from blocks.primitives.state_spaces.protocol import Candidates, EdgeStep, StateSpace, StateSpaceKind, Surroundings
from blocks.primitives.state_table import DEPARTED, EXPANDED, H_INCREASED, SENSED, StateTable, get_state_table

_COST, _DX, _DY = (np.array(values, np.float64) for values in (MOVE_COSTS, DX, DY))
_get_cost_lanes = build_constant(_COST)
_PREFETCH_DISTANCE = 4  # moves
_VISITED = DEPARTED | EXPANDED | H_INCREASED


@inline
def compute_distance[Number: (float, Lanes)](dx: Number, dy: Number, diagonal_cost: float) -> Number:
    """Return the octile distance for non-negative `dx` and `dy`, or the Manhattan distance if `diagonal_cost` is 2."""
    low = minimum(dx, dy)
    return diagonal_cost * low + maximum(dx, dy) - low


class GridDomainRecord(DomainRecord):
    legal_move_masks: Address
    padded_cells: Address
    stride: int
    size: int
    diagonal_cost: float  # the h0 of one step along both axes
    is_cardinal: bool
    cuts_corners: bool


class GridRecord(AgentRecord):
    domain: GridDomainRecord
    x: float  # relative to the goal
    y: float
    last_direction: int
    offsets: Annotated[States, (np.int64, (8,))]  # the change of state for each direction
    assumed_legal_moves: Annotated[
        Address, Buffer(np.uint8, lambda sizes: sizes.slot_count * sizes.expands_states, is_persistent=True)
    ]


@jit_methods
class GridStateSpace[Agent: GridRecord](NamedTuple):
    agent: Agent
    state_table: StateTable
    functions: KernelFunctions
    stride: int
    legal_move_masks: Pointer[int]
    assumed_legal_moves: Pointer[int]
    """The move masks under the free-space assumption. In known terrain this is `legal_move_masks`."""

    def reset_for_run(self, keep_learned_values: bool) -> None:
        agent = self.agent
        for direction in range(8):
            agent.offsets[direction] = int(_DY[direction]) * self.stride + int(_DX[direction])
        if self.functions.expands_states and agent.is_terrain_unknown and not keep_learned_values:
            self.init_free_space_assumption()

    def set_state(self, state: int) -> None:
        self.agent.state, self.agent.last_direction = state, NO_DIRECTION
        self.agent.x, self.agent.y = self.get_goal_offset(state)

    def get_goal_offset(self, state: int) -> tuple[float, float]:
        cell, goal, stride = np.uint32(state), np.uint32(self.agent.job.goal), np.uint32(self.stride)
        return float(cell % stride) - float(goal % stride), float(cell // stride) - float(goal // stride)

    def get_current_slot(self) -> int:
        return self.agent.state

    def get_slot_state(self, slot: int) -> int:
        return slot

    def estimate_move_count(self, slot: int) -> float:
        x, y = self.get_goal_offset(slot)
        return compute_distance(abs(x), abs(y), 1.0 + self.agent.domain.is_cardinal)

    def is_at_goal(self) -> bool:
        return self.agent.state == self.agent.job.goal

    def is_goal(self, slot: int) -> bool:
        return slot == self.agent.job.goal

    def check_capacity(self) -> bool:
        return True

    def compute_offset_h0(self, x: float, y: float) -> float:
        h0 = compute_distance(abs(x), abs(y), self.agent.domain.diagonal_cost)
        h0 = call_vectorised(self.functions.heuristic, (h0, abs(x), abs(y), self.agent.settings.heuristic))
        if self.functions.has_plugins:
            self.state_table.flag_nan(h0)
        return h0

    def compute_current_h0(self) -> float:
        return self.compute_offset_h0(self.agent.x, self.agent.y)

    def compute_state_h0(self, state: int) -> float:
        x, y = self.get_goal_offset(state)
        return self.compute_offset_h0(x, y)

    def compute_slot_h0(self, slot: int) -> float:
        return self.compute_state_h0(slot)

    def get_candidates(self) -> Candidates:
        agent = self.agent
        stored_h = load_neighbourhood(self.state_table.h, agent.state, self.stride)
        mask = unpack_mask(self.legal_move_masks[agent.state]) & ~compute_sign_mask(stored_h)
        dx, dy = LaneValues(abs(get_dx_lanes() + agent.x), mask), LaneValues(abs(get_dy_lanes() + agent.y), mask)
        distance = LaneValues(compute_distance(dx.items, dy.items, agent.domain.diagonal_cost), mask)
        h0 = map_values(self.functions.heuristic, (distance, dx, dy), agent.settings.heuristic)
        last_direction = select(self.state_table.has_departed(agent.state), NO_DIRECTION, agent.last_direction)
        straight = LaneValues(load_row(TURN_COSINES, last_direction), mask)
        h, direction = LaneValues(maximum(h0.items, stored_h), mask), LaneValues(get_direction_lanes(), mask)
        return Candidates(LaneValues(_get_cost_lanes(), mask), h, h0, straight, direction)

    def get_surroundings(self) -> Surroundings:
        agent = self.agent
        last_direction = select(self.state_table.has_departed(agent.state), NO_DIRECTION, agent.last_direction)
        wall_bits = 255 ^ self.legal_move_masks[agent.state]
        return Surroundings(agent.x, agent.y, last_direction, wall_bits, self.get_visited_bits(agent.state))

    def get_slot_surroundings(self, slot: int, last_move: int) -> Surroundings:
        x, y = self.get_goal_offset(slot)
        last_direction = select(last_move < 0, self.agent.last_direction, last_move)
        return Surroundings(x, y, last_direction, 255 ^ self.assumed_legal_moves[slot], self.get_visited_bits(slot))

    def get_visited_bits(self, cell: int) -> int:
        if self.state_table.omits_flags:
            return 255 ^ pack_mask(compare_equal(load_neighbourhood(self.state_table.h, cell, self.stride), 0.0))
        bits = cell & 0
        for direction in range(8):
            flags = self.state_table.flags[cell + get_direction_item(self.agent.offsets, direction)]
            bits |= select(flags & _VISITED, 1 << direction, 0)
        return bits

    def is_expendable(self, candidates: Values) -> bool:
        agent, domain = self.agent, self.agent.domain
        active_mask = pack_mask(candidates.mask)  # type: ignore[attr-defined]  # always `LaneValues` on a grid
        if is_any(domain.is_cardinal):
            corners = select(domain.is_cardinal, get_enclosed_diagonals(active_mask), 0)
            for direction in range(0, 8, 2):
                if is_any(corners >> direction & 1 != 0):
                    is_free = self.is_known_free(agent.state + get_direction_item(agent.offsets, direction))
                    active_mask |= select(is_free, corners & 1 << direction, 0)
        if is_any(agent.settings.bridge):  # a legal diagonal move connects two cardinal neighbours
            bridge_mask = select(domain.cuts_corners, 255, self.legal_move_masks[agent.state])
            active_mask |= select(agent.settings.bridge, get_enclosed_diagonals(active_mask) & bridge_mask, 0)
        return is_contiguous(active_mask)

    def is_known_free(self, cell: int) -> bool:
        """Return whether `cell` is free, not removed, and known to an agent that senses four neighbours."""
        agent = self.agent
        is_known = agent.is_terrain_unknown == 0
        if not is_all(is_known):
            for direction in range(1, 8, 2):
                is_known |= self.state_table.flags[cell + get_direction_item(agent.offsets, direction)] & SENSED != 0
        is_free = as_pointer(agent.domain.padded_cells, np.uint8)[cell] != 0
        return is_known & is_free & (self.state_table.h[cell] >= 0)

    def apply_move(self, candidate_index: int) -> None:
        agent = self.agent
        agent.state += get_direction_item(agent.offsets, candidate_index)
        agent.last_direction = candidate_index
        agent.x += get_direction_item(_DX, candidate_index)
        agent.y += get_direction_item(_DY, candidate_index)
        agent.outcome.cost += get_direction_item(_COST, candidate_index)
        agent.outcome.moves += 1

    def prefetch_ahead(self, candidate_index: int) -> None:
        cell = self.agent.state + _PREFETCH_DISTANCE * get_direction_item(self.agent.offsets, candidate_index)
        prefetch_column(self.state_table.h, cell, self.stride)
        prefetch_item(self.legal_move_masks, cell)

    def is_move_legal(self, move: int) -> bool:
        return self.legal_move_masks[self.agent.state] >> move & 1 != 0

    def apply_path_move(self, move: int) -> None:
        self.apply_move(move)

    def expand_slot(self, slot: int) -> bool:
        self.agent.edge_count += 8
        return self.agent.edge_count < self.agent.edge_capacity

    def release_edges(self, slot: int) -> None:
        pass

    def get_successor_cursor(self, slot: int, g: Pointer[float], base: float, weight: float) -> int:
        # A vector load would stall on the recent scalar stores to `g`.
        above, below, limit = slot - self.stride, slot + self.stride, base + weight
        mask = (
            (limit < g[above]) << 1 | (limit < g[slot + 1]) << 3 | (limit < g[below]) << 5 | (limit < g[slot - 1]) << 7
        )
        if not self.agent.domain.is_cardinal:
            limit = base + weight * SQRT2
            mask |= (limit < g[above - 1]) | (limit < g[above + 1]) << 2
            mask |= (limit < g[below + 1]) << 4 | (limit < g[below - 1]) << 6
        return self.assumed_legal_moves[slot] & mask

    def get_next_successor(self, slot: int, cursor: int) -> EdgeStep:
        direction = count_trailing_zeros(cursor)
        return cursor & (cursor - 1), slot + self.agent.offsets[direction], _COST[direction], direction

    def get_predecessor_cursor(self, slot: int, g: Pointer[float], base: float, weight: float) -> int:
        return self.get_successor_cursor(slot, g, base, weight)

    def get_next_predecessor(self, slot: int, cursor: int) -> EdgeStep:
        return self.get_next_successor(slot, cursor)

    def get_settled_successors(self, slot: int, g: Pointer[float]) -> tuple[LaneValues, LaneValues]:
        h = load_neighbourhood(self.state_table.h, slot, self.stride)
        mask = (
            self.assumed_legal_moves[slot]
            & compare_equal(load_neighbourhood(g, slot, self.stride), -math.inf)
            & ~compare_less(h, 0.0)
        )
        return LaneValues(_get_cost_lanes(), mask), LaneValues(h, mask)

    def sense_neighbours(self) -> int:
        agent, obstacles = self.agent, 0
        if not agent.is_terrain_unknown or self.state_table.flags[agent.state] & SENSED:
            return obstacles
        self.state_table.set_flags(agent.state, SENSED)
        agent.run.cycle.is_episode_active = True
        for direction in range(int(agent.domain.is_cardinal), 8, 1 + agent.domain.is_cardinal):
            cell = agent.state + agent.offsets[direction]
            if not as_pointer(agent.domain.padded_cells, np.uint8)[cell] and self.assumed_legal_moves[cell]:
                self.record_obstacle(cell)
                obstacles |= 1 << direction
        return obstacles

    def get_adjacent_slot(self, slot: int, direction: int) -> int:
        return slot + self.agent.offsets[direction]

    def record_obstacle(self, cell: int) -> None:
        self.assumed_legal_moves[cell] = 0
        self.agent.run.has_found_obstacle = True
        for direction in range(8):
            self.assumed_legal_moves[cell - self.agent.offsets[direction]] &= ~self.get_blocked_moves(direction)

    def get_blocked_moves(self, direction: int) -> int:
        """Return the mask of the moves that an obstacle in `direction` makes illegal."""
        blocks_diagonals = direction & 1 and not self.agent.domain.cuts_corners
        moves = 0b111 << (direction - 1) if blocks_diagonals else 1 << direction
        return moves | moves >> 8

    def init_free_space_assumption(self) -> None:
        """Assume that every cell except the padding is free."""
        size, stride, assumed_legal_moves = self.agent.domain.size, self.stride, self.assumed_legal_moves
        moves = CARDINAL_MASK if self.agent.domain.is_cardinal else 255
        for cell in range(size):
            assumed_legal_moves[cell] = moves
        for column in range(stride):
            assumed_legal_moves[column] = assumed_legal_moves[size - stride + column] = 0
            assumed_legal_moves[stride + column] &= 0b11111000
            assumed_legal_moves[size - 2 * stride + column] &= 0b10001111
        for left in range(0, size, stride):
            assumed_legal_moves[left] = assumed_legal_moves[left + stride - 1] = 0
            assumed_legal_moves[left + 1] &= 0b00111110
            assumed_legal_moves[left + stride - 2] &= 0b11100011


@inline_in_ir
def _build_grid_state_space[Agent: GridRecord](
    agent: Agent, functions: KernelFunctions, data: DomainData
) -> StateSpace[Agent]:
    legal = agent.domain.legal_move_masks
    assumed = select(agent.is_terrain_unknown, agent.assumed_legal_moves, legal)
    return GridStateSpace(
        agent,
        get_state_table(agent, functions.omits_flags),
        functions,
        agent.domain.stride,
        as_pointer(legal, np.uint8),
        as_pointer(assumed, np.uint8),
    )


def _encode_grid(domain: Domain) -> dict[str, object]:
    assert is_planar_grid(domain)
    is_cardinal = domain.moves == "cardinal"
    return {
        "legal_move_masks": domain.legal_move_masks,
        "padded_cells": domain.padded_cells,
        "stride": domain.stride,
        "size": domain.size,
        "diagonal_cost": 2 if is_cardinal else SQRT2,
        "is_cardinal": is_cardinal,
        "cuts_corners": domain.moves == "octile-cut",
        "restarts": False,
    }


def _get_grid_padding(domain: Domain) -> int:
    """Return the length of one row: `record_obstacle` writes that far beyond a padding cell."""
    assert is_planar_grid(domain)
    return domain.stride


GRID_STATE_SPACE = StateSpaceKind(
    _build_grid_state_space,
    GridRecord,
    _encode_grid,
    is_hashed=False,
    calls_domain_methods=False,
    get_padding=_get_grid_padding,
)
