"""A small instance of every domain, with problems on it."""

import math
from functools import cache

import numpy as np
from scipy import sparse

import blocks
from blocks.domains.finish_line import FinishLineRacetrack
from blocks.domains.graph import Graph, generate_road_graph
from blocks.domains.racetrack import Racetrack
from blocks.domains.tiles import Tiles
from blocks.domains.traffic import generate_traffic
from blocks.primitives.job_records import JOB


class Ring(blocks.Domain):
    """A minimal user-defined domain: a cycle of `size` states."""

    degree = 2

    def __init__(self, size):
        self.size, self.data = size, (size,)

    @staticmethod
    def successors(data, state, states, costs):
        states[0], states[1] = (state + 1) % data[0], (state - 1) % data[0]
        costs[0] = costs[1] = 1.5
        return 2


def build_wheel_graph(rng):
    """Return a wheel graph whose hub has degree 99, which exceeds the SIMD lane count."""
    rim = np.arange(1, 100)
    endpoints = np.concatenate([rim, rim]), np.concatenate([np.roll(rim, 1), 0 * rim])
    return Graph(
        sparse.coo_array((np.concatenate([rng.random(99) + 0.5, rng.random(99) + 6]), endpoints)), directed=False
    )


def build_directed_graph(rng):
    """Return a road graph with asymmetric costs, one-way arcs and dead ends."""
    roads = generate_road_graph(150, 0.6, rng)
    row_offsets, heads, costs = roads.data[:3]
    tails = np.repeat(np.arange(150), np.diff(row_offsets))
    is_included = (rng.random(len(tails)) > 0.2) & (tails % 20 > 0)
    costs = costs * rng.uniform(1, 2, len(costs))
    return Graph(
        sparse.coo_array((costs[is_included], (tails[is_included], heads[is_included])), (150, 150)), roads.points
    )


def build_finish_line_track(rng):
    free, finish = rng.random((10, 12)) > 0.1, np.zeros((10, 12), bool)
    finish[[2, 3, 4, 7], [10, 10, 11, 8]] = True
    return FinishLineRacetrack(free | finish, finish, 2)


DOMAINS = {
    "grid": lambda rng: blocks.Grid(rng.random((12, 15)) > 0.25),
    "cardinal grid": lambda rng: blocks.Grid(rng.random((12, 15)) > 0.25, "cardinal"),
    "weighted grid": lambda rng: blocks.Grid(rng.random((12, 15)) > 0.25, costs=rng.uniform(0.5, 4, (12, 15))),
    "asymmetric grid": lambda rng: blocks.Grid(
        rng.random((12, 15)) > 0.25, "octile-cut", rng.integers(1, 6, (12, 15)), "target"
    ),
    "roads": lambda rng: generate_road_graph(150, 0.3, rng),
    "graph without coordinates": build_wheel_graph,
    "directed graph": build_directed_graph,
    "traffic": lambda rng: generate_traffic(8, 0.4, rng),
    "8-puzzle": lambda rng: Tiles(3),
    "weighted 8-puzzle": lambda rng: Tiles(3, "tile", "last"),
    "15-puzzle": lambda rng: Tiles(4),
    "racetrack": lambda rng: Racetrack(rng.random((10, 12)) > 0.1, 2),
    "racetrack with a finish line": build_finish_line_track,
    "a user's": lambda rng: Ring(31),
}
TOO_LARGE_TO_LIST = {"8-puzzle", "weighted 8-puzzle", "15-puzzle"}


@cache
def get_example(name):
    """Return the domain `DOMAINS[name]` with the starts, goals and optimal costs of six problems."""
    rng = np.random.default_rng(4)
    domain = DOMAINS[name](rng)
    starts, goals = domain.random_problems(6, rng)
    return domain, starts, goals, domain.optimal_costs(starts, goals)


def build_jobs(starts, goals, max_moves):
    jobs = np.zeros(len(starts), JOB)
    jobs["start"], jobs["goal"], jobs["max_cost"], jobs["max_moves"] = starts, goals, math.inf, max_moves
    return jobs


def list_successors(domain, state):
    states, costs = np.empty(domain.degree, np.int64), np.empty(domain.degree)
    count = domain.successors(domain.data, np.int64(state), states, costs)
    return list(zip(states[:count].tolist(), costs[:count].tolist(), strict=True))
