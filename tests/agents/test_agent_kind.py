"""An agent kind that is declared entirely in this file, compared with a plain Python version."""

from collections import Counter
from typing import Annotated

import numpy as np
import pytest

import blocks
from blocks.agents.kind import AgentKind, Requirement, register_agent_kind
from blocks.jit.intrinsics import as_pointer
from blocks.primitives.kernel_records import AgentRecord, RunState
from blocks.primitives.record_types import Address, Lifetime, PerStateTable
from blocks.primitives.state_table import DEPARTED
from blocks.runtime import workspace
from support.example_domains import build_jobs, get_example, list_successors

pytestmark = pytest.mark.filterwarnings("ignore:overflow")  # Tiles relies on wrapping multiplication
INITIAL_PENALTY = 0.5
MAX_MOVES = 400


class PenaltyRunState(RunState):
    departure_count: int


class PenaltyRecord(AgentRecord):
    run: PenaltyRunState
    penalties: Annotated[Address, PerStateTable(np.float64, initial=INITIAL_PENALTY)]
    visit_counts: Annotated[Address, PerStateTable(np.int32, lifetime=Lifetime.JOB)]


def step_penalty_agent(state_space, stop, growth):
    """Add a penalty to h0 that grows with the visits in this run and in all runs, and move to the minimum h."""
    if not state_space.check_capacity():
        return
    agent, slot = state_space.agent, state_space.get_current_slot()
    penalties, visit_counts = as_pointer(agent.penalties, np.float64), as_pointer(agent.visit_counts, np.int32)
    state_space.state_table.set_flags(slot, DEPARTED)
    agent.run.departure_count += 1
    penalties[slot] += growth
    visit_counts[slot] += 1
    penalty = penalties[slot] + visit_counts[slot] + agent.run.departure_count / 1024
    state_space.state_table.h[slot] = state_space.compute_current_h0() + penalty
    agent.outcome.expansions += 1
    agent.outcome.episodes += 1
    state_space.apply_move(state_space.get_candidates().h.argmin())


PENALTY_AGENT = AgentKind(
    step_penalty_agent, PenaltyRecord, requirements=(Requirement("reversible", "reversible moves"),)
)


@pytest.fixture(autouse=True)
def register_penalty_agent(restore_registries):
    register_agent_kind("penalty", PENALTY_AGENT, growth=blocks.Parameter(1.0, low=0, high=10))


def describe_problem(domain, goal):
    """Return the successor function and the h0 function of `domain`."""
    if not domain.is_planar_grid:
        return lambda state: list_successors(domain, state), lambda state: domain.heuristic(domain.data, state, goal)

    def list_neighbours(state):
        neighbours = np.array([state - domain.stride, state + 1, state + domain.stride, state - 1])
        return [(neighbour, 1) for neighbour in neighbours[domain.contains(neighbours)].tolist()]

    return list_neighbours, lambda state: abs(np.subtract(domain.coordinates(state), domain.coordinates(goal))).sum()


def simulate_runs(domain, start, goal, growth, run_count):
    """Return the number of moves and of distinct departed states in each run."""
    get_successors, compute_h0 = describe_problem(domain, goal)
    h, total_visits, results = {}, Counter(), []
    for _ in range(run_count):
        state, visits = start, Counter()
        while state != goal and visits.total() < MAX_MOVES:
            visits[state] += 1
            total_visits[state] += 1
            penalty = INITIAL_PENALTY + growth * visits[state] + total_visits[state] + visits.total() / 1024
            h[state] = compute_h0(state) + penalty
            state, _ = min(get_successors(state), key=lambda edge: h.get(edge[0]) or compute_h0(edge[0]))
        results.append((visits.total(), len(visits)))
    return results


@pytest.mark.parametrize("name", ["cardinal grid", "8-puzzle"])
def test_declared_tables_are_initialised_reset_kept_and_rehashed(name, monkeypatch):
    monkeypatch.setattr(workspace, "_INITIAL_SLOT_COUNT", 32)
    domain, starts, goals, _ = get_example(name)
    outcomes, _ = blocks.run_agents(domain, [blocks.parse("penalty(2)")], build_jobs(starts, goals, MAX_MOVES), runs=3)
    expected = [simulate_runs(domain, start, goal, 2, 3) for start, goal in zip(starts, goals, strict=True)]
    assert outcomes[["moves", "visited"]].T.tolist() == expected
    assert (outcomes["moves"] > outcomes["visited"]).any()
    assert domain.is_planar_grid or outcomes["visited"].max() > 4 * 32  # so there were at least two rehashes


def test_registered_name_is_accepted_by_the_notation_and_the_agent_parameter():
    algorithm = blocks.Algorithm.of({"agent": "penalty", "penalty.growth": 2})
    assert str(algorithm) == "penalty(growth=2)"
    assert blocks.parse("penalty(2)") == algorithm


def test_unmet_requirement_is_rejected_with_its_reason():
    with pytest.raises(blocks.InputError, match=r"penalty needs reversible moves, but Racetrack\.reversible is False"):
        blocks.check_compatibility(blocks.parse("penalty"), get_example("racetrack")[0])
