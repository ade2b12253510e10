"""Formulas in kernels: against a naive evaluator, against equivalent blocks, and for completeness."""

import pickle

import numpy as np
import pytest

import blocks
import rtsearch
from blocks.domains.grid.moves import MOVE_RULES
from support.naive_formulas import generate_expression, walk_with_formulas
from support.random_problems import generate_algorithm, generate_problem

EXTREME_CONSTANTS = (0, 1, -1, 0.5, 1e-30, 1e30, -1e30)
ROLES = ("choice", "value", "heuristic")


def generate_formulas(rng, roles, **options):
    return {f"{role}_formula": str(generate_expression(rng, role, **options)) for role in roles}


def run_on_problems(problems, algorithms, max_moves=10**7, **options):
    """Run algorithm i on problem i, in one batch."""
    jobs = np.concatenate([problem.build_jobs(max_moves) for problem in problems])
    jobs["domain"] = jobs["algorithm"] = np.arange(len(problems))
    return blocks.run_agents([problem.grid for problem in problems], algorithms, jobs, **options)[0]


def test_random_formulas_make_the_moves_of_a_naive_evaluator():
    rng = np.random.default_rng(0)
    problems = [generate_problem(rng, MOVE_RULES[index % 3], "known") for index in range(150)]
    algorithms = [
        blocks.Algorithm.of({"wc": 1 + index % 4} | generate_formulas(rng, ROLES)) for index in range(len(problems))
    ]
    for problem, algorithm, outcome in zip(
        problems, algorithms, run_on_problems(problems, algorithms, max_moves=150), strict=True
    ):
        trace = problem.trace(algorithm, 150)
        assert problem.to_cells(trace.states) == walk_with_formulas(algorithm, problem, 150), algorithm
        assert outcome == trace.outcome, algorithm


@pytest.mark.parametrize("lookahead", ["none", "astar"])
def test_random_formulas_reach_every_reachable_goal(lookahead):
    rng = np.random.default_rng(1)
    problems = [generate_problem(rng, MOVE_RULES[index % 3], "known") for index in range(200)]
    role_sets = (
        [ROLES, ROLES[:2]]
        if lookahead == "none"
        else [("priority", *ROLES), ("priority", "value", "heuristic"), ROLES[:2]]
    )
    algorithms = [
        generate_algorithm(
            rng, w=1, commit="path", lookahead=lookahead,
            **generate_formulas(rng, role_sets[index // 3 % len(role_sets)], depth=3, constants=EXTREME_CONSTANTS),
        )
        for index in range(len(problems))
    ]  # fmt: skip
    outcomes = run_on_problems(problems, algorithms, terrain="known" if lookahead == "none" else "unknown")
    unsolved = np.flatnonzero(outcomes["end"] != blocks.TerminationReason.SOLVED)
    assert [algorithms[index] for index in unsolved] == []


def test_agent_with_formulas_reaches_its_goal_after_the_map_changes():
    rng = np.random.default_rng(2)
    for index in range(30):
        problem = generate_problem(rng, MOVE_RULES[index % 3], "known")
        algorithm = generate_algorithm(rng, w=1, lookahead="none", **generate_formulas(rng, ROLES))
        agent = blocks.Agent(algorithm, np.ones_like(problem.free), problem.start, problem.goal, moves=problem.moves)
        agent.step()
        agent.restart()
        agent = pickle.loads(pickle.dumps(agent))
        agent.update([(x, y) for y, x in np.argwhere(~problem.free)], free=False)
        while not agent.done:
            assert agent.moves < 10**6, algorithm
            agent.step()


@pytest.mark.parametrize(
    ("with_formula", "without_formula"),
    [
        ("min(c+h)+astar(9)+dijkstra+priority[g+h]+choice[g+h]", "min(c+h)+astar(9)+dijkstra+choice[base]"),
        ("min(c+h)+astar(9,ties=first)+rtaa+value[beam_max]", "max(c+h)+astar(9,ties=first)+rtaa"),
    ],
)
def test_lookahead_formula_equals_the_block_that_it_restates(with_formula, without_formula):
    problems = rtsearch.load_problems("obstacles(size=24,density=0.3,count=30)")
    first, second = rtsearch.evaluate([with_formula, without_formula], problems, workers=1)
    assert first.outcomes.tolist() == second.outcomes.tolist()


def test_priority_formula_makes_the_lookahead_simulate_a_one_step_agent():
    """A depth-first priority expands the cells that the one-step agent walks, and the agent then moves to the last."""
    rule = "delta_h0-3*wall_left1+turn+2*bearing-toward+0.25*straight"
    free = np.ones((30, 30), bool)
    free[10, 5:25] = False
    one_step = blocks.Agent(f"min(c+h)+choice[{rule}]", free, (15, 25), (15, 1))
    lookahead = blocks.Agent(f"min(c+h)+astar(2)+rtaa+priority[{rule}-100*depth]", free, (15, 25), (15, 1))
    assert [lookahead.step() for _ in range(2)] == [one_step.step() for _ in range(2)]


def test_formulas_run_in_a_domain_without_a_grid():
    problems = rtsearch.load_problems("tiles(count=20)")
    algorithms = ["min(c+h)+value[beam_mean]+choice[c+h+0.5*(peak<excess)]", "avg(c+h)"]
    first, second = rtsearch.evaluate(algorithms, problems, workers=1)
    assert first.outcomes.tolist() == second.outcomes.tolist()
    with pytest.raises(blocks.InputError, match="the feature wall_left1 needs a grid"):
        rtsearch.evaluate("min(c+h)+choice[wall_left1]", problems)


def test_plugin_receives_features_by_argument_name():
    @blocks.choice(weight=blocks.Parameter(2.0))
    def hugging(c, h, h0, straight, wall_left1, excess, visited, weight):
        return c + h + visited - weight * wall_left1 * min(excess, 1.0)

    problems = rtsearch.load_problems("obstacles(size=24,density=0.3,count=30)")
    formula = "choice[visited+c+h-3*wall_left1*min(excess,1)]"
    plugin, both = rtsearch.evaluate(["min(c+h)+hugging(3)", f"min(c+h)+hugging(3)+{formula}"], problems, workers=1)
    assert plugin.outcomes.tolist() == both.outcomes.tolist()
    assert (
        plugin.outcomes["moves"].tolist()
        != rtsearch.evaluate("min(c+h)+hugging(0)", problems)[0].outcomes["moves"].tolist()
    )
    with pytest.raises(blocks.InputError, match="did you mean 'wall_left1'"):
        blocks.choice(name="misspelt")(lambda c, h, h0, straight, wal_left1: h)
