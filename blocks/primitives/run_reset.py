"""Resets an agent's tables and per-run variables."""

from blocks.jit.decorators import inline
from blocks.primitives.kernel_records import AgentRecord
from blocks.primitives.state_spaces.protocol import StateSpace


@inline
def reset_run(state_space: StateSpace[AgentRecord], keep_learned_values: bool, start: int) -> None:
    """Reset everything but `agent.outcome`, and put the agent in `start`. The kind's `start_run` must follow."""
    agent, functions = state_space.agent, state_space.functions
    keep_learned_values = functions.keeps_tables and keep_learned_values
    functions.reset_declared_state(agent, keep_learned_values)  # first, since `reset_states` empties `touched_slots`
    state_space.state_table.reset_states(keep_learned_values, functions.learns)
    state_space.reset_for_run(keep_learned_values)
    state_space.set_state(start)
