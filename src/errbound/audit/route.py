"""What the routes are made of: a trial, the hardest distribution, and shared populations."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from errbound.arrays import Bools, Floats, Ints
from errbound.guarantee.certificate import Certificate
from errbound.simulate import FiniteTable
from errbound.simulate.claims import Claims

Generator = np.random.Generator

UNITS = 100
_BARELY = 1e-9


class Route(NamedTuple):
    """One way to a certificate, with an experiment in which its truth is known.

    `trial` takes a generator and delta. A route that is not `valid` is there to be caught.
    """

    about: str
    trial: Callable[[Generator, float], Claims]
    valid: bool = True


@dataclass(frozen=True, eq=False)
class Edge:
    """A trial on the distribution that is hardest on a bound.

    Each unit is good or bad. Ask what would be claimed if only `lucky` units were bad, and set the
    chance of a bad one so that this claim is barely false. A claim is then false whenever a sample
    is as lucky, so the failure rate is the level that the bound really spent. The distribution is
    fixed before any sample is drawn, so a valid bound must still keep to delta.

    `issue` takes which units are bad, and delta, and must ignore their order.
    """

    issue: Callable[[Bools, float], Certificate]
    good: float = 0.0  # the quantity, if every unit is good
    bad: float = 1.0
    models: int = 1  # that are equally good and err independently; the luckiest is certified
    lucky: int = 2
    units: int = UNITS
    root: bool = False  # the quantity is the root of the mean of `good` and `bad`

    def __call__(self, rng: Generator, delta: float) -> tuple[Certificate, float]:
        truth, at_most = _population(self, delta)
        least = -math.expm1(math.log1p(-rng.random()) / self.models)  # of so many uniform draws
        return _issued(self, int(at_most.searchsorted(least)), delta), truth


@lru_cache(2**10)
def _population(edge: Edge, delta: float) -> tuple[float, Floats]:
    """Return the truth, and the chance that a sample has at most 0, 1, ... bad units."""
    power = 2 if edge.root else 1
    width = edge.bad - edge.good
    claimed = _issued(edge, edge.lucky, delta).worst ** power
    rate = min(max((claimed - edge.good) / width + _BARELY, 0.0), 1.0)
    truth = (edge.good + rate * width) ** (1 / power)
    return truth, special.bdtr(np.arange(edge.units), edge.units, rate)


@lru_cache(2**12)
def _issued(edge: Edge, count: int, delta: float) -> Certificate:
    return edge.issue(np.arange(edge.units) < count, delta)


def forget() -> None:
    """Drop the certificates that were kept, which a fault planted later would not reach."""
    _population.cache_clear()
    _issued.cache_clear()


# The populations that several routes draw from.


_GRID = np.array(list(itertools.product(np.linspace(-1, 1, 8), repeat=2)))
_HEIGHT = _GRID[:, 1] - 0.6 * _GRID[:, 0] ** 2 + 0.3 * _GRID[:, 0] + 0.2


def _two_classes(chance: np.typing.ArrayLike) -> FiniteTable:
    return FiniteTable(np.c_[1 - np.asarray(chance), chance], _GRID)


# Much noise makes folds' models about equally good, which is when picking among them flatters most.
NOISY = _two_classes(1 / (1 + np.exp(-2 * _HEIGHT)))
# The bounds on training rows are loose, so only a clean problem keeps them below 1.
CLEAN = _two_classes(np.where(_HEIGHT > 0, 0.97, 0.03))
# The columns are useless, so a model errs on the rows of the smaller class.
ONE_IN_FIVE = _two_classes(np.full(len(_GRID), 0.2))
# The last class is so rare that training rows often lack it.
RARE_CLASS = FiniteTable(np.exp(2 * _GRID @ [[1, -1, 0, 0], [0, 0, 1, 0]]) * [1, 1, 1, 0.06], _GRID)

PATIENT_ERROR = 0.2


def patients(rng: Generator, count: int = 50) -> tuple[Bools, Ints]:
    """Return which of each patient's 20 rows are wrong. Some patients are much harder."""
    wrong = rng.random((count, 20)) < rng.beta(0.3, 1.2, (count, 1))
    return wrong.ravel(), np.repeat(np.arange(count), 20)


def any_rate(rng: Generator) -> float:
    """Draw a true rate. At a single one, an exact bound's steps could hide a fault."""
    return rng.uniform(0.05, 0.5)
