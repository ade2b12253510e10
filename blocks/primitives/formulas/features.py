"""Computes the features that `blocks.configuration.formulas.features` declares, into the interpreter's registers."""

import math
from collections import namedtuple
from typing import Any, NamedTuple

from blocks.configuration.formulas.features import FEATURES
from blocks.domains.grid.moves import DX, DY, MOVE_COSTS
from blocks.jit.decorators import inline
from blocks.jit.intrinsics import select
from blocks.jit.simd import Lanes, broadcast_like, build_constant, load_row, maximum, select_lanes, unpack_mask
from blocks.primitives.directions import TURN_COSINES, TURN_SINES, get_dx_lanes, get_dy_lanes, rotate_mask
from blocks.primitives.formulas.interpreter import Registers
from blocks.primitives.kernel_records import RunProgress
from blocks.primitives.state_spaces.protocol import Surroundings

REGISTER: Any = namedtuple("FeatureRegisters", FEATURES)(*range(len(FEATURES)))
"""The register of each feature, as an attribute."""
_RING_ROTATIONS = (1, 2, 7, 6)  # for the suffixes left1, left2, right1 and right2

_get_diagonal_lanes = build_constant(dx * dy != 0 for dx, dy in zip(DX, DY, strict=True))
_get_unit_x_lanes, _get_unit_y_lanes = (
    build_constant(offset / length for offset, length in zip(offsets, MOVE_COSTS, strict=True)) for offsets in (DX, DY)
)

type ProgressValues = tuple[float, float, float, float]
"""The fields of `RunProgress`."""


class Move(NamedTuple):
    """One move, or all moves from a state if the fields are `Lanes`."""

    c: float
    g: float
    h: float
    h0: float
    depth: int


class Origin(NamedTuple):
    """The state from which moves start."""

    h0: float
    surroundings: Surroundings
    progress: ProgressValues


@inline
def read_progress(progress: RunProgress) -> ProgressValues:
    return progress.h0_min, progress.excess, progress.peak, progress.age


@inline
def update_progress(progress: RunProgress, h0: float) -> None:
    """Record the expansion of a state whose initial heuristic is `h0`."""
    is_minimum = (progress.age == 0) | (h0 < progress.h0_min)
    progress.h0_min = select(is_minimum, h0, progress.h0_min)
    progress.excess = h0 - progress.h0_min
    progress.peak = select(is_minimum, 0.0, maximum(progress.peak, progress.excess))
    progress.age = select(is_minimum, 1.0, progress.age + 1)


@inline
def load_progress_features(registers: Registers, mask: int, prototype: Lanes, progress: ProgressValues) -> None:
    """Set the registers of the per-run features in `mask` to values with the shape of `prototype`."""
    h0_min, excess, peak, age = progress
    if mask >> REGISTER.h0_min & 1:
        registers[REGISTER.h0_min] = broadcast_like(prototype, h0_min)
    if mask >> REGISTER.excess & 1:
        registers[REGISTER.excess] = broadcast_like(prototype, excess)
    if mask >> REGISTER.peak & 1:
        registers[REGISTER.peak] = broadcast_like(prototype, peak)
    if mask >> REGISTER.stall & 1:
        registers[REGISTER.stall] = broadcast_like(prototype, age - 1)


@inline
def load_move_features(registers: Registers, mask: int, move: Move, origin: Origin) -> None:
    """Set the registers of the features in `mask`, except `base`. Lane d holds the value for direction d."""
    h = broadcast_like(move.h, move.h)
    load_progress_features(registers, mask, h, origin.progress)
    if mask >> REGISTER.h & 1:
        registers[REGISTER.h] = h
    if mask >> REGISTER.h0 & 1:
        registers[REGISTER.h0] = broadcast_like(h, move.h0)
    if mask >> REGISTER.c & 1:
        registers[REGISTER.c] = broadcast_like(h, move.c)
    if mask >> REGISTER.g & 1:
        registers[REGISTER.g] = broadcast_like(h, move.g)
    if mask >> REGISTER.depth & 1:
        registers[REGISTER.depth] = broadcast_like(h, move.depth)
    if mask >> REGISTER.delta_h0 & 1:
        registers[REGISTER.delta_h0] = broadcast_like(h, move.h0 - origin.h0)
    _load_grid_features(registers, mask, h, origin.surroundings)


@inline
def _load_grid_features(registers: Registers, mask: int, prototype: Lanes, surroundings: Surroundings) -> None:
    x, y, last_direction, wall_bits, visited_bits = surroundings
    if mask >> REGISTER.dx & 1:
        registers[REGISTER.dx] = abs(get_dx_lanes() + x)
    if mask >> REGISTER.dy & 1:
        registers[REGISTER.dy] = abs(get_dy_lanes() + y)
    if mask >> REGISTER.diagonal & 1:
        registers[REGISTER.diagonal] = broadcast_like(prototype, _get_diagonal_lanes())
    if mask >> REGISTER.straight & 1:
        registers[REGISTER.straight] = load_row(TURN_COSINES, last_direction)
    if mask >> REGISTER.turn & 1:
        registers[REGISTER.turn] = load_row(TURN_SINES, last_direction)
    if mask & (1 << REGISTER.toward | 1 << REGISTER.bearing):
        distance = math.sqrt(x * x + y * y)
        unit_x, unit_y = _get_unit_x_lanes(), _get_unit_y_lanes()
        goal_x, goal_y = -x / distance, -y / distance
        registers[REGISTER.toward] = unit_x * goal_x + unit_y * goal_y
        registers[REGISTER.bearing] = unit_y * goal_x - unit_x * goal_y
    if mask >> REGISTER.visited & 1:
        registers[REGISTER.visited] = select_lanes(unpack_mask(visited_bits), 1.0, 0.0)
    _load_ring_features(registers, mask, REGISTER.wall_left1, wall_bits)
    _load_ring_features(registers, mask, REGISTER.visited_left1, visited_bits)


@inline
def _load_ring_features(registers: Registers, mask: int, first_register: int, bits: int) -> None:
    for index in range(len(_RING_ROTATIONS)):
        if mask >> first_register + index & 1:
            rotated_mask = unpack_mask(rotate_mask(bits, _RING_ROTATIONS[index]))
            registers[first_register + index] = select_lanes(rotated_mask, 1.0, 0.0)
