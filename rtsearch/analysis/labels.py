"""The short names of a study's algorithms, families and held-out sets."""

from collections.abc import Iterable, Sequence
from pathlib import PureWindowsPath

import blocks
from blocks.configuration.named_algorithms import PRESETS
from blocks.presets import describe_caveat, name_of
from rtsearch.definition.schema import PLAIN_SPACE_LABEL_KEY, Definition
from rtsearch.rows import Row, abbreviate

_SET_LABELS = {"rest": "held-out problems", "maps": "held-out maps", "fresh": "new problems"}


class Labels:
    """The labels in one group of problems. `winners` has the family and the notation of each family's winner."""

    def __init__(self, definition: Definition, winners: Iterable[tuple[str, str]] = ()) -> None:
        self._labels = {canonicalise_notation(key): label for key, label in definition.labels.items()}
        self._labels |= definition.labels
        self._families_by_winner: dict[str, list[str]] = {}
        for family, notation in winners:
            self._families_by_winner.setdefault(notation, []).append(family)

    def get_family_label(self, family: str) -> str:
        return self._labels.get(family or PLAIN_SPACE_LABEL_KEY, family)

    def get_set_label(self, name: str) -> str:
        """Return the label of the held-out set `name`. The default for a path is its last component."""
        return (
            self._labels.get(name)
            or _SET_LABELS.get(name)
            or abbreviate(name if name.endswith(")") else PureWindowsPath(name).name or name)
        )

    def get_algorithm_label(self, notation: str, family: str | None = None) -> str:
        """Return the label of `notation`, as found by `family` or else by any family.

        It is the first that applies of: its own label, the label of the family that it won, its preset name, a short
        notation, the name of the family that it won, and its abbreviated notation.
        """
        won = [name for name in self._families_by_winner.get(notation, ()) if family in (None, name)]
        for key in (notation, *(name or PLAIN_SPACE_LABEL_KEY for name in won)):
            if key in self._labels:
                return self._labels[key]
        abbreviation = abbreviate(notation)
        return find_preset_name(notation) or (
            (won[0] or "winner") if won and abbreviation != notation else abbreviation
        )


def canonicalise_notation(text: str) -> str:
    """Return the canonical notation of `text`, or `text` itself if it does not parse."""
    return str(_try_parse(text) or text)


def find_preset_name(notation: str) -> str | None:
    if "[" in notation:  # formulas are slow to parse, and presets that have one take no arguments
        return next((preset.name for preset in PRESETS.values() if preset.notation == notation), None)
    algorithm = _try_parse(notation)
    return name_of(algorithm) if algorithm else None


def add_caveats(rows: Sequence[Row]) -> bool:
    """Add the column `caveat` to all `rows` if the algorithm of any has one. Return whether it was added."""
    algorithms = [_try_parse(row["algorithm"]) for row in rows]
    caveats = [describe_caveat(algorithm) if algorithm else "" for algorithm in algorithms]
    for row, caveat in zip(rows, caveats, strict=True) if any(caveats) else ():
        row["caveat"] = caveat
    return any(caveats)


def _try_parse(notation: str) -> blocks.Algorithm | None:
    """Parse `notation`. Return None if it needs a plugin, because reading stored results never executes plugins."""
    try:
        return blocks.parse(notation)
    except blocks.InputError:
        return None
