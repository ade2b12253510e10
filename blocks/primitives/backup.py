"""The backup rule `w·lop_b(wc·c + h)`."""

import numpy as np

from blocks.jit.agent_lanes import call_vectorised
from blocks.jit.decorators import inline
from blocks.jit.intrinsics import is_any
from blocks.jit.masked_values import Values
from blocks.jit.simd import maximum
from blocks.jit.value_mapping import map_values
from blocks.primitives.kernel_functions import KernelFunctions
from blocks.primitives.kernel_records import AgentRecord, Settings


@inline
def compute_weighted_f(c: float, h: float, wc: float) -> float:
    return wc * c + h


@inline
def select_beam(c: Values, h: Values, settings: Settings) -> Values:
    """Return `wc·c + h` for the fraction `b` of the states with the smallest `c + h`."""
    values = map_values(compute_weighted_f, (c, h), settings.wc)
    if is_any(settings.b < 1):
        width = maximum(np.ceil(values.size() * settings.b), 1.0)
        values = values.with_mask_of(map_values(compute_weighted_f, (c, h), 1.0).select_k_smallest(width))
    return values


@inline
def compute_backup(beam: Values, agent: AgentRecord, functions: KernelFunctions) -> float:
    settings = agent.settings
    return functions.hooks.adjust_backup(agent, beam, settings.w * call_vectorised(functions.lop, (beam, settings.lop)))
