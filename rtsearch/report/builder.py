"""Assembly of a study's report from its sections."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from blocks.errors import InputError, format_count
from rtsearch.analysis.units import MICROSECONDS_PER_SECOND, describe_metric, format_score
from rtsearch.analysis.validation.result import WINNER_ROLES, Validation, is_main_row, load_validation
from rtsearch.definition import loader
from rtsearch.report.document import Chapter, Part, Report, Section
from rtsearch.report.local_paths import remove_local_paths
from rtsearch.report.sections import conditions, formulas, held_out, lookahead, search, timing
from rtsearch.report.sections.group import GroupView
from rtsearch.report.sections.provenance import build_provenance
from rtsearch.report.sections.series import find_series
from rtsearch.report.style import Palette
from rtsearch.rows import format_cell
from rtsearch.store import Store, StoredStudy
from rtsearch.store.database import DEFAULT_DATABASE
from rtsearch.store.identity import check_results_current, is_stored_name
from rtsearch.store.lifecycle import set_labels
from rtsearch.store.relocation import relocate_study


def load_report(
    study: str | Path,
    db: str | Path = DEFAULT_DATABASE,
    *,
    overrides: Mapping[str, Any] | None = None,
    budgets: Sequence[float] = (),
    as_stored: bool = False,
) -> Report:
    """Build a study's report from the database, without running any algorithm.

    Args:
        study: A study file, or the name of a bundled or stored study.
        db: A SQLite path or a SQLAlchemy URL.
        overrides: Values by dotted key, as the study was run with.
        budgets: Frame budgets in microseconds, for a timed lookahead sweep.
        as_stored: Whether to skip the check that the stored study matches `study` and `overrides`.

    Returns:
        The report, which can be saved as HTML, figures and tables.

    Raises:
        InputError: If the study is not stored or is out of date, or a budget is not positive and finite.
    """
    name = loader.resolve_stored_name(study, overrides)
    with Store(db) as store:
        stored = store.study(name)
        if not (as_stored or is_stored_name(study, overrides)):
            if loader.find_study_file(study):
                definition, path = loader.read_definition(study, overrides)
                base = path.parent.resolve()
            else:
                stored = relocate_study(store, stored)
                definition = loader.parse_definition(
                    loader.apply_overrides(stored.definition_data, overrides or {}), name
                )
                base = Path(stored.base_directory)
            check_results_current(store, stored, definition, base)
            set_labels(stored, definition.labels)
        return build_report(store, stored, load_validation(store, stored) or Validation(), budgets)


def build_report(store: Store, study: StoredStudy, validation: Validation, budgets: Sequence[float] = ()) -> Report:
    for budget in budgets:
        if not 0 < budget < math.inf:
            raise InputError(f"a frame budget must be a positive, finite number of microseconds, got {budget}")
    if not budgets and (limit := study.definition.search.constraints.get("seconds_per_episode_p99")):
        budgets = [limit * MICROSECONDS_PER_SECOND]
    study, validation = remove_local_paths(study, validation)
    views = [GroupView(store, study, name, validation) for name in study.groups]
    trial_count, palette = sum(len(view.trials) for view in views), Palette()
    return Report(
        title=study.definition.title or study.name,
        summary=f"Study {study.name}: {study.definition.search.method} search, {format_count(trial_count, 'trial')}, "
        f"seed {study.definition.seed}.",
        warnings=list(_iter_warnings(study, trial_count, validation)),
        chapters=[_build_chapter(view, budgets, palette) for view in views if view.ranking],
        appendix=[Section("Reproduction", list(build_provenance(study)))],
        palette=palette,
    )


def _iter_warnings(study: StoredStudy, trial_count: int, validation: Validation) -> Iterator[str]:
    if not study.finished:
        yield (
            f"This study is unfinished: {trial_count:,} of {study.planned_trial_count:,} trials are done. "
            "The results may change. If it is not running now, rtsearch run resumes it."
        )
    elif not validation.rows and study.definition.validation.on != []:
        yield "This study has no current validation. Run rtsearch validate to create one."
    for name, group in study.groups.items():
        yield from (f"{notice}." for notice in group.get("notices", ()))
        if group["objectives"] != study.definition.search.objective:
            prefix = f"In {name}, optimal" if name else "Optimal"
            yield f"{prefix} costs are out of reach, so the objective is cost under max_moves, and not suboptimality."
    if trial_count == 1:
        yield "This study has only one trial, so there is no search to describe."


def _build_chapter(view: GroupView, budgets: Sequence[float], palette: Palette) -> Chapter:
    series = find_series(view)
    for member in series:
        palette.add_series(member.name)
    for row in filter(is_main_row, view.validation.rows):  # a family has the style of its winner
        family_labels = [view.labels.get_family_label(row["family"])] if row["role"] in WINNER_ROLES else []
        palette.add_series(row["label"], *family_labels)
    sections: dict[str, Iterable[Part]] = {"Validation": held_out.build_validation_section(view)}
    sections["Goal achievement time"] = conditions.build_goal_time_section(view)
    sections["Learning curve"] = conditions.build_learning_curve_section(view)
    if series:
        sections |= {
            "Metrics by lookahead": lookahead.build_metrics_section(series),
            "Differences between algorithms": lookahead.build_differences_section(series),
            "Cost against planning time": timing.build_timing_section(series, budgets),
            "Pareto front": held_out.build_pareto_section(view),
            "Ablation": held_out.build_ablation_section(view),
        }
    else:
        baselines = {
            view.labels.get_algorithm_label(notation): score for notation, score in view.get_baseline_scores().items()
        }
        sections |= {
            "Pareto front": held_out.build_pareto_section(view),
            "Training ranking": search.build_ranking_section(view),
            "Progress": search.build_progress_section(view),
            "Distribution of scores": search.build_distribution_section(view, baselines),
            "Effect of each block": search.build_effects_section(view),
            "Weight interaction": search.build_weights_section(view),
            "Ablation": held_out.build_ablation_section(view),
            "Terms of the formulas": formulas.build_terms_section(view),
            "Formula size": formulas.build_size_section(view),
            "Results per map": held_out.build_per_map_section(view),
        }
    summary = (
        _format_summary(view) if view.validation.sets else lookahead.format_summary(series) or _format_summary(view)
    )
    built_sections = [Section(title, list(parts)) for title, parts in sections.items()]
    all_parts = [part for section in built_sections for part in section.parts]
    built_sections.append(Section("Algorithms", list(held_out.build_notation_section(all_parts))))
    return Chapter(view.name, summary, [section for section in built_sections if section.parts])


def _format_summary(view: GroupView) -> str:
    if view.validation.sets:
        first_set = view.validation.sets[0]
        front_size = sum(row.get("on_front", False) for row in view.validation.get_rows(first_set))
        prefix = f"The held-out Pareto front has {front_size} of the algorithms below. Selected for {view.label}: "
        return (prefix if len(view.objectives) > 1 and first_set["winner"] else "") + view.validation.format_summary(
            first_set
        )
    incumbent = view.ranking[0]
    if incumbent.violation != 0:
        return f"There is no winner{'' if view.study.finished else ' so far'}: no algorithm satisfies the constraints."
    label = view.labels.get_algorithm_label(incumbent.algorithm)
    return (
        f"{label} is the best{'' if view.study.finished else ' so far'}, "
        f"with {describe_metric(view.objective)} {format_score(incumbent.score, view.objective)} "
        f"on {incumbent.problems:,} training problems, {incumbent.unsolved:,} unsolved at cutoff "
        f"{format_cell(incumbent.cutoff)}; this is not validated on held-out problems."
    )
