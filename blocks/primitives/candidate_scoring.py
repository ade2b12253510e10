"""Scores the candidates for a move, after depression avoidance has filtered them."""

import math
from collections.abc import Callable

from blocks.jit.decorators import inline
from blocks.jit.intrinsics import is_any, select
from blocks.jit.masked_values import Values
from blocks.jit.value_mapping import map_values
from blocks.primitives.kernel_records import EPSILON, AgentRecord, Settings
from blocks.primitives.state_spaces.protocol import Candidates, StateSpace

_NEXT_AFTER_EPSILON = math.nextafter(EPSILON, 1)


@inline
def _compute_h_increase(h: float, h0: float, offset: float) -> float:
    return h - h0 - offset


@inline
def filter_depression_candidates(h: Values, h0: Values, settings: Settings) -> Values:
    """Select the candidates whose h has increased least (`da`), or has not increased (`a`, if there are any)."""
    offset = select(settings.da, map_values(_compute_h_increase, (h, h0), 0.0).least(), 0.0)
    limit = select(settings.da, EPSILON, select(settings.a, _NEXT_AFTER_EPSILON, -math.inf))
    return map_values(_compute_h_increase, (h, h0), offset).filter_below_or_keep(limit)


@inline
def check_scores(state_space: StateSpace[AgentRecord], candidates: Candidates, scores: Values) -> None:
    """End the run if a plugin has returned NaN."""
    if state_space.functions.has_plugins:
        state_space.state_table.flag_nan_if(scores.has_nan() | candidates.h0.has_nan())


@inline
def choose_candidate(state_space: StateSpace[AgentRecord], candidates: Candidates, choice: Callable[..., float]) -> int:
    """Return the index of the best-scored candidate among those that pass depression avoidance."""
    scores, settings = (
        state_space.functions.hooks.score_neighbours(state_space, candidates, choice),
        state_space.agent.settings,
    )
    check_scores(state_space, candidates, scores)
    # Merging the two masks before `argmin` would make a group of agents spill them.
    if is_any(settings.da | settings.a):
        return scores.with_mask_of(filter_depression_candidates(candidates.h, candidates.h0, settings)).argmin()
    return scores.argmin()
