"""Sparse tables for grids. Kernels index a `TiledPointer` as they index a `Pointer`, so no rule depends on the storage.

A *tile* holds the items of 8 × 8 cells, a *block* the addresses of 8 × 8 tiles, and a table's *directory* the
addresses of its blocks. Until their first write, all tiles and blocks are one shared tile and block of initial values.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from blocks.jit.decorators import inline, jit_kernel, jit_methods
from blocks.jit.intrinsics import as_pointer, build_stack_allocator, mark_cold_path, prefetch_column, select
from blocks.jit.memory import Pointer, Record
from blocks.jit.numba_internals import INLINE_OPTIONS
from blocks.jit.simd import LANE_COUNT, Lanes, load_lanes, load_neighbourhood

NODE_LENGTH = 64
"""The number of items in a tile, of tiles in a block, and of cells along a block's side."""
BLOCK_BYTES = 8 * NODE_LENGTH
MARGIN_ROWS = 2
"""The number of rows that may be accessed before the first row and after the last."""

ARENA = np.dtype([("next", np.int64), ("end", np.int64), ("free_lists", np.int64, (BLOCK_BYTES // NODE_LENGTH + 1,))])
"""A bump allocator, with a free list for each node size. Its owner keeps enough space between `next` and `end`."""
TILING = np.dtype(
    [
        (name, np.int64)
        for name in (
            "arena",
            "empty_block",
            "empty_tile",
            "tile_bytes",
            "stride",
            "reciprocal",  # `index * reciprocal >> shift` equals `index // stride`
            "shift",
            "blocks_per_row",
            "block_count",
        )
    ]
)
"""What the tables of one name have in common."""
TILED_TABLE = np.dtype([("directory", np.int64), ("tiling", np.int64)])
"""Replaces the address of a dense table in a record. `as_pointer` converts it to a `TiledPointer`."""

_allocate_lanes = build_stack_allocator(LANE_COUNT)


@inline
def _allocate_node(arena_address: int, prototype: int, byte_count: int) -> int:
    """Return the address of a new copy of the `byte_count` bytes at `prototype`."""
    arena = as_pointer(arena_address, ARENA)[0]
    node = arena.free_lists[byte_count // NODE_LENGTH]
    if node:
        arena.free_lists[byte_count // NODE_LENGTH] = as_pointer(node, np.int64)[0]
    else:
        node, arena.next = arena.next, arena.next + byte_count
    for i in range(byte_count // 8):
        as_pointer(node, np.int64)[i] = as_pointer(prototype, np.int64)[i]
    return node


@inline
def _free_node(arena_address: int, node: int, byte_count: int) -> None:
    free_lists = as_pointer(arena_address, ARENA)[0].free_lists
    as_pointer(node, np.int64)[0], free_lists[byte_count // NODE_LENGTH] = free_lists[byte_count // NODE_LENGTH], node


@inline
def _get_node_index(x: int, y: int) -> int:
    return (y & 7) << 3 | x & 7


@jit_methods
class TiledPointer(NamedTuple):
    """A tiled table of numbers of at most 8 bytes."""

    directory: Pointer[int]
    tilings: Pointer[Any]
    dtype: Any

    def locate_cell(self, index: int) -> tuple[int, int]:
        tiling = self.tilings[0]
        row = (index + MARGIN_ROWS * tiling.stride) * tiling.reciprocal >> tiling.shift
        return index + (MARGIN_ROWS - row) * tiling.stride, row

    def get_block_index(self, x: int, y: int) -> int:
        return (y >> 6) * self.tilings[0].blocks_per_row + (x >> 6)

    def find_tile(self, x: int, y: int) -> int:
        return as_pointer(self.directory[self.get_block_index(x, y)], np.int64)[_get_node_index(x >> 3, y >> 3)]

    def allocate_tile(self, x: int, y: int) -> int:
        tiling, block_index = self.tilings[0], self.get_block_index(x, y)
        if self.directory[block_index] == tiling.empty_block:
            self.directory[block_index] = _allocate_node(tiling.arena, tiling.empty_block, BLOCK_BYTES)
        tile = _allocate_node(tiling.arena, tiling.empty_tile, tiling.tile_bytes)
        as_pointer(self.directory[block_index], np.int64)[_get_node_index(x >> 3, y >> 3)] = tile
        return tile

    def list_addresses(self, index: int, addresses: Pointer[int], directory_address: int) -> None:
        """Write the addresses that a read of item `index` loads from: in the directory, the block and the tile."""
        x, y = self.locate_cell(index)
        block_index = self.get_block_index(x, y)
        addresses[0] = directory_address + 8 * block_index
        addresses[1] = self.directory[block_index] + 8 * _get_node_index(x >> 3, y >> 3)
        addresses[2] = self.find_tile(x, y) + (self.tilings[0].tile_bytes * _get_node_index(x, y) >> 6)

    def __getitem__(self, index: int) -> Any:  # type: ignore[override]
        x, y = self.locate_cell(index)
        return as_pointer(self.find_tile(x, y), self.dtype)[_get_node_index(x, y)]

    def __setitem__(self, index: int, value: float) -> None:
        x, y = self.locate_cell(index)
        tile = self.find_tile(x, y)
        if tile == self.tilings[0].empty_tile:
            mark_cold_path()
            tile = self.allocate_tile(x, y)
        as_pointer(tile, self.dtype)[_get_node_index(x, y)] = value


@inline
def as_tiled_pointer(address: Record, dtype: Any) -> Any:
    """Implement `as_pointer` for a `TILED_TABLE`. Callers type the `TiledPointer` as a `Pointer`."""
    return TiledPointer(as_pointer(address.directory, np.int64), as_pointer(address.tiling, TILING), dtype)


@inline
def _load_float(tile: int, x: int, y: int) -> float:
    return as_pointer(tile, np.float64)[_get_node_index(x, y)]


def _load_tiled_neighbourhood(table: TiledPointer, centre: int, stride: int) -> Lanes:
    x, y = table.locate_cell(centre)
    x = max(x, 1)  # the first column is padding, whose neighbours are masked
    north_west, north_east = table.find_tile(x - 1, y - 1), table.find_tile(x + 1, y - 1)
    south_west, south_east = table.find_tile(x - 1, y + 1), table.find_tile(x + 1, y + 1)
    # The cell between two corners is in the tile of the first, unless it starts a new tile.
    lanes = _allocate_lanes(0.0)
    lanes[0] = _load_float(north_west, x - 1, y - 1)
    lanes[1] = _load_float(select(x & 7, north_west, north_east), x, y - 1)
    lanes[2] = _load_float(north_east, x + 1, y - 1)
    lanes[3] = _load_float(select(y & 7, north_east, south_east), x + 1, y)
    lanes[4] = _load_float(south_east, x + 1, y + 1)
    lanes[5] = _load_float(select(x & 7, south_west, south_east), x, y + 1)
    lanes[6] = _load_float(south_west, x - 1, y + 1)
    lanes[7] = _load_float(select(y & 7, north_west, south_west), x - 1, y)
    return load_lanes(lanes)


def _prefetch_nothing(items: TiledPointer, centre: int, stride: int) -> None:
    pass


def _register_overload(function: Callable[..., object], implementation: Callable[..., object]) -> None:
    """Compile `function` as `implementation` if the first argument is a `TiledPointer`."""

    def select_implementation(table: types.Type, *arguments: types.Type) -> Callable[..., object] | None:
        return implementation if getattr(table, "instance_class", None) is TiledPointer else None

    overload(function, jit_options=INLINE_OPTIONS, strict=False)(select_implementation)


_register_overload(operator.getitem, TiledPointer.__getitem__)
_register_overload(operator.setitem, TiledPointer.__setitem__)
_register_overload(load_neighbourhood, _load_tiled_neighbourhood)
_register_overload(prefetch_column, _prefetch_nothing)


@overload(as_pointer, jit_options=INLINE_OPTIONS, strict=False)
def _select_as_pointer(address: types.Type, dtype: types.Type) -> Callable[..., object] | None:
    return as_tiled_pointer if isinstance(address, types.Record) else None


@jit_kernel
def clear_tables(tables: np.ndarray) -> None:
    """Return the tiles and blocks of `tables`, an array of `TILED_TABLE`, to their arena."""
    for table in tables:
        directory, tiling = as_pointer(table.directory, np.int64), as_pointer(table.tiling, TILING)[0]
        for block_index in range(tiling.block_count):
            block = directory[block_index]
            if block != tiling.empty_block:
                for tile_index in range(NODE_LENGTH):
                    tile = as_pointer(block, np.int64)[tile_index]
                    if tile != tiling.empty_tile:
                        _free_node(tiling.arena, tile, tiling.tile_bytes)
                _free_node(tiling.arena, block, BLOCK_BYTES)
                directory[block_index] = tiling.empty_block
