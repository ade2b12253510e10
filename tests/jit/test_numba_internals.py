"""What `blocks.jit.numba_internals` assumes of Numba. A failure here means that module needs an update."""

import inspect
import pkgutil
from typing import NamedTuple

import numba
import pytest

from blocks.jit import numba_internals
from blocks.jit.decorators import inline, jit_methods

FAILURE_MESSAGE = f"Numba {numba.__version__} changed a private API; update blocks/jit/numba_internals.py"
LEADING_PARAMETERS = {
    "cpu:CPUContext.get_executable": "self library fndesc env",
    "base:BaseContext.mangler": "self name types abi_tags uid",
    "base:BaseContext.populate_array": "self arr",
    "caching:NullCache.load_overload": "self sig target_context",
    "caching:NullCache.save_overload": "self sig",
    "cgutils:alloca_once": "builder ty",
    "cgutils:get_or_insert_function": "module fnty name",
    "codegen:JITCodeLibrary._get_module_for_linking": "self",
    "codegen:JITCodeLibrary._optimize_functions": "self ll_module",
    "codegen:JITCodeLibrary.finalize": "self",
    "codegen:JITCodeLibrary._optimize_final_module": "self",
    "codegen:JITCPUCodegen.magic_tuple": "self",
    "compiler:CompileResult._rebuild": "target_context",
    "compiler:CompileResult._reduce": "self",
    "compiler_machinery:PassManager._runPass": "self index pss internal_state",
    "dispatcher:Dispatcher.compile": "self sig",
    "funcdesc:default_mangler": "name argtypes abi_tags uid",
    "typing.templates:_OverloadMethodTemplate._resolve": "self typ attr",
    "typing.templates:make_overload_method_template": "typ attr overload_func inline",
}


@pytest.mark.parametrize(("name", "parameters"), LEADING_PARAMETERS.items())
def test_private_function_keeps_its_parameters(name, parameters):
    try:
        function = pkgutil.resolve_name(f"numba.core.{name}")
    except (AttributeError, ImportError) as error:
        pytest.fail(f"{FAILURE_MESSAGE}: {error}")
    expected = parameters.split()
    assert list(inspect.signature(function).parameters)[: len(expected)] == expected, FAILURE_MESSAGE


def test_codegen_settings_exist():
    assert [name for name in numba_internals.CODEGEN_SETTINGS if not hasattr(numba.config, name)] == [], FAILURE_MESSAGE


def test_dispatcher_uses_the_installed_cache():
    entries = {}
    for expected_hit_count in 0, 1:
        dispatcher = numba_internals.create_dispatcher(lambda: 3, allocates=False)
        numba_internals.install_cache(dispatcher, entries.get, entries.__setitem__)
        actual = dispatcher(), len(entries), len(dispatcher.stats.cache_hits)
        assert actual == (3, 1, expected_hit_count), FAILURE_MESSAGE


def test_inline_function_is_optimised_only_in_its_caller(monkeypatch):
    library_class, optimised_names = numba_internals.JITCodeLibrary, []
    optimise_module = library_class._optimize_final_module

    def record_optimisation(library):
        optimised_names.append(library.name)
        optimise_module(library)

    monkeypatch.setattr(library_class, "_optimize_final_module", record_optimisation)

    @inline
    def inner_function(number):
        return number + 1

    @numba.njit
    def outer_function(number):
        return inner_function(number)

    assert outer_function(1) == 2, FAILURE_MESSAGE
    assert any("outer_function" in name for name in optimised_names), FAILURE_MESSAGE
    assert not any("inner_function" in name or "inline_only" in name for name in optimised_names), FAILURE_MESSAGE


@jit_methods
class Square(NamedTuple):
    side: int

    def square_area(self):
        return self.side * self.side


class Measurement(NamedTuple):
    square_area: int


def test_method_does_not_hide_a_field_of_another_tuple():
    assert numba.njit(lambda: Square(3).square_area() + Measurement(1).square_area)() == 10, FAILURE_MESSAGE
