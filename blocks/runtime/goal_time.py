"""Goal achievement time: the moves of a run, plus the time that the agent waits for its plans."""

from blocks.jit.decorators import inline
from blocks.primitives.kernel_records import AgentRecord


@inline
def record_planning_delay(agent: AgentRecord, move_count: int, is_real_time: bool) -> None:
    """Account for an episode that was planned after `move_count` moves.

    If `is_real_time`, its planning overlaps with the moves since the previous episode.
    """
    delay = agent.run.delay
    duration = (agent.outcome.expansions - delay.expansions) / agent.job.expansions_per_move
    delay.duration += max(duration - (move_count - delay.moves) * is_real_time, 0.0)
    delay.expansions, delay.moves = agent.outcome.expansions, move_count


@inline
def compute_goal_time(agent: AgentRecord) -> float:
    """A grouped kernel records no delays. Its agents expand one state per move, so they wait only for the first."""
    first_expansion = min(agent.outcome.expansions, 1) / agent.job.expansions_per_move
    return agent.outcome.moves + max(agent.run.delay.duration, first_expansion)
