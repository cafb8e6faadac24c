"""Cheap looks at whether the families that wait in reserve would earn their time.

On a long table, kernels and forests cost several times what boosting does, and on most they add
nothing to it. Where they do, so does a plain vote of each row's nearest neighbours.

On a short table, boosting and the network take longest where smooth boundaries part the
classes, and there they add nothing to a kernel. A forest that falls far behind is the sign of that.
"""

import numpy as np

from errbound.arrays import Floats
from errbound.tabular.learners import forest
from errbound.tabular.learners.calibration import probabilities
from errbound.tabular.learners.centres import find_nearest
from errbound.tabular.learners.ladder import ScoredRung
from errbound.tabular.learners.metric import Weighted, standard_knots
from errbound.tabular.learners.training_set import TrainingSet

_MOST_ASKED, _MOST_VOTERS = 1500, 8000  # rows
_MOST_COLUMNS = 64  # the most important ones, along which distance is measured
_WEIGHING_TREES = 5
_NEIGHBOURS = 6
_BLOCK = 128  # rows whose distances are in memory at once
_LEAST_GAINS = (0.025, 0.06)  # shares of the squared error, for classes and for numbers
_MOST_BEHIND = 0.25  # the share of the leader's code by which a forest's may be longer


def keeps_up(trees: ScoredRung, leader: ScoredRung) -> bool:
    """Tell whether a forest's code is nearly as short as the leader's."""
    return trees.bits <= leader.bits * (1 + _MOST_BEHIND)


def finds_more(leader: ScoredRung, training_set: TrainingSet) -> bool:
    """Tell whether blending in the neighbours' votes takes a fair part off the leader's error."""
    votes = _votes(training_set)
    rows = slice(training_set.first_scored, training_set.first_scored + len(votes))
    fitted = leader.scores[: len(votes)]
    if not training_set.regression:
        sharpness, prior, _ = leader.calibration
        fitted = probabilities(fitted, sharpness, prior, training_set.log_prior)
    missed = (training_set.targets(rows) - fitted).ravel()
    offered = (votes - fitted).ravel()
    # The blend's gain is the square of their correlation.
    least_gain = _LEAST_GAINS[training_set.regression]
    needed = np.sqrt(least_gain * (missed @ missed) * (offered @ offered))
    return bool(missed @ offered > needed)


def _votes(training_set: TrainingSet) -> Floats:
    """Return the mean target of the nearest earlier rows, for the first of the scored rows."""
    first = training_set.first_scored
    asked = training_set.x[first : first + _MOST_ASKED]
    voters = training_set.x[: min(first, _MOST_VOTERS)]
    weights = forest.importances(training_set, _WEIGHING_TREES).clip(0).astype(np.float32)
    weights[np.argsort(-weights, kind="stable")[_MOST_COLUMNS:]] = 0
    metric = Weighted(True, standard_knots(voters, training_set.layout.numeric), weights)
    points, centres = metric.embed(asked), np.asfortranarray(metric.embed(voters))
    nearest = np.full((len(points), _NEIGHBOURS), -1)
    gaps = np.empty(_NEIGHBOURS)
    one_class = np.zeros(max(len(voters), _BLOCK), np.int64)
    own_units = np.arange(len(voters))  # so that any row may vote
    for start in range(0, len(points), _BLOCK):
        distances = metric.distances(points[start : start + _BLOCK], centres)
        find_nearest(distances, one_class, one_class, own_units, gaps, nearest[start:])
    shares = 1 / np.arange(1, _NEIGHBOURS + 1)
    return np.asarray(shares @ training_set.targets(slice(len(voters)))[nearest] / shares.sum())
