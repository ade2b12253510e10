"""Writers of one grid in each supported file format."""

import base64
import gzip
import json
import zlib
from compression import zstd
from io import BytesIO

import numpy as np
from PIL import Image

COMPRESSORS = {"": bytes, "zlib": zlib.compress, "gzip": gzip.compress, "zstd": zstd.compress}
ROS_YAML = "image: {}\nresolution: 0.05\norigin: [0, 0, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"


def encode_image(pixels, image_format="PNG", mode=None, **options):
    stream = BytesIO()
    Image.fromarray(pixels).convert(mode).save(stream, image_format, **options)
    return stream.getvalue()


def format_movingai_map(rows):
    return f"type octile\nheight {len(rows)}\nwidth {len(rows[0])}\nmap\n" + "\n".join(map("".join, rows))


def encode_tiles(tiles, encoding):
    """`encoding` is `csv`, or a key of COMPRESSORS for base64."""
    if encoding == "csv":
        return ",".join(map(str, tiles.ravel()))
    return base64.b64encode(COMPRESSORS[encoding](tiles.astype("<u4").tobytes())).decode()


def format_tmx(layers, encoding="csv"):
    height, width = next(iter(layers.values())).shape
    attributes = 'encoding="csv"' if encoding == "csv" else f'encoding="base64" compression="{encoding}"'
    elements = [
        f'<layer name="{name}" width="{width}" height="{height}"><data {attributes}>\n'
        f"{encode_tiles(tiles, encoding)}\n</data></layer>"
        for name, tiles in layers.items()
    ]
    tileset = '<tileset firstgid="1" source="missing.tsx"/>'
    return f'<map orientation="orthogonal" width="{width}" height="{height}">{tileset}{"".join(elements)}</map>'


def format_tmj(layers):
    height, width = next(iter(layers.values())).shape
    size = {"width": width, "height": height}
    nodes = [
        {"type": "tilelayer", "name": name, "data": tiles.ravel().tolist()} | size for name, tiles in layers.items()
    ]
    return json.dumps(size | {"layers": nodes})


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def encode_npy(array):
    np.save(stream := BytesIO(), array)
    return stream.getvalue()
