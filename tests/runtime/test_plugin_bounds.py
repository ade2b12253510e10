"""An out-of-range index in a plugin raises an error that names the plugin. A plugin agent's memory persists."""

import numpy as np
import pytest

import blocks
from support.example_domains import build_jobs

FREE = np.ones((5, 9), bool)
# The parameter `fault` selects the error, so that each block compiles once.
PLUGIN = """\
import numpy as np
import blocks

FAULT = blocks.Parameter(0, low=0, high=9)

@blocks.inline
def write_item(array, index):
    array[index] = 1

@blocks.agent(fault=FAULT)
def faulty_agent(agent_state, legal, x, y, memory, fault):
    if fault == 1:
        agent_state[32] = 1
    elif fault == 2:
        write_item(agent_state, -33)
    elif fault == 3:
        memory.load(2, 0)
    visited = memory.load(0, 0) < 0
    memory.store(-1)
    return -1 if visited else 3

@blocks.learning(fault=FAULT)
def faulty_sweep(episode, fault):
    if fault == 1:
        episode.state(episode.size())
    elif fault == 2:
        episode.h(10**9)
    elif fault == 3:
        episode.begin_sweep()
        for _ in range(episode.size() + 1):
            episode.settle(episode.next_inward())

class Chain(blocks.Domain):
    degree, size, reversible = 2, 200, False

    @staticmethod
    def successors(data, state, states, costs):
        fault = data[0] if state == 150 else 0  # beyond the random walks of `validate_domain`
        states[2 if fault == 1 else 0] = -1 if fault == 4 else state + 1
        costs[0] = data[1][state if fault == 2 else 0] * (-1 if fault == 5 else 1)
        return 3 if fault == 3 else 1
"""


@pytest.fixture
def plugin(tmp_path):
    (tmp_path / "faulty.py").write_text(PLUGIN)
    return blocks.load_plugin(tmp_path / "faulty.py")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("faulty_agent(1)", "agent faulty_agent raised IndexError"),
        ("faulty_agent(2)", "agent faulty_agent raised IndexError"),
        ("faulty_agent(3)", "agent faulty_agent raised IndexError.*memory.load"),
        ("min(c+h)+astar(2)+faulty_sweep(1)", "learning faulty_sweep raised IndexError.*episode.state"),
        ("min(c+h)+astar(2)+faulty_sweep(2)", "learning faulty_sweep raised IndexError.*expanded"),
        ("min(c+h)+astar(2)+faulty_sweep(3)", "learning faulty_sweep raised IndexError.*expanded"),
    ],
)
def test_a_faulty_block_is_named_in_the_error(plugin, text, message):
    agent = blocks.Agent(text, FREE, (0, 0), (8, 0))
    jobs = build_jobs([agent.grid.state(0, 0)], [agent.grid.state(8, 0)], 100)
    for call in (agent.step, agent.step, agent.restart, lambda: blocks.run_agents(agent.grid, [agent.algorithm], jobs)):
        with pytest.raises(blocks.InputError, match=message):
            call()


@pytest.mark.parametrize(
    ("fault", "message"), [(1, "IndexError"), (2, "IndexError"), (3, "degree"), (4, "negative"), (5, "cost")]
)
def test_a_faulty_domain_is_named_in_the_error(plugin, fault, message):
    domain, starts, goals = plugin.Chain(), np.array([0]), np.array([199])
    domain.data = (fault, np.ones(1))
    with pytest.raises(blocks.InputError, match=f"Chain.*{message}"):
        domain.optimal_costs(starts, goals)
    with pytest.raises(blocks.InputError, match=f"Chain.*{message}"):
        blocks.run_agents(domain, [blocks.parse("LRTA*")], build_jobs(starts, goals, 1000))


def test_the_memory_of_a_plugin_agent_persists_between_runs(plugin):
    agent = blocks.Agent("faulty_agent", FREE, (0, 0), (8, 0))
    jobs = build_jobs([agent.grid.state(0, 0)] * 2, [agent.grid.state(8, 0)] * 2, 100)
    assert blocks.run_agents(agent.grid, [agent.algorithm], jobs, runs=2)[0]["moves"].tolist() == [[8, 8], [0, 0]]
    assert agent.step() == (1, 0)
    agent.restart()
    assert agent.step() == (0, 0) and agent.stuck
    agent.restart(keep=False)
    assert agent.step() == (1, 0)
