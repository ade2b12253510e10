"""The appendix on how to reproduce a study."""

from collections.abc import Iterator
from typing import Any

import tomlkit

from rtsearch.report.document import Listing, Part
from rtsearch.report.table import Table
from rtsearch.store import StoredStudy


def build_provenance(study: StoredStudy) -> Iterator[Part]:
    yield "Save this as study.toml, in a directory where its paths resolve to the same problems and plugins."
    yield Listing(format_definition(study))
    yield Listing("rtsearch run study.toml\nrtsearch report study.toml --out report.html")
    yield "Unless the study measures or limits time, the same versions and problems give the same results anywhere."
    problems = [
        {"group": name, "problems": group["problems"], "maps": group["maps"], "in_search_pool": group["pool"]}
        | {"skipped": [f"{count:,} {cause}" for cause, count in group["skipped"].items()]}
        | {"fingerprint": group["fingerprint"]}
        for name, group in study.groups.items()
    ]
    yield Table("problems", "The problems. A fingerprint is a hash of their content.", problems, is_collapsed=True)
    runs = [{key: run.get(key) for key in ("started", "seconds", "processor", "versions")} for run in study.runs]
    if runs:
        yield Table("runs", "The runs of this study.", runs, is_collapsed=True)


def format_definition(study: StoredStudy) -> str:
    """Return the study's definition as TOML."""
    return tomlkit.dumps(_drop_none_values(study.definition_data))


def _drop_none_values(value: Any) -> Any:
    """Remove the keys whose value is None, recursively, because TOML has no null."""
    if isinstance(value, dict):
        return {key: _drop_none_values(item) for key, item in value.items() if item is not None}
    return [_drop_none_values(item) for item in value] if isinstance(value, list) else value
