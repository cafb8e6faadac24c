"""The tables of model families."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from errbound.learners import (
    bayes,
    boosting,
    discriminant,
    forest,
    kernel,
    learned_kernel,
    sparse_ridge,
)
from errbound.learners.classical.additive_ladder import AdditivePlan
from errbound.learners.classical.kernel_ladder import polynomial_plan, rbf_plan
from errbound.learners.classical.rows import Plan, Rows
from errbound.learners.classical.tree_ladder import TreePlan
from errbound.learners.ladder import Candidate, Ladder
from errbound.learners.study import Study

Climber = Callable[[Study, Ladder], list[Candidate]]


class Family(NamedTuple):
    """A family of the default learner, which scores its own rungs out of sample."""

    title: str
    # Ladders that can be climbed side by side, each with its usual part of the time.
    climbs: dict[Climber, int]


class ClassicalFamily(NamedTuple):
    """A family whose rungs a criterion scores."""

    title: str
    plan: Callable[
        [Rows, int], Plan
    ]  # from the prior rows, and how many units it will be fitted to


FAMILIES = {
    "kernel": Family("kernel ridge", {kernel.climb: 5, learned_kernel.climb: 6}),
    "forest": Family("randomised trees", {forest.climb: 3}),
    "boosting": Family("gradient boosting", {boosting.climb: 7}),
    "bayes": Family("naive Bayes", {bayes.climb: 1}),
    "discriminant": Family("discriminant analysis", {discriminant.climb: 1, sparse_ridge.climb: 4}),
}

CLASSICAL = {
    "polynomial": ClassicalFamily("polynomial kernel", polynomial_plan),
    "rbf": ClassicalFamily("RBF kernel", rbf_plan),
    "linear": ClassicalFamily("sparse linear model", partial(AdditivePlan, stumps=False)),
    "stumps": ClassicalFamily("boosted stumps", partial(AdditivePlan, stumps=True)),
    "tree": ClassicalFamily("decision tree", TreePlan),
}

TITLES = {name: family.title for table in (FAMILIES, CLASSICAL) for name, family in table.items()}
