"""The planning budget of one episode, and the presets within it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import blocks
from blocks import Algorithm, InputError
from blocks.agents.selection import select_agent_kind
from blocks.configuration.named_algorithms import PRESETS

DEFAULT_EXPANSIONS = 16
MAX_EXPANSIONS = 10**9
MIN_LOOKAHEAD_MICROSECONDS = 5
"""A lookahead reads the clock only every few expansions, so it cannot keep a shorter limit."""
_PRESET_ARGUMENTS = {"wc": "8", "w": "3"}
_MICROSECONDS_PER_UNIT = {"us": 1, "µs": 1, "μs": 1, "ms": 1e3, "s": 1e6}
_DURATION = re.compile(rf"\s*(\d+\.?\d*|\.\d+)\s*({'|'.join(_MICROSECONDS_PER_UNIT)})\s*")


@dataclass(frozen=True)
class EpisodeBudget:
    """A limit on either the expansions or the microseconds of one episode. The other field is 0."""

    expansions: int = 0
    microseconds: float = 0

    @classmethod
    def from_options(cls, expansions: int | None, frame_budget: str | None) -> Self:
        """Validate the arguments of `tune`. Raises InputError if both are given, or one is invalid."""
        if frame_budget is None:
            expansions = DEFAULT_EXPANSIONS if expansions is None else expansions
            if type(expansions) is not int or not 1 <= expansions <= MAX_EXPANSIONS:
                raise InputError(f"expansions must be an integer from 1 to {MAX_EXPANSIONS:,}, got {expansions!r}")
            return cls(expansions=expansions)
        if expansions is not None:
            raise InputError(f"pass either expansions or frame_budget, got {expansions!r} and {frame_budget!r}")
        match = _DURATION.fullmatch(str(frame_budget))
        microseconds = round(float(match[1]) * _MICROSECONDS_PER_UNIT[match[2]], 3) if match else 0
        if not 1 <= microseconds <= 1e6:
            raise InputError(f"frame_budget must be a time from 1us to 1s, such as 100us, got {frame_budget!r}")
        return cls(microseconds=microseconds)

    def __str__(self) -> str:
        return f"{self.microseconds:g}us" if self.microseconds else str(self.expansions)

    @property
    def allows_lookahead(self) -> bool:
        return self.expansions > 1 or self.microseconds >= MIN_LOOKAHEAD_MICROSECONDS

    def is_satisfied_by(self, algorithm: Algorithm) -> bool:
        if not select_agent_kind(algorithm).is_real_time:
            return False
        values = algorithm.parameters
        if algorithm.timed:
            return self.allows_lookahead and values["time"] <= self.microseconds
        if "lookahead" in algorithm.blocks and not self.allows_lookahead:
            return False
        return all(value <= self.expansions for name, value in values.items() if name.rpartition(".")[2] == "n")

    def list_presets(self) -> dict[str, Algorithm]:
        """Return the named algorithms within the budget, by name. Those with a lookahead use all of it."""
        presets = {}
        for preset in PRESETS.values():
            arguments = _PRESET_ARGUMENTS | {"n": str(self)}
            call = preset.format_call(**{name: arguments.get(name, "1") for name in preset.arguments})
            with suppress(InputError):  # the preset does not accept a time limit
                if self.is_satisfied_by(algorithm := blocks.parse(call)):
                    presets[call] = algorithm
        return presets
