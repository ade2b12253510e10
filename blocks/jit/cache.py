"""The on-disk cache of compiled kernels."""

import gc
import hashlib
import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib import import_module, resources
from pathlib import Path

import numba
import numpy as np
from filelock import FileLock

from blocks.cache_files import read_cache_file, write_cache_file
from blocks.jit.numba_internals import Dispatcher, install_cache, read_codegen_settings
from blocks.paths import get_data_directory

_log = logging.getLogger("blocks.compile")
_compile_lock = threading.RLock()


@cache
def compute_source_hash(*modules: str) -> str:
    """Hash the source text of the package `blocks` and of `modules`."""
    files = sorted(Path(str(resources.files("blocks"))).rglob("*.py"), key=Path.as_posix)
    files += [Path(import_module(name).__file__ or "") for name in modules]
    return hashlib.sha256("".join(path.read_text("utf-8") for path in files).encode()).hexdigest()


@contextmanager
def open_kernel_cache(
    dispatcher: Dispatcher, function: Callable[..., object], salt: str, description: str
) -> Iterator[None]:
    """Attach the cache of `function` to its `dispatcher`, and lock it so that only one process compiles the kernel.

    Numba's own key misses edits to the functions that a kernel calls. This one covers all of `blocks`, the module of
    `function`, the compiler's versions and settings, and `salt`. A cache miss logs `description`.
    """
    compiler = [sys.version, numba.__version__, np.__version__, *read_codegen_settings()]
    identity = [compiler, compute_source_hash(function.__module__), function.__code__.co_qualname, salt]
    # The symbol in the machine code derives from `__qualname__`, and must differ between cached closures.
    function.__qualname__ = f"{function.__name__}_{_hash_key(repr(identity))}"
    directory = get_data_directory() / "compiled" / function.__qualname__

    def read_entry(key: str) -> memoryview | None:
        content = read_cache_file(directory / _hash_key(key))
        if content is None:
            _log.info("compiling %s (first use only)", description)
        return content

    install_cache(dispatcher, read_entry, lambda key, content: write_cache_file(directory / _hash_key(key), content))
    with _compile_lock, ExitStack() as stack:
        with suppress(OSError):  # in a read-only data directory, compile without the lock
            directory.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(directory / "lock", is_singleton=True))
        if gc.isenabled():  # a collection would traverse all of the compiler's IR, nearly all of which stays alive
            gc.disable()
            stack.callback(gc.enable)
        yield


def _hash_key(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:24]
