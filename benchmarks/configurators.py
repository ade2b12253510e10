"""Compare search methods and irace at an equal move budget, by their winners' scores on held-out problems.

`search` appends one line per search to DIRECTORY/searches.jsonl, and `score` evaluates the winners. To include another
version's methods, run `search` with that version on PYTHONPATH and a `--label`.
"""

import argparse
import json
import sqlite3
import tempfile
import time
from collections import defaultdict
from contextlib import closing
from itertools import product
from pathlib import Path

import numpy as np
lazy from irace_driver import run_irace

import rtsearch

GAME_MAPS = ["bg512", "dao", "sc1", "wc3maps512"]
TILES = "tiles(size=3,costs=tile,count={count},seed={seed})"
TRAINING_SIZE = 20_000
HELD_OUT_SIZES = {"bulitko": 30_000, "joint": 4000, "tiles": 4000}  # the winners in Bulitko's space are close
COMMON = {"lop": ["min", "avg", "median", "max"], "b": {"low": 0, "high": 1}}
COMMON |= {"da": [False, True], "expendable": [False, True]}
LOG_WEIGHTS = {"w": {"low": 1, "high": 4, "log": True}, "wc": {"low": 1, "high": 256, "log": True}}
SPACES = {
    "bulitko": {"w": {"low": 1, "high": 10}, "wc": {"low": 1, "high": 10}} | COMMON,
    "joint": {"n": 8, "lookahead": ["astar", "greedy", "breadth"], "learning": ["local", "rtaa", "dijkstra"]}
    | LOG_WEIGHTS
    | COMMON
    | {"bridge": [False, True], "choice": ["least", "swerve"], "swerve.cost": {"low": 0, "high": 1}},
    "tiles": LOG_WEIGHTS | COMMON,
}
CUTOFFS = {"bulitko": 1000, "joint": 200, "tiles": 1000}
MOVE_LIMITS = {"bulitko": 2e8, "joint": 3e7, "tiles": 1e7}
# Small batches limit the overshoot of the move budget.
METHODS = {
    "random, racing": {"method": "random", "sample": 300, "batch": 16, "racing": True},
    "tpe, racing": {"method": "tpe", "sample": 300, "racing": True},
    "evolutionary": {"method": "evolutionary", "sample": 50, "population": 16},
    "iterated-racing": {"method": "iterated-racing"},
}


def get_training_table(space_name, directory):
    """Return the [problems] table of the training set. The game maps' problems are exported once."""
    if space_name == "tiles":
        return {"from": TILES.format(count=TRAINING_SIZE, seed=0)}
    if not (path := directory / "training").exists():
        rtsearch.export_problems(rtsearch.load_problems(GAME_MAPS, moves="octile-cut").sample(TRAINING_SIZE), path)
    return {"from": str(path), "moves": "octile-cut"}


def load_training_problems(space_name, directory):
    options = get_training_table(space_name, directory)
    return rtsearch.load_problems(options.pop("from"), **options)


def load_held_out_problems(space_name, directory, seed=1):
    if space_name == "tiles":
        problems = rtsearch.load_problems(TILES.format(count=2 * HELD_OUT_SIZES[space_name], seed=seed))
    else:
        problems = rtsearch.load_problems(GAME_MAPS, moves="octile-cut")
    return problems.without(load_training_problems(space_name, directory)).sample(HELD_OUT_SIZES[space_name], seed)


def count_moves(database_path):
    """Return the moves of all trials, including the final round. Format 1 has no column for them."""
    with closing(sqlite3.connect(database_path)) as connection:
        connection.row_factory = sqlite3.Row
        trials = [dict(row) for row in connection.execute("SELECT * FROM rtsearch_trials ORDER BY problems")]
    if "move_count" in trials[0]:
        return sum(trial["move_count"] for trial in trials)
    return sum(
        {(t["algorithm"], t["sample"]): json.loads(t["metrics"])["moves"] * t["problems"] for t in trials}.values()
    )


def run_search(space_name, method, move_limit, seed, directory):
    """Return the winner and the move count."""
    space, cutoff = SPACES[space_name], CUTOFFS[space_name]
    if method not in METHODS:
        problems = load_training_problems(space_name, directory)
        return run_irace(space, problems, cutoff, move_limit, seed, capping=method == "irace, capping")
    definition = {"name": "benchmark", "seed": seed, "problems": get_training_table(space_name, directory)}
    definition |= {"space": space, "search": METHODS[method] | {"move_limit": move_limit, "cutoff": cutoff}}
    with tempfile.TemporaryDirectory() as database_directory:
        database_path = Path(database_directory) / "search.db"
        findings = rtsearch.Study.from_dict(definition | {"validation": {"on": []}}, database_path).run(workers=1)
        return findings.results[0]["algorithm"], count_moves(database_path)


def load_records(directory):
    path = directory / "searches.jsonl"
    return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []


def run_searches(options):
    """Run the searches that have no record yet."""
    for seed, space_name, method in product(options.seeds, options.spaces, options.methods):
        record = {"space": space_name, "method": f"{method} {options.label}".strip(), "seed": seed}
        record["budget"] = options.budget
        if not any(record.items() <= other.items() for other in load_records(options.directory)):
            start_time, move_limit = time.process_time(), MOVE_LIMITS[space_name] * options.budget
            record["winner"], record["moves"] = run_search(space_name, method, move_limit, seed, options.directory)
            with (options.directory / "searches.jsonl").open("a") as file:
                print(json.dumps(record | {"cpu_seconds": time.process_time() - start_time}), file=file)


def print_scores(options):
    records = load_records(options.directory)
    cache_path = options.directory / "scores.json"
    scores = json.loads(cache_path.read_text()) if cache_path.exists() else {}
    for space_name in options.spaces:
        space_scores, by_method = scores.setdefault(space_name, {}), defaultdict(list)
        for record in records:
            if record["space"] == space_name:
                by_method[record["method"], record["budget"]].append(record)
        if winners := sorted({row["winner"] for rows in by_method.values() for row in rows} - space_scores.keys()):
            problems = load_held_out_problems(space_name, options.directory)
            results = rtsearch.evaluate(winners, problems, cutoff=CUTOFFS[space_name], workers=1)
            space_scores |= {winner: result.mean() for winner, result in zip(winners, results, strict=True)}
            cache_path.write_text(json.dumps(scores))
        best = min(space_scores, key=space_scores.get)
        print(f"{space_name}: the best known point is {best}, with {space_scores[best]:.2f}")
        for (method, budget), rows in sorted(by_method.items()):
            values = np.array([space_scores[row["winner"]] for row in rows])
            print(
                f"  {method:<28} budget {budget:<4} moves {np.mean([row['moves'] for row in rows]):.2e} "
                f"mean {values.mean():.2f} gap {values.mean() - space_scores[best]:.2f} by seed {values.round(2)}"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["search", "score"])
    parser.add_argument("directory", type=lambda text: Path(text).resolve())
    parser.add_argument("--spaces", nargs="+", choices=list(SPACES), default=list(SPACES))
    all_methods = [*METHODS, "irace", "irace, capping"]
    parser.add_argument("--methods", nargs="+", choices=all_methods, default=all_methods)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3, 4, 5])
    parser.add_argument("--budget", type=float, default=1.0, help="a multiple of each space's move limit")
    parser.add_argument("--label", default="", help="appended to the method's name")
    arguments = parser.parse_args()
    arguments.directory.mkdir(exist_ok=True)
    (run_searches if arguments.command == "search" else print_scores)(arguments)
