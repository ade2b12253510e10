"""The rules that read a list of candidates: depression avoidance and the backup."""

import math

from blocks.export.rules.agent import Agent
from blocks.primitives.formulas.hooks import MAX_VALUE_EXCESS
from blocks.primitives.kernel_records import EPSILON


class Values(Agent):
    """The methods that a learning operator calls. The values are `beam`."""

    def size(self) -> int:
        return self.beam_size

    def least(self) -> float:
        result = self.beam[0]
        for i in range(1, self.beam_size):
            result = min(self.beam[i], result)
        return result

    def greatest(self) -> float:
        result = self.beam[0]
        for i in range(1, self.beam_size):
            result = max(self.beam[i], result)
        return result

    def total(self) -> float:
        result = 0.0
        for i in range(self.beam_size):
            result += self.beam[i]
        return result

    def kth(self, k: int) -> float:
        for i in range(self.beam_size):
            self.scratch[i] = self.beam[i]
        return select_by_rank(self, self.beam_size, k if k < self.beam_size else self.beam_size - 1)


def select_by_rank(agent: Agent, count: int, rank: int) -> float:
    """Return the value with `rank` in ascending order, among the first `count` of `scratch`."""
    if not agent.has_lookahead:  # for eight values, a branchless insertion sort is the faster
        for i in range(1, count):
            value = agent.scratch[i]
            for j in range(i):
                smaller = min(agent.scratch[j], value)
                value = max(agent.scratch[j], value)
                agent.scratch[j] = smaller
            agent.scratch[i] = value
        return agent.scratch[rank]
    low, high = 0, count - 1
    while low < high:
        pivot, left, right = agent.scratch[rank], low, high
        while left <= right:
            while agent.scratch[left] < pivot:
                left += 1
            while pivot < agent.scratch[right]:
                right -= 1
            if left <= right:
                value = agent.scratch[left]
                agent.scratch[left] = agent.scratch[right]
                agent.scratch[right] = value
                left, right = left + 1, right - 1
        low, high = left if right < rank else low, right if rank < left else high
    return agent.scratch[rank]


def add_candidate(agent: Agent, candidate: int, c: float, h: float) -> None:
    i = agent.candidate_count
    agent.candidates[i], agent.candidate_c[i], agent.candidate_h[i] = candidate, c, h
    agent.candidate_count = i + 1


def mark_preferred_candidates(agent: Agent) -> None:
    """Avoid depressions: prefer the candidates whose h has increased least (da), or has not increased (a)."""
    min_increase = math.inf
    for i in range(agent.candidate_count):
        min_increase = min(agent.h_increases[i], min_increase)
    for i in range(agent.candidate_count):
        if agent.da:
            agent.is_preferred[i] = agent.h_increases[i] - min_increase < EPSILON or min_increase == math.inf
        else:
            agent.is_preferred[i] = agent.h_increases[i] <= EPSILON or min_increase > EPSILON


def find_best_candidate(agent: Agent) -> int:
    """Return the index of the first candidate with the minimum score."""
    if agent.da or agent.a:
        mark_preferred_candidates(agent)
    best = 0
    while (agent.da or agent.a) and not agent.is_preferred[best]:
        best += 1
    min_score = agent.scores[best]
    for i in range(best + 1, agent.candidate_count):
        score = agent.scores[i] if not (agent.da or agent.a) or agent.is_preferred[i] else math.inf
        best = i if score < min_score else best
        min_score = min(score, min_score)
    return best


def select_beam(agent: Agent) -> None:
    """Set `beam` to the values to learn from. A narrow beam has the first candidates in a stable sort by c + h."""
    count = agent.candidate_count
    if agent.b == 1:
        for i in range(count):
            agent.beam[i] = agent.wc * agent.candidate_c[i] + agent.candidate_h[i]
        agent.beam_size = count
        return
    for i in range(count):
        agent.scratch[i] = agent.candidate_c[i] + agent.candidate_h[i]
    width = int(max(math.ceil(count * agent.b), 1.0))
    threshold, tie_count, size = select_by_rank(agent, count, width - 1), width, 0
    for i in range(count):
        tie_count -= agent.candidate_c[i] + agent.candidate_h[i] < threshold
    for i in range(count):
        f = agent.candidate_c[i] + agent.candidate_h[i]
        agent.beam[size] = agent.wc * agent.candidate_c[i] + agent.candidate_h[i]
        size += (f < threshold) | ((f == threshold) & (tie_count > 0))
        tie_count -= f == threshold
    agent.beam_size = size


def compute_backup(values: Values) -> float:
    """Return the value to learn from the candidates."""
    select_beam(values)
    base = values.w * values.lop(values)
    if values.has_value_formula:
        beam_min, beam_max, beam_size = values.least(), values.greatest(), float(values.size())  # noqa: F841
        beam_mean = values.total() / beam_size  # noqa: F841
        h0_min, excess, peak, stall = values.h0_min, values.excess, values.peak, values.age - 1  # noqa: F841
        return min(max(values.value_formula, beam_min), beam_min + MAX_VALUE_EXCESS)
    return base
