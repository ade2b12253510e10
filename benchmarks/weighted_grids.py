"""CPU time per expansion on weighted grids against the same maps without costs, and the time for optimal costs.

python benchmarks/weighted_grids.py
"""

import math
import time

import numpy as np

import blocks
import rtsearch
from blocks.primitives.job_records import JOB

ALGORITHMS = ["LRTA*", "daLRTA*+E", "median(7*c+h)+E", "RTAA*(10)", "RTAA*(100)", "LSS-LRTA*(10)", "LSS-LRTA*(100)"]
REPEATS = 5
MAX_MOVES = 20_000

problems = rtsearch.load_problems("dao").sample(200, 1)
rng = np.random.default_rng(0)
uniform_grids = [map_.unpack() for map_ in problems.maps]
# Unit costs give the same moves, so they isolate the kernel's overhead. Random costs change the search too.
variants = {
    "uniform": uniform_grids,
    "unit costs": [blocks.Grid(grid.free, costs=np.ones(grid.free.shape)) for grid in uniform_grids],
    "costs 1 to 4": [blocks.Grid(grid.free, costs=rng.integers(1, 5, grid.free.shape)) for grid in uniform_grids],
}
jobs = np.zeros(len(problems), JOB)
jobs["domain"], jobs["start"], jobs["goal"] = problems.map_index, problems.start, problems.goal
jobs["max_cost"] = math.inf

print("| algorithm | terrain | uniform, ns | unit costs, ratio | costs 1 to 4, ratio |\n|---|---|---|---|---|")
for name, terrain in [(name, "known") for name in ALGORITHMS] + [("LSS-LRTA*(10)", "unknown")]:
    algorithm, nanoseconds = blocks.parse(name), dict.fromkeys(variants, math.inf)
    jobs["max_moves"] = MAX_MOVES // math.isqrt(algorithm.parameters.get("n", 1))
    for _ in range(REPEATS):
        for variant, grids in variants.items():
            start_time = time.thread_time()
            outcomes, _ = blocks.run_agents(grids, [algorithm], jobs, terrain=terrain)
            duration = 1e9 * (time.thread_time() - start_time) / outcomes["expansions"].sum()
            nanoseconds[variant] = min(nanoseconds[variant], duration)
    baseline, *weighted = nanoseconds.values()
    print(f"| `{name}` | {terrain} | {baseline:.1f} |", *(f"{each / baseline:.2f} |" for each in weighted), flush=True)

for source in ("patch_size=12", "patch_size=1,levels=256,max_cost=10,edge_cost=target", "max_cost=1000,density=0"):
    problems = rtsearch.load_problems(f"weighted_terrain(size=512,count=1,{source})", per_map=500)
    start_time = time.thread_time()
    problems.maps[0].domain.optimal_costs(problems.start, problems.goal)
    print(f"{len(problems)} optimal costs on 512×512, {source}: {time.thread_time() - start_time:.1f} s")
