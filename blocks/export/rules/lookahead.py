"""The agent that searches, learns, and follows the path to its target."""

from blocks.export.rules.agent import Agent
from blocks.export.rules.candidates import find_best_candidate
from blocks.export.rules.episode import list_frontier
from blocks.export.rules.formulas import EXPANDED, G_DECREASED, GENERATED, evaluate_move_formula, update_progress
from blocks.export.rules.grid import (
    DEPARTED,
    H_INCREASED,
    compute_cell_h0,
    get_active_moves,
    get_h,
    get_legal_moves,
    get_move_cost,
    is_expendable,
)
from blocks.export.rules.priority_queue import enqueue_cell, pop_cell


def generate_cell(agent: Agent, cell: int, depth: int) -> None:
    agent.search_flags[cell], agent.h_values[cell] = GENERATED, get_h(agent, cell)
    agent.orders[cell], agent.depths[cell] = agent.generated_count, depth
    agent.generated[agent.generated_count] = cell
    agent.generated_count += 1


def expand_cell(agent: Agent, cell: int) -> bool:
    """Enqueue the neighbours of `cell`. Return whether the g of an expanded neighbour decreased."""
    agent.search_flags[cell] |= EXPANDED
    agent.flags[cell] &= ~H_INCREASED
    agent.expanded[agent.expanded_count] = cell
    agent.expanded_count += 1
    if agent.has_choice_formula or agent.has_priority_formula or agent.has_value_formula:
        update_progress(agent, compute_cell_h0(agent, cell))
    mask, g, has_decreased_g = get_active_moves(agent, cell), agent.g_values[cell], False
    tolerance = 1.000000000001 if agent.random_ties else 1.0
    for direction in range(8):
        if not mask >> direction & 1:
            continue
        child, c = cell + agent.offsets[direction], get_move_cost(agent, cell, direction)
        if not agent.search_flags[child]:
            generate_cell(agent, child, agent.depths[cell] + 1)
        elif g * tolerance + tolerance * c >= agent.g_values[child]:
            continue
        agent.g_values[child], agent.last_moves[child] = g + c, direction
        if agent.search_flags[child] & EXPANDED:
            agent.search_flags[child] |= G_DECREASED
            has_decreased_g = True
            continue
        priority = agent.lookahead(g + c, agent.h_values[child], agent.depths[child])
        if agent.has_priority_formula and not agent.flags[agent.cell] & DEPARTED:
            priority = evaluate_move_formula(agent, True, cell, direction, g + c, priority)
        enqueue_cell(agent, child, priority, agent.orders[child])
    return has_decreased_g


def propagate_g_values(agent: Agent) -> None:
    """Propagate decreased g values until each is the minimum over the paths through expanded cells."""
    has_changed = True
    while has_changed:
        has_changed = False
        for i in range(agent.expanded_count):
            cell = agent.expanded[i]
            if not agent.search_flags[cell] & G_DECREASED:
                continue
            agent.search_flags[cell] &= ~G_DECREASED
            mask = get_active_moves(agent, cell)
            for direction in range(8):
                if mask >> direction & 1:
                    child = cell + agent.offsets[direction]
                    g = agent.g_values[cell] + get_move_cost(agent, cell, direction)
                    if g < agent.g_values[child]:
                        agent.g_values[child], agent.last_moves[child] = g, direction
                        agent.search_flags[child] |= G_DECREASED
                        has_changed = has_changed or bool(agent.search_flags[child] & EXPANDED)


def choose_target(agent: Agent) -> int:
    """Return the frontier cell with the minimum score. The queue breaks ties."""
    list_frontier(agent)
    for i in range(agent.candidate_count):
        cell, g, h = agent.candidates[i], agent.candidate_c[i], agent.candidate_h[i]
        h0, direction = compute_cell_h0(agent, cell), agent.last_moves[cell]
        score = agent.choice(g, h, h0, 0.0)
        if agent.has_choice_formula and not agent.flags[agent.cell] & DEPARTED:
            score = evaluate_move_formula(agent, False, cell - agent.offsets[direction], direction, g, score)
        agent.scores[i], agent.h_increases[i] = score, h - h0
    min_score = agent.scores[find_best_candidate(agent)]
    agent.queue_size = 0
    for i in range(agent.candidate_count):
        if (not (agent.da or agent.a) or agent.is_preferred[i]) and agent.scores[i] <= min_score + 1e-9 * abs(
            min_score
        ):
            enqueue_cell(agent, agent.candidates[i], agent.scores[i], i)
    return pop_cell(agent)


def plan_episode(agent: Agent) -> None:
    """Search from the agent's cell, store the path to the target in reverse order, and learn."""
    for i in range(agent.generated_count):
        agent.search_flags[agent.generated[i]] = 0
    agent.queue_size = agent.expanded_count = agent.generated_count = agent.path_length = 0
    agent.episode_count += 1
    target, has_decreased_g = agent.cell, False
    generate_cell(agent, target, 0)
    agent.g_values[target] = 0.0
    while target != agent.goal and agent.expanded_count < agent.n:
        has_decreased_g |= expand_cell(agent, target)
        while agent.search_flags[target] & EXPANDED:
            target = pop_cell(agent)
            if target < 0:
                return
    if has_decreased_g:
        propagate_g_values(agent)
    agent.backup_target = -1 if has_decreased_g else target
    if not (
        (agent.target_is_queue_minimum and not has_decreased_g)
        or (agent.follows_priority_formula and not agent.flags[agent.cell] & DEPARTED)
    ):
        target = choose_target(agent)
    while target != agent.cell:
        if agent.commit_one:
            agent.path_length = 0
        agent.path[agent.path_length] = agent.last_moves[target]
        agent.path_length += 1
        target -= agent.offsets[agent.last_moves[target]]
    agent.learning(agent)


def is_path_valid(agent: Agent) -> bool:
    """Return whether the path has another move, which is no worse than the episode assumed."""
    if agent.path_length == 0:
        return False
    direction = agent.path[agent.path_length - 1]
    if (
        agent.is_weighted
        and agent.is_terrain_unknown
        and agent.sensed_episodes[agent.cell + agent.offsets[direction]] == agent.episode_count
    ):
        return False
    return not agent.is_terrain_unknown or bool(get_legal_moves(agent, agent.cell) >> direction & 1)


def plan_lookahead_move(agent: Agent) -> int:
    """Return the next direction on the path, or -1. Plan an episode if the path has ended."""
    if not is_path_valid(agent):
        plan_episode(agent)
    if agent.path_length == 0:
        return -1
    if (
        agent.expendable
        and agent.flags[agent.cell] & H_INCREASED
        and is_expendable(agent, get_active_moves(agent, agent.cell))
    ):
        agent.h_values[agent.cell] = -1.0
    agent.path_length -= 1
    return agent.path[agent.path_length]
