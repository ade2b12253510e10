"""The expansion order of f-hat, which corrects h by its mean one-step error."""

import math

from blocks.agents.block_state.context import SearchContext
from blocks.configuration.block_state import BlockState
from blocks.configuration.registry import lookahead
from blocks.jit.decorators import inline

MAX_DISTANCE_ERROR = 1 - 1e-6


@inline
def get_distances(search: SearchContext, state: int) -> tuple[float, float]:
    """Return d, the estimated number of moves to the goal, and the number of those over which h is not learned."""
    entry = search.get_entry(state)
    if entry.d == 0:
        entry.d = entry.unlearned_d = search.estimate_moves(state)
    return entry.d, entry.unlearned_d


@inline
def find_best_successor(search: SearchContext, state: int, excluded: int, skips_stale: bool) -> tuple[int, float]:
    best, best_f, cursor = -1, math.inf, search.get_cursor(state)
    while cursor:
        cursor, successor, cost = search.get_successor(state, cursor)
        is_stale = skips_stale and search.get_entry(successor).is_stale
        f = math.inf if (successor == excluded) | is_stale else cost + search.get_h(successor)
        best, best_f = (successor, f) if f < best_f else (best, best_f)
    return best, best_f


def sample_errors(search: SearchContext, state: int) -> None:
    search.get_entry(state).is_stale = True
    best, f = find_best_successor(search, state, search.get_parent(state), False)
    if best >= 0:
        d_error = get_distances(search, best)[0] + 1 - get_distances(search, state)[0]
        search.run.h_error += max(0.0, f - search.get_h(state))
        search.run.d_error += min(max(0.0, d_error), MAX_DISTANCE_ERROR)
        search.run.sample_count += 1


def back_up_distances(search: SearchContext, state: int) -> None:
    entry, (best, _) = search.get_entry(state), find_best_successor(search, state, -1, True)
    entry.is_stale = False
    if best >= 0:
        d, entry.unlearned_d = get_distances(search, best)
        entry.d = d + 1


def update_correction(search: SearchContext, target: int) -> int:
    run, divisor = search.run, search.run.sample_count + 1
    run.correction = run.h_error / divisor / (1 - run.d_error / divisor)
    run.h_error, run.d_error, run.sample_count = 0.0, 0.0, 0
    return target


@lookahead(
    BlockState(
        per_state={"d": float, "unlearned_d": float, "is_stale": bool},
        per_run={"correction": float, "h_error": float, "d_error": float, "sample_count": int},
        keeps_entries=True,
        on_expansion=sample_errors,
        on_update=back_up_distances,
        on_episode_end=update_correction,
        requires={"learning": ("dijkstra",)},
    )
)
def corrected(search: SearchContext, state: int, g: float, h: float, depth: int) -> float:
    """Expand the state with the minimum g + h + the expected error of h first, as in f-hat."""
    return g + h + search.run.correction * get_distances(search, state)[1]
