"""A study in which no algorithm satisfies the constraints has no winner."""

import re

import pytest

import rtsearch

# Every episode expands at least one state, so no algorithm satisfies the constraint.
STUDY = """\
[problems]
from = "obstacles(size=20,count=80)"
[space]
wc = [1, 2]
[search]
sample = 30
constraints = { expansions_per_episode = 0.5 }
[validation]
"""
MESSAGE_PATTERN = re.compile("There is no winner: no (algorithm|finalist) satisfies the constraints")


@pytest.mark.parametrize("validation", ["", "on = []"])
def test_infeasible_study_has_no_winner(cli, tmp_path, validation):
    (tmp_path / "s.toml").write_text(STUDY + validation)
    result = cli("run", "s.toml")
    assert result.exit_code == 0 and len(MESSAGE_PATTERN.findall(result.stderr)) == 1
    findings = rtsearch.Study.from_file("s.toml").run()
    assert findings.best is None
    assert [row["feasible"] for row in findings.results] == [False, False]
    assert MESSAGE_PATTERN.search(rtsearch.load_report("s.toml").render_html())
