"""All the goals together: making one from options, checking it, and storing it with its rule."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

from errbound import metrics
from errbound.data.state import State
from errbound.errors import InputError
from errbound.goals.abstain import Abstain
from errbound.goals.least_loss import BalancedError, Cost
from errbound.goals.likeliest import AUC, Brier, LeastError, TopK
from errbound.goals.one_class import FalsePositiveRate, Precision, Recall
from errbound.goals.rules import Rule
from errbound.goals.sets import Sets
from errbound.metrics.probabilities import BRIER
from errbound.wording import percent, quoted

AnyGoal = (
    Abstain
    | AUC
    | BalancedError
    | Brier
    | Cost
    | FalsePositiveRate
    | LeastError
    | Precision
    | Recall
    | Sets
    | TopK
)


class Decision(State, frozen=True):
    """A goal with the rule that it fixed, as a model stores them."""

    goal: AnyGoal
    rule: Rule


def make_goal(
    *,
    costs: Mapping[Any, Mapping[Any, float]] | None = None,
    metric: str | None = None,
    positive: Any = None,
    target_recall: float | None = None,
    target_precision: float | None = None,
    target_fpr: float | None = None,
    target_error: float | None = None,
    coverage: float | None = None,
) -> AnyGoal | None:
    """Make the goal that these flags of `errbound fit` and `errbound certify` ask for.

    Parameters
    ----------
    costs
        For `Cost`: `costs[true label][predicted label]`.
    metric
        "balanced-error", "auc", "brier" or such as "top-5-error"; or "error" for no goal.
    positive
        The class that a target, the AUC or the Brier score is about.
    target_recall, target_precision, target_fpr
        The target of `Recall`, `Precision` or `FalsePositiveRate`.
    target_error
        The target of `Abstain`.
    coverage
        The target of `Sets`.

    Returns
    -------
    goal or None
        None, if nothing but the least error is asked for. Asking for two goals is an error.

    Examples
    --------
    >>> from errbound.goals import make_goal
    >>> make_goal(target_recall=0.9, positive="yes")
    Recall(target=0.9, positive='yes')
    """
    of_metric = _goal_of_metric(metric, positive, has_costs=costs is not None)
    given = {
        "--costs": costs,
        "--metric": of_metric,
        "--target-recall": target_recall,
        "--target-precision": target_precision,
        "--target-fpr": target_fpr,
        "--target-error": target_error,
        "--coverage": coverage,
    }
    flags = [flag for flag, value in given.items() if value is not None]
    if len(flags) > 1:
        raise InputError(f"{flags[0]} and {flags[1]} are two goals; give one")
    for kind, target in (
        (Recall, target_recall),
        (Precision, target_precision),
        (FalsePositiveRate, target_fpr),
    ):
        if target is not None:
            if positive is None:
                raise InputError(f"{flags[0]} is about one class; name it with --positive")
            return kind(target, positive)
    if positive is not None and not isinstance(of_metric, AUC | Brier):
        raise InputError("--positive needs --target-recall, --target-precision or --target-fpr")
    if costs is not None:
        return Cost(costs)
    if target_error is not None:
        return Abstain(target_error)
    if coverage is not None:
        return Sets(coverage)
    return None if isinstance(of_metric, LeastError) else of_metric


def _goal_of_metric(name: str | None, positive: Any, has_costs: bool) -> AnyGoal | None:
    """Return the goal that certifies a metric, or None if it adds nothing to the other options."""
    if name is None:
        return None
    kind = metrics.find_kind(name)
    if kind is metrics.Cost:
        if not has_costs:
            raise InputError("the metric cost needs a cost matrix; pass --costs FILE")
        return None
    if kind is metrics.Error:
        return LeastError()
    if kind is metrics.BalancedError:
        return BalancedError()
    if kind is metrics.AUC:
        return AUC(positive)
    if kind is metrics.Brier:
        return Brier(positive)
    if kind is metrics.TopKError:
        top_k = metrics.get_metric(name)
        assert isinstance(top_k, metrics.TopKError)
        return TopK(top_k.k)
    raise InputError(
        f"--metric is error, balanced-error, auc, brier or top-k-error here, not {quoted(name)}; "
        "for one class, pass --positive with --target-recall, --target-precision or --target-fpr"
    )


def read_goal(goal: object, classes: Sequence[str]) -> AnyGoal:
    """Check a user's goal, and spell its labels as these classes are."""
    if not isinstance(goal, AnyGoal):
        names = ", ".join(kind.__name__ for kind in get_args(AnyGoal))
        raise InputError(f"the goal must be made by one of errbound.goals ({names}), not {goal!r}")
    return goal.on(classes)


def figure_words(name: str, value: float) -> str:
    """Spell one of a goal's `figures`: as a percentage, unless it is no share."""
    if name in ("AUC", BRIER):
        return f"{value:.4f}"
    return f"{value:.4g}" if name in ("cost", "mean set size") else percent(value)
