"""Unoptimised implementations of the learning agents, as oracles that share no code with the kernels.

Cells are (x, y). Lookaheads use `ties=first`.
"""

import math
from collections import namedtuple
from functools import reduce
from operator import add

RING = [(-1, -1), (0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0)]
COSINES = [1, math.sqrt(0.5), 0, -math.sqrt(0.5), -1, -math.sqrt(0.5), 0, math.sqrt(0.5)]
EPSILON = 1e-4
Candidate = namedtuple("Option", "cell cost")


def compute_median(values):
    ordered, middle = sorted(values), len(values) // 2
    return ordered[middle] if len(values) % 2 else (ordered[middle - 1] + ordered[middle]) / 2


LOPS = {
    "min": min,
    "max": max,
    "avg": lambda values: reduce(add, values) / len(values),  # sum() uses compensated summation
    "median": compute_median,
    "second": lambda values: sorted(values)[:2][-1],
}


def compute_initial_h(moves, cell, goal):
    low, high = sorted([abs(cell[0] - goal[0]), abs(cell[1] - goal[1])])
    return float(low + high) if moves == "cardinal" else math.sqrt(2) * low + high - low


def list_legal_moves(moves, cell, is_free):
    x, y = cell
    candidates = []
    for dx, dy in RING:
        if not is_free((x + dx, y + dy)):
            continue
        if not (dx and dy):
            candidates.append(Candidate((x + dx, y + dy), 1.0))
        elif moves == "octile-cut" or (moves == "octile" and is_free((x + dx, y)) and is_free((x, y + dy))):
            candidates.append(Candidate((x + dx, y + dy), math.sqrt(2)))
    return candidates


def get_free_cells(free):
    return {(x, y) for y, row in enumerate(free) for x, is_free in enumerate(row) if is_free}


def compute_distances(cells, moves, source, removed=()):
    """Return the optimal cost from `source` to each reachable cell, by Dijkstra's algorithm."""
    settled, open_states = {}, {source: 0.0}
    while open_states:
        cell = min(open_states, key=open_states.get)
        settled[cell] = open_states.pop(cell)
        for successor, cost in list_legal_moves(moves, cell, cells.__contains__):
            if successor not in settled and successor not in removed:
                open_states[successor] = min(open_states.get(successor, math.inf), settled[cell] + cost)
    return settled


class Agent:
    def __init__(self, parameters, free, moves, start, goal, terrain="known", costs=None, edge_cost="mean"):
        self.parameters, self.moves, self.goal, self.terrain = parameters, moves, goal, terrain
        self.cells = get_free_cells(free)
        self.cell_costs = {(x, y): 1.0 if costs is None else float(costs[y][x]) for x, y in self.cells}
        self.min_cost, self.edge_cost = min(self.cell_costs.values()), edge_cost
        self.height, self.width = len(free), len(free[0])
        self.learned, self.removed, self.seen = {}, set(), set()
        self.path, self.cost, self.expansions, self.episodes, self.increase = [], 0.0, 0, 0, 0.0
        self.arrive(start)

    def run(self, max_moves=math.inf):
        while self.current != self.goal and len(self.path) <= max_moves:
            previous_values, previously_seen = dict(self.learned), set(self.seen)
            planned_path = (
                self.plan_one_step() if self.parameters["lookahead"] == "none" else self.plan_with_lookahead()
            )
            self.episodes += 1
            for successor in planned_path:
                costs = dict(list_legal_moves(self.moves, self.current, self.cells.__contains__))
                if successor not in costs or len(self.path) > max_moves:
                    break
                is_new = self.terrain == "unknown" and successor not in previously_seen
                if is_new and self.cell_costs[successor] > self.min_cost:
                    break
                h_increase = self.h(self.current) - previous_values.get(self.current, self.h0(self.current))
                if self.parameters["expendable"] and h_increase > EPSILON and self.is_expendable(self.current):
                    self.removed.add(self.current)
                self.cost += self.compute_move_cost(self.current, successor, costs[successor])
                self.arrive(successor)
        return self

    # Sensing and heuristic values

    def arrive(self, cell):
        self.current = cell
        self.path.append(cell)
        visible_offsets = [(dx, dy) for dx, dy in RING if self.moves != "cardinal" or not (dx and dy)]
        self.seen |= {cell, *((cell[0] + dx, cell[1] + dy) for dx, dy in visible_offsets)}

    def is_known(self, cell):
        return self.terrain == "known" or cell in self.seen

    def is_assumed_free(self, cell):
        is_in_bounds = 0 <= cell[0] < self.width and 0 <= cell[1] < self.height
        return cell in self.cells or (is_in_bounds and not self.is_known(cell))

    def compute_move_cost(self, origin, target, length):
        origin_cost, target_cost = (
            self.cell_costs[cell] if self.is_known(cell) else self.min_cost for cell in (origin, target)
        )
        return length * (target_cost if self.edge_cost == "target" else (origin_cost + target_cost) / 2)

    def list_neighbours(self, cell):
        return [
            Candidate(candidate.cell, self.compute_move_cost(cell, *candidate))
            for candidate in list_legal_moves(self.moves, cell, self.is_assumed_free)
            if candidate.cell not in self.removed
        ]

    def h0(self, cell):
        return self.min_cost * compute_initial_h(self.moves, cell, self.goal)

    def h(self, cell):
        return self.learned[cell] if cell in self.learned else self.h0(cell)

    # Blocks

    def f(self, candidate):
        return candidate.cost + self.h(candidate.cell)

    def compute_weighted_f(self, candidate):
        return self.parameters["wc"] * candidate.cost + self.h(candidate.cell)

    def select_move(self, candidates):
        h_increases = [self.h(candidate.cell) - self.h0(candidate.cell) for candidate in candidates]
        preferred = candidates
        if self.parameters["da"]:
            preferred = [
                candidate
                for candidate, h_increase in zip(candidates, h_increases, strict=True)
                if h_increase - min(h_increases) < EPSILON
            ]
        elif self.parameters["a"]:
            preferred = [
                candidate
                for candidate, h_increase in zip(candidates, h_increases, strict=True)
                if h_increase <= EPSILON
            ]
        return min(
            preferred or candidates, key=self.compute_swerve_score if self.parameters["choice"] == "swerve" else self.f
        ).cell

    def compute_swerve_score(self, candidate):
        straight = 0.0
        if self.parameters["lookahead"] == "none" and len(self.path) > 1 and self.current not in self.path[:-1]:
            (x0, y0), (x, y), (x1, y1) = self.path[-2], self.current, candidate.cell
            straight = COSINES[RING.index((x1 - x, y1 - y)) - RING.index((x - x0, y - y0))]
        return (
            self.parameters["swerve.cost"] * candidate.cost
            + self.h(candidate.cell)
            + self.parameters["swerve.turn"] * straight
        )

    def compute_backup(self, candidates):
        best = sorted(candidates, key=self.f)[: max(1, math.ceil(len(candidates) * self.parameters["b"]))]
        beam = [candidate for candidate in candidates if candidate in best]
        return self.parameters["w"] * LOPS[self.parameters["lop"]](
            [self.compute_weighted_f(candidate) for candidate in beam]
        )

    def increase_h(self, cell, value):
        if value > self.h(cell):
            self.increase += value - self.h(cell)
            self.learned[cell] = value

    def is_expendable(self, cell):
        ring = [(cell[0] + dx, cell[1] + dy) for dx, dy in RING]
        neighbours = {candidate.cell for candidate in self.list_neighbours(cell)}
        connecting_cells = neighbours
        if self.moves == "cardinal":
            connecting_cells = {
                candidate for candidate in ring if self.is_known(candidate) and candidate in self.cells
            } - self.removed
        connected = {min(neighbours)}
        for _ in ring:
            for first, second in zip(ring, ring[1:] + ring[:1], strict=True):
                if {first, second} <= connecting_cells and {first, second} & connected:
                    connected |= {first, second}
            if self.parameters["bridge"]:
                straight = neighbours & set(ring[1::2])
                for first in straight & connected:
                    connected |= straight & {candidate.cell for candidate in self.list_neighbours(first)}
        return neighbours <= connected

    # Episodes

    def plan_one_step(self):
        candidates = self.list_neighbours(self.current)
        successor = self.select_move(candidates)
        self.increase_h(self.current, self.compute_backup(candidates))
        self.expansions += 1
        return [successor]

    def plan_with_lookahead(self):
        expanded, g, parent = self.expand_local_search_space()
        self.expansions += len(expanded)
        self.propagate_g_values(expanded, g, parent)
        frontier = [Candidate(cell, g[cell]) for cell in g if cell not in expanded]
        planned_path = [self.select_move(frontier)]
        while parent[planned_path[0]] != self.current:
            planned_path.insert(0, parent[planned_path[0]])

        if self.parameters["learning"] == "dijkstra":
            self.run_dijkstra_update(expanded, {candidate.cell for candidate in frontier})
        else:
            value = self.compute_backup(frontier)
            for cell in expanded if self.parameters["learning"] == "rtaa" else [self.current]:
                self.increase_h(cell, value - self.parameters["wc"] * g[cell])
        return planned_path if self.parameters["commit"] == "path" else planned_path[:1]

    def expand_local_search_space(self):
        """Return the expanded cells, g values and parents. Ties go to the cell that was inserted in `g` first."""
        expanded, g, parent, depth = [], {self.current: 0.0}, {}, {self.current: 0}
        order = {"astar": lambda cell: g[cell] + self.h(cell), "greedy": self.h, "breadth": depth.get}
        while len(expanded) < self.parameters["n"]:
            cell = min((cell for cell in g if cell not in expanded), key=order[self.parameters["lookahead"]])
            if cell == self.goal:
                break
            expanded.append(cell)
            for successor, cost in self.list_neighbours(cell):
                depth.setdefault(successor, depth[cell] + 1)
                if g[cell] + cost < g.get(successor, math.inf):
                    g[successor], parent[successor] = g[cell] + cost, cell
        return expanded, g, parent

    def propagate_g_values(self, expanded, g, parent):
        previous_values = None
        while g != previous_values:
            previous_values = dict(g)
            for cell in expanded:
                for successor, cost in self.list_neighbours(cell):
                    if g[cell] + cost < g[successor]:
                        g[successor], parent[successor] = g[cell] + cost, cell

    def run_dijkstra_update(self, open_states, settled):
        neighbours_by_cell = {cell: self.list_neighbours(cell) for cell in open_states}

        def list_settled_neighbours(cell):
            return [candidate for candidate in neighbours_by_cell[cell] if candidate.cell in settled]

        while reached := [cell for cell in open_states if list_settled_neighbours(cell)]:
            cell = min(reached, key=lambda cell: min(map(self.compute_weighted_f, list_settled_neighbours(cell))))
            self.increase_h(cell, self.compute_backup(list_settled_neighbours(cell)))
            open_states.remove(cell)
            settled.add(cell)


def run_with_restarts(moves, h0, is_goal, start, n, learning):
    """Run RTAA* or LSS-LRTA* in a directed unit-cost domain such as Traffic. Return (cost, restart count)."""
    learned, dead, current, cost, restarts = {}, set(), start, 0, 0

    def h(state):
        return learned.get(state, h0(state))

    while not is_goal(current):
        expanded, g, target = {}, {current: 0}, current
        while target is not None and not is_goal(target) and len(expanded) < n:
            expanded[target] = [successor for successor in moves(target) if successor not in dead]
            for successor in expanded[target]:
                g[successor] = min(g.get(successor, math.inf), g[target] + 1)
            target = min((state for state in g if state not in expanded), key=lambda s: g[s] + h(s), default=None)
        if target is None:
            dead.update(expanded)
            current, restarts = start, restarts + 1
            continue
        if learning == "rtaa":
            learned |= {state: max(h(state), g[target] + h(target) - g[state]) for state in expanded}
        else:
            learned |= dict.fromkeys(expanded, math.inf)
            for _ in expanded:
                for state, successors in expanded.items():
                    learned[state] = min((1 + h(successor) for successor in successors), default=math.inf)
            dead.update(state for state in expanded if h(state) == math.inf)
        current, cost = target, cost + g[target]
    return cost, restarts
