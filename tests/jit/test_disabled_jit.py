"""With `NUMBA_DISABLE_JIT=1`, kernels run as Python code and give the results of the compiled ones."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np

import blocks
import rtsearch
from blocks.primitives.job_records import JOB
from support.example_domains import DOMAINS

ONE_STEP_ALGORITHMS = ["2.5*median_0.67(4*c+h)+da", "2*avg_0.5(3*c+h)+swerve", "second(c+h)+a", "1e9*max(c+h)"]
LOOKAHEAD_ALGORITHMS = [
    "LSS-LRTA*(4)",
    "median(3*c+h)+astar(20)+rtaa+da",
    "avg(c+h)+greedy(3)",
    "min(c+h)+breadth(3)+dijkstra",
]
PLUGIN = """\
import blocks

@blocks.lop(fraction=blocks.Parameter(0.5, low=0, high=1), rank=blocks.Parameter(1, low=0, high=7))
def blend(values, fraction, rank):
    # breakpoint()
    quotient = 1.0 / (values.greatest() - values.least())  # infinite if all values are equal
    return (1 - fraction) * values.least() + fraction * values.kth(rank) + min(quotient, 0.25)
"""


def run_without_jit(arguments, directory, standard_input=b""):
    """Return the standard output of a Python process in which warnings are errors."""
    root = Path(__file__).parents[2]
    environment = os.environ | {
        "NUMBA_DISABLE_JIT": "1",
        "PYTHONPATH": os.pathsep.join([str(root), str(root / "tests")]),
        "RTSEARCH_HOME": str(directory),  # so that no optimal cost is read from the cache
    }
    command = [sys.executable, "-W", "error::RuntimeWarning", *arguments]
    process = subprocess.run(command, cwd=directory, env=environment, input=standard_input, capture_output=True)
    assert process.returncode == 0, process.stderr.decode()
    return process.stdout


def compute_domain_results(name):
    rng = np.random.default_rng(1)
    domain = DOMAINS[name](rng)
    starts, goals = domain.random_problems(2, rng)
    # A* on a random sliding-tile board is too slow without the JIT.
    results = {} if "puzzle" in name else {"optimal costs": domain.optimal_costs(starts, goals).tolist()}
    job = np.zeros((), JOB)
    job["start"], job["goal"], job["max_moves"], job["max_cost"] = starts[0], goals[0], 40, np.inf
    suffix = "+E" if domain.reversible else ""
    for notation in ONE_STEP_ALGORITHMS[0] + suffix, LOOKAHEAD_ALGORITHMS[0] + suffix:
        trace = blocks.trace_agent(domain, blocks.parse(notation), job)
        results[notation] = [trace.states.tolist(), trace.learned_h.tolist(), trace.outcome.tolist()]
    return results


def compute_results(plugin_path):
    """Run every built-in block, a plugin and every kind of domain."""
    blocks.load_plugin(plugin_path)
    results = {name: compute_domain_results(name) for name in DOMAINS}
    for source, moves in ("obstacles(size=12,density=0.3,count=5)", "octile"), ("maze(size=9,count=2)", "cardinal"):
        problems = rtsearch.load_problems(source, moves=moves)
        algorithms = [*ONE_STEP_ALGORITHMS, *LOOKAHEAD_ALGORITHMS, "boundary", "blend(c+h)"]
        evaluation = rtsearch.evaluate(algorithms, problems, max_moves=100, runs=2)
        results[source] = [problems.optimal.tolist(), *(result.outcomes.tolist() for result in evaluation)]
    free = np.ones((7, 7), bool)
    free[1:, 3] = False
    agent = blocks.Agent("RTAA*(5)", free, (0, 6), (6, 6), terrain="unknown")
    results["Agent"] = [agent.step() for _ in range(12)]
    return results


def test_results_equal_those_of_compiled_kernels(tmp_path):
    (tmp_path / "plugin.py").write_text(PLUGIN)
    actual = pickle.loads(run_without_jit([__file__, "plugin.py"], tmp_path))
    assert actual == compute_results(tmp_path / "plugin.py")


def test_debugger_stops_at_a_breakpoint_in_a_plugin(tmp_path):
    (tmp_path / "plugin.py").write_text(PLUGIN.replace("# breakpoint", "breakpoint"))
    arguments = ["-m", "rtsearch", "evaluate", "--plugin", "plugin.py", "blend(c+h,fraction=0.25)"]
    arguments += ["--problems", "maze(size=5,count=1)", "--max-moves", "1", "--workers", "1"]
    output = run_without_jit(arguments, tmp_path, b"p fraction, rank, values.size() > 0\ncontinue\n")
    assert b"(0.25, 1, True)" in output


if __name__ == "__main__":
    pickle.dump(compute_results(sys.argv[1]), sys.stdout.buffer)
