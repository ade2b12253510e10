"""Time per episode and memory per agent for one problem on maps of increasing size, and the cost of `Agent.step()`."""

import argparse
import time
import tracemalloc

import numpy as np

import blocks
import rtsearch

argparse.ArgumentParser(description=__doc__).parse_args()
maze = rtsearch.load_problems("maze(size=101,count=1)", moves="cardinal")
start_x, start_y, goal_x, goal_y = maze.coordinates()[0].tolist()
print("| algorithm | side | ns per episode | ns per `step()` | bytes per cell |\n|---|---|---|---|---|")
for algorithm in ("LRTA*", "RTAA*(32)", "LSS-LRTA*(32)"):
    for side in (128, 1024, 4096):
        grid = blocks.Grid(np.pad(maze.maps[0].domain.free, (0, side - 101)), "cardinal")
        problems = rtsearch.load_problems(grid, moves="cardinal", problems=[(start_x, start_y, goal_x, goal_y)])
        results = rtsearch.evaluate([algorithm], problems, workers=1, runs=20)
        per_episode = sum(result.search_seconds for result in results) / sum(
            result.mean("episodes") for result in results
        )

        tracemalloc.start()
        agent = blocks.Agent(algorithm, grid, (start_x, start_y), (goal_x, goal_y))
        memory = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        start_time = time.perf_counter()
        while agent.step() != (goal_x, goal_y):
            pass
        per_step = (time.perf_counter() - start_time) / agent.moves
        print(f"| `{algorithm}` | {side} | {1e9 * per_episode:.0f} | {1e9 * per_step:.0f} | {memory / side**2:.0f} |")
