"""The options of `load_problems` that apply to each source."""

from dataclasses import dataclass
from fnmatch import fnmatchcase

DEFAULT_PER_MAP = 100


@dataclass(frozen=True)
class LoadOptions:
    moves: str = "octile"
    map_patterns: tuple[str, ...] = ()
    per_map: int | None = None

    @property
    def random_problem_count(self) -> int:
        """The number of problems to generate on a map that has none."""
        return self.per_map or DEFAULT_PER_MAP

    def includes_map(self, name: str) -> bool:
        """Return whether `name`, with or without its suffix, matches a pattern. No patterns means all maps."""
        return not self.map_patterns or any(
            fnmatchcase(candidate, pattern) or candidate == pattern
            for candidate in (name, name.rpartition(".")[0])
            for pattern in self.map_patterns
        )
