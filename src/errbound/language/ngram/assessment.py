"""Scoring an n-gram model on a text, and certifying it there if the text is fresh.

Two guards stand between the text and its evidence, and neither can make a claim false.
Text that is plainly the model's own gets no claim at all. A stray sentence of its own counts as
wholly wrong: that loss is still fixed with the model, and it is never below the true one.
"""

import math
import warnings
from typing import NamedTuple, get_args

import numpy as np

from errbound.arrays import Floats, Ints
from errbound.errors import InputError, Notice
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence.language import TextUnit, certify_tokens
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.language.ngram.corpus import UNKNOWN, Corpus, Text, as_corpus
from errbound.language.ngram.model import NgramModel, TokenScores
from errbound.wording import counted, one_line, percent, quoted

_RUN = 20  # neighbouring sentences whose mean loss is compared with the others'
_SIGMAS = 4
_MOST_COPIES = 0.1
_MORE_UNKNOWN = 0.1


class TextAssessment(NamedTuple):
    """The scores, and either a certificate or the reason why there is none."""

    scores: TokenScores
    certificate: Certificate | None
    refusal: str | None

    def __repr__(self) -> str:
        claim = self.certificate or "Not certified"
        return one_line(self, f"perplexity {self.scores.perplexity:,.1f}. {claim}")


def certify_next_word(
    model: NgramModel,
    text: Text,
    delta: float = 0.05,
    *,
    unit: TextUnit | None = None,
    candidates: int = 1,
    bound: str = "gaffke",
    seed: int = 0,
) -> Certificate:
    """Bound the share of tokens that the model guesses wrongly in a new sentence or document.

    Parameters
    ----------
    model
        A fitted `NgramModel`.
    text
        Sentences that neither trained it nor fitted its weights. An empty one ends a document.
    delta
        The chance of a false certificate.
    unit
        What was drawn independently. By default "document" if the text has several, and otherwise
        "sentence".
    candidates
        How many models this one was picked from, on this text. All must be fixed beforehand.
    bound, seed
        The theorem, and the seed of its shuffle if it has one, as in `certify`.

    Returns
    -------
    Certificate
        An upper bound on the true share of wrong guesses.

    Examples
    --------
    >>> from errbound import NgramModel, certify_next_word
    >>> model = NgramModel(order=2).fit(["the cat sat", "the cat ran", "a dog sat"] * 9)
    >>> certify_next_word(model, ["the dog sat", "a cat ran", "the dog ran"]).n
    3
    """
    if not isinstance(model, NgramModel):
        raise InputError("certify_next_word takes a fitted NgramModel, then the text")
    options = BoundOptions.checked(delta, candidates, two_sided=False, bound=bound, seed=seed)
    _, certificate, refusal = assess(model, as_corpus(text), options, unit)
    if certificate is None:
        raise InputError(f"{refusal}; certify on fresh text")
    for notice in certificate.notices:
        warnings.warn(notice, Notice, stacklevel=2)
    return certificate


def assess(
    model: NgramModel, text: Corpus, options: BoundOptions, unit: TextUnit | None
) -> TextAssessment:
    """Score a text, and certify the model on it unless it was used in fitting."""
    unit = _unit(text, unit)
    fitted = model.state_
    scores = model.evaluate(text)
    leaked = fitted.seen.leaked(text, scores.sentence_bits)
    refusal = fitted.seen.reuse(text, leaked)
    if refusal:
        return TextAssessment(scores, None, refusal)
    notices = _signs_of_dependence(text, scores, unit, fitted.seen.long)
    n_leaked = int(np.count_nonzero(leaked))
    if n_leaked:
        notices.append(
            f"The certificate counts {counted(n_leaked, 'long sentence')} as wholly wrong, for "
            "being in the model's training or held-out text too."
        )
    notices += _signs_of_mismatch(scores, fitted.levels[0].counts)
    units = scores.sentence if unit == "sentence" else text.documents[scores.sentence]
    certificate = certify_tokens(
        scores.wrong | leaked[scores.sentence],
        units,
        unit,
        options,
        guessing=_baseline_error(scores, units),
        notices=tuple(notices),
        model_digest=model.digest(),
        data_digest=text.digest(),
    )
    return TextAssessment(scores, certificate, None)


def _unit(text: Corpus, unit: TextUnit | None) -> TextUnit:
    if unit is None:
        return "document" if text.document_count > 1 else "sentence"
    if unit not in get_args(TextUnit):
        raise InputError(f"there is no unit {quoted(unit)}; choose sentence or document")
    if unit == "document" and text.document_count == 1:
        raise InputError("the text is one document; put an empty line between documents")
    return unit


def _baseline_error(scores: TokenScores, units: Ints) -> float:
    """Return the error of always guessing the token that does best on this text."""
    sizes = np.bincount(units)
    right = np.bincount(scores.tokens, ~scores.unknown / sizes[units])
    return 1 - float(right.max()) / len(sizes)


def _signs_of_dependence(text: Corpus, scores: TokenScores, unit: TextUnit, long: int) -> list[str]:
    notices = []
    documents = text.document_count
    if unit == "sentence" and 1 < documents < len(text):
        notices.append(
            f"Empty lines part the text into {documents:,} documents, but its sentences are taken "
            "as independent. If those of a document are alike, the bound may be too low."
        )
    elif unit == "sentence" and _comes_in_runs(scores.sentence_bits / (text.lengths + 1)):
        notices.append(
            "Neighbouring sentences score alike, as in running or sorted text, so they may not "
            "be independent draws. If they come in documents, put an empty line between those."
        )
    elif unit == "document" and documents < min(len(text), 30):
        notices.append(
            f"Empty lines part the text into only {documents} documents, so the bound is wide. "
            "If the sentences were drawn one by one, declare --unit sentence."
        )
    longer = text.fingerprints[text.lengths >= long]
    copies = len(longer) - len(np.unique(longer))
    if copies > _MOST_COPIES * len(text):
        notices.append(
            f"{copies:,} of the {len(text):,} sentences repeat an earlier one, which the training "
            "text seldom does. Copies are no independent draws; remove them."
        )
    return notices


def _signs_of_mismatch(scores: TokenScores, unigrams: Ints) -> list[str]:
    unknown = float(scores.unknown.mean())
    in_training = unigrams[UNKNOWN] / unigrams.sum(dtype=float)
    if unknown <= 2 * in_training + _MORE_UNKNOWN:
        return []
    return [
        f"{percent(unknown)} of the tokens are unknown, against {percent(in_training)} in "
        "training, which can make perplexity look low. Match the training text's case and "
        "punctuation."
    ]


def _comes_in_runs(values: Floats) -> bool:
    """Tell whether the means of runs vary more than they would in a random order."""
    runs = len(values) // _RUN
    if runs < 5 or np.ptp(values) < 1e-9:
        return False
    run_means = values[: runs * _RUN].reshape(runs, _RUN).mean(axis=1)
    ratio = run_means.var(ddof=1) * _RUN / values.var()
    spread = 2 / (9 * (runs - 1))  # the cube root of a chi-square is nearly normal
    return bool(np.cbrt(ratio) > 1 - spread + _SIGMAS * math.sqrt(spread))
