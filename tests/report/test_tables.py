import csv
import io
import json
import math

import numpy as np
import pytest

from blocks import InputError
from rtsearch.report.tables import format_cell, render

ROWS = [
    {"map": "<b>&_%", "mean": np.float64(1234.5678), "solved": np.True_, "cutoff": math.inf},
    {"map": "=1+1", "mean": -0.5, "solved": False, "cutoff": math.nan, "extra": 3},
]


def test_json_is_strict_and_keeps_every_digit():
    assert json.loads(render(ROWS, "json"), parse_constant=pytest.fail) == [
        {"map": "<b>&_%", "mean": 1234.5678, "solved": True, "cutoff": "inf", "extra": None},
        {"map": "=1+1", "mean": -0.5, "solved": False, "cutoff": None, "extra": 3},
    ]


def test_csv_escapes_formulas_but_not_numbers():
    assert list(csv.reader(io.StringIO(render(ROWS, "csv")))) == [
        ["map", "mean", "solved", "cutoff", "extra"],
        ["<b>&_%", "1234.5678", "true", "inf", ""],
        ["'=1+1", "-0.5", "false", "", "3"],
    ]


def test_latex_is_booktabs_with_escaped_text():
    assert render(ROWS, "latex", ["map", "mean", "cutoff", "absent"]).splitlines() == [
        r"\begin{tabular}{lrr}",
        r"\toprule",
        r"map & mean & cutoff \\",
        r"\midrule",
        r"\textless{}b\textgreater{}\&\_\% & 1,234.6 & $\infty$ \\",
        r"=1+1 & $-$0.5 &  \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]
    assert r"$2.5\times10^{-7}$" in render([{"seconds": 2.5e-7}], "latex")


def test_table_is_aligned_and_escapes_control_characters():
    rows = [{"map": "\x1b[2J", "n": 1}, {"map": "地図", "n": 1000}]
    assert render(rows).splitlines() == ["map          n", "-------  -----", r"\x1b[2J      1", "地図     1,000"]


@pytest.mark.parametrize(("value", "expected"), [(19.2968, "19.3"), (999.96, "1,000"), (1e300, "1e+300"), (None, "")])
def test_format_cell_rounds_numbers(value, expected):
    assert format_cell(value) == expected


def test_render_accepts_no_rows_and_rejects_unknown_format():
    assert json.loads(render([], "json")) == []
    assert render([], "csv") == render([], "table") == ""
    with pytest.raises(InputError, match="did you mean 'latex'"):
        render(ROWS, "latx")
