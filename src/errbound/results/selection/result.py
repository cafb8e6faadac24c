"""The result of a selection, and its report."""

import json
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np

from errbound.guarantee.certificate import Certificate
from errbound.report.blocks import Block, Code, Facts, Picture, Report, Section, TableBlock, plot
from errbound.report.certificates import certified_on
from errbound.report.markdown import as_markdown
from errbound.report.notebook import Displayed
from errbound.report.text import as_observed, observed_in
from errbound.report.views import RaceView
from errbound.results.gate import Gate, compared_unit
from errbound.results.selection.race import Scoreboard
from errbound.wording import counted, one_line, percent, quoted

# `verify` runs a stored selection again, and writes its verdict again. To change the rules or the
# words after a release, raise the version and keep the released ones.
VERSION = 1
_MOST_ROWS = 10


@dataclass(frozen=True)
class Selection(Displayed):
    """The result of `select`. With a gate it is true only if that passed, so `assert` works.

    Attributes
    ----------
    best
        The winner: one of a list of candidates, or a key of a mapping. It is not proven to be the
        best. In a gate it is the best observed of the challengers that passed, or else the
        baseline.
    certificate
        The bound on the winner's true score. In a gate, the bound on a challenger's score minus the
        baseline's, for the challenger that decided it.
    calls
        How many calls this run made, not counting those that failed.
    cached
        How many more scores it took from the cache.
    gate
        The finding against the baseline, if one was named.
    notices
        Signs that an assumption may fail.
    name
        The winner's name, as reports give it.
    board
        The scores that it was decided by.

    Examples
    --------
    >>> from errbound import select
    >>> result = select(lambda skill, item: item % 10 < skill, [3, 6, 9], range(500))
    >>> result.best, result.calls + result.saved
    (9, 1500)
    """

    best: Any
    certificate: Certificate
    calls: int
    cached: int
    gate: Gate | None
    notices: tuple[str, ...]
    name: str
    board: Scoreboard = field(repr=False, compare=False)

    def __bool__(self) -> bool:
        return self.gate is None or self.gate.passed

    @property
    def saved(self) -> int:
        """How many more scores a full evaluation would have needed."""
        plan = self.board.plan
        return len(plan.names) * len(plan.items) - self.calls - self.cached

    @property
    def certificates(self) -> list[Certificate]:
        """Every certificate, with the main one first."""
        others = [] if self.gate is None else self.gate.certificates
        return list(dict.fromkeys([self.certificate, *others]))

    def __repr__(self) -> str:
        return one_line(self, str(self))

    def __str__(self) -> str:
        if self.gate is not None:
            return str(self.gate)
        candidates = counted(len(self.board.plan.names), "candidate")
        return f"Selected {quoted(self.name)} from {candidates}. {self.certificate}"

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form, as `errbound select --json` prints it."""
        board = self.board
        record = {
            "selection": VERSION,
            "verdict": str(self),
            "best": self.name,
            "calls": self.calls,
            "cached": self.cached,
            "saved": self.saved,
            "notices": list(self.notices),
            "certificate": self.certificate.to_dict(),
        }
        if self.gate is not None:
            record["gate"] = self.gate.to_dict()
        record["models"] = [
            {"name": name, "items": len(scores), "scores": list(scores)}
            for name, scores in zip(board.plan.names, board.scores, strict=True)
        ]
        record["plan"] = json.loads(json.dumps(msgspec.to_builtins(board.plan)))
        return record

    def to_json(self) -> str:
        """Return the JSON text, which `verify` checks."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def to_markdown(self, every: bool = False) -> str:
        """Return a summary for a pull request. `every` lists more than ten candidates."""
        return as_markdown(self.describe(every))

    def describe(self, every: bool = False) -> Report:
        """Return its report. `every` lists more than ten candidates."""
        certificate = self.certificate
        spending: list[Block] = []
        if self.gate is None:
            observed = (f"Observed {certificate.quantity}", observed_in(certificate))
            opening: list[Block] = [Facts([observed, certified_on(certificate), *self._spent()])]
            if len(self.board.plan.names) > 1:
                opening.append(self._standings(every))
                opening.append(
                    f"The bound covers the choice. It does not say that {quoted(self.name)} is "
                    "the best, and nothing is proven of the others."
                )
        else:
            heads, *rows = self.gate.table()
            opening = [TableBlock(heads, rows), Facts([*self._stopping(), *self._spent()])]
            spending = [self.gate.spending()]
        caption = "Each line is a mean so far, and ends where the calls for it stopped."
        race = Section("The race", [Picture(plot("race", self._view()), caption, 3.6)])
        recount: list[Block] = [
            "With RECORD as this page or the stored JSON, this runs it again from the cache:",
            Code(["errbound verify RECORD CACHE"]),
        ]
        return Report(
            "Selection" if self.gate is None else "Release gate",
            str(self),
            self.certificates,
            self.notices,
            opening,
            [race, Section("How to recount it", recount, "appendix")],
            spending=spending,
            record=self.to_dict,
        )

    def _spent(self) -> list[tuple[str, str]]:
        full = self.calls + self.cached + self.saved
        made = f"{self.calls:,}"
        if self.cached:
            made += f", with {counted(self.cached, 'score')} from the cache"
        share = percent(self.saved / full, "down")
        return [("Calls made", made), ("Calls saved", f"{self.saved:,} of {full:,} ({share})")]

    def _stopping(self) -> list[tuple[str, str]]:
        planned = counted(self.board.units, compared_unit(self.certificate))
        theorems = dict.fromkeys(certificate.theorem for certificate in self.certificates)
        return [
            ("Stopped after", f"{max(self.board.reached):,} of {planned}"),
            ("Bounded by", "; ".join(f"the {theorem}" for theorem in theorems)),
        ]

    def _standings(self, every: bool) -> TableBlock:
        """List the candidates from the winner to the first that was dropped."""
        board = self.board
        names = board.plan.names
        means = [float(board.unit_means(place).mean()) for place in range(len(names))]
        sign = 1 if board.plan.losses else -1

        def rank(place: int) -> tuple[bool, int, float]:
            return names[place] != self.name, -board.reached[place], sign * means[place]

        rows = []
        for place in sorted(range(len(names)), key=rank):
            observed = as_observed(self.certificate, means[place])
            rows.append((names[place], f"{board.reached[place]:,}", observed))
        heads = ("candidate", f"{compared_unit(self.certificate)}s", "observed on those")
        marked = [row[0] == self.name for row in rows]
        most = len(rows) if every else _MOST_ROWS
        return TableBlock(heads, rows, marked, most, to_see_all="--all lists them")

    def _view(self) -> RaceView:
        means = {}
        for place, name in enumerate(self.board.plan.names):
            values = self.board.unit_means(place)
            means[name] = np.cumsum(values) / np.arange(1, len(values) + 1)
        quantity = "loss" if self.board.plan.losses else "score"
        units = f"{compared_unit(self.certificate)}s"
        return RaceView(
            means, self.name, self.board.units, quantity, units, self.certificate.is_share
        )
