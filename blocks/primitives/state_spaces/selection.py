"""Selects a state space from a domain's capabilities."""

from blocks.domains.base import Domain
from blocks.domains.grid.domain import is_planar_grid
from blocks.primitives.state_spaces.grid import GRID_STATE_SPACE
from blocks.primitives.state_spaces.hashed import HASHED_STATE_SPACE
from blocks.primitives.state_spaces.protocol import StateSpaceKind
from blocks.primitives.state_spaces.weighted_grid import WEIGHTED_GRID_STATE_SPACE


def select_state_space(domain: Domain) -> StateSpaceKind:
    """Return the fastest state space that supports `domain`."""
    if not is_planar_grid(domain):
        return HASHED_STATE_SPACE
    return WEIGHTED_GRID_STATE_SPACE if domain.is_weighted else GRID_STATE_SPACE
