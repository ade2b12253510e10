"""The command line, which parses arguments, calls the API and prints results.

Commands import their dependencies lazily, so that `--help` loads neither NumPy nor Numba.
"""

import atexit
import gc
import logging
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import rtsearch
from rtsearch.cli import (
    archive,
    compare,
    data,
    describe,
    evaluate,
    export,
    report,
    select,
    show,
    studies,
    tune,
    validate,
)
from rtsearch.cli.output import print_message


class _ErrorHandlingGroup(TyperGroup):
    """Reports invalid input and I/O errors with one message and no traceback."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # the reader closed the pipe; Typer exits without a message
            raise
        except KeyboardInterrupt:
            print_message("interrupted")
            raise
        except MemoryError:
            print_message("error: out of memory; use fewer workers or a smaller sample")
            raise typer.Exit(1) from None
        except (rtsearch.InputError, OSError) as error:
            print_message(f"error: {error}")
            raise typer.Exit(2) from None


class _MessageHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_message(record.getMessage())


app = typer.Typer(
    cls=_ErrorHandlingGroup,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"rtsearch {rtsearch.__version__}")
        raise typer.Exit


@app.callback()
def _declare_global_options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Search the space of real-time heuristic search algorithms."""


app.command("run")(studies.run_study)
app.command("tune")(tune.tune_for_problems)
app.command("validate")(validate.validate_study)
app.command("results")(studies.print_results)
app.command("compare")(compare.compare_studies)
app.command("studies")(studies.manage_studies)
app.command("new")(studies.create_study_file)
app.command("select")(select.fit_selector)
app.command("evaluate")(evaluate.evaluate_algorithms)
app.command("algorithms")(describe.list_algorithms)
app.command("blocks")(describe.list_blocks)
app.command("explain")(describe.print_explanation)
app.command("export")(export.export_source_file)
app.command("report")(report.write_report)
app.command("archive")(archive.write_archive)
app.command("reproduce")(archive.reproduce_archive)
app.command("show")(show.show_runs)
app.add_typer(data.app, name="data")


def main() -> None:
    atexit.register(gc.freeze)  # collecting Numba's objects would add a third of a second to every command
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    compile_log = logging.getLogger("blocks.compile")
    compile_log.setLevel(logging.INFO)
    compile_log.addHandler(_MessageHandler())
    app(prog_name="rtsearch", windows_expand_args=False)  # the * in LRTA* is not a wildcard
