"""Unoptimised A*, TBA* and replanning by Dijkstra's algorithm, as oracles that share no code with the kernels."""

import math
from itertools import pairwise

from support.naive_agents import RING, compute_distances, compute_initial_h, get_free_cells, list_legal_moves


class BestFirstSearch:
    def __init__(self, start, list_successors, is_goal, compute_key):
        self.list_successors, self.is_goal, self.compute_key = list_successors, is_goal, compute_key
        self.g, self.parents, self.order, self.open, self.closed = {start: 0.0}, {}, {start: 0}, {start}, set()

    def get_best_state(self):
        def get_priority(state):
            return round(self.compute_key(self.g[state], state), 7), -round(self.g[state], 7), self.order[state]

        return min(self.open, key=get_priority)

    def expand_states(self, limit):
        count = 0
        while count < limit and not self.is_goal(state := self.get_best_state()):
            count += 1
            self.open.remove(state)
            self.closed.add(state)
            for successor, cost in self.list_successors(state):
                if successor not in self.closed and self.g[state] + cost < self.g.get(successor, math.inf) - 1e-9:
                    self.g[successor], self.parents[successor] = self.g[state] + cost, state
                    self.order.setdefault(successor, len(self.order))
                    self.open.add(successor)
        return count

    def build_path(self):
        path = [self.get_best_state()]
        while path[0] in self.parents:
            path.insert(0, self.parents[path[0]])
        return path


def simulate_time_bounded(search, start, n, max_steps, threshold):
    """Return the states that TBA* visits."""
    visited, path, traceback = [start], [], []
    while not search.is_goal(state := visited[-1]):
        search.expand_states(n)
        traceback = traceback or [search.get_best_state()]
        for _ in range(max_steps):
            if traceback[0] not in (start, state):
                traceback.insert(0, search.parents[traceback[0]])
        if traceback[0] in (start, state):
            is_exempt = not (threshold and path) or search.is_goal(traceback[-1]) or state == path[-1]
            if is_exempt or search.g[traceback[-1]] > search.g[path[-1]] - 1e-9:
                path = traceback
            traceback = []
        if state in path[:-1]:
            visited.append(path[path.index(state) + 1])
        else:
            visited.append(visited[-2] if state == start else search.parents[state])
    return visited


class AssumedGrid:
    """A grid on which unsensed cells are free."""

    def __init__(self, free, moves):
        self.moves, self.true_cells = moves, get_free_cells(free)
        self.cells = get_free_cells([[True] * len(row) for row in free])

    def sense_neighbours(self, cell):
        offsets = RING[1::2] if self.moves == "cardinal" else RING
        self.cells -= {(cell[0] + dx, cell[1] + dy) for dx, dy in offsets} - self.true_cells

    def list_successors(self, cell):
        return list_legal_moves(self.moves, cell, self.cells.__contains__)


def simulate_repeated_astar(grid, start, goal, weight):
    """Return the visited cells, and the expansions of each search."""
    visited, path, expansions = [start], [], []
    while (cell := visited[-1]) != goal:
        grid.sense_neighbours(cell)
        if not path or any(head not in dict(grid.list_successors(tail)) for tail, head in pairwise(path)):
            search = BestFirstSearch(
                cell,
                grid.list_successors,
                goal.__eq__,
                lambda g, state: g + weight * compute_initial_h(grid.moves, state, goal),
            )
            expansions.append(search.expand_states(math.inf))
            path = search.build_path()
        path = path[1:]
        visited.append(path[0])
    return visited, expansions


def simulate_optimal_replanning(grid, start, goal):
    """Return the cells visited by always making the first move of a cheapest assumed path, as D* Lite does."""
    visited = [start]
    while (cell := visited[-1]) != goal:
        grid.sense_neighbours(cell)
        distances = compute_distances(grid.cells, grid.moves, goal)
        visited.append(min(grid.list_successors(cell), key=lambda move: round(move.cost + distances[move.cell], 7))[0])
    return visited
