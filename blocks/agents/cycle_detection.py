"""Cycle detection for agents whose h has overflowed.

An episode is *idle* if it is deterministic and changes nothing that a later choice depends on. If consecutive idle
episodes return to a state, the agent repeats that cycle for ever. Brent's algorithm finds a cycle of any length.
"""

import math

from blocks.jit.decorators import inline
from blocks.primitives.job_records import NO_LIMIT, TerminationReason
from blocks.primitives.kernel_records import AgentRecord

_MAX_CYCLES_PER_CALL = 1 << 20  # bounds the delay before the interrupt flag is read


@inline
def detect_cycle(agent: AgentRecord) -> int:
    """Record an idle episode that `outcome.episodes` does not yet count. Return the length of the cycle that it closes.

    The result is 0 if it closes none, or if the run ends here because it has neither `max_moves` nor `max_cost`.
    """
    cycle, period = agent.run.cycle, 0
    if not cycle.length or cycle.episodes != agent.outcome.episodes:
        cycle.length, cycle.window = 0, len(cycle.costs)
    elif agent.state == cycle.start:
        period, cycle.length, cycle.is_proven = cycle.length, 0, True
        if agent.job.max_moves == NO_LIMIT and agent.job.max_cost == math.inf:
            agent.outcome.end, period = TerminationReason.LOOP.value, 0
    elif cycle.length == cycle.window:
        cycle.length, cycle.window = 0, 2 * cycle.window
    if not cycle.length:
        cycle.start = agent.state
    cycle.length += 1
    cycle.episodes = agent.outcome.episodes + 1
    return period


@inline
def record_stationary_move(agent: AgentRecord, cost: float) -> None:
    """Record a one-step move of `cost` from a previously departed state whose h is infinite."""
    cycle, period = agent.run.cycle, detect_cycle(agent)
    if agent.skips_cycles and 0 < period <= len(cycle.costs):
        _skip_cycles(agent, period)
    if cycle.length <= len(cycle.costs):
        cycle.costs[cycle.length - 1] = cost


@inline
def _skip_cycles(agent: AgentRecord, period: int) -> None:
    """Account for the whole cycles that fit within the limits. Costs are added singly, to round as in real moves."""
    cycle, outcome = agent.run.cycle, agent.outcome
    max_cycle_count = min((agent.job.max_moves - 1 - outcome.moves) // period, _MAX_CYCLES_PER_CALL)
    cost, cycle_count = outcome.cost, 0
    while cycle_count < max_cycle_count:
        next_cost = cost
        for i in range(period):
            next_cost += cycle.costs[i]
        if next_cost >= agent.job.max_cost:
            break
        cost, cycle_count = next_cost, cycle_count + 1
    outcome.cost = cost
    outcome.moves += cycle_count * period
    outcome.expansions += cycle_count * period
    outcome.episodes += cycle_count * period
    cycle.episodes += cycle_count * period
