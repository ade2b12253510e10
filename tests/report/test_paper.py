"""Labels, the reference row, pairwise comparisons, and their output for a paper."""

import csv
import io
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.colors import to_hex
from scipy import stats

import rtsearch
from rtsearch.analysis.statistics import estimate_additional_problems, estimate_mean
from rtsearch.analysis.units import convert_units
from rtsearch.report.document import Plot
from rtsearch.report.latex import LatexTable
from rtsearch.report.style import use_report_style
from rtsearch.report.table import Table
from rtsearch.report.tables import render
from support.figure_layout import find_layout_faults

MARKUP, FORMULA = "<b>&_% $α^$", "=1+1"
LONG_NOTATION = "avg(10*c+h)+choice[" + "+".join(["1.5*wall_left1"] * 130) + "]+E"
STUDY = f"""
[problems]
from = "obstacles(size=24,density=0.35,count=50,per_map=20)"
[spaces.ours]
wc = {{ low = 1, high = 1.2 }}
w = {{ low = 1, high = 1.01 }}
[spaces.other]
wc = {{ low = 4, high = 8 }}
expendable = true
[search]
method = "random"
trials = 16
sample = 60
[validation]
on = ["rest", "maps"]
top = 2
against = ["LRTA*"]
reference = "ours"
ablate = ["ours", "other"]
[labels]
ours = "{MARKUP}"
LRTA = "{FORMULA}"
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    path = tmp_path_factory.mktemp("paper") / "study.toml"
    path.write_text(STUDY, encoding="utf-8")
    study = rtsearch.Study.from_file(path, path.with_suffix(".db"))
    study.run(workers=1)
    return study


@pytest.fixture(scope="module")
def report(study):
    return rtsearch.load_report(study.file, study.db)


def run_pdflatex(directory, name):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex on the PATH")
    process = subprocess.run(["pdflatex", "-interaction=nonstopmode", name], cwd=directory, capture_output=True)
    log = process.stdout.decode(errors="replace")
    assert process.returncode == 0 and not re.search("Overfull|too large", log), log[-3000:]


def test_rows_are_compared_with_the_reference_when_another_family_wins(study):
    validation = study.validate()
    rows = validation.get_rows(validation.sets[0])
    (reference,) = [row for row in rows if row["reference"]]
    assert (rows[0]["family"], reference["family"], reference["verdict"]) == ("other", "ours", "same")
    for row in rows:
        assert row["difference"] == pytest.approx(row["suboptimality"] - reference["suboptimality"])
    assert f"{MARKUP} has suboptimality" in validation.format_summary(validation.sets[0])
    last_steps = {row["family"]: row["algorithm"] for row in validation.ablation}
    assert last_steps == {"other": rows[0]["algorithm"], "ours": reference["algorithm"]}


def test_pairs_cover_the_family_winners_and_baselines(study):
    validation = study.validate()
    for held_out in validation.sets:
        means = {row["algorithm"]: row["suboptimality"] for row in validation.get_rows(held_out)}
        pairs = validation.get_pairs(held_out)
        assert len({frozenset([pair["label"], pair["against_label"]]) for pair in pairs}) == len(pairs) == 3
        for pair in pairs:
            assert pair["difference"] == pytest.approx(means[pair["algorithm"]] - means[pair["against_algorithm"]])


@pytest.mark.parametrize(
    ("key", "value"), [("labels.our", "x"), ("validation.reference", "our"), ("validation.ablate", "our")]
)
def test_unknown_names_are_rejected(study, key, value):
    with pytest.raises(rtsearch.InputError, match=key.removesuffix(".our")):
        rtsearch.Study.from_file(study.file, study.db, {key: value}).run()


def test_labels_change_without_a_run(study):
    overrides = {"labels.other": "Renamed"}
    assert rtsearch.load_report(study.file, study.db, overrides=overrides).table("families")[0]["label"] == "Renamed"
    assert "Renamed" in [row["label"] for row in rtsearch.Study.from_file(study.file, study.db, overrides).results()]


def test_labels_stay_text(study, report, cli, tmp_path):
    assert "<b>" not in (page := report.render_html()) and "&lt;b&gt;&amp;_%" in page
    output = cli("validate", study.file, "--db", study.db, "--families", "--format", "csv").stdout
    assert [row["label"] for row in csv.DictReader(io.StringIO(output))][1:] == [MARKUP, f"'{FORMULA}"]
    assert [text.get_text() for text in report.figure("validation").axes[0].get_yticklabels()][1:] == [MARKUP, FORMULA]
    output = cli("validate", study.file, "--db", study.db, "--pairwise", "--format", "latex").stdout
    assert r"\textless{}b\textgreater{}\&\_\% \$$\alpha$\textasciicircum{}\$ & =1+1" in output


def test_an_algorithm_has_one_colour_in_all_figures(report):
    def get_legend_colour(name):
        (legend,) = report.figure(name).legends
        entries = zip(legend.get_texts(), legend.legend_handles, strict=True)
        return next(to_hex(handle.get_color()) for text, handle in entries if text.get_text().startswith(FORMULA))

    colours = [to_hex(line.get_color()) for line in report.figure("validation-maps").axes[0].lines]
    assert get_legend_colour("distribution") == get_legend_colour("maps") == colours[2] not in colours[:2]


def test_continuous_parameter_has_a_numeric_axis(report):
    assert all(4 <= limit <= 8 for limit in report.figure("other-effects").axes[0].get_xlim())


def test_no_label_is_clipped_or_overlaps_in_print(report, monkeypatch):
    with use_report_style(report.palette, is_print=True):
        faults = {plot.name: find_layout_faults(plot.draw(), monkeypatch) for plot in report._list_parts(Plot)}
    assert len(faults) > 8 and not any(faults.values()), faults


def test_paper_compiles_and_fits_its_columns(report, tmp_path):
    long_rows = [{"label": f"formula {index}", "notation": LONG_NOTATION} for index in range(2)]
    appendix = [replace(report.appendix[0], parts=[Table("long", "Long notation.", long_rows, ["label", "notation"])])]
    replace(report, appendix=appendix).save_paper(tmp_path)
    assert r"\begin{table}" in (tmp_path / "families.tex").read_text()
    nested = r"\begin{table}\resizebox{\linewidth}{!}{\input{validation-rest}}\caption{Own caption.}\end{table}"
    main = tmp_path / "main.tex"
    main.write_text(main.read_text().replace(r"\end{document}", nested + r"\end{document}"))
    run_pdflatex(tmp_path, "main")


def test_latex_aligns_decimals_and_marks_the_best_and_the_significant():
    rows = [
        {"label": "a", "cost": 2.5, "verdict": "same"},
        {"label": "b", "cost": 112.0, "verdict": "worse"},
        {"label": "c", "cost": 1.0, "verdict": "undecided", "loops": True},
    ]
    body = LatexTable(rows, ["label", "cost"], score_columns={"cost": "verdict"}).render().splitlines()[4:7]
    assert body == [r"a & \textbf{2.50} \\", r"b & 112.00\rlap{$^\dagger$} \\", r"c & 1.00 \\"]


def test_terminal_table_moves_long_notation_to_a_note():
    rows = [{"algorithm": LONG_NOTATION + suffix, "cost": 1.0} for suffix in ("", "+da")]
    table, notes = render(rows).split("\n\n")
    labels = [line.split()[0] for line in table.splitlines()[2:]]
    assert max(map(len, table.splitlines())) < 50 and labels[0] != labels[1]
    assert notes.splitlines() == [f"{label} = {row['algorithm']}" for label, row in zip(labels, rows, strict=True)]


def test_times_are_shown_in_microseconds():
    row = {"objective": "seconds_per_action", "low": 2e-6, "planning_seconds": 1.0, "cost_low": 3.0, "cutoff": 9.0}
    assert convert_units(row) == row | {"low": 2.0, "planning_seconds": 1e6}


def test_additional_problems_give_about_the_stated_power():
    values = stats.norm.ppf((np.arange(1000) + 0.5) / 1000, loc=0.04)
    total = 1000 + estimate_additional_problems(estimate_mean(values), 1000, 1)
    assert 0.8 <= stats.norm.cdf(0.04 * np.sqrt(total) - 1.96) < 0.95
