"""The one way from flags to a goal."""

from dataclasses import fields
from inspect import signature

import pytest

from errbound import InputError, goals
from errbound.cli.goal_options import GoalFlags

COSTS = {"a": {"a": 0, "b": 1}, "b": {"a": 5, "b": 0}}


@pytest.mark.parametrize(
    ("options", "goal"),
    [
        ({}, None),
        ({"metric": "error"}, None),
        ({"metric": "Balanced_Error"}, goals.BalancedError()),
        ({"costs": COSTS}, goals.Cost(COSTS)),
        ({"costs": COSTS, "metric": "cost"}, goals.Cost(COSTS)),
        ({"target_recall": 0.9, "positive": 0}, goals.Recall(0.9, 0)),
        ({"target_precision": 0.9, "positive": "a"}, goals.Precision(0.9, "a")),
        ({"target_fpr": 0.1, "positive": "a"}, goals.FalsePositiveRate(0.1, "a")),
        ({"target_error": 0.1}, goals.Abstain(0.1)),
        ({"coverage": 0.9}, goals.Sets(0.9)),
    ],
)
def test_options_make_their_goal(options, goal):
    assert goals.make_goal(**options) == goal


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"coverage": 0.9, "target_error": 0.1}, "two goals"),
        ({"target_recall": 0.9}, "name it with --positive"),
        ({"positive": "a", "coverage": 0.9}, "--positive needs"),
        ({"metric": "cost"}, "needs a cost matrix"),
        ({"metric": "recall"}, "auc, brier or top-k-error"),
    ],
)
def test_options_that_make_no_goal_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        goals.make_goal(**options)


def test_the_flags_are_the_options():
    assert {flag.name for flag in fields(GoalFlags)} == set(signature(goals.make_goal).parameters)
