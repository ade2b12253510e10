"""The points at which formulas replace the results of blocks, and the bounds that keep every agent complete.

A choice or priority formula applies only on the first visit to a state, so all but finitely many moves of a run are
those of the blocks. A learned value is at least what `min` learns, and neither it nor h0 can grow without bound.

A kernel is compiled with `FormulaHooks` or with `BlockHooks`, so algorithms without formulas pay nothing for them.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from blocks.jit.decorators import inline, jit_methods
from blocks.jit.intrinsics import is_any, reduce_agents_or, select
from blocks.jit.masked_values import Values
from blocks.jit.memory import Pointer
from blocks.jit.simd import broadcast_like, extract_lane, maximum, minimum
from blocks.jit.value_mapping import map_values, narrow_like
from blocks.primitives.formulas.features import (
    REGISTER,
    Move,
    Origin,
    load_move_features,
    load_progress_features,
    read_progress,
    update_progress,
)
from blocks.primitives.formulas.interpreter import Registers, allocate_registers, evaluate_formula
from blocks.primitives.kernel_records import AgentRecord, BlockSettings
from blocks.primitives.state_spaces.protocol import Candidates, StateSpace

MAX_SCORE = 1e300
"""Scores and priorities are clamped to this magnitude. NaN becomes this value."""
MAX_VALUE_EXCESS = 1e4
"""A learned value exceeds the minimum of the beam by at most this much."""
MAX_HEURISTIC_FACTOR = 1e3
"""An initial h is at most this multiple of the domain's h0."""

type FeatureReader = Callable[[Registers, float, float], tuple[float, ...]]


class Node(Protocol):
    """A state's entry in a lookahead's search tree."""

    @property
    def parent(self) -> int: ...
    @property
    def move(self) -> int: ...
    @property
    def depth(self) -> int: ...


class Nodes(Protocol):
    def __getitem__(self, slot: int, /) -> Node: ...


class SearchTree(NamedTuple):
    root: int
    nodes: Nodes
    g: Pointer[float]


class _Scorer(NamedTuple):
    """A block that scores moves, with the formula that replaces it."""

    block: Callable[..., float]
    read_features: FeatureReader
    settings: BlockSettings
    is_first_visit: bool
    origin: Origin


@jit_methods
class BlockHooks(NamedTuple):
    """The hooks of a kernel without formulas. `FormulaHooks` documents them."""

    read_choice_features: FeatureReader
    read_priority_features: FeatureReader

    def record_expansion(self, agent: AgentRecord, h0: float) -> None:
        pass

    def record_slot_expansion(self, state_space: StateSpace[AgentRecord], slot: int) -> None:
        pass

    def score_neighbours(
        self, state_space: StateSpace[AgentRecord], candidates: Candidates, choice: Callable[..., float]
    ) -> Values:
        inputs = candidates.c, candidates.h, candidates.h0, candidates.straight
        return map_values(choice, inputs, state_space.agent.settings.choice)

    def score_frontier(
        self, state_space: StateSpace[AgentRecord], frontier: Candidates, slots: Pointer[int], tree: SearchTree
    ) -> Values:
        return self.score_neighbours(state_space, frontier, state_space.functions.choice)

    def compute_priority(
        self, state_space: StateSpace[AgentRecord], tree: SearchTree, slot: int, g: float, h: float, depth: int
    ) -> float:
        return state_space.functions.lookahead(g, h, depth, state_space.agent.settings.lookahead)

    def adjust_backup(self, agent: AgentRecord, beam: Values, base: float) -> float:
        return base


@jit_methods
class FormulaHooks(NamedTuple):
    """The hooks of a kernel with formulas, or with blocks that take features."""

    read_choice_features: FeatureReader
    read_priority_features: FeatureReader

    def record_expansion(self, agent: AgentRecord, h0: float) -> None:
        """Update the per-run features with the expansion of a state whose initial heuristic is `h0`."""
        update_progress(agent.run.progress, h0)

    def record_slot_expansion(self, state_space: StateSpace[AgentRecord], slot: int) -> None:
        update_progress(state_space.agent.run.progress, state_space.compute_slot_h0(slot))

    def score_neighbours(
        self, state_space: StateSpace[AgentRecord], candidates: Candidates, choice: Callable[..., float]
    ) -> Values:
        """Score the candidates of a one-step agent."""
        agent = state_space.agent
        is_first_visit = state_space.state_table.has_departed(state_space.get_current_slot()) == 0
        origin = Origin(
            state_space.compute_current_h0(), state_space.get_surroundings(), read_progress(agent.run.progress)
        )
        scorer = _Scorer(choice, self.read_choice_features, agent.settings.choice, is_first_visit, origin)
        inputs = candidates.h, candidates.h0, candidates.c, candidates.straight, candidates.direction
        return map_values(_score_neighbour, inputs, scorer)

    def score_frontier(
        self, state_space: StateSpace[AgentRecord], frontier: Candidates, slots: Pointer[int], tree: SearchTree
    ) -> Values:
        """Score each frontier state by the last move of its path. This overwrites `frontier.direction`."""
        scores, choice = frontier.direction, state_space.functions.choice
        for index in range(scores.size()):
            slot, g, h = slots[index], frontier.c.get_value(index), frontier.h.get_value(index)
            move, origin = _describe_last_move(state_space, tree, slot, g, h, tree.nodes[slot].depth)
            is_first_visit = not state_space.state_table.has_departed(tree.root)
            scorer = _Scorer(
                choice, self.read_choice_features, state_space.agent.settings.choice, is_first_visit, origin
            )
            score = _score_move(scorer, (g, h, move.h0, 0.0), move, float(tree.nodes[slot].move & 7))
            scores.items[index] = score  # type: ignore[attr-defined]  # a frontier is always `ColumnValues`
        return scores

    def compute_priority(
        self, state_space: StateSpace[AgentRecord], tree: SearchTree, slot: int, g: float, h: float, depth: int
    ) -> float:
        """Return the priority of `slot`, which has just been reached from its parent."""
        move, origin = _describe_last_move(state_space, tree, slot, g, h, depth)
        is_first_visit, settings = not state_space.state_table.has_departed(tree.root), state_space.agent.settings
        scorer = _Scorer(
            state_space.functions.lookahead, self.read_priority_features, settings.lookahead, is_first_visit, origin
        )
        return _score_move(scorer, (g, h, depth), move, float(tree.nodes[slot].move & 7))

    def adjust_backup(self, agent: AgentRecord, beam: Values, base: float) -> float:
        """Return the value to learn from `beam`, of which the lop made `base`."""
        formula = agent.settings.lop.formula
        if not is_any(formula.code != 0):
            return base
        lower_bound, wide_base = beam.least(), broadcast_like(base, base)
        registers = allocate_registers(wide_base)
        load_progress_features(
            registers, reduce_agents_or(formula.feature_mask), wide_base, read_progress(agent.run.progress)
        )
        registers[REGISTER.base] = wide_base
        registers[REGISTER.beam_min] = broadcast_like(base, lower_bound)
        registers[REGISTER.beam_mean] = broadcast_like(base, beam.total() / beam.size())
        registers[REGISTER.beam_max] = broadcast_like(base, beam.greatest())
        registers[REGISTER.beam_size] = broadcast_like(base, beam.size())
        value = extract_lane(evaluate_formula(formula, formula.code != 0, registers, wide_base), 0)
        return select(formula.code != 0, minimum(maximum(value, lower_bound), lower_bound + MAX_VALUE_EXCESS), base)


@inline
def _describe_last_move(
    state_space: StateSpace[AgentRecord], tree: SearchTree, slot: int, g: float, h: float, depth: int
) -> tuple[Move, Origin]:
    parent = tree.nodes[slot].parent
    surroundings = state_space.get_slot_surroundings(parent, -1 if parent == tree.root else tree.nodes[parent].move)
    origin = Origin(state_space.compute_slot_h0(parent), surroundings, read_progress(state_space.agent.run.progress))
    return Move(g - tree.g[parent], g, h, state_space.compute_slot_h0(slot), depth), origin


@inline
def _score_neighbour(h: float, h0: float, c: float, straight: float, direction: float, scorer: _Scorer) -> float:
    return _score_move(scorer, (c, h, h0, straight), Move(c, c, h, h0, 1), direction)


@inline
def _score_move(scorer: _Scorer, block_arguments: tuple[float, ...], move: Move, direction: float) -> float:
    """Score one move in `direction`, or all moves from the origin if `move` has lanes."""
    settings = scorer.settings
    is_active = scorer.is_first_visit & (settings.formula.code != 0)
    mask = reduce_agents_or(select(is_active, settings.formula.feature_mask, 0) | settings.feature_mask)
    registers = allocate_registers(broadcast_like(move.h, 0.0))
    load_move_features(registers, mask, move, scorer.origin)
    arguments = block_arguments + scorer.read_features(registers, move.h, direction) + (settings,)
    base = broadcast_like(move.h, scorer.block(*arguments))
    registers[REGISTER.base] = base
    score = maximum(minimum(evaluate_formula(settings.formula, is_active, registers, base), MAX_SCORE), -MAX_SCORE)
    return narrow_like(move.h, select(is_active, score, base), direction)


def build_feature_reader(names: tuple[str, ...]) -> FeatureReader:
    """Return an inline function of `(registers, prototype, direction)` that returns the features `names`."""
    if not names:
        return inline(lambda registers, prototype, direction: ())
    read_others, register = build_feature_reader(names[:-1]), getattr(REGISTER, names[-1])
    return inline(
        lambda registers, prototype, direction: (
            read_others(registers, prototype, direction) + (narrow_like(prototype, registers[register], direction),)  # noqa: RUF005
        )
    )


def add_heuristic_formula(heuristic: Callable[..., float]) -> Callable[..., float]:
    """Return an inline function like the bound block `heuristic` that also applies a heuristic formula."""

    @inline
    def compute_h0(h0: float, dx: float, dy: float, settings: BlockSettings) -> float:
        base, has_formula = heuristic(h0, dx, dy, settings), settings.formula.code != 0
        if not is_any(has_formula):
            return base
        wide_base = broadcast_like(h0, base)
        registers = allocate_registers(wide_base)
        registers[REGISTER.base], registers[REGISTER.h0] = wide_base, broadcast_like(h0, h0)
        registers[REGISTER.dx], registers[REGISTER.dy] = broadcast_like(h0, dx), broadcast_like(h0, dy)
        value = narrow_like(h0, evaluate_formula(settings.formula, has_formula, registers, wide_base), 0)
        return select(has_formula, minimum(maximum(value, 0.0), MAX_HEURISTIC_FACTOR * h0), base)

    return compute_h0
