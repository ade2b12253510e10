"""Time-bounded A* (TBA*), with its weighted and greedy forms."""

from blocks.agents.global_search.search_tree import (
    ROOT,
    SearchTree,
    TreeRecord,
    TreeRunState,
    get_search_tree,
    prepare_step,
)
from blocks.agents.kind import AgentKind, Requirement
from blocks.jit.decorators import inline
from blocks.primitives.record_types import Address
from blocks.primitives.state_spaces.protocol import StateSpace


class TimeBoundedRunState(TreeRunState):
    followed_path: int  # 0 or 1; the other path is the pending traceback
    previous_node: int
    previous_expansions: int  # `outcome.expansions` after the last move
    follows_solution: bool  # the followed path ends at the goal, so no planning remains


class TimeBoundedRecord(TreeRecord):
    run: TimeBoundedRunState


@inline
def _complete_traceback(tree: SearchTree[TimeBoundedRecord], threshold: bool) -> None:
    """Follow the traced path, or discard it if `threshold` rejects it."""
    run = tree.agent.run
    followed, traced = run.followed_path, 1 - run.followed_path
    new_end = tree.get_path_node(traced, 0)
    run.follows_solution = new_end == run.best_node and tree.has_found_goal()
    is_rejected = False
    if threshold and run.path_lengths[followed] and not run.follows_solution:
        old_end = tree.get_path_node(followed, 0)
        is_shorter = abs(tree.g[tree.nodes[new_end].slot]) < abs(tree.g[tree.nodes[old_end].slot])
        is_rejected = is_shorter and old_end != tree.get_current_node()
    run.followed_path = followed if is_rejected else traced
    run.path_lengths[1 - run.followed_path] = 0


def _step_time_bounded_agent(
    state_space: StateSpace[TimeBoundedRecord],
    stop: Address,
    n: int,
    greedy: bool,
    w: float,
    trace: int,
    threshold: bool,
) -> None:
    """Run one best-first search from the start, and move along its tree meanwhile. This is not agent-centred.

    open = {start}, g(start) = 0
    until s is the goal:
        repeat n times, unless u is the goal, where u is the open state of least key:
            close u, and for each successor t that is not closed, with g(u) + c < g(t):
                g(t) = g(u) + c, parent(t) = u, and t is open
        if there is no traceback: start one at u
        extend the traceback by at most trace * n + 2 parent pointers
        if it has reached s or the start: it ends, and replaces path
        if s is on path and is not its last state: move to the next state of path
        else if s is not the start: move to parent(s)
        else: move to the previous state

    The key is g + w * h0, or h0 if greedy. Ties go to the larger g, then to the state that was generated first.
    With threshold, a traceback is discarded if its last state has a smaller g than that of path, unless it is the
    goal or s is the last state of path.
    """
    tree = get_search_tree(state_space, 0.0 if greedy else 1.0, w)
    run, outcome = tree.agent.run, tree.agent.outcome
    if not run.node_count:  # `outcome` is not reset when a goal moves
        run.previous_expansions = outcome.expansions
    if not prepare_step(tree):
        return
    if not run.follows_solution:
        if not tree.expand_nodes(run.previous_expansions + n, stop):
            return
        run.previous_expansions = outcome.expansions
        outcome.episodes += 1
        if tree.trace_path(1 - run.followed_path, trace * n + 2):
            _complete_traceback(tree, threshold)
    node = tree.get_current_node()
    index = tree.find_path_index(run.followed_path, node)
    if index > 0:
        target = tree.get_path_node(run.followed_path, index - 1)
    else:
        target = run.previous_node if node == ROOT else tree.nodes[node].parent
    run.previous_node = node
    tree.move_to_node(target)


TIME_BOUNDED_AGENT = AgentKind(
    _step_time_bounded_agent,
    TimeBoundedRecord,
    requirements=(Requirement("reversible", "reversible moves, to backtrack along its search tree"),),
    needs_known_terrain=True,
    learns=False,
    expands_states=True,
    is_agent_centred=False,
)
