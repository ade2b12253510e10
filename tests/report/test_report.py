import base64
import csv
import html
import json
import re
import shutil
import xml.etree.ElementTree as ET

import numpy as np
import pytest

import rtsearch
from rtsearch.store import Store

SPECIAL_CHARACTERS = "<b>&_% $x^$"
SEARCH = f"""
title = "{SPECIAL_CHARACTERS}"
[[problems]]
name = "=1+1"
from = "maps"
per_map = 30
[spaces."_{SPECIAL_CHARACTERS}"]
w = [1, 3]
wc = [1, 4]
expendable = [false, true]
[validation]
against = ["RTA*"]
"""
MAZES = '[problems]\nfrom = "maze(size=15,count=20)"\n'
STUDIES = {
    "search": SEARCH,
    "one": MAZES + "[space]\nw = 2\n[validation]\non = []",
    "sweep": MAZES.replace("count=20", "count=200")  # enough problems for verdicts
    + """[space]
n = [1, 4, 16, 64]
learning = ["rtaa", "dijkstra"]
[search]
timing = true
[validation]
on = []
""",
    "front": MAZES
    + """[space]
n = [1, 8, 64]
[search]
objective = ["suboptimality", "expansions_per_move"]
""",
    "puzzle": '[problems]\nfrom = "tiles(size=4,count=10)"\nmax_moves = 500\n[space]\nwc = [1, 5]',
    "unsolved": MAZES + "cutoff = inf\nmax_moves = 3\n[space]\nwc = [1, 5]",
}


@pytest.fixture(scope="module")
def database_path(tmp_path_factory):
    directory = tmp_path_factory.mktemp("report")
    (directory / "maps").mkdir()
    for seed, name in enumerate([SPECIAL_CHARACTERS, "=1+1", "plain"]):
        rows = map("".join, np.where(np.random.default_rng(seed).random((20, 20)) < 0.3, "@", "."))
        (directory / "maps" / f"{name}.map").write_text("type octile\nheight 20\nwidth 20\nmap\n" + "\n".join(rows))
    for name, text in STUDIES.items():
        (directory / f"{name}.toml").write_text(text)
        rtsearch.Study.from_file(directory / f"{name}.toml", db=directory / "studies.db").run()
    return directory / "studies.db"


@pytest.fixture(scope="module")
def chromium_browser():
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("needs chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def list_section_titles(report):
    return [section.title for chapter in report.chapters for section in chapter.sections]


@pytest.mark.parametrize("name", STUDIES)
def test_the_page_opens_with_no_error_and_no_request(database_path, chromium_browser, tmp_path, name):
    report = rtsearch.load_report(name, database_path)
    report.save(tmp_path / "page.html")
    page, errors, requests = chromium_browser.new_page(), [], []
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "page.html").as_uri())
    assert errors == []
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert page.inner_text("h1") == report.title and page.locator("b").count() == 0
    assert page.inner_text(".finding") == report.chapters[0].summary
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_search_report_starts_with_validated_winner(database_path):
    report = rtsearch.load_report("search", database_path)
    assert list_section_titles(report) == [
        *("Validation", "Training ranking", "Progress", "Distribution of scores", "Effect of each block"),
        *("Weight interaction", "Ablation", "Results per map", "Algorithms"),
    ]
    assert "ineligible" not in report.render_html()
    winner = report.table("1-1-validation-rest")[0]
    assert report.chapters[0].summary.startswith(winner["label"]) and not report.warnings
    by_map = report.table("1-1-maps")
    column = next(name for name in by_map[0] if name not in ("map", "problems", "cutoff"))
    mean = np.average([row[column] for row in by_map], weights=[row["problems"] for row in by_map])
    assert mean == pytest.approx(winner["suboptimality"])


def test_exports_escape_special_characters(database_path, cli, tmp_path):
    for format, figures in [("csv", "svg"), ("latex", "pdf"), ("json", "png")]:
        options = ["--tables", tmp_path, "--format", format, "--figures", tmp_path, "--figure-format", figures]
        cli("report", "search", "--db", database_path, "--out", tmp_path / "page.html", *options)
    maps = {row["map"] for row in csv.DictReader((tmp_path / "1-1-maps.csv").read_text().splitlines())}
    assert {"'=1+1.map", f"{SPECIAL_CHARACTERS}.map"} <= maps
    assert "=1+1.map" in {row["map"] for row in json.loads((tmp_path / "1-1-maps.json").read_text())}
    assert r"\textless{}b\textgreater{}\&\_\%" in (tmp_path / "1-1-maps.tex").read_text()
    images = re.findall(r"base64,(.*?)\"", (tmp_path / "page.html").read_text())
    assert all(ET.fromstring(base64.b64decode(image)).tag.endswith("svg") for image in images)
    assert [len(list(tmp_path.glob(f"*.{suffix}"))) for suffix in ("svg", "pdf", "png")] == [len(images)] * 3


def test_printed_definition_reproduces_the_results(database_path, tmp_path):
    report = rtsearch.load_report("front", database_path)
    (tmp_path / "study.toml").write_text(html.unescape(re.search("<pre>(.*?)</pre>", report.render_html(), re.S)[1]))
    rtsearch.Study.from_file(tmp_path / "study.toml", db=tmp_path / "again.db").run()
    reproduced = rtsearch.load_report("front", tmp_path / "again.db")
    assert reproduced.table("pareto") == report.table("pareto")
    assert reproduced.chapters[0].summary == report.chapters[0].summary


def test_sweep_report_has_lookahead_sections(database_path):
    report = rtsearch.load_report("sweep", database_path, budgets=[1e-6, 1e9])
    assert list_section_titles(report) == [
        "Metrics by lookahead",
        "Differences between algorithms",
        "Cost against planning time",
    ]
    expected = r"Against LSS-LRTA\*, the cost of RTAA\* is .* of 4 lookaheads(; at equal planning time .*)?\."
    assert re.fullmatch(expected, report.chapters[0].summary)
    assert [row["largest_n"] for row in report.table("frame-budget")] == ["none fits", "none fits", 64, 64]
    cost = {(row["algorithm"], row["n"]): row["cost"] for row in report.table("metrics-by-n")}
    differences = [row["difference"] for row in report.table("differences-by-n") if row["metric"] == "cost"]
    assert differences == pytest.approx([cost["RTAA*", n] - cost["LSS-LRTA*", n] for n in (1, 4, 16, 64)])


def test_report_warns_about_single_trial(database_path):
    report = rtsearch.load_report("one", database_path)
    assert list_section_titles(report) == ["Training ranking"]
    assert "only one trial" in report.render_html() and "not validated" in report.chapters[0].summary


def test_report_warns_about_unknown_optimal_costs(database_path):
    assert "cost under max_moves" in rtsearch.load_report("puzzle", database_path).render_html()


def test_report_warns_about_unfinished_study(database_path, tmp_path):
    with Store(shutil.copy(database_path, tmp_path)) as store:
        study = store.study("search")
        study.finished = False
        store.save_study(study)
        store.save_trials(study, [], replacing={"number": 7})
        assert "7 of 8 trials" in rtsearch.load_report("search", tmp_path / database_path.name).render_html()
        store.save_trials(study, [], replacing={})
        assert "0 of 8 trials" in rtsearch.load_report("search", tmp_path / database_path.name).render_html()


def test_save_rejects_the_database_path(database_path):
    with pytest.raises(rtsearch.InputError, match=r"must end in \.html"):
        rtsearch.load_report("one", database_path).save(database_path)


def test_invalid_names_formats_and_budgets_raise_input_error(database_path, tmp_path):
    report = rtsearch.load_report("front", database_path)
    assert report.figure("pareto").axes
    with pytest.raises(rtsearch.InputError, match="no table named 'paretto'; did you mean 'pareto'"):
        report.table("paretto")
    for save in (report.save_figures, report.save_tables):
        with pytest.raises(rtsearch.InputError, match="format 'bmp'"):
            save(tmp_path, "bmp")
    with pytest.raises(rtsearch.InputError, match=r"frame budget .* got -1"):
        rtsearch.load_report("sweep", database_path, budgets=[-1])
