"""The memory and CPU time of an `AgentGroup` on a 512 × 512 map, and the time of `Agent.step`.

It needs `rtsearch data fetch wc3maps512`. Each row comes from a new process. An agent that reaches its goal
gets a new one, outside the timed calls.
"""

import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import psutil

import blocks
import rtsearch

FRAME_COUNT = 1000
FRAMES_PER_GOAL_CHECK = 50


def measure_group(algorithm: str, source: str, agent_count: int) -> str:
    grid, rng = rtsearch.load_problems(source).maps[0].domain, np.random.default_rng(0)
    starts, goals = (np.column_stack(grid.coordinates(states)) for states in grid.random_problems(agent_count, rng))
    blocks.AgentGroup(algorithm, np.ones((2, 2), bool), [(0, 0)], (1, 1)).step()  # loads the kernels
    process = psutil.Process()
    initial_bytes, start_time = process.memory_info().rss, time.thread_time()
    group = blocks.AgentGroup(algorithm, grid, starts, goals)
    creation_seconds, step_seconds = time.thread_time() - start_time, 0.0
    for _ in range(FRAME_COUNT // FRAMES_PER_GOAL_CHECK):
        start_time = time.thread_time()
        for _ in range(FRAMES_PER_GOAL_CHECK):
            group.step()
        step_seconds += time.thread_time() - start_time
        group.set_goals(rng.choice(goals, group.done.sum()), group.done)
    megabytes = (process.memory_info().rss - initial_bytes) / 1e6
    return (
        f"{source} {algorithm} {agent_count} agents: {megabytes:.0f} MB, {1e3 * creation_seconds:.0f} ms to create, "
        f"{1e6 * step_seconds / FRAME_COUNT:.1f} µs a frame, {group.moves.mean():.0f} moves each"
    )


def measure_agent(algorithm: str, source: str) -> str:
    problems = rtsearch.load_problems(source, per_map=50, longest=1)
    endpoints, step_count = problems.coordinates()[0].tolist(), 1000
    agent, durations = blocks.Agent(algorithm, problems.maps[0].domain, endpoints[:2], endpoints[2:]), []
    for _ in range(200):
        agent.restart(keep=False)
        start_time = time.thread_time()
        for _ in range(step_count):
            agent.step()
        durations.append((time.thread_time() - start_time) / step_count)
    return f"{source} {algorithm} Agent.step: {1e6 * np.median(durations):.2f} µs"


if __name__ == "__main__":
    SOURCES = ["maze(size=511,count=1)", "obstacles(size=512,density=0.3,count=1)", "wc3maps512"]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for algorithm in sys.argv[1:] or ["LRTA*", "found-1"]:
            print(pool.submit(measure_agent, algorithm, SOURCES[0]).result())
            for source in SOURCES:
                for agent_count in (200, 2000):
                    print(pool.submit(measure_group, algorithm, source, agent_count).result(), flush=True)
