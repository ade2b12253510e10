"""The cache of snapshots and optimal costs. An entry is valid only for the source code that wrote it."""

import hashlib
from importlib import resources
from pathlib import Path

from blocks.cache_files import read_cache_file, write_cache_file
from blocks.paths import get_data_directory

# The code that reads, filters and solves problems. Blocks and agents are excluded, so editing them keeps the cache.
_SOURCE_PACKAGES = ("blocks.jit", "blocks.domains", "rtsearch.problems")


def _compute_code_hash() -> str:
    digest = hashlib.sha256()
    for package in _SOURCE_PACKAGES:
        for path in sorted(Path(str(resources.files(package))).rglob("*.py"), key=Path.as_posix):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:24]


_CODE_HASH = _compute_code_hash()  # at import, so that a later edit cannot label the results of the loaded code


def read_entry(name: str) -> memoryview | None:
    """Return None if the entry is missing or corrupt."""
    return read_cache_file(_get_entry_path(name))


def write_entry(name: str, content: bytes) -> None:
    write_cache_file(_get_entry_path(name), content)


def _get_entry_path(name: str) -> Path:
    return get_data_directory() / "cache" / _CODE_HASH / name
