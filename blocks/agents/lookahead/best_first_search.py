"""Bounded best-first search from the agent's state."""

import math

import numpy as np

from blocks.agents.lookahead.local_search_space import SLOT_BITS, SLOT_MASK, LocalSearchSpace
from blocks.agents.lookahead.records import LookaheadRecord
from blocks.jit.decorators import inline
from blocks.jit.intrinsics import bitcast_to_int, load_atomic_flag, mark_cold_path, read_clock_ns, select
from blocks.jit.simd import maximum
from blocks.jit.sorted_buffer import EMPTY
from blocks.primitives.formulas.hooks import SearchTree
from blocks.primitives.job_records import TerminationReason
from blocks.primitives.record_types import Address
from blocks.primitives.state_spaces.protocol import StateSpace
from blocks.primitives.state_table import EXPANDED, G_DECREASED, H_INCREASED, TOUCHED

_RANDOM_TIE_BITS = 9
_ROUNDED_BITS = 20  # of the 52 mantissa bits, so that mathematically equal sums of 1 and √2 tie
_ROUNDING_TOLERANCE = 1 + 1e-12
_CLOCK_CHECK_INTERVAL = 8  # expansions between clock reads


@inline
def enqueue_state(search: LocalSearchSpace, slot: int, priority: float, g: float, order: int) -> None:
    """Push `slot`. With `random_ties`, break ties by larger `g` and then randomly; otherwise by `order`."""
    agent = search.agent
    key = bitcast_to_int(priority)
    if search.state_space.functions.has_plugins or search.state_space.functions.has_formulas:
        if math.isnan(priority):
            agent.outcome.end, key = TerminationReason.NOT_A_NUMBER.value, 0
        key = -bitcast_to_int(abs(priority)) if priority < 0 else bitcast_to_int(abs(priority))
    if agent.settings.random_ties:
        key = (key + (1 << _ROUNDED_BITS - 1)) >> _ROUNDED_BITS
        agent.rng_state = agent.rng_state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        rounded_g = (bitcast_to_int(g) + (1 << 36)) >> 37  # 26 bits: the exponent and 15 more
        random_bits = int(np.int64(agent.rng_state >> np.uint64(64 - _RANDOM_TIE_BITS)))
        order = ((1 << 25) - rounded_g) << _RANDOM_TIE_BITS | random_bits
    search.queue.push(key, order << SLOT_BITS | slot)


@inline
def record_random_tie(search: LocalSearchSpace, tie: int) -> None:
    """Mark the episode as not idle if random tie-breaking may have selected the popped entry `tie`."""
    if search.agent.settings.random_ties and search.queue.may_tie_with(tie, SLOT_BITS + _RANDOM_TIE_BITS):
        search.agent.run.cycle.is_episode_active = True


@inline
def get_or_init_h(state_space: StateSpace[LookaheadRecord], slot: int) -> float:
    h = state_space.state_table.h[slot]
    if h == 0:
        h = state_space.state_table.h[slot] = maximum(state_space.compute_slot_h0(slot), 0.0)
        state_space.state_table.set_flags(slot, TOUCHED)
    return h


@inline
def expand_local_search_space(search: LocalSearchSpace, root: int, deadline: int, stop: Address) -> tuple[int, bool]:
    """Search from `root`. Return the next slot to expand, or -1, and whether an expanded state's g decreased."""
    state_space, agent, settings = search.state_space, search.agent, search.agent.settings
    flags, nodes = state_space.state_table.flags, search.nodes
    hooks, tree = state_space.functions.hooks, SearchTree(root, nodes, search.g)
    tolerance = _ROUNDING_TOLERANCE if settings.random_ties else 1.0
    events = state_space.functions.events
    limit = events.get_expansion_limit(state_space, settings.n)
    search.queue.clear()
    overflowed = get_or_init_h(state_space, root) == math.inf
    search.g[root], search.generated[0], nodes[root].depth = 0.0, root, 0
    agent.edge_count, agent.timed_out = 0, False
    slot, g, expanded_count, generated_count, has_improved_closed_node = root, 0.0, 0, 1, False
    while True:
        if not state_space.expand_slot(slot):
            agent.outcome.end = TerminationReason.NEEDS_RESIZE.value
            break
        flags[slot] = flags[slot] & ~H_INCREASED | EXPANDED
        search.expanded[expanded_count] = slot
        expanded_count += 1
        hooks.record_slot_expansion(state_space, slot)
        cursor = state_space.get_successor_cursor(slot, search.g, g * tolerance, tolerance)
        while cursor:
            cursor, child, cost, move = state_space.get_next_successor(slot, cursor)
            old_g = search.g[child]
            if not g * tolerance + tolerance * cost < old_g:
                continue
            node, is_new = nodes[child], old_g == math.inf
            search.g[child], node.parent, node.move = g + cost, slot, move
            if search.is_expanded(child):
                flags[child] |= G_DECREASED
                has_improved_closed_node = True
                continue
            order, depth = (
                select(is_new, generated_count, node.order),
                select(is_new, nodes[slot].depth + 1, node.depth),
            )
            node.order, node.depth, search.generated[generated_count] = order, depth, child
            generated_count += is_new
            h = get_or_init_h(state_space, child)
            if events.is_pruned(state_space, child, False):
                continue
            priority = hooks.compute_priority(state_space, tree, child, g + cost, h, depth)
            priority = events.compute_priority(state_space, child, g + cost, h, depth, priority)
            enqueue_state(search, child, priority, g + cost, order)

        tie = search.queue.pop()
        while tie != EMPTY and search.is_expanded(tie & SLOT_MASK):
            tie = search.queue.pop()
        if overflowed:
            mark_cold_path()
            record_random_tie(search, tie)
        slot = -1 if tie == EMPTY else tie & SLOT_MASK
        if slot < 0 or expanded_count == limit or state_space.is_goal(slot):
            break
        if deadline and expanded_count % _CLOCK_CHECK_INTERVAL == 0 and read_clock_ns() >= deadline:
            agent.timed_out = True
            break
        if expanded_count & 1023 == 0 and load_atomic_flag(stop):
            agent.outcome.end = TerminationReason.INTERRUPTED.value
            break
        g = search.g[slot]
    agent.expanded_count, agent.generated_count = expanded_count, generated_count
    return slot, has_improved_closed_node


@inline
def propagate_g_values(search: LocalSearchSpace) -> None:
    """Propagate decreased g values until each is the minimum over the paths through expanded states."""
    state_space, flags, changed = search.state_space, search.state_space.state_table.flags, True
    while changed:
        changed = False
        for i in range(search.agent.expanded_count):
            slot = search.expanded[i]
            if not flags[slot] & G_DECREASED:
                continue
            flags[slot] &= ~G_DECREASED
            g = search.g[slot]
            cursor = state_space.get_successor_cursor(slot, search.g, g, 1.0)
            while cursor:
                cursor, child, cost, move = state_space.get_next_successor(slot, cursor)
                if g + cost < search.g[child]:
                    search.g[child], search.nodes[child].parent, search.nodes[child].move = g + cost, slot, move
                    flags[child] |= G_DECREASED
                    changed |= search.is_expanded(child)
