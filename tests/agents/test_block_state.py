"""Blocks with a `BlockState`: the built-in ones against naive versions, and the interface for plugins."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import blocks
from blocks.domains.grid.moves import MOVE_RULES
from blocks.runtime import batch
from support.example_domains import build_jobs, get_example
from support.naive_agents import compute_distances
from support.naive_stateful_agents import StatefulAgent
from support.random_problems import MOVE_TERRAIN_CASES, generate_algorithm, generate_problem

MAX_MOVES = 600


def run_with_oracle(algorithm, problem):
    """Assert that the kernel matches the naive agent, and return the latter."""
    trace = problem.trace(algorithm, MAX_MOVES)
    arguments = problem.free, problem.moves, problem.start, problem.goal, problem.terrain
    agent = StatefulAgent(algorithm.parameters, *arguments).run(MAX_MOVES)
    assert problem.to_cells(trace.states) == agent.path, algorithm
    assert trace.outcome[["cost", "expansions"]].tolist() == (agent.cost, agent.expansions), algorithm
    assert problem.get_increased_h(trace) == agent.learned, algorithm
    return agent


def assert_admissible(agent, problem):
    optimal = compute_distances(agent.cells, problem.moves, problem.goal)
    assert all(h <= optimal.get(cell, math.inf) + 1e-9 for cell, h in agent.learned.items())


def test_backtracking_makes_the_naive_moves_with_any_one_step_rule():
    rng = np.random.default_rng(1)
    for moves, terrain in MOVE_TERRAIN_CASES * 10:
        quota = {"backtrack.quota": rng.choice([0, 3, 30])}
        algorithm = generate_algorithm(rng, lookahead="none", backtracking="backtrack", **quota)
        run_with_oracle(algorithm, generate_problem(rng, moves, terrain))


@pytest.mark.parametrize("quota", [0, 4])
def test_slat_leaves_a_path_within_its_quota(quota):
    rng = np.random.default_rng(2)
    for moves, terrain in MOVE_TERRAIN_CASES * 5:
        problem = generate_problem(rng, moves, terrain, side=10)
        agent = run_with_oracle(blocks.parse(f"SLA*T({quota})"), problem)
        assert_admissible(agent, problem)
        assert agent.current == problem.goal
        assert sum(math.dist(*edge) for edge in pairwise([*agent.stack, agent.goal])) <= problem.optimal + quota + 1e-3
        assert problem.run(blocks.parse("SLA*T(1e9)")) == problem.run(blocks.parse("LRTA*"))


def test_stack_grows_beyond_its_initial_capacity():
    grid = blocks.Grid(np.ones((1, 3000), bool))
    batch._workspace_cache.by_key.clear()
    jobs = build_jobs([grid.state(0, 0)], [grid.state(2999, 0)], 5000)
    assert blocks.run_agents(grid, [blocks.parse("SLA*T(0)")], jobs)[0]["cost"].tolist() == [2999]


def test_error_correction_makes_the_naive_moves():
    rng, corrections = np.random.default_rng(3), []
    for moves, terrain in MOVE_TERRAIN_CASES * 8:
        n, quota = rng.choice([1, 3, 10]), rng.choice([2, 1e9])
        algorithm = blocks.parse(f"min(c+h)+corrected({n},ties=first)+dijkstra+backtrack({quota})")
        problem = generate_problem(rng, moves, terrain)
        agent = run_with_oracle(algorithm, problem)
        assert_admissible(agent, problem)
        assert agent.current == problem.goal
        corrections.append(agent.correction)
    assert min(corrections) == 0 < max(corrections)
    empty = replace(problem, free=np.ones((9, 9), bool), moves="cardinal", start=(0, 0), goal=(8, 5))
    assert empty.run(algorithm)["cost"] == 13


def test_pruning_and_dynamic_lookahead_make_the_naive_moves():
    rng, pruned_count = np.random.default_rng(4), 0
    fixed = {"pruning": "prune", "budget": "dynamic", "lookahead": "astar", "ties": "first", "w": 1, "lop": "min"}
    for moves in [*MOVE_RULES] * 16:
        problem = generate_problem(rng, moves, "known")
        agent = run_with_oracle(generate_algorithm(rng, n=rng.choice([1, 2, 4]), **fixed), problem)
        assert agent.current == problem.goal not in agent.pruned
        distances = compute_distances(agent.cells, moves, problem.start)
        assert all(cost >= distances[cell] - 1e-9 for cell, cost in agent.start_costs.items())
        pruned_count += len(agent.pruned)
    assert pruned_count > 0  # the problems exercise pruning


def test_plugin_state_survives_rehashes_and_is_reset_between_runs():
    def count_expansion(search, state):
        search.get_entry(state).expansion_count += 1
        search.run.total += 1

    @blocks.heuristic(blocks.BlockState(per_run={"unused": float}))
    def shifted(run, h0, dx, dy):
        return h0 + run.unused

    state = blocks.BlockState(per_state={"expansion_count": int}, per_run={"total": int}, on_expansion=count_expansion)

    @blocks.lookahead(state)
    def novel(search, state, g, h, depth):
        if search.get_h(search.get_parent(state)) < 0 or search.run.total < search.get_entry(state).expansion_count:
            return math.nan
        return g + h + search.get_entry(state).expansion_count

    domain, starts, goals, _ = get_example("15-puzzle")
    algorithm, jobs = blocks.parse("min(c+h)+novel(3000)+rtaa+shifted"), build_jobs(starts[:1], goals[:1], 200)
    batch._workspace_cache.by_key.clear()
    first, second = blocks.run_agents(domain, [algorithm], np.repeat(jobs, 2))[0]  # only the first run grows the tables
    assert first == second and first["expansions"] > 20_000
    assert first["end"] != blocks.TerminationReason.NOT_A_NUMBER


def test_compile_error_names_the_hook_and_line():
    def record_move(search, state):
        search.run.move_cuont += 1

    @blocks.backtracking(blocks.BlockState(per_run={"move_count": int}, on_move=record_move))
    def custom(search, target):
        return target

    with pytest.raises(blocks.InputError) as error:
        blocks.compile_kernels(blocks.Grid(np.ones((2, 2), bool)), [blocks.parse("LRTA*+custom")])
    line = record_move.__code__.co_firstlineno + 1
    assert f"line {line}: record_move does not compile" in str(error.value)
    assert "move_cuont" in str(error.value) and len(str(error.value)) < 500


def test_fingerprint_covers_variables_and_hooks():
    def keep_target(search, target):
        return target

    def ignore_move(search, state):
        pass

    def touch_entry(search, state):
        search.get_entry(state)

    fingerprints = set()
    for declaration in (
        {},
        {"per_run": {"x": int}},
        {"per_run": {"x": float}},
        {"keeps_entries": True},
        {"on_move": ignore_move},
        {"on_move": touch_entry},
        {"on_update": touch_entry},
    ):
        blocks.backtracking(blocks.BlockState(**declaration))(keep_target)
        fingerprints.add(blocks.parse("LRTA*+keep_target").fingerprint)
    assert len(fingerprints) == 7


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("LRTA*+prune", "needs a lookahead"),
        ("RTAA*(5us)+dynamic", "limit in expansions"),
        ("f-LRTA*(4)+E", "requires expendable to be False"),
        ("min(c+h)+corrected(4)+rtaa", "requires learning to be 'dijkstra'"),
    ],
)
def test_unsound_combination_is_rejected(text, message):
    with pytest.raises(blocks.InputError, match=message):
        blocks.parse(text)


def test_unsuitable_domain_is_rejected():
    with pytest.raises(blocks.InputError, match="known terrain"):
        blocks.check_compatibility(blocks.parse("f-LRTA*(4)"), get_example("grid")[0], "unknown")
    with pytest.raises(blocks.InputError, match="undone"):
        blocks.check_compatibility(blocks.parse("SLA*T(4)"), get_example("directed graph")[0])


def test_agent_group_is_rejected():
    with pytest.raises(blocks.InputError, match="AgentGroup cannot run backtrack"):
        blocks.AgentGroup(algorithm="SLA*T(4)", grid=get_example("grid")[0])


@pytest.mark.parametrize(
    ("name", "hook"), [("f-hat(4)", "sample_errors"), ("f-LRTA*(4)", "prune_leaves"), ("SLA*T(4)", "extend_path")]
)
def test_explanation_includes_the_hooks(name, hook):
    text = blocks.explain_algorithm(name)
    assert text.startswith(name) and f"def {hook}" in text
