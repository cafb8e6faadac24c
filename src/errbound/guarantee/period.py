"""The split in time: the earlier units train, and those of the last period certify.

Times are taken from the earliest on, with all their ties, until three quarters of the units have
begun. The rest are the last period. If none is left, it is the latest time alone. A group begins
with its first row, and the later rows of a group that trains are left out.

The model is a function of the rows up to the cut, and of the seed. So their order is keyed by them
alone, unlike in `split`. What is assumed is that, given those rows, the last period's units are
independent draws from one population. Every bound on a fold then holds for that population.

That is so if whole units, each with its time, are independent draws, however the rows change with
the time. The cut is found from below, so given the earlier units the others are draws from the
population after it. And the units of the latest time alone are, given all times, draws from the
population at that time. A cut that was moved to suit the later units would lose this.

A group that began in the last period may go on after the sample ends. What is drawn is its rows up
to the sample's last time, so the claim is for those, and its later rows may be harder.

It is not so if a schedule fixes the times and the rows change within the period, for then their
means differ. Nothing is claimed for that, nor for any later time.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec import UNSET, UnsetType

from errbound.arrays import Floats, Ints
from errbound.errors import InputError
from errbound.guarantee.split import Fold, Part, Shuffle
from errbound.guarantee.tally import Positive
from errbound.wording import counted, quoted

_LEAST_TRAINING = 5
_DAY = 86_400


class Period(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The last period: when its first and its last unit began, and how many there are."""

    column: str
    dated: bool  # whether the times are seconds since 1970 in UTC, or plain numbers
    first: float
    last: float
    units: Positive
    end: float | UnsetType = UNSET  # with groups, the last time of any row

    def span(self, first: float, last: float) -> str:
        ends = (_date(t) if self.dated else f"{t:.15g}" for t in (first, last))
        return " to ".join(dict.fromkeys(ends))

    def scope(self, unit: str) -> str:
        which = "of" if unit == "row" else "that began in"
        when = f"{quoted(self.column)} {self.span(self.first, self.last)}"
        scope = f"for {unit}s like those {which} the last period ({when})"
        if self.end is UNSET:
            return scope
        return f"{scope} on their rows up to the last time ({self.span(self.end, self.end)})"

    def assumptions(self, unit: str) -> list[str]:
        assumptions = [
            f"Given the earlier rows, the last period's {unit}s are independent draws from "
            "one population. Neighbours in a series are often not independent, and a change within "
            f"the period is covered only if each {unit}'s time is part of its draw.",
            "The claim is for that period's population. It says nothing of later "
            f"{unit}s, unless they come from the same.",
        ]
        if unit == "group":
            assumptions.append(
                "A group's rows count only up to the last time in the data. Its later rows are not "
                "covered, and may be harder."
            )
        return assumptions


class Cut(NamedTuple):
    """Rows by their places. Any others are later rows of groups that began earlier."""

    earlier: Ints
    latest: Ints
    began: Floats  # for each of the latest rows, the time of its unit

    def fold(self, shuffle: Callable[[Ints], Shuffle]) -> Fold:
        """Return the one fold. `shuffle` gives the shuffle of some rows, as a sample apart."""

        def shuffled(rows: Ints) -> Part:
            part = shuffle(rows).whole()
            return Part(rows[part.rows], part.starts)

        return Fold(training=shuffled(self.earlier), certifying=shuffled(self.latest))


def cut_in_time(times: Floats, unit_of_row: Ints, unit: str) -> Cut:
    """Divide the rows into the earlier ones and those of the last period."""
    began = np.full(int(unit_of_row.max()) + 1, np.inf)
    np.minimum.at(began, unit_of_row, times)
    ordered = np.sort(began)
    before = ordered[ordered < ordered[-1]]
    if len(before) < _LEAST_TRAINING:
        cure = "give finer times" if unit == "row" else "give finer times, or drop the groups"
        raise InputError(
            f"only {counted(len(before), unit)} of {len(began):,} began before the latest time, "
            f"too few to train on, and equal times are never split; {cure}"
        )
    end = min(ordered[len(began) - len(began) // 4 - 1], before[-1])
    latest = np.flatnonzero(began[unit_of_row] > end)
    return Cut(np.flatnonzero(times <= end), latest, began[unit_of_row[latest]])


def _date(seconds: float) -> str:
    try:
        moment = datetime(1970, 1, 1) + timedelta(seconds=seconds)
    except (OverflowError, ValueError):
        return f"{seconds:.15g}"
    return moment.isoformat(" ", "seconds") if seconds % _DAY else moment.date().isoformat()
