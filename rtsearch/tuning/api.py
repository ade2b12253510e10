"""`rtsearch.tune`."""

import hashlib
import os
import re
import shlex
import tomllib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import blocks
from blocks import Algorithm, InputError
from blocks.domains.grid.domain import is_planar_grid
from blocks.export.settings import check_exportable
from rtsearch.analysis.units import format_score
from rtsearch.analysis.validation.result import WINNER_ROLES, Validation
from rtsearch.definition.loader import parse_definition
from rtsearch.problems import Problems
from rtsearch.progress import Progress
from rtsearch.rows import Row
from rtsearch.store import DEFAULT_DATABASE
from rtsearch.study import Study, ignore_progress
from rtsearch.tuning.budget import EpisodeBudget
from rtsearch.tuning.study_file import build_study_text, load_table_problems

DEFAULT_TIME_LIMIT = 90.0
_LIMIT_KEYS = ("time_limit", "move_limit")


@dataclass(frozen=True)
class Tuning:
    """The result of `tune`."""

    study: Study
    """The generated study. Its `file` can be edited and run again."""
    validation: Validation
    export_options: list[str] | None
    """The options of `rtsearch export` for these problems, or None if they are not on grids."""

    @property
    def best(self) -> Algorithm | None:
        """The validated winner, or None if no finalist is eligible."""
        winner = self.validation.winner() if self.validation.sets else None
        return None if winner is None else blocks.parse(winner)

    def get_best_preset_row(self) -> Row | None:
        """Return the validation row of the named algorithm that has the best held-out mean."""
        presets = {str(blocks.parse(text)) for text in self.study.definition.validation.against}
        rows = (row for row in self._get_rows() if row["algorithm"] in presets)
        return min(rows, key=lambda row: row[row["objective"]], default=None)

    def format_messages(self) -> Iterator[str]:
        """Yield the winner, its gain over the best preset, and the command that exports it."""
        if self.best is None:
            return
        winner, preset = self._get_rows()[0], self.get_best_preset_row()
        objective = winner["objective"]
        yield f"winner: {self.best}, with {objective} {format_score(winner[objective], objective)}"
        if preset and preset["algorithm"] == winner["algorithm"]:
            yield f"gain: none, since the winner is the best preset, {preset['label']}"
        elif preset:
            significance = "significant" if preset["verdict"] in ("worse", "better") else "not significant"
            yield (
                f"gain: {1 - winner[objective] / preset[objective]:.1%} over the best preset, {preset['label']}, at "
                f"{format_score(preset[objective], objective)} ({significance})"
            )
        family_winners = (blocks.parse(row["algorithm"]) for row in self._get_rows() if row["role"] in WINNER_ROLES)
        exportable = next(filter(_is_exportable, family_winners), None)
        if exportable and self.export_options is not None:
            if exportable != self.best:
                yield "export supports neither time limits nor global searches, so this is the best other algorithm"
            yield f"export: {shlex.join(['rtsearch', 'export', str(exportable), *self.export_options])}"

    def _get_rows(self) -> list[Row]:
        return self.validation.get_rows(self.validation.sets[0]) if self.validation.sets else []


def tune(
    sources: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
    *,
    expansions: int | None = None,
    frame_budget: str | None = None,
    time_limit: float | None = None,
    move_limit: float | None = None,
    moves: str = "octile",
    terrain: str = "known",
    maps: str | None = None,
    goal_period: int | None = None,
    agent_centred: bool = False,
    name: str | None = None,
    seed: int = 0,
    db: str | Path = DEFAULT_DATABASE,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = ignore_progress,
    notice: Callable[[str], None] = Study.notice,
) -> Tuning:
    """Write a study file in the working directory, and run it. A repeated call resumes the study.

    Args:
        sources: One or more sources of problems, as in a study file.
        expansions: The maximum expansions of one episode. The default is 16.
        frame_budget: Instead of `expansions`, the maximum planning time of one episode, such as "100us".
        time_limit: The seconds of search, before validation. The default is 90.
        move_limit: Instead of `time_limit`, a reproducible budget of agent moves for each family.
        moves: The move rule.
        terrain: "known" or "unknown".
        maps: A glob pattern for the names of the maps to use.
        goal_period: On grids, the goal makes a random move after every this many moves of the agent.
        agent_centred: Whether to omit time-bounded search, which `rtsearch export` does not support.
        name: The study is written to `name`.toml. The default derives from the other arguments.
        seed: The study's seed.
        db: A SQLite path, or a SQLite or PostgreSQL URL.
        workers: The number of threads. The default is one per usable core.
        cluster: The address of a Dask scheduler to use instead of local threads.
        progress: A callback that receives progress updates.
        notice: A callback that receives messages.

    Returns:
        The study, its validation and its winner.

    Raises:
        InputError: An argument is invalid, or the file exists with another study in it.
    """
    budget = EpisodeBudget.from_options(expansions, frame_budget)
    if time_limit is not None and move_limit is not None:
        raise InputError(f"pass either time_limit or move_limit, got {time_limit!r} and {move_limit!r}")
    limits = {"time_limit": DEFAULT_TIME_LIMIT if time_limit is None else time_limit}
    limits = limits if move_limit is None else {"move_limit": move_limit}
    source_list: Sequence[Any] = sources if isinstance(sources, list | tuple) else [sources]
    for source in source_list:
        if not isinstance(source, str | os.PathLike):
            raise InputError(f"sources must be paths or source calls, which a file can hold, got {type(source)}")
    table: dict[str, Any] = {"from": list(map(os.fspath, source_list)), "moves": moves, "terrain": terrain}
    table |= {key: value for key, value in [("maps", maps), ("goal_period", goal_period)] if value is not None}
    text = build_study_text(table, budget, limits, agent_centred, seed)
    study_lines = _read_without_limits(text)
    name = (name or _derive_name(table["from"][0], study_lines)).removesuffix(".toml")
    path = Path(f"{name}.toml")
    if Path(name).name != name:
        raise InputError(f"name must not contain a directory, since sources are relative to the file, got {name!r}")
    parse_definition({"name": name, **tomllib.loads(text)}, "tune")
    if path.exists() and _read_without_limits(path.read_text("utf-8-sig", "replace")) != study_lines:
        raise InputError(f"{path} exists and has another study; use `rtsearch run {path}`, or pass another name")
    path.write_text(text, "utf-8")
    notice(f"wrote {path}; to continue or change the search, edit it, then: rtsearch run {shlex.quote(str(path))}")
    study = Study.from_file(path, db)
    study.notice = notice
    validation = study.run(workers=workers, cluster=cluster, progress=progress).validation
    return Tuning(study, validation, _list_export_options(load_table_problems(table)))


def _is_exportable(algorithm: Algorithm) -> bool:
    try:
        check_exportable(algorithm)
    except InputError:
        return False
    return True


def _list_export_options(problems: Problems) -> list[str] | None:
    grid = problems.maps[0].domain
    if not is_planar_grid(grid):
        return None
    options = ["--language", "c", "--out", "agent.h", "--moves", grid.moves, "--terrain", problems.terrain]
    return options + ["--edge-cost", grid.edge_cost] * grid.is_weighted


def _read_without_limits(text: str) -> list[str]:
    return [line for line in text.splitlines() if not line.startswith(_LIMIT_KEYS)]


def _derive_name(source: str, study_lines: list[str]) -> str:
    stem = re.sub(r"[^A-Za-z0-9]+", "-", Path(source.partition("(")[0]).stem).strip("-")[:40]
    return f"tune-{stem or 'maps'}-{hashlib.sha256(repr(study_lines).encode()).hexdigest()[:6]}"
