"""`rtsearch algorithms`, `blocks` and `explain`."""

import re
from typing import Annotated

from typer import Argument

from rtsearch.cli import options
from rtsearch.cli.output import print_table
from rtsearch.rows import escape_control_characters
lazy from blocks import BLOCKS, explain_algorithm, get_parameters
lazy from blocks.configuration.named_algorithms import PRESETS
lazy from blocks.configuration.parameter import format_value


def list_algorithms(format: options.Format = options.TableFormat.table) -> None:
    """List the named algorithms, with their notation."""
    rows = [
        {"name": preset.usage, "algorithm": re.sub("[{}]", "", preset.notation), "source": preset.source}
        for preset in PRESETS.values()
    ]
    print_table(rows, format)


def list_blocks(plugins: options.Plugins = None, format: options.Format = options.TableFormat.table) -> None:
    """List the blocks, and the parameters that a study's [space] can name."""
    options.load_plugins(plugins)
    rows = []
    for name, parameter in get_parameters().items():
        allowed = "a block below" if BLOCKS.get(name) else parameter.range_description
        default = format_value(parameter.default)
        rows.append({"parameter": name, "values": allowed, "default": default, "meaning": parameter.doc})
        for block in BLOCKS.get(name, {}).values():
            summary = " ".join(block.doc.partition("\n\n")[0].split())
            rows.append({"parameter": name, "values": block.name, "default": "", "meaning": summary})
    print_table(rows, format)


def print_explanation(
    algorithm: Annotated[str, Argument(metavar="ALGORITHM", help="Such as LRTA or 'median(7*c+h)+E'.")],
    plugins: options.Plugins = None,
) -> None:
    """Print an algorithm in words and pseudocode."""
    options.load_plugins(plugins)
    print(*map(escape_control_characters, explain_algorithm(algorithm).split("\n")), sep="\n")
