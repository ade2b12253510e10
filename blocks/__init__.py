"""Real-time heuristic search agents, composed from blocks."""

from blocks import components, presets  # noqa: F401 (importing `components` registers the built-in blocks)
from blocks.agents.block_state.context import SearchContext
from blocks.configuration.algorithm import Algorithm, parse
from blocks.configuration.block_state import BlockState
from blocks.configuration.parameter import Parameter
from blocks.configuration.parameter_space import get_parameters, infer_implied_blocks
from blocks.configuration.registry import (
    BLOCKS,
    Block,
    agent,
    backtracking,
    budget,
    choice,
    heuristic,
    learning,
    lookahead,
    lop,
    pruning,
)
from blocks.domains.base import Domain, Instance, source
from blocks.domains.graph import Graph
from blocks.domains.grid.domain import Grid
from blocks.domains.racetrack import Racetrack
from blocks.domains.tiles import Tiles
from blocks.domains.traffic import Traffic
from blocks.errors import InputError
from blocks.export.source_file import export_algorithm
from blocks.jit.decorators import inline
from blocks.plugins.loader import load_plugin
from blocks.primitives.job_records import JOB, OUTCOME, TerminationReason
from blocks.primitives.kernel_records import MAX_STATES
from blocks.pseudocode import explain_algorithm
from blocks.runtime.api import Trace, compile_kernels, run_agents, trace_agent
from blocks.runtime.compatibility import check_compatibility
from blocks.runtime.interactive.agent import Agent
from blocks.runtime.interactive.group import AgentGroup

__all__ = [
    "BLOCKS",
    "JOB",
    "MAX_STATES",
    "OUTCOME",
    "Agent",
    "AgentGroup",
    "Algorithm",
    "Block",
    "BlockState",
    "Domain",
    "Graph",
    "Grid",
    "InputError",
    "Instance",
    "Parameter",
    "Racetrack",
    "SearchContext",
    "TerminationReason",
    "Tiles",
    "Trace",
    "Traffic",
    "agent",
    "backtracking",
    "budget",
    "check_compatibility",
    "choice",
    "compile_kernels",
    "explain_algorithm",
    "export_algorithm",
    "get_parameters",
    "heuristic",
    "infer_implied_blocks",
    "inline",
    "learning",
    "load_plugin",
    "lookahead",
    "lop",
    "parse",
    "presets",
    "pruning",
    "run_agents",
    "source",
    "trace_agent",
]
