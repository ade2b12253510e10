"""Scores for selecting a move or a lookahead's target. The candidate with the minimum score is selected."""

from blocks.configuration.parameter import Parameter
from blocks.configuration.registry import choice


@choice
def least(c: float, h: float, h0: float, straight: float) -> float:
    """The minimum c + h."""
    return c + h


@choice(
    turn=Parameter(0.7, low=0, high=10, doc="The penalty for not turning on the first visit to a cell."),
    cost=Parameter(0.0, low=0, high=1, doc="The weight on c."),
)
def swerve(c: float, h: float, h0: float, straight: float, turn: float, cost: float) -> float:
    """The minimum cost·c + h + turn·straight. The zigzag path updates two rows of a depression in one pass."""
    return cost * c + h + turn * straight
