"""Verifying a hold-out's certificates against its ledger, and counting them again.

A recount is free, so it must be no way to ask a new question. It counts only the very results that
the look had, and of any others it says no more than that they differ.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from errbound.certified import Check, DataFile
from errbound.errors import InputError
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.claims import evidence_of
from errbound.guarantee.evidence.sealed import Opened, Proven
from errbound.io.tables.options import AS_FOUND
from errbound.results.files.request import ComparisonRequest, Request
from errbound.results.holdout import looking
from errbound.results.holdout.ledger import HoldoutLedger, TakenLook, is_holdout

_NO_LEDGER = (
    "that the hold-out's ledger has this look and its answer; give its folder with --holdout"
)
_ON_TRUST = "that the sealed items stayed unseen, and the ledger was never copied or rolled back"
_OTHER_RESULTS = "these are not the results that the look was taken on, so they were not counted"


class Rechecked(NamedTuple):
    checks: list[Check]
    unchecked: list[str]
    recounted: bool = False


def recheck(
    certificates: Sequence[Certificate],
    record: Mapping[str, Any],
    data: DataFile | None,
    folder: Path | None,
) -> Rechecked:
    """Check one look's certificates, whose arithmetic has passed, and the record around them."""
    main = certificates[0]
    evidence = evidence_of(main)
    assert isinstance(evidence, Proven | Opened)
    source = evidence.source or {}
    looks = {(getattr(evidence_of(c), "look", None), c.delta) for c in certificates}
    if len(looks) > 1:
        return Rechecked([Check(False, "the record holds a certificate from another look")], [])
    stated = {
        "proven": True,
        "question": f"true {main.title} is {main.bounds_in_words}",
        "look": evidence.look.number,
        "level": evidence.look.level(main.delta),
    }
    for name, value in stated.items():
        if record.get(name, value) != value:
            fault = f"the record has {name} = {record[name]!r}, but its certificate has {value!r}"
            return Rechecked([Check(False, fault)], [])

    if folder is None:
        recorded = Path(str(source.get(looking.FOLDER, "")))
        if not is_holdout(recorded):
            if data is not None:
                raise InputError("a recount needs the hold-out; give its folder with --holdout")
            return Rechecked([], [_NO_LEDGER, _ON_TRUST])
        folder = recorded
    ledger = HoldoutLedger(folder)
    fault = _ledger_fault(evidence, main.delta, ledger)
    if fault:
        return Rechecked([Check(False, f"{fault} in {folder}")], [])
    number = evidence.look.number
    checks = [Check(True, f"the ledger in {folder} has look {number}, with this level and answer")]
    if data is None:
        return Rechecked(checks, [_ON_TRUST])
    fault = _recount_fault(certificates, evidence, data, ledger, ledger.entries[number - 1])
    checks.append(Check(not fault, fault or "the results are the look's own, and give its answer"))
    return Rechecked(checks, [_ON_TRUST], not fault)


def _ledger_fault(evidence: Proven | Opened, delta: float, ledger: HoldoutLedger) -> str:
    look = evidence.look
    if look.holdout != ledger.identity:
        return "the certificate is for another hold-out than the one"
    if look.number > len(ledger.entries):
        return f"look {look.number} is missing from the ledger"
    if look != ledger.look(look.number) or delta != ledger.plan.delta:
        return "the certificate's level does not follow from the plan and the earlier answers"
    entry = ledger.entries[look.number - 1]
    if isinstance(evidence, Opened):
        return "" if entry.answer == "opened" else f"look {look.number} did not open the hold-out"
    if entry.answer != "proven" or entry.asked.claim != looking.claim_digest(evidence):
        return f"this claim was not proven by look {look.number}"
    return ""


def _recount_fault(
    certificates: Sequence[Certificate],
    evidence: Proven | Opened,
    data: DataFile,
    ledger: HoldoutLedger,
    entry: TakenLook,
) -> str:
    source = evidence.source or {}
    request: Request | ComparisonRequest
    try:
        if "compare" in source:
            request = msgspec.convert(source["compare"], ComparisonRequest)
        else:
            request = msgspec.convert(source.get("certify"), Request)
    except msgspec.ValidationError as error:
        return f"the record of how its files were read is damaged ({error})"
    if data.options != AS_FOUND:
        request = msgspec.structs.replace(request, reading=data.options.declared())
    asking = looking.Asking([data.path, *data.more], request)

    if isinstance(evidence, Opened):
        if not isinstance(request, Request):
            return "the record of how its file was read is damaged"
        model = asking.one_model(ledger, is_last=True)
        if ledger.entry_for(looking.opening_fingerprint(model)) is not entry:
            return _OTHER_RESULTS
        fresh = [_counts(c) for c in looking.opened(model, evidence.look, ledger)]
        are_same = all(_counts(certificate) in fresh for certificate in certificates)
        return "" if are_same else "the results do not give the counts in the record"

    if isinstance(request, Request):
        asking = asking._replace(require=evidence.required)
    question = asking.question(ledger)
    if ledger.entry_for(question.fingerprint) is not entry:
        return _OTHER_RESULTS
    if not looking.is_proven(question.test, evidence.look.level(ledger.plan.delta)):
        return "the results do not prove the claim at the look's level"
    return ""


def _counts(certificate: Certificate) -> object:
    return evidence_of(Certificate.from_dict(certificate.to_dict()["inputs"]["base"]))
