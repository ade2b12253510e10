"""D* Lite, which searches backwards from the goal and repairs that search after each observation."""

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
    get_open_list,
    is_queue_full,
)
from blocks.agents.kind import AgentKind, Requirement
from blocks.jit.decorators import inline_in_ir, jit_methods
from blocks.jit.intrinsics import as_pointer, load_atomic_flag, mark_cold_path
from blocks.jit.memory import Pointer
from blocks.jit.priority_queue import PriorityQueue
from blocks.primitives.job_records import TerminationReason
from blocks.primitives.kernel_records import RunState
from blocks.primitives.record_types import Address, PerStateTable
from blocks.primitives.state_spaces.grid import GridRecord, GridStateSpace
from blocks.primitives.state_table import DEPARTED, TOUCHED


class DStarRunState(RunState):
    has_started: bool  # `outcome` cannot tell, since it is not reset when a goal moves
    key_offset: float  # km
    repair_state: int  # the agent's state at the last repair


class DStarRecord(OpenListRecord, GridRecord):
    run: DStarRunState
    rhs: Annotated[Address, PerStateTable(np.float64, initial=math.inf)]


@jit_methods
class IncrementalSearch(NamedTuple):
    """Each inconsistent state has a queue entry of at most its key. Other entries are stale, and skipped."""

    state_space: GridStateSpace[DStarRecord]
    agent: DStarRecord
    queue: PriorityQueue
    g: Pointer[float]
    rhs: Pointer[float]

    def is_inconsistent(self, slot: int) -> bool:
        g, rhs = self.g[slot], self.rhs[slot]
        return min(g, rhs) * ROUNDING_TOLERANCE < max(g, rhs)

    def estimate_cost_from_agent(self, slot: int) -> float:
        x, y = self.state_space.get_goal_offset(slot)
        return self.state_space.compute_offset_h0(x - self.agent.x, y - self.agent.y)

    def compute_entry(self, slot: int) -> tuple[int, int]:
        cost = min(self.g[slot], self.rhs[slot])
        key = encode_key(cost + self.estimate_cost_from_agent(slot) + self.agent.run.key_offset)
        return key, encode_tie_cost(cost) | slot

    def set_rhs(self, slot: int, rhs: float) -> None:
        self.rhs[slot] = rhs
        self.state_space.state_table.set_flags(slot, TOUCHED)
        self.enqueue_if_inconsistent(slot)

    def enqueue_if_inconsistent(self, slot: int) -> None:
        if self.is_inconsistent(slot):
            key, tie = self.compute_entry(slot)
            self.queue.push(key, tie)

    def compact_queue(self) -> None:
        if is_queue_full(self.agent):
            mark_cold_path()
            self.queue.clear()
            for i in range(self.agent.touched_count):
                self.enqueue_if_inconsistent(self.state_space.state_table.touched_slots[i])

    def find_best_move(self, slot: int) -> tuple[int, float]:
        """Return the first move of least `c + g` and that sum, or -1 and infinity."""
        best_move, min_cost, cursor = -1, math.inf, generate_all_edges(self.state_space, slot)
        while cursor:
            cursor, successor, cost, move = self.state_space.get_next_successor(slot, cursor)
            if (cost + self.g[successor]) * ROUNDING_TOLERANCE < min_cost:
                best_move, min_cost = move, cost + self.g[successor]
        return best_move, min_cost

    def recompute_rhs(self, slot: int) -> None:
        if self.rhs[slot] != math.inf and not self.state_space.is_goal(slot):  # edges are never added
            _, rhs = self.find_best_move(slot)
            if rhs != self.rhs[slot]:
                self.set_rhs(slot, rhs)

    def update_around_obstacles(self, obstacles: int) -> None:
        """Update the tails of the edges that `obstacles`, a result of `sense_neighbours`, changed."""
        for direction in range(8):
            if obstacles >> direction & 1:
                self.compact_queue()
                obstacle = self.state_space.get_adjacent_slot(self.agent.state, direction)
                if self.state_space.assumed_legal_moves[obstacle]:  # a free cell whose cost increased
                    self.recompute_rhs(obstacle)
                else:
                    self.g[obstacle] = self.rhs[obstacle] = math.inf
                for side in range(8):
                    self.recompute_rhs(self.state_space.get_adjacent_slot(obstacle, side))

    def expand_inconsistent_state(self, slot: int) -> None:
        state_space, old_g, rhs = self.state_space, self.g[slot], self.rhs[slot]
        is_overconsistent = old_g > rhs
        self.g[slot] = rhs if is_overconsistent else math.inf
        self.enqueue_if_inconsistent(slot)
        cursor = state_space.get_predecessor_cursor(slot, self.rhs, rhs if is_overconsistent else -math.inf, 1.0)
        while cursor:
            cursor, predecessor, cost, _ = state_space.get_next_predecessor(slot, cursor)
            if is_overconsistent:
                if (cost + rhs) * ROUNDING_TOLERANCE < self.rhs[predecessor]:
                    self.set_rhs(predecessor, cost + rhs)
            elif cost + old_g <= self.rhs[predecessor] * ROUNDING_TOLERANCE:
                self.recompute_rhs(predecessor)

    def repair_search(self, stop: Address) -> None:
        """Expand every state whose key is at most the agent's. The margin of 1 covers the rounding of keys."""
        agent = self.agent
        agent.outcome.episodes += 1
        while not load_atomic_flag(stop):
            self.compact_queue()
            key = self.queue.get_min_key()
            if key > encode_key(min(self.g[agent.state], self.rhs[agent.state]) + agent.run.key_offset) + 1:
                return
            tie = self.queue.pop()
            slot = tie & INDEX_MASK
            if self.is_inconsistent(slot):
                current_key, current_tie = self.compute_entry(slot)
                if key < current_key + (tie < current_tie):
                    self.queue.push(current_key, current_tie)
                else:
                    agent.outcome.expansions += 1
                    self.expand_inconsistent_state(slot)
        agent.outcome.end = TerminationReason.INTERRUPTED.value


@inline_in_ir
def _get_incremental_search(state_space: GridStateSpace[DStarRecord]) -> IncrementalSearch:
    agent = state_space.agent
    return IncrementalSearch(
        state_space, agent, get_open_list(agent), as_pointer(agent.g, np.float64), as_pointer(agent.rhs, np.float64)
    )


def _step_dstar_lite_agent(state_space: GridStateSpace[DStarRecord], stop: Address) -> None:
    """Search backwards from the goal, and repair. This is not agent-centred, and has no bound on the time per move.

    g(u) and rhs(u) are costs to the goal, initially infinite. rhs(goal) = 0, and elsewhere rhs(u) is the least c + g
    over the successors of u. The queue holds the states with g != rhs. With k = min(g(u), rhs(u)), the key of u is
    (k + h0(s, u) + km, k), and km is initially 0.

    until s is the goal:
        in unknown terrain, sense the neighbours of s; unsensed cells are assumed to be free
        on the first move, or if an edge was removed or its cost increased:
            km += h0(the s of the last repair, s), and recompute rhs at the tail of each such edge
            while the least key is at most the key of s, pop its state u:
                if its stored key is below its current key: reinsert u
                else if g(u) > rhs(u): g(u) = rhs(u), and recompute rhs for its predecessors
                else: g(u) = infinity, and recompute rhs for its predecessors
        move to the successor of least c + g, the first on a tie
    """
    search, agent = _get_incremental_search(state_space), state_space.agent
    obstacles, is_first_move = state_space.sense_neighbours(), not agent.run.has_started
    if is_first_move or obstacles:
        if is_first_move:
            agent.run.has_started = True
            search.queue.clear()
            search.set_rhs(agent.job.goal, 0.0)
        else:
            agent.run.key_offset += search.estimate_cost_from_agent(agent.run.repair_state)
        agent.run.repair_state = agent.state
        search.update_around_obstacles(obstacles)
        search.repair_search(stop)
        if agent.outcome.end != TerminationReason.RUNNING.value:
            return
    move, _ = search.find_best_move(agent.state)
    if move < 0 or search.g[agent.state] == math.inf:
        agent.outcome.end = TerminationReason.DEAD_END.value
    else:
        state_space.state_table.set_flags(agent.state, DEPARTED)
        state_space.apply_path_move(move)


DSTAR_LITE_AGENT = AgentKind(
    _step_dstar_lite_agent,
    DStarRecord,
    requirements=(Requirement("is_planar_grid", "a grid, for predecessors and a heuristic between any two states"),),
    learns=False,
    expands_states=True,
    is_agent_centred=False,
    is_real_time=False,
)
