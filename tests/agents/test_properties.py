"""Invariants of whole families of algorithms, on seeded random maps."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import blocks
from blocks.primitives.job_records import TerminationReason
from support import naive_agents
from support.random_problems import MOVE_TERRAIN_CASES, generate_algorithm, generate_problem

RULES = ["local", "rtaa", "dijkstra"]
UNWEIGHTED = {"w": 1, "wc": 1, "lop": "min"}
MAX_MOVES = 100_000
TOLERANCE = 1e-6


def generate_problems(rng, repeat_count, cases=MOVE_TERRAIN_CASES):
    return (generate_problem(rng, moves, terrain) for moves, terrain in cases * repeat_count)


@pytest.mark.parametrize("lop", ["min", "avg", "median", "max", "second"])
def test_every_algorithm_reaches_the_goal_by_legal_moves_at_its_stated_cost(lop):
    rng = np.random.default_rng(list(lop.encode()))
    for seed, problem in enumerate(generate_problems(rng, 40)):
        algorithm = generate_algorithm(rng, lop=lop)
        trace = problem.trace(algorithm, MAX_MOVES, seed)
        path, cells = problem.to_cells(trace.states), naive_agents.get_free_cells(problem.free)
        assert trace.outcome["overflowed"] or (trace.outcome["end"], path[-1]) == (
            TerminationReason.SOLVED,
            problem.goal,
        ), algorithm
        cost = 0.0
        for source, successor in pairwise(path):
            cost += dict(naive_agents.list_legal_moves(problem.moves, source, cells.__contains__))[successor]
        assert (path[0], len(path) - 1, cost) == (problem.start, trace.outcome["moves"], trace.outcome["cost"])
        assert problem.run(algorithm, max_moves=MAX_MOVES, seed=seed) == trace.outcome, algorithm


@pytest.mark.parametrize("learning", RULES)
def test_a_lookahead_of_one_with_first_ties_is_the_one_step_rule(learning):
    rng = np.random.default_rng(1)
    for problem in generate_problems(rng, 25):
        algorithm = generate_algorithm(
            rng, lookahead=rng.choice(["astar", "greedy", "breadth"]), n=1, ties="first", learning=learning
        )
        lookahead_trace = problem.trace(algorithm, 2000)
        step = problem.trace(blocks.Algorithm.of({**algorithm.parameters, "lookahead": "none"}), 2000)
        assert lookahead_trace.states.tolist() == step.states.tolist(), algorithm
        assert problem.get_increased_h(lookahead_trace) == problem.get_increased_h(step), algorithm


@pytest.mark.parametrize("learning", RULES)
def test_unweighted_min_keeps_h_admissible_and_all_but_local_keep_it_consistent(learning):
    rng = np.random.default_rng(2)
    for problem in generate_problems(rng, 25):
        algorithm = generate_algorithm(rng, learning=learning, **UNWEIGHTED)
        trace = problem.trace(algorithm, rng.integers(1, 60))
        cells, increased_h = naive_agents.get_free_cells(problem.free), problem.get_increased_h(trace)
        optimal = naive_agents.compute_distances(
            cells, problem.moves, problem.goal, set(problem.to_cells(trace.removed))
        )
        h = {cell: increased_h.get(cell, problem.h0(cell)) for cell in optimal}
        assert problem.to_cells(trace.states)[-1] in optimal, algorithm
        for cell in optimal:
            assert problem.h0(cell) <= h[cell] <= optimal[cell] + TOLERANCE, algorithm
            for successor, cost in naive_agents.list_legal_moves(problem.moves, cell, cells.__contains__):
                assert learning == "local" or successor not in h or h[cell] <= cost + h[successor] + TOLERANCE, (
                    algorithm
                )


def test_one_episode_of_dijkstra_learns_at_least_as_much_as_one_of_rtaa():
    rng = np.random.default_rng(3)
    strictly_greater_count = 0
    for seed, problem in enumerate(generate_problems(rng, 25)):
        rtaa = generate_algorithm(
            rng, lookahead=rng.choice(["astar", "greedy", "breadth"]), learning="rtaa", w=1, b=1, lop="min"
        )
        dijkstra = blocks.Algorithm.of({**rtaa.parameters, "learning": "dijkstra"})
        low, high = (problem.get_increased_h(problem.trace(algorithm, 1, seed)) for algorithm in (rtaa, dijkstra))
        assert all(high.get(cell, problem.h0(cell)) >= h - TOLERANCE for cell, h in low.items()), rtaa
        strictly_greater_count += len(high) > len(low)
    assert strictly_greater_count


@pytest.mark.parametrize("ties", ["random", "first"])
def test_unlimited_astar_in_known_terrain_is_optimal(ties):
    rng = np.random.default_rng(4)
    for problem in generate_problems(rng, 25, [case for case in MOVE_TERRAIN_CASES if case[1] == "known"]):
        algorithm = generate_algorithm(rng, lookahead="astar", n=10**9, commit="path", ties=ties, da=False, a=False)
        assert problem.run(algorithm)["cost"] == pytest.approx(problem.optimal), algorithm


def test_unsensed_cells_do_not_affect_the_run():
    rng = np.random.default_rng(5)
    for problem in generate_problems(rng, 50, [case for case in MOVE_TERRAIN_CASES if case[1] == "unknown"]):
        algorithm, moves = generate_algorithm(rng), rng.integers(1, 40)
        before = problem.trace(algorithm, moves)
        agent = problem.run_naive_agent(algorithm)
        for cell in problem.to_cells(before.states):
            agent.arrive(cell)
        free = problem.free.copy()
        for y, x in np.ndindex(free.shape):
            if (x, y) not in agent.seen and (x, y) != problem.goal:
                free[y, x] = rng.random() < 0.6
        after = replace(problem, free=free).trace(algorithm, moves)
        assert before.states.tolist() == after.states.tolist(), algorithm
        assert problem.get_increased_h(before) == problem.get_increased_h(after), algorithm
        assert set(before.removed) == set(after.removed), algorithm


def test_no_episode_exceeds_the_expansion_limit():
    rng = np.random.default_rng(6)
    for problem in generate_problems(rng, 10):
        algorithm = generate_algorithm(rng, lookahead=rng.choice(["astar", "greedy", "breadth"]))
        # An episode makes at least one move, so each further move adds at most one episode.
        cumulative_expansions = [0, *(problem.run(algorithm, max_moves=moves)["expansions"] for moves in range(1, 30))]
        assert 0 < np.diff(cumulative_expansions).max() <= algorithm.parameters["n"], algorithm


@pytest.mark.parametrize(("moves", "terrain"), MOVE_TERRAIN_CASES)
def test_single_run_equals_first_repeated_run_after_workspace_reuse(moves, terrain):
    rng = np.random.default_rng(12)
    for _ in range(60):
        algorithm = generate_algorithm(rng, lookahead="none", choice=rng.choice(["least", "swerve"]))
        problem = generate_problem(rng, moves, terrain)
        problem.run(blocks.parse(rng.choice(["found-1", "found-2"])))
        single_outcome = problem.run(algorithm, max_moves=300)
        repeated_outcomes, _ = blocks.run_agents(
            problem.grid, [algorithm], problem.build_jobs(300), terrain=terrain, runs=2
        )
        assert single_outcome == repeated_outcomes[0, 0], algorithm
        assert single_outcome["visited"] == len(set(problem.trace(algorithm, 300).states[:-1])), algorithm
