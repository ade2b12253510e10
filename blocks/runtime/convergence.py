"""Repeats the run of a job whose `max_runs` exceeds 1, and accumulates the runs in one outcome."""

from blocks.jit.decorators import inline
from blocks.jit.memory import Pointer
from blocks.primitives.job_records import Outcome, TerminationReason
from blocks.primitives.kernel_records import EPSILON, AgentRecord


@inline
def is_run_repeated(agent: AgentRecord) -> bool:
    """Return whether another run follows the one that `accumulate_run` has just recorded."""
    job, outcome = agent.job, agent.outcome
    has_runs_left = agent.run_index + 1 < job.max_runs and outcome.end == TerminationReason.SOLVED.value
    return has_runs_left and (outcome.is_unconverged or not job.stops_on_convergence)


@inline
def accumulate_run(agent: AgentRecord, outcomes: Pointer[Outcome], index: int) -> None:
    """Merge the agent's finished run into `outcomes[index]`, which stays INTERRUPTED until the last run."""
    outcome, stored = agent.outcome, outcomes[index]
    has_learned = agent.run.has_found_obstacle or not outcome.increase <= EPSILON
    outcome.is_unconverged = has_learned or outcome.end != TerminationReason.SOLVED.value
    outcome.runs, outcome.total_cost = agent.run_index + 1, stored.total_cost + outcome.cost
    outcome.cost_1 = outcome.cost if outcome.runs <= 1 else stored.cost_1
    outcome.cost_2 = outcome.cost if outcome.runs <= 2 else stored.cost_2
    outcome.cost_4 = outcome.cost if outcome.runs <= 4 else stored.cost_4
    outcome.cost_10 = outcome.cost if outcome.runs <= 10 else stored.cost_10
    outcome.cost_30 = outcome.cost if outcome.runs <= 30 else stored.cost_30
    outcome.cost_100 = outcome.cost if outcome.runs <= 100 else stored.cost_100
    outcome.cost_300 = outcome.cost if outcome.runs <= 300 else stored.cost_300
    outcome.cost_1000 = outcome.cost if outcome.runs <= 1000 else stored.cost_1000
    outcomes[index] = outcome
    if is_run_repeated(agent):
        stored.end = TerminationReason.INTERRUPTED.value
