"""Selects the agent kind that runs an algorithm."""

from blocks.agents.block_state.kinds import add_block_state
from blocks.agents.kind import AgentKind, find_registered_kind
from blocks.agents.lookahead.step import LOOKAHEAD_AGENT
from blocks.agents.one_step import ONE_STEP_AGENT
from blocks.agents.reactive import BUILT_IN_REACTIVE_AGENT, REACTIVE_AGENT
from blocks.configuration.algorithm import Algorithm


def select_agent_kind(algorithm: Algorithm) -> AgentKind:
    """Return the kind that the parameters `agent` and `lookahead` of `algorithm` select."""
    blocks = algorithm.blocks
    if block := blocks.get("agent"):
        return find_registered_kind(block) or (BUILT_IN_REACTIVE_AGENT if block.built_in else REACTIVE_AGENT)
    kind = LOOKAHEAD_AGENT if "lookahead" in blocks else ONE_STEP_AGENT
    stateful_blocks = tuple(block for block in blocks.values() if block.state)
    return add_block_state(kind, stateful_blocks) if stateful_blocks else kind
