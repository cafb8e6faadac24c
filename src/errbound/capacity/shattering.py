"""What a class can do on given points, worked out exactly.

`points` is an (n, d) table, or n numbers on a line. Integers, fractions and decimals are
exact, and a double is taken at its binary value: 0.1, 0.2 and 0.3 are not evenly spaced.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from errbound.arrays import Ints
from errbound.bounds.checks import whole
from errbound.capacity.classes import HypothesisClass
from errbound.capacity.points import Points, exact_points
from errbound.errors import InputError

_MOST = 1_000_000


@dataclass(frozen=True)
class Shattering:
    """True if the points are shattered.

    Attributes
    ----------
    failing
        A labelling that no member gives, or None if there is none.

    Examples
    --------
    >>> from errbound.capacity import Thresholds, shatters
    >>> result = shatters(Thresholds(), [[1], [2]])
    >>> bool(result), result.failing
    (False, (1, 0))
    """

    failing: tuple[int, ...] | None

    def __bool__(self) -> bool:
        return self.failing is None


def labellings(hypotheses: HypothesisClass, points: ArrayLike, *, most: int = _MOST) -> Ints:
    """Return every labelling that the class produces, as sorted rows of 0 and 1.

    Over `most` of them are refused.

    Parameters
    ----------
    hypotheses
        A class of classifiers, such as `HalfSpaces()`.
    points
        Of shape (n, d).
    most
        The most labellings that may be listed.

    Returns
    -------
    ndarray
        Of shape (labellings, n).

    Examples
    --------
    >>> from errbound.capacity import Thresholds, labellings
    >>> labellings(Thresholds(), [[1], [2]]).tolist()
    [[0, 0], [0, 1], [1, 1]]
    """
    rows, most = _checked(hypotheses, points, most)
    n = len(rows)
    texts = sorted(f"{labels:0{n}b}"[::-1] for labels in hypotheses.produced(rows, most))
    return (np.frombuffer("".join(texts).encode(), dtype=np.int8) - ord("0")).reshape(-1, n)


def count_labellings(hypotheses: HypothesisClass, points: ArrayLike, *, most: int = _MOST) -> int:
    """Count the labellings that the class produces, listing at most `most` of them to do so.

    Parameters
    ----------
    hypotheses
        A class of classifiers, such as `HalfSpaces()`.
    points
        Of shape (n, d).
    most
        The most labellings that may be listed.

    Returns
    -------
    int
        The number of labellings.

    Examples
    --------
    >>> from errbound.capacity import HalfSpaces, count_labellings
    >>> count_labellings(HalfSpaces(), [[0, 0], [0, 1], [1, 0], [1, 1]])
    14
    """
    rows, most = _checked(hypotheses, points, most)
    return hypotheses.count(rows, most)


def shatters(hypotheses: HypothesisClass, points: ArrayLike, *, most: int = _MOST) -> Shattering:
    """Tell whether the class labels the points in every way, and if not, show a way it cannot.

    Parameters
    ----------
    hypotheses
        A class of classifiers, such as `HalfSpaces()`.
    points
        Of shape (n, d).
    most
        The most labellings that may be listed.

    Returns
    -------
    Shattering
        It is true if every labelling occurs. Otherwise its `failing` is one that does not.

    Examples
    --------
    >>> from errbound.capacity import HalfSpaces, shatters
    >>> shatters(HalfSpaces(), [[0, 0], [0, 1], [1, 0], [1, 1]])
    Shattering(failing=(1, 0, 0, 1))
    """
    rows, most = _checked(hypotheses, points, most)
    missing = hypotheses.missing(rows, most)
    if missing is None:
        return Shattering(None)
    return Shattering(tuple(missing >> i & 1 for i in range(len(rows))))


def _checked(hypotheses: object, points: ArrayLike, most: int) -> tuple[Points, int]:
    if not isinstance(hypotheses, HypothesisClass):
        raise InputError(
            "give a class first and then the points, as in HalfSpaces(), Polynomials(2), "
            "HalfSpaces(feature_map) or FiniteClass(rules)"
        )
    return exact_points(points), whole("most", most, low=1)
