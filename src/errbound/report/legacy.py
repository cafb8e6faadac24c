"""Checking the earliest reports, which carry no digest of their text.

Their wording is fixed, so it is written out here, apart from the code that words reports.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import evidence_of
from errbound.report.record import DIGEST, DIGEST_MARK, VisiblePage
from errbound.wording import confidence, printable

_FIRST_DIGEST_MARK = "It also carries a digest of itself, so the command fails"
_NUMBER = re.compile(r"-?\d[\d,]*(?:\.\d+)?%?")


def predates_digests(page: VisiblePage, record: Mapping[str, Any]) -> bool:
    marks = (DIGEST_MARK.strip(), _FIRST_DIGEST_MARK)
    return DIGEST not in record and not any(mark in page.html for mark in marks)


def table_rows(page: VisiblePage) -> list[list[str]]:
    """Return the cells of every table's body."""
    rows = re.findall(r"<tr\b[^>]*>(<th scope=\"row\".*?)</tr>", page.html, re.DOTALL)
    return [[*page.texts("th", row), *page.texts("td", row)] for row in rows]


def early_page_faults(
    page: VisiblePage, record: Mapping[str, Any], certificates: Sequence[Certificate]
) -> Iterator[str]:
    """Check the headline and the figures under it. The caller checks a record's `verdict`."""
    main = certificates[0]
    if main.range == (0, 1):  # such a page wrote even a cost as a percentage
        main = replace(main, inputs={"measure": "%", **main.inputs})
    headline = page.headline
    if page.texts("title") != [headline]:
        yield "the page's title is not its headline"
    if "verdict" in record and "models" in record:
        if headline != printable(str(record["verdict"])):
            yield f"the page's headline is {headline!r}, but its record gives {record['verdict']!r}"
        return
    if not _states_claim(headline, main, 1 + len(record.get("certificates", ()))):
        yield f"the page's headline is {headline!r}, but its record gives {str(main)!r}"
    yield from _fact_faults(page, main)


def _states_claim(headline: str, main: Certificate, n_listed: int) -> bool:
    joint = re.match(r"All (\d[\d,]{0,15}) bounds hold together", headline)
    if joint and not 1 <= int(joint[1].replace(",", "")) <= min(
        evidence_of(main).together, n_listed
    ):
        return False
    lower = main.figure(main.lower, "down")
    upper = main.figure(main.upper, "up")
    bounds = {
        "both": f"is between {lower} and {upper}",
        "upper": f"is at most {upper}",
        "lower": f"is at least {lower}",
    }
    parts = (
        f"rue {main.quantity} {main.subject}".strip(),  # after "T" or "t"
        bounds[main.sides],
        f"with {confidence(main.delta)} confidence",
    )
    shown = _NUMBER.findall(headline)
    if not all(number in shown for number in _NUMBER.findall(bounds[main.sides])):
        return False
    return all(printable(part) in headline for part in parts)


def _fact_faults(page: VisiblePage, main: Certificate) -> Iterator[str]:
    """Compare each figure that the certificate has too. A page may add words to it."""
    facts = {
        f"Observed {main.quantity}": main.figure(main.observed) if main.n else "none",
        "Certified on": f"{main.n:,}",
        "Theorem": main.theorem,
    }
    if main.guessing is not None:
        facts["Always guessing"] = main.figure(main.guessing)
    for name, value in main.estimates.items():
        facts[name[0].upper() + name[1:]] = main.figure(value)
    expected = {printable(name): _NUMBER.findall(value) for name, value in facts.items()}
    header = page.html.partition("</header>")[0]
    for name, shown in zip(page.texts("dt", header), page.texts("dd", header), strict=False):
        if name in expected and _NUMBER.findall(shown)[:1] != expected[name][:1]:
            given = " ".join(expected[name])
            yield f"the page has {name} = {shown!r}, but its certificate gives {given!r}"
