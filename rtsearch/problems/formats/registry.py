"""The registry of file formats, and the detection of a file's format from its signature and suffix."""

import codecs
import pkgutil
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from blocks.domains.grid.domain import Grid
from blocks.errors import InputError
from rtsearch.problems import formats
from rtsearch.problems.files import File, wrap_read_errors

SIGNATURE_BYTES = 256


@dataclass(frozen=True)
class ContentType[T]:
    """What a reader returns. Formats with the same content type are interchangeable."""

    description: str
    convert: Callable[[T], object] = lambda content: content
    """Converts the content to an in-memory source of `load_problems`, when the path alone is the source."""


class GridWithProblem(NamedTuple):
    grid: Grid
    endpoints: tuple[int, int, int, int]
    """Start x, start y, goal x and goal y."""


GRID: ContentType[Grid | GridWithProblem] = ContentType("a grid")


@dataclass(frozen=True, kw_only=True)
class Format:
    """How to recognise a file format."""

    name: str
    suffixes: tuple[str, ...] = ()
    """Lower-case endings of the file name, such as ".mtx.gz"."""
    signature: bytes | None = None
    """A regular expression that matches at the start of the file, after any UTF-8 byte-order mark."""
    is_fallback: bool = False
    """Whether other formats share the signature, so that it applies only if no format has the file's suffix."""

    def compute_match_score(self, name: str, header: bytes) -> int:
        """Return 0 if neither `header` nor the file's `name` matches, and more for a more specific match."""
        has_signature = bool(self.signature and re.match(self.signature, header))
        return has_signature * (1 if self.is_fallback else 4) + 2 * name.lower().endswith(self.suffixes)


@dataclass(frozen=True, kw_only=True)
class ReadableFormat[T](Format):
    content_type: ContentType[T]
    read: Callable[[File, str], T]
    """Takes the file and the move rule."""
    is_scanned: bool = True
    """Whether a file with one of `suffixes` is loaded from a directory or archive."""
    list_parts: Callable[[File], list[File] | None] = lambda file: []
    """For such a scan: the other files that belong to a file, or None if it only shares the format's suffix."""


@dataclass(frozen=True, kw_only=True)
class UnsupportedFormat(Format):
    reason: str
    """The end of the error message: why the format is unsupported, or how to convert the file."""


type RegisteredFormat = ReadableFormat[Any] | UnsupportedFormat
_formats: dict[str, RegisteredFormat] = {}


def register_format[F: RegisteredFormat](file_format: F) -> F:
    if _formats.setdefault(file_format.name, file_format) is not file_format:
        raise ValueError(f"a format named {file_format.name!r} is already registered")
    return file_format


@cache
def _import_format_modules() -> None:
    for module in pkgutil.iter_modules(formats.__path__, f"{formats.__name__}."):
        import_module(module.name)


def list_formats() -> list[RegisteredFormat]:
    """Return all formats, sorted by name so that detection is independent of import order."""
    _import_format_modules()
    return [_formats[name] for name in sorted(_formats)]


def detect_format(file: File) -> ReadableFormat[Any] | None:
    """Return the best-matching format, or None if none matches. A signature takes precedence over a suffix.

    Raises:
        InputError: The file is unreadable, or its format is recognised but unsupported.
    """
    header = b""
    if file.size:  # a pipe has size 0, and can be read only once
        with wrap_read_errors(file.label), file.open() as stream:
            header = stream.read(SIGNATURE_BYTES).removeprefix(codecs.BOM_UTF8)
    file_format = max(list_formats(), key=lambda candidate: candidate.compute_match_score(file.name, header))
    if not file_format.compute_match_score(file.name, header):
        return None
    if isinstance(file_format, UnsupportedFormat):
        raise InputError(f"{file.label}: the {file_format.name} format is not supported: {file_format.reason}")
    return file_format


def read_file[T](
    file: File, content_type: ContentType[T], moves: str = "octile", default: ReadableFormat[T] | None = None
) -> T:
    """Read `file` in its detected format, or in `default` if no format matches.

    Raises:
        InputError: The file is invalid, or its format does not have `content_type`.
    """
    file_format = detect_format(file) or default
    if file_format is None or file_format.content_type is not content_type:
        suffixes = [
            suffix
            for candidate in list_formats()
            if isinstance(candidate, ReadableFormat) and candidate.content_type is content_type
            for suffix in candidate.suffixes
        ]
        actual = f"the {file_format.name} format" if file_format else "an unknown format"
        raise InputError(f"{file.label}: expected {content_type.description} ({', '.join(suffixes)}), got {actual}")
    return file_format.read(file, moves)
