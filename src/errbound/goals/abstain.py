"""Answering as many rows as a proven error among the answers allows."""

from errbound.arrays import Bools, Floats
from errbound.goals.goal import Figures, Outcome, Scored, known
from errbound.goals.rules import ABSTAINED, IfConfident, Rule
from errbound.goals.target import Sequential
from errbound.guarantee.breakdown import NATURAL_SHARES


class Abstain(Sequential, frozen=True, tag="abstain"):
    """Answer only the surest rows, so that at most a share `target` of the answers is wrong.

    Parameters
    ----------
    target
        The greatest share of wrong answers, strictly between 0 and 1.

    Examples
    --------
    >>> from errbound.goals import Abstain
    >>> Abstain(0.01)
    Abstain(target=0.01)
    """

    quantity = "error"
    vouched = (*Sequential.vouched, NATURAL_SHARES)

    def rule_at(self, threshold: float, classes: tuple[str, ...]) -> Rule:
        return IfConfident(threshold)

    def ranking(self, rows: Scored) -> tuple[Floats, Bools]:
        return rows.scores.max(axis=1), rows.scores.argmax(axis=1) != rows.column

    def mistakes(self, rule: Rule, rows: Scored) -> tuple[Bools, Bools]:
        predicted = rule.decide(rows.scores)
        return predicted != rows.column, predicted != ABSTAINED

    def figures(self, rule: Rule, rows: Scored) -> Figures:
        wrong, answered = self.mistakes(rule, rows)
        return known({"error": rows.mean(wrong, answered), "share answered": rows.mean(answered)})

    def selection_score(self, outcome: Outcome, figures: Figures, delta: float) -> float:
        return -figures["share answered"]
