"""The agents that look only at their neighbours."""

from blocks.domains.grid.moves import DX, DY
from blocks.export.rules.agent import Agent
from blocks.export.rules.candidates import Values, compute_backup, find_best_candidate
from blocks.export.rules.formulas import evaluate_move_formula, get_turn_cosine, update_progress
from blocks.export.rules.grid import (
    DEPARTED,
    compute_h0,
    get_legal_moves,
    get_move_cost,
    is_expendable,
)
from blocks.primitives.kernel_records import EPSILON


class CellMemory(Agent):
    """The methods that an `@agent` block calls."""

    def load(self, dx: int, dy: int) -> float:
        return self.h_values[self.cell + dy * self.stride + dx]

    def store(self, value: float) -> None:
        self.h_values[self.cell] = value


def plan_reactive_move(agent: Agent) -> int:
    legal = get_legal_moves(agent, agent.cell)
    return agent.agent(agent, legal, agent.x - agent.goal_x, agent.y - agent.goal_y, agent)


def plan_one_step_move(agent: Values) -> int:
    """Score the neighbours, increase the h of the agent's cell, and return the best direction, or -1."""
    cell = agent.cell
    legal, is_first_visit = get_legal_moves(agent, cell), not agent.flags[cell] & DEPARTED
    if agent.has_choice_formula or agent.has_value_formula:
        update_progress(agent, compute_h0(agent, agent.x, agent.y))
    mask, count = 0, 0
    for direction in range(8):  # branchless: the next direction overwrites an illegal one
        bit = legal >> direction & (
            int(agent.h_values[cell + agent.offsets[direction]] >= 0) if agent.expendable else 1
        )
        agent.candidates[count] = direction
        mask, count = mask | bit << direction, count + bit
    if count == 0:
        return -1
    for i in range(count):
        direction = agent.candidates[i]
        h0 = compute_h0(agent, agent.x + DX[direction], agent.y + DY[direction])
        c, h = get_move_cost(agent, cell, direction), agent.h_values[cell + agent.offsets[direction]]
        straight = get_turn_cosine(agent.last_direction, direction) if is_first_visit else 0.0
        score = agent.choice(c, h, h0, straight)
        if agent.has_choice_formula and is_first_visit:
            score = evaluate_move_formula(agent, False, cell, direction, c, score)
        agent.candidate_c[i], agent.candidate_h[i], agent.scores[i], agent.h_increases[i] = c, h, score, h - h0
    agent.candidate_count = count
    value, old_h = compute_backup(agent), agent.h_values[cell]
    agent.h_values[cell] = max(value, old_h)
    if agent.expendable and value - old_h > EPSILON and is_expendable(agent, mask):
        agent.h_values[cell] = -1.0
    return agent.candidates[find_best_candidate(agent)]
