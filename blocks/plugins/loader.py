"""Loads the files that define user blocks and domains."""

import hashlib
import linecache
import sys
import threading
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from blocks.errors import InputError
from blocks.plugins.diagnostics import wrap_plugin_error


class Plugin(NamedTuple):
    """The path and source text of a plugin, which suffice to load it on another machine."""

    name: str
    text: str

    @property
    def module(self) -> str:
        """The module name. It depends on `text` and not on the path, so that pickles resolve on every machine."""
        return f"plugin_{hashlib.sha256(self.text.encode()).hexdigest()[:16]}"


_loaded_plugins: dict[str, Plugin] = {}
_load_lock = threading.RLock()


def load_plugin(path: str | Path) -> ModuleType:
    """Execute a Python file that registers blocks or problem sources.

    Args:
        path: The file, in UTF-8. It is executed again only if its text has changed.

    Returns:
        The plugin's module.

    Raises:
        InputError: If the file cannot be read, or executing it raises an exception.
    """
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: cannot read the plugin: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: a plugin must be encoded in UTF-8: {error}") from None
    return execute_plugin(Plugin(str(Path(path).resolve()), text))


def execute_plugin(plugin: Plugin) -> ModuleType:
    """Execute `plugin.text` as a module, replacing any loaded plugin of the same name."""
    with _load_lock:
        if any(plugin.text == other.text for other in _loaded_plugins.values()):
            return sys.modules[plugin.module]
        module = sys.modules[plugin.module] = ModuleType(plugin.module)
        module.__file__ = plugin.name
        # Tracebacks and debuggers show the executed text, even if the file has changed or does not exist.
        linecache.cache[plugin.name] = (len(plugin.text), None, plugin.text.splitlines(keepends=True), plugin.name)
        _loaded_plugins.pop(plugin.name, None)
        try:
            exec(compile(plugin.text, plugin.name, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            del sys.modules[plugin.module]
            raise wrap_plugin_error(error, plugin.name, "the plugin failed to load") from error
        _loaded_plugins[plugin.name] = plugin
        return module


def get_loaded_plugins() -> list[Plugin]:
    """Return the current version of each loaded plugin, in load order."""
    return list(_loaded_plugins.values())
