"""An entry of [space] whose values are formulas: their features, operators and maximum size."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from blocks.configuration.formulas.features import list_features
from blocks.configuration.formulas.formula import MAX_NODES, FormulaParameter, parse_formula
from blocks.configuration.parameter import Parameter
from blocks.errors import InputError, check_choice
from rtsearch.definition.dimension import Dimension

FORMULA_KEYS = ("features", "operators", "size")
OPERATORS = ("<", "*", "/", "min", "max", "abs", "sqrt")
"""The operators that may combine features. A formula can always add terms and multiply them by constants."""
DEFAULT_SIZE = 200
MIN_SIZE = 7
"""The node count of `1*base+k*feature`."""


@dataclass(frozen=True)
class FormulaDimension(Dimension):
    role: str = ""
    features: tuple[str, ...] = ()
    """In the order of the registry, and without `base`, which every formula may use."""
    operators: tuple[str, ...] = ()
    size: int = DEFAULT_SIZE
    """The maximum node count."""

    @classmethod
    def from_table(cls, parameter: FormulaParameter, table: dict[str, Any]) -> FormulaDimension:
        """Parse a table with the keys `FORMULA_KEYS`. Raise InputError if it is invalid for `parameter`."""
        _select_names("key", list(table), FORMULA_KEYS)
        known_features = list_features(parameter.role)
        features = _select_names("feature", table.get("features", known_features), known_features)
        operators = _select_names("operator", table.get("operators", list(OPERATORS)), OPERATORS)
        size = Parameter(DEFAULT_SIZE, low=MIN_SIZE, high=MAX_NODES, name="size")
        return cls(
            parameter.name,
            str,
            role=parameter.role,
            features=tuple(name for name in features if name != "base"),
            operators=operators,
            size=size.validate_value(table.get("size", DEFAULT_SIZE)),
        )

    def __contains__(self, value: Any) -> bool:
        formula = parse_formula(value or "base", self.role)
        return formula.node_count <= self.size and formula.features <= {"base", *self.features}

    def from_unit_interval(self, position: float) -> str:
        """Return the formula that every search starts from, since formulas have no uniform distribution."""
        return "base"

    def to_config(self) -> dict[str, Any]:
        return {"features": list(self.features), "operators": list(self.operators), "size": self.size}


def _select_names(noun: str, names: object, known_names: Sequence[str]) -> tuple[str, ...]:
    """Return `names` in the order of `known_names`."""
    if not isinstance(names, list):
        raise InputError(f"{noun}s must be a list of names, got {names!r}")
    for name in names:
        check_choice(noun, name, known_names)
    return tuple(name for name in known_names if name in names)
