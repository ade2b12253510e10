"""Reader of the tile layers of Tiled maps, in XML (.tmx) or JSON (.tmj).

The published Tiled libraries require the tileset files, and decompress layers without a limit, so this module uses
the standard library's parsers.
"""

import base64
import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn
from xml.etree import ElementTree
lazy from compression import zstd

import numpy as np
from numpy.typing import NDArray

from blocks.errors import InputError, format_suggestion
from rtsearch.problems.compression import read_text
from rtsearch.problems.files import File, wrap_parse_errors
from rtsearch.problems.formats.registry import GRID, ReadableFormat, register_format
from rtsearch.problems.limits import MAX_DECODED_CELLS, MAX_TABLE_BYTES, check_grid_size

TILE_ID_MASK = 0x0FFFFFFF
"""The top four bits are flip flags."""
ORIENTATIONS = ("orthogonal", "isometric")
"""Those in which a cell's neighbours are those of a square grid."""
_XML_LAYER_TYPES = {"layer": "tilelayer", "group": "group", "objectgroup": "objectgroup", "imagelayer": "imagelayer"}

type _Node = dict[str, Any]
"""A map, layer or chunk with the keys of the JSON format."""


class Layer(NamedTuple):
    names: tuple[str, ...]
    """The names of its enclosing groups, then its own."""
    node: _Node

    @property
    def chunks(self) -> list[_Node]:
        if self.node["type"] != "tilelayer":
            return []
        return self.node["chunks"] if "chunks" in self.node else [self.node | {"x": 0, "y": 0}]


@dataclass(frozen=True)
class TiledMap:
    layers: list[Layer]
    """From bottom to top."""
    left: int
    top: int
    width: int
    height: int

    def select_layers(self, name: str) -> list[Layer]:
        """Return the tile layers that have `name`, or are in a group that has it."""
        layers = [layer for layer in self.layers if name in layer.names]
        if not layers:
            names = [name for layer in self.layers for name in layer.names]
            raise InputError(f"unknown layer {name!r}; {format_suggestion(name, names)}")
        for layer in layers:
            if layer.node["type"] != "tilelayer":
                raise InputError(f"the layer {layer.names[-1]!r} must be a tile layer, got type {layer.node['type']}")
        return layers

    def iter_tiles(self, layers: list[Layer]) -> Iterator[tuple[tuple[slice, slice], NDArray[np.uint32]]]:
        """Yield the rows and columns that each chunk of `layers` covers, and its global tile ids."""
        chunks = [(layer, chunk, _get_bounds(chunk)) for layer in layers for chunk in layer.chunks]
        if (cell_count := sum(width * height for _, _, (_, _, width, height) in chunks)) > MAX_DECODED_CELLS:
            raise InputError(f"the layers have {cell_count:,} cells in all; the limit is {MAX_DECODED_CELLS:,}")
        for layer, chunk, (x, y, width, height) in chunks:
            tiles = _decode_tiles(chunk["data"], layer.node, width * height)
            if len(tiles) != width * height:
                raise InputError(f"the data of the layer {layer.names[-1]!r} does not have {width}×{height} tiles")
            x, y = x - self.left, y - self.top
            yield (slice(y, y + height), slice(x, x + width)), tiles.reshape(height, width) & np.uint32(TILE_ID_MASK)


def parse_tiled_map(file: File) -> TiledMap:
    """Parse the structure of a map, without decoding its tiles. Call it within `wrap_parse_errors`."""
    text = read_text(file, MAX_TABLE_BYTES).lstrip()
    root = _convert_element(ElementTree.fromstring(text)) if text.startswith("<") else json.loads(text)
    if not isinstance(root, dict) or not {"width", "height", "layers"} <= root.keys():
        raise InputError("not a Tiled map: expected a map with a width, a height and layers")
    if (orientation := root.get("orientation", "orthogonal")) not in ORIENTATIONS:
        raise InputError(f"the orientation must be {' or '.join(ORIENTATIONS)}, got {orientation!r:.40}")
    layers = list(_iter_layers(root, ()))
    bounds = [_get_bounds(chunk) for layer in layers for chunk in layer.chunks]
    if not bounds:
        raise InputError("the map has no tile layer")
    left, top = min(x for x, _, _, _ in bounds), min(y for _, y, _, _ in bounds)
    width, height = (
        max(x + width for x, _, width, _ in bounds) - left,
        max(y + height for _, y, _, height in bounds) - top,
    )
    check_grid_size(width, height)
    return TiledMap(layers, left, top, width, height)


def _convert_element(element: ElementTree.Element) -> _Node:
    node: _Node = {**element.attrib, "type": _XML_LAYER_TYPES.get(element.tag)}
    node["layers"] = [_convert_element(child) for child in element if child.tag in _XML_LAYER_TYPES]
    if element.tag == "layer" and (data := element.find("data")) is not None:
        node |= data.attrib

        def get_data(parent: ElementTree.Element) -> str | list[str]:
            if "encoding" not in data.attrib:
                return [tile.get("gid", "0") for tile in parent.findall("tile")]
            return (parent.text or "").strip()

        chunks = [{**chunk.attrib, "data": get_data(chunk)} for chunk in data.findall("chunk")]
        node |= {"data": tiles} if (tiles := get_data(data)) else {"chunks": chunks}
    return node


def _iter_layers(parent: _Node, names: tuple[str, ...]) -> Iterator[Layer]:
    for node in parent["layers"]:
        layer = Layer((*names, str(node.get("name", ""))), node)
        yield from _iter_layers(node, layer.names) if node["type"] == "group" else [layer]


def _get_bounds(chunk: _Node) -> tuple[int, int, int, int]:
    x, y, width, height = (int(chunk[key]) for key in ("x", "y", "width", "height"))
    check_grid_size(width, height)
    return x, y, width, height


def _decode_tiles(data: str | list[Any], layer: _Node, expected_count: int) -> NDArray[np.uint32]:
    """Decode `data`. Decompression stops after one tile more than `expected_count`."""
    if layer.get("encoding") != "base64":
        return np.array(list(map(int, data.split(",") if isinstance(data, str) else data)), np.uint32)
    content, max_size = base64.b64decode(str(data)), 4 * (expected_count + 1)
    match layer.get("compression", ""):
        case "zlib" | "gzip":
            content = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(content, max_size)  # 32 accepts both headers
        case "zstd":
            content = zstd.ZstdDecompressor().decompress(content, max_size)
        case compression if compression:
            raise InputError(f"the compression must be zlib, gzip or zstd, got {compression!r:.40}")
    return np.frombuffer(content, "<u4", len(content) // 4)


def _reject_bare_path(file: File, _moves: str) -> NoReturn:
    with wrap_parse_errors(file.label, "a Tiled map"):
        names = ", ".join(repr(layer.names[-1]) for layer in parse_tiled_map(file).layers if layer.chunks)
        raise InputError(
            "a Tiled map does not say which cells are blocked; write tiled_map(file=…,blocked_layer=NAME) or "
            f"tiled_map(file=…,blocked_tiles=IDS). Its tile layers are {names:.300}"
        )


register_format(ReadableFormat(name="Tiled map", suffixes=(".tmx", ".tmj"), content_type=GRID, read=_reject_bare_path))
