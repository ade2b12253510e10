"""The per-state tables that every agent has. A state's *slot* is its index in them."""

import math
from typing import NamedTuple

import numpy as np

from blocks.jit.decorators import inline_in_ir, jit_methods
from blocks.jit.intrinsics import as_pointer, is_any, select
from blocks.jit.memory import Pointer
from blocks.jit.simd import maximum
from blocks.primitives.job_records import TerminationReason
from blocks.primitives.kernel_records import EPSILON, AgentRecord

TOUCHED = 1
DEPARTED = 2  # in this run
SENSED = 4  # in any run, the agent has sensed the state's neighbours
EXPANDED = 8  # in this episode
H_INCREASED = 16  # in the last episode that expanded it
G_DECREASED = 32  # its g decreased after it was expanded
_MIN_POSITIVE_H = 1e-300


@jit_methods
class StateTable(NamedTuple):
    agent: AgentRecord
    h: Pointer[float]
    """0 until it is set, and negated once the state is removed."""
    flags: Pointer[int]
    """Unused if `omits_flags`, in which case the departed states are those with a non-zero h."""
    touched_slots: Pointer[int]
    """The slots that have been written, so that a reset takes time proportional to their number."""
    omits_flags: bool

    def set_flags(self, slot: int, flags: int) -> None:
        old = self.flags[slot]
        self.record_touched_slot(slot, old == 0)
        self.flags[slot] = old | flags

    def record_touched_slot(self, slot: int, is_new: bool) -> None:
        touched = self.agent.touched_count
        self.touched_slots[touched] = slot
        self.agent.touched_count = touched + is_new

    def record_departure(self, slot: int) -> None:
        """Flag `slot` as departed and sensed. Call this before setting its h."""
        if self.omits_flags:
            self.record_touched_slot(slot, self.h[slot] == 0)
        else:
            self.set_flags(slot, DEPARTED | SENSED)

    def has_departed(self, slot: int) -> bool:
        return self.h[slot] != 0 if self.omits_flags else self.flags[slot] & DEPARTED != 0

    def flag_nan(self, value: float) -> None:
        self.flag_nan_if(value != value)

    def flag_nan_if(self, is_nan: bool) -> None:
        if is_any(is_nan):
            outcome = self.agent.outcome
            outcome.end = select(is_nan, TerminationReason.NOT_A_NUMBER.value, outcome.end)

    def increase_h(self, slot: int, old: float, value: float, is_expendable: bool) -> float:
        """Set the h of `slot` to the maximum of `value` and `old`, and return the increase over `old`.

        If h increases and `is_expendable`, remove the state. This is branchless, since removal is unpredictable.
        """
        h, increase = maximum(value, old), maximum(value - old, 0.0)
        self.h[slot] = select(is_expendable & (increase > EPSILON), -h, h)
        self.agent.outcome.increase += increase
        return increase

    def remove_state(self, slot: int) -> None:
        self.h[slot] = -maximum(self.h[slot], _MIN_POSITIVE_H)

    def finalise_outcome(self) -> None:
        outcome = self.agent.outcome
        visited = self.agent.touched_count
        for i in range(0 if self.omits_flags else visited):
            visited -= self.flags[self.touched_slots[i]] & DEPARTED == 0
        outcome.visited += visited
        if outcome.increase == math.inf:
            for i in range(self.agent.touched_count):
                outcome.overflowed |= abs(self.h[self.touched_slots[i]]) == math.inf

    def reset_states(self, keep_learned_values: bool, learns: bool) -> None:
        """Clear `h` and `flags`. With `keep_learned_values`, keep h and SENSED but restore the removed states.

        Unless the agent `learns`, the sign of h does not mean removal and is kept too.
        """
        for i in range(self.agent.touched_count):
            slot = self.touched_slots[i]
            restored_h = abs(self.h[slot]) if learns else self.h[slot]
            self.h[slot] = restored_h if keep_learned_values else 0.0
            if not self.omits_flags:
                self.flags[slot] = self.flags[slot] & SENSED | TOUCHED if keep_learned_values else 0
        if not keep_learned_values:
            self.agent.touched_count = 0


@inline_in_ir
def get_state_table(agent: AgentRecord, omits_flags: bool) -> StateTable:
    return StateTable(
        agent,
        as_pointer(agent.h, np.float64),
        as_pointer(agent.flags, np.uint8),
        as_pointer(agent.touched_slots, np.int32),
        omits_flags,
    )
