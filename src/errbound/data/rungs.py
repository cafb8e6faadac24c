"""The record of one setting that a search tried."""

import time
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Rung:
    """One setting of one family, tried on one fold's training rows."""

    fold: int
    family: str
    name: str
    score: float | None  # the criterion's total; by default, out-of-sample bits per label
    rows: int  # that it was scored on
    seconds: float  # wall time since the family's previous rung, so shared work falls on the first
    weight: float = 0.0  # its share of the fold's model
    failure: str | None = None  # why it has no score
    fit: float | None = None  # the two terms of the score, under a classical criterion
    penalty: float | None = None


def comparable(rungs: Sequence[Rung]) -> list[Rung]:
    """Return the rungs that were scored on the rows that the members were, and no screening."""
    members = [rung for rung in rungs if rung.weight]
    rows = max((rung.rows for rung in members or rungs), default=0)
    return [rung for rung in rungs if rung.weight or rung.rows == rows]


class Stopwatch:
    """Times the rungs of a search: each `lap` is the seconds since the one before."""

    def __init__(self) -> None:
        self._last = time.perf_counter()

    def lap(self) -> float:
        start = self._last
        self._last = time.perf_counter()
        return self._last - start
