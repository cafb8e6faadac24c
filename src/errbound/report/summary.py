"""Certificates as text."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from errbound.guarantee.certificate import UNBOUNDED, Certificate
from errbound.guarantee.evidence.overall import Overall
from errbound.report.text import bullets, facts, observed_in, table
from errbound.wording import confidence, counted, printable

if TYPE_CHECKING:
    from errbound.report.blocks import Block


def weakest(certificates: Sequence[Certificate]) -> Certificate:
    """Return the one whose bound is nearest to the bad end of its range."""

    def badness(certificate: Certificate) -> float:
        low, high = (0, 1) if certificate.range == UNBOUNDED else certificate.range
        share = (certificate.worst - low) / (high - low)
        return 1 - share if certificate.higher_is_better else share

    return max(certificates, key=badness)


def _is_overall(certificate: Certificate) -> bool:
    return certificate.inputs.get("route") == Overall.__struct_config__.tag


def main_of(certificates: Sequence[Certificate]) -> Certificate:
    """Return the overall figure if there is one, and otherwise the weakest."""
    return weakest([c for c in certificates if _is_overall(c)] or certificates)


def record_of(certificates: Sequence[Certificate]) -> dict[str, Any]:
    """Return the JSON form of certificates that hold together."""
    record: dict[str, Any] = {"certificate": main_of(certificates).to_dict()}
    if len(certificates) > 1:
        record["certificates"] = [certificate.to_dict() for certificate in certificates]
    return record


def describe_one(certificate: Certificate, more: Sequence[tuple[str, str]] = ()) -> str:
    rows = [
        (f"Observed {certificate.quantity}", observed_in(certificate)),
        *certificate.estimated(),
        *more,
        (
            "Certified on",
            f"{counted(certificate.n, certificate.unit)}, by the {certificate.theorem}",
        ),
    ]
    return as_page(str(certificate), facts(rows), certificate)


def describe_many(certificates: Sequence[Certificate]) -> str:
    if len(certificates) == 1:
        return describe_one(certificates[0])
    main = main_of(certificates)
    alike = all(c.theorem == main.theorem for c in certificates)
    by = [f"  {'By' if alike else 'The weakest by'} the {printable(main.theorem)}."]
    if _is_overall(main) and not _is_overall(last := certificates[-1]):
        by = [f"  Overall by the {main.theorem}.", f"  Each slice by the {last.theorem}."]
    return as_page(joint_headline(certificates), [*table(joint_rows(certificates)), "", *by], main)


def joint_rows(certificates: Sequence[Certificate], corner: str = "") -> list[tuple[str, ...]]:
    """Return a heading, and a row for each with its estimates, if any."""
    main = main_of(certificates)
    heads = (corner, "observed", "true value", f"{main.unit}s")
    rows = [(*heads, *(f"{name} (estimate)" for name in main.estimates))]
    for c in certificates:
        more = (
            c.figure(c.estimates[name]) if name in c.estimates else "" for name in main.estimates
        )
        scope = str(c.inputs.get("scope", "")) if _is_overall(main) else ""  # said above
        title = c.title.replace(f" {scope}", "") if scope else c.title
        rows.append((title, observed_in(c), c.bounds_in_words, f"{c.n:,}", *more))
    return rows


def joint_headline(certificates: Sequence[Certificate]) -> str:
    main = main_of(certificates)
    which = "Overall" if _is_overall(main) else "The weakest"
    return (
        f"All {len(certificates):,} bounds hold together, with {confidence(main.delta)} "
        f"confidence. {which}: true {main.title} is {main.bounds_in_words}{main.condition}."
    )


def describe_look(certificate: Certificate) -> str:
    bounds = certificate.bounds_in_words + certificate.condition
    return f"After {counted(certificate.n, 'row')}: {bounds}."


def lines_of(blocks: Sequence["Block"]) -> list[str]:
    """Lay out sentences, lists and tables for a terminal."""
    from errbound.report.blocks import Beside, Bullets, TableBlock

    lines = []
    for block in (b for one in blocks for b in (one.blocks if isinstance(one, Beside) else [one])):
        if isinstance(block, TableBlock):
            lines += ["", *table([block.heads, *block.rows]), ""]
        elif isinstance(block, Bullets):
            lines += [f"  {block.title}", *bullets("", block.items)[2:]]
        elif isinstance(block, str):
            lines += textwrap.wrap(
                printable(block),
                100,
                initial_indent="  ",
                subsequent_indent="  ",
                break_on_hyphens=False,
            )
    return lines[not lines[0] :]


def as_page(headline: str, body: Sequence[str], certificate: Certificate) -> str:
    vouched = bullets("Assumptions, which you vouch for:", certificate.assumptions)
    return "\n".join([printable(headline), "", *body, *vouched])
