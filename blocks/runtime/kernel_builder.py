"""Composes a kernel from an agent kind, a state space, the registered blocks and a domain.

A kernel contains every built-in block and dispatches among them at run time, which costs a few per cent and avoids
a compilation for each combination. Only another agent kind, domain class or plugin block needs a new kernel.
"""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numba

from blocks.agents.block_state.binding import bind_stateful_block, build_events
from blocks.agents.kind import do_nothing, find_registered_kind
from blocks.agents.selection import select_agent_kind
from blocks.configuration.algorithm import Algorithm
from blocks.configuration.registry import BLOCKS, Block
from blocks.domains.base import Domain
from blocks.domains.validation import is_user_domain
from blocks.errors import InputError
from blocks.jit.agent_lanes import GROUP_SIZE
from blocks.jit.decorators import inline, jit_kernel
from blocks.jit.intrinsics import as_pointer
from blocks.jit.masked_values import as_columns, as_lanes
from blocks.jit.numba_internals import COMPILE_ERRORS, JIT_DISABLED
from blocks.jit.simd import LANE_COUNT
from blocks.plugins.diagnostics import wrap_compile_error
from blocks.plugins.source_hash import hash_source
from blocks.primitives.candidate_scoring import choose_candidate
from blocks.primitives.formulas.hooks import BlockHooks, FormulaHooks, add_heuristic_formula, build_feature_reader
from blocks.primitives.kernel_functions import DomainData, Events, KernelFunctions
from blocks.primitives.kernel_records import BATCH
from blocks.primitives.record_types import Address
from blocks.primitives.state_spaces.selection import select_state_space
from blocks.runtime.agent_layout import AgentLayout
from blocks.runtime.block_dispatch import bind_block, build_dispatcher, build_group_dispatcher
from blocks.runtime.scheduler import BatchArrays, run_job_groups, run_jobs

type Kernel = Callable[[Address, DomainData], object]
_build_lock = threading.Lock()


@dataclass(frozen=True)
class KernelSpec:
    """Everything that distinguishes one kernel from another."""

    layout: AgentLayout
    agent_blocks: tuple[Block, ...]
    """The blocks of kind "agent" that the kernel contains."""
    plugins: tuple[Block, ...]
    domain_class: type[Domain]
    exceeds_simd_width: bool
    has_formulas: bool
    """The algorithm has a formula, or a block that takes features."""
    has_heuristic_formula: bool
    stateful_blocks: tuple[Block, ...] = ()
    is_grouped: bool = False
    """The kernel steps one agent in each SIMD lane."""
    omits_flags: bool = False
    """See `StateTable.flags`."""

    @classmethod
    def from_algorithm(cls, algorithm: Algorithm, domain: Domain) -> KernelSpec:
        """Return the kernel that steps one agent."""
        blocks = algorithm.blocks.values()
        agent_blocks = tuple(block for block in blocks if block.kind == "agent")
        plugins = tuple(block for block in blocks if not block.built_in)
        layout = AgentLayout(select_agent_kind(algorithm), select_state_space(domain))
        formula_flags = bool(algorithm.formulas or algorithm.features), "heuristic" in algorithm.formulas
        stateful_blocks = tuple(block for block in blocks if block.state)
        return cls(
            layout, agent_blocks, plugins, type(domain), domain.degree > LANE_COUNT, *formula_flags, stateful_blocks
        )

    def __str__(self) -> str:
        default_name = "lookahead" if self.layout.kind.step.__name__.count("lookahead") else "one-step"
        name = self.agent_blocks[0].name if self.agent_blocks else default_name
        blocks = dict.fromkeys(self.plugins + self.stateful_blocks)
        options = [block.name for block in blocks if block.kind != "agent"] + ["formulas"] * self.has_formulas
        return f"the {name} kernel for {self.domain_class.__name__}" + (
            f" with {', '.join(options)}" if options else ""
        )

    def adapt_to_batch(self, terrain: str, timing: bool, runs: int, has_moving_goal: bool = False) -> KernelSpec:
        """Return the kernel with the highest throughput for a batch of jobs."""
        if has_moving_goal:
            return self.add_moving_goal()
        if timing or JIT_DISABLED or self.layout.state_space.is_hashed or not self.layout.kind.runs_in_groups:
            return self
        # A plugin's heuristic may be 0 in any state, so a zero h would not identify the states not yet departed from.
        has_plugin_heuristic = any(block.kind == "heuristic" for block in self.plugins)
        return replace(self, is_grouped=True, omits_flags=terrain == "known" and runs == 1 and not has_plugin_heuristic)

    def add_moving_goal(self, *, is_tiled: bool = False) -> KernelSpec:
        """Return the kernel that steps one agent on a grid, whose goal may move."""
        if is_tiled and self.stateful_blocks:  # a `TiledWorkspace` resets only the tables that it tiles
            raise InputError(f"an AgentGroup cannot run {self.stateful_blocks[0].name}, which has variables; use Agent")
        return replace(self, layout=self.layout._replace(has_moving_goal=True, is_tiled=is_tiled))

    def list_blocks(self, block_kind: str) -> Sequence[Block]:
        """Return the kernel's blocks of `block_kind`. A plugin or a stateful block is compiled alone."""
        if block_kind == "agent":
            return self.agent_blocks
        selected = [block for block in self.plugins + self.stateful_blocks if block.kind == block_kind]
        return selected[:1] or [block for block in BLOCKS[block_kind].values() if block.built_in and not block.state]


def get_kernel(spec: KernelSpec, data: DomainData, task: Callable[..., object] | None = None) -> Kernel:
    """Return `task`, by default the scheduler, compiled as a function of a `BatchRecord`'s address and `data`."""
    task = task or (run_job_groups if spec.is_grouped else run_jobs)
    # Computed on each call, since `compute_code_hash` raises InputError if user code has changed since it was compiled.
    code_hashes = [block.compute_code_hash() for block in spec.plugins]
    if spec.layout.state_space.calls_domain_methods:
        code_hashes.append(spec.domain_class.compute_code_hash())
    with _build_lock:
        return _compile_kernel(spec, numba.typeof(data), task, tuple(code_hashes))


@cache
def _compile_kernel(
    spec: KernelSpec, data_type: numba.types.Type, task: Callable[..., object], code_hashes: tuple[str, ...]
) -> Kernel:
    layout, kind, domain = spec.layout, spec.layout.kind, spec.domain_class
    bound_blocks = {
        block_kind: [
            bind_stateful_block(block, layout.record) if block.state else bind_block(block)
            for block in spec.list_blocks(block_kind)
        ]
        for block_kind in KernelFunctions._fields
        if block_kind in BLOCKS
    }
    lop, choice, heuristic, lookahead, learning, agent = (
        build_dispatcher(functions) for functions in bound_blocks.values()
    )
    choose, has_formulas = _bind_choice(choice), spec.has_formulas
    hooks_class = FormulaHooks if has_formulas else BlockHooks
    read_choice_features, read_priority_features = (
        build_feature_reader(spec.list_blocks(block_kind)[0].features) for block_kind in ("choice", "lookahead")
    )
    if spec.has_heuristic_formula:
        heuristic = add_heuristic_formula(heuristic)
    if spec.is_grouped:
        lop = build_group_dispatcher(bound_blocks["lop"], 0.0)
        choose = build_group_dispatcher(list(map(_bind_choice, bound_blocks["choice"])), 0)
    domain_methods: list[Callable] = [do_nothing] * 3
    if layout.state_space.calls_domain_methods:
        domain_methods = [domain.successors, domain.heuristic, domain.is_goal]
    successors, h0, is_goal = domain_methods
    # Numba captures only plain closure variables as constants, so every attribute is bound to one.
    build_state_space, build_values = layout.state_space.build, as_columns if spec.exceeds_simd_width else as_lanes
    (step, start_run), reset = layout.build_hooks(), layout.build_reset_function()
    learns, keeps_tables, expands_states = kind.learns, kind.keeps_tables, kind.expands_states
    omits_flags, has_plugins, has_user_domain = spec.omits_flags, bool(spec.plugins), is_user_domain(domain)
    (
        get_expansion_limit, is_pruned, compute_priority, on_search_end, on_expansion, on_update, select_target,
        on_episode_end, on_move, reserve_stacks,
    ) = build_events(spec.stateful_blocks, layout.record)  # fmt: skip
    agent_dtype = layout.dtype
    settings_dtype, domain_dtype = agent_dtype["settings"], agent_dtype["domain"]

    def run_kernel(address: Address, data: DomainData) -> object:
        hooks = hooks_class(read_choice_features, read_priority_features)
        events = Events(
            get_expansion_limit, is_pruned, compute_priority, on_search_end, on_expansion, on_update, select_target,
            on_episode_end, on_move, reserve_stacks,
        )  # fmt: skip
        functions = KernelFunctions(
            lop, choice, heuristic, lookahead, learning, agent, choose, hooks, events, successors, h0, is_goal,
            build_values, start_run, learns, keeps_tables, expands_states, reset, omits_flags, has_formulas,
            has_plugins, has_user_domain,
        )  # fmt: skip
        batch = as_pointer(address, BATCH)[0]
        arrays = BatchArrays(
            as_pointer(batch.agents, agent_dtype),
            as_pointer(batch.settings, settings_dtype),
            as_pointer(batch.domains, domain_dtype),
        )
        return task(batch, arrays, build_state_space, step, functions, data)

    salt = repr([task.__name__, _describe_spec(spec), code_hashes])
    try:
        kernel = jit_kernel(run_kernel, salt=salt, allocates=False, unrolls=spec.is_grouped, description=str(spec))
        return kernel.compile((numba.int64, data_type))
    except COMPILE_ERRORS as error:
        if not spec.plugins:
            raise
        raise wrap_compile_error(
            error, [each for block in spec.plugins for each in (block.function, *block.hooks)]
        ) from None


def _bind_choice(choice: Callable[..., float]) -> Callable[..., int]:
    return inline(lambda state_space, candidates, _: choose_candidate(state_space, candidates, choice))


def _describe_spec(spec: KernelSpec) -> list[object]:
    """Return the part of the compile cache's key that covers the declarations compiled into the kernel."""
    layout, kind = spec.layout, spec.layout.kind
    is_plugin_kind = any(map(find_registered_kind, spec.plugins))
    return [
        hash_source(kind.start_run) if is_plugin_kind else kind.start_run.__name__,
        [kind.step.__name__, kind.learns, kind.keeps_tables, kind.expands_states],
        [layout.state_space.build.__name__, layout.dtype, layout.get_reset_tables()],
        [block.name for block_kind in BLOCKS for block in spec.list_blocks(block_kind)],
        [
            spec.exceeds_simd_width,
            spec.is_grouped and GROUP_SIZE,
            spec.omits_flags,
            spec.has_formulas,
            spec.has_heuristic_formula,
        ],
    ]
