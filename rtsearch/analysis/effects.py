"""The main effect of each parameter on the score, and ablation paths from LRTA* to an algorithm."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import blocks
from blocks.domains.base import Floats

MAX_LEVELS = 12
BIN_COUNT = 7
# These parameters are valid only together, so an ablation adds them in one step.
_LOOKAHEAD_PARAMETERS = ("lookahead", "time", "n", "ties")


class Levels(NamedTuple):
    """A parameter's values or ranges. `trial_levels` has each trial's index in `labels`, or -1 if it is inactive."""

    labels: list[str]
    trial_levels: NDArray[np.int64]
    edges: Floats | None = None
    """The boundaries of the ranges, if the parameter is continuous."""


class Effect(NamedTuple):
    parameter: str
    labels: list[str]
    scores: list[Floats]
    """The scores of the trials at each level."""
    importance: float
    """The fraction of the score variance that this parameter alone explains. NaN if there are too few trials."""
    edges: Floats | None = None
    """As in `Levels`."""


def format_level(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def group_levels(values: Sequence[Any], bins: int = BIN_COUNT, max_levels: int = MAX_LEVELS) -> Levels:
    """Group `values` (None where inactive) into levels. Over `max_levels` numbers become quantile bins."""
    present = [value for value in values if value is not None]
    distinct = sorted(set(present))
    trial_levels = np.full(len(values), -1)
    is_active = np.array([value is not None for value in values], bool)
    if len(distinct) <= max_levels or isinstance(distinct[0], str | bool):
        trial_levels[is_active] = np.searchsorted(distinct, present)
        return Levels([format_level(value) for value in distinct], trial_levels)
    numbers = np.array(present, float)
    edges = np.quantile(numbers, np.linspace(0, 1, min(bins, len(present) // 4) + 1)[1:-1])
    used_bins, trial_levels[is_active] = np.unique(np.searchsorted(edges, numbers), return_inverse=True)
    ranges = [numbers[trial_levels[is_active] == level] for level in range(len(used_bins))]
    bounds = [dict.fromkeys([format_level(members.min()), format_level(members.max())]) for members in ranges]
    gaps = [(lower.max() + upper.min()) / 2 for lower, upper in pairwise(ranges)]
    return Levels(["–".join(pair) for pair in bounds], trial_levels, np.array([numbers.min(), *gaps, numbers.max()]))


def compute_effects(parameters: Sequence[Mapping[str, Any]], scores: Floats) -> list[Effect]:
    """Return the main effect of each parameter that varies, most important first.

    Importance is omega squared, which corrects for the variance explained by chance. It is computed on log scores, so
    that a few outliers do not dominate it.
    """
    response = np.log(scores) if scores.min() > 0 else scores
    effects = []
    for name in dict.fromkeys(name for trial in parameters for name in trial):
        values = [trial.get(name) for trial in parameters]
        labels, trial_levels, edges = group_levels(values)
        if len(labels) > 1:
            by_level = [scores[trial_levels == level] for level in range(len(labels))]
            effects.append(Effect(name, labels, by_level, _compute_importance(values, response), edges))
    return sorted(effects, key=lambda effect: (math.isnan(effect.importance), -effect.importance))


def _compute_importance(values: Sequence[Any], response: Floats) -> float:
    """Return omega squared, or NaN with under two trials per level, where the noise cannot be estimated."""
    trial_count = sum(value is not None for value in values)
    max_levels = trial_count // 2
    labels, trial_levels, _ = group_levels(values, max_levels=min(max_levels, MAX_LEVELS))
    if not 2 <= len(labels) <= max_levels:
        return math.nan
    if not (total_squares := response.var() * len(response)):
        return 0.0
    scores_by_level = [response[trial_levels == level] for level in range(len(labels))]
    within_squares = sum(level_scores.var() * len(level_scores) for level_scores in scores_by_level)
    between_squares = response[trial_levels >= 0].var() * trial_count - within_squares
    error_variance = within_squares / (trial_count - len(labels))
    return max(float((between_squares - (len(labels) - 1) * error_variance) / (total_squares + error_variance)), 0.0)


def build_ablation_path(algorithm: blocks.Algorithm) -> list[tuple[str, blocks.Algorithm]]:
    """Return the (change, algorithm) steps from LRTA* to `algorithm`, adding one parameter per step."""
    target = algorithm.parameters
    path = [("LRTA*", blocks.Algorithm.of({}))]
    applied: dict[str, Any] = {}
    for name, value in target.items():
        applied |= {name: value}
        if name in _LOOKAHEAD_PARAMETERS:
            applied |= {key: target[key] for key in _LOOKAHEAD_PARAMETERS if key in target}
        try:
            step = blocks.Algorithm.of(applied)
        except blocks.InputError:  # valid only together with a later parameter
            continue
        previous = path[-1][1]
        if step != previous:
            changed = [key for key in applied if key in step.parameters and _is_parameter_changed(key, step, previous)]
            path.append((", ".join(f"{key} = {format_level(target[key])}" for key in changed), step))
    return path


def _is_parameter_changed(name: str, step: blocks.Algorithm, previous: blocks.Algorithm) -> bool:
    return bool(step.parameters[name] != previous.parameters.get(name, blocks.get_parameters()[name].default))
