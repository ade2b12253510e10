"""Validation of output paths, before any work is done."""

from collections.abc import Sequence
from pathlib import Path

from blocks.errors import InputError


def check_suffix(path: Path, formats: Sequence[str]) -> str:
    """Return the format in the suffix of `path`. Rejecting other suffixes also protects study and map files."""
    format = path.suffix.lower().removeprefix(".")
    if format not in formats:
        raise InputError(f"{path}: the file name must end in {' or '.join(f'.{suffix}' for suffix in formats)}")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the directory {path.parent} does not exist")
    return format
