"""The scores of an Inspect run, and the rows that stand for each of them.

Under the mean, a sample's epochs are rows of one group. Under any other reducer a sample is one
row. A scorer's column has its own name, and with several reducers NAME/REDUCER but for the mean.
"""

import math
import re
import statistics
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

from errbound.errors import InputError
from errbound.io.tables.cells import Cells, Reading
from errbound.io.tables.dataset import Dataset, Log, LoggedMetric
from errbound.io.tables.objects import Record, as_name, as_text, to_cells
from errbound.wording import counted, quoted

GRADES = {"C": "1", "P": "0.5", "I": "0", "N": "0"}  # in capitals only
ANSWERS = {"yes": "1", "no": "0"}  # in any case, as are true and false

_RESERVED = ("id", "epoch", "fingerprint")
_LONGEST = 100  # list whose entries become columns


def is_unscored(value: Any) -> bool:
    return value is None or value != value


def to_number(value: Any) -> float | None:
    """Return None for what Inspect has no number for, and counts as 0 with a warning."""
    if isinstance(value, str):
        value = GRADES.get(value, value).lower()
        value = (ANSWERS | {"true": "1", "false": "0"}).get(value, value)
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


class Reducer(NamedTuple):
    """`reduce` takes a sample's scores in the order of their epochs, none of them missing."""

    reduce: Callable[[Sequence[Any]], Any]
    selects: bool = False  # so that it leaves a single epoch as it is
    k: int | None = None  # if it counts passes, at a threshold that the log does not state
    estimates: bool = False  # the same quantity from any number of epochs


def _numbers(scores: Sequence[Any]) -> list[float]:
    return [to_number(score) or 0.0 for score in scores]


def _majority(scores: Sequence[Any]) -> Any:
    score, votes = Counter(scores).most_common(1)[0]
    return score if 2 * votes > len(scores) else None


_SELECTORS: dict[str, Callable[[Sequence[Any]], Any]] = {
    "median": lambda scores: statistics.median(_numbers(scores)),
    "max": lambda scores: max(_numbers(scores)),
    "min": lambda scores: min(_numbers(scores)),
    "mode": statistics.mode,  # of the scores as written, so I and N do not vote together
    "majority": _majority,
}
KNOWN = ("mean", *_SELECTORS, "at_least_K", "pass_at_K", "pass_k_K")


def find_reducer(name: str) -> Reducer | None:
    """Look up any reducer but the mean, which is what a group of rows gives."""
    if name in _SELECTORS:
        return Reducer(_SELECTORS[name], selects=True)
    match = re.fullmatch(r"(at_least|pass_at|pass_k)_([0-9]{1,6})", name)
    if not match:
        return None
    kind = match[1]
    k = int(match[2])

    def reduce(scores: Sequence[Any]) -> float | None:
        runs = len(scores)
        passes = sum(number >= 1 for number in _numbers(scores))
        if kind == "at_least":
            return float(passes >= k)
        if runs < k:
            return None
        if kind == "pass_k":
            return math.comb(passes, k) / math.comb(runs, k)
        return float(1 - Fraction(math.comb(runs - passes, k), math.comb(runs, k)))

    return Reducer(reduce, k=k, estimates=kind != "at_least")


class SampleEpoch(NamedTuple):
    """One epoch of one sample."""

    id: str
    epoch: int
    fields: Record
    scores: dict[str, Any]
    failed: bool
    invalid: bool
    edited: bool


def score_columns(values: Mapping[str, Any]) -> dict[str, Any]:
    """Add a column NAME.KEY for each entry of a dictionary, and NAME.0 and so on of a list."""
    values = {f"scores.{name}" if name in _RESERVED else name: v for name, v in values.items()}
    columns = dict(values)
    for name, value in values.items():
        if isinstance(value, dict):
            columns |= {f"{name}.{key}": part for key, part in value.items()}
        elif isinstance(value, list) and len(value) <= _LONGEST:
            columns |= {f"{name}.{place}": part for place, part in enumerate(value)}
    return {as_name(name): value for name, value in columns.items()}


def _cell(value: Any) -> str | None:
    text = None if isinstance(value, dict | list) else as_text(value)
    if text is None:
        return None
    return GRADES.get(text) or ANSWERS.get(text.lower(), text)


@dataclass
class InspectScores:
    """The samples of one run, from which its table and each score's description are made."""

    reading: Reading
    samples: list[SampleEpoch]  # with each one's epochs together
    reducers: list[str]
    reduced: Mapping[tuple[str, str, str], Any]  # by Inspect, for each column, reducer and sample
    stated: Mapping[tuple[str, str], float]  # the log's own means, by column and reducer

    @cached_property
    def _epochs(self) -> list[list[SampleEpoch]]:
        runs = groupby(self.samples, lambda sample: sample.id)
        return [sorted(epochs, key=lambda sample: sample.epoch) for _, epochs in runs]

    @cached_property
    def _shapes(self) -> dict[str, set[type]]:
        """The types of each score's values, gaps aside."""
        shapes: dict[str, set[type]] = {}
        for sample in self.samples:
            for name, value in sample.scores.items():
                types = shapes.setdefault(name, set())
                if not is_unscored(value):
                    types.add(type(value))
        return shapes

    @cached_property
    def _columns(self) -> dict[str, tuple[str, str]]:
        """Each column's score and reducer."""
        bare = self.reducers[0] if len(self.reducers) == 1 else "mean"
        return {
            score if reducer == bare else f"{score}/{reducer}": (score, reducer)
            for score, shapes in self._shapes.items()
            if not shapes or shapes - {dict, list}
            for reducer in self.reducers
        }

    def table(self, model: str | None, repeated: bool) -> Dataset:
        if not self._shapes:
            raise InputError(f"{self.reading.path} has no scores; run `inspect score` on it")
        lists = [name for name, shapes in self._shapes.items() if shapes == {list}]
        inside = tuple(f"{name}." for name in lists)
        # The first reducer gives the log's headline, so a later mean is never taken unasked.
        offered = ["mean"] if self.reducers[0] == "mean" else self.reducers
        metrics = tuple(
            name
            for name, (score, reducer) in self._columns.items()
            if reducer in offered and not score.startswith(inside)
        )
        graded = {n for s in self.samples for n, v in s.scores.items() if v in ("C", "I")}
        log = Log(
            item="id",
            fingerprint="fingerprint",
            metrics=metrics,
            model=model,
            epoch="epoch" if repeated or len(self._epochs) < len(self.samples) else None,
            marks=tuple(name for name, (score, _) in self._columns.items() if score in graded),
            others=tuple(name for name in self._columns if name not in metrics),
            unusable=tuple(lists),
            describe=self._describe,
            reducers=tuple(name for name in self.reducers if name != "mean"),
        )
        records = [
            {**sample.fields, "id": as_text(sample.id), "epoch": str(sample.epoch)}
            | self._score_cells(sample)
            for sample in self.samples
        ]
        return Dataset.of(self._cells(records), log)

    def _score_cells(self, sample: SampleEpoch) -> Record:
        return {name: _cell(sample.scores.get(score)) for name, (score, _) in self._columns.items()}

    def _cells(self, records: Sequence[Record]) -> Cells:
        return to_cells(self.reading, records, range(1, len(records) + 1))

    def _describe(self, name: str, by_epoch: bool) -> LoggedMetric:
        if name not in self._columns:
            return LoggedMetric()
        score, rule = self._columns[name]
        most = max(map(len, self._epochs))
        failed = sum(s.failed and _cell(s.scores.get(score)) is not None for s in self.samples)
        notices = []
        if failed:
            notices.append(f"The scores include {counted(failed, 'run')} that ended in an error.")
        if by_epoch or rule == "mean":
            if by_epoch:
                about = f", epoch by epoch and not by the log's reducer {quoted(rule)}"
            else:
                about = f", as the mean of each sample's {most} epochs" if most > 1 else ""
                means = [self._mean(score, epochs) for epochs in self._epochs]
                notices += self._against(score, rule, means)
            faults, gaps = self._trouble(score, [[sample] for sample in self.samples])
            return LoggedMetric(about, "mean", None, faults, gaps, tuple(notices))
        reducer = find_reducer(rule)
        if reducer is None:
            raise InputError(
                f"{self.reading.path} reduces its epochs by {quoted(rule)}, whose rule the log "
                f"does not give as one number; score it again with one of {', '.join(KNOWN)}"
            )
        faults, gaps = self._trouble(score, self._epochs)
        values = []
        for line, epochs in enumerate(self._epochs, 1):
            value = None
            if line not in faults and line not in gaps:
                value = self._reduce(score, rule, reducer, epochs)
            if value is None:
                gaps.setdefault(line, f"id {quoted(epochs[0].id)} has no score by {quoted(rule)}")
            values.append(value)
        differs = self._against(score, rule, values)
        notices += differs
        if differs and reducer.k is not None and not self.reduced:
            raise InputError(
                f"{self.reading.path} does not say what passes in {quoted(rule)}, and a score of 1 "
                "does not give its own result; run `inspect score` on it"
            )
        records = [
            self._shared(epochs) | {name: as_text(value)}
            for epochs, value in zip(self._epochs, values, strict=True)
        ]
        about = f", reduced by {quoted(rule)} over each sample's {counted(most, 'epoch')}"
        if reducer.selects and most == 1:
            kind = "mean"
        elif reducer.estimates:
            kind = rule
        else:
            kind = f"{rule} of {counted(most, 'epoch')}"
        return LoggedMetric(about, kind, self._cells(records), faults, gaps, tuple(notices))

    def _shared(self, epochs: Sequence[SampleEpoch]) -> Record:
        """Return what a sample's epochs agree on, with a gap for the rest."""
        if len({sample.epoch for sample in epochs}) < len(epochs):
            raise InputError(
                f"{self.reading.path} lists an epoch of sample {quoted(epochs[0].id)} twice; give "
                "each sample its own id"
            )
        rows = [sample.fields | self._score_cells(sample) for sample in epochs]
        first = {
            "id": as_text(epochs[0].id),
            "epoch": None,
            "fingerprint": epochs[0].fields["fingerprint"],
        }
        return {
            name: text if all(other.get(name) == text for other in rows) else None
            for row in rows
            for name, text in row.items()
        } | first

    def _reduce(
        self, score: str, rule: str, reducer: Reducer, epochs: Sequence[SampleEpoch]
    ) -> float | None:
        """Prefer Inspect's own result, which reflects the reducer's unlogged arguments."""
        key = (score, rule, epochs[0].id)
        if key in self.reduced:
            return to_number(self.reduced[key])
        return to_number(reducer.reduce([sample.scores[score] for sample in epochs]))

    def _mean(self, score: str, epochs: Sequence[SampleEpoch]) -> float | None:
        numbers = [to_number(sample.scores.get(score)) for sample in epochs]
        return None if None in numbers else sum(filter(None, numbers)) / len(epochs)

    def _against(self, score: str, rule: str, values: Sequence[float | None]) -> list[str]:
        """Say if the log's own figure is not the mean of these values."""
        stated = self.stated.get((score, rule))
        if stated is None or None in values:
            return []
        mean = sum(filter(None, values)) / len(values)
        if math.isclose(mean, stated, rel_tol=1e-4, abs_tol=1e-4):
            return []
        return [
            f"The log states {stated:.4g} for {quoted(score)}, and its samples give {mean:.4g}."
        ]

    def _trouble(
        self, score: str, rows: Sequence[Sequence[SampleEpoch]]
    ) -> tuple[dict[int, str], dict[int, str]]:
        """Return the rows whose score is no number, and those that lack one, each with why."""
        faults, gaps = {}, {}
        for line, epochs in enumerate(rows, 1):
            for sample in epochs:
                which = f"id {quoted(sample.id)}, epoch {sample.epoch}"
                value = sample.scores.get(score)
                if is_unscored(value):
                    cause = "ended in an error" if sample.failed else "is unscored"
                    gaps[line] = f"{which} {cause}"
                elif to_number(value) is None:
                    faults[line] = (
                        f"{which} has {quoted(value)}, which is not a number to Inspect; give C, "
                        "P, I or N in capitals, yes, no, true, false or a finite number"
                    )
        return faults, gaps
