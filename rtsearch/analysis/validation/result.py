"""The stored result of a validation, and its summary in prose."""

import html
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

lazy import pandas

from rtsearch.analysis.comparison import describe_missing_intervals
from rtsearch.analysis.labels import Labels, add_caveats
from rtsearch.analysis.units import describe_metric, format_score
from rtsearch.definition.schema import Definition
from rtsearch.evaluation.objective import Means, Objective
from rtsearch.rows import ReadOnlyRow, Row, Rows, to_json_value
from rtsearch.store import Store, StoredStudy

DOCUMENT_KEY = "validation"
VIEW_DOCUMENT_KEY = "validation view"
"""The document that the SQL view `rtsearch_validation` reads."""
METHOD_VERSION = 2
"""Increment this when a fix changes validation results, to invalidate the stored ones."""
WINNER_ROLES = ("winner", "family winner")
_RELATIONS = {  # by the alternative's verdict
    "worse": "better than",
    "better": "worse than",
    "same": "the same algorithm as",
    "undecided": "not clearly different from",
}


@dataclass
class Validation:
    """The held-out results of a study's finalists and baselines. The field names are stored keys."""

    rows: list[Row] = field(default_factory=list)
    """One for each group, held-out set and algorithm, any winner first. `difference` is from the reference."""
    sets: list[Row] = field(default_factory=list)
    """One for each group and held-out set: the stored `sample` key, the `winner`, and diagnostics."""
    ablation: list[Row] = field(default_factory=list)
    """For each group, the steps from LRTA* to each ablated winner. `difference` is from the step before."""
    trials: int = 0
    """The study's trial count at the time of validation."""
    signature: str = ""
    """A hash of all inputs of the validation."""
    version: int = METHOD_VERSION
    pairs: list[Row] = field(default_factory=list)
    """For each group and held-out set, each pair of family winners and baselines, under one Holm correction."""
    term_ablation: list[Row] = field(default_factory=list)
    """Each ablated winner with formulas, then that winner without each term. `difference` is from the winner."""

    def winner(self, group: str | None = None) -> str | None:
        """Return the winner of a group.

        Args:
            group: The name of a validated group. The default is the first group.

        Returns:
            The winner's notation, or None if no finalist is eligible.
        """
        return next(held_out["winner"] for held_out in self.sets if group in (None, held_out["group"]))

    def to_pandas(self) -> pandas.DataFrame:
        """Return `rows` as a data frame.

        Raises:
            InputError: pandas is not installed.
        """
        return Rows(self.rows).to_pandas()

    def _repr_html_(self) -> str:
        summaries = "".join(f"<p>{html.escape(self.format_summary(held_out))}</p>" for held_out in self.sets)
        return summaries + Rows(self.rows, self.get_summary_columns())._repr_html_()

    def add_labels(self, definition: Definition) -> Self:
        """Add the label columns to all rows. They are not stored, so that a label can change without a validation."""
        for group in definition.groups:
            labels = Labels(definition, self.list_family_winners(group))
            all_rows = *self.rows, *self.pairs, *self.ablation, *self.term_ablation
            for row in (row for row in all_rows if row["group"] == group):
                row["family_label"] = row.get("family") and labels.get_family_label(row["family"])
                row["held_out_label"] = labels.get_set_label(row["held_out"])
                for prefix in ("", "against_") if "against_algorithm" in row else ("",):
                    notation, family = row[f"{prefix}algorithm"], row.get(f"{prefix}family")
                    row[f"{prefix}label"] = labels.get_algorithm_label(notation, family)
        add_caveats(self.rows)
        return self

    def list_family_winners(self, group: str) -> list[tuple[str, str]]:
        """Return the family and the notation of each family's winner or, if it has none, of its best finalist."""
        winners: dict[str, str] = {}
        for row in self.rows:
            if row["group"] == group and (row["family"] or row["role"] in WINNER_ROLES):
                winners.setdefault(row["family"], row["algorithm"])
        return list(winners.items())

    def get_reference_row(self, held_out: Row) -> Row:
        """Return the row with which the rows of `held_out`, an entry of `sets`, are compared."""
        rows = self.get_rows(held_out)
        return next((row for row in rows if row.get("reference")), rows[0])

    def get_pairs(self, held_out: Row) -> list[Row]:
        """Return the pairwise comparisons on `held_out`, an entry of `sets`."""
        return _filter_by_set(self.pairs, held_out)

    def get_rows(self, held_out: Row) -> list[Row]:
        """Return the rows of `held_out`, an entry of `sets`."""
        return _filter_by_set(self.rows, held_out)

    def get_summary_columns(self) -> list[str]:
        """Return the columns to show in a terminal or on a page."""
        names = [name for name in ("group", "family") if any(row[name] for row in self.rows)]
        names += ["held_out", "algorithm", "role", "problems", "maps", "search_score"]
        names += [row["objective"] for row in self.rows] + ["low", "high"]
        names += [metric for held_out in self.sets for metric in held_out["metrics"]]
        names += ["loops"] if any(row["loops"] for row in self.rows) else []
        names += ["on_front", "keeps_constraints", "median", "p95", "unsolved", "cutoff"]
        names += ["difference", "difference_low", "difference_high", "verdict"]
        names += ["caveat"] if any("caveat" in row for row in self.rows) else []
        return list(dict.fromkeys(names + ["more_problems"] * any(row.get("more_problems") for row in self.rows)))

    def format_summary(self, held_out: Row) -> str:
        """Return a one-sentence result for `held_out`, an entry of `sets`."""
        if held_out["winner"] is None:
            if not held_out["any_feasible"]:
                return "There is no winner: no finalist satisfies the constraints."
            return "There is no winner: every feasible finalist provably loops, and another algorithm here does not."
        rows, subject = self.get_rows(held_out), self.get_reference_row(held_out)
        objective = subject["objective"]
        mean, low, high = (format_score(subject[name], objective) for name in (objective, "low", "high"))
        sentence = "" if subject is rows[0] else f"The winner is {rows[0]['label']}. "
        sentence += f"{subject['label']} has {describe_metric(objective)} {mean}"
        if not math.isnan(subject["low"]):
            sentence += f" (95% interval {low} to {high})"
        sentence += f" on {subject['problems']:,} held-out problems ({held_out['name']})"
        sentence += f", {subject['unsolved']:,} unsolved"
        if subject["loops"]:
            sentence += ", and provably loops on some problems"
        if not subject.get("keeps_constraints", True):
            sentence += ", and violates the constraints on this set"
        alternatives = [row for row in rows if is_main_row(row) and row is not subject]
        if not alternatives:
            return sentence + "."
        get_rank_key = Objective([objective]).get_rank_key
        alternative = min(
            alternatives, key=lambda row: get_rank_key(Means(row, row["unsolved"], row["loops"], row["problems"]))
        )
        relation = "no verdict against"
        if not (alternative["interval_needs"] and alternative["verdict"] == "undecided"):
            relation = _RELATIONS.get(alternative["verdict"], relation)
        sentence += f": {relation} the best alternative, {alternative['label']}, "
        sentence += f"at {format_score(alternative[objective], objective)}."
        if count := alternative.get("more_problems"):
            on_maps = " on new maps" if held_out["resampled"] == "maps" else ""
            sentence += f" If that difference is real, about {count:,} more problems{on_maps} would settle it."
        return sentence

    def format_diagnostics(self, held_out: Row) -> Iterator[str]:
        """Yield sentences on the interval method, and on how training and `held_out` results agree."""
        scope = "other maps of this kind" if held_out["resampled"] == "maps" else "other problems on these maps"
        rows, objective = self.get_rows(held_out), held_out["objectives"][0]
        if not all(row["interval_needs"] for row in rows):
            yield f"Intervals resample {held_out['resampled']}, so they apply to {scope}. Tests use Holm's correction."
        if missing_intervals := describe_missing_intervals(rows):
            yield missing_intervals
        if held_out["winner"] is None:
            yield f"Differences are from {self.get_reference_row(held_out)['label']}."
            return
        if held_out["chosen_on"]:
            rank = held_out["search_rank"]
            yield (
                f"The winner was selected from {held_out['candidates']} finalists on {held_out['chosen_on']:,} other "
                f"held-out problems, and had rank {rank} on the training set."
            )
        if (selection_bias := held_out["flattery"]) is not None:
            training_score, test_score = (
                format_score(held_out[name], objective) for name in ("search_score", "comparable_score")
            )
            yield (
                f"The winner's training score, {training_score}, is {abs(selection_bias):.1%} "
                f"{'below' if selection_bias > 0 else 'above'} its held-out score, {test_score}, under the same limits."
            )
        if (tau := held_out["rank_agreement"]) is not None:
            yield f"Kendall's tau between the finalists' held-out and training ranks is {tau:.2f} (1 is identical)."
        for family, scores in held_out["repeats"].items():
            repeats = f"{len(scores)} repeats" + (f" of {family}" if family else "")
            low, high = format_score(min(scores), objective), format_score(max(scores), objective)
            yield f"The incumbents of the {repeats} score from {low} to {high}."

    def format_messages(self) -> Iterator[str]:
        for held_out in self.sets:
            yield (f"{held_out['group']}: " if held_out["group"] else "") + self.format_summary(held_out)
            yield from ("  " + diagnostic for diagnostic in self.format_diagnostics(held_out))


def _filter_by_set(rows: list[Row], held_out: Row) -> list[Row]:
    return [row for row in rows if (row["group"], row["held_out"]) == (held_out["group"], held_out["name"])]


def save_view_document(store: Store, study: StoredStudy, validation: Validation) -> None:
    """Store the rows of `validation` as standard JSON, which SQL can parse."""
    rows = [
        {name: to_json_value(value) for name, value in (row | {"score": row[row["objective"]]}).items()}
        for row in validation.rows
    ]
    document = {"trials": validation.trials, "rows": rows}
    if store.load_document(study, VIEW_DOCUMENT_KEY) != document:
        store.save_document(study, VIEW_DOCUMENT_KEY, document)


def load_validation(store: Store, study: StoredStudy) -> Validation | None:
    """Load the stored validation. Return None if it is absent, has another METHOD_VERSION or predates a trial."""
    document = store.load_document(study, DOCUMENT_KEY)
    if document is None or document.get("version") != METHOD_VERSION:
        return None
    if not document["rows"] or document["trials"] != store.count_trials(study):
        return None
    return Validation(**document).add_labels(study.definition)


def is_main_row(row: ReadOnlyRow) -> bool:
    """Return whether `row` is the reference, a family's winner or a baseline, rather than another finalist."""
    return row.get("reference") or row["role"] not in ("finalist", "front")
