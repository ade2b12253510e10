"""Every use of Numba's private APIs. `tests/jit/test_numba_internals.py` checks what this module assumes of them."""

import copy
import pickle
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache, wraps
from typing import Any

import numba
from llvmlite import binding as llvm
from llvmlite import ir
from numba import types
from numba.core import cgutils, config, serialize, typed_passes, untyped_passes
from numba.core.base import BaseContext
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary, get_host_cpu_features
from numba.core.compiler import Compiler, CompileResult
from numba.core.compiler_machinery import CompilerPass, PassManager
from numba.core.dispatcher import Dispatcher
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.core.funcdesc import default_mangler
from numba.core.registry import cpu_target
from numba.core.typing.context import BaseContext as TypingContext
from numba.core.typing.templates import (
    AbstractTemplate,
    AttributeTemplate,
    Signature,
    infer_global,
    make_overload_method_template,
)
from numba.extending import infer_getattr, models, overload, register_model

type Context = BaseContext
type CallSignature = Signature

COMPILE_ERRORS = (NumbaError, UnsupportedBytecodeError)
"""The exceptions that Numba raises for a function that it cannot compile."""
JIT_DISABLED = bool(config.DISABLE_JIT)
# The settings that change machine code. `magic_tuple` covers those that select the processor.
CODEGEN_SETTINGS = (
    "OPT", "BOUNDSCHECK", "LOOP_VECTORIZE", "SLP_VECTORIZE", "ENABLE_AVX", "DISABLE_INTEL_SVML", "DEBUG_JIT",
    "DEBUG_NRT", "DEBUGINFO_DEFAULT", "EXTEND_VARIABLE_LIFETIMES", "LLVM_REFPRUNE_PASS", "LLVM_REFPRUNE_FLAGS",
)  # fmt: skip


# For closures, `with` blocks, array expressions and reference counting, which inline functions of `blocks` lack.
_UNNEEDED_PASSES = (
    untyped_passes.InlineClosureLikes,
    untyped_passes.WithLifting,
    typed_passes.NopythonRewrites,
    typed_passes.IRLegalization,
)


class _InlineOnlyLibrary(JITCodeLibrary):
    """Holds the IR of one function. Its callees are linked only once, by the caller that generates machine code."""

    _final_module: llvm.ModuleRef
    has_constant_loop = False

    def _optimize_functions(self, module: llvm.ModuleRef) -> None:
        if self.has_constant_loop:  # unroll it here, since `_CompactLibrary` does not
            super()._optimize_functions(module)
            return
        module.data_layout = self.codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self.codegen._pass_builder())

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> llvm.ModuleRef:
        if self._shared_module is None:
            project_module = self._final_module
            self._final_module = project_module.clone()
            for library in reversed(list(self._collect_libraries({}))[:-1]):  # each before its callees
                is_inline = isinstance(library, _InlineOnlyLibrary)
                module = library._final_module if is_inline else library._get_module_for_linking()
                self._final_module.link_in(module, preserve=True)
            super()._get_module_for_linking()
            self._final_module = project_module
        return self._shared_module

    def _collect_libraries(self, libraries: dict[JITCodeLibrary, None]) -> dict[JITCodeLibrary, None]:
        """Add this library and its transitive callees to `libraries`, in postorder."""
        for callee in self._linking_libraries:
            if callee not in libraries:
                if isinstance(callee, _InlineOnlyLibrary):
                    callee._collect_libraries(libraries)
                libraries[callee] = None
        libraries[self] = None
        return libraries


class _CompactLibrary(JITCodeLibrary):
    """Neither unrolls nor vectorises loops. For a search's short loops, that would only double the code."""

    def _optimize_final_module(self) -> None:
        options = llvm.create_pipeline_tuning_options(config.OPT)
        options.loop_unrolling = options.loop_vectorization = options.loop_interleaving = False
        options.slp_vectorization = False
        builder = llvm.create_pass_builder(self.codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _CompactCompiler(Compiler):
    def compile_extra(self, function: Callable[..., object]) -> CompileResult:
        self.state.library = _CompactLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


def _tolerate_unknown_field(resolve: Callable[..., object]) -> Callable[..., object]:
    """Numba raises KeyError for an unknown field of a record. For None it raises an error with the source line."""

    def resolve_attribute(*arguments: object) -> object:
        with suppress(KeyError):
            return resolve(*arguments)
        return None

    return resolve_attribute


class _MemoisedTypingContext:
    """Resolves each call signature once. Type inference repeats every resolution until it reaches a fixed point."""

    def __init__(self, context: TypingContext) -> None:
        self._context = context
        self._resolve_call = cache(lambda callee, arguments: context.resolve_function_type(callee, arguments, {}))
        self.resolve_getattr = cache(_tolerate_unknown_field(context.resolve_getattr))
        self.resolve_setattr = _tolerate_unknown_field(context.resolve_setattr)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, callee: object, arguments: Iterable[types.Type], keywords: Any) -> Any:
        if keywords:
            return self._context.resolve_function_type(callee, arguments, keywords)
        return self._resolve_call(callee, tuple(arguments))


_get_memoised_context = cache(_MemoisedTypingContext)


class _UncheckedPassManager(PassManager):
    """Runs passes without the timers, events and consistency checks, which format every argument type each time."""

    def _runPass(self, index: int, compiler_pass: CompilerPass, state: Any) -> None:
        compiler_pass.run_pass(state)
        if isinstance(compiler_pass, typed_passes.NopythonTypeInference):
            state.library.has_constant_loop = any(
                all(isinstance(state.typemap[argument.name], types.Literal) for argument in call.args)
                for block in state.func_ir.blocks.values()
                for call in block.find_exprs("call")
                if isinstance(state.calltypes[call].return_type, types.RangeType)
            )


class InlineOnlyCompiler(Compiler):
    """A pipeline that emits only LLVM IR, for functions that are always inlined.

    Numba's standard pipeline optimises each function and generates machine code for it, and repeats both in each
    caller. For the deeply nested functions of a kernel, that is most of the compile time.
    """

    def __init__(self, *arguments: object) -> None:
        super().__init__(*arguments)
        context = self.state.targetctx = copy.copy(self.state.targetctx)
        context.get_executable = lambda *unused: [].clear  # a unique builtin: Numba uses it as a key, never calls it
        context.mangler = lambda name, argument_types, *, abi_tags=(), uid=None: default_mangler(name, (), uid=uid)
        self.state.library = _InlineOnlyLibrary(context.codegen(), "inline_only")

    def define_pipelines(self) -> list[PassManager]:
        (standard,), pipeline = super().define_pipelines(), _UncheckedPassManager("nopython")
        pipeline.passes = standard.passes
        if (self.state.func_id.func.__module__ or "").startswith("blocks."):
            pipeline.passes = [entry for entry in standard.passes if entry[0] not in _UNNEEDED_PASSES]
            self.state.typingctx = _get_memoised_context(self.state.typingctx)
        else:
            self.state.typingctx = _MemoisedTypingContext(self.state.typingctx)
        pipeline.finalize()
        return [pipeline]


class _UnflattenedTupleModel(models.TupleModel):
    """Passes a tuple as one LLVM value. Numba's model emits instructions for every nested field in every call."""

    def get_argument_type(self) -> ir.Type:
        return self.get_value_type()

    def as_argument(self, builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
        return value

    from_argument = as_argument


@register_model(types.NamedTuple)
def _create_tuple_model(manager: object, tuple_type: types.NamedTuple) -> models.TupleModel:
    is_project_class = tuple_type.instance_class.__module__.startswith("blocks.")
    return (_UnflattenedTupleModel if is_project_class else models.TupleModel)(manager, tuple_type)


_COMMON_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
INLINE_OPTIONS = {**_COMMON_OPTIONS, "forceinline": True, "_nrt": False, "pipeline_class": InlineOnlyCompiler}
OUT_OF_LINE_OPTIONS = {**INLINE_OPTIONS, "forceinline": False}


def create_dispatcher(function: Callable[..., object], allocates: bool, unrolls: bool = True) -> Dispatcher:
    """Wrap `function` for compilation without the GIL, and without reference counting unless it `allocates`."""
    pipeline_class = Compiler if unrolls else _CompactCompiler
    return numba.njit(nogil=True, _nrt=allocates, pipeline_class=pipeline_class, **_COMMON_OPTIONS)(function)


def read_codegen_settings() -> list[object]:
    config.reload_config()  # as Numba does before it compiles
    return [getattr(config, name) for name in CODEGEN_SETTINGS]


def get_cpu_features() -> str:
    """Return the LLVM features, such as `+avx2`, that Numba compiles for."""
    return str(get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES)


def install_cache(
    dispatcher: Dispatcher, read_entry: Callable[[str], memoryview | None], write_entry: Callable[[str, bytes], None]
) -> None:
    """Make `dispatcher` load and save machine code through two functions, keyed by signature and processor."""

    class Cache(NullCache):
        def load_overload(self, signature: Hashable, context: Context) -> CompileResult | None:
            context.refresh()
            content = read_entry(repr((signature, context.codegen().magic_tuple())))
            # Numba imports each function's module by name, which fails for code that was run by `exec` or `runpy`.
            with suppress(ModuleNotFoundError):
                return None if content is None else CompileResult._rebuild(context, *pickle.loads(content))
            return None

        def save_overload(self, signature: Hashable, result: CompileResult) -> None:
            if not result.library.has_dynamic_globals:  # their addresses are valid only in this process
                write_entry(repr((signature, result.codegen.magic_tuple())), serialize.dumps(result._reduce()))

    dispatcher._cache = Cache()


def register_signature_resolver(
    function: Callable[..., object], resolve_signature: Callable[[tuple[types.Type, ...]], CallSignature | None]
) -> None:
    """Add a typing rule for positional calls of `function`. Numba tries each rule until one returns a signature."""

    class Template(AbstractTemplate):
        key = function

        def generic(self, argument_types: tuple[types.Type, ...], keywords: Mapping[str, types.Type]) -> Any:
            return None if keywords else resolve_signature(argument_types)

    infer_global(function, types.Function(Template))


def register_attribute_resolver(type_class: type, resolve_type: Callable[..., types.Type | None]) -> None:
    """Type each attribute of the instances of a Numba `type_class` as `resolve_type(instance, name)`."""

    class Template(AttributeTemplate):
        key = type_class
        generic_resolve = staticmethod(resolve_type)

    infer_getattr(Template)


_method_templates: dict[str, tuple[type, Mapping[type, Callable[..., object]]]] = {}


@infer_getattr
class _MethodResolver(AttributeTemplate):
    """Resolves all methods. `overload_method` would add a template per name, each tried for every attribute access."""

    key = types.BaseNamedTuple

    def __init__(self, context: object) -> None:
        super().__init__(context)
        self._instantiate = cache(lambda template: template(context))

    def generic_resolve(self, tuple_type: types.BaseNamedTuple, name: str) -> types.Type | None:
        template, methods = _method_templates.get(name, (None, ()))
        return self._instantiate(template).resolve(tuple_type, name) if tuple_type.instance_class in methods else None


def register_method(prototype: Callable[..., object], name: str, methods: Mapping[type, Callable[..., object]]) -> None:
    """Compile `instance.name(...)` as `methods[type(instance)]`, for NamedTuples. `methods` may grow later."""

    @wraps(prototype)
    def select_method(self: types.BaseNamedTuple, *arguments: types.Type) -> Callable[..., object] | None:
        return methods.get(self.instance_class)

    template = make_overload_method_template(types.BaseNamedTuple, name, select_method, inline="never")
    _method_templates[name] = template, methods
    overload(select_method, jit_options=INLINE_OPTIONS, strict=False)(select_method)


def infer_return_type(function_type: types.Type, argument_types: Iterable[types.Type]) -> types.Type | None:
    """Return the type of a call's result, or None if no signature matches. May raise one of `COMPILE_ERRORS`."""
    signature = cpu_target.typing_context.resolve_function_type(function_type, tuple(argument_types), {})
    return signature and signature.return_type


def emit_stack_allocation(builder: ir.IRBuilder, value_type: ir.Type) -> ir.Value:
    """Allocate an uninitialised value in the entry block of the current function, and return a pointer to it."""
    with builder.goto_entry_block():  # `cgutils.alloca_once` would zero it at every inlined call
        return builder.alloca(value_type)


@contextmanager
def emit_counted_loop(builder: ir.IRBuilder, count: ir.Value) -> Iterator[ir.Value]:
    """Emit a loop whose body is the `with` block. Yields the index."""
    with cgutils.for_range(builder, count) as loop:
        yield loop.index


def emit_call(builder: ir.IRBuilder, name: str, return_type: ir.Type, *arguments: ir.Value) -> ir.Value:
    """Call the C function or LLVM intrinsic `name`."""
    function_type = ir.FunctionType(return_type, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), arguments)


def emit_array(
    context: Context, builder: ir.IRBuilder, array_type: types.Array, data: ir.Value, length: ir.Value
) -> ir.Value:
    """Build a one-dimensional array that does not own its `data`."""
    array, item_size = context.make_array(array_type)(context, builder), length.type(array_type.dtype.bitwidth // 8)
    context.populate_array(array, data=data, shape=[length], strides=[item_size], itemsize=item_size, meminfo=None)
    return array._getvalue()


def emit_cold_marker(builder: ir.IRBuilder) -> None:
    """Emit an empty call with the attribute `cold`, which LLVM permits on calls but llvmlite's `add` rejects."""
    call = builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)
    set.add(call.attributes, "cold")
