"""Run the examples of each page in order, in an empty directory.

A `sh` or `python` block is run. One with `title="name"` is saved under that name. Any other `toml` block must parse.
"""

import os
import re
import subprocess
import sys
import tomllib
from itertools import pairwise
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
parametrize_pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def parse_page(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def list_anchors(page):
    """Return the anchor of each heading of `page`, as GitHub generates it."""
    headings = [text.content for token, text in pairwise(parse_page(page)) if token.type == "heading_open"]
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def build_script(page):
    """Return one Python program that runs all examples of `page`, so that its Python blocks share variables."""
    lines = ["import pathlib as _pathlib, subprocess as _subprocess"]
    for block in (token for token in parse_page(page) if token.type == "fence"):
        language = block.info.partition(" ")[0]
        if title := re.search(r'title="(.+?)"', block.info):
            lines.append(f"_pathlib.Path({title[1]!r}).write_text({block.content!r}, encoding='utf-8')")
        elif language == "sh":
            lines.append(f"_subprocess.run(['bash', '-euo', 'pipefail', '-c', {block.content!r}], check=True)")
        elif language == "python":
            padded_source = "\n" * (block.map[0] + 1) + block.content
            lines.append(f"exec(compile({padded_source!r}, {str(page)!r}, 'exec'))")
        elif language == "toml":
            tomllib.loads(block.content)
    return "\n".join(lines)


@parametrize_pages
def test_examples_run(page, tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    process = subprocess.run(
        [sys.executable, "-c", build_script(page)],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr[-3000:]


@parametrize_pages
def test_local_link_targets_exist(page):
    inline_tokens = [child for token in parse_page(page) for child in token.children or []]
    targets = [
        token.attrs.get("href") or token.attrs["src"] for token in inline_tokens if token.type in ("link_open", "image")
    ]
    for target in targets:
        if "://" not in target:
            name, _, anchor = target.partition("#")
            path = page.parent / name if name else page
            assert path.exists(), target
            assert not anchor or anchor in list_anchors(path), target
