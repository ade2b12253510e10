"""The families that `tune` searches, as the [spaces.NAME] tables of a study file."""

from collections.abc import Callable, Mapping
from typing import Any

from blocks import Algorithm, InputError, get_parameters
from rtsearch.definition.space import Space
from rtsearch.tuning.budget import EpisodeBudget

type SpaceTable = dict[str, Any]

_BOOLEANS = [False, True]
_LEARNING = {"wc": {"low": 1, "high": 30, "log": True}, "lop": ["min", "avg", "median", "max"]}
_REMOVAL = {"expendable": _BOOLEANS, "bridge": _BOOLEANS}
_SWERVE = {
    "choice": ["least", "swerve"],
    "swerve.turn": {"low": 0, "high": 1.5},
    "swerve.cost": {"low": 0, "high": 1},
}
_BOUNDARY = {
    "boundary.slack": {"low": 0.001, "high": 1, "log": True},
    "boundary.growth": {"low": 1.5, "high": 12, "log": True},
    "boundary.margin": {"low": 0, "high": 40},
    "boundary.spent": {"low": 0, "high": 0.05},
    "boundary.ellipse": {"low": -0.8, "high": 1},
    "boundary.orbit": {"low": 0, "high": 0.6},
    "boundary.walk": {"low": 0, "high": 0.15},
    "boundary.keep": {"low": 0, "high": 40},
    "boundary.loyalty": {"low": 0, "high": 3},
    "boundary.aim": _BOOLEANS,
    "boundary.shortcut": _BOOLEANS,
}


def build_families(
    budget: EpisodeBudget, presets: Mapping[str, Algorithm], is_grid: bool, check: Callable[[Algorithm], None]
) -> dict[str, SpaceTable]:
    """Return the families within `budget` that have algorithms for which `check` raises no InputError.

    Args:
        budget: The budget of one episode.
        presets: The named algorithms, by name. Each one with a formula becomes a family.
        is_grid: Whether the domain has directions, which `swerve` needs.
        check: Raises InputError for an algorithm that does not suit the problems.
    """
    removal = _REMOVAL if _is_supported({"expendable": True}, check) else {}
    learning = _LEARNING | {"da": _BOOLEANS} | removal
    families: dict[str, SpaceTable] = {"one-step": learning | (_SWERVE if is_grid else {}), "boundary": _BOUNDARY}
    for name, preset in presets.items():
        if preset.formulas:
            parameters = get_parameters()
            changed = {key: value for key, value in preset.parameters.items() if value != parameters[key].default}
            families[f"{name}-weights"] = changed | _LEARNING | removal
    if budget.allows_lookahead:
        # With a time limit, replanning after every move would take the whole budget in every frame.
        limit = (
            {"n": budget.expansions, "commit": ["path", "one"]} if budget.expansions else {"time": budget.microseconds}
        )
        families["lookahead"] = limit | {"lookahead": ["astar", "greedy"], "learning": ["rtaa", "dijkstra"]} | learning
    if budget.expansions:
        families["time-bounded"] = {
            "time_bounded.n": budget.expansions,
            "time_bounded.w": {"low": 1, "high": 10, "log": True},
            "time_bounded.greedy": _BOOLEANS,
            "time_bounded.trace": [1, 10],
            "time_bounded.threshold": _BOOLEANS,
        }
    return {name: table for name, table in families.items() if _is_supported(table, check)}


def _is_supported(table: SpaceTable, check: Callable[[Algorithm], None]) -> bool:
    space = Space(table, check=check)
    try:
        space.validate_by_sampling()
    except InputError:
        return False
    return True
