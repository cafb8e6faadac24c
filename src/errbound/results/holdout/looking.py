"""Taking a look at a hold-out. This is the only place where the sealed results are counted."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from errbound.errors import InputError
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence.sealed import Look, Opened, Proven
from errbound.io.folders import is_run
from errbound.io.results import ResultsFile, open_results
from errbound.io.run import open_run
from errbound.io.tables.options import ReadOptions
from errbound.metrics.evaluation import Certificates
from errbound.results.files.layout import open_models
from errbound.results.files.request import ComparisonRequest, Request
from errbound.results.holdout.answers import Answer
from errbound.results.holdout.ledger import Asked, HoldoutLedger, Outcome, digest_of
from errbound.results.holdout.matching import SealedItems
from errbound.results.holdout.questions import (
    OneModel,
    Question,
    fingerprint_of,
    gate_question,
    open_assumptions,
    unheard,
)
from errbound.wording import counted

FOLDER = "holdout"  # the key of a certificate's source that says where its ledger was
USUAL_DELTA = 0.05
_KEPT_FIELDS = ("measure", "assumed_range", "estimates", "full_names")
Given = Sequence[Path] | ResultsFile  # files, or a table that was made in Python


class Asking(NamedTuple):
    """What a command or `Holdout.check` asks, before its results are opened."""

    results: Given
    request: Request | ComparisonRequest
    require: float | None = None

    def sources(self) -> list[ResultsFile]:
        request = self.request
        if isinstance(self.results, ResultsFile):
            return [self.results]
        if not self.results:
            raise InputError("a hold-out needs results on its sealed items; give their file")
        options = msgspec.convert(request.reading or {}, ReadOptions)
        if isinstance(request, ComparisonRequest):
            # The sealed items may supply these columns, so no file is expected to have them.
            own_columns = msgspec.structs.replace(request, truth=None, by=None, group=None)
            return open_models(self.results, own_columns, options)
        expected = [request.loss, request.score, request.prediction, request.item]
        if is_run(self.results, options):
            return [open_run(self.results, request.where, request.filter, options, expected)]
        return [open_results(self.results[0], request.where, request.filter, options, expected)]

    def one_model(self, ledger: HoldoutLedger, is_last: bool = False) -> OneModel:
        assert isinstance(self.request, Request)
        with unheard():
            return OneModel(SealedItems(ledger), self.sources()[0], self.request, is_last)

    def question(self, ledger: HoldoutLedger) -> Question:
        level = ledger.plan.delta / ledger.plan.looks  # any level would do for a rehearsal
        if isinstance(self.request, ComparisonRequest):
            if self.require is not None:
                raise InputError(
                    "--require judges the leader, whom a hold-out does not name; gate with "
                    "--baseline alone, or use certify for one model"
                )
            with unheard():
                return gate_question(SealedItems(ledger), self.sources(), self.request, level)
        if self.require is None:
            raise InputError(
                "a hold-out only says whether a requirement is proven; give one with --require, "
                "or end its life with `errbound holdout open` for the full certificate"
            )
        return self.one_model(ledger).question(self.require, level)


def check(folder: Path, asking: Asking, delta: float = USUAL_DELTA) -> Answer:
    """Answer one question. `delta` is the command's, which may not differ from the hold-out's."""
    with HoldoutLedger.held(folder) as ledger:
        plan = ledger.plan
        if delta not in (USUAL_DELTA, plan.delta):
            raise InputError(
                f"this hold-out's delta was fixed at {plan.delta:g} when it was made; drop --delta"
            )
        question = asking.question(ledger)
        entry = ledger.entry_for(question.fingerprint)
        is_repeat = entry is not None
        if entry is None:
            _require_a_look(ledger, ledger.looks_left > 0)
        look = ledger.look(None if entry is None else entry.asked.look)
        source = {**question.fields["source"], FOLDER: _place_of(folder)}
        evidence = msgspec.structs.replace(Proven(look=look, **question.fields), source=source)
        certificate = evidence.issue(plan.delta, question.assumptions)
        words = f"true {certificate.title} is {certificate.bounds_in_words}"
        level = look.level(plan.delta)
        if entry is None:
            ledger.ask(Asked(look.number, words, level, claim_digest(evidence), question.sliced))
            outcome: Outcome = "proven" if is_proven(question.test, level) else "not proven"
            entry = ledger.answer(outcome, question.fingerprint)
        proof = certificate if entry.answer == "proven" else None
        return Answer(words, proof, look.number, ledger.looks_left, level, is_repeat)


def is_proven(test: Callable[[float], bool], level: float) -> bool:
    """Run a test. A fault is "not proven": to tell it apart would be a third answer."""
    with suppress(Exception), unheard():
        return bool(test(level))
    return False


def claim_digest(evidence: Proven) -> str:
    """Hash a claim, without how its files were read."""
    claim = msgspec.structs.replace(evidence, source=msgspec.UNSET)
    return digest_of(msgspec.json.encode(claim, order="sorted"))[:32]


def open_sealed(
    folder: Path, asking: Asking, approve: Callable[[Certificates], None] | None = None
) -> Certificates:
    """Certify one model in full, at the price of the next look, and retire the hold-out.

    `approve` is shown the rehearsal's certificates, and may refuse them before a look is spent.
    """
    with HoldoutLedger.held(folder) as ledger:
        delta = ledger.plan.delta
        model = asking.one_model(ledger, is_last=True)
        rehearsed = model.rehearse(delta)
        if approve is not None:
            approve(rehearsed)
        fingerprint = opening_fingerprint(model)
        entry = ledger.entry_for(fingerprint)
        if entry is not None and entry.answer == "opened":
            return opened(model, ledger.look(entry.asked.look), ledger)
        if entry is not None:
            raise _unreadable(entry.asked.look)
        _require_a_look(ledger, ledger.can_open)
        look = ledger.look()
        ledger.ask(
            Asked(look.number, "the full certificate", look.level(delta), "", bool(model.by))
        )
        certificates = None
        with suppress(Exception):
            certificates = opened(model, look, ledger)
        ledger.answer("not proven" if certificates is None else "opened", fingerprint)
        if certificates is None:
            raise _unreadable(look.number)
        return certificates


def opening_fingerprint(model: OneModel) -> str:
    return fingerprint_of({**model.source, "open": True}, [model.matched])


def opened(model: OneModel, look: Look, ledger: HoldoutLedger) -> Certificates:
    delta = ledger.plan.delta
    source = {"certify": model.source, FOLDER: _place_of(ledger.folder)}

    def at_the_sets_delta(base: Certificate) -> Certificate:
        inputs = {name: value for name, value in base.inputs.items() if name != "source"}
        fields: dict[str, Any] = {name: inputs[name] for name in _KEPT_FIELDS if name in inputs}
        if "group_column" in model.units:
            fields["group_column"] = model.units["group_column"]
        stored = replace(base, inputs=inputs).to_dict()
        return Opened(look=look, base=stored, source=source, **fields).issue(
            delta,
            open_assumptions(base),
            guessing=base.guessing,
            notices=base.notices,
            data_digest=base.data_digest,
        )

    return model.certify(look.level(delta)).map(at_the_sets_delta)


def _unreadable(look: int) -> InputError:
    return InputError(
        "the sealed results could not be read, as when one is missing or out of range, and to say "
        f"more would show them. That spent look {look}, and the hold-out stays sealed; try the "
        "same options on the open part, and consider --range and --missing worst"
    )


def _require_a_look(ledger: HoldoutLedger, has_one: bool) -> None:
    if has_one:
        return
    fresh = "make a hold-out from fresh items"
    if ledger.is_retired:
        raise InputError(f"{ledger.folder} was opened, and is retired; {fresh}")
    cure = f"end it with `errbound holdout open`, or {fresh}" if ledger.can_open else fresh
    planned = counted(ledger.plan.looks, "look")
    raise InputError(f"{ledger.folder} has no look left of the {planned} planned; {cure}")


def _place_of(folder: Path) -> str:
    """Return a folder as `verify` will look for it. A certificate holds no absolute path."""
    try:
        return Path(os.path.relpath(folder)).as_posix()
    except ValueError:  # it is on another drive
        return folder.name
