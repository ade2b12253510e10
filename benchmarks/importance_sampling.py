"""Estimate the moves that each sampling design needs to compare good algorithms, relative to uniform sampling.

The moves needed for a given precision are proportional to the variance of one weighted paired difference times the
mean moves of one run. Problems are drawn with probability proportional to optimal ** -exponent.
"""

from itertools import combinations

import numpy as np

import rtsearch

GAME_MAPS = ["bg512", "dao", "sc1", "wc3maps512"]
CASES = {
    "one step": (
        1000,
        ["median(7*c+h)+E", "4.774*min_0.321(4.342*c+h)+E", "min(10*c+h)+E", "8*min(8*c+h)+da+E", "avg(10*c+h)+E"],
    ),
    "8 expansions": (200, ["wLSS-LRTA*(8,32)", "min(8*c+h)+astar(8)+rtaa+E", "min(64*c+h)+astar(8)+dijkstra+da+E"]),
}

if __name__ == "__main__":
    problems = rtsearch.load_problems(GAME_MAPS, moves="octile-cut").sample(20_000)[::4]
    for name, (cutoff, algorithms) in CASES.items():
        results = rtsearch.evaluate(algorithms, problems, cutoff=cutoff, workers=1)
        pairs = list(combinations([result.values() for result in results], 2))
        variances = np.mean([(first - second - np.mean(first - second)) ** 2 for first, second in pairs], axis=0)
        moves = np.mean([result.values("moves") for result in results], axis=0)
        for exponent in (0.25, 0.5, 0.75, 1):
            density = problems.optimal**-exponent
            ratio = np.mean(variances / density) * np.mean(moves * density) / (variances.mean() * moves.mean())
            print(f"{name}: exponent {exponent}: {ratio:.2f}")
        paired_ratio = variances.mean() / np.mean([first.var() + second.var() for first, second in pairs])
        correlation = np.mean([np.corrcoef(first, second)[0, 1] for first, second in pairs])
        print(f"{name}: common problems: {paired_ratio:.2f}; correlation {correlation:.2f}")
