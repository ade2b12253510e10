"""Connections, transactions, locks and the format version of a SQLite or PostgreSQL database."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import sqlalchemy as sa
from filelock import FileLock, Timeout
lazy from alembic import command, config

from blocks.errors import InputError
from rtsearch.store.address import format_address, parse_address
from rtsearch.store.schema import FORMAT, VERSION_TABLE

DEFAULT_DATABASE = "rtsearch.db"
BUSY_TIMEOUT_SECONDS = 120
MIN_SQLITE_VERSION = (3, 25)  # for the window functions of the results view

_OPTUNA_REVISION = re.compile(r"v\d+\.\d+\.\d+\.[a-z]")
# The setting exists from PostgreSQL 14.
_DISABLE_IDLE_TIMEOUT = sa.text(
    "SELECT set_config(name, '0', false) FROM pg_settings WHERE name = 'idle_session_timeout'"
)
# pg_locks splits a 64-bit key over classid and objid.
_IS_LOCK_HELD = sa.text(
    "SELECT count(*) > 0 FROM pg_locks WHERE locktype = 'advisory' AND granted AND pid = :pid "
    "AND (classid::bigint << 32 | objid::bigint) = :key"
)


class Database:
    """A database, migrated to the current format. With `create`, missing files and tables are created."""

    def __init__(self, address: str | Path, create: bool) -> None:
        self.url = parse_address(address)
        self.path = Path(self.url.database or "") if self.url.get_backend_name() == "sqlite" else None
        self.name = format_address(self.url)
        """The address without its password, for messages."""
        if self.path and not create and not self.path.exists():
            raise InputError(f"there is no database at {self.name}; run a study first, or name another with --db")
        self.engine_options: dict[str, Any] = {"connect_args": {"timeout": BUSY_TIMEOUT_SECONDS}} if self.path else {}
        self._opened = False
        self._held_server_locks: dict[int, int] = {}
        """By advisory lock key, the process ID of the server session that holds it."""
        if self.path or create:  # a search imports Optuna, which imports sqlite3 whatever the database
            _check_sqlite_module(MIN_SQLITE_VERSION if self.path else ())
        self._resources = ExitStack()
        try:
            self._engine = (
                _create_sqlite_engine(self.url) if self.path else sa.create_engine(self.url, pool_pre_ping=True)
            )
        except (ImportError, sa.exc.ArgumentError) as error:
            raise InputError(f"database {self.name}: {error}") from None
        try:
            self._migrate_schema(create)
        except InputError:
            self.close()
            raise

    def close(self) -> None:
        self._engine.dispose()
        self._resources.close()

    @contextmanager
    def wrap_database_errors(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.DBAPIError as error:
            raise self._build_error(" ".join(str(error.orig).split())) from None

    def _build_error(self, cause: str) -> InputError:
        advice = ". Stored results are intact, and a study resumes when run again." if self._opened else ""
        return InputError(f"database {self.name}: {cause}{advice}")

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[sa.Connection]:
        with self.wrap_database_errors(), self._engine.execution_options(write=write).begin() as connection:
            yield connection
            if write:
                self._check_server_locks(connection)

    def _check_server_locks(self, connection: sa.Connection) -> None:
        """A lock ends with its session. Another process may then hold it, so this transaction must not commit."""
        for key, pid in list(self._held_server_locks.items()):
            if not connection.scalar(_IS_LOCK_HELD, {"key": key, "pid": pid}):
                raise self._build_error("the connection that held the study's lock was closed")

    @contextmanager
    def lock(self, subject: str, conflict_message: str | None = None) -> Iterator[None]:
        """Hold an inter-process lock on `subject` until the block or the process ends.

        If another process holds it, wait, or raise InputError with `conflict_message` if that is given.
        """
        digest = hashlib.sha256(subject.encode()).digest()[:7]
        with (
            self._hold_file_lock(digest.hex(), conflict_message)
            if self.path
            else self._hold_server_lock(int.from_bytes(digest), conflict_message)
        ):
            yield

    @contextmanager
    def _hold_file_lock(self, key: str, conflict_message: str | None) -> Iterator[None]:
        assert self.path
        path = self.path.resolve()
        lock = FileLock(path.with_name(f".{path.name}.locks") / key, blocking=conflict_message is None)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(conflict_message) from None
        except OSError as error:
            raise InputError(f"database {self.name}: cannot write in its directory: {error.strerror}") from None
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def _hold_server_lock(self, key: int, conflict_message: str | None) -> Iterator[None]:
        lock_function = sa.func.pg_advisory_lock if conflict_message is None else sa.func.pg_try_advisory_lock
        lock_key = sa.cast(key, sa.BigInteger)
        with self.wrap_database_errors(), self._engine.connect() as connection:
            if (
                connection.execution_options(isolation_level="AUTOCOMMIT").scalar(sa.select(lock_function(lock_key)))
                is False
            ):
                raise InputError(conflict_message)
            connection.execute(_DISABLE_IDLE_TIMEOUT)
            self._held_server_locks[key] = connection.execute(sa.select(sa.func.pg_backend_pid())).scalar_one()
            try:
                yield
            finally:
                del self._held_server_locks[key]
                with suppress(sa.exc.DBAPIError):  # a lost connection has already released the lock
                    connection.execute(sa.select(sa.func.pg_advisory_unlock(lock_key)))

    def _read_format(self) -> str | None:
        with self.transaction() as connection:
            if not sa.inspect(connection).has_table(VERSION_TABLE):
                return None
            return connection.scalar(sa.text(f"SELECT version_num FROM {VERSION_TABLE}"))

    def _check_alembic_table(self) -> None:
        """Optuna stores its revision in `alembic_version`, and would claim that table if it were empty."""
        with self.transaction() as connection:
            inspector = sa.inspect(connection)
            if not inspector.has_table("alembic_version"):
                return
            revisions = connection.scalars(sa.text("SELECT version_num FROM alembic_version")).all()
            if inspector.has_table("version_info") and all(map(_OPTUNA_REVISION.fullmatch, revisions)):
                return
        raise InputError(
            f"database {self.name} has another application's alembic_version table, and Optuna needs that name; "
            "use a separate database or, in PostgreSQL, a separate schema (?options=-csearch_path=SCHEMA)"
        )

    def _migrate_schema(self, create: bool) -> None:
        stored_format = self._read_format()
        if stored_format is None and not create:
            raise InputError(f"database {self.name} holds no studies")
        if stored_format is not None and not (stored_format.isdecimal() and int(stored_format) <= int(FORMAT)):
            raise InputError(
                f"database {self.name} has format {stored_format}, "
                f"and this rtsearch reads up to {FORMAT}; upgrade rtsearch"
            )
        if create:
            self._check_alembic_table()
        if stored_format != FORMAT:
            if (
                stored_format
                and self.path
                and not all(os.access(path, os.W_OK) for path in (self.path, self.path.parent))
            ):
                self._open_upgraded_copy()
            else:
                with self.lock("schema"):
                    self._upgrade_schema()
        self._opened = True

    def _upgrade_schema(self) -> None:
        with self.transaction(write=True) as connection:
            alembic_config = config.Config(attributes={"connection": connection})
            alembic_config.set_main_option("script_location", "rtsearch.store:migrations")
            command.upgrade(alembic_config, FORMAT)

    def _open_upgraded_copy(self) -> None:
        """A read-only file cannot be upgraded in place. Its temporary copy rejects writes, which would be lost."""
        directory = self._resources.enter_context(TemporaryDirectory())
        copy = _create_sqlite_engine(sa.URL.create("sqlite", database=str(Path(directory, "copy.db"))))
        with self._engine.connect() as source, copy.connect() as target:
            source.connection.backup(target.connection.driver_connection)
        self._engine.dispose()
        self._engine = copy
        self._upgrade_schema()
        sa.event.listen(copy, "checkout", lambda connection, *_: connection.execute("PRAGMA query_only = ON"))


def _check_sqlite_module(min_version: tuple[int, ...]) -> None:
    try:
        from sqlite3 import dbapi2
    except ImportError:
        raise InputError(
            "this Python was built without the sqlite3 module, which rtsearch and Optuna need; install another "
            "build, or rebuild it with SQLite's headers (libsqlite3-dev or sqlite-devel)"
        ) from None
    if dbapi2.sqlite_version_info < min_version:
        raise InputError(
            f"a SQLite database needs SQLite {'.'.join(map(str, min_version))} or later, but this Python has "
            f"{dbapi2.sqlite_version}; install another build of Python, or use PostgreSQL"
        )


def _create_sqlite_engine(url: sa.URL) -> sa.Engine:
    """Use the default journal: writes are few and large, and WAL does not work on network file systems."""
    engine = sa.create_engine(url, connect_args={"timeout": BUSY_TIMEOUT_SECONDS, "isolation_level": None})

    @sa.event.listens_for(engine, "begin")
    def begin_transaction(connection: sa.Connection) -> None:
        # The driver would run reads and CREATE outside the transaction. A writer acquires its lock at BEGIN,
        # since SQLite ignores the busy timeout when a read transaction is upgraded to a write.
        connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options()["write"] else "BEGIN")

    return engine
