"""Dead-end handling, shared by the learning agents."""

from blocks.jit.decorators import inline
from blocks.primitives.job_records import TerminationReason
from blocks.primitives.kernel_records import AgentRecord
from blocks.primitives.state_spaces.protocol import StateSpace


@inline
def handle_dead_end(state_space: StateSpace[AgentRecord]) -> None:
    """Return to the start if the domain `restarts` and the start has not been removed; otherwise end the run."""
    agent = state_space.agent
    if agent.domain.restarts:
        dead_end = agent.state
        state_space.set_state(agent.job.start)
        if state_space.state_table.h[state_space.get_current_slot()] >= 0:
            agent.outcome.restarts += 1
            return
        state_space.set_state(dead_end)
    agent.outcome.end = TerminationReason.DEAD_END.value
