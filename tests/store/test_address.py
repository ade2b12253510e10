"""Database addresses, and the secrecy of their passwords."""

import traceback
from pathlib import Path

import pytest
import sqlalchemy as sa

from blocks import InputError
from rtsearch.store import Store
from rtsearch.store.address import format_address, parse_address
from support.study_builders import build_small_study


def test_password_is_never_shown_or_stored(postgresql, cli):
    url = sa.make_url(postgresql)
    location = f"{url.host}:{url.port}/{url.database}"
    for address in (f"u:hunter2@{location}", f"{location}?password=hunter2", f"u@{location}?sslpassword=hunter2"):
        result = cli("studies", "--stored", "--db", f"postgresql://{address}")
        assert result.exit_code == 2
        assert location in result.output and "hunter2" not in result.output
    study = build_small_study(postgresql)
    study.run()
    assert url.password not in repr(study) + repr(study.stored())


@pytest.mark.parametrize(
    "address",
    [
        "host=127.0.0.1 user=u password=hunter2 dbname=d",
        "sslmode=require password = 'a://hunter2'",
        "Server=127.0.0.1;Uid=u;Pwd=hunter2",
        "u:hunter2@127.0.0.1/d",
        "postgresql:/u:hunter2@127.0.0.1/d",
        Path("postgresql://u:hunter2@127.0.0.1/d"),
        "postgresql//u:a/hunter2@127.0.0.1/d",
        "postgresql:///u:hunter2@127.0.0.1/d",
        " postgresql://u:hunter2@127.0.0.1/d",
        "postgresql://u:hunter2/d",
        "postgresql://u%3Ahunter2@127.0.0.1/d",
        "postgresql://u:a@hunter2@127.0.0.1/d",
        "postgresql://u:a@127.0.0.1/hunter2@127.0.0.1/d",
        "postgresql://u:a@127.0.0.1?hunter2@127.0.0.1/d",
        "postgresql://127.0.0.1:1/d?password=hunter2@127.0.0.1",
        "postgresql://127.0.0.1:1/d?Password=hunter2",
        "postgresql://127.0.0.1:1/d&password=hunter2",
        "postgresql://127.0.0.1:1/d?password=a&hunter2=b",
        "postgresql://127.0.0.1:1/d?sslmode=require?password=hunter2",
        "mysql://u:hunter2@127.0.0.1/d",
        "sqlite:///postgresql://u:hunter2@127.0.0.1/d",
        "sqlite://u:hunter2@127.0.0.1/d",
        "sqlite:///a.db?password=hunter2",
    ],
)
def test_malformed_address_is_rejected_without_its_password(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=r"^db\b") as error:
        Store(address, create=True)
    assert "hunter2" not in "".join(traceback.format_exception(error.value))
    assert list(tmp_path.iterdir()) == []


def test_unquoted_connection_string_is_not_echoed(cli):
    for command in (["run", "quickstart"], ["results"], ["studies"]):
        result = cli(*command, "--db", "host=127.0.0.1", "password=hunter2")
        assert result.exit_code == 2
        assert "connection string" in result.output and "hunter2" not in result.output


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("me@lab/seed=1/12:30.db", "me@lab/seed=1/12:30.db"),
        ("C:/Users/me@lab/a.db", "C:/Users/me@lab/a.db"),
        ("sqlite:///12%3A30@lab.db", "12:30@lab.db"),
        ("postgres://me@lab:a%40b/c?d@127.0.0.1/d", "postgresql+psycopg://me%40lab:***@127.0.0.1/d"),
        ("postgresql:///d?host=%2Frun&password=a%40b", "postgresql+psycopg:///d?host=%2Frun"),
    ],
)
def test_unusual_address_is_accepted(address, expected):
    assert format_address(parse_address(address)) == expected
