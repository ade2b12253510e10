"""The keys of the compile cache and of the optimal-cost cache cover every input."""

import enum
from types import ModuleType

import numba
import numpy as np
import pytest

import blocks
import rtsearch
from blocks.jit.decorators import jit_kernel
from blocks.plugins.bytecode_hash import hash_bytecode

LINE_SCRIPT = """\
import numpy as np
import blocks

SCALE = 1.0

class Line(blocks.Domain):
    degree, size = 2, 50

    def __init__(self, edge_cost):
        self.data = (np.full(1, edge_cost),)

    @staticmethod
    def successors(data, state, states, costs):
        count = 0
        for successor in (state - 1, state + 1):
            if 0 <= successor < 50:
                states[count], costs[count] = successor, SCALE * data[0][0]
                count += 1
        return count
"""


@pytest.fixture
def script_module(tmp_path):
    """A module that defines `Line`, and is not a plugin."""
    (tmp_path / "script.py").write_text(LINE_SCRIPT)
    module = ModuleType("script")
    exec(compile(LINE_SCRIPT, tmp_path / "script.py", "exec"), vars(module))
    return module


def get_optimal_cost(domain, goal=10):
    return rtsearch.load_problems(domain, problems=[(0, goal)]).optimal[0]


def test_optimal_cost_depends_on_most_searched(script_module):
    domain = script_module.Line(2.0)
    costs = []
    for domain.most_searched in (5, 100, 5):
        costs.append(get_optimal_cost(domain))
    np.testing.assert_array_equal(costs, [np.nan, 20, np.nan])


def test_optimal_cost_depends_on_the_method_and_the_attributes_that_it_reads(script_module):
    domain = script_module.Line(3.0)
    assert get_optimal_cost(domain) == 30
    script_module.Line.optimal_costs = lambda self, starts, goals: self.factor * np.abs(goals - starts)
    for domain.factor in (1.0, 2.0):
        assert get_optimal_cost(domain) == 10 * domain.factor


def test_optimal_cost_depends_on_edits_of_data(script_module):
    domain = script_module.Line(1.0)
    assert get_optimal_cost(domain) == 10
    loaded_before_edit = rtsearch.load_problems(domain, problems=[(0, 30)])
    domain.data[0][0] = 5.0
    assert [get_optimal_cost(domain), get_optimal_cost(domain, 20)] == [50, 100]
    assert get_optimal_cost(script_module.Line(1.0), 20) == 20
    for use_problems in (
        loaded_before_edit.compute_optimal_costs,
        lambda: rtsearch.evaluate("LRTA*", loaded_before_edit),
    ):
        with pytest.raises(blocks.InputError, match="changed since its problems were loaded"):
            use_problems()


def test_domain_global_may_change_until_it_is_compiled(script_module):
    original_fingerprint = script_module.Line(1.0).fingerprint
    script_module.SCALE = 3.0
    assert script_module.Line(1.0).fingerprint != original_fingerprint
    assert get_optimal_cost(script_module.Line(1.0)) == 30
    script_module.SCALE = 4.0
    with pytest.raises(blocks.InputError, match=r"script\.py, line 12: .*Line\.successors uses has changed"):
        get_optimal_cost(script_module.Line(1.0))


def test_bytecode_hash_covers_nested_modules_enums_and_helpers_but_not_unrelated_globals():
    def hash_block(weight=1.0, level=1, helper="lambda: 1", total=0):
        package = ModuleType("package")
        package.inner = ModuleType("package.inner")
        package.inner.WEIGHT = weight
        namespace = {"__name__": "script", "package": package, "total": total}
        namespace["Level"] = enum.IntEnum("Level", {"HIGH": level}, module="script")
        block = "lambda values: package.inner.WEIGHT * Level.HIGH * helpers[0]() * values.total()"
        exec(f"helpers = ({helper},)\nblock = {block}", namespace)
        return hash_bytecode(namespace["block"])

    assert hash_block() == hash_block(total=1)
    assert len({hash_block(), hash_block(weight=2.0), hash_block(level=2), hash_block(helper="lambda: 2")}) == 4


def test_compile_cache_is_keyed_on_numba_settings(monkeypatch, tmp_path):
    def compile_and_count_entries():
        def increment(number):
            return number + 1

        assert jit_kernel(increment)(1) == 2
        return len(list((tmp_path / "compiled").iterdir()))

    monkeypatch.setenv("RTSEARCH_HOME", str(tmp_path))
    assert [compile_and_count_entries(), compile_and_count_entries()] == [1, 1]
    with monkeypatch.context() as environment:
        environment.setenv("NUMBA_OPT", "0")
        assert compile_and_count_entries() == 2
    assert compile_and_count_entries() == 2
    assert numba.config.OPT == 3
