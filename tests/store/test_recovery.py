"""A study resumes after its process is killed, its disk fills up or its database connection is lost."""

import multiprocessing
import os
import random
import signal
import subprocess
import threading
import uuid
from functools import partial
from pathlib import Path

import pytest
import sqlalchemy as sa

from blocks import InputError
from rtsearch.store import Store, optuna_export
from support.databases import call_after_first_batch, execute_sql, is_write, record_statements, run_until_killed
from support.study_builders import SEARCHES, build_small_study, load_optuna_study, load_stored_trials
from support.waiting import wait_until

pytestmark = pytest.mark.timeout(600)

KILL_COUNT = int(os.environ.get("RTSEARCH_TEST_KILLS", 2))


@pytest.fixture(scope="module")
def forkserver():
    """A multiprocessing context whose children start with the slow imports done, and inherit no threads."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["rtsearch.study", "rtsearch.configurator.loop", "psycopg", "support.databases"])
    return context


def is_study_unlocked(study):
    try:
        with Store(study.db) as store, store.lock_study(study.name):
            return True
    except InputError:
        return False


def run_and_load_state(study):
    rows = study.run().results
    optuna_trials = [
        (trial.number, trial.state, trial.params, trial.values) for trial in load_optuna_study(study).trials
    ]
    return rows, load_stored_trials(study), optuna_trials


@pytest.mark.parametrize("method", SEARCHES)
def test_killed_run_resumes_to_the_state_of_an_uninterrupted_run(db, method, forkserver):
    with Store(db, create=True) as store:  # with the tables in place, all runs execute the same statements
        optuna_export.create_tables(store.database)
    uninterrupted = build_small_study(db, method, SEARCHES[method], name="uninterrupted")
    with record_statements() as statements:
        uninterrupted.run()
    expected = run_and_load_state(uninterrupted)
    write_count = sum(map(is_write, statements))
    for write_index in random.Random(method).sample(range(write_count), KILL_COUNT):
        study = build_small_study(db, method, SEARCHES[method], name=f"killed-{write_index}")
        child = forkserver.Process(target=run_until_killed, args=(study, write_index), daemon=True)
        child.start()
        child.join()
        assert child.exitcode == -signal.SIGKILL
        wait_until(partial(is_study_unlocked, study))  # PostgreSQL releases the lock asynchronously
        assert run_and_load_state(study) == expected


def test_stored_results_survive_a_full_disk(tmp_path):
    study = build_small_study(tmp_path / "a.db", search={"batch": 8})

    def limit_page_count(connection):
        if is_full.is_set():
            connection.exec_driver_sql("PRAGMA max_page_count = 1")  # SQLite raises it to the present size

    is_full = threading.Event()
    sa.event.listen(sa.Engine, "begin", limit_page_count)
    try:
        with pytest.raises(InputError, match=r"disk is full.*resumes"):
            study.run(progress=call_after_first_batch(is_full.set))
    finally:
        sa.event.remove(sa.Engine, "begin", limit_page_count)
    assert study.results()
    assert study.run().results == build_small_study(tmp_path / "b.db", search={"batch": 8}).run().results


def test_finished_results_survive_a_restart_of_postgresql(postgresql, tmp_path):
    # A separate server, since other tests may be using the shared one.
    script = Path(__file__).parents[2] / ".ci" / "postgresql"
    environment = os.environ | {"RTSEARCH_POSTGRESQL_DIR": f"/tmp/rtsearch-postgresql-{uuid.uuid4().hex}"}

    def control_server(command):
        return subprocess.check_output([script, command], env=environment, text=True).strip()

    study = build_small_study(control_server("start"), search={"batch": 8})
    try:
        with pytest.raises(InputError, match="resumes when run again") as error:
            study.run(progress=call_after_first_batch(lambda: control_server("restart")))
        assert sa.make_url(study.db).password not in str(error.value)
        assert study.results()
        assert study.run().results == build_small_study(tmp_path / "b.db", search={"batch": 8}).run().results
    finally:
        control_server("stop")


def test_no_write_commits_after_the_postgresql_lock_is_lost(postgresql):
    study = build_small_study(postgresql, search={"batch": 8})
    trial_counts = []

    def terminate_lock_session():
        trial_counts.append(len(load_stored_trials(study)))
        execute_sql(
            postgresql,
            "SELECT pg_terminate_backend(pid, 10000) FROM pg_locks JOIN pg_database ON oid = database "
            "WHERE locktype = 'advisory' AND datname = current_database()",
        )

    with pytest.raises(InputError, match=r"lock was closed.*resumes"):
        study.run(progress=call_after_first_batch(terminate_lock_session))
    assert trial_counts == [len(load_stored_trials(study))]
    study.run()
    assert len(load_stored_trials(study)) == 48


def test_idle_session_timeout_keeps_the_lock_and_replaces_stale_connections(postgresql):
    address = f"{postgresql}?options=-cidle_session_timeout=500"
    with Store(postgresql, create=True) as other, Store(address) as store, store.lock_study("small"):
        assert store.list_studies() == []
        execute_sql(postgresql, "SELECT pg_sleep(0.7)")
        with pytest.raises(InputError, match="in use"), other.lock_study("small"):
            pass
        with store.database.transaction(write=True) as connection:
            assert connection.scalar(sa.select(1)) == 1
