"""The `StateSpace` of a grid with cell costs. It rescales the results of `GridStateSpace`, in separate kernels."""

from dataclasses import replace
from typing import Annotated

import numpy as np

from blocks.domains.base import Domain
from blocks.domains.grid.cell_costs import TARGET_WEIGHTS, compute_move_cost
from blocks.domains.grid.domain import is_planar_grid
from blocks.domains.grid.moves import MOVE_COSTS
from blocks.jit.decorators import inline, inline_in_ir, jit_methods
from blocks.jit.intrinsics import as_pointer, get_direction_item, prefetch_column, select
from blocks.jit.masked_values import LaneValues
from blocks.jit.memory import Pointer
from blocks.jit.simd import Lanes, build_constant, compare_less, load_neighbourhood, maximum
from blocks.primitives.kernel_functions import DomainData, KernelFunctions
from blocks.primitives.record_types import Address, Buffer, TableSizes
from blocks.primitives.state_spaces.grid import GRID_STATE_SPACE, GridDomainRecord, GridRecord, GridStateSpace
from blocks.primitives.state_spaces.protocol import Candidates, EdgeStep, StateSpace
from blocks.primitives.state_table import SENSED

_LENGTHS = np.array(MOVE_COSTS)
_get_length_lanes = build_constant(MOVE_COSTS)
_PREFETCH_DISTANCE = 4  # moves
_EARLIER_RUN = -1


class WeightedGridDomainRecord(GridDomainRecord):
    cell_costs: Address
    min_cost: float
    target_weight: float


def _count_sensed_slots(sizes: TableSizes) -> int:
    return sizes.slot_count * sizes.expands_states


class WeightedGridRecord(GridRecord):
    domain: WeightedGridDomainRecord
    # In unknown terrain, the cells that were sensed to cost more than `min_cost`, their costs (0 for any other cell),
    # and `outcome.episodes` at the time.
    sensed_cell_count: int
    sensed_cells: Annotated[Address, Buffer(np.int32, _count_sensed_slots, is_persistent=True)]
    sensed_costs: Annotated[Address, Buffer(np.float64, _count_sensed_slots, is_persistent=True)]
    sensed_episodes: Annotated[Address, Buffer(np.int64, _count_sensed_slots, is_persistent=True)]


# Numba has no `super`.
_build_uniform_state_space = GRID_STATE_SPACE.build
_reset_uniform_for_run = inline(GridStateSpace.reset_for_run)
_compute_uniform_h0 = inline(GridStateSpace.compute_offset_h0)
_get_uniform_candidates = inline(GridStateSpace.get_candidates)
_apply_uniform_move = inline(GridStateSpace.apply_move)
_prefetch_uniform_tables = inline(GridStateSpace.prefetch_ahead)
_is_uniform_move_legal = inline(GridStateSpace.is_move_legal)
_get_next_uniform_successor = inline(GridStateSpace.get_next_successor)
_get_uniform_settled_successors = inline(GridStateSpace.get_settled_successors)
_sense_obstacles = inline(GridStateSpace.sense_neighbours)


@jit_methods
class WeightedGridStateSpace(GridStateSpace[WeightedGridRecord]):
    """In unknown terrain, a cell that has not been sensed is assumed to cost `min_cost`."""

    def reset_for_run(self, keep_learned_values: bool) -> None:
        _reset_uniform_for_run(self, keep_learned_values)
        agent = self.agent
        for i in range(agent.sensed_cell_count):
            cell = as_pointer(agent.sensed_cells, np.int32)[i]
            as_pointer(agent.sensed_episodes, np.int64)[cell] = _EARLIER_RUN
            as_pointer(agent.sensed_costs, np.float64)[cell] *= keep_learned_values
        agent.sensed_cell_count *= keep_learned_values

    def compute_offset_h0(self, x: float, y: float) -> float:
        return self.agent.domain.min_cost * _compute_uniform_h0(self, x, y)

    def get_candidates(self) -> Candidates:
        agent, domain, uniform = self.agent, self.agent.domain, _get_uniform_candidates(self)
        costs, mask = as_pointer(domain.cell_costs, np.float64), uniform.c.mask  # type: ignore[attr-defined]
        neighbour_costs = load_neighbourhood(costs, agent.state, self.stride)
        c = compute_move_cost(_get_length_lanes(), costs[agent.state], neighbour_costs, domain.target_weight)
        h0 = domain.min_cost * uniform.h0.items  # type: ignore[attr-defined]  # always `LaneValues` on a grid
        h = maximum(h0, load_neighbourhood(self.state_table.h, agent.state, self.stride))
        return Candidates(
            LaneValues(c, mask), LaneValues(h, mask), LaneValues(h0, mask), uniform.straight, uniform.direction
        )

    def apply_move(self, candidate_index: int) -> None:
        agent, domain = self.agent, self.agent.domain
        costs, origin, previous_cost = as_pointer(domain.cell_costs, np.float64), agent.state, agent.outcome.cost
        _apply_uniform_move(self, candidate_index)
        length = get_direction_item(_LENGTHS, candidate_index)
        move_cost = compute_move_cost(length, costs[origin], costs[agent.state], domain.target_weight)
        agent.outcome.cost = previous_cost + move_cost

    def prefetch_ahead(self, candidate_index: int) -> None:
        _prefetch_uniform_tables(self, candidate_index)
        cell = self.agent.state + _PREFETCH_DISTANCE * get_direction_item(self.agent.offsets, candidate_index)
        prefetch_column(as_pointer(self.agent.domain.cell_costs, np.float64), cell, self.stride)

    def is_move_legal(self, move: int) -> bool:
        """Also reject a move into a cell that the last episode assumed to be cheaper, so that the agent replans."""
        agent = self.agent
        target = agent.state + agent.offsets[move]
        return _is_uniform_move_legal(self, move) and not (
            agent.sensed_cell_count
            and as_pointer(agent.sensed_costs, np.float64)[target]
            and as_pointer(agent.sensed_episodes, np.int64)[target] == agent.outcome.episodes
        )

    def get_assumed_cost_table(self) -> Pointer[float]:
        """Return the cell costs that the agent plans with. Entries below `min_cost` stand for `min_cost`."""
        agent = self.agent
        return as_pointer(select(agent.is_terrain_unknown, agent.sensed_costs, agent.domain.cell_costs), np.float64)

    def compute_edge_costs(self, slot: int, neighbour_weight: float) -> Lanes:
        """Return the assumed costs of the eight edges at `slot`, in which the other cell has `neighbour_weight`."""
        costs, min_cost = self.get_assumed_cost_table(), self.agent.domain.min_cost
        neighbour_costs = maximum(load_neighbourhood(costs, slot, self.stride), min_cost)
        return compute_move_cost(_get_length_lanes(), maximum(costs[slot], min_cost), neighbour_costs, neighbour_weight)

    def get_edge_cursor(self, slot: int, g: Pointer[float], base: float, weight: float, neighbour_weight: float) -> int:
        c = self.compute_edge_costs(slot, neighbour_weight)
        is_improved = compare_less(base + weight * c, load_neighbourhood(g, slot, self.stride))
        return self.assumed_legal_moves[slot] & is_improved

    def get_next_edge(self, slot: int, cursor: int, neighbour_weight: float) -> EdgeStep:
        cursor, neighbour, length, direction = _get_next_uniform_successor(self, slot, cursor)
        costs, min_cost = self.get_assumed_cost_table(), self.agent.domain.min_cost
        slot_cost, neighbour_cost = maximum(costs[slot], min_cost), maximum(costs[neighbour], min_cost)
        return cursor, neighbour, compute_move_cost(length, slot_cost, neighbour_cost, neighbour_weight), direction

    def get_successor_cursor(self, slot: int, g: Pointer[float], base: float, weight: float) -> int:
        return self.get_edge_cursor(slot, g, base, weight, self.agent.domain.target_weight)

    def get_next_successor(self, slot: int, cursor: int) -> EdgeStep:
        return self.get_next_edge(slot, cursor, self.agent.domain.target_weight)

    def get_predecessor_cursor(self, slot: int, g: Pointer[float], base: float, weight: float) -> int:
        return self.get_edge_cursor(slot, g, base, weight, 1.0 - self.agent.domain.target_weight)

    def get_next_predecessor(self, slot: int, cursor: int) -> EdgeStep:
        return self.get_next_edge(slot, cursor, 1.0 - self.agent.domain.target_weight)

    def get_settled_successors(self, slot: int, g: Pointer[float]) -> tuple[LaneValues, LaneValues]:
        _, h = _get_uniform_settled_successors(self, slot, g)
        return LaneValues(self.compute_edge_costs(slot, self.agent.domain.target_weight), h.mask), h

    def sense_neighbours(self) -> int:
        agent, changes = self.agent, 0
        if agent.is_terrain_unknown and not self.state_table.flags[agent.state] & SENSED:
            self.sense_cost(agent.state)
            for direction in range(int(agent.domain.is_cardinal), 8, 1 + agent.domain.is_cardinal):
                changes |= self.sense_cost(agent.state + agent.offsets[direction]) << direction
        return changes | _sense_obstacles(self)

    def sense_cost(self, cell: int) -> bool:
        """Record the cost of `cell`, and return whether the cell is free and costs more than was assumed."""
        agent, domain = self.agent, self.agent.domain
        sensed_costs, cost = as_pointer(agent.sensed_costs, np.float64), as_pointer(domain.cell_costs, np.float64)[cell]
        if cost <= maximum(sensed_costs[cell], domain.min_cost) or not as_pointer(domain.padded_cells, np.uint8)[cell]:
            return False
        as_pointer(agent.sensed_cells, np.int32)[agent.sensed_cell_count] = cell
        agent.sensed_cell_count += sensed_costs[cell] == 0
        sensed_costs[cell], as_pointer(agent.sensed_episodes, np.int64)[cell] = cost, agent.outcome.episodes
        agent.run.has_found_obstacle = True
        return True


@inline_in_ir
def _build_weighted_grid_state_space(
    agent: WeightedGridRecord, functions: KernelFunctions, data: DomainData
) -> StateSpace[WeightedGridRecord]:
    uniform = _build_uniform_state_space(agent, functions, data)
    return WeightedGridStateSpace(*uniform)  # type: ignore[misc]


def _encode_weighted_grid(domain: Domain) -> dict[str, object]:
    assert is_planar_grid(domain)
    return {
        **GRID_STATE_SPACE.encode_domain(domain),
        "cell_costs": domain.padded_costs,
        "min_cost": domain.min_cost,
        "target_weight": TARGET_WEIGHTS[domain.edge_cost],
    }


WEIGHTED_GRID_STATE_SPACE = replace(
    GRID_STATE_SPACE,
    build=_build_weighted_grid_state_space,
    record=WeightedGridRecord,
    encode_domain=_encode_weighted_grid,
)
