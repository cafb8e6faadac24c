"""The rows' weights at the door of a fit. They steer the training, and may weigh the claim."""

from dataclasses import replace
from typing import Any

import numpy as np

from errbound.arrays import Floats
from errbound.data.sample import Sample
from errbound.errors import InputError
from errbound.goals.decision import AnyGoal
from errbound.goals.goal import unit_weights
from errbound.goals.likeliest import LeastError
from errbound.guarantee.weighted import RowWeights
from errbound.metrics.evaluation import read_row_weights


def with_max_weight(sample: Sample, max_weight: Any) -> Sample:
    """Check the weights against their declared limit, if there is one."""
    if max_weight is None:
        return sample
    if sample.weights is None:
        raise InputError(
            "--max-weight (max_weight=) is the limit of the rows' weights; give those with "
            "--weight (sample_weight=), or drop it"
        )
    return replace(sample, max_weight=read_row_weights(sample.weights, max_weight).most)


def claim_weights(sample: Sample) -> RowWeights | None:
    """Return the weights that a claim on these rows is counted with."""
    if sample.weights is None or sample.max_weight is None:
        return None
    return RowWeights(sample.weights, sample.max_weight)


def counting_weights(sample: Sample) -> Floats:
    """Return what each row counts for in an estimate of the certified quantity."""
    weights = unit_weights(sample.rows, sample.unit_of_row)
    row_weights = claim_weights(sample)
    if row_weights is None or not row_weights.values.any():
        return weights
    return np.asarray(weights * row_weights.values / row_weights.most)


def weighted_goal(goal: AnyGoal | None) -> AnyGoal:
    """Return the goal of a classifier whose claim is weighted."""
    if goal is None:
        return LeastError()
    if not goal.takes_weights:
        raise InputError(
            "only a mean loss can be weighted: the error, balanced error, top-k error, a cost or "
            "the Brier score; drop --max-weight (max_weight=), and the weights still steer training"
        )
    return goal
