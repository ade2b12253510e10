"""The synthesised presets on the held-out maps of the study `synthesis`, as docs/synthesis.md reports them."""

import argparse
import re
import tempfile
from pathlib import Path

import blocks
import rtsearch
from blocks import Algorithm
from rtsearch.analysis.formulas import list_term_removals
from rtsearch.definition import loader
from rtsearch.problems import Problems
from rtsearch.report.tables import render
from rtsearch.rows import Row

CUTOFF = 100_000
LOOKAHEAD_ALGORITHMS = [
    "wLSS-LRTA*(8,3)+da",
    "found-4",
    "wLSS-LRTA*(32,128)",
    "found-5",
    "wLSS-LRTA*(128,16)",
    "found-3",
]
"""The baselines' weights are those that the study `lookahead` selected."""
DEFINITION, _ = loader.read_definition("synthesis")
TABLE = DEFINITION.groups[""]


def load_held_out_problems(count: int) -> Problems:
    problems = rtsearch.load_problems(TABLE.sources, moves=TABLE.moves)
    return problems.split_maps(DEFINITION.validation.reserve, DEFINITION.seed)[1].sample(count, 0)


def compare_by_set(algorithms: list[str], workers: int) -> list[Row]:
    problems, masks = load_held_out_problems(20_000), {}
    for source in TABLE.sources:
        fingerprints = {map_.fingerprint for map_ in rtsearch.load_problems(source, moves=TABLE.moves).maps}
        masks[source] = [problems.maps[index].fingerprint in fingerprints for index in problems.map_index]
    results = rtsearch.evaluate(algorithms, problems, cutoff=CUTOFF, workers=workers)
    return [
        {"name": name[:40], "maps": problems.map_count, "all": result.mean(), "unsolved": result.unsolved}
        | {source: result.values()[mask].mean() for source, mask in masks.items()}
        for name, result in zip(algorithms, results, strict=True)
    ]


def compare_terms(algorithm: str, workers: int) -> list[Row]:
    removals = dict([("nothing", blocks.parse(algorithm)), *list_term_removals(blocks.parse(algorithm))])
    results = rtsearch.evaluate(list(removals.values()), load_held_out_problems(4000), cutoff=CUTOFF, workers=workers)
    return [
        {"without": term, "suboptimality": result.mean(), "increase": result.mean() - results[0].mean()}
        for term, result in zip(removals, results, strict=True)
    ]


def compare_lookaheads(algorithms: list[str], workers: int) -> list[Row]:
    results = rtsearch.evaluate(algorithms, load_held_out_problems(2000), cutoff=CUTOFF, workers=workers)
    return [
        {"name": name[:40], "suboptimality": result.mean(), "expansions_per_move": result.mean("expansions_per_move")}
        | {"standard_error": result.standard_error(), "unsolved": result.unsolved}
        for name, result in zip(algorithms, results, strict=True)
    ]


def mirror_choice_formula(algorithm: Algorithm) -> str:
    text = re.sub(r"turn|bearing", r"(-\g<0>)", algorithm.parameters["choice_formula"])
    return re.sub(r"left|right", lambda match: "right" if match[0] == "left" else "left", text)


def select_between_mirror_images(text: str, workers: int) -> list[Row]:
    algorithm = blocks.parse(text)
    space = {**algorithm.parameters}
    space["choice_formula"] = [space["choice_formula"], mirror_choice_formula(algorithm)]
    definition = DEFINITION.to_dict() | {"space": space, "search": {"sample": 200}}
    definition["validation"] |= {"on": ["maps"], "top": 2}
    with tempfile.TemporaryDirectory() as directory:
        study = rtsearch.Study.from_dict(definition, Path(directory, "selection.db"))
        study.run(workers=workers)
        rows = study.select(size=2, train=10_000, workers=workers).rows
    return [{name: row[name] for name in ("role", "chosen", "problems", "suboptimality", "verdict")} for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["sets", "terms", "lookahead", "selection"])
    parser.add_argument("algorithms", nargs="*", help="These replace the presets and baselines.")
    parser.add_argument("--workers", type=int, default=1)
    arguments = parser.parse_args()
    algorithms, workers = arguments.algorithms, arguments.workers
    match arguments.table:
        case "sets":
            rows = compare_by_set(algorithms or ["median(7*c+h)+E", "found-1", "found-3", "found-2"], workers)
        case "terms":
            rows = compare_terms((algorithms or ["found-3"])[0], workers)
        case "lookahead":
            rows = compare_lookaheads(algorithms or LOOKAHEAD_ALGORITHMS, workers)
        case _:
            rows = select_between_mirror_images((algorithms or ["found-3"])[0], workers)
    print(render(rows, "table"))


if __name__ == "__main__":
    main()
