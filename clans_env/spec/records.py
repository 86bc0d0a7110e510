"""Records for compiled code, each declared once: as a class, from which its dtype follows.

The class is never instantiated. It tells mypy the fields that compiled code reads as attributes.
Python sees the same record as an `np.void`, and reads its fields by their names.
"""

from typing import Annotated, TypeAlias, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray

# A field of one number, named as in NumPy: its kind, then its bytes.
U1: TypeAlias = Annotated[int, "u1"]
U2: TypeAlias = Annotated[int, "u2"]
U8: TypeAlias = Annotated[np.uint64, "u8"]
I1: TypeAlias = Annotated[int, "i1"]
F4: TypeAlias = Annotated[float, "f4"]
# A field of several, which takes its shape too, as in `Annotated[U1s, (MAX_CLANS, ROWS)]`.
U1s: TypeAlias = Annotated[NDArray[np.uint8], "u1"]
I1s: TypeAlias = Annotated[NDArray[np.int8], "i1"]
I8s: TypeAlias = Annotated[NDArray[np.int64], "i8"]
F4s: TypeAlias = Annotated[NDArray[np.float32], "f4"]
F8s: TypeAlias = Annotated[NDArray[np.float64], "f8"]


def dtype_of(record: type, align: bool = False) -> np.dtype[np.void]:
    hints = get_type_hints(record, include_extras=True)
    return np.dtype([(name, *get_args(hint)[1:]) for name, hint in hints.items()], align=align)


def offset_of(dtype: np.dtype[np.void], name: str) -> int:
    assert dtype.fields is not None
    return dtype.fields[name][1]
