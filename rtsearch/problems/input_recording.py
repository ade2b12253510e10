"""Recording of the files that a source reads, including those that other files refer to."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_recorded_paths: ContextVar[set[Path]] = ContextVar("recorded input paths")


@contextmanager
def record_input_paths() -> Iterator[set[Path]]:
    """Yield a set that receives the absolute path of each `File.from_path` in this context."""
    paths: set[Path] = set()
    with _recorded_paths.set(paths):
        yield paths


def add_input_path(path: Path) -> None:
    _recorded_paths.get(set()).add(path)
