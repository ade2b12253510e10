"""The incumbent of a synthesis: a structure, and a normal distribution over its constants."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from blocks.configuration.formulas.formula import build_formula, parse_formula
from blocks.domains.base import Floats
from rtsearch.definition.formula_terms import BASE_TERM, Term, join_terms, split_terms
from rtsearch.definition.space import Point, Space

SIGNIFICANT_DIGITS = 2
FIRST_DEVIATION = 0.6
STEP_DEVIATIONS = 12
"""The weight of a screened term, in standard deviations."""
RANGE_WIDTH = 12.0
"""The width of an ordered parameter's range, in units of its first standard deviation."""
RELATIVE_DEVIATION = 0.15
"""The minimum standard deviation of a new weight, as a fraction of the root mean square of the other weights."""


class Coordinate(NamedTuple):
    """The weight of `term` in the formula `parameter`, or the value of an ordered `parameter` if `term` is None."""

    parameter: str
    term: Term | None = None


@dataclass(frozen=True)
class Model:
    space: Space
    fixed_values: Point
    """The values of the unordered parameters, including inactive ones."""
    base_weights: dict[str, float]
    """The weight of `base` in each formula. It is constant, since it sets the scale of the other weights."""
    coordinates: list[Coordinate]
    mean: Floats
    covariance: Floats

    @classmethod
    def from_point(cls, space: Space, point: Point) -> Model:
        fixed_values, base_weights = {}, {}
        means: dict[Coordinate, float] = {}
        for name, dimension in space.dimensions.items():
            value = point.get(name, dimension.from_unit_interval(0.5))
            if name in space.formula_dimensions:
                weights = split_terms(parse_formula(value or "base", space.formula_dimensions[name].role).expression)
                base_weights[name] = weights.pop(BASE_TERM, 0.0)
                means |= {Coordinate(name, term): weight for term, weight in weights.items()}
            elif dimension.is_ordered and len(dimension.values) != 1:
                means[Coordinate(name)] = RANGE_WIDTH * dimension.to_unit_interval(value)
            else:
                fixed_values[name] = value
        return cls(space, fixed_values, base_weights, list(means), np.array([*means.values()]), np.eye(len(means)))

    @property
    def term_indices(self) -> list[int]:
        return [index for index, coordinate in enumerate(self.coordinates) if coordinate.term]

    def list_terms(self, parameter: str) -> list[Term]:
        return [BASE_TERM, *(term for name, term in self.coordinates if name == parameter and term)]

    def build_point(self, vector: Floats | None = None) -> Point:
        """Return the point whose coordinates are `vector`, which defaults to the mean."""
        values = dict(self.fixed_values)
        weights = {name: {BASE_TERM: weight} for name, weight in self.base_weights.items()}
        for (name, term), value in zip(self.coordinates, self.mean if vector is None else vector, strict=True):
            if term:
                weights[name][term] = float(f"{value:.{SIGNIFICANT_DIGITS}g}")
            else:  # reflect at the bounds, so that the objective has no plateau beyond them
                values[name] = self.space.dimensions[name].from_unit_interval(1 - abs(value / RANGE_WIDTH % 2 - 1))
        for name, dimension in self.space.formula_dimensions.items():
            values[name] = build_formula(join_terms(weights[name]), dimension.role).text
        return self.space.build_point(lambda dimension: values[dimension.name])

    def add_terms(self, coordinates: Sequence[Coordinate]) -> Model:
        """Return a model with more terms, whose weights have mean zero."""
        indices, variance = self.term_indices, FIRST_DEVIATION**2
        if indices:
            mean_square = np.mean(self.mean[indices] ** 2)
            variance = max(np.median(self.covariance.diagonal()[indices]), RELATIVE_DEVIATION**2 * mean_square)
        covariance = variance * np.eye(len(self.coordinates) + len(coordinates))
        covariance[: len(self.mean), : len(self.mean)] = self.covariance
        mean = np.concatenate([self.mean, np.zeros(len(coordinates))])
        return replace(self, coordinates=[*self.coordinates, *coordinates], mean=mean, covariance=covariance)

    def step_weight(self, index: int, sign: int) -> Model:
        mean = self.mean.copy()
        mean[index] += sign * STEP_DEVIATIONS * np.sqrt(self.covariance[index, index])
        return replace(self, mean=mean)

    def remove_terms(self, indices: Collection[int]) -> Model:
        remaining = [index for index in range(len(self.coordinates)) if index not in indices]
        return replace(
            self,
            coordinates=[self.coordinates[index] for index in remaining],
            mean=self.mean[remaining],
            covariance=self.covariance[np.ix_(remaining, remaining)],
        )
