"""Cholesky factors and their inverses, computed while other threads run.

SciPy's Python wrappers of these LAPACK routines hold the interpreter's lock, and NumPy's has no
single precision. So they are called through SciPy's Cython interface, for which ctypes lets go.
benchmarks/low_level.py times them beside SciPy's wrappers, on one thread and on two.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from errbound.arrays import Floats

_PREFIXES = {np.float32: "s", np.float64: "d"}


def factor(matrix: Floats) -> Floats:
    """Return the factor in the lower triangle. A matrix in Fortran order is overwritten."""
    return _in_place("potrf", (b"L",), matrix)


def invert(lower: Floats) -> Floats:
    """Invert the lower triangle, and leave the rest. A matrix in Fortran order is overwritten."""
    return _in_place("trtri", (b"L", b"N"), lower)


def _in_place(name: str, flags: tuple[bytes, ...], matrix: Floats) -> Floats:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"a square matrix is needed, not one of shape {matrix.shape}")
    matrix = np.require(matrix, requirements=["F", "W", "A"])
    routine = _routine(_PREFIXES[matrix.dtype.type] + name, len(flags) + 4)
    size, stride, failure = (ctypes.c_int(n) for n in (len(matrix), max(len(matrix), 1), 0))
    point = ctypes.byref
    routine(*flags, point(size), matrix.ctypes.data, point(stride), point(failure))
    if failure.value:
        raise np.linalg.LinAlgError("the kernel is not positive definite")
    return matrix


@cache
def _routine(name: str, pointers: int) -> Any:
    address = get_cython_function_address("scipy.linalg.cython_lapack", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * pointers)(address)
