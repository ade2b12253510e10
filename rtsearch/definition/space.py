"""The configuration space of one family of algorithms."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

import blocks
from blocks import Algorithm
from blocks.configuration.formulas.formula import FormulaParameter
from blocks.errors import InputError, format_suggestion
from rtsearch.definition.dimension import RANGE_KEYS, Dimension
from rtsearch.definition.formula_dimension import FormulaDimension
from rtsearch.definition.schema import MAX_TRIALS

type Point = dict[str, Any]
"""The values of a space's active dimensions."""

MAX_SAMPLING_ATTEMPTS = 2000
"""A space is assumed to be empty if this many random points are all invalid."""


class Space:
    """The dimensions of a [space] table, and the algorithms that they describe.

    Args:
        table: A value, list or range for each parameter.
        config_key: The table's key in the study file, for error messages.
        check: Raises InputError for an algorithm that cannot run on the problems.

    Raises:
        InputError: If `table` has an unknown parameter or an invalid value.
    """

    def __init__(
        self, table: Mapping[str, Any], config_key: str = "space", check: Callable[[Algorithm], None] = lambda _: None
    ) -> None:
        self.config_key, self._check_algorithm = config_key, check
        self._parameters = blocks.get_parameters()
        self._build_cached_algorithm = lru_cache(self._build_checked_algorithm)  # a point is checked, then built
        self.dimensions: dict[str, Dimension] = {}
        for name, config in self._flatten_table(table):
            if name not in self._parameters:
                raise InputError(f"{config_key}: unknown key {name!r}; {format_suggestion(name, self._parameters)}")
            try:
                self.dimensions[name] = self._parse_dimension(name, config)
            except InputError as error:
                raise InputError(f"{config_key}.{name}: {error}") from None
        # Use the registry's order, so that results do not depend on the order of the file's lines.
        self.dimensions = {name: self.dimensions[name] for name in self._parameters if name in self.dimensions}
        self._implied_blocks = blocks.infer_implied_blocks(self.dimensions)

    @cached_property
    def formula_dimensions(self) -> dict[str, FormulaDimension]:
        """The dimensions whose formulas are synthesised, rather than listed."""
        return {name: each for name, each in self.dimensions.items() if isinstance(each, FormulaDimension)}

    @cached_property
    def neutral_values(self) -> Point:
        """The defaults that bound a numeric range, such as w = 1. The objective is often discontinuous at them."""
        defaults = {name: self._parameters[name].default for name in self.dimensions}
        return {
            name: defaults[name]
            for name, dimension in self.dimensions.items()
            if dimension.is_ordered and not dimension.values and defaults[name] in (dimension.low, dimension.high)
        }

    @property
    def is_one_point(self) -> bool:
        return all(len(dimension.values) == 1 for dimension in self.dimensions.values())

    def build_point(self, choose_value: Callable[[Dimension], Any]) -> Point:
        """Call `choose_value` for each dimension that is active, given the values chosen before it."""
        values: dict[str, Any] = {}
        for name, parameter in self._parameters.items():
            if parameter.applies(values):
                dimension = self.dimensions.get(name)
                values[name] = (
                    choose_value(dimension) if dimension else self._implied_blocks.get(name, parameter.default)
                )
        return {name: values[name] for name in self.dimensions if name in values}

    def build_algorithm(self, point: Point) -> Algorithm:
        """Return the algorithm at `point`. Raise InputError if it is invalid or cannot run on the problems."""
        return self._build_cached_algorithm(frozendict(point))

    def get_rejection_reason(self, point: Point) -> str | None:
        try:
            self.build_algorithm(point)
        except InputError as error:
            return str(error)
        return None

    def find_point(self, algorithm: Algorithm) -> Point | None:
        """Return the point of `algorithm`, or None if it is not in this space."""

        def get_algorithm_value(dimension: Dimension) -> Any:
            value = algorithm.parameters.get(dimension.name)
            return value if value is not None and value in dimension else dimension.from_unit_interval(0)

        point = self.build_point(get_algorithm_value)
        return point if self.get_rejection_reason(point) is None and self.build_algorithm(point) == algorithm else None

    @cached_property
    def grid(self) -> list[Point]:
        """Every valid point, once. Raises InputError if a dimension is continuous or there are too many points."""
        for name, dimension in self.dimensions.items():
            if not dimension.values:
                raise InputError(
                    f"{self.config_key}.{name}: a tabulated search needs points or step in a range; or "
                    "choose_value another method"
                )
        size = math.prod(len(dimension.values) for dimension in self.dimensions.values())
        if size > MAX_TRIALS:
            raise InputError(
                f"{self.config_key}: a tabulated search can have at most {MAX_TRIALS:,} points, got {size:,}"
            )
        return [point for point in self._enumerate_points({}) if self.get_rejection_reason(point) is None]

    def validate_by_sampling(self) -> list[str]:
        """Return the reasons why sampled points are invalid.

        Raises:
            InputError: If no sampled point is valid, or a dimension is never active.
        """
        rng = np.random.default_rng(0)
        inactive_names, has_valid_point = set(self.dimensions), False
        reasons: dict[str, str] = {}  # by cause, which is between the notation of the point and its values
        for attempt in range(MAX_SAMPLING_ATTEMPTS):
            point = self.build_point(lambda dimension: dimension.from_unit_interval(rng.random()))
            inactive_names -= point.keys()
            if reason := self.get_rejection_reason(point):
                reasons.setdefault(reason.rpartition(": ")[2].partition("; got")[0], reason)
            has_valid_point |= reason is None
            if has_valid_point and not inactive_names and attempt >= 50:
                return list(reasons.values())
        if not has_valid_point:
            raise InputError(f"{self.config_key}: {next(iter(reasons.values()))}")
        raise InputError(f"{self.config_key}.{min(inactive_names)}: it applies to none of the algorithms in this space")

    @property
    def has_time_limit(self) -> bool:
        time = self.dimensions.get("time")
        return time is not None and time.from_unit_interval(1) > 0

    def to_config(self) -> dict[str, Any]:
        return {name: dimension.to_config() for name, dimension in self.dimensions.items()}

    def _build_checked_algorithm(self, point: Mapping[str, Any]) -> Algorithm:
        algorithm = Algorithm.of({**self._implied_blocks, **point})
        self._check_algorithm(algorithm)
        return algorithm

    def _parse_dimension(self, name: str, config: object) -> Dimension:
        """Parse one entry. A formula's features that the problems lack are dropped."""
        parameter = self._parameters[name]
        if not (isinstance(parameter, FormulaParameter) and isinstance(config, dict)):
            return Dimension.from_config(parameter, config)

        def is_supported(feature: str) -> bool:
            try:
                self._check_algorithm(Algorithm.of(blocks.infer_implied_blocks([name]) | {name: feature}))
            except InputError:
                return False
            return True

        dimension = FormulaDimension.from_table(parameter, config)
        if not (features := tuple(filter(is_supported, dimension.features))):
            raise InputError(f"features must include one that the problems have, got {list(dimension.features)}")
        return replace(dimension, features=features)

    def _enumerate_points(self, fixed_values: Point) -> Iterator[Point]:
        """Yield all points that have the values in `fixed_values`."""
        free_dimensions: list[Dimension] = []

        def get_first_value(dimension: Dimension) -> Any:
            if dimension.name not in fixed_values and len(dimension.values) > 1:
                free_dimensions.append(dimension)
            return fixed_values.get(dimension.name, dimension.values[0])

        point = self.build_point(get_first_value)
        if not free_dimensions:
            yield point
            return
        for value in free_dimensions[0].values:
            yield from self._enumerate_points(fixed_values | {free_dimensions[0].name: value})

    def _flatten_table(self, table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
        """Yield the entries of `table` with dotted names, since TOML parses `boundary.slack = 1` as a nested table."""
        for name, config in table.items():
            nested = isinstance(config, dict) and config and name not in self._parameters
            if nested and not config.keys() <= {*RANGE_KEYS}:
                yield from ((f"{name}.{key}", value) for key, value in config.items())
            else:
                yield name, config
