"""CPU time per move of formulas against found-1, and the time to prepare a new formula.

python benchmarks/formulas.py
"""

import time
from unittest import mock

import blocks
import rtsearch
from blocks.runtime.kernel_builder import KernelSpec
from blocks.runtime.settings import encode_settings

# They have 18 and 20 nodes. Their moves are close to found-1's, so that cache misses are comparable.
FORMULAS = [
    "h+0.7*straight-0.01*wall_left1+0.01*turn+visited*abs(toward)",
    "h+0.7*straight+0.01*if(excess<4,min(c,dx),sqrt(delta_h0))-abs(visited)",
]
REPEAT_COUNT = 5

problems = rtsearch.load_problems(["bg512", "dao", "sc1", "wc3maps512"], moves="octile-cut").sample(600, 1)
algorithms = [blocks.parse(text) for text in ["found-1", *(f"found-1+choice[{formula}]" for formula in FORMULAS)]]
move_times = [float("inf")] * len(algorithms)
for _ in range(REPEAT_COUNT):
    with mock.patch("blocks.runtime.batch.time.perf_counter", time.thread_time):
        evaluation = rtsearch.evaluate(algorithms, problems, workers=1)
    for index, result in enumerate(evaluation):
        move_times[index] = min(move_times[index], 1e9 * result.search_seconds / result.outcomes["moves"].sum())
for algorithm, move_time in zip(algorithms, move_times, strict=True):
    node_count = sum(formula.node_count for formula in algorithm.formulas.values())
    print(f"{node_count} nodes: {move_time:.1f} ns per move, {move_time / move_times[0]:.2f} times found-1")

spec = KernelSpec.from_algorithm(algorithms[1], problems.maps[0].domain)
texts = [f"avg(10*c+h)+choice[{FORMULAS[0].replace('0.7', f'{index + 2}.5')}]+E+bridge" for index in range(500)]
start_time = time.thread_time()
for text in texts:
    encode_settings(blocks.parse(text), spec)
print(f"from new text to bytecode: {1e3 * (time.thread_time() - start_time) / len(texts):.2f} ms")
