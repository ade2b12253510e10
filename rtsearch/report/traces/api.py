"""`show`: trace algorithms on one problem, and save an image, an animation or the moves."""

import csv
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

import blocks
from blocks import Algorithm, InputError
from blocks.domains.base import Domain, Floats, States
from blocks.errors import check_choice, format_count
from blocks.presets import name_of
from blocks.primitives.job_records import TerminationReason
from blocks.runtime.api import Trace
from rtsearch.evaluation import Limits, build_jobs, check_supported
from rtsearch.problems import Problems
from rtsearch.report.output_paths import check_suffix
from rtsearch.report.style import FIGURE_FORMATS, encode_figure, format_number, use_report_style
from rtsearch.report.traces.optimal_path import find_optimal_path
from rtsearch.report.traces.recording import Recording
from rtsearch.report.traces.rendering import (
    Run,
    Scene,
    get_background,
    has_moving_obstacles,
    render_animation,
    render_figure,
)
from rtsearch.rows import Row, abbreviate, escape_control_characters

HEAT_LABELS = {"visits": "visits", "h": "learned h − h0", "none": ""}
MAX_PANELS = 12
MAX_FRAMES = 1000
MAX_TRACED_MOVES = 20_000_000


def show(
    algorithms: str | Algorithm | Iterable[str | Algorithm],
    problems: Problems,
    out: str | Path,
    *,
    problem: int | None = None,
    heat: str = "visits",
    frames: int | None = None,
    cutoff: float = 1000.0,
    max_moves: int | None = None,
    seed: int = 0,
) -> list[Row]:
    """Run algorithms on one problem, and write an image, an animation or a table of moves.

    Args:
        algorithms: From 1 to 12 algorithms, as objects or in notation.
        problems: The set that contains the problem.
        out: The output path. The suffix selects an image (.png, .svg, .pdf), an animation (.gif) or moves (.csv).
        problem: The problem's index. The default is the problem with the most distant endpoints.
        heat: The value that colours cells: "visits", "h" (images only) or "none".
        frames: The maximum frame count of an animation. The default is 80, or 300 in Traffic.
        cutoff: The cost limit of a run, as a multiple of the optimal cost.
        max_moves: The move limit of a run.
        seed: The seed for random tie-breaking, as in `evaluate`.

    Returns:
        A row for each algorithm, with the problem and the outcome.

    Raises:
        InputError: If an argument is invalid, or the domain does not support an algorithm or the output format.
    """
    out = Path(out)
    format = check_suffix(out, [*FIGURE_FORMATS, "gif", "csv"])
    parsed = [
        blocks.parse(algorithm)
        for algorithm in ([algorithms] if isinstance(algorithms, str | Algorithm) else algorithms)
    ]
    problem = _find_max_distance_problem(problems) if problem is None else problem
    if not 0 <= problem < len(problems):
        raise InputError(f"problem must be an index from 0 to {len(problems) - 1}, got {problem}")
    selected = problems[np.array([problem])]
    map = selected.maps[selected.map_index[0]]
    map.check_unmodified()
    _validate_options(len(parsed), format, heat, frames, map.domain, selected)
    check_supported(parsed, selected)

    (job,) = build_jobs(selected, Limits(cutoff, max_moves), seed)
    job["max_moves"] = min(job["max_moves"], MAX_TRACED_MOVES)
    with ExitStack() as files:
        recordings = [Recording(files.enter_context(TemporaryFile())) for _ in parsed]
        traces = [
            blocks.trace_agent(map.domain, algorithm, job, terrain=selected.terrain, on_entries=recording.append)
            for algorithm, recording in zip(parsed, recordings, strict=True)
        ]
        optimal, problem_columns = float(selected.optimal[0]), _build_problem_columns(problem, selected)
        rows = [
            {"algorithm": str(algorithm)}
            | problem_columns
            | _build_outcome_columns(trace, optimal)
            | {"label": name_of(algorithm) or abbreviate(str(algorithm))}
            for algorithm, trace in zip(parsed, traces, strict=True)
        ]
        if format == "csv":
            _write_traces(out, map.domain, parsed, recordings)
            return rows
        scene = _build_scene(selected, job, problem_columns, heat)
        runs = [_build_run(map.domain, *run, heat) for run in zip(traces, recordings, rows, strict=True)]
        with use_report_style():
            if format == "gif":
                frame_count = frames or (300 if has_moving_obstacles(map.domain) else 80)
                out.write_bytes(render_animation(scene, runs, frame_count))
            else:
                out.write_bytes(encode_figure(render_figure(scene, runs), format))
    return rows


def _build_problem_columns(index: int, selected: Problems) -> Row:
    endpoints = zip(("start_x", "start_y", "goal_x", "goal_y"), selected.coordinates()[0].tolist(), strict=True)
    return {"problem": index, "map": selected.maps[0].name} | dict(endpoints)


def _build_scene(selected: Problems, job: np.void, problem_columns: Row, heat: str) -> Scene:
    domain, optimal = selected.maps[0].domain, float(selected.optimal[0])
    title = "{map}: ({start_x:g}, {start_y:g}) to ({goal_x:g}, {goal_y:g})".format(**problem_columns)
    title += "" if np.isnan(optimal) else f", optimal cost {format_number(optimal)}"
    title += ", unknown terrain" if selected.terrain == "unknown" else ""
    optimal_path = find_optimal_path(domain, job, optimal)
    return Scene(
        escape_control_characters(title), domain, int(job["goal"]), optimal_path, HEAT_LABELS[heat], heat == "visits"
    )


def _validate_options(
    algorithm_count: int, format: str, heat: str, frames: int | None, domain: Domain, selected: Problems
) -> None:
    check_choice("heat", heat, HEAT_LABELS)
    if not 1 <= algorithm_count <= MAX_PANELS:
        raise InputError(f"algorithms must have from 1 to {MAX_PANELS} items, got {algorithm_count}")
    if frames is not None and not 1 <= frames <= MAX_FRAMES:
        raise InputError(f"frames must be from 1 to {MAX_FRAMES}, got {frames}")
    if format == "gif" and heat == "h":
        raise InputError("heat must be 'visits' or 'none' for an animation, got 'h', which needs a still image")
    if format != "csv" and get_background(domain, selected.start[0]) is None:
        domain_name = type(domain).__name__
        if not _has_coordinates(domain):
            raise InputError(f"the states of {domain_name} have no coordinates to draw; write the moves to a .csv file")
        if format == "gif":
            raise InputError(f"an animation needs a map of cells, which {domain_name} lacks; write a still image")


def _has_coordinates(domain: Domain) -> bool:
    return type(domain).coordinates is not Domain.coordinates and getattr(domain, "points", True) is not None


def _find_max_distance_problem(problems: Problems) -> int:
    endpoints = problems.coordinates().astype(np.float64)
    return int(np.hypot(*(endpoints[:, 2:] - endpoints[:, :2]).T).argmax())


def _build_outcome_columns(trace: Trace, optimal: float) -> Row:
    outcome = trace.outcome
    if outcome["end"] == TerminationReason.NOT_A_NUMBER:
        raise InputError("a block or the domain's heuristic returned NaN (not a number)")
    counts = {name: outcome[name].item() for name in ("moves", "expansions", "restarts")}
    return {
        "cost": outcome["cost"].item(),
        "optimal": optimal,
        **counts,
        "end": TerminationReason(outcome["end"]).name.lower(),
    }


def _build_run(domain: Domain, trace: Trace, recording: Recording, row: Row, heat: str) -> Run:
    # A dead end in Traffic or on a racetrack applies to one tick or velocity, not to the whole cell.
    removed = trace.removed if domain.reversible else trace.removed[:0]
    return Run(row["label"], _format_run_summary(row), recording, removed, *_compute_heat(trace, recording, heat))


def _format_run_summary(row: Row) -> str:
    parts = [format_count(row["moves"], "move")]
    if row["restarts"]:
        parts.append(format_count(row["restarts"], "restart"))
    if row["end"] != "solved":
        parts.append(f"not solved ({row['end'].replace('_', ' ')})")
    elif not np.isnan(row["optimal"]):
        parts.append(f"suboptimality {format_number(row['cost'] / row['optimal'])}")
    return ", ".join(parts)


def _compute_heat(trace: Trace, recording: Recording, heat: str) -> tuple[States, Floats]:
    if heat == "h":
        return trace.learned_states, trace.learned_h - trace.initial_h
    states, counts, _ = recording.visits
    is_shown = (counts > 0) & (heat == "visits")
    return states[is_shown], counts[is_shown].astype(np.float64)


def _write_traces(out: Path, domain: Domain, algorithms: Sequence[Algorithm], recordings: Sequence[Recording]) -> None:
    with out.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["algorithm", "move", "x", "y", "cost"] + ([] if domain.is_planar_grid else ["state"]))
        for algorithm, recording in zip(algorithms, recordings, strict=True):
            for index, entries in recording.iter_chunks():
                states = entries["state"]
                columns = [index + np.arange(len(states)), *domain.coordinates(states), entries["cost"]]
                columns += [] if domain.is_planar_grid else [states]
                notations = [str(algorithm)] * len(states)
                writer.writerows(zip(notations, *(column.tolist() for column in columns), strict=True))
