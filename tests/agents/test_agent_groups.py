"""A group of agents in SIMD lanes gives the outcomes of the kernel that steps one agent, which timing mode uses."""

import math

import numpy as np
import pytest

import blocks
from blocks.domains.grid.moves import MOVE_RULES
from blocks.primitives.job_records import NO_LIMIT, TerminationReason
from support.random_problems import generate_algorithm, generate_problem

UNTIMED_FIELDS = ["cost", "moves", "expansions", "episodes", "visited", "increase", "end", "overflowed"]


def build_mixed_jobs(rng, algorithm_count, job_count):
    """Return grids of different sizes and move rules, and jobs that mix them with all algorithms and limits."""
    problems = [generate_problem(rng, MOVE_RULES[index % 3], "known", 10 + 4 * index) for index in range(9)]
    enclosed = problems[0]
    enclosed.free[:] = False
    enclosed.free[enclosed.start[::-1]] = enclosed.free[enclosed.goal[::-1]] = True
    domain_indices = rng.integers(len(problems), size=job_count)
    jobs = np.concatenate([problems[index].build_jobs() for index in domain_indices])
    jobs["domain"], jobs["algorithm"] = domain_indices, rng.integers(algorithm_count, size=job_count)
    jobs["max_moves"] = rng.choice([1, 7, 5000], job_count)
    jobs["max_cost"] = rng.choice([9.5, 4000, math.inf], job_count)
    jobs["max_moves"][np.isfinite(jobs["max_cost"]) & (rng.random(job_count) < 0.5)] = NO_LIMIT
    jobs["goal"][::17] = jobs["start"][::17]
    return [problem.grid for problem in problems], jobs


def assert_group_matches_single_agent(grids, algorithms, jobs, **options):
    expected = blocks.run_agents(grids, algorithms, jobs, timing=True, **options)[0][UNTIMED_FIELDS]
    order = np.random.default_rng(0).permutation(len(jobs))
    for indices in (order, order[:1], order[:3]):
        actual = blocks.run_agents(grids, algorithms, jobs[indices], **options)[0][UNTIMED_FIELDS]
        assert actual.tolist() == expected[..., indices].tolist()
    return expected


@pytest.mark.parametrize("options", [{}, {"terrain": "unknown"}, {"runs": 3}])
def test_outcomes_are_independent_of_the_other_lanes(options):
    rng = np.random.default_rng(1)
    algorithms = [generate_algorithm(rng, lookahead="none", choice=["least", "swerve"][i % 2]) for i in range(60)]
    algorithms += map(blocks.parse, ["1000000000*avg(c+h)", "1000000000*max(c+h)+E", "1000000000*median_0.6(c+h)+da"])
    grids, jobs = build_mixed_jobs(rng, len(algorithms), 3000)
    outcomes = assert_group_matches_single_agent(grids, algorithms, jobs, **options)
    assert {TerminationReason(end).name for end in outcomes["end"].flat} == {
        "SOLVED", "CUTOFF", "MAX_MOVES", "DEAD_END", "LOOP",
    }  # fmt: skip


def test_blocks_that_branch_run_once_per_agent():
    @blocks.lop(rank=blocks.Parameter(1, low=0, high=7))
    def ranked(values, rank):
        return values.kth(rank) if values.size() > rank else values.least()

    @blocks.choice(penalty=blocks.Parameter(1.0))
    def thresholded(c, h, h0, straight, penalty):
        return c + h + (penalty if h > h0 else 0.0)

    @blocks.heuristic
    def truncated(h0, dx, dy):
        return 0.0 if dx > 6 else h0

    algorithms = [blocks.parse(f"ranked(2*c+h,rank={i})+thresholded({i})+truncated+E") for i in range(4)]
    grids, jobs = build_mixed_jobs(np.random.default_rng(2), len(algorithms), 200)
    assert_group_matches_single_agent(grids, algorithms, jobs)
