"""The report of one certificate, or of several that hold together."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from errbound.guarantee.certificate import UNBOUNDED, Certificate as Certificate
from errbound.guarantee.evidence.mean import Mean
from errbound.report.blocks import (
    Beside,
    Block,
    Bullets,
    Facts,
    Picture,
    Report,
    Section,
    TableBlock,
    plot,
)
from errbound.report.text import observed_in
from errbound.wording import confidence, counted, quoted

MOST_DRAWN = 20


def weakest(certificates: Sequence[Certificate]) -> Certificate:
    """Return the one whose bound is nearest to the bad end of its range."""

    def badness(certificate: Certificate) -> float:
        low, high = (0, 1) if certificate.range == UNBOUNDED else certificate.range
        share = (certificate.worst - low) / (high - low)
        return 1 - share if certificate.higher_is_better else share

    return max(certificates, key=badness)


def _is_overall(certificate: Certificate) -> bool:
    from errbound.guarantee.evidence.overall import Overall

    return certificate.route == Overall.__struct_config__.tag


def is_gap(certificate: Certificate) -> bool:
    """Tell whether it bounds the largest gap between segments. Their ratios are scores."""
    from errbound.guarantee.evidence.disparity import Disparity

    return certificate.route == Disparity.__struct_config__.tag and not certificate.higher_is_better


def main_of(certificates: Sequence[Certificate]) -> Certificate:
    """Return the overall figure or the widest gap if there is one, and otherwise the weakest."""
    if len(certificates) == 1:
        return certificates[0]
    return weakest([c for c in certificates if _is_overall(c) or is_gap(c)] or certificates)


def record_of(certificates: Sequence[Certificate]) -> dict[str, Any]:
    """Return the JSON form of certificates that hold together."""
    record: dict[str, Any] = {"certificate": main_of(certificates).to_dict()}
    if len(certificates) > 1:
        record["certificates"] = [certificate.to_dict() for certificate in certificates]
    return record


def at_a_glance(certificate: Certificate, rows: Sequence[tuple[str, str]]) -> Beside:
    """Return the figures behind a claim, beside a picture of the range that it allows."""
    caption = f"The bar covers every {certificate.quantity} that the claim allows."
    return Beside([Facts(rows), Picture(plot("intervals", certificate), caption, 1.3)])


def unit_name(certificate: Certificate) -> str:
    return "item" if certificate.groups_are_items else certificate.unit


def certified_on(certificate: Certificate) -> tuple[str, str]:
    units = counted(certificate.n, unit_name(certificate))
    if certificate.groups_are_items:
        units += f" (one for each {quoted(certificate.group_column)})"
    return "Certified on", f"{units}, by the {certificate.theorem}"


def certificate_report(certificate: Certificate, more: Sequence[tuple[str, str]] = ()) -> Report:
    """`more` adds figures to those that the certificate has."""
    rows = [(f"Observed {certificate.quantity}", observed_in(certificate))]
    rows += certificate.estimated()
    rows += more
    if certificate.guessing is not None:
        rows.append(("Always guessing", certificate.figure(certificate.guessing)))
    rows.append(certified_on(certificate))
    opening = [at_a_glance(certificate, rows)]
    return Report("Certificate", str(certificate), [certificate], certificate.notices, opening)


def _as_notebook(certificate: Certificate) -> str:
    from errbound.report.notebook import as_notebook

    return as_notebook(certificate_report(certificate))


Certificate._as_notebook = _as_notebook


def joint_report(certificates: Sequence[Certificate]) -> Report:
    """The certificates must have been issued together, or the headline would be false."""
    if len(certificates) == 1:
        return certificate_report(certificates[0])
    main = main_of(certificates)
    by_quantity: dict[str, list[Certificate]] = {}
    for certificate in certificates:
        by_quantity.setdefault(certificate.quantity, []).append(certificate)
    pictures = [_ranges(alike) for alike in by_quantity.values()]
    return Report(
        "Certificates",
        joint_headline(certificates),
        [main, *(c for c in certificates if c is not main)],
        [notice for c in certificates for notice in c.notices],
        [_joint_table(certificates, main), _theorems(certificates, main)],
        [Section("The certified ranges", [Beside(pictures)])],
        gated=certificates,
    )


def joint_headline(certificates: Sequence[Certificate]) -> str:
    main = main_of(certificates)
    which = "Overall" if _is_overall(main) else "The weakest"
    return (
        f"All {len(certificates):,} bounds hold together, with {confidence(main.delta)} "
        f"confidence. {which}: true {main.title} is {main.bounds_in_words}{main.condition}."
    )


def _joint_table(certificates: Sequence[Certificate], main: Certificate) -> TableBlock:
    heads = ["figure", "observed", "true value", f"{unit_name(main)}s"]
    heads += [f"{name} (estimate)" for name in main.estimates]
    rows = []
    for certificate in certificates:
        title = certificate.title
        if certificate.scope and _is_overall(main):  # the headline has said it
            title = title.replace(f" {certificate.scope}", "")
        row = [title, observed_in(certificate), certificate.bounds_in_words, f"{certificate.n:,}"]
        for name in main.estimates:
            estimate = certificate.estimates.get(name)
            row.append("" if estimate is None else certificate.figure(estimate))
        rows.append(row)
    return TableBlock(heads, rows, [certificate is main for certificate in certificates])


def _theorems(certificates: Sequence[Certificate], main: Certificate) -> str:
    last = certificates[-1]
    if _is_overall(main) and not _is_overall(last):
        return f"Overall by the {main.theorem}. Each slice by the {last.theorem}."
    if all(certificate.theorem == main.theorem for certificate in certificates):
        return f"By the {main.theorem}."
    return f"The weakest by the {main.theorem}."


def _ranges(certificates: list[Certificate]) -> Picture:
    """Draw certificates of one quantity."""
    first = certificates[0]
    caption = f"The certified range of each {first.quantity}."
    if len(certificates) > MOST_DRAWN:
        ranked = sorted(certificates, key=lambda c: c.worst, reverse=not first.higher_is_better)
        certificates = ranked[:MOST_DRAWN]
        caption = f"The {MOST_DRAWN} weakest bounds on {first.quantity}."
    drawn = {c.subject.removeprefix("of ").removeprefix("in "): c for c in certificates}
    return Picture(plot("intervals", drawn), caption, 1.1 + 0.3 * len(drawn))


def is_within(certificate: Certificate, value: float, require: float) -> bool:
    """Tell whether a value of the certificate's quantity is at least as good as `require`."""
    return value >= require if certificate.higher_is_better else value <= require


def outlook(certificate: Certificate, require: float) -> str:
    """Return a sentence to follow a requirement that was not met, if more data might meet it."""
    from errbound.guarantee.claims import evidence_of

    if not isinstance(evidence_of(certificate), Mean):  # a target's bound stays where it was set
        return ""
    observed = certificate.observed
    if not certificate.n or observed == require or not is_within(certificate, observed, require):
        return ""
    units = f"{unit_name(certificate)}s"
    return f" The observed {observed_in(certificate)} meets it, so more {units} may prove it."


def with_requirement(report: Report, require: float | None) -> Report:
    """Open a report with whether its bounds meet a requirement, if there is one."""
    if require is None:
        return report
    certificates = report.gated or report.certificates[:1]
    first = certificates[0]
    side = "at least" if first.higher_is_better else "at most"
    asked = f"The requirement of {side} {first.figure(require)}"
    failed = [c for c in certificates if not is_within(c, c.worst, require)]
    outcome: Block
    if failed:
        lines = [
            f"True {c.title} is only shown to be {c.bounds_in_words}.{outlook(c, require)}"
            for c in failed
        ]
        outcome = Bullets(lines, f"{asked} is not met:", warning=True)
    elif len(certificates) == 1 and first.subject:
        outcome = f"{asked} is met by the true {first.title}."
    else:
        outcome = f"{asked} is met."
    return replace(report, opening=[outcome, *report.opening])
