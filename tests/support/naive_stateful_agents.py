"""Unoptimised backtracking, dynamic lookahead, pruning and error correction, on top of `naive_agents.Agent`."""

import math

from support.naive_agents import EPSILON, Agent


class StatefulAgent(Agent):
    def __init__(self, parameters, *arguments):
        self.stack, self.is_returning, self.episode_start = [], False, 0
        self.start_costs, self.tree_parents, self.pruned = {}, {}, set()
        self.distances, self.correction, self.stale = {}, 0.0, set()
        super().__init__(dict(parameters), *arguments)
        self.start_costs[self.current], self.base_n = 0.0, parameters.get("n")

    def arrive(self, cell):
        if self.path and not self.is_returning:
            self.stack.append(self.current)
        super().arrive(cell)

    def list_neighbours(self, cell):
        return [candidate for candidate in super().list_neighbours(cell) if candidate.cell not in self.pruned]

    def plan_one_step(self):
        old_h = self.h(self.current)
        return self.apply_backtracking(super().plan_one_step(), old_h)

    def apply_backtracking(self, path, old_h):
        self.is_returning = False
        has_learned = self.h(self.current) - old_h > EPSILON
        if has_learned and self.stack and self.increase > self.parameters.get("backtrack.quota", math.inf):
            previous = self.stack.pop()
            self.is_returning = previous in dict(self.list_neighbours(self.current))
        return [previous] if self.is_returning else path

    def plan_with_lookahead(self):
        old_h = self.h(self.current)
        if self.parameters["budget"] == "dynamic":
            self.parameters["n"] = self.base_n * max(1, len(self.path) - 1 - self.episode_start)
            self.episode_start = len(self.path) - 1
        path = self.plan_corrected() if self.parameters["lookahead"] == "corrected" else super().plan_with_lookahead()
        if self.parameters["pruning"] == "prune":
            self.update_pruning(self.expanded)
        return self.apply_backtracking(path, old_h)

    def expand_local_search_space(self):
        self.expanded, g, parent = super().expand_local_search_space()
        return list(self.expanded), g, parent  # the Dijkstra update empties its list

    # f-LRTA*

    def update_pruning(self, expanded):
        def relax_edge(source, target, cost):
            new_cost = self.start_costs.get(source, math.inf) + cost
            if source not in self.pruned and new_cost < self.start_costs.get(target, math.inf) - 1e-9:
                self.start_costs[target], self.tree_parents[target] = new_cost, source
                self.pruned.discard(target)

        for cell in expanded:
            for neighbour, cost in Agent.list_neighbours(self, cell):
                relax_edge(neighbour, cell, cost)
            for neighbour, cost in Agent.list_neighbours(self, cell):
                relax_edge(cell, neighbour, cost)
        while True:
            needed = {parent for child, parent in self.tree_parents.items() if child not in self.pruned}
            leaves = set(expanded) - needed - self.pruned
            if not leaves:
                return
            self.pruned |= leaves

    # f-hat

    def get_distances(self, cell):
        dx, dy = abs(cell[0] - self.goal[0]), abs(cell[1] - self.goal[1])
        initial = dx + dy if self.moves == "cardinal" else max(dx, dy)
        return self.distances.get(cell, (initial, initial))

    def plan_corrected(self):
        expanded, g, parent = [], {self.current: 0.0}, {}
        while True:
            frontier = [cell for cell in g if cell not in expanded]
            target = min(frontier, key=lambda s: g[s] + self.h(s) + self.correction * self.get_distances(s)[1])
            if target == self.goal or len(expanded) == self.parameters["n"]:
                break
            expanded.append(target)
            for successor, cost in self.list_neighbours(target):
                if g[target] + cost < g.get(successor, math.inf):
                    g[successor], parent[successor] = g[target] + cost, target
        self.expansions += len(expanded)
        self.propagate_g_values(expanded, g, parent)

        h_error, d_error, divisor = 0.0, 0.0, 1
        for cell in expanded:
            if options := [each for each in self.list_neighbours(cell) if each.cell != parent.get(cell)]:
                best = min(options, key=self.f)
                h_error += max(0, self.f(best) - self.h(cell))
                d_error += min(max(0, self.get_distances(best.cell)[0] + 1 - self.get_distances(cell)[0]), 1 - 1e-6)
                divisor += 1
        self.correction = h_error / divisor / (1 - d_error / divisor)
        self.stale = set(expanded)
        self.run_dijkstra_update(expanded, set(frontier))
        path = [target]
        while parent[path[0]] != self.current:
            path.insert(0, parent[path[0]])
        return path

    def increase_h(self, cell, value):
        super().increase_h(cell, value)
        if cell in self.stale:
            self.stale.remove(cell)
            best = min((each for each in self.list_neighbours(cell) if each.cell not in self.stale), key=self.f)
            d, unlearned_d = self.get_distances(best.cell)
            self.distances[cell] = d + 1, unlearned_d
