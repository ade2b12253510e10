"""The open list: a binary heap of (key, tie) pairs. The low bits of a tie are its cell."""

from blocks.agents.lookahead.local_search_space import SLOT_MASK as CELL_MASK
from blocks.export.rules.agent import Agent, Long, get_bits, to_long


def is_less(key: Long, tie: Long, other_key: Long, other_tie: Long) -> bool:
    return key < other_key + (tie < other_tie)


def sift_up(agent: Agent, index: int, key: Long, tie: Long) -> None:
    while index > 0:
        parent = (index - 1) >> 1
        if not is_less(key, tie, agent.queue_keys[parent], agent.queue_ties[parent]):
            break
        agent.queue_keys[index], agent.queue_ties[index] = agent.queue_keys[parent], agent.queue_ties[parent]
        index = parent
    agent.queue_keys[index], agent.queue_ties[index] = key, tie


def push_cell(agent: Agent, cell: int, key: Long, order: Long) -> None:
    agent.queue_size += 1
    sift_up(agent, agent.queue_size - 1, key, order * (CELL_MASK + 1) + cell)


def pop_cell(agent: Agent) -> int:
    """Remove the minimum entry and return its cell, or -1 if the queue is empty."""
    if agent.queue_size == 0:
        return -1
    cell, size, hole = int(agent.queue_ties[0] & CELL_MASK), agent.queue_size - 1, 0
    agent.queue_size = size
    while 2 * hole + 1 < size:
        child = 2 * hole + 1
        key, tie = agent.queue_keys[child], agent.queue_ties[child]
        child += is_less(agent.queue_keys[child + 1], agent.queue_ties[child + 1], key, tie) & (child + 1 < size)
        agent.queue_keys[hole], agent.queue_ties[hole] = agent.queue_keys[child], agent.queue_ties[child]
        hole = child
    sift_up(agent, hole, agent.queue_keys[size], agent.queue_ties[size])
    return cell


def enqueue_cell(agent: Agent, cell: int, priority: float, order: int) -> None:
    """Push `cell`. Ties go by `order`; or, if they are random, to the larger g and then by nine random bits."""
    key = -get_bits(abs(priority)) if priority < 0 else get_bits(abs(priority))
    if agent.random_ties:
        agent.rng_state = agent.rng_state * 6364136223846793005 + 1442695040888963407
        rounded_key = (key + (to_long(1) << 19)) >> 20
        rounded_g = (get_bits(agent.g_values[cell]) + (to_long(1) << 36)) >> 37
        push_cell(agent, cell, rounded_key, ((1 << 25) - rounded_g) * 512 + int(agent.rng_state >> 55))
    else:
        push_cell(agent, cell, key, order)
