"""The record that a report carries, so that `errbound verify` can read the page itself.

It holds the certificates, and a digest of the rest of the page. A comparison's record also holds
a digest of its verdict. They show text that was edited after it was written, whatever its wording.
They are no signatures: whoever edits the text can renew its digest.
"""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec

from errbound.errors import InputError
from errbound.guarantee.certificate import Certificate

_OPEN, _CLOSE = '<script type="application/json" id="errbound-record">', "</script>"
_END = "</main>\n"
_MOST_BYTES = 8 * 2**20  # a certificate by one of the older bounds holds every value
DIGEST = "page_digest"
VERDICT_DIGEST = "verdict_digest"
# It stands outside the record, so that a page still fails if the digest is taken out of that.
DIGEST_MARK = "<!-- The record holds a digest of this page. -->\n"


def record_of(
    certificates: Sequence[Certificate], whole: Callable[[], Mapping[str, Any]] | None
) -> dict[str, Any] | None:
    """Return the certificates, or the `whole` record that has them, or None if it is too large."""
    size = 0
    for certificate in certificates:
        if (size := size + len(msgspec.json.encode(certificate.inputs))) > _MOST_BYTES:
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


def with_verdict_digest(record: Mapping[str, Any]) -> dict[str, Any]:
    """Return a comparison's record with the digest that `verify` holds its verdict to."""
    return {**record, VERDICT_DIGEST: verdict_digest(record)}


def verdict_digest(record: Mapping[str, Any]) -> str:
    """Hash a comparison's verdict together with the findings that it puts into words."""
    gate = record.get("gate")
    findings = [
        record["verdict"],
        record["may_be_best"],
        record.get("more_items"),
        record["certificate"].get("data_digest"),
    ]
    if gate is not None:
        findings += [gate.get("outcome"), gate["baseline"], float(gate["margin"]).hex()]
    return f"sha256:{hashlib.sha256(json.dumps(findings).encode()).hexdigest()}"


def page_digest(page: bytes) -> str:
    """Hash a page without its record. Line endings are left out, as Git and editors change them."""
    lines = b"\n".join(page.strip().splitlines())
    return f"sha256:{hashlib.sha256(lines).hexdigest()}"


def split_page(content: bytes) -> tuple[bytes, bytes | None]:
    """Return the JSON inside a report, and the page around it. Any other file is its own JSON."""
    if b"<!doctype html" not in content[:64].lower():
        return content, None
    before, found, rest = content.partition(_OPEN.encode())
    record, closed, after = rest.partition(_CLOSE.encode())
    if not found or not closed:
        raise InputError("this page holds no certificate; verify the file that --out stored")
    return record, before + after
