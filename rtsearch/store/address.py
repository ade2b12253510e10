"""Parsing a database address, so that no password in it reaches a file name or a message.

An error here never quotes the address: in a malformed one, any part may be the password.
"""

import re
from pathlib import Path

import sqlalchemy as sa
lazy from psycopg import ProgrammingError, conninfo

from blocks.errors import InputError

_SECRET_ASSIGNMENT = re.compile(r"(password|passwd|pwd|secret)\s*=", re.IGNORECASE)
# libpq's keyword syntax, or a URL with a missing or mistyped separator.
_CONNECTION_STRING = re.compile(r"^\W*((host|hostaddr|port|dbname|user|service)\s*=|postgres(ql)?(\+\w+)?:)|:.*@", re.I)
_DISPLAYED_PARAMETERS = ("host", "port", "dbname")
_POSTGRESQL_DEFAULTS = {
    "client_encoding": "utf8",  # otherwise a SQL_ASCII database returns text as bytes
    "keepalives_idle": "60",  # routers drop idle connections, such as the one that holds a study's lock
}
_EXPECTED_FORMS = "a file path, sqlite:///PATH or postgresql://USER:PASSWORD@HOST:PORT/NAME"


def parse_address(address: str | Path) -> sa.URL:
    """Return the SQLAlchemy URL for a SQLite path, a SQLite URL or a PostgreSQL URL."""
    text = str(address)
    if "://" not in text:
        _check_sqlite_path(text)
        return sa.URL.create("sqlite", database=str(Path(text).expanduser()))
    try:
        url = sa.make_url(text)
    except sa.exc.ArgumentError, ValueError:
        raise _create_syntax_error() from None
    location = text.partition("://")[2]
    if url.get_backend_name() == "sqlite":
        _check_sqlite_path(location.removeprefix("/"))
        if not location.startswith("/") or url.database in (None, "", ":memory:"):
            raise InputError("db: a SQLite URL needs three slashes and a file, as in sqlite:///rtsearch.db")
        return url
    if url.drivername in ("postgresql", "postgres"):
        url = url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "postgresql":
        raise InputError(f"db must be {_EXPECTED_FORMS}, got {url.drivername}://…")
    _check_postgresql_url(url, location)
    if url.drivername != "postgresql+psycopg":
        return url
    _check_psycopg_query(url)
    return url.set(query=_POSTGRESQL_DEFAULTS | dict(url.query))


def format_address(url: sa.URL) -> str:
    """Format a result of `parse_address` without its secrets."""
    if url.get_backend_name() == "sqlite":
        return str(Path(url.database or ""))
    return url.set(query={key: url.query[key] for key in _DISPLAYED_PARAMETERS if key in url.query}).render_as_string()


def _check_sqlite_path(path: str) -> None:
    path = re.sub(r"^[A-Za-z]:(?=[\\/])", "", path)  # a Windows drive
    if _SECRET_ASSIGNMENT.search(path) or _CONNECTION_STRING.search(path):
        raise InputError(
            f"db must be {_EXPECTED_FORMS}, but the value looks like another kind of connection string "
            "(not shown, since it may hold a password). If it is a path, write it as sqlite:///PATH, "
            "with : as %3A and = as %3D"
        )


def _check_postgresql_url(url: sa.URL, location: str) -> None:
    """Reject a URL in which part of a password may have been parsed as another component."""
    components = [url.username, url.password, url.host, url.database]
    components += [str(value) for key, value in url.query.items() if not _SECRET_ASSIGNMENT.search(f"{key}=")]
    if (
        location.partition(":")[2].count("@") > 1
        or ":" in (url.username or "")
        or "@" in f"{url.host}{url.database}"
        or any(_SECRET_ASSIGNMENT.search(component or "") for component in components)
    ):
        raise _create_syntax_error()


def _check_psycopg_query(url: sa.URL) -> None:
    try:
        conninfo.make_conninfo(**dict.fromkeys(url.query, ""))
    except ImportError:
        raise InputError("PostgreSQL needs its driver: pip install 'psycopg[binary]'") from None
    except ProgrammingError:
        raise InputError(
            "db: the URL's query has a key that is not a PostgreSQL connection parameter (not shown, since it may be "
            "part of a password). Keys are lower case; in a value, write & as %26"
        ) from None


def _create_syntax_error() -> InputError:
    return InputError(
        f"db must be {_EXPECTED_FORMS}, but the URL cannot be parsed (not shown, since it may hold a password). "
        "In a password or a query, write @ as %40 and / as %2F"
    )
