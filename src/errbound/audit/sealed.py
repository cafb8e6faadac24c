"""A sealed hold-out against people who shape each model by the earlier answers.

Every model here has the same true error, so all that a search can gain is luck.
"""

from functools import partial
from tempfile import TemporaryDirectory

import numpy as np

from errbound.arrays import Bools
from errbound.audit.route import PATIENT_ERROR, Edge, Generator, Route, patients
from errbound.bounds import binomial_upper
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence.sealed import Look, Opened, Proven
from errbound.results.counts import certify_counts
from errbound.simulate.claims import Claim, Claims

ITEMS = 500
LOOKS = 50
TRUE_ERROR = 0.3
_EDITED = 0.2  # the share of the items whose outcome an edit draws anew
_BARELY = 1e-9


class SimulatedHoldout:
    """Answers as a hold-out does, on errors of 0 and 1, without its files.

    If not `priced`, it pays for the number of looks and not for their answers, which is invalid.
    """

    def __init__(self, looks: int, delta: float, priced: bool = True) -> None:
        self.look = Look("simulated", looks, ())
        self._delta = delta
        self._priced = priced
        self._level = self.look.level(delta)

    def bound(self, errors: int, items: int) -> float:
        """Return what the next look would prove of so many errors. Anyone can work that out."""
        return binomial_upper(errors, items, self._level)

    def check(self, wrong: Bools, require: float) -> Certificate | None:
        look = self.look
        is_proven = self.bound(int(wrong.sum()), len(wrong)) <= require
        self.look = Look(look.holdout, look.planned, (*look.earlier, is_proven))
        if self._priced:
            self._level = self.look.level(self._delta)
        return _proven(look, require, len(wrong), self._delta) if is_proven else None

    def open(self, wrong: Bools) -> Certificate | float:
        base = certify_counts(int(wrong.sum()), len(wrong), self._level)
        if not self._priced:
            return base.upper
        return Opened(look=self.look, base=base.to_dict()).issue(self._delta)


def _proven(look: Look, require: float, items: int, delta: float) -> Certificate:
    return Proven(
        look=look,
        quantity="error",
        higher_is_better=False,
        range=(0.0, 1.0),
        required=require,
        n=items,
        unit="row",
    ).issue(delta)


def edited(wrong: Bools, rng: Generator) -> Bools:
    return np.where(rng.random(len(wrong)) < _EDITED, rng.random(len(wrong)) < TRUE_ERROR, wrong)


def keep_if_better(
    rng: Generator, delta: float, looks: int = LOOKS, items: int = ITEMS, priced: bool = True
) -> Claims:
    """Each look asks whether an edit has fewer errors than the kept prompt is known to have."""
    holdout = SimulatedHoldout(looks, delta, priced)
    kept = rng.random(items) < TRUE_ERROR
    to_beat = round(TRUE_ERROR * items)
    step = max(round(items**0.5 / 5), 1)
    claims: list[Claim] = []
    for _ in range(looks):
        wrong = edited(kept, rng)
        certificate = holdout.check(wrong, holdout.bound(to_beat, items))
        if certificate is not None:
            claims.append((certificate, TRUE_ERROR))
            kept = wrong
            to_beat = max(to_beat - step, 0)
    return [*claims, (holdout.open(kept), TRUE_ERROR)]


def until_it_passes(
    rng: Generator, delta: float, looks: int = LOOKS, items: int = ITEMS, priced: bool = True
) -> Claims:
    """Each look asks of a new model for a requirement that is barely false."""
    holdout = SimulatedHoldout(looks, delta, priced)
    for _ in range(looks):
        certificate = holdout.check(rng.random(items) < TRUE_ERROR, TRUE_ERROR - _BARELY)
        if certificate is not None:
            return certificate, TRUE_ERROR
    return holdout.open(rng.random(items) < TRUE_ERROR), TRUE_ERROR


def combining(
    rng: Generator, delta: float, looks: int = LOOKS, items: int = ITEMS, priced: bool = True
) -> Claims:
    """The labels are coin flips. Each look learns whether a guesser was lucky, and then all vote.

    A guesser that was unlucky votes the other way.
    """
    holdout = SimulatedHoldout(looks, delta, priced)
    labels = rng.random(items) < 0.5
    votes = rng.uniform(-0.5, 0.5, items)  # which break ties
    claims: list[Claim] = []
    for _ in range(looks):
        guesses = rng.random(items) < 0.5
        certificate = holdout.check(guesses != labels, holdout.bound(items // 2, items))
        if certificate is not None:
            claims.append((certificate, 0.5))
        votes += np.where(guesses == (certificate is not None), 1, -1)
    return [*claims, (holdout.open((votes > 0) != labels), 0.5)]


def seeing_scores(rng: Generator, delta: float, looks: int = LOOKS, items: int = ITEMS) -> Claims:
    """Each edit's score is seen, the better prompt is kept, and all count as fixed candidates."""
    kept = rng.random(items) < TRUE_ERROR
    for _ in range(looks - 1):
        kept = min(kept, edited(kept, rng), key=np.sum)
    return certify_counts(int(kept.sum()), items, delta, candidates=looks), TRUE_ERROR


def _through_files(rng: Generator, delta: float) -> Claims:
    """The rows of a patient err together, and the hold-out must find that out for itself."""
    from errbound.results.holdout.holdout import Holdout

    wrong, patient = patients(rng, 60)
    rows = [{"id": row, "patient_id": int(name)} for row, name in enumerate(patient)]
    with TemporaryDirectory() as folder:
        holdout = Holdout.create(rows, folder, looks=1, delta=delta, group="patient_id")
        answer = holdout.check(losses=dict(enumerate(wrong)), require=PATIENT_ERROR - _BARELY)
    return (answer.certificate or 1.0), PATIENT_ERROR


# The second of two looks has a quarter of delta, so the luckiest of four models spends it all.
_SECOND = Look("simulated", 2, (False,))


def _worst_proven(bad: Bools, delta: float) -> Certificate:
    """It asks for what two errors would prove. If that fails, it claims nothing."""
    level = _SECOND.level(delta)
    require = certify_counts(2, len(bad), level).upper
    is_proven = certify_counts(int(bad.sum()), len(bad), level).upper <= require
    return _proven(_SECOND, require if is_proven else 1.0, len(bad), delta)


def _worst_opened(bad: Bools, delta: float) -> Certificate:
    base = certify_counts(int(bad.sum()), len(bad), _SECOND.level(delta))
    return Opened(look=_SECOND, base=base.to_dict()).issue(delta)


ROUTES = {
    "holdout-edits": Route("50 keep-if-better edits on sealed items", keep_if_better),
    "holdout-retries": Route("50 tries at a requirement that is barely false", until_it_passes),
    "holdout-combining": Route("a vote of 50 guessers, by their answers", combining),
    "holdout-groups": Route("60 patients, through the split and the ledger", _through_files),
    "worst-holdout-proven": Route("the luckiest of 4 models", Edge(_worst_proven, models=4)),
    "worst-holdout-opened": Route("the luckiest of 4 models", Edge(_worst_opened, models=4)),
    "invalid-seen-scores": Route(
        "50 keep-if-better edits, paid for as 50 candidates", seeing_scores, valid=False
    ),
    "invalid-unpriced-answers": Route(
        "a vote of 50 guessers, each look at delta / 50",
        partial(combining, priced=False),
        valid=False,
    ),
}
