"""The one split: which units train, and which certify.

The units are shuffled and cut at sizes that depend on their number alone. Folds are not
stratified, and groups are not balanced by size: a fold must stay an independent sample.

A seed alone would take fixed positions. Files that are ordered alike, by label say, would all
meet the same luck, and so would groups that are numbered as they first appear, since large ones
appear early. So the shuffle has a key, which `keys` makes from the seed and all the units.

That key ignores the units' order. Given which units were drawn, every order of independent draws
is equally likely, and a permutation that is fixed by those units leaves that so. The shuffled
units are therefore still independent draws, and a bound on a fold holds for every seed.

For units in any other order it holds on average over seeds, as it would without the key. With
it, samples that differ get unrelated shuffles, so one seed's luck does not repeat.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from errbound.arrays import Array, Ints
from errbound.errors import InputError

# Certificates name their plan: the rules for keys and sizes, and the grids that are paid for.
# A new rule gets a new number, and the old one stays.
PLAN = 2
LEAST_UNITS = 10
LEAST_NATS = 10  # under this, a fixed seed gave 10 to 16% false bounds on sorted tables
USUAL_FOLDS = 3
MOST_FOLDS = 100
_ONE_FOLD_FROM = 10_000
IN_ORDER = "They stand as drawn, or shuffled; or, if sorted, the seed was picked at random."


class Part(NamedTuple):
    """Rows in whole units: unit u is rows[starts[u] : starts[u + 1]]."""

    rows: Ints
    starts: Ints


class Fold(NamedTuple):
    training: Part
    certifying: Part


class Shuffle(NamedTuple):
    """A sample's units, numbered from 0 with no gaps, and the keys that permute them in turn."""

    unit_of_row: Ints
    keys: Sequence[int]

    @property
    def units(self) -> int:
        return int(self.unit_of_row.max()) + 1

    def folds(self, count: int | None = None) -> list[Fold]:
        return self.split(fold_sizes(self.units, count))

    def pilot(self, centred: bool) -> Fold:
        """Return the pilot slice as `training`, and the counted units as `certifying`."""
        return self.split([self.units - pilot_size(self.units, centred)])[0]

    def whole(self) -> Part:
        return self.split([self.units])[0].certifying

    def split(self, certifying: Sequence[int]) -> list[Fold]:
        """Cut off disjoint folds of so many units. Each is trained on all the others."""
        sizes = np.bincount(self.unit_of_row)
        place = np.arange(len(sizes))
        for key in self.keys:
            place = permutation(len(sizes), key)[place]
        size_at = sizes[np.argsort(place)]
        rows = np.argsort(place[self.unit_of_row], kind="stable")
        starts = _starts(size_at)
        folds = []
        low = 0
        for size in certifying:
            units = slice(low, low + size)
            inside = slice(starts[low], starts[low + size])
            training = Part(np.delete(rows, inside), _starts(np.delete(size_at, units)))
            folds.append(Fold(training, Part(rows[inside], _starts(size_at[units]))))
            low += size
        return folds


def permutation(units: int, key: int) -> Ints:
    # NumPy promises that a bit generator's stream never changes, but not `permutation`'s.
    return np.argsort(np.random.PCG64(key).random_raw(units), kind="stable")


def nats_of_keys(counts: Array) -> float:
    """Return H, where about e^H keys are likely for samples whose kinds of unit have these counts.

    A key is fixed by the counts. They are multinomial, and H is their normal approximation's
    entropy.
    """
    return float(np.log(2 * math.pi * counts).sum() - math.log(2 * math.pi * counts.sum())) / 2


def fold_sizes(units: int, count: int | None = None) -> list[int]:
    """Return the units in each fold. One fold is a quarter, and several share all the units.

    Unless the user gave their `count`, there are three, or on a large table one.
    """
    most = min(units, MOST_FOLDS)
    if count is None:
        count = 1 if units >= _ONE_FOLD_FROM else USUAL_FOLDS
    elif count not in range(1, most + 1):
        raise InputError(f"the number of folds must be from 1 to {most} here, not {count}")
    if count == 1:
        return [units // 4]
    return [(units + extra) // count for extra in reversed(range(count))]


def pilot_size(units: int, centred: bool) -> int:
    """Return about a tenth of the units, or half if a prior is `centred` on their model."""
    return units // 2 if centred else min(max(units // 10, min(units // 3, 30)), 4000)


def require_known(plan: int) -> None:
    if not 1 <= plan <= PLAN:
        raise InputError(f"this errbound does not know plan {plan}; upgrade errbound")


def _starts(sizes: Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(sizes)])
