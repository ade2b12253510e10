"""The store, on SQLite and PostgreSQL."""

import json
import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import optuna
import pytest
import sqlalchemy as sa

import rtsearch
from blocks import InputError
from rtsearch.store import Store
from support.databases import call_after_first_batch, record_statements
from support.study_builders import build_small_study, load_optuna_study, load_stored_trials


def test_results_view_cli_and_optuna_agree(db, cli):
    study = build_small_study(db, name="it's; --", problems={"from": "maze(size=11,count=40)", "cutoff": float("inf")})
    study.run()
    rows = json.loads(cli("results", study.name, "--db", db, "--format", "json").stdout)
    with Store(db) as store, store.database.transaction() as connection:
        view = connection.execute(sa.text("SELECT algorithm, suboptimality FROM rtsearch_results ORDER BY rank")).all()
    assert view == [(row["algorithm"], row["suboptimality"]) for row in rows]
    assert load_optuna_study(study).best_value == rows[0]["suboptimality"]


def test_sql_json_functions_read_non_finite_metrics(db):
    overflowing = build_small_study(db, name="overflowing", space={"w": [1e9], "lop": "max"})
    no_optimum = build_small_study(
        db, name="no optimum", space={"w": [2]}, problems={"from": "tiles(size=4,count=3)", "max_moves": 50}
    )
    overflowing.run(), no_optimum.run()
    assert load_stored_trials(overflowing)[0].metrics["increase_per_update"] == np.inf
    assert np.isnan(load_stored_trials(no_optimum)[0].metrics["suboptimality"])
    with Store(db) as store, store.database.transaction() as connection:
        metrics = "metrics::json" if connection.dialect.name == "postgresql" else "json(metrics)"
        query = sa.text(f"SELECT {metrics} ->> :metric FROM rtsearch_results WHERE study = :study")
        assert connection.scalar(query, {"metric": "increase_per_update", "study": "overflowing"}) == "inf"
        assert connection.scalar(query, {"metric": "suboptimality", "study": "no optimum"}) is None


def test_deleting_a_study_leaves_other_studies_unchanged(db, cli):
    retained = build_small_study(db, name="retained")
    expected = retained.run().results
    build_small_study(db, name="deleted").run()
    assert cli("studies", "--delete", "deleted", "--db", db).exit_code == 0
    listed = json.loads(cli("studies", "--stored", "--db", db, "--format", "json").stdout)
    assert [(row["name"], row["trials"], row["finished"]) for row in listed] == [("retained", 48, True)]
    assert retained.results() == expected
    assert len(load_optuna_study(retained).trials) == 48
    assert len(build_small_study(db, "random", {"trials": 3}, name="deleted").run().results) == 3


def test_foreign_optuna_study_is_not_modified(tmp_path):
    foreign_study = optuna.create_study(study_name="small", storage=f"sqlite:///{tmp_path}/a.db")
    for _ in range(2):
        with pytest.raises(InputError, match="another Optuna study"):
            build_small_study(tmp_path / "a.db").run()
    assert foreign_study.trials == []


def test_concurrent_studies_can_create_the_same_database(db, tmp_path):
    expected = build_small_study(tmp_path / "expected.db").run().results
    with ThreadPoolExecutor() as threads:
        concurrent_results = list(threads.map(lambda name: build_small_study(db, name=name).run().results, "abc"))
    assert concurrent_results == [expected] * 3


def test_running_study_allows_reads_and_rejects_writers(db):
    study, partial_results = build_small_study(db, search={"batch": 8}), []

    def access_running_study():
        partial_results.extend(study.results())
        for action in (study.run, lambda: rtsearch.delete_study("small", db)):
            with pytest.raises(InputError, match="in use by another process"):
                action()

    assert len(study.run(progress=call_after_first_batch(access_running_study)).results) > len(partial_results) > 0


def test_invalid_database_path_is_rejected_and_unchanged(tmp_path):
    text_file = tmp_path / "text_file.txt"
    text_file.write_text("text " * 100)
    for path, cause in [
        (text_file, "not a database"),
        (tmp_path / "no" / "a.db", "unable to open"),
        (tmp_path, "unable"),
    ]:
        with pytest.raises(InputError, match=cause):
            build_small_study(path).run()
    assert text_file.read_text() == "text " * 100
    with pytest.raises(InputError, match="there is no database"):
        build_small_study(tmp_path / "absent.db").results()
    assert list(tmp_path.iterdir()) == [text_file]


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_read_only_directory_allows_reads_and_rejects_runs(tmp_path):
    study = build_small_study(tmp_path / "a.db")
    expected = study.run().results
    tmp_path.chmod(0o555)
    try:
        with pytest.raises(InputError, match=r"readonly|unable to open|cannot write"):
            build_small_study(study.db, name="other").run()
        assert study.results() == expected
    finally:
        tmp_path.chmod(0o755)


@pytest.mark.parametrize("postgresql", ["ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0"], indirect=True)
def test_sql_ascii_database_works(postgresql):
    study = build_small_study(postgresql, name="é→")
    assert study.run().results == study.results() != []
    assert [row["name"] for row in rtsearch.stored_studies(postgresql)] == ["é→"]


def test_oldest_supported_sqlite_gets_no_returning_clause(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3.dbapi2, "sqlite_version_info", (3, 25, 0))
    with record_statements() as statements:
        assert build_small_study(tmp_path / "a.db").run().results
    assert statements and [statement for statement in statements if "RETURNING" in statement] == []
    monkeypatch.setattr(sqlite3.dbapi2, "sqlite_version_info", (3, 24, 0))
    with pytest.raises(InputError, match=r"needs SQLite 3\.25 or later"):
        Store(tmp_path / "a.db")


def test_missing_sqlite3_module_is_reported(tmp_path):
    script = "import sys; sys.modules['_sqlite3'] = None; from rtsearch.cli import main; main()"
    (tmp_path / "a.toml").write_text('[problems]\nfrom = "maze(size=11,count=5)"\n[space]\nw = [1, 2]\n')
    result = subprocess.run([sys.executable, "-c", script, "run", "a.toml"], capture_output=True, cwd=tmp_path)
    assert result.returncode == 2
    assert b"built without the sqlite3 module" in result.stderr
