"""Measure how often episodes, including learning, finish within a time limit. Run it on an idle machine."""

import argparse

import numpy as np

import rtsearch
from rtsearch.report.tables import render

ALGORITHMS = ["RTAA*({})", "LSS-LRTA*({})", "2*median_0.5(3*c+h)+greedy({})+dijkstra+da", "avg(c+h)+breadth({})+rtaa"]
LIMITS = ["50us", "200us", "1ms"]


def main(dao: str) -> None:
    settings = {
        "mazes, unknown": rtsearch.load_problems("maze(size=151,count=6)", moves="cardinal", terrain="unknown"),
        "orz100d, known": rtsearch.load_problems(dao, maps="orz100d*", longest=6),
        "traffic": rtsearch.load_problems("traffic(size=100,density=0.5,count=6)"),
    }
    rows = []
    for setting, problems in settings.items():
        algorithms = [text.format(limit) for text in ALGORITHMS for limit in LIMITS]
        for result in rtsearch.evaluate(algorithms, problems, max_moves=3000, workers=1):
            episodes, limit_fractions = int(result.outcomes["episodes"].sum()), result.outcomes["limit_used"]
            rows.append(
                {
                    "setting": setting,
                    "algorithm": str(result.algorithm),
                    "episodes": episodes,
                    "within limit %": 100 * (1 - result.outcomes["overruns"].sum() / episodes),
                    "median use %": 100 * np.median(limit_fractions[limit_fractions > 0])
                    if limit_fractions.any()
                    else None,
                }
            )
    print(render(rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dao", nargs="?", default="dao", help="name or directory of the dao set")
    main(parser.parse_args().dao)
