"""The result of a comparison, and its report."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

from errbound.guarantee.certificate import Certificate
from errbound.report.blocks import (
    Beside,
    Block,
    Picture,
    Report,
    Section,
    TableBlock,
    plot,
)
from errbound.report.certificates import MOST_DRAWN
from errbound.report.markdown import as_markdown
from errbound.report.notebook import Displayed
from errbound.report.text import chance, interval_of
from errbound.results.gate import Gate, compared_unit, narrowing, range_caveat, sureness
from errbound.results.pairs import has_gaps, mean_of, observed_range
from errbound.results.unit_matrix import StoredUnits, UnitMatrix
from errbound.wording import confidence, counted, listed, one_line, quoted

# A record stores this beside its verdict, which `verify` writes again from the evidence. To reword
# a verdict after a release, raise it, and keep the released words in `results/files/legacy.py`.
WORDING = 2
_MOST_ROWS = 20
_MOST_IN_A_SENTENCE = 4  # models


class Pooling(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What the scope of a comparison's overall figures is written from, besides their evidence."""

    noun: Literal["task", "slice"] = "slice"
    kept: str = ""  # words that say which items were kept, if not all


@dataclass(frozen=True)
class Standing:
    """One model's place.

    Attributes
    ----------
    name
        The model's name.
    certificate
        An interval for its own true value.
    difference
        Its value minus the leader's, and None for the leader.
    may_be_best
        False if another model is proven better.
    ranks
        The best and the worst that its true rank may be, where 1 is the best.

    Examples
    --------
    >>> from errbound import compare
    >>> compare({"old": [True] * 20 + [False] * 80, "new": [False] * 100}).standings[0].name
    'new'
    """

    name: str
    certificate: Certificate
    difference: Certificate | None
    may_be_best: bool
    ranks: tuple[int, int] | None = None

    def __repr__(self) -> str:
        place = "may be the best" if self.may_be_best else "is not the best"
        value = f"true {self.certificate.quantity} is {self.certificate.bounds_in_words}"
        return one_line(self, f"{quoted(self.name)} {place}; {value}{self.certificate.condition}")


@dataclass(frozen=True)
class Comparison(Displayed):
    """The result of `compare`. With a gate it is false if that blocks, so `assert` works.

    Attributes
    ----------
    standings
        The models, from the best observed to the worst. For this order a gap counts as the worst.
    more_items
        About how many more items (or groups) would separate the leader from the nearest model left,
        if their observed difference is the true one. It is None if there is a verdict, if they
        are level, or if gaps could hide either answer.
    p_value
        The two-sided sign test's, for two models with 0-1 outcomes, no groups and no gaps.
    notices
        Signs that an assumption may fail.
    gate
        The finding against the baseline, if one was named.
    slices
        The comparison within each slice, if there are slices.
    units
        The values by row or group, from which the comparison was made.
    pooling
        What its slices are called, and which items were kept.
    all_pairs
        False if the ranks, and who may be best, come from tests against the leader alone. That is
        so in a gate of more than ten models.

    Examples
    --------
    >>> from errbound import compare
    >>> result = compare({"old": [True] * 20 + [False] * 80, "new": [False] * 100})
    >>> [(standing.name, standing.may_be_best) for standing in result.standings]
    [('new', True), ('old', False)]
    """

    standings: tuple[Standing, ...]
    more_items: int | None
    p_value: float | None
    notices: tuple[str, ...]
    gate: Gate | None = None
    slices: Mapping[str, "Comparison"] = field(default_factory=dict, hash=False)
    units: UnitMatrix | None = field(default=None, repr=False, compare=False)
    pooling: Pooling | None = field(default=None, repr=False, compare=False)
    all_pairs: bool = True

    def __bool__(self) -> bool:
        return self.gate is None or not self.gate.blocked

    @property
    def models_tried(self) -> int:
        """How many models its claims pay for: these, and any that they were picked from."""
        return mean_of(self.certificate).candidates

    @property
    def has_gaps(self) -> bool:
        """Whether missing values were filled against each claim."""
        return any(has_gaps(standing.certificate) for standing in self.standings)

    @property
    def may_be_best(self) -> list[str]:
        return [standing.name for standing in self.standings if standing.may_be_best]

    @property
    def best(self) -> str | None:
        """The one model left, or None if the items cannot tell."""
        return self.may_be_best[0] if len(self.may_be_best) == 1 else None

    @property
    def certificate(self) -> Certificate:
        """The leader's, which is corrected for its having been picked."""
        return self.standings[0].certificate

    @property
    def certificates(self) -> list[Certificate]:
        """Every certificate, with the leader's first."""
        return [
            *(standing.certificate for standing in self.standings),
            *(standing.difference for standing in self.standings if standing.difference),
            *(() if self.gate is None else self.gate.certificates),
            *(c for part in self.slices.values() for c in part.certificates),
        ]

    @property
    def scope(self) -> str:
        """Words that say which items the claims are for, to follow a sentence's last word."""
        leader = self.certificate
        return narrowing(leader.scope, leader)

    def __repr__(self) -> str:
        return one_line(self, str(self))

    def __str__(self) -> str:
        if self.gate is not None:
            return str(self.gate)
        leader = self.certificate
        left = self.may_be_best
        first = quoted(left[0])
        models = len(self.standings)
        if self.best is not None:
            place = f"the best of {models:,} models"
            if models == 2:
                place = f"better than {quoted(self.standings[1].name)}"
            return f"{first} is {place}{self.scope}, {sureness(leader, leader.delta)}."
        if models == 2:
            verdict = f"Cannot tell whether {first} or {quoted(left[1])} is better{self.scope}."
        else:
            verdict = (
                f"Cannot tell which of {models:,} models is best{self.scope}: "
                f"{len(left):,} may be ({listed(left, 3)})."
            )
        return f"{verdict} {self._outlook()}{range_caveat(leader)}"

    def _outlook(self) -> str:
        if self.more_items is not None:
            unit = compared_unit(self.certificate)
            between = " between the top two" if len(self.standings) > 2 else ""
            return f"About {self.more_items:,} more {unit}s would decide{between}."
        rivals = [standing for standing in self.standings[1:] if standing.may_be_best]
        if any(has_gaps(standing.certificate) for standing in rivals):
            return "The gaps could hide either answer, so complete the results."
        return "The top two are level, so more items may never decide."

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form, as `errbound compare --json` prints it."""
        record = {
            "verdict": str(self),
            "wording": WORDING,
            "best": self.best,
            "may_be_best": self.may_be_best,
            "more_items": self.more_items,
            "p_value": self.p_value,
            "notices": list(self.notices),
            "certificate": self.certificate.to_dict(),
            "models": [
                {
                    "name": standing.name,
                    "may_be_best": standing.may_be_best,
                    "ranks": standing.ranks and list(standing.ranks),
                    "certificate": standing.certificate.to_dict(),
                    "difference": standing.difference and standing.difference.to_dict(),
                }
                for standing in self.standings
            ],
            "units": self.units and StoredUnits.of(self.units.values).to_dict(),
        }
        if self.units is not None and self.units.at_best is not None:
            record["units_at_best"] = StoredUnits.of(self.units.at_best).to_dict()
        if self.units is not None and self.units.weights is not None:
            record["unit_weights"] = StoredUnits.of(self.units.weights.values[None]).to_dict()
        if self.models_tried > len(self.standings):
            record["models_tried"] = self.models_tried
        if not self.all_pairs:
            record["all_pairs"] = False
        if self.gate is not None:
            record["gate"] = self.gate.to_dict()
        if self.slices:
            record["slices"] = {name: part.to_dict() for name, part in self.slices.items()}
        if self.pooling is not None:
            record["pooling"] = msgspec.to_builtins(self.pooling)
        return record

    def to_json(self) -> str:
        """Return the JSON text, which `verify` checks."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def to_markdown(self, every: bool = False) -> str:
        """Return a summary for a pull request. `every` lists more than twenty rows of a table."""
        return as_markdown(self.describe(every))

    def describe(self, every: bool = False) -> Report:
        """Return its report. `every` lists more than twenty rows of a table."""
        if self.gate is None:
            opening, sections = _ranking_blocks(self, every)
        else:
            opening, sections = _gate_blocks(self, self.gate, every)
        return Report(
            "Comparison" if self.gate is None else "Release gate",
            str(self),
            self.certificates,
            self.notices,
            opening,
            sections,
            spending=_spending(self),
            record=self.to_dict,
        )


def _ranking_blocks(comparison: Comparison, every: bool) -> tuple[list[Block], list[Section]]:
    """Return what follows the verdict of a comparison that has no gate."""
    leaderboard = _leaderboard(comparison, every)
    opening: list[Block] = [leaderboard, *_gaps(comparison)]
    opening += _puzzles(comparison, leaderboard.most)
    opening.append(
        f"{_basis(comparison)} The intervals, the differences with the ranks, and who may be best "
        f"are three separate claims, each with {confidence(comparison.certificate.delta)} "
        "confidence on its own."
    )
    drawn = min(len(comparison.standings), MOST_DRAWN)
    caption = "The intervals hold together."
    if drawn < len(comparison.standings):
        caption = f"The first {drawn} models' intervals hold together."
    picture = Picture(plot("leaderboard", comparison, drawn), caption, 1.1 + 0.3 * drawn)
    words = (
        "Models are ruled out item by item against each other, which is sharper than comparing "
        "their intervals. So one can be ruled out although its interval overlaps the leader's."
    )
    if comparison.more_items is not None:
        words += " The forecast of further items takes the observed difference as true."
    sections = [Section("How models are ruled out", [Beside([picture, words])])]
    if comparison.slices:
        sections.append(Section("Slice by slice", _slices(comparison, every), "summary"))
    return opening, sections


def _gate_blocks(
    comparison: Comparison, gate: Gate, every: bool
) -> tuple[list[Block], list[Section]]:
    """Return what follows a gate's verdict. Nothing in it ranks the models a second time."""
    heads, *rows = gate.table()
    leader = comparison.certificate
    by_model = {standing.name: standing.certificate for standing in comparison.standings}
    words = _basis(comparison)
    if len(rows) > 1:
        words += " Each interval holds on its own."
    if len(by_model) <= _MOST_IN_A_SENTENCE:
        observed = [f"{quoted(name)} {observed_range(c)}" for name, c in by_model.items()]
        words = f"Observed {leader.quantity}: {', '.join(observed)}. {words}"
    opening: list[Block] = [_listing(heads, rows, every), words]

    rows = [(name, observed_range(c), interval_of(c)) for name, c in by_model.items()]
    drawn = dict(list(by_model.items())[:MOST_DRAWN])
    blocks: list[Block] = [
        _listing(("model", "observed", f"true {leader.quantity}"), rows, every),
        *_gaps(comparison),
        f"These intervals are on the same {compared_unit(leader)}s{comparison.scope}. They hold "
        f"together with {confidence(leader.delta)} confidence, apart from the gate.",
        Picture(plot("intervals", drawn), "Each model's interval.", 1.1 + 0.3 * len(drawn)),
    ]
    sections = [Section("Each model on its own", blocks)]
    if gate.guards:
        sections.append(Section("Slice by slice", _guards(gate, every)))
    return opening, sections


def _listing(
    heads: Sequence[str], rows: Sequence[Sequence[str]], every: bool, marked: Sequence[bool] = ()
) -> TableBlock:
    most = len(rows) if every else _MOST_ROWS
    return TableBlock(heads, rows, marked, most, to_see_all="--all lists them")


def _basis(comparison: Comparison) -> str:
    """Say which way is better, what was counted, and by which theorem."""
    leader = comparison.certificate
    direction = "Higher" if leader.higher_is_better else "Lower"
    units = counted(leader.n, compared_unit(leader))
    if leader.groups_are_items:
        units += f" (one for each {quoted(leader.group_column)})"
    shown = leader if comparison.gate is None else comparison.gate.checks[0].certificate
    return f"{direction} is better. On {units}, by the {shown.theorem}."


def _difference(difference: Certificate | None) -> str:
    if difference is None:
        return ""
    return f"{observed_range(difference)} ({interval_of(difference)})"


def _leaderboard(comparison: Comparison, every: bool) -> TableBlock:
    true_value = f"true {comparison.certificate.quantity}"
    heads = ("model", "observed", true_value, "minus the leader's", "rank", "may be best")
    rows = [
        (
            standing.name,
            observed_range(standing.certificate),
            interval_of(standing.certificate),
            _difference(standing.difference),
            " to ".join(map(str, dict.fromkeys(standing.ranks or ()))),
            "yes" if standing.may_be_best else "no",
        )
        for standing in comparison.standings
    ]
    return _listing(heads, rows, every, [standing.may_be_best for standing in comparison.standings])


def _slices(comparison: Comparison, every: bool) -> list[Block]:
    units = f"{compared_unit(comparison.certificate)}s"
    heads = ("slice", units, "leader", "observed", "the next, minus it", "may be best")
    rows = []
    for name, part in comparison.slices.items():
        leader, second = part.standings[:2]
        left = part.may_be_best
        rows.append(
            (
                name,
                f"{leader.certificate.n:,}",
                leader.name,
                observed_range(leader.certificate),
                _difference(second.difference),
                listed(left, 2) if len(left) < len(part.standings) else "any",
            )
        )
    words = (
        f"The slices have three such claims of their own, and each holds in all {len(rows):,} at "
        "once. The JSON has every model in every slice."
    )
    return [_listing(heads, rows, every), words]


def _guards(gate: Gate, every: bool) -> list[Block]:
    """List each challenger's difference from the baseline in each task."""
    units = f"{compared_unit(gate.guards[0].certificate)}s"
    heads = ("model", "slice", units, f"minus {quoted(gate.baseline)}", "truly")
    rows = []
    for guard in gate.guards:
        interval = guard.certificate
        cells = (f"{interval.n:,}", observed_range(interval), interval.bounds_in_words)
        rows.append((guard.model, guard.slice, *cells))
    words = (
        f"These intervals hold together with {confidence(gate.delta)} confidence. The gate fails "
        "if one of them lies wholly beyond the margin."
    )
    return [_listing(heads, rows, every), words]


def _gaps(comparison: Comparison) -> list[str]:
    if not comparison.has_gaps:
        return []
    return [
        "An observed range is what the gaps leave open. The models are listed by its worse end, "
        "which favours those with few gaps, so the order proves nothing."
    ]


def _puzzles(comparison: Comparison, shown: int) -> list[str]:
    """Explain the models that are ruled out, although their difference or ranks leave room."""
    names = [
        s.name
        for s in comparison.standings[:shown]
        if not s.may_be_best and s.difference and s.difference.lower <= 0 <= s.difference.upper
    ]
    if not names or comparison.models_tried > len(comparison.standings):
        return []
    if len(names) == 1:
        puzzle = f"{quoted(names[0])} is ruled out although its difference covers zero."
    else:
        puzzle = f"{listed(names, 3)} are ruled out although their differences cover zero."
    models = len(comparison.standings)
    return [
        f"{puzzle} To be ruled out, a model need only lose to one rival, in a test corrected "
        f"for {max(models - 1, 2):,} comparisons. The differences and ranks are corrected for "
        f"{models * (models - 1):,}, and so need more evidence."
    ]


def _spending(comparison: Comparison) -> list[Block]:
    """List the statements that the result holds, each of which has a delta of its own."""
    delta = comparison.certificate.delta
    statements = [
        f"the intervals of all {len(comparison.standings):,} models",
        "the differences of all pairs, and so the ranks",
        "that a given best model is marked as one that may be best",
    ]
    if comparison.slices:
        statements += [f"{statement}, in every slice" for statement in statements]
    blocks: list[Block] = []
    if comparison.gate is not None:
        statements.insert(0, "the gate's verdict")
        blocks.append(comparison.gate.spending())
    count = len(statements)
    blocks.append(
        f"Delta is the chance of a false claim. The result's JSON has {count} statements, each "
        "with a delta of its own. The chance that any of them is false is at most "
        f"{chance(*(delta for _ in statements))}. To rely on all at once, divide delta by {count}."
    )
    rows = [(statement, chance(delta)) for statement in statements]
    return [*blocks, TableBlock(("spent on", "delta"), rows)]
