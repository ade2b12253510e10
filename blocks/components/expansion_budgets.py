"""Budgets: the number of expansions in an episode."""

from blocks.agents.block_state.context import SearchContext
from blocks.configuration.block_state import BlockState
from blocks.configuration.registry import budget


def count_move(search: SearchContext, previous_state: int) -> None:
    search.run.move_count += 1


def reset_move_count(search: SearchContext, target: int) -> int:
    search.run.move_count = 0
    return target


@budget(BlockState(per_run={"move_count": int}, on_move=count_move, on_episode_end=reset_move_count))
def dynamic(search: SearchContext, n: int) -> int:
    """Dynamic lookahead: n expansions for each move since the last episode, during which the agent could plan."""
    return n * max(1, search.run.move_count)
