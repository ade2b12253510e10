"""CPU time per expansion of the baselines, each interleaved with its reference on the same problems.

python benchmarks/baselines.py [--sample 200] [--repeats 3]
"""

import argparse
import inspect
import tempfile
import time
from pathlib import Path
from unittest import mock

import blocks
import rtsearch
from blocks.components import backtracking, error_correction
from rtsearch.report.tables import render

COMPARISONS = {  # each algorithm, and its reference
    "A*": "RTAA*(100)",
    "TBA*(100)": "RTAA*(100)",
    "D*Lite": "RTAA*(100)",
    "f-hat(100)": "LSS-LRTA*(100)",
    "min(c+h)+corrected_plugin(100)+dijkstra": "f-hat(100)",
    "LRTA*+backtrack_plugin(1000)": "LRTA*+backtrack(1000)",
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--sample", type=int, default=200, help="problems from each set")
parser.add_argument("--repeats", type=int, default=3, help="interleaved runs; the minimum time is reported")
options = parser.parse_args()

with tempfile.TemporaryDirectory() as directory:
    for module, name in [(error_correction, "corrected"), (backtracking, "backtrack")]:
        path = Path(directory, f"{name}_plugin.py")
        path.write_text(inspect.getsource(module).replace(f"def {name}(", f"def {name}_plugin("), encoding="utf-8")
        blocks.load_plugin(path)
    rows = []
    for source in ("dao", "sc1"):  # sc1 has the largest maps
        problems = rtsearch.load_problems(source).sample(options.sample, 1)
        nanoseconds = dict.fromkeys([*COMPARISONS, *COMPARISONS.values()], float("inf"))
        for name in [*nanoseconds] * options.repeats:
            with mock.patch("blocks.runtime.batch.time.perf_counter", time.thread_time):
                (result,) = rtsearch.evaluate(name, problems, cutoff=20, workers=1)
            duration = 1e9 * result.search_seconds / result.outcomes["expansions"].sum()
            nanoseconds[name] = min(nanoseconds[name], duration)
        rows += [
            {"maps": source, "algorithm": name, "ns": nanoseconds[name], "reference": reference}
            | {"reference, ns": nanoseconds[reference], "ratio": nanoseconds[name] / nanoseconds[reference]}
            for name, reference in COMPARISONS.items()
        ]
print(render(rows, "table"))
