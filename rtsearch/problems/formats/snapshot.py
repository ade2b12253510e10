"""Binary cache entries for sets of grid problems, which load much faster than the text files.

An entry is the header length (8 bytes), a JSON header, three int32 columns, and the packed cells of each map.
"""

import json

import numpy as np

from rtsearch.problems import cache
from rtsearch.problems.maps import Map, PackedGrid
from rtsearch.problems.problem_set import Problems


def save_snapshot(key: str, problems: Problems) -> None:
    """Cache `problems` under `key`, unless a map has cell costs, which an entry cannot hold."""
    grids = [(map_, map_.content) for map_ in problems.maps if isinstance(map_.content, PackedGrid)]
    if any(grid.costs for _, grid in grids):
        return
    maps = [(map_.name, map_.fingerprint, grid.height, grid.width) for map_, grid in grids]
    header = json.dumps([len(problems), problems.skipped, maps]).encode()
    columns = np.array([problems.map_index, problems.start, problems.goal], "<i4")
    parts = [len(header).to_bytes(8, "little"), header, columns.tobytes(), *(grid.bits for _, grid in grids)]
    cache.write_entry(f"problems/{key}", b"".join(parts))


def load_snapshot(key: str, moves: str) -> Problems | None:
    content = cache.read_entry(f"problems/{key}")
    if content is None:
        return None
    offset = 8 + int.from_bytes(content[:8], "little")
    problem_count, skipped, map_headers = json.loads(bytes(content[8:offset]))
    map_index, start, goal = (
        np.frombuffer(content, "<i4", 3 * problem_count, offset).astype(np.int64).reshape(3, problem_count)
    )
    offset += 12 * problem_count
    maps = []
    for name, fingerprint, height, width in map_headers:
        map_offset, offset = offset, offset + (height * width + 7) // 8
        maps.append(Map(name, fingerprint, PackedGrid(bytes(content[map_offset:offset]), height, width, moves)))
    return Problems(tuple(maps), map_index, start, goal, moves, skipped=skipped)
