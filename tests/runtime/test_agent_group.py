"""`blocks.AgentGroup`, against independent `Agent`s with dense tables."""

import numpy as np
import pytest

import blocks
from blocks.domains.grid.moves import MOVE_RULES


def sample_cells(free, count, rng):
    return rng.choice(np.argwhere(free), count)[:, ::-1]


def run_until_done(group):
    while not (group.done | group.stuck).all():
        group.step()


@pytest.mark.parametrize("algorithm", ["LRTA*", "found-1", "min(c+h)+astar(6)+dijkstra+da+E", "RTAA*(600)"])
@pytest.mark.parametrize("rule", MOVE_RULES)
def test_each_member_moves_as_an_agent_does_under_any_changes(algorithm, rule):
    rng = np.random.default_rng(0)
    free = rng.random((67, 130)) > 0.3  # several blocks of tiles along each axis
    free[30, 5:] = False
    group, agents = blocks.AgentGroup(algorithm, free, moves=rule, seed=3), []
    for change in [0, *rng.integers(6, size=40)]:
        index = int(rng.integers(len(agents))) if agents else 0
        if change == 0 or not agents:
            starts, goals = sample_cells(free, 3, rng), sample_cells(free, 3, rng)
            assert group.add(starts, goals) == range(len(agents), len(agents) + 3)
            agents += [
                blocks.Agent(algorithm, free, *ends, moves=rule, seed=3) for ends in zip(starts, goals, strict=True)
            ]
        elif change == 1:
            group.remove(index)
            del agents[index]
        elif change in (2, 3):
            cells = np.argwhere(free)[:, ::-1]
            goal = rng.choice(cells[abs(cells - agents[index].goal).max(axis=1) <= (3 if change == 2 else 200)])
            group.set_goals(goal, index)
            agents[index].set_goal(goal)
        else:
            occupied = {agent.position for agent in agents} | {agent.goal for agent in agents}
            cells = list({tuple(cell) for cell in rng.integers((130, 67), size=(5, 2)).tolist()} - occupied)
            free[tuple(np.transpose(cells)[::-1])] = is_free = bool(change == 4)
            for updated in (group, *agents):
                updated.update(cells, is_free)
        for _ in range(40):
            assert group.step().tolist() == [list(agent.step()) for agent in agents]
        for name in ("cost", "moves", "done", "stuck"):
            assert getattr(group, name).tolist() == [getattr(agent, name) for agent in agents]
        assert group.goals.tolist() == [list(agent.goal) for agent in agents]


def test_memory_is_proportional_to_the_touched_cells_and_is_reused():
    group = blocks.AgentGroup("LRTA*", np.ones((1000, 1000), bool), [(0, 0)], (400, 0))
    arena = group._workspace.arena
    first_address = int(arena["next"])
    run_until_done(group)
    used_bytes = arena["next"] - first_address
    assert 0 < used_bytes < 100 * 400
    group.remove(0)
    group.add([(0, 640)], (400, 640))
    run_until_done(group)
    assert arena["next"] - first_address == used_bytes


def test_share_learning_helps_later_agents_with_the_same_goal_only():
    free = np.ones((30, 40), bool)
    free[3:27, 20] = free[3, 8:20] = free[26, 8:20] = False
    separate = blocks.AgentGroup("LRTA*", free, [(10, 15)] * 2, [(35, 15), (35, 1)])
    group = blocks.AgentGroup("LRTA*", free, [(10, 15)] * 2, [(35, 15), (35, 1)], share_learning=True)
    run_until_done(separate)
    run_until_done(group)
    assert group.cost.tolist() == separate.cost.tolist()
    group.add([(10, 15)], (35, 15))
    group.remove(0)  # the table outlives the agent that filled it
    run_until_done(group)
    assert group.cost[-1] < separate.cost[0] / 3
    group.update([(20, 15)], True)
    group.add([(10, 15)], (35, 15))
    run_until_done(group)
    assert group.cost[-1] == 25


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda group: group.add([(1, 1)], (0, 0)), r"start \(1, 1\) is blocked"),
        (lambda group: group.add([(0, 0), (0,)], (0, 0)), "two integers"),
        (lambda group: group.set_goals([(0, 0)] * 3), "each of the 2 agents, got 3"),
        (lambda group: group.set_goals((0, 9)), "outside the 4×3 grid"),
        (lambda group: group.remove([1, 1]), "distinct integers below 2"),
        (lambda group: group.remove(2), "distinct integers below 2"),
        (lambda group: group.update([(0, 2)], False), r"the agent is at \(0, 2\)"),
        (lambda group: blocks.AgentGroup("found-1", group.grid, share_learning=True), "one-step algorithm without E"),
        (lambda group: blocks.AgentGroup("LRTA*", blocks.Tiles(3)), "needs a grid"),
    ],
)
def test_invalid_call_raises_and_changes_nothing(call, message):
    free = np.ones((3, 4), bool)
    free[1, 1] = False
    group = blocks.AgentGroup("LRTA*", free, [(0, 0), (0, 2)], [(3, 0), (3, 2)])
    with pytest.raises(blocks.InputError, match=message):
        call(group)
    assert group.step().tolist() == [[1, 0], [1, 2]]
