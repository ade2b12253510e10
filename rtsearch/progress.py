"""The types of progress callbacks."""

from collections.abc import Callable
from typing import Any, Protocol

type StageProgress = Callable[[str, int, int], None]
"""Called with the name of a stage, its completed job count and its total job count."""
type DownloadProgress = Callable[[str, int, int | None], None]
"""Called with a file name, the received byte count and the expected byte count, if known."""


class Progress(Protocol):
    def __call__(self, advance: float = 0, *, note: str | None = None, **fields: Any) -> None:
        """Advance by `advance` units and display `note`. `fields` may set `total`, `completed` and `description`."""
