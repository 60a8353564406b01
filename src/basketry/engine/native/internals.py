"""All that basketry uses of Numba beyond its public extension points.

This file is why `pyproject.toml` names a newest Numba, and `tests/test_numba_internals.py` lists
what it relies on. It buys a first run that is several times shorter, and a cache that can be
trusted.
"""

import operator
import pickle
from collections.abc import Callable
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, ClassVar

import llvmlite.binding as llvm
from numba import config, types
from numba.core import ir, serialize, typed_passes, untyped_passes
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, CompileResult, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions
from numba.core.lowering import Lower
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.runtime import rtsys
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr

from basketry.engine.native.cache import KernelFiles

_OPTIONS = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def processor() -> tuple[str, str, str]:
    """The system, the processor and its features that Numba compiles for."""
    return cpu_target.target_context.codegen().magic_tuple()


def declare_fields(kind: type) -> None:
    """Give a Numba type the attributes that its `fields` name. `overload_attribute` would compile
    a function for each."""

    @infer_getattr
    class Fields(AttributeTemplate):
        key = kind

        def generic_resolve(self, struct: Any, name: str) -> types.Type | None:
            return struct.fields.get(name)


class Kernel(CPUDispatcher):
    """A compiled function that Python calls, and that is kept on disk."""

    def __init__(self, function: Callable[..., Any], *, allocates: bool) -> None:
        compiler = _AllocatingCompiler if allocates else _KernelCompiler
        super().__init__(function, {}, _OPTIONS | {"_nrt": allocates}, compiler)
        self._cache = _Cache(KernelFiles(function), allocates=allocates)

    def __reduce__(self) -> str:
        """By name, so that another process uses its own kernel, and the cache."""
        return str(self.py_func.__qualname__)

    def is_ready(self, *arguments: object) -> bool:
        """Whether a call with these arguments would need no compiling."""
        signature = tuple(map(self.typeof_pyval, arguments))
        return signature in self.overloads or self._cache.files.has(_variant(signature))


class Routine(CPUDispatcher):
    """A compiled function that only kernels call, each with a copy of its own."""

    def __init__(self, function: Callable[..., Any], *, inline: bool) -> None:
        options = {"_nrt": False, "no_cpython_wrapper": True, "forceinline": inline}
        super().__init__(function, {}, _OPTIONS | options, _RoutineCompiler)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # Numba would compile it again for each constant that it is given.
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)


def _variant(signature: tuple[types.Type, ...]) -> str:
    return repr((signature, processor(), config.BOUNDSCHECK, config.OPT))


class _Cache(NullCache):
    def __init__(self, files: KernelFiles, *, allocates: bool) -> None:
        self.files, self._allocates = files, allocates

    def load_overload(self, signature: Any, context: Any) -> CompileResult | None:
        saved = self.files.read(_variant(signature))
        if saved is None:
            return None
        # Numba would first import all that a compiler needs, which takes longer than most jobs.
        if self._allocates:
            rtsys.initialize(context)
        return CompileResult._rebuild(context, *pickle.loads(saved))

    def save_overload(self, signature: Any, compiled: CompileResult) -> None:
        # An address that is built into the code would be wrong in another process.
        if not compiled.library.has_dynamic_globals:
            self.files.write(_variant(signature), serialize.dumps(compiled._reduce()))


@register_pass(mutates_CFG=False, analysis_only=False)
class _FoldTraits(FunctionPass):
    """Where an argument's type has `traits`, reading one is a constant. So Numba drops the code
    that it rules out before any is compiled."""

    _name = "fold_traits"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        function = state.func_ir
        kinds = dict(zip(function.arg_names, state.args, strict=True))
        for block in function.blocks.values():
            for line in block.find_insts(ir.Assign):
                if isinstance(line.value, ir.Expr) and line.value.op == "getattr":
                    traits = getattr(kinds.get(line.value.value.name), "traits", {})
                    if line.value.attr in traits:
                        line.value = ir.Const(traits[line.value.attr], line.loc)
        function._definitions = build_definitions(function.blocks)
        return True


class _Typing:
    """Numba's typing context, which otherwise tries every overload of `+` at each use of it."""

    def __init__(self) -> None:
        self._signatures: dict[tuple[Any, ...], Any] = {}

    def __getattr__(self, name: str) -> Any:
        return getattr(cpu_target.typing_context, name)

    def resolve_function_type(self, function: Any, args: Any, kws: Any) -> Any:
        call = function, *args, *dict(kws).items()
        if self._signatures.get(call) is None:
            resolve = cpu_target.typing_context.resolve_function_type
            self._signatures[call] = resolve(function, args, kws)
        return self._signatures[call]


_TYPING = _Typing()


class _Lower(Lower):
    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        """Numba types an operator again, up to four times, to find a form for constants. Only a
        power has one."""
        if op is operator.pow:
            return super().lower_binop(resty, expr, op)
        context, signature = self.context, self.fndesc.calltypes[expr]
        operands = list(map(self._cast_var, (expr.lhs, expr.rhs), signature.args, strict=True))
        function = _TYPING.resolve_value_type(op)
        exact = _TYPING.resolve_function_type(function, signature.args, {})
        result = context.get_function(function, exact)(self.builder, operands)
        return context.cast(self.builder, result, signature.return_type, resty)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "quick_lowering"
    lowering_class = _Lower


class _Code(JITCodeLibrary):
    """Links the routines that it calls, and those that they call."""

    def add_linking_library(self, library: Any) -> None:
        callees = library._linking_libraries if isinstance(library, _RoutineCode) else []
        # The linker takes only what is already called, so each callee must follow all its callers.
        for callee in library, *callees:
            with suppress(ValueError):
                self._linking_libraries.remove(callee)
            super().add_linking_library(callee)


class _KernelCode(_Code):
    """Optimised once, where Numba makes three rounds in order to drop reference counts."""

    def _optimize_functions(self, module: llvm.ModuleRef) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        tuning = llvm.create_pipeline_tuning_options(speed_level=min(2, int(config.OPT)))
        # Unrolling takes two thirds of LLVM's time, and gains nothing on these loops.
        tuning.loop_unrolling = tuning.loop_interleaving = False
        tuning.loop_vectorization = True
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


class _RoutineCode(_KernelCode):
    """Stops at LLVM's source form. Numba would link a routine, optimise it and make machine code
    of it once for itself and once more for each caller above it. Only the kernel's copy runs."""

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda name, environment: None)

    def finalize(self) -> None:
        self._finalized = True


class _AllocatingCompiler(CompilerBase):
    code: ClassVar[type[_Code]] = _Code
    needless_passes: ClassVar[tuple[type, ...]] = ()

    def define_pipelines(self) -> list[Any]:
        state = self.state
        state.library = self.code(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        pipeline = DefaultPassBuilder.define_nopython_pipeline(state)
        pipeline.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, name)
            for step, name in pipeline.passes
            if step not in self.needless_passes
        ]
        pipeline.add_pass_after(_FoldTraits, untyped_passes.IRProcessing)
        pipeline.finalize()
        return [pipeline]


class _KernelCompiler(_AllocatingCompiler):
    code: ClassVar[type[_Code]] = _KernelCode
    # These serve `with` blocks, inner functions, array expressions, `inspect_types` and the
    # counting of references.
    needless_passes = (
        untyped_passes.WithLifting,
        untyped_passes.InlineClosureLikes,
        typed_passes.NopythonRewrites,
        typed_passes.AnnotateTypes,
        typed_passes.IRLegalization,
    )

    def define_pipelines(self) -> list[Any]:
        self.state.typingctx = _TYPING
        return super().define_pipelines()


class _RoutineCompiler(_KernelCompiler):
    code = _RoutineCode
