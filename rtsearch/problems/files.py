"""Input files on disk or in a zip archive, and the conversion of read errors to `InputError`."""

import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import IO

from blocks.errors import InputError
from rtsearch.problems.input_recording import add_input_path

# zipfile raises RuntimeError for encryption or an unknown compression method, and ValueError for some corrupt headers.
READ_ERRORS = (OSError, EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)


@dataclass(frozen=True, eq=False)
class File:
    """A readable file on disk or a member of a zip archive."""

    logical_path: Path
    """The absolute path, with an archive as a directory. SET-map.zip and SET-scen.zip both map to SET.zip."""
    label: str
    """The name in error messages."""
    size: int
    open: Callable[[], IO[bytes]]
    archive_members: Mapping[Path, File] | None = None
    """For a member of an archive, all its members by logical path."""

    @classmethod
    def from_path(cls, path: Path) -> File:
        with wrap_read_errors(path):
            add_input_path(absolute_path := Path(os.path.abspath(path)))
            return cls(absolute_path, str(path), path.stat().st_size, lambda: path.open("rb"))

    @property
    def name(self) -> str:
        return self.logical_path.name

    @property
    def is_archived(self) -> bool:
        return self.archive_members is not None

    def find_relative(self, relative_path: str) -> File | None:
        """Return the file at a path relative to this file's directory, in the same archive if any, or None."""
        path = Path(os.path.normpath(self.logical_path.parent / relative_path.replace("\\", "/")))
        if self.archive_members is not None:
            return self.archive_members.get(path)
        return File.from_path(path) if os.path.isfile(path) else None

    @contextmanager
    def open_text(self) -> Iterator[IO[str]]:
        with wrap_read_errors(self.label), io.TextIOWrapper(self.open(), encoding="utf-8-sig") as stream:
            yield stream


def get_suffix(path: PurePath) -> str:
    return path.suffix.lower()


@contextmanager
def wrap_read_errors(label: object) -> Iterator[None]:
    """Convert I/O, decompression and decoding errors to an `InputError` that starts with `label`."""
    try:
        yield
    except InputError:
        raise
    except UnicodeDecodeError:
        raise InputError(f"{label}: not UTF-8 text; save it as UTF-8") from None
    except READ_ERRORS as error:
        raise InputError(f"{label}: cannot be read: {getattr(error, 'strerror', None) or error}") from None


@contextmanager
def wrap_parse_errors(label: object, description: str) -> Iterator[None]:
    """Convert any exception to an `InputError` that starts with `label`. Parsers raise many types on corrupt data."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{label}: {error}") from None
    except UnicodeDecodeError:
        raise InputError(f"{label}: not UTF-8 text; save it as UTF-8") from None
    except Exception as error:
        raise InputError(f"{label}: cannot be read as {description}: {error}") from None
