"""Expansion orders: the priority of a state in a lookahead. The minimum is expanded first."""

from blocks.configuration.registry import lookahead


@lookahead
def astar(g: float, h: float, depth: int) -> float:
    """Expand the state with the minimum g + h first."""
    return g + h


@lookahead
def greedy(g: float, h: float, depth: int) -> float:
    """Expand the state with the minimum h first."""
    return h


@lookahead
def breadth(g: float, h: float, depth: int) -> float:
    """Expand the state with the minimum depth first."""
    return float(depth)
