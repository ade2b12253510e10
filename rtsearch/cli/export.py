"""`rtsearch export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rtsearch.cli import options
from rtsearch.cli.output import print_message
lazy from blocks import export_algorithm


def export_source_file(
    algorithm: Annotated[str, Argument(metavar="ALGORITHM", help="Such as found-1 or 'RTAA*(32)'.")],
    language: Annotated[
        str | None, Option(metavar="c|csharp", help="[default: csharp if --out ends in .cs, otherwise c]")
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="[default: standard output]")] = None,
    moves: options.Moves = "octile",
    terrain: Annotated[str, Option(metavar="known|unknown", help="Whether the agent knows the map.")] = "known",
    edge_cost: Annotated[
        str | None, Option(metavar="mean|target", help="For a grid with cell costs, the cost rule of a move.")
    ] = None,
    name: Annotated[str, Option(metavar="PREFIX", help="The prefix of the C identifiers or of the class.")] = "rts",
) -> None:
    """Write an algorithm as one C header or C# file with no dependencies."""
    language = language or ("csharp" if out and out.suffix.lower() == ".cs" else "c")
    text = export_algorithm(algorithm, language, moves=moves, terrain=terrain, edge_cost=edge_cost, name=name)
    if out:
        out.write_text(text, encoding="utf-8")
        print_message(f"wrote {out}")
    else:
        print(text, end="")
