"""Verifying the certificates in a command's JSON or a report, and recounting them."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from errbound.certified import Check, DataFile
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import arithmetic_faults, kind_of
from errbound.guarantee.evidence.best_fold import BestFold
from errbound.report.legacy import early_page_faults, predates_digests
from errbound.report.visible import NO_SIGNATURE, VisiblePage, page_faults
from errbound.results.files.comparison_record import comparison_checks, is_comparison
from errbound.results.files.legacy import leaderboard_on
from errbound.results.files.record_summary import summary_faults
from errbound.verification import Verification, verify


def verify_records(
    certificates: Sequence[Certificate],
    data: DataFile | None = None,
    text: bytes | None = None,
    page: bytes | None = None,
) -> Verification:
    """Check every certificate, the JSON `text` that held them, and the `page` that held that.

    The result carries the first certificate.
    """
    main, *others = certificates
    result = verify(main, data if issubclass(kind_of(main), BestFold) else None)
    faults = [
        *result.faults,
        *(f"{c.quantity} {c.subject}: {fault}" for c in others for fault in arithmetic_faults(c)),
    ]
    if faults:
        return Verification(main, False, (), tuple(faults))
    if others:
        more = f"so do the bounds of the {len(others):,} other certificates in the file"
        result = replace(result, checked=(*result.checked, more))
    if text is not None:
        result = _around(result, certificates, text, page)
    if data is None or not result:
        return result
    from errbound.results.files.certifying import recount

    if faults := recount(certificates, data):
        return replace(result, faults=tuple(faults))
    same = "the data's digest is the one in the record, and it gives the same counts"
    return replace(result, recounted=True, checked=(*result.checked, same))


def _around(
    result: Verification, certificates: Sequence[Certificate], text: bytes, page: bytes | None
) -> Verification:
    """Check what a file says beside its certificates."""
    main, record = certificates[0], msgspec.json.decode(text)
    checks, unchecked = list[Check](), list[str]()
    if page is not None:
        shown = VisiblePage(page)
        if predates_digests(shown, record):
            board = None if is_comparison(record, main) else leaderboard_on(shown, record)
            if board is not None:
                record, checks = board
            faults = list(early_page_faults(shown, record, certificates))
            passed = ["the page's headline follows from its certificates"]
            unchecked = ["the page's other words and figures, as it carries no digest of them"]
        else:
            faults = list(page_faults(shown, record, certificates))
            passed = [
                "the figures in the page's headline follow from its certificates",
                "the whole page matches the digest in its record",
            ]
            unchecked = [NO_SIGNATURE]
        checks += [Check(not faults, text) for text in faults or passed]
    if is_comparison(record, main):
        findings = comparison_checks(record)
        checks = [*findings.checks, *checks]
        unchecked = [*findings.unchecked, *unchecked]
        result = replace(result, verdict=findings.verdict)
    elif page is None:
        checks += [Check(False, fault) for fault in summary_faults(text, main)]
        unchecked += ["any figure in the file that is not a certificate"] * (len(certificates) > 1)
    return result.with_checks(checks, unchecked)
