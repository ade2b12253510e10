"""Print Tables 1 and 2 of Kochvi 2018 in Markdown: as published and from the study `kochvi-tables`, checked against C.

    rtsearch run kochvi-tables && python benchmarks/kochvi_tables.py

The reference is slow, so it runs on the first `--mazes` mazes, and its rows are cached in `--cache-directory`.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from reference import SHARED_DIRECTORY, Reference

import blocks
from rtsearch.definition import groups, loader
from rtsearch.store import Store

STUDY = "kochvi-tables"
LOOKAHEADS = range(1, 90, 8)
NAMES = ("RTAA*", "LSS-LRTA*")
COUNTS = ("expansions", "episodes", "cost")
HEADER = ["n", "from", *COUNTS, "actions per episode", "increase per update", "gap"]


def read_published_rows() -> dict[tuple[str, str, int], list[str]]:
    """Return the thesis's table cells, keyed by algorithm, authors and lookahead."""
    rows, name, authors = {}, "", ""
    for line in (SHARED_DIRECTORY / "papers/kochvi-2018.txt").read_text(encoding="utf-8").splitlines():
        first, *cells = line.split("\t")
        if len(cells) != 7:
            continue
        if first in NAMES:
            name = first
        elif not first.isdigit():
            authors = {"Paper Results": "K & L", "My Results": "Kochvi"}.get(first, "")
        elif authors:
            expansions, expansions_error, episodes, cost, cost_error, actions, increase = map(float, cells)
            counts = [format_mean(expansions, expansions_error), f"{episodes:,.0f}", format_mean(cost, cost_error)]
            rows[name, authors, int(first)] = [*counts, f"{actions:.2f}", f"{increase:.2f}"]
    return rows


def load_reference_rows(cache_directory: Path, mazes: int) -> dict[str, NDArray[Any]]:
    definition, file = loader.read_definition(STUDY)
    problems = groups.load_group(definition, "", file.parent).problems[:mazes]
    cache_directory.mkdir(parents=True, exist_ok=True)
    rows = {}
    with Reference(problems) as reference:
        for text in (f"{name}({n})" for name in NAMES for n in LOOKAHEADS):
            cache_path = cache_directory / f"{problems.fingerprint[:16]}-{text.replace('*', '')}.npy"
            if not cache_path.exists():
                np.save(cache_path, reference.run(blocks.parse(text), np.inf)[0])
            rows[text] = np.load(cache_path)
    return rows


def format_mean(mean: float, error: float) -> str:
    return f"{mean:,.0f} ± {error:,.0f}"


def compute_standard_error(values: NDArray[Any]) -> float:
    return values.std(ddof=1) / len(values) ** 0.5


def format_measured_cells(rows: NDArray[Any]) -> list[str]:
    """Format each ratio as the ratio of means, as published, and then as the mean of ratios."""
    ratios = [(rows["moves"], rows["episodes"]), (rows["increase"], rows["expansions"])]
    return [
        *(format_mean(rows[count].mean(), compute_standard_error(rows[count])) for count in COUNTS),
        *(
            f"{numerator.sum() / denominator.sum():.2f} ({np.mean(numerator / denominator):.2f})"
            for numerator, denominator in ratios
        ),
    ]


def compute_gap(outcomes: NDArray[Any], reference_outcomes: NDArray[Any]) -> float:
    """Return the largest difference between the means of a count, in combined standard errors."""
    return max(
        abs(outcomes[c].mean() - reference_outcomes[c].mean())
        / np.hypot(compute_standard_error(outcomes[c]), compute_standard_error(reference_outcomes[c]))
        for c in COUNTS
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--db", default="rtsearch.db")
    parser.add_argument("--cache-directory", type=Path, default=Path("build/kochvi"))
    parser.add_argument("--mazes", type=int, default=1000)
    arguments = parser.parse_args()
    thesis, reference = read_published_rows(), load_reference_rows(arguments.cache_directory, arguments.mazes)
    with Store(arguments.db) as store:
        study = store.study(STUDY)
        outcomes_by_algorithm = store.load_outcomes(study, store.trials(study)[0].sample)
    for name in NAMES:
        table = [HEADER, ["---"] * len(HEADER)]
        for n in LOOKAHEADS:
            outcomes, reference_outcomes = (
                outcomes_by_algorithm[str(blocks.parse(f"{name}({n})"))],
                reference[f"{name}({n})"],
            )
            table += [
                [str(n), "K & L", *thesis[name, "K & L", n], ""],
                ["", "Kochvi", *thesis[name, "Kochvi", n], ""],
                [
                    "",
                    "**ours**",
                    *format_measured_cells(outcomes),
                    f"{compute_gap(outcomes[: len(reference_outcomes)], reference_outcomes):.1f}",
                ],
            ]
        print(f"\n### {name}\n", *(f"| {' | '.join(row)} |" for row in table), sep="\n")


if __name__ == "__main__":
    main()
