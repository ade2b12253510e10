"""Optimal costs for any domain, by A*."""

import heapq
import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from blocks.domains.base import Domain, DomainData, Floats, States
from blocks.domains.validation import check_successors, describe_exception, get_last_state
from blocks.errors import InputError
from blocks.jit.decorators import jit_kernel


def compute_optimal_costs(domain: Domain, starts: States, goals: States) -> Floats:
    """Return the optimal cost of each problem: infinity if there is no path, NaN if `most_searched` is exceeded."""
    domain.validate_problems(starts, goals)
    domain_class: Any = type(domain)  # mypy does not treat type[Domain] as hashable
    search_kernel = _build_search_kernel(domain_class, domain_class.compute_code_hash())
    limits = domain.degree, domain.most_searched, get_last_state(domain)
    # One call for each problem, so that KeyboardInterrupt is handled between them.
    endpoints = zip(starts.tolist(), goals.tolist(), strict=True)
    try:
        return np.array([search_kernel(domain.data, start, goal, *limits) for start, goal in endpoints], np.float64)
    except Exception as error:
        raise InputError(f"{domain_class.__name__} is not a valid domain: {describe_exception(error)}") from error


@cache
def _build_search_kernel(domain_class: type[Domain], salt: str) -> Callable[..., float]:
    """Compile A* for `domain_class`. `salt` is the hash of its code, and part of the cache key."""
    successors, heuristic, is_goal = domain_class.successors, domain_class.heuristic, domain_class.is_goal

    def run_astar(data: DomainData, start: int, goal: int, degree: int, max_states: int, last_state: int) -> float:
        states, costs = np.empty(degree, np.int64), np.empty(degree)
        g_values = {start: 0.0}
        queue = [(0.0 + heuristic(data, start, goal), -0.0, start)]  # f, then the larger g
        while queue:
            f, negative_g, state = heapq.heappop(queue)
            if -negative_g > g_values[state]:
                continue
            if is_goal(data, state, goal):
                return -negative_g
            if len(g_values) > max_states:
                return math.nan
            count = successors(data, state, states, costs)
            check_successors(count, states, costs, last_state)
            for move in range(count):
                successor, g = states[move], costs[move] - negative_g
                if g < g_values.get(successor, math.inf):
                    g_values[successor] = g
                    estimate = g + heuristic(data, successor, goal)
                    if not estimate >= f * (1 - 1e-9):
                        raise ValueError("the heuristic is NaN or inconsistent")
                    heapq.heappush(queue, (estimate, -g, successor))
        return math.inf

    return jit_kernel(run_astar, salt=salt)
