"""Input size limits and minimum sample sizes. The maximum grid side is in `blocks.domains.grid.domain`."""

from blocks.domains.grid.domain import MAX_SIDE
from blocks.errors import InputError

MAX_PROBLEMS = 50_000_000
MAX_UNPACKED_BYTES = 4 << 30
MAX_ARCHIVE_FILES = 200_000
MAX_DOWNLOAD_BYTES = 1 << 30
MAX_FILE_BYTES = 1 << 30
MAX_TABLE_BYTES = 128 << 20
"""The limit for formats that are parsed into Python objects, which take many times their size in memory."""
MAX_METADATA_BYTES = 1 << 16
MAX_ARCS = 50_000_000
MAX_DECODED_CELLS = 1 << 26
MAX_COMPRESSION_RATIO = 100
MIN_BOMB_BYTES = 64 << 20
"""MAX_COMPRESSION_RATIO applies only above this unpacked size."""
MIN_PROBLEMS = 200
"""The minimum number of problems for a confidence interval."""
MIN_MAPS = 20
"""The minimum number of maps for a confidence interval over maps."""


def check_grid_size(width: int, height: int) -> None:
    """Check the declared size of a grid, before its cells are decoded."""
    if not (0 < width <= MAX_SIDE and 0 < height <= MAX_SIDE and width * height <= MAX_DECODED_CELLS):
        raise InputError(
            f"the grid is {width}×{height}; the limit is 1 to {MAX_SIDE} per side and {MAX_DECODED_CELLS:,} cells"
        )


def check_problem_count(count: int, location: object) -> None:
    if count > MAX_PROBLEMS:
        raise InputError(f"{location}: {count:,} problems; the limit is {MAX_PROBLEMS:,}")
