"""What a hold-out says: an answer, and its status. Neither tells anything of the sealed results."""

import json
import math
from dataclasses import dataclass
from typing import Any

from errbound.bounds import binomial_upper
from errbound.guarantee.certificate import Certificate
from errbound.report.blocks import Block, Facts, Report, TableBlock
from errbound.report.markdown import as_markdown
from errbound.report.notebook import Displayed
from errbound.report.text import chance
from errbound.results.holdout.ledger import HoldoutLedger
from errbound.wording import confidence, counted, one_line, percent

_ERROR_RATES = (0.0, 0.05, 0.1, 0.2, 0.3, 0.5)
_NOTHING_MORE = (
    "The sealed part says no more. This is also its answer if a result could not be read, as when "
    "one is blank or out of range. To learn more, certify the open items' results alone."
)
_EARLIER_MODEL = (
    "This answer is about the model of that look. If yours has changed since, it proves nothing "
    "of the change, and to keep or drop changes by such repeats voids the later answers."
)


@dataclass(frozen=True, repr=False)
class Answer(Displayed):
    """A hold-out's answer to one question. It is true if the claim was proven.

    Attributes
    ----------
    question
        The claim that was asked about, in words.
    certificate
        Claims the requirement and no more, or is None if that was not proven.
    look
        The number of the look that gave the answer.
    looks_left
        How many more the plan has.
    level
        The part of the hold-out's delta at which the claim was tested.
    repeated
        Whether an earlier look had this question and these results, so that none was spent.

    Examples
    --------
    >>> import tempfile
    >>> from errbound import Holdout
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sealed = Holdout.create(range(400), folder, looks=20)
    ...     answer = sealed.check(scores=[True] * 200, require=0.99)
    >>> answer.proven, answer.certificate, answer.looks_left
    (False, None, 19)
    """

    question: str
    certificate: Certificate | None
    look: int
    looks_left: int
    level: float
    repeated: bool

    @property
    def proven(self) -> bool:
        return self.certificate is not None

    def __bool__(self) -> bool:
        return self.proven

    def __str__(self) -> str:
        if self.certificate is None:
            return f"Not proven that {self.question}."
        sure = f"with {confidence(self.certificate.delta)} confidence{self.certificate.condition}"
        return f"Proven: {self.question}, {sure}."

    def __repr__(self) -> str:
        return one_line(self, str(self))

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form, as `errbound certify --holdout --json` prints it."""
        return {
            "proven": self.proven,
            "question": self.question,
            "look": self.look,
            "looks_left": self.looks_left,
            "level": self.level,
            "repeated": self.repeated,
            "certificate": None if self.certificate is None else self.certificate.to_dict(),
        }

    def to_json(self) -> str:
        """Return the JSON text, which `verify` checks if the claim was proven."""
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def to_markdown(self) -> str:
        """Return a summary for a pull request, as `--markdown` prints it."""
        return as_markdown(self.describe())

    def describe(self) -> Report:
        look = str(self.look)
        if self.repeated:
            look += ", which had this question and these results, so none was spent"
        rows = [("Look", look), ("Looks left", str(self.looks_left))]
        opening: list[Block] = [Facts([*rows, ("Tested at", chance(self.level))])]
        if self.repeated:
            opening.append(_EARLIER_MODEL)
        if self.certificate is None:
            return Report("Hold-out", str(self), opening=[*opening, _NOTHING_MORE])
        return Report("Hold-out", str(self), [self.certificate], opening=opening)


def status_of(ledger: HoldoutLedger) -> dict[str, Any]:
    """Return the state of a hold-out, from its sizes and its past answers alone."""
    plan = ledger.plan
    level = ledger.look().level(plan.delta) if ledger.can_open else None
    provable = []
    if level is not None:
        for rate in _ERROR_RATES:
            errors = math.floor(rate * plan.sealed_units)
            bound = binomial_upper(errors, plan.sealed_units, level)
            provable.append({"errors": errors, "error_at_most": bound})
    return {
        "looks": plan.looks,
        "looks_used": len(ledger.entries),
        "looks_left": ledger.looks_left,
        "can_open": ledger.can_open,
        "retired": ledger.is_retired,
        "delta": plan.delta,
        "item": plan.item,
        "group": plan.group,
        "open_rows": plan.open_rows,
        "sealed_rows": plan.sealed_rows,
        "sealed_units": plan.sealed_units,
        "next_level": level,
        "provable": provable,
        "answers": [
            {"question": entry.asked.question, "answer": entry.answer or "interrupted"}
            for entry in ledger.entries
        ],
    }


def status_report(ledger: HoldoutLedger) -> Report:
    plan = ledger.plan
    status = status_of(ledger)
    headline = f"{ledger.looks_left} of {counted(plan.looks, 'look')} left."
    if ledger.is_retired:
        headline = "This hold-out was opened, and is retired."
    elif not ledger.looks_left and ledger.can_open:
        headline += " It can still be opened."
    sealed = counted(plan.sealed_rows, "row")
    if plan.unit_of_row:
        sealed += f" in {counted(plan.sealed_units, 'group')}"
    rows = [
        ("Open", counted(plan.open_rows, "row")),
        ("Sealed", sealed),
        ("Confidence", f"{confidence(plan.delta)}, for all its answers together"),
    ]
    level = status["next_level"]
    if level is not None:
        price = math.log2(plan.delta / level)
        rows.append(("Next look", f"tested at {chance(level)}, a price of {price:.1f} bits"))
    blocks: list[Block] = [Facts(rows)]
    if status["provable"]:
        cells = []
        for row in status["provable"]:
            seen = percent(1 - row["errors"] / plan.sealed_units)
            bound = row["error_at_most"]
            cells.append((seen, percent(1 - bound, "down"), percent(bound, "up")))
        heads = ("if it scores", "it proves a score of", "or an error of")
        blocks += ["What the next look can prove of a model, on outcomes of 0 and 1:"]
        blocks += [TableBlock(heads, cells)]
    if ledger.entries:
        answers = enumerate(status["answers"], 1)
        looks = [(str(number), row["answer"], row["question"]) for number, row in answers]
        blocks.append(TableBlock(("look", "answer", "question"), looks))
    return Report("Hold-out", headline, opening=blocks)
