"""Sections on the search: its ranking, progress, score distribution and parameter effects."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from blocks.domains.base import Floats
from blocks.errors import format_count
from rtsearch.analysis.effects import BIN_COUNT, compute_effects, group_levels
from rtsearch.analysis.labels import find_preset_name
from rtsearch.evaluation import METRICS, Objective
from rtsearch.report import plots
from rtsearch.report.document import Part, Plot
from rtsearch.report.progress_series import build_progress_series
from rtsearch.report.sections.group import GroupView
from rtsearch.report.style import format_number
from rtsearch.report.table import Table
from rtsearch.rows import Row
from rtsearch.store import Trial

MAX_RANKING_ROWS = 10
MIN_TRIALS_FOR_EFFECTS = 8
MAX_EFFECT_LEVELS = 20  # a parameter with more named values, such as a formula, has no readable effect


def build_ranking_section(view: GroupView) -> Iterator[Part]:
    families = view.study.definition.families
    count = MAX_RANKING_ROWS if len(families) == 1 else 3
    shown_ids = {
        id(trial)
        for family in families
        for trial in [trial for trial in view.ranking if trial.family == family][:count]
    }
    caption = "Scores on the training set. They have selection bias, because these algorithms were selected by them."
    yield build_trial_table(view, "ranking", caption, [trial for trial in view.ranking if id(trial) in shown_ids])


def build_trial_table(
    view: GroupView, name: str, caption: str, trials: Sequence[Trial], is_collapsed: bool = False
) -> Table:
    rows = [_build_trial_row(view, trial) for trial in trials]
    columns = [column for column in rows[0] if column not in ("name", "label", "family_label")]
    latex_columns = ["algorithm", *view.objectives] + ["unsolved"] * any(trial.unsolved for trial in trials)
    return Table(name, caption, rows, columns, is_collapsed, latex=latex_columns)


def _build_trial_row(view: GroupView, trial: Trial) -> Row:
    row: Row = {"algorithm": trial.algorithm, "name": find_preset_name(trial.algorithm), "family": trial.family}
    row |= {name: trial.metrics[name] for name in [*view.objectives, *view.study.definition.search.constraints]}
    row["label"] = view.labels.get_algorithm_label(trial.algorithm, trial.family)
    row["family_label"] = view.labels.get_family_label(trial.family)
    row |= {"problems": trial.problems, "unsolved": trial.unsolved, "cutoff": trial.cutoff, "complete": trial.complete}
    return row | ({"keeps_constraints": not trial.violation} if view.study.definition.search.constraints else {})


def build_progress_section(view: GroupView) -> Iterator[Part]:
    if len(view.scored_trials) < 2:
        return
    searches: dict[str, list[Trial]] = {}
    for trial in view.trials:
        repeat = f"repeat {trial.repeat + 1}" if view.study.definition.search.repeats > 1 else ""
        searches.setdefault(", ".join(filter(None, [view.labels.get_family_label(trial.family), repeat])), []).append(
            trial
        )
    objective = Objective([view.objective], view.study.definition.search.constraints)
    is_resampled = view.study.definition.search.resampling == "generation"
    arrays = {
        name: build_progress_series(trials, _find_eligible_trials(trials, objective), view.scale, is_resampled)
        for name, trials in searches.items()
    }
    caption = "Each trial's score against the moves spent, and the best "
    caption += f"{'of the latest generation' if is_resampled else 'so far'}. Lower is better."
    if not all(series.is_eligible.all() for series in arrays.values()):
        caption += " A trial is ineligible if racing dropped it, it violates a constraint or it solves fewer problems."
    if view.study.definition.search.resampling != "never":
        caption += " Trials had different samples, so the incumbent's score is partly sampling noise."
    yield Plot("progress", caption, partial(plots.plot_progress, arrays, view.label))


def build_distribution_section(view: GroupView, baselines: Mapping[str, float]) -> Iterator[Part]:
    by_problem_count = sorted(view.scored_trials, key=lambda trial: trial.problems)
    scores = view.scale * _get_scores(list({trial.algorithm: trial for trial in by_problem_count}.values()))
    comparable = len({(trial.sample, trial.problems) for trial in view.scored_trials}) == 1
    if len(scores) < 2:
        return
    baselines = {name: view.scale * score for name, score in baselines.items() if np.isfinite(score)}
    yield (
        f"Of {len(scores):,} distinct algorithms, the mean {view.label} is {format_number(scores.mean())} and the "
        f"median {format_number(float(np.median(scores)))}; {np.mean(scores < scores.mean()):.1%} beat the mean."
        + "".join(f" {np.mean(scores < score):.1%} beat {name}." for name, score in baselines.items() if comparable)
        + _format_caveats(view)
    )
    caption = "The scores of all algorithms tried"
    caption += ", with the baselines' scores on the training set." if baselines else "."
    yield Plot("distribution", caption, partial(plots.plot_distribution, scores, baselines, view.label))


def build_effects_section(view: GroupView) -> Iterator[Part]:
    if _group_by_family(view) and (caveats := _format_caveats(view)):
        yield caveats.strip()
    for family, trials in _group_by_family(view).items():
        effects = compute_effects([trial.parameters for trial in trials], view.scale * _get_scores(trials))
        effects = [effect for effect in effects if len(effect.labels) <= MAX_EFFECT_LEVELS]
        if not effects:
            continue
        label = view.labels.get_family_label(family)
        if measured := [effect for effect in effects if not np.isnan(effect.importance)]:
            prefix = f"In family {label}, the" if label else "The"
            text = f"{prefix} parameter that explains most on its own is “{measured[0].parameter}”, "
            text += f"with {measured[0].importance:.0%} of the variance."
            if view.study.definition.search.method_spec.is_adaptive:
                text += " This search chose its trials by earlier scores, "
                text += "so the effects of correlated parameters are confounded."
            yield text
            caption = (
                _name_family(view, family)
                + "Each parameter's main effect (omega squared). The remaining variance is interaction and noise."
            )
            yield Plot(f"{family} importance", caption, partial(plots.plot_importance, measured, view.label))
        if names := ", ".join(f"“{effect.parameter}”" for effect in effects if np.isnan(effect.importance)):
            yield f"No importance is given for {names}: it needs 2 trials for each value, or 8 for a numeric range."
        caption = _name_family(view, family)
        caption += "The scores of the trials with each value or range of a parameter, over all other parameters."
        yield Plot(f"{family} effects", caption, partial(plots.plot_main_effects, effects, view.label))
        rows = [
            {"parameter": effect.parameter, "importance": effect.importance, "value": value, "trials": len(scores)}
            | {
                "best": scores.min() / view.scale,
                "median": np.median(scores) / view.scale,
                "mean": scores.mean() / view.scale,
            }
            for effect in effects
            for value, scores in zip(effect.labels, effect.scores, strict=True)
        ]
        yield Table(
            f"{family} effects",
            f"Importance, and {view.label} by parameter.",
            rows,
            is_collapsed=True,
            objective=view.objective,
        )


def build_weights_section(view: GroupView) -> Iterator[Part]:
    for family, trials in _group_by_family(view).items():
        bins = min(BIN_COUNT, max(2, math.isqrt(len(trials) // 3)))  # a few trials in each cell
        w, wc = (group_levels([trial.parameters.get(name) for trial in trials], bins) for name in ("w", "wc"))
        if len(w.labels) > 1 and len(wc.labels) > 1 and ((w.trial_levels >= 0) & (wc.trial_levels >= 0)).any():
            caption = _name_family(view, family) + "The weight on the learned value against the weight on "
            caption += "move costs, over all other parameters. Lighter is better, and white was not tried."
            draw = partial(plots.plot_heat_maps, ("w", w), ("wc", wc), view.scale * _get_scores(trials), view.label)
            yield Plot(f"{family} weights", caption, draw)


def _name_family(view: GroupView, family: str) -> str:
    return f"Family {view.labels.get_family_label(family)}. " if family else ""


def _group_by_family(view: GroupView) -> dict[str, list[Trial]]:
    families = {
        name: [trial for trial in view.scored_trials if trial.family == name] for name in view.study.definition.families
    }
    return {name: trials for name, trials in families.items() if len(trials) >= MIN_TRIALS_FOR_EFFECTS}


def _get_scores(trials: Sequence[Trial]) -> Floats:
    return np.array([trial.score for trial in trials])


def _find_eligible_trials(trials: Sequence[Trial], objective: Objective) -> NDArray[np.bool_]:
    """Return a mask of the complete trials with minimal divergence, constraint violation and unsolved fraction."""
    defects = [(not trial.complete, *objective.get_defects(trial)) for trial in trials]
    min_defect = min(defects)
    return np.array([trial.complete and defect == min_defect for trial, defect in zip(trials, defects, strict=True)])


def _format_caveats(view: GroupView) -> str:
    text = ""
    if dropped_count := sum(not trial.complete for trial in view.scored_trials):
        text += (
            f" Racing dropped {format_count(dropped_count, 'trial')}. Their scores come from part of the sample, "
            "so they are only indicative."
        )
    if len({trial.sample for trial in view.scored_trials}) > 1:
        text += " Trials had different samples, so some low scores are sampling noise."
    if infinite_count := len(view.trials) - len(view.scored_trials):
        text += f" This excludes {format_count(infinite_count, 'trial')} with no finite score."
    if not METRICS[view.objective].charges_unsolved and (
        unsolved_count := sum(trial.unsolved > 0 for trial in view.scored_trials)
    ):
        text += f" {format_count(unsolved_count, 'trial')} left problems unsolved, so their scores are biased low."
    return text
