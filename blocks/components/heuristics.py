"""Initial heuristics. Each receives the domain's h0 and, on a grid, the distances to the goal along each axis."""

from blocks.configuration.registry import heuristic


@heuristic
def plain(h0: float, dx: float, dy: float) -> float:
    """The domain's heuristic, unchanged."""
    return h0
