"""Any goal on any model's scores. One that needs other rows gets a keyed pilot slice of these."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec.structs import replace

from errbound.alignment import require_aligned
from errbound.arrays import Array, Bools, Floats
from errbound.data import frames, row_hashes, vectors
from errbound.data.labels import find_class, read_labels, spelt
from errbound.data.table import Categories
from errbound.errors import InputError
from errbound.goals import Abstain, BalancedError, FalsePositiveRate, Recall
from errbound.goals.decision import AnyGoal, figure_words, read_goal
from errbound.goals.goal import CalibrationData, Figures, Scored, known
from errbound.goals.least_loss import LeastLoss, are_probabilities
from errbound.goals.likeliest import OfScores
from errbound.goals.one_class import OneClass
from errbound.goals.rounding import Rounding
from errbound.goals.rules import (
    ABSTAINED,
    LARGEST,
    Cutoff,
    IfConfident,
    LeastCost,
    Likeliest,
    LikelyClasses,
    Reweighted,
    Rule,
)
from errbound.guarantee import keys, provenance
from errbound.guarantee.breakdown import WHOLE_LIST
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.evidence.mean import BoundOptions, Mean, iid_assumptions
from errbound.guarantee.evidence.threshold import FixedSequence
from errbound.guarantee.split import IN_ORDER, LEAST_UNITS
from errbound.report.blocks import Report
from errbound.report.certificates import certificate_report
from errbound.wording import counted, listed, one_line, quoted

ANY_SCORE = (-LARGEST, LARGEST)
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
    >>> result = certify_goal(goals.Recall(0.9, positive=1), [0, 1] * 100, range(200))
    >>> result.rule.threshold, result.classes
    (8.5, ('0', '1'))
    """

    certificate: Certificate
    rule: Rule
    classes: tuple[str, ...]
    figures: Figures
    single: int | None

    def __repr__(self) -> str:
        return one_line(self, f"{self.words}. {self.certificate}")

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
        more = _observed_facts(self.figures, self.certificate)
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
        How many models this one was picked from, on these rows. All must be fixed beforehand.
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
    >>> result = certify_goal(goals.Recall(0.9, positive=1), [0, 1] * 100, range(200))
    >>> print(result.certificate)
    True recall of class '1' at score >= 8.5 is at least 90.0%, with 95% confidence.
    """
    options = BoundOptions.checked(delta, candidates, False, seed=seed)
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
    if isinstance(goal, OfScores):
        raise InputError("this goal fixes no rule; certify the metric of that name with evaluate")
    if isinstance(goal, OneClass) and goal.positive not in columns:
        raise InputError(f"no column of scores is for {quoted(goal.positive)}; give one")
    if isinstance(goal, BalancedError):  # which averages over a class that no row has, too
        labels = Categories(labels.codes, tuple(dict.fromkeys([*labels.levels, *columns])))
    units = None if names is None else names.renumbered().codes
    rows = Scored(widened(given, len(columns), single), columns, labels, units)

    pilot, held_out = None, rows
    if goal.needs_pilot(len(columns)):
        pilot, held_out = _split(rows, options.seed)
    rounding = None if exact else _rounding(goal, pilot or rows)
    data = CalibrationData(pilot, held_out, options, rounding=rounding)
    outcome = goal.calibrate(data)
    if outcome is None:
        raise goal.shortfall([data], rows.units)
    rule, evidence = outcome
    if isinstance(rule, LeastCost | Reweighted) and not are_probabilities(rows.scores):
        raise InputError("this goal weighs probabilities, and the scores are not from 0 to 1")
    if isinstance(evidence, Mean):
        evidence = replace(evidence, subject=f"if you {_words(rule, columns, single)}")
    assumptions = [*iid_assumptions(names is not None, options.candidates), *goal.vouched]
    unrounded_too = not exact and _survives_rounding(goal, rule, rows)
    assumptions.append(ROUNDED_OR_NOT if unrounded_too else SAME_SCORES)
    labels_named_columns = classes is None and not (single and isinstance(goal, OneClass))
    if labels_named_columns and WHOLE_LIST not in assumptions:
        assumptions.append(WHOLE_LIST)
    if pilot is not None:
        assumptions.insert(1, IN_ORDER)
    certificate = evidence.issue(
        options.delta, assumptions, guessing=goal.guessing(labels, rows.weights), data_digest=digest
    )
    figures = goal.figures(rule, held_out)
    if single is not None and len(labels.levels) > 2:
        del figures["error"]  # the other classes were not told apart
    return CertifiedRule(certificate, rule, columns, figures, single)


def _observed_facts(figures: Figures, certificate: Certificate) -> list[tuple[str, str]]:
    """Return a line for each figure but the one that is certified."""
    return [
        (f"Observed {name}", f"{figure_words(name, value)} (not certified)")
        for name, value in figures.items()
        if name != certificate.quantity
    ]


def _words(rule: Rule, classes: tuple[str, ...], single: int | None) -> str:
    """Describe a rule. One that compares classes may read a score that the caller never gave."""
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
    if isinstance(rule, LeastCost | Likeliest | Reweighted):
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
        few = counted(rows.units, "row" if rows.groups is None else "group")
        raise InputError(f"this goal needs a pilot slice, and {few} are too few; collect more")
    hashes = row_hashes.hash_texts(rows.truth.levels)[rows.truth.codes]
    for column in rows.scores.T:
        hashes = row_hashes.scramble(hashes + row_hashes.bits(column))
    units = np.arange(len(rows)) if rows.groups is None else rows.groups
    pilot, rest = keys.shuffle(units, hashes, seed).pilot(centred=False)
    return rows.take(pilot.rows), rows.take(rest.rows)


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

    def __repr__(self) -> str:
        return one_line(self, f"score {self.rule} {self.threshold!r}. {self.certificate}")

    def facts(self) -> list[tuple[str, str]]:
        rates = {"recall": self.recall, "false-positive rate": self.false_positive_rate}
        more = _observed_facts(known(rates), self.certificate)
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
        How many models this one was picked from, on these rows. All must be fixed beforehand.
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
    >>> result = certify_threshold([0, 1] * 100, range(200), positive=1, recall=0.9)
    >>> result.rule, result.threshold
    ('>=', 8.5)
    """
    goal: Recall | FalsePositiveRate
    if recall is not None and false_positive_rate is None:
        goal = Recall(recall, positive)
    elif false_positive_rate is not None and recall is None:
        goal = FalsePositiveRate(false_positive_rate, positive)
    else:
        raise InputError("give one target: a recall, or a false-positive rate")
    vectors.as_vector(scores, "scores")  # which must be one column
    result = certify_goal(goal, truth, scores, delta, candidates=candidates, exact=exact)
    search = FixedSequence.of(result.certificate)
    return Threshold(
        threshold=search.threshold,
        rule=search.rule,
        certificate=result.certificate,
        recall=result.figures.get(Recall.quantity),
        false_positive_rate=result.figures.get(FalsePositiveRate.quantity),
    )


def read_scores(scores: Any, rows: int | None) -> Floats:
    """Return checked scores of shape (rows, columns)."""
    array = frames.to_array(scores)
    columns = array.T if array.ndim == 2 and array.shape[1] else [array]
    numbers = (vectors.as_numbers(column, "scores", rows) + 0.0 for column in columns)
    return np.column_stack([vectors.read_values(c, "scores", ANY_SCORE, False) for c in numbers])


def widened(given: Floats, classes: int, single: int | None) -> Floats:
    """Return a column for each class. A `single` column gets its complement beside it."""
    wanted = classes if single is None else 1
    if given.shape[1] != wanted:
        columns = counted(given.shape[1], "column")
        raise InputError(
            f"the scores have {columns}, not {wanted:,}; give one for each of `classes`"
        )
    return given if single is None else np.hstack([1 - given, given])


def name_columns(
    goal: object, truth: Categories, width: int, classes: Sequence[Any] | None, positive: Any
) -> tuple[tuple[str, ...], int | None]:
    """Return the label of each column of scores, and the place of the only one that was given."""
    if classes is None and width > 1:
        return _sorted(truth.levels), None
    if classes is not None:
        names = tuple(spelt(label, truth.levels) for label in classes)
        if len(set(names)) < len(names):
            raise InputError("a class is named twice; give each column of scores its own")
        if not set(names) & set(truth.levels):
            raise InputError(f"no row has any of the labels {listed(names)}; check their spelling")
        if len(names) > 1 or isinstance(goal, Abstain):
            return names, None
        positive = names[0]
    if positive is None and isinstance(goal, OneClass):
        positive = goal.positive
    if positive is None:
        raise InputError("say which class the one column of scores speaks for, with `positive`")
    name = truth.levels[find_class(positive, truth.levels)]
    others = [other for other in truth.levels if other != name]
    if isinstance(goal, OneClass) and goal.on(truth.levels).positive != name:
        raise InputError(f"the scores are for {quoted(name)}, and the goal for another class")
    if len(others) != 1 and not isinstance(goal, OneClass):
        raise InputError(
            f"one column of scores serves this goal for two classes, and there are "
            f"{len(truth.levels):,}; give a column for each"
        )
    return (others[0] if len(others) == 1 else f"not {name}", name), 1


def _sorted(names: Sequence[str]) -> tuple[str, ...]:
    """Sort as scikit-learn does: numbers by their value."""
    try:
        return tuple(sorted(names, key=float))
    except ValueError:
        return tuple(sorted(names))
