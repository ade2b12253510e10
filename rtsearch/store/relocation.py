"""Finds the plugins and problem files of a stored study whose database was moved together with them."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from blocks.configuration.grammar import parse_source_call
from rtsearch.definition.plan import hash_plugin
from rtsearch.store import Store, StoredStudy


def relocate_study(store: Store, study: StoredStudy) -> StoredStudy:
    """Return `study` with the base directory and plugin paths under which most of its files exist.

    The stored paths take precedence. A plugin is taken from another location only if it has the stored hash.
    """
    anchor = store.database.path.resolve().parent if store.database.path else Path.cwd()
    definition, hashes = study.definition, study.identity["plugins"]
    relative_plugins = [plugin for plugin in definition.plugins if not PureWindowsPath(plugin).root]
    sources = [
        *(source for group in definition.problems for source in group.sources),
        *(definition.validation.on or ()),
    ]
    names = [*relative_plugins, *sources]
    names += [
        argument.value for source in sources if (call := parse_source_call(source)) for argument in call.arguments or ()
    ]

    def is_stored_plugin(path: Path) -> bool:
        return path.is_file() and hash_plugin(path) in hashes

    def find_plugin(plugin: str) -> str:
        if plugin in relative_plugins or Path(plugin).exists():
            return plugin
        return str(next(filter(is_stored_plugin, _iter_candidates(plugin, anchor)), plugin))

    candidates = [
        directory
        for directory in _iter_candidates(study.base_directory, anchor)
        if all(is_stored_plugin(directory / plugin) for plugin in relative_plugins)
    ]
    base_directory = max(
        [Path(study.base_directory), *candidates],
        key=lambda directory: sum((directory / name).exists() for name in names),
    )
    plugins = {"plugins": list(map(find_plugin, definition.plugins))} if definition.plugins else {}
    return replace(study, base_directory=str(base_directory), definition_data=study.definition_data | plugins)


def _iter_candidates(stored_path: str, anchor: Path) -> Iterator[Path]:
    """Yield each suffix of `stored_path` under `anchor`, and then under its parent, shortest first."""
    parts = PureWindowsPath(stored_path).parts[1:]  # this class accepts both kinds of separator
    for directory in (anchor, anchor.parent):
        yield from (directory.joinpath(*parts[start:]) for start in range(len(parts), -1, -1))
