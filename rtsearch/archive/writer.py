"""`archive_study`, which writes a finished study as one zip file."""

import getpass
import re
import shutil
import zipfile
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import blocks
from blocks import InputError
from blocks.configuration.grammar import parse_source_call
from rtsearch.analysis.validation.held_out import load_test_sources
from rtsearch.analysis.validation.result import Validation, load_validation
from rtsearch.archive.inputs import InputCollector
from rtsearch.archive.manifest import MANIFEST_NAME, ArchivedStudy, Manifest, get_versions, hash_file
from rtsearch.archive.reproduction import compute_size_limit
from rtsearch.archive.results import render_results
from rtsearch.definition.loader import read_definition
from rtsearch.definition.methods import Method
from rtsearch.definition.plan import Plan
from rtsearch.evaluation import METRICS
from rtsearch.problems.sources.call_parser import get_generators
from rtsearch.report.builder import build_report
from rtsearch.report.local_paths import rename_sources
from rtsearch.report.output_paths import check_suffix
from rtsearch.report.sections.provenance import format_definition
from rtsearch.store import Store, StoredStudy
from rtsearch.store.identity import SAMPLER, find_changes
from rtsearch.store.relocation import relocate_study
from rtsearch.study import Study

README = """\
This is a study of real-time heuristic search algorithms, written by `rtsearch archive`.

report.html    the results, for a browser
study.toml     the definition
results/       every trial and the validation
manifest.json  the versions used, and the hashes of these files and of any benchmark sets

To run the study again and compare the results: rtsearch reproduce FILE.zip
That command executes the Python files in plugins/, if there are any.
"""


def archive_study(study: Study, out: str | Path) -> list[str]:
    """Write a study's definition, plugins, problem files, results, versions and report as one zip file.

    Installed sets are recorded by name and hash. Local paths are replaced by paths within the archive.

    Args:
        study: A finished study.
        out: The output path, ending in .zip.

    Returns:
        The names of the archive's members.

    Raises:
        InputError: If the study is unfinished or stale, or depends on code or files that cannot be archived.
    """
    check_suffix(Path(out), ["zip"])
    with study.read_stored_study() as (store, stored), TemporaryDirectory() as name:
        directory, lineage = Path(name), _list_lineage(store, stored)
        validation = load_validation(store, stored) or Validation()
        if not validation.rows and stored.definition.validation.on != []:
            raise InputError(f"study {stored.name!r} has no current validation; run rtsearch validate")
        collector, archived_studies, depends_on_time = InputCollector(), [], False
        for index, member in enumerate(lineage, 1):
            file = "study.toml" if member is stored else f"ancestor-{index}.toml"
            member.definition.load_plugins(Path(member.base_directory))
            names = collector.add_study(member.definition, Path(member.base_directory))
            renamed, renamed_validation = rename_sources(member, validation, partial(_get_replacement, names))
            _replace_time_limit(store, renamed)
            _copy_inputs(collector, directory)
            (directory / file).write_text(format_definition(renamed), encoding="utf-8")
            plan = Plan(read_definition(directory / file)[0], directory, member.name)
            _check_inputs(store, member, plan, renamed_validation if member is stored else Validation())
            depends_on_time |= _depends_on_time(plan)
            fractions = {name: group["shares"] for name, group in member.groups.items()}
            archived_studies.append(ArchivedStudy(file=file, holdout_fractions=fractions))
        renamed_validation.add_labels(renamed.definition)
        texts = {"README.txt": README, "report.html": build_report(store, renamed, renamed_validation).render_html()}
        for member_name, text in (texts | render_results(store, stored, renamed_validation)).items():
            (directory / member_name).parent.mkdir(exist_ok=True)
            (directory / member_name).write_bytes(text.encode())
        manifest = Manifest(
            studies=archived_studies,
            named_algorithms=list(dict.fromkeys(row["algorithm"] for row in validation.rows if row["role"] == "named")),
            depends_on_time=depends_on_time,
            versions=get_versions() | (stored.runs[-1]["versions"] if stored.runs else {}),
            sets=collector.sets,
            files={name: hash_file(path) for name, path in _list_members(directory).items()},
        )
        (directory / MANIFEST_NAME).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
        members = _list_members(directory)
        _write_zip(Path(out), members)
        for warning in _iter_privacy_warnings(
            stored, {name: members[name] for name in (*collector.files, "study.toml")}
        ):
            study.notice(warning)
    if depends_on_time:
        study.notice("this study depends on measured time, so a reproduction's results may differ")
    return list(members)


def _get_replacement(replacements: dict[str, str], text: str) -> str:
    return replacements.get(text, text)


def _list_lineage(store: Store, study: StoredStudy) -> list[StoredStudy]:
    """Return the ancestors of `study`, oldest first, and then `study`."""
    if not study.finished:
        raise InputError(f"study {study.name!r} is unfinished; resume it with rtsearch run")
    if sampler := study.identity[SAMPLER]:
        raise InputError(f"study {study.name!r} cannot be archived: its sampler, a {sampler}, is not in its definition")
    if (parent_name := study.definition.search.start_from) is None:
        return [study]
    parent = store.find_study(parent_name)
    if parent is None or parent.id > study.id:
        raise InputError(f"study {study.name!r} cannot be archived: search.start_from = {parent_name!r} was deleted")
    return [*_list_lineage(store, relocate_study(store, parent)), study]


def _replace_time_limit(store: Store, study: StoredStudy) -> None:
    """Replace `search.time_limit` by the number of trials that it allowed, if that gives the same trials."""
    search = study.definition.search
    keys = [key for key in ("trials", "generations") if key in search.method_spec.keys]
    if not search.time_limit or search.method_spec.intensifier_factory != Method.intensifier_factory:
        return  # another intensifier may plan its rounds from the budget
    counts = Counter((trial.group, trial.family, trial.repeat) for trial in store.trials(study, final=False))
    if keys and len(distinct_counts := set(counts.values())) == 1:
        table = study.definition_data["search"]
        table[keys[0]] = distinct_counts.pop() // (search.population if keys == ["generations"] else 1)
        del table["time_limit"]


def _depends_on_time(plan: Plan) -> bool:
    return (
        bool(plan.search.time_limit)
        or any(METRICS[name].timed for name in (*plan.search.objective, *plan.search.constraints))
        or any(space.has_time_limit for space in plan.spaces.values())
        or any(blocks.parse(text).timed for text in plan.definition.baseline_notations)
    )


def _copy_inputs(collector: InputCollector, directory: Path) -> None:
    for name, path in collector.files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, directory / name)


def _check_inputs(store: Store, study: StoredStudy, plan: Plan, validation: Validation) -> None:
    """Raise InputError unless `plan`, loaded from the copied files, has the code and problems of `study`."""
    prefix, definition = f"study {study.name!r} cannot be archived", plan.definition
    changed = find_changes(store, study, plan, None)
    for held_out in validation.sets:
        source = load_test_sources(definition, plan.groups[held_out["group"]], plan.base).get(held_out["name"])
        if source is not None and not np.isin(store.sample(study, held_out["sample"]).keys, source.keys).all():
            changed.append("validation.on")
    if changed:
        raise InputError(f"{prefix}: its files differ from those of its run; what changed: {', '.join(changed)}")
    sources = [
        *(source for table in definition.problems for source in table.sources),
        *(definition.validation.on or ()),
    ]
    generators = [get_generators().get(call.name) for call in map(parse_source_call, sources) if call]
    used_blocks = [block for row in validation.rows for block in blocks.parse(row["algorithm"]).blocks.values()]
    modules = [blocks.load_plugin(plan.base / plugin).__name__ for plugin in definition.plugins]
    for function in [
        *(block.function for block in (*plan.list_user_blocks(), *used_blocks)),
        *filter(None, generators),
    ]:
        if function.__module__.partition(".")[0] not in ("blocks", "rtsearch", *modules):
            raise InputError(f"{prefix}: {function.__name__} is not defined in a file that its `plugins` lists")


def _list_members(directory: Path) -> dict[str, Path]:
    return {path.relative_to(directory).as_posix(): path for path in sorted(directory.rglob("*")) if path.is_file()}


def _write_zip(out: Path, members: dict[str, Path]) -> None:
    """Write `members` with a fixed date. Compress them, unless `reproduce` would reject the ratio."""
    unpacked_size = sum(path.stat().st_size for path in members.values())
    for compression in (zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED):
        with zipfile.ZipFile(out, "w") as archive:
            for name, path in members.items():
                info = zipfile.ZipInfo(name)
                info.external_attr = 0o644 << 16
                archive.writestr(info, path.read_bytes(), compression)
        if unpacked_size <= compute_size_limit(out):
            return


def _iter_privacy_warnings(study: StoredStudy, members: dict[str, Path]) -> Iterator[str]:
    """Name the members that identify their author. They are the user's own text, and cannot be edited."""
    words = {getpass.getuser(), *(run["host"] for run in study.runs), str(Path.home()), study.base_directory}
    pattern = re.compile("|".join(rf"(?<!\w){re.escape(word)}(?!\w)" for word in words if len(word) > 2).encode())
    for name, path in members.items():
        if match := pattern.search(name.encode()) or pattern.search(path.read_bytes()):
            yield f"{name} contains {match[0].decode()!r}, which may identify you"
