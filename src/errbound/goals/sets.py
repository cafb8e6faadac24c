"""Small sets of classes that provably hold the true one for a share of rows."""

import numpy as np

from errbound.arrays import Bools, Floats
from errbound.goals.goal import Figures, Outcome, Scored, known
from errbound.goals.rules import LARGEST, LikelyClasses, Rule
from errbound.goals.target import Monotone
from errbound.guarantee.breakdown import NATURAL_SHARES


class Sets(Monotone, frozen=True, tag="sets"):
    """Give each row a set of classes, which holds the true one for at least a share `target`.

    A set always holds the likeliest class. The share is over all rows, not for each class.

    Parameters
    ----------
    target
        The least share of rows whose set holds the true class, strictly between 0 and 1.

    Examples
    --------
    >>> from errbound.goals import Sets
    >>> Sets(0.95)
    Sets(target=0.95)
    """

    quantity = "coverage"
    vouched = (*Monotone.vouched, NATURAL_SHARES)

    def rule_at(self, threshold: float, classes: tuple[str, ...]) -> Rule:
        return LikelyClasses(threshold)

    def ranking(self, rows: Scored) -> tuple[Floats, Bools]:
        """Return the highest threshold at which each row's set holds its true class."""
        highest = np.where(rows.column < 0, -np.inf, rows.scores[np.arange(len(rows)), rows.column])
        highest[rows.scores.argmax(axis=1) == rows.column] = LARGEST
        return highest, np.ones(len(rows), bool)

    def mistakes(self, rule: Rule, rows: Scored) -> tuple[Bools, Bools]:
        held = _sets(rule, rows)[np.arange(len(rows)), rows.column] & (rows.column >= 0)
        return ~held, np.ones(len(rows), bool)

    def figures(self, rule: Rule, rows: Scored) -> Figures:
        return known(
            {
                "coverage": rows.mean(~self.mistakes(rule, rows)[0]),
                "mean set size": rows.mean(_sets(rule, rows).sum(axis=1)),
                "error": rows.mean(rows.wrong(rule)),
            }
        )

    def selection_score(self, outcome: Outcome, figures: Figures, delta: float) -> float:
        """Among sets of one class each, the more accurate model wins."""
        return figures["mean set size"] + 1e-9 * figures["error"]


def _sets(rule: Rule, rows: Scored) -> Bools:
    assert isinstance(rule, LikelyClasses)
    return rule.sets(rows.scores)
