"""Helpers that observe or interrupt a study's database access."""

import os
import signal
from contextlib import contextmanager
from itertools import count

import sqlalchemy as sa

from rtsearch.store.address import parse_address


def execute_sql(db, statement):
    """Execute `statement` on a separate connection, and return its rows, if any."""
    engine = sa.create_engine(parse_address(db), poolclass=sa.NullPool)
    with engine.begin() as connection:
        result = connection.exec_driver_sql(statement)
        return result.all() if result.returns_rows else None


def call_after_first_batch(action):
    """Return a progress callback that calls `action` once, after the first trials are stored."""
    pending = [action]
    return lambda advance=0, **fields: pending.pop()() if "note" in fields and pending else None


@contextmanager
def record_statements():
    """Yield a list that receives the SQL statements of all engines."""
    statements = []

    def append_statement(connection, cursor, statement, *_):
        statements.append(statement)

    sa.event.listen(sa.Engine, "before_cursor_execute", append_statement)
    try:
        yield statements
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", append_statement)


def is_write(statement):
    return statement.startswith(("INSERT", "UPDATE", "DELETE"))


def run_until_killed(study, write_index):
    """Run `study`, and send SIGKILL to this process after write number `write_index`, before its commit."""
    write_indices = count()

    @sa.event.listens_for(sa.Engine, "after_cursor_execute")
    def kill_after_write(connection, cursor, statement, *_):
        if is_write(statement) and next(write_indices) == write_index:
            os.kill(os.getpid(), signal.SIGKILL)

    study.run()
