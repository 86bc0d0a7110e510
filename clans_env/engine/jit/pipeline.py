"""Numba's compiler, arranged so that a kernel and its helpers become machine code once, together.

Left to itself, Numba optimises each helper and makes machine code of it, and then does both again
within every caller.
"""

import itertools
import sys
from collections.abc import Callable
from functools import cache

from llvmlite.binding import ModuleRef
from numba import types, version_info
from numba.core import compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import PassManager, register_pass
from numba.core.registry import cpu_target
from numba.core.typed_passes import NativeLowering
from numba.core.typing import Signature
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin
from tqdm import tqdm

from clans_env.engine.jit.indexing import Lower
from clans_env.engine.jit.intrinsics import Args, Builder, Context, Kind, Value

# These serve closures, comprehensions and whole-array arithmetic, which kernels do without.
_UNUSED_PASSES = ("inline_closure_likes", "nopython_rewrites")
# Numba 0.61 runs LLVM's passes in another way, and is left to it.
_OLD_PASSES = version_info.short < (0, 62)

_NOTICE = (
    "clans-env is compiling its code, which may take half a minute. This happens once. "
    "If it keeps happening, set NUMBA_CACHE_DIR to a folder that can be written."
)
_NOTICE_AT = 10  # functions, which take a second or two
_functions_compiled = itertools.count(1)


def declare_helper(function: Callable[..., object], inline: bool) -> None:
    """Let kernels call a function. It is translated once for each set of argument types."""

    @cache
    def translate(args: tuple[Kind, ...]) -> compiler.CompileResult:
        flags = compiler.Flags()
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.forceinline, flags.nrt, flags.error_model = inline, False, "numpy"
        contexts = cpu_target.typing_context, cpu_target.target_context
        helper = compiler.compile_extra(*contexts, function, args, None, flags, {}, None, Pipeline)
        if not inline:
            helper.library.get_function(helper.fndesc.llvm_func_name).add_function_attribute(
                "noinline"
            )
        return helper

    class Typing(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, args: tuple[Kind, ...], keywords: object) -> Signature:
            return translate(tuple(map(types.unliteral, args))).signature

    @lower_builtin(function, types.VarArg(types.Any))  # type: ignore[untyped-decorator]
    def call(context: Context, builder: Builder, signature: Signature, args: Args) -> Value:
        helper = translate(signature.args)
        context.active_code_library.helpers |= helper.library.helpers | {helper.library: None}
        return context.call_internal(builder, helper.fndesc, signature, args)

    infer_global(function, types.Function(Typing))


class Pipeline(compiler.Compiler):  # type: ignore[misc]
    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        self.state.flags = _Flags(self.state.flags)

    def define_pipelines(self) -> list[PassManager]:
        if next(_functions_compiled) == _NOTICE_AT:
            tqdm.write(_NOTICE, sys.stderr, nolock=True)  # above any progress bar
        state = self.state
        state.library = _Library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        [manager] = super().define_pipelines()
        manager.passes = [
            (_Lowering if step is NativeLowering else step, description)
            for step, description in manager.passes
            if step.name() not in _UNUSED_PASSES
        ]
        manager.finalize()
        return [manager]


class _Library(JITCodeLibrary):  # type: ignore[misc]
    """One function in LLVM's language. Only a kernel's is ever finalized."""

    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        self.helpers: dict[_Library, None] = {}  # all that it calls, however deeply, in order

    def finalize(self) -> None:
        module = self._final_module
        self._entry_points = {each.name for each in module.functions if not each.is_declaration}
        for helper in self.helpers:
            module.link_in(helper._final_module, preserve=True)
            self._linking_libraries += helper._linking_libraries  # Numba's own, such as `max`
        super().finalize()

    def _optimize_functions(self, module: ModuleRef) -> None:
        """Tidy a function a little, since it may be inlined many times."""
        if _OLD_PASSES:
            return super()._optimize_functions(module)  # type: ignore[no-any-return]
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                manager, builder = self._codegen._function_pass_manager(opt=1)
                manager.run(function, builder)

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if not function.is_declaration and function.name not in self._entry_points:
                function.linkage = "internal"  # so that it is dropped once it is inlined
        if _OLD_PASSES:
            return super()._optimize_final_module()  # type: ignore[no-any-return]
        manager, builder = self._codegen._module_pass_manager()
        manager.run(self._final_module, builder)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):  # type: ignore[misc]
    _name, lowering_class = "clans_lowering", Lower


class _Flags(compiler.Flags):  # type: ignore[misc]
    """Typing looks flags up at every operator, and slowly. All of ours give the same types."""

    def __eq__(self, other: object) -> bool:
        return type(other) is _Flags

    def __hash__(self) -> int:
        return 0
