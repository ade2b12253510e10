"""Checks that a domain supports an algorithm and a terrain."""

from blocks.agents.selection import select_agent_kind
from blocks.configuration.algorithm import Algorithm
from blocks.configuration.formulas.features import FEATURES
from blocks.domains.base import COMPILED_METHODS, Domain
from blocks.domains.grid.domain import Grid
from blocks.errors import InputError, check_choice

TERRAINS = ("known", "unknown")


def check_compatibility(algorithm: Algorithm, domain: Domain, terrain: str = "known") -> None:
    """Check that `algorithm` can run in `domain`.

    Args:
        algorithm: The algorithm, whose agent kind states its requirements.
        domain: The domain, whose capabilities are compared with them.
        terrain: "known" or "unknown".

    Raises:
        InputError: `terrain` is invalid, or `domain` lacks a capability that `algorithm` or `terrain` needs.
    """
    check_choice("terrain", terrain, TERRAINS)
    name = type(domain).__name__
    if domain.is_planar_grid:
        if any(getattr(domain, method) is not getattr(Grid, method) for method in COMPILED_METHODS):
            raise InputError(f"{name} cannot change Grid's rules; use @blocks.heuristic, or a Domain")
    elif terrain == "unknown":
        raise InputError(f"unknown terrain needs a grid, and {name} is not one")
    kind = select_agent_kind(algorithm)
    if kind.needs_known_terrain and terrain == "unknown":
        raise InputError(f"{algorithm} needs known terrain, since it never revises its search; got {terrain!r}")
    for capability, description in kind.requirements:
        if not getattr(domain, capability):
            raise InputError(f"{algorithm} needs {description}, but {name}.{capability} is False")
    if not domain.is_planar_grid and (
        names := sorted(each for each in algorithm.features if FEATURES[each].needs_grid)
    ):
        raise InputError(f"the feature {names[0]} needs a grid, and {name} is not one")
    if algorithm.parameters.get("expendable") and not domain.reversible:
        raise InputError(f"{algorithm}: E needs moves that can be undone, but {name}.reversible is False")
