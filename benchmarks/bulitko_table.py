"""The table of Bulitko 2016, on all 493,298 problems of the paper. LRTA* and RTA* get a random tenth of them."""

import argparse
import sys

import numpy as np

import rtsearch
from rtsearch.report.tables import render

SETS = ["bg512", "dao", "sc1", "wc3maps512"]
CUTOFF, SEARCH_CUTOFF = 100_000, 1000
PUBLISHED_MEANS = {
    "median(7*c+h)+E": 19.3,
    "daLRTA*+E": 31.8,
    "LRTA*": 459.8,
    "RTA*": 358.9,
    "4.774*min_0.321(4.342*c+h)+E": 20.08,
    "9.813*max_0.266(9.25*c+h)+da+E": 20.54,
    "wdaLRTA*(7)": 30.6,
    "wLRTA*(128)": 39.7,
    "daLRTA*": 44.1,
}
SAMPLE_FRACTIONS = {"LRTA*": 0.1, "RTA*": 0.1}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("algorithms", nargs="*", default=list(PUBLISHED_MEANS), help="default: all rows of the table")
    parser.add_argument("--fraction", type=float, default=1, help="fraction of the problems to use")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()

    all_problems = rtsearch.load_problems(SETS, moves="octile-cut")
    rows = []
    for algorithm in arguments.algorithms:
        problems = all_problems.sample(
            round(len(all_problems) * SAMPLE_FRACTIONS.get(algorithm, 1) * arguments.fraction)
        )
        (result,) = rtsearch.evaluate(algorithm, problems, cutoff=CUTOFF, workers=arguments.workers)
        # A lower cutoff would only truncate the same runs.
        capped = np.minimum(result.values(), SEARCH_CUTOFF)
        rows.append(
            {
                "algorithm": algorithm,
                "paper": PUBLISHED_MEANS.get(algorithm),
                "problems": len(problems),
                **result.summarise_metric(),
            }
            | {
                f"at_cutoff_{SEARCH_CUTOFF}": capped.mean(),
                "capped_standard_error": capped.std(ddof=1) / len(capped) ** 0.5,
            }
            | {"capped_unsolved": int((capped == SEARCH_CUTOFF).sum()), "moves": int(result.outcomes["moves"].sum())}
        )
        print(rows[-1], file=sys.stderr)
    print(render(rows, "table"))


if __name__ == "__main__":
    main()
