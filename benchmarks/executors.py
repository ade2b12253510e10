"""Compare one thread, several threads and Dask on the same batches, and measure the coordinator's throughput."""

import argparse
import tempfile
import time
from unittest import mock

import numpy as np
from distributed import LocalCluster

import blocks
import rtsearch
from rtsearch.evaluation import Executor, Limits, open_executor, run_batch
from rtsearch.evaluation.executors.dask_client import DaskExecutor
from rtsearch.report.tables import render

TRIALS = 128


def generate_algorithms(count: int) -> list[blocks.Algorithm]:
    random = np.random.default_rng(0)
    return [
        blocks.Algorithm.of(
            {"w": random.uniform(1, 10), "wc": random.uniform(1, 10), "b": random.uniform()}
            | {"lop": str(random.choice(["min", "avg", "median", "max"]))}
            | {"da": random.uniform() < 0.5, "expendable": random.uniform() < 0.5}
        )
        for _ in range(count)
    ]


def measure_coordinator(cluster: LocalCluster, sources: list[str], core_count: int) -> dict[str, float]:
    """Time a search partitioned for `core_count` workers. The coordinator's CPU time includes the scheduler's."""
    weight = {"low": 1, "high": 10}
    space = {"w": weight, "wc": weight, "b": {"low": 0, "high": 1}, "lop": ["min", "avg", "median", "max"]}
    definition = {"name": "load", "problems": {"from": sources, "moves": "octile-cut"}, "validation": {"on": []}}
    definition["space"] = space | {"da": [False, True], "expendable": [False, True]}
    with tempfile.TemporaryDirectory() as directory, cluster.get_client() as client:

        def measure_cpu_seconds(trials: int) -> np.ndarray:
            search = {"method": "random", "trials": trials, "sample": 500, "batch": TRIALS + 2}
            study = rtsearch.Study.from_dict(definition | {"search": search}, f"{directory}/{trials}.db")
            before = time.process_time(), sum(client.run(time.process_time).values())
            with mock.patch.object(DaskExecutor, "workers", core_count):
                study.run(cluster=cluster.scheduler_address)
            return np.subtract((time.process_time(), sum(client.run(time.process_time).values())), before)

        measure_cpu_seconds(1)  # imports
        startup_seconds = measure_cpu_seconds(2)
        coordinator_seconds, worker_seconds = measure_cpu_seconds(TRIALS + 2) - startup_seconds
    return {
        "partitioned for cores": core_count,
        "trials/s": TRIALS / coordinator_seconds,
        "runs/s": TRIALS * 500 / coordinator_seconds,
        "cores saturated": worker_seconds / coordinator_seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", nargs="+", default=["bg512", "dao", "sc1", "wc3maps512"])
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--only", choices=["batches", "coordinator"])
    arguments = parser.parse_args()

    problems = rtsearch.load_problems(arguments.problems, moves="octile-cut")
    batches = {
        "search batch": (generate_algorithms(32), problems.sample(500, 1)),
        "one algorithm": ([blocks.parse("median(7*c+h)+E")], problems.sample(20_000, 1)),
        "LRTA*": ([blocks.parse("LRTA*")], problems.sample(2000, 1)),
    }

    def measure_batch_seconds(executor: Executor, batch: str) -> float:
        seconds = []
        for limits in [Limits(max_moves=1)] + [Limits()] * arguments.repeats:  # the first run is a warm-up
            start_time = time.perf_counter()
            run_batch(*batches[batch], limits, seed=0, executor=executor)
            seconds.append(time.perf_counter() - start_time)
        return min(seconds[1:])

    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=arguments.workers, threads_per_worker=1, **options) as cluster,
        open_executor(1) as single_thread,
        open_executor(arguments.workers) as threads,
        open_executor(cluster=cluster.scheduler_address) as dask,
    ):

        def build_row(batch: str) -> dict[str, object]:
            serial, threaded, clustered = (
                measure_batch_seconds(executor, batch) for executor in (single_thread, threads, dask)
            )
            return (
                {"batch": batch, "runs": len(batches[batch][0]) * len(batches[batch][1]), "one thread (s)": serial}
                | {"threads (s)": threaded, "speed-up": serial / threaded}
                | {"Dask (s)": clustered, "Dask overhead": f"{clustered / threaded - 1:+.1%}"}
            )

        if arguments.only != "coordinator":
            print(render(map(build_row, batches)), flush=True)
        if arguments.only != "batches":
            print(
                render(
                    measure_coordinator(cluster, arguments.problems, core_count)
                    for core_count in (arguments.workers, 32)
                )
            )


if __name__ == "__main__":
    main()
