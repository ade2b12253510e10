"""Compares the kernels with two independent implementations: `support.naive_agents` and the C reference."""

import io
import shutil
import subprocess

import numpy as np
import pytest

import blocks
from blocks.domains.grid.moves import MOVE_RULES
from blocks.primitives.job_records import TerminationReason
from support.random_problems import MOVE_TERRAIN_CASES, generate_algorithm, generate_problem, generate_weighted_problem

MAX_MOVES = 400


def assert_matches_naive(algorithm, problem):
    trace = problem.trace(algorithm, MAX_MOVES)
    agent = problem.run_naive_agent(algorithm).run(MAX_MOVES)
    outcome = trace.outcome
    assert problem.to_cells(trace.states) == agent.path, algorithm
    assert (outcome["cost"], outcome["expansions"], outcome["episodes"]) == (
        agent.cost,
        agent.expansions,
        agent.episodes,
    )
    assert set(problem.to_cells(trace.removed)) == agent.removed, algorithm
    assert problem.get_increased_h(trace) == agent.learned, algorithm
    assert outcome["increase"] == pytest.approx(agent.increase), algorithm


@pytest.mark.parametrize(("moves", "terrain"), MOVE_TERRAIN_CASES)
def test_one_step_agents_make_the_naive_moves(moves, terrain):
    rng = np.random.default_rng(1)
    for _ in range(150):
        assert_matches_naive(generate_algorithm(rng, lookahead="none"), generate_problem(rng, moves, terrain))


@pytest.mark.parametrize("learning", ["local", "rtaa", "dijkstra"])
@pytest.mark.parametrize("lookahead", ["astar", "greedy", "breadth"])
def test_lookahead_agents_make_the_naive_moves(lookahead, learning):
    rng = np.random.default_rng(2)
    for moves, terrain in MOVE_TERRAIN_CASES * 15:
        algorithm = generate_algorithm(rng, lookahead=lookahead, learning=learning, ties="first")
        assert_matches_naive(algorithm, generate_problem(rng, moves, terrain))


@pytest.mark.parametrize(("moves", "terrain"), MOVE_TERRAIN_CASES)
def test_agents_on_weighted_grids_make_the_naive_moves(moves, terrain):
    rng = np.random.default_rng(8)
    for _ in range(60):
        algorithm = generate_algorithm(rng, ties="first", choice=rng.choice(["least", "least", "swerve"]))
        problem = generate_weighted_problem(rng, moves, terrain)
        assert_matches_naive(algorithm, problem)
        assert problem.run(algorithm, max_moves=MAX_MOVES) == problem.trace(algorithm, MAX_MOVES).outcome, algorithm


def test_agents_with_swerve_make_the_naive_moves():
    rng = np.random.default_rng(3)
    for moves, terrain in MOVE_TERRAIN_CASES * 30:
        swerve_parameters = {"swerve.turn": rng.uniform(0, 2), "swerve.cost": rng.choice([0, 1, rng.random()])}
        lookahead = rng.choice(["none", "none", "astar"])
        algorithm = generate_algorithm(rng, choice="swerve", lookahead=lookahead, ties="first", **swerve_parameters)
        assert_matches_naive(algorithm, generate_problem(rng, moves, terrain))


def test_an_overflow_is_flagged_and_makes_the_naive_moves():
    rng = np.random.default_rng(4)
    flags = []
    for moves, terrain in MOVE_TERRAIN_CASES * 10:
        algorithm = generate_algorithm(rng, w=1e9, lop="max", b=1, ties="first", expendable=False)
        problem = generate_problem(rng, moves, terrain, side=20)
        assert_matches_naive(algorithm, problem)
        trace = problem.trace(algorithm, MAX_MOVES)
        flags.append(trace.outcome["overflowed"])
        assert flags[-1] == np.isinf(trace.learned_h).any()
    assert any(flags)


@pytest.fixture(scope="module")
def reference(shared_directory, tmp_path_factory):
    """Return a function that runs the C program on problems and returns its output rows."""
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler")
    directory = tmp_path_factory.mktemp("reference")
    program = directory / "reference"
    subprocess.run(
        ["cc", "-O2", "-ffp-contract=off", shared_directory / "reference/reference.c", "-o", program, "-lm"], check=True
    )

    def run_reference(problems, cutoff, *agent):
        lines = []
        for index, problem in enumerate(problems):
            header = "type octile\nheight {}\nwidth {}\nmap\n".format(*problem.free.shape)
            rows = "\n".join("".join(row) for row in np.where(problem.free, ".", "@"))
            (directory / f"{index}.map").write_text(f"{header}{rows}\n")
            lines.append("{}.map {} {} {} {} {!r}\n".format(index, *problem.start, *problem.goal, problem.optimal))
        command = [program, problems[0].moves, problems[0].terrain, *map(str, [cutoff, *agent])]
        process = subprocess.run(
            command, input="".join(lines), capture_output=True, text=True, check=True, cwd=directory
        )
        return np.genfromtxt(io.StringIO(process.stdout), delimiter=",", names=True)

    return run_reference


def compute_outcomes(algorithm, problems, cutoff):
    runs = (
        problem.run(algorithm, max_cost=cutoff * problem.optimal, seed=seed) for seed, problem in enumerate(problems)
    )
    return np.array(list(runs))


def assert_equals_reference(reference, problems, cutoff, algorithm, *agent):
    expected, actual = reference(problems, cutoff, *agent), compute_outcomes(algorithm, problems, cutoff)
    assert actual["moves"].tolist() == expected["moves"].tolist(), algorithm
    assert actual["cost"] == pytest.approx(expected["cost"], abs=1e-6), algorithm
    assert (actual["end"] == TerminationReason.SOLVED).tolist() == expected["solved"].tolist(), algorithm


def build_step_arguments(algorithm):
    values = algorithm.parameters
    return "step", *(values[name] for name in ("w", "wc", "lop", "b")), int(values["da"]), int(values["expendable"])


@pytest.mark.parametrize("moves", MOVE_RULES)
def test_one_step_agents_equal_the_reference(reference, moves):
    rng = np.random.default_rng(5)
    problems = [generate_problem(rng, moves, "known", side=40) for _ in range(15)]
    fixed = {"expendable": False} if moves == "cardinal" else {}  # the reference has no E there
    for cutoff in [3, 1000] * 25:
        lop = rng.choice(["min", "median", "max", "second"])  # it sums avg in another order
        algorithm = generate_algorithm(rng, lookahead="none", lop=lop, a=False, bridge=False, **fixed)
        assert_equals_reference(reference, problems, cutoff, algorithm, *build_step_arguments(algorithm))


@pytest.mark.parametrize("moves", MOVE_RULES)
def test_boundary_following_equals_the_reference(reference, moves):
    rng = np.random.default_rng(7)
    problems = [generate_problem(rng, moves, "known", side=30) for _ in range(40)]
    for slack, growth in [(0.1, 3), (0.02, 1.5)]:
        assert_equals_reference(
            reference, problems, 1000, blocks.parse(f"boundary({slack},{growth})"), "trace", slack, growth
        )


@pytest.mark.parametrize(("moves", "terrain"), [("cardinal", "unknown"), ("octile", "known"), ("octile", "unknown")])
def test_agents_with_random_ties_agree_with_the_reference_within_noise(reference, moves, terrain):
    rng = np.random.default_rng(6)
    problems = [generate_problem(rng, moves, terrain, side=30) for _ in range(120)]
    cases = {"RTAA*(1)": ("rtaa", 1), "RTAA*(12)": ("rtaa", 12), "LSS-LRTA*(12)": ("lss", 12)}
    for text, agent in (cases | {"2*avg_0.5(3*c+h)": ("step", 2, 3, "avg", 0.5, 0, 0)}).items():
        expected, actual = reference(problems, 1000, *agent), compute_outcomes(blocks.parse(text), problems, 1000)
        for column in ("moves", "expansions", "episodes"):
            differences = actual[column] - expected[column]
            assert abs(differences.mean()) <= 4 * differences.std() / len(problems) ** 0.5, (text, column)
