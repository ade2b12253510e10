"""The methods that a learning rule calls."""

import math
import sys

from blocks.export.rules.agent import Agent, get_bits
from blocks.export.rules.candidates import Values, add_candidate, compute_backup
from blocks.export.rules.formulas import EXPANDED, SETTLED
from blocks.export.rules.grid import H_INCREASED, get_move_cost
from blocks.export.rules.priority_queue import pop_cell, push_cell
from blocks.primitives.kernel_records import EPSILON

MAX_FLOAT = sys.float_info.max


def list_frontier(agent: Agent) -> None:
    """Set the candidates to the generated cells that were not expanded, in the order of generation."""
    agent.candidate_count = 0
    for i in range(agent.generated_count):
        cell = agent.generated[i]
        if not agent.search_flags[cell] & EXPANDED:
            add_candidate(agent, cell, agent.g_values[cell], agent.h_values[cell])


def list_settled_neighbours(agent: Agent, cell: int) -> None:
    agent.candidate_count = 0
    for direction in range(8):
        neighbour = cell + agent.offsets[direction]
        if agent.legal_moves[cell] >> direction & 1 and agent.search_flags[neighbour] & SETTLED:
            add_candidate(agent, neighbour, get_move_cost(agent, cell, direction), agent.h_values[neighbour])


def relax_key(agent: Agent, cell: int, key: float) -> None:
    """Decrease the key of `cell` in the Dijkstra update, which stores its keys in `g_values`."""
    key = min(key, MAX_FLOAT)
    if key < agent.g_values[cell]:
        agent.g_values[cell] = key
        push_cell(agent, cell, get_bits(key), agent.orders[cell])


class Episode(Values):
    def size(self) -> int:
        return self.expanded_count

    def state(self, index: int) -> int:
        return self.expanded[index]

    def g(self, cell: int) -> float:
        return self.g_values[cell]

    def value(self) -> float:
        """Return the value that is backed up from the frontier."""
        if self.target_is_queue_minimum and self.uses_min_backup and self.wc == 1 and self.backup_target >= 0:
            return self.w * (self.g_values[self.backup_target] + self.h_values[self.backup_target])
        list_frontier(self)
        return compute_backup(self)

    def raise_h(self, cell: int, value: float) -> None:
        if value - self.h_values[cell] > EPSILON:
            self.flags[cell] |= H_INCREASED
        self.h_values[cell] = max(value, self.h_values[cell])

    def begin_sweep(self) -> None:
        """Start the Dijkstra update: settle the frontier, and enqueue its expanded neighbours."""
        for i in range(self.generated_count):
            if not self.search_flags[self.generated[i]] & EXPANDED:
                self.search_flags[self.generated[i]] |= SETTLED
        self.queue_size = 0
        for i in range(self.expanded_count):
            cell, key = self.expanded[i], math.inf
            self.g_values[cell], self.orders[cell] = math.inf, i
            list_settled_neighbours(self, cell)
            for j in range(self.candidate_count):
                key = min(self.wc * self.candidate_c[j] + self.candidate_h[j], key)
            if self.candidate_count > 0:
                relax_key(self, cell, key)

    def next_inward(self) -> int:
        """Return the unsettled cell with the minimum key, or -1."""
        cell = pop_cell(self)
        while cell >= 0 and self.search_flags[cell] & SETTLED:
            cell = pop_cell(self)
        return cell

    def settled_value(self, cell: int) -> float:
        """Return the value that is backed up from the settled neighbours of `cell`."""
        if self.uses_min_backup and self.g_values[cell] < MAX_FLOAT:
            return self.w * self.g_values[cell]
        list_settled_neighbours(self, cell)
        return compute_backup(self)

    def settle(self, cell: int) -> None:
        self.search_flags[cell] |= SETTLED
        for direction in range(8):
            neighbour = cell + self.offsets[direction]
            if self.legal_moves[cell] >> direction & 1 and not self.search_flags[neighbour] & SETTLED:
                c = get_move_cost(self, neighbour, direction ^ 4)
                if self.search_flags[neighbour] & EXPANDED:
                    relax_key(self, neighbour, self.wc * c + self.h_values[cell])
