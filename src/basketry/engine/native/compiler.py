"""Two changes to Numba's pipeline, which together make a first run several times shorter."""

from types import SimpleNamespace
from typing import Any

from numba.core import ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.ir_utils import build_definitions
from numba.core.untyped_passes import IRProcessing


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


class KernelCompiler(CompilerBase):
    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_FoldTraits, IRProcessing)
        passes.finalize()
        return [passes]


class RoutineCompiler(KernelCompiler):
    """Stops at LLVM's source form. Numba would optimise a routine and make machine code of it
    once for itself and once more for each caller above it, though only the kernel's copy runs."""

    def define_pipelines(self) -> list[Any]:
        name = self.state.func_id.func_qualname
        self.state.library = _SourceOnly(self.state.targetctx.codegen(), name)
        return super().define_pipelines()


class _SourceOnly(JITCodeLibrary):
    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_functions(self, module: Any) -> None:
        pass

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
