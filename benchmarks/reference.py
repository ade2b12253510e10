"""Build and run the C reference in ../shared."""

import io
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from blocks import Algorithm
from blocks.presets import name_of
from rtsearch.problems import Problems

SHARED_DIRECTORY = Path(__file__).parents[2] / "shared"


class Reference(tempfile.TemporaryDirectory):
    """A temporary directory with the compiled reference program and the maps of `problems`."""

    def __init__(self, problems: Problems, processor: str = "native") -> None:
        super().__init__()
        self._rules = [problems.moves, problems.terrain]
        flags = ["-O3", f"-march={processor}", "-ffp-contract=off"]
        subprocess.run(
            ["cc", *flags, SHARED_DIRECTORY / "reference/reference.c", "-o", "run", "-lm"], cwd=self.name, check=True
        )
        for map_index, map_ in enumerate(problems.maps):
            free = map_.unpack().free
            cells = np.pad(np.where(free, ord("."), ord("@")), [(0, 0), (0, 1)], constant_values=ord("\n"))
            header = "type octile\nheight {}\nwidth {}\nmap\n".format(*free.shape)
            Path(self.name, str(map_index)).write_bytes(header.encode() + cells.astype(np.uint8).tobytes())
        rows = zip(problems.map_index, problems.coordinates().astype(int), problems.optimal.tolist(), strict=True)
        self.problem_lines = "".join(
            "{} {} {} {} {} {!r}\n".format(map_index, *endpoints, optimal) for map_index, endpoints, optimal in rows
        )

    def __enter__(self) -> Self:
        return self

    def run(self, algorithm: Algorithm, cutoff: float) -> tuple[NDArray[Any], float]:
        """Return per-problem records (cost, optimal, moves, expansions, episodes, h_increase, solved) and CPU time."""
        command = ["./run", *self._rules, *map(str, [cutoff, *_build_agent_arguments(algorithm)])]
        process = subprocess.run(
            command, input=self.problem_lines, capture_output=True, text=True, check=True, cwd=self.name
        )
        totals = dict(pair.split("=") for pair in process.stderr.split())
        return np.genfromtxt(io.StringIO(process.stdout), delimiter=",", names=True, ndmin=1), float(totals["seconds"])


def _build_agent_arguments(algorithm: Algorithm) -> Sequence[Any]:
    values = algorithm.parameters
    if values["lookahead"] != "none":
        return {"RTAA": "rtaa", "LSS-LRTA": "lss"}[str(name_of(algorithm)).partition("*")[0]], values["n"]
    return "step", *(values[name] for name in ("w", "wc", "lop", "b")), int(values["da"]), int(values["expendable"])
