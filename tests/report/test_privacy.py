"""A report can be shared, so it must not identify the machine that ran the study."""

import platform

import pytest

import rtsearch
from rtsearch.analysis.validation.result import Validation
from rtsearch.report.local_paths import remove_local_paths
from rtsearch.store import StoredStudy


def test_report_has_no_local_path_and_no_host_name(tmp_path, monkeypatch):
    monkeypatch.setattr(platform, "node", lambda: "private-host")
    paths = [tmp_path / "private-directory" / name / "open.map" for name in "abc"]
    for width, path in enumerate(paths, 5):
        path.parent.mkdir(parents=True)
        path.write_text(f"type octile\nheight 4\nwidth {width}\nmap\n" + f"{'.' * width}\n" * 4)
    (plugin := tmp_path / "private-directory" / "extra.py").write_text("")
    table = {"name": "shared", "plugins": [str(plugin)], "space": {"wc": [1, 2]}}
    table |= {"problems": {"from": str(paths[0]), "per_map": 30}, "validation": {"on": list(map(str, paths[1:]))}}
    rtsearch.Study.from_dict(table, tmp_path / "studies.db").run()

    page = rtsearch.load_report("shared", tmp_path / "studies.db").render_html()
    assert "private-" not in page and tmp_path.name not in page
    assert all(name in page for name in (".../extra.py", ".../2/open.map", ".../3/open.map"))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("/home/user/study/maps/a.map", "./maps/a.map"),
        ("/data/my maps (old)/a.map", ".../a.map"),
        (r"C:\Users\user\a.map", ".../a.map"),
        (r"\\server\share\a.map", ".../a.map"),
        ("graph(/data/g.mtx, points='/data/x, y.txt',count=5)", "graph(.../g.mtx, points='.../x, y.txt',count=5)"),
        ("maze(size=11)", "maze(size=11)"),
        ("../maps/a.map", "../maps/a.map"),
    ],
)
def test_absolute_paths_are_shortened(source, expected):
    study = StoredStudy(1, "s", {"problems": [{"from": [source]}]}, "", "/home/user/study", {}, {}, [], [], {})
    assert remove_local_paths(study, Validation())[0].definition_data["problems"] == [{"from": [expected]}]
