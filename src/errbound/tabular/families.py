"""The tables of model families."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

from errbound.data.rungs import Rung
from errbound.tabular.learners import (
    additive,
    bayes,
    boosting,
    discriminant,
    forest,
    kernel,
    learned_kernel,
    linear,
    network,
    sparse_ridge,
)
from errbound.tabular.learners.classical.additive_ladder import AdditivePlan
from errbound.tabular.learners.classical.kernel_ladder import polynomial_plan, rbf_plan
from errbound.tabular.learners.classical.rows import EncodedRows, LadderPlan
from errbound.tabular.learners.classical.tree_ladder import TreePlan
from errbound.tabular.learners.ladder import Candidate, Ladder
from errbound.tabular.learners.training_set import TrainingSet

Problem = Literal["classification", "regression"]
PathFitter = Callable[[TrainingSet, Ladder], list[Candidate]]


class Family(NamedTuple):
    """A family of the default learner, which scores its own rungs out of sample."""

    title: str
    # Ladders that can be fitted side by side, each with its usual part of the time.
    paths: dict[PathFitter, int]
    problems: tuple[Problem, ...] = ("classification", "regression")
    monotone: bool = False  # whether it obeys `TrainingSet.directions`
    usual: bool = True  # or else it is tried only by name, for ranking, or with monotone columns


class ClassicalFamily(NamedTuple):
    """A family whose rungs a criterion scores."""

    title: str
    # From the prior rows, and how many units it will be fitted to.
    plan: Callable[[EncodedRows, int], LadderPlan]


class FittedPath(NamedTuple):
    """The rungs that one ladder tried, and the members that it puts forward."""

    rungs: list[Rung]
    candidates: list[Candidate]
    trimmed: bool = False  # by the time limit
    estimator: Any = None  # fitted, if it is one of the user's


FAMILIES = {
    "kernel": Family("kernel ridge", {kernel.fit_path: 5, learned_kernel.fit_path: 6}),
    "forest": Family("randomised trees", {forest.fit_path: 3}),
    "boosting": Family("gradient boosting", {boosting.fit_path: 7}, monotone=True),
    "bayes": Family("naive Bayes", {bayes.fit_path: 1}, ("classification",)),
    "discriminant": Family(
        "discriminant analysis",
        {discriminant.fit_path: 1, sparse_ridge.fit_path: 4},
        ("classification",),
    ),
    "network": Family("neural network", {network.fit_path: 2}, ("classification",)),
    "ridge": Family(
        "ridge regression", {linear.fit_path: 1, sparse_ridge.fit_path: 4}, ("regression",)
    ),
    "additive": Family("additive model", {additive.fit_path: 3}, monotone=True, usual=False),
}

CLASSICAL = {
    "polynomial": ClassicalFamily("polynomial kernel", polynomial_plan),
    "rbf": ClassicalFamily("RBF kernel", rbf_plan),
    "linear": ClassicalFamily("sparse linear model", partial(AdditivePlan, stumps=False)),
    "stumps": ClassicalFamily("boosted stumps", partial(AdditivePlan, stumps=True)),
    "tree": ClassicalFamily("decision tree", TreePlan),
}


def families_for(problem: Problem, only_usual: bool = True) -> tuple[str, ...]:
    names = [name for name, family in FAMILIES.items() if problem in family.problems]
    return tuple(name for name in names if FAMILIES[name].usual or not only_usual)


TITLES = {name: family.title for table in (FAMILIES, CLASSICAL) for name, family in table.items()}
OWN = "own"  # the family of a rung that is one of the user's estimators
TITLES[OWN] = "your estimator"
