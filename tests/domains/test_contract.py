"""The contract of every domain. To test a new domain, add it to `DOMAINS`."""

import math
import pickle
from functools import partial

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import csgraph

import blocks
from blocks.domains.graph import Graph
from blocks.domains.grid.moves import DX, DY, SQRT2
from blocks.domains.racetrack import Racetrack
from blocks.domains.traffic import generate_traffic
from blocks.primitives.job_records import TerminationReason
from support import naive_agents
from support.example_domains import DOMAINS, TOO_LARGE_TO_LIST, Ring, build_jobs, get_example, list_successors

pytestmark = pytest.mark.filterwarnings("ignore:overflow")
ALGORITHMS = [
    "LRTA*",
    "RTA*",
    "aLRTA*",
    "1.01*median_0.6(3*c+h)+da",
    "daLRTA*+E",
    "max(2*c+h)+E",
    "LSS-LRTA*(7)",
    "RTAA*(7)",
    "min(c+h)+astar(5,commit=one)+rtaa",
    "avg(2*c+h)+greedy(4)+dijkstra+da",
    "min(c+h)+breadth(6)+local",
    "min(c+h)+astar(4)+dijkstra+E",
]
MAX_MOVES = 3000
parametrize_domains = pytest.mark.parametrize("name", DOMAINS)


def list_moves(domain, state):
    """Return the (successor, cost) pairs of `state`. A grid has `legal_move_masks` instead of `successors`."""
    if not domain.is_planar_grid:
        return list_successors(domain, state)
    offsets = [
        (dx, dy)
        for direction, (dx, dy) in enumerate(zip(DX, DY, strict=True))
        if domain.legal_move_masks[state] >> direction & 1
    ]
    moves = [(int(state) + dy * domain.stride + dx, SQRT2 if dx and dy else 1.0) for dx, dy in offsets]
    if not domain.is_weighted:
        return moves
    costs = domain.padded_costs.ravel()
    return [
        (target, length * (costs[target] if domain.edge_cost == "target" else (costs[state] + costs[target]) / 2))
        for target, length in moves
    ]


def expand_reachable_states(domain, start, max_states):
    """Return the moves of the first `max_states` states that are reachable from `start`."""
    moves_by_state, queue = {}, [int(start)]
    for state in queue:
        if state not in moves_by_state and len(moves_by_state) < max_states:
            moves_by_state[state] = list_moves(domain, state)
            queue += [successor for successor, _ in moves_by_state[state]]
    return moves_by_state


@parametrize_domains
def test_moves_are_distinct_positive_and_reversible_if_declared(name):
    domain, starts, _, _ = get_example(name)
    for state, successors in expand_reachable_states(domain, starts[0], 300).items():
        assert len({state, *dict(successors)}) == len(successors) + 1
        assert domain.contains(np.array([state, *dict(successors)])).all()
        for successor, cost in successors:
            assert 0 < cost < math.inf
            if domain.reversible:
                reverse_cost = dict(list_moves(domain, successor))[state]
                assert reverse_cost == cost or name == "asymmetric grid"
    assert not domain.contains(np.array([-1, -(2**63), 2**63 - 1])).any()


@pytest.mark.parametrize("name", [name for name in DOMAINS if "grid" not in name])
def test_the_heuristic_is_consistent_and_zero_at_the_goal(name):
    domain, starts, goals, _ = get_example(name)
    for goal in goals[:2]:
        assert domain.is_goal(domain.data, goal, goal) and domain.heuristic(domain.data, goal, goal) == 0
        for state, successors in expand_reachable_states(domain, starts[0], 300).items():
            h = domain.heuristic(domain.data, np.int64(state), goal)
            for successor, cost in successors:
                assert 0 <= h <= cost + domain.heuristic(domain.data, np.int64(successor), goal) + 1e-9


@pytest.mark.parametrize("name", [name for name in DOMAINS if name not in TOO_LARGE_TO_LIST])
def test_optimal_costs_agree_with_scipys_dijkstra(name):
    domain, starts, goals, optimal = get_example(name)
    for start, goal, cost in list(zip(starts, goals, optimal, strict=True))[:3]:
        moves_by_state = expand_reachable_states(domain, start, math.inf)
        node = {state: number for number, state in enumerate(moves_by_state)}
        tails, heads, costs = zip(
            *((node[s], node[target], c) for s in moves_by_state for target, c in moves_by_state[s]), strict=True
        )
        distances = csgraph.dijkstra(sparse.csr_array((costs, (tails, heads)), shape=(len(node),) * 2), indices=0)
        assert cost == pytest.approx(
            min(distances[node[s]] for s in moves_by_state if domain.is_goal(domain.data, s, goal))
        )


@parametrize_domains
def test_fingerprint_and_seeded_problems_are_reproducible(name):
    domain, starts, goals, optimal = get_example(name)
    duplicate, duplicate_starts, duplicate_goals, _ = get_example.__wrapped__(name)
    assert (starts == duplicate_starts).all() and (goals == duplicate_goals).all() and not np.isinf(optimal).any()
    assert pickle.loads(pickle.dumps(domain)).fingerprint == duplicate.fingerprint
    assert [get_example(other)[0].fingerprint for other in DOMAINS].count(duplicate.fingerprint) == 1
    assert [len(axis) for axis in domain.coordinates(starts)] == [6, 6]
    domain.validate_problems(starts, goals)


@parametrize_domains
@pytest.mark.parametrize("text", ALGORITHMS)
def test_every_agent_follows_a_legal_path_at_its_reported_cost(name, text):
    domain, starts, goals, optimal = get_example(name)
    algorithm, jobs = blocks.parse(text), build_jobs(starts, goals, MAX_MOVES)
    if text.endswith("+E") and not domain.reversible:
        with pytest.raises(blocks.InputError, match="undone"):
            blocks.run_agents(domain, [algorithm], jobs)
        return
    outcomes, _ = blocks.run_agents(domain, [algorithm], jobs)
    allowed = {TerminationReason.SOLVED}
    allowed |= {TerminationReason.MAX_MOVES} if name in TOO_LARGE_TO_LIST or not domain.reversible else set()
    allowed |= set() if domain.reversible else {TerminationReason.DEAD_END}
    assert set(outcomes["end"]) <= allowed
    assert not (outcomes["cost"] < optimal - 1e-9)[outcomes["end"] == TerminationReason.SOLVED].any()

    trace = blocks.trace_agent(domain, algorithm, jobs[0])
    assert trace.outcome == outcomes[0] and trace.states[0] == starts[0]
    assert domain.is_goal(domain.data, trace.states[-1], goals[0]) == (outcomes[0]["end"] == TerminationReason.SOLVED)
    assert trace.costs[-1] == outcomes[0]["cost"]
    for state, next_state, cost in list(zip(trace.states, trace.states[1:], np.diff(trace.costs), strict=False))[:300]:
        restarted = domain.restarts and cost == 0 and next_state == starts[0]
        assert restarted or dict(list_moves(domain, state))[next_state] == pytest.approx(cost)


@pytest.mark.parametrize("name", [name for name in DOMAINS if name != "15-puzzle"])
def test_unlimited_lookahead_is_optimal(name):
    domain, starts, goals, optimal = get_example(name)
    outcomes, _ = blocks.run_agents(domain, [blocks.parse("RTAA*(1000000)")], build_jobs(starts, goals, MAX_MOVES))
    np.testing.assert_allclose(outcomes["cost"], optimal)


@pytest.mark.parametrize("rule", ["octile", "octile-cut", "cardinal"])
@pytest.mark.parametrize("text", ["LRTA*", "2*median_0.5(3*c+h)+da", "min(c+h)+astar(9,ties=first)+dijkstra"])
def test_grid_and_equivalent_graph_have_equal_costs_and_paths(rule, text):
    rng = np.random.default_rng(5)
    grid = blocks.Grid(rng.random((20, 27)) > 0.3, rule)
    cells = np.arange(grid.size)
    tails, heads, costs = zip(
        *((s, target, c) for s in cells[grid.contains(cells)] for target, c in list_moves(grid, s)), strict=True
    )
    matrix = sparse.coo_array((costs, (tails, heads)), shape=(grid.size, grid.size))
    graph = Graph(matrix, np.column_stack(grid.coordinates(cells)), "manhattan" if rule == "cardinal" else "octile")
    starts, goals = graph.random_problems(15, rng)
    np.testing.assert_allclose(graph.optimal_costs(starts, goals), grid.optimal_costs(starts, goals), rtol=1e-12)
    for job in build_jobs(starts, goals, 10**6):
        on_graph, on_grid = (blocks.trace_agent(domain, blocks.parse(text), job) for domain in (graph, grid))
        assert on_graph.states.tolist() == on_grid.states.tolist()


def test_exceeding_state_limit_terminates_with_memory_reason():
    jobs = build_jobs([0, 0], [2**39, 5], 10**9)
    long_run, short_run = blocks.run_agents(Ring(2**40), [blocks.parse("LRTA*")], jobs)[0]
    assert (long_run["end"], long_run["visited"], short_run["end"]) == (
        TerminationReason.MEMORY,
        blocks.MAX_STATES,
        TerminationReason.SOLVED,
    )


def test_unavoidable_crash_terminates_with_dead_end():
    track = Racetrack(np.ones((1, 8), bool), 3)
    jobs = build_jobs([track.state(5, 0, 3, 0)], [track.state(0, 0)], 100)
    for text in ("LRTA*", "LSS-LRTA*(10)"):
        assert blocks.run_agents(track, [blocks.parse(text)], jobs)[0]["end"].tolist() == [TerminationReason.DEAD_END]


@pytest.mark.parametrize("text", ["LRTA*", "avg(c+h)", "RTAA*(3)", "LSS-LRTA*(3)"])
def test_traffic_restarts_are_counted_and_keep_learned_values(text):
    instances = [generate_traffic(10, 0.6, np.random.default_rng(seed)) for seed in range(5)]
    jobs = build_jobs([0], [instances[0].state(9, 9)], 10**6)
    outcomes = np.concatenate([blocks.run_agents(traffic, [blocks.parse(text)], jobs)[0] for traffic in instances])
    assert (outcomes["end"] == TerminationReason.SOLVED).all() and outcomes["restarts"].sum() > 0
    assert (outcomes["cost"] == outcomes["moves"]).all() and not outcomes["overflowed"].any()


@pytest.mark.parametrize("learning", ["rtaa", "dijkstra"])
@pytest.mark.parametrize("n", [2, 5, 12])
def test_traffic_costs_and_restarts_are_those_of_a_naive_agent(n, learning):
    algorithm, restarts = blocks.parse(f"min(c+h)+astar({n},ties=first)+{learning}"), 0
    for seed in range(10):
        traffic = generate_traffic(16, 0.6, np.random.default_rng(seed))
        goal = np.int64(traffic.state(15, 15))
        (outcome,) = blocks.run_agents(traffic, [algorithm], build_jobs([0], [goal], 10**6))[0]
        assert (outcome["cost"], outcome["restarts"]) == naive_agents.run_with_restarts(
            lambda state, traffic=traffic: dict(list_moves(traffic, state)),
            partial(traffic.heuristic, traffic.data, goal=goal),
            partial(traffic.is_goal, traffic.data, goal=goal),
            start=0,
            n=n,
            learning=learning,
        )
        restarts += outcome["restarts"]
    assert restarts > 0
