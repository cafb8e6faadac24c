"""What a classifier is for: a decision rule on its scores, and the claim that the rule earns.

Give one as `goal` to `CertifiedClassifier`, or to `certify_goal` with any model's scores.
"""

from errbound.errors import Unproven
from errbound.goals.abstain import Abstain
from errbound.goals.decision import make_goal
from errbound.goals.least_loss import BalancedError, Cost
from errbound.goals.likeliest import AUC, Brier, LeastError, TopK
from errbound.goals.one_class import FalsePositiveRate, Precision, Recall
from errbound.goals.sets import Sets

__all__ = [
    "AUC",
    "Abstain",
    "BalancedError",
    "Brier",
    "Cost",
    "FalsePositiveRate",
    "LeastError",
    "Precision",
    "Recall",
    "Sets",
    "TopK",
    "Unproven",
    "make_goal",
]
