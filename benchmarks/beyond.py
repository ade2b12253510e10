"""Ablations of `found-1` and `found-2` on the held-out sets of the study `beyond`.

The blocks were designed on every third map of each set, so those maps are excluded.
"""

import argparse

import numpy as np

import blocks
import rtsearch
from rtsearch.definition import loader
from rtsearch.definition.groups import load_group
from rtsearch.problems import Problems
from rtsearch.report.tables import render

ABLATIONS = {
    "found-1": [{"choice": "least"}, {"swerve.turn": 0}, {"bridge": False}],
    "found-2": [
        {"boundary.shortcut": False},
        {"boundary.aim": False},
        {"boundary.keep": 0, "boundary.loyalty": 0},
        {"boundary.ellipse": 0, "boundary.orbit": 0, "boundary.walk": 0},
    ],
}
BASELINES = {"found-1": "median(7*c+h)+E", "found-2": "boundary(0.1,3)"}


def load_test_problems(holdout_name: str) -> Problems:
    definition, path = loader.read_definition("beyond")
    holdout = load_group(definition, "", path.parent).holdout_sets[holdout_name]
    design_fingerprints = set()
    for source in definition.groups[""].sources:
        maps = sorted(rtsearch.load_problems(source, moves=holdout.moves).maps, key=lambda map_: map_.name)
        design_fingerprints |= {map_.fingerprint for map_ in maps[1::3]}
    is_unseen = np.array([map_.fingerprint not in design_fingerprints for map_ in holdout.maps])
    return holdout[np.flatnonzero(is_unseen[holdout.map_index])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=20_000)
    parser.add_argument("--on", choices=["maps", "rest"], default="maps")
    arguments = parser.parse_args()
    problems = load_test_problems(arguments.on).sample(arguments.sample, 1)
    print(f"{len(problems):,} problems on {len(problems.maps)} maps")
    for name, changes in ABLATIONS.items():
        preset = blocks.parse(name)
        variants = [blocks.Algorithm.of({**preset.parameters, **change}) for change in changes]
        evaluation = rtsearch.evaluate([preset, *variants, BASELINES[name]], problems, cutoff=100_000)
        rows = rtsearch.compare(evaluation, preset, resample="maps" if arguments.on == "maps" else "problems")
        columns = ["suboptimality", "low", "high", "unsolved", "difference", "difference_low", "difference_high"]
        labels = [name, *map(str, changes), BASELINES[name]]
        table = [
            {"algorithm": label} | {key: row[key] for key in columns} for label, row in zip(labels, rows, strict=True)
        ]
        print(render(table, "table"))


if __name__ == "__main__":
    main()
