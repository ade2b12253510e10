"""`rtsearch.Study`: runs a definition's search and validation, and reads the results."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

lazy from optuna.samplers import BaseSampler

from blocks import Algorithm, InputError, parse
from rtsearch.analysis.result_rows import (
    build_result_rows,
    build_study_rows,
    iter_held_out_problem_rows,
    iter_training_problem_rows,
)
from rtsearch.analysis.validation.result import Validation, load_validation
from rtsearch.analysis.validation.validator import check_validation, validate_study
from rtsearch.definition import loader
from rtsearch.definition.plan import Plan
from rtsearch.definition.schema import Definition
from rtsearch.evaluation import open_executor
from rtsearch.progress import Progress, StageProgress
from rtsearch.rows import Row, Rows
from rtsearch.store import DEFAULT_DATABASE, Store, StoredStudy, identity, lifecycle
from rtsearch.store.relocation import relocate_study
lazy from rtsearch.analysis.selection.experiment import Selection, run_selection
lazy from rtsearch.configurator.loop import run_search


def ignore_progress(advance: float = 0, **_: object) -> None:
    pass


def _adapt_to_stages(progress: Progress) -> StageProgress:
    return lambda stage, completed, total: progress(description=stage, completed=completed, total=total)


@dataclass(frozen=True)
class Findings:
    """The result of `Study.run`."""

    results: Rows
    """The ranking, as `rtsearch results` gives it."""
    validation: Validation
    """Empty if `validation.on` is `[]`."""

    @property
    def best(self) -> Algorithm | None:
        """The first group's validated winner or, without validation, its top-ranked algorithm.

        None if the group has no winner, as when no algorithm satisfies the constraints.
        """
        winner = next(iter(self.get_winners().values()), None)
        return None if winner is None else parse(winner)

    def _repr_html_(self) -> str:
        return (self.validation if self.validation.rows else self.results)._repr_html_()

    def get_winners(self) -> dict[str, str | None]:
        """Return the notation of each group's winner by group name, with None for a group that has none."""
        winners: dict[str, str | None] = {}
        for row in self.results:
            winners.setdefault(row.get("group", ""), row["algorithm"] if row.get("feasible", True) else None)
        return winners | {held_out["group"]: held_out["winner"] for held_out in self.validation.sets}


@dataclass
class Study:
    """A study definition, and the database `db` (a path or a SQLAlchemy URL) that holds its results."""

    definition: Definition
    db: str | Path = field(default=DEFAULT_DATABASE, repr=False)  # it may hold a password
    base: Path = Path()
    """The directory to which the definition's paths are relative."""
    file: str = ""
    notice: Callable[[str], None] = logging.getLogger("rtsearch").warning
    as_stored: bool = False
    """Whether `results` skips the check that the stored study was run with this definition."""

    @classmethod
    def from_file(
        cls, path: str | Path, db: str | Path = DEFAULT_DATABASE, overrides: Mapping[str, Any] | None = None
    ) -> Self:
        """Create a study from a TOML file.

        Args:
            path: The path of the file, or the name of a bundled study.
            db: A SQLite path, or a SQLite or PostgreSQL URL.
            overrides: Values by dotted key, such as `{"search.trials": 500}`.

        Raises:
            InputError: The file is missing or the definition is invalid.
        """
        definition, resolved_path = loader.read_definition(path, overrides)
        # A path that replaces a bundled study's source cannot be meant relative to the installed package.
        is_bundled = resolved_path in loader.list_bundled_studies().values()
        uses_working_directory = is_bundled and "problems.from" in (overrides or {})
        return cls(definition, db, Path.cwd() if uses_working_directory else resolved_path.parent.resolve(), str(path))

    @classmethod
    def from_dict(cls, table: Mapping[str, Any], db: str | Path = DEFAULT_DATABASE) -> Self:
        """Create a study from a mapping. Its paths are relative to the current directory.

        Args:
            table: The keys of a study file, including `name`.
            db: A SQLite path, or a SQLite or PostgreSQL URL.

        Raises:
            InputError: The definition is invalid.
        """
        return cls(loader.parse_definition(table, "study"), db, Path.cwd())

    @classmethod
    def load(
        cls,
        study: str | Path,
        db: str | Path = DEFAULT_DATABASE,
        overrides: Mapping[str, Any] | None = None,
        *,
        as_stored: bool = False,
    ) -> Self:
        """Create a study from a file or, if there is no such file, from the stored study of that name.

        Args:
            study: A path, or the name of a bundled or stored study.
            db: A SQLite path, or a SQLite or PostgreSQL URL.
            overrides: Values by dotted key, such as `{"search.trials": 500}`.
            as_stored: Whether `results` skips its check for changes. Implied if `study` is only a name.

        Raises:
            InputError: Neither a file nor a stored study is found, or the definition is invalid.
        """
        as_stored = as_stored or identity.is_stored_name(study, overrides)
        if loader.find_study_file(study):
            return replace(cls.from_file(study, db, overrides), as_stored=as_stored)
        try:
            with Store(db) as store:
                stored = relocate_study(store, store.study(str(study)))
        except InputError as error:
            raise InputError(f"{loader.build_not_found_error(study)}\nNor is it a stored study: {error}") from None
        table = loader.apply_overrides(stored.definition_data, overrides or {})
        return cls(
            loader.parse_definition(table, stored.name),
            db,
            Path(stored.base_directory),
            stored.file,
            as_stored=as_stored,
        )

    @property
    def name(self) -> str:
        return self.definition.name

    def run(
        self,
        *,
        db: str | Path | None = None,
        workers: int | None = None,
        cluster: str | None = None,
        sampler: BaseSampler | None = None,
        progress: Progress = ignore_progress,
    ) -> Findings:
        """Run or resume the search, then validate its winners.

        Args:
            db: Replaces the study's database.
            workers: The number of threads. The default is one per usable core.
            cluster: The address of a Dask scheduler to use instead of local threads.
            progress: A callback that receives progress updates.
            sampler: An Optuna sampler that replaces the method's, for `search.trials` trials.

        Returns:
            The ranking and the validation.

        Raises:
            InputError: The study is in use or stored with another definition, or an argument is invalid.
        """
        self.db = db or self.db
        if sampler is not None and self.definition.search.method in ("tabulated", "evolutionary"):
            raise InputError(
                'sampler requires a search.method that uses search.trials, such as "random", '
                f"got {self.definition.search.method!r}"
            )
        plan = self._build_plan()
        check_validation(self.definition, plan.groups, self.base)
        with (
            open_executor(workers, cluster) as executor,
            Store(self.db, create=True) as store,
            store.lock_study(self.name),
        ):
            stored = lifecycle.create_or_resume_study(
                store, plan, self.file, None if sampler is None else type(sampler).__qualname__
            )
            for warning in plan.iter_warnings(stored.groups):
                self.notice(warning)
            if not stored.finished:
                with lifecycle.record_run_metadata(store, stored):
                    run_search(plan, store, stored, executor, progress, sampler)
            validation = validate_study(
                stored, store, executor, groups=plan.groups, progress=_adapt_to_stages(progress)
            )
            findings = Findings(build_result_rows(store, stored), validation)
        for group, winner in findings.get_winners().items():
            if winner is None and not validation.rows:  # a validation reports this itself
                self.notice(f"{group and f'{group}: '}There is no winner: no algorithm satisfies the constraints.")
        return findings

    def validate(
        self,
        others: Sequence[str | Algorithm] = (),
        *,
        workers: int | None = None,
        cluster: str | None = None,
        progress: Progress = ignore_progress,
    ) -> Validation:
        """Evaluate the search's finalists and the baselines on held-out problems.

        Args:
            others: Additional algorithms to compare.
            workers: The number of threads. The default is one per usable core.
            cluster: The address of a Dask scheduler to use instead of local threads.
            progress: A callback that receives progress updates.

        Returns:
            The winner of each group, and the comparisons on each held-out set.

        Raises:
            InputError: The study is missing, in use or stored with another definition, or an argument is invalid.
        """
        with self._open_stored_study() as (store, stored, plan), open_executor(workers, cluster) as executor:
            return validate_study(
                stored, store, executor, groups=plan.groups, others=others, progress=_adapt_to_stages(progress)
            )

    def select(
        self,
        *,
        size: int = 4,
        train: int = 20_000,
        workers: int | None = None,
        cluster: str | None = None,
        progress: Progress = ignore_progress,
    ) -> Selection:
        """Build a portfolio of the study's algorithms, and train a per-problem selector for it.

        Args:
            size: The number of algorithms in the portfolio.
            train: The number of problems on which to train the selector.
            workers: The number of threads. The default is one per usable core.
            cluster: The address of a Dask scheduler to use instead of local threads.
            progress: A callback that receives progress updates.

        Returns:
            The selector and its results on held-out problems.

        Raises:
            InputError: The study is missing, in use or stored with another definition, or an argument is invalid.
        """
        with self._open_stored_study() as (store, stored, plan), open_executor(workers, cluster) as executor:
            return run_selection(
                stored, store, executor, groups=plan.groups, size=size, train=train, progress=_adapt_to_stages(progress)
            )

    def results(self, top: int | None = None) -> Rows:
        """Return the stored ranking: a row for each distinct algorithm, best first.

        Args:
            top: The maximum number of rows per group.

        Raises:
            InputError: The study is missing, or was run with another definition, other problems or other code.
        """
        with self.read_stored_study() as (store, stored):
            return build_result_rows(store, stored, top)

    def per_problem_rows(self, top: int | None = None, *, held_out: bool = False) -> Iterator[Row]:
        """Yield a row for each stored run of the ranked algorithms, with the columns of `evaluate --per-problem`.

        Args:
            top: The maximum number of algorithms per group.
            held_out: Whether to yield the runs of the stored validation instead. `top` then has no effect.

        Raises:
            InputError: As for `results`, or `held_out` is true and the study has no current validation.
        """
        with self.read_stored_study() as (store, stored):
            if not held_out:
                yield from iter_training_problem_rows(store, stored, top)
            elif validation := load_validation(store, stored):
                yield from iter_held_out_problem_rows(store, stored, validation)
            else:
                raise InputError(f"study {self.name!r} has no current validation; run rtsearch validate")

    def stored(self) -> StoredStudy:
        """Return the stored record: the definition, versions, content hashes and completion status.

        Raises:
            InputError: The database has no such study.
        """
        with Store(self.db) as store:
            return store.study(self.name)

    def _build_plan(self) -> Plan:
        return Plan(self.definition, self.base, self.file or self.name)

    @contextmanager
    def read_stored_study(self) -> Iterator[tuple[Store, StoredStudy]]:
        """Open the stored study for reading, with its current paths and labels, after the check of `results`."""
        with Store(self.db) as store:
            stored = relocate_study(store, store.study(self.name))
            if not self.as_stored:
                identity.check_results_current(store, stored, self.definition, self.base)
                stored.base_directory = str(self.base.resolve())
                lifecycle.set_labels(stored, self.definition.labels)
            yield store, stored

    @contextmanager
    def _open_stored_study(self) -> Iterator[tuple[Store, StoredStudy, Plan]]:
        with Store(self.db) as store, store.lock_study(self.name):
            stored, plan = store.study(self.name), self._build_plan()
            lifecycle.resume_study(store, stored, plan, stored.identity[identity.SAMPLER])
            store.save_study(stored)
            identity.save_code_hashes(store, stored, plan)
            yield store, stored, plan


def stored_studies(db: str | Path = DEFAULT_DATABASE) -> list[Row]:
    """Return a summary row for each study in the database `db`.

    Raises:
        InputError: The database cannot be opened.
    """
    with Store(db) as store:
        return build_study_rows(store)


def delete_study(name: str, db: str | Path = DEFAULT_DATABASE) -> None:
    """Delete the study `name` and all its results from the database `db`.

    Raises:
        InputError: The study is missing, or is in use by another process.
    """
    with Store(db) as store, store.lock_study(name):
        lifecycle.delete_stored_study(store, store.study(name))
