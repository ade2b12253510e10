"""Collection of a study's plugins and problem files, under names that reveal no local directory."""

import os
from contextlib import suppress
from pathlib import Path

from blocks import InputError
from blocks.configuration.grammar import parse_source_call
from rtsearch.archive.manifest import hash_installed_set
from rtsearch.definition.schema import BUILTIN_SET_NAMES, Definition, ProblemsTable
from rtsearch.problems import load_problems
from rtsearch.problems.input_recording import record_input_paths
from rtsearch.problems.sources.benchmark_sets import list_installed_sets
from rtsearch.problems.sources.file_tree import list_source_paths
from rtsearch.report.local_paths import replace_arguments


class InputCollector:
    """The inputs of one or more studies."""

    def __init__(self) -> None:
        self.files: dict[str, Path] = {}
        """The local path of each member of the archive."""
        self.sets: dict[str, dict[str, str]] = {}
        """As in `Manifest`."""
        self._directories: dict[tuple[str, Path], str] = {}

    def add_study(self, definition: Definition, base_directory: Path) -> dict[str, str]:
        """Collect the inputs of `definition`, and return the replacement of each plugin path and source."""
        replacements = {}
        for plugin in definition.plugins:
            path = _to_absolute(base_directory, plugin)
            replacements[plugin] = self._add_files("plugins", {plugin: path}, {path})[plugin]
        test_sources = [name for name in definition.validation.on or () if name not in BUILTIN_SET_NAMES]
        for table in definition.problems:
            replacements |= {source: self._add_source(source, table, base_directory) for source in table.sources}
            test_table = table.model_copy(update={"maps": None})
            replacements |= {source: self._add_source(source, test_table, base_directory) for source in test_sources}
        return replacements

    def _add_source(self, source: str, table: ProblemsTable, base_directory: Path) -> str:
        if source in list_installed_sets():
            self.sets[source] = hash_installed_set(source)
            return source
        path = _to_absolute(base_directory, source)
        is_path = os.path.exists(path)
        roots = {source: path} if is_path else _find_path_arguments(source, base_directory)
        if not roots:
            return source
        options = table.model_dump(include={"moves", "maps", "per_map"}, exclude_none=True)
        # `maps` may match nothing in this one source. The finished archive is loaded as a whole, with its errors.
        with record_input_paths() as paths, suppress(InputError):
            load_problems(source, base=base_directory, **options)
        paths.update(file for root in roots.values() for file in list_source_paths(root))
        names = self._add_files("problems", roots, set(filter(Path.is_file, paths)))
        return names[source] if is_path else replace_arguments(source, lambda value: names.get(value, value))

    def _add_files(self, kind: str, roots: dict[str, Path], paths: set[Path]) -> dict[str, str]:
        """Add `paths` with their layout below their common directory. Return the new name of each of `roots`."""
        directories = [path if path.is_dir() else path.parent for path in (*roots.values(), *paths)]
        common = Path(os.path.commonpath(directories))
        number = 1 + sum(other_kind == kind for other_kind, _ in self._directories)
        directory = self._directories.setdefault((kind, common), f"{kind}/{number}")
        self.files |= {Path(directory, path.relative_to(common)).as_posix(): path for path in paths}
        return {text: Path(directory, path.relative_to(common)).as_posix() for text, path in roots.items()}


def _find_path_arguments(source: str, base_directory: Path) -> dict[str, Path]:
    """Return the arguments of a generator call that name a file, or a directory by a path with a separator."""
    call = parse_source_call(source)
    paths = {
        argument.value: _to_absolute(base_directory, argument.value) for argument in (call and call.arguments) or ()
    }
    return {text: path for text, path in paths.items() if path.is_file() or (path.is_dir() and Path(text).name != text)}


def _to_absolute(base_directory: Path, text: str) -> Path:
    path = base_directory / os.path.expanduser(text)
    return Path(os.path.abspath(path if os.path.exists(path) else str(path).replace("\\", "/")))
