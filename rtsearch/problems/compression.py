"""Reading of whole files within a size limit, and the detection of decompression bombs."""

import gzip
import io

from blocks.errors import InputError
from rtsearch.problems.files import File, get_suffix
from rtsearch.problems.limits import MAX_COMPRESSION_RATIO, MAX_FILE_BYTES, MIN_BOMB_BYTES


def get_unpacked_limit(packed_size: int) -> int:
    """Return the maximum number of bytes that `packed_size` compressed bytes may unpack to."""
    return min(MAX_FILE_BYTES, max(MIN_BOMB_BYTES, MAX_COMPRESSION_RATIO * packed_size))


def check_unpacked_size(size: int, packed_size: int) -> None:
    if size > (limit := get_unpacked_limit(packed_size)):
        raise InputError(f"unpacks to more than {limit:,} bytes, the limit for {packed_size:,} compressed bytes")


def read_bytes(file: File, max_bytes: int = MAX_FILE_BYTES) -> bytes:
    """Return the content of `file`, decompressed if its suffix is .gz. Error messages do not name the file."""
    if file.size > max_bytes:
        raise InputError(f"the file has {file.size:,} bytes; the limit for its format is {max_bytes:,}")
    is_compressed = get_suffix(file.logical_path) == ".gz"
    limit = min(max_bytes, get_unpacked_limit(file.size)) if is_compressed else file.size or max_bytes
    with file.open() as stream:
        content = (gzip.GzipFile(fileobj=stream) if is_compressed else stream).read(limit + 1)
    if len(content) > limit:
        raise InputError(f"unpacks to more than {limit:,} bytes, the limit for a file of {file.size:,} bytes")
    return content


def read_text(file: File, max_bytes: int = MAX_FILE_BYTES) -> str:
    """Return `read_bytes` as UTF-8 text with universal newlines."""
    return io.TextIOWrapper(io.BytesIO(read_bytes(file, max_bytes)), encoding="utf-8-sig").read()
