"""A new database on SQLite and on PostgreSQL."""

import os
import uuid

import pytest
import sqlalchemy as sa


@pytest.fixture
def postgresql(request):
    """The URL of a new database. An indirect parameter gives options of CREATE DATABASE."""
    if not (address := os.environ.get("RTSEARCH_TEST_POSTGRESQL")):
        pytest.skip("needs a server: export RTSEARCH_TEST_POSTGRESQL=$(.ci/postgresql)")
    url, name = sa.make_url(address), f"test_{uuid.uuid4().hex}"
    server = sa.create_engine(url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT")
    with server.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name} {getattr(request, 'param', '')}")
        yield url.set(database=name).render_as_string(hide_password=False)
        connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    server.dispose()


@pytest.fixture(params=["sqlite", "postgresql"])
def db(request, tmp_path):
    return request.getfixturevalue("postgresql") if request.param == "postgresql" else tmp_path / "é 100%?.db"
