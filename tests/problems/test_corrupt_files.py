"""Every reader gives a result or an InputError for arbitrary bytes, and rejects decompression bombs."""

import gzip
import json
import struct
import zlib
from io import BytesIO

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import io, sparse

from rtsearch import InputError, load_problems
from rtsearch.problems import compression
from support.sample_files import (
    ROS_YAML,
    encode_image,
    encode_npy,
    format_movingai_map,
    format_tmj,
    format_tmx,
    write_file,
)

FREE = np.array([[1, 1, 1], [1, 0, 1]], bool)
MATRIX = sparse.csr_array([[0, 1.5, 0], [1.5, 0, 2], [0, 2, 0]])


def serialise(write):
    write(stream := BytesIO())
    return stream.getvalue()


# By file name: the source, and valid content. A source may use the other files.
SAMPLES = {
    "a.png": ("a.png", encode_image(FREE)),
    "a.pgm": ("a.pgm", encode_image(FREE, "ppm", "L")),
    "a.yaml": ("a.yaml", ROS_YAML.format("a.pgm")),
    "a.json": ("a.json", json.dumps(FREE.tolist())),
    "a.npy": ("a.npy", encode_npy(FREE)),
    "a.tmx": ("tiled_map(file=a.tmx,blocked_layer=walls)", format_tmx({"walls": ~FREE * 2}, "zlib")),
    "a.tmj": ("tiled_map(file=a.tmj,blocked_tiles=2)", format_tmj({"walls": ~FREE * 2})),
    "a.vw": ("a.vw", "3\n2\n___\n@#*\n"),
    "a.track": ("a.track", "3\n2\n___\n@#*\n"),
    "a.map": ("a.map", format_movingai_map(["..S", ".@."])),
    "version-0.txt": ("version-0.txt", "0 a.map 0 1 2 1 4\n"),
    "a.gr": ("a.gr", "c a\np sp 3 3\na 1 2 4\na 2 3 4\na 3 1 9\n"),
    "a.co": ("a.gr", "p aux sp co 3\nv 1 0 0\nv 2 1 0\nv 3 2 0\n"),
    "edges.csv": ("edges.csv", "source,target,weight\n0,1,1.5\n1,2,2\n"),
    "points.csv": ("graph(file=edges.csv,coordinates=points.csv)", "id;x;y\n0;0;0\n1;1,5;0\n2;2;2\n"),
    "a.mtx": ("a.mtx", serialise(lambda stream: io.mmwrite(stream, MATRIX))),
    "a.npz": ("a.npz", serialise(lambda stream: sparse.save_npz(stream, MATRIX))),
    "a.mat": ("a.mat", serialise(lambda stream: io.savemat(stream, {"Problem": {"A": MATRIX}}))),
    "boards.txt": ("tiles(file=boards.txt)", "7 1 0 2 3 4 5 6 7 8 1\n"),
    "lengths.txt": ("tiles(file=boards.txt,lengths=lengths.txt)", "7 1\n"),
    "a.st": ("tiles(file=a.st,layout=board)", "3 3\nstarting positions\n1 0 2 3 4 5 6 7 8\ngoal\n0 1 2 3 4 5 6 7"),
    "costs.csv": ("cost_grid(file=costs.csv)", "1,2,3\n1,0,1.5\n"),
    "costs.toml": ("terrain_map(file=a.map,costs=costs.toml)", "S = 3.0\n"),
}
INSERTIONS = st.binary(max_size=8) | st.text('0123456789 -.,;"e#\n[]', max_size=4).map(str.encode)


@pytest.mark.parametrize("name", SAMPLES)
def test_arbitrary_bytes_give_problems_or_input_error(tmp_path, name):
    for other_name, (_, content) in SAMPLES.items():
        write_file(tmp_path / other_name, content)
    source, valid = SAMPLES[name][0], (tmp_path / name).read_bytes()
    assert len(load_problems(source, base=tmp_path))
    edits = st.tuples(st.integers(0, len(valid)), st.integers(0, 8), INSERTIONS)

    @settings(max_examples=4 if name == "a.mat" else 40, suppress_health_check=list(HealthCheck))
    @given(st.binary() | edits.map(lambda edit: valid[: edit[0]] + edit[2] + valid[edit[0] + edit[1] :]))
    def check_content(content):
        write_file(tmp_path / name, content)
        try:
            problems = load_problems(source, base=tmp_path)
        except InputError as error:
            assert any(file_name in str(error) for file_name in (name, source))
        else:
            problems.maps[0].domain.validate_problems(problems.start, problems.goal)

    check_content()


def test_matlab_file_that_crashes_scipy_is_rejected(tmp_path):
    content = serialise(lambda stream: io.savemat(stream, {"A": MATRIX}))
    invalid_type = content.replace(struct.pack("<II", 9, 32), struct.pack("<II", 0, 32))  # the tag of the values
    with pytest.raises(InputError, match="cannot be read as a MATLAB file"):
        load_problems(write_file(tmp_path / "a.mat", invalid_type))


def build_png_header(side):
    chunk = b"IHDR" + struct.pack(">II5B", side, side, 1, 0, 0, 0, 0)
    return encode_image(FREE)[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + encode_image(FREE)[33:]


ZEROS = np.zeros(1 << 18)
BOMBS = {
    "a.mtx.gz": gzip.compress(ZEROS.tobytes()),
    "a.gr.gz": gzip.compress(ZEROS.tobytes()),
    "a.csv.gz": gzip.compress(ZEROS.tobytes()),
    "a.npz": serialise(lambda stream: np.savez_compressed(stream, data=ZEROS)),
    "a.mat": serialise(lambda stream: io.savemat(stream, {"data": ZEROS}, do_compression=True)),
    "large.png": build_png_header(12_000),
    "huge.png": build_png_header(100_000),
    "a.vw": "99999\n99999\n@*",
    "a.tmj": format_tmj({"walls": FREE * 1}).replace('"width": 3', '"width": 1000000'),
}


@pytest.mark.parametrize("name", BOMBS)
def test_oversized_content_is_rejected(tmp_path, monkeypatch, name):
    monkeypatch.setattr(compression, "MIN_BOMB_BYTES", 1000)
    with pytest.raises(InputError, match=f"{name}: .*limit"):
        load_problems(write_file(tmp_path / name, BOMBS[name]))


@pytest.mark.parametrize("encoding", ["zlib", "gzip", "zstd"])
def test_tiled_layer_larger_than_declared_is_rejected(tmp_path, encoding):
    text = format_tmx({"walls": ZEROS.reshape(512, 512)}, encoding).replace('="512"', '="2"')
    with pytest.raises(InputError, match="does not have 2×2 tiles"):
        load_problems(f"tiled_map(file={write_file(tmp_path / 'a.tmx', text)},blocked_layer=walls)")
