"""`rtsearch tune`."""

from typing import Annotated

from typer import Option

import rtsearch
from rtsearch.cli import options
from rtsearch.cli.output import open_progress_bar, print_message
from rtsearch.cli.validate import print_validation


def tune_for_problems(
    sources: options.Sources,
    expansions: Annotated[int | None, Option(min=1, help="The expansions of one episode. [default: 16]")] = None,
    frame_budget: Annotated[
        str | None, Option(metavar="TIME", help="Instead, the planning time of one episode, such as 100us.")
    ] = None,
    time_limit: Annotated[float | None, Option(metavar="SECONDS", help="The search time. [default: 90]")] = None,
    move_limit: Annotated[float | None, Option(metavar="N", help="Instead, agent moves for each family.")] = None,
    moves: options.Moves = "octile",
    terrain: Annotated[str, Option(metavar="KIND", help="known or unknown.")] = "known",
    maps: Annotated[str | None, Option(metavar="GLOB", help="Use only the maps whose name matches.")] = None,
    goal_period: options.GoalPeriod = None,
    agent_centred: Annotated[bool, Option("--agent-centred", help="Omit time-bounded search.")] = False,
    name: Annotated[str | None, Option("--name", metavar="NAME", help="Write the study to NAME.toml.")] = None,
    seed: Annotated[int, Option(min=0, help="The study's seed.")] = 0,
    db: options.Db = options.DEFAULT_DB,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    format: options.Format = options.TableFormat.table,
) -> None:
    """Find the best algorithm for your maps and planning budget. It writes a study file, and runs it."""
    with open_progress_bar("loading") as progress:
        tuning = rtsearch.tune(
            sources,
            expansions=expansions,
            frame_budget=frame_budget,
            time_limit=time_limit,
            move_limit=move_limit,
            moves=moves,
            terrain=terrain,
            maps=maps,
            goal_period=goal_period,
            agent_centred=agent_centred,
            name=name,
            seed=seed,
            db=db,
            workers=workers,
            cluster=cluster,
            progress=progress,
            notice=print_message,
        )
    print_validation(tuning.validation, format)
    for message in tuning.format_messages():
        print_message(message)
