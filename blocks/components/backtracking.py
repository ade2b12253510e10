"""Backtracking with a learning quota."""

from blocks.agents.block_state.context import SearchContext
from blocks.configuration.block_state import BlockState
from blocks.configuration.parameter import Parameter
from blocks.configuration.registry import backtracking


def record_h(search: SearchContext, state: int, quota: float) -> None:
    if search.get_parent(state) < 0:
        search.run.old_h = search.get_h(state)


def extend_path(search: SearchContext, previous_state: int, quota: float) -> None:
    if not search.run.is_returning:
        search.push_integer(search.get_id(previous_state))


@backtracking(
    BlockState(
        per_run={"old_h": float, "is_returning": bool},
        on_expansion=record_h,
        on_move=extend_path,
        needs_reversible_moves=True,
    ),
    quota=Parameter(0.0, low=0, high=1e12, doc="The total increase of h above which the agent backtracks."),
)
def backtrack(search: SearchContext, target: int, quota: float) -> int:
    """Undo the last move if h increased in the agent's state and the total increase exceeds `quota`, as in SLA*T."""
    state = search.get_expanded(0)
    search.run.is_returning = False
    if search.get_h(state) - search.run.old_h > 1e-4 and search.get_total_increase() > quota:
        cursor = search.get_cursor(state) if search.get_stack_size() else 0
        previous_id = search.pop_integer() if cursor else -1
        while cursor:
            cursor, successor, _ = search.get_successor(state, cursor)
            if search.get_id(successor) == previous_id:
                search.run.is_returning = True
                return successor
    return target
