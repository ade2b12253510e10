"""`rtsearch data fetch` and `list`, against a real server on loopback."""

import json
import threading
import zipfile
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from rtsearch import export_problems, load_problems
from rtsearch.problems.sources import benchmark_sets, download

SOURCE = "maze(size=9,count=3,per_map=4)"


@pytest.fixture
def mirror_directory(tmp_path, monkeypatch):
    """A directory that contains the archives of the set `tiny`."""
    monkeypatch.setattr(benchmark_sets, "get_sets_directory", lambda: tmp_path / "home" / "sets")
    paths = export_problems(load_problems(SOURCE), tmp_path / "plain")
    (tmp_path / "mirror" / "tiny").mkdir(parents=True)
    for suffix in ("map", "scen"):
        with zipfile.ZipFile(tmp_path / f"mirror/tiny/tiny-{suffix}.zip", "w") as archive:
            for path in paths:
                if path.suffix == f".{suffix}":
                    archive.write(path, path.name)
    return tmp_path / "mirror"


@pytest.fixture
def server_url(mirror_directory):
    class Handler(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            return str(mirror_directory / path.removeprefix("/truncate").lstrip("/"))

        def copyfile(self, source, output):
            output.write(source.read(100 if self.path.startswith("/truncate") and "scen" in self.path else -1))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_fetched_set_is_listed_and_loads(cli, mirror_directory, server_url):
    assert json.loads(cli("data", "list", "--format", "json").stdout) == []
    for origin in (server_url, mirror_directory, mirror_directory.as_uri()):
        assert cli("data", "fetch", "tiny", "--from", origin).exit_code == 0
        assert load_problems("tiny").fingerprint == load_problems(SOURCE).fingerprint
    (row,) = json.loads(cli("data", "list", "--format", "json").stdout)
    assert (row["set"], row["maps"], row["problems"], row["skipped"]) == ("tiny", 3, 12, 0)


@pytest.mark.parametrize("failure", ["truncated", "404", "not a zip", "not a MovingAI map", "too large", "password"])
@pytest.mark.parametrize("is_installed", [False, True])
def test_failed_fetch_leaves_installed_sets_unchanged(
    cli, mirror_directory, server_url, monkeypatch, failure, is_installed
):
    if is_installed:
        download.fetch_set("tiny", mirror_directory)
    before = {path: path.is_file() and path.read_bytes() for path in benchmark_sets.get_sets_directory().rglob("*")}
    match failure:
        case "truncated":
            server_url += "/truncate"
        case "404":
            (mirror_directory / "tiny/tiny-scen.zip").unlink()
        case "not a zip":
            (mirror_directory / "tiny/tiny-scen.zip").write_text("<html>Please log in</html>")
        case "not a MovingAI map":
            with zipfile.ZipFile(mirror_directory / "tiny/tiny-map.zip", "a") as archive:
                archive.writestr("extra.map", "junk")
        case "too large":
            monkeypatch.setattr(download, "MAX_DOWNLOAD_BYTES", 50)
        case "password":
            server_url = server_url.replace("//", "//me:secret@")
    result = cli("data", "fetch", "tiny", "--from", server_url)
    assert result.exit_code == 2 and failure in result.stderr and "secret" not in result.stderr
    assert before == {
        path: path.is_file() and path.read_bytes() for path in benchmark_sets.get_sets_directory().rglob("*")
    }


@pytest.mark.parametrize("name", ["mapf", "other"])
def test_set_with_other_archive_names_is_fetched(cli, mirror_directory, server_url, name):
    directory = (mirror_directory / "tiny").rename(mirror_directory / name)
    (directory / "tiny-map.zip").rename(directory / f"{name}-map.zip")
    (directory / "tiny-scen.zip").rename(directory / f"{name}-scen-even.zip").copy(
        directory / f"{name}-scen-random.zip"
    )
    archives = [f"--archive={path.name}" for path in directory.iterdir() if name != "mapf"]
    for arguments in ([server_url, *archives], [mirror_directory]):
        assert cli("data", "fetch", name, "--from", *arguments).exit_code == 0
        assert load_problems(name).fingerprint == load_problems([SOURCE, SOURCE]).fingerprint
    assert "an archive must be" in cli("data", "fetch", name, "--from", server_url, "--archive=../a.zip").stderr


def test_fetch_rejects_path_as_set_name(cli, mirror_directory):
    assert "a set name must consist of" in cli("data", "fetch", "../tiny", "--from", mirror_directory).stderr
