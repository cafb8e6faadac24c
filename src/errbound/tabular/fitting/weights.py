"""The rows' weights at the door of a fit. They steer the training, and may weigh the claim."""

from dataclasses import replace
from typing import Any

from errbound.data.sample import Sample
from errbound.errors import InputError
from errbound.goals.decision import AnyGoal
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
