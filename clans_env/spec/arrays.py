"""Names for arrays, each with its type of number and its count of axes.

Kernels are compiled from these. What they are given must be C-contiguous, aligned and writable.
"""

from typing import Annotated, TypeAlias

import numpy as np
from numpy.typing import NDArray

Bytes: TypeAlias = Annotated[NDArray[np.int8], np.int8, 1]
ByteRows: TypeAlias = Annotated[NDArray[np.int8], np.int8, 2]
Flags: TypeAlias = Annotated[NDArray[np.bool_], np.bool_, 1]
Ints: TypeAlias = Annotated[NDArray[np.int64], np.int64, 1]
IntRows: TypeAlias = Annotated[NDArray[np.int64], np.int64, 2]
Floats: TypeAlias = Annotated[NDArray[np.float64], np.float64, 1]
FloatRows: TypeAlias = Annotated[NDArray[np.float32], np.float32, 2]
Seeds: TypeAlias = Annotated[NDArray[np.uint64], np.uint64, 1]
Seed: TypeAlias = Annotated[np.uint64, np.uint64, 0]

# These leave the type of number open, so no kernel takes one.
Reals: TypeAlias = NDArray[np.floating]
Numbers: TypeAlias = NDArray[np.number]
Records: TypeAlias = NDArray[np.void]
