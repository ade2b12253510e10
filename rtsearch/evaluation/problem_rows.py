"""A result as one table row per problem."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from blocks.primitives.job_records import TerminationReason
from rtsearch.evaluation.result import Result
from rtsearch.rows import Row

_REASON_NAMES = {reason.value: reason.name.lower() for reason in TerminationReason}


def build_problem_columns(
    map_names: Sequence[str], map_index: NDArray[np.integer], coordinates: NDArray[np.number]
) -> dict[str, list[object]]:
    """Return the columns that identify each problem."""
    columns: dict[str, list[object]] = {"map": [map_names[index] for index in map_index]}
    return columns | dict(zip(("start_x", "start_y", "goal_x", "goal_y"), coordinates.T.tolist(), strict=True))


def iter_problem_rows(
    result: Result, shared_columns: Row, problem_columns: dict[str, list[object]], metrics: Iterable[str]
) -> Iterator[Row]:
    """Yield a row for each started run of `result`, which may cover only a prefix of `problem_columns`."""
    arrays = {"cost": result.outcomes["cost"], "optimal": result.optimal}
    arrays |= {name: result.outcomes[name] for name in ("moves", "expansions", "episodes")}
    arrays |= {"solved": result.solved, "overflowed": result.outcomes["overflowed"]}
    arrays |= {name: result.values(name) for name in metrics if name not in arrays}
    columns = problem_columns | {name: array.tolist() for name, array in arrays.items()}
    columns["end"] = [_REASON_NAMES[reason] for reason in result.outcomes["end"].tolist()]
    for values in compress(zip(*columns.values(), strict=False), result.started):
        yield shared_columns | dict(zip(columns, values, strict=True))
