"""Measure the time, memory and database size of whole studies run from the command line.

Without arguments, run 5,000 and 50,000 random trials on five small problems, to isolate the configurator's overhead.
"""

import argparse
import tempfile
from pathlib import Path

from process import measure_process

from rtsearch.report.tables import render

CPU_TIME_SCRIPT = Path(__file__).with_name("cpu_time.py")
SMALL_STUDY_OVERRIDES = [
    "problems.from=maze(size=11,count=100)",
    "search.sample=5",
    "search.resample=never",
    "validation.on=[]",
]


def measure_study(study: str, settings: list[str], label: str) -> list[dict[str, object]]:
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        database = Path(directory) / "benchmark.db"
        options = [study, "--db", database, *(f"--set={setting}" for setting in settings)]
        for step, command in (("run", "run"), ("run again", "run"), ("results", "results")):
            times_tasks = step == "run"
            usage = measure_process(*([CPU_TIME_SCRIPT] if times_tasks else ["-m", "rtsearch"]), command, *options)
            timings = {"seconds": usage.seconds, "processor_seconds": usage.processor_seconds}
            timings["agent_cpu_fraction"] = (
                float(usage.output.split()[-1]) / usage.processor_seconds if times_tasks else None
            )
            sizes = {"peak_mib": round(usage.peak_mib), "database_mb": database.stat().st_size / 1e6}
            rows.append({"study": label, "step": step, **timings, **sizes})
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", help="files or bundled studies")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    arguments = parser.parse_args()
    if arguments.studies:
        rows = [row for study in arguments.studies for row in measure_study(study, arguments.set, study)]
    else:
        sizes = {
            f"{trials:,} trials": [*SMALL_STUDY_OVERRIDES, f"search.trials={trials}"] for trials in (5_000, 50_000)
        }
        rows = [row for label, settings in sizes.items() for row in measure_study("bulitko-random", settings, label)]
    print(render(rows, "table"))
