"""Our own translation of indexing, held to NumPy's."""

from typing import Annotated

import numba
import numpy as np
import pytest

from clans_env.engine.jit import pipeline
from clans_env.engine.jit.compiler import Kernel, compiled, subroutine
from clans_env.spec.arrays import Ints

RECORD = np.dtype([("before", "u1"), ("grid", "i1", (3, 4)), ("after", "u1")])
Cube = Annotated[np.ndarray, np.int64, 3]
Records = Annotated[np.ndarray, RECORD, 1]


@subroutine
def total(row):
    found = 0
    for each in row:
        found += each
    return found


@compiled
def index(cube: Cube, records: Records, i: int, j: int, found: Ints):
    grid = records[-1].grid
    cube[i, j, -1] += cube[j][np.uint8(1), i]
    grid[i, j] = cube[i, j][0] - grid[j, i]
    found[0], found[1], found[2] = cube[i].size, len(cube[i, j]), cube[j].strides[0]
    found[3], found[4], found[5] = total(cube[j, i]), total(grid[i][1:]), grid.size


def test_indexing_gives_what_numpy_gives(monkeypatch, tmp_path):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    @Kernel
    def kernel(cube: Cube, records: Records, i: int, j: int, found: Ints):
        index(cube, records, i, j, found)

    def run(function, i, j):
        cube, found = np.arange(60).reshape(3, 4, 5), np.zeros(6, np.int64)
        records = np.arange(2 * RECORD.itemsize, dtype=np.uint8).view(RECORD)
        function(cube, records.view(np.recarray) if function is index else records, i, j, found)
        return cube.tolist(), records.tobytes(), found.tolist()

    for i, j in np.ndindex(6, 6):
        assert run(kernel.run, i - 3, j - 3) == run(index, i - 3, j - 3)
    if numba.config.BOUNDSCHECK:
        with pytest.raises(IndexError):
            run(kernel.run, 3, 0)


def test_a_long_compile_says_once_that_it_happens_once(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(pipeline, "_NOTICE_AT", next(pipeline._functions_compiled) + 2)
    said = []
    for number in range(3):

        def constant(given: int, number: int = number):
            return given + number

        constant.__name__ += str(number)
        assert Kernel(constant).run(1, number) == 1 + number
        said.append(capsys.readouterr())
    assert ["happens once" in each.err for each in said] == [False, True, False]
    assert not any(each.out for each in said)
