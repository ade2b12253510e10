"""Extends the one-step and lookahead agent kinds with the tables and hooks of blocks."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Annotated

import numpy as np

from blocks.agents.kind import AgentKind, Requirement
from blocks.agents.lookahead.local_search_space import LocalSearchSpace, get_local_search_space
from blocks.agents.lookahead.records import LookaheadRecord, LookaheadRunState, LookaheadSettings
from blocks.agents.lookahead.step import LOOKAHEAD_AGENT
from blocks.agents.one_step import ONE_STEP_AGENT
from blocks.configuration.parameter import ParameterValues
from blocks.configuration.registry import BLOCKS, Block
from blocks.jit.decorators import inline
from blocks.primitives.job_records import TerminationReason
from blocks.primitives.kernel_records import BlockSettings
from blocks.primitives.record_types import Address, Buffer, Lifetime, PerStateTable, Struct, build_dtype
from blocks.primitives.state_spaces.protocol import StateSpace
from blocks.primitives.state_table import EXPANDED, TOUCHED

MAX_PUSHES_PER_MOVE = 16
_STACK = Buffer(np.int64, lambda sizes: sizes.edge_capacity, is_persistent=True)
_REVERSIBLE = Requirement("reversible", "moves that can be undone")
_step_one_step_agent = ONE_STEP_AGENT.step


class _StackHeader(Struct):
    size: int
    limit: int  # of `size`, during the current step


class StatefulSettings(LookaheadSettings):
    budget: BlockSettings
    pruning: BlockSettings
    backtracking: BlockSettings


class StatefulRecord(LookaheadRecord):
    """`add_block_state` adds the fields `KIND_entries`, `KIND_stack`, `run.KIND_variables` and `run.KIND_header`."""

    settings: StatefulSettings
    pruned_count: int  # the pruned states follow the first `generated_count` entries of `generated`


def _declare_record(base: type, fields: Mapping[str, object]) -> type:
    return type(base.__name__, (base,), {"__annotations__": dict(fields) or {"_padding": bool}})


@cache
def add_block_state(kind: AgentKind, blocks: tuple[Block, ...]) -> AgentKind:
    """Return the variant of `kind`, the one-step or the lookahead agent, that runs the stateful `blocks`."""
    fields: dict[str, object] = {}
    run_fields: dict[str, object] = {}
    states = {block.kind: block.state for block in blocks if block.state}
    for name, state in states.items():
        lifetime = Lifetime.JOB if state.keeps_entries else Lifetime.RUN
        table = PerStateTable(build_dtype(_declare_record(Struct, state.per_state)), lifetime=lifetime)
        fields |= {f"{name}_entries": Annotated[Address, table], f"{name}_stack": Annotated[Address, _STACK]}
        run_fields |= {f"{name}_variables": _declare_record(Struct, state.per_run), f"{name}_header": _StackHeader}
    has_lookahead = kind is LOOKAHEAD_AGENT

    def derive_settings(values: ParameterValues) -> dict[str, float]:
        settings = dict(kind.derive_settings(values))
        if has_lookahead and BLOCKS["lookahead"][values["lookahead"]].state:
            settings["follows_priority"] = settings["uses_default_choice"] and not values["choice_formula"]
        return settings

    return replace(
        kind,
        step=_build_step(kind.step if has_lookahead else _step_with_search_tree, has_lookahead),
        record=_declare_record(StatefulRecord, fields | {"run": _declare_record(LookaheadRunState, run_fields)}),
        requirements=(_REVERSIBLE,) * any(state.needs_reversible_moves for state in states.values()),
        needs_known_terrain=any(state.needs_known_terrain for state in states.values()),
        derive_settings=derive_settings,
        expands_states=True,
        runs_in_groups=False,
    )


@cache
def _build_step(base_step: Callable[..., None], has_lookahead: bool) -> Callable[..., None]:
    @inline
    def step_stateful_agent(state_space: StateSpace[StatefulRecord], stop: Address) -> None:
        agent, events = state_space.agent, state_space.functions.events
        if not state_space.check_capacity():
            return
        if events.reserve_stacks(state_space, 0) > agent.edge_capacity:
            agent.outcome.end = TerminationReason.NEEDS_RESIZE.value
            return
        origin, moves = state_space.get_current_slot(), agent.outcome.moves
        state_space.state_table.set_flags(origin, TOUCHED)
        agent.skips_cycles = False  # a repeated state proves no loop, since the blocks' variables may differ
        base_step(state_space, stop)
        agent.run.cycle.is_proven = False
        if agent.outcome.moves > moves:
            events.on_move(state_space, origin, 0)

    step_stateful_agent.__name__ += "_with_lookahead" * has_lookahead  # the name is part of the compile cache's key
    return step_stateful_agent


@inline
def _step_with_search_tree(state_space: StateSpace[StatefulRecord], stop: Address) -> None:
    """Step the one-step agent, and show its episode to the hooks as a lookahead of one expansion."""
    agent, events, search = state_space.agent, state_space.functions.events, get_local_search_space(state_space)
    state, root, cost, moves = agent.state, state_space.get_current_slot(), agent.outcome.cost, agent.outcome.moves
    state_space.sense_neighbours()
    if not _expand_root(search, root):
        agent.outcome.end = TerminationReason.NEEDS_RESIZE.value
        return
    if not state_space.check_capacity():  # before any hook runs, since the step is repeated after a resize
        search.reset_episode()
        return
    events.on_expansion(state_space, root, 0)
    _step_one_step_agent(state_space, stop)
    if agent.outcome.moves > moves:  # undo the move, since a hook may select another
        target = state_space.get_current_slot()
        state_space.set_state(state)
        agent.outcome.cost, agent.outcome.moves = cost, moves
        events.on_update(state_space, root, 0)
        state_space.apply_path_move(search.nodes[events.on_episode_end(state_space, target)].move)
    search.reset_episode()


@inline
def _expand_root(search: LocalSearchSpace, root: int) -> bool:
    state_space, agent = search.state_space, search.agent
    agent.edge_count = 0
    if not state_space.expand_slot(root):
        return False
    state_space.state_table.flags[root] |= EXPANDED
    search.g[root], search.expanded[0], search.generated[0] = 0.0, root, root
    agent.expanded_count = agent.generated_count = 1
    cursor = state_space.get_successor_cursor(root, search.g, 0.0, 1.0)
    while cursor:
        cursor, child, cost, move = state_space.get_next_successor(root, cursor)
        if cost < search.g[child]:
            search.generated[agent.generated_count] = child
            agent.generated_count += search.g[child] == math.inf
            search.g[child], search.nodes[child].parent, search.nodes[child].move = cost, root, move
            state_space.state_table.set_flags(child, TOUCHED)
    return True
