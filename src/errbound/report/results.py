"""What `certify`, `compare` and `monitor` say."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from errbound.certificate import Certificate
from errbound.report.text import bullets, facts, printable
from errbound.wording import confidence, counted, percent

if TYPE_CHECKING:
    from errbound.certify.comparison import Comparison
    from errbound.certify.threshold import Threshold

MOST_MODELS = 20


def weakest(certificates: Sequence[Certificate]) -> Certificate:
    """Return the one whose bound is nearest to the bad end of its range."""

    def badness(certificate: Certificate) -> float:
        low, high = certificate.range
        share = (certificate.worst - low) / (high - low)
        return 1 - share if certificate.higher_is_better else share

    return max(certificates, key=badness)


def describe_one(certificate: Certificate, more: Sequence[tuple[str, str]] = ()) -> str:
    rows = [
        (f"Observed {certificate.quantity}", _observed(certificate)),
        *more,
        (
            "Certified on",
            f"{counted(certificate.n, certificate.unit)}, by the {certificate.theorem}",
        ),
    ]
    return _page(str(certificate), facts(rows), certificate)


def describe_many(certificates: Sequence[Certificate]) -> str:
    if len(certificates) == 1:
        return describe_one(certificates[0])
    worst = weakest(certificates)
    headline = (
        f"All {len(certificates):,} bounds hold together, with {confidence(worst.delta)} "
        f"confidence. The weakest: true {_title(worst)} is {worst.bounds_in_words}."
    )
    rows = [(_title(c), _observed(c), c.bounds_in_words, f"{c.n:,}") for c in certificates]
    table = _table([("", "observed", "true value", f"{worst.unit}s"), *rows])
    return _page(headline, [*table, "", f"  By the {printable(worst.theorem)}."], worst)


def describe_threshold(found: "Threshold") -> str:
    rates = {"recall": found.recall, "false-positive rate": found.false_positive_rate}
    more = [
        (f"Observed {name}", f"{percent(rate)} (not certified)")
        for name, rate in rates.items()
        if rate is not None and name != found.certificate.quantity
    ]
    rule = ("Predict the class", f"where score {found.rule} {found.threshold!r}")
    return describe_one(found.certificate, [*more, rule])


def describe_comparison(comparison: "Comparison", every: bool) -> str:
    leader, standings = comparison.certificate, comparison.standings
    shown = [s for n, s in enumerate(standings) if every or n < MOST_MODELS]
    rows = [("model", "observed", f"true {leader.quantity}", "minus the leader's", "may be best")]
    for standing in shown:
        own, gap = standing.certificate, standing.difference
        difference = "" if gap is None else f"{_observed(gap)} ({_interval(gap)})"
        verdict = "yes" if standing.may_be_best else "no"
        rows.append((standing.name, _observed(own), _interval(own), difference, verdict))
    lines = _table(rows)
    if hidden := len(standings) - len(shown):
        lines.append(f"  and {hidden:,} more; --all lists them")
    units = counted(leader.n, "group" if leader.unit == "group" else "item")
    direction = "Higher" if leader.higher_is_better else "Lower"
    lines += [
        "",
        f"  {direction} is better. On {units}, by the {leader.theorem}.",
        f"  Three separate claims, each with {confidence(leader.delta)} confidence on its own:",
        "  - all the models' intervals hold;",
        "  - all the differences hold;",
        "  - a given best model is marked as one that may be best.",
        "  To rely on all three at once, pass a third of your delta.",
    ]
    return _page(str(comparison), lines, leader)


def describe_look(certificate: Certificate) -> str:
    return f"After {counted(certificate.n, 'row')}: {certificate.bounds_in_words}."


def _title(certificate: Certificate) -> str:
    return f"{certificate.quantity} {certificate.subject}".strip()


def _observed(certificate: Certificate) -> str:
    return certificate.figure(certificate.observed) if certificate.n else "none"


def _interval(certificate: Certificate) -> str:
    lower = certificate.figure(certificate.lower, "down")
    return f"{lower} to {certificate.figure(certificate.upper, 'up')}"


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [("  " + "  ".join(map(str.ljust, row, widths))).rstrip() for row in cells]


def _page(headline: str, body: Sequence[str], certificate: Certificate) -> str:
    vouched = bullets("You vouch that:", certificate.assumptions)
    return "\n".join([printable(headline), "", *body, *vouched])
