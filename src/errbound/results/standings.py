"""The result of a comparison."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from errbound.guarantee.certificate import Certificate
from errbound.report.blocks import (
    Beside,
    Block,
    Bullets,
    Facts,
    Picture,
    Section,
    Story,
    TableBlock,
    plot,
)
from errbound.report.markdown import as_markdown
from errbound.report.notebook import Displayed
from errbound.report.record import with_verdict_digest
from errbound.report.stories import MOST_DRAWN
from errbound.report.summary import as_page, lines_of
from errbound.report.text import chance, interval_of
from errbound.results.gate import Gate
from errbound.results.pairs import has_gaps, observed_range
from errbound.results.qualifiers import narrowing, range_caveat, sureness
from errbound.results.unit_matrix import StoredUnits, UnitMatrix
from errbound.wording import confidence, counted, listed, quoted

MOST_MODELS = 20
Rows = list[tuple[str, ...]]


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


@dataclass(frozen=True)
class Comparison(Displayed):
    """The result of `compare`. With a gate it is true only if that passed, so `assert` works.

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

    Examples
    --------
    >>> from errbound import compare
    >>> found = compare({"old": [True] * 20 + [False] * 80, "new": [False] * 100})
    >>> [(standing.name, standing.may_be_best) for standing in found.standings]
    [('new', True), ('old', False)]
    """

    standings: tuple[Standing, ...]
    more_items: int | None
    p_value: float | None
    notices: tuple[str, ...]
    gate: Gate | None = None
    slices: Mapping[str, "Comparison"] = field(default_factory=dict, hash=False)
    units: UnitMatrix | None = field(default=None, repr=False, compare=False)

    def __bool__(self) -> bool:
        return self.gate is None or self.gate.passed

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
        """The leader's, which pays for its having been picked."""
        return self.standings[0].certificate

    @property
    def certificates(self) -> list[Certificate]:
        """Every certificate, with the leader's first."""
        return [
            *(standing.certificate for standing in self.standings),
            *(standing.difference for standing in self.standings if standing.difference),
            *(() if self.gate is None else self.gate.certificates),
            *(found for part in self.slices.values() for found in part.certificates),
        ]

    @property
    def scope(self) -> str:
        """Words that say which items the claims are for, to follow a sentence's last word."""
        leader = self.certificate
        return narrowing(leader.inputs.get("scope", ""), leader)

    def __str__(self) -> str:
        return self.ranking_verdict(self.scope) if self.gate is None else str(self.gate)

    def ranking_verdict(self, scope: str, with_range: bool = True) -> str:
        """Leave out an assumed range only where a headline above has stated it."""
        left, leader = self.may_be_best, self.certificate
        sure, caveat = f"with {confidence(leader.delta)} confidence", ""
        if with_range:
            sure, caveat = sureness(leader, leader.delta), range_caveat(leader)
        models, first = len(self.standings), quoted(left[0])
        if self.best is not None and models == 2:
            return f"{first} is better than {quoted(self.standings[1].name)}{scope}, {sure}."
        if self.best is not None:
            return f"{first} is the best of {models:,} models{scope}, {sure}."
        verdict = f"Cannot tell whether {first} or {quoted(left[1])} is better{scope}"
        if models > 2:
            verdict = f"Cannot tell which of {models:,} models is best{scope}: {len(left):,} may be"
            verdict += f" ({listed(left, 3)})"
        return f"{verdict}. {self._outlook()}{caveat}"

    def _outlook(self) -> str:
        if self.more_items is not None:
            units = "groups" if self.certificate.unit == "group" else "items"
            between = " between the top two" if len(self.standings) > 2 else ""
            return f"About {self.more_items:,} more {units} would decide{between}."
        rivals = [standing for standing in self.standings[1:] if standing.may_be_best]
        if any(has_gaps(standing.certificate) for standing in rivals):
            return "The gaps could hide either answer, so complete the results."
        return "The top two are level, so more items may never decide."

    def to_dict(self) -> dict[str, Any]:
        record = {
            "verdict": str(self),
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
        if self.gate is not None:
            record["gate"] = self.gate.to_dict()
        if self.slices:
            record["slices"] = {name: part.to_dict() for name, part in self.slices.items()}
        return with_verdict_digest(record)

    def to_markdown(self, every: bool = False) -> str:
        """Return a summary for a pull request. `every` lists more than twenty rows of a table."""
        vouched = Bullets(self.certificate.assumptions, "This assumes:")
        notices = Bullets(self.notices, "Notices:")
        return as_markdown(str(self), [*_summary(self, every), notices, vouched])

    def describe(self) -> Story:
        return _story(self)


def describe_comparison(comparison: Comparison, every: bool) -> str:
    return as_page(str(comparison), lines_of(_summary(comparison, every)), comparison.certificate)


def _summary(comparison: Comparison, every: bool) -> list[Block]:
    """Return what follows the verdict, on the screen and in Markdown."""

    def listing(rows: Rows) -> list[Block]:
        hidden = 0 if every else max(len(rows) - 1 - MOST_MODELS, 0)
        rest = [f"and {hidden:,} more; --all lists them"] * bool(hidden)
        return [TableBlock(rows[0], rows[1 : len(rows) - hidden]), *rest]

    blocks, leader, gate = list[Block](), comparison.certificate, comparison.gate
    if gate is not None:
        ranking = comparison.ranking_verdict(comparison.scope, with_range=False)
        blocks += [*listing(gate.table()), gate.spending(), f"Apart from the gate: {ranking}"]
    shown = len(comparison.standings) if every else MOST_MODELS
    blocks += [*listing(_leaderboard(comparison)), *_gaps(comparison), *_puzzles(comparison, shown)]
    if comparison.slices and (gate is None or gate.checks[0].slice is None):
        blocks += [*listing(_slices(comparison)), _shared_by_slices(comparison)]
    direction = "Higher" if leader.higher_is_better else "Lower"
    claims = [
        "all the models' intervals hold;",
        "all the differences and ranks hold, as every pair of models is paid for;",
        "a given best model is marked as one that may be best.",
    ]
    title = f"Three separate claims, each with {confidence(leader.delta)} confidence on its own:"
    return [
        *blocks,
        f"{direction} is better. On {_units(leader)}{comparison.scope}, by the {leader.theorem}.",
        Bullets(claims, title),
        "To rely on all three at once, pass a third of your delta (the chance of a false claim).",
    ]


def _units(certificate: Certificate) -> str:
    return counted(certificate.n, "group" if certificate.unit == "group" else "item")


def _leaderboard(comparison: Comparison) -> Rows:
    true = f"true {comparison.certificate.quantity}"
    rows: Rows = [("model", "observed", true, "minus the leader's", "rank", "may be best")]
    for standing in comparison.standings:
        own, gap = standing.certificate, standing.difference
        difference = "" if gap is None else f"{observed_range(gap)} ({interval_of(gap)})"
        ranks = " to ".join(map(str, dict.fromkeys(standing.ranks or ())))
        mark = "yes" if standing.may_be_best else "no"
        rows.append((standing.name, observed_range(own), interval_of(own), difference, ranks, mark))
    return rows


def _slices(comparison: Comparison) -> Rows:
    units = "groups" if comparison.certificate.unit == "group" else "items"
    rows: Rows = [("slice", units, "leader", "observed", "the next, minus it", "may be best")]
    for name, part in comparison.slices.items():
        (leader, second, *_), left = part.standings, part.may_be_best
        own, gap = leader.certificate, second.difference
        assert gap is not None
        marked = listed(left, 2) if len(left) < len(part.standings) else "any"
        lead = f"{observed_range(gap)} ({interval_of(gap)})"
        rows.append((name, f"{own.n:,}", leader.name, observed_range(own), lead, marked))
    return rows


def _shared_by_slices(comparison: Comparison) -> str:
    return (
        f"The slices have three claims of their own, like those below, and each holds in all "
        f"{len(comparison.slices):,} at once. The JSON has every model in every slice."
    )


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
    if not names:
        return []
    models, one = len(comparison.standings), len(names) == 1
    return [
        f"{listed(names, 3)} {'is' if one else 'are'} ruled out although "
        f"{'its difference covers' if one else 'their differences cover'} zero. To be ruled out, a "
        f"model need only lose to one rival, in a test that pays for {max(models - 1, 2):,} "
        f"comparisons. The differences and ranks pay for {models * (models - 1):,}, and so need "
        "more evidence."
    ]


def _story(comparison: Comparison) -> Story:
    leader, standings, left = comparison.certificate, comparison.standings, comparison.may_be_best
    direction = "higher" if leader.higher_is_better else "lower"
    first = "Best at its worst" if comparison.has_gaps else "Best observed"
    facts = [
        (first, f"{standings[0].name}, at {observed_range(leader)}"),
        (f"Its true {leader.quantity}", leader.bounds_in_words + comparison.scope),
        ("May be the best", f"{len(left):,} of {len(standings):,} models"),
        ("Compared on", f"{_units(leader)}; {direction} is better"),
        ("Theorem", leader.theorem),
    ]
    if comparison.more_items is not None:
        facts.append(("Further items", "a forecast, which takes the observed difference as true"))
    drawn = min(len(standings), MOST_DRAWN)
    which = "The intervals" if drawn == len(standings) else f"The first {drawn} models' intervals"
    picture = Picture(
        plot("leaderboard", comparison, drawn), f"{which} hold together.", 1.1 + 0.3 * drawn
    )
    heads, *rows = _leaderboard(comparison)
    listing = TableBlock(heads, rows, [s.may_be_best for s in standings], MOST_DRAWN)
    paired = (
        "Models are ruled out item by item against each other, which is sharper than comparing "
        "their intervals. So one can be ruled out although its interval overlaps the leader's."
    )
    blocks: list[Block] = [Beside([picture, paired]), listing, *_gaps(comparison)]
    blocks += _puzzles(comparison, len(rows))
    sections, opening = [Section("The leaderboard", blocks)], list[Block]([Facts(facts)])
    if (gate := comparison.gate) is not None:
        heads, *rows = gate.table()
        opening.insert(0, TableBlock(heads, rows))
    if comparison.slices:
        heads, *rows = _slices(comparison)
        sections.append(Section("Slice by slice", [TableBlock(heads, rows)]))
    return Story(
        "Comparison" if gate is None else "Release gate",
        str(comparison),
        comparison.certificates,
        comparison.notices,
        opening,
        sections,
        spending=_statements(comparison),
        record=comparison.to_dict,
    )


def _statements(comparison: Comparison) -> list[Block]:
    delta, gate = comparison.certificate.delta, comparison.gate
    claims = [
        "the models that may be the best",
        f"the intervals of all {len(comparison.standings):,} models",
        "the differences of all pairs, and so the ranks",
    ]
    if comparison.slices:
        claims += [f"{claim}, in every slice" for claim in claims]
    claims += ["the gate's verdict"] * (gate is not None)
    words = (
        f"Delta is the chance of a false claim. There are {len(claims)} statements, each with a "
        "delta of its own. The chance that any of them is false is at most "
        f"{chance(*[delta] * len(claims))}."
    )
    listing = TableBlock(("spent on", "delta"), [(claim, chance(delta)) for claim in claims])
    return [words, listing, *([] if gate is None else [gate.spending()])]
