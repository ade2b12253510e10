"""A group of problems, and its split into a training set and holdout sets."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from blocks.errors import InputError
from rtsearch.definition.history import SearchHistory
from rtsearch.definition.schema import Definition, ProblemsTable
from rtsearch.evaluation import Limits
from rtsearch.problems import Problems, load_problems
from rtsearch.problems.hashing import Seed
from rtsearch.problems.limits import MIN_MAPS, MIN_PROBLEMS

DEFAULT_FRACTION = 0.2
MAX_DEFAULT_FRACTION = 0.5
TARGET_HOLDOUT_SIZE = MIN_PROBLEMS * 3 // 2
"""The target size of a default holdout set, of which up to a third is used to select the winner."""


@dataclass(frozen=True)
class Group:
    name: str
    table: ProblemsTable
    limits: Limits
    problems: Problems
    """The training set and all holdout sets."""
    training_problems: Problems
    holdout_sets: dict[str, Problems]
    """The sets `rest` and `maps`, if they are held out."""
    holdout_fractions: dict[str, float]
    """The requested fraction for each holdout set."""
    history: SearchHistory
    """The training problems of the ancestor studies, which `search.start_from` links to."""

    def generate_fresh_problems(self, count: int, seed: Seed, excluded: Problems) -> Problems:
        """Generate problems on the training maps. With `longest`, none costs less than the group's minimum."""
        min_cost = float(self.problems.optimal.min()) if self.table.longest else 0
        return self.training_problems.fresh(count, seed, excluded, min_cost)


def load_group(
    definition: Definition, name: str, base_directory: Path, holdout_fractions: Mapping[str, float] | None = None
) -> Group:
    """Load the problems of the group `name`, and split them with `split_group`."""
    table = definition.groups[name]
    options = table.model_dump(include={"moves", "terrain", "maps", "per_map", "longest"}, exclude_none=True)
    problems = load_problems(table.sources, base=base_directory, **options)
    return split_group(definition, name, problems, holdout_fractions)


def split_group(
    definition: Definition,
    name: str,
    problems: Problems,
    holdout_fractions: Mapping[str, float] | None,
    history: SearchHistory | None = None,
    constrains_split: bool = True,
) -> Group:
    """Split `problems` into a training set and holdout sets.

    Args:
        definition: The study's definition.
        name: The group's name.
        problems: All problems of the group.
        holdout_fractions: The fractions of the study's first run, which fix the training set even if [validation]
            changes later. None for a new study.
        history: The training problems of the ancestor studies.
        constrains_split: Whether the holdout sets must exclude `history`.

    Raises:
        InputError: If a holdout set would be empty.
    """
    table, validation, history = definition.groups[name], definition.validation, history or SearchHistory()
    excluded = history if constrains_split else SearchHistory()
    set_names = holdout_fractions if holdout_fractions is not None else validation.on
    if set_names is None:
        set_names = (
            ["rest", "maps"] if _can_hold_out_maps(problems) and not excluded.match_maps(problems).all() else ["rest"]
        )
    training_set, holdout_sets, used_fractions = problems, {}, {}
    for set_name in filter(set_names.__contains__, ("maps", "rest")):
        fraction = used_fractions[set_name] = (
            holdout_fractions[set_name]
            if holdout_fractions
            else validation.reserve or _choose_fraction(set_name, training_set)
        )
        if set_name == "maps":
            if training_set.map_count < 2:
                raise InputError(f'validation.on: "maps" needs at least two maps, got {training_set.map_count}')
            training_set, holdout_sets[set_name] = training_set.split_maps(
                fraction, definition.seed, excluded.match_maps(training_set)
            )
        else:
            if len(training_set) < 2:
                raise InputError(
                    f'validation.on: "rest" needs at least two problems, got {len(training_set)}; '
                    "on = [] disables validation"
                )
            training_set, holdout_sets[set_name] = training_set.split(
                fraction, definition.seed, excluded.match_problems(training_set)
            )
        if not len(holdout_sets[set_name]):
            raise InputError(
                f"validation.on: {set_name!r} would be empty, since "
                f"search.start_from = {definition.search.start_from!r} "
                f"was searched on every {'map' if set_name == 'maps' else 'problem'}; use 'fresh' or another source"
            )
    limits = Limits(
        table.cutoff or definition.search.cutoff,
        table.max_moves or definition.search.max_moves,
        table.expansions_per_move,
        table.runs,
        table.converge,
        table.goal_period,
    )
    return Group(name, table, limits, problems, training_set, holdout_sets, used_fractions, history)


def get_held_out_set_names(definition: Definition, group: Group) -> list[str]:
    """Return `validation.on`, or its default for `group`."""
    if definition.validation.on is not None:
        return definition.validation.on
    return ["rest", "maps"] if "maps" in group.holdout_sets else ["rest"]


def _can_hold_out_maps(problems: Problems) -> bool:
    """Return whether `maps` and then `rest` can both be large enough for a confidence interval."""
    fraction = _compute_min_fraction("maps", problems)
    max_rest_size = _count_distinct_problems(problems) * (1 - fraction) * MAX_DEFAULT_FRACTION
    return fraction <= MAX_DEFAULT_FRACTION and round(max_rest_size) >= MIN_PROBLEMS


def _choose_fraction(set_name: str, problems: Problems) -> float:
    """Return DEFAULT_FRACTION, or up to MAX_DEFAULT_FRACTION if a confidence interval needs a larger holdout set."""
    min_fraction, problem_count = _compute_min_fraction(set_name, problems), _count_distinct_problems(problems)
    if min_fraction > MAX_DEFAULT_FRACTION:
        return DEFAULT_FRACTION
    fraction = min(TARGET_HOLDOUT_SIZE / problem_count, MAX_DEFAULT_FRACTION)
    if set_name == "maps":  # leave enough problems for `rest`
        fraction = min(fraction, 1 - MIN_PROBLEMS / MAX_DEFAULT_FRACTION / problem_count)
    return max(DEFAULT_FRACTION, min_fraction, fraction)


def _compute_min_fraction(set_name: str, problems: Problems) -> float:
    return max(
        MIN_MAPS / problems.map_count if set_name == "maps" else 0, MIN_PROBLEMS / _count_distinct_problems(problems)
    )


def _count_distinct_problems(problems: Problems) -> int:
    return len(np.unique(problems.keys))
