"""Any goal on any model's scores. One that needs other rows gets a keyed pilot slice of these."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from errbound.alignment import require_aligned
from errbound.arrays import Array, Bools, Floats
from errbound.data import row_hashes, vectors
from errbound.data.labels import read_labels
from errbound.data.table import Categories
from errbound.errors import InputError
from errbound.goals import Abstain, BalancedError
from errbound.goals.decision import AnyGoal, figure_words, read_goal
from errbound.goals.goal import Figures, Trial
from errbound.goals.least_loss import LeastLoss, are_probabilities
from errbound.goals.one_class import OneClass
from errbound.goals.rounding import Rounding
from errbound.goals.rules import (
    ABSTAINED,
    Cutoff,
    IfConfident,
    LeastCost,
    LikelyClasses,
    Reweighted,
    Rule,
)
from errbound.goals.score_columns import name_columns, read_scores, widened
from errbound.goals.scored import Scored
from errbound.guarantee import keys, provenance
from errbound.guarantee.breakdown import WHOLE_LIST
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence.mean import BoundOptions, Mean, iid_assumptions
from errbound.guarantee.split import IN_ORDER, LEAST_UNITS
from errbound.report.blocks import Report
from errbound.report.certificates import certificate_report
from errbound.wording import counted, quoted

SAME_SCORES = "The scores that the rule will meet are computed, and rounded, exactly as these were."
ROUNDED_OR_NOT = (
    "The scores that the rule will meet are computed as these were. If these were rounded, it was "
    "to the nearest step, and those in use are rounded alike or not at all."
)


class CertifiedRule(NamedTuple):
    """A decision rule for a model's scores, and its certificate.

    Attributes
    ----------
    certificate
        The claim that the rule earns.
    rule
        The rule. Unless it weighs more than two classes, it has a `threshold`.
    classes
        The labels of the scores' columns, as text.
    figures
        What was observed on the certifying rows, by name. They are no bounds.
    single
        If the scores were one column, the place of their class among `classes`.

    Examples
    --------
    >>> from errbound import certify_goal, goals
    >>> found = certify_goal(goals.Recall(0.9, positive=1), [0, 1] * 100, range(200))
    >>> found.rule.threshold, found.classes
    (8.5, ('0', '1'))
    """

    certificate: Certificate
    rule: Rule
    classes: tuple[str, ...]
    figures: Figures
    single: int | None

    def predict(self, scores: Any) -> Array:
        """Return each row's label as text, or None where the rule abstains."""
        return np.array([*self.classes, None])[self.rule.decide(self._read(scores))]

    def answers(self, scores: Any) -> Bools:
        """Return where the rule does not abstain."""
        return np.asarray(self.rule.decide(self._read(scores)) != ABSTAINED)

    def predict_set(self, scores: Any) -> Bools:
        """Return an array of shape (rows, classes) that marks each row's set."""
        if not isinstance(self.rule, LikelyClasses):
            raise InputError("this rule gives no sets; certify the goal Sets")
        return self.rule.sets(self._read(scores))

    def _read(self, scores: Any) -> Floats:
        return widened(read_scores(scores, None), len(self.classes), self.single)

    @property
    def words(self) -> str:
        return _words(self.rule, self.classes, self.single)

    def facts(self) -> list[tuple[str, str]]:
        more = [
            (f"Observed {name}", f"{figure_words(name, value)} (not certified)")
            for name, value in self.figures.items()
            if name != self.certificate.quantity
        ]
        if isinstance(self.rule, Reweighted):
            shares = zip(self.classes, self.rule.shares.tolist(), strict=True)
            more.append(("Shares", ", ".join(f"{quoted(name)} {s!r}" for name, s in shares)))
        return [*more, ("Rule", self.words)]

    def describe(self) -> Report:
        return certificate_report(self.certificate, self.facts())


def certify_goal(
    goal: AnyGoal,
    truth: Any,
    scores: Any,
    delta: float = 0.05,
    groups: Any = None,
    *,
    classes: Sequence[Any] | None = None,
    positive: Any = None,
    prediction: Any = None,
    candidates: int = 1,
    seed: int = 0,
    exact: bool = False,
) -> CertifiedRule:
    """Fix a goal's rule on a model's scores for held-out rows, and certify it.

    Parameters
    ----------
    goal
        One of `errbound.goals`. A target that cannot be proven raises `goals.Unproven`.
    truth
        Labels of shape (rows,).
    scores
        Of shape (rows, classes), as from `predict_proba`; or (rows,), for one class.
    delta
        The chance of a false certificate.
    groups
        Labels of shape (rows,) that tie together the rows of one patient, user or document. Each
        group counts once.
    classes
        The labels of the columns. By default they are the true labels, sorted.
    positive
        The class that a single column speaks for, unless the goal names it.
    prediction
        For `Abstain`, the model's own answers. `scores` is then its confidence in them.
    candidates
        How many models this one was picked from, on these rows.
    seed
        Seeds the pilot slice, about a tenth of the units, which some goals fix their rule on.
    exact
        Vouch that the scores were not rounded, or that those in use are rounded alike. Otherwise a
        threshold stands at the edge of the scores' step, where it means the same either way.

    Returns
    -------
    CertifiedRule
        The rule, which can `predict` from new scores, and its `certificate`.

    Examples
    --------
    >>> from errbound import certify_goal, goals
    >>> found = certify_goal(goals.Recall(0.9, positive=1), [0, 1] * 100, range(200))
    >>> print(found.certificate)
    True recall of class '1' at score >= 8.5 is at least 90.0%, with 95% confidence.
    """
    terms = BoundOptions.checked(delta, candidates, False, seed=seed)
    require_aligned(truth=truth, scores=scores, groups=groups, prediction=prediction)
    labels = vectors.read_names(truth, "truth")
    given = read_scores(scores, len(labels))
    names = vectors.optional_names(groups, "groups", len(labels))
    digest = provenance.digest(labels, *given.T, names)
    if prediction is not None:
        if not isinstance(goal, Abstain) or given.shape[1] > 1:
            raise InputError("a prediction goes with the goal Abstain and one column of confidence")
        both = read_labels(labels, prediction)
        digest = provenance.digest(*both.columns, *given.T, names)
        wrong = (both.truth != both.prediction).astype(np.int32)
        labels, classes = Categories(wrong, ("answer", "wrong")), ["answer"]
    columns, single = name_columns(goal, labels, given.shape[1], classes, positive)
    goal = read_goal(goal, list(dict.fromkeys([*labels.levels, *columns])))
    if isinstance(goal, OneClass) and goal.positive not in columns:
        raise InputError(f"no column of scores is for {quoted(goal.positive)}; give one")
    if isinstance(goal, BalancedError):  # which averages over a class that no row has, too
        labels = Categories(labels.codes, tuple(dict.fromkeys([*labels.levels, *columns])))
    units = None if names is None else names.renumbered().codes
    rows = Scored(widened(given, len(columns), single), columns, labels, units)

    pilot, held_out = _split(rows, terms.seed) if goal.needs_pilot(len(columns)) else (None, rows)
    rounding = None if exact else _rounding(goal, pilot or rows)
    trial = Trial(pilot, held_out, terms, rounding=rounding)
    if (found := goal.attempt(trial)) is None:
        raise goal.shortfall([trial], rows.units)
    rule, evidence = found
    if isinstance(rule, LeastCost | Reweighted) and not are_probabilities(rows.scores):
        raise InputError("this goal weighs probabilities, and the scores are not from 0 to 1")
    if isinstance(evidence, Mean):
        evidence = replace(evidence, subject=f"if you {_words(rule, columns, single)}")
    assumptions = [*iid_assumptions(names is not None, terms.candidates), *goal.vouched]
    unrounded_too = not exact and _survives_rounding(goal, rule, rows)
    assumptions.append(ROUNDED_OR_NOT if unrounded_too else SAME_SCORES)
    if classes is None and not (single and isinstance(goal, OneClass)):
        assumptions += [WHOLE_LIST] * (WHOLE_LIST not in assumptions)  # they named the columns
    if pilot is not None:
        assumptions.insert(1, IN_ORDER)
    certificate = evidence.issue(
        terms.delta, assumptions, guessing=goal.guessing(labels, units), data_digest=digest
    )
    figures = goal.figures(rule, held_out)
    if single is not None and len(labels.levels) > 2:
        del figures["error"]  # the other classes were not told apart
    return CertifiedRule(certificate, rule, columns, figures, single)


def _words(rule: Rule, classes: tuple[str, ...], single: int | None) -> str:
    """A rule that compares the classes also reads a score that the caller never gave."""
    words = rule.words(classes, "score")
    if single is None or isinstance(rule, Cutoff):
        return words
    return f"{words} ({quoted(classes[0])} scores 1 minus the score of {quoted(classes[1])})"


def _rounding(goal: AnyGoal, rows: Scored) -> Rounding:
    """Read the rounding of the columns that the goal's threshold cuts."""
    if isinstance(goal, OneClass):
        return Rounding(rows.scores[:, [rows.classes.index(goal.positive)]])
    return Rounding(rows.scores[:, -1:] if isinstance(goal, LeastLoss) else rows.scores)


def _survives_rounding(goal: AnyGoal, rule: Rule, rows: Scored) -> bool:
    """Tell whether the rule would have given these rows the same answers before any rounding.

    It would not if it weighs classes against each other, or if a tie between classes decides. Nor
    if the pilot slice showed too coarse a step, so that scores lie on the threshold, or if some
    scores are rounded more coarsely than others.
    """
    if isinstance(rule, LeastCost | Reweighted):
        return False
    if _rounding(goal, rows).is_mixed:
        return False
    if goal.needs_pilot(len(rows.classes)) and _rounding(goal, rows).has_ties_at(rule.threshold):
        return False
    if isinstance(rule, Cutoff):
        return True
    highest = rows.scores.max(axis=1)
    tied = highest[np.sum(rows.scores == highest[:, None], axis=1) > 1]
    deciding = tied >= rule.threshold if isinstance(rule, IfConfident) else tied < rule.threshold
    return not deciding.any()


def _split(rows: Scored, seed: int) -> tuple[Scored, Scored]:
    """Return the pilot slice and the rest. `guarantee.split` says why the key may see them all."""
    if rows.units < LEAST_UNITS:
        found = counted(rows.units, "row" if rows.groups is None else "group")
        raise InputError(f"this goal needs a pilot slice, and {found} are too few; collect more")
    own = row_hashes.hash_texts(rows.truth.levels)[rows.truth.codes]
    for column in rows.scores.T:
        own = row_hashes.scramble(own + row_hashes.bits(column))
    units = np.arange(len(rows)) if rows.groups is None else rows.groups
    pilot, rest = keys.shuffle(units, own, seed).pilot(centred=False)
    return rows.take(pilot.rows), rows.take(rest.rows)
