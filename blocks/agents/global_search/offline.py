"""A* and weighted A*, which plan a whole path before they move."""

import math

from blocks.agents.global_search.search_tree import SearchTree, TreeRecord, get_search_tree, prepare_step
from blocks.agents.kind import AgentKind
from blocks.jit.decorators import inline
from blocks.primitives.job_records import NO_LIMIT
from blocks.primitives.record_types import Address
from blocks.primitives.state_spaces.protocol import StateSpace

_PATH = 0


@inline
def _is_path_blocked(tree: SearchTree, obstacles: int) -> bool:
    """Return whether `obstacles`, a result of `sense_neighbours`, changed an edge of the remaining path."""
    state_space, remaining_moves = tree.state_space, tree.find_path_index(_PATH, tree.get_current_node())
    for direction in range(8):
        if obstacles >> direction & 1:
            obstacle = state_space.get_adjacent_slot(state_space.get_current_slot(), direction)
            for side in range(8):
                slot = state_space.get_adjacent_slot(obstacle, side)
                index = -1 if tree.g[slot] == math.inf else tree.find_path_index(_PATH, tree.node_indices[slot])
                if 0 < index <= remaining_moves:
                    next_node = tree.get_path_node(_PATH, index - 1)
                    if tree.nodes[next_node].slot == obstacle or tree.find_move(slot, next_node) < 0:
                        return True
    return False


def _step_offline_agent(state_space: StateSpace[TreeRecord], stop: Address, w: float) -> None:
    """Plan a path to the goal, and follow it. This is not agent-centred, and has no bound on the time per move.

    until s is the goal:
        in unknown terrain, sense the neighbours of s; unsensed cells are assumed to be free
        if there is no path, or any of its remaining moves is illegal or costs more than planned:
            open = {s}, g(s) = 0
            until u is the goal, where u is the open state of least g + w * h0:
                close u, and for each successor t that is not closed, with g(u) + c < g(t):
                    g(t) = g(u) + c, parent(t) = u, and t is open
            path = the parent pointers from the goal, reversed
        make the next move of the path

    Ties go to the larger g, then to the state that was generated first.
    """
    tree = get_search_tree(state_space, 1.0, w)
    if not prepare_step(tree):
        return
    obstacles, path_lengths = state_space.sense_neighbours(), tree.agent.run.path_lengths
    if obstacles and _is_path_blocked(tree, obstacles):
        tree.restart_search()
    if not path_lengths[_PATH]:
        if not tree.expand_nodes(NO_LIMIT, stop):
            return
        tree.agent.outcome.episodes += 1
        tree.trace_path(_PATH, NO_LIMIT)
    tree.move_to_node(tree.get_path_node(_PATH, tree.find_path_index(_PATH, tree.get_current_node()) - 1))


OFFLINE_AGENT = AgentKind(
    _step_offline_agent, TreeRecord, learns=False, expands_states=True, is_agent_centred=False, is_real_time=False
)
