"""Held-out problems: a selection set for choosing the winner, and test sets for reporting."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from blocks import InputError
from rtsearch.analysis.statistics import find_unmet_requirement
from rtsearch.definition.groups import Group, get_held_out_set_names
from rtsearch.definition.schema import BUILTIN_SET_NAMES, Definition
from rtsearch.problems import Problems, load_problems
from rtsearch.problems.hashing import Keys, Seed

MAX_SELECTION_PROBLEMS = 10_000


@dataclass(frozen=True)
class HeldOutSet:
    name: str
    problems: Problems
    has_unseen_maps: bool
    """Whether none of the maps is in the training set, so that the set represents unseen maps."""

    @property
    def units(self) -> NDArray[np.int64] | None:
        """The `maps` argument of `estimate_mean`: the map of each problem, or None to resample problems."""
        is_map_sample = self.has_unseen_maps and (self.name == "maps" or self.problems.map_count > 1)
        return self.problems.map_ids if is_map_sample else None

    @property
    def supports_interval(self) -> bool:
        return not find_unmet_requirement(len(self.problems), self.units)


def load_test_sources(definition: Definition, group: Group, base: Path) -> dict[str, Problems]:
    """Load the entries of `validation.on` that are problem sources, with the group's loading options."""
    load_options = group.table.model_dump(include={"moves", "terrain", "per_map"}, exclude_none=True)
    try:
        names = [name for name in get_held_out_set_names(definition, group) if name not in BUILTIN_SET_NAMES]
        return {name: load_problems(name, base=base, **load_options) for name in names}
    except InputError as error:
        raise InputError(
            f"each entry of validation.on must be {', '.join(BUILTIN_SET_NAMES)} or a source: {error}"
        ) from None


def build_test_sets(
    definition: Definition, group: Group, sources: dict[str, Problems], training_keys: Keys
) -> list[HeldOutSet]:
    """Sample each entry of `validation.on`, excluding `training_keys` and the problems in the group's history."""
    size = definition.validation.sample
    sets = []
    for name in dict.fromkeys(get_held_out_set_names(definition, group)):
        if name == "fresh":
            problems = group.generate_fresh_problems(
                len(group.training_problems) if size == "all" else size, definition.seed, group.problems
            )
            if not len(problems):
                condition = f" as long as those of longest = {group.table.longest}" if group.table.longest else ""
                raise InputError(f"validation.on: 'fresh' found no new problem{condition}; try 'rest'")
        elif name == "maps":
            problems = find_unseen_map_problems(group, training_keys, required=definition.validation.on is not None)
            if not len(problems):
                continue
        else:
            problems = sources[name] if name in sources else group.holdout_sets.get("rest", group.training_problems)
        problems = subsample_problems(_exclude_training_problems(problems, group, training_keys), size, definition.seed)
        if not len(problems):
            raise InputError(
                f"validation.on: {_describe_searches(group)} has seen every problem of {name!r}; try 'fresh'"
            )
        has_unseen_maps = name not in ("rest", "fresh") and len(
            _exclude_training_maps(problems, group, training_keys)
        ) == len(problems)
        sets.append(HeldOutSet(name, problems, has_unseen_maps))
    return sets


def find_unseen_map_problems(group: Group, training_keys: Keys, *, required: bool = True) -> Problems:
    """Return the problems on the held-out maps or, if there are none, on the maps that no trial sampled."""
    problems = _exclude_training_maps(group.holdout_sets.get("maps", group.problems), group, training_keys)
    if required and not len(problems):
        raise InputError(
            f'{_describe_searches(group)} has seen every map; a new study with validation.on = ["maps"] holds some out'
        )
    return problems


def split_selection_set(
    group: Group, sets: list[HeldOutSet], training_keys: Keys, seed: int
) -> tuple[Problems, list[HeldOutSet]]:
    """Return a selection set that is disjoint from the training and test sets, and the remaining test sets.

    The selection set consists of unused problems on the training maps, or else of new random problems. The fallback is
    a third of one test set, or an empty set if that test set would become too small for an interval.
    """
    source_set = min(sets, key=lambda held_out: held_out.has_unseen_maps)
    unused = Problems.concatenate(
        [group.training_problems, *([group.holdout_sets["rest"]] if "rest" in group.holdout_sets else [])]
    )
    unused = _exclude_training_problems(
        unused, group, np.concatenate([training_keys, *(held_out.problems.keys for held_out in sets)])
    )
    for held_out in sets:
        if held_out.has_unseen_maps:
            unused = exclude_maps(unused, held_out.problems)

    size, min_size = (
        min(len(source_set.problems), MAX_SELECTION_PROBLEMS),
        min(len(source_set.problems) // 3, MAX_SELECTION_PROBLEMS),
    )
    unused = subsample_problems(unused, size, seed)
    if len(unused) < min_size and any(held_out.name == "fresh" for held_out in sets):
        used = Problems.concatenate([group.problems, *(held_out.problems for held_out in sets)])
        unused = _exclude_training_problems(group.generate_fresh_problems(size, (seed, 1), used), group, training_keys)
    if len(unused) >= min_size:
        return unused, sets
    split = (
        source_set.problems.split_maps
        if source_set.has_unseen_maps and source_set.problems.map_count > 2
        else source_set.problems.split
    )
    _, selection_set = split(1 / 3, seed)
    remaining = [
        HeldOutSet(held_out.name, _exclude_keys(held_out.problems, selection_set.keys), held_out.has_unseen_maps)
        for held_out in sets
    ]
    if any(before.supports_interval > after.supports_interval for before, after in zip(sets, remaining, strict=True)):
        return selection_set[:0], sets
    return selection_set, [held_out for held_out in remaining if len(held_out.problems)]


def subsample_problems(problems: Problems, size: int | str, seed: Seed) -> Problems:
    """Sample `size` distinct problems, or all if `size` is "all". Duplicates would only repeat an outcome."""
    return problems.sample_distinct(size if isinstance(size, int) else None, seed)


def select_by_keys(problems: Problems, keys: Keys) -> Problems:
    """Return the problems that have `keys`, in the order of `keys`."""
    order = np.argsort(problems.keys, kind="stable")
    return problems[order[np.searchsorted(problems.keys, keys, sorter=order)]]


def exclude_maps(problems: Problems, other: Problems) -> Problems:
    """Return the problems whose map is not a map of `other`."""
    excluded_fingerprints = {map.fingerprint for map in other.maps}
    return problems[
        np.array([map.fingerprint not in excluded_fingerprints for map in problems.maps], bool)[problems.map_index]
    ]


def _exclude_keys(problems: Problems, keys: Keys) -> Problems:
    return problems[~np.isin(problems.keys, keys)]


def _exclude_training_problems(problems: Problems, group: Group, training_keys: Keys) -> Problems:
    return _exclude_keys(problems[~group.history.match_problems(problems)], training_keys)


def _exclude_training_maps(problems: Problems, group: Group, training_keys: Keys) -> Problems:
    training_problems = group.problems[np.isin(group.problems.keys, training_keys)]
    return exclude_maps(problems[~group.history.match_maps(problems)], training_problems)


def _describe_searches(group: Group) -> str:
    return "the search, or an ancestor in search.start_from," if len(group.history.keys) else "the search"
