"""Measure the miss rate, availability and width of the 95% confidence intervals.

The true mean is that of a population of real results. Samples are drawn from it with replacement: single problems, or
whole maps. Each sample gives three intervals: one for each algorithm of a pair, and one for their difference.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import stats

import rtsearch
from rtsearch.analysis.comparison import compute_differences, compute_interval
from rtsearch.evaluation import Result
from rtsearch.problems import Problems
from rtsearch.report.tables import render
from rtsearch.rows import Row

METRIC = "suboptimality"
PAIRS = {
    "well-behaved": ["5.902*min_0.694(6.74*c+h)+E", "daLRTA*+E"],
    "divergent": ["3*avg(c+h)+E", "daLRTA*+E"],
}
SAMPLE_SIZES = {"problems": [20, 100, 200, 400, 5000], "maps": [2, 4, 20, 68]}
MAX_SAMPLE_SIZE = 5000

type Indices = NDArray[np.int64]
type Sample = tuple[Indices, Indices | None]


def iter_samples(problems: Problems, unit: str, size: int, sample_count: int) -> Iterator[Sample]:
    """Yield the problem indices of each sample and, if `unit` is "maps", each problem's map index."""
    random = np.random.default_rng(0)
    by_map = [indices for _, indices in problems.by_map()]
    for _ in range(sample_count):
        if unit == "problems":
            yield random.integers(len(problems), size=size), None
            continue
        sampled_maps = [by_map[index] for index in random.integers(len(by_map), size=size)]
        maps = np.repeat(np.arange(size), list(map(len, sampled_maps)))
        selected = random.permutation(len(maps))[:MAX_SAMPLE_SIZE]
        yield np.concatenate(sampled_maps)[selected], maps[selected]


def measure_intervals(pair: list[Result], samples: Iterator[Sample]) -> Row:
    true_means = np.array([pair[0].mean(), pair[1].mean(), pair[0].mean() - pair[1].mean()])
    limits, student_widths, verdicts = [], [], []
    for indices, maps in samples:
        first, second = (
            replace(result, outcomes=result.outcomes[indices], optimal=result.optimal[indices]) for result in pair
        )
        (difference,) = compute_differences([(first, second)], METRIC, maps)
        means = [compute_interval(result, METRIC, maps) for result in (first, second)]
        limits.append(
            [(row["low"], row["high"]) for row in means]
            + [(difference["difference_low"], difference["difference_high"])]
        )
        verdicts.append(difference["verdict"])
        errors = stats.sem([first.values(), second.values(), first.values() - second.values()], axis=1)
        student_widths.append(2 * stats.t.ppf(0.975, len(indices) - 1) * errors)
    low, high = np.moveaxis(np.array(limits), -1, 0)
    miss_rates = ((true_means < low) | (true_means > high)).mean(axis=0)
    correct, incorrect = ("better", "worse") if true_means[2] < 0 else ("worse", "better")
    return {
        "given": f"{np.isfinite(low).mean():.0%}",
        "mean_missed": f"{miss_rates[:2].max():.1%}",
        "difference_missed": f"{miss_rates[2]:.1%}",
        "correct_verdicts": f"{verdicts.count(correct) / len(verdicts):.1%}",
        "incorrect_verdicts": f"{verdicts.count(incorrect) / len(verdicts):.1%}",
        "width_over_student": np.median((high - low) / student_widths, axis=0).max() if maps is None else None,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", nargs="+", default=["obstacles(size=96,density=0.35,count=100,per_map=200)"])
    parser.add_argument("--cutoffs", nargs="+", type=float, default=[1000, 100_000])
    parser.add_argument("--population", type=int, default=20_000)
    parser.add_argument("--repeats", type=int, default=200)
    arguments = parser.parse_args()

    problems = rtsearch.load_problems(arguments.problems)
    problems = problems.sample(min(arguments.population, len(problems)), 1)
    for cutoff, (name, algorithms) in product(arguments.cutoffs, PAIRS.items()):
        pair = list(rtsearch.evaluate(algorithms, problems, cutoff=cutoff))
        print(f"\n{name} pair, cutoff {cutoff:,.0f}, {len(problems):,} problems on {problems.map_count} maps")
        for result in pair:
            print(f"  {result.algorithm}: mean {result.mean():.4g}, {result.diverged} diverged")
        rows = [
            {"sample": f"{size:,} {unit}"}
            | measure_intervals(pair, iter_samples(problems, unit, size, arguments.repeats))
            for unit, sizes in SAMPLE_SIZES.items()
            for size in sizes
        ]
        print(render(rows), end="", flush=True)


if __name__ == "__main__":
    main()
