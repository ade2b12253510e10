"""Run irace on a [space] table. It needs `Rscript` on the PATH, with the package irace.

An irace instance is a block of problems, and its cost is their mean suboptimality. Without capping, irace's "time" is
the move count, so its budget is exact. Its capping requires that time equals cost, so the budget is then converted
with the mean optimal cost, and a capped experiment is charged the moves that a sequential run would make.
"""

import subprocess
from pathlib import Path

import numpy as np

import blocks
import rtsearch
from rtsearch.evaluation import Limits, Result, build_jobs

BLOCK_SIZE = 10
MAX_BLOCK_COUNT = 800
CONDITIONS = {"bridge": 'expendable == "True"', "swerve.cost": 'choice == "swerve"'}


def format_parameter(name, values):
    if isinstance(values, dict):
        domain = f"r{',log' * values.get('log', False)} ({values['low']}, {values['high']})"
    else:
        domain = f"c ({', '.join(map(str, values))})"
    return f'{name} "" {domain}' + (f" | {CONDITIONS[name]}" if name in CONDITIONS else "")


def parse_value(text, values):
    return float(text) if isinstance(values, dict) else next(value for value in values if str(value) == text)


def evaluate_block(algorithm, domains, jobs, optimal, cutoff, bound):
    """Return the mean suboptimality, at most `bound`, and the move count."""
    max_total, jobs = bound * len(jobs), jobs.copy()
    limits = Limits(max(1, min(cutoff, max_total)))
    jobs["max_cost"] = limits.compute_cost_bounds(optimal)
    domain_indices, jobs["domain"] = np.unique(jobs["domain"], return_inverse=True)
    outcomes, _ = blocks.run_agents([domains[index] for index in domain_indices], [algorithm], jobs)
    values = Result(algorithm, outcomes, optimal, limits).values("suboptimality")
    executed_fractions = np.clip((max_total - (values.cumsum() - values)) / values, 0, 1)
    return min(values.mean(), bound), float(executed_fractions @ outcomes["moves"])


def run_irace(space, problems, cutoff, move_limit, seed, capping):
    """Return irace's winner and the move count."""
    problems = problems.sample(min(len(problems), BLOCK_SIZE * MAX_BLOCK_COUNT), seed)
    problems = problems[np.random.default_rng(seed).permutation(len(problems))]
    variables = {name: values for name, values in space.items() if isinstance(values, dict | list)}
    budget = move_limit / 1e4
    if capping:
        pilot = rtsearch.evaluate(["LRTA*"], problems[:500], cutoff=1, workers=1)[0]  # stops at the optimal cost
        budget = move_limit / (BLOCK_SIZE * pilot.mean("moves"))
    table = ";".join(format_parameter(name, values) for name, values in variables.items())
    arguments = [table, len(problems) // BLOCK_SIZE, seed, round(budget), cutoff * capping]
    domains, jobs = [map_.domain for map_ in problems.maps], build_jobs(problems, Limits(cutoff), seed)
    jobs["domain"] = problems.map_index
    command, move_count = ["Rscript", Path(__file__).with_suffix(".R"), *map(str, arguments)], 0.0
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout:
            if not line.startswith("request"):
                continue
            _, label, bound, *texts = line.split()
            point = {name: value for name, value in space.items() if name not in variables} | {
                name: parse_value(text, values)
                for (name, values), text in zip(variables.items(), texts, strict=True)
                if text != "NA"
            }
            algorithm = blocks.Algorithm.of(point)
            if label == "winner":
                return str(algorithm), move_count
            block = slice(int(label) * BLOCK_SIZE, (int(label) + 1) * BLOCK_SIZE)
            cost, block_moves = evaluate_block(
                algorithm, domains, jobs[block], problems.optimal[block], cutoff, float(bound)
            )
            move_count += block_moves
            print(cost, cost if capping else block_moves / 1e4, file=process.stdin, flush=True)
    raise RuntimeError(f"irace exited with status {process.returncode} and no winner")
