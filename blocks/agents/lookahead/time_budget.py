"""Estimates the ratio of learning time to search time, for episodes with a time limit."""

from blocks.agents.lookahead.records import LookaheadRecord
from blocks.jit.decorators import inline
from blocks.jit.simd import maximum, minimum


def estimate_learning_time_ratio(learning: str, uses_fast_path: bool) -> float:
    """Return the initial estimate of learning time divided by search time, for the rule named `learning`."""
    return (0.2 if learning in ("local", "rtaa") else 1.1) * (1 if uses_fast_path else 2.5)


@inline
def update_learning_time_ratio(agent: LookaheadRecord, measured_ratio: float) -> None:
    """Track an upper envelope: increase at once, with a cap against outliers, and decay at a decreasing rate."""
    if measured_ratio > agent.learning_time_ratio:
        agent.learning_time_ratio = minimum(measured_ratio, 1.3 * agent.learning_time_ratio + 0.1)
    else:
        agent.learning_time_ratio += (measured_ratio - agent.learning_time_ratio) * maximum(
            0.02, 1 / (3 + agent.outcome.episodes)
        )
