"""`Agent.set_goal` with a goal that moves."""

import math
import statistics
from itertools import product

import numpy as np
import pytest

import blocks
import rtsearch
from blocks.domains.grid.moves import MOVE_RULES
from rtsearch.evaluation import Limits, build_jobs

ALGORITHMS = ["LRTA*", "daLRTA*+E", "found-1", "LSS-LRTA*(8)", "min(4*c+h)+astar(6)+rtaa+da+E", "found-2"]
parametrize_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)


def list_problems(rule):
    for source in ("maze(size=21,count=4)", "obstacles(size=24,density=0.35,count=5)"):
        problems = rtsearch.load_problems(source, moves=rule)
        for map_index, endpoints in zip(problems.map_index, problems.coordinates().tolist(), strict=True):
            yield problems.maps[map_index].domain.free, tuple(endpoints[:2]), tuple(endpoints[2:])


def list_neighbours(free, cell):
    (x, y), (height, width) = cell, free.shape
    cells = [(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)]
    return [(x, y) for x, y in cells if 0 <= x < width and 0 <= y < height and free[y, x]]


def pursue_goal(agent, free, choose_goal, period):
    for frame in range(1, 100_000):
        origin, cell = agent.position, agent.step()
        assert free[cell[::-1]] and math.dist(origin, cell) < 1.5
        if not agent.done and frame % period == 0:
            agent.set_goal(choose_goal(agent))
        if agent.done:
            assert agent.position == agent.goal
            return agent.cost
    pytest.fail(f"{agent.algorithm} did not catch the goal")


@pytest.mark.parametrize(
    ("algorithm", "terrain"),
    [*product([*ALGORITHMS, "A*", "D*Lite"], ["known", "unknown"]), ("TBA*(2)", "known")],
)
@pytest.mark.parametrize("rule", MOVE_RULES)
def test_a_goal_that_moves_every_fifth_frame_is_caught(algorithm, terrain, rule):
    rng = np.random.default_rng(0)
    for free, start, goal in list_problems(rule):

        def choose_random_cell(agent, free=free):
            return rng.choice(list_neighbours(free, agent.goal) or [agent.goal])

        def choose_farthest_cell(agent, free=free):
            return max(
                list_neighbours(free, agent.goal) or [agent.goal], key=lambda cell: math.dist(cell, agent.position)
            )

        for choose_goal in (choose_random_cell, choose_farthest_cell):
            pursue_goal(blocks.Agent(algorithm, free, start, goal, moves=rule, terrain=terrain), free, choose_goal, 5)


@parametrize_algorithm
@pytest.mark.parametrize("period", [1, 5])
def test_an_alternating_goal_costs_at_most_twice_a_static_one(algorithm, period):
    ratios = []
    for free, start, goal in list_problems("octile"):
        static_cost = pursue_goal(blocks.Agent(algorithm, free, start, goal), free, lambda agent: agent.goal, period)
        neighbour = list_neighbours(free, goal)[0]
        next_goals, agent = {goal: neighbour, neighbour: goal}, blocks.Agent(algorithm, free, start, goal)
        ratios.append(pursue_goal(agent, free, lambda agent, cells=next_goals: cells[agent.goal], period) / static_cost)
    assert statistics.median(ratios) <= 2


def test_corrected_values_are_admissible_and_still_informed():
    free = np.ones((20, 30), bool)
    free[3:17, 15] = False
    agent = blocks.Agent("LRTA*", free, (2, 10), (27, 10))
    for _ in range(100):
        pursue_goal(agent, free, lambda agent: agent.goal, 1)
        agent.restart()
    old_h = dict(zip(*agent._workspace.get_learned_values(), strict=True))
    agent.set_goal((25, 10))
    agent.restart()
    states, h = agent._workspace.get_learned_values()
    start, is_learned = agent.grid.state(2, 10), h > 0
    assert h[states == start] == pytest.approx(old_h[start] - 2)
    goals = np.full(is_learned.sum(), agent.grid.state(25, 10))
    assert (h[is_learned] <= agent.grid.optimal_costs(states[is_learned], goals) + 1e-9).all()


def test_in_open_space_the_agent_steers_to_the_current_goal():
    free = np.ones((60, 60), bool)
    agent = blocks.Agent("LRTA*", free, (0, 0), (50, 0))
    pursue_goal(agent, free, lambda agent: (50, agent.goal[1] + 1), 2)
    fixed_target = blocks.AgentGroup("LRTA*", free, [(0, 0)], (50, 0), share_learning=True)
    while (fixed_target.step() != fixed_target.goals).any():
        if fixed_target.moves[0] % 2 == 0:
            fixed_target.set_goals(np.add(fixed_target.goals, (0, 1)))
    assert agent.moves < fixed_target.moves[0]


def test_without_keep_the_agent_moves_as_a_new_one():
    free, start, goal = next(list_problems("octile"))
    agent = blocks.Agent("LRTA*", free, start, goal)
    for _ in range(5):
        agent.step()
    new_goal = list_neighbours(free, goal)[0]
    agent.set_goal(new_goal, keep=False)
    expected = blocks.Agent("LRTA*", free, agent.position, new_goal)
    assert all(agent.step() == expected.step() for _ in range(300))


def test_generated_goals_move_legally_and_are_caught():
    problems = rtsearch.load_problems("maze(size=21,count=20)")
    static, moving = (rtsearch.evaluate(["LRTA*"], problems, workers=1, goal_period=period)[0] for period in (None, 5))
    assert moving.solved.all() and (moving.outcomes["cost"] != static.outcomes["cost"]).mean() > 0.5
    jobs = build_jobs(problems, Limits(goal_period=5), 0)
    for job, map_index, outcome in zip(jobs, problems.map_index, moving.outcomes, strict=True):
        grid = problems.maps[map_index].domain
        trace = blocks.trace_agent(grid, blocks.parse("LRTA*"), job)
        assert trace.outcome["cost"] == outcome["cost"]
        assert grid.optimal_costs(trace.states[-1:], np.array([job["goal"]]))[0] <= outcome["moves"] // 5
