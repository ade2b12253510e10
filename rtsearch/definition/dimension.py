"""One entry of [space]: the domain of one parameter."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from blocks.configuration.parameter import Parameter
from blocks.errors import InputError, check_choice

RANGE_KEYS = ("low", "high", "log", "points", "step")
MAX_VALUES = 1000
SIGNIFICANT_DIGITS = 4
"""A value sampled from a range is rounded to this many digits of the range's width, to keep the notation short."""


@dataclass(frozen=True)
class Dimension:
    """Either `values`, or a range from `low` to `high`."""

    name: str
    kind: type
    values: tuple[Any, ...] = ()
    low: float = 0
    high: float = 0
    log: bool = False

    @classmethod
    def from_config(cls, parameter: Parameter, config: object) -> Dimension:
        """Parse a value, a list or a range table. Raise InputError if it is invalid for `parameter`."""
        if isinstance(config, dict):
            return _parse_range(parameter, {key: unquote_number(value) for key, value in config.items()})
        values = config if isinstance(config, list) else [config]
        values = values if parameter.kind is str else list(map(unquote_number, values))
        if not 1 <= len(values) <= MAX_VALUES:
            raise InputError(f"a list must have from 1 to {MAX_VALUES:,} values, got {len(values):,}")
        return cls(parameter.name, parameter.kind, tuple(dict.fromkeys(map(parameter.validate_value, values))))

    @property
    def is_ordered(self) -> bool:
        return self.kind in (int, float)

    def __contains__(self, value: Any) -> bool:
        return value in self.values if self.values else self.low <= value <= self.high

    def from_unit_interval(self, position: float) -> Any:
        """Return the value at quantile `position` of the uniform, or log-uniform, distribution over the dimension."""
        if self.values:
            values = sorted(self.values) if self.is_ordered else self.values
            return values[min(int(position * len(values)), len(values) - 1)]
        low, high = self._get_scaled_bounds()
        scaled = low + position * (high - low)
        return self.round_value(math.exp(scaled) if self.log else scaled)

    def to_unit_interval(self, value: Any) -> float:
        """Return the quantile of `value`: the inverse of `from_unit_interval`."""
        if self.values:
            return ((sorted(self.values) if self.is_ordered else self.values).index(value) + 0.5) / len(self.values)
        low, high = self._get_scaled_bounds()
        return ((math.log(value) if self.log else value) - low) / (high - low)

    def round_value(self, value: Any) -> Any:
        if self.values:
            return value
        scale = min(self.high - self.low, value) if self.log else self.high - self.low
        rounded = round(value, 0 if self.kind is int else SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(scale)))
        return self.kind(min(max(rounded, self.low), self.high))

    def to_config(self) -> list[Any] | dict[str, float]:
        return list(self.values) if self.values else {"low": self.low, "high": self.high, "log": self.log}

    def _get_scaled_bounds(self) -> tuple[float, float]:
        margin = 0.5 if self.kind is int else 0  # gives the integer bounds the same probability as other values
        low, high = self.low - margin, self.high + margin
        return (math.log(low), math.log(high)) if self.log else (low, high)


def unquote_number(value: object) -> object:
    """Return the number that a string spells, or else `value`."""
    if isinstance(value, str) and value.strip("+- ").lower() != "nan":
        for number_type in (int, float):
            with suppress(ValueError):
                return number_type(value)
    return value


def _parse_range(parameter: Parameter, table: dict[str, Any]) -> Dimension:
    for key in table:
        check_choice("key", key, RANGE_KEYS)
    if parameter.kind not in (int, float):
        raise InputError(
            f"{parameter.name} is {parameter.range_description}, so it takes a value or a list, got a range"
        )
    if "low" not in table or "high" not in table:
        raise InputError(f"a range needs both low and high, got {table}")
    low, high = parameter.validate_value(table["low"]), parameter.validate_value(table["high"])
    log = Parameter(False, name="log").validate_value(table.get("log", False))
    if low > high:
        raise InputError(f"low must be at most high ({high}), got {low}")
    if log and low <= 0:
        raise InputError(f"low must be greater than 0 with log = true, got {low}")
    if "step" in table and (log or "points" in table):
        raise InputError(f"step cannot be combined with points or log, got {table}")
    if "step" in table:
        step = Parameter(parameter.kind(), low=0, name="step").validate_value(table["step"])
        if step == 0 or (high - low) / step >= MAX_VALUES:
            raise InputError(f"step must give at most {MAX_VALUES:,} values from {low} to {high}, got {step}")
        grid_values = low + step * np.arange(math.floor((high - low) / step + 1e-9) + 1)
    elif "points" in table:
        points = Parameter(2, low=2, high=MAX_VALUES, name="points").validate_value(table["points"])
        grid_values = np.geomspace(low, high, points) if log else np.linspace(low, high, points)
    elif low < high:
        return Dimension(parameter.name, parameter.kind, low=low, high=high, log=log)
    else:
        grid_values = np.array([low])
    # Rounding to 12 digits removes floating-point error, as in 0.1 + 0.2.
    values = (round(value) if parameter.kind is int else float(f"{value:.12g}") for value in grid_values.tolist())
    return Dimension.from_config(parameter, [min(max(value, low), high) for value in values])
