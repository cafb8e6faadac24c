"""The flags that give a classifier a goal."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

if TYPE_CHECKING:
    from errbound.goals.decision import AnyGoal
    from errbound.io.tables.options import ReadOptions


@dataclass(frozen=True, kw_only=True)
class GoalFlags:
    """One goal at most.

    Parameters
    ----------
    costs
        Predict at the least cost, and certify it. The file is a table with a row for each true
        label and a column for each predicted one, or the reverse if its corner says predicted.
    metric
        error; balanced-error, to weigh the classes equally; auc, for ranking; brier, for
        probabilities; or top-k-error, as in top-5-error.
    positive
        The class that a target, the AUC, a monotone effect or the rates of --by are about.
    target_recall
        Provably find this share of the positive class, with the best precision.
    target_precision
        Provably be right on this share of positive predictions, with the best recall.
    target_fpr
        Provably flag at most this share of the other rows, with the best recall.
    target_error
        Abstain on unsure rows, so that the error among the answers is provably at most this.
    coverage
        Predict sets of classes that provably hold the true one for this share of rows. For
        numbers, the share that the intervals hold, which is 0.9 by default.
    """

    costs: Path | None = None
    metric: str | None = None
    positive: str | None = None
    target_recall: float | None = None
    target_precision: float | None = None
    target_fpr: float | None = None
    target_error: float | None = None
    coverage: float | None = None

    def goal(self, read_options: "ReadOptions", positive_is_used: bool = False) -> "AnyGoal | None":
        """Return the goal that the flags ask for. They have the names of `make_goal`'s options.

        If the positive class is used by monotone effects or segments, it need not be a goal's.
        """
        from errbound.goals import make_goal
        from errbound.io.costs import read_costs
        from errbound.metrics import AUC, Brier, find_kind

        options = asdict(self)
        if self.costs is not None:
            options["costs"] = read_costs(self.costs, read_options)
        targets = (self.target_recall, self.target_precision, self.target_fpr)
        is_for_goal = any(target is not None for target in targets)
        is_for_goal |= find_kind(self.metric or "") in (AUC, Brier)
        if positive_is_used and not is_for_goal:
            options["positive"] = None
        return make_goal(**options)


GoalOptions = Annotated[GoalFlags, Parameter(name="*", group="Goals")]
NO_GOAL = GoalFlags()
