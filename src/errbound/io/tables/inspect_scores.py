"""The scores of an Inspect run, and the rows that stand for each of them.

Under the plain mean, a sample's epochs are rows of one group. Under any other reducer, as under a
mean that counts the marks in its own way, a sample is one row. A scorer's column has its own name,
and with several reducers NAME/REDUCER but for the mean.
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
from errbound.io.tables.account import reproduces, unreproduced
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
_MEAN = Reducer(lambda scores: statistics.fmean(_numbers(scores)))
_STORED = Reducer(lambda scores: None)  # whose rule only its results show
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
    target: str  # a digest, as is the next
    choices: str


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


def _scored(score: str, epochs: Sequence[SampleEpoch]) -> list[Any]:
    values = [sample.scores.get(score) for sample in epochs]
    return [value for value in values if not is_unscored(value)]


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
    stated: Mapping[tuple[str, str], Sequence[float]]  # its own figures, by column and reducer
    binding: bool = True  # whether its stored means are read, and its figures must be reproduced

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
        if by_epoch or (rule == "mean" and not self._has_own_mean(score)):
            faults, gaps = self._trouble(score, [[sample] for sample in self.samples])
            if by_epoch:
                about = f", epoch by epoch and not by the log's reducer {quoted(rule)}"
            else:
                about = f", as the mean of each sample's {most} epochs" if most > 1 else ""
                if not faults:
                    self._require_stated_mean(score)
            return LoggedMetric(about, "mean", None, faults, gaps, tuple(notices))
        reducer = _STORED if rule == "mean" else find_reducer(rule)
        if reducer is None:
            raise InputError(
                f"{self.reading.path} reduces its epochs by {quoted(rule)}, whose rule the log "
                f"does not give as one number; score it again with one of {', '.join(KNOWN)}"
            )
        faults, gaps = self._trouble(score, self._epochs)
        if self.binding:  # the reducer may have had numbers for other words
            faults = {
                line: fault
                for line, fault in faults.items()
                if not self._is_stored(score, rule, self._epochs[line - 1])
            }
        values = []
        for line, epochs in enumerate(self._epochs, 1):
            value = None
            if line not in faults and line not in gaps:
                value = self._reduce(score, rule, reducer, epochs)
            if value is None:
                gaps.setdefault(line, f"id {quoted(epochs[0].id)} has no score by {quoted(rule)}")
            values.append(value)
        if not faults:
            self._require_stated_reduction(score, rule, reducer)
        records = [
            self._shared(epochs) | {name: as_text(value)}
            for epochs, value in zip(self._epochs, values, strict=True)
        ]
        about = f", reduced by {quoted(rule)} over each sample's {counted(most, 'epoch')}"
        if rule == "mean":
            kind = "mean"
            about = ", as the log reduced each sample's epochs"
        elif reducer.selects and most == 1:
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
        scores = _scored(score, epochs)
        return to_number(reducer.reduce(scores)) if scores else None

    def _is_stored(self, score: str, rule: str, epochs: Sequence[SampleEpoch]) -> bool:
        """Tell whether the log has a number for a sample, from a reducer that knew its words.

        Inspect's own stand-in for a word that it does not know is 0, so all zeros show nothing.
        """
        value = to_number(self.reduced.get((score, rule, epochs[0].id)))
        return value is not None and (score, rule) in self._unusual

    @cached_property
    def _unusual(self) -> set[tuple[str, str]]:
        """The scores and reducers whose stored results are not those of Inspect's usual numbers."""
        unusual = set()
        for score, rule in self._columns.values():
            reducer = _MEAN if rule == "mean" else find_reducer(rule)
            for epochs in self._epochs:
                stored = to_number(self.reduced.get((score, rule, epochs[0].id)))
                scores = _scored(score, epochs)
                if reducer is None or stored is None or not scores:
                    continue
                if any(isinstance(value, dict | list) for value in scores):
                    continue
                usual = to_number(reducer.reduce(scores))
                if usual is not None and not math.isclose(stored, usual, abs_tol=1e-9):
                    unusual.add((score, rule))
        return unusual

    def _has_own_mean(self, score: str) -> bool:
        return self.binding and (score, "mean") in self._unusual

    def _require_stated_mean(self, score: str) -> None:
        """With some epochs unscored, the log's mean is over samples, or unreduced over epochs."""
        each = [_numbers(_scored(score, epochs)) for epochs in self._epochs]
        means = [statistics.fmean(numbers) for numbers in each if numbers]
        pooled = [number for numbers in each for number in numbers]
        if pooled and not self._states(score, "mean", pooled):
            self._require_stated(score, "mean", means)

    def _require_stated_reduction(self, score: str, rule: str, reducer: Reducer) -> None:
        reduced = [self._reduce(score, rule, reducer, epochs) for epochs in self._epochs]
        values = [value for value in reduced if value is not None]
        if not values or self._states(score, rule, values):
            return
        if reducer.k is not None and not self.reduced:
            raise InputError(
                f"{self.reading.path} does not say what passes in {quoted(rule)}, and a score of 1 "
                "does not give its own result; run `inspect score` on it"
            )
        self._require_stated(score, rule, values)

    def _states(self, score: str, rule: str, values: Sequence[float]) -> bool:
        """Tell whether the mean of some values is the log's own figure, if it has one."""
        stated = self.stated.get((score, rule))
        if not stated or not self.binding:
            return True
        return any(reproduces(statistics.fmean(values), figure) for figure in stated)

    def _require_stated(self, score: str, rule: str, values: Sequence[float]) -> None:
        if not self._states(score, rule, values):
            cause = "its metric counts them in another way, or a score was changed afterwards"
            stated = self.stated[score, rule][0]
            raise unreproduced(self.reading.path, score, stated, statistics.fmean(values), cause)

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
