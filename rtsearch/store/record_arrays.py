"""Structured NumPy arrays as compressed, self-describing bytes."""

import json
import zlib
from collections.abc import Mapping
from functools import cache

import numpy as np
from numpy.typing import NDArray

from blocks.errors import InputError


def pack_records(records: NDArray[np.void], keys: Mapping[str, str]) -> bytes:
    """Serialise `records`, with each field under its name in `keys`.

    Byte i of all records is contiguous, so that high-order bytes and constant fields compress well.
    """
    fields = {keys[name]: records.dtype[name] for name in records.dtype.names or ()}
    header = json.dumps([[key, field.base.str, *field.shape] for key, field in fields.items()]).encode()
    unpadded = records.astype(_parse_header(header))  # structured arrays are cast by field position
    byte_planes = unpadded.view(np.uint8).reshape(len(unpadded), unpadded.itemsize).T
    return zlib.compress(header + b"\n" + byte_planes.tobytes(), level=4)


def unpack_records(packed: bytes, dtype: np.dtype[np.void], keys: Mapping[str, str]) -> NDArray[np.void]:
    """Invert `pack_records`. A field whose key was added after `packed` was written is zero."""
    try:
        header, _, byte_planes = zlib.decompress(packed).partition(b"\n")
    except zlib.error as error:
        raise InputError(f"the database contains corrupt results: {error}") from None
    layout = _parse_header(header)
    unpadded = np.frombuffer(byte_planes, np.uint8).reshape(layout.itemsize, -1).T.copy().view(layout)[:, 0]
    records = np.zeros(len(unpadded), dtype)
    for name in dtype.names or ():
        if keys[name] in (layout.names or ()):
            records[name] = unpadded[keys[name]]
    return records


@cache
def _parse_header(header: bytes) -> np.dtype[np.void]:
    return np.dtype([(key, type_string, tuple(shape)) for key, type_string, *shape in json.loads(header)])
