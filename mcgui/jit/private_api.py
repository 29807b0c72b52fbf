"""Compiling kernels through numba's private API, which takes about a quarter of the time of its public one.

numba's own overloads know a method by its name alone, compile again for every literal argument, and optimise and
make machine code at each level of calls. Here a method belongs to its class, and only the outermost kernel is
optimised, once, with all the others linked into it. Other numba code in the process is not affected.
"""

import functools
import gc
import inspect
import operator
import pickle
import zlib
from collections.abc import Callable, Mapping, Sequence
from graphlib import TopologicalSorter
from typing import TypeAlias

import numba
from llvmlite.binding import ModuleRef
from llvmlite.ir import IRBuilder, Value
from numba import types
from numba.core import ir
from numba.core.base import BaseContext
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import CompilerBase, CompileResult, DefaultPassBuilder, Flags, StateDict
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.datamodel import ArgPacker, DataModelManager
from numba.core.datamodel.models import DataModel, PrimitiveModel
from numba.core.dispatcher import Dispatcher
from numba.core.registry import cpu_target
from numba.core.serialize import dumps
from numba.core.typing import Context, Signature
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr, infer_global
from numba.core.untyped_passes import IRProcessing
from numba.cpython.builtins import do_minmax
from numba.extending import intrinsic, lower_builtin

from mcgui.jit.cache import read_compiled, write_compiled
from mcgui.jit.decorators import OPTIONS, RECIPES, Kernel

ArgumentTypes: TypeAlias = tuple[types.Type, ...]
_Intrinsic: TypeAlias = tuple[Signature, Callable[..., Value]]  # A signature, and what writes its instructions.
_method_templates: dict[object, type] = {}


def dispatcher_for(function: Kernel) -> Dispatcher:
    """numba's wrapper of an entry kernel, which compiles it for each signature or loads it from mcgui's cache."""
    dispatcher = numba.njit(nogil=True, pipeline_class=_KernelCompiler, **OPTIONS)(function)
    dispatcher._cache = _KernelCache(function)
    return dispatcher


def declare(function: Kernel) -> None:
    """Let compiled code call a kernel, as a function and as a method of the named tuples that have it."""

    def signature(arguments: ArgumentTypes, keywords: Mapping[str, types.Type]) -> Signature:
        if keywords:
            raise TypeError(f"The kernel {function.__qualname__} takes its arguments by position")
        return _compile_inner(function, tuple(map(types.unliteral, arguments))).signature

    def call(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Sequence[Value]) -> Value:
        compiled = _compile_inner(function, signature.args)
        context.add_linking_libs([compiled.library])
        return context.call_internal(builder, compiled.fndesc, signature, arguments)

    class FunctionTemplate(AbstractTemplate):
        """Gives numba the signature of the kernel when it is called as a function."""

        key = function

        def generic(self, arguments: ArgumentTypes, keywords: Mapping[str, types.Type]) -> Signature:
            return signature(arguments, keywords)

    class MethodTemplate(AbstractTemplate):
        """Gives numba the signature of the kernel when it is called as a method."""

        key = function

        def generic(self, arguments: ArgumentTypes, keywords: Mapping[str, types.Type]) -> Signature:
            whole = signature((self.this, *arguments), keywords)
            return whole.replace(args=whole.args[1:], recvr=whole.args[0])

    infer_global(function, types.Function(FunctionTemplate))
    lower_builtin(function, types.VarArg(types.Any))(call)
    _method_templates[function] = MethodTemplate


@infer_getattr
class _MethodLookup(AttributeTemplate):
    """Lets numba find the methods of a named tuple that are kernels."""

    key = types.BaseNamedTuple

    def generic_resolve(self, owner: types.BaseNamedTuple, name: str) -> types.BoundFunction | None:
        template = _method_templates.get(getattr(owner.instance_class, name, None))
        return template and types.BoundFunction(template, owner)


@functools.cache
def _compile_inner(function: Kernel, arguments: ArgumentTypes) -> CompileResult:
    """Compile a function that only other compiled functions call, as far as LLVM code that is linked into them."""
    flags, target = Flags(), cpu_target.target_context
    cpu_target.options.parse_as_flags(flags, RECIPES[function].options | {"nopython": True, "no_cpython_wrapper": True})
    flags.no_compile = True
    library = _InnerLibrary(target.codegen(), function.__qualname__)
    pipeline = _KernelCompiler(cpu_target.typing_context, target, library, arguments, None, flags, {})
    return pipeline.compile_extra(function)


class _KernelCache(NullCache):
    """Gives a numba dispatcher the machine code in mcgui's cache, in place of numba's own."""

    def __init__(self, function: Kernel) -> None:
        self._name = f"{function.__module__}.{function.__name__}"

    def load_overload(self, signature: ArgumentTypes, target_context: BaseContext) -> CompileResult | None:
        """The code for a signature, or None if its file is missing or damaged. Compiling again replaces the file."""
        target_context.refresh()
        code = read_compiled(self._name, signature)
        if code is None:
            return None
        try:
            return CompileResult._rebuild(target_context, *pickle.loads(zlib.decompress(code)))
        except Exception:  # It may name a class that cannot be imported here, such as one from a user's file.
            return None

    def save_overload(self, signature: ArgumentTypes, compiled: CompileResult) -> None:
        write_compiled(self._name, signature, zlib.compress(dumps(compiled._reduce())))


# Each pass analyses the whole function again, even when it finds nothing to do. Kernels have no `with`, no `raise`,
# no literal types and no whole-array expressions. They count no references, so no variable needs deleting.
_UNNEEDED_PASSES = {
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
    """numba's container of a kernel's LLVM code."""

    def _optimize_functions(self, module: ModuleRef) -> None:
        """Optimise the functions that an LLVM module defines. numba would also set up its passes for declared ones."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)


class _InnerLibrary(_Library):
    """The LLVM code of a compiled function that is only ever linked into others, and never called from Python."""

    def finalize(self) -> None:
        """Mark the code as complete, without optimising it or making machine code."""
        self._finalized = True


class _OuterLibrary(_Library):
    """The LLVM code of a compiled function that Python calls, with all the functions that it calls linked in."""

    _linking_libraries: list[JITCodeLibrary]

    def finalize(self) -> None:
        """Link in every kernel that the entry kernel reaches, then optimise the whole and make machine code."""
        calls, waiting = {}, [self]
        while waiting:
            if (library := waiting.pop()) not in calls:
                is_kernel = library is self or type(library) is _InnerLibrary
                calls[library] = library._linking_libraries if is_kernel else []
                waiting += calls[library]
        # Callers come first, since the linker drops a function that nothing calls yet.
        self._linking_libraries = list(TopologicalSorter(calls).static_order())[-2::-1]
        super().finalize()


class _WholeTupleModels:
    """numba's rules for passing arguments, changed to pass a named tuple as one value and not number by number."""

    def __init__(self, models: DataModelManager) -> None:
        self._models = models

    def lookup(self, kind: types.Type) -> DataModel:
        model = self._models.lookup(kind)
        if isinstance(kind, types.NamedTuple):
            return PrimitiveModel(self._models, kind, model.get_value_type())
        return model


class _KernelCompiler(CompilerBase):
    """numba's steps of compiling, less the work that kernels do not need."""

    def compile_extra(self, function: Kernel) -> CompileResult:
        context = self.state.targetctx  # A copy, for this function alone.
        models = _WholeTupleModels(context.data_model_manager)
        context.get_arg_packer = lambda kinds: ArgPacker(models, kinds)
        # Searching for garbage would take an eighth of the time. numba's lock keeps other compilers out meanwhile.
        thresholds = gc.get_threshold()
        gc.set_threshold(0)
        try:
            return super().compile_extra(function)
        finally:
            gc.set_threshold(*thresholds)

    def define_pipelines(self) -> list[PassManager]:
        """numba's usual compiler passes, without those that this kernel does not need."""
        if self.state.library is None:
            self.state.library = _OuterLibrary(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
            self.state.library.enable_object_caching()
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        code, skipped = self.state.func_id.code, set(_UNNEEDED_PASSES)
        if not any(map(inspect.iscode, code.co_consts)):
            skipped |= {"InlineClosureLikes", "MakeFunctionToJitFunction"}
        if "literal_unroll" not in code.co_names:
            skipped.add("LiteralUnroll")
        passes.passes = [each for each in passes.passes if each[0].__name__ not in skipped]
        passes.add_pass_after(_InlineBuiltins, IRProcessing)
        passes.finalize()
        return [passes]


_NUMBERS = (types.Integer, types.Float, types.Boolean)


@intrinsic
def _int(typing: Context, number: types.Type) -> _Intrinsic | None:
    """A numba intrinsic that replaces `int(number)` with a cast."""

    def emit(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Sequence[Value]) -> Value:
        return context.cast(builder, arguments[0], signature.args[0], signature.return_type)

    result = number if isinstance(number, types.Integer) else types.intp
    return (result(number), emit) if isinstance(number, _NUMBERS) else None


def _min_or_max(beats: Callable[..., object]) -> Kernel:
    """A numba intrinsic for `min` of two numbers if `beats` is <, or for `max` if it is >."""

    def emit(context: BaseContext, builder: IRBuilder, signature: Signature, arguments: Sequence[Value]) -> Value:
        return do_minmax(context, builder, signature.args, arguments, beats)

    def extreme(typing: Context, first: types.Type, second: types.Type) -> _Intrinsic | None:
        are_numbers = isinstance(first, _NUMBERS) and isinstance(second, _NUMBERS)
        return (typing.unify_types(first, second)(first, second), emit) if are_numbers else None

    return intrinsic(extreme)


# A built-in function, its number of arguments, and the instructions that replace it.
_REPLACEMENTS = ((int, 1, _int), (min, 2, _min_or_max(operator.lt)), (max, 2, _min_or_max(operator.gt)))


@register_pass(mutates_CFG=False, analysis_only=False)
class _InlineBuiltins(FunctionPass):
    """A compiler pass that replaces calls of `int`, `min` and `max` with their few instructions.

    numba would compile each as a whole function, to machine code, for each type of argument.
    """

    _name = "mcgui_inline_builtins"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: StateDict) -> bool:
        for block in state.func_ir.blocks.values():
            for call in block.find_exprs("call"):
                callee, *others = state.func_ir._definitions[call.func.name]
                if isinstance(callee, ir.Global) and not (others or call.vararg or call.kws):
                    for builtin, count, replacement in _REPLACEMENTS:
                        if callee.value is builtin and len(call.args) == count:
                            callee.name, callee.value = f"_{callee.name}", replacement
        return True
