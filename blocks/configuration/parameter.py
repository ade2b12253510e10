"""The declaration, validation and formatting of algorithm parameters."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from blocks.errors import InputError, format_suggestion

type ParameterValue = bool | int | float | str
type ParameterValues = Mapping[str, Any]
_MAX_EXACT_INTEGER = 2**53  # kernels hold parameters as float64, which represents every integer up to this one


def _is_always_applicable(values: ParameterValues) -> bool:
    return True


@dataclass(frozen=True)
class Parameter:
    """The declaration of one parameter of a block.

    Args:
        default: The default value, which also sets the type: write `1.0` for a float and `1` for an integer.
        low: The inclusive lower bound of a number, or None.
        high: The inclusive upper bound of a number, or None.
        choices: The allowed values of a string.
        doc: The description that `rtsearch blocks` prints.
        name: The qualified name, which is set when the block is registered.
        applies: Returns whether the parameter has an effect, given the values of the applicable parameters before
            it.
    """

    default: Any
    _: KW_ONLY
    low: float | None = None
    high: float | None = None
    choices: tuple[str, ...] = ()
    doc: str = ""
    name: str = ""
    applies: Callable[[ParameterValues], bool] = _is_always_applicable

    @property
    def kind(self) -> type:
        """`bool`, `int`, `float`, or `str` for one of `choices`."""
        return type(self.default)

    @property
    def range_description(self) -> str:
        """The allowed values, as a phrase for messages."""
        if self.kind is bool:
            return "true or false"
        if self.kind is str:
            return f"one of {', '.join(self.choices)}"
        noun = "an integer" if self.kind is int else "a number"
        bounds = [("from", self.low), ("up to", self.high)]
        return " ".join([noun, *(f"{word} {format_value(bound)}" for word, bound in bounds if bound is not None)])

    def validate_value(self, value: object) -> Any:
        """Return `value` converted to the type of this parameter. Raises InputError if it is not allowed."""
        if self.kind is str and isinstance(value, str):
            if value.lower() not in self.choices:
                raise InputError(f"unknown {self.name} {value!r}; {format_suggestion(value, self.choices)}")
            return value.lower()
        if isinstance(value, bool | np.bool_):
            if self.kind is bool:
                return bool(value)
        elif self.kind in (int, float) and self._is_in_range(value):
            number_type: type = self.kind
            return number_type(value) + 0  # the sum turns -0.0 into 0.0
        raise InputError(
            f"{self.name} must be {self.range_description}, got "
            f"{repr(value) if type(value) is str else format_value(value)}"
        )

    def _is_in_range(self, number: object) -> bool:
        if not (
            isinstance(number, int | float | np.integer | np.floating)
            and -_MAX_EXACT_INTEGER <= number <= _MAX_EXACT_INTEGER
        ):
            return False
        is_within_bounds = (self.low is None or number >= self.low) and (self.high is None or number <= self.high)
        return bool(is_within_bounds and (self.kind is float or number == int(number)))


def format_value(value: object) -> str:
    """Return the shortest text that parses to `value`."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).removesuffix(".0")


def format_episode_limit(values: ParameterValues) -> str:
    """Return the expansion or time limit of an episode as text, such as `32` or `50us`."""
    return f"{format_value(values['time'])}us" if values.get("time") else format_value(values.get("n", 1))
