"""The units in which pages, figures and prose show a metric. Times are stored in seconds and shown in microseconds."""

from rtsearch.evaluation import METRICS
from rtsearch.rows import ReadOnlyRow, Row, format_cell

MICROSECONDS_PER_SECOND = 1e6
_UNITLESS_COLUMNS = ("cutoff", "p_value", "importance")


def get_axis_label(metric: str) -> str:
    return METRICS[metric].label.replace("(s)", "(µs)")


def get_axis_scale(metric: str) -> float:
    """Return the factor that converts `metric` to the unit in its axis label."""
    return MICROSECONDS_PER_SECOND if METRICS[metric].timed else 1


def format_score(value: float, metric: str) -> str:
    return format_cell(value * get_axis_scale(metric)) + " µs" * METRICS[metric].timed


def describe_metric(metric: str) -> str:
    """Return the name of `metric` to precede the result of `format_score`."""
    return METRICS[metric].label.removesuffix(" (s)") if METRICS[metric].timed else metric


def convert_units(row: ReadOnlyRow, objective: str | None = None) -> Row:
    """Convert the times in `row` to microseconds.

    A float column that is not named after a metric has the unit of `objective`, which defaults to the row's.
    """
    objective = objective or row.get("objective")
    converted = dict(row)
    for column, value in row.items():
        if isinstance(value, float) and column not in _UNITLESS_COLUMNS:
            stem = column.removesuffix("_low").removesuffix("_high")
            if (metric := stem if stem in METRICS else objective) in METRICS:
                converted[column] = value * get_axis_scale(metric)
    return converted
