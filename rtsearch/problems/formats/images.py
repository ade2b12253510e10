"""Readers of grids with one cell per pixel: plain images and ROS occupancy maps."""

import re
import reprlib
import warnings
from contextlib import suppress
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import yaml
lazy from PIL import Image, ImageOps

from blocks.domains.grid.domain import MAX_SIDE, Grid
from blocks.errors import InputError
from rtsearch.problems.compression import read_bytes, read_text
from rtsearch.problems.files import File, wrap_parse_errors
from rtsearch.problems.formats.registry import GRID, GridWithProblem, ReadableFormat, register_format
from rtsearch.problems.limits import MAX_DECODED_CELLS, MAX_METADATA_BYTES, check_grid_size

PILLOW_FORMATS = ("PNG", "BMP", "GIF", "JPEG", "PPM", "TIFF", "WEBP")
MIN_MARKER_INTENSITY = 100
ROS_MODES = ("trinary", "scale", "raw")
_RED, _GREEN = 0, 1


def _decode_image(file: File) -> tuple[Image.Image, bool]:
    """Return the image in RGBA mode, and whether its compression is lossy."""
    with wrap_parse_errors(file.label, "an image"), warnings.catch_warnings(action="ignore"):
        content = read_bytes(file)
        try:
            image: Image.Image = Image.open(BytesIO(content), formats=PILLOW_FORMATS)
        except Image.UnidentifiedImageError:
            raise InputError(f"not an image in one of the formats {', '.join(PILLOW_FORMATS)}") from None
        except Image.DecompressionBombError:
            raise InputError(f"too large; the limit is {MAX_SIDE} per side and {MAX_DECODED_CELLS:,} cells") from None
        check_grid_size(*image.size)
        is_lossy = image.format in ("JPEG", "MPO") or (image.format == "WEBP" and b"VP8L" not in content)
        image = ImageOps.exif_transpose(image)
        if image.mode.startswith("I"):  # `convert` would clip 16-bit values instead of scaling them
            image = Image.fromarray(np.ceil(np.asarray(image).clip(0, 65535) / np.float32(257)).astype(np.uint8))
        return image.convert("RGBA"), is_lossy


def _read_image(file: File, moves: str) -> Grid | GridWithProblem:
    image, is_lossy = _decode_image(file)
    opaque_image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    channels = [np.asarray(opaque_image.getchannel(name)) for name in "RGB"]
    grid = Grid(np.maximum.reduce(channels) >= (128 if is_lossy else 1), moves)
    start, goal = _find_marker(channels, _GREEN), _find_marker(channels, _RED)
    return GridWithProblem(grid, (*start, *goal)) if start and goal else grid


def _find_marker(channels: list[NDArray[np.uint8]], index: int) -> tuple[int, int] | None:
    """Return the x and y of the only pixel in which channel `index` is over twice the others, or None."""
    others = np.maximum(channels[index - 1], channels[index - 2])
    is_marker = (channels[index] >= MIN_MARKER_INTENSITY) & (channels[index] // 2 > others)
    y, x = divmod(int(is_marker.argmax()), is_marker.shape[1])
    return (x, y) if np.count_nonzero(is_marker) == 1 else None


def _parse_ros_metadata(file: File) -> tuple[dict[str, Any], File]:
    """Return the keys of a ROS map's YAML file, and the image that it names."""
    with wrap_parse_errors(file.label, "a ROS map"):
        metadata = yaml.safe_load(read_text(file, MAX_METADATA_BYTES))
        if not isinstance(metadata, dict) or not isinstance(metadata.get("image"), str):
            raise InputError("not a ROS map: the key 'image' must name an image file")
        if not (image_file := file.find_relative(metadata["image"])):
            raise InputError(f"cannot find the image {metadata['image']!r}, relative to this file")
        return metadata, image_file


def _get_fraction(metadata: dict[str, Any], key: str, default: float | None = None) -> float:
    value: Any = metadata.get(key, default)
    with suppress(TypeError, ValueError, OverflowError):
        if 0 <= float(value) <= 1:
            return float(value)
    raise InputError(f"{key} must be a number from 0 to 1, got {reprlib.repr(value)}")


def _read_ros_map(file: File, moves: str) -> Grid:
    metadata, image_file = _parse_ros_metadata(file)
    pixels = np.asarray(_decode_image(image_file)[0])
    with wrap_parse_errors(file.label, "a ROS map"):
        if (mode := metadata.get("mode", "trinary")) not in ROS_MODES:
            raise InputError(f"mode must be one of {', '.join(ROS_MODES)}, got {reprlib.repr(mode)}")
        intensity = np.arange(3 * 255 + 1) / 3  # indexed by the sum of the colour channels
        if mode == "raw":
            occupancy = intensity / 100
        else:
            occupancy = (intensity if _get_fraction(metadata, "negate", 0) else 255 - intensity) / 255
        is_free = occupancy < _get_fraction(metadata, "free_thresh")
        is_free &= occupancy <= _get_fraction(metadata, "occupied_thresh")
        return Grid(is_free[pixels[..., :3].sum(axis=2, dtype=np.uint16)] & (pixels[..., 3] == 255), moves)


def _list_ros_parts(file: File) -> list[File] | None:
    with wrap_parse_errors(file.label, "a ROS map"):
        is_map = re.search(rb"(?m)^\W{0,9}image\W{0,9}:", content := read_bytes(file)) and b"free_thresh" in content
    return [_parse_ros_metadata(file)[1]] if is_map else None


register_format(
    ReadableFormat(
        name="image",
        suffixes=(".png", ".bmp", ".gif", ".jpg", ".jpeg", ".pbm", ".pgm", ".ppm", ".pnm", ".tif", ".tiff", ".webp"),
        signature=rb"\x89PNG|GIF8[79]a|\xff\xd8\xff|P[1-6]\s+[#\d]",
        content_type=GRID,
        read=_read_image,
    )
)
register_format(
    ReadableFormat(
        name="ROS map", suffixes=(".yaml", ".yml"), content_type=GRID, read=_read_ros_map, list_parts=_list_ros_parts
    )
)
