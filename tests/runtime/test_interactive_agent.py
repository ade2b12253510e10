"""`blocks.Agent`, which a program moves one step at a time."""

import copy
import math
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image

import blocks
import rtsearch
from blocks.domains.grid.moves import MOVE_RULES
from rtsearch.evaluation import Limits, build_jobs
from support import example_domains
from support.example_domains import DOMAINS

ALGORITHMS = [
    "LRTA*",
    "RTA*",
    "daLRTA*+E",
    "median(7*c+h)+E",
    "LSS-LRTA*(8)",
    "RTAA*(8)",
    "min(c+h)+astar(6)+dijkstra+da+E",
    "boundary(0.1,3)",
]
parametrize_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)
parametrize_terrain = pytest.mark.parametrize("terrain", ["known", "unknown"])
FREE = np.array([[cell == "." for cell in row] for row in [".......", ".####..", "....#..", ".####..", "......."]])


def run_steps(agent, max_moves=200_000):
    path = [agent.position]
    while not (agent.done or agent.stuck) and len(path) <= max_moves:
        if (cell := agent.step()) != path[-1]:
            path.append(cell)
    return path


def is_legal(free, rule, a, b):
    (x, y), (to_x, to_y) = a, b
    distance = math.dist(a, b)
    diagonal = distance == math.sqrt(2) and rule != "cardinal"
    is_corner_free = rule == "octile-cut" or (free[y, to_x] and free[to_y, x])
    return min(b) >= 0 and free[to_y, to_x] and (distance == 1 or (diagonal and is_corner_free))


def compute_optimal_cost(free, rule, start, goal):
    grid = blocks.Grid(free, rule)
    return grid.optimal_costs(np.array([grid.state(*start)]), np.array([grid.state(*goal)]))[0]


@parametrize_algorithm
@parametrize_terrain
@pytest.mark.parametrize("rule", MOVE_RULES)
def test_steps_are_the_moves_of_evaluate(algorithm, terrain, rule):
    free = np.random.default_rng(0).random((24, 31)) > 0.28
    problems = rtsearch.load_problems(free, moves=rule, terrain=terrain, per_map=4)
    (result,) = rtsearch.evaluate([algorithm], problems, seed=7, workers=1)
    jobs, grid = build_jobs(problems, Limits(), 7), problems.maps[0].domain
    for job, outcome, endpoints in zip(jobs, result.outcomes, problems.coordinates().tolist(), strict=True):
        agent = blocks.Agent(
            algorithm, free, endpoints[:2], endpoints[2:], moves=rule, terrain=terrain, seed=int(job["seed"])
        )
        traced = blocks.trace_agent(grid, blocks.parse(algorithm), job, terrain=terrain).states
        assert run_steps(agent) == list(zip(*grid.coordinates(traced), strict=True))
        assert (agent.cost, agent.moves) == (outcome["cost"], outcome["moves"])
        assert agent.step() == agent.goal and agent.moves == outcome["moves"]


@parametrize_algorithm
@parametrize_terrain
@pytest.mark.parametrize("rule", MOVE_RULES)
def test_agent_moves_legally_and_reaches_any_reachable_goal_after_any_changes(algorithm, terrain, rule):
    rng = np.random.default_rng(1)
    for _ in range(25):
        free = rng.random((9, 12)) > 0.3

        def sample_free_cell(free=free):
            return tuple(rng.choice(np.argwhere(free))[::-1].tolist())

        agent, cost = (
            blocks.Agent(algorithm, free, sample_free_cell(), sample_free_cell(), moves=rule, terrain=terrain),
            0.0,
        )
        for _ in range(8):
            path = run_steps(agent, rng.integers(40))
            assert all(is_legal(free, rule, *move) for move in pairwise(path))
            cost += sum(math.dist(*move) for move in pairwise(path))
            cells = list({tuple(cell) for cell in rng.integers((12, 9), size=(3, 2)).tolist()} - {agent.position})
            if (change := rng.integers(4)) == 0:
                agent.set_goal(sample_free_cell())
            else:
                is_free = [[False] * len(cells), [True] * len(cells), rng.random(len(cells)) < 0.5][change - 1]
                free[tuple(np.transpose(cells)[::-1])] = is_free
                agent.update(cells, is_free)
            if terrain == "known":
                reachable = (
                    free[agent.goal[::-1]] and compute_optimal_cost(free, rule, agent.position, agent.goal) < math.inf
                )
                assert agent.stuck != reachable
        assert agent.cost == pytest.approx(cost)
        if free[agent.goal[::-1]] and compute_optimal_cost(free, rule, agent.position, agent.goal) < math.inf:
            assert run_steps(agent)[-1] == agent.goal
        else:
            run_steps(agent, 5000)
            assert agent.stuck


@parametrize_algorithm
def test_set_goal_gives_the_path_of_a_new_agent(algorithm):
    agent = blocks.Agent(algorithm, FREE, (3, 2), (6, 2))
    run_steps(agent)
    agent.set_goal((3, 2))  # behind a wall
    assert run_steps(agent) == run_steps(blocks.Agent(algorithm, FREE, (6, 2), (3, 2)))


@parametrize_terrain
@pytest.mark.parametrize("algorithm", ["LRTA*", "LSS-LRTA*(2)", "RTAA*(2)"])
def test_repeated_runs_converge_on_the_optimum_as_in_evaluate(algorithm, terrain):
    problems = rtsearch.load_problems(FREE, problems=[(0, 2, 6, 2)], terrain=terrain)
    jobs = build_jobs(problems, Limits(), 0)
    agent, costs = blocks.Agent(algorithm, FREE, (0, 2), (6, 2), terrain=terrain, seed=int(jobs["seed"][0])), []
    for _ in range(30):
        run_steps(agent)
        costs.append(agent.cost)
        agent.restart()
    assert costs[0] > costs[-1] == pytest.approx(problems.optimal[0])
    outcomes, _ = blocks.run_agents(problems.maps[0].domain, [blocks.parse(algorithm)], jobs, terrain=terrain, runs=30)
    assert costs == outcomes["cost"][:, 0].tolist()
    agent.restart(keep=False)
    run_steps(agent)
    assert agent.cost == costs[0]


def test_freed_cell_is_used_after_convergence():
    agent = blocks.Agent("LRTA*", FREE, (0, 2), (6, 2))
    for _ in range(30):
        run_steps(agent)
        agent.restart()
    agent.update([(4, 2)], True)
    assert run_steps(agent) == [(x, 2) for x in range(7)]
    assert not FREE[2, 4]  # the caller's array is not modified


@parametrize_algorithm
def test_enclosed_agent_is_stuck_until_a_cell_is_freed(algorithm):
    agent = blocks.Agent(algorithm, FREE, (3, 2), (6, 2))
    agent.update([(2, 2)], False)
    assert agent.step() == (3, 2) and agent.stuck
    agent.update([(4, 2)], True)
    assert run_steps(agent)[-1] == (6, 2) and not agent.stuck


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda agent: agent.set_goal((1, 1)), r"goal \(1, 1\) is blocked"),
        (lambda agent: agent.set_goal((7, 0)), "outside the 7×5 grid"),
        (lambda agent: agent.restart((-1, 0)), "outside"),
        (lambda agent: agent.restart((0.5, 0)), "two integers"),
        (lambda agent: agent.update([(5, 0), (0, 0)], False), "the agent is at"),
        (lambda agent: agent.update([(5, 0), (9, 9)], False), "outside"),
        (lambda agent: agent.update([(5, 0)], [True, False]), "each of the 1 cells"),
    ],
)
def test_invalid_call_raises_and_changes_nothing(call, message):
    agent = blocks.Agent("LRTA*", FREE, (0, 0), (6, 0))
    with pytest.raises(blocks.InputError, match=message):
        call(agent)
    assert run_steps(agent) == [(x, 0) for x in range(7)]


@parametrize_algorithm
def test_in_unknown_terrain_agent_is_stuck_only_after_sensing_the_obstacles(algorithm):
    agent = blocks.Agent(algorithm, np.ones((3, 30), bool), (0, 1), (29, 1), terrain="unknown")
    agent.update([(20, 0), (20, 1), (20, 2)], False)
    path = run_steps(agent, 1000)
    assert agent.stuck and max(x for x, _ in path) == 19
    assert agent.step() == path[-1]


def test_a_proven_loop_is_stuck_until_h_is_reset():
    free = np.ones((20, 30), bool)
    free[3:17, 15] = False
    agent = blocks.Agent("1e9*max(c+h)", free, (2, 10), (27, 10))
    for _ in range(200):
        path = run_steps(agent)
        if agent.stuck:
            break
        agent.restart()
    assert agent.stuck and agent.step() == path[-1]
    agent.restart(keep=False)
    assert not agent.stuck


def test_pillow_masks_and_masked_arrays_equal_plain_arrays():
    expected = blocks.Grid(FREE)
    for free in (np.array(Image.fromarray(FREE)), np.ma.array(np.ones_like(FREE), mask=~FREE)):
        grid = blocks.Grid(free)
        assert (
            grid.padded_cells.tobytes() == expected.padded_cells.tobytes()
            and grid.legal_move_masks.tolist() == expected.legal_move_masks.tolist()
        )
        assert (
            rtsearch.load_problems(free, per_map=1).maps[0].domain.legal_move_masks.tolist()
            == expected.legal_move_masks.tolist()
        )


def test_the_grid_is_read_only():
    with pytest.raises(ValueError, match="read-only"):
        blocks.Agent("LRTA*", FREE, (0, 0), (6, 0)).grid.free[1, 1] = True


def test_a_seed_is_any_integer():
    paths = [
        run_steps(blocks.Agent("RTAA*(2)", FREE, (3, 2), (6, 2), seed=seed)) for seed in (3, np.int64(3), np.uint8(3))
    ]
    assert paths[0] == paths[1] == paths[2]
    with pytest.raises(blocks.InputError, match="seed must be an integer, not None"):
        blocks.Agent("LRTA*", FREE, (3, 2), (6, 2), seed=None)


@parametrize_algorithm
@parametrize_terrain
@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda agent: pickle.loads(pickle.dumps(agent))])
def test_a_copy_continues_independently(algorithm, terrain, clone):
    original, control = (blocks.Agent(algorithm, FREE, (3, 2), (6, 2), terrain=terrain) for _ in range(2))
    assert run_steps(original, 3) == run_steps(control, 3)
    duplicate, expected = clone(original), run_steps(control)
    assert run_steps(duplicate) == expected and duplicate.cost == control.cost
    duplicate.update([(4, 2)], True)
    assert run_steps(original) == expected and not original.grid.free[2, 4]


@pytest.mark.parametrize("algorithm", ["LRTA*", "LSS-LRTA*(64)"])
def test_concurrent_calls_are_serialized(algorithm):
    free = np.random.default_rng(0).random((64, 64)) > 0.25
    free[:3, :3] = free[-3:, -3:] = True
    agent = blocks.Agent(algorithm, free, (0, 0), (63, 63))
    with ThreadPoolExecutor(1) as pool:
        steps = pool.submit(lambda: [agent.step() for _ in range(5000)])
        while not steps.done():
            agent.set_goal((1, 1) if agent.goal != (1, 1) else (63, 63))
    assert all(a == b or is_legal(free, "octile", a, b) for a, b in pairwise(steps.result()))


def test_a_time_limited_agent_allocates_nothing_while_it_steps():
    free = np.ones((100, 100), bool)
    free[1:, 50] = False
    agent = blocks.Agent("RTAA*(500us)", free, (0, 99), (99, 99))
    assert (agent.position, agent.moves, agent.cost) == ((0, 99), 0, 0)
    tables = agent._workspace.tables[0]
    addresses = [table.ctypes.data for table in tables.values()]
    assert run_steps(agent)[-1] == agent.goal and [table.ctypes.data for table in tables.values()] == addresses


def test_blocks_loads_none_of_the_libraries_for_experiments():
    heavy = "{'optuna', 'sqlalchemy', 'rtsearch', 'matplotlib', 'pydantic'}"
    subprocess.run([sys.executable, "-c", f"import blocks, sys; assert not {heavy} & set(sys.modules)"], check=True)


@pytest.mark.parametrize("name", ["roads", "8-puzzle"])
def test_in_any_domain_the_steps_are_the_moves_of_a_trace(name):
    domain = DOMAINS[name](np.random.default_rng(4))
    starts, goals = domain.random_problems(1, np.random.default_rng(0))
    job = example_domains.build_jobs(starts, goals, 10**6)[0]
    expected = blocks.trace_agent(domain, blocks.parse("LRTA*"), job).states.tolist()
    agent = blocks.Agent("LRTA*", domain, starts[0], goals[0])
    assert run_steps(agent, 2) + run_steps(copy.copy(agent), 10**6)[1:] == expected
    agent.set_goal(starts[0])
    assert run_steps(agent, 10**6)[-1] == starts[0] and agent.done
    with pytest.raises(blocks.InputError, match="update needs a grid"):
        agent.update([(0, 0)], False)
    with pytest.raises(blocks.InputError, match="goal must be a state"):
        agent.set_goal((1, 2))
