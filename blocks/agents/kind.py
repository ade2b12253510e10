"""The declaration of an agent kind, and the registry of the kinds that have a name in the notation."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from blocks.configuration import registry
from blocks.configuration.parameter import Parameter, ParameterValues
from blocks.jit.decorators import inline
from blocks.primitives.kernel_records import AgentRecord
from blocks.primitives.record_types import Address, PerStateTable, build_dtype, get_tables
from blocks.primitives.state_spaces.protocol import StateSpace


class Requirement(NamedTuple):
    """A capability that a domain must have."""

    capability: str
    """The name of a boolean attribute of `Domain`."""
    description: str
    """Completes "ALGORITHM needs ..." in the error message."""


@inline
def do_nothing(*unused: object) -> None:
    pass


@dataclass(frozen=True, eq=False)
class AgentKind:
    """All that the runtime knows about a kind of agent. The hooks that kernels call are `inline` functions."""

    step: Callable[..., None]
    """`step(state_space, stop)` makes at most one move, and counts its expansions and episodes in `agent.outcome`.

    `stop` is the address of the interrupt flag. A step that ends with NEEDS_RESIZE is repeated with larger tables.
    """
    record: type[AgentRecord] = AgentRecord
    """Declares the kind's tables and buffers, and may narrow `run` and `settings` to subclasses with more fields."""
    _: KW_ONLY
    requirements: tuple[Requirement, ...] = ()
    needs_known_terrain: bool = False
    is_agent_centred: bool = True
    """It expands only states near the agent."""
    is_real_time: bool = True
    """Its planning per move is bounded, and so can overlap with the moves that it has committed to."""
    start_run: Callable[..., None] = do_nothing
    """`start_run(state_space)` is called at the start state, after the tables and `agent.run` have been reset."""
    derive_settings: Callable[[ParameterValues], Mapping[str, float]] = lambda values: {}
    """Returns the fields of `settings` that are computed from the algorithm's parameters."""
    learns: bool = True
    """The table `h` holds heuristic values, negated for removed states. Otherwise its content is arbitrary."""
    keeps_tables: bool = True
    """If false, tables with `Lifetime.JOB` are also reset before every run."""
    expands_states: bool = False
    """The step calls `StateSpace.expand_slot`, so the state space must allocate its edge tables."""
    runs_in_groups: bool = False
    """On a grid the step also compiles with one agent in each SIMD lane (see `blocks.jit.agent_lanes`).

    It must set h in exactly the states that it departs from, so that h can replace the DEPARTED flag.
    """


_registered_kinds: WeakKeyDictionary[registry.Block, AgentKind] = WeakKeyDictionary()


def register_agent_kind(name: str, kind: AgentKind, /, **parameters: Parameter) -> None:
    """Make `kind` available in the notation, and as a value of the parameter `agent`.

    Args:
        name: The name in the notation, as in `name` or `name(weight=2)`.
        kind: The declaration. The docstring of its `step` documents the algorithm.
        **parameters: The kind's parameters, which `step` takes as its last arguments, in this order.

    Raises:
        InputError: `name` is invalid or built in, or `parameters` do not match the arguments of `step`.
    """
    registry.agent(name=name, **parameters)(kind.step)
    hooks = tuple(hook for hook in (kind.start_run, kind.derive_settings) if not hook.__module__.startswith("blocks."))
    block = replace(registry.BLOCKS["agent"][name], hooks=hooks, layout=_describe_layout(kind))
    registry.BLOCKS["agent"][name] = block
    _registered_kinds[block] = replace(kind, step=_call_registered_step)


def _describe_layout(kind: AgentKind) -> str:
    """Describe the fields and tables that `kind` adds to `AgentRecord`, whose own fields vary between releases."""
    record: type = kind.record
    base, dtype = build_dtype(AgentRecord), build_dtype(record)
    fields = [
        (name, declared[name].str if declared[name].names is None else declared[name].descr)
        for declared, inherited in ((dtype, base), (dtype["run"], base["run"]), (dtype["settings"], base["settings"]))
        for name in declared.names or ()
        if name not in (inherited.names or ())
    ]
    tables = [
        (name, np.dtype(table.dtype).descr, table.is_persistent)
        + ((table.initial, table.lifetime.name) if isinstance(table, PerStateTable) else ())
        for name, table in get_tables(kind.record).items()
        if name not in get_tables(AgentRecord)
    ]
    return repr([fields, tables, kind.learns, kind.keeps_tables])


def find_registered_kind(block: registry.Block) -> AgentKind | None:
    """Return the kind that `register_agent_kind` registered as `block`, or None for any other block."""
    return _registered_kinds.get(block)


@inline
def _call_registered_step(state_space: StateSpace[AgentRecord], stop: Address) -> None:
    state_space.functions.agent(state_space, stop, state_space.agent.settings.agent)
