"""Each labelled row's part in what a model's certificate bounds."""

from typing import NamedTuple

import numpy as np

from errbound.arrays import Bools, Floats
from errbound.data.table import Categories, Column
from errbound.errors import InputError
from errbound.goals.goal import Scored
from errbound.goals.least_loss import LeastLoss
from errbound.goals.target import Target
from errbound.guarantee.certificate import Certificate
from errbound.guarantee.graded import scaled
from errbound.tabular.fitted import FittedClassifier, FittedRegressor, FittedTable
from errbound.tabular.monitoring.events import Outputs
from errbound.wording import counted


class RowLosses(NamedTuple):
    """Values from 0 to 1, whose mean passes the scaled limit just if the quantity does."""

    values: Floats  # NaN where there is no label yet
    weights: Floats  # as shares of the most that one can be; 0 for a row that it is not about

    def take(self, rows: Bools | slice) -> "RowLosses":
        return RowLosses(self.values[rows], self.weights[rows])


def require_watchable(fitted: FittedTable) -> None:
    """Refuse a quantity that is no mean over rows."""
    decision = fitted.state.core.decision
    goal = decision.goal if decision else None
    certificate = fitted.certificate
    what = None
    if isinstance(goal, LeastLoss) and not goal.is_mean_of_rows:
        what = f"the {certificate.quantity}, which is no mean over single rows"
    elif certificate.predictor == "randomised":
        what = "the error of a randomised predictor, which is not the one that predicts"
    if what:
        raise InputError(
            f"the certificate is for {what}, so it cannot be watched; leave out the labels to "
            "watch for a shift, and run `errbound certify` on a batch of labelled predictions"
        )


def scaled_limit(certificate: Certificate) -> float:
    flip = certificate.higher_is_better
    return float(scaled(np.array(certificate.worst), certificate.range, flip))


def row_losses(
    fitted: FittedTable, outputs: Outputs, truth: Column, weights: Floats | None
) -> RowLosses:
    """Return the rows' losses. `truth` is spelt as the model's classes are."""
    labelled = truth.codes >= 0 if isinstance(truth, Categories) else ~np.isnan(truth)
    values = np.full(len(truth), np.nan)
    shares = np.zeros(len(truth))
    if isinstance(truth, Categories):
        assert isinstance(fitted, FittedClassifier)
        if labelled.any():
            values[labelled], shares[labelled] = _of_classes(fitted, outputs, truth, labelled)
    else:
        assert isinstance(fitted, FittedRegressor)
        values[labelled] = _of_numbers(fitted, outputs, truth)[labelled]
        shares[labelled] = 1
    most = fitted.max_weight
    if most is None or not labelled.any():
        return RowLosses(values, shares)
    if weights is None:
        raise InputError(
            "the certificate is for a weighted mean; give the rows' weights with --weight "
            "(sample_weight=)"
        )
    faulty = int(np.count_nonzero(labelled & ~((weights >= 0) & (weights <= most))))
    if faulty:
        raise InputError(
            f"the weight of {counted(faulty, 'labelled row')} is missing or outside 0 to {most:g}, "
            "which the certificate covers; correct it"
        )
    shares[labelled] *= weights[labelled] / most
    return RowLosses(shares * values + (1 - shares) * scaled_limit(fitted.certificate), shares)


def _of_classes(
    fitted: FittedClassifier, outputs: Outputs, truth: Categories, labelled: Bools
) -> tuple[Floats | Bools, Bools]:
    """Return the labelled rows' losses, and which of them the quantity is about."""
    core = fitted.state.core
    known = truth[np.flatnonzero(labelled)].renumbered()
    rows = Scored(outputs.probabilities[labelled], core.labels, known)
    every_row = np.ones(len(rows), bool)
    if core.decision is None:
        return outputs.predicted[labelled] != rows.column, every_row
    goal = core.decision.goal
    if isinstance(goal, Target):
        return goal.mistakes(core.decision.rule, rows)
    losses = goal.row_losses(core.decision.rule, rows).astype(np.float64)
    return scaled(losses, fitted.certificate.range, flip=False), every_row


def _of_numbers(fitted: FittedRegressor, outputs: Outputs, truth: Floats) -> Floats | Bools:
    assert outputs.estimates is not None
    if fitted.cap is None:
        return ~outputs.estimates.covers(truth, fitted.rule.radius)
    return np.asarray(np.minimum(np.abs(truth - outputs.estimates.prediction) / fitted.cap, 1))
