"""A definition validated against its problems and blocks."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import blocks
from blocks import Algorithm
from blocks.configuration.named_algorithms import PRESETS
from blocks.configuration.parameter import format_value
from blocks.configuration.registry import Block
from blocks.errors import InputError, format_count
from rtsearch.definition.groups import Group, load_group
from rtsearch.definition.schema import BUDGET_KEYS, BUILTIN_SET_NAMES, PLAIN_SPACE_LABEL_KEY, Definition
from rtsearch.definition.space import Space
from rtsearch.evaluation import check_supported, get_metric, resolve_objective
from rtsearch.evaluation.metrics import check_measured
from rtsearch.problems import Problems

FINAL_SAMPLE_FACTOR = 4
"""The size of the final round's sample, as a multiple of `search.sample`."""


class Plan:
    """A definition with its plugins, problems and spaces loaded. It does not access a database.

    Args:
        definition: The study's definition.
        base: The directory that the definition's paths are relative to.
        location: The prefix of error messages, such as the path of the study file.

    Raises:
        InputError: If a metric, algorithm, space or problem source is invalid.
    """

    def __init__(self, definition: Definition, base: Path, location: str) -> None:
        self.definition, self.base, self.location = definition, base, location
        self.search = search = definition.search
        definition.load_plugins(base)

        # Validate everything that needs no problems first, since loading them is slow.
        metrics = self._map_with_context("search.objective", get_metric, search.objective)
        metrics += self._map_with_context("search.constraints", get_metric, search.constraints)
        self.initial_algorithms = self._map_with_context("search.start", blocks.parse, search.start)
        self._map_with_context("validation.against", blocks.parse, definition.validation.against)
        self._baselines = baselines = self._map_with_context(
            "validation.reference must be a family or an algorithm", blocks.parse, definition.baseline_notations
        )
        label_keys = self._map_with_context(
            "each key of labels must be a family, a held-out set or an algorithm",
            self._parse_label_key,
            definition.labels,
        )
        self.labels = dict(zip(label_keys, definition.labels.values(), strict=True))
        """`definition.labels`, with each algorithm in canonical notation."""
        self.spaces: dict[tuple[str, str], Space] = {}
        unchecked_spaces = [self._build_space(family, lambda _: None) for family in definition.families]
        self.timing = (
            search.timing
            or any(metric.timed for metric in metrics)
            or any(space.has_time_limit for space in unchecked_spaces)
        )
        self._warnings = [
            f'search.{key} has no effect with method = "{search.method}"'
            for key in sorted(search.unused_keys & search.model_fields_set)
        ]

        self.groups = {name: load_group(definition, name, base) for name in definition.groups}
        for name, group in self.groups.items():
            check_metric = partial(check_measured, limits=group.limits)
            self._map_with_context(
                f"problems.{name}".rstrip("."), check_metric, [*search.objective, *search.constraints]
            )
            probe_problems = group.problems[np.unique(np.linspace(0, len(group.problems) - 1, 4).astype(np.int64))]
            check = partial(_check_supported, probe_problems)
            self._map_with_context("validation.against", check, baselines)
            for family in definition.list_families(name):
                self.spaces[name, family] = space = self._build_space(family, check)
                self._warnings += [
                    f"{space.config_key}: some points are skipped: {reason}" for reason in space.validate_by_sampling()
                ]
        for start in self.initial_algorithms:
            if not any(space.find_point(start) is not None for space in self.spaces.values()):
                raise InputError(f"{location}: search.start: {start} is not in the space")

    def get_trial_budget(self, space: Space) -> int:
        """Return the maximum number of trials in one repeat on `space`."""
        method = self.search.method_spec
        if method.grows_samples and space.is_one_point and not all(each.is_one_point for each in self.spaces.values()):
            return 1  # the final round compares this algorithm with the other families' finalists
        return len(space.grid) if method.is_exhaustive else self.search.max_trials

    def list_presets(self, space: Space) -> list[Algorithm]:
        """Return the named algorithms from which a search of `space` starts, if they are in it."""
        if not self.search.method_spec.starts_from_presets:
            return []
        midpoints = {name: dimension.from_unit_interval(0.5) for name, dimension in space.dimensions.items()}
        presets = []
        for preset in PRESETS.values():
            arguments = {name: format_value(midpoints.get(name, 1)) for name in preset.arguments}
            with suppress(InputError):  # the preset does not accept these arguments
                presets.append(blocks.parse(preset.format_call(**arguments)))
        return presets

    def sample_problems(self, group: Group, repeat: int, sample_index: int) -> Problems:
        """Return a sample of the training set. All families get the same one, so their scores are comparable."""
        return self._sample_training_set(group, [0, repeat, sample_index], 1)

    def sample_final_problems(self, group: Group) -> Problems:
        return self._sample_training_set(group, [1, 0, 0], FINAL_SAMPLE_FACTOR)

    def describe(self, group: Group) -> dict[str, Any]:
        """Return the summary of `group` that is stored with the study."""
        optimal = self.sample_problems(group, 0, 0).optimal
        return {
            "problems": len(group.problems),
            "maps": group.problems.map_count,
            "pool": len(group.training_problems),
            "skipped": dict(group.problems.skipped),
            "notices": group.problems.notices,
            "fingerprint": group.problems.fingerprint,
            "shares": group.holdout_fractions,
            "objectives": list(dict.fromkeys(resolve_objective(optimal, name) for name in self.search.objective)),
        }

    def iter_warnings(self, summaries: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
        """Yield the study's warnings. `summaries` maps each group's name to the result of `describe`."""
        yield from dict.fromkeys(self._warnings)
        requested_size = self.search.sample if "sample" in self.search.model_fields_set else "all"
        for name, group in summaries.items():
            prefix = f"{name}: " if name else ""
            yield from (prefix + notice for notice in group.get("notices", ()))
            if skipped := [f"{count:,} ({cause})" for cause, count in group["skipped"].items() if count]:
                yield f"{prefix}skipped problems: {', '.join(skipped)}"
            if group["objectives"] != self.search.objective:
                yield f"{prefix}the optimal costs are out of reach, so the objective is cost, under max_moves"
            if requested_size != "all" and requested_size > group["pool"]:
                available = format_count(group["pool"], "problem")
                yield f"{prefix}search.sample is {requested_size:,}, but the training set has only {available}"

    def compute_identity(self) -> dict[str, Any]:
        """Return the values that must not change between runs of the study. Files are represented by hashes."""
        search = self.search.model_dump(exclude=BUDGET_KEYS | self.search.unused_keys | {"cutoff", "max_moves"})
        search |= {"resample": self.search.resampling, "batch": self.search.batch_size}
        search["start"] = [str(algorithm) for algorithm in self.initial_algorithms]
        identity = {
            "seed": self.definition.seed,
            "the agents' semantics": blocks.parse("LRTA*").fingerprint,
            "plugins": [hash_plugin(self.base / plugin) for plugin in self.definition.plugins],
            **{f"search.{key}": value for key, value in search.items()},
        }
        for name, group in self.groups.items():
            table = f"problems.{name}".rstrip(".")
            identity |= {table: group.problems.fingerprint}
            identity |= {f"{table}.{key}": getattr(group.limits, key) for key in ("cutoff", "max_moves")}
            identity |= {f"{table}.{key}": value for key, value in group.limits.get_optional_conditions().items()}
            if excluded := sorted(set(group.table.exclude_families)):
                identity[f"{table}.exclude_families"] = excluded
        for space in self.spaces.values():
            identity[space.config_key] = True  # a family may have no keys
            identity |= {f"{space.config_key}.{name}": values for name, values in space.to_config().items()}
        return identity

    def list_user_blocks(self) -> list[Block]:
        """Return the user-defined blocks that a space or a baseline uses."""
        names = {block.name for baseline in self._baselines for block in baseline.blocks.values()}
        for space in self.spaces.values():
            names.update(blocks.infer_implied_blocks(space.dimensions).values())
            for kind in blocks.BLOCKS.keys() & space.dimensions.keys():
                names.update(space.dimensions[kind].values)
        registered = (block for by_name in blocks.BLOCKS.values() for block in by_name.values())
        return [block for block in registered if block.name in names and not block.built_in]

    def _parse_label_key(self, key: str) -> str:
        names = [
            *self.definition.spaces,
            PLAIN_SPACE_LABEL_KEY,
            *BUILTIN_SET_NAMES,
            *(self.definition.validation.on or ()),
        ]
        return key if key in names else str(blocks.parse(key))

    def _sample_training_set(self, group: Group, stream: list[int], size_factor: int) -> Problems:
        training_set, requested_size = group.training_problems, self.search.sample
        size = len(training_set) if requested_size == "all" else min(requested_size * size_factor, len(training_set))
        if size == len(training_set):
            return training_set
        return training_set[
            np.random.default_rng([self.definition.seed, *stream]).choice(len(training_set), size, replace=False)
        ]

    def _build_space(self, family: str, check: Callable[[Algorithm], None]) -> Space:
        table = f"spaces.{family}" if self.definition.spaces else "space"
        try:
            space = Space(self.definition.families[family], table, check)
            if bool(space.formula_dimensions) != self.search.method_spec.synthesises_formulas:
                raise InputError(
                    f'{table}: method = "synthesis" and an entry such as choice_formula = {{ size = 100 }} need '
                    f'each other, got method = "{self.search.method}" and the keys {list(space.dimensions)}'
                )
            space.validate_by_sampling()
            self.get_trial_budget(space)
        except InputError as error:
            raise InputError(f"{self.location}: {error}") from None
        return space

    def _map_with_context[T, R](self, key: str, function: Callable[[T], R], values: Iterable[T]) -> list[R]:
        """Apply `function` to `values`, and prefix any InputError with the location and `key`."""
        try:
            return [function(value) for value in values]
        except InputError as error:
            raise InputError(f"{self.location}: {key}: {error}") from None


def _check_supported(problems: Problems, algorithm: Algorithm) -> None:
    check_supported([algorithm], problems)


def hash_plugin(plugin: Path) -> str:
    return hashlib.sha256(plugin.read_text(encoding="utf-8-sig").encode()).hexdigest()
