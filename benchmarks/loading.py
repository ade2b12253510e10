"""Time loading and optimal costs on Bulitko's problem set, and on generated inputs at two scales."""

import argparse
import os
import tempfile
from contextlib import chdir
from pathlib import Path

from process import measure_process

from rtsearch.problems.sources import benchmark_sets
from rtsearch.report.tables import render

LOAD_TEMPLATE = "load_problems({!r}, moves={!r})"
SIDES = (1296, 4096)  # ten times the cells
COUNTS = (500_000, 5_000_000)


def measure_statement(label: str, statement: str) -> dict[str, object]:
    """Time a statement in a new process, without the imports."""
    usage = measure_process(
        "-c",
        "from time import perf_counter, process_time\nfrom rtsearch import export_problems, load_problems\n"
        f"start = perf_counter(), process_time()\n{statement}\n"
        "print(perf_counter() - start[0], process_time() - start[1])",
    )
    seconds, processor_seconds = map(float, usage.output.split())
    return {"job": label, "seconds": seconds, "processor_seconds": processor_seconds, "peak_mib": round(usage.peak_mib)}


def measure_paper_set(sets_directory: Path) -> list[dict[str, object]]:
    sources = [str(sets_directory / name) for name in ("bg512", "dao", "sc1", "wc3maps512")]
    rows = [measure_statement("paper's set: read, cold", load := LOAD_TEMPLATE.format(sources, "octile-cut"))]
    for moves in ("octile-cut", "octile", "cardinal"):
        rows.append(
            measure_statement(
                f"paper's set: all optimal costs, {moves}, cold", LOAD_TEMPLATE.format(sources, moves) + ".optimal"
            )
        )
    return [
        *rows,
        measure_statement("paper's set: load, sample 500, optimal costs, warm", load + ".sample(500).optimal"),
    ]


def measure_scaling() -> list[dict[str, object]]:
    rows = []
    for count in COUNTS:
        source = f"maze(size=63,count=100,per_map={count // 100},seed={count})"
        rows.append(
            measure_statement(f"{count:,} problems: generate, optimal costs", f"load_problems({source!r}).optimal")
        )
        rows.append(
            measure_statement(f"{count:,} problems: export", f"export_problems(load_problems({source!r}), '{count}')")
        )
        rows.append(
            measure_statement(
                f"{count:,} problems: read, split, sample", f"load_problems('{count}').split(0.2)[0].sample(500)"
            )
        )
    for side in SIDES:
        source = f"obstacles(size={side},density=0.2,count=1,per_map=20)"
        rows.append(measure_statement(f"{side}² map: generate, 20 optimal costs", f"load_problems({source!r}).optimal"))
        measure_statement("", f"export_problems(load_problems({source!r}), 'map{side}')")
        rows.append(measure_statement(f"{side}² map: read", f"load_problems('map{side}')"))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["paper", "scale"])
    only, sets_directory = parser.parse_args().only, benchmark_sets.get_sets_directory().resolve()
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        os.environ["RTSEARCH_HOME"] = directory
        rows = [
            measure_statement(
                "compile", "load_problems(['maze(count=1)', 'obstacles(32,count=1,per_map=200)']).optimal"
            )
        ]
        rows += measure_paper_set(sets_directory) if only != "scale" else []
        rows += measure_scaling() if only != "paper" else []
    print(render(rows, "table"))


if __name__ == "__main__":
    main()
