"""The named inputs of formulas. `blocks.primitives.formulas.features` computes them."""

from typing import NamedTuple

FORMULA_ROLES = {"priority": "lookahead", "choice": "choice", "value": "lop", "heuristic": "heuristic"}
"""For each role of a formula, the kind of block whose result it replaces."""


class Feature(NamedTuple):
    doc: str
    roles: tuple[str, ...]
    needs_grid: bool = False
    is_per_candidate: bool = True
    """False if all candidates of one expansion have the same value."""


_MOVE_ROLES = ("choice", "priority")
_RUN_ROLES = (*_MOVE_ROLES, "value")


def _describe_ring_features(prefix: str, predicate: str) -> dict[str, Feature]:
    return {
        f"{prefix}_{side}{distance}": Feature(
            f"1 if {predicate} {45 * distance}° to the {side} of the move, else 0", _MOVE_ROLES, needs_grid=True
        )
        for side in ("left", "right")
        for distance in (1, 2)
    }


FEATURES = {
    "base": Feature("the result of the block that the formula replaces", tuple(FORMULA_ROLES)),
    "h0": Feature("the initial h of the candidate; in a heuristic, the domain's", (*_MOVE_ROLES, "heuristic")),
    "h": Feature("the current h of the candidate", _MOVE_ROLES),
    "c": Feature("the cost of the move", _MOVE_ROLES),
    "g": Feature("the cost from the agent to the candidate", _MOVE_ROLES),
    "depth": Feature("the number of moves from the agent to the candidate", _MOVE_ROLES),
    "delta_h0": Feature("the change in h0 along the move", _MOVE_ROLES),
    "visited": Feature("1 if the candidate has been visited, else 0", _MOVE_ROLES, needs_grid=True),
    "dx": Feature("the candidate's horizontal distance from the goal", (*_MOVE_ROLES, "heuristic"), needs_grid=True),
    "dy": Feature("the candidate's vertical distance from the goal", (*_MOVE_ROLES, "heuristic"), needs_grid=True),
    "diagonal": Feature("1 if the move is diagonal, else 0", _MOVE_ROLES, needs_grid=True),
    "straight": Feature("the cosine of the turn from the previous move", _MOVE_ROLES, needs_grid=True),
    "turn": Feature("the sine of that turn, positive to the right", _MOVE_ROLES, needs_grid=True),
    "toward": Feature("the cosine of the angle from the goal's bearing to the move", _MOVE_ROLES, needs_grid=True),
    "bearing": Feature("the sine of that angle, positive to the right", _MOVE_ROLES, needs_grid=True),
    **_describe_ring_features("wall", "no move is legal"),
    **_describe_ring_features("visited", "a visited cell lies"),
    "h0_min": Feature("the minimum h0 of the states expanded in this run", _RUN_ROLES, is_per_candidate=False),
    "excess": Feature("the h0 of the last expanded state, less `h0_min`", _RUN_ROLES, is_per_candidate=False),
    "peak": Feature("the maximum of `excess` since `h0_min` last decreased", _RUN_ROLES, is_per_candidate=False),
    "stall": Feature("the number of expansions since `h0_min` last decreased", _RUN_ROLES, is_per_candidate=False),
    "beam_min": Feature("the minimum of `wc*c+h` over the beam", ("value",), is_per_candidate=False),
    "beam_mean": Feature("its mean", ("value",), is_per_candidate=False),
    "beam_max": Feature("its maximum", ("value",), is_per_candidate=False),
    "beam_size": Feature("the number of states in the beam", ("value",), is_per_candidate=False),
}
"""By name. A feature's index in this table is its register in the interpreter."""


def list_features(role: str) -> list[str]:
    """Return the names of the features that a formula with `role` may use."""
    return [name for name, feature in FEATURES.items() if role in feature.roles]
