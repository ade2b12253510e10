"""Search the space of real-time heuristic search algorithms."""

# Lazy, so that a command pays only for the libraries that it needs.
lazy from rtsearch.analysis.comparison import compare
lazy from rtsearch.analysis.equal_time import compare_at_equal_time
lazy from rtsearch.archive.reproduction import reproduce_study
lazy from rtsearch.archive.writer import archive_study
lazy from rtsearch.evaluation import evaluate
lazy from rtsearch.problems import InputError, Problems, load_problems
lazy from rtsearch.problems.formats.movingai_writer import export_problems
lazy from rtsearch.problems.sources.download import fetch_set
lazy from rtsearch.report.builder import load_report
lazy from rtsearch.report.traces.api import show
lazy from rtsearch.study import Study, delete_study, stored_studies
lazy from rtsearch.study_comparison import compare_studies
lazy from rtsearch.tuning.api import tune

__version__ = "0.2.0"
__all__ = [
    "InputError",
    "Problems",
    "Study",
    "archive_study",
    "compare",
    "compare_at_equal_time",
    "compare_studies",
    "delete_study",
    "evaluate",
    "export_problems",
    "fetch_set",
    "load_problems",
    "load_report",
    "reproduce_study",
    "show",
    "stored_studies",
    "tune",
]
