"""Atomic download and installation of a benchmark set."""

import http.client
import os
import re
import shutil
import urllib.parse
import urllib.request
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from filelock import FileLock

import rtsearch
from blocks.errors import InputError
from rtsearch.problems.limits import MAX_DOWNLOAD_BYTES
from rtsearch.problems.loader import load_problems
from rtsearch.problems.problem_set import Problems
from rtsearch.problems.sources import benchmark_sets
from rtsearch.progress import DownloadProgress

TIMEOUT_SECONDS = 30


def fetch_set(
    name: str,
    origin: str | os.PathLike[str] | None = None,
    progress: DownloadProgress | None = None,
    archives: Sequence[str] = (),
) -> Problems:
    """Download, validate and install a benchmark set, replacing any installed set of the same name.

    Args:
        name: The name of the set, such as `dao`.
        origin: A URL or directory that contains the set's archives under NAME/. The default is MovingAI's site.
        progress: Called with the file name, the bytes received, and the total bytes or None.
        archives: The file names of the archives. The default is NAME-map.zip and NAME-scen.zip, or the published
            names for `mapf`. In a local directory that has other zips and not those, it is all its zips.

    Returns:
        The problems of the set.

    Raises:
        InputError: `name` is invalid, a download fails or a file is invalid. The installed sets are unchanged.
    """
    if not benchmark_sets.SET_NAME_PATTERN.fullmatch(name):
        raise InputError(f"a set name must consist of letters, digits, - and _, as in dao, got {name!r}")
    origin = os.fspath(origin or benchmark_sets.BASE_URL).rstrip("/")
    for archive in archives:
        if not re.fullmatch(r"\w[\w .+-]*\.zip", archive):
            raise InputError(f"an archive must be a file name that ends in .zip, got {archive!r}")
    sets_directory = benchmark_sets.get_sets_directory()
    target_directory = sets_directory / name
    staging_directory, backup_directory = sets_directory / f".{name}.new", sets_directory / f".{name}.old"

    def remove_temporary_directories() -> None:
        for directory in (staging_directory, backup_directory):
            shutil.rmtree(directory, ignore_errors=True)

    sets_directory.mkdir(parents=True, exist_ok=True)
    with FileLock(sets_directory.parent / "sets.lock"):
        remove_temporary_directories()
        try:
            staging_directory.mkdir()
            for filename in archives or _list_archives(name, origin):
                _download_file(f"{origin}/{name}/{filename}", staging_directory / filename, progress)
            try:
                problems = load_problems(staging_directory)
            except InputError as error:
                raise InputError(str(error).replace(str(staging_directory), f"{origin}/{name}")) from None
            if target_directory.exists():
                target_directory.rename(backup_directory)
            staging_directory.rename(target_directory)
        except InputError as error:
            raise InputError(f"{error}; nothing was installed") from None
        finally:
            remove_temporary_directories()
    return problems


def _list_archives(name: str, origin: str) -> list[str]:
    expected = set(benchmark_sets.ARCHIVE_NAMES.get(name, (f"{name}-map.zip", f"{name}-scen.zip")))
    present = set() if "://" in origin else {path.name for path in Path(origin, name).expanduser().glob("[!.]*.zip")}
    return sorted(present if expected - present and present - expected else expected)


def _download_file(location: str, path: Path, progress: DownloadProgress | None) -> None:
    """Copy `location`, a URL or a local path, to `path`."""
    if "@" in location.partition("://")[2].partition("/")[0]:
        raise InputError("a user name or password in the URL is not supported")
    try:
        stream, expected_size = _open_location(location)
        with stream, path.open("wb") as output:
            while max(output.tell(), expected_size or 0) <= MAX_DOWNLOAD_BYTES and (chunk := stream.read(1 << 16)):
                output.write(chunk)
                if progress:
                    progress(path.name, output.tell(), expected_size)
            received_size = output.tell()
            output.flush()
            os.fsync(output.fileno())
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise InputError(f"cannot fetch {location}: {getattr(error, 'strerror', None) or error}") from None
    if max(received_size, expected_size or 0) > MAX_DOWNLOAD_BYTES:
        raise InputError(f"{location}: too large; the limit is {MAX_DOWNLOAD_BYTES >> 30} GiB")
    if expected_size is not None and received_size < expected_size:
        raise InputError(f"{location}: the download was truncated after {received_size:,} of {expected_size:,} bytes")


def _open_location(location: str) -> tuple[IO[bytes], int | None]:
    """Return a binary stream, and its size if known."""
    if "://" not in location:
        path = Path(location).expanduser()
        size = path.stat().st_size
        return path.open("rb"), size
    parts = urllib.parse.urlsplit(location)
    url = parts._replace(path=urllib.parse.quote(parts.path, safe="/%:")).geturl()
    request = urllib.request.Request(url, headers={"User-Agent": f"rtsearch/{rtsearch.__version__}"})
    response = urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS)
    content_length = response.headers.get("Content-Length")
    return response, int(content_length) if content_length else None
