"""Translation between a space's points and an Optuna sampler's parameters."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise
from typing import Any, cast

import optuna
from optuna import samplers
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

import blocks
from blocks.errors import InputError, format_suggestion
from rtsearch import optuna_internals
from rtsearch.configurator.samplers import PointSampler
from rtsearch.definition.dimension import Dimension
from rtsearch.definition.space import Point, Space

_UNORDERED_SAMPLERS = (PointSampler, samplers.RandomSampler)
"""Samplers that ignore the order of a parameter's values."""
_FIXED_SPACE_SAMPLERS = (samplers.BaseGASampler, samplers.CmaEsSampler, samplers.GPSampler, samplers.QMCSampler)
"""Samplers that model only the parameters common to all trials, and so must also sample inactive parameters."""


def build_distribution(dimension: Dimension) -> BaseDistribution:
    """Return a distribution over the unencoded values of `dimension`. A list of values is categorical."""
    if dimension.values:
        return CategoricalDistribution(dimension.values)
    if dimension.kind is int:
        return IntDistribution(int(dimension.low), int(dimension.high), dimension.log)
    return FloatDistribution(dimension.low, dimension.high, dimension.log)


class _Codec:
    """Passes values unchanged, except that a value sampled from a range is rounded unless `exact` is set."""

    def __init__(self, dimension: Dimension, exact: bool = False) -> None:
        self._dimension, self._exact = dimension, exact
        self.name, self.distribution = dimension.name, build_distribution(dimension)

    def encode_value(self, value: Any) -> Any:
        return value

    def decode_value(self, parameter: Any) -> Any:
        if not self._exact:
            return self._dimension.round_value(parameter)
        if parameter not in self._dimension:
            raise ValueError(f"{self.name} must be in {self._dimension.to_config()}, got {parameter!r}")
        return self._dimension.kind(parameter) if self._dimension.is_ordered else parameter


class _StepCodec(_Codec):
    """Encodes evenly spaced numbers as a range with a step."""

    def __init__(self, dimension: Dimension, step: Decimal) -> None:
        super().__init__(dimension)
        low, high = min(dimension.values), max(dimension.values)
        if dimension.kind is int:
            self.distribution = IntDistribution(low, high, step=int(step))
        else:
            self.distribution = FloatDistribution(low, high, step=float(step))

    def decode_value(self, parameter: float) -> Any:
        return min(self._dimension.values, key=lambda value: abs(value - parameter))


class _IndexCodec(_Codec):
    """Encodes unevenly spaced numbers as indices into their sorted list."""

    def __init__(self, dimension: Dimension) -> None:
        self._values = sorted(dimension.values)
        self.name, self.distribution = f"{dimension.name}:index", IntDistribution(0, len(self._values) - 1)

    def encode_value(self, value: Any) -> int:
        return self._values.index(value)

    def decode_value(self, parameter: int) -> Any:
        return self._values[parameter]


def _build_ordered_codec(dimension: Dimension) -> _Codec:
    if not dimension.is_ordered or len(dimension.values) < 2:
        return _Codec(dimension)
    step = _find_step(dimension.values)
    return _IndexCodec(dimension) if step is None else _StepCodec(dimension, step)


def _find_step(values: Sequence[float]) -> Decimal | None:
    """Return the common difference of `values`, if any. Like Optuna's check of a step, it uses decimal arithmetic."""
    step, *other_steps = {Decimal(str(high)) - Decimal(str(low)) for low, high in pairwise(sorted(values))}
    return step if not other_steps and step.is_finite() and step == Decimal(str(float(step))) else None


class Encoding:
    """Maps the dimensions of one space to the distributions that suit one sampler."""

    def __init__(self, space: Space, sampler: samplers.BaseSampler) -> None:
        base_sampler = optuna_internals.unwrap_sampler(sampler)
        explicit_names = optuna_internals.get_explicit_names(sampler)
        known_names = blocks.get_parameters()  # another family may have a name that this space lacks
        for name in sorted(explicit_names):
            if name not in known_names:
                raise InputError(f"sampler: unknown parameter {name!r}; {format_suggestion(name, space.dimensions)}")
        build_codec = _Codec if isinstance(base_sampler, _UNORDERED_SAMPLERS) else _build_ordered_codec
        self._space, self._sampler = space, base_sampler
        self._suggests_all = isinstance(base_sampler, _FIXED_SPACE_SAMPLERS)
        self._codecs = {
            name: _Codec(dimension, exact=True) if name in explicit_names else build_codec(dimension)
            for name, dimension in space.dimensions.items()
            if name not in space.formula_dimensions  # Optuna has no distribution over texts
        }

    def encode_point(self, point: Point) -> dict[str, Any]:
        return {codec.name: codec.encode_value(point[name]) for name, codec in self._codecs.items() if name in point}

    def suggest_point(self, trial: optuna.Trial) -> Point:
        def suggest_value(dimension: Dimension) -> Any:
            if (codec := self._codecs.get(dimension.name)) is None:
                return cast(PointSampler, self._sampler).point.get(dimension.name)
            return codec.decode_value(optuna_internals.suggest_value(trial, codec.name, codec.distribution))

        if self._suggests_all:
            for dimension in self._space.dimensions.values():
                suggest_value(dimension)
        return self._space.build_point(suggest_value)
