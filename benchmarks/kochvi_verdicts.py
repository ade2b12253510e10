"""RTAA* against LSS-LRTA* in Markdown, from every finished `kochvi-*` study in a database.

A cell is RTAA*'s mean cost minus LSS-LRTA*'s, as a percentage of the latter, with a paired 95% interval if the
sample is large enough.
"""

import argparse
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import blocks
from blocks.configuration.parameter import format_episode_limit
from rtsearch import compare_at_equal_time
from rtsearch.analysis.comparison import compute_differences
from rtsearch.evaluation import Result
from rtsearch.store import Store
from rtsearch.store.records import StoredStudy

REPORTED_LIMITS = {"kochvi-tables": ["9", "41", "89"], "kochvi-time-limits": ["2us", "5us", "10us", "20us", "50us"]}
DEFAULT_REPORTED_LIMITS = ["10", "45", "150"]
type Row = dict[str, float | str]


def load_sweeps(store: Store, study: StoredStudy, group: str) -> tuple[list[Result], list[Result]]:
    by_rule = defaultdict(list)
    for trial in store.trials(study, group=group, final=False):
        algorithm = blocks.parse(trial.algorithm)
        result = store.result(study, store.sample(study, trial.sample), trial.algorithm)
        by_rule[algorithm.parameters["learning"]].append(replace(result, algorithm=algorithm))
    for results in by_rule.values():
        results.sort(key=lambda item: (item.algorithm.parameters["time"], item.algorithm.parameters.get("n")))
    return by_rule["rtaa"], by_rule["dijkstra"]


def compare_at_equal_limit(rtaa: list[Result], lss: list[Result]) -> Iterator[Row]:
    for baseline, row in zip(lss, compute_differences(list(zip(rtaa, lss, strict=True)), "cost", None), strict=True):
        yield {"n": format_episode_limit(baseline.algorithm.parameters), "reference": baseline.mean("cost")} | row


def format_cells(rows: Sequence[Row], reported_limits: list[str]) -> list[str]:
    """Return the differences at `reported_limits`, then the limits at which RTAA* is better and worse."""
    by_limit = {str(row["n"]): row for row in rows}
    differences = [
        format_relative_difference(by_limit[limit]) if limit in by_limit else "" for limit in reported_limits
    ]
    verdicts = [[limit for limit, row in by_limit.items() if row["verdict"] == side] for side in ("better", "worse")]
    return [*differences, *(" ".join(limits) or "none" for limits in verdicts)]


def format_relative_difference(row: Row) -> str:
    mean, low, high = (100 * row[f"difference{end}"] / row["reference"] for end in ("", "_low", "_high"))
    return f"{mean:+.1f}%" + ("" if row["interval_needs"] else f" ({low:+.1f}, {high:+.1f})")


def main(database: str) -> None:
    tables = defaultdict(list)
    with Store(database) as store:
        for study in (item for item in store.list_studies() if item.name.startswith("kochvi-") and item.finished):
            reported_limits = REPORTED_LIMITS.get(study.name, DEFAULT_REPORTED_LIMITS)
            for group in study.groups:
                rtaa, lss = load_sweeps(store, study, group)
                label = f"{study.name.removeprefix('kochvi-')} {group}".strip()
                print(label, f"unsolved: {sum(item.unsolved for item in rtaa + lss)}", file=sys.stderr)
                comparisons = {"equal limit": list(compare_at_equal_limit(rtaa, lss))}
                if rtaa[0].outcomes["seconds"].any() and not rtaa[0].algorithm.timed:
                    comparisons["equal time, linear"] = compare_at_equal_time(rtaa, lss)
                    comparisons["equal time, log-log"] = compare_at_equal_time(rtaa, lss, logarithmic=True)
                for title, rows in comparisons.items():
                    tables[title, *reported_limits].append(
                        [label, str(len(rtaa[0].outcomes)), *format_cells(rows, reported_limits)]
                    )
    for (title, *reported_limits), body in tables.items():
        header = ["setting", "problems", *reported_limits, "RTAA* better at", "RTAA* worse at"]
        print(f"\n{title}\n", *(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *body]), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", nargs="?", default="rtsearch.db")
    main(parser.parse_args().database)
