"""A fold model's probabilities on its own training rows, from which a goal fixes its rule."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from errbound.data.table import Categories
from errbound.goals.goal import Scored
from errbound.tabular.learners.classical.single import Single
from errbound.tabular.learners.mixture import Mixture
from errbound.tabular.learners.training_set import TrainingSet


def pilot_scores(
    rule: Mixture | Single,
    labels: tuple[str, ...],
    paths: Sequence[Any],
    rows: TrainingSet,
    grouped: bool,
) -> Scored:
    """A mixture's are out of sample. A classical rung has none such, which only costs power."""
    first = rows.first_scored
    if isinstance(rule, Mixture):
        offered = (c for path in paths for c in path.candidates) if rule.members else ()
        trials = {id(candidate.predictor): candidate.trial for candidate in offered}
        own = (trials[id(member.predictor)].scores for member in rule.members)
        scores = rule.pool(own, len(rows.y) - first)
    else:
        scores = rule.probabilities(rows.x[first:])
    units = rows.unit_of_row
    shares = np.bincount(rows.y, 1 / np.diff(rows.starts)[units]) / rows.units
    groups = units[first:] - units[first] if grouped else None
    return Scored(scores, labels, Categories(rows.y[first:], labels), groups, shares)
