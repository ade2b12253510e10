"""Reads and writes studies. Each write is one transaction."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import batched
from pathlib import Path
from typing import Any, Self

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

import blocks
from blocks.errors import InputError, format_suggestion
from rtsearch.evaluation import Result
from rtsearch.store import schema
from rtsearch.store.database import DEFAULT_DATABASE, Database
from rtsearch.store.records import Sample, StoredStudy, Trial
from rtsearch.store.serialisation import (
    decode_outcomes,
    decode_sample,
    decode_study,
    decode_trial,
    encode_outcomes,
    encode_sample,
    encode_study,
    encode_trial,
    encode_trial_filters,
)

NAMES_PER_STATEMENT = 10_000  # both databases limit a statement's parameters


class Store:
    """A database of studies. Use it in a `with` block, or call `close`.

    Args:
        address: A SQLite path, or a SQLite or PostgreSQL URL.
        create: Whether to create the database and its tables if they are missing.

    Raises:
        InputError: The database is missing, unreachable or of a newer format. Methods raise it on database errors.
    """

    def __init__(self, address: str | Path = DEFAULT_DATABASE, *, create: bool = False) -> None:
        self.database = Database(address, create)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close all connections."""
        self.database.close()

    def list_studies(self) -> list[StoredStudy]:
        rows = self._fetch_rows(sa.select(schema.studies).order_by(schema.studies.c.id))
        return [decode_study(row._asdict()) for row in rows]

    def find_study(self, name: str) -> StoredStudy | None:
        return next((study for study in self.list_studies() if study.name == name), None)

    def study(self, name: str) -> StoredStudy:
        """Return the study called `name`.

        Raises:
            InputError: The database has no such study.
        """
        if study := self.find_study(name):
            return study
        names = [study.name for study in self.list_studies()]
        hint = format_suggestion(name, names) if names else "it contains no studies"
        raise InputError(f"database {self.database.name} has no study named {name!r}; {hint}")

    def lock_study(self, name: str) -> AbstractContextManager[None]:
        """Return the lock that a writer of the study `name` must hold. It raises InputError if already held."""
        conflict_message = f"study {name!r} is in use by another process, in database {self.database.name}"
        return self.database.lock(f"study {name}", conflict_message)

    def save_study(self, study: StoredStudy) -> None:
        """Update `study`, or insert it and assign its `id` if that is 0."""
        row = encode_study(study)
        table = schema.studies
        with self.database.transaction(write=True) as connection:
            if study.id:
                connection.execute(table.update().where(table.c.id == study.id).values(row))
            else:
                insert = table.insert().values(row)
                study.id = connection.execute(insert).inserted_primary_key[0]  # type: ignore[index]

    def delete_study(self, study: StoredStudy) -> None:
        with self.database.transaction(write=True) as connection:
            for table in (schema.trials, schema.outcomes, schema.samples, schema.documents):
                connection.execute(table.delete().where(table.c.study_id == study.id))
            connection.execute(schema.studies.delete().where(schema.studies.c.id == study.id))

    def trials(self, study: StoredStudy, first: int = 0, **filters: Any) -> list[Trial]:
        """Return the trials of `study`, ordered by group, family, `final`, repeat and number.

        Args:
            study: A result of `Store.study`.
            first: The lowest trial number to include.
            **filters: Required values of `Trial` fields, as in `final=False`.
        """
        query = sa.select(schema.trials).filter_by(study_id=study.id, **encode_trial_filters(filters))
        query = query.where(schema.trials.c.number >= first)
        return [decode_trial(row._asdict()) for row in self._fetch_rows(query.order_by(*schema.trials.primary_key))]

    def count_trials(self, study: StoredStudy) -> int:
        """Return the number of trials of `study`, excluding those of the final round."""
        query = sa.select(sa.func.count()).select_from(schema.trials).filter_by(study_id=study.id, final=False)
        return self._fetch_rows(query)[0][0]

    def ranking(self, study: StoredStudy, limit: int | None = None, **filters: Any) -> list[Trial]:
        """Return one trial for each distinct algorithm of each family, best first within each group.

        Args:
            study: A result of `Store.study`.
            limit: The maximum number of trials per group.
            **filters: Required values of `Trial` fields, as in `complete=True`.
        """
        view = schema.results
        ranking = []
        for group in [filters["group"]] if "group" in filters else study.groups:
            query = sa.select(view).filter_by(study=study.name, **encode_trial_filters(filters | {"group": group}))
            ranking += [
                decode_trial(row._asdict()) for row in self._fetch_rows(query.order_by(view.c.rank).limit(limit))
            ]
        return ranking

    def save_trials(self, study: StoredStudy, trials: Sequence[Trial], replacing: Mapping[str, Any]) -> None:
        """Delete the trials whose fields match `replacing`, and insert `trials`."""
        table = schema.trials
        with self.database.transaction(write=True) as connection:
            connection.execute(table.delete().filter_by(study_id=study.id, **encode_trial_filters(replacing)))
            if trials:
                connection.execute(table.insert(), [encode_trial(trial) | {"study_id": study.id} for trial in trials])

    def sample(self, study: StoredStudy, key: str) -> Sample:
        """Return the sample of `study` with the given `key`, such as `Trial.sample`."""
        (row,) = self._fetch_rows(sa.select(schema.samples).filter_by(study_id=study.id, key=key))
        return decode_sample(row._asdict())

    def load_samples(self, study: StoredStudy) -> list[Sample]:
        """Return all samples of `study`, from both its search and its validation."""
        rows = self._fetch_rows(sa.select(schema.samples).filter_by(study_id=study.id))
        return [decode_sample(row._asdict()) for row in rows]

    def save_sample(self, study: StoredStudy, sample: Sample) -> None:
        if self._fetch_rows(sa.select(schema.samples.c.key).filter_by(study_id=study.id, key=sample.key)):
            return
        with self.database.transaction(write=True) as connection:
            connection.execute(schema.samples.insert().values(study_id=study.id, **encode_sample(sample)))

    def load_training_keys(self, study: StoredStudy) -> NDArray[np.uint64]:
        """Return the sorted keys of all problems in the samples of the study's trials."""
        keys = self._fetch_rows(sa.select(schema.trials.c.sample).filter_by(study_id=study.id).distinct())
        return np.unique(np.concatenate([np.empty(0, np.uint64), *(self.sample(study, key).keys for (key,) in keys)]))

    def has_outcomes(self, study: StoredStudy) -> bool:
        return bool(self._fetch_rows(sa.select(schema.outcomes.c.sample).filter_by(study_id=study.id).limit(1)))

    def load_outcomes(
        self, study: StoredStudy, sample: str, algorithms: Collection[str] | None = None
    ) -> dict[str, NDArray[np.void]]:
        """Return `OUTCOME` records by algorithm. If racing eliminated one, some are unfinished or missing."""
        return {
            row.algorithm: decode_outcomes(row.outcomes) for row in self._fetch_outcome_rows(study, sample, algorithms)
        }

    def load_cached_outcomes(
        self, study: StoredStudy, sample: str, algorithms: Collection[blocks.Algorithm]
    ) -> dict[blocks.Algorithm, NDArray[np.void]]:
        """Return the stored outcomes of `algorithms`, except those stored under a different fingerprint."""
        by_fingerprint = {algorithm.fingerprint: algorithm for algorithm in algorithms}
        rows = self._fetch_outcome_rows(study, sample, [str(algorithm) for algorithm in algorithms])
        return {
            by_fingerprint[row.fingerprint]: decode_outcomes(row.outcomes)
            for row in rows
            if row.fingerprint in by_fingerprint
        }

    def result(self, study: StoredStudy, sample: Sample, algorithm: str) -> Result:
        """Return the per-problem results of one algorithm.

        Args:
            study: A result of `Store.study`.
            sample: A result of `Store.sample`.
            algorithm: The canonical notation, such as `Trial.algorithm`.

        Returns:
            A `Result` whose `algorithm` is the notation, so that no plugin has to be loaded.

        Raises:
            KeyError: `algorithm` was not evaluated on `sample`.
        """
        outcomes = self.load_outcomes(study, sample.key, [algorithm])[algorithm]
        return sample.build_result(algorithm, outcomes)  # type: ignore[arg-type]

    def save_outcomes(
        self, study: StoredStudy, sample: str, outcomes: Mapping[blocks.Algorithm, NDArray[np.void]]
    ) -> None:
        table, key_columns = schema.outcomes, {"study_id": study.id, "sample": sample}
        rows = [
            {
                **key_columns,
                "algorithm": str(algorithm),
                "fingerprint": algorithm.fingerprint,
                "outcomes": encode_outcomes(records),
            }
            for algorithm, records in outcomes.items()
        ]
        with self.database.transaction(write=True) as connection:
            for names in batched(map(str, outcomes), NAMES_PER_STATEMENT, strict=False):
                connection.execute(table.delete().filter_by(**key_columns).where(table.c.algorithm.in_(names)))
            connection.execute(table.insert(), rows)

    def load_document(self, study: StoredStudy, key: str) -> Any:
        """Return the content that `save_document` stored under `key`, or None."""
        rows = self._fetch_rows(sa.select(schema.documents.c.content).filter_by(study_id=study.id, key=key))
        return json.loads(rows[0].content) if rows else None

    def save_document(self, study: StoredStudy, key: str, content: Any) -> None:
        """Store `content` as JSON under `key`, replacing any earlier document."""
        table = schema.documents
        with self.database.transaction(write=True) as connection:
            connection.execute(table.delete().filter_by(study_id=study.id, key=key))
            connection.execute(table.insert().values(study_id=study.id, key=key, content=json.dumps(content)))

    def _fetch_outcome_rows(
        self, study: StoredStudy, sample: str, algorithms: Iterable[str] | None
    ) -> Sequence[sa.Row]:
        query = sa.select(schema.outcomes).filter_by(study_id=study.id, sample=sample)
        if algorithms is None:
            return self._fetch_rows(query)
        batches = batched(algorithms, NAMES_PER_STATEMENT, strict=False)
        return [
            row for names in batches for row in self._fetch_rows(query.where(schema.outcomes.c.algorithm.in_(names)))
        ]

    def _fetch_rows(self, query: sa.Select) -> Sequence[sa.Row]:
        with self.database.transaction() as connection:
            return connection.execute(query).all()
