"""JSON Lines with named features: a list on each line, or a candidate on each line."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from errbound.data.candidates import LARGEST
from errbound.data.sparse_rows import NamedRows
from errbound.rerank.files.reading import ListSource, ParsedLists, as_ints
from errbound.wording import quoted

_Number = Annotated[float, msgspec.Meta(ge=-LARGEST, le=LARGEST)]
_Label = str | int | None
_MEANINGS: dict[str, Literal["loss", "wrong", "grade"]] = {"correct": "wrong", "grade": "grade"}
# Choices that every line must make alike, as an error names them.
_JUDGED_BY = 'the choice among "loss", "correct" and "grade"'
_HAS_GROUP = 'whether there is a "group"'


class _Candidate(msgspec.Struct):
    features: dict[str, _Number | bool] | list[str] | None = None
    loss: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    correct: bool | None = None
    grade: _Number | None = None
    base: _Number | None = None
    text: str | None = None


class _Line(_Candidate):
    id: _Label = None
    qid: _Label = None
    group: _Label = None
    candidates: list[_Candidate] | None = None


class _Collector:
    """Gathers the candidates line by line."""

    def __init__(self, source: ListSource) -> None:
        self.source = source
        self.rows = NamedRows()
        self.lines = list[int]()
        self.owners = list[int]()
        self.texts = list[str]()
        self.judgements = list[float]()
        self.base = list[float]()
        self.ids = dict[str, int]()
        self.groups = list[str]()
        self.habits: dict[str, tuple[Any, int]] = {}

    def add_line(self, number: int, line: _Line) -> None:
        whole = line.candidates is not None
        name = line.qid if line.qid is not None else line.id
        self._keep_to(number, "whether a line is a whole list", whole)
        self._keep_to(number, _HAS_GROUP, line.group is not None)
        if name is None and not whole:
            cause = 'it has neither "candidates" nor the "id" of the list that it is in; add one'
            raise self.source.fault(number, cause)
        self._keep_to(number, 'whether there is an "id"', name is not None)
        name = str(len(self.ids) if name is None else name)
        if name not in self.ids:
            self.ids[name] = len(self.ids)
            self.groups.append(str(line.group))
        elif whole:
            raise self.source.fault(number, f"the id {quoted(name)} is used twice; keep one list")
        elif self.groups[self.ids[name]] != str(line.group):
            raise self.source.fault(number, f"the list {quoted(name)} is in two groups; keep one")
        for candidate in [line] if line.candidates is None else line.candidates:
            self._add(number, self.ids[name], candidate)

    def _add(self, number: int, owner: int, candidate: _Candidate) -> None:
        if candidate.features is None:
            raise self.source.fault(number, 'a candidate has no "features"; give {} for none')
        if self.source.judged:
            wrong = None if candidate.correct is None else not candidate.correct
            judgements = {"loss": candidate.loss, "correct": wrong, "grade": candidate.grade}
            given = {key: value for key, value in judgements.items() if value is not None}
            if len(given) != 1:
                cause = 'each candidate needs exactly one of "loss", "correct" and "grade"; mend it'
                raise self.source.fault(number, cause)
            [(key, value)] = given.items()
            self._keep_to(number, _JUDGED_BY, key)
            self.judgements.append(value)
        self._keep_to(number, 'whether there is a "base"', candidate.base is not None)
        if candidate.base is not None:
            self.base.append(candidate.base)
        self.rows.add(candidate.features)
        self.lines.append(number)
        self.owners.append(owner)
        self.texts.append(candidate.text or "")

    def _keep_to(self, number: int, what: str, habit: object) -> None:
        """Refuse a line that does not do as the first line did."""
        first, where = self.habits.setdefault(what, (habit, number))
        if habit != first:
            raise self.source.fault(
                number, f"it departs from line {where:,} in {what}; keep to one way throughout"
            )


def parse(source: ListSource) -> ParsedLists:
    collector = _Collector(source)
    decoder = msgspec.json.Decoder(_Line)
    for number, line in source.lines():
        try:
            record = decoder.decode(line)
        except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
            cause = " ".join(str(error).split())[:200]
            raise source.fault(number, f"{cause}; mend the line") from None
        collector.add_line(number, record)
    features, names = collector.rows.finish()
    judged_by, _ = collector.habits.get(_JUDGED_BY, ("loss", 0))
    has_groups, _ = collector.habits[_HAS_GROUP]
    return ParsedLists(
        features=features,
        names=names,
        lines=as_ints(collector.lines),
        owners=as_ints(collector.owners),
        ids=list(collector.ids),
        judgements=np.array(collector.judgements, dtype=np.float64) if source.judged else None,
        meaning=_MEANINGS.get(judged_by, "loss"),
        base=np.array(collector.base) if collector.base else None,
        texts=collector.texts if any(collector.texts) else None,
        groups=collector.groups if has_groups else None,
    )


def holds_a_list(line: str) -> bool:
    return bytes(_fields(line).get("candidates", b"null")) != b"null"


def reordered(line: str, places: Iterable[int]) -> str:
    """Return a whole list's line with its candidates in this order, and all else as it was."""
    fields: dict[str, Any] = _fields(line)
    candidates = msgspec.json.decode(fields["candidates"], type=list[msgspec.Raw])
    return msgspec.json.encode(fields | {"candidates": [candidates[k] for k in places]}).decode()


def _fields(line: str) -> dict[str, msgspec.Raw]:
    return msgspec.json.decode(line, type=dict[str, msgspec.Raw])
