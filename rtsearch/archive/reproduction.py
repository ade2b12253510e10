"""`reproduce_study`, which runs an archived study again and compares the results."""

import logging
import zipfile
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from pydantic import ValidationError

from blocks import InputError
from rtsearch.archive.manifest import MANIFEST_NAME, Manifest, get_versions, hash_file, hash_installed_set
from rtsearch.archive.results import RESULTS_DIRECTORY, describe_difference, render_results
from rtsearch.definition.groups import split_group
from rtsearch.definition.plan import Plan
from rtsearch.problems.files import wrap_read_errors
from rtsearch.problems.limits import MAX_ARCHIVE_FILES, MAX_UNPACKED_BYTES
from rtsearch.problems.sources.benchmark_sets import list_installed_sets
from rtsearch.progress import Progress
from rtsearch.rows import Row, Rows
from rtsearch.store import DEFAULT_DATABASE
from rtsearch.study import Study, ignore_progress

_LOGGER = logging.getLogger("rtsearch")
MAX_COMPRESSION_RATIO = 100
MIN_SIZE_LIMIT = 128 << 20
"""An archive may unpack to this many bytes at any compression ratio."""


@dataclass(frozen=True)
class Reproduction:
    """The result of `reproduce_study`."""

    rows: Rows
    """For each comparison: its `item`, whether it is the `same`, and else the first `difference`."""

    @property
    def is_identical(self) -> bool:
        return all(row["same"] for row in self.rows)


@dataclass
class _ArchivedStudy(Study):
    holdout_fractions: dict[str, dict[str, float]] = field(default_factory=dict)

    def _build_plan(self) -> Plan:
        plan = super()._build_plan()
        for name, group in plan.groups.items():
            plan.groups[name] = split_group(self.definition, name, group.problems, self.holdout_fractions.get(name))
        return plan


def reproduce_study(
    archive: str | Path,
    output_directory: str | Path | None = None,
    *,
    workers: int | None = None,
    cluster: str | None = None,
    progress: Progress = ignore_progress,
    notice: Callable[[str], None] = _LOGGER.warning,
) -> Reproduction:
    """Run an archived study in a new database, and compare the results. **This executes the archive's plugins.**

    Nothing is run if a file or an installed set differs from the hash in the archive's manifest.

    Args:
        archive: A file that `archive_study` wrote.
        output_directory: A new or empty directory for the extracted files and the database. The default is a
            temporary directory.
        workers: The number of threads. The default is one per usable core.
        cluster: The address of a Dask scheduler to use instead of local threads.
        progress: A callback that receives progress updates.
        notice: Receives messages.

    Returns:
        The outcome of each comparison.

    Raises:
        InputError: If the archive is invalid or too large, a set is not installed, or the directory is not empty.
    """
    with TemporaryDirectory() if output_directory is None else nullcontext(str(output_directory)) as name:
        directory = Path(name)
        if directory.exists() and any(directory.iterdir()):
            raise InputError(f"the output directory must be new or empty, got {directory}")
        member_names = _extract_archive(Path(archive), directory)
        manifest = _read_manifest(archive, directory, member_names)
        if changed_inputs := list(_iter_changed_inputs(manifest, directory, member_names)):
            return Reproduction(Rows(changed_inputs))
        for library, version in get_versions().items():
            if manifest.versions.get(library, version) != version:
                notice(f"the archive was made with {library} {manifest.versions[library]}, and this is {version}")
        if manifest.depends_on_time:
            notice("this study depends on measured time, so its results may differ")
        for archived in manifest.studies:
            study = _ArchivedStudy.from_file(directory / archived.file, directory / DEFAULT_DATABASE)
            study.notice, study.holdout_fractions, study.as_stored = notice, archived.holdout_fractions, True
            if outside := [plugin for plugin in study.definition.plugins if plugin not in member_names]:
                raise InputError(f"{archive}: the plugin {outside[0]!r} is not in the archive")
            if study.definition.plugins:
                notice(f"running the archive's plugins, with your permissions: {', '.join(study.definition.plugins)}")
            validation = study.run(workers=workers, cluster=cluster, progress=progress).validation
        if manifest.named_algorithms:
            validation = study.validate(manifest.named_algorithms, workers=workers, cluster=cluster, progress=progress)
        with study.read_stored_study() as (store, stored):
            actual = render_results(store, stored, validation)
        with wrap_read_errors(archive):
            expected = {
                name: (directory / name).read_bytes().decode()
                for name in member_names
                if name.startswith(f"{RESULTS_DIRECTORY}/")
            }
    return Reproduction(
        Rows(
            _build_row(name, describe_difference(expected.get(name, ""), actual.get(name, "")))
            for name in actual | expected
        )
    )


def compute_size_limit(archive: Path) -> int:
    """Return the number of bytes to which `archive` may unpack."""
    return min(max(MIN_SIZE_LIMIT, MAX_COMPRESSION_RATIO * archive.stat().st_size), MAX_UNPACKED_BYTES)


def _extract_archive(path: Path, directory: Path) -> list[str]:
    """Check all members and then extract them. `zipfile` creates no links, and stops at a member's declared size."""
    with wrap_read_errors(path), zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
        size, size_limit = sum(member.file_size for member in members), compute_size_limit(path)
        if size > size_limit or len(members) > MAX_ARCHIVE_FILES:
            raise InputError(
                f"{path}: unpacks to {size:,} bytes in {len(members):,} files; the limits for this archive are "
                f"{size_limit:,} bytes and {MAX_ARCHIVE_FILES:,} files"
            )
        for member in members:
            name, member_path = member.filename, PurePosixPath(member.filename)
            if member_path.is_absolute() or ".." in member_path.parts or "\\" in name or str(member_path) != name:
                raise InputError(f"{path}: the entry {name!r} is not a plain path inside the archive")
            if name.lower().startswith(DEFAULT_DATABASE):  # its stored runs would be reused instead of repeated
                raise InputError(f"{path}: must not contain a database, got {name!r}")
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others have no output limit
                raise InputError(f"{path}: the entry {name!r} must be stored or deflated")
        names = [member.filename for member in members]
        if MANIFEST_NAME not in names:
            raise InputError(f"{path}: has no {MANIFEST_NAME}, so `rtsearch archive` did not write it")
        archive.extractall(directory, members)
    return names


def _read_manifest(archive: str | Path, directory: Path, member_names: list[str]) -> Manifest:
    try:
        manifest = Manifest.model_validate_json((directory / MANIFEST_NAME).read_bytes())
    except ValidationError as errors:
        error = errors.errors()[0]
        location = ".".join(map(str, [MANIFEST_NAME, *error["loc"]]))
        raise InputError(
            f"{archive}: {location}: {error['msg']}; the file is damaged or needs a newer rtsearch"
        ) from None
    for study in manifest.studies:
        if study.file not in member_names:
            raise InputError(f"{archive}: the study file {study.file!r} is not in the archive")
    return manifest


def _iter_changed_inputs(manifest: Manifest, directory: Path, member_names: list[str]) -> Iterator[Row]:
    hashes = {name: hash_file(directory / name) for name in member_names if name != MANIFEST_NAME}
    for name in manifest.files | hashes:
        if manifest.files.get(name) != hashes.get(name):
            yield _build_row(name, "changed since it was archived" if name in hashes else "missing")
    for name, expected_hashes in manifest.sets.items():
        if name not in list_installed_sets():
            raise InputError(f"the archive needs the set {name!r}; get it with: rtsearch data fetch {name}")
        if hash_installed_set(name) != expected_hashes:
            yield _build_row(f"set {name}", "the installed files differ from those of the study")


def _build_row(item: str, difference: str) -> Row:
    return {"item": item, "same": not difference, "difference": difference}
