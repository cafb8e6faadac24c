"""Certificates for a language model's next-word error, and for a parser.

The tokens of a sentence depend on one another, so the unit is the sentence or the document. A
unit's loss is the share of its tokens that the model got wrong. For a model fixed beforehand
that is a fixed function of the unit, with values in [0, 1], so independent units give
independent losses and a bound on their mean applies (see `mean` and `tally`).
The claim is for a token of a new unit, with short and long units counting equally.

A parser is certified on true trees that had no part in making it.
For a fixed parser, a sentence's loss is a fixed function of its true tree, with values in [0, 1],
and so is a document's mean loss. Independent units therefore give independent losses, and a
bound on their mean applies (see `mean` and `tally`). The same holds for the gain over
the grammar's own choice, in [-1, 1], and for whether a unit's gain is positive, which is 0 or 1
and gets the exact binomial bound. Each of the three claims has its own delta.

F1 pooled over a corpus is a ratio of sums, not a mean over units, and is not certified.
"""

from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec import UNSET, UnsetType
from msgspec.structs import asdict

from errbound.arrays import Bools, Floats, Ints
from errbound.guarantee import tally
from errbound.guarantee.certificate import Certificate, Claim
from errbound.guarantee.evidence.mean import BoundOptions, Mean, iid_assumptions

TextUnit = Literal["sentence", "document"]
_DIFFERENCE = (-1.0, 1.0)
_ROUNDING = 1e-9  # a mean gain no larger than this may be none


class NextWord(Mean, frozen=True, kw_only=True, tag="next word"):
    text_unit: TextUnit

    def claim(self, delta: float) -> Claim:
        return replace(super().claim(delta), unit=self.text_unit)


def certify_tokens(
    wrong: Bools, units: Ints, unit: TextUnit, options: BoundOptions, **context: Any
) -> Certificate:
    """Bound the error, given the number of each token's unit. `context` is as in `issue`."""
    rates = options.tally(wrong.astype(np.float64), units)
    mean = options.mean("next-word error", [rates], True, subject=f"averaged over {unit}s")
    assumptions = [
        *iid_assumptions(False, options.candidates, f"{unit}s"),
        f"Every {unit} counts equally, however long: the claim is for their average.",
    ]
    return NextWord(**asdict(mean), text_unit=unit).issue(options.delta, assumptions, **context)


class ParseMean(Mean, frozen=True, kw_only=True, tag="parses"):
    loss: str | UnsetType = UNSET  # the name of the loss that is averaged, which ends the subject

    def claim(self, delta: float) -> Claim:
        grouped = self.unit == "group"
        unit = "document" if grouped else "sentence"
        subject = self.subject
        if self.loss:
            measured = f"{self.loss}, per sentence" if grouped else self.loss
            subject = f"{subject} ({measured}) averaged over {unit}s".strip()
        return replace(super().claim(delta), unit=unit, subject=subject)


class Claims(NamedTuple):
    """On the loss; and for a reranker, on its gain and on how often it gains."""

    loss: Certificate
    gain: Certificate | None
    helps: Certificate | None


def certify_parses(
    losses: Floats,
    base_losses: Floats | None,
    documents: Ints | None,
    loss_name: str,
    options: BoundOptions,
    **context: Any,
) -> Claims:
    """Take a loss for each sentence, and its document's number. `context` is as in `issue`."""
    unit = "sentence" if documents is None else "document"
    assumptions = iid_assumptions(False, options.candidates, f"{unit}s")
    assumptions.append(f"The claim is for the average {unit}: each counts equally, however long.")

    grouped = documents is not None

    def claim(
        quantity: str, subject: str, counts: tally.Tally, loss: str | UnsetType
    ) -> Certificate:
        higher = quantity != "loss"
        mean = options.mean(quantity, [counts], grouped, higher_is_better=higher, subject=subject)
        return ParseMean(**asdict(mean), loss=loss).issue(options.delta, assumptions, **context)

    loss = claim("loss", "", options.tally(losses, documents), loss_name)
    if base_losses is None:
        return Claims(loss, None, None)
    gains = base_losses - losses
    graded = tally.tally(gains, _DIFFERENCE, documents, options.bound, options.seed, roundings=1)
    by_unit = gains if documents is None else tally.group_means(gains, documents, _DIFFERENCE)[0]
    wins = tally.Ones(int(np.count_nonzero(by_unit > _ROUNDING)), len(by_unit))
    return Claims(
        loss,
        claim("gain", "from reranking", graded, loss_name),
        claim("chance", f"that reranking lowers the loss on a new {unit}", wins, UNSET),
    )
