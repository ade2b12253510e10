"""`rtsearch show`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import rtsearch
from rtsearch.cli import options
from rtsearch.cli.option_groups import ProblemOptions, RunOptions, expand_option_groups
from rtsearch.cli.output import print_message, print_table
lazy import blocks


@expand_option_groups
def show_runs(
    algorithms: options.Algorithms,
    sources: options.Sources,
    out: Annotated[
        Path, Option(metavar="FILE", help="An image (.png, .svg, .pdf), an animation (.gif) or every move (.csv).")
    ],
    problem: Annotated[
        int | None, Option(help="The problem's index, from 0. [default: the one with the most distant endpoints]")
    ] = None,
    heat: Annotated[str, Option(metavar="WHAT", help="What to colour cells by: visits, h or none.")] = "visits",
    frames: Annotated[int | None, Option(help="The maximum frame count of a GIF. [default: 80; Traffic: 300]")] = None,
    *,
    problem_options: ProblemOptions,
    run_options: RunOptions,
    plugins: options.Plugins = None,
    format: options.Format = options.TableFormat.table,
) -> None:
    """Draw, animate or trace algorithms on one problem."""
    options.load_plugins(plugins)
    parsed = [blocks.parse(text) for text in algorithms]
    problems = problem_options.load_problems(sources, run_options.terrain)
    rows = rtsearch.show(
        parsed,
        problems,
        out,
        problem=problem,
        heat=heat,
        frames=frames,
        cutoff=run_options.cutoff,
        max_moves=run_options.max_moves,
        seed=problem_options.seed,
    )
    print_table(rows, format)
    print_message(f"wrote {out}")
