"""Pruning: the states that a lookahead ignores."""

from blocks.agents.block_state.context import SearchContext
from blocks.configuration.block_state import BlockState
from blocks.configuration.registry import pruning
from blocks.jit.decorators import inline

_TOLERANCE = 1 + 1e-12  # so that rounding does not distinguish equal sums of costs


@inline
def relax_edge(search: SearchContext, source: int, target: int, cost: float) -> None:
    """Make `source` the parent of `target` if that lowers its cost. A `cost` field is offset by 1, and 0 is unknown."""
    parent, child = search.get_entry(source), search.get_entry(target)
    if parent.cost and not parent.is_pruned and (child.cost == 0 or (parent.cost + cost) * _TOLERANCE < child.cost):
        child.cost, child.parent_id, child.is_pruned = parent.cost + cost, search.get_id(source), False


def propagate_costs(search: SearchContext, state: int) -> None:
    """Lower the cost from the start of `state`, and then those of its neighbours."""
    if not search.run.has_started:
        search.run.has_started, search.get_entry(state).cost, search.get_entry(state).parent_id = True, 1.0, -1
    for is_outward in (False, True):
        cursor = search.get_cursor(state)
        while cursor:
            cursor, neighbour, cost = search.get_successor(state, cursor)
            source, target = (state, neighbour) if is_outward else (neighbour, state)
            relax_edge(search, source, target, cost)


def prune_leaves(search: SearchContext, target: int) -> int:
    """Prune the expanded states that are the parent of no unpruned state, until none is left."""
    has_pruned = True
    while has_pruned:
        has_pruned = False
        for index in range(search.count_expanded()):
            state = search.get_expanded(search.count_expanded() - 1 - index)
            entry, is_needed = search.get_entry(state), False
            cursor = 0 if entry.is_pruned else search.get_cursor(state)
            while cursor and not is_needed:
                cursor, neighbour, _ = search.get_successor(state, cursor)
                child = search.get_entry(neighbour)
                is_needed = child.parent_id == search.get_id(state) and not child.is_pruned
            if not (is_needed or entry.is_pruned):
                entry.is_pruned = has_pruned = True
    return target


@pruning(
    BlockState(
        per_state={"cost": float, "parent_id": int, "is_pruned": bool},
        per_run={"has_started": bool},
        on_expansion=propagate_costs,
        on_episode_end=prune_leaves,
        # Each of these would put the agent in a pruned state, or disconnect the unpruned states.
        requires={"commit": ("path",), "expendable": (False,), "backtracking": ("none",)},
        needs_reversible_moves=True,
        needs_known_terrain=True,
    )
)
def prune(search: SearchContext, state: int) -> bool:
    """Learn each state's cost from the start, and ignore the states that no cheapest path needs, as in f-LRTA*."""
    return search.get_entry(state).is_pruned
