"""A kernel's leading eigenvectors: the directions in which a smooth model needs few weights."""

import numpy as np

from errbound.arrays import Floats

_RANK = 120
_NEGLIGIBLE = 1e-9  # of the largest eigenvalue


def leading_directions(gram: Floats) -> Floats:
    """Return coefficients (rows, rank) of the functions that a kernel model combines.

    It takes a step of subspace iteration from evenly spaced rows. Labels play no part, so a
    decoder finds the same directions, and they cost no bits. A function's size goes as the
    fourth root of its eigenvalue: equal sizes would suit one grid best, and the square root
    one prior.
    """
    n = len(gram)
    if not gram.any():
        return np.zeros((n, 0))
    span = np.linalg.qr(gram[:, np.linspace(0, n - 1, min(n, _RANK)).astype(np.intp)])[0]
    span = np.linalg.qr(gram @ span)[0]
    values, vectors = np.linalg.eigh(span.T @ (gram @ span))
    kept = np.flatnonzero(values > max(_NEGLIGIBLE * values[-1], 1e-100))[::-1]
    directions = span @ vectors[:, kept]
    signs = np.sign(np.sqrt(np.arange(1, n + 1)) @ directions)
    # The first function is nearly constant, and its eigenvalue says little about the rest.
    sizes = np.minimum(values[kept] / values[kept[:2]].min(initial=np.inf), 1) ** 0.25
    return np.asarray(directions * signs * sizes * np.sqrt(n) / values[kept])
