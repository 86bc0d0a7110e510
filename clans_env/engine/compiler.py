"""How functions become machine code: on first use, with one signature each, and cached safely."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, Generic, ParamSpec, TypeAlias, TypeVar, cast, get_args

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

P = ParamSpec("P")
R = TypeVar("R")

# A kernel's annotations are its signature. Every array is C-contiguous, aligned and writable.
Bytes: TypeAlias = Annotated[NDArray[np.int8], numba.int8[::1]]
ByteRows: TypeAlias = Annotated[NDArray[np.int8], numba.int8[:, ::1]]
Flags: TypeAlias = Annotated[NDArray[np.bool_], numba.boolean[::1]]
Ints: TypeAlias = Annotated[NDArray[np.int64], numba.int64[::1]]
Floats: TypeAlias = Annotated[NDArray[np.float64], numba.float64[::1]]
FloatRows: TypeAlias = Annotated[NDArray[np.float32], numba.float32[:, ::1]]
Seeds: TypeAlias = Annotated[NDArray[np.uint64], numba.uint64[::1]]
Seed: TypeAlias = Annotated[Any, numba.uint64]
_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}

# Compiled code never allocates, so it can do without counting references to arrays.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}


def compiled(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a function that kernels call. It is inlined into them."""
    return cast(Callable[P, R], register_jitable(forceinline=True, **_OPTIONS)(function))


class Kernel(Generic[P, R]):
    """A compiled function that Python calls, as `name.run(...)`. It releases the GIL."""

    def __init__(self, function: Callable[P, R]) -> None:
        self._function = function

    @cached_property
    def run(self) -> Callable[P, R]:
        function = self._function
        hints = [each.annotation for each in inspect.signature(function).parameters.values()]
        signature = tuple(_SCALARS.get(hint) or get_args(hint)[1] for hint in hints)
        # Numba's cache sees only the kernel's own file, so the name carries the other sources.
        folder = Path(inspect.getfile(function)).parent
        function.__qualname__ = f"{function.__name__}_{_fingerprint(folder)}"
        options = {"nogil": True, "no_cfunc_wrapper": True, **_OPTIONS}
        try:
            dispatcher = numba.njit(signature, cache=True, **options)(function)
        except (RuntimeError, OSError):  # no cache folder can be written
            dispatcher = numba.njit(signature, **options)(function)
        return cast(Callable[P, R], dispatcher)


@cache
def _fingerprint(folder: Path) -> str:
    """Hash all that a kernel may call: the engine, and the modules beside it."""
    digest = hashlib.sha256()
    for path in sorted({*Path(__file__).parent.glob("*.py"), *folder.glob("*.py")}):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
