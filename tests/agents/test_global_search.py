"""A*, weighted A*, TBA* and D* Lite, compared with naive versions and with optimal costs."""

import math
import pickle
from functools import partial

import numpy as np
import pytest
from scipy import sparse

import blocks
from blocks.presets import name_of
from blocks.runtime import batch, workspace
from support.example_domains import build_jobs, get_example, list_successors
from support.naive_agents import compute_initial_h, get_free_cells, list_legal_moves
from support.naive_global_search import (
    AssumedGrid,
    BestFirstSearch,
    simulate_optimal_replanning,
    simulate_repeated_astar,
    simulate_time_bounded,
)

pytestmark = pytest.mark.filterwarnings("ignore:overflow")  # Tiles relies on wrapping multiplication
MOVE_RULES = ["octile", "octile-cut", "cardinal"]
MAX_MOVES = 10**6


@pytest.fixture(autouse=True)
def use_small_tables(monkeypatch):
    """Start from minimal tables, so that searches are rehashed and queues are rebuilt."""
    monkeypatch.setattr(workspace, "_INITIAL_SLOT_COUNT", 32)
    monkeypatch.setattr(workspace, "_INITIAL_EDGE_CAPACITY", 16)
    monkeypatch.setattr(batch._workspace_cache, "by_key", {})


def iter_grid_problems(moves, count):
    rng = np.random.default_rng(MOVE_RULES.index(moves))
    for _ in range(count):
        grid = blocks.Grid(rng.random((14, 14)) > 0.3, moves)
        starts, goals = grid.random_problems(1, rng)
        yield grid, build_jobs(starts, goals, MAX_MOVES)[0], *(grid.coordinates(int(s[0])) for s in (starts, goals))


def trace_cells(grid, notation, job, terrain="known"):
    trace = blocks.trace_agent(grid, blocks.parse(notation), job, terrain=terrain)
    return [grid.coordinates(state) for state in trace.states.tolist()], trace.outcome


def run_problems(domain, notation, starts, goals):
    return blocks.run_agents(domain, [blocks.parse(notation)], build_jobs(starts, goals, MAX_MOVES))[0]


@pytest.mark.parametrize("moves", MOVE_RULES)
@pytest.mark.parametrize("weight", [1, 2.5])
def test_repeated_astar_matches_naive_version(moves, weight):
    for grid, job, start, goal in iter_grid_problems(moves, 30):
        expected, expansions = simulate_repeated_astar(AssumedGrid(grid.free, moves), start, goal, weight)
        cells, outcome = trace_cells(grid, f"WA*({weight})", job, "unknown")
        assert (cells, outcome["expansions"], outcome["episodes"]) == (expected, sum(expansions), len(expansions))


@pytest.mark.parametrize("moves", MOVE_RULES)
def test_dstar_lite_always_moves_along_a_cheapest_assumed_path(moves):
    for grid, job, start, goal in iter_grid_problems(moves, 25):
        cells, outcome = trace_cells(grid, "D*Lite", job, "unknown")
        assert cells == simulate_optimal_replanning(AssumedGrid(grid.free, moves), start, goal)
        assert outcome["expansions"] <= 2 * grid.free.size * outcome["episodes"]


@pytest.mark.parametrize("moves", MOVE_RULES)
@pytest.mark.parametrize(
    ("n", "weight", "greedy", "trace", "threshold"),
    [(1, 1, False, 1, False), (3, 1, False, 1000, False), (2, 3, False, 1, True), (1, 1, True, 2, False)],
)
def test_time_bounded_search_matches_naive_version(moves, n, weight, greedy, trace, threshold):
    notation = f"time_bounded({n},{greedy},{weight},{trace},{threshold})"
    for grid, job, start, goal in iter_grid_problems(moves, 30):
        search = BestFirstSearch(
            start,
            partial(list_legal_moves, moves, is_free=get_free_cells(grid.free).__contains__),
            goal.__eq__,
            lambda g, cell, goal=goal: g * (not greedy) + weight * compute_initial_h(moves, cell, goal),
        )
        expected = simulate_time_bounded(search, start, n, trace * n + 2, threshold)
        cells, outcome = trace_cells(grid, notation, job)
        assert (cells, outcome["expansions"]) == (expected, len(search.closed))
        assert outcome["expansions"] <= n * outcome["episodes"] <= n * outcome["moves"]


def test_time_bounded_search_survives_rehashes():
    domain, starts, goals, _ = get_example("roads")
    for job in build_jobs(starts, goals, MAX_MOVES):
        batch._workspace_cache.by_key.clear()
        start, goal = int(job["start"]), int(job["goal"])
        search = BestFirstSearch(
            start,
            partial(list_successors, domain),
            goal.__eq__,
            lambda g, state, goal=goal: g + domain.heuristic(domain.data, state, goal),
        )
        trace = blocks.trace_agent(domain, blocks.parse("TBA*(3)"), job)
        assert trace.states.tolist() == simulate_time_bounded(search, start, 3, 5, False)


@pytest.mark.parametrize(
    ("notation", "name"),
    [(notation, name) for notation in ("A*", "D*Lite", "TBA*(1e9)") for name in ("grid", "cardinal grid")]
    + [("A*", "directed graph"), ("TBA*(1e9)", "roads")],
)
def test_cost_is_optimal(notation, name):
    domain, starts, goals, optimal = get_example(name)
    np.testing.assert_allclose(run_problems(domain, notation, starts, goals)["cost"], optimal, rtol=1e-9)


def test_weighted_astar_keeps_its_bound_and_expands_less():
    grid = blocks.Grid(np.random.default_rng(1).random((40, 40)) > 0.3)
    starts, goals = grid.random_problems(50, np.random.default_rng(2))
    optimal, weighted = (run_problems(grid, notation, starts, goals) for notation in ("A*", "WA*(1.5)"))
    assert 1 < (weighted["cost"] / grid.optimal_costs(starts, goals)).max() <= 1.5
    assert weighted["expansions"].sum() < optimal["expansions"].sum()


def test_astar_is_optimal_when_stale_entries_fill_the_queue():
    distances = np.subtract.outer(np.arange(150), np.arange(150)) ** 2.0  # each expansion improves every open state
    outcomes = run_problems(blocks.Graph(sparse.coo_array(distances)), "A*", [0], [149])
    assert outcomes[["cost", "expansions"]].tolist() == [(149, 149)]


@pytest.mark.parametrize(
    ("notation", "terrain"), [("A*", "known"), ("A*", "unknown"), ("D*Lite", "unknown"), ("TBA*(2)", "known")]
)
def test_unreachable_goal_ends_the_run(notation, terrain):
    grid = blocks.Grid(np.tile(np.arange(7) != 3, (5, 1)))
    job = build_jobs([grid.state(0, 0)], [grid.state(6, 4)], MAX_MOVES)[0]
    assert trace_cells(grid, notation, job, terrain)[1]["end"] == blocks.TerminationReason.DEAD_END


@pytest.mark.parametrize(("notation", "terrain"), [("A*", "unknown"), ("D*Lite", "unknown"), ("TBA*(2)", "known")])
def test_agent_repeats_the_traced_moves_across_pickling(notation, terrain):
    for grid, job, start, goal in iter_grid_problems("octile", 3):
        agent, cells = blocks.Agent(notation, grid, start, goal, terrain=terrain), [start]
        while not agent.done:
            agent = pickle.loads(pickle.dumps(agent))
            cells.append(agent.step())
        assert cells == trace_cells(grid, notation, job, terrain)[0]


@pytest.mark.parametrize(("notation", "terrain"), [("A*", "unknown"), ("D*Lite", "unknown"), ("TBA*(99)", "known")])
def test_agent_replans_after_an_update(notation, terrain):
    agent = blocks.Agent(notation, np.ones((2, 5), bool), (0, 0), (4, 0), terrain=terrain)
    agent.step()
    agent.update([(2, 0)], False)
    cells = [agent.step() for _ in range(4)]
    assert (cells[:3], cells[3], agent.cost) == ([(1, 1), (2, 1), (3, 1)], (4, 0), 4 + math.sqrt(2))


@pytest.mark.parametrize(
    ("notation", "name", "terrain", "reason"),
    [
        ("TBA*(4)", "grid", "unknown", "needs known terrain"),
        ("TBA*(4)", "directed graph", "known", "needs reversible moves"),
        ("D*Lite", "8-puzzle", "known", "needs a grid"),
    ],
)
def test_unsuitable_domain_or_terrain_is_rejected_with_the_reason(notation, name, terrain, reason):
    with pytest.raises(blocks.InputError, match=reason):
        blocks.check_compatibility(blocks.parse(notation), get_example(name)[0], terrain)


@pytest.mark.parametrize(
    ("text", "name"),
    [("a", "A*"), ("WA*(1)", "A*"), ("dlite", "D*Lite"), ("TBWA(1,1)", "TBA*(1)"), ("TBWA*(1,2)", "TBWA*(1,2)")],
)
def test_names_are_recognised_with_default_arguments(text, name):
    assert name_of(blocks.parse(text)) == name
    assert "until s is the goal" in blocks.explain_algorithm(text)
