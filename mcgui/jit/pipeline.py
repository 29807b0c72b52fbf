"""numba's steps of compiling, less the work that kernels do not need. Only kernels go through them."""

import gc
import inspect
from graphlib import TopologicalSorter
from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.datamodel import ArgPacker
from numba.core.datamodel.models import PrimitiveModel
from numba.core.untyped_passes import IRProcessing

from mcgui.jit.stand_ins import WriteOutBuiltins

# Each pass analyses the whole function again, even when it finds nothing to do. Kernels have no `with`, no `raise`,
# no literal types and no whole-array expressions. They count no references, so no variable needs deleting.
_NEVER_NEEDED = {
    "WithLifting",
    "RewriteSemanticConstants",
    "RewriteDynamicRaises",
    "DeadBranchPrune",
    "InlineInlinables",
    "FindLiterallyCalls",
    "LiteralPropagationSubPipelinePass",
    "NopythonRewrites",
    "IRLegalization",
}


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """numba would also set up all its passes for each function that is only declared."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)


class InnerLibrary(_Library):
    """Code that is only ever linked into other code. What it calls is linked there too, and so only once."""

    def finalize(self) -> None:
        self._finalized = True


class _OuterLibrary(_Library):
    _linking_libraries: list[Any]

    def finalize(self) -> None:
        calls, waiting = {}, [self]
        while waiting:
            if (library := waiting.pop()) not in calls:
                calls[library] = library._linking_libraries if library is self or type(library) is InnerLibrary else []
                waiting += calls[library]
        # Callers come first, since the linker drops a function that nothing calls yet.
        self._linking_libraries = list(TopologicalSorter(calls).static_order())[-2::-1]
        super().finalize()


class _WholeTuples:
    """numba's models of arguments, except that a named tuple is one value. numba would pass each of its numbers."""

    def __init__(self, models: Any) -> None:
        self._models = models

    def lookup(self, kind: Any) -> Any:
        model = self._models.lookup(kind)
        if isinstance(kind, types.NamedTuple):
            return PrimitiveModel(self._models, kind, model.get_value_type())
        return model


class KernelCompiler(CompilerBase):
    def compile_extra(self, function: Any) -> Any:
        context = self.state.targetctx  # A copy, for this function alone.
        models = _WholeTuples(context.data_model_manager)
        context.get_arg_packer = lambda kinds: ArgPacker(models, kinds)
        # Searching for garbage would take an eighth of the time. numba's lock keeps other compilers out meanwhile.
        thresholds = gc.get_threshold()
        gc.set_threshold(0)
        try:
            return super().compile_extra(function)
        finally:
            gc.set_threshold(*thresholds)

    def define_pipelines(self) -> list[Any]:
        if self.state.library is None:
            self.state.library = _OuterLibrary(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
            self.state.library.enable_object_caching()
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        code, skipped = self.state.func_id.code, set(_NEVER_NEEDED)
        if not any(map(inspect.iscode, code.co_consts)):
            skipped |= {"InlineClosureLikes", "MakeFunctionToJitFunction"}
        if "literal_unroll" not in code.co_names:
            skipped.add("LiteralUnroll")
        passes.passes = [each for each in passes.passes if each[0].__name__ not in skipped]
        passes.add_pass_after(WriteOutBuiltins, IRProcessing)
        passes.finalize()
        return [passes]
