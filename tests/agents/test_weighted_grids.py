"""Agents on grids with cell costs. `test_oracles` compares their moves with the naive agents'."""

import copy
import pickle
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import blocks
from blocks.primitives.job_records import TerminationReason
from support.random_problems import MOVE_TERRAIN_CASES, generate_algorithm, generate_problem, generate_weighted_problem

OPEN_CELLS = np.ones((9, 12), bool)
SWAMP_CELLS = [(x, y) for x in (5, 6) for y in range(1, 9)]


def run_to_goal(agent):
    path = []
    while not (agent.done or agent.stuck):
        path.append(agent.step())
    assert agent.done
    return path


def compute_optimal_cost(agent):
    endpoints = np.array([[agent.grid.state(*cell)] for cell in (agent.position, agent.goal)])
    return agent.grid.optimal_costs(*endpoints)[0]


@pytest.mark.parametrize(("moves", "terrain"), MOVE_TERRAIN_CASES)
def test_unit_costs_give_the_outcomes_of_the_uniform_grid(moves, terrain):
    rng = np.random.default_rng(0)
    for seed in range(60):
        uniform, algorithm = generate_problem(rng, moves, terrain), generate_algorithm(rng)
        weighted = replace(uniform, costs=np.ones(uniform.free.shape), edge_cost=["mean", "target"][seed % 2])
        assert weighted.run(algorithm, max_moves=500, seed=seed) == uniform.run(algorithm, max_moves=500, seed=seed)
        jobs = uniform.build_jobs()
        assert len({each.grid.optimal_costs(jobs["start"], jobs["goal"])[0] for each in (uniform, weighted)}) == 1


@pytest.mark.parametrize("terrain", ["known", "unknown"])
def test_a_batch_of_mixed_grids_equals_separate_runs(terrain):
    rng = np.random.default_rng(1)
    problems = [generate(rng, "octile", terrain) for generate in [generate_weighted_problem] * 9 + [generate_problem]]
    algorithms = [generate_algorithm(rng, **fixed) for fixed in [{}, {"lookahead": "none"}] * 15]
    jobs = np.concatenate([problem.build_jobs(400) for problem in problems for _ in algorithms])
    jobs["domain"], jobs["algorithm"] = np.divmod(np.arange(len(jobs)), len(algorithms))
    outcomes, _ = blocks.run_agents([problem.grid for problem in problems], algorithms, jobs, terrain=terrain)
    expected = [problem.trace(algorithm, 400).outcome for problem in problems for algorithm in algorithms]
    assert outcomes.tolist() == np.array(expected).tolist()


def test_skipped_cycles_have_the_cost_of_executed_ones():
    rng, algorithm, loop_count = np.random.default_rng(2), blocks.parse("1e9*max(c+h)"), 0
    for _ in range(20):
        problem = generate_weighted_problem(rng, "octile", "known", side=20)
        outcome = problem.run(algorithm, max_moves=20_000)
        assert outcome == problem.trace(algorithm, 20_000).outcome
        loop_count += outcome["end"] == TerminationReason.LOOP
    assert loop_count


@pytest.mark.parametrize("text", ["LRTA*", "LSS-LRTA*(5)"])
@pytest.mark.parametrize("terrain", ["known", "unknown"])
def test_repeated_runs_converge_to_the_optimal_cost(text, terrain):
    rng = np.random.default_rng(3)
    for _ in range(10):
        problem = generate_weighted_problem(rng, "octile", terrain, side=8)
        agent = blocks.Agent(text, problem.grid, problem.start, problem.goal, terrain=terrain)
        for _ in range(300):
            agent.restart()
            run_to_goal(agent)
        assert agent.cost == pytest.approx(problem.optimal)


def test_boundary_following_ignores_the_costs_and_pays_them():
    rng, algorithm = np.random.default_rng(4), blocks.parse("boundary")
    for _ in range(10):
        problem = generate_weighted_problem(rng, "octile", "known")
        trace = problem.trace(algorithm, 10_000)
        assert trace.states.tolist() == replace(problem, costs=None).trace(algorithm, 10_000).states.tolist()
        path, oracle = problem.to_cells(trace.states), problem.run_naive_agent(blocks.parse("LRTA*"))
        expected = [dict(oracle.list_neighbours(cell))[target] for cell, target in pairwise(path)]
        assert np.diff(trace.costs) == pytest.approx(expected)


@pytest.mark.parametrize(("cells", "cost"), [(SWAMP_CELLS, 30), (SWAMP_CELLS, 0.25), (list(np.ndindex(12, 9)), 3)])
def test_an_agent_replans_optimally_after_a_change_of_cost(cells, cost):
    agent = blocks.Agent("RTAA*(1000)", OPEN_CELLS, (0, 4), (11, 6), costs=np.ones((9, 12)), edge_cost="target")
    agent.step()
    agent.update(cells, costs=cost)
    expected = agent.cost + compute_optimal_cost(agent)
    run_to_goal(agent)
    assert agent.cost == pytest.approx(expected)
    costs = np.ones((9, 12))
    costs[*np.transpose(cells)[::-1]] = cost
    assert agent.grid.fingerprint == blocks.Grid(OPEN_CELLS, costs=costs, edge_cost="target").fingerprint


@pytest.mark.parametrize("text", ["daLRTA*+E", "LSS-LRTA*(6)"])
@pytest.mark.parametrize("terrain", ["known", "unknown"])
def test_copies_make_the_same_moves_through_changes_of_cost(text, terrain):
    rng = np.random.default_rng(5)
    for _ in range(20):
        problem = generate_weighted_problem(rng, "octile", terrain)
        agent = blocks.Agent(text, problem.grid, problem.start, problem.goal, terrain=terrain)
        for _ in range(3):
            cells = rng.integers(problem.free.shape[::-1], size=(4, 2))
            agent.update(cells, costs=rng.uniform(0.2, 9, 4))
            agent.step()
        copies = copy.copy(agent), pickle.loads(pickle.dumps(agent))
        path = run_to_goal(agent)
        assert [(run_to_goal(each), each.cost) for each in copies] == [(path, agent.cost)] * 2


def test_learned_values_survive_only_an_increase_in_cost():
    costs = np.full((9, 12), 5.0)
    costs[0, 0] = 1
    agent = blocks.Agent("LRTA*", OPEN_CELLS, (2, 4), (11, 4), costs=costs)
    first_path = run_to_goal(agent)
    for cost, is_reset in ((6, False), (5, True)):
        agent.update([(0, 8)], costs=cost)
        agent.restart()
        assert (run_to_goal(agent) == first_path) == is_reset


def test_an_invalid_update_changes_nothing():
    agent = blocks.Agent("LRTA*", OPEN_CELLS, (0, 0), (5, 5), costs=np.ones((9, 12)))
    for arguments, message in [
        ({"costs": [2, 0]}, r"got 0 at \(2, 2\)"),
        ({"costs": [2]}, r"shape \(2,\)"),
        ({"costs": 2, "free": False}, "cannot be blocked"),
        ({}, "got neither"),
    ]:
        with pytest.raises(blocks.InputError, match=message):
            agent.update([(0, 0), (2, 2)], **arguments)
    assert agent.grid.has_unit_costs and agent.grid.free.all()
    with pytest.raises(blocks.InputError, match="created with costs"):
        blocks.Agent("LRTA*", OPEN_CELLS, (0, 0), (5, 5)).update([(1, 1)], costs=2)


@pytest.mark.parametrize("text", ["A*", "D*Lite"])
@pytest.mark.parametrize(("moves", "terrain"), MOVE_TERRAIN_CASES)
def test_each_move_of_a_replanning_agent_is_optimal_for_the_sensed_costs(text, moves, terrain):
    rng = np.random.default_rng(6)
    for _ in range(8):
        problem = generate_weighted_problem(rng, moves, terrain)
        oracle = problem.run_naive_agent(blocks.parse("LRTA*"))
        path = problem.to_cells(problem.trace(blocks.parse(text), 1000).states)
        assert path[-1] == problem.goal
        for cell, target in pairwise(path):
            is_known = np.array([[oracle.is_known((x, y)) for x in range(oracle.width)] for y in range(oracle.height)])
            costs = np.where(is_known, problem.costs, oracle.min_cost)
            grid = blocks.Grid(problem.free | ~is_known, moves, costs, problem.edge_cost)
            starts = np.array([grid.state(*cell), grid.state(*target)])
            before, after = grid.optimal_costs(starts, np.full(2, grid.state(*problem.goal)))
            assert before == pytest.approx(dict(oracle.list_neighbours(cell))[target] + after)
            oracle.arrive(target)
