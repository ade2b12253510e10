"""The tables of a validation, for a page, a terminal or a paper."""

from collections.abc import Sequence

from blocks.errors import format_count
from blocks.presets import NOT_AGENT_CENTRED, NOT_REAL_TIME
from rtsearch.analysis.comparison import describe_missing_intervals
from rtsearch.analysis.units import convert_units, get_axis_label
from rtsearch.analysis.validation.result import Validation, is_main_row
from rtsearch.report.latex import LatexTable, is_eligible
from rtsearch.report.table import Table
from rtsearch.rows import ReadOnlyRow, Row, format_cell

SETTLING_NOTE = (
    "An undecided row estimates how many more problems would settle it, if its difference is real; "
    "where maps are resampled, they must be on new maps."
)
_CAVEAT_MARKS = {NOT_AGENT_CENTRED: "§", NOT_REAL_TIME: "¶"}


def build_validation_table(validation: Validation, held_out: Row) -> Table:
    """Return the table of `held_out`, an entry of `validation.sets`. Its LaTeX omits the other finalists."""
    rows, reference = validation.get_rows(held_out), validation.get_reference_row(held_out)
    hidden = ("group", "held_out", "problems", "maps")
    columns = [name for name in validation.get_summary_columns() if name not in hidden]
    caption = (
        "Means, with 95% intervals in brackets; lower is better. The difference and the verdict compare each row with "
        f"{reference['label']}, paired by problem. Verdicts are corrected for multiple comparisons; intervals are not."
    )
    caption += f" {SETTLING_NOTE}" * any(row.get("more_problems") for row in rows)
    paper_rows = [row for row in rows if is_main_row(row) or row["role"] == "front"]
    latex = build_score_table(paper_rows if len(paper_rows) > 1 else rows, rows, reference, held_out["metrics"][1:])
    return Table(f"validation {held_out['name']}", caption, rows, columns, latex=latex)


def build_score_table(
    rows: Sequence[ReadOnlyRow],
    tested_rows: Sequence[ReadOnlyRow],
    reference: ReadOnlyRow,
    other_metrics: Sequence[str] = (),
) -> LatexTable:
    """Return a table of the means in `rows`, a subset of the `tested_rows` that were compared with `reference`."""
    objective = reference["objective"]
    interval = [] if other_metrics or reference["interval_needs"] else ["low", "high"]
    columns = ["label", objective, *interval, *other_metrics] + ["unsolved"] * any(row["unsolved"] for row in rows)
    caption = (
        f"Mean {get_axis_label(objective)} on {_describe_sample(reference)}. {_describe_test(tested_rows, reference)}"
    )
    scores = {objective: "verdict"} | dict.fromkeys(other_metrics, "")
    return LatexTable(list(map(_prepare_paper_row, rows)), columns, caption + _describe_dagger(rows), scores)


def build_families_table(validation: Validation, group: str) -> Table:
    """Return the mean of each family's winner and each baseline on each held-out set of `group`."""
    sets = [held_out for held_out in validation.sets if held_out["group"] == group]
    references = list(map(validation.get_reference_row, sets))
    set_labels = [row["held_out_label"] for row in references]
    if len(set(set_labels)) < len(set_labels):
        set_labels = [held_out["name"] for held_out in sets]
    rows = []
    for by_set in zip(*map(validation.get_rows, sets), strict=True):
        if is_main_row(first := by_set[0]):
            row = {name: first[name] for name in ("group", "family", "algorithm", "label", "objective", "loops")}
            row["family_label"] = first.get("family_label", first["family"])
            row["keeps_constraints"] = all(scored.get("keeps_constraints", True) for scored in by_set)
            row |= {"caveat": first["caveat"]} if "caveat" in first else {}
            for name, scored in zip(set_labels, by_set, strict=True):
                row |= {name: scored[scored["objective"]]}
                row |= {f"{name} {key}": scored[key] for key in ("low", "high", "verdict", "unsolved")}
            rows.append(row)
    objectives = " or ".join(dict.fromkeys(get_axis_label(row["objective"]) for row in references))
    opening = f"Mean {objectives} on {' and on '.join(map(_describe_sample, references))}."
    tested_rows = [row for held_out in sets for row in validation.get_rows(held_out)]
    latex = LatexTable(
        [_prepare_paper_row(_name_by_family(row)) for row in rows],
        ["label", *set_labels],
        f"{opening} {_describe_test(tested_rows, _name_by_family(references[0]), len(sets))}{_describe_dagger(rows)}",
        {name: f"{name} verdict" for name in set_labels},
    )
    columns = [
        *["family"] * any(row["family"] and row["family_label"] != row["label"] for row in rows),
        "algorithm",
        *(f"{name}{key}" for name in set_labels for key in ("", " low", " high", " verdict")),
        *["caveat"] * any("caveat" in row for row in rows),
    ]
    caption = f"{opening} Brackets hold 95% intervals, and verdicts compare each row with {references[0]['label']}."
    return Table("families", caption, rows, columns, latex=latex)


def build_pairs_table(pairs: Sequence[ReadOnlyRow], name: str = "pairs") -> Table:
    """Return the table of `pairs`, which are on one held-out set."""
    caption = (
        f"Paired differences in {get_axis_label(pairs[0]['objective'])} on {_describe_sample(pairs[0])}; below zero "
        f"favours the first algorithm. {_describe_method(pairs, len(pairs)) or describe_missing_intervals(pairs)}"
    )
    columns = ["algorithm", "against_label", "difference", "difference_low", "difference_high", "p_value", "verdict"]
    latex = LatexTable(list(map(convert_units, pairs)), ["label", "against_label", "difference", "p_value"], caption)
    caption += f" {SETTLING_NOTE}" * any(row["more_problems"] for row in pairs)
    return Table(name, caption, pairs, [*columns, "more_problems"], latex=latex)


def build_ablation_latex(rows: Sequence[ReadOnlyRow], changes: Sequence[str], opening: str) -> LatexTable:
    """Return the table of one ablation. `changes` names its `rows`, and `opening` starts the caption."""
    objective = rows[0]["objective"]
    caption = f"{opening}: mean {get_axis_label(objective)} as each block is added. "
    caption += _describe_test(rows, {"label": "the previous row"})
    paper_rows = [convert_units(row) | {"change": change} for row, change in zip(rows, changes, strict=True)]
    return LatexTable(paper_rows, ["change", objective], caption, {objective: "verdict"})


def _name_by_family(row: ReadOnlyRow) -> Row:
    return {**row, "label": (row["family"] and row.get("family_label")) or row["label"]}


def _prepare_paper_row(row: ReadOnlyRow) -> Row:
    return convert_units(row) | {
        "label": row["label"] + "‡" * (not is_eligible(row)) + _CAVEAT_MARKS.get(row.get("caveat", ""), "")
    }


def _describe_dagger(rows: Sequence[ReadOnlyRow]) -> str:
    caveats = {row.get("caveat") for row in rows}
    notes = "".join(f" {mark} {caveat.capitalize()}." for caveat, mark in _CAVEAT_MARKS.items() if caveat in caveats)
    return ("" if all(map(is_eligible, rows)) else " ‡ Provably loops, or violates a constraint.") + notes


def _describe_sample(row: ReadOnlyRow) -> str:
    sample = f"{format_count(row['problems'], 'problem')} on {format_count(row['maps'], 'map')}"
    return f"{row['held_out_label']} ({sample}, cutoff {format_cell(row['cutoff'])})"


def _describe_method(rows: Sequence[ReadOnlyRow], test_count: int) -> str:
    """Return a sentence that names the test, or "" if no row was tested."""
    units = " or ".join(dict.fromkeys(row["resampled"] for row in rows if not row["interval_needs"]))
    finalists = ", those of the other finalists included" * any(row.get("role") == "finalist" for row in rows)
    correction = f", with Holm's correction for {test_count} comparisons{finalists}" * (test_count > 1)
    return units and f"The test is a paired Bayesian bootstrap over {units}{correction}."


def _describe_test(rows: Sequence[ReadOnlyRow], reference: ReadOnlyRow, set_count: int = 1) -> str:
    tested = [row for row in rows if row["verdict"] != "same"]
    sentences = ["Lower is better, and the best value is bold."]
    if method := _describe_method(tested, len(tested) // set_count):
        sentences += [f"† marks a difference from {reference['label']} at the 5% level.", method]
    return " ".join(filter(None, [*sentences, describe_missing_intervals(rows)]))
