"""Small random problems and algorithms for the tests of agents."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

import blocks
from blocks.domains.grid.moves import MOVE_RULES
from blocks.primitives.job_records import JOB, NO_LIMIT
from support import naive_agents

MOVE_TERRAIN_CASES = list(product(MOVE_RULES, ["known", "unknown"]))


@dataclass
class Problem:
    free: np.ndarray
    moves: str
    terrain: str
    start: tuple
    goal: tuple
    optimal: float
    costs: np.ndarray | None = None
    edge_cost: str = "mean"

    @cached_property
    def grid(self):
        return blocks.Grid(self.free, self.moves, self.costs, self.edge_cost)

    def build_jobs(self, max_moves=NO_LIMIT, max_cost=math.inf, seed=0):
        jobs = np.zeros(1, JOB)
        jobs["start"], jobs["goal"] = self.grid.state(*self.start), self.grid.state(*self.goal)
        jobs["max_moves"], jobs["max_cost"], jobs["seed"] = max_moves, max_cost, seed
        return jobs

    def run(self, algorithm, **limits):
        return blocks.run_agents(self.grid, [algorithm], self.build_jobs(**limits), terrain=self.terrain)[0][0]

    def trace(self, algorithm, max_moves, seed=0):
        return blocks.trace_agent(self.grid, algorithm, self.build_jobs(max_moves, seed=seed)[0], terrain=self.terrain)

    def run_naive_agent(self, algorithm):
        return naive_agents.Agent(
            algorithm.parameters, self.free, self.moves, self.start, self.goal, self.terrain, self.costs, self.edge_cost
        )

    def to_cells(self, states):
        x, y = self.grid.coordinates(np.asarray(states, np.int64))
        return list(zip(x.tolist(), y.tolist(), strict=True))

    def h0(self, cell):
        return self.grid.min_cost * naive_agents.compute_initial_h(self.moves, cell, self.goal)

    def get_increased_h(self, trace):
        """Return the learned h of each cell in `trace` whose h differs from h0."""
        learned = zip(self.to_cells(trace.learned_states), trace.learned_h.tolist(), strict=True)
        return {cell: h for cell, h in learned if h != self.h0(cell)}


def generate_problem(rng, moves, terrain, side=14):
    """Return a problem on a random grid. The start is in the more distant half of the goal's connected component."""
    while True:
        free = rng.random(rng.integers(side // 2, side + 1, 2)) > rng.uniform(0, 0.35)
        for _ in range(side // 3):
            view = free if rng.random() < 0.5 else free.T
            row, column = rng.integers(view.shape)
            view[row, column : column + side // 2] = False
        cells = naive_agents.get_free_cells(free.tolist())
        if not cells:
            continue
        goal = sorted(cells)[rng.integers(len(cells))]
        optimal = naive_agents.compute_distances(cells, moves, goal)
        if len(optimal) > side:
            start = list(optimal)[rng.integers(len(optimal) // 2, len(optimal))]
            return Problem(free, moves, terrain, start, goal, optimal[start])


def generate_weighted_problem(rng, moves, terrain, side=14):
    """Like `generate_problem`, with a few distinct cell costs or with continuous ones, under either cost rule."""
    problem = generate_problem(rng, moves, terrain, side)
    shape = problem.free.shape
    costs = rng.choice([1, 1, 2, 5], shape) if rng.random() < 0.5 else rng.uniform(0.3, 4, shape)
    problem = replace(problem, costs=costs, edge_cost=str(rng.choice(["mean", "target"])))
    jobs = problem.build_jobs()
    return replace(problem, optimal=problem.grid.optimal_costs(jobs["start"], jobs["goal"])[0])


def generate_algorithm(rng, **fixed):
    """Return a random valid algorithm from the two papers' parameter space, with `fixed` overriding the draws."""

    def choose_randomly(*options):
        return options[rng.integers(len(options))]

    while True:
        values = {
            "lookahead": choose_randomly("none", "astar", "greedy", "breadth"),
            "n": choose_randomly(1, 2, 3, 5, 8, 20, 70),
            "ties": choose_randomly("random", "first"),
            "learning": choose_randomly("local", "rtaa", "dijkstra"),
            "commit": choose_randomly("path", "one"),
            "w": choose_randomly(1, 1, rng.uniform(1, 1.2), rng.uniform(1, 10)),
            "wc": choose_randomly(1, 2, rng.uniform(1, 10)),
            "b": choose_randomly(0, 0.5, 1, 1, rng.random()),
            "lop": choose_randomly("min", "min", "avg", "median", "max", "second"),
            "da": choose_randomly(False, False, True),
            "a": choose_randomly(False, True),
            "expendable": choose_randomly(False, True),
            "bridge": choose_randomly(False, True),
        }
        try:
            return blocks.Algorithm.of(values | fixed)
        except blocks.InputError:  # commit=one is invalid with some of the other blocks
            continue
