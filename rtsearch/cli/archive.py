"""`rtsearch archive` and `rtsearch reproduce`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import rtsearch
from rtsearch.cli import options
from rtsearch.cli.option_groups import StudyOptions, expand_option_groups
from rtsearch.cli.output import open_progress_bar, print_message, print_table


@expand_option_groups
def write_archive(
    study_options: StudyOptions, out: Annotated[Path, Option(metavar="FILE.zip", help="The archive to write.")]
) -> None:
    """Pack a study's definition, plugins, problem files, results and report, with no local path or name."""
    member_names = rtsearch.archive_study(study_options.load_study(), out)
    print_message(f"wrote {len(member_names):,} files to {out}")


def reproduce_archive(
    archive: Annotated[Path, Argument(metavar="FILE.zip", help="A file that `rtsearch archive` wrote.")],
    out: Annotated[
        Path | None, Option(metavar="DIRECTORY", help="Keep the files and the database in this new directory.")
    ] = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    format: options.Format = options.TableFormat.table,
) -> None:
    """Run an archived study again, and exit with status 1 if a result differs. This runs the archive's plugins."""
    with open_progress_bar("loading") as progress:
        reproduction = rtsearch.reproduce_study(
            archive, out, workers=workers, cluster=cluster, progress=progress, notice=print_message
        )
    print_table(reproduction.rows, format)
    print_message("all results are identical" if reproduction.is_identical else "the study was not reproduced")
    raise Exit(0 if reproduction.is_identical else 1)
