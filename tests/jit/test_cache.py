"""The compile cache and its checksummed files."""

import os
import subprocess
import sys
from pathlib import Path

from blocks.cache_files import read_cache_file, write_cache_file
from blocks.jit.decorators import jit_kernel

SCRIPT = """\
from blocks.jit.decorators import jit_kernel
kernel = jit_kernel(lambda: {})
print(kernel(), len(kernel.stats.cache_hits))
"""


def test_compile_cache_handles_concurrency_edits_and_corruption(tmp_path):
    script_path = tmp_path / "script.py"
    environment = os.environ | {"RTSEARCH_HOME": str(tmp_path), "PYTHONPATH": str(Path(__file__).parents[2])}

    def run_script(process_count=1):
        processes = [
            subprocess.Popen([sys.executable, script_path], env=environment, stdout=subprocess.PIPE, text=True)
            for _ in range(process_count)
        ]
        return sorted(process.communicate()[0].strip() for process in processes)

    script_path.write_text(SCRIPT.format(1))
    assert run_script(3) == ["1 0", "1 1", "1 1"]
    script_path.write_text(SCRIPT.format(2))
    assert run_script() == ["2 0"]
    for path in tmp_path.glob("compiled/*/*"):
        path.write_bytes(path.read_bytes()[:-9])
    assert run_script() == ["2 0"]


def test_kernel_compiles_if_the_data_directory_is_unwritable(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("RTSEARCH_HOME", str(tmp_path / "file"))
    assert jit_kernel(lambda: 1)() == 1


def test_truncated_modified_or_renamed_cache_file_is_a_miss(tmp_path):
    path = tmp_path / "directory" / "entry"
    assert read_cache_file(path) is None
    write_cache_file(path, b"content")
    assert read_cache_file(path) == b"content"
    stored = path.read_bytes()
    assert read_cache_file(path.rename(path.with_name("other"))) is None
    for index in range(len(stored)):
        for corrupt in stored[:index], stored[:index] + bytes([stored[index] ^ 1]) + stored[index + 1 :]:
            path.write_bytes(corrupt)
            assert read_cache_file(path) is None
