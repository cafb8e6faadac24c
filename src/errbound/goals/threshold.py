"""The threshold on one score that meets a target recall or false-positive rate."""

from typing import Any, Literal, NamedTuple

from errbound.data import vectors
from errbound.errors import InputError
from errbound.goals import FalsePositiveRate, Recall
from errbound.goals.from_scores import certify_goal
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence.threshold import FixedSequence
from errbound.report.blocks import Report
from errbound.report.certificates import certificate_report
from errbound.wording import percent


class Threshold(NamedTuple):
    """The result of `certify_threshold`: predict the positive class where `score rule threshold`.

    Attributes
    ----------
    threshold
        The score at which the prediction changes.
    rule
        How a score is compared with it: ">=" or ">".
    certificate
        The claim that the target is met.
    recall, false_positive_rate
        As observed, or None with no rows to observe. Only the target is certified.

    Examples
    --------
    >>> from errbound import certify_threshold
    >>> certify_threshold([0, 1] * 100, range(200), positive=1, recall=0.9).recall
    0.96
    """

    threshold: float
    rule: Literal[">=", ">"]
    certificate: Certificate
    recall: float | None
    false_positive_rate: float | None

    def facts(self) -> list[tuple[str, str]]:
        rates = {"recall": self.recall, "false-positive rate": self.false_positive_rate}
        more = [
            (f"Observed {name}", f"{percent(rate)} (not certified)")
            for name, rate in rates.items()
            if rate is not None and name != self.certificate.quantity
        ]
        return [*more, ("Predict the class", f"where score {self.rule} {self.threshold!r}")]

    def describe(self) -> Report:
        return certificate_report(self.certificate, self.facts())


def certify_threshold(
    truth: Any,
    scores: Any,
    delta: float = 0.05,
    *,
    positive: Any,
    recall: float | None = None,
    false_positive_rate: float | None = None,
    candidates: int = 1,
    exact: bool = False,
) -> Threshold:
    """Find the highest threshold that meets `recall`, or the lowest for `false_positive_rate`.

    A higher score must speak for the class `positive`. Scores need no range.

    Parameters
    ----------
    truth
        Labels of shape (rows,), on rows that the model has not seen.
    scores
        The model's scores, of shape (rows,).
    delta
        The chance of a false certificate.
    positive
        The class to be found.
    recall, false_positive_rate
        One or the other: the target, fixed beforehand.
    candidates
        How many models this one was picked from, on these rows.
    exact
        Vouch that the scores were not rounded, or that those in use are rounded alike. Otherwise
        the threshold stands at the edge of the scores' step, where it means the same either way.

    Returns
    -------
    Threshold
        The `threshold`, how to apply it, and its `certificate`.

    Examples
    --------
    >>> from errbound import certify_threshold
    >>> found = certify_threshold([0, 1] * 100, range(200), positive=1, recall=0.9)
    >>> found.rule, found.threshold
    ('>=', 8.5)
    """
    for_recall = recall is not None
    if for_recall == (false_positive_rate is not None):
        raise InputError("give one target: a recall, or a false-positive rate")
    kind, target = (Recall, recall) if for_recall else (FalsePositiveRate, false_positive_rate)
    assert target is not None
    vectors.as_vector(scores, "scores")  # which must be one column
    goal = kind(target, positive)
    found = certify_goal(goal, truth, scores, delta, candidates=candidates, exact=exact)
    search = FixedSequence.of(found.certificate)
    seen = map(found.figures.get, ("recall", "false-positive rate"))
    return Threshold(search.threshold, search.rule, found.certificate, *seen)
