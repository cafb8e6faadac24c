"""The record that a report carries, so that `errbound verify` can read the page itself.

It holds the certificates, and a digest of the rest of the page. That shows text that was edited
after it was written, whatever its wording. It is no signature: whoever edits the text can renew
the digest. So the headline is also held to the record:

- a comparison's headline is its verdict;
- any other shows the bounds of its main certificate, rounded outward, and each of its numbers is a
  figure of the record, rounded, or one of its counts.
"""

import hashlib
import html
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec

from errbound.errors import InputError
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.evidence.change import Change
from errbound.wording import confidence, printable

_OPEN = '<script type="application/json" id="errbound-record">'
_CLOSE = "</script>"
_END = "</main>\n"
_MOST_BYTES = 8 * 2**20  # a certificate by one of the older bounds holds every value
DIGEST = "page_digest"
# It stands outside the record, so that a page still fails if the digest is taken out of that.
DIGEST_MARK = "<!-- The record holds a digest of this page. -->\n"
NO_SIGNATURE = "who wrote the page: its digest is no signature, and a forger could renew it"
SEALED = "It also carries a digest of itself, so the command fails if the page was edited."
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d{1,3}(?!\d))?")


def record_of(
    certificates: Sequence[Certificate], whole: Callable[[], Mapping[str, Any]] | None
) -> dict[str, Any] | None:
    """Return the certificates, or the `whole` record that has them, or None if it is too large."""
    size = 0
    for certificate in certificates:
        size += len(msgspec.json.encode(certificate.inputs))
        if size > _MOST_BYTES:
            return None
    if whole is not None:
        record = dict(whole())
        return record if len(msgspec.json.encode(record)) <= 2 * _MOST_BYTES else None
    first, *others = (certificate.to_dict() for certificate in certificates)
    return {"certificate": first, "certificates": others}


def with_record(page: str, record: Mapping[str, Any]) -> str:
    """Add an HTML element that holds the record as data."""
    before, end, after = page.rpartition(_END)
    before += end + DIGEST_MARK
    digest = page_digest((before + after).encode())
    text = msgspec.json.encode({**record, DIGEST: digest}).decode()
    return before + _OPEN + text.replace("<", r"\u003c") + _CLOSE + after


def page_digest(page: bytes) -> str:
    """Hash a page without its record. Line endings are left out, as Git and editors change them."""
    lines = b"\n".join(page.strip().splitlines())
    return f"sha256:{hashlib.sha256(lines).hexdigest()}"


def split_page(content: bytes) -> tuple[bytes, bytes | None]:
    """Return the JSON inside a report, and the page around it. Any other file is its own JSON."""
    if b"<!doctype html" not in content[:64].lower():
        return content, None
    before, opened, rest = content.partition(_OPEN.encode())
    record, closed, after = rest.partition(_CLOSE.encode())
    if not opened or not closed:
        raise InputError("this page holds no certificate; verify the file that --out stored")
    return record, before + after


class VisiblePage:
    """The text of a report's HTML."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        self.html = content.decode(errors="replace")

    def texts(self, tag: str, within: str | None = None) -> list[str]:
        """Return the text of each element with this tag."""
        elements = re.findall(rf"<{tag}\b[^>]*>(.*?)</{tag}>", within or self.html, re.DOTALL)
        return [html.unescape(re.sub(r"<[^>]*>", "", element)) for element in elements]

    @property
    def headline(self) -> str:
        return " ".join(self.texts("h1"))


class ShownNumber(NamedTuple):
    """A number in a sentence, without its sign, which words such as "worse by" may carry."""

    text: str
    value: Decimal
    step: Decimal  # the most that rounding can have moved it

    def rounds(self, figure: Decimal) -> bool:
        """Tell whether it is a figure, rounded either way, as it stands or as a percentage."""
        size = figure.copy_abs()
        return self.value == size or any(
            abs(self.value - size * scale) < self.step for scale in (1, 100)
        )

    def covers(self, bound: float, outward: int) -> bool:
        """Tell whether it is a bound, rounded up if `outward` is 1 and down if it is -1."""
        signed = self.value.copy_sign(Decimal(bound))
        distances = [outward * (signed - Decimal(bound) * scale) for scale in (1, 100)]
        return any(-self.step / 10**9 <= distance <= self.step for distance in distances)


def numbers_in(text: str) -> list[ShownNumber]:
    numbers = []
    for written in _NUMBER.findall(text):
        value = Decimal(written.replace(",", ""))
        last_place = int(value.as_tuple().exponent)
        if last_place == 0 and value >= 1000:  # its last zeros may only fill places
            last_place = min(int(value.normalize().as_tuple().exponent), value.adjusted() - 2)
        numbers.append(ShownNumber(written, value, Decimal(10) ** last_place))
    return numbers


def unfounded_numbers(text: str, certificates: Sequence[Certificate]) -> list[str]:
    """Return the numbers in a sentence that its certificates do not give."""
    most_count = max(len(certificates), evidence_of(certificates[0]).together)
    numbers = [
        number
        for number in numbers_in(text)
        if number.value > most_count or number.value != number.value.to_integral_value()
    ]
    for certificate in certificates:
        if not numbers:
            break
        figures = _figures_of(certificate)
        numbers = [number for number in numbers if not any(map(number.rounds, figures))]
    return [number.text for number in numbers]


def _figures_of(certificate: Certificate) -> list[Decimal]:
    values = [
        certificate.lower,
        certificate.upper,
        certificate.observed,
        certificate.guessing or 0,
        certificate.n,
        *certificate.range,
        *certificate.estimates.values(),
    ]
    figures = [Decimal(value) for value in values]
    figures.append(Decimal(repr(certificate.delta)))
    names = (
        confidence(certificate.delta),
        certificate.quantity,
        certificate.subject,
        certificate.measure,
        repr(certificate.group_column),
    )
    for name in names:
        figures += [number.value for number in numbers_in(printable(name))]
    return figures


def page_faults(
    page: VisiblePage, record: Mapping[str, Any], certificates: Sequence[Certificate]
) -> Iterator[str]:
    """Check a page that has a digest. A record's `verdict` must be checked by the caller."""
    headline = page.headline
    if "verdict" in record and "models" in record:
        verdict = printable(str(record["verdict"]))
        if headline != verdict:
            yield f"the page's headline is {headline!r}, but its record gives {verdict!r}"
    elif not _states_claim(headline, certificates):
        yield f"the page's headline is {headline!r}, but its record gives {str(certificates[0])!r}"
    if record.get(DIGEST) != page_digest(page.content):
        yield "the page was edited after it was written: its digest does not match"


def _states_claim(headline: str, certificates: Sequence[Certificate]) -> bool:
    main = certificates[0]
    numbers = numbers_in(headline)
    evidence = evidence_of(main)
    if isinstance(evidence, Change) and not evidence.rings(main.delta):
        return not numbers  # it claims nothing
    if isinstance(evidence, Change):  # whose bound is on the side opposite to its `sides`
        is_stated = any(number.rounds(Decimal(evidence.limit)) for number in numbers)
        return is_stated and not unfounded_numbers(headline, certificates)
    if main.sides != "lower" and not any(number.covers(main.upper, 1) for number in numbers):
        return False
    if main.sides != "upper" and not any(number.covers(main.lower, -1) for number in numbers):
        return False
    return not unfounded_numbers(headline, certificates)
