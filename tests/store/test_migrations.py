"""Database format versions and their migrations."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import optuna
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from blocks import InputError
from rtsearch.store import Store, schema
from support.databases import execute_sql
from support.study_builders import build_small_study


def test_migrations_create_the_declared_tables(db):
    with Store(db, create=True) as store, store.database.transaction() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        assert compare_metadata(context, schema.metadata) == []


def test_newer_format_is_rejected_and_unchanged(tmp_path):
    path = tmp_path / "a.db"
    Store(path, create=True).close()
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE rtsearch_version SET version_num = '99'")
    original_bytes = path.read_bytes()
    with pytest.raises(InputError, match="has format 99"):
        build_small_study(path).run()
    assert path.read_bytes() == original_bytes


def test_format_1_database_is_fully_readable(tmp_path, cli):
    """Never regenerate the fixture: it represents users' existing databases."""
    path = shutil.copy(Path(__file__).parents[1] / "data" / "format-1.db", tmp_path)
    with Store(path) as store:
        study = store.study("format-1")
        trials = store.trials(study)
        assert (study.finished, study.definition.search.method, len(trials)) == (True, "evolutionary", 14)
        for trial in trials:
            assert store.result(study, store.sample(study, trial.sample), trial.algorithm).mean() == trial.score
        assert store.load_document(study, "validation")["rows"][0]["role"] == "winner"
    assert len(optuna.load_study(study_name="format-1", storage=f"sqlite:///{path}").trials) == 8
    assert cli("report", "format-1", "--db", path, "--out", "report.html").exit_code == 0


@pytest.mark.parametrize("revisions", [[], [("3f2a9c",)]])
def test_another_applications_alembic_table_is_rejected_and_unchanged(db, revisions):
    execute_sql(db, "CREATE TABLE alembic_version (version_num varchar(32))")
    for (revision,) in revisions:
        execute_sql(db, f"INSERT INTO alembic_version VALUES ('{revision}')")
    with pytest.raises(InputError, match="another application's alembic_version"):
        build_small_study(db).run()
    assert execute_sql(db, "SELECT * FROM alembic_version") == revisions
    with pytest.raises(InputError, match="holds no studies"):
        Store(db)
    if isinstance(db, str):
        execute_sql(db, "CREATE SCHEMA separate")
        assert build_small_study(f"{db}?options=-csearch_path=separate").run().results
