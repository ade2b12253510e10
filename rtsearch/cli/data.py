"""`rtsearch data`: benchmark sets and MovingAI files."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import rtsearch
from rtsearch.cli import options
from rtsearch.cli.option_groups import ProblemOptions, expand_option_groups
from rtsearch.cli.output import open_progress_bar, print_message, print_table
lazy from rtsearch.problems.sources import benchmark_sets

app = Typer(no_args_is_help=True, rich_markup_mode=None, help="Install, list and export sets of problems.")


@app.command("fetch")
def fetch_sets(
    names: Annotated[list[str], Argument(metavar="SET...", help="Such as bg512, dao, sc1, wc3maps512 or random.")],
    origin: Annotated[
        str | None,
        Option("--from", metavar="DIRECTORY|URL", help="The location of SET/SET-map.zip and SET/SET-scen.zip."),
    ] = None,
    archives: Annotated[
        list[str] | None,
        Option("--archive", metavar="NAME.zip", help="Fetch this archive of the set instead. Repeatable."),
    ] = None,
) -> None:
    """Download benchmark sets from movingai.com, and install them."""
    for name in names:
        with open_progress_bar(name) as progress:
            problems = rtsearch.fetch_set(
                name,
                origin,
                lambda file, received_bytes, total_bytes: progress(
                    note=file, completed=received_bytes, total=total_bytes
                ),
                archives or (),
            )
        print_message(f"installed {name}: {problems.size_summary}")


@app.command("list")
def list_sets(moves: options.Moves = "octile", format: options.Format = options.TableFormat.table) -> None:
    """List the installed sets, with their counts of valid problems under a move rule."""
    rows = []
    for name in benchmark_sets.list_installed_sets():
        problems = rtsearch.load_problems(name, moves=moves)
        counts = {"maps": len(problems.maps), "problems": len(problems), "skipped": sum(problems.skipped.values())}
        rows.append({"set": name, **counts, "moves": moves, "folder": str(benchmark_sets.get_sets_directory() / name)})
    if not rows:
        print_message(
            f"no set is installed; install some with: rtsearch data fetch {' '.join(benchmark_sets.STANDARD_SETS)}"
        )
    print_table(rows, format)


@app.command("export")
@expand_option_groups
def export_problems(
    sources: Annotated[list[str], Argument(metavar="SOURCE...", help="Sets, files, directories or generators.")],
    output_directory: Annotated[Path, Option("--out", metavar="DIRECTORY", help="The output directory.")],
    problem_options: ProblemOptions,
    plugins: options.Plugins = None,
) -> None:
    """Write valid problems as MovingAI maps and scenarios, with their optimal costs."""
    options.load_plugins(plugins)
    problems = problem_options.load_problems(sources)
    with open_progress_bar("optimal costs", len(problems)) as progress:
        problems.compute_optimal_costs(progress=progress)
    rtsearch.export_problems(problems, output_directory)
    skipped = "".join(f"; skipped {count:,} ({cause})" for cause, count in problems.skipped.items())
    print_message(f"wrote {problems.size_summary} to {output_directory}{skipped}")
