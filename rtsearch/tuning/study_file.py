"""Generates the study file of `tune`."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import tomlkit

from blocks import Algorithm, InputError
from blocks.agents.selection import select_agent_kind
from rtsearch.evaluation import check_supported
from rtsearch.problems import Problems, load_problems
from rtsearch.tuning.budget import EpisodeBudget
from rtsearch.tuning.families import build_families

CUTOFF = 200
_MIN_PROBLEM_COUNT = 4000  # if the maps have no scenarios
_MIN_PROBLEMS_TO_SPLIT = 1000
_VALIDATION_SIZES = 400, 2000
_VALIDATION_WORK = 4e7
"""The validation's size times the mean squared optimal cost, to which the work of a learning agent is proportional."""
_HEADER = """\
# Written by `rtsearch tune`, and resumed by `rtsearch run FILE`. A larger limit in [search] continues the search.
# After any other change to [problems], [spaces] or [search], copy the file to a new name.
"""


def build_study_text(
    problems_table: Mapping[str, Any],
    budget: EpisodeBudget,
    limits: Mapping[str, float],
    agent_centred: bool,
    seed: int,
) -> str:
    """Return a study of every family that suits the problems, in TOML.

    Args:
        problems_table: The [problems] table. `per_map` is added if the maps need more problems.
        budget: The budget of one episode.
        limits: `time_limit` or `move_limit`.
        agent_centred: Whether to exclude the algorithms that search far from the agent.
        seed: The study's seed.

    Raises:
        InputError: The problems cannot be loaded.
    """
    table = dict(problems_table)
    problems = load_table_problems(table)
    if len(problems) < _MIN_PROBLEM_COUNT:
        enlarged_table = table | {"per_map": math.ceil(_MIN_PROBLEM_COUNT / problems.map_count)}
        if len(enlarged := load_table_problems(enlarged_table)) > len(problems):
            table, problems = enlarged_table, enlarged

    def check_algorithm(algorithm: Algorithm) -> None:
        check_supported([algorithm], problems)
        if agent_centred and not select_agent_kind(algorithm).is_agent_centred:
            raise InputError(f"{algorithm} is not agent-centred")

    presets = {}
    for name, preset in budget.list_presets().items():
        try:
            check_algorithm(preset)
        except InputError:
            continue
        presets[name] = preset
    is_grid = problems.maps[0].domain.is_planar_grid
    unit = "planning time" if budget.microseconds else "expansions"
    study = {
        "title": f"Tuning for a limit of {budget} on the {unit} per episode",
        "seed": seed,
        "problems": table | {"cutoff": CUTOFF},
        "spaces": build_families(budget, presets, is_grid, check_algorithm),
        "search": {"method": "iterated-racing", **limits},
        "validation": {
            "on": ["rest" if len(problems) >= _MIN_PROBLEMS_TO_SPLIT else "fresh"],
            "reserve": 0.5,
            "sample": _choose_validation_size(problems),
            "top": 2,
            "ablate": [],
            "against": list(presets),
        },
    }
    return _HEADER + _format_toml(study)


def load_table_problems(table: Mapping[str, Any]) -> Problems:
    return load_problems(
        table["from"], **{key: table[key] for key in ("moves", "terrain", "maps", "per_map") if key in table}
    )


def _choose_validation_size(problems: Problems) -> int:
    min_size, max_size = _VALIDATION_SIZES
    size = _VALIDATION_WORK / np.mean(problems.optimal**2)
    return min_size if math.isnan(size) else int(np.clip(round(size, -2), min_size, max_size))


def _format_toml(study: dict[str, Any]) -> str:
    """Write each range on one line."""
    spaces = {name: dict(table) for name, table in study["spaces"].items()}
    for table in spaces.values():
        for key, value in table.items():
            if isinstance(value, dict):
                table[key] = tomlkit.inline_table()
                table[key].update(value)
    document = tomlkit.item(study | {"spaces": spaces})
    document["validation"]["against"].multiline(True)
    return document.as_string()
