"""Groups of options that several commands share, each declared once as a dataclass."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import rtsearch
from rtsearch.cli import options
from rtsearch.cli.output import print_message
lazy from rtsearch.definition.loader import parse_overrides
lazy from rtsearch.problems import Problems
lazy from rtsearch.study import Study


def expand_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Present each dataclass parameter of `command` to Typer as one command-line parameter per field."""
    parameters = inspect.signature(command).parameters
    groups = {
        name: parameter.annotation for name, parameter in parameters.items() if is_dataclass(parameter.annotation)
    }
    expanded = [
        member.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, parameter in parameters.items()
        for member in (inspect.signature(parameter.annotation).parameters.values() if name in groups else [parameter])
    ]

    @functools.wraps(command)
    def invoke_command(**arguments: object) -> None:
        for name, group in groups.items():
            values = {field.name: arguments.pop(field.name) for field in fields(group)}
            arguments[name] = parameters[name].annotation(**values)
        command(**arguments)

    invoke_command.__signature__ = inspect.Signature(expanded)  # type: ignore[attr-defined]
    invoke_command.__annotations__ = {parameter.name: parameter.annotation for parameter in expanded}
    return invoke_command


@dataclass(frozen=True)
class ProblemOptions:
    """Which problems of the sources to use."""

    moves: options.Moves = "octile"
    maps: Annotated[str | None, Option(metavar="GLOB", help="Use only the maps whose name matches.")] = None
    per_map: Annotated[int | None, Option(min=1, help="Random problems for each map without a scenario.")] = None
    longest: Annotated[int | None, Option(min=1, help="Use this many problems of largest optimal cost.")] = None
    sample: Annotated[int | None, Option(min=1, help="Use a random sample of this many problems.")] = None
    seed: Annotated[int, Option(min=0, max=2**63 - 1, help="For the sample and for random ties.")] = 0

    def load_problems(self, sources: list[str], terrain: str = "known") -> Problems:
        problems = rtsearch.load_problems(
            sources, moves=self.moves, terrain=terrain, maps=self.maps, per_map=self.per_map, longest=self.longest
        )
        return problems if self.sample is None else problems.sample(self.sample, self.seed)


@dataclass(frozen=True)
class RunOptions:
    """The conditions and limits of each run."""

    terrain: Annotated[str, Option(metavar="KIND", help="known or unknown.")] = "known"
    cutoff: Annotated[float, Option(help="Stop a run at this multiple of the optimal cost, or inf.")] = 1000.0
    max_moves: Annotated[int | None, Option(min=1, help="Stop a run after this many moves.")] = None


@dataclass(frozen=True)
class ExecutionOptions:
    """Where agents run, and with which plugins."""

    plugins: options.Plugins = None
    workers: options.Workers = None
    cluster: options.Cluster = None


@dataclass(frozen=True)
class StudyOptions:
    """Which study to use, and its database."""

    study: Annotated[str, Argument(metavar="STUDY", help="A TOML file, or the name of a bundled study.")]
    overrides: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override a key of the study.")
    ] = None
    db: options.Db = options.DEFAULT_DB

    def load_study(self, plugins: list[Path] | None = None, as_stored: bool = False) -> Study:
        """Load the study and append `plugins` to its definition, so that their code is hashed with it."""
        study = Study.load(self.study, self.db, parse_overrides(self.overrides or []), as_stored=as_stored)
        study.notice = print_message
        declared = {(study.base / plugin).resolve() for plugin in study.definition.plugins}
        if additional := [str(path.resolve()) for path in plugins or () if path.resolve() not in declared]:
            study.definition = study.definition.model_copy(update={"plugins": [*study.definition.plugins, *additional]})
        return study
