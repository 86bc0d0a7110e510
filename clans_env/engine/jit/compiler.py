"""How functions become machine code: on first use, with one signature each, and cached safely."""

import gc
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar, cast, get_args

import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock

from clans_env.engine.jit.cache import checked_files, fingerprint, processor
from clans_env.engine.jit.pipeline import Pipeline, declare_helper

P = ParamSpec("P")
R = TypeVar("R")

_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}

# Compiled code never allocates, so it can do without counting references to arrays.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True}


def compiled(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a function that kernels call. It is inlined into them."""
    declare_helper(function, inline=True)
    return function


def subroutine(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a long function that kernels call in several places. It is compiled once in each."""
    declare_helper(function, inline=False)
    return function


def _numba_type(hint: type) -> object:
    """A kernel's annotations are its signature. spec/arrays.py shows how an array is named."""
    if hint in _SCALARS:
        return _SCALARS[hint]
    _, dtype, axes = get_args(hint)
    number = numba.from_dtype(np.dtype(dtype))
    return numba.types.Array(number, axes, "C") if axes else number


@contextmanager
def _compiling() -> Iterator[None]:
    """Set `NUMBA_DISABLE_JIT` aside. It is for the user's code: kernels cannot run as Python."""
    with global_compiler_lock:
        disabled, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, False
        collecting = gc.isenabled()
        gc.disable()  # it would walk the compiler's many objects again and again
        try:
            yield
        finally:
            numba.config.DISABLE_JIT = disabled
            if collecting:
                gc.enable()


class Kernel(Generic[P, R]):
    """A compiled function that Python calls, as `name.run(...)`. It releases the GIL."""

    def __init__(self, function: Callable[P, R]) -> None:
        self._function = function
        self._source = Path(inspect.getfile(function))
        # Numba's cache sees only the kernel's own file, so the name carries the other sources.
        # They are read now, because an upgrade may replace them before the first call.
        self._version = fingerprint(self._source.parent)

    @cached_property
    def run(self) -> Callable[P, R]:
        with _compiling():
            return self._compile()

    def _compile(self) -> Callable[P, R]:
        function = self._function
        function.__qualname__ = f"{function.__name__}_{self._version}-{processor()}"
        hints = [each.annotation for each in inspect.signature(function).parameters.values()]
        signature = tuple(map(_numba_type, hints))
        options = {"pipeline_class": Pipeline, **_OPTIONS}
        dispatcher = numba.njit(**options)(function)
        with suppress(RuntimeError, OSError):  # no cache folder can be written
            dispatcher = numba.njit(cache=True, **options)(function)
            name = f"{self._source.stem}.{function.__name__}"
            with checked_files(Path(dispatcher.stats.cache_path), name, self._version):
                dispatcher.compile(signature)
        if not dispatcher.signatures:
            dispatcher = numba.njit(signature, **options)(function)
        dispatcher.disable_compile()
        return cast(Callable[P, R], dispatcher)

    @cached_property
    def run_unchecked(self) -> Callable[P, R]:
        """`run`, without the look at each array's type that takes half of a short call's time.

        A wrong array corrupts memory, so this is only for arrays that this package made.
        """
        dispatcher: Any = self.run
        return cast(Callable[P, R], dispatcher.get_overload(dispatcher.signatures[0]))
