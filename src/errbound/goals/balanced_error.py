"""The least average of the classes' miss rates."""

import numpy as np
from msgspec.structs import asdict

from errbound.arrays import Ints
from errbound.data.table import Categories
from errbound.goals.goal import Figures, Outcome
from errbound.goals.least_loss import LeastLoss, cheapest_cutoff
from errbound.goals.rules import Reweighted, Rule
from errbound.goals.scored import Scored
from errbound.guarantee.breakdown import WHOLE_LIST
from errbound.guarantee.covering import Rate, rate_of
from errbound.guarantee.evidence.mean import BalancedMean, BoundOptions, Mean


class BalancedError(LeastLoss, frozen=True, tag="balanced error"):
    """Predict as if the classes were equally common, and bound the average of their miss rates.

    A class that the certifying rows lack counts as always missed.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from errbound import CertifiedClassifier
    >>> from errbound.goals import BalancedError
    >>> X, y = make_blobs(150, random_state=0)
    >>> model = CertifiedClassifier(family="bayes", goal=BalancedError()).fit(X, y)
    >>> model.certificate_.quantity
    'balanced error'
    """

    vouched = (WHOLE_LIST,)

    def needs_pilot(self, classes: int) -> bool:
        return True

    def fix(self, pilot: Scored | None, classes: tuple[str, ...]) -> Rule:
        assert pilot is not None
        shares = pilot.shares
        if shares is None:
            counts = np.bincount(pilot.column + 1, minlength=len(classes) + 1)[1:] + 0.5
            shares = counts / counts.sum()
        two = len(classes) == 2
        cutoff = cheapest_cutoff(pilot, (1 - np.eye(2)) / shares[:, None]) if two else None
        return cutoff or Reweighted(shares)

    def evidence(self, rule: Rule, rows: Scored, terms: BoundOptions) -> Mean:
        grouped = rows.groups is not None
        union = terms.mean("balanced error", _misses(rule, rows), grouped)
        return union if grouped else BalancedMean(**asdict(union))

    def figures(self, rule: Rule, rows: Scored) -> Figures:
        rates = [rate.mean() if rate.n else 1.0 for rate in _misses(rule, rows)]
        return {"balanced error": float(np.mean(rates))} | super().figures(rule, rows)

    def regret(self, found: Outcome, figures: Figures, delta: float) -> float:
        """The bounds for groups are too slow to compute for every fold."""
        grouped = isinstance(found.evidence, Mean) and found.evidence.unit == "group"
        return figures["balanced error"] if grouped else super().regret(found, figures, delta)

    def guessing(self, truth: Categories, groups: Ints | None) -> float:
        return 1 - 1 / len(truth.levels)


def _misses(rule: Rule, rows: Scored) -> list[Rate]:
    """The classes come in the order of their names, however the rows were read."""
    wrong, truth = rule.decide(rows.scores) != rows.column, rows.truth
    return [rate_of(wrong, truth.codes == k, rows.groups) for k in np.argsort(truth.levels)]
