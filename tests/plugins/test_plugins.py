"""User-defined blocks and domains."""

import json
import pickle
import re
import subprocess
import sys

import numpy as np
import pytest

import blocks
import rtsearch
from blocks.domains.base import SOURCES
from blocks.plugins import loader

LINE_PLUGIN = """\
import math
import numpy as np
import blocks

STEP = 1.0

class Line(blocks.Domain):
    degree, size, data = 2, 10, (np.ones(10),)

    @staticmethod
    def successors(data, state, states, costs):
        count = 0
        for successor in (state - 1, state + 1):
            if 0 <= successor < 10:
                states[count], costs[count] = successor, STEP * data[0][successor]
                count += 1
        return count

    @staticmethod
    def heuristic(data, state, goal):
        return 0.5 * abs(state - goal)

@blocks.source
def line():
    yield blocks.Instance("line", Line(), [0], [9])
"""
START_AND_GOAL = np.array([0]), np.array([9])


@pytest.fixture
def load_text(tmp_path):
    """Return a function that writes a plugin file and loads it."""

    def write_and_load(text, name="plugin.py"):
        (tmp_path / name).write_bytes(text.encode())
        return blocks.load_plugin(tmp_path / name)

    return write_and_load


def test_plugin_is_executed_again_only_after_an_edit(load_text):
    first = load_text(LINE_PLUGIN)
    assert load_text("\ufeff" + LINE_PLUGIN.replace("\n", "\r\n")) is first
    edited = load_text(LINE_PLUGIN.replace("STEP = 1.0", "STEP = 2.0"))
    assert [module.Line().optimal_costs(*START_AND_GOAL)[0] for module in (first, edited)] == [9, 18]
    assert first.Line().fingerprint != edited.Line().fingerprint
    assert SOURCES["line"] is edited.line and len(loader.get_loaded_plugins()) == 1


def test_code_hash_of_a_script_domain_covers_globals_and_helpers():
    def hash_domain(text):
        namespace = {"__name__": "notebook"}
        exec(text.partition("@blocks.source")[0], namespace)
        return namespace["Line"].compute_code_hash()

    with_helper = LINE_PLUGIN.replace("STEP = 1.0", "step = blocks.inline(lambda: 1.0)").replace("STEP", "step()")
    texts = [LINE_PLUGIN, LINE_PLUGIN.replace("1.0", "2.0"), with_helper, with_helper.replace("1.0", "2.0")]
    assert len(set(map(hash_domain, texts))) == 4 and hash_domain(LINE_PLUGIN) == hash_domain(LINE_PLUGIN)


def test_another_process_loads_a_plugin_without_its_file(load_text, tmp_path):
    domain = load_text(LINE_PLUGIN).Line()
    payload = pickle.dumps((loader.get_loaded_plugins(), pickle.dumps(domain)))
    (tmp_path / "plugin.py").unlink()
    program = """
import pickle, sys
import numpy as np
from blocks.plugins.loader import execute_plugin
plugins, pickled_domain = pickle.load(sys.stdin.buffer)
for plugin in plugins:
    execute_plugin(plugin)
domain = pickle.loads(pickled_domain)
print(domain.fingerprint, domain.optimal_costs(np.array([0]), np.array([9]))[0])
"""
    output = subprocess.check_output([sys.executable, "-c", program], input=payload)
    assert output.decode().split() == [domain.fingerprint, "9.0"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1\ndef f(:\n", "line 2: .*SyntaxError"),
        ("\nimport no_such_library\n", "line 2: .*no_such_library"),
        ("raise SystemExit(3)\n", "line 1: .*SystemExit"),
        ("import blocks\n@blocks.lop(name='min')\ndef f(values): return 1\n", "line 2: .*built in"),
        ("import blocks\n@blocks.source\ndef maze(): pass\n", "line 2: .*already has a source named 'maze'"),
    ],
)
def test_load_error_names_the_line(load_text, text, message):
    with pytest.raises(blocks.InputError, match=f"plugin.py, {message}"):
        load_text(text)
    assert loader.get_loaded_plugins() == []


def test_plugin_must_be_utf_8(tmp_path):
    (tmp_path / "plugin.py").write_text("# é", encoding="latin-1")
    with pytest.raises(blocks.InputError, match=r"plugin\.py: a plugin must be encoded in UTF-8"):
        blocks.load_plugin(tmp_path / "plugin.py")


def test_missing_plugin_error_names_the_file(tmp_path):
    with pytest.raises(blocks.InputError, match=r"missing\.py: cannot read the plugin"):
        blocks.load_plugin(tmp_path / "missing.py")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.5 * abs(state - goal)", "math.nan", "heuristic is nan"),
        ("0.5 * abs", "3 * abs", "inconsistent"),
        ("STEP = 1.0", "STEP = -1.0", "costs -1.0"),
        ("degree, size, data = 2,", "degree, size, data = 1,", "line 15.*IndexError"),
        ("0 <= successor < 10", "successor < 10", "-1, a successor of 0"),
        ("(state - 1, state + 1)", "(state + 1,)", "reversible = False"),
        ("return count", "return", "returned None"),
        ("(np.ones(10),)", "([1] * 10,)", "data must be a tuple"),
        ("abs(state - goal)", "abs(state - gaol)", "line 21.*gaol"),
        (
            "0.5 * abs(state - goal)",
            "float(undecorated(0))",
            "line 21: heuristic does not compile.*undecorated.*blocks.inline",
        ),
        ("count = 0", "count = len(np.zeros(state + 1)) * 0", "successors does not compile.*arrays"),
    ],
)
def test_invalid_domain_error_names_the_cause(load_text, old, new, message):
    domain = load_text(LINE_PLUGIN.replace(old, new) + "def undecorated(x): return x\n").Line()
    with pytest.raises(blocks.InputError, match=message):
        domain.optimal_costs(*START_AND_GOAL)


def test_optimal_cost_is_nan_beyond_most_searched(load_text):
    domain = load_text(LINE_PLUGIN).Line()
    domain.most_searched = 5
    short_cost, long_cost = domain.optimal_costs(np.array([0, 0]), np.array([2, 9]))
    assert short_cost == 2 and np.isnan(long_cost)


LOP_PLUGIN = """\
import math
import blocks

@blocks.lop(scale=blocks.Parameter(1.0, low=0, high=9))
def custom(values, scale):
    return values.least() if scale < 5 else math.nan
"""
MAZE_SOURCE = "maze(size=15,count=10)"
STUDY_TEMPLATE = f"""\
plugins = ["plugin.py"]
[problems]
from = "{MAZE_SOURCE}"
[space]
lop = "custom"
custom.scale = SCALES
[search]
batch = 1
[validation]
on = []
"""


def test_plugin_lop_matches_the_built_in_lop_before_and_after_an_edit(load_text):
    problems = rtsearch.load_problems(MAZE_SOURCE)
    fingerprints = set()
    for method, built_in_notation in (("least", "min(2*c+h)"), ("greatest", "max(2*c+h)")):
        load_text(LOP_PLUGIN.replace("least", method))
        plugin_result, built_in_result = rtsearch.evaluate(["custom(2*c+h)", built_in_notation], problems)
        assert (plugin_result.outcomes == built_in_result.outcomes).all()
        fingerprints.add(plugin_result.algorithm.fingerprint)
    assert len(fingerprints) == 2


def test_block_can_use_a_lazy_import(load_text):
    load_text(LOP_PLUGIN.replace("import math", "lazy import math"))
    plugin_result, built_in_result = rtsearch.evaluate(
        ["custom(2*c+h)", "min(2*c+h)"], rtsearch.load_problems(MAZE_SOURCE)
    )
    assert (plugin_result.outcomes == built_in_result.outcomes).all()


def test_compile_error_of_a_lop_is_concise(cli, tmp_path):
    (tmp_path / "plugin.py").write_text(LOP_PLUGIN.replace("least", "smallest"))
    result = cli("evaluate", "--plugin", "plugin.py", "custom(c+h)", "--problems", MAZE_SOURCE)
    assert result.exit_code == 2 and len(result.stderr) < 500
    assert re.search("plugin.py, line 6: custom does not compile: .*smallest", " ".join(result.stderr.split()))


def test_nan_stops_a_study_and_keeps_completed_results(cli, tmp_path):
    (tmp_path / "plugin.py").write_text(LOP_PLUGIN)
    (tmp_path / "study.toml").write_text(STUDY_TEMPLATE.replace("SCALES", "[1, 2, 3, 4, 9]"))
    result = cli("run", "study.toml")
    assert result.exit_code == 2 and "the lop custom returned NaN" in result.stderr
    assert json.loads(cli("results", "study.toml", "--format", "json").stdout)


def test_stored_results_are_not_mixed_with_those_of_an_edited_plugin(cli, tmp_path):
    (tmp_path / "plugin.py").write_text(LOP_PLUGIN)
    (tmp_path / "study.toml").write_text(STUDY_TEMPLATE.replace("SCALES", "[1, 2]"))
    assert cli("run", "study.toml").exit_code == 0
    original_output = cli("results", "study.toml").stdout
    (tmp_path / "plugin.py").write_text(LOP_PLUGIN.replace("least", "greatest"))
    result = cli("run", "study.toml")
    assert result.exit_code == 2 and "plugin" in result.stderr
    assert cli("results", "study.toml").exit_code == 2
    assert cli("results", "study.toml", "--stored").stdout == original_output
