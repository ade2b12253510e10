"""The presentation of columns that pages and LaTeX share."""

from collections.abc import Sequence

lazy from rtsearch.analysis.units import get_axis_label
lazy from rtsearch.evaluation import METRICS

_HEADERS = {
    "label": "algorithm",
    "against_label": "against",
    "held_out": "held-out set",
    "search_score": "training score",
    "p95": "95th percentile",
    "more_problems": "more problems to settle",
    "keeps_constraints": "feasible",
    "largest_n": "largest n",
    "budget_µs": "budget (µs)",
    "p99_µs": "99th percentile (µs)",
    "µs_per_episode": "time per episode (µs)",
    "p_value": "p-value",
}
_WORD_COLUMNS = ("difference_low", "difference_high", "standard_error", "on_front", "in_search_pool")


def format_header(column: str) -> str:
    """Return a readable header. A column that is named after a user's label is unchanged."""
    if column.endswith(" verdict"):  # it follows the column of its held-out set
        return "verdict"
    if column in METRICS and METRICS[column].timed:
        return get_axis_label(column)
    return _HEADERS.get(column, column.replace("_", " ") if column in METRICS or column in _WORD_COLUMNS else column)


def find_intervals(columns: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Map each column that is followed by the two bounds of its interval to their names."""
    return {
        mean: (low, high)
        for mean, low, high in zip(columns, columns[1:], columns[2:], strict=False)
        if low.endswith("low") and high == low.removesuffix("low") + "high"
    }
