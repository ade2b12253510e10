"""A run that skips cycles has the same outcome as a traced or timed run, which simulates every move."""

import math

import numpy as np
import pytest

import blocks
from blocks.primitives.job_records import NO_LIMIT, TerminationReason
from support.example_domains import DOMAINS, TOO_LARGE_TO_LIST, build_jobs, get_example
from support.random_problems import MOVE_TERRAIN_CASES, generate_algorithm, generate_problem

pytestmark = pytest.mark.filterwarnings("ignore:overflow")
DIVERGING = blocks.parse("1e9*max(c+h)")


@pytest.mark.parametrize(("moves", "terrain"), MOVE_TERRAIN_CASES)
def test_skipping_matches_simulation_on_grids_under_either_limit(moves, terrain):
    rng = np.random.default_rng(1)
    termination_cases = set()
    for _ in range(40):
        lop, choice = rng.choice(["max", "avg", "median"]), rng.choice(["least", "swerve"])
        algorithm = generate_algorithm(rng, lookahead="none", w=1e9, b=1, lop=lop, choice=choice)
        problem = generate_problem(rng, moves, terrain, side=24)
        x, y = problem.goal
        problem.free[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2] = False  # an enclosed goal ends no run early
        problem.free[y, x] = problem.free[problem.start[::-1]] = True
        limits = {"max_moves": rng.integers(100, 3000), "max_cost": rng.integers(100, 3000)}
        simulated = blocks.trace_agent(
            problem.grid, algorithm, problem.build_jobs(**limits)[0], terrain=terrain
        ).outcome
        assert problem.run(algorithm, **limits) == simulated, algorithm
        if simulated["overflowed"]:
            termination_cases.add((simulated["end"], simulated["moves"] == limits["max_moves"]))
    assert termination_cases >= {(TerminationReason.LOOP, True), (TerminationReason.LOOP, False)}


@pytest.mark.parametrize("name", sorted(DOMAINS.keys() - TOO_LARGE_TO_LIST))
def test_skipping_matches_simulation_in_every_domain_and_in_later_runs(name):
    domain, starts, goals, _ = get_example(name)
    jobs = build_jobs(starts, goals, 2000)
    skipped, _ = blocks.run_agents(domain, [DIVERGING], jobs, runs=3)
    simulated, _ = blocks.run_agents(domain, [DIVERGING], jobs, runs=3, timing=True)
    assert (simulated["seconds"] > 0).all()
    simulated["seconds"] = simulated["seconds_p99"] = 0
    assert skipped.tolist() == simulated.tolist()


def test_cycle_count_may_exceed_the_limit_per_call():
    free = np.ones((3, 60), bool)
    free[:, 50] = False
    grid = blocks.Grid(free, "cardinal")
    jobs = build_jobs([grid.state(0, 0)], [grid.state(59, 0)], 10**7 + 1)
    (outcome,), _ = blocks.run_agents(grid, [DIVERGING], jobs)
    assert outcome[["cost", "moves", "expansions", "episodes"]].tolist() == (10**7 + 1,) * 4
    assert (outcome["end"], outcome["increase"]) == (TerminationReason.LOOP, math.inf)


@pytest.mark.parametrize(("moves", "terrain"), MOVE_TERRAIN_CASES)
def test_a_proven_loop_is_periodic_and_every_deterministic_loop_is_proven(moves, terrain):
    rng = np.random.default_rng(2)
    proven_count = 0
    for _ in range(40):
        algorithm = generate_algorithm(rng, w=1e9, b=1, lop="max", n=rng.choice([1, 3, 8]).item(), commit="path")
        problem = generate_problem(rng, moves, terrain)
        x, y = problem.goal
        problem.free[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2] = False
        problem.free[y, x] = problem.free[problem.start[::-1]] = True
        outcome, longer = problem.run(algorithm, max_moves=3000), problem.trace(algorithm, 6000)
        tail = longer.states[3000:]
        is_periodic = len(tail) > 0 and any((tail[period:] == tail[:-period]).all() for period in range(1, 200))
        if outcome["end"] == TerminationReason.LOOP:
            proven_count += algorithm.parameters["lookahead"] != "none"
            assert is_periodic and outcome["moves"] == 3000, algorithm
        elif algorithm.parameters.get("ties") != "random":
            assert not is_periodic, algorithm
    assert proven_count


class Ring(blocks.Domain):
    """A directed cycle of states 0 to 99. State 100 is unreachable."""

    degree, size, reversible = 1, 101, False

    @staticmethod
    def successors(data, state, states, costs):
        states[0], costs[0] = (state + 1) % 100, 1.0
        return 1


@pytest.mark.parametrize("max_moves", [20_000, NO_LIMIT])
def test_a_long_cycle_is_proven_with_or_without_a_limit(max_moves):
    (outcome,), _ = blocks.run_agents(Ring(), [DIVERGING], build_jobs([0], [100], max_moves))
    assert outcome["end"] == TerminationReason.LOOP and outcome["cost"] == outcome["moves"]
    assert max_moves in (outcome["moves"], NO_LIMIT)
