"""Time per expansion against the C reference, in CPU time on one core and the same problems.

    python benchmarks/kernels.py [--avx2] [--fraction 0.25] [--seed 1] [--repeats 3]

The digest covers every problem's cost and moves, so equal digests mean equal results on two processors.
"""

import argparse
import hashlib
import os
import time
from statistics import geometric_mean
from unittest import mock

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--avx2", action="store_true", help="compile both programs for Haswell")
parser.add_argument("--fraction", type=float, default=1, help="fraction of each sample to use")
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--repeats", type=int, default=1, help="interleaved runs; the minimum time is reported")
options = parser.parse_args()
if options.avx2:  # Numba reads these at import, and emits AVX-512 unless both are set
    os.environ.update(NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="")

from reference import Reference  # noqa: E402

import blocks  # noqa: E402
import rtsearch  # noqa: E402

ONE_STEP = [
    "LRTA*",
    "daLRTA*+E",
    "median(7*c+h)+E",
    "4.774*min_0.321(4.342*c+h)+E",
    "9.813*max_0.266(9.25*c+h)+da+E",
    "2*avg_0.5(3*c+h)",
    "2.5*median_0.67(4*c+h)+da+E",
]
CASES = [  # family, problems, move rule, terrain, sample, cutoff, algorithms
    ("one-step", ["bg512", "dao", "sc1", "wc3maps512"], "octile-cut", "known", 2000, 1000, ONE_STEP),
    ("lookahead", "dao", "octile", "known", 300, 1000, ["RTAA*(10)", "RTAA*(100)", "LSS-LRTA*(10)", "LSS-LRTA*(100)"]),
    (
        "lookahead",
        "maze(size=151,count=200)",
        "cardinal",
        "unknown",
        200,
        float("inf"),
        ["RTAA*(9)", "RTAA*(89)", "LSS-LRTA*(9)", "LSS-LRTA*(89)"],
    ),
]

speedups, digest = {}, hashlib.sha256()
print("| algorithm | moves | reference, ns | rtsearch, ns | speed-up |\n|---|---|---|---|---|")
for family, source, moves, terrain, sample_size, cutoff, algorithms in CASES:
    all_problems = rtsearch.load_problems(source, moves=moves, terrain=terrain)
    problems = all_problems.sample(round(options.fraction * sample_size), options.seed)
    with Reference(problems, "haswell" if options.avx2 else "native") as reference:
        for name in algorithms:
            reference_ns = rtsearch_ns = float("inf")
            for _ in range(options.repeats):
                rows, seconds = reference.run(blocks.parse(name), cutoff)
                # The reference reports CPU time, so search_seconds must not be wall-clock time.
                with mock.patch("blocks.runtime.batch.time.perf_counter", time.thread_time):
                    (result,) = rtsearch.evaluate([name], problems, cutoff=cutoff, workers=1)
                reference_ns = min(reference_ns, 1e9 * seconds / rows["expansions"].sum())
                rtsearch_ns = min(rtsearch_ns, 1e9 * result.search_seconds / result.outcomes["expansions"].sum())
            speedups.setdefault(family, []).append(reference_ns / rtsearch_ns)
            digest.update(result.outcomes["cost"].tobytes() + result.outcomes["moves"].tobytes())
            print(
                f"| `{name}` | {moves} | {reference_ns:.1f} | {rtsearch_ns:.1f} | {reference_ns / rtsearch_ns:.2f} |",
                flush=True,
            )
for family, values in speedups.items():
    print(f"{family}: geometric mean {geometric_mean(values):.2f}, minimum {min(values):.2f}")
print("digest", digest.hexdigest()[:16])
