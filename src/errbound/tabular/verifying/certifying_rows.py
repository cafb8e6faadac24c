"""Finding again the rows that certified a model, to see how it did on them."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec import UNSET

from errbound.alignment import require_aligned
from errbound.arrays import Floats, Ints
from errbound.certified import WeightedTarget
from errbound.data import frames
from errbound.data.labels import Labels
from errbound.data.sample import InputRows, Sample, read_sample
from errbound.data.sparse_rows import to_sparse
from errbound.data.target import as_classes
from errbound.errors import InputError
from errbound.guarantee.breakdown import (
    NATURAL_SHARES,
    OWN_RATES,
    Breakdown,
    SelectionPenalty,
    count_classes,
)
from errbound.guarantee.evidence.best_fold import BestFold, total_loss
from errbound.guarantee.evidence.mean import BoundOptions
from errbound.guarantee.keys import shuffle_rows
from errbound.guarantee.split import Fold, Part
from errbound.metrics.base import Data
from errbound.metrics.classification import Precision, Recall
from errbound.metrics.evaluation import Basis, certify_data
from errbound.report.views import IntervalView, Margins
from errbound.tabular.answers import answers_of
from errbound.tabular.columns import read_by_schema, with_known_times
from errbound.tabular.criteria.complexity import leads
from errbound.tabular.files.legacy import with_times_as_text
from errbound.tabular.fitted import FittedClassifier, FittedRegressor, FittedTable
from errbound.tabular.fitting.in_time import period_fold
from errbound.tabular.fitting.independence import recorded_groups, without_copies
from errbound.tabular.fitting.intervals import intervals_of
from errbound.tabular.fitting.weights import with_max_weight
from errbound.tabular.fold_model import codes_in
from errbound.tabular.learners.classical.additive import Additive
from errbound.tabular.learners.classical.hyperplanes import Hyperplanes
from errbound.tabular.learners.classical.single import Single
from errbound.tabular.learners.sparse_encoding import dense_part

_MOST_MARGINS = 20_000


class CertifyingRows(NamedTuple):
    """The winning fold or, with `all_rows`, all rows outside the pilot slice. In shuffled order."""

    model: FittedClassifier
    X: InputRows
    labels: Labels  # its `classes` are those that the model can predict
    groups: Ints | None
    penalty: SelectionPenalty  # for a goal's threshold

    def certify(self, delta: float | None = None) -> Breakdown:
        """Bound each class's recall and precision. `guarantee.breakdown` has the argument."""
        evidence = self.model.evidence
        if not isinstance(evidence, BestFold):
            raise InputError(
                "bounds by class need rows that the model was not fitted to; fit without all_rows, "
                "or certify its predictions on fresh rows, with evaluate or errbound certify"
            )
        main = self.model.certificate
        delta = main.delta if delta is None else delta
        options = BoundOptions.checked(delta, len(evidence.sizes) * self.penalty.choices, False)
        rows = self.penalty.rows
        labels = self.labels._replace(
            truth=self.labels.truth[rows], prediction=self.labels.prediction[rows]
        )
        groups = None
        assumptions = list(dict.fromkeys([*main.assumptions, NATURAL_SHARES]))
        if self.groups is not None:
            groups = frames.to_categories(self.groups[rows])
            assumptions.append(OWN_RATES)
        certificates = certify_data(
            [Recall(), Precision()],
            Data((labels,), groups),
            options,
            basis=basis_of(self.model, assumptions),
        )
        return count_classes(self.labels, certificates)

    def margins(self) -> Margins:
        """Return by how much the true class leads its best rival, for the first 20,000 rows.

        The measure is that of the margin bound if it chose the model, and else probability.
        """
        model = self.model.model
        rows = np.arange(min(len(self.labels.truth), _MOST_MARGINS))
        x = model.encode(self.X.take(rows))
        y = codes_in(model.core.labels, self.labels.names)[self.labels.truth[rows]]
        wrong = self.labels.truth[rows] != self.labels.prediction[rows]
        if self.model.state.criterion == "margin" and isinstance(model.core.rule, Single):
            chosen = model.core.rule.predictor
            if isinstance(chosen, Hyperplanes):
                cosines = _cosines(chosen, dense_part(x), y)
                return Margins(cosines, wrong, "cosine to the nearest boundary")
            if isinstance(chosen, Additive):
                return Margins(_votes(chosen, dense_part(x), y), wrong, "share of the vote")
        shares = np.pad(model.probabilities(x), ((0, 0), (0, 1)))  # the last is for unseen labels
        of_true_class = shares[rows, y]
        if model.core.decision:  # the margins are those of the probabilities, before any rule
            wrong = shares[:, :-1].argmax(axis=1) != y
        shares[rows, y] = 0
        return Margins(of_true_class - shares.max(axis=1), wrong, "probability")


def _cosines(model: Hyperplanes, x: Floats, y: Ints) -> Floats:
    features = model.basis.features(x)
    lengths = np.linalg.norm(features, axis=1) * (np.linalg.norm(model.weights) or 1)
    return np.asarray(np.clip(leads(model.apply(features), lengths, y).min(axis=1), -1, 1))


def _votes(model: Additive, x: Floats, y: Ints) -> Floats:
    halves = np.array([term.weight / 2 for term in model.terms])
    total = abs(model.bias[1] + halves.sum()) + np.abs(halves).sum()
    votes = model.apply(model.basis.features(x))[:, 1] / (total or 1)
    return np.where(y < 0, -1, (2 * y - 1) * votes)


def basis_of(model: FittedTable, assumptions: Sequence[str]) -> Basis:
    """Return what further bounds on the certifying rows share with the model's certificate."""
    return Basis(
        assumptions,
        data_digest=model.certificate.data_digest,
        model_digest=model.certificate.model_digest,
        scope=model.evidence.scope,
        group_column=model.evidence.group_column,
        distinct=model.evidence.distinct,
        unweighted=True if model.evidence.is_weighted else model.evidence.unweighted,
    )


def unused_name(name: str, taken: Sequence[str]) -> str:
    """Return a name, with enough asterisks after it to differ from those `taken`."""
    return name + "*" * max(map(len, taken)) if name in taken else name


def certified_sample(model: FittedTable, X: Any, y: Any, groups: Any) -> Sample:
    """Read the data that a model was fitted to, and refuse any other."""
    if X is None or y is None:
        raise InputError("this needs the data that the model was fitted to; pass both X and y")
    sample = sample_of(model, X, y, groups)
    if sample.digest() != model.certificate.data_digest:
        raise InputError(
            "the data differs, in its values or their order, from what the model was fitted to; "
            "pass that data, or certify its predictions on other rows, with evaluate or "
            "errbound certify"
        )
    return sample


def certifying_rows(model: FittedClassifier, X: Any, y: Any, groups: Any) -> CertifyingRows:
    """Return a classifier's certifying rows, given the data that it was fitted to."""
    sample = certified_sample(model, X, y, groups)
    part = certifying_part(model, sample)
    rows = sample.part(part.rows)
    names = model.state.texts
    predicted = model.model.predict(model.model.encode(rows.X))
    classes = codes_in(names, predicted.levels)
    prediction = np.append(classes, len(names))[predicted.codes]
    truth = model.state.places(rows.labels.levels)[rows.labels.codes]
    loss = total_loss(truth != prediction, part.starts)
    if not math.isclose(loss, stated_loss(model), abs_tol=1e-6):
        raise InputError("the model's errors are not those in its certificate; run errbound.verify")
    if (predicted.codes < 0).any():
        names = (*names, unused_name("(no answer)", names))
    labels = Labels(truth, prediction, names, sorted(classes.tolist()), True, ())
    if model.state.core.decision:
        penalty = answers_of(model.model, rows).penalty()
    else:
        penalty = SelectionPenalty.for_list(1, rows.rows)
    units = rows.unit_of_row if model.certificate.unit == "group" else None
    return CertifyingRows(model, rows.X, labels, units, penalty)


def interval_view(model: FittedRegressor, X: Any, y: Any, groups: Any) -> IntervalView:
    """Return a regressor's answers on its certifying rows, in shuffled order."""
    sample = certified_sample(model, X, y, groups)
    return intervals_of(model.model, sample.take(certifying_part(model, sample).rows))


def sample_of(model: FittedTable, X: Any, y: Any, groups: Any) -> Sample:
    """Read data as the model's own was read. Its digest tells whether it is that data."""
    schema = model.state.schema
    core = model.state.core
    evidence = model.evidence
    sample_weight = None
    if isinstance(y, WeightedTarget):
        y, sample_weight = y
    if groups is None and evidence.group_column is not UNSET:
        groups = recorded_groups(schema, frames.as_rows(X), evidence.group_column)
    if model.certificate.unit == "group" and groups is None:
        raise InputError("the certificate counts groups; give them too (--group, or groups=)")
    require_aligned(X=X, y=y, groups=groups)
    keep_raw = model.model.takes_raw
    X = read_by_schema(schema, X, keep_raw)
    if core.encoder.sparse and not keep_raw:
        X = to_sparse(X, width=core.encoder.sparse.width)
    sample = read_sample(
        X,
        y,
        groups,
        keep_raw,
        schema.na,
        numeric=core.numeric,
        verbatim=schema.verbatim,
        sample_weight=sample_weight,
    )
    if sample_weight is not None:
        sample = with_max_weight(sample, model.max_weight)
    if model.period and sample.X.raw is not None and sample.table is not None:
        timed = with_known_times(schema, sample.table, sample.X.raw, model.period.column)
        sample = sample.with_table(timed)
    if isinstance(model, FittedClassifier):
        sample = dataclasses.replace(sample, labels=as_classes(sample.labels, model.state.texts))
    if evidence.distinct is not UNSET:
        sample = without_copies(sample, evidence.distinct)
    if sample.table is None or sample.digest() == model.certificate.data_digest:
        return sample
    if not keep_raw:  # another program may have read NA as a gap, or 007 as 7
        return sample.with_table(core.encoder.respelt(sample.table))
    if schema.verbatim:
        return sample.with_table(with_times_as_text(sample.X.raw, sample.table.kinds))
    return sample


def certifying_part(model: FittedTable, sample: Sample) -> Part:
    """Return the places of the certifying rows in the sample that the model was fitted to."""
    return kept_fold(model, sample).certifying


def kept_fold(model: FittedTable, sample: Sample) -> Fold:
    """Return the rows that trained the model and those that certified it, which may be the same."""
    evidence = model.evidence
    if isinstance(evidence, BestFold) and evidence.period:
        return period_fold(sample, evidence.period, evidence.seed)
    shuffle = shuffle_rows(sample, evidence.seed, evidence.plan)
    if isinstance(evidence, BestFold):
        return shuffle.split(evidence.sizes)[model.fold]
    counted = shuffle.pilot(evidence.centred).certifying
    return Fold(counted, counted)


def stated_loss(model: FittedTable) -> float:
    """Return the loss that the certificate states for the certifying rows."""
    evidence = model.evidence
    return evidence.losses[model.fold] if isinstance(evidence, BestFold) else evidence.loss
