"""Speed in the domains other than grids, of a plugin's lop, and of `Agent.step`. One core."""

import argparse
import statistics
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

import blocks
import rtsearch
from rtsearch.problems import Problems
from rtsearch.report.tables import render

REPEATS = 5
CASES = [  # source, algorithm, max_moves
    ("tiles(size=4,count=200)", "LRTA*", 100_000),
    ("tiles(size=4,count=5)", "LRTA*", 5_000_000),
    ("tiles(size=4,count=20)", "LSS-LRTA*(100)", 10_000),
    ("tiles(size=3,count=5000)", "LRTA*", None),
    ("roads(nodes=20000,count=200)", "LRTA*", None),
    ("roads(nodes=20000,count=200)", "LSS-LRTA*(100)", None),
    ("traffic(count=50)", "LSS-LRTA*(100)", None),
    ("racetrack(count=500)", "LSS-LRTA*(100)", None),
]


@blocks.lop
def plugin_avg(values: Any) -> float:
    return values.total() / values.size()


def measure_seconds_per_expansion(
    algorithms: list[str], problems: Problems, max_moves: int | None = None
) -> list[float]:
    """Return the median time of each algorithm over `REPEATS` interleaved runs."""
    runs = [
        [rtsearch.evaluate([algorithm], problems, max_moves=max_moves, workers=1)[0] for algorithm in algorithms]
        for _ in range(REPEATS)
    ]
    times = [[result.search_seconds / result.outcomes["expansions"].sum() for result in run] for run in runs]
    return np.median(times, axis=0).tolist()


def measure_seconds_per_step(algorithm: str, problems: Problems) -> float:
    endpoints, times = problems.coordinates()[problems.optimal.argmax()], []
    agent = blocks.Agent(algorithm, problems.maps[0].domain, endpoints[:2], endpoints[2:])
    while not agent.done:
        agent.step()
    moves = agent.moves
    for _ in range(REPEATS):
        agent.restart(keep=False)
        start_time = time.perf_counter()
        for _ in range(moves):
            agent.step()
        times.append((time.perf_counter() - start_time) / moves)
    return statistics.median(times)


def iter_measurements() -> Iterator[tuple[str, str, float]]:
    for source, algorithm, max_moves in CASES:
        (seconds,) = measure_seconds_per_expansion([algorithm], rtsearch.load_problems(source), max_moves)
        yield source + (f", max_moves={max_moves}" if max_moves else ""), algorithm, seconds
    source = "maze(size=151,count=200)"
    mazes = rtsearch.load_problems(source)
    equivalent_algorithms = ["avg(3*c+h)", "plugin_avg(3*c+h)"]
    for algorithm, seconds in zip(
        equivalent_algorithms, measure_seconds_per_expansion(equivalent_algorithms, mazes), strict=True
    ):
        yield source, algorithm, seconds
    for algorithm in ("LRTA*", "median(7*c+h)+E"):
        yield "Agent.step()", algorithm, measure_seconds_per_step(algorithm, mazes[:1])


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    rows = [
        {"case": case, "algorithm": algorithm, "ns_per_expansion": 1e9 * seconds, "million_per_second": 1e-6 / seconds}
        for case, algorithm, seconds in iter_measurements()
    ]
    print(render(rows, "table"))
