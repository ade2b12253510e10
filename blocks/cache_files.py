"""Checksummed cache files. A missing, corrupt or unwritable file is a cache miss, not an error."""

import struct
import uuid
import zlib
from contextlib import suppress
from pathlib import Path

_HEADER = struct.Struct("<QI")  # the content's length, and the CRC-32 of the file name and the content


def read_cache_file(path: Path) -> memoryview | None:
    """Return the content that `write_cache_file` stored at `path`, or None if the file is unreadable or corrupt."""
    try:
        stored = memoryview(path.read_bytes())
    except OSError:
        return None
    header, content = stored[: _HEADER.size], stored[_HEADER.size :]
    return content if header == _build_header(path, content) else None


def write_cache_file(path: Path, content: bytes) -> None:
    """Store `content` at `path` atomically, creating parent directories. I/O errors are ignored."""
    temporary_path = path.with_name(f".{uuid.uuid4().hex}")
    with suppress(OSError):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            temporary_path.write_bytes(_build_header(path, content) + content)
            temporary_path.replace(path)
        finally:
            temporary_path.unlink(missing_ok=True)


def _build_header(path: Path, content: bytes | memoryview) -> bytes:
    return _HEADER.pack(len(content), zlib.crc32(content, zlib.crc32(path.name.encode())))
