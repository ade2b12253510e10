"""Time every feature through the command line and through Python, on a small and a large input.

The inputs are generated from --seed, and caches start empty. Columns ending in _s are wall-clock seconds, and
those ending in _cpu are CPU seconds. ns_per_expansion covers the whole Python call.
"""

import argparse
import json
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from process import measure_process

import blocks
import rtsearch
from rtsearch.problems.sources import benchmark_sets
from rtsearch.report.tables import render

PAPER_SETS = ["bg512", "dao", "sc1", "wc3maps512"]
ONE_STEP, LOOKAHEAD = "median(7*c+h)+E", "LSS-LRTA*(32)"
BLOCKS = {
    "LRTA*": "LRTA*",
    "lop and E": ONE_STEP,
    "beam and da": "2*avg_0.5(3*c+h)+da",
    "local": "min(c+h)+astar(32)+local",
    "rtaa": "RTAA*(32)",
    "dijkstra": LOOKAHEAD,
    "dijkstra, lop and E": "avg(3*c+h)+astar(32)+dijkstra+da+E",
    "greedy": "min(c+h)+greedy(32)+dijkstra",
    "breadth": "min(c+h)+breadth(32)+dijkstra",
    "time limit": "RTAA*(20us)",
    "boundary": "boundary(0.1,3)",
    "choice formula": "found-3",
    "priority formula": "found-5",
    "A*": "A*",
    "TBA*": "TBA*(32)",
    "D* Lite": "D*Lite",
    "f-hat": "f-hat(32)",
    "pruning": "f-LRTA*(32)",
    "backtracking": "SLA*T(1000000)",
}
# A source, and its count in the large input.
DOMAINS = {
    "maze": ("maze(size=151", 300),
    "weighted grid": ("weighted_terrain(size=128", 300),
    "traffic": ("traffic(size=60", 200),
    "tiles": ("tiles(size=3", 2000),
    "racetrack": ("racetrack(size=64", 200),
    "graph": ("roads(nodes=20000", 1000),
}
# The keys of [search], given the number of trials.
METHODS: dict[str, Callable[[int], str]] = {
    "tabulated": lambda trials: 'method = "tabulated"',
    "random": lambda trials: f'method = "random"\ntrials = {trials}',
    "racing": lambda trials: f'method = "random"\ntrials = {trials}\nracing = true',
    "evolutionary": lambda trials: f'method = "evolutionary"\npopulation = 16\ngenerations = {trials // 16}',
    "tpe": lambda trials: f'method = "tpe"\ntrials = {trials}',
    "iterated racing": lambda trials: f'method = "iterated-racing"\ntrials = {trials}',
    "synthesis": lambda trials: f'method = "synthesis"\ntrials = {trials}\n[space.choice_formula]\nsize = 100',
    "nsga2": lambda trials: f'method = "nsga2"\ntrials = {trials}\npopulation = 16\nobjective = ["cost", "scrubbing"]',
}
STUDY = """[problems]
from = "{source}"
[space]
w = {{ low = 1, high = 8, points = {points} }}
wc = {{ low = 1, high = 8, points = {points} }}
lop = ["min", "avg", "median", "max"]
expendable = [false, true]
[validation]
on = []
[search]
sample = {sample}
{search}
"""


@dataclass
class Case:
    """One operation as a command and as a Python call. `reset` restores its preconditions before each run."""

    feature: str
    command: list[Any]
    call: Callable[[], Any] | None = None
    reset: Callable[[], Any] = lambda: None


def format_options(options: dict[str, Any]) -> list[Any]:
    return [argument for key, value in options.items() for argument in (f"--{key.replace('_', '-')}", value)]


def build_evaluation_case(feature: str, algorithm: str, sources: list[str], sample: int, **options: str) -> Case:
    source_options = [argument for source in sources for argument in ("--problems", source)]
    return Case(
        feature,
        ["evaluate", algorithm, *source_options, *format_options(options | {"sample": sample, "format": "json"})],
        lambda: rtsearch.evaluate(algorithm, rtsearch.load_problems(sources, **options).sample(sample)).rows(),
    )


def iter_evaluation_cases(is_large: bool, seed: int, grid_source: str, sets_directory: Path) -> Iterator[Case]:
    sample = 2000 if is_large else 20
    for name, algorithm in BLOCKS.items():
        yield build_evaluation_case(f"block: {name}", algorithm, [grid_source], sample)
    for algorithm in (ONE_STEP, LOOKAHEAD):
        kind = "one step" if algorithm == ONE_STEP else "lookahead"
        yield build_evaluation_case(
            f"terrain: unknown, {kind}", algorithm, [grid_source], sample, terrain="unknown", moves="cardinal"
        )
        for name, (source, count) in DOMAINS.items():
            sources = [f"{source},count={count if is_large else 5},seed={seed})"]
            yield build_evaluation_case(
                f"domain: {name}, {kind}", "LRTA*" if kind == "one step" else algorithm, sources, sample
            )
    if all((sets_directory / name).is_dir() for name in PAPER_SETS):
        sources = [str(sets_directory / name) for name in PAPER_SETS]
        yield build_evaluation_case("paper's set", ONE_STEP, sources, 20_000 if is_large else 500, moves="octile-cut")


def iter_data_cases(grid_source: str) -> Iterator[Case]:
    def clear_cache() -> None:
        shutil.rmtree("home/cache", ignore_errors=True)

    def export_grids() -> None:
        rtsearch.export_problems(rtsearch.load_problems(grid_source), "exported")

    yield Case(
        "optimal costs and export", ["data", "export", grid_source, "--out", "exported"], export_grids, clear_cache
    )
    export_grids()
    yield build_evaluation_case("loading a directory", ONE_STEP, ["exported"], 1)
    yield build_evaluation_case("one scenario", ONE_STEP, [str(min(Path("exported").glob("*.scen")))], 1000)
    yield Case(
        "a row for each problem",
        ["evaluate", ONE_STEP, "--problems", grid_source, "--per-problem", "--format", "csv"],
        lambda: list(rtsearch.evaluate(ONE_STEP, rtsearch.load_problems(grid_source)).per_problem_rows()),
    )
    yield Case(
        "convergence",
        ["evaluate", LOOKAHEAD, "--problems", grid_source, "--sample", 20, "--runs", 10],
        lambda: rtsearch.evaluate(LOOKAHEAD, rtsearch.load_problems(grid_source).sample(20), runs=10).rows(),
    )
    for output_path in ("picture.png", "picture.svg", "animation.gif"):
        yield Case(
            f"show: {output_path}",
            ["show", ONE_STEP, LOOKAHEAD, "--problems", grid_source, "--out", output_path],
            lambda output_path=output_path: rtsearch.show(
                [ONE_STEP, LOOKAHEAD], rtsearch.load_problems(grid_source), output_path
            ),
        )


def iter_study_cases(is_large: bool, grid_source: str) -> Iterator[Case]:
    points, sample = (8, 200) if is_large else (2, 20)

    def load_study(name: str, **overrides: Any) -> Any:
        return rtsearch.Study.from_file(f"{name}.toml", overrides=overrides)

    def delete_database() -> None:
        for path in Path().glob("rtsearch.db*"):
            path.unlink()

    for name, search in METHODS.items():
        text = STUDY.format(source=grid_source, points=points, sample=sample, search=search(8 * points**2))
        Path(f"{name}.toml").write_text(text)
        yield Case(
            f"search: {name}", ["run", f"{name}.toml"], lambda name=name: load_study(name).run(), delete_database
        )

    def run_search_only() -> None:
        delete_database()
        load_study("tabulated").run()

    held_out = {"validation.on": ["rest", "fresh"], "validation.sample": 10 * sample}
    overrides = [argument for key, value in held_out.items() for argument in ("--set", f"{key}={json.dumps(value)}")]
    study_arguments = ["tabulated.toml", *overrides]
    yield Case(
        "validate",
        ["validate", *study_arguments],
        lambda: load_study("tabulated", **held_out).validate(),
        run_search_only,
    )

    def complete_study() -> None:
        load_study("tabulated", **held_out).run()

    yield Case("resume a finished study", ["run", *study_arguments], complete_study, complete_study)
    yield Case("results", ["results", *study_arguments], lambda: load_study("tabulated").results(), complete_study)
    yield Case(
        "report",
        ["report", *study_arguments],
        lambda: rtsearch.load_report("tabulated").save("report.html"),
        complete_study,
    )

    yield Case(
        "archive",
        ["archive", *study_arguments, "--out", "study.zip"],
        lambda: rtsearch.archive_study(load_study("tabulated", **held_out), "study.zip"),
        complete_study,
    )
    yield Case("reproduce", ["reproduce", "study.zip"], lambda: rtsearch.reproduce_study("study.zip"))

    def complete_two_studies() -> None:
        complete_study()
        load_study("random").run()

    yield Case(
        "compare",
        ["compare", "tabulated", "random"],
        lambda: rtsearch.compare_studies([load_study("tabulated", **held_out), load_study("random")]),
        complete_two_studies,
    )
    move_limit = 10_000 * sample
    yield Case(
        "tune",
        ["tune", "--problems", grid_source, "--move-limit", move_limit],
        lambda: rtsearch.tune(grid_source, move_limit=move_limit),
        delete_database,
    )

    def run_search_with_map_holdout() -> None:
        delete_database()
        load_study("tabulated", **{"validation.on": ["maps"]}).run()

    yield Case(
        "select",
        ["select", "tabulated.toml", "--set", 'validation.on=["maps"]'],
        lambda: load_study("tabulated", **{"validation.on": ["maps"]}).select(),
        run_search_with_map_holdout,
    )


def iter_cases(is_large: bool, seed: int, sets_directory: Path) -> Iterator[Case]:
    size, per_map = (384, 500) if is_large else (48, 20)
    grid_source = f"obstacles(size={size},density=0.35,count=20,per_map={per_map},seed={seed})"
    if not is_large:
        yield from (Case(" ".join(command), command) for command in (["--help"], ["algorithms"], ["studies"]))
        yield Case("explain", ["explain", "found-2"])
        yield Case("export", ["export", "found-5", "--out", "agent.h"], lambda: blocks.export_algorithm("found-5"))
    yield from iter_evaluation_cases(is_large, seed, grid_source, sets_directory)
    yield from iter_data_cases(grid_source)
    yield from iter_study_cases(is_large, grid_source)


def measure_case(case: Case) -> dict[str, Any]:
    """Time the command with cold and warm caches, and then the Python call."""
    runs = []
    for _ in range(2):
        case.reset()
        runs.append(measure_process("-m", "rtsearch", *case.command))
    first, warm = runs
    calls: list[tuple[float, float]] = []
    while case.call and len(calls) < 2 and sum(cpu for _, cpu in calls) < 2:  # repeat a short call to exclude imports
        case.reset()
        start_time, start_cpu_time = time.perf_counter(), time.process_time()
        case.call()
        calls.append((time.perf_counter() - start_time, time.process_time() - start_cpu_time))
    seconds, cpu = min(calls, default=(None, None))
    row = {"first_s": first.seconds, "first_cpu": first.processor_seconds}
    row |= {"command_s": warm.seconds, "command_cpu": warm.processor_seconds, "python_s": seconds, "python_cpu": cpu}
    row |= {"peak_mib": round(warm.peak_mib), "ns_per_expansion": None}
    if case.command[-1] == "json":
        (result,) = json.loads(warm.output)
        row["ns_per_expansion"] = round(1e9 * cpu / (result["expansions"] * result["problems"]))
    return {name: round(value, 2) if isinstance(value, float) else value for name, value in row.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="the features to time")
    parser.add_argument("--sizes", nargs="+", choices=["small", "large"], default=["small", "large"])
    parser.add_argument("--seed", type=int, default=2016)
    parser.add_argument("--format", choices=["table", "csv", "json"], default="table")
    arguments = parser.parse_args()

    rows, sets_directory = [], benchmark_sets.get_sets_directory().resolve()
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        os.environ["RTSEARCH_HOME"] = str(Path(directory, "home"))
        for size in arguments.sizes:
            shutil.rmtree("exported", ignore_errors=True)
            for path in Path().glob("rtsearch.db*"):
                path.unlink()
            for case in iter_cases(size == "large", arguments.seed, sets_directory):
                if re.search(arguments.only, case.feature):
                    rows.append({"feature": case.feature, "input": size} | measure_case(case))
                    print(*rows[-1].values(), sep="\t", file=sys.stderr)
    print(render(rows, arguments.format))


if __name__ == "__main__":
    main()
