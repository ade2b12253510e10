"""Time each file reader at a usual size and at ten times that size."""

import json
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import io, sparse

from blocks import Tiles
from rtsearch import load_problems
from rtsearch.report.tables import render

CELL_COUNT, NODE_COUNT, BOARD_COUNT = 512**2, 10_000, 1000
REPEAT_COUNT = 3


def write_text(name: str, text: str) -> str:
    Path(name).write_text(text)
    return name


def format_rows(rows: np.ndarray, delimiter: str = " ", prefix: str = "") -> str:
    return "".join(f"{prefix}{delimiter.join(map(str, row))}\n" for row in rows.tolist())


def iter_grid_sources(cell_count: int, rng: np.random.Generator) -> Iterator[str]:
    side = round(cell_count**0.5)
    free = rng.random((side, side)) > 0.2
    free[0] = True
    Image.fromarray(free).save("a.png")
    Image.fromarray(free).convert("L").save("a.pgm")
    yield "a.png"
    yield write_text("a.yaml", "image: a.pgm\nfree_thresh: 0.196\noccupied_thresh: 0.65\n")
    yield write_text("a.json", json.dumps(free.tolist()))
    header = f"type octile\nheight {side}\nwidth {side}\nmap\n"
    yield write_text("a.map", header + format_rows(np.where(free, ".", "@"), ""))
    symbols = np.where(free, "_", "#")
    symbols[0, [0, -1]] = "@", "*"
    yield from (write_text(name, f"{side}\n{side}\n{format_rows(symbols, '')}") for name in ("a.vw", "a.track"))
    size, tiles = f'width="{side}" height="{side}"', format_rows(1 - free.reshape(1, -1), ",")
    write_text("a.tmx", f'<map {size}><layer name="a" {size}><data encoding="csv">{tiles}</data></layer></map>')
    yield "tiled_map(file=a.tmx,blocked_layer=a)"
    yield f"cost_grid(file={write_text('costs.csv', format_rows(free * 3, ','))})"
    yield f"terrain_map(file=a.map,costs={write_text('costs.toml', '"." = 2')})"


def iter_graph_sources(node_count: int, rng: np.random.Generator) -> Iterator[str]:
    tails = np.arange(node_count).repeat(4)
    heads, costs = (tails + np.tile([1, -1, 100, -100], node_count)) % node_count, rng.integers(1, 99, len(tails))
    arcs, matrix = np.column_stack([tails, heads, costs]), sparse.coo_array((costs, (tails, heads)))
    points = np.column_stack([np.arange(node_count), rng.integers(10**6, size=(node_count, 2))])
    write_text("a.co", f"p aux sp co {node_count}\n" + format_rows(points + np.array([1, 0, 0]), prefix="v "))
    yield write_text("a.gr", f"p sp {node_count} {len(arcs)}\n" + format_rows(arcs + 1, prefix="a "))
    yield write_text("edges.csv", "source,target,weight\n" + format_rows(arcs, ","))
    io.mmwrite("a.mtx", matrix)
    sparse.save_npz("a.npz", matrix)
    io.savemat("a.mat", {"Problem": {"A": matrix}})
    yield from ("a.mtx", "a.npz", "a.mat")
    yield f"graph(file=a.npz,coordinates={write_text('points.csv', 'id,x,y\n' + format_rows(points, ','))})"


def iter_tile_sources(board_count: int, rng: np.random.Generator) -> Iterator[str]:
    boards = Tiles(4).decode_boards(Tiles(4).random_problems(board_count, rng)[0])
    yield f"tiles(file={write_text('boards.txt', format_rows(boards))})"


def measure_cpu_seconds(source: str) -> float:
    """Return the CPU time of one load, including that of child processes."""
    start_time = time.process_time() + sum(os.times()[2:4])
    load_problems(source)
    return time.process_time() + sum(os.times()[2:4]) - start_time


def main() -> None:
    seconds: dict[str, list[float]] = {}
    families = (iter_grid_sources, CELL_COUNT), (iter_graph_sources, NODE_COUNT), (iter_tile_sources, BOARD_COUNT)
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        for iter_sources, size in families:
            for scale in (1, 10):
                for source in iter_sources(scale * size, np.random.default_rng(0)):
                    seconds.setdefault(source, []).append(min(measure_cpu_seconds(source) for _ in range(REPEAT_COUNT)))
    rows = [
        {"source": source, "cpu_seconds": usual, "cpu_seconds_at_10x": large, "ratio": large / usual}
        for source, (usual, large) in seconds.items()
    ]
    print(render(rows, "table"))


if __name__ == "__main__":
    main()
