"""Binds the functions and hooks of stateful blocks to the fields of one agent record."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from blocks.agents.block_state.context import SearchContext, is_generated
from blocks.agents.block_state.kinds import MAX_PUSHES_PER_MOVE, StatefulRecord
from blocks.agents.lookahead.local_search_space import LocalSearchSpace
from blocks.configuration.registry import Block
from blocks.jit.decorators import inline
from blocks.jit.intrinsics import as_pointer, build_tuple_reader, get_record_address, return_last
from blocks.primitives.kernel_functions import Events
from blocks.primitives.record_types import PerStateTable, build_dtype, get_tables
from blocks.primitives.state_spaces.protocol import StateSpace

type Function = Callable
type Space = StateSpace[StatefulRecord]


def _bind_context(block: Block, function: Function, record: type) -> Function:
    """Return `call(state_space, *arguments)`, which adds the context and the parameters of `block`."""
    table = get_tables(record)[f"{block.kind}_entries"]
    assert isinstance(table, PerStateTable)
    kind, dtype, call_function = block.kind, np.dtype(table.dtype), inline(function)
    entries, stack, variables, header = (f"{kind}_{name}" for name in ("entries", "stack", "variables", "header"))
    read_parameters = build_tuple_reader("parameters", block.parameter_types)

    @inline
    def call(state_space, arguments):  # type: ignore[no-untyped-def]  # indexes records by name
        agent = state_space.agent
        context = SearchContext(
            state_space,
            agent.run[variables],
            as_pointer(agent[entries], dtype),
            as_pointer(agent[stack], np.int64),
            agent.run[header],
        )
        return call_function(*((context,) + arguments + read_parameters(agent.settings[kind])))  # noqa: RUF005

    return call


def bind_stateful_block(block: Block, record: type) -> Function:
    """Like `bind_block`. A lop, a choice and a heuristic have no state handle, and take only the per-run variables."""
    if block.kind == "learning":
        call = _bind_context(block, block.function, record)
        return inline(lambda episode, settings: call(episode.search.state_space, (episode,)))
    if block.kind not in ("lop", "choice", "heuristic"):
        return inline(lambda *unused: 0.0)  # `build_events` calls the block
    dtype, variables = build_dtype(record), f"{block.kind}_variables"
    offset = dtype.fields["settings"][1] + dtype["settings"].fields[block.kind][1]  # type: ignore[index]
    call_block, read_parameters = inline(block.function), build_tuple_reader("parameters", block.parameter_types)

    @inline
    def call_with_variables(*arguments):  # type: ignore[no-untyped-def]
        run = as_pointer(get_record_address(arguments[-1]) - offset, dtype)[0].run[variables]
        return call_block(*((run,) + arguments[:-1] + read_parameters(arguments[-1])))  # noqa: RUF005

    return call_with_variables


def build_events(blocks: Sequence[Block], record: type) -> Events:
    """Return the functions through which an agent calls the stateful `blocks`, in this order."""
    events = Events()
    for block in blocks:
        assert block.state
        events = events._replace(reserve_stacks=_append_reservation(events.reserve_stacks, f"{block.kind}_header"))
        for name, hook in block.state.hooks.items():
            append = _append_target_hook if name == "on_episode_end" else _append_hook
            events = events._replace(**{name: append(getattr(events, name), _bind_context(block, hook, record))})
        if block.kind in ("lookahead", "budget", "pruning", "backtracking"):
            events = _add_block_function(events, block.kind, _bind_context(block, block.function, record))
    if not blocks:
        return events
    return events._replace(on_search_end=_build_search_end(events), select_target=_build_target_selection(events))


def _add_block_function(events: Events, kind: str, call: Function) -> Events:
    match kind:
        case "lookahead":
            return events._replace(
                compute_priority=inline(lambda space, slot, g, h, depth, _: float(call(space, (slot, g, h, depth))))
            )
        case "budget":
            return events._replace(get_expansion_limit=inline(lambda space, n: max(1, int(call(space, (n,))))))
        case "pruning":
            return events._replace(is_pruned=inline(lambda space, slot, _: bool(call(space, (slot,)))))
    return events._replace(on_episode_end=_append_target_hook(events.on_episode_end, call))


def _append_reservation(reserve_others: Function, header: str) -> Function:
    @inline
    def reserve_stacks(state_space: Space, capacity: int) -> int:
        stack_header = state_space.agent.run[header]  # type: ignore[index]
        stack_header.limit = stack_header.size + MAX_PUSHES_PER_MOVE
        return max(stack_header.limit, reserve_others(state_space, capacity))

    return reserve_stacks


def _append_hook(call_others: Function, call: Function) -> Function:
    @inline
    def call_hooks(state_space: Space, slot: int, unused: int) -> None:
        call_others(state_space, slot, unused)
        call(state_space, (slot,))

    return call_hooks


def _append_target_hook(call_others: Function, call: Function) -> Function:
    @inline
    def call_hooks(state_space: Space, target: int) -> int:
        target, agent = call(state_space, (call_others(state_space, target),)), state_space.agent
        if state_space.functions.has_plugins and not (
            0 <= target < agent.slot_count
            and is_generated(agent, target)
            and state_space.state_table.h[target] >= 0
            and target != as_pointer(agent.expanded, np.int32)[0]
        ):
            raise IndexError("a target must be a state that this episode generated, other than the agent's state")
        return target

    return call_hooks


def _build_search_end(events: Events) -> Function:
    is_pruned, on_expansion = events.is_pruned, events.on_expansion
    has_pruning = is_pruned is not return_last

    @inline
    def end_search(search: LocalSearchSpace, unused: int) -> None:
        """Move the pruned states out of the frontier, and call the expansion hooks."""
        agent: StatefulRecord = search.agent  # type: ignore[assignment]
        unpruned_count = 0 if has_pruning else agent.generated_count
        for index in range(unpruned_count, agent.generated_count):
            slot = search.generated[index]
            if search.is_expanded(slot) or not is_pruned(search.state_space, slot, False):
                search.generated[index], search.generated[unpruned_count] = search.generated[unpruned_count], slot
                unpruned_count += 1
            else:
                search.g[slot] = math.nan  # fails every comparison, so a sweep neither reads nor updates the state
        agent.pruned_count, agent.generated_count = agent.generated_count - unpruned_count, unpruned_count
        for index in range(agent.expanded_count):
            on_expansion(search.state_space, search.expanded[index], 0)

    return end_search


def _build_target_selection(events: Events) -> Function:
    on_episode_end = events.on_episode_end

    @inline
    def select_target(state_space: Space, target: int) -> int:
        state_space.agent.generated_count += state_space.agent.pruned_count
        return on_episode_end(state_space, target)

    return select_target
